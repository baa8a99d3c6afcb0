package postgres

import (
	"slices"
	"strings"
)

// token is a piece of SQL. Joining the tokens of a text gives the text again.
type token struct {
	// lead is the white space and comments before it.
	lead, text string
}

type tokens []token

func tokenize(sql string) tokens {
	out := make(tokens, 0, len(sql)/4+1)
	for len(sql) > 0 {
		lead := leadLen(sql)
		end := lead + tokenLen(sql[lead:])
		out, sql = append(out, token{sql[:lead], sql[lead:end]}), sql[end:]
	}
	return out
}

func leadLen(sql string) int {
	at := 0
	for at < len(sql) {
		switch rest := sql[at:]; {
		case rest[0] <= ' ':
			at++
		case strings.HasPrefix(rest, "--"):
			at += through(rest, 2, "\n")
		case strings.HasPrefix(rest, "/*"):
			at += commentLen(rest)
		default:
			return at
		}
	}
	return at
}

// through returns the length of text up to and with the next end, or all of it.
func through(text string, from int, end string) int {
	if at := strings.Index(text[from:], end); at >= 0 {
		return from + at + len(end)
	}
	return len(text)
}

func commentLen(sql string) int {
	for at, depth := 0, 0; at+1 < len(sql); at++ {
		switch sql[at : at+2] {
		case "/*":
			depth, at = depth+1, at+1
		case "*/":
			if depth, at = depth-1, at+1; depth == 0 {
				return at + 1
			}
		}
	}
	return len(sql)
}

func isWordStart(c byte) bool { return c == '_' || c|0x20 >= 'a' && c|0x20 <= 'z' || c >= 0x80 }
func isDigit(c byte) bool     { return c >= '0' && c <= '9' }

func tokenLen(sql string) int {
	if sql == "" {
		return 0
	}
	end := 1
	for end < len(sql) && (isWordStart(sql[end]) || isDigit(sql[end]) || sql[end] == '$' && sql[0] != '$') {
		end++
	}
	switch c := sql[0]; {
	case c == '\'' || c == '"':
		return quotedLen(sql, 0, false)
	case c|0x20 == 'e' && strings.HasPrefix(sql[1:], "'"):
		return quotedLen(sql, 1, true)
	case c == '$' && end < len(sql) && sql[end] == '$' && !isDigit(sql[1]):
		return through(sql, end+1, sql[:end+1])
	case isWordStart(c) || isDigit(c) || c == '$':
		return end
	case strings.HasPrefix(sql, "::"):
		return 2
	}
	return 1
}

func quotedLen(sql string, open int, backslashes bool) int {
	for at := open + 1; at < len(sql); at++ {
		switch {
		case backslashes && sql[at] == '\\', sql[at] == sql[open] && at+1 < len(sql) && sql[at+1] == sql[open]:
			at++
		case sql[at] == sql[open]:
			return at + 1
		}
	}
	return len(sql)
}

func (ts tokens) String() string {
	var out strings.Builder
	for _, t := range ts {
		out.WriteString(t.lead)
		out.WriteString(t.text)
	}
	return out.String()
}

// text returns a part of the tokens, with no space around it.
func (ts tokens) text(from, to int) string { return strings.TrimSpace(ts[from:to].String()) }

// at returns a token's text, or "" out of range.
func (ts tokens) at(i int) string {
	if i < 0 || i >= len(ts) {
		return ""
	}
	return ts[i].text
}

// name returns what an identifier names, or "" for another token.
func (ts tokens) name(i int) string {
	switch text := ts.at(i); {
	case len(text) > 1 && text[0] == '"':
		return strings.ReplaceAll(text[1:len(text)-1], `""`, `"`)
	case text != "" && isWordStart(text[0]) && !strings.Contains(text, "'"):
		return strings.ToLower(text)
	}
	return ""
}

// string returns the content of a plain string constant.
func (ts tokens) string(i int) (string, bool) {
	if text := ts.at(i); len(text) > 1 && text[0] == '\'' && text[len(text)-1] == '\'' {
		return strings.ReplaceAll(text[1:len(text)-1], "''", "'"), true
	}
	return "", false
}

// closing returns the place of the bracket that closes the one at open, or the length.
func (ts tokens) closing(open int) int {
	depth := 0
	for i := open; i < len(ts); i++ {
		switch ts[i].text {
		case "(", "[":
			depth++
		case ")", "]":
			if depth--; depth == 0 {
				return i
			}
		}
	}
	return len(ts)
}

// find returns the first place from a given one, outside brackets, of one of the texts, or the length.
func (ts tokens) find(from int, texts ...string) int {
	for i := from; i < len(ts); i++ {
		if slices.Contains(texts, ts[i].text) {
			return i
		}
		if ts[i].text == "(" || ts[i].text == "[" {
			i = ts.closing(i)
		}
	}
	return len(ts)
}

func (ts tokens) startsQuery(i int) bool {
	text := ts.at(i)
	return text == "SELECT" || text == "WITH" || text == "VALUES"
}
