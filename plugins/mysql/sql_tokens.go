package mysql

import (
	"slices"
	"strings"
)

// token is a word, a quoted name, a string or one other character of SQL that a server printed.
type token struct {
	text string
	// spaced is set if white space came before it.
	spaced bool
}

func (t token) isName() bool   { return len(t.text) >= 2 && t.text[0] == '`' }
func (t token) isString() bool { return len(t.text) >= 2 && t.text[0] == '\'' }

// value returns a name or string without its quotes.
func (t token) value() string {
	switch {
	case t.isName():
		return strings.ReplaceAll(t.text[1:len(t.text)-1], "``", "`")
	case t.isString():
		return unescape(t.text[1:len(t.text)-1], '\'')
	}
	return t.text
}

type tokens []token

// tokenize drops the marks of a versioned comment, such as /*!50100 and */, and keeps its inside.
func tokenize(sql string) tokens {
	var out tokens
	spaced, inComment := false, false
	for sql != "" {
		end := 1
		switch c := sql[0]; {
		case c == ' ' || c == '\n' || c == '\t' || c == '\r':
			sql, spaced = sql[1:], true
			continue
		case strings.HasPrefix(sql, "/*!") || strings.HasPrefix(sql, "/*M!"):
			sql, inComment = strings.TrimLeft(sql[strings.IndexByte(sql, '!')+1:], "0123456789"), true
			continue
		case inComment && strings.HasPrefix(sql, "*/"):
			sql, inComment = sql[2:], false
			continue
		case c == '`' || c == '\'':
			end = quotedLen(sql)
		case isWordByte(c):
			for end < len(sql) && isWordByte(sql[end]) {
				end++
			}
		}
		out = append(out, token{text: sql[:end], spaced: spaced})
		sql, spaced = sql[end:], false
	}
	return out
}

func isWordByte(c byte) bool {
	return c >= 0x80 || c == '_' || c == '$' || c >= '0' && c <= '9' || c|0x20 >= 'a' && c|0x20 <= 'z'
}

func quotedLen(sql string) int { return closingQuote(sql, sql[0] == '\'') }

// String puts the tokens on one line.
func (ts tokens) String() string {
	var out strings.Builder
	for i, t := range ts {
		if i > 0 && t.spaced {
			out.WriteByte(' ')
		}
		if t.isString() && strings.ContainsAny(t.text, "\n\r\x00") {
			t.text = quoteText(t.value())
		}
		out.WriteString(t.text)
	}
	return out.String()
}

// at is the empty token outside the list.
func (ts tokens) at(i int) token {
	if i < 0 || i >= len(ts) {
		return token{}
	}
	return ts[i]
}

func (ts tokens) from(i int) tokens { return ts[min(i, len(ts)):] }

func (ts tokens) startsWith(words ...string) bool {
	for i, word := range words {
		if !strings.EqualFold(ts.at(i).text, word) {
			return false
		}
	}
	return true
}

// find returns where the words first stand outside parentheses, or -1.
func (ts tokens) find(words ...string) int {
	depth := 0
	for i, t := range ts {
		if depth == 0 && ts[i:].startsWith(words...) {
			return i
		}
		switch t.text {
		case "(":
			depth++
		case ")":
			depth--
		}
	}
	return -1
}

// group returns what is inside the first parentheses, and what follows them.
func (ts tokens) group() (inside, rest tokens) {
	inside = ts.from(ts.find("(") + 1)
	end := inside.find(")")
	if end < 0 {
		return nil, nil
	}
	return inside[:end], inside[end+1:]
}

// split cuts the list at its commas outside parentheses.
func (ts tokens) split() []tokens {
	var items []tokens
	for len(ts) > 0 {
		end := ts.find(",")
		if end < 0 {
			end = len(ts)
		}
		items, ts = append(items, ts[:end]), ts.from(end+1)
	}
	return items
}

// values returns the names or strings of a list.
func (ts tokens) values() []string {
	var values []string
	for _, item := range ts.split() {
		values = append(values, item.at(len(item)-1).value())
	}
	return values
}

func (t token) isOneOf(words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.EqualFold(t.text, word) })
}

// mentions looks inside parentheses too.
func (ts tokens) mentions(words ...string) bool {
	return slices.ContainsFunc(ts, func(t token) bool { return t.isOneOf(words...) })
}

// skip drops the words from the front, if they are there.
func (ts tokens) skip(words ...string) tokens {
	if ts.startsWith(words...) {
		return ts.from(len(words))
	}
	return ts
}
