//! One change as a line of JSON, and back.

use crate::caisson::batch::{Cell, Kind, Row, Shape};
use crate::caisson::json::{quote, Json};
use crate::caisson::{Error, Result};

/// How every line starts, which tells the sink's own file from any other.
pub const START: &str = r#"{"caisson":1,"#;
/// How the last line of a batch ends.
pub const END: &str = ",\"end\":true}\n";
/// What follows a line's label. No name can hold it, as its quotes would be escaped.
const OP: &str = r#","op":"#;
/// In the order of their numbers, from 1.
const OPS: [&str; 3] = ["insert", "update", "delete"];

/// Returns how the lines of a shape's table start.
pub fn label(shape: &Json) -> String {
    let part = |name| quote(shape.get("table").get(name).text());
    format!(r#"{START}"schema":{},"table":{}"#, part("schema"), part("name"))
}

pub fn label_of(line: &[u8]) -> Option<&[u8]> {
    let size = line.windows(OP.len()).position(|bytes| bytes == OP.as_bytes())?;
    line.starts_with(START.as_bytes()).then(|| &line[..size])
}

pub fn write(out: &mut String, label: &str, shape: &Shape, row: &Row, ends_batch: bool) {
    out.extend([label, OP, "\"", OPS[row.op as usize - 1], "\""]);
    for (name, image) in [("before", &row.before), ("after", &row.after)] {
        if let Some(cells) = image {
            out.extend([",\"", name, "\":{"]);
            let given = shape.columns().iter().zip(cells).filter(|(_, cell)| cell.kind != Kind::Absent);
            for (i, (column, cell)) in given.enumerate() {
                out.extend([
                    if i > 0 { "," } else { "" },
                    &quote(column.get("name").text()),
                    ":",
                    &spell(column, cell),
                ]);
            }
            out.push('}');
        }
    }
    out.push_str(if ends_batch { END } else { "}\n" });
}

/// Numbers stay strings, since most readers of JSON would round them.
fn spell(column: &Json, cell: &Cell) -> String {
    let is_bytes = cell.kind == Kind::Value && column.get("type").text() == "bytes";
    match (cell.kind, std::str::from_utf8(&cell.data)) {
        (Kind::Null, _) => "null".into(),
        (Kind::Unchanged, _) => r#"{"unchanged":true}"#.into(),
        (Kind::Raw, _) => {
            format!(r#"{{"hex":"{}","charset":{}}}"#, hex(&cell.data), quote(column.get("charset").text()))
        }
        (_, Ok(text)) if !is_bytes => quote(text),
        _ => format!(r#"{{"hex":"{}"}}"#, hex(&cell.data)),
    }
}

fn hex(bytes: &[u8]) -> String {
    bytes
        .iter()
        .flat_map(|byte| [byte >> 4, byte & 15])
        .map(|digit| b"0123456789abcdef"[digit as usize] as char)
        .collect()
}

/// Returns a line's change, with a cell for each of the columns.
pub fn read(line: &[u8], columns: &[Json]) -> Result<Row<'static>> {
    let damaged = || Error::new("data", "a line of the file is damaged; restore the file, or write to a new one");
    let line = Json::parse(line).map_err(|_| damaged())?;
    let op = OPS.iter().position(|&op| op == line.get("op").text()).ok_or_else(damaged)? as u8 + 1;
    let image = |name| {
        let cells = |image: &Json| columns.iter().map(|column| cell(image.field(column.get("name").text()))).collect();
        line.field(name).map(|image| Option::ok_or_else(cells(image), damaged)).transpose()
    };
    Ok(Row { shape: 0, op, marks: 0, before: image("before")?, after: image("after")? })
}

fn cell(value: Option<&Json>) -> Option<Cell<'static>> {
    let (kind, data) = match value {
        None => (Kind::Absent, Vec::new()),
        Some(Json::Null) => (Kind::Null, Vec::new()),
        Some(Json::String(text)) => (Kind::Value, text.clone().into_bytes()),
        Some(value) if value.get("unchanged").is_true() => (Kind::Unchanged, Vec::new()),
        Some(value) => {
            let hex = value.field("hex")?.text();
            let bytes = (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(hex.get(at..at + 2)?, 16).ok());
            (value.field("charset").map_or(Kind::Value, |_| Kind::Raw), bytes.collect::<Option<_>>()?)
        }
    };
    Some(Cell { kind, data: data.into() })
}
