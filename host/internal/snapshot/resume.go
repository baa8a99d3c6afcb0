package snapshot

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/caisson-dts/caisson/host/internal/checkpoint"
	"github.com/caisson-dts/caisson/host/internal/crash"
	"github.com/caisson-dts/caisson/host/internal/logging"
	"github.com/caisson-dts/caisson/host/internal/plugin"
	"github.com/caisson-dts/caisson/sdk"
)

// ledger is a table's saved progress. It is first saved just before the table's first write, so a
// table with none has nothing in the target.
type ledger struct {
	mu sync.Mutex
	checkpoint.Progress
	saved bool
	// open counts, for each chunk, its loads on their way, and one more until it has been read.
	open map[string]int
}

// pending leaves out the tables that earlier runs finished.
func (c *copier) pending(reads []sdk.Selection) (left []sdk.Selection, err error) {
	if c.earlier, err = c.Store.Tables(); err != nil {
		return nil, err
	}
	finished := func(read sdk.Selection) bool { return c.earlier[read.Table] != nil && c.earlier[read.Table].Finished() }
	// A log that omits cascades cannot reconcile a parent and a child from different snapshots.
	together := c.Placed && !c.Followed && slices.ContainsFunc(reads, func(read sdk.Selection) bool { return !finished(read) })
	for _, read := range reads {
		switch old := c.earlier[read.Table]; {
		case !finished(read), together && old.Cascades && old.Clearable:
			left = append(left, read)
		case c.Placed && old.First == "":
			return nil, sdk.Errorf(sdk.CodeConflict, "%s was copied by a run that did not follow changes, so those since then are lost; empty the target's tables and run with --init", read.Table)
		}
	}
	if len(c.earlier) > 0 && len(left) > 0 {
		c.Log.Info(fmt.Sprintf("resuming with %s of %d, read from a new snapshot", logging.Count(len(left), "table"), len(reads)))
	}
	return left, nil
}

// resume decides how a table goes on from an earlier run.
func (c *copier) resume(ctx context.Context, t *table) error {
	whole, alone, occupied := t.keyless(), t.alone && !t.shared, t.present && !t.target.Empty
	t.ledger = ledger{open: map[string]int{}, Progress: checkpoint.Progress{
		Chunks: slices.Clone(t.Chunks), First: c.at.Order, Last: c.at.Order, Clearable: t.target.Empty && alone, Whole: whole, Cascades: t.Cascades && c.Placed,
	}}
	switch old := c.earlier[t.Table]; {
	case old == nil && occupied && alone && c.Afresh:
		return sdk.Errorf(sdk.CodeConflict, "the target's %s has rows, and any that the source no longer has would stay; empty it, or keep them with [sinker] replace = true (--replace)", t.routed.Table)
	case old == nil && occupied && alone && (c.Placed || c.Task.Write.CreateStructures):
		c.Log.Warn("the target's " + t.routed.Table.String() + " has rows already; any that the source lacks will stay")
	case old == nil || c.ends.Target == nil:
	case old.OrderKey != nil && !whole: // ape-dts may have written past its checkpoint
		t.options.Replace, t.target.Format = true, ""
	case (whole || old.Whole || old.Cascades) && old.Clearable && c.ends.Target.Has(sdk.RoleState), t.target.Empty && old.Clearable:
		c.Log.Info("table " + t.Table.String() + " starts again")
		t.ledger.Clearable, c.wasEmpty[t.routed.Table] = true, true
		if t.target.Empty {
			return c.Store.ForgetTable(ctx, t.Table)
		}
		if _, err := c.ends.Target.Write(ctx, plugin.NoRows, 0, sdk.WriteOptions{SkipForeignKeys: true, Clear: []sdk.TableName{t.routed.Table}}); err != nil {
			return err
		}
		t.options.Replace = c.chains != nil && t.options.Replace
		return c.Store.ForgetTable(ctx, t.Table)
	case t.target.Empty && c.chains == nil: // whatever chunks it had finished are gone
		return c.Store.ForgetTable(ctx, t.Table)
	case (whole || old.Whole) && !t.target.Empty, old.Whole && c.chains != nil:
		return sdk.Errorf(sdk.CodeConflict, "the copy of %s was cut short, and with no key its rows cannot be told from others in the target; empty that table and every other with no key, since --init copies them all again, and run with --init", t.Table)
	case !whole:
		if len(old.Chunks) > 0 {
			t.Chunks, t.EstimatedRows = old.Chunks, t.EstimatedRows*int64(min(len(old.Chunks), len(t.Chunks)))/int64(len(t.Chunks))
		}
		t.ledger.Progress, t.options.Replace, t.target.Format = old.Progress, true, ""
		t.ledger.Chunks, t.ledger.Last, c.wasEmpty[t.routed.Table] = slices.Clone(t.Chunks), c.at.Order, false
	}
	return nil
}

// beforeWrite makes sure that the saved progress admits to the rows of a load.
func (c *copier) beforeWrite(ctx context.Context, l *load) error {
	t := l.table
	t.ledger.mu.Lock()
	defer t.ledger.mu.Unlock()
	for _, shape := range l.batch.Shapes() {
		if c.chains == nil || shape.Table == t.routed.Table {
			t.ledger.HadRows = true
		} else if t.ledger.Clearable {
			t.ledger.Clearable, t.ledger.saved = false, false
		}
		if c.chains != nil && len(shape.Key) == 0 && !t.ledger.Whole {
			t.ledger.Whole, t.ledger.saved = true, false
		}
	}
	if t.ledger.saved || !c.Store.Lasts() && !c.Placed {
		return nil
	}
	t.ledger.saved = true
	return c.Store.SaveTable(ctx, t.Table, t.ledger.Progress)
}

func (t *table) hold(chunk string) {
	t.ledger.mu.Lock()
	defer t.ledger.mu.Unlock()
	t.ledger.open[chunk]++
}

// release undoes a hold, and saves a chunk that has then been wholly written.
func (c *copier) release(ctx context.Context, t *table, chunk string) error {
	t.ledger.mu.Lock()
	defer t.ledger.mu.Unlock()
	if t.ledger.open[chunk]--; t.ledger.open[chunk] > 0 {
		return nil
	}
	crash.At("chunk")
	t.ledger.Chunks = slices.DeleteFunc(t.ledger.Chunks, func(name string) bool { return name == chunk })
	if len(t.ledger.Chunks) == 0 {
		t.meter.Finish()
	} else if !c.Store.Lasts() && !c.Placed {
		return nil
	}
	t.ledger.saved = true
	return c.Store.SaveTable(ctx, t.Table, t.ledger.Progress)
}
