package postgres

import (
	"slices"
	"unicode/utf8"

	"github.com/caisson-dts/caisson/plugins/internal/fit"
	"github.com/caisson-dts/caisson/sdk"
)

// maxLayouts bounds the cache, as a script can make any number of shapes.
const maxLayouts = 4096

// layout maps the cells of a shape to the columns of a table.
type layout struct {
	*table
	writer *writer
	shape  *sdk.Shape
	cells  []cellLayout
	// places gives the cell of each column of the table, or -1.
	places []int
	// order lists the cells by their columns' order in the table, without the generated ones.
	order []int
	// strays are the cells for which the table has no column.
	strays []int
}

type cellLayout struct {
	to *column
	// same is set if the source's type is the target's, so that any Value fits.
	same bool
	// plain is set if, moreover, COPY takes a Value as it is.
	plain bool
}

func (w *writer) layoutOf(shape *sdk.Shape) (*layout, error) {
	if l, ok := w.layouts[shape]; ok {
		return l, nil
	}
	t, err := w.table(shape.Table)
	if err != nil {
		return nil, err
	}
	l := &layout{table: t, writer: w, shape: shape, cells: make([]cellLayout, len(shape.Columns)), places: slices.Repeat([]int{-1}, len(t.columns))}
	for i, from := range shape.Columns {
		at := t.column(from.Name)
		if at < 0 {
			l.strays = append(l.strays, i)
			continue
		}
		to := &t.columns[at]
		// Two domains of one name may have different bases.
		same := fit.Same(shape, from, engine, to.Column) && from.Type == to.Type && from.Size == to.Size && from.Scale == to.Scale
		// Another engine's text needs no look if there is room for all of it.
		same = same || from.Type == sdk.TypeText && to.Type == sdk.TypeText && shape.Engine != engine && (to.Size == 0 || from.Size > 0 && from.Size <= to.Size)
		plain := same && to.Type != sdk.TypeText && to.Type != sdk.TypeBytes && to.Type != sdk.TypeJSON && to.Type != sdk.TypeOther
		plain = plain || from.Type == sdk.TypeInt && to.Type == sdk.TypeInt // the server refuses one that is too large
		l.cells[i], l.places[at] = cellLayout{to: to, same: same, plain: plain}, i
	}
	for at, i := range l.places {
		if i >= 0 && !t.columns[at].Generated {
			l.order = append(l.order, i)
		}
	}
	if len(w.layouts) >= maxLayouts {
		clear(w.layouts)
	}
	w.layouts[shape] = l
	return l, nil
}

func (l *layout) missingColumn(cell int) error {
	return sdk.Errorf(sdk.CodeNotFound, "%s has no column %q; add it there, or else rename or drop it, with col_map, ignore_cols or the script", l.name, l.shape.Columns[cell].Name)
}

func (l *layout) refuseStrays(image []sdk.Cell) error {
	for _, i := range l.strays {
		if image[i].Kind != sdk.Absent {
			return l.missingColumn(i)
		}
	}
	return nil
}

// verbatim reports whether the source's COPY data can be loaded with no look at it.
func (l *layout) verbatim() bool {
	return len(l.order) == len(l.cells) && len(l.cells) > 0 && !l.deferrable() &&
		!slices.ContainsFunc(l.cells, func(c cellLayout) bool { return !c.same })
}

func (l *layout) deferrable() bool {
	return slices.ContainsFunc(l.keys, func(k key) bool { return k.deferrable })
}

// unwritten names the table's columns that the shape lacks.
func (l *layout) unwritten() []string {
	var names []string
	for at, i := range l.places {
		if i < 0 {
			names = append(names, l.columns[at].Name)
		}
	}
	return names
}

// input returns the text that the server is to parse for a cell that holds data, or else bytes
// that are to be sent in hex.
func (l *layout) input(i int, cell sdk.Cell) (text []byte, hex bool, err error) {
	from, to := &l.shape.Columns[i], l.cells[i].to
	switch {
	case cell.Kind == sdk.Unchanged:
		return nil, false, sdk.Errorf(sdk.CodeData, "the source did not send the large value of column %q, so it cannot be inserted; set REPLICA IDENTITY FULL on the source's table", to.Name)
	case to.Type == sdk.TypeBytes:
		return cell.Data, cell.Kind != sdk.Text, nil
	case cell.Kind == sdk.Raw && (to.Charset != sqlASCII || from.Charset != sqlASCII):
		return nil, false, sdk.Errorf(sdk.CodeData, "column %q holds %s text that has no exact form in the target's encoding; correct it, or convert it in a script", to.Name, from.Charset)
	case cell.Kind == sdk.Text && !l.writer.anyBytes && !utf8.Valid(cell.Data):
		return nil, false, sdk.Errorf(sdk.CodeData, "column %q: the value is not UTF-8; a script cuts text with utf8.sub", to.Name)
	case cell.Kind == sdk.Value && from.Type == sdk.TypeBool && (to.Type == sdk.TypeText || to.Type == sdk.TypeJSON):
		if string(cell.Data) == "1" {
			return []byte("true"), false, nil
		}
		return []byte("false"), false, nil
	case cell.Kind == sdk.Text || !l.cells[i].same:
		if err = fit.Check(&to.Column, cell.Data); err == nil && cell.Kind == sdk.Value {
			err = fit.Converts(from.Type, &to.Column, cell.Data)
		}
		if err != nil {
			return nil, false, sdk.Errorf(sdk.CodeData, "column %q: the value %v", to.Name, err)
		}
		l.doubt(i, cell)
	}
	return cell.Data, false, nil
}

// inputString is input for a cell that goes into SQL.
func (l *layout) inputString(i int, cell sdk.Cell) (string, error) {
	text, hex, err := l.input(i, cell)
	if hex {
		text = appendHex([]byte(`\x`), text)
	}
	return string(text), err
}

func (l *layout) literal(i int, cell sdk.Cell) (string, error) {
	if cell.Kind == sdk.Null {
		return "NULL", nil
	}
	text, err := l.inputString(i, cell)
	return quoteText(text), err
}

// covers reports whether the image has a value for every column of the key.
func (l *layout) covers(k key, image []sdk.Cell) bool {
	for _, at := range k.columns {
		i := l.places[at]
		if i < 0 || image[i].Kind == sdk.Null || !image[i].Kind.Given() {
			return false
		}
	}
	return true
}

// equals is the condition that a column holds a value, and not merely one that its collation
// takes for it. value is SQL for a text.
func (c *column) equals(name, value string) string {
	value += "::" + c.base
	if !c.collatable {
		return name + " = " + value
	}
	return name + " = " + value + " AND " + name + `::text COLLATE "C" = ` + value + "::text"
}
