package rowcheck

import (
	"bytes"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/caisson-dts/caisson/sdk"
)

// rule spells one side's values of a column. The target's type says what counts as equal, since
// that is what a copy would have made of the source's value.
type rule struct {
	own *sdk.Column
	as  sdk.Type
	// respells is unset where a Value has only one spelling, or both sides have the very same type.
	respells bool
	padded   bool
	// width is set if only a text of just so many characters has padding, as a CHAR(n) has in another column.
	width int
	// narrow is set if either side is a 32-bit float.
	narrow bool
}

func newRule(source, target *sdk.Shape, at int, forTarget bool) rule {
	from, to := &source.Columns[at], &target.Columns[at]
	r := rule{own: from, as: to.Type, narrow: isNarrow(from) || isNarrow(to)}
	if forTarget {
		r.own = to
	}
	if r.padded = r.own.Padded || from.Padded; !to.Padded {
		r.width = from.Size
	}
	if r.as == sdk.TypeText && (from.Type == sdk.TypeJSON || from.Type == sdk.TypeBool) {
		r.as = from.Type
	}
	switch {
	case source.Engine == target.Engine && from.Native != "" && from.Native == to.Native && from.Type == to.Type:
	case r.as == sdk.TypeText:
		r.respells = r.padded
	case r.as == sdk.TypeFloat || r.as == sdk.TypeDecimal || r.as == sdk.TypeJSON:
		r.respells = true
	default:
		r.respells = r.own.Type != r.as
	}
	return r
}

func isNarrow(c *sdk.Column) bool { return c.Type == sdk.TypeFloat && c.Size == 32 }

// spell leaves as it is a value that does not read as the rule's type.
func (r rule) spell(dst []byte, cell sdk.Cell) []byte {
	data := cell.Data
	if cell.Kind == sdk.Value && !r.respells {
		return append(dst, data...)
	}
	if r.padded && (r.width == 0 || utf8.RuneCount(data) == r.width) {
		data = bytes.TrimRight(data, " ")
	}
	switch r.as {
	case sdk.TypeBool, sdk.TypeInt, sdk.TypeDecimal, sdk.TypeFloat:
		return r.spellNumber(dst, data, cell.Kind == sdk.Text)
	case sdk.TypeDate, sdk.TypeTime, sdk.TypeTimestamp, sdk.TypeInstant:
		return r.spellTime(dst, data)
	case sdk.TypeUUID:
		return append(dst, bytes.ToLower(data)...)
	case sdk.TypeJSON:
		if r.own.Type == sdk.TypeBool {
			return strconv.AppendBool(dst, string(data) == "1")
		}
		return appendJSON(dst, data)
	default:
		return append(dst, data...)
	}
}

var truths = map[string]string{"true": "1", "t": "1", "yes": "1", "y": "1", "on": "1", "false": "0", "f": "0", "no": "0", "n": "0", "off": "0"}

// spellNumber is lenient with a script's string, which was meant to be parsed. A source's "007" is not 7.
func (r rule) spellNumber(dst, data []byte, lenient bool) []byte {
	if r.as == sdk.TypeBool {
		if truth, ok := truths[strings.ToLower(string(data))]; ok {
			return append(dst, truth...)
		}
	}
	if digits := bytes.TrimPrefix(data, []byte("-")); lenient {
		data = bytes.TrimPrefix(bytes.TrimSpace(data), []byte("+"))
	} else if len(digits) > 1 && digits[0] == '0' && isDigit(digits[1]) {
		return append(dst, data...)
	}
	if r.as == sdk.TypeFloat {
		if value, err := strconv.ParseFloat(string(data), 64); err == nil && value == 0 && math.Signbit(value) {
			return append(dst, "-0"...)
		} else if err == nil && r.narrow && !isNarrow(r.own) && float64(float32(value)) == value {
			// A double that was widened from a float, or that a float holds exactly.
			data = strconv.AppendFloat(nil, value, 'e', -1, 32)
		}
	}
	return appendNumber(dst, data)
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

// appendNumber writes plain digits with no needless zero, or an exponent where those would be many.
func appendNumber(dst, data []byte) []byte {
	const mostZeros = 30
	mantissa, negative := bytes.CutPrefix(data, []byte("-"))
	power := 0
	if at := bytes.IndexAny(mantissa, "eE"); at >= 0 {
		exponent, err := strconv.ParseInt(string(mantissa[at+1:]), 10, 30)
		if err != nil {
			return append(dst, data...)
		}
		mantissa, power = mantissa[:at], int(exponent)
	}
	var room [64]byte
	whole, fraction, _ := bytes.Cut(mantissa, []byte("."))
	all := append(append(room[:0], whole...), fraction...)
	if len(all) == 0 || bytes.ContainsFunc(all, func(r rune) bool { return r < '0' || r > '9' }) {
		return append(dst, data...)
	}
	digits := bytes.TrimRight(all, "0")
	power += len(all) - len(digits) - len(fraction)
	if digits = bytes.TrimLeft(digits, "0"); len(digits) == 0 {
		return append(dst, '0')
	}
	if negative {
		dst = append(dst, '-')
	}
	switch point := len(digits) + power; {
	case power > mostZeros || point < -mostZeros:
		return strconv.AppendInt(append(append(dst, digits...), 'e'), int64(power), 10)
	case power >= 0:
		return append(append(dst, digits...), strings.Repeat("0", power)...)
	case point > 0:
		return append(append(append(dst, digits[:point]...), '.'), digits[point:]...)
	default:
		return append(append(append(dst, "0."...), strings.Repeat("0", -point)...), digits...)
	}
}

var moment = regexp.MustCompile(`^(?:(\d{4})-(\d\d?)-(\d\d?))?[ T]?(?:(\d\d?):(\d\d?)(?::(\d\d?)(\.\d*)?)?)? ?(?:Z|UTC|([+-])(\d\d):?(\d\d)?)?$`)

func (r rule) spellTime(dst, data []byte) []byte {
	if r.as != sdk.TypeDate && r.as != sdk.TypeTime && (r.own.Type == sdk.TypeTimestamp || r.own.Type == sdk.TypeInstant) && isPlainStamp(data) {
		return append(dst, data...)
	}
	m := moment.FindStringSubmatch(string(data))
	if m == nil || (m[1] == "") != (r.as == sdk.TypeTime) || m[1]+m[4] == "" {
		return append(dst, data...)
	}
	two := func(at int) string { return "00"[len(m[at]):] + m[at] }
	date, clock := m[1]+"-"+two(2)+"-"+two(3), two(4)+":"+two(5)+":"+two(6)
	fraction := strings.TrimSuffix(strings.TrimRight(m[7], "0"), ".")
	if offset, _ := time.ParseDuration(m[8] + two(9) + "h" + two(10) + "m"); offset != 0 {
		at, err := time.Parse(time.DateTime, date+" "+clock)
		if err != nil || r.as != sdk.TypeInstant {
			return append(dst, data...)
		}
		date, clock, _ = strings.Cut(at.Add(-offset).Format(time.DateTime), " ")
	}
	switch {
	case r.as == sdk.TypeTime:
		return append(dst, clock+fraction...)
	case r.as == sdk.TypeDate && clock+fraction == "00:00:00":
		return append(dst, date...)
	}
	return append(dst, date+" "+clock+fraction...)
}

// isPlainStamp spares most values the pattern.
func isPlainStamp(data []byte) bool {
	return len(data) == len(time.DateTime) && data[10] == ' ' && data[16] == ':'
}
