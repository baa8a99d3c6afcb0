package postgres

import (
	"bytes"
	"slices"
	"unicode/utf8"

	"github.com/caisson-dts/caisson/sdk"
)

// The OIDs of built-in types.
const (
	oidBool        = 16
	oidBytea       = 17
	oidName        = 19
	oidInt8        = 20
	oidInt2        = 21
	oidInt4        = 23
	oidText        = 25
	oidOID         = 26
	oidJSON        = 114
	oidCIDR        = 650
	oidFloat4      = 700
	oidFloat8      = 701
	oidMoney       = 790
	oidInet        = 869
	oidBpchar      = 1042
	oidVarchar     = 1043
	oidDate        = 1082
	oidTime        = 1083
	oidTimestamp   = 1114
	oidTimestampTZ = 1184
	oidBit         = 1560
	oidVarbit      = 1562
	oidNumeric     = 1700
	oidUUID        = 2950
	oidJSONB       = 3802
)

var logical = map[int]sdk.Column{
	oidBool: {Type: sdk.TypeBool}, oidBytea: {Type: sdk.TypeBytes}, oidUUID: {Type: sdk.TypeUUID},
	oidInt2: {Type: sdk.TypeInt, Size: 16}, oidInt4: {Type: sdk.TypeInt, Size: 32}, oidInt8: {Type: sdk.TypeInt, Size: 64},
	oidOID:    {Type: sdk.TypeInt, Size: 32, Unsigned: true},
	oidFloat4: {Type: sdk.TypeFloat, Size: 32}, oidFloat8: {Type: sdk.TypeFloat, Size: 64}, oidNumeric: {Type: sdk.TypeDecimal},
	oidText: {Type: sdk.TypeText}, oidVarchar: {Type: sdk.TypeText}, oidBpchar: {Type: sdk.TypeText, Padded: true}, oidName: {Type: sdk.TypeText, Size: 63},
	oidJSON: {Type: sdk.TypeJSON}, oidJSONB: {Type: sdk.TypeJSON}, oidDate: {Type: sdk.TypeDate},
	oidTime: {Type: sdk.TypeTime, Scale: 6}, oidTimestamp: {Type: sdk.TypeTimestamp, Scale: 6}, oidTimestampTZ: {Type: sdk.TypeInstant, Scale: 6},
}

// describeType gives the logical side of a base type with its modifier.
func describeType(oid, modifier int, enum bool) sdk.Column {
	c, known := logical[oid]
	switch {
	case enum:
		c.Type = sdk.TypeText
	case !known:
		c.Type = sdk.TypeOther
	case modifier < 0:
	case oid == oidNumeric:
		c.Size, c.Scale = (modifier-4)>>16&0xffff, ((modifier-4)&0x7ff^1024)-1024
	case c.Type == sdk.TypeText:
		c.Size = modifier - 4
	default:
		c.Scale = modifier
	}
	return c
}

// portableBinary reports whether a type's binary form means the same on every server.
func portableBinary(oid int) bool {
	_, known := logical[oid]
	return known || slices.Contains([]int{oidCIDR, oidInet, oidMoney, oidBit, oidVarbit}, oid)
}

// decoder turns the server's text for a column into a cell.
type decoder uint8

const (
	asIs decoder = iota
	fromBool
	fromHex
	fromInstant
	fromAnyBytes
)

func decoderFor(c sdk.Column) decoder {
	switch {
	case c.Type == sdk.TypeBool:
		return fromBool
	case c.Type == sdk.TypeBytes:
		return fromHex
	case c.Type == sdk.TypeInstant:
		return fromInstant
	case c.Charset == sqlASCII:
		return fromAnyBytes
	}
	return asIs
}

// decode converts text in place.
func (d decoder) decode(text []byte) (sdk.Kind, []byte, error) {
	switch d {
	case fromBool:
		if len(text) != 1 || text[0] != 't' && text[0] != 'f' {
			return 0, nil, protocolError("an unreadable boolean")
		}
		text[0] = '0' + text[0]>>4&1
	case fromHex:
		return decodeHex(text)
	case fromInstant:
		if at := bytes.Index(text, []byte("+00")); at >= 0 {
			text = append(text[:at], text[at+3:]...)
		}
	case fromAnyBytes:
		if !utf8.Valid(text) {
			return sdk.Raw, text, nil
		}
	case asIs:
	}
	return sdk.Value, text, nil
}

func decodeHex(text []byte) (sdk.Kind, []byte, error) {
	if len(text) < 2 || len(text)%2 != 0 || text[0] != '\\' || text[1] != 'x' {
		return 0, nil, protocolError("an unreadable bytea")
	}
	size := len(text)/2 - 1
	for i := range size {
		high, low := text[2*i+2], text[2*i+3]
		text[i] = (high&15+9*(high>>6))<<4 | (low&15 + 9*(low>>6))
	}
	return sdk.Value, text[:size], nil
}

func appendHex(out, data []byte) []byte {
	const digits = "0123456789abcdef"
	at := len(out)
	out = slices.Grow(out, 2*len(data))[:at+2*len(data)]
	for i, b := range data {
		out[at+2*i], out[at+2*i+1] = digits[b>>4], digits[b&15]
	}
	return out
}
