package lua

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	glua "github.com/yuin/gopher-lua"

	"github.com/caisson-dts/caisson/sdk"
)

// maxColumns is the most that any supported engine allows in a table.
const maxColumns = 4096

// image is before or after. To a script it is a table, but it decodes a cell only when that is
// read, and keeps assignments apart from the cells.
type image struct {
	layout *layout
	cells  []sdk.Cell // empty if the row has no such image
	old    []sdk.Cell // the row's before, which may have the value of an unchanged cell

	edited   bool
	assigned []value // by position; Go's nil where the cell stands
	added    []addedColumn
	// misfitAt is where the script last assigned something that no column can hold.
	misfitAt string
}

type addedColumn struct {
	name  string
	value value
}

func (*image) Type() glua.LValueType { return glua.LTUserData }
func (im *image) String() string     { return fmt.Sprintf("table: %p", im) }

func (im *image) reset(lay *layout, cells, old []sdk.Cell) {
	if im.edited {
		clear(im.assigned)
		im.assigned, im.added, im.edited, im.misfitAt = im.assigned[:0], im.added[:0], false, ""
	}
	im.layout, im.cells, im.old = lay, cells, old
}

// cloneCells copies cells out of their batch, which is gone after the call.
func cloneCells(cells []sdk.Cell) []sdk.Cell {
	size := 0
	for _, c := range cells {
		size += len(c.Data)
	}
	data, clones := make([]byte, 0, size), slices.Clone(cells)
	for i, c := range cells {
		data = append(data, c.Data...)
		clones[i].Data = data[len(data)-len(c.Data):]
	}
	return clones
}

// known returns a cell, with the value from before in place of an unchanged one if that is there.
func (im *image) known(at int) sdk.Cell {
	if len(im.cells) == 0 {
		return sdk.Cell{Kind: sdk.Absent}
	}
	if im.cells[at].Kind == sdk.Unchanged && len(im.old) > 0 && (im.old[at].Kind == sdk.Value || im.old[at].Kind == sdk.Raw) {
		return im.old[at]
	}
	return im.cells[at]
}

func (im *image) assignedAt(at int) value {
	if len(im.assigned) == 0 {
		return nil
	}
	return im.assigned[at]
}

func (im *image) valueAt(l *state, at int) value {
	if v := im.assignedAt(at); v != nil {
		return v
	}
	v, ok := decode(im.layout.shape, at, im.known(at))
	if !ok {
		column := im.layout.shape.Columns[at]
		l.RaiseError("the source gave column %s a value that is no %s", column.Name, column.Type)
	}
	return v
}

func (im *image) addedAt(name string) int {
	return slices.IndexFunc(im.added, func(c addedColumn) bool { return c.name == name })
}

func (im *image) get(l *state, key value) value {
	name, ok := key.(str)
	if !ok {
		return glua.LNil
	}
	if at, ok := im.layout.positions[string(name)]; ok {
		return im.valueAt(l, at)
	}
	if at := im.addedAt(string(name)); at >= 0 {
		return im.added[at].value
	}
	return glua.LNil
}

func (im *image) set(l *state, key, v value) {
	name, ok := key.(str)
	if !ok || name == "" {
		l.RaiseError("a column's name must be a string that is not empty, not %s", clip(describe(key), 60))
	}
	if !storable(v) {
		im.misfitAt = where(l, 1)
	}
	if at, ok := im.layout.positions[string(name)]; ok {
		im.setAt(at, v)
		return
	}
	switch at := im.addedAt(string(name)); {
	case at >= 0:
		im.added[at].value = v
	case len(im.added) == maxColumns:
		l.RaiseError("a script can add at most %d columns to a row", maxColumns)
	case v != glua.LNil:
		im.added, im.edited = append(im.added, addedColumn{string(name), v}), true
	}
}

// setAt lets a cell stand when it is assigned its own value.
func (im *image) setAt(at int, v value) {
	if holds(im.layout.shape, at, im.known(at), v) {
		if len(im.assigned) > 0 {
			im.assigned[at] = nil
		}
		return
	}
	if len(im.assigned) == 0 {
		n := len(im.layout.shape.Columns)
		im.assigned = slices.Grow(im.assigned, n)[:n]
	}
	im.assigned[at], im.edited = v, true
}

// next goes through the columns in the table's order, and then through the added ones.
func (im *image) next(l *state, key value) (name, v value) {
	columns, from := im.layout.shape.Columns, 0
	if key != glua.LNil {
		last, _ := key.(str)
		if at, ok := im.layout.positions[string(last)]; ok {
			from = at + 1
		} else if from = len(columns) + im.addedAt(string(last)) + 1; from == len(columns) {
			l.RaiseError("invalid key to 'next'")
		}
	}
	for ; from < len(columns); from++ {
		if v := im.valueAt(l, from); v != glua.LNil {
			return str(columns[from].Name), v
		}
	}
	for _, c := range im.added[from-len(columns):] {
		if c.value != glua.LNil {
			return str(c.name), c.value
		}
	}
	return glua.LNil, glua.LNil
}

func indexedImage(l *state) *image {
	im, ok := l.Get(1).(*image)
	if !ok {
		l.RaiseError("attempt to index a value that is %s, with key '%s'", kindOf(l.Get(1)), clip(describe(l.Get(2)), 60))
	}
	return im
}

func indexImage(l *state) int { return give(l, indexedImage(l).get(l, l.Get(2))) }

func assignImage(l *state) int {
	indexedImage(l).set(l, l.Get(2), l.Get(3))
	return 0
}

func storable(v value) bool {
	switch v.(type) {
	case *glua.LTable, *glua.LFunction, *image:
		return false
	}
	return true
}

func decode(shape *sdk.Shape, at int, c sdk.Cell) (v value, ok bool) {
	column := &shape.Columns[at]
	switch c.Kind {
	case sdk.Absent:
		return glua.LNil, true
	case sdk.Null:
		return null, true
	case sdk.Unchanged:
		return unchanged, true
	case sdk.Raw:
		return rawText{string(c.Data), column.Charset}, true
	case sdk.Text:
		return str(c.Data), true
	case sdk.Value:
	}
	switch column.Type {
	case sdk.TypeInt:
		i, ok := decodeInteger(c.Data)
		return i.value(), ok
	case sdk.TypeFloat:
		f, err := strconv.ParseFloat(string(c.Data), 64)
		return float(f), err == nil
	case sdk.TypeBool:
		return glua.LBool(string(c.Data) == "1"), string(c.Data) == "1" || string(c.Data) == "0"
	case sdk.TypeBytes:
		return binary(c.Data), true
	case sdk.TypeInstant:
		if text := string(c.Data); shape.Engine == "postgres" && !strings.HasSuffix(text, "infinity") {
			moment, _ := strings.CutSuffix(text, " BC")
			return str(moment + "+00" + text[len(moment):]), true
		}
	default:
	}
	return str(c.Data), true
}

func decodeInteger(data []byte) (integer, bool) {
	negative := len(data) > 0 && data[0] == '-'
	if negative {
		data = data[1:]
	}
	abs, err := strconv.ParseUint(string(data), 10, 64)
	i, inRange := makeInteger(abs, negative)
	return i, inRange && err == nil
}

// holds reports whether reading the cell gives v.
func holds(shape *sdk.Shape, at int, c sdk.Cell, v value) bool {
	if c.Kind == sdk.Value {
		// These cases only save decoding the cell.
		switch t := shape.Columns[at].Type; {
		case t == sdk.TypeText:
			s, ok := v.(str)
			return ok && string(s) == string(c.Data)
		case t == sdk.TypeInt:
			n, isInteger := asInteger(v)
			i, ok := decodeInteger(c.Data)
			return isInteger && ok && i == n
		case isNil(v):
			return false
		}
	}
	held, ok := decode(shape, at, c)
	if f, isFloat := v.(float); isFloat {
		g, wasFloat := held.(float)
		return ok && wasFloat && math.Float64bits(float64(f)) == math.Float64bits(float64(g))
	}
	return ok && held == v
}

func asInteger(v value) (integer, bool) {
	if small, ok := v.(glua.LNumber); ok {
		return signed(int64(small)), true
	}
	i, ok := v.(integer)
	return i, ok
}
