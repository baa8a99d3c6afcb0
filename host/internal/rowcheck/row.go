package rowcheck

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"slices"
	"strconv"
	"sync"

	"github.com/caisson-dts/caisson/host/internal/convert"
	"github.com/caisson-dts/caisson/sdk"
)

// view lays the rows of one shape out as their unit's columns.
type view struct {
	*unit
	id int
	// places has, for each of the unit's columns, that of the cell, or -1.
	places []int
	// laid is the shape with its columns in the unit's places.
	laid *sdk.Shape
	// retyped is set if a column has another type than the unit's, as a value of SQLite may.
	retyped bool
}

// cell takes cells in the order of the view's own shape.
func (v *view) cell(cells []sdk.Cell, at int) sdk.Cell {
	if v.places[at] < 0 {
		return sdk.Cell{Kind: sdk.Absent}
	}
	return cells[v.places[at]]
}

// appendKey writes what pairs a row with its counterpart.
func (v *view) appendKey(dst []byte, cells []sdk.Cell) []byte {
	for _, at := range v.identity(v, cells) {
		cell, c := v.cell(cells, at), &v.laid.Columns[at]
		if c.Padded {
			cell.Data = bytes.TrimRight(cell.Data, " ")
		} else if c.Type == sdk.TypeFloat && !v.spelled { // the logs spell floats their own way
			if value, err := strconv.ParseFloat(string(cell.Data), 64); err == nil {
				cell.Data = strconv.AppendFloat(nil, value, 'g', -1, 64)
			}
		}
		if cell.Kind == sdk.Null {
			dst = append(dst, 0)
		} else {
			dst = append(binary.AppendUvarint(dst, uint64(len(cell.Data))+1), cell.Data...)
		}
	}
	return dst
}

// appendValues writes what must be equal in a pair.
func (v *view) appendValues(dst []byte, cells []sdk.Cell) []byte {
	dst = binary.LittleEndian.AppendUint32(dst, uint32(v.number))
	for _, at := range v.compared {
		cell := v.cell(cells, at)
		dst = append(binary.LittleEndian.AppendUint32(dst, uint32(cell.Kind)<<29|uint32(len(cell.Data))), cell.Data...)
		if c := &v.laid.Columns[at]; cell.Kind == sdk.Raw {
			dst = append(append(dst, c.Charset...), 0)
		} else if v.retyped && cell.Kind == sdk.Value && c.Type != v.shape.Columns[at].Type {
			dst = append(append(dst, 0xff, 0xff, 0xff, 0xff), c.Type...)
		}
	}
	return dst
}

// row is a row in its unit's places.
type row struct {
	*view
	cells []sdk.Cell
}

// codec stores rows and findings as bytes that refer to its views.
type codec struct {
	mu    sync.Mutex
	views []*view
	known map[viewName]*view
}

type viewName struct {
	*unit
	shape string
}

func (c *codec) view(u *unit, shape *sdk.Shape) *view {
	text, _ := json.Marshal(shape) // it came as JSON
	c.mu.Lock()
	defer c.mu.Unlock()
	if v := c.known[viewName{u, string(text)}]; v != nil {
		return v
	}
	v := &view{unit: u, id: len(c.views), places: slices.Repeat([]int{-1}, len(u.shape.Columns))}
	v.laid = &sdk.Shape{Table: u.shape.Table, Origin: shape.Origin, Engine: shape.Engine, Columns: slices.Clone(u.shape.Columns), Key: u.key}
	for i, column := range shape.Columns {
		if at := convert.Find(u.shape.Columns, column.Name); at >= 0 {
			v.places[at], v.laid.Columns[at] = i, column
			declaredAlike := u.typical.Engine == u.shape.Engine && column.Native == u.shape.Columns[at].Native
			v.retyped = v.retyped || (!u.spelled || declaredAlike) && column.Type != u.shape.Columns[at].Type
		}
	}
	if c.known == nil {
		c.known = map[viewName]*view{}
	}
	c.known[viewName{u, string(text)}], c.views = v, append(c.views, v)
	return v
}

// adopt returns another codec's view as one of this.
func (c *codec) adopt(foreign *view) *view {
	v := *foreign
	v.id, c.views = len(c.views), append(c.views, &v)
	return &v
}

// appendRow stores cells that are in the order of the view's own shape.
func (v *view) appendRow(dst []byte, cells []sdk.Cell) []byte {
	dst = binary.AppendUvarint(dst, uint64(v.id)+1)
	for at := range v.places {
		dst = appendCell(dst, v.cell(cells, at))
	}
	return dst
}

func appendCell(dst []byte, cell sdk.Cell) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(cell.Data))<<3|uint64(cell.Kind)), cell.Data...)
}

// append stores a row, which may be nil.
func (r *row) append(dst []byte) []byte {
	if r == nil {
		return append(dst, 0)
	}
	dst = binary.AppendUvarint(dst, uint64(r.id)+1)
	for _, cell := range r.cells {
		dst = appendCell(dst, cell)
	}
	return dst
}

// decodeRow points into data.
func (c *codec) decodeRow(data []byte) (_ *row, rest []byte) {
	id, n := binary.Uvarint(data)
	if data = data[n:]; id == 0 {
		return nil, data
	}
	r := &row{view: c.views[id-1]}
	r.cells = make([]sdk.Cell, len(r.places))
	for i := range r.cells {
		head, n := binary.Uvarint(data)
		end := n + int(head>>3)
		r.cells[i], data = sdk.Cell{Kind: sdk.Kind(head & 7), Data: data[n:end:end]}, data[end:]
	}
	return r, data
}

// finding is a row that one side lacks, or a pair that differs.
type finding struct {
	want, have *row
	mismatches []sdk.Mismatch
	// stale marks a row that the target has although a change deleted it.
	stale bool
}

// either is the source's row if there is one.
func (f *finding) either() *row { return cmp.Or(f.want, f.have) }

func (f *finding) encode() []byte {
	text, _ := json.Marshal(f.mismatches) // numbers and strings always encode
	return append(f.have.append(f.want.append(nil)), text...)
}

func (c *codec) decodeFinding(data []byte) *finding {
	f := new(finding)
	f.want, data = c.decodeRow(data)
	f.have, data = c.decodeRow(data)
	_ = json.Unmarshal(data, &f.mismatches) // encode wrote it
	return f
}
