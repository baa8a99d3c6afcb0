package lua

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// scanner goes over a script ahead of gopher-lua's lexer, which reads "\x41" as "x41" and has
// only "invalid token" for Lua 5.4's operators. It keeps every token on its line.
type scanner struct {
	rest string
	line int
	out  strings.Builder
}

var (
	longBracket = regexp.MustCompile(`^\[=*\[`)
	wordForm    = regexp.MustCompile(`^[A-Za-z_]\w*`)
	numeralForm = regexp.MustCompile(`^(?:0[xX](?:[pP][+-]|[\w.])*|\.?\d(?:[eE][+-]|[\w.])*)`)
	attribute   = regexp.MustCompile(`^<\s*(?:const|close)\s*>`)
	escapeForm  = regexp.MustCompile(`^\\(?:[abfnrtv\\"'\n]|\d{1,3}|x[[:xdigit:]]{2}|u\{[[:xdigit:]]+\}|z[\s\v]*)`)
)

var lackedOperators = []struct{ operator, instead string }{
	{"//", "math.idiv(a, b), or -- for a comment"},
	{"<<", "bit.lshift(a, b)"},
	{">>", "bit.rshift(a, b)"},
	{"&&", "and"},
	{"||", "or, or .. to join strings"},
	{"!=", "~="},
	{"&", "bit.band(a, b)"},
	{"|", "bit.bor(a, b)"},
	{"~", "bit.bxor(a, b) or bit.bnot(a)"},
}

// prepare returns the source as gopher-lua reads it rightly, or a fault and its line.
func prepare(source string) (prepared string, line int, err error) {
	source = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(source, "\ufeff"))
	s := &scanner{rest: source, line: 1}
	if strings.HasPrefix(s.rest, "#") {
		s.skipLine()
	}
	for s.rest != "" {
		if err := s.token(); err != nil {
			return "", s.line, err
		}
	}
	return s.out.String(), s.line, nil
}

func (s *scanner) skip(n int) (lineEnds string) {
	count := strings.Count(s.rest[:n], "\n")
	s.line, s.rest = s.line+count, s.rest[n:]
	return strings.Repeat("\n", count)
}

func (s *scanner) keep(n int) {
	s.out.WriteString(s.rest[:n])
	s.skip(n)
}

func (s *scanner) skipLine() {
	text, _, _ := strings.Cut(s.rest, "\n")
	s.skip(len(text))
}

func (s *scanner) token() error {
	switch c := s.rest[0]; {
	case c == '\f' || c == '\v':
		s.out.WriteByte(' ')
		s.skip(1)
	case c == ' ' || c == '\n':
		s.keep(1)
	case c == '"' || c == '\'':
		return s.quoted(c)
	case strings.HasPrefix(s.rest, "--"):
		s.skip(2)
		if !longBracket.MatchString(s.rest) {
			s.skipLine()
			return nil
		}
		n, err := s.longLength("comment")
		s.out.WriteString(" " + s.skip(n))
		return err
	case c == '[' && longBracket.MatchString(s.rest):
		n, err := s.longLength("string")
		s.keep(n)
		return err
	case strings.HasPrefix(s.rest, "..."):
		s.keep(3)
	case strings.HasPrefix(s.rest, ".."), strings.HasPrefix(s.rest, "~="):
		s.keep(2)
	case numeralForm.MatchString(s.rest):
		return s.numeral(numeralForm.FindString(s.rest))
	case wordForm.MatchString(s.rest):
		word := wordForm.FindString(s.rest)
		if word == "_ENV" {
			return errors.New("_ENV is not available; use _G, or a table of your own")
		}
		s.keep(len(word))
	case c == '<' && attribute.MatchString(s.rest):
		return errors.New("<const> and <close> are not available; write a plain local")
	case c >= 0x80:
		return errors.New("a character outside ASCII stands outside a string; use straight quotes and plain spaces, and write such a column as after[\"name\"]")
	default:
		for _, lacked := range lackedOperators {
			if strings.HasPrefix(s.rest, lacked.operator) {
				return fmt.Errorf("the operator %s is not available; write %s", lacked.operator, lacked.instead)
			}
		}
		s.keep(1)
	}
	return nil
}

func (s *scanner) longLength(what string) (int, error) {
	opening := longBracket.FindString(s.rest)
	closing := strings.ReplaceAll(opening, "[", "]")
	at := strings.Index(s.rest, closing)
	if at < 0 {
		return 0, fmt.Errorf("unfinished long %s; end it with %s", what, closing)
	}
	return at + len(closing), nil
}

func (s *scanner) numeral(text string) error {
	n, err := parseNumber(text)
	switch {
	case err != nil && !errors.Is(err, errRounded):
		return fmt.Errorf("%s %w", clip(text, 60), err)
	case !n.isFloat:
		s.out.WriteString(n.i.String())
	case math.IsInf(n.f, 1):
		s.out.WriteString("1e999")
	default:
		s.out.WriteString(strconv.FormatFloat(n.f, 'e', -1, 64))
	}
	s.skip(len(text))
	return nil
}

func (s *scanner) quoted(quote byte) error {
	s.keep(1)
	owed := ""
	for s.rest != "" && s.rest[0] != '\n' {
		switch s.rest[0] {
		case quote:
			s.keep(1)
			s.out.WriteString(owed)
			return nil
		case '\\':
			escape := escapeForm.FindString(s.rest)
			if err := s.escape(escape); err != nil {
				return err
			}
			if lineEnds := s.skip(len(escape)); escape[1] == 'z' {
				owed += lineEnds
			}
		default:
			s.keep(1)
		}
	}
	return errors.New("unfinished string; add the closing quote")
}

// escape writes an escape sequence as decimal ones, which are all that Lua 5.1 has for bytes.
func (s *scanner) escape(text string) error {
	var data []byte
	switch {
	case text == "":
		return errors.New(`invalid escape sequence; write \\ for a backslash, and % to escape in a pattern`)
	case text[1] == 'z':
	case text[1] == 'u':
		code, err := strconv.ParseUint(text[3:len(text)-1], 16, 31)
		if err != nil {
			return fmt.Errorf("the character of %s is too large", clip(text, 60))
		}
		data = appendCode(nil, uint32(code))
	case text[1] == 'x':
		code, _ := strconv.ParseUint(text[2:], 16, 8) // escapeForm has checked it.
		data = []byte{byte(code)}
	case digitValue(text[1]) < 10:
		code, err := strconv.ParseUint(text[1:], 10, 8)
		if err != nil {
			return fmt.Errorf(`%s is no byte; a decimal escape goes up to \255`, text)
		}
		data = []byte{byte(code)}
	default:
		s.out.WriteString(text)
	}
	for _, b := range data {
		fmt.Fprintf(&s.out, `\%03d`, b)
	}
	return nil
}
