package sdk

import (
	"encoding/json"
	"slices"
)

// BatchWriter builds a batch in a buffer that it reuses. It copies every byte that it is given.
// Call [BatchWriter.Reset] before the first row. A mistake is reported by [BatchWriter.Finish].
type BatchWriter struct {
	buf               []byte
	count             int
	maxRows, maxBytes int
	format            string
	err               error

	shapes  []*Shape
	places  map[*Shape]int
	encoded map[*Shape][]byte
	last    *Shape
	lastAt  int

	rowStart, cellsLeft int
	// unended counts the rows that were begun and not ended, and opaque those of AddOpaque.
	unended, opaque int
}

// Reset empties the batch. [BatchWriter.Full] will hold from maxRows rows or maxBytes bytes on;
// zero means no bound.
func (w *BatchWriter) Reset(maxRows, maxBytes int) {
	const unbounded = 1<<31 - 1
	if maxRows <= 0 {
		maxRows = unbounded
	}
	if maxBytes <= 0 {
		maxBytes = unbounded
	}
	if w.places == nil || len(w.encoded) >= shapeCacheLen {
		w.places, w.encoded = map[*Shape]int{}, map[*Shape][]byte{}
	}
	clear(w.places)
	*w = BatchWriter{
		buf:     append(w.buf[:0], make([]byte, batchHeaderLen)...),
		maxRows: maxRows, maxBytes: maxBytes,
		shapes: w.shapes[:0], places: w.places, encoded: w.encoded,
	}
}

// Len counts the rows written.
func (w *BatchWriter) Len() int { return w.count }

// Full tells a reader to add no more rows to this batch. An empty batch is never full.
func (w *BatchWriter) Full() bool {
	return w.count >= w.maxRows || len(w.buf) >= w.maxBytes && w.count > 0
}

// Room returns how many rows and bytes may be added before the batch is full.
func (w *BatchWriter) Room() (rows, bytes int) { return w.maxRows - w.count, w.maxBytes - len(w.buf) }

// Add writes a whole row.
func (w *BatchWriter) Add(r *Row) {
	flags := byte(r.Marks) &^ (hasBefore | hasAfter)
	if len(r.Before) > 0 || r.Op != Insert {
		flags |= hasBefore
	}
	if len(r.After) > 0 || r.Op != Delete {
		flags |= hasAfter
	}
	if len(r.Before) > 0 && len(r.Before) != len(r.Shape.Columns) {
		w.err = malformed("a row of %s has the wrong number of cells", r.Shape.Table)
	}
	w.begin(r.Shape, r.Op, flags)
	size := cellHeaderLen * (len(r.Before) + len(r.After))
	for i := range r.Before {
		size += len(r.Before[i].Data)
	}
	for i := range r.After {
		size += len(r.After[i].Data)
	}
	// Growing once spares each cell two tests, and most of them a call.
	at := len(w.buf)
	if cap(w.buf)-at < size {
		w.buf = slices.Grow(w.buf, size)
	}
	buf := w.buf[:at+size]
	for _, image := range [...][]Cell{r.Before, r.After} {
		for i := range image {
			data := image[i].Data
			le.PutUint32(buf[at:], uint32(image[i].Kind)<<kindShift|uint32(len(data)))
			if at += cellHeaderLen; len(data) > 0 {
				at += copy(buf[at:], data)
			}
		}
	}
	w.buf, w.cellsLeft = buf, w.cellsLeft-len(r.Before)-len(r.After)
	w.EndRow()
}

// Pass writes the current row of b as it was read. It is faster than [BatchWriter.Add].
func (w *BatchWriter) Pass(b *Batch) {
	start := len(w.buf)
	w.buf = append(w.buf, b.data[b.from:b.to]...)
	w.use(b.shapes[le.Uint16(w.buf[start+4:])])
	le.PutUint16(w.buf[start+4:], uint16(w.lastAt))
	w.count++
}

// AddEncoded writes an insert whose cells are already as docs/abi.md lays them out. It is for a
// reader whose server sends nearly that, and saves a call for each cell. The host checks them.
func (w *BatchWriter) AddEncoded(shape *Shape, cells []byte) {
	if shape != w.last {
		w.use(shape)
	}
	size := rowHeaderLen + len(cells)
	w.buf = append(w.buf, byte(size), byte(size>>8), byte(size>>16), byte(size>>24), byte(w.lastAt), byte(w.lastAt>>8), byte(Insert), hasAfter)
	w.buf = append(w.buf, cells...)
	w.count++
}

// InsertHeaderLen is the room that [BatchWriter.AddInserts] needs before each row's cells.
const InsertHeaderLen = rowHeaderLen

// AddInserts is [BatchWriter.AddEncoded] for many rows at once. Each starts with InsertHeaderLen
// bytes, of which the first four are its whole length, in little-endian, and the rest are ignored.
func (w *BatchWriter) AddInserts(shape *Shape, rows []byte) {
	if len(rows) == 0 {
		return
	}
	w.use(shape)
	at, kind := len(w.buf), uint32(w.lastAt)|uint32(Insert)<<16|hasAfter<<24
	w.buf = append(w.buf, rows...)
	for buf := w.buf; at < len(buf); w.count++ {
		if len(buf)-at < rowHeaderLen || le.Uint32(buf[at:]) < rowHeaderLen {
			w.err = malformed("an encoded row of %s is too short", shape.Table)
			return
		}
		le.PutUint32(buf[at+4:], kind)
		at += int(le.Uint32(buf[at:]))
	}
}

// BeginInsert starts a row. Call [BatchWriter.Cell] for each column, then [BatchWriter.EndRow].
func (w *BatchWriter) BeginInsert(shape *Shape) { w.begin(shape, Insert, hasAfter) }

func (w *BatchWriter) begin(shape *Shape, op Op, flags byte) {
	if shape != w.last {
		w.use(shape)
	}
	w.unended++
	w.rowStart = len(w.buf)
	w.cellsLeft = len(shape.Columns) * int(flags&hasBefore+flags&hasAfter>>1)
	w.buf = append(w.buf, 0, 0, 0, 0, byte(w.lastAt), byte(w.lastAt>>8), byte(op), flags)
}

// Cell writes the next cell of the row.
func (w *BatchWriter) Cell(kind Kind, data []byte) {
	w.cellsLeft--
	w.buf = append(le.AppendUint32(w.buf, uint32(kind)<<kindShift|uint32(len(data))), data...)
}

// EndRow ends the row.
func (w *BatchWriter) EndRow() {
	size := len(w.buf) - w.rowStart
	if w.cellsLeft != 0 || size > maxCellLen {
		w.err = malformed("a row of %s has the wrong number of cells, or over 512 MiB", w.last.Table)
	}
	le.PutUint32(w.buf[w.rowStart:], uint32(size))
	w.unended--
	w.count++
}

// AddOpaque writes whole rows in a format that the host chose from [ReadPlan.Formats].
// A batch cannot mix them with other rows, shapes or formats.
func (w *BatchWriter) AddOpaque(shape *Shape, format string, rows int, data []byte) {
	if w.count > 0 && (w.format != format || w.last != shape) {
		w.err = malformed("opaque rows are mixed with others")
	}
	w.use(shape)
	w.format = format
	w.buf = append(w.buf, data...)
	w.count += rows
	w.opaque += rows
}

func (w *BatchWriter) use(shape *Shape) {
	if shape == w.last {
		return
	}
	at, ok := w.places[shape]
	if !ok {
		at = len(w.shapes)
		w.places[shape], w.shapes = at, append(w.shapes, shape)
	}
	w.last, w.lastAt = shape, at
}

// Finish returns the batch, which is valid until the next [BatchWriter.Reset].
// A plugin leaves this call to the SDK.
func (w *BatchWriter) Finish() ([]byte, error) {
	switch {
	case w.err != nil:
		return nil, w.err
	case w.cellsLeft != 0 || w.unended != 0:
		return nil, malformed("a row is unfinished")
	case w.format != "" && w.opaque != w.count:
		return nil, malformed("opaque rows are mixed with others")
	case len(w.shapes) > maxShapes:
		return nil, Errorf(CodeLimit, "one batch has %d row shapes; the limit is %d", len(w.shapes), maxShapes)
	}
	le.PutUint32(w.buf, uint32(w.count))
	le.PutUint32(w.buf[4:], uint32(len(w.buf)-batchHeaderLen))
	le.PutUint16(w.buf[8:], uint16(len(w.shapes)))
	le.PutUint16(w.buf[10:], uint16(len(w.format)))
	w.buf = append(w.buf, w.format...)
	for _, shape := range w.shapes {
		text, ok := w.encoded[shape]
		if !ok {
			var err error
			if text, err = json.Marshal(shape); err != nil {
				return nil, err
			}
			w.encoded[shape] = text
		}
		w.buf = append(le.AppendUint32(w.buf, uint32(len(text))), text...)
	}
	return w.buf, nil
}
