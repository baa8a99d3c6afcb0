package sqlite

import (
	"encoding/binary"
	"math"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/ncruces/go-sqlite3"

	"github.com/caisson-dts/caisson/sdk"
)

func (r *cursor) decode() error {
	r.buf = r.buf[:0]
	for i := range r.cells {
		class, kind, start := r.stmt.ColumnType(i), sdk.Value, len(r.buf)
		r.classes[i] = byte(class)
		switch class {
		case sqlite3.NULL:
			kind, r.classes[i] = sdk.Null, r.usual[i]
		case sqlite3.INTEGER:
			r.buf = strconv.AppendInt(r.buf, r.stmt.ColumnInt64(i), 10)
		case sqlite3.FLOAT:
			r.buf = appendFloat(r.buf, r.stmt.ColumnFloat(i))
		default:
			// Text too is taken as it is stored, so that SQLite converts nothing.
			data, ok := r.stmt.ColumnRawBlob(i), true
			if limit := r.c.cfg.MaxRowBytes; limit > 0 && start+len(data) > limit {
				return sdk.Errorf(sdk.CodeLimit, "column %s takes a row of %s past the limit of %d bytes; raise it in [limits]", r.plan.Columns[i].Name, r.plan.Table, limit)
			}
			if class == sqlite3.TEXT && r.c.utf16 {
				r.buf, ok = appendUTF16(r.buf, data, r.c.bigEndian)
			} else {
				r.buf = append(r.buf, data...)
			}
			if !ok {
				return sdk.Errorf(sdk.CodeData, "column %s of %s has text that is not valid UTF-16: x'%.40x'", r.plan.Columns[i].Name, r.plan.Table, data)
			}
			if class == sqlite3.TEXT && !utf8.Valid(r.buf[start:]) {
				kind = sdk.Raw
			}
		}
		r.cells[i] = sdk.Cell{Kind: kind, Data: r.buf[start:]}
	}
	return classify(r.stmt.Err())
}

func appendFloat(buf []byte, f float64) []byte {
	switch {
	case math.IsInf(f, 1):
		return append(buf, "Infinity"...)
	case math.IsInf(f, -1):
		return append(buf, "-Infinity"...)
	}
	return strconv.AppendFloat(buf, f, 'g', -1, 64)
}

// appendUTF16 converts text to UTF-8. It is not ok if that would change it.
func appendUTF16(buf, data []byte, bigEndian bool) (_ []byte, ok bool) {
	var order binary.ByteOrder = binary.LittleEndian
	if bigEndian {
		order = binary.BigEndian
	}
	for ; len(data) >= 2; data = data[2:] {
		r := rune(order.Uint16(data))
		if utf16.IsSurrogate(r) {
			if data = data[2:]; len(data) < 2 {
				return buf, false
			}
			if r = utf16.DecodeRune(r, rune(order.Uint16(data))); r == utf8.RuneError {
				return buf, false
			}
		}
		buf = utf8.AppendRune(buf, r)
	}
	return buf, len(data) == 0
}
