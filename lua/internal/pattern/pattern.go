// Package pattern matches the patterns of Lua 5.4's string library, on bytes. gopher-lua's own
// matcher lacks %f and %g, differs on empty matches, and cannot be interrupted.
package pattern

import (
	"errors"
	"strings"
)

const (
	maxCaptures = 32
	maxDepth    = 200
	pollEvery   = 1 << 14
	failed      = -1
	open        = -1
	position    = -2
)

// Capture is a part of the subject. A position capture, "()", has only a Start.
type Capture struct{ Start, End int }

// IsPosition reports whether the capture came from "()".
func (c Capture) IsPosition() bool { return c.End == position }

// Matcher matches one pattern in one subject. A leading ^ is the caller's to handle.
type Matcher struct {
	Subject, Pattern string
	// Poll is called now and then, and may panic to end a slow match.
	Poll func()

	captures []Capture
	steps    int
	err      error
}

// At matches at exactly this offset. It returns the end of the match, or -1. The captures are
// valid until the next call.
func (m *Matcher) At(start int) (end int, captures []Capture, err error) {
	m.captures = m.captures[:0]
	if end = m.match(start, 0, 0); end != failed {
		for _, c := range m.captures {
			if c.End == open {
				m.fail("unfinished capture")
			}
		}
	}
	if m.err != nil {
		return failed, nil, m.err
	}
	return end, m.captures, nil
}

func (m *Matcher) fail(message string) int {
	if m.err == nil {
		m.err = errors.New(message)
	}
	return failed
}

func (m *Matcher) spend(steps int) {
	if m.steps += steps; m.steps >= pollEvery && m.Poll != nil {
		m.steps = 0
		m.Poll()
	}
}

// match matches the pattern from p on against the subject from s on.
func (m *Matcher) match(s, p, depth int) int {
	if depth > maxDepth {
		return m.fail("pattern too complex")
	}
	for s != failed && m.err == nil {
		m.spend(1)
		switch rest := m.Pattern[p:]; {
		case rest == "", rest == "$" && s == len(m.Subject):
			return s
		case rest == "$":
			return failed
		case rest[0] == '(':
			return m.openCapture(s, p, depth)
		case rest[0] == ')':
			return m.closeCapture(s, p, depth)
		case strings.HasPrefix(rest, "%b"):
			s, p = m.balanced(s, rest[2:]), p+4
		case strings.HasPrefix(rest, "%f"):
			s, p = m.frontier(s, p+2)
		case len(rest) > 1 && rest[0] == '%' && isDigit(rest[1]):
			s, p = m.repeated(s, int(rest[1])-'1'), p+2
		default:
			class := m.class(p)
			p += len(class)
			if p < len(m.Pattern) && strings.IndexByte("*+-?", m.Pattern[p]) >= 0 {
				if m.accepts(class, s) {
					return m.quantified(class, s, p, depth)
				}
				if m.Pattern[p] == '+' {
					return failed
				}
				p++
			} else if s++; !m.accepts(class, s-1) {
				return failed
			}
		}
	}
	return failed
}

// quantified tries each number of repeats in turn. The class accepts the byte at s.
func (m *Matcher) quantified(class string, s, p, depth int) int {
	quantifier := m.Pattern[p]
	if quantifier == '-' {
		for ; m.err == nil; s++ {
			if end := m.match(s, p+1, depth+1); end != failed || !m.accepts(class, s) {
				return end
			}
		}
		return failed
	}
	last := s + 1
	for quantifier != '?' && m.accepts(class, last) {
		last++
	}
	m.spend(last - s)
	if quantifier == '+' {
		s++
	}
	for ; last >= s && m.err == nil; last-- {
		if end := m.match(last, p+1, depth+1); end != failed {
			return end
		}
	}
	return failed
}

func (m *Matcher) openCapture(s, p, depth int) int {
	if len(m.captures) == maxCaptures {
		return m.fail("too many captures")
	}
	c := Capture{s, open}
	if strings.HasPrefix(m.Pattern[p:], "()") {
		c.End = position
		p++
	}
	m.captures = append(m.captures, c)
	end := m.match(s, p+1, depth+1)
	if end == failed {
		m.captures = m.captures[:len(m.captures)-1]
	}
	return end
}

func (m *Matcher) closeCapture(s, p, depth int) int {
	for i := len(m.captures) - 1; i >= 0; i-- {
		if m.captures[i].End == open {
			m.captures[i].End = s
			end := m.match(s, p+1, depth+1)
			if end == failed {
				m.captures[i].End = open
			}
			return end
		}
	}
	return m.fail("invalid pattern capture")
}

func (m *Matcher) balanced(s int, pair string) int {
	if len(pair) < 2 {
		return m.fail("malformed pattern (missing arguments to '%b')")
	}
	if s == len(m.Subject) || m.Subject[s] != pair[0] {
		return failed
	}
	for at, level := s+1, 1; at < len(m.Subject); at++ {
		m.spend(1)
		switch m.Subject[at] {
		case pair[1]:
			if level--; level == 0 {
				return at + 1
			}
		case pair[0]:
			level++
		}
	}
	return failed
}

func (m *Matcher) frontier(s, p int) (end, next int) {
	if !strings.HasPrefix(m.Pattern[p:], "[") {
		return m.fail("missing '[' after '%f' in pattern"), p
	}
	set := m.class(p)
	var previous, current byte
	if s > 0 {
		previous = m.Subject[s-1]
	}
	if s < len(m.Subject) {
		current = m.Subject[s]
	}
	if set == "" || inSet(set, previous) || !inSet(set, current) {
		return failed, p
	}
	return s, p + len(set)
}

func (m *Matcher) repeated(s, index int) int {
	if index < 0 || index >= len(m.captures) || m.captures[index].End == open {
		return m.fail("invalid capture index in pattern")
	}
	c := m.captures[index]
	if c.IsPosition() || !strings.HasPrefix(m.Subject[s:], m.Subject[c.Start:c.End]) {
		return failed
	}
	return s + c.End - c.Start
}

// class returns the text of the character class at p, or "" after an error.
func (m *Matcher) class(p int) string {
	rest := m.Pattern[p:]
	switch {
	case rest == "%":
		m.fail("malformed pattern (ends with '%')")
		return ""
	case rest[0] == '%':
		return rest[:2]
	case rest[0] != '[':
		return rest[:1]
	}
	first := 1
	if strings.HasPrefix(rest, "[^") {
		first++
	}
	for at := first; at < len(rest); at++ {
		if rest[at] == '%' {
			at++
		} else if rest[at] == ']' && at > first {
			return rest[:at+1]
		}
	}
	m.fail("malformed pattern (missing ']')")
	return ""
}

func (m *Matcher) accepts(class string, s int) bool {
	if s >= len(m.Subject) || class == "" {
		return false
	}
	switch c := m.Subject[s]; class[0] {
	case '.':
		return true
	case '%':
		return inNamedClass(class[1], c)
	case '[':
		return inSet(class, c)
	default:
		return class[0] == c
	}
}

func inSet(set string, c byte) bool {
	members, negated := strings.CutPrefix(set[1:len(set)-1], "^")
	for members != "" {
		var found bool
		switch {
		case members[0] == '%' && len(members) > 1:
			found, members = inNamedClass(members[1], c), members[2:]
		case len(members) > 2 && members[1] == '-':
			found, members = members[0] <= c && c <= members[2], members[3:]
		default:
			found, members = members[0] == c, members[1:]
		}
		if found {
			return !negated
		}
	}
	return negated
}

func isDigit(c byte) bool  { return c >= '0' && c <= '9' }
func isLetter(c byte) bool { return c|0x20 >= 'a' && c|0x20 <= 'z' }

func inNamedClass(name, c byte) bool {
	if !isLetter(name) {
		return name == c
	}
	var in bool
	switch name | 0x20 {
	case 'a':
		in = isLetter(c)
	case 'c':
		in = c < ' ' || c == 0x7f
	case 'd':
		in = isDigit(c)
	case 'g':
		in = c > ' ' && c < 0x7f
	case 'l':
		in = c >= 'a' && c <= 'z'
	case 'p':
		in = c > ' ' && c < 0x7f && !isLetter(c) && !isDigit(c)
	case 's':
		in = c == ' ' || c >= '\t' && c <= '\r'
	case 'u':
		in = c >= 'A' && c <= 'Z'
	case 'w':
		in = isLetter(c) || isDigit(c)
	case 'x':
		in = isDigit(c) || c|0x20 >= 'a' && c|0x20 <= 'f'
	case 'z':
		in = c == 0
	default:
		return name == c
	}
	return in == (name >= 'a')
}
