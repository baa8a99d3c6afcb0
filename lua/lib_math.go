package lua

import (
	"math"
	"math/rand/v2"

	glua "github.com/yuin/gopher-lua"
)

func mathLibrary() library {
	functions := library{
		"abs": mathAbs, "log": mathLog, "modf": mathModf, "tointeger": mathToInteger, "type": mathType,
		"fmod": remainder.apply, "idiv": floorDivision.apply, "pow": power.apply,
		"floor": rounding(math.Floor), "ceil": rounding(math.Ceil), "min": extreme(-1), "max": extreme(1),
		"ult": func(l *state) int { return give(l, glua.LBool(argInteger(l, 1).bits() < argInteger(l, 2).bits())) },
		"atan": func(l *state) int {
			x := 1.0
			if !isNil(l.Get(2)) {
				x = argFloat(l, 2)
			}
			return give(l, float(math.Atan2(argFloat(l, 1), x)))
		},
	}
	for name, f := range map[string]func(float64) float64{
		"sqrt": math.Sqrt, "exp": math.Exp, "sin": math.Sin, "cos": math.Cos, "tan": math.Tan, "asin": math.Asin, "acos": math.Acos,
		"deg": func(x float64) float64 { return x * (180 / math.Pi) },
		"rad": func(x float64) float64 { return x * (math.Pi / 180) },
	} {
		functions[name] = func(l *state) int { return give(l, float(f(argFloat(l, 1)))) }
	}
	source := rand.NewPCG(rand.Uint64(), rand.Uint64())
	generator := rand.New(source)
	functions["random"] = func(l *state) int { return mathRandom(l, generator) }
	functions["randomseed"] = func(l *state) int {
		if l.GetTop() > 0 {
			seed := argNumber(l, 1)
			source.Seed(seed.i.bits(), math.Float64bits(seed.f))
		}
		return 0
	}
	return functions
}

func setMathConstants(l *state) {
	for name, v := range map[string]value{
		"pi": float(math.Pi), "huge": float(math.Inf(1)), "maxinteger": signed(math.MaxInt64), "mininteger": signed(math.MinInt64),
	} {
		l.SetField(l.GetGlobal("math"), name, v)
	}
}

func mathAbs(l *state) int {
	n := argNumber(l, 1)
	n.i.negative, n.f = false, math.Abs(n.f)
	return give(l, n.value())
}

func rounding(round func(float64) float64) glua.LGFunction {
	return func(l *state) int {
		n := argNumber(l, 1)
		n.f = round(n.f)
		if i, ok := n.toInteger(); ok {
			return give(l, i.value())
		}
		return give(l, n.value())
	}
}

func extreme(sign int) glua.LGFunction {
	return func(l *state) int {
		argNumber(l, 1)
		best := l.Get(1)
		for i := 2; i <= l.GetTop(); i++ {
			argNumber(l, i)
			if sign > 0 && less(l, best, l.Get(i), false) || sign < 0 && less(l, l.Get(i), best, false) {
				best = l.Get(i)
			}
		}
		return give(l, best)
	}
}

func mathLog(l *state) int {
	x := argFloat(l, 1)
	if isNil(l.Get(2)) {
		return give(l, float(math.Log(x)))
	}
	switch base := argFloat(l, 2); base {
	case 2:
		return give(l, float(math.Log2(x)))
	case 10:
		// Go's Log10(1e15) is just under 15, where C's is exact.
		result := math.Log10(x)
		if whole := math.Round(result); math.Abs(whole) <= 22 && math.Pow10(int(whole)) == x {
			result = whole
		}
		return give(l, float(result))
	default:
		return give(l, float(math.Log(x)/math.Log(base)))
	}
}

func mathModf(l *state) int {
	n := argNumber(l, 1)
	whole, fraction := math.Trunc(n.f), 0.0
	if whole != n.f {
		fraction = n.f - whole
	}
	n.f = whole
	if i, ok := n.toInteger(); ok {
		n = number{i: i}
	}
	return giveAll(l, n.value(), float(fraction))
}

func mathToInteger(l *state) int {
	if l.CheckAny(1) == null {
		return give(l, null)
	}
	if n, ok := coerce(l, l.Get(1)); ok {
		if i, ok := n.toInteger(); ok {
			return give(l, i.value())
		}
	}
	return give(l, glua.LNil)
}

func mathType(l *state) int {
	switch l.CheckAny(1).(type) {
	case glua.LNumber, integer:
		return give(l, str("integer"))
	case float, numeral:
		return give(l, str("float"))
	}
	return give(l, glua.LNil)
}

func mathRandom(l *state, generator *rand.Rand) int {
	low := signed(1)
	switch l.GetTop() {
	case 0:
		return give(l, float(generator.Float64()))
	case 1:
		if argInteger(l, 1).abs == 0 {
			return give(l, fromBits(generator.Uint64(), false))
		}
	case 2:
		low = argInteger(l, 1)
	default:
		l.RaiseError("wrong number of arguments")
	}
	span, ok := argInteger(l, l.GetTop()).plus(integer{low.abs, !low.negative})
	if !ok || span.negative {
		l.ArgError(l.GetTop(), "interval is empty or too large")
	}
	offset := generator.Uint64()
	if span.abs < math.MaxUint64 {
		offset = generator.Uint64N(span.abs + 1)
	}
	result, _ := low.plus(integer{abs: offset})
	return give(l, result.value())
}

func fromBits(bits uint64, unsigned bool) value {
	if unsigned {
		return integer{abs: bits}.value()
	}
	return signed(int64(bits)).value()
}

// bitLibrary works on 64 bits as Lua 5.4's operators do. A result is signed, unless an operand
// is above the signed range.
func bitLibrary() library {
	fold := func(op func(a, b uint64) uint64) glua.LGFunction {
		return func(l *state) int {
			bits, unsigned := argBits(l, 1)
			for i := 2; i <= max(2, l.GetTop()); i++ {
				more, large := argBits(l, i)
				bits, unsigned = op(bits, more), unsigned || large
			}
			return give(l, fromBits(bits, unsigned))
		}
	}
	shift := func(direction int) glua.LGFunction {
		return func(l *state) int {
			bits, unsigned := argBits(l, 1)
			by := direction * argInt(l, 2)
			if by < 0 {
				return give(l, fromBits(bits>>-by, unsigned))
			}
			return give(l, fromBits(bits<<by, unsigned))
		}
	}
	return library{
		"band":   fold(func(a, b uint64) uint64 { return a & b }),
		"bor":    fold(func(a, b uint64) uint64 { return a | b }),
		"bxor":   fold(func(a, b uint64) uint64 { return a ^ b }),
		"lshift": shift(1), "rshift": shift(-1),
		"bnot": func(l *state) int {
			bits, unsigned := argBits(l, 1)
			return give(l, fromBits(^bits, unsigned))
		},
		"unsigned": func(l *state) int { return give(l, fromBits(argInteger(l, 1).bits(), true)) },
		"signed":   func(l *state) int { return give(l, fromBits(argInteger(l, 1).bits(), false)) },
	}
}

func argBits(l *state, n int) (bits uint64, unsigned bool) {
	i := argInteger(l, n)
	return i.bits(), !i.negative && i.abs > math.MaxInt64
}
