package postgres

import (
	"bytes"
	"unicode/utf8"

	"github.com/caisson-dts/caisson/sdk"
)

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
