package follow

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/caisson-dts/caisson/host/internal/convert"
	"github.com/caisson-dts/caisson/host/internal/crash"
	"github.com/caisson-dts/caisson/host/internal/logging"
	"github.com/caisson-dts/caisson/host/internal/plugin"
	"github.com/caisson-dts/caisson/host/internal/session"
	"github.com/caisson-dts/caisson/host/internal/sqltext"
	"github.com/caisson-dts/caisson/host/internal/task"
	"github.com/caisson-dts/caisson/host/internal/transform"
	"github.com/caisson-dts/caisson/sdk"
)

// idleSave is the least time between saves of a position that no row has moved.
const idleSave = time.Second

// applier is the one connection that writes.
type applier struct {
	*follower
	sink sink
	// The sink may be one of these two.
	target  *plugin.Instance
	text    *sqltext.Writer
	origins origins
	// origin is that of the rows in out.
	origin      string
	transformed []byte
	batch       sdk.Batch
	throttle    *session.Throttle
	converter   *convert.Converter
	out         sdk.BatchWriter
	routed      map[*sdk.Shape]*sdk.Shape
	// stateless is set for a target without the role state. It commits each batch, and empties no table.
	stateless bool
	// holding is set while the target has a transaction open.
	holding bool
	// replaying is set until that transaction ends, if it has changes that the copy may hold already.
	replaying bool
	// memo has yet to be saved, and altered is set once the tables have changed.
	newMemo           string
	altered           bool
	savedAt, warnedAt time.Time
}

func (f *follower) apply(ctx context.Context, filled <-chan *load, free chan<- *load) (err error) {
	a := &applier{follower: f, throttle: session.NewThrottle(f.Task.Target), converter: convert.New(f.Task, f.Ends), routed: map[*sdk.Shape]*sdk.Shape{}}
	a.origins.Marker = f.Task.Marker
	if err := a.open(ctx); err != nil {
		return err
	}
	defer func() { _ = a.sink.Close() }() // which rolls back what is held
	if err := f.Store.Enlist(ctx, a.target, 0); err != nil {
		return err
	}
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case l := <-filled:
			if err := a.applyLoad(ctx, l); err != nil {
				return err
			}
			if !l.Open {
				a.origins.marked = "" // the next transaction may have no row to say so
			}
			if !a.holding {
				if err := a.Check.Tend(ctx); err != nil {
					return err
				}
			}
			if outcome := a.outcome(l); outcome != 0 {
				f.result.Outcome = outcome
				return nil
			}
			if cap(l.buf) > 4*batchBytes {
				l.buf = nil
			}
			free <- l
		}
	}
}

// outcome says why to stop after a load, if so.
func (a *applier) outcome(l *load) Outcome {
	select {
	case <-a.interrupt:
		if !l.Open {
			return Interrupted
		}
	default:
	}
	switch {
	case l.Open:
	case l.Ended:
		return WindowEnded
	case a.altered:
		return Altered
	case a.reachesGoal(l): // atGoal is set with the goal, and then stays
		return a.atGoal
	}
	return 0
}

func (a *applier) applyLoad(ctx context.Context, l *load) error {
	rows, count, err := a.prepare(ctx, l)
	if err != nil {
		return err
	}
	opts := a.options()
	var statements []sdk.Event
	if len(l.Events) > 0 {
		if count > 0 {
			if err := a.write(ctx, rows, count, withHold(opts)); err != nil {
				return err
			}
		}
		rows, count = plugin.NoRows, 0
		if opts.Clear, statements, err = a.judge(l.Events); err != nil {
			return err
		}
		if err := a.carry(ctx, l, statements, opts); err != nil {
			return err
		}
	}
	a.newMemo = cmp.Or(l.Memo, a.newMemo)
	changes := count > 0 || len(opts.Clear) > 0
	switch {
	case l.Open && changes:
		return a.write(ctx, rows, count, withHold(opts))
	case l.Open:
		return nil
	case !changes && !a.holding && len(l.Events) == 0 && a.newMemo == "" && a.outcome(l) == 0 &&
		(l.Position.Order == a.applied.Order || time.Since(a.savedAt) < idleSave):
		return nil
	}
	return a.commit(ctx, l, rows, count, opts)
}

func (a *applier) options() sdk.WriteOptions {
	// After our own copy no insert should meet a row, and replacing one would hide that it did.
	// But a stateless target is sent changes again after any failure.
	replace := a.Task.Write.Replace && (a.Task.Job != task.Sync || a.Task.Write.ReplaceSet || a.stateless)
	return sdk.WriteOptions{Replace: replace || a.replaying, SkipForeignKeys: a.Task.Write.DisableForeignKeyChecks}
}

func withHold(opts sdk.WriteOptions) sdk.WriteOptions {
	opts.Hold = true
	return opts
}

func (a *applier) commit(ctx context.Context, l *load, rows []byte, count int, opts sdk.WriteOptions) error {
	opts.State = a.Store.WithRows(l.Position, a.newMemo)
	if changes := count > 0 || a.holding || len(opts.Clear) > 0; changes || opts.State != nil {
		if changes {
			crash.At("before-commit")
		}
		if err := a.write(ctx, rows, count, opts); err != nil {
			return err
		}
		if changes {
			crash.At("after-commit")
		}
	}
	saved, err := a.Store.Committed(ctx, l.Position, a.newMemo)
	a.mu.Lock()
	defer a.mu.Unlock()
	if saved && err == nil {
		a.saved = l.Position
	}
	a.applied, a.memo, a.lastCommit = l.Position, cmp.Or(a.newMemo, a.memo), cmp.Or(l.Time, a.lastCommit)
	a.newMemo, a.savedAt, a.replaying = "", time.Now(), false
	return err
}

func (a *applier) write(ctx context.Context, rows []byte, count int, opts sdk.WriteOptions) error {
	if a.stateless {
		if opts.Hold = false; count == 0 {
			return nil
		}
	}
	if err := a.throttle.Wait(ctx, count, len(rows)); err != nil {
		return err
	}
	var result sdk.WriteResult
	rows, err := a.converter.Apply(ctx, rows, convert.Through(a.target))
	if err == nil {
		result, err = a.sink.Write(ctx, rows, count, opts)
	}
	if err != nil {
		return fmt.Errorf("apply changes%s: %w", transform.Through(a.Task), err)
	}
	a.holding = opts.Hold
	if result.Unmatched > 0 && !a.replaying && time.Since(a.warnedAt) > time.Minute {
		a.warnedAt = time.Now()
		a.Log.Warn(logging.Count(result.Unmatched, "change") + " found no row to update or delete, so the target lacks rows that the source had")
	}
	a.Progress.Applied.Add(int64(count))
	if err := a.Check.Wrote(ctx, rows, opts.Clear); err != nil || a.holding {
		return err
	}
	return a.Check.Committed(ctx)
}

// prepare filters, routes and transforms the rows of a load. It returns those of the last origin,
// and has written any before them.
func (a *applier) prepare(ctx context.Context, l *load) (rows []byte, count int, err error) {
	if l.batch.Len() == 0 {
		return plugin.NoRows, 0, nil
	}
	if len(a.routed) > 4096 {
		clear(a.routed)
	}
	for _, shape := range l.batch.Shapes() {
		if a.routed[shape] == nil {
			if a.routed[shape], err = a.Ends.RouteShape(shape); err != nil {
				return nil, 0, err
			}
		}
	}
	takes := [...]bool{sdk.Insert: a.Task.Filter.Event("insert"), sdk.Update: a.Task.Filter.Event("update"), sdk.Delete: a.Task.Filter.Event("delete")}
	a.out.Reset(0, 0)
	for l.batch.Next() {
		row := *l.batch.Row()
		origin, take := a.origins.see(&row)
		if !take || !takes[row.Op] {
			continue
		}
		if origin != a.origin && a.out.Len() > 0 {
			if rows, count, err = a.finish(ctx); err == nil {
				err = a.write(ctx, rows, count, withHold(a.options()))
			}
			if a.out.Reset(0, 0); err != nil {
				return nil, 0, err
			}
		}
		a.setOrigin(origin)
		row.Shape = a.routed[row.Shape]
		if row.Marks&sdk.Replayed != 0 {
			a.replaying = true
			// The copy may lack the old row or hold the new one, so the row is put whole.
			if row.Op == sdk.Update {
				a.out.Add(&sdk.Row{Shape: row.Shape, Op: sdk.Delete, Marks: sdk.Replayed, Before: row.Before})
				row.Op, row.Before = sdk.Insert, nil
			}
		}
		a.out.Add(&row)
	}
	return a.finish(ctx)
}

func (a *applier) setOrigin(origin string) {
	if a.origin = origin; a.target != nil {
		a.target.SetOrigin(origin)
	}
}

// finish transforms the rows in out.
func (a *applier) finish(ctx context.Context) (rows []byte, count int, err error) {
	if rows, err = a.out.Finish(); err != nil || a.Chain == nil {
		return rows, a.out.Len(), err
	}
	a.transformed, err = a.Chain.Apply(ctx, append(a.transformed[:0], rows...), &a.batch)
	return a.transformed, a.batch.Len(), err
}
