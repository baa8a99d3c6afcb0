package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"math"
	"os"
	"slices"

	"github.com/caisson-dts/caisson/sdk"
)

const (
	tableMark = "#table "
	dropMark  = "#drop "
	maxHeader = 1 << 20
)

// dataFile knows where each table's rows are, and holds none of them.
type dataFile struct {
	file   *os.File
	tables map[sdk.TableName]*table
	// end is how far the file has been indexed, and last is the table that rows there belong to.
	end  position
	last *table
}

type table struct {
	sdk.Shape
	rows int64
	// sections are where its rows start. Each runs to the next line with a #.
	sections []position
}

func (t *table) place(column string) int {
	return slices.IndexFunc(t.Columns, func(c sdk.Column) bool { return c.Name == column })
}

func (f *dataFile) Close() error { return f.file.Close() }

func (f *dataFile) find(name sdk.TableName) (*table, error) {
	if f.tables[name] == nil {
		return nil, sdk.Errorf(sdk.CodeNotFound, "the file has no table %s", name)
	}
	return f.tables[name], nil
}

// index reads on to the end of the file.
func (f *dataFile) index() error {
	var lines lineReader
	lines.seek(f.file, f.end)
	for {
		line, _, err := lines.next(maxHeader)
		f.end = lines.position
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case isHeader(line):
			if err := f.takeHeader(line); err != nil {
				return sdk.Errorf(sdk.CodeData, "line %d: %v", f.end.line, err)
			}
		case f.last == nil:
			return sdk.Errorf(sdk.CodeData, "line %d belongs to no table; put a #table line above it", f.end.line)
		default:
			f.last.rows++
		}
	}
}

func isHeader(line []byte) bool { return len(line) > 0 && line[0] == '#' }

func (f *dataFile) takeHeader(line []byte) error {
	if text, ok := bytes.CutPrefix(line, []byte(dropMark)); ok {
		var name sdk.TableName
		err := json.Unmarshal(text, &name)
		delete(f.tables, name)
		f.last = nil
		return err
	}
	var shape sdk.Shape
	if text, ok := bytes.CutPrefix(line, []byte(tableMark)); !ok || json.Unmarshal(text, &shape) != nil || !valid(shape) {
		return errors.New(`want #table and a shape in JSON, with a name and columns of known types; write a row's first # as \#`)
	}
	if f.tables[shape.Table] == nil {
		f.tables[shape.Table] = &table{Shape: shape}
	}
	if f.last = f.tables[shape.Table]; !slices.Equal(f.last.Columns, shape.Columns) || !slices.Equal(f.last.Key, shape.Key) {
		return errors.New("the table has other columns or another key further up; make them the same")
	}
	f.last.sections = append(f.last.sections, f.end)
	return nil
}

func valid(shape sdk.Shape) bool {
	return shape.Table.Schema != "" && shape.Table.Name != "" && len(shape.Columns) > 0 &&
		!slices.ContainsFunc(shape.Columns, func(c sdk.Column) bool { return !slices.Contains(types, c.Type) }) &&
		!slices.ContainsFunc(shape.Key, func(at int) bool { return at < 0 || at >= len(shape.Columns) })
}

// position counts the bytes and the lines that come before a place in the file.
type position struct{ offset, line int64 }

type lineReader struct {
	position
	in   *bufio.Reader
	text []byte
}

func (r *lineReader) seek(file *os.File, to position) {
	if r.in == nil {
		r.in = bufio.NewReaderSize(nil, 64<<10)
	}
	r.in.Reset(io.NewSectionReader(file, to.offset, math.MaxInt64-to.offset))
	r.position = to
}

// next returns a line, which is valid until the next. Of one that is longer than limit, it keeps only the start.
func (r *lineReader) next(limit int) (line []byte, whole bool, err error) {
	r.text, whole = r.text[:0], true
	for err = bufio.ErrBufferFull; errors.Is(err, bufio.ErrBufferFull); {
		var part []byte
		part, err = r.in.ReadSlice('\n')
		r.offset += int64(len(part))
		if whole = len(r.text) <= limit; whole {
			r.text = append(r.text, part...)
		}
	}
	if err != nil && (len(r.text) == 0 || !errors.Is(err, io.EOF)) {
		return nil, false, err
	}
	r.line++
	return bytes.TrimSuffix(bytes.TrimSuffix(r.text, []byte("\n")), []byte("\r")), whole, nil
}
