package mysql

import (
	"unsafe"

	"github.com/caisson-dts/caisson/sdk"
)

// addSimple turns the rows that have arrived into a batch's, in one loop with no call for each: in a
// guest the calls would take most of the time. It stops at the first that needs anything more than
// new lengths, and leaves that to add. It reports whether it took any.
func (c *cursor) addSimple(out *sdk.BatchWriter) bool {
	const (
		packetHeader, null, twoBytes = 4, 0xfb, 0xfc
		// slack lets words be copied past a value's end.
		slack = 32
		highs = 0x8080808080808080
	)
	in, sequence := c.conn.Arrived()
	maxRows, maxBytes := out.Room()
	if c.cells == nil {
		c.cells = make([]byte, 256<<10)
	}
	to, at, rows, forms := c.cells, 0, 0, c.forms
	from := 0
each:
	for ; rows < maxRows && at < maxBytes && from+packetHeader <= len(in); rows++ {
		header := word32(in, from)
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
				setWord32(to, put, uint32(sdk.Null)<<29)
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
			setWord32(to, put, uint32(size))
			put += 4
			var seen uint64
			source, target := unsafe.Pointer(&in[i]), unsafe.Pointer(&to[put])
			for left := size; left > 0; left -= 32 {
				w, copied := (*[4]uint64)(unsafe.Add(source, size-left)), (*[4]uint64)(unsafe.Add(target, size-left))
				a, b, c, d := w[0], w[1], w[2], w[3]
				copied[0], copied[1], copied[2], copied[3] = a, b, c, d
				seen |= a&keep[min(left, 32)][0] | b&keep[min(left, 32)][1] | c&keep[min(left, 32)][2] | d&keep[min(left, 32)][3]
			}
			if seen&highs != 0 && form != formPlain {
				break each
			}
			i, put = i+size, put+size
		}
		if i != end {
			break
		}
		setWord32(to, at, uint32(put-at))
		from, at = end, put
	}
	c.conn.Taken(from, rows)
	out.AddInserts(c.shape, to[:at])
	return rows > 0
}

// keep masks the first so many of 32 bytes.
var keep = func() (masks [33][4]uint64) {
	for n := range masks {
		for i := range n {
			masks[n][i/8] |= 0xff << (i % 8 * 8)
		}
	}
	return masks
}()

// Every platform that runs a plugin is little-endian, and reads words at any address. For WASM the
// compiler would move them byte by byte.
func word32(b []byte, at int) uint32 { return *(*uint32)(unsafe.Pointer((*[4]byte)(b[at:]))) }

func setWord32(b []byte, at int, v uint32) { *(*uint32)(unsafe.Pointer((*[4]byte)(b[at:]))) = v }
