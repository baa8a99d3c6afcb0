package mysql

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/caisson-dts/caisson/plugins/internal/merge"
	"github.com/caisson-dts/caisson/plugins/mysql/internal/wire"
	"github.com/caisson-dts/caisson/sdk"
)

const (
	// deadlockAttempts is how often a batch is tried when parallel writers deadlock.
	deadlockAttempts = 5
	maxCached        = 4096
	// packetSlack covers what the server counts in a packet beside the statement.
	packetSlack = 64
)

// writer applies batches.
type writer struct {
	*session
	host      sdk.Host
	canLoad   bool
	maxPacket int
	targets   map[sdk.TableName]*target
	layouts   map[*sdk.Shape]*layout
	foreign   []foreignColumn

	opts                sdk.WriteOptions
	replaced, unmatched int
	// held is set while a transaction is open between two writes.
	held bool
	// unchecked is set while foreign_key_checks is off.
	unchecked bool
	// lasting is set once the transaction has touched a table that cannot roll back.
	lasting bool
	// roundTrip is the least that a statement with nothing to do has taken.
	roundTrip time.Duration

	rows   []row
	merged []merge.Row
	cells  []sdk.Cell
	buf    []byte
}

// row is an [sdk.Row] that outlives the batch's cursor.
type row struct {
	*layout
	op            sdk.Op
	marks         sdk.Marks
	before, after []sdk.Cell
}

func (r *row) blame(err error) error {
	key := (&sdk.Row{Shape: r.shape, Op: r.op, Before: r.before, After: r.after}).KeyString()
	return fmt.Errorf("%s row %s of %s: %w", r.op, key, r.name, err)
}

func (r *row) badValue(b *binding, err error) error {
	return r.blame(sdk.Errorf(sdk.CodeData, "column %s: the value %v", b.to.Name, err))
}

func (c *connector) writing() (*writer, error) {
	if c.writer != nil {
		return c.writer, nil
	}
	// Gap locks would make parallel writers deadlock, but a statement binlog needs them.
	if c.variables["binlog_format"] != "STATEMENT" {
		if err := c.exec("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED"); err != nil {
			return nil, err
		}
	}
	maxPacket, err := strconv.Atoi(c.variables["max_allowed_packet"])
	if err != nil || maxPacket <= packetSlack {
		return nil, sdk.Errorf(sdk.CodeUnsupported, "the server does not tell its max_allowed_packet")
	}
	c.writer = &writer{
		session: c.session, host: c.cfg.Host, canLoad: c.variables["local_infile"] == "ON", maxPacket: maxPacket - packetSlack,
		targets: map[sdk.TableName]*target{}, layouts: map[*sdk.Shape]*layout{},
	}
	return c.writer, nil
}

func (w *writer) forgetAll() {
	clear(w.targets)
	clear(w.layouts)
	w.foreign = nil
}

// forgetTable also forgets the foreign keys, and so what every table knows of them.
func (w *writer) forgetTable(name sdk.TableName) {
	if w.foreign != nil || w.targets[name] != nil {
		w.forgetAll()
	}
}

func (c *connector) PrepareWrite(_ context.Context, req sdk.PrepareRequest) (plan sdk.WritePlan, err error) {
	w, err := c.writing()
	if err != nil {
		return plan, err
	}
	w.forgetTable(req.Shape.Table)
	l, err := w.layoutOf(&req.Shape)
	if err != nil {
		return plan, err
	}
	if at := slices.IndexFunc(l.bindings, func(b binding) bool { return b.to == nil }); at >= 0 {
		return plan, l.missingColumn(at)
	}
	first, err := c.query("SELECT 1 FROM " + quoteTable(l.name) + " LIMIT 1")
	if err != nil {
		return plan, err
	}
	near, err := w.neighboursOf(l.name)
	if err != nil {
		return plan, err
	}
	plan.Triggers, plan.References = near.triggers, near.parents
	if len(plan.Triggers) > 0 { // no setting of a session silences them
		w.host.Log(sdk.LevelWarn, fmt.Sprintf("triggers of %s fire on the rows written, and may change them: %s", l.name, strings.Join(plan.Triggers, ", ")))
	}
	plan.Empty, plan.Keyless = len(first) == 0, len(l.keys) == 0
	return plan, nil
}

func (c *connector) Write(_ context.Context, batch *sdk.Batch, opts sdk.WriteOptions) (sdk.WriteResult, error) {
	w, err := c.writing()
	if err != nil {
		return sdk.WriteResult{}, err
	}
	if len(w.layouts) > maxCached {
		w.forgetAll()
	}
	loaded, err := w.loadWhole(batch, opts)
	if !loaded && err == nil {
		err = w.collect(batch)
	}
	switch {
	case err != nil:
		return sdk.WriteResult{}, w.abandon(err)
	case loaded:
		return w.end(opts, sdk.WriteResult{Rows: batch.Len()})
	}
	return w.write(opts)
}

// write applies the collected rows.
func (w *writer) write(opts sdk.WriteOptions) (sdk.WriteResult, error) {
	w.opts = opts
	for attempt := 1; ; attempt++ {
		// A deadlock rolls back the whole transaction, and the earlier batches are not here to repeat.
		repeatable := !w.held && attempt < deadlockAttempts
		err := w.transact()
		if err == nil {
			break
		}
		repeatable = repeatable && !w.lasting
		if err = w.abandon(err); errorNumber(err) != errDeadlock || !repeatable {
			return sdk.WriteResult{}, err
		}
	}
	return w.end(opts, sdk.WriteResult{Rows: len(w.rows), Replaced: w.replaced, Unmatched: w.unmatched})
}

// end commits, unless the transaction is to be held.
func (w *writer) end(opts sdk.WriteOptions, result sdk.WriteResult) (sdk.WriteResult, error) {
	if w.held = opts.Hold; !w.held {
		w.lasting = false
		if err := w.exec("COMMIT"); err != nil {
			return sdk.WriteResult{}, inDoubt(fmt.Errorf("commit: %w", err))
		}
	}
	return result, nil
}

// transact does all but commit.
func (w *writer) transact() error {
	w.replaced, w.unmatched = 0, 0
	if !w.held {
		if err := w.exec("START TRANSACTION"); err != nil {
			return err
		}
	}
	if err := w.clear(); err != nil {
		return err
	}
	if err := w.applyAll(); err != nil || w.opts.State == nil {
		return err
	}
	return w.saveState(w.opts.State)
}

// abandon rolls back after a failure.
func (w *writer) abandon(err error) error {
	_ = w.exec("ROLLBACK") // if it fails, the connection is gone and the transaction with it
	if w.lasting {
		err = inDoubt(fmt.Errorf("%w; the table's engine cannot roll back, so part of the batch may remain", err))
	}
	w.held, w.lasting = false, false
	return err
}

// collect gives random access to the batch's rows, which finding a bad one needs.
func (w *writer) collect(batch *sdk.Batch) error {
	w.rows, w.cells = w.rows[:0], w.cells[:0]
	var l *layout
	for batch.Next() {
		in := batch.Row()
		if l == nil || l.shape != in.Shape {
			var err error
			if l, err = w.layoutOf(in.Shape); err != nil {
				return err
			}
		}
		start := len(w.cells)
		w.cells = append(append(w.cells, in.Before...), in.After...)
		middle := start + len(in.Before)
		w.rows = append(w.rows, row{layout: l, op: in.Op, marks: in.Marks, before: w.cells[start:middle], after: w.cells[middle:]})
		if len(l.places) == len(l.bindings) || in.Op == sdk.Delete {
			continue
		}
		for i, cell := range in.After {
			if l.bindings[i].to == nil && cell.Kind != sdk.Absent {
				return l.missingColumn(i)
			}
		}
	}
	return batch.Err()
}

// apply writes rows within the open transaction, each run of inserts into one table together.
func (w *writer) apply(rows []row) error {
	for len(rows) > 0 {
		first, n := &rows[0], 1
		w.lasting = w.lasting || !first.transactional
		cascades, err := w.cascades(first)
		if err == nil {
			err = w.checkKeys(cascades || !w.opts.SkipForeignKeys)
		}
		if err != nil {
			return err
		}
		if first.op == sdk.Insert {
			for n < len(rows) && rows[n].op == sdk.Insert && rows[n].target == first.target {
				n++
			}
			err = w.insert(rows[:n])
		} else {
			err = w.change(first)
		}
		if err != nil {
			return err
		}
		rows = rows[n:]
	}
	return nil
}

// run executes a statement that changes rows, and fails if the server changed a value.
func (w *writer) run(sql []byte) (affected int, err error) {
	if len(sql) > w.maxPacket {
		return 0, sdk.Errorf(sdk.CodeLimit, "the statement takes %d bytes; raise the target's max_allowed_packet, which is %d",
			len(sql), w.maxPacket+packetSlack)
	}
	result, err := w.conn.Exec(sql)
	if err != nil {
		return 0, classify(err)
	}
	return int(result.Affected), w.checkWarnings(result, 0)
}

// checkWarnings fails on any warning that may be about data, beyond the truncations expected.
func (w *writer) checkWarnings(result wire.Result, truncations int) error {
	if result.Warnings == 0 {
		return nil
	}
	warnings, err := w.query("SHOW WARNINGS")
	if err != nil {
		return err
	}
	for _, warning := range warnings {
		number := int(warning.number(1))
		switch {
		case number == 1287 || number == 1681 || number == 1592 || number == 3170:
			// Deprecated syntax, unsafe for a statement binlog, a poor plan.
		case number == errTruncated && truncations > 0:
			truncations--
		default:
			return classify(&wire.ServerError{Number: number, State: "22000", Message: warning.text(2)})
		}
	}
	if len(warnings) < result.Warnings {
		return sdk.Errorf(sdk.CodeData, "the server raised %d warnings and kept only %d", result.Warnings, len(warnings))
	}
	return nil
}
