package task

import (
	"errors"
	"regexp"
	"strings"

	"github.com/BurntSushi/toml"
)

// syntaxAdvice replaces the library's messages, which quote the offending text
// and so may quote a password. The first row whose clue is in the message wins.
var syntaxAdvice = []struct{ clue, advice string }{
	{"has already been defined", "this key or section is given twice; keep one"},
	{"was already created", "this key or section is given twice; keep one"},
	{"escape", `a \ in double quotes begins an escape; double it, or use single quotes`},
	{"hexadecimal digits after", `a \ in double quotes begins an escape; double it, or use single quotes`},
	{"cannot contain newlines", "the closing quote is missing"},
	{`EOF; expected '"`, "the closing quote is missing"},
	{`EOF; expected "'`, "the closing quote is missing"},
	{"table name", "a section stands in brackets, as in [extractor]"},
	{"array terminator", "an array needs commas between its elements and a closing ]"},
	{"inline table", "a table needs commas between its keys and a closing }"},
	{"unexpected comma", "there is a comma too many"},
	{"expected '.' or '='", "expected key = value"},
	{"key separator", "expected key = value"},
	{"key name", "expected key = value"},
	{"control char", "the line holds a control character; remove it"},
	{"out of range", "the number is too large"},
	{"top-level item", "text follows the value; put the whole value in quotes, single ones if it holds double ones"},
	{"", "expected a value: text in straight quotes, a number, true or false in lower case, an [array] or a {table} (an INI file needs the extension .ini)"},
}

func (d *document) syntaxError(source string, err error) error {
	e, _ := errors.AsType[toml.ParseError](err)
	// The library counts a line end as part of the next line; its offset does not.
	line := 1 + strings.Count(source[:max(0, min(e.Position.Start, len(source)))], "\n")
	id := ""
	section, name, _ := strings.Cut(strings.ToLower(e.LastKey), ".")
	if k, ok := findKey(section, name); ok {
		id = k.id()
	}
	if bare := stringOrComment.ReplaceAllString(strings.Split(source, "\n")[line-1], ""); strings.ContainsAny(bare, "\u00a0\u200b\u202f\u3000") {
		return d.errorf(line, id, "not valid TOML: the line has a no-break or other special space, as web pages do; type it again")
	}
	i := 0
	for !strings.Contains(e.Message, syntaxAdvice[i].clue) {
		i++
	}
	return d.errorf(line, id, "not valid TOML: %s", syntaxAdvice[i].advice)
}

const maxDepth = 32

var stringOrComment = regexp.MustCompile(`(?s)"""(?:\\.|[^\\])*?"{3,5}|'''.*?'{3,5}|"(?:\\.|[^"\\\n])*"|'[^'\n]*'|#[^\n]*`)

// tooDeep returns the first line that nests beyond maxDepth, or 0. The library
// takes quadratic time on deep keys, and overflows the stack on deep arrays.
func tooDeep(source string) int {
	bare := stringOrComment.ReplaceAllStringFunc(source, func(s string) string {
		return strings.Repeat("\n", strings.Count(s, "\n"))
	})
	line, depth, dots := 1, 0, 0
	for _, c := range []byte(bare) {
		switch c {
		case '[', '{':
			depth++
		case ']', '}':
			depth--
		case '.':
			dots++
		case ',':
			dots = 0
		case '\n':
			line, dots = line+1, 0
		}
		if depth+dots > maxDepth {
			return line
		}
	}
	return 0
}
