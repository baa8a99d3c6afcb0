package mysql

import (
	"bytes"
	"encoding/binary"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/caisson-dts/caisson/plugins/mysql/internal/wire"
	"github.com/caisson-dts/caisson/sdk"
)

// form is how the server's text for a column differs from the SDK's.
type form uint8

// Up to formASCII, a value that is all ASCII needs no conversion.
const (
	formPlain form = iota
	formUTF8
	formLatin1
	formASCII
	formPadded   // leading zeros
	formFraction // trailing zeros
	formFloat    // a FLOAT, printed as a double
	formRecoded  // another charset, in recodedFields fields
)

const recodedFields = 3

// readForm returns what to select for a column, and how to decode it.
func readForm(c sdk.Column) (form, []string) {
	name := quoteName(c.Name)
	plain := []string{name}
	switch c.Type {
	case sdk.TypeInt, sdk.TypeDecimal:
		if strings.HasPrefix(c.Native, "bit") {
			return formPlain, []string{"CAST(" + name + " AS UNSIGNED)"}
		}
		if c.Native == "year" || strings.HasSuffix(c.Native, "zerofill") {
			return formPadded, plain
		}
	case sdk.TypeFloat:
		// The column itself prints rounded. Multiplying keeps -0, which adding would not.
		if c.Size == 32 {
			return formFloat, []string{name + " * 1e0"}
		}
		return formPlain, []string{name + " * 1e0"}
	case sdk.TypeTime, sdk.TypeTimestamp, sdk.TypeInstant:
		if c.Scale > 0 {
			return formFraction, plain
		}
	case sdk.TypeText:
		switch {
		case isUTF8(c.Charset):
			return formUTF8, plain
		case c.Charset == "latin1":
			return formLatin1, plain
		case c.Charset == "ascii":
			return formASCII, plain
		}
		return formRecoded, []string{"CONVERT(" + name + " USING utf8mb4)", survivesUnicode(c), name}
	default:
	}
	return formPlain, plain
}

// survivesUnicode is the condition that a text comes back from UTF-8 as the same bytes.
func survivesUnicode(c sdk.Column) string {
	name := quoteName(c.Name)
	return "CAST(CONVERT(CONVERT(" + name + " USING utf8mb4) USING " + quoteName(c.Charset) + ") AS BINARY) = CAST(" + name + " AS BINARY)"
}

// decode converts a value that is not NULL. The result may lie in scratch.
func decode(f form, data []byte, scratch *[]byte) (sdk.Kind, []byte, error) {
	switch f {
	case formUTF8:
		if !utf8.Valid(data) { // MySQL takes surrogates
			return sdk.Raw, data, nil
		}
	case formASCII:
		return sdk.Raw, data, nil
	case formLatin1:
		*scratch = appendLatin1((*scratch)[:0], data)
		data = *scratch
	case formPadded:
		for len(data) > 1 && data[0] == '0' && data[1] != '.' {
			data = data[1:]
		}
	case formFraction:
		if bytes.IndexByte(data, '.') >= 0 {
			data = bytes.TrimSuffix(bytes.TrimRight(data, "0"), []byte("."))
		}
	case formFloat:
		wide, err := strconv.ParseFloat(string(data), 64)
		if err != nil {
			return 0, nil, err
		}
		*scratch = appendFloat((*scratch)[:0], wide, 32)
		data = *scratch
	default:
	}
	return sdk.Value, data, nil
}

func decodeRecoded(row []byte, fields []wire.Field) (sdk.Kind, []byte) {
	text, survives, raw := fields[0], fields[1], fields[2]
	if raw.Null() {
		return sdk.Null, nil
	}
	if !text.Null() && !survives.Null() && string(row[survives.From:survives.To]) == "1" && utf8.Valid(row[text.From:text.To]) {
		return sdk.Value, row[text.From:text.To]
	}
	return sdk.Raw, row[raw.From:raw.To]
}

// appendFloat writes the shortest decimal, with an exponent only where the server would use one.
func appendFloat(dst []byte, value float64, bits int) []byte {
	if size := max(value, -value); size != 0 && (size < 1e-15 || size >= 1e15) {
		return strconv.AppendFloat(dst, value, 'e', -1, bits)
	}
	return strconv.AppendFloat(dst, value, 'f', -1, bits)
}

// latin1High is 0x80 to 0x9f in MySQL's latin1: Windows-1252, with its five gaps mapped to
// themselves, so that every byte survives a trip through UTF-8.
var latin1High = []rune("€\u0081‚ƒ„…†‡ˆ‰Š‹Œ\u008dŽ\u008f\u0090‘’“”•–—˜™š›œ\u009džŸ")

func appendLatin1(dst, data []byte) []byte {
	for _, c := range data {
		switch {
		case c < 0x80:
			dst = append(dst, c)
		case c < 0xa0:
			dst = utf8.AppendRune(dst, latin1High[c-0x80])
		default:
			dst = append(dst, 0xc0|c>>6, 0x80|c&0x3f)
		}
	}
	return dst
}

func isASCII(data []byte) bool {
	var all uint64
	if len(data) < 8 {
		for _, c := range data {
			all |= uint64(c)
		}
		return all < 0x80
	}
	// Each turn of a loop is dear in a guest, so words overlap rather than leave a tail of bytes.
	all = binary.LittleEndian.Uint64(data[len(data)-8:])
	for ; len(data) > 32; data = data[32:] {
		w := (*[32]byte)(data)
		all |= binary.LittleEndian.Uint64(w[:]) | binary.LittleEndian.Uint64(w[8:]) | binary.LittleEndian.Uint64(w[16:]) | binary.LittleEndian.Uint64(w[24:])
	}
	for ; len(data) > 8; data = data[8:] {
		all |= binary.LittleEndian.Uint64(data)
	}
	return all&0x8080808080808080 == 0
}
