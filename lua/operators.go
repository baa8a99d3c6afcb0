package lua

import (
	"math"
	"strings"

	glua "github.com/yuin/gopher-lua"
)

// operators are the functions that rewritten scripts call in place of Lua's own operators.
func (m *machine) operators() library {
	return library{
		"+": addition.apply, "-": subtraction.apply, "*": multiplication.apply,
		"/": division.apply, "%": modulo.apply, "^": power.apply,
		"==": func(l *state) int { return give(l, glua.LBool(equal(l, l.Get(1), l.Get(2)))) },
		"~=": func(l *state) int { return give(l, glua.LBool(!equal(l, l.Get(1), l.Get(2)))) },
		"<":  func(l *state) int { return give(l, glua.LBool(less(l, l.Get(1), l.Get(2), false))) },
		"<=": func(l *state) int { return give(l, glua.LBool(less(l, l.Get(1), l.Get(2), true))) },
		">":  func(l *state) int { return give(l, glua.LBool(less(l, l.Get(2), l.Get(1), false))) },
		">=": func(l *state) int { return give(l, glua.LBool(less(l, l.Get(2), l.Get(1), true))) },
		"..": m.concat,
		"#":  func(l *state) int { return give(l, length(l, l.Get(1))) },

		"negate":  negate,
		"not":     func(l *state) int { return give(l, glua.LBool(!truthy(l.Get(1)))) },
		"test":    nullAsNil,
		"andLeft": m.andLeft,
		"result":  m.logicalResult,
		"key":     func(l *state) int { return give(l, tableKey(l, l.Get(1))) },
		"counter": newCounter,
		"advance": advanceCounter,
		"three":   func(l *state) int { return giveAll(l, l.Get(1), l.Get(2), l.Get(3)) },
		"spread":  spread,
	}
}

func nullAsNil(l *state) int {
	if isNil(l.Get(1)) {
		l.Push(glua.LNil)
	}
	return 1
}

// andLeft and logicalResult make "NULL and x" give NULL, not the nil that would drop a column.
// When the left side is NULL the right one is skipped, so nothing runs between the two.
func (m *machine) andLeft(l *state) int {
	m.sawNull = l.Get(1) == null
	return nullAsNil(l)
}

func (m *machine) logicalResult(l *state) int {
	if m.sawNull {
		m.sawNull = false
		l.Push(null)
	}
	return 1
}

func rawEqual(l *state, a, b value) bool {
	if a == b {
		return true
	}
	x, ok := asNumber(l, a)
	if !ok {
		return false
	}
	y, ok := asNumber(l, b)
	if !ok {
		return false
	}
	order, ordered := x.compare(y)
	return ordered && order == 0
}

func equal(l *state, a, b value) bool {
	if s, ok := a.(str); ok {
		if t, ok := b.(str); ok {
			return s == t
		}
	}
	switch {
	case isNil(a) || isNil(b):
		return isNil(a) && isNil(b)
	case rawEqual(l, a, b):
		return true
	case a.Type() == glua.LTTable && b.Type() == glua.LTTable:
		method := findMetamethod(l, "__eq", a, b)
		return method != glua.LNil && truthy(call(l, method, a, b))
	}
	return false
}

func less(l *state, a, b value, orEqual bool) bool {
	if s, ok := a.(str); ok {
		if t, ok := b.(str); ok {
			return s < t || orEqual && s == t
		}
	} else if x, ok := asNumber(l, a); ok {
		if y, ok := asNumber(l, b); ok {
			order, ordered := x.compare(y)
			return ordered && (order < 0 || orEqual && order == 0)
		}
	}
	event := "__lt"
	if orEqual {
		event = "__le"
	}
	method := findMetamethod(l, event, a, b)
	if method == glua.LNil {
		l.RaiseError("attempt to compare %s with %s", kindOf(a), kindOf(b))
	}
	return truthy(call(l, method, a, b))
}

// concat joins all its arguments, from the right as Lua does.
func (m *machine) concat(l *state) int {
	parts, size := make([]string, 0, 8), 0
	for i := 1; i <= l.GetTop(); i++ {
		s, ok := asString(l.Get(i))
		if !ok {
			return m.concatPairs(l)
		}
		parts, size = append(parts, s), size+len(s)
	}
	m.checkLength(size)
	return give(l, str(strings.Join(parts, "")))
}

func (m *machine) concatPairs(l *state) int {
	right := l.Get(-1)
	for i := l.GetTop() - 1; i >= 1; i-- {
		left := l.Get(i)
		s, okLeft := asString(left)
		t, okRight := asString(right)
		switch {
		case !okLeft:
			right = metamethod(l, "__concat", left, right, "concatenate", left)
		case !okRight:
			right = metamethod(l, "__concat", left, right, "concatenate", right)
		default:
			m.checkLength(len(s) + len(t))
			right = str(s + t)
		}
	}
	return give(l, right)
}

func length(l *state, v value) value {
	if t, ok := v.(*glua.LTable); ok && t.Metatable != glua.LNil {
		if method := l.GetMetaField(v, "__len"); method != glua.LNil {
			return call(l, method, v)
		}
	}
	return intValue(rawLength(l, v))
}

func rawLength(l *state, v value) int {
	switch v := v.(type) {
	case str:
		return len(v)
	case binary:
		return len(v)
	case *image:
		return 0
	case *glua.LTable:
		return border(v)
	}
	l.RaiseError("attempt to get length of a value that is %s", kindOf(v))
	return 0
}

// border finds an n for which t[n] is set and t[n+1] is not, past the array part too.
func border(t *glua.LTable) int {
	low := t.Len()
	if low < maxSmall {
		return low
	}
	high := low + 1
	for high < math.MaxInt/2 && t.RawGet(intValue(high)) != glua.LNil {
		low, high = high, high*2
	}
	for high-low > 1 {
		if middle := low + (high-low)/2; t.RawGet(intValue(middle)) != glua.LNil {
			low = middle
		} else {
			high = middle
		}
	}
	return low
}

// tableKey makes t[2.0] the same as t[2], and NaN as useless a key as nil.
func tableKey(l *state, key value) value {
	switch key.(type) {
	case float, numeral:
		n, _ := asNumber(l, key)
		if i, ok := n.toInteger(); ok {
			return i.value()
		}
		if math.IsNaN(n.f) {
			return glua.LNil
		}
		return n.value()
	}
	return key
}

// spread(t, n, ...) ends a table constructor: it stores the values after position n.
func spread(l *state) int {
	t, n := argTable(l, 1), argInt(l, 2)
	for i := 3; i <= l.GetTop(); i++ {
		t.RawSet(intValue(n+i-2), l.Get(i))
	}
	return give(l, t)
}
