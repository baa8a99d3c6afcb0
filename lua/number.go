package lua

import (
	"cmp"
	"errors"
	"math"
	"math/bits"
	"strconv"
	"strings"

	glua "github.com/yuin/gopher-lua"
)

const (
	// Integers up to maxSmall are gopher-lua's own numbers, and so index a table's array part.
	// Larger ones must not: there, seen[id] = true would allocate every slot below id.
	maxSmall = 1 << 16
	// Below maxExact a float holds every integer.
	maxExact = 1 << 53
)

// integer is a whole number from -2^63 to 2^64-1. Zero is not negative.
type integer struct {
	abs      uint64
	negative bool
}

func (integer) Type() glua.LValueType { return glua.LTUserData }
func (i integer) String() string      { return string(i.append(make([]byte, 0, 20))) }

func (i integer) append(buf []byte) []byte {
	if i.negative {
		buf = append(buf, '-')
	}
	return strconv.AppendUint(buf, i.abs, 10)
}

func signed(n int64) integer {
	if n < 0 {
		return integer{-uint64(n), true} // Two's complement gives the magnitude.
	}
	return integer{abs: uint64(n)}
}

func makeInteger(abs uint64, negative bool) (i integer, inRange bool) {
	return integer{abs, negative && abs != 0}, !negative || abs <= 1<<63
}

func (i integer) value() value {
	switch {
	case i.abs > maxSmall:
		return i
	case i.negative:
		return -glua.LNumber(i.abs)
	}
	return glua.LNumber(i.abs)
}

func intValue(n int) value { return signed(int64(n)).value() }

// bits returns the two's complement.
func (i integer) bits() uint64 {
	if i.negative {
		return -i.abs
	}
	return i.abs
}

// plus also takes a j that is out of range only by its sign, which makes it subtract.
func (i integer) plus(j integer) (integer, bool) {
	switch {
	case i.negative == j.negative:
		abs, carry := bits.Add64(i.abs, j.abs, 0)
		sum, ok := makeInteger(abs, i.negative)
		return sum, ok && carry == 0
	case i.abs >= j.abs:
		return makeInteger(i.abs-j.abs, i.negative)
	}
	return makeInteger(j.abs-i.abs, j.negative)
}

func (i integer) compare(j integer) int {
	switch {
	case i.negative && j.negative:
		return cmp.Compare(j.abs, i.abs)
	case i.negative:
		return -1
	case j.negative:
		return 1
	}
	return cmp.Compare(i.abs, j.abs)
}

// float is a Lua 5.4 float, which stays one even when it is whole.
type float float64

func (float) Type() glua.LValueType { return glua.LTUserData }

func (f float) String() string {
	x := float64(f)
	switch {
	case math.IsNaN(x):
		return "nan"
	case math.IsInf(x, 1):
		return "inf"
	case math.IsInf(x, -1):
		return "-inf"
	case x == math.Trunc(x):
		return string(f.appendWhole(nil)) + ".0"
	case math.Abs(x) >= 1e13:
		return strconv.FormatFloat(x, 'f', -1, 64)
	}
	s := strconv.FormatFloat(x, 'g', 14, 64)
	if !strings.ContainsAny(s, ".e") {
		s += ".0"
	}
	return s
}

// appendWhole gives every digit where an integer column could take the number.
func (f float) appendWhole(buf []byte) []byte {
	if math.Abs(float64(f)) <= 1<<64 {
		return strconv.AppendFloat(buf, float64(f), 'f', 0, 64)
	}
	return strconv.AppendFloat(buf, float64(f), 'f', -1, 64)
}

// appendExact gives the form of a cell, which reads back as the same float.
func (f float) appendExact(buf []byte) []byte {
	switch x := float64(f); {
	case math.IsInf(x, 1):
		return append(buf, "Infinity"...)
	case math.IsInf(x, -1):
		return append(buf, "-Infinity"...)
	case x == math.Trunc(x):
		return f.appendWhole(buf)
	case math.Abs(x) >= 1e-6:
		return strconv.AppendFloat(buf, x, 'f', -1, 64)
	default:
		return strconv.AppendFloat(buf, x, 'g', -1, 64)
	}
}

// number is an unboxed integer or float.
type number struct {
	i       integer
	f       float64
	isFloat bool
}

func (n number) value() value {
	if n.isFloat {
		return float(n.f)
	}
	return n.i.value()
}

func floatNumber(f float64) number { return number{f: f, isFloat: true} }

func (n number) toInteger() (integer, bool) {
	if !n.isFloat {
		return n.i, true
	}
	if n.f != math.Trunc(n.f) || n.f < -(1<<63) || n.f >= 1<<64 {
		return integer{}, false
	}
	return makeInteger(uint64(math.Abs(n.f)), n.f < 0)
}

func (n number) exactFloat(l *state) float64 {
	switch {
	case n.isFloat:
		return n.f
	case bits.Len64(n.i.abs)-bits.TrailingZeros64(n.i.abs) > 53:
		l.RaiseError("a float cannot hold %s exactly; keep to integers, with +, -, *, %% and math.idiv", n.i)
	case n.i.negative:
		return -float64(n.i.abs)
	}
	return float64(n.i.abs)
}

// compare is exact across integers and floats. NaN is not ordered.
func (n number) compare(o number) (order int, ordered bool) {
	switch {
	case !n.isFloat && !o.isFloat:
		return n.i.compare(o.i), true
	case math.IsNaN(n.f) || math.IsNaN(o.f):
		return 0, false
	case n.isFloat && o.isFloat:
		return cmp.Compare(n.f, o.f), true
	case n.isFloat:
		order, _ = o.compare(n)
		return -order, true
	}
	whole, inRange := floatNumber(math.Floor(o.f)).toInteger()
	if !inRange {
		return cmp.Compare(0, o.f), true
	}
	return cmp.Or(n.i.compare(whole), cmp.Compare(math.Floor(o.f), o.f)), true
}

// asNumber accepts numbers only.
func asNumber(l *state, v value) (number, bool) {
	switch v := v.(type) {
	case glua.LNumber:
		return number{i: signed(int64(v))}, true
	case integer:
		return number{i: v}, true
	case float:
		return floatNumber(float64(v)), true
	case numeral:
		return coerce(l, str(v))
	}
	return number{}, false
}

// coerce also accepts a string that spells a number, and raises an error if digits would be lost.
func coerce(l *state, v value) (number, bool) {
	s, ok := v.(str)
	if !ok {
		return asNumber(l, v)
	}
	n, err := parseNumber(string(s))
	if errors.Is(err, errNotNumber) {
		return n, false
	}
	if err != nil {
		l.RaiseError("%s %v; handle it as a string", clip(string(s), 60), err)
	}
	return n, true
}

var (
	errNotNumber = errors.New("is not a number")
	errRange     = errors.New("is outside the integers, which go from -2^63 to 2^64-1")
	errRounded   = errors.New("has more digits than a float holds")
)

const spaces = " \t\n\v\f\r"

func cutSign(s string) (rest string, negative bool) {
	if s != "" && (s[0] == '-' || s[0] == '+') {
		return s[1:], s[0] == '-'
	}
	return s, false
}

// parseNumber reads Lua 5.4's numerals. With errRounded it returns the nearest float.
func parseNumber(s string) (number, error) {
	s, negative := cutSign(strings.Trim(s, spaces))
	digits, base, allowed := s, 10, "0123456789.eE+-"
	if strings.HasPrefix(s, "0x") || strings.HasPrefix(s, "0X") {
		digits, base, allowed = s[2:], 16, "0123456789abcdefABCDEF.pP+-"
	}
	if digits == "" || strings.Trim(digits, allowed) != "" || s[0] == '+' || s[0] == '-' {
		return number{}, errNotNumber
	}
	if i, err := parseInteger(digits, base, negative); !errors.Is(err, errNotNumber) {
		return number{i: i}, err
	}
	if base == 16 && !strings.ContainsAny(s, "pP") {
		s += "p0"
	}
	f, err := strconv.ParseFloat(s, 64)
	if errors.Is(err, strconv.ErrSyntax) {
		return number{}, errNotNumber
	}
	if err != nil || base == 10 && !holdsDigits(f, s) {
		err = errRounded
	}
	if negative {
		f = -f
	}
	return floatNumber(f), err
}

func parseInteger(digits string, base int, negative bool) (integer, error) {
	for _, c := range []byte(digits) {
		if digitValue(c) >= base {
			return integer{}, errNotNumber
		}
	}
	abs, err := strconv.ParseUint(digits, base, 64)
	i, inRange := makeInteger(abs, negative)
	switch {
	case digits == "":
		return i, errNotNumber
	case err != nil || !inRange:
		return i, errRange
	}
	return i, nil
}

func digitValue(c byte) int {
	switch {
	case c >= '0' && c <= '9':
		return int(c - '0')
	case c|0x20 >= 'a' && c|0x20 <= 'z':
		return int(c|0x20-'a') + 10
	}
	return math.MaxInt
}

// holdsDigits reports whether f, printed with as many digits as the decimal text has, is that text.
func holdsDigits(f float64, text string) bool {
	significant := func(s string) string {
		if at := strings.IndexAny(s, "eE"); at >= 0 {
			s = s[:at]
		}
		return strings.Trim(strings.Replace(s, ".", "", 1), "0")
	}
	want := significant(text)
	return want == "" || want == significant(strconv.FormatFloat(f, 'e', -1, 64)) ||
		len(want) < 800 && want == significant(strconv.FormatFloat(f, 'e', len(want)-1, 64))
}
