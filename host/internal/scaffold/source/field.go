package main

import (
	"bytes"
	"encoding/hex"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/caisson-dts/caisson/sdk"
)

const (
	null = `\N`
	// In a text, each byte of special is written as a backslash and the letter below it.
	special = "\\\t\n\r#"
	letters = `\tnr#`
)

// parseField returns a value in the one form that its type has. It overwrites the field.
func parseField(field []byte, t sdk.Type) (cell sdk.Cell, ok bool) {
	switch {
	case string(field) == null:
		return sdk.Cell{Kind: sdk.Null}, true
	case t == sdk.TypeInt:
		return sdk.Cell{Data: field}, isInt(field)
	case t == sdk.TypeBytes:
		n, err := hex.Decode(field, field)
		return sdk.Cell{Data: field[:n]}, err == nil
	}
	for text := field[:0]; ; field = field[1:] {
		plain, rest, escaped := bytes.Cut(field, []byte(`\`))
		if text, field = append(text, plain...), rest; !escaped {
			return sdk.Cell{Data: text}, utf8.Valid(text)
		}
		if len(field) == 0 || strings.IndexByte(letters, field[0]) < 0 {
			return cell, false
		}
		text = append(text, special[strings.IndexByte(letters, field[0])])
	}
}

func isInt(field []byte) bool {
	digits, negative := bytes.CutPrefix(field, []byte("-"))
	n, err := strconv.ParseUint(string(digits), 10, 64)
	return err == nil && (digits[0] != '0' || len(field) == 1) && (!negative || n <= 1<<63)
}

func appendField(line []byte, cell sdk.Cell, t sdk.Type) []byte {
	switch {
	case cell.Kind == sdk.Null:
		return append(line, null...)
	case t == sdk.TypeBytes:
		return hex.AppendEncode(line, cell.Data)
	}
	plain := 0
	for i, c := range cell.Data {
		if c == '\\' || c == '\t' || c == '\n' || c == '\r' || c == '#' {
			line, plain = append(append(line, cell.Data[plain:i]...), '\\', letters[strings.IndexByte(special, c)]), i+1
		}
	}
	return append(line, cell.Data[plain:]...)
}
