package postgres

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/caisson-dts/caisson/plugins/internal/merge"
	"github.com/caisson-dts/caisson/plugins/internal/survey"
	"github.com/caisson-dts/caisson/sdk"
)

// writer is the state of a target connection.
type writer struct {
	*connector
	tables  map[sdk.TableName]*table
	layouts map[*sdk.Shape]*layout
	ties    map[*table]*ties
	// held is set while a transaction is open between two writes.
	held bool
	// replica is whether the account may take the replica role, once that is known.
	replica *bool
	// clashed is set while batches meet rows that are there already, so that trying without
	// replacing would be wasted.
	clashed bool
	spare   [][]byte
	// rest, restCells and parameters are buffers for merging.
	rest       []merge.Row
	restCells  []sdk.Cell
	parameters []byte
	// row is the place in the batch of the row at hand.
	row    int
	doubts map[doubt]*doubted
}

func (w *writer) forgetTable(name sdk.TableName) {
	if t, ok := w.tables[name]; ok {
		delete(w.tables, name)
		delete(w.ties, t)
		maps.DeleteFunc(w.layouts, func(_ *sdk.Shape, l *layout) bool { return l.table == t })
	}
}

// forgetAll also readies a new writer.
func (w *writer) forgetAll() {
	w.survey = survey.Cache[*table]{}
	w.tables, w.layouts, w.ties = map[sdk.TableName]*table{}, map[*sdk.Shape]*layout{}, map[*table]*ties{}
}

func (w *writer) table(name sdk.TableName) (*table, error) {
	if t, ok := w.tables[name]; ok {
		return t, nil
	}
	t, err := w.loadNext(name)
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
	w.forgetTable(req.Shape.Table)
	l, err := w.layoutOf(&req.Shape)
	if err != nil {
		return plan, err
	}
	if at := slices.IndexFunc(l.cells, func(c cellLayout) bool { return c.to == nil }); at >= 0 {
		return plan, l.missingColumn(at)
	}
	replica, err := w.mayBeReplica()
	if err != nil {
		return plan, err
	}
	if !l.insertable {
		return plan, sdk.Errorf(sdk.CodePermission, "the account may not write to %s; GRANT INSERT, SELECT, UPDATE, DELETE on it", l.name)
	}
	var first records
	if l.readable {
		if first, err = c.query("SELECT 1 FROM " + l.only() + " LIMIT 1"); err != nil {
			return plan, fmt.Errorf("prepare %s: %w", l.name, err)
		}
	}
	tied, err := w.tiesOf(l.table)
	if err != nil {
		return plan, err
	}
	plan = sdk.WritePlan{Empty: l.readable && len(first) == 0, Keyless: len(l.keys) == 0, AlwaysChecks: !replica, Triggers: tied.firing(replica)}
	if plan.References, err = c.references(l.table); err != nil {
		return plan, err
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
	if err := a.write(); err != nil {
		a.held = false
		_ = c.exec("ROLLBACK") // a lost connection rolls back too
		return sdk.WriteResult{}, retried(err, sdk.RetrySafe)
	}
	if a.held = opts.Hold; !a.held {
		if err := c.exec("COMMIT"); err != nil {
			return sdk.WriteResult{}, retried(fmt.Errorf("commit: %w", err), sdk.RetryUnknown)
		}
	}
	a.clashed = a.result.Replaced > 0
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
	// unmerged is set once merging has failed.
	unmerged bool
	attempts int
	// opening is SQL to be sent before the next statement.
	opening string
	runs    []*run
	last    *run
	changes []change
	result  sdk.WriteResult
}

func (a *application) prepare() error {
	replica, err := a.mayBeReplica()
	if err != nil {
		return err
	}
	a.muted = replica && a.opts.SkipForeignKeys
	a.replacing = a.opts.Replace && a.clashed
	for _, shape := range a.batch.Shapes() {
		l, err := a.layoutOf(shape)
		if err != nil {
			return err
		}
		// The check of a deferrable key comes late, and the replica role silences it, so look for clashes ourselves.
		a.replacing = a.replacing || (a.muted || a.opts.Replace) && l.deferrable()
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
		a.cfg.Host.Log(sdk.LevelWarn, fmt.Sprintf("triggers of %s fire on the rows written, and may change them: %s", t.name, firing))
		t.triggers, t.replicaTriggers = "", ""
	}
}

// write does all but commit, and leaves a transaction open.
func (a *application) write() error {
	if err := a.prepare(); err != nil {
		return err
	}
	if !a.held {
		if a.opening = "BEGIN; "; a.muted {
			a.opening += asReplica
		}
	}
	if err := a.clear(); err != nil {
		return err
	}
	if a.batch.Len() > 0 {
		if err := a.writeRows(); err != nil {
			return err
		}
	}
	if a.opts.State != nil {
		if err := a.exec(a.opened(stateSQL(a.opts.State))); err != nil {
			return fmt.Errorf("save the task's state in %s: %w", a.opts.State.Table, err)
		}
	}
	if a.opening == "" {
		return nil
	}
	return a.exec(a.opened(""))
}

func (a *application) writeRows() error {
	a.discard()
	if a.opts.Replace && !a.replacing {
		clashed := func(err error) bool { return stateOf(err) == stateUniqueViolation }
		if undone, err := a.tentatively(a.apply, clashed); !undone {
			return err
		}
		a.replacing = true
	}
	if err := a.apply(); err != nil {
		return err
	}
	if err := a.settle(); err != nil {
		return err
	}
	if a.result.Replaced > 0 && !a.opts.Replace {
		return sdk.Errorf(sdk.CodeConflict, "%d rows have a key that the target holds already", a.result.Replaced)
	}
	return nil
}

// tentatively makes an attempt, and undoes just that if it fails in a way that another may not.
// No row may be waiting.
func (a *application) tentatively(apply func() error, curable func(error) bool) (undone bool, err error) {
	// Attempts nest, and an inner one that fails for good leaves its savepoint behind.
	a.attempts++
	savepoint, before := "attempt"+strconv.Itoa(a.attempts), a.result
	if err := a.exec(a.opened("SAVEPOINT " + savepoint)); err != nil {
		return false, err
	}
	if err = apply(); err == nil {
		err = a.settle()
	}
	if err == nil {
		a.opening += "RELEASE " + savepoint + "; "
		return false, nil
	}
	if !curable(err) {
		return false, err
	}
	a.discard()
	a.result, a.opening = before, ""
	err = a.exec("ROLLBACK TO " + savepoint + "; RELEASE " + savepoint)
	return err == nil, err
}

// settle sends and verifies the rows that are waiting.
func (a *application) settle() error {
	err := a.drain()
	if err == nil {
		err = a.verify()
	}
	a.discard()
	return err
}

func (a *application) discard() {
	a.runs, a.changes, a.last, a.doubts = nil, nil, nil, map[doubt]*doubted{}
}

func (a *application) opened(sql string) string {
	sql, a.opening = a.opening+sql, ""
	return sql
}

func (a *application) apply() error {
	if format, data := a.batch.Opaque(); format != "" {
		return a.copyOpaque(format, data)
	}
	if a.addWhole() {
		return nil
	}
	var l *layout
	a.batch.Rewind()
	for number := 0; a.batch.Next(); number++ {
		a.row = number
		row := a.batch.Row()
		if row.Op != sdk.Insert {
			return a.applyRest(number)
		}
		var err error
		if l == nil || l.shape != row.Shape {
			if l, err = a.layoutOf(row.Shape); err != nil {
				return err
			}
		}
		if err := a.addInsert(l, row, number); err != nil {
			return err
		}
	}
	return a.batch.Err()
}

// drain sends the rows that are waiting.
func (a *application) drain() error {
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
