package mysql

import (
	"regexp"
	"strings"
)

var simpleName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// lexeme is a token of SQL as a person wrote it, with the white space and comments before it.
type lexeme struct {
	gap, text string
	// name is set for a word or a quoted name.
	name string
}

// source is the text of a view or stored program. Unlike [tokens], it loses no byte.
type source []lexeme

// lex reads SQL as the server does under an SQL mode.
func lex(sql, mode string) source {
	ansi, escapes := strings.Contains(mode, "ANSI_QUOTES"), !strings.Contains(mode, "NO_BACKSLASH_ESCAPES")
	var out source
	for sql != "" {
		start := gapLen(sql)
		l, end := lexeme{gap: sql[:start]}, 1
		switch sql = sql[start:]; {
		case sql == "":
			end = 0
		case sql[0] == '`' || sql[0] == '"' && ansi:
			end = closingQuote(sql, false)
			l.name = strings.ReplaceAll(sql[1:max(1, end-1)], sql[:1]+sql[:1], sql[:1])
		case sql[0] == '\'' || sql[0] == '"':
			end = closingQuote(sql, escapes)
		case isWordByte(sql[0]):
			for end < len(sql) && isWordByte(sql[end]) {
				end++
			}
			l.name = sql[:end]
		}
		l.text, sql = sql[:end], sql[end:]
		out = append(out, l)
	}
	return out
}

// gapLen measures white space and comments. Hints and versioned comments are code.
func gapLen(sql string) (n int) {
	for n < len(sql) {
		rest, closer := sql[n:], "\n"
		switch {
		case rest[0] <= ' ':
			n++
			continue
		case rest[0] == '#', strings.HasPrefix(rest, "--") && (len(rest) == 2 || rest[2] <= ' '):
		case strings.HasPrefix(rest, "/*") && !strings.HasPrefix(rest, "/*+") && !strings.HasPrefix(rest, "/*!"):
			rest, closer = rest[2:], "*/"
		default:
			return n
		}
		_, after, _ := strings.Cut(rest, closer)
		n = len(sql) - len(after)
	}
	return n
}

func closingQuote(sql string, escapes bool) int {
	for i := 1; i < len(sql); i++ {
		switch {
		case escapes && sql[i] == '\\', sql[i] == sql[0] && i+1 < len(sql) && sql[i+1] == sql[0]:
			i++
		case sql[i] == sql[0]:
			return i + 1
		}
	}
	return len(sql)
}

func (s source) at(i int) lexeme {
	if i < 0 || i >= len(s) {
		return lexeme{}
	}
	return s[i]
}

// cut splits the text around the first place where the words stand.
func (s source) cut(words ...string) (before, after source, found bool) {
	for i := range s {
		n := 0
		for n < len(words) && strings.EqualFold(s.at(i+n).text, words[n]) {
			n++
		}
		if n == len(words) {
			return s[:i], s[i+n:], true
		}
	}
	return s, nil, false
}

// afterName skips a name, which may be qualified.
func (s source) afterName() source {
	if s.at(1).text == "." {
		return s[min(3, len(s)):]
	}
	return s[min(1, len(s)):]
}

// exact is the text as written.
func (s source) exact() string {
	var out strings.Builder
	for i, l := range s {
		if i > 0 {
			out.WriteString(l.gap)
		}
		out.WriteString(l.text)
	}
	return out.String()
}

// plain is the text without comments and layout, which some clients strip, and without the
// quotes around a simple part of a qualified name, which routing adds.
func (s source) plain() string {
	var out strings.Builder
	for i, l := range s {
		if i > 0 && l.gap != "" && l.text != "" {
			out.WriteByte(' ')
		}
		if (s.at(i-1).text == "." || s.at(i+1).text == ".") && simpleName.MatchString(l.name) {
			l.text = l.name
		}
		out.WriteString(l.text)
	}
	return out.String()
}

// rename changes a name. The new one is quoted, as it may be a reserved word.
func (l *lexeme) rename(name string) {
	if name != l.name {
		l.name, l.text = name, quoteName(name)
	}
}
