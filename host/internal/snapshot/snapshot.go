// Package snapshot copies rows from one consistent view of the source.
//
// Readers take chunks from a queue, and writers take batches from a queue that the readers fill.
// A fixed set of buffers goes round between them, which bounds the memory.
package snapshot

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/caisson-dts/caisson/host/internal/checkpoint"
	"github.com/caisson-dts/caisson/host/internal/logging"
	"github.com/caisson-dts/caisson/host/internal/plugin"
	"github.com/caisson-dts/caisson/host/internal/session"
	"github.com/caisson-dts/caisson/host/internal/shard"
	"github.com/caisson-dts/caisson/host/internal/task"
	"github.com/caisson-dts/caisson/host/internal/transform"
	"github.com/caisson-dts/caisson/sdk"
)

// maxDefaultParallel keeps a large machine from taking many of a production server's connections.
const maxDefaultParallel = 8

// With manyTables, starting to read each takes as long as writing it.
const manyTables = 100

// copier is one run.
type copier struct {
	*session.Session
	ends *session.Ends
	Job
	// earlier is what other runs saved, and at the place of this one's snapshot.
	earlier map[sdk.TableName]*checkpoint.Table
	at      sdk.Position
	chains  []*transform.Chain
	// readers share the snapshot. The first is the leader, the source's own instance.
	readers []*plugin.Instance
	tables  []*table
	// wasEmpty tells which target tables had no rows before the copy.
	wasEmpty map[sdk.TableName]bool
	learning sync.Mutex
	// inOrder is set when rows must be read and transformed in one order.
	inOrder bool
	// checksKeys is set when the target checks foreign keys, and so needs one writer.
	checksKeys                      bool
	turns                           turns
	read, write                     *session.Throttle
	rowsRead, rowsWritten, replaced atomic.Int64
}

// Job is what a copy is given.
type Job struct {
	Ends  *session.Ends
	Store *checkpoint.Store
	// Chains are the copies of the transforms. There is none for a task without any.
	Chains []*transform.Chain
	// Placed is set if changes will follow, and Followed if some have been applied already.
	Placed, Followed bool
	// Afresh refuses a table of the target that has rows from before this task.
	Afresh bool
	// Bare are the source's tables whose targets get their keys afterwards, or before a run resumes.
	Bare []sdk.TableName
	// Round is nil unless this is one of several shards.
	Round *shard.Round
}

// Copy copies those of the tables that no earlier run finished, or only reads them if the task has
// no target. It returns how many rows it wrote, and takes the ends' own instances.
func Copy(ctx context.Context, s *session.Session, job Job, reads []sdk.Selection) (rows int64, err error) {
	started := time.Now()
	c := &copier{
		Session: s, Job: job, ends: job.Ends, chains: job.Chains, inOrder: len(job.Chains) == 1, wasEmpty: map[sdk.TableName]bool{},
		read: session.NewThrottle(s.Task.Source), write: session.NewThrottle(s.Task.Target),
	}
	if reads, err = c.pending(reads); err != nil || len(reads) == 0 {
		return 0, err
	}
	defer c.closeReaders(0)
	if err := c.begin(ctx, reads); err != nil {
		return 0, err
	}
	if err := c.plan(ctx, reads); err != nil {
		return 0, err
	}
	if err := c.flow(ctx); err != nil {
		if written := c.rowsWritten.Load(); written > 0 && !c.Store.Lasts() {
			s.Log.Warn("stopped after writing at least " + logging.Count(written, "row") + ", which stay in the target; another run adds those of keyless tables again")
		}
		return c.rowsWritten.Load(), err
	}
	c.report(time.Since(started))
	return c.rowsWritten.Load(), nil
}

// parallel is how many connections an end gets.
func (c *copier) parallel(end *session.End, e task.Endpoint, asked int) int {
	if c.inOrder && (end == c.ends.Source || c.checksKeys) || end == nil || end.Exclusive() {
		return 1
	}
	n := min(max(runtime.GOMAXPROCS(0), 2), maxDefaultParallel)
	if end == c.ends.Source && c.ends.Target != nil && len(c.ends.Relations) < manyTables {
		n /= 2 // reading takes a fraction of the time of writing, and each reader a login before the first row
	}
	n = cmp.Or(asked, n)
	if end == c.ends.Target && (c.Store.Lasts() || c.Placed) {
		n = min(n, checkpoint.MaxWriters)
	}
	return min(n, cmp.Or(e.MaxConnections, n))
}

// begin opens the readers on one snapshot.
func (c *copier) begin(ctx context.Context, reads []sdk.Selection) (err error) {
	req := sdk.SnapshotRequest{Placed: c.Placed}
	for _, read := range reads {
		req.Tables = append(req.Tables, read.Table)
	}
	c.readers, c.at, err = c.ends.Source.Readers(ctx, c.parallel(c.ends.Source, c.Task.Source, c.Task.Read.Parallel), req)
	if err == nil && c.Placed && c.at.Order == "" {
		return sdk.Errorf(sdk.CodeUnsupported, "the source did not say where in its log the snapshot lies, so changes cannot follow it")
	}
	return err
}

func (c *copier) closeReaders(keep int) {
	for ; len(c.readers) > keep; c.readers = c.readers[:len(c.readers)-1] {
		_ = c.readers[len(c.readers)-1].Close() // it only read
	}
}

func (c *copier) report(took time.Duration) {
	read, written := c.rowsRead.Load(), c.rowsWritten.Load()
	text := fmt.Sprintf("%s of %s in %s", logging.Count(read, "row"), logging.Count(len(c.tables), "table"), took.Round(time.Millisecond))
	switch {
	case c.ends.Target == nil:
		text = "read and discarded " + text
	case c.chains != nil:
		text = fmt.Sprintf("read %s, and wrote %d after the transforms", text, written)
	default:
		text = "copied " + text
	}
	if replaced := c.replaced.Load(); replaced > 0 && len(c.earlier) == 0 {
		c.Log.Warn("the copy replaced " + logging.Count(replaced, "row") + " that the target had under the same key; [sinker] replace = false makes that an error")
	}
	c.Log.Info(text)
}
