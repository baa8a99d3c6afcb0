package snapshot

import (
	"context"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/caisson-dts/caisson/host/internal/plugin"
	"github.com/caisson-dts/caisson/host/internal/progress"
	"github.com/caisson-dts/caisson/host/internal/transform"
	"github.com/caisson-dts/caisson/sdk"
	"github.com/caisson-dts/caisson/sdk/abi"
)

// A batch is a transaction of the target. Larger ones gain little, and cost memory in every instance.
const (
	batchRows  = 50_000
	batchBytes = 2 << 20
	// transformRows leaves a script milliseconds for each row, within the default time for a call.
	transformRows = 10_000
)

type chunk struct {
	*table
	name string
}

// load is a buffer on its way round.
type load struct {
	*table
	chunk string
	buf   []byte
	batch sdk.Batch
	rows  int
	// waits and done place it among the writes of others.
	waits []chan struct{}
	done  chan struct{}
}

// flow moves every chunk. The first failure stops all.
func (c *copier) flow(ctx context.Context) error {
	total := 0
	for _, t := range c.tables {
		total += len(t.Chunks)
	}
	chunks := make(chan chunk, total)
	for _, t := range c.tables {
		for _, name := range t.Chunks {
			chunks <- chunk{t, name}
		}
	}
	close(chunks)

	writers := c.parallel(c.ends.Target, c.Task.Target, c.Task.Write.Parallel)
	free := make(chan *load, len(c.readers)+len(c.chains)+writers+2)
	for range cap(free) {
		free <- new(load)
	}
	var meters []*progress.Table
	for _, t := range c.tables {
		t.meter = &progress.Table{Name: t.Table.String(), Expected: t.EstimatedRows}
		meters = append(meters, t.meter)
	}
	c.Progress.Begin(progress.Copying, meters)
	defer c.Progress.Begin(progress.Copying, nil)
	group, ctx := errgroup.WithContext(ctx)
	filled := make(chan *load, cap(free))
	var reading sync.WaitGroup
	for _, reader := range c.readers {
		reading.Add(1)
		group.Go(func() error {
			defer reading.Done()
			return c.readChunks(ctx, reader, chunks, free, filled)
		})
	}
	go func() {
		reading.Wait()
		close(filled)
	}()
	ready := filled
	if c.chains != nil {
		transformed := make(chan *load, cap(free))
		ready = transformed
		var transforming sync.WaitGroup
		for _, chain := range c.working() {
			transforming.Add(1)
			group.Go(func() error {
				defer transforming.Done()
				return c.transformLoads(ctx, chain, filled, transformed)
			})
		}
		go func() {
			transforming.Wait()
			close(transformed)
		}()
	}
	for i := range writers {
		group.Go(func() error { return c.writeLoads(ctx, i, ready, free) })
	}
	return group.Wait()
}

func (c *copier) bounds() abi.BatchBounds {
	bounds := abi.BatchBounds{MaxRows: batchRows, MaxBytes: batchBytes}
	if c.chains != nil {
		bounds.MaxRows = transformRows
	}
	// ape-dts's batch sizes suit its INSERTs, and would only slow a bulk load down.
	for _, asked := range []int{c.Task.Read.BatchSize, c.Task.Write.BatchSize} {
		if asked > 0 && !c.Task.INI {
			bounds.MaxRows = min(bounds.MaxRows, asked)
		}
	}
	return c.write.Narrow(c.read.Narrow(bounds))
}

func (c *copier) readChunks(ctx context.Context, reader *plugin.Instance, chunks <-chan chunk, free chan *load, filled chan<- *load) error {
	bounds := c.bounds()
	for ch := range chunks {
		req := sdk.ReadRequest{Selection: ch.Selection, Shape: ch.Shape, Chunk: ch.name, Format: ch.target.Format}
		if err := reader.StartRead(ctx, req); err != nil {
			return fmt.Errorf("read %s: %w", ch.Table, err)
		}
		ch.hold(ch.name)
		for done := false; !done; {
			var l *load
			select {
			case l = <-free:
			case <-ctx.Done():
				return context.Cause(ctx)
			}
			var err error
			l.table, l.chunk = ch.table, ch.name
			if done, err = c.fill(ctx, reader, bounds, l); err != nil {
				return fmt.Errorf("read %s: %w", ch.Table, err)
			}
			if l.rows == 0 {
				free <- l
			} else {
				ch.hold(ch.name)
				filled <- l
			}
		}
		if err := c.release(ctx, ch.table, ch.name); err != nil {
			return err
		}
	}
	return nil
}

// fill reads the next batch into l, under the target's names.
func (c *copier) fill(ctx context.Context, reader *plugin.Instance, bounds abi.BatchBounds, l *load) (done bool, err error) {
	if cap(l.buf) > 4*batchBytes {
		l.buf = nil // one huge row should not leave every buffer huge
	}
	if l.buf, done, err = reader.NextRows(ctx, bounds, l.buf[:0], &l.batch); err != nil {
		return false, err
	}
	l.rows = l.batch.Len()
	c.rowsRead.Add(int64(l.rows))
	l.meter.Add(l.rows)
	if l.renamed {
		l.buf, err = c.ends.Relabel(l.buf, &l.batch)
	}
	if err != nil {
		return false, err
	}
	return done, c.read.Wait(ctx, l.rows, len(l.buf))
}

// working returns the chains that may run side by side.
func (c *copier) working() []*transform.Chain {
	if c.inOrder {
		return c.chains[:min(1, len(c.chains))]
	}
	return c.chains
}

func (c *copier) transformLoads(ctx context.Context, chain *transform.Chain, filled <-chan *load, transformed chan<- *load) (err error) {
	for l := range filled {
		if l.buf, err = chain.Apply(ctx, l.buf, &l.batch); err != nil {
			return err
		}
		l.rows = l.batch.Len()
		if c.inOrder {
			c.turns.place(l, c.orderShows(l))
		}
		transformed <- l
	}
	return nil
}
