package lua

import (
	"cmp"
	"fmt"
	"slices"
	"unicode/utf8"

	glua "github.com/yuin/gopher-lua"

	"github.com/caisson-dts/caisson/sdk"
)

// rowWriter holds the buffers for a row that the script changed.
type rowWriter struct {
	row     sdk.Row
	changes reshaping
	data    []byte
}

// side is one image on its way out. Its image is nil if the operation does not use it.
type side struct {
	name  string
	image *image
	cells *[]sdk.Cell
}

// outCell is a cell with the column that it needs.
type outCell struct {
	sdk.Cell
	typ      sdk.Type // of a Value
	charset  string   // of a Raw
	assigned bool
}

// write writes the row as the script left it.
func (p *processor) write(in *sdk.Row, lay *layout, out *sdk.BatchWriter) error {
	w := &p.writer
	op, err := p.operation()
	if err != nil || op == 0 {
		return err
	}
	w.row.Op, w.row.Marks, w.row.Before, w.row.After = op, in.Marks, w.row.Before[:0], w.row.After[:0]
	w.changes, w.data = reshaping{table: lay.shape.Table, columns: w.changes.columns[:0]}, w.data[:0]
	if p.row.schema != lay.schema || p.row.table != lay.table {
		if w.changes.table, err = p.tableName(); err != nil {
			return err
		}
	}
	before, after := side{name: "before", cells: &w.row.Before}, side{name: "after", cells: &w.row.After}
	if op != sdk.Insert {
		if err := p.takeImage(&before, p.row.before, p.before); err != nil {
			return err
		}
	}
	if op != sdk.Delete {
		if err := p.takeImage(&after, p.row.after, p.after); err != nil {
			return err
		}
	}
	if err := p.writeColumns(lay, in.Op != op, &before, &after); err != nil {
		return err
	}
	for _, s := range [...]*side{&before, &after} {
		if s.image != nil && !slices.ContainsFunc(*s.cells, func(c sdk.Cell) bool { return c.Kind != sdk.Absent }) {
			return fmt.Errorf(`%s: row_type is %q, but %s is empty; fill it, or set row_type = "" to drop the row`, p.name, op, s.name)
		}
	}
	identity := w.row.Before
	if op == sdk.Insert {
		identity = w.row.After
	}
	w.changes.keyless = slices.ContainsFunc(lay.shape.Key, func(at int) bool { return identity[at].Kind == sdk.Absent })
	w.row.Shape = p.layouts.variant(lay, &w.changes)
	out.Add(&w.row)
	return nil
}

// operation returns 0 for a row that is filtered out.
func (p *processor) operation() (sdk.Op, error) {
	switch word, ok := p.row.rowType.(str); {
	case word == "insert":
		return sdk.Insert, nil
	case word == "update":
		return sdk.Update, nil
	case word == "delete":
		return sdk.Delete, nil
	case word == "" && ok:
		return 0, nil
	}
	return 0, fmt.Errorf(`%s: row_type must be "insert", "update", "delete" or "", not %s`, p.name, clip(describe(p.row.rowType), 60))
}

func isName(s string) bool { return s != "" && utf8.ValidString(s) }

func (p *processor) tableName() (sdk.TableName, error) {
	schema, _ := p.row.schema.(str)
	table, _ := p.row.table.(str)
	if !isName(string(schema)) || !isName(string(table)) {
		return sdk.TableName{}, fmt.Errorf("%s: schema and tb must be UTF-8 strings that are not empty, not %s and %s",
			p.name, kindOf(p.row.schema), kindOf(p.row.table))
	}
	return sdk.TableName{Schema: string(schema), Name: string(table)}, nil
}

// takeImage reads a global, in which the script may have put a table or an earlier row.
func (p *processor) takeImage(s *side, global value, given *image) error {
	if im, ok := global.(*image); ok && im.layout == given.layout {
		s.image = im
		return nil
	}
	if typeOf(global) != "table" {
		return fmt.Errorf("%s: %s must be a table, not %s", p.name, s.name, kindOf(global))
	}
	s.image = &image{layout: given.layout, cells: given.cells, old: given.old}
	for at := range given.layout.shape.Columns {
		s.image.setAt(at, glua.LNil)
	}
	for name, v := next(p.state, global, glua.LNil); name != glua.LNil; name, v = next(p.state, global, name) {
		s.image.set(p.state, name, v)
	}
	return nil
}

func (p *processor) writeColumns(lay *layout, newOp bool, before, after *side) error {
	sides := [...]*side{before, after}
	for _, s := range sides {
		if s.image == nil {
			continue
		}
		*s.cells = append(*s.cells, s.image.cells...)
		for len(*s.cells) < len(lay.shape.Columns) {
			*s.cells = append(*s.cells, sdk.Cell{Kind: sdk.Absent})
		}
	}
	for at := range lay.shape.Columns {
		var values [2]value
		for i, s := range sides {
			if s.image != nil {
				values[i] = s.image.assignedAt(at)
			}
		}
		if values[0] != nil || values[1] != nil || newOp {
			if err := p.writeColumn(lay.shape, at, lay.shape.Columns[at].Name, sides, values); err != nil {
				return err
			}
		}
	}
	return p.writeAdded(lay.shape, sides)
}

func (p *processor) writeAdded(shape *sdk.Shape, sides [2]*side) error {
	at := len(shape.Columns)
	for i, s := range sides {
		if s.image == nil {
			continue
		}
		for _, c := range s.image.added {
			values := [2]value{glua.LNil, glua.LNil}
			values[i] = c.value
			if other := sides[1-i].image; other != nil {
				values[1-i] = other.get(p.state, str(c.name))
			}
			if c.value == glua.LNil || i == 1 && values[0] != glua.LNil {
				continue
			}
			if !isName(c.name) {
				return fmt.Errorf("%s: the name of column %q is not UTF-8", p.name, clip(c.name, 60))
			}
			for _, s := range sides {
				if s.image != nil {
					*s.cells = append(*s.cells, sdk.Cell{})
				}
			}
			if err := p.writeColumn(shape, at, c.name, sides, values); err != nil {
				return err
			}
			at++
		}
	}
	return nil
}

// writeColumn sets one column's cells, and notes the column that they need. A value is Go's nil
// where the source's cell stands.
func (p *processor) writeColumn(shape *sdk.Shape, at int, name string, sides [2]*side, values [2]value) error {
	w := &p.writer
	cells := [2]outCell{{Cell: sdk.Cell{Kind: sdk.Absent}}, {Cell: sdk.Cell{Kind: sdk.Absent}}}
	for i, s := range sides {
		switch v := values[i]; {
		case s.image == nil:
		case v == nil:
			cells[i] = sourceCell(&shape.Columns[at], (*s.cells)[at])
			if w.row.Op == sdk.Insert {
				cells[i] = sourceCell(&shape.Columns[at], s.image.known(at))
			}
		case storable(v):
			cells[i] = w.encode(v)
		case i == 0 && len(shape.Key) > 0 && !slices.Contains(shape.Key, at):
			// Of before, only the key is written.
		default:
			return fmt.Errorf("%s %s.%s is a %s, which no column can hold; json.encode makes text of a table",
				cmp.Or(s.image.misfitAt, p.name+":"), s.name, name, kindOf(v))
		}
	}
	if cells[1].Kind == sdk.Unchanged && w.row.Op == sdk.Insert {
		return fmt.Errorf("%s: after.%s is UNCHANGED, so an insert would lose its value; assign one, or give the table REPLICA IDENTITY FULL", p.name, name)
	}
	if cells[0].Kind == sdk.Raw && cells[1].Kind == sdk.Raw && cells[0].charset != cells[1].charset {
		return fmt.Errorf("%s: before.%s is %s text and after.%[2]s is %[4]s text; assign both or neither", p.name, name, cells[0].charset, cells[1].charset)
	}
	w.retype(shape, at, name, &cells)
	for i, s := range sides {
		if s.image != nil {
			(*s.cells)[at] = cells[i].Cell
		}
	}
	return nil
}

func sourceCell(column *sdk.Column, c sdk.Cell) outCell {
	out := outCell{Cell: c}
	if c.Kind == sdk.Value {
		out.typ = column.Type
	} else if c.Kind == sdk.Raw {
		out.charset = column.Charset
	}
	return out
}

// retype chooses the one column that both images share. Where their types differ, one cell
// becomes Text, which stands in any column: never bytes, and by preference an assigned one.
func (w *rowWriter) retype(shape *sdk.Shape, at int, name string, cells *[2]outCell) {
	before, after := &cells[0], &cells[1]
	if before.typ != "" && after.typ != "" && before.typ != after.typ {
		yields := before
		if before.typ == sdk.TypeBytes || !before.assigned && after.typ != sdk.TypeBytes {
			yields = after
		}
		yields.Kind, yields.typ = sdk.Text, ""
	}
	column := newColumn{at: at, name: name, typ: cmp.Or(after.typ, before.typ), charset: cmp.Or(after.charset, before.charset)}
	var retyped, texted, nulled bool
	for _, c := range cells {
		retyped = retyped || c.assigned && (c.Kind == sdk.Value || c.Kind == sdk.Raw)
		texted = texted || c.assigned && c.Kind == sdk.Text
		nulled = nulled || c.assigned && c.Kind == sdk.Null
	}
	switch {
	case retyped, texted && column.typ == "", at >= len(shape.Columns):
		column.typ = cmp.Or(column.typ, sdk.TypeText)
	case nulled && shape.Columns[at].NotNull:
		column.typ = ""
	default:
		return
	}
	w.changes.columns = append(w.changes.columns, column)
}

// encode takes a storable value.
func (w *rowWriter) encode(v value) outCell {
	start := len(w.data)
	c := outCell{assigned: true}
	switch v := v.(type) {
	case str:
		c.Kind, w.data = sdk.Text, append(w.data, v...)
	case numeral:
		c.Kind, w.data = sdk.Text, append(w.data, v...)
	case glua.LNumber, integer:
		i, _ := asInteger(v)
		c.typ, w.data = sdk.TypeInt, i.append(w.data)
	case float:
		c.typ, w.data = sdk.TypeFloat, v.appendExact(w.data)
	case glua.LBool:
		c.typ, w.data = sdk.TypeBool, append(w.data, '0')
		if v {
			w.data[start] = '1'
		}
	case binary:
		c.typ, w.data = sdk.TypeBytes, append(w.data, v...)
	case rawText:
		c.Kind, c.charset, w.data = sdk.Raw, v.charset, append(w.data, v.data...)
	case marker:
		if c.Kind = sdk.Null; v == unchanged {
			c.Kind = sdk.Unchanged
		}
	default:
		c.Kind = sdk.Absent
	}
	c.Data = w.data[start:]
	return c
}
