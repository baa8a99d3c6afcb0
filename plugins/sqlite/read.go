package sqlite

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/caisson-dts/caisson/sdk"
)

const (
	// rawCharset is the charset of text that claims to be UTF-8 and is not.
	rawCharset = "UTF-8"
	// maxShapes bounds the combinations of storage classes that are remembered, and so those in a batch.
	maxShapes = 128
)

func (c *connector) selectRows(sel sdk.Selection, shape sdk.Shape) (*sqlite3.Stmt, error) {
	names := make([]string, len(shape.Columns))
	for i, col := range shape.Columns {
		names[i] = quoteName(col.Name)
	}
	// The table itself is read: an index may be stale, or in a collation that only its program has.
	sql := "SELECT " + strings.Join(names, ", ") + " FROM " + quoteTable(sel.Table.Name) + " NOT INDEXED"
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
