package lua

import (
	"math"
	"math/big"
	"math/bits"

	glua "github.com/yuin/gopher-lua"
)

// arithmetic is one binary operator. Without integers, it always works on floats.
type arithmetic struct {
	symbol, event string
	integers      func(l *state, a, b integer) (result integer, inRange bool)
	floats        func(a, b float64) float64
	exact         func(result, a, b *big.Float) *big.Float
}

var (
	addition = &arithmetic{
		symbol: "+", event: "__add", exact: (*big.Float).Add,
		integers: func(_ *state, a, b integer) (integer, bool) { return a.plus(b) },
		floats:   func(a, b float64) float64 { return a + b },
	}
	subtraction = &arithmetic{
		symbol: "-", event: "__sub", exact: (*big.Float).Sub,
		integers: func(_ *state, a, b integer) (integer, bool) { return a.plus(integer{b.abs, !b.negative}) },
		floats:   func(a, b float64) float64 { return a - b },
	}
	multiplication = &arithmetic{
		symbol: "*", event: "__mul", exact: (*big.Float).Mul,
		integers: func(_ *state, a, b integer) (integer, bool) {
			high, low := bits.Mul64(a.abs, b.abs)
			product, ok := makeInteger(low, a.negative != b.negative)
			return product, ok && high == 0
		},
		floats: func(a, b float64) float64 { return a * b },
	}
	division = &arithmetic{
		symbol: "/", event: "__div", exact: (*big.Float).Quo,
		floats: func(a, b float64) float64 { return a / b },
	}
	power  = &arithmetic{symbol: "^", event: "__pow", floats: math.Pow}
	modulo = &arithmetic{
		symbol: "%", event: "__mod",
		integers: func(l *state, a, b integer) (integer, bool) {
			rest := a.abs % divisor(l, b)
			if rest != 0 && a.negative != b.negative {
				rest = b.abs - rest
			}
			return makeInteger(rest, b.negative)
		},
		floats: func(a, b float64) float64 {
			rest := math.Mod(a, b)
			if rest != 0 && rest < 0 != (b < 0) {
				rest += b
			}
			return rest
		},
	}
	floorDivision = &arithmetic{
		symbol: "//", event: "__idiv",
		integers: func(l *state, a, b integer) (integer, bool) {
			quotient := a.abs / divisor(l, b)
			if a.negative != b.negative && a.abs%b.abs != 0 {
				quotient++
			}
			return makeInteger(quotient, a.negative != b.negative)
		},
		floats: func(a, b float64) float64 { return math.Floor(a / b) },
	}
	remainder = &arithmetic{
		symbol: "fmod", event: "__mod", floats: math.Mod,
		integers: func(l *state, a, b integer) (integer, bool) { return makeInteger(a.abs%divisor(l, b), a.negative) },
	}
)

func divisor(l *state, b integer) uint64 {
	if b.abs == 0 {
		l.RaiseError("attempt to divide an integer by zero")
	}
	return b.abs
}

func (op *arithmetic) apply(l *state) int {
	left, right := l.Get(1), l.Get(2)
	a, okA := coerce(l, left)
	b, okB := coerce(l, right)
	switch {
	case !okA:
		return give(l, metamethod(l, op.event, left, right, "perform arithmetic on", left))
	case !okB:
		return give(l, metamethod(l, op.event, left, right, "perform arithmetic on", right))
	case !a.isFloat && !b.isFloat && op.integers != nil:
		result, inRange := op.integers(l, a.i, b.i)
		if !inRange {
			l.RaiseError("%s %s %s %v", a.i, op.symbol, b.i, errRange)
		}
		return give(l, result.value())
	}
	x, y := a.exactFloat(l), b.exactFloat(l)
	result := op.floats(x, y)
	// Here a rounded float would pass for an exact integer, as in id * 1e6.
	if size := math.Abs(result); size >= maxExact/2 && size <= 1<<64 && op.exact != nil && (!a.isFloat || !b.isFloat) {
		if op.exact(new(big.Float).SetPrec(53), big.NewFloat(x), big.NewFloat(y)).Acc() != big.Exact {
			l.RaiseError("a float cannot hold %s %s %s exactly; keep to integers, with +, -, *, %% and math.idiv", left, op.symbol, right)
		}
	}
	return give(l, float(result))
}

func negate(l *state) int {
	v := l.Get(1)
	n, ok := coerce(l, v)
	switch {
	case !ok:
		return give(l, metamethod(l, "__unm", v, v, "perform arithmetic on", v))
	case n.isFloat:
		return give(l, float(-n.f))
	}
	result, inRange := makeInteger(n.i.abs, !n.i.negative)
	if !inRange {
		l.RaiseError("-%s %v", n.i, errRange)
	}
	return give(l, result.value())
}

func findMetamethod(l *state, event string, a, b value) value {
	if method := l.GetMetaField(a, event); method != glua.LNil {
		return method
	}
	return l.GetMetaField(b, event)
}

func metamethod(l *state, event string, a, b value, verb string, culprit value) value {
	method := findMetamethod(l, event, a, b)
	if method == glua.LNil {
		l.RaiseError("attempt to %s a value that is %s", verb, kindOf(culprit))
	}
	return call(l, method, a, b)
}

// counter is the state of a numeric for.
type counter struct {
	next, limit, step number
	done              bool
}

func (*counter) Type() glua.LValueType { return glua.LTUserData }
func (*counter) String() string        { return "counter" }

func newCounter(l *state) int {
	c := new(counter)
	for i, into := range [...]*number{&c.next, &c.limit, &c.step} {
		var ok bool
		if *into, ok = asNumber(l, l.Get(i+1)); !ok {
			l.RaiseError("'for' needs numbers, got %s", kindOf(l.Get(i+1)))
		}
	}
	if order, _ := c.step.compare(number{}); order == 0 {
		l.RaiseError("'for' step is zero")
	}
	if c.next.isFloat || c.step.isFloat {
		c.next, c.step = floatNumber(c.next.exactFloat(l)), floatNumber(c.step.exactFloat(l))
	}
	return give(l, c)
}

func advanceCounter(l *state) int {
	c, _ := l.Get(1).(*counter)
	order, ordered := c.next.compare(c.limit)
	if c.step.i.negative || c.step.f < 0 {
		order = -order
	}
	if c.done || !ordered || order > 0 {
		return give(l, glua.LNil)
	}
	l.Push(c.next.value())
	if c.next.isFloat {
		c.next.f += c.step.f
	} else {
		next, inRange := c.next.i.plus(c.step.i)
		c.next.i, c.done = next, !inRange
	}
	return 1
}
