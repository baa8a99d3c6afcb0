package snapshot

import (
	"cmp"
	"context"
	"slices"

	"github.com/caisson-dts/caisson/host/internal/progress"
	"github.com/caisson-dts/caisson/sdk"
)

// defaultChunkRows makes a chunk about a second's work.
const defaultChunkRows = 250_000

// table is how one source table is read and written.
type table struct {
	sdk.Selection
	sdk.ReadPlan
	routed *sdk.Shape
	// renamed is set if routing changes a name in the shape.
	renamed bool
	target  sdk.WritePlan
	options sdk.WriteOptions
	// present is set if the target has the table.
	present bool
	// alone is set if no other table feeds its target, and shared if other shards take some of its chunks.
	alone, shared bool
	ledger        ledger
	meter         *progress.Table
}

func (t *table) keyless() bool { return len(t.Shape.Key) == 0 || t.target.Keyless }

func (t *table) checksKeys() bool {
	return len(t.target.References) > 0 && (t.target.AlwaysChecks || !t.options.SkipForeignKeys)
}

// plan asks both ends about every table, so that what can be foreseen fails before any write.
func (c *copier) plan(ctx context.Context, reads []sdk.Selection) error {
	chunkRows := int64(cmp.Or(c.Task.Read.ChunkRows, defaultChunkRows))
	if len(c.readers) == 1 && c.Task.Read.ChunkRows == 0 && !c.Store.Lasts() {
		chunkRows = 0
	}
	feeds := map[sdk.TableName]int{}
	for _, r := range c.ends.Relations {
		feeds[c.ends.Routes.Table(r.Table)]++
	}
	// The target is asked about one table while the source is asked about the next.
	planned := make(chan *table, len(reads))
	var readErr, writeErr error
	go func() {
		defer close(planned)
		for i := 0; i < len(reads) && readErr == nil; i++ {
			var t *table
			if t, readErr = c.planRead(ctx, reads[i], chunkRows); readErr == nil {
				planned <- t
			}
		}
	}()
	for t := range planned {
		c.tables, t.alone = append(c.tables, t), feeds[t.routed.Table] == 1
		if c.ends.Target != nil && writeErr == nil {
			writeErr = c.planWrite(ctx, t)
		}
	}
	if err := cmp.Or(readErr, writeErr); err != nil {
		return err
	}
	if c.Round != nil {
		if err := c.keepShare(ctx); err != nil {
			return err
		}
	}
	bare := map[sdk.TableName]bool{}
	for _, name := range c.Bare {
		bare[name] = true
	}
	for _, t := range c.tables {
		t.target.Keyless = t.target.Keyless && !bare[t.Table]
		c.chooseReplacing(t)
		if err := c.resume(ctx, t); err != nil {
			return err
		}
		c.checksKeys = c.checksKeys || t.checksKeys()
	}
	switch {
	case c.checksKeys:
		c.Log.Info("the target checks foreign keys, so tables are copied one at a time, parents first")
		c.inOrder, c.tables = true, parentsFirst(c.tables)
		c.closeReaders(1)
	case !c.inOrder:
		// The largest first, so that none is left to run alone at the end.
		slices.SortStableFunc(c.tables, func(a, b *table) int { return cmp.Compare(b.EstimatedRows, a.EstimatedRows) })
	}
	return nil
}

func (c *copier) planRead(ctx context.Context, read sdk.Selection, chunkRows int64) (t *table, err error) {
	t = &table{Selection: read}
	req := sdk.PlanRequest{Selection: read, ChunkRows: chunkRows, Lasting: c.Store.Lasts() || c.Placed}
	if old := c.earlier[read.Table]; old != nil {
		req.AfterKey = old.AfterKey()
	}
	if t.ReadPlan, err = c.readers[0].PlanRead(ctx, req); err != nil {
		return nil, err
	}
	if err := c.ends.CheckColumns(read, t.ReadPlan); err != nil {
		return nil, err
	}
	if t.routed, err = c.ends.RouteShape(&t.Shape); err != nil {
		return nil, err
	}
	t.renamed = t.routed.Table != t.Shape.Table || !slices.Equal(t.routed.Columns, t.Shape.Columns)
	return t, nil
}

func (c *copier) planWrite(ctx context.Context, t *table) (err error) {
	t.options = sdk.WriteOptions{Replace: c.Task.Write.Replace, SkipForeignKeys: c.Task.Write.DisableForeignKeyChecks}
	req := sdk.PrepareRequest{Shape: *t.routed, Formats: t.Formats}
	if c.chains != nil {
		req = sdk.PrepareRequest{Shape: sdk.Shape{Table: t.routed.Table, Engine: t.routed.Engine}}
	}
	t.target, err = c.ends.Target.PrepareWrite(ctx, req)
	if t.present = err == nil; err != nil && c.chains != nil && sdk.AsError(err).Code == sdk.CodeNotFound {
		return nil // a transform may send the rows elsewhere
	}
	return err
}

func (c *copier) chooseReplacing(t *table) {
	if !t.present {
		return
	}
	switch {
	case t.target.Empty || c.earlier[t.Table] != nil:
	case t.target.Keyless:
		c.Log.Warn("the target's " + t.routed.Table.String() + " has rows and no key, so nothing can be replaced: the copy adds to them")
	case len(t.Shape.Key) == 0 || slices.ContainsFunc(t.Shape.Key, func(at int) bool { return !t.Shape.Columns[at].NotNull }):
		c.Log.Warn("the target's " + t.routed.Table.String() + " has rows, and a row with NULL in its key replaces none: the copy adds any such row again")
	}
	c.wasEmpty[t.routed.Table] = t.target.Empty
	// In an empty table a clash is between two rows of the copy, and replacing would lose one. That
	// must be asked for, and only where the source's key does not already rule it out.
	mayClash := !t.alone || len(t.Shape.Key) == 0
	if c.chains == nil && (t.target.Keyless || t.target.Empty && (!c.Task.Write.ReplaceSet || !mayClash)) {
		t.options.Replace = false
	}
	if t.options.Replace {
		t.target.Format = ""
	}
}

// parentsFirst orders tables by their foreign keys, as far as cycles allow.
func parentsFirst(tables []*table) []*table {
	byTarget := map[sdk.TableName][]*table{}
	for _, t := range tables {
		byTarget[t.routed.Table] = append(byTarget[t.routed.Table], t)
	}
	var ordered []*table
	seen := map[*table]bool{}
	var visit func(*table)
	visit = func(t *table) {
		if seen[t] {
			return
		}
		seen[t] = true
		for _, name := range t.target.References {
			for _, parent := range byTarget[name] {
				visit(parent)
			}
		}
		ordered = append(ordered, t)
	}
	for _, t := range tables {
		visit(t)
	}
	return ordered
}
