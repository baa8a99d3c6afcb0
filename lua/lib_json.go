package lua

import (
	"bytes"
	"encoding/json"
	"math"
	"strings"
	"unicode/utf8"

	glua "github.com/yuin/gopher-lua"
)

const maxJSONDepth = 1000

// jsonCodec is the json library. Decoding and encoding again changes only spaces and escapes.
type jsonCodec struct {
	*machine
	// arrays is the metatable that tells an empty array from an empty object.
	arrays *glua.LTable
}

func (m *machine) jsonLibrary() library {
	c := jsonCodec{m, m.state.NewTable()}
	return library{
		"decode": keepNull(1, c.decode),
		"encode": keepNull(1, func(l *state) value {
			var out bytes.Buffer
			c.encode(&out, l.CheckAny(1), 0)
			return str(out.String())
		}),
		"array": func(l *state) int {
			t := l.OptTable(1, l.NewTable())
			t.Metatable = c.arrays
			return give(l, t)
		},
	}
}

func (c jsonCodec) decode(l *state) value {
	text := argString(l, 1)
	if !utf8.ValidString(text) {
		l.ArgError(1, "JSON must be UTF-8")
	}
	if err := json.Unmarshal([]byte(text), new(json.RawMessage)); err != nil {
		l.ArgError(1, "not valid JSON: "+err.Error())
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	return c.decodeValue(decoder, text)
}

// decodeValue reads from text that is known to be valid.
func (c jsonCodec) decodeValue(decoder *json.Decoder, text string) value {
	l, start := c.state, decoder.InputOffset()
	checkStop(l)
	token, err := decoder.Token()
	if err != nil {
		l.ArgError(1, "not valid JSON: "+err.Error())
	}
	switch token := token.(type) {
	case bool:
		return glua.LBool(token)
	case json.Number:
		if n, err := parseNumber(string(token)); err == nil && jsonNumber(n.value()) == string(token) {
			return n.value()
		}
		return numeral(token)
	case string:
		// The decoder puts U+FFFD for half of a surrogate pair.
		if n := strings.Count(token, "\ufffd"); n > 0 {
			written := strings.ReplaceAll(strings.ToLower(text[start:decoder.InputOffset()]), `\\`, "")
			if n > strings.Count(written, "\ufffd")+strings.Count(written, `\ufffd`) {
				l.ArgError(1, `a \u escape is half of a surrogate pair`)
			}
		}
		return str(token)
	case json.Delim:
		return c.decodeTable(decoder, text, token == '[')
	}
	return null
}

func (c jsonCodec) decodeTable(decoder *json.Decoder, text string, array bool) value {
	t := c.state.CreateTable(0, 0)
	if array {
		t.Metatable = c.arrays
	}
	for n := 1; decoder.More(); n++ {
		key := intValue(n)
		if !array {
			if key = c.decodeValue(decoder, text); t.RawGet(key) != glua.LNil {
				c.state.ArgError(1, "an object has a key twice, and a table would lose one value")
			}
		}
		t.RawSet(key, c.decodeValue(decoder, text))
	}
	_, _ = decoder.Token() // The closing bracket.
	return t
}

func jsonNumber(v value) string {
	if f, ok := v.(float); ok && float64(f) != math.Trunc(float64(f)) {
		return string(f.appendExact(nil))
	}
	return v.String()
}

func (c jsonCodec) encode(out *bytes.Buffer, v value, depth int) {
	l := c.state
	checkStop(l)
	if depth > maxJSONDepth {
		l.RaiseError("json.encode: a table holds itself, or is nested more than %d deep", maxJSONDepth)
	}
	switch v := v.(type) {
	case str:
		if !utf8.ValidString(string(v)) {
			l.RaiseError("json.encode: a string is not UTF-8; hex.encode makes text of it")
		}
		encoder := json.NewEncoder(out)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(string(v)) // A string always encodes.
		out.Truncate(out.Len() - 1)
	case glua.LBool, glua.LNumber, integer, numeral:
		out.WriteString(v.String())
	case float:
		if math.IsNaN(float64(v)) || math.IsInf(float64(v), 0) {
			l.RaiseError("json.encode: JSON has no %s", v)
		}
		out.WriteString(jsonNumber(v))
	case *glua.LTable, *image:
		c.encodeTable(out, v, depth)
	default:
		if !isNil(v) {
			l.RaiseError("json.encode: JSON cannot hold %s", kindOf(v))
		}
		out.WriteString("null")
	}
	c.checkLength(out.Len())
}

func (c jsonCodec) encodeTable(out *bytes.Buffer, table value, depth int) {
	l := c.state
	var keys, values []value
	for key, v := next(l, table, glua.LNil); key != glua.LNil; key, v = next(l, table, key) {
		keys, values = append(keys, key), append(values, v)
	}
	t, _ := table.(*glua.LTable)
	array := t != nil && (t.Metatable == c.arrays || t.RawGetInt(1) != glua.LNil)
	brackets := "{}"
	if array {
		brackets = "[]"
	}
	out.WriteByte(brackets[0])
	for i, v := range values {
		if i > 0 {
			out.WriteByte(',')
		}
		if array {
			v = t.RawGet(intValue(i + 1))
		}
		if v == glua.LNil || !array && keys[i].Type() != glua.LTString {
			l.RaiseError("json.encode: a table must have only strings as keys, or only 1, 2, 3 and so on")
		}
		if !array {
			c.encode(out, keys[i], depth)
			out.WriteByte(':')
		}
		c.encode(out, v, depth+1)
	}
	out.WriteByte(brackets[1])
}
