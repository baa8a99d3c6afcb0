package fit

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

// Converts returns an error if a source's text would not come back from a target column of
// another type: "007" as an integer, or "now" as a date. It is not for strings that a script
// assigned, which are meant to be parsed.
func Converts(from sdk.Type, target *sdk.Column, value []byte) error {
	if from != sdk.TypeText || len(value) == 0 {
		return nil
	}
	changes := false
	switch digits := bytes.TrimPrefix(value, []byte("-")); target.Type {
	case sdk.TypeInt, sdk.TypeDecimal, sdk.TypeFloat:
		changes = bytes.ContainsAny(value, " \t\n_xXoO") || value[0] == '+' || len(digits) > 1 && digits[0] == '0' && isDigit(digits[1])
	case sdk.TypeDate, sdk.TypeTime, sdk.TypeTimestamp, sdk.TypeInstant:
		changes = string(digits) != "infinity" && !spelledOut(digits, target.Type)
	default:
	}
	if changes {
		return fmt.Errorf("%q is text that %s would not give back as it is; convert it in a script", clip(value), target.Native)
	}
	return nil
}

// spelledOut reports whether a date or time starts in ISO form, which no setting can misread.
func spelledOut(value []byte, t sdk.Type) bool {
	start, parts := "0000-00-00", value
	if t == sdk.TypeTime {
		start = "00:00"
	}
	for i := range len(start) {
		if i >= len(parts) || isDigit(parts[i]) != isDigit(start[i]) || !isDigit(start[i]) && parts[i] != start[i] {
			return false
		}
	}
	return true
}

// checkZone refuses an offset that a column with no zone would drop.
func checkZone(target *sdk.Column, value []byte) error {
	rest := bytes.TrimSpace(fromClock(value)[len(clockOf(value)):])
	if target.Type != sdk.TypeInstant && len(rest) > 0 && (rest[0] == '+' || rest[0] == '-') && len(bytes.Trim(rest[1:], "0:")) > 0 {
		return fmt.Errorf("has a time zone, which %s would drop", target.Native)
	}
	return nil
}

// checkKeys refuses an object with a key twice, of which a binary JSON type keeps one.
func checkKeys(target *sdk.Column, value []byte) error {
	type level struct {
		keys   map[string]bool
		wanted bool
	}
	var stack []level
	decoder := json.NewDecoder(bytes.NewReader(value))
	decoder.UseNumber()
	for {
		token, err := decoder.Token()
		if err != nil {
			return nil // the server judges what is not JSON
		}
		if token == json.Delim('}') || token == json.Delim(']') {
			stack = stack[:len(stack)-1]
			continue
		}
		if last := len(stack) - 1; last >= 0 && stack[last].keys != nil {
			if key, _ := token.(string); stack[last].wanted && stack[last].keys[key] {
				return fmt.Errorf("has the key %.40q twice, and %s would keep one", key, target.Native)
			} else if stack[last].wanted {
				stack[last].keys[key] = true
			}
			stack[last].wanted = !stack[last].wanted
		}
		switch token {
		case json.Delim('{'):
			stack = append(stack, level{keys: map[string]bool{}, wanted: true})
		case json.Delim('['):
			stack = append(stack, level{})
		}
	}
}

// checkMoney takes PostgreSQL's money, which a connector reads and writes with two decimals.
func checkMoney(value []byte) error {
	return checkScale([]byte(strings.NewReplacer("$", "", ",", "").Replace(string(value))), 2)
}
