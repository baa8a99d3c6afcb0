package mysql

import (
	"unicode/utf8"

	"github.com/caisson-dts/caisson/sdk"
)

// recoder turns text into UTF-8 by the server's own tables, which differ from anyone else's.
// It asks once about each character that it meets.
type recoder struct {
	control *session
	charset string
	// known is empty for a character that does not come back from UTF-8 as the same bytes.
	known map[string]string
}

func (r *recoder) append(dst, text []byte) (sdk.Kind, []byte, error) {
	start := len(dst)
	for rest := text; len(rest) > 0; {
		char := rest[:min(len(rest), r.charLen(rest))]
		recoded, known := r.known[string(char)]
		if !known {
			unicode := "CONVERT(CONVERT(" + quoteBytes(string(char)) + " USING " + quoteName(r.charset) + ") USING utf8mb4)"
			row, err := r.control.queryRow("SELECT " + unicode + ", CAST(CONVERT(" + unicode + " USING " + quoteName(r.charset) + ") AS BINARY)")
			if err != nil {
				return 0, nil, err
			}
			if row.text(1) == string(char) && utf8.ValidString(row.text(0)) {
				recoded = row.text(0)
			}
			r.known[string(char)] = recoded
		}
		if recoded == "" {
			return sdk.Raw, append(dst[:start], text...), nil
		}
		dst, rest = append(dst, recoded...), rest[len(char):]
	}
	return sdk.Value, dst, nil
}

// charLen measures the first character.
func (r *recoder) charLen(text []byte) int {
	first, second := text[0], text[min(1, len(text)-1)]
	switch r.charset {
	case "utf32":
		return 4
	case "utf16", "utf16le", "ucs2":
		if r.charset == "utf16" && first&0xfc == 0xd8 || r.charset == "utf16le" && second&0xfc == 0xd8 {
			return 4
		}
		return 2
	case "sjis", "cp932":
		if first > 0x80 && first < 0xa0 || first >= 0xe0 {
			return 2
		}
	case "ujis", "eucjpms", "gb18030", "gbk", "gb2312", "big5", "euckr":
		switch {
		case first < 0x80:
		case first == 0x8f && (r.charset == "ujis" || r.charset == "eucjpms"):
			return 3
		case second >= '0' && second <= '9' && r.charset == "gb18030":
			return 4
		default:
			return 2
		}
	}
	return 1
}
