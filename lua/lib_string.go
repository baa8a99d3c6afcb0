package lua

import (
	"slices"
	"strings"

	glua "github.com/yuin/gopher-lua"

	"github.com/caisson-dts/caisson/lua/internal/pattern"
)

func (m *machine) stringLibrary() library {
	return library{
		"byte": stringByte, "char": stringChar, "sub": stringSub, "rep": m.stringRep, "format": m.format,
		"gmatch": stringGmatch, "gsub": m.stringGsub,
		"upper": shiftCase('a', 'z'), "lower": shiftCase('A', 'Z'),
		"find":  func(l *state) int { return search(l, true) },
		"match": func(l *state) int { return search(l, false) },
		"len":   func(l *state) int { return give(l, intValue(len(argString(l, 1)))) },
		"reverse": func(l *state) int {
			data := []byte(argString(l, 1))
			slices.Reverse(data)
			return give(l, str(data))
		},
	}
}

// shiftCase changes ASCII letters only, and keeps every other byte.
func shiftCase(first, last byte) glua.LGFunction {
	return func(l *state) int {
		data := []byte(argString(l, 1))
		for i, c := range data {
			if c >= first && c <= last {
				data[i] = c ^ 0x20
			}
		}
		return give(l, str(data))
	}
}

// fromEnd turns a negative position into one that counts from 1.
func fromEnd(position, size int) int {
	if position < 0 {
		return max(0, size+position+1)
	}
	return position
}

func slice(s string, first, last int) string {
	first, last = max(1, fromEnd(first, len(s))), min(len(s), fromEnd(last, len(s)))
	if first > last {
		return ""
	}
	return s[first-1 : last]
}

func stringSub(l *state) int {
	return give(l, str(slice(argString(l, 1), argInt(l, 2), optInt(l, 3, -1))))
}

func stringByte(l *state) int {
	first := optInt(l, 2, 1)
	part := slice(argString(l, 1), first, optInt(l, 3, first))
	checkResults(l, len(part))
	for _, c := range []byte(part) {
		l.Push(glua.LNumber(c))
	}
	return len(part)
}

func argByte(l *state, n int) byte {
	c := argInt(l, n)
	if c < 0 || c > 255 {
		l.ArgError(n, "value out of range")
	}
	return byte(c)
}

func stringChar(l *state) int {
	data := make([]byte, l.GetTop())
	for i := range data {
		data[i] = argByte(l, i+1)
	}
	return give(l, str(data))
}

func (m *machine) stringRep(l *state) int {
	s, n, separator := argString(l, 1), argInt(l, 2), optString(l, 3, "")
	unit := len(s) + len(separator)
	if n <= 0 || unit == 0 {
		return give(l, str(""))
	}
	m.checkLength(min(n, m.maxString/unit+2)*unit - len(separator))
	return give(l, str(strings.Repeat(s+separator, n)[:n*unit-len(separator)]))
}

// matcher is a pattern at work on the first two arguments of a function.
type matcher struct {
	pattern.Matcher
	l          *state
	start, end int
	captures   []pattern.Capture
}

func newMatcher(l *state) *matcher {
	return &matcher{Matcher: pattern.Matcher{Subject: argString(l, 1), Pattern: argString(l, 2), Poll: func() { checkStop(l) }}, l: l, end: -1}
}

func (m *matcher) cutAnchor() (anchored bool) {
	m.Pattern, anchored = strings.CutPrefix(m.Pattern, "^")
	return anchored
}

// find looks for the next match. As in Lua 5.4, that cannot end where the last one did.
func (m *matcher) find(from int, anchored bool) bool {
	for at := from; at <= len(m.Subject) && (at == from || !anchored); at++ {
		end, captures, err := m.At(at)
		if err != nil {
			m.l.RaiseError("%v", err)
		}
		if end >= 0 && end != m.end {
			m.start, m.end, m.captures = at, end, captures
			return true
		}
	}
	return false
}

// capture counts from 0. Without captures, the first is the whole match.
func (m *matcher) capture(i int) value {
	switch {
	case i == 0 && len(m.captures) == 0:
		return str(m.Subject[m.start:m.end])
	case i >= len(m.captures):
		m.l.RaiseError("invalid capture index %%%d in replacement string", i+1)
	case m.captures[i].IsPosition():
		return intValue(m.captures[i].Start + 1)
	}
	return str(m.Subject[m.captures[i].Start:m.captures[i].End])
}

func (m *matcher) pushCaptures(atLeast int) int {
	n := max(atLeast, len(m.captures))
	for i := range n {
		m.l.Push(m.capture(i))
	}
	return n
}

func search(l *state, positions bool) int {
	m := newMatcher(l)
	from := max(1, fromEnd(optInt(l, 3, 1), len(m.Subject))) - 1
	switch {
	case from > len(m.Subject):
	case positions && (truthy(l.Get(4)) || !strings.ContainsAny(m.Pattern, "^$*+?.([%-")):
		if at := strings.Index(m.Subject[from:], m.Pattern); at >= 0 {
			return giveAll(l, intValue(from+at+1), intValue(from+at+len(m.Pattern)))
		}
	case !m.find(from, m.cutAnchor()):
	case positions:
		return giveAll(l, intValue(m.start+1), intValue(m.end)) + m.pushCaptures(0)
	default:
		return m.pushCaptures(1)
	}
	return give(l, glua.LNil)
}

func stringGmatch(l *state) int {
	m := newMatcher(l)
	from := max(1, fromEnd(optInt(l, 3, 1), len(m.Subject))) - 1
	return give(l, l.NewFunction(func(*state) int {
		if !m.find(max(from, m.end), false) {
			return 0
		}
		return m.pushCaptures(1)
	}))
}

func (m *machine) stringGsub(l *state) int {
	match, with := newMatcher(l), l.Get(3)
	anchored, most := match.cutAnchor(), optInt(l, 4, len(match.Subject)+1)
	template, isTemplate := asString(with)
	if kind := typeOf(with); !isTemplate && kind != "table" && kind != "function" {
		wrongArg(l, 3, "string, function or table")
	}
	if anchored {
		most = min(most, 1)
	}
	var out strings.Builder
	add := func(s string) {
		m.checkLength(out.Len() + len(s))
		out.WriteString(s)
	}
	count, done := 0, 0
	for ; count < most && match.find(done, anchored); count, done = count+1, match.end {
		add(match.Subject[done:match.start])
		if isTemplate {
			match.expand(template, add)
		} else {
			add(match.lookUp(with))
		}
	}
	add(match.Subject[done:])
	return giveAll(l, str(out.String()), intValue(count))
}

func (m *matcher) expand(template string, add func(string)) {
	for {
		plain, rest, found := strings.Cut(template, "%")
		add(plain)
		switch {
		case !found:
			return
		case strings.HasPrefix(rest, "%"):
			add("%")
		case strings.HasPrefix(rest, "0"):
			add(m.Subject[m.start:m.end])
		case rest != "" && digitValue(rest[0]) < 10:
			add(m.capture(digitValue(rest[0]) - 1).String())
		default:
			m.l.RaiseError("invalid use of '%c' in replacement string", '%')
		}
		template = rest[1:]
	}
}

// lookUp asks a function or a table for the replacement.
func (m *matcher) lookUp(with value) string {
	var v value
	if with.Type() == glua.LTFunction {
		m.l.Push(with)
		m.l.Call(m.pushCaptures(1), 1)
		v = m.l.Get(-1)
		m.l.Pop(1)
	} else {
		v = m.l.GetTable(with, m.capture(0))
	}
	if !truthy(v) {
		return m.Subject[m.start:m.end]
	}
	s, ok := asString(v)
	if !ok {
		m.l.RaiseError("invalid replacement value (%s)", kindOf(v))
	}
	return s
}
