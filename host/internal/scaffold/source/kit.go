package main

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"slices"

	"github.com/caisson-dts/caisson/sdk"
)

// The conformance kit does not know the file's format, so it makes and fills its tables through
// these two roles. No task calls them.
var (
	_ sdk.TestTables = (*source)(nil)
	_ sdk.TestLoader = (*source)(nil)
)

func (s *source) MakeTestTable(_ context.Context, design sdk.TableDesign) error {
	t := table{Shape: sdk.Shape{Table: design.Table}}
	for _, c := range design.Columns {
		t.Columns = append(t.Columns, c.Column)
	}
	for _, name := range design.Primary {
		t.Key = append(t.Key, t.place(name))
	}
	if len(design.Indexes) > 0 || len(design.ForeignKeys) > 0 || !valid(t.Shape) {
		return sdk.Errorf(sdk.CodeUnsupported, "a table in the file has only a key and columns of the types %s", types)
	}
	return s.extend(appendHeader(nil, tableMark, t.Shape))
}

func (s *source) DropTestTable(_ context.Context, name sdk.TableName) error {
	return s.extend(appendHeader(nil, dropMark, name))
}

func (s *source) LoadTestRows(_ context.Context, rows *sdk.Batch) (err error) {
	var text []byte
	var shape *sdk.Shape
	var t *table
	for rows.Next() {
		row := rows.Row()
		if row.Shape != shape {
			if t, err = s.find(row.Shape.Table); err != nil {
				return err
			}
			shape, text = row.Shape, appendHeader(text, tableMark, t.Shape)
		}
		for _, column := range t.Columns {
			at := slices.IndexFunc(shape.Columns, func(c sdk.Column) bool { return c.Name == column.Name })
			if at < 0 || !row.After[at].Kind.Given() {
				return sdk.Errorf(sdk.CodeUnsupported, "the file has no defaults, so %s of %s needs a value", column.Name, t.Table)
			}
			text = append(appendField(text, row.After[at], column.Type), '\t')
		}
		text[len(text)-1] = '\n'
	}
	if err := rows.Err(); err != nil {
		return err
	}
	return s.extend(text)
}

func appendHeader(text []byte, mark string, of any) []byte {
	encoded, _ := json.Marshal(of) // shapes and names always encode
	return append(append(append(text, mark...), encoded...), '\n')
}

// extend adds lines to the file.
func (f *dataFile) extend(text []byte) error {
	last := []byte("\n")
	if f.end.offset > 0 {
		if _, err := f.file.ReadAt(last, f.end.offset-1); err != nil {
			return err
		}
	}
	if last[0] != '\n' {
		return sdk.Errorf(sdk.CodeData, "the file's last line has no line break; add one")
	}
	file, err := os.OpenFile(f.file.Name(), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(text, f.end.offset)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return f.index()
}
