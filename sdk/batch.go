package sdk

import (
	"encoding/json"
	"fmt"
)

// The layout of a batch. docs/abi.md describes it byte by byte.
const (
	batchHeaderLen = 12
	rowHeaderLen   = 8
	cellHeaderLen  = 4
	kindShift      = 29
	maxCellLen     = 1<<kindShift - 1
	maxShapes      = 1<<16 - 1
	hasBefore      = 1 << 0
	hasAfter       = 1 << 1
	// shapeCacheLen bounds what a Batch or a BatchWriter remembers between batches.
	shapeCacheLen = 4096
)

// Batch reads one flat buffer of ordered rows. The zero Batch is empty, and reusing one with
// [Batch.Reset] makes equal shapes come back as the same pointer, as a rule, so that a plugin
// can key a bounded cache on it.
//
// A batch that a plugin is handed, and all the cells in it, are valid only during that call.
type Batch struct {
	data   []byte
	count  int
	format string
	shapes []*Shape
	known  map[string]*Shape

	row      Row
	cells    []Cell
	from, to int
	seen     int
	err      error
}

// Reset makes b read buf, which it does not copy. Rows are checked as they are read.
func (b *Batch) Reset(buf []byte) error {
	*b = Batch{known: b.known, shapes: b.shapes[:0], cells: b.cells}
	if len(buf) < batchHeaderLen {
		return malformed("it has only %d bytes", len(buf))
	}
	dataLen, shapeCount, formatLen := uint64(le.Uint32(buf[4:])), int(le.Uint16(buf[8:])), uint64(le.Uint16(buf[10:]))
	rest := buf[batchHeaderLen:]
	if dataLen+formatLen > uint64(len(rest)) {
		return malformed("its rows run past its end")
	}
	data, format, rest := rest[:dataLen], rest[dataLen:dataLen+formatLen], rest[dataLen+formatLen:]
	for range shapeCount {
		if len(rest) < 4 || uint64(le.Uint32(rest)) > uint64(len(rest)-4) {
			return malformed("a shape runs past its end")
		}
		end := 4 + int(le.Uint32(rest))
		shape, err := b.shapeOf(rest[4:end])
		if err != nil {
			return err
		}
		b.shapes, rest = append(b.shapes, shape), rest[end:]
	}
	if len(rest) > 0 {
		return malformed("%d bytes follow its shapes", len(rest))
	}
	if formatLen > 0 && shapeCount != 1 {
		return malformed("it is opaque and has %d shapes", shapeCount)
	}
	b.data, b.count, b.format = data, int(le.Uint32(buf)), string(format)
	return nil
}

func (b *Batch) shapeOf(text []byte) (*Shape, error) {
	if shape, ok := b.known[string(text)]; ok {
		return shape, nil
	}
	shape := new(Shape)
	if err := json.Unmarshal(text, shape); err != nil {
		return nil, malformed("a shape is not valid: %v", err)
	}
	for _, at := range shape.Key {
		if at < 0 || at >= len(shape.Columns) {
			return nil, malformed("the key of %s names column %d of %d", shape.Table, at, len(shape.Columns))
		}
	}
	if b.known == nil || len(b.known) >= shapeCacheLen {
		b.known = map[string]*Shape{}
	}
	b.known[string(text)] = shape
	return shape, nil
}

// Len counts the rows.
func (b *Batch) Len() int { return b.count }

// Shapes returns the shapes that the rows use.
func (b *Batch) Shapes() []*Shape { return b.shapes }

// Opaque returns the format and bytes of a batch in a form that its reader and writer agreed on
// (see [ReadPlan.Formats]). Such a batch has one shape. For ordinary rows, format is "".
func (b *Batch) Opaque() (format string, data []byte) {
	if b.format == "" {
		return "", nil
	}
	return b.format, b.data
}

// Encoded returns the rows as docs/abi.md lays them out, unchecked, or nil if they are opaque. It is
// for a writer whose server takes nearly that, and saves a call for each row and cell.
func (b *Batch) Encoded() []byte {
	if b.format != "" {
		return nil
	}
	return b.data
}

// Next moves to the next row. After it returns false, check [Batch.Err].
func (b *Batch) Next() bool {
	rest := b.data[b.to:]
	switch {
	case b.err != nil:
		return false
	case b.format != "":
		return b.fail("it is in the opaque format %q", b.format)
	case len(rest) == 0 && b.seen == b.count:
		return false
	case len(rest) < rowHeaderLen || b.seen == b.count:
		return b.fail("it does not hold the %d rows that it declares", b.count)
	}
	size, shapeAt, op, flags := uint64(le.Uint32(rest)), int(le.Uint16(rest[4:])), Op(rest[6]), rest[7]
	if size < rowHeaderLen || size > uint64(len(rest)) || shapeAt >= len(b.shapes) {
		return b.fail("row %d has a bad length or shape", b.seen+1)
	}
	if op < Insert || op > Delete || op != Delete && flags&hasAfter == 0 || op != Insert && flags&hasBefore == 0 {
		return b.fail("row %d has a bad operation, or lacks an image that it needs", b.seen+1)
	}
	shape := b.shapes[shapeAt]
	before, after := len(shape.Columns)*int(flags&hasBefore), len(shape.Columns)*int(flags&hasAfter>>1)
	if cap(b.cells) < before+after {
		b.cells = make([]Cell, before+after)
	}
	cells, body := b.cells[:before+after], rest[rowHeaderLen:size]
	for i := range cells {
		if len(body) < cellHeaderLen {
			return b.fail("row %d has too few cells", b.seen+1)
		}
		head := le.Uint32(body)
		kind, end := Kind(head>>kindShift), cellHeaderLen+int(head&maxCellLen)
		if end > len(body) || kind > Raw || end > cellHeaderLen && (kind == Null || kind == Absent || kind == Unchanged) {
			return b.fail("cell %d of row %d has a bad length or kind", i+1, b.seen+1)
		}
		cells[i].Kind, cells[i].Data = kind, body[cellHeaderLen:end:end]
		body = body[end:]
	}
	if len(body) > 0 {
		return b.fail("row %d has too many cells", b.seen+1)
	}
	b.row.Shape, b.row.Op, b.row.Marks = shape, op, Marks(flags)&^(hasBefore|hasAfter)
	b.row.Before, b.row.After = cells[:before:before], cells[before:]
	b.from, b.to = b.to, b.to+int(size)
	b.seen++
	return true
}

// Row returns the current row. The next call of [Batch.Next] overwrites it and its slices of
// cells, but not the bytes that they point to.
func (b *Batch) Row() *Row { return &b.row }

// RowSize is the size of the current row in bytes.
func (b *Batch) RowSize() int { return b.to - b.from }

// Err reports whether [Batch.Next] met a malformed row.
func (b *Batch) Err() error { return b.err }

// Rewind goes back to before the first row.
func (b *Batch) Rewind() { b.from, b.to, b.seen, b.err = 0, 0, 0, nil }

func (b *Batch) fail(format string, args ...any) bool {
	b.err = malformed(format, args...)
	return false
}

func malformed(format string, args ...any) error {
	return &Error{Code: CodeInternal, Message: "malformed batch: " + fmt.Sprintf(format, args...)}
}
