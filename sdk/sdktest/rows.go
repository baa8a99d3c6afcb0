package sdktest

import (
	"fmt"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

// Shape describes the table "schema.name". Each column is "name type", or "name type key" for a
// part of the key. It panics on any other form.
func Shape(table string, columns ...string) *sdk.Shape {
	schema, name, ok := strings.Cut(table, ".")
	if !ok {
		panic(fmt.Sprintf(`sdktest: the table %q is not "schema.name"`, table))
	}
	shape := &sdk.Shape{Table: sdk.TableName{Schema: schema, Name: name}}
	for i, column := range columns {
		words := strings.Fields(column)
		if len(words) == 3 && words[2] == "key" {
			shape.Key = append(shape.Key, i)
		} else if len(words) != 2 {
			panic(fmt.Sprintf(`sdktest: the column %q is not "name type" or "name type key"`, column))
		}
		shape.Columns = append(shape.Columns, sdk.Column{Name: words[0], Type: sdk.Type(words[1])})
	}
	return shape
}

// Insert returns the insert of a row with these values, as [Cells] takes them.
func Insert(shape *sdk.Shape, values ...any) sdk.Row {
	return sdk.Row{Shape: shape, Op: sdk.Insert, After: Cells(values...)}
}

// Cells returns an image of a row. A nil is NULL, a bool is 1 or 0, a []byte is itself, and an
// [sdk.Cell] gives any kind. Anything else is a value, as [fmt.Sprint] prints it.
func Cells(values ...any) []sdk.Cell {
	cells := make([]sdk.Cell, len(values))
	for i, value := range values {
		switch value := value.(type) {
		case nil:
			cells[i].Kind = sdk.Null
		case sdk.Cell:
			cells[i] = value
		case []byte:
			cells[i].Data = value
		case bool:
			if cells[i].Data = []byte("0"); value {
				cells[i].Data = []byte("1")
			}
		default:
			cells[i].Data = fmt.Append(nil, value)
		}
	}
	return cells
}

// Format prints rows for a test to compare, one to a line, with no line break after the last:
//
//	insert shop.items (id="1" name=NULL)
//	update shop.items (id="1" name=unchanged) -> (id="2" name=text"a")
func Format(rows ...sdk.Row) string {
	lines := make([]string, len(rows))
	for i, row := range rows {
		var images []string
		for _, image := range [][]sdk.Cell{row.Before, row.After} {
			if len(image) > 0 {
				images = append(images, formatImage(row.Shape, image))
			}
		}
		lines[i] = fmt.Sprintf("%s %s %s", row.Op, row.Shape.Table, strings.Join(images, " -> "))
	}
	return strings.Join(lines, "\n")
}

var kindNames = map[sdk.Kind]string{sdk.Null: "NULL", sdk.Text: "text", sdk.Absent: "absent", sdk.Unchanged: "unchanged", sdk.Raw: "raw"}

func formatImage(shape *sdk.Shape, image []sdk.Cell) string {
	parts := make([]string, len(image))
	for i, cell := range image {
		if parts[i] = shape.Columns[i].Name + "=" + kindNames[cell.Kind]; cell.Kind.Given() && cell.Kind != sdk.Null {
			parts[i] += fmt.Sprintf("%q", cell.Data)
		}
	}
	return "(" + strings.Join(parts, " ") + ")"
}
