//! As much JSON as heads and shapes need.

use super::{Error, Result};

pub enum Json {
    Null,
    Bool(bool),
    /// As written, since a float cannot hold every integer of 64 bits.
    Number(String),
    String(String),
    Array(Vec<Json>),
    Object(Vec<(String, Json)>),
}

/// The accessors give false, zero or empty for what is missing, as the ABI does.
impl Json {
    pub fn parse(text: &[u8]) -> Result<Json> {
        let mut parser = Parser { text, at: 0 };
        match parser.value(0) {
            Some(value) if parser.peek().is_none() => Ok(value),
            _ => Err(Error::new("internal", format!("malformed JSON at byte {}", parser.at))),
        }
    }

    pub fn field(&self, name: &str) -> Option<&Json> {
        self.fields().iter().find(|(key, _)| key == name).map(|(_, value)| value)
    }

    pub fn get(&self, name: &str) -> &Json {
        self.field(name).unwrap_or(&Json::Null)
    }

    pub fn fields(&self) -> &[(String, Json)] {
        match self {
            Json::Object(fields) => fields,
            _ => &[],
        }
    }

    pub fn items(&self) -> &[Json] {
        match self {
            Json::Array(items) => items,
            _ => &[],
        }
    }

    pub fn text(&self) -> &str {
        match self {
            Json::String(text) => text,
            _ => "",
        }
    }

    pub fn is_true(&self) -> bool {
        matches!(self, Json::Bool(true))
    }
}

impl std::fmt::Display for Json {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Json::Null => out.write_str("null"),
            Json::Bool(value) => write!(out, "{value}"),
            Json::Number(number) => out.write_str(number),
            Json::String(text) => out.write_str(&quote(text)),
            Json::Array(items) => write!(out, "[{}]", items.iter().map(Json::to_string).collect::<Vec<_>>().join(",")),
            Json::Object(fields) => {
                let fields: Vec<_> = fields.iter().map(|(name, value)| format!("{}:{value}", quote(name))).collect();
                write!(out, "{{{}}}", fields.join(","))
            }
        }
    }
}

/// Returns text as a JSON string.
pub fn quote(text: &str) -> String {
    let mut out = String::with_capacity(text.len() + 2);
    out.push('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => out.extend(['\\', c]),
            '\n' => out.push_str("\\n"),
            '\0'..='\x1f' => out.push_str(&format!("\\u{:04x}", c as u32)),
            _ => out.push(c),
        }
    }
    out.push('"');
    out
}

const MAX_DEPTH: usize = 200;

struct Parser<'a> {
    text: &'a [u8],
    at: usize,
}

impl Parser<'_> {
    /// Skips white space, and returns the byte after it.
    fn peek(&mut self) -> Option<u8> {
        while self.text.get(self.at)?.is_ascii_whitespace() {
            self.at += 1;
        }
        Some(self.text[self.at])
    }

    fn next(&mut self) -> Option<u8> {
        let byte = *self.text.get(self.at)?;
        self.at += 1;
        Some(byte)
    }

    fn word(&mut self, word: &str) -> Option<()> {
        self.peek()?;
        self.text[self.at..].starts_with(word.as_bytes()).then(|| self.at += word.len())
    }

    fn value(&mut self, depth: usize) -> Option<Json> {
        match self.peek().filter(|_| depth < MAX_DEPTH)? {
            b'n' => self.word("null").map(|_| Json::Null),
            b't' => self.word("true").map(|_| Json::Bool(true)),
            b'f' => self.word("false").map(|_| Json::Bool(false)),
            b'"' => self.string().map(Json::String),
            b'[' => self.list("]", |p| p.value(depth + 1)).map(Json::Array),
            b'{' => self.list("}", |p| p.member(depth + 1)).map(Json::Object),
            _ => {
                let digits = self.text[self.at..].iter().take_while(|b| b"+-.0123456789Ee".contains(b));
                let number: String = digits.map(|&b| b as char).collect();
                self.at += number.len();
                (!number.is_empty()).then_some(Json::Number(number))
            }
        }
    }

    fn member(&mut self, depth: usize) -> Option<(String, Json)> {
        let name = self.string()?;
        self.word(":")?;
        Some((name, self.value(depth)?))
    }

    fn list<T>(&mut self, end: &str, item: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        self.next();
        let mut items = Vec::new();
        while self.word(end).is_none() {
            if !items.is_empty() {
                self.word(",")?;
            }
            items.push(item(self)?);
        }
        Some(items)
    }

    fn string(&mut self) -> Option<String> {
        self.word("\"")?;
        let mut out = Vec::new();
        loop {
            match self.next()? {
                b'"' => return String::from_utf8(out).ok(),
                b'\\' => out.extend(self.escape()?.encode_utf8(&mut [0; 4]).bytes()),
                byte => out.push(byte),
            }
        }
    }

    fn escape(&mut self) -> Option<char> {
        Some(match self.next()? {
            b'b' => '\x08',
            b'f' => '\x0c',
            b'n' => '\n',
            b'r' => '\r',
            b't' => '\t',
            b'u' => match self.unit()? {
                high @ 0xd800..=0xdbff => {
                    self.word("\\u")?;
                    char::decode_utf16([high, self.unit()?]).next()?.ok()?
                }
                unit => char::from_u32(unit.into())?,
            },
            byte @ (b'"' | b'\\' | b'/') => byte as char,
            _ => return None,
        })
    }

    fn unit(&mut self) -> Option<u16> {
        (0..4).try_fold(0, |unit, _| Some(unit << 4 | (self.next()? as char).to_digit(16)? as u16))
    }
}
