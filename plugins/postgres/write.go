package postgres

import (
	"context"
	"fmt"
	"slices"

	"github.com/caisson-dts/caisson/sdk"
)

// writer is the state of a target connection.
type writer struct {
	*connector
	tables  map[sdk.TableName]*table
	layouts map[*sdk.Shape]*layout
	// replica is whether the account may take the replica role, once that is known.
	replica *bool
	// clashed is set while batches meet rows that are there already, so that trying without
	// replacing would be wasted.
	clashed bool
	spare   [][]byte
	// row is the place in the batch of the row at hand.
	row    int
	doubts map[doubt]*doubted
}

func (w *writer) table(name sdk.TableName) (*table, error) {
	if t, ok := w.tables[name]; ok {
		return t, nil
	}
	t, err := w.describe(name)
	if err == nil {
		w.tables[name] = t
	}
	return t, err
}

// mayBeReplica finds out by trying, as managed servers grant it in ways of their own.
// It must be called outside a transaction.
func (w *writer) mayBeReplica() (bool, error) {
	if w.replica == nil {
		err := w.exec("SELECT pg_catalog.set_config('session_replication_role', 'replica', true)")
		if err != nil && stateOf(err) != statePrivilege {
			return false, err
		}
		w.replica = new(err == nil)
	}
	return *w.replica, nil
}

func (c *connector) PrepareWrite(_ context.Context, req sdk.PrepareRequest) (plan sdk.WritePlan, err error) {
	w := &c.writer
	delete(w.tables, req.Shape.Table)
	l, err := w.layoutOf(&req.Shape)
	if err != nil {
		return plan, err
	}
	if at := slices.IndexFunc(l.cells, func(c cellLayout) bool { return c.to == nil }); at >= 0 {
		return plan, l.lacks(at)
	}
	replica, err := w.mayBeReplica()
	if err != nil {
		return plan, err
	}
	empty := "false"
	if l.readable {
		empty = "NOT EXISTS (SELECT FROM " + l.only() + ")"
	}
	results, err := c.queries(
		`SELECT `+empty+`, has_any_column_privilege(`+l.oid+`::oid, 'INSERT')`,
		`SELECT DISTINCT n.nspname, c.relname FROM pg_constraint k JOIN pg_class c ON c.oid = k.confrelid JOIN pg_namespace n ON n.oid = c.relnamespace
		WHERE k.conrelid = `+l.oid)
	if err != nil {
		return plan, fmt.Errorf("prepare %s: %w", l.name, err)
	}
	if !results[0].first().bool(1) {
		return plan, sdk.Errorf(sdk.CodePermission, "the account may not write to %s; GRANT INSERT, SELECT, UPDATE, DELETE on it", l.name)
	}
	plan = sdk.WritePlan{Empty: results[0].first().bool(0), Keyless: len(l.keys) == 0, AlwaysChecks: !replica}
	for _, r := range results[1] {
		plan.References = append(plan.References, sdk.TableName{Schema: r[0], Name: r[1]})
	}
	if l.verbatim() {
		accepted := c.formats(l.table, l.unwritten())
		if at := slices.IndexFunc(req.Formats, func(f string) bool { return slices.Contains(accepted, f) }); at >= 0 {
			plan.Format = req.Formats[at]
		}
	}
	return plan, nil
}

func (c *connector) Write(_ context.Context, rows *sdk.Batch, opts sdk.WriteOptions) (sdk.WriteResult, error) {
	a := application{writer: &c.writer, batch: rows, opts: opts}
	err := a.prepare()
	if err == nil {
		err = a.attempt()
	}
	if stateOf(err) == stateUniqueViolation && opts.Replace && !a.replacing {
		a.replacing = true
		err = a.attempt()
	}
	if err != nil {
		if sdk.AsError(err).Code == sdk.CodeConnection {
			return sdk.WriteResult{}, &sdk.Error{Code: sdk.CodeConnection, Retry: sdk.RetrySafe, Message: err.Error()}
		}
		return sdk.WriteResult{}, err
	}
	if err := c.exec("COMMIT"); err != nil {
		if sdk.AsError(err).Code == sdk.CodeConnection {
			return sdk.WriteResult{}, &sdk.Error{Code: sdk.CodeConnection, Retry: sdk.RetryUnknown, Message: "commit: " + err.Error()}
		}
		return sdk.WriteResult{}, fmt.Errorf("commit: %w", err)
	}
	c.writer.clashed = a.result.Replaced > 0
	return a.result, nil
}

// application is the writing of one batch.
type application struct {
	*writer
	batch *sdk.Batch
	opts  sdk.WriteOptions
	// muted is set when the replica role silences foreign keys and ordinary triggers.
	muted bool
	// replacing makes inserts clear their way first.
	replacing bool
	// opening is SQL to be sent before the next statement.
	opening string
	runs    []*run
	last    *run
	changes []change
	result  sdk.WriteResult
}

func (a *application) prepare() (err error) {
	if a.opts.SkipForeignKeys {
		if a.muted, err = a.mayBeReplica(); err != nil {
			return err
		}
	}
	a.replacing = a.opts.Replace && a.clashed
	for _, shape := range a.batch.Shapes() {
		l, err := a.layoutOf(shape)
		if err != nil {
			return err
		}
		// The replica role also silences the check of a deferrable key, so look for clashes ourselves.
		a.replacing = a.replacing || a.muted && l.deferrable()
		a.warnOfTriggers(l.table)
	}
	return nil
}

func (a *application) warnOfTriggers(t *table) {
	firing := t.triggers
	if a.muted {
		firing = t.replicaTriggers
	}
	if firing != "" {
		a.host.Log(sdk.LevelWarn, fmt.Sprintf("triggers of %s fire on the rows written, and may change them: %s", t.name, firing))
		t.triggers, t.replicaTriggers = "", ""
	}
}

// attempt applies the batch in a transaction, which it leaves open unless it fails.
func (a *application) attempt() error {
	a.result, a.runs, a.changes, a.opening = sdk.WriteResult{}, nil, nil, "BEGIN; "
	if a.muted {
		a.opening += "SET LOCAL session_replication_role = replica; "
	}
	a.last, a.doubts = nil, map[doubt]*doubted{}
	err := a.apply()
	if err == nil {
		err = a.verify()
	}
	if err == nil && a.result.Replaced > 0 && !a.opts.Replace {
		err = sdk.Errorf(sdk.CodeConflict, "%d rows have a key that the target holds already", a.result.Replaced)
	}
	if err != nil && a.opening == "" {
		_ = a.exec("ROLLBACK") // a lost connection rolls back too
	}
	return err
}

func (a *application) opened(sql string) string {
	sql, a.opening = a.opening+sql, ""
	return sql
}

func (a *application) apply() error {
	if format, data := a.batch.Opaque(); format != "" {
		return a.copyOpaque(format, data)
	}
	var l *layout
	a.batch.Rewind()
	for number := 0; a.batch.Next(); number++ {
		a.row = number
		row := a.batch.Row()
		var err error
		if l == nil || l.shape != row.Shape {
			if l, err = a.layoutOf(row.Shape); err != nil {
				return err
			}
		}
		if row.Op == sdk.Insert {
			err = a.addInsert(l, row, number)
		} else {
			err = a.addChange(l, row, number)
		}
		if err != nil {
			return err
		}
	}
	if err := a.batch.Err(); err != nil {
		return err
	}
	if err := a.flushRuns(); err != nil {
		return err
	}
	return a.flushChanges()
}

// blame names the batch's row of that number in an error.
func (a *application) blame(number int, err error) error {
	a.batch.Rewind()
	for range number + 1 {
		if !a.batch.Next() {
			return err
		}
	}
	return rowError(a.batch.Row(), err)
}

func rowError(row *sdk.Row, err error) error {
	return fmt.Errorf("row %s of %s: %w", row.KeyString(), row.Shape.Table, err)
}
