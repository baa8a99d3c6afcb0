package sqlite

import (
	"context"
	"fmt"
	"slices"

	"github.com/ncruces/go-sqlite3"

	"github.com/caisson-dts/caisson/sdk"
)

// maxStatements bounds the prepared statements that are kept.
const maxStatements = 64

func (c *connector) PrepareWrite(_ context.Context, req sdk.PrepareRequest) (sdk.WritePlan, error) {
	t, err := c.table(req.Shape.Table)
	if err != nil {
		return sdk.WritePlan{}, err
	}
	for _, col := range req.Shape.Columns {
		if t.byName[fold(col.Name)] == nil {
			return sdk.WritePlan{}, missingColumn(t, col.Name)
		}
	}
	first, err := c.query("SELECT 1 FROM " + quoteTable(t.name) + " LIMIT 1")
	if err != nil {
		return sdk.WritePlan{}, err
	}
	plan := sdk.WritePlan{Empty: len(first) == 0, Keyless: !t.hasUnique}
	plan.References, err = c.references(t)
	return plan, err
}

// writer applies one batch. Parameter n of its statements is values[n-1], for columns[n-1].
type writer struct {
	*connector
	*layout
	layouts map[*sdk.Shape]*layout
	columns []*column
	values  []value
	replace bool
	result  sdk.WriteResult
}

func (c *connector) Write(ctx context.Context, rows *sdk.Batch, opts sdk.WriteOptions) (sdk.WriteResult, error) {
	defer c.rollBack()
	defer c.watch(ctx)()
	if _, err := c.db.Config(sqlite3.DBCONFIG_ENABLE_FKEY, !opts.SkipForeignKeys); err != nil {
		return sdk.WriteResult{}, classify(err)
	}
	// Within a batch, a row may come before the row that it refers to.
	if err := c.exec("BEGIN IMMEDIATE; PRAGMA defer_foreign_keys=ON"); err != nil {
		return sdk.WriteResult{}, err
	}
	w := &writer{connector: c, layouts: map[*sdk.Shape]*layout{}, replace: opts.Replace}
	for rows.Next() {
		if err := w.apply(rows.Row()); err != nil {
			return sdk.WriteResult{}, fmt.Errorf("%s %s, row %s: %w", rows.Row().Op, rows.Row().Shape.Table, rows.Row().KeyString(), classify(err))
		}
		w.result.Rows++
	}
	if err := rows.Err(); err != nil {
		return sdk.WriteResult{}, err
	}
	if err := c.exec("COMMIT"); err != nil {
		return sdk.WriteResult{}, fmt.Errorf("commit: %w", err)
	}
	return w.result, nil
}

func (w *writer) apply(row *sdk.Row) error {
	if w.layout = w.layouts[row.Shape]; w.layout == nil {
		t, err := w.connector.table(row.Shape.Table)
		if err != nil {
			return err
		}
		w.layout = &layout{table: t}
		for _, col := range row.Shape.Columns {
			target := t.byName[fold(col.Name)]
			if target != nil && slices.Contains(w.targets, target) {
				return sdk.Errorf(sdk.CodeData, "two of its columns lead to %q, as SQLite ignores case in names; rename one", target.Name)
			}
			w.targets = append(w.targets, target)
		}
		w.layouts[row.Shape] = w.layout
	}
	w.columns, w.values = w.columns[:0], w.values[:0]
	if row.Op == sdk.Insert {
		return w.insert(row)
	}
	return w.change(row)
}

// add makes the cell of a row's column the next parameter.
func (w *writer) add(shape *sdk.Shape, i int, cell sdk.Cell) error {
	to := w.targets[i]
	if to == nil {
		return missingColumn(w.layout.table, shape.Columns[i].Name)
	}
	v, err := w.encode(cell, &shape.Columns[i], to)
	if err != nil {
		return sdk.Errorf(sdk.CodeData, "column %s: the value %v", to.Name, err)
	}
	w.columns, w.values = append(w.columns, to), append(w.values, v)
	return nil
}

// addAfter adds the cells that an insert or update writes.
func (w *writer) addAfter(row *sdk.Row) error {
	for i, cell := range row.After {
		if cell.Kind == sdk.Absent || cell.Kind == sdk.Unchanged && row.Op == sdk.Update || w.targets[i] != nil && w.targets[i].Generated {
			continue
		}
		if err := w.add(row.Shape, i, cell); err != nil {
			return err
		}
	}
	return nil
}

// run executes a statement with the current values, and reports whether it gave a row.
func (w *writer) run(sql string) (found bool, err error) {
	stmt := w.statements[sql]
	if stmt == nil {
		if len(w.statements) == maxStatements {
			for _, old := range w.statements {
				_ = old.Close() // it was reset after its last use
			}
			clear(w.statements)
		}
		if stmt, err = w.prepare(sql); err != nil {
			return false, err
		}
		w.statements[sql] = stmt
	}
	for i := range stmt.BindCount() {
		if err := w.values[i].bind(stmt, i+1); err != nil {
			return false, err
		}
	}
	found = stmt.Step()
	err = stmt.Err()
	_ = stmt.Reset() // it repeats that error
	return found, err
}
