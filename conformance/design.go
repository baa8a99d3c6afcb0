package conformance

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

const defaultValue = "unset"

// manyRows is past the usual limits of a page, and past 16 bits.
const manyRows = 66_000

// design is a table that has no name yet.
type design struct {
	columns []sdk.Column
	key     []int
	// defaulted names the column whose default is defaultValue, and counted the one with a counter.
	defaulted, counted string
	// suffix ends the table's name.
	suffix string
}

var idColumn = sdk.Column{Name: "id", Type: sdk.TypeInt, Size: 64, NotNull: true}

func text(name string, size int) sdk.Column {
	return sdk.Column{Name: name, Type: sdk.TypeText, Size: size}
}

// keyed returns a design with the primary key id before the columns.
func keyed(columns ...sdk.Column) design {
	return design{columns: append([]sdk.Column{idColumn}, columns...), key: []int{0}}
}

var (
	// items serves most cases.
	items = design{columns: []sdk.Column{idColumn, text("label", 200), text("note", 0)}, key: []int{0}, defaulted: "label"}

	// narrow is for many rows.
	narrow = keyed()

	oddNames = design{suffix: " A.b'c\"d`e;é\\%", key: []int{0}, columns: []sdk.Column{
		{Name: "Key \"1\"", Type: sdk.TypeInt, Size: 64, NotNull: true}, text("select", 0), text("Mixed Case", 0), text("a\"b'c`d", 0),
		text("é 漢字", 0), text("a.b, c", 0), text("$1 ? %s --", 0), text(`back\slash`, 0),
	}}
)

// numbered returns rows for a design of one integer and then texts. Their ids start at from.
func (d design) numbered(from, count int) (rows []cells) {
	for id := from; id < from+count; id++ {
		row := cells{strconv.Itoa(id)}
		for i := 1; i < len(d.columns); i++ {
			row = append(row, fmt.Sprintf("row %d, cell %d", id, i))
		}
		rows = append(rows, row)
	}
	return rows
}

// wide has more columns than fit a word of flags, and rows with NULLs in different places.
func wide() (design, []cells) {
	d := keyed()
	for i := range 150 {
		d.columns = append(d.columns, sdk.Column{Name: fmt.Sprint("c", i), Type: sdk.TypeInt, Size: 32})
	}
	var rows []cells
	for id := 1; id <= 3; id++ {
		row := cells{strconv.Itoa(id)}
		for i := range 150 {
			if row = append(row, strconv.Itoa(id*1000+i)); i%(id+6) == 0 {
				row[i+1] = Null
			}
		}
		rows = append(rows, row)
	}
	return d, rows
}

func (d design) names() []string { return columnNames(d.columns) }

func (d design) String() string {
	var parts []string
	for i, c := range d.columns {
		part := fmt.Sprintf("%q %s", c.Name, c.Type)
		switch {
		case c.Type == sdk.TypeDecimal && c.Size > 0:
			part += fmt.Sprintf("(%d,%d)", c.Size, c.Scale)
		case c.Size+c.Scale > 0:
			part += fmt.Sprintf("(%d)", c.Size+c.Scale)
		}
		if c.Unsigned {
			part += " unsigned"
		}
		if slices.Contains(d.key, i) {
			part += " key"
		}
		parts = append(parts, part)
	}
	return fmt.Sprintf("a table (%.400s)", strings.Join(parts, ", "))
}

// table is a design with a name.
type table struct {
	design
	name   sdk.TableName
	shapes map[string]*sdk.Shape
}

func (d design) named(name sdk.TableName) *table {
	return &table{design: d, name: name, shapes: map[string]*sdk.Shape{}}
}

func (tb *table) forPlugin() sdk.TableDesign {
	out := sdk.TableDesign{Table: tb.name}
	for _, column := range tb.columns {
		c := sdk.ColumnDesign{Column: column, Counter: column.Name == tb.counted}
		if column.Name == tb.defaulted {
			c.Default = &sdk.Default{Kind: sdk.DefaultValue, Value: []byte(defaultValue)}
		}
		out.Columns = append(out.Columns, c)
	}
	for _, at := range tb.key {
		out.Primary = append(out.Primary, tb.columns[at].Name)
	}
	return out
}

// shape has the named columns, or with no names all. One that the table lacks is a text.
func (tb *table) shape(names ...string) *sdk.Shape {
	if names == nil {
		names = tb.names()
	}
	id := strings.Join(names, "\x00")
	if tb.shapes[id] == nil {
		shape := &sdk.Shape{Table: tb.name}
		for _, name := range names {
			column := text(name, 0)
			if at := slices.Index(tb.names(), name); at >= 0 {
				column = tb.columns[at]
			}
			shape.Columns = append(shape.Columns, column)
		}
		for _, at := range tb.key {
			shape.Key = append(shape.Key, slices.Index(names, tb.columns[at].Name))
		}
		tb.shapes[id] = shape
	}
	return tb.shapes[id]
}

func (tb *table) rows(changes ...change) []sdk.Row {
	rows := make([]sdk.Row, len(changes))
	for i, c := range changes {
		rows[i] = sdk.Row{Shape: tb.shape(c.columns...), Op: c.op, Before: image(c.before), After: image(c.after)}
	}
	return rows
}

// unbounded returns the table as a source with no sizes would describe it.
func (tb *table) unbounded() *table {
	d := tb.design
	d.columns = slices.Clone(d.columns)
	for i := range d.columns {
		c := &d.columns[i]
		if c.Size, c.Scale, c.Unsigned = 0, 0, false; c.Type == sdk.TypeFloat {
			c.Size = 64
		} else if c.Type == sdk.TypeTime || c.Type == sdk.TypeTimestamp || c.Type == sdk.TypeInstant {
			c.Scale = 6
		}
		c.NotNull = slices.Contains(d.key, i)
	}
	return d.named(tb.name)
}
