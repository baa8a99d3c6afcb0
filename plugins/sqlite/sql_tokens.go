package sqlite

import (
	"slices"
	"strings"
)

type tokenKind int

const (
	tokenNone   tokenKind = iota
	tokenWord             // a keyword or a bare name
	tokenQuoted           // a name in quotes, backticks or brackets
	tokenString
	tokenNumber // also a blob
	tokenSymbol
)

type token struct {
	kind tokenKind
	// text is as it was written, and value has no quotes.
	text, value string
	// spaced is set if white space or a comment came before it.
	spaced bool
}

type tokens []token

var operators = []string{"->>", "->", "||", "<=", ">=", "<>", "!=", "==", "<<", ">>"}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

func isWordByte(b byte) bool {
	return isDigit(b) || 'a' <= b|0x20 && b|0x20 <= 'z' || b == '_' || b == '$' || b >= 0x80
}

// tokenize splits SQL that SQLite has accepted. It drops comments and white space.
func tokenize(sql string) tokens {
	var out tokens
	for spaced := false; sql != ""; {
		switch {
		case strings.HasPrefix(sql, "--"):
			_, sql, _ = strings.Cut(sql, "\n")
		case strings.HasPrefix(sql, "/*"):
			_, sql, _ = strings.Cut(sql[2:], "*/")
		case strings.HasPrefix(sql, "\ufeff"):
			sql = sql[len("\ufeff"):]
		case strings.IndexByte(" \t\n\v\f\r", sql[0]) >= 0:
			sql = sql[1:]
		default:
			t := firstToken(sql)
			t.spaced, spaced = spaced, false
			out, sql = append(out, t), sql[len(t.text):]
			continue
		}
		spaced = true
	}
	return out
}

func firstToken(sql string) token {
	kind, n := tokenSymbol, 1
	switch b := sql[0]; {
	case b == '\'':
		return quotedToken(tokenString, sql, "'")
	case b == '"', b == '`':
		return quotedToken(tokenQuoted, sql, sql[:1])
	case b == '[':
		return quotedToken(tokenQuoted, sql, "]")
	case b|0x20 == 'x' && strings.HasPrefix(sql[1:], "'"):
		kind, n = tokenNumber, 1+len(quotedToken(tokenString, sql[1:], "'").text)
	case isDigit(b), b == '.' && len(sql) > 1 && isDigit(sql[1]):
		hex := len(sql) > 1 && sql[1]|0x20 == 'x'
		for kind = tokenNumber; n < len(sql); n++ {
			if sign := sql[n] == '+' || sql[n] == '-'; !isWordByte(sql[n]) && sql[n] != '.' && (!sign || hex || sql[n-1]|0x20 != 'e') {
				break
			}
		}
	case isWordByte(b):
		for kind = tokenWord; n < len(sql) && isWordByte(sql[n]); {
			n++
		}
	default:
		if i := slices.IndexFunc(operators, func(op string) bool { return strings.HasPrefix(sql, op) }); i >= 0 {
			n = len(operators[i])
		}
	}
	return token{kind: kind, text: sql[:n], value: sql[:n]}
}

func quotedToken(kind tokenKind, sql, closer string) token {
	for n := 1; n < len(sql); n++ {
		if sql[n] != closer[0] {
			continue
		}
		if closer == "]" || !strings.HasPrefix(sql[n+1:], closer) {
			return token{kind: kind, text: sql[:n+1], value: strings.ReplaceAll(sql[1:n], closer+closer, closer)}
		}
		n++
	}
	return token{kind: kind, text: sql, value: sql[1:]}
}

// is reports whether t is one of these lower-case keywords or symbols.
func (t token) is(words ...string) bool {
	return (t.kind == tokenWord || t.kind == tokenSymbol) && slices.Contains(words, fold(t.text))
}

func (t token) isName() bool { return t.kind == tokenWord || t.kind == tokenQuoted }

func (ts tokens) at(i int) token {
	if i < 0 || i >= len(ts) {
		return token{}
	}
	return ts[i]
}

func (ts tokens) from(i int) tokens { return ts[min(i, len(ts)):] }

func (ts tokens) has(word string) bool {
	return slices.ContainsFunc(ts, func(t token) bool { return t.is(word) })
}

// group returns what is inside the parentheses that ts starts with, and what follows them.
func (ts tokens) group() (inside, rest tokens) {
	if !ts.at(0).is("(") {
		return nil, ts
	}
	depth := 0
	for i, t := range ts {
		if t.is("(") {
			depth++
		} else if t.is(")") {
			if depth--; depth == 0 {
				return ts[1:i], ts[i+1:]
			}
		}
	}
	return ts[1:], nil
}

// split cuts ts at the commas outside parentheses.
func (ts tokens) split() []tokens {
	var items []tokens
	start, depth := 0, 0
	for i, t := range ts {
		switch {
		case t.is("("):
			depth++
		case t.is(")"):
			depth--
		case t.is(",") && depth == 0:
			items, start = append(items, ts[start:i]), i+1
		}
	}
	return append(items, ts[start:])
}

// String is the SQL as written, on one line unless a string or name has a line break.
func (ts tokens) String() string {
	var out strings.Builder
	for i, t := range ts {
		if t.spaced && i > 0 {
			out.WriteByte(' ')
		}
		out.WriteString(t.text)
	}
	return out.String()
}

// definitionOf returns what follows the object's name. SQLite stores no IF NOT EXISTS or schema.
func definitionOf(e entry) tokens {
	ts := tokenize(e.sql)
	ts = ts.from(slices.IndexFunc(ts, func(t token) bool { return t.is(e.kind) }) + 2)
	for ts.at(len(ts) - 1).is(";") {
		ts = ts[:len(ts)-1]
	}
	return ts
}
