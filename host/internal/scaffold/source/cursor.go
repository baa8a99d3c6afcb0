package main

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/caisson-dts/caisson/sdk"
)

// cursor streams the rows of a table. It reuses its buffers, as allocating is slow in WASM.
type cursor struct {
	source *source
	table  *table
	// shape has the columns that are not skipped.
	shape   sdk.Shape
	skipped []bool

	sections  []position
	inSection bool
	lines     lineReader
	row       sdk.Row
}

func (s *source) newCursor(what sdk.Selection) (*cursor, error) {
	t, err := s.find(what.Table)
	if err != nil {
		return nil, err
	}
	if what.Where != "" {
		return nil, sdk.Errorf(sdk.CodeUnsupported, "a file has no SQL, so %s cannot take a condition; drop rows with a transform", t.Table)
	}
	c := &cursor{source: s, table: t, shape: sdk.Shape{Table: t.Table, Engine: "plugin-name"}, sections: t.sections}
	places := make([]int, len(t.Columns))
	for i, column := range t.Columns {
		if c.skipped = append(c.skipped, slices.Contains(what.SkipColumns, column.Name)); !c.skipped[i] {
			places[i], c.shape.Columns = len(c.shape.Columns), append(c.shape.Columns, column)
		}
	}
	for _, at := range t.Key {
		if c.skipped[at] {
			c.shape.Key = nil // a part of a key is no key
			break
		}
		c.shape.Key = append(c.shape.Key, places[at])
	}
	c.row = sdk.Row{Shape: &c.shape, Op: sdk.Insert}
	return c, nil
}

// Next stops when the batch is full, which is what keeps memory flat.
func (c *cursor) Next(_ context.Context, out *sdk.BatchWriter) (done bool, err error) {
	for !out.Full() {
		if !c.inSection {
			if len(c.sections) == 0 {
				return true, nil
			}
			c.lines.seek(c.source.file, c.sections[0])
			c.sections, c.inSection = c.sections[1:], true
		}
		// A byte takes at most two in the file.
		line, whole, err := c.lines.next(2*c.source.maxRowBytes + 3*len(c.skipped))
		switch {
		case errors.Is(err, io.EOF) || isHeader(line):
			c.inSection = false
			continue
		case err != nil:
			return false, err
		case !whole:
			return false, c.tooLarge()
		}
		if err := c.parse(line); err != nil {
			return false, err
		}
		out.Add(&c.row)
	}
	return false, nil
}

func (c *cursor) parse(line []byte) error {
	c.row.After = c.row.After[:0]
	size := 0
	for i, skipped := range c.skipped {
		field, rest, more := bytes.Cut(line, []byte("\t"))
		if line = rest; more != (i < len(c.skipped)-1) {
			return sdk.Errorf(sdk.CodeData, "line %d must have the %d fields of %s, with a tab between them", c.lines.line, len(c.skipped), c.table.Table)
		}
		if skipped {
			continue
		}
		column := &c.table.Columns[i]
		cell, ok := parseField(field, column.Type)
		if !ok {
			return sdk.Errorf(sdk.CodeData, "line %d: %s of %s is not a valid %s; correct it", c.lines.line, column.Name, c.table.Table, column.Type)
		}
		c.row.After, size = append(c.row.After, cell), size+len(cell.Data)
	}
	if size > c.source.maxRowBytes {
		return c.tooLarge()
	}
	return nil
}

func (c *cursor) tooLarge() error {
	return sdk.Errorf(sdk.CodeLimit, "line %d: a row of %s is over %d bytes; raise [limits] row_mb", c.lines.line, c.table.Table, c.source.maxRowBytes)
}
