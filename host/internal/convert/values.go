package convert

import (
	"bytes"
	"encoding/json"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/caisson-dts/caisson/sdk"
)

var dated = []sdk.Type{sdk.TypeDate, sdk.TypeTimestamp, sdk.TypeInstant}

// concerns has the target's types in which each oddity finds no room.
var concerns = map[sdk.Oddity][]sdk.Type{
	sdk.ZeroDate: dated, sdk.FarDate: dated, sdk.LongTime: {sdk.TypeTime}, sdk.NULByte: {sdk.TypeText, sdk.TypeJSON},
	sdk.NotFinite: {sdk.TypeFloat, sdk.TypeDecimal, sdk.TypeInt}, sdk.ArrayBounds: {sdk.TypeJSON},
}

func has(oddity sdk.Oddity, to sdk.Type, data []byte) bool {
	if len(data) == 0 {
		return false
	}
	switch oddity {
	case sdk.ZeroDate:
		if len(data) < len(time.DateOnly) || data[4] != '-' || data[7] != '-' {
			return false
		}
		_, err := time.Parse(time.DateOnly, string(data[:len(time.DateOnly)]))
		return err != nil || string(data[:4]) == "0000"
	case sdk.FarDate:
		return bytes.HasSuffix(data, []byte("infinity")) || bytes.HasSuffix(data, []byte(" BC")) || bytes.IndexByte(data, '-') > 4
	case sdk.LongTime:
		hours := bytes.IndexByte(data, ':')
		return data[0] == '-' || hours > 2 || hours == 2 && string(data) > "24:00:00"
	case sdk.NULByte:
		return bytes.IndexByte(data, 0) >= 0 || to == sdk.TypeJSON && escapedNUL(data) >= 0
	case sdk.NotFinite:
		return string(data) == "NaN" || bytes.HasSuffix(data, []byte("Infinity"))
	case sdk.ArrayBounds:
		return data[0] == '[' && bytes.Contains(data, []byte("]={"))
	}
	return false
}

// escapedNUL returns the place of the first \u0000 in JSON, or -1.
func escapedNUL(text []byte) int {
	for at := 0; at < len(text); at += 2 {
		skip := bytes.IndexByte(text[at:], '\\')
		if at += skip; skip < 0 {
			break
		}
		if bytes.HasPrefix(text[at:], []byte(`\u0000`)) {
			return at
		}
	}
	return -1
}

// remove takes out of a value its NUL bytes, or its array's bounds.
func remove(oddity sdk.Oddity, to sdk.Type, data []byte) (kept []byte) {
	if oddity == sdk.ArrayBounds {
		return data[bytes.IndexByte(data, '{'):]
	}
	for at := escapedNUL(data); to == sdk.TypeJSON && at >= 0; at = escapedNUL(data) {
		kept, data = append(kept, data[:at]...), data[at+len(`\u0000`):]
	}
	return bytes.ReplaceAll(append(kept, data...), []byte{0}, nil)
}

// arrayAsJSON takes the form that [sdk.Column.Element] describes.
func arrayAsJSON(text []byte, element sdk.Type) (out []byte, ok bool) {
	if !utf8.Valid(text) {
		return nil, false
	}
	for len(text) > 0 {
		var item []byte
		switch end := bytes.IndexAny(text, "{},"); {
		case end == 0:
			out, text = append(out, "[],"[bytes.IndexByte([]byte("{},"), text[0])]), text[1:]
			continue
		case end < 0:
			return nil, false
		case text[0] == '"':
			item, text = unquote(text[1:])
		default:
			if item, text = text[:end], text[end:]; string(item) == "NULL" {
				out = append(out, "null"...)
				continue
			}
		}
		out = appendElement(out, item, element)
	}
	return out, json.Valid(out)
}

func unquote(text []byte) (item, rest []byte) {
	for i := 0; i < len(text); i++ {
		if text[i] == '"' {
			return item, text[i+1:]
		}
		if text[i] == '\\' && i+1 < len(text) {
			i++
		}
		item = append(item, text[i])
	}
	return item, nil
}

func appendElement(out, item []byte, element sdk.Type) []byte {
	switch element {
	case sdk.TypeBool:
		return strconv.AppendBool(out, string(item) == "t")
	case sdk.TypeInt, sdk.TypeFloat, sdk.TypeDecimal, sdk.TypeJSON:
		if json.Valid(item) {
			return append(out, item...)
		}
	default:
	}
	quoted, _ := json.Marshal(string(item)) // a string always encodes
	return append(out, quoted...)
}
