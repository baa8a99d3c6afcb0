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
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/caisson-dts/caisson/host/internal/logging"
	"github.com/caisson-dts/caisson/host/internal/plugin"
	"github.com/caisson-dts/caisson/host/internal/session"
	"github.com/caisson-dts/caisson/host/internal/task"
	"github.com/caisson-dts/caisson/host/internal/transform"
	"github.com/caisson-dts/caisson/sdk"
)

// maxDefaultParallel keeps a large machine from taking many of a production server's connections.
const maxDefaultParallel = 8

// copier is one run.
type copier struct {
	*session.Session
	ends *session.Ends
	// chains are the copies of the transforms. There is none for a task without any.
	chains []*transform.Chain
	// readers share the snapshot. The first is the leader, the source's own instance.
	readers []*plugin.Instance
	tables  []*table
	// wasEmpty tells which target tables had no rows before the copy.
	wasEmpty map[sdk.TableName]bool
	learning sync.Mutex
	// inOrder is set when rows must be read and transformed in one order.
	inOrder bool
	// checksKeys is set when the target checks foreign keys, and so needs one writer.
	checksKeys  bool
	turns       turns
	read, write *throttle
	progress    progress
}

// Copy copies the selected rows, or only reads them if the task has no target. It returns how
// many it wrote.
func Copy(ctx context.Context, s *session.Session) (rows int64, err error) {
	started := time.Now()
	c := &copier{Session: s, wasEmpty: map[sdk.TableName]bool{}, read: newThrottle(s.Task.Source), write: newThrottle(s.Task.Target)}
	for range s.Task.TransformCopies {
		chain, err := transform.Open(ctx, s)
		if err != nil {
			return 0, err
		}
		if chain != nil {
			defer chain.Close()
			c.chains = append(c.chains, chain)
		}
	}
	needs := session.Needs{Source: []sdk.Role{sdk.RoleReadRows}}
	if s.Task.Job != task.RowDiscard {
		needs.Target, needs.Writes = []sdk.Role{sdk.RoleWriteRows}, true
	}
	if c.ends, err = s.Connect(ctx, needs); err != nil {
		return 0, err
	}
	defer c.ends.Close()
	reads, err := c.ends.Reads()
	if err != nil {
		return 0, err
	}
	c.inOrder = len(c.chains) == 1
	defer c.closeJoiners()
	if err := c.begin(ctx, reads); err != nil {
		return 0, err
	}
	if err := c.plan(ctx, reads); err != nil {
		return 0, err
	}
	if err := c.flow(ctx); err != nil {
		if written := c.progress.written.Load(); written > 0 {
			s.Log.Warn("stopped after writing at least " + logging.Count(written, "row") + ", which stay in the target; another run adds those of keyless tables again")
		}
		return c.progress.written.Load(), err
	}
	if err := s.CarryCounters(ctx, c.ends); err != nil && sdk.AsError(err).Code == sdk.CodePermission {
		s.Log.Warn(err.Error() + "; until it is moved, the target may hand out ids that are taken")
	} else if err != nil {
		return c.progress.written.Load(), err
	}
	transform.Finish(s.Log, c.chains...)
	c.report(time.Since(started))
	return c.progress.written.Load(), nil
}

// parallel is how many connections an end gets.
func (c *copier) parallel(end *session.End, e task.Endpoint, asked int) int {
	if c.inOrder && (end == c.ends.Source || c.checksKeys) || end == nil || end.Exclusive() {
		return 1
	}
	n := cmp.Or(asked, min(max(runtime.GOMAXPROCS(0), 2), maxDefaultParallel))
	return min(n, cmp.Or(e.MaxConnections, n))
}

// begin opens the readers on one snapshot. They connect first, so that a lock is held briefly.
func (c *copier) begin(ctx context.Context, reads []sdk.Selection) error {
	c.readers = make([]*plugin.Instance, c.parallel(c.ends.Source, c.Task.Source, c.Task.Read.Parallel))
	c.readers[0] = c.ends.Source.Instance
	if err := c.eachJoiner(func(i int) (err error) {
		c.readers[i], err = c.ends.Source.Open(ctx)
		return err
	}); err != nil {
		return err
	}
	req := sdk.SnapshotRequest{Share: len(c.readers) > 1}
	for _, read := range reads {
		req.Tables = append(req.Tables, read.Table)
	}
	snapshot, err := c.readers[0].BeginSnapshot(ctx, req)
	if err != nil {
		return err
	}
	if snapshot.Token == "" {
		c.closeJoiners()
	}
	if err := c.eachJoiner(func(i int) error {
		_, err := c.readers[i].BeginSnapshot(ctx, sdk.SnapshotRequest{Join: snapshot.Token})
		return err
	}); err != nil {
		return err
	}
	return c.readers[0].SealSnapshot(ctx)
}

func (c *copier) eachJoiner(do func(i int) error) error {
	var group errgroup.Group
	for i := 1; i < len(c.readers); i++ {
		group.Go(func() error { return do(i) })
	}
	return group.Wait()
}

func (c *copier) closeJoiners() {
	for ; len(c.readers) > 1; c.readers = c.readers[:len(c.readers)-1] {
		if reader := c.readers[len(c.readers)-1]; reader != nil {
			_ = reader.Close() // it only read
		}
	}
}

func (c *copier) report(took time.Duration) {
	read, written := c.progress.read.Load(), c.progress.written.Load()
	text := fmt.Sprintf("%s of %s in %s", logging.Count(read, "row"), logging.Count(len(c.tables), "table"), took.Round(time.Millisecond))
	switch {
	case c.ends.Target == nil:
		text = "read and discarded " + text
	case c.chains != nil:
		text = fmt.Sprintf("read %s, and wrote %d after the transforms", text, written)
	default:
		text = "copied " + text
	}
	if replaced := c.progress.replaced.Load(); replaced > 0 {
		c.Log.Warn(logging.Count(replaced, "row") + " of the target had the key of a new row, and were replaced; [sinker] replace = false makes that an error")
	}
	c.Log.Info(text)
}
