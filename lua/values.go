package lua

import (
	"encoding/hex"
	"strings"

	glua "github.com/yuin/gopher-lua"
)

// A value is nil, a boolean, string, table or function of gopher-lua, an integer or float of
// number.go, an *image, or one of the types below. All are comparable, so all can be table keys.
type (
	value = glua.LValue
	str   = glua.LString
)

// marker is a cell's state that is no value.
type marker uint8

const (
	null marker = iota
	unchanged
)

func (marker) Type() glua.LValueType { return glua.LTUserData }

func (m marker) String() string {
	if m == null {
		return "NULL"
	}
	return "UNCHANGED"
}

// binary is a binary cell. It is not a string, since the target parses a string as a literal.
type binary string

func (binary) Type() glua.LValueType { return glua.LTUserData }
func (b binary) String() string      { return "0x" + hex.EncodeToString([]byte(b)) }

// rawText is text that has no faithful UTF-8 form. A script can move it but not read it as a string.
type rawText struct{ data, charset string }

func (rawText) Type() glua.LValueType { return glua.LTUserData }
func (r rawText) String() string      { return r.charset + ":" + binary(r.data).String() }

// numeral is a number from JSON that would not print back as it was written, such as 12.50.
type numeral string

func (numeral) Type() glua.LValueType { return glua.LTUserData }
func (n numeral) String() string      { return string(n) }

func isNil(v value) bool {
	switch v := v.(type) {
	case *glua.LNilType:
		return true
	case marker:
		return v == null
	}
	return false
}

func truthy(v value) bool {
	if b, ok := v.(glua.LBool); ok {
		return bool(b)
	}
	return !isNil(v)
}

// typeOf is the script's type().
func typeOf(v value) string {
	switch v.(type) {
	case integer, float, numeral:
		return "number"
	case *image:
		return "table"
	case rawText:
		// A script that masks every string must fail on this one, not pass it over.
		return "string"
	}
	return v.Type().String()
}

// kindOf names a value's type in a message.
func kindOf(v value) string {
	switch v := v.(type) {
	case marker:
		return v.String()
	case binary:
		return "binary (see bytes.text and hex.encode)"
	case rawText:
		return v.charset + " text that has no UTF-8 form (see bytes.text)"
	case *image:
		return "row"
	}
	return typeOf(v)
}

// asString accepts strings and numbers, as Lua's string functions do.
func asString(v value) (string, bool) {
	switch v := v.(type) {
	case str:
		return string(v), true
	case glua.LNumber, integer, float, numeral:
		return v.String(), true
	}
	return "", false
}

// toString is the script's tostring(). It has no text for a value whose content it cannot give.
func toString(l *state, v value) string {
	switch v.(type) {
	case *glua.LTable:
		if method := l.GetMetaField(v, "__tostring"); method != glua.LNil {
			s, ok := call(l, method, v).(str)
			if !ok {
				l.RaiseError("'__tostring' must return a string")
			}
			return string(s)
		}
	case binary, rawText:
		l.RaiseError("cannot make a string of %s", kindOf(v))
	case marker:
		if v == unchanged {
			l.RaiseError("cannot make a string of UNCHANGED: the source did not send the value")
		}
	}
	return v.String()
}

// describe shows any value to a person, and runs no script code.
func describe(v value) string {
	t, ok := v.(*glua.LTable)
	if !ok {
		return v.String()
	}
	var fields []string
	for k, field := t.Next(glua.LNil); k != glua.LNil && len(fields) < 16; k, field = t.Next(k) {
		fields = append(fields, k.String()+"="+field.String())
	}
	return "{" + strings.Join(fields, ", ") + "}"
}

func clip(s string, most int) string {
	if len(s) > most {
		s = s[:most] + "..."
	}
	return strings.ToValidUTF8(s, "\ufffd")
}
