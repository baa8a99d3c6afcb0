// Package fit finds the values that a server would change without an error: it rounds decimals
// and fractions of seconds, drops the time of a date, and cuts trailing spaces off a long text.
// What a server refuses by itself is left to the server.
package fit

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/caisson-dts/caisson/sdk"
)

// Same reports whether the two columns have the very same type, so that a Value cell needs no check.
func Same(from *sdk.Shape, column sdk.Column, engine string, target sdk.Column) bool {
	return from.Engine == engine && column.Native != "" && column.Native == target.Native
}

// Check returns an error if the target column would hold something other than value,
// which is in text form. The error completes "the value ...".
func Check(target *sdk.Column, value []byte) error {
	switch target.Type {
	case sdk.TypeInt:
		return checkScale(value, 0)
	case sdk.TypeDecimal:
		if target.Size > 0 {
			return checkScale(value, target.Scale)
		}
	case sdk.TypeFloat:
		return checkFloat(value, target.Size)
	case sdk.TypeText:
		if target.Size > 0 && len(value) > target.Size && utf8.RuneCount(value) > target.Size {
			return fmt.Errorf("has %d characters, and %s holds %d", utf8.RuneCount(value), target.Native, target.Size)
		}
	case sdk.TypeDate:
		if clock := clockOf(value); len(bytes.Trim(clock, "0:.")) > 0 {
			return fmt.Errorf("has a time of day, which %s would drop", target.Native)
		}
	case sdk.TypeTime, sdk.TypeTimestamp, sdk.TypeInstant:
		clock := clockOf(value)
		if target.Type == sdk.TypeTime && bytes.Count(value[:len(value)-len(fromClock(value))], []byte("-")) >= 2 {
			return fmt.Errorf("has a date, which %s would drop", target.Native)
		}
		if _, fraction, _ := bytes.Cut(clock, []byte(".")); len(bytes.TrimRight(fraction, "0")) > target.Scale {
			return fmt.Errorf("has a finer fraction of a second than %s keeps", target.Native)
		}
		return checkZone(target, value)
	case sdk.TypeJSON:
		if target.Native == "jsonb" {
			return checkKeys(target, value)
		}
	case sdk.TypeOther:
		if target.Native == "money" {
			return checkMoney(value)
		}
	default:
	}
	return nil
}

// fromClock returns value from its time of day on, or nothing if it has none.
func fromClock(value []byte) []byte {
	start := bytes.IndexByte(value, ':')
	if start < 0 {
		return nil
	}
	for start > 0 && isDigit(value[start-1]) {
		start--
	}
	return value[start:]
}

func clockOf(value []byte) []byte {
	clock := fromClock(value)
	for i, c := range clock {
		if !isDigit(c) && c != ':' && c != '.' {
			return clock[:i]
		}
	}
	return clock
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

// significant returns the digits of a number without leading or trailing zeros, and the power of
// ten of the last one. It is not ok for anything else, such as "NaN".
func significant(value []byte) (digits []byte, power int, ok bool) {
	mantissa := bytes.TrimLeft(bytes.TrimSpace(value), "+-")
	if at := bytes.IndexAny(mantissa, "eE"); at >= 0 {
		exponent, err := strconv.ParseInt(string(mantissa[at+1:]), 10, 32)
		if err != nil && !errors.Is(err, strconv.ErrRange) { // out of range, it is the nearest one
			return nil, 0, false
		}
		mantissa, power = mantissa[:at], int(exponent)
	}
	whole, fraction, _ := bytes.Cut(mantissa, []byte("."))
	all := append(whole[:len(whole):len(whole)], fraction...)
	for _, c := range all {
		if !isDigit(c) {
			return nil, 0, false
		}
	}
	digits = bytes.TrimRight(all, "0")
	return bytes.TrimLeft(digits, "0"), power - len(fraction) + len(all) - len(digits), len(all) > 0
}

func checkScale(value []byte, scale int) error {
	if scale >= 0 && !bytes.ContainsAny(value, ".eE") {
		return nil
	}
	if digits, power, ok := significant(value); ok && len(digits) > 0 && power < -scale {
		return fmt.Errorf("%s would be rounded to %d decimal places", clip(value), scale)
	}
	return nil
}

// checkFloat accepts a number that the float holds exactly, or prints back as it was written.
func checkFloat(value []byte, bits int) error {
	digits, power, ok := significant(value)
	if !ok || len(digits) == 0 {
		return nil
	}
	if bits != 32 {
		bits = 64
	}
	text := string(bytes.TrimSpace(value))
	if stored, err := strconv.ParseFloat(text, bits); err == nil && stored != 0 && !math.IsInf(stored, 0) {
		for _, width := range []int{bits, 64} {
			back, backPower, _ := significant(strconv.AppendFloat(nil, stored, 'e', -1, width))
			if bytes.Equal(back, digits) && backPower == power {
				return nil
			}
		}
		if exact, ok := new(big.Rat).SetString(text); ok && exact.Cmp(new(big.Rat).SetFloat64(stored)) == 0 {
			return nil
		}
	}
	return fmt.Errorf("%s would be rounded in a %d-bit float", clip(value), bits)
}

func clip(value []byte) string {
	const most = 40
	if len(value) > most {
		return string(value[:most]) + "..."
	}
	return string(value)
}

// InRange refuses a number that is too large for its column. A server does so when it stores one,
// but not when it looks for one. The error completes "the value ...".
func InRange(target *sdk.Column, value []byte) (err error) {
	digits, power, _ := significant(value)
	switch whole := len(digits) + power; {
	case len(digits) == 0 || target.Size == 0 || target.Type != sdk.TypeInt && target.Type != sdk.TypeDecimal:
	case target.Unsigned && bytes.HasPrefix(value, []byte("-")), target.Type == sdk.TypeDecimal && whole > target.Size-target.Scale, target.Type == sdk.TypeInt && whole > 20:
		err = strconv.ErrRange
	case target.Type == sdk.TypeInt && power >= 0:
		text := string(value[:bytes.Count(value[:1], []byte("-"))]) + string(digits) + strings.Repeat("0", power)
		if target.Unsigned {
			_, err = strconv.ParseUint(text, 10, target.Size)
		} else {
			_, err = strconv.ParseInt(text, 10, target.Size)
		}
	}
	if err != nil {
		return fmt.Errorf("%s is out of the range of %s", clip(value), target.Native)
	}
	return nil
}
