package lua

import (
	"strings"
	"unicode/utf8"

	glua "github.com/yuin/gopher-lua"
)

const utf8CharPattern = "[\x00-\x7f\xc2-\xfd][\x80-\xbf]*"

func utf8Library(l *state) library {
	step := l.NewFunction(nextCode)
	mapped := func(change func(string) string) glua.LGFunction {
		return func(l *state) int { return give(l, str(change(argUTF8(l)))) }
	}
	return library{
		"char": utf8Char, "codepoint": utf8Codepoint, "len": utf8Len, "offset": utf8Offset, "sub": utf8Sub,
		"upper": mapped(strings.ToUpper), "lower": mapped(strings.ToLower),
		"codes": func(l *state) int { return giveAll(l, step, str(argUTF8(l)), intValue(0)) },
	}
}

func argUTF8(l *state) string {
	s := argString(l, 1)
	if !utf8.ValidString(s) {
		l.ArgError(1, "invalid UTF-8 code")
	}
	return s
}

// appendCode encodes up to 31 bits, as Lua does, where Go would put U+FFFD.
func appendCode(buf []byte, code uint32) []byte {
	if code < 0x80 {
		return append(buf, byte(code))
	}
	more := 1
	for code >= 1<<(5*more+6) {
		more++
	}
	buf = append(buf, byte(0xff)<<(7-more)|byte(code>>(6*more)&0x3f))
	for more--; more >= 0; more-- {
		buf = append(buf, 0x80|byte(code>>(6*more)&0x3f))
	}
	return buf
}

func utf8Char(l *state) int {
	var out []byte
	for i := 1; i <= l.GetTop(); i++ {
		code := argInt(l, i)
		if code < 0 || code >= 1<<31 {
			l.ArgError(i, "value out of range")
		}
		out = appendCode(out, uint32(code))
	}
	return give(l, str(out))
}

// codeAt returns a size of 0 for bytes that are not UTF-8.
func codeAt(s string, at int) (code, size int) {
	r, size := utf8.DecodeRuneInString(s[at:])
	if r == utf8.RuneError && size == 1 {
		return 0, 0
	}
	return int(r), size
}

func utf8Codepoint(l *state) int {
	s := argString(l, 1)
	first := fromEnd(optInt(l, 2, 1), len(s))
	last := fromEnd(optInt(l, 3, first), len(s))
	if first < 1 || last > len(s) {
		l.ArgError(2, "out of bounds")
	}
	n := 0
	for at := first - 1; at < last; n++ {
		code, size := codeAt(s, at)
		if size == 0 {
			l.RaiseError("invalid UTF-8 code")
		}
		checkResults(l, n+1)
		l.Push(intValue(code))
		at += size
	}
	return n
}

func utf8Len(l *state) int {
	s := argString(l, 1)
	first, last := fromEnd(optInt(l, 2, 1), len(s)), fromEnd(optInt(l, 3, -1), len(s))
	if first < 1 || first > len(s)+1 || last > len(s) {
		l.ArgError(2, "position out of bounds")
	}
	n := 0
	for at := first - 1; at < last; n++ {
		_, size := codeAt(s, at)
		if size == 0 {
			return giveAll(l, glua.LNil, intValue(at+1))
		}
		at += size
	}
	return give(l, intValue(n))
}

func continues(s string, at int) bool { return at < len(s) && !utf8.RuneStart(s[at]) }

func nextCode(l *state) int {
	s, at := argString(l, 1), max(0, argInt(l, 2))
	for continues(s, at) {
		at++
	}
	if at >= len(s) {
		return give(l, glua.LNil)
	}
	code, _ := codeAt(s, at)
	return giveAll(l, intValue(at+1), intValue(code))
}

func utf8Offset(l *state) int {
	s, n, from := argString(l, 1), argInt(l, 2), 1
	if n < 0 {
		from = len(s) + 1
	}
	at := fromEnd(optInt(l, 3, from), len(s)) - 1
	if at < 0 || at > len(s) {
		l.ArgError(3, "position out of bounds")
	}
	if n != 0 && continues(s, at) {
		l.RaiseError("initial position is a continuation byte")
	}
	for n == 0 && at > 0 && continues(s, at) {
		at--
	}
	for ; n < 0 && at > 0; n++ {
		for at--; at > 0 && continues(s, at); {
			at--
		}
	}
	for ; n > 1 && at < len(s); n-- {
		for at++; continues(s, at); {
			at++
		}
	}
	if n < 0 || n > 1 {
		return give(l, glua.LNil)
	}
	return give(l, intValue(at+1))
}

// utf8Sub is string.sub in characters.
func utf8Sub(l *state) int {
	characters := []rune(argUTF8(l))
	n := len(characters)
	first, last := max(1, fromEnd(argInt(l, 2), n)), min(n, fromEnd(optInt(l, 3, -1), n))
	if first > last {
		return give(l, str(""))
	}
	return give(l, str(characters[first-1:last]))
}
