package mysql

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/caisson-dts/caisson/plugins/internal/fit"
	"github.com/caisson-dts/caisson/plugins/internal/render"
	"github.com/caisson-dts/caisson/sdk"
)

// MySQL's JSON parser reads every number that is not a 64-bit integer as a double, and not always
// the nearest one. So the numbers at risk are set again from SQL literals, which are exact.

// safeDigits is how many digits the parser always gets right, if there is no exponent.
const safeDigits = 15

// delicateNumber reports whether parsing might change the number. If keepScale is set, a
// trailing zero counts: MySQL prints one only for a DECIMAL, or in a double's ".0".
func delicateNumber(number []byte, keepScale bool) bool {
	point := bytes.IndexByte(number, '.')
	switch {
	case bytes.ContainsAny(number, "eE"):
		return true
	case point >= 0:
		return len(number) > safeDigits+1 || keepScale && scaled(number)
	case len(number) <= safeDigits:
		return false
	}
	_, notSigned := strconv.ParseInt(string(number), 10, 64)
	_, notUnsigned := strconv.ParseUint(string(number), 10, 64)
	return notSigned != nil && notUnsigned != nil
}

func scaled(number []byte) bool {
	_, fraction, _ := bytes.Cut(number, []byte("."))
	return len(fraction) > 1 && fraction[len(fraction)-1] == '0'
}

func delicateJSON(text []byte, keepScale bool) bool {
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			for i++; i < len(text) && text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		case c == '-' || c >= '0' && c <= '9':
			start := i
			for i++; i < len(text) && (text[i] >= '0' && text[i] <= '9' || strings.IndexByte(".eE+-", text[i]) >= 0); {
				i++
			}
			if delicateNumber(text[start:i], keepScale) {
				return true
			}
			i--
		}
	}
	return false
}

// appendJSON writes an expression for a document. What is not JSON is left for the server to refuse.
func appendJSON(dst, text []byte, keepScale bool) ([]byte, error) {
	if !delicateJSON(text, keepScale) || !json.Valid(text) {
		return appendQuoted(dst, text), nil
	}
	var document any // JSON has no other type
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&document); err != nil {
		return dst, fmt.Errorf("is not JSON: %w", err)
	}
	settings, err := appendNumbers(nil, []byte("$"), document, keepScale)
	if len(settings) == 0 || err != nil {
		return appendQuoted(dst, text), err
	}
	dst = appendQuoted(append(dst, "JSON_SET("...), text)
	return append(append(dst, settings...), ')'), nil
}

// appendNumbers writes a path and a literal for each delicate number within node.
func appendNumbers(dst, path []byte, node any, keepScale bool) (_ []byte, err error) {
	switch node := node.(type) {
	case []any:
		for i, item := range node {
			if dst, err = appendNumbers(dst, fmt.Appendf(path, "[%d]", i), item, keepScale); err != nil {
				return nil, err
			}
		}
	case map[string]any:
		for key, item := range node {
			quoted, _ := json.Marshal(key) // a string always can be
			if dst, err = appendNumbers(dst, append(append(path, '.'), quoted...), item, keepScale); err != nil {
				return nil, err
			}
		}
	case json.Number:
		if number := []byte(node); delicateNumber(number, keepScale) {
			literal, err := numberLiteral(number, keepScale)
			return append(append(appendQuoted(append(dst, ','), path), ','), literal...), err
		}
	}
	return dst, nil
}

// numberLiteral returns a double if that prints as the number does, and else a decimal.
func numberLiteral(number []byte, keepScale bool) (string, error) {
	const maxDigits, maxScale = 65, 30
	value, err := strconv.ParseFloat(string(number), 64)
	double := strconv.FormatFloat(value, 'e', -1, 64)
	whole, fraction, _ := bytes.Cut(bytes.TrimPrefix(number, []byte("-")), []byte("."))
	if render.IsNumber(number) && len(whole)+len(fraction) <= maxDigits && len(fraction) <= maxScale {
		shortest := strconv.FormatFloat(value, 'f', -1, 64)
		digits := strings.TrimSuffix(strings.TrimRight(string(number), "0"), ".")
		if len(fraction) == 0 || digits != shortest || keepScale && scaled(number) {
			return string(number), nil
		}
	}
	if err != nil || fit.Check(&sdk.Column{Type: sdk.TypeFloat, Size: 64}, number) != nil {
		return "", fmt.Errorf("holds the number %.40s, which MySQL's JSON would round", number)
	}
	return double, nil
}
