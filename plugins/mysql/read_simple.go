package mysql

import (
	"unsafe"

	"github.com/caisson-dts/caisson/plugins/internal/word"
	"github.com/caisson-dts/caisson/sdk"
)

// addSimple turns the rows that have arrived into a batch's, in one loop with no call for each: in a
// guest the calls would take most of the time. It stops at the first that needs anything more than
// new lengths, and leaves that to add. It reports whether it took any.
func (c *cursor) addSimple(out *sdk.BatchWriter) bool {
	const packetHeader, null, twoBytes, slack = 4, 0xfb, 0xfc, word.Stride
	in, sequence := c.conn.Arrived()
	maxRows, maxBytes := out.Room()
	if c.cells == nil {
		c.cells = make([]byte, 256<<10)
	}
	to, at, rows, forms := c.cells, 0, 0, c.forms
	from := 0
each:
	for ; rows < maxRows && at < maxBytes && from+packetHeader <= len(in); rows++ {
		header := word.Get32(in, from)
		i, put := from+packetHeader, at+sdk.InsertHeaderLen
		end := i + int(header&0xffffff)
		if byte(header>>24) != sequence+byte(rows) || end+slack > len(in) || put+end-i+4*len(forms)+slack > len(to) || c.maxRow > 0 && end-i > c.maxRow {
			break
		}
		for _, form := range forms {
			if i >= end {
				break each
			}
			size := int(in[i])
			switch i++; {
			case size == null:
				word.Set32(to, put, uint32(sdk.Null)<<29)
				put += 4
				continue
			case size == twoBytes:
				size, i = int(in[i])|int(in[i+1])<<8, i+2
			case size > twoBytes: // a long value, the end of the result, or an error
				break each
			}
			if i+size > end {
				break each
			}
			word.Set32(to, put, uint32(size))
			put += 4
			var seen uint64
			source, target := unsafe.Pointer(&in[i]), unsafe.Pointer(&to[put])
			for left := size; left > 0; left -= word.Stride {
				w, copied := (*[4]uint64)(unsafe.Add(source, size-left)), (*[4]uint64)(unsafe.Add(target, size-left))
				a, b, c, d := w[0], w[1], w[2], w[3]
				copied[0], copied[1], copied[2], copied[3] = a, b, c, d
				keep := &word.Keep[min(left, word.Stride)]
				seen |= a&keep[0] | b&keep[1] | c&keep[2] | d&keep[3]
			}
			if seen&word.Highs != 0 && form != formPlain {
				break each
			}
			i, put = i+size, put+size
		}
		if i != end {
			break
		}
		word.Set32(to, at, uint32(put-at))
		from, at = end, put
	}
	c.conn.Taken(from, rows)
	out.AddInserts(c.shape, to[:at])
	return rows > 0
}
