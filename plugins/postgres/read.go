package postgres

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

// The opaque formats are COPY's own, with no header or trailer. That of text is followed by the
// database's encoding, so that nothing is converted.
const (
	formatBinary = "postgres-copy-binary"
	formatText   = "postgres-copy-text "
)

var (
	binaryHeader  = []byte("PGCOPY\n\xff\r\n\x00\x00\x00\x00\x00\x00\x00\x00\x00")
	binaryTrailer = []byte{0xff, 0xff}
)

func (c *connector) formats(t *table, skip []string) []string {
	formats := []string{formatText + c.encoding}
	if c.encoding == "UTF8" && !slices.ContainsFunc(t.columns, func(col column) bool { return !col.binary && !slices.Contains(skip, col.Name) }) {
		formats = slices.Insert(formats, 0, formatBinary)
	}
	return formats
}

func copyOptions(format string) string {
	if encoding, ok := strings.CutPrefix(format, formatText); ok {
		return " (ENCODING " + quoteText(encoding) + ")"
	}
	return " (FORMAT binary)"
}

func (c *connector) Read(_ context.Context, req sdk.ReadRequest) (sdk.Cursor, error) {
	var ch chunk
	if err := json.Unmarshal([]byte(req.Chunk), &ch); err != nil {
		return nil, sdk.Errorf(sdk.CodeInternal, "the chunk %.80q is not one of this connector's", req.Chunk)
	}
	cur := &cursor{wire: c.wire, shape: &req.Shape, format: req.Format, binary: req.Format == formatBinary}
	for _, col := range req.Shape.Columns {
		cur.decoders = append(cur.decoders, decoderFor(col))
	}
	cur.verbatim = !slices.ContainsFunc(cur.decoders, func(d decoder) bool { return d != asIs })
	if len(req.Keys) > 0 {
		ch.Where = conjunction(ch.Where, amongKeys(&req.Shape, req.Keys))
	}
	sql := selectRows(req.Shape, ch, req.Where)
	if req.Format != "" {
		sql = "COPY (" + sql + ") TO STDOUT" + copyOptions(req.Format)
	}
	return cur, c.send(sql)
}

func amongKeys(shape *sdk.Shape, keys [][][]byte) string {
	tuples, values := make([]string, len(keys)), make([]string, len(shape.Key))
	for n, key := range keys {
		for i, at := range shape.Key {
			values[i] = cellLiteral(&shape.Columns[at], sdk.Cell{Data: key[i]})
		}
		tuples[n] = "(" + strings.Join(values, ",") + ")"
	}
	return "(" + quoteNames(keyNames(*shape)) + ") IN (" + strings.Join(tuples, ",") + ")"
}

type cursor struct {
	*wire
	shape    *sdk.Shape
	decoders []decoder
	format   string
	binary   bool
	// verbatim is set if no column needs decoding.
	verbatim bool
	started  bool
	rows     int
}

func (c *cursor) Next(_ context.Context, out *sdk.BatchWriter) (done bool, err error) {
	for !out.Full() {
		if c.format != "" && c.rows > 0 && c.addCopiedRun(out) {
			continue
		}
		kind, body, err := c.receive()
		switch {
		case err != nil:
		case kind == 'd':
			err = c.addCopied(out, body)
		case kind == 'D':
			err = c.addRow(out, body)
		case kind == 'C':
			return true, c.finish(tagCount(body))
		case kind == 'E':
			if err = decodeError(body); stateOf(err) == stateLockTimeout {
				err = fmt.Errorf("%w; another session is waiting to alter the table, so the copy gave way: run it again", err)
			}
			_, _ = c.collect() // the error has been read already
		case kind == 'Z':
			err = protocolError("no end of the result")
		}
		if err != nil {
			return false, err
		}
	}
	return false, nil
}

func (c *cursor) finish(sent int) error {
	if sent != c.rows {
		return protocolError(fmt.Sprintf("%d rows, and says that it sent %d", c.rows, sent))
	}
	_, err := c.collect()
	return err
}

// addCopied relies on the protocol's promise of one row to a message.
func (c *cursor) addCopied(out *sdk.BatchWriter, row []byte) error {
	if c.binary {
		if !c.started {
			if row, c.started = bytes.CutPrefix(row, binaryHeader); !c.started {
				return protocolError("an unknown COPY header")
			}
		}
		if len(row) == 0 || len(row) == 2 && row[0] == 0xff {
			return nil
		}
	}
	if c.maxRow > 0 && len(row) > c.maxRow && c.binary {
		return c.rowTooLarge()
	}
	c.rows++
	out.AddOpaque(c.shape, c.format, 1, row)
	return nil
}

// addCopiedRun takes the small rows that have arrived whole, with no call for each: it closes them up
// over their messages' headers. It reports whether there were any.
func (c *cursor) addCopiedRun(out *sdk.BatchWriter) bool {
	const header, trailer = 5, 2
	maxRows, maxBytes := out.Room()
	in, from, to, rows := c.in[:c.to], c.from, c.from, 0
	for rows < maxRows && to-c.from < maxBytes && from+header <= len(in) {
		head := (*[header]byte)(in[from:])
		size := int(head[3])<<8 + int(head[4]) - 4
		if head[0] != 'd' || head[1]|head[2] != 0 || size <= trailer || from+header+size > len(in) || c.maxRow > 0 && size > c.maxRow {
			break
		}
		to += copy(in[to:], in[from+header:from+header+size])
		from, rows = from+header+size, rows+1
	}
	if rows > 0 {
		out.AddOpaque(c.shape, c.format, rows, in[c.from:to])
		c.from, c.rows = from, c.rows+rows
	}
	return rows > 0
}

func (c *cursor) addRow(out *sdk.BatchWriter, row []byte) error {
	if len(row) < 2 || int(be.Uint16(row)) != len(c.decoders) {
		return protocolError("a row with other columns than were asked for")
	}
	if c.verbatim {
		return c.addVerbatim(out, row[2:])
	}
	out.BeginInsert(c.shape)
	row = row[2:]
	for _, d := range c.decoders {
		if len(row) < 4 {
			return protocolError("a short row")
		}
		size := int(int32(be.Uint32(row)))
		if row = row[4:]; size < 0 {
			out.Cell(sdk.Null, nil)
			continue
		}
		if size > len(row) {
			return protocolError("a short row")
		}
		kind, data := sdk.Value, row[:size]
		if d != asIs {
			var err error
			if kind, data, err = d.decode(data); err != nil {
				return err
			}
		}
		out.Cell(kind, data)
		row = row[size:]
	}
	out.EndRow()
	c.rows++
	return nil
}

// addVerbatim turns the server's cells into a batch's in place: only their lengths differ.
func (c *cursor) addVerbatim(out *sdk.BatchWriter, cells []byte) error {
	at := 0
	for range c.decoders {
		if at+4 > len(cells) {
			return protocolError("a short row")
		}
		head := (*[4]byte)(cells[at:])
		if at += 4; head[0] == 0xff {
			head[0], head[1], head[2], head[3] = 0, 0, 0, byte(sdk.Null)<<5
			continue
		}
		if head[0] >= 1<<5 {
			return c.rowTooLarge()
		}
		at += int(head[0])<<24 | int(head[1])<<16 | int(head[2])<<8 | int(head[3])
		head[0], head[1], head[2], head[3] = head[3], head[2], head[1], head[0]
	}
	if at != len(cells) {
		return protocolError("a short row")
	}
	out.AddEncoded(c.shape, cells)
	c.rows++
	return nil
}

func selectRows(shape sdk.Shape, ch chunk, where string) string {
	sql := "SELECT " + quoteNames(columnNames(shape)) + " FROM " + ch.From
	if where = conjunction(ch.Where, where); where != "" {
		sql += " WHERE (" + where + "\n)"
	}
	return sql
}

func columnNames(shape sdk.Shape) []string {
	names := make([]string, len(shape.Columns))
	for i, c := range shape.Columns {
		names[i] = c.Name
	}
	return names
}

func keyNames(shape sdk.Shape) []string {
	names := make([]string, len(shape.Key))
	for i, at := range shape.Key {
		names[i] = shape.Columns[at].Name
	}
	return names
}
