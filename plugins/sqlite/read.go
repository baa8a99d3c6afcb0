package sqlite

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/ncruces/go-sqlite3"

	"github.com/caisson-dts/caisson/sdk"
)

const (
	// rawCharset is the charset of text that claims to be UTF-8 and is not.
	rawCharset = "UTF-8"
	// maxShapes bounds the combinations of storage classes that are remembered, and so those in a batch.
	maxShapes = 128
)

var classTypes = [...]sdk.Type{sqlite3.INTEGER: sdk.TypeInt, sqlite3.FLOAT: sdk.TypeFloat, sqlite3.TEXT: sdk.TypeText, sqlite3.BLOB: sdk.TypeBytes}

// BeginSnapshot has nothing to do: the host's lock holds the file still.
func (*connector) BeginSnapshot(context.Context, sdk.SnapshotRequest) (sdk.Snapshot, error) {
	return sdk.Snapshot{}, nil
}

func (*connector) SealSnapshot(context.Context) error { return nil }

func (c *connector) PlanRead(_ context.Context, req sdk.PlanRequest) (sdk.ReadPlan, error) {
	plan := sdk.ReadPlan{Shape: sdk.Shape{Table: req.Table, Engine: engine}, Chunks: []string{"all"}}
	t, err := c.table(req.Table)
	if err != nil {
		return plan, err
	}
	kept := slices.Clone(t.columns)
	for _, name := range req.SkipColumns {
		skipped := t.byName[fold(name)]
		if skipped == nil {
			plan.UnknownColumns = append(plan.UnknownColumns, name)
		}
		kept = slices.DeleteFunc(kept, func(col *column) bool { return col == skipped })
	}
	if len(kept) == 0 {
		return plan, sdk.Errorf(sdk.CodeConfig, "[filter] ignore_cols leaves no column of %s", req.Table)
	}
	for _, col := range kept {
		plan.Shape.Columns = append(plan.Shape.Columns, col.Column)
	}
	for _, col := range t.identity().columns {
		plan.Shape.Key = append(plan.Shape.Key, slices.Index(kept, col))
	}
	if slices.Contains(plan.Shape.Key, -1) {
		plan.Shape.Key = nil
	}
	for _, k := range t.keys {
		var places []int
		for _, col := range k.columns {
			places = append(places, slices.Index(kept, col))
		}
		if !slices.Contains(places, -1) {
			plan.Unique = append(plan.Unique, places)
		}
	}
	keys, err := c.foreignKeys(t)
	if err != nil {
		return plan, err
	}
	for _, k := range keys {
		plan.References = append(plan.References, k.Parent)
	}
	stmt, err := c.selectRows(req.Selection, plan.Shape)
	if err != nil {
		return plan, err
	}
	return plan, classify(stmt.Close())
}

func (c *connector) selectRows(sel sdk.Selection, shape sdk.Shape) (*sqlite3.Stmt, error) {
	names := make([]string, len(shape.Columns))
	for i, col := range shape.Columns {
		names[i] = quote(col.Name)
	}
	// The table itself is read: an index may be stale, or in a collation that only its program has.
	sql := "SELECT " + strings.Join(names, ", ") + " FROM " + qualified(sel.Table.Name) + " NOT INDEXED"
	if sel.Where == "" {
		stmt, err := c.prepare(sql)
		if err != nil {
			return nil, fmt.Errorf("read %s: %w", sel.Table, err)
		}
		return stmt, nil
	}
	stmt, err := c.prepare(sql + " WHERE (" + sel.Where + "\n)")
	if err == nil && stmt.BindCount() > 0 {
		_ = stmt.Close()
		err = sdk.Errorf(sdk.CodeConfig, "it has a parameter, which would be NULL")
	}
	if err != nil {
		return nil, sdk.Errorf(sdk.CodeConfig, "[filter] where_conditions of %s: %v", sel.Table, err)
	}
	return stmt, nil
}

func (c *connector) Read(_ context.Context, req sdk.ReadRequest) (sdk.Cursor, error) {
	stmt, err := c.selectRows(req.Selection, req.Shape)
	if err != nil {
		return nil, err
	}
	n := len(req.Shape.Columns)
	cur := &cursor{c: c, stmt: stmt, plan: req.Shape, usual: make([]byte, n), classes: make([]byte, n), cells: make([]sdk.Cell, n), shapes: map[string]*sdk.Shape{}}
	for i, col := range req.Shape.Columns {
		cur.usual[i] = byte(max(slices.Index(classTypes[:], col.Type), int(sqlite3.INTEGER)))
	}
	return cur, nil
}

type cursor struct {
	c    *connector
	stmt *sqlite3.Stmt
	plan sdk.Shape
	// usual has the storage classes of the plan, which NULLs take, and classes those of the row.
	usual, classes []byte
	shapes         map[string]*sdk.Shape
	cells          []sdk.Cell
	buf            []byte
}

func (r *cursor) Next(ctx context.Context, out *sdk.BatchWriter) (bool, error) {
	defer r.c.watch(ctx)()
	for !out.Full() {
		if len(r.shapes) == maxShapes {
			clear(r.shapes)
			if out.Len() > 0 {
				break
			}
		}
		if !r.stmt.Step() {
			err := r.stmt.Err()
			_ = r.stmt.Close() // it repeats that error
			return err == nil, classify(err)
		}
		if err := r.decode(); err != nil {
			return false, err
		}
		out.Add(&sdk.Row{Shape: r.shape(), Op: sdk.Insert, After: r.cells})
	}
	return false, nil
}

func (r *cursor) decode() error {
	r.buf = r.buf[:0]
	for i := range r.cells {
		class, kind, start := r.stmt.ColumnType(i), sdk.Value, len(r.buf)
		r.classes[i] = byte(class)
		switch class {
		case sqlite3.NULL:
			kind, r.classes[i] = sdk.Null, r.usual[i]
		case sqlite3.INTEGER:
			r.buf = strconv.AppendInt(r.buf, r.stmt.ColumnInt64(i), 10)
		case sqlite3.FLOAT:
			r.buf = appendFloat(r.buf, r.stmt.ColumnFloat(i))
		default:
			// Text too is taken as it is stored, so that SQLite converts nothing.
			data, ok := r.stmt.ColumnRawBlob(i), true
			if limit := r.c.cfg.MaxRowBytes; limit > 0 && start+len(data) > limit {
				return sdk.Errorf(sdk.CodeLimit, "column %s takes a row of %s past the limit of %d bytes; raise it in [limits]", r.plan.Columns[i].Name, r.plan.Table, limit)
			}
			if class == sqlite3.TEXT && r.c.utf16 {
				r.buf, ok = appendUTF16(r.buf, data, r.c.bigEndian)
			} else {
				r.buf = append(r.buf, data...)
			}
			if !ok {
				return sdk.Errorf(sdk.CodeData, "column %s of %s has text that is not valid UTF-16: x'%.40x'", r.plan.Columns[i].Name, r.plan.Table, data)
			}
			if class == sqlite3.TEXT && !utf8.Valid(r.buf[start:]) {
				kind = sdk.Raw
			}
		}
		r.cells[i] = sdk.Cell{Kind: kind, Data: r.buf[start:]}
	}
	return classify(r.stmt.Err())
}

// shape returns the plan's shape with the types that the current row has.
func (r *cursor) shape() *sdk.Shape {
	if shape := r.shapes[string(r.classes)]; shape != nil {
		return shape
	}
	shape := r.plan
	shape.Columns = slices.Clone(shape.Columns)
	for i, class := range r.classes {
		shape.Columns[i] = withType(shape.Columns[i], classTypes[class])
	}
	r.shapes[string(r.classes)] = &shape
	return &shape
}

func appendFloat(buf []byte, f float64) []byte {
	switch {
	case math.IsInf(f, 1):
		return append(buf, "Infinity"...)
	case math.IsInf(f, -1):
		return append(buf, "-Infinity"...)
	}
	return strconv.AppendFloat(buf, f, 'g', -1, 64)
}

// appendUTF16 converts text to UTF-8. It is not ok if that would change it.
func appendUTF16(buf, data []byte, bigEndian bool) (_ []byte, ok bool) {
	var order binary.ByteOrder = binary.LittleEndian
	if bigEndian {
		order = binary.BigEndian
	}
	for ; len(data) >= 2; data = data[2:] {
		r := rune(order.Uint16(data))
		if utf16.IsSurrogate(r) {
			if data = data[2:]; len(data) < 2 {
				return buf, false
			}
			if r = utf16.DecodeRune(r, rune(order.Uint16(data))); r == utf8.RuneError {
				return buf, false
			}
		}
		buf = utf8.AppendRune(buf, r)
	}
	return buf, len(data) == 0
}
