// Package lines writes rows as the text that both COPY and LOAD DATA read: tabs between cells,
// a backslash before what would end one, and \N for NULL.
package lines

import (
	"slices"
	"unsafe"

	"github.com/caisson-dts/caisson/plugins/internal/word"
	"github.com/caisson-dts/caisson/sdk"
)

// Column says which cells may be written with no look at them.
type Column struct {
	Value, Null bool
}

// AppendBatch writes a whole batch of one shape in one loop, as in a guest the calls for each row
// and cell would take most of the time. It is not ok unless every row is an insert, and every cell
// is one that its column allows. The caller then goes row by row, and finds what is wrong, if anything.
func AppendBatch(dst []byte, batch *sdk.Batch, columns []Column) (_ []byte, ok bool) {
	const insert, kindShift, marks = uint32(sdk.Insert)<<16 | 2<<24, 29, 0xfc << 24
	in := batch.Encoded()
	if len(batch.Shapes()) != 1 || len(columns) == 0 || cap(in)-len(in) < word.Stride {
		return dst, false
	}
	// With no escapes a cell only shrinks.
	put, from, rows := len(dst), 0, 0
	dst = slices.Grow(dst, len(in)+word.Stride)
	out := dst[:cap(dst)]
	for ; from+sdk.InsertHeaderLen <= len(in); rows++ {
		end := from + int(word.Get32(in, from))
		if word.Get32(in, from+4)&^marks != insert || end > len(in) {
			return dst, false
		}
		from += sdk.InsertHeaderLen
		for _, column := range columns {
			if from+4 > end {
				return dst, false
			}
			size := int(word.Get32(in, from))
			if from += 4; size == int(sdk.Null)<<kindShift && column.Null {
				out[put], out[put+1], out[put+2] = '\\', 'N', '\t'
				put += 3
				continue
			}
			if size>>kindShift != int(sdk.Value) || size > end-from || !column.Value {
				return dst, false
			}
			var seen uint64
			source, target := unsafe.Add(unsafe.Pointer(&in[0]), from), unsafe.Pointer(&out[put])
			for left := size; left > 0; left -= word.Stride {
				w, copied, keep := (*[4]uint64)(unsafe.Add(source, size-left)), (*[4]uint64)(unsafe.Add(target, size-left)), &word.Keep[min(left, word.Stride)]
				a, b, c, d := w[0], w[1], w[2], w[3]
				copied[0], copied[1], copied[2], copied[3] = a, b, c, d
				seen |= suspects(a)&keep[0] | suspects(b)&keep[1] | suspects(c)&keep[2] | suspects(d)&keep[3]
			}
			if seen&word.Highs == 0 {
				put += size
			} else {
				out = AppendText(out[:put], in[from:from+size])
				put, out = len(out), slices.Grow(out, len(in)-from-size+1+word.Stride)
				out = out[:cap(out)]
			}
			out[put] = '\t'
			from, put = from+size, put+1
		}
		if from != end {
			return dst, false
		}
		out[put-1] = '\n'
	}
	if from != len(in) || rows != batch.Len() {
		return dst, false
	}
	return out[:put], true
}

// suspects sets the high bit of each byte that is a backslash or below 14, and perhaps of later ones.
func suspects(w uint64) uint64 {
	slashes := w ^ word.Ones*'\\'
	return (w-word.Ones*14)&^w | (slashes-word.Ones)&^slashes
}

var escapes = [256]byte{'\\': '\\', '\t': 't', '\n': 'n', '\r': 'r'}

// AppendText writes one value.
func AppendText(out, text []byte) []byte {
	for len(text) > 0 {
		plain := plainLen(text)
		out, text = append(out, text[:plain]...), text[plain:]
		near := min(len(text), 16)
		for _, b := range text[:near] {
			if escape := escapes[b]; escape != 0 {
				out = append(out, '\\', escape)
			} else {
				out = append(out, b)
			}
		}
		text = text[near:]
	}
	return out
}

// plainLen counts the bytes before the first that needs a backslash, or a few fewer.
func plainLen(text []byte) int {
	if len(text) < 8 {
		return 0
	}
	start, last := unsafe.Pointer(&text[0]), len(text)-8
	for at := 0; ; at += 8 {
		if at = min(at, last); suspects(*(*uint64)(unsafe.Add(start, at)))&word.Highs != 0 {
			return at
		}
		if at == last {
			return len(text)
		}
	}
}
