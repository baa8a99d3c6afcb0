// Package follow applies a source's changes to the target.
//
// One goroutine reads, one applies and one tends the stream. Each write to the target ends at a
// source commit, with that commit's position, or else holds its transaction open for the next.
// So the target shows only whole transactions, in order, and the source is told of a position only
// once it is saved.
package follow

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/caisson-dts/caisson/host/internal/checkpoint"
	"github.com/caisson-dts/caisson/host/internal/plugin"
	"github.com/caisson-dts/caisson/host/internal/rowcheck"
	"github.com/caisson-dts/caisson/host/internal/session"
	"github.com/caisson-dts/caisson/host/internal/transform"
	"github.com/caisson-dts/caisson/sdk"
	"github.com/caisson-dts/caisson/sdk/abi"
)

const (
	batchRows  = 20_000
	batchBytes = 2 << 20
	// idleWait is how long a read waits for changes, and so how soon it notices anything else.
	idleWait = 200 * time.Millisecond
	// drainTime is how long an interrupted run has to finish its transaction, within the supervisor's grace.
	drainTime = 2500 * time.Millisecond
)

// Job is one stretch of following.
type Job struct {
	Ends  *session.Ends
	Store *checkpoint.Store
	// Chain is nil for a task with no transforms.
	Chain *transform.Chain
	// Check is nil for a task that does not check its changes.
	Check  *rowcheck.Inline
	Stream sdk.Stream
	// Goal, unless empty, is the Order at which to stop.
	Goal string
	// Watch is asked now and then for a reason to stop once the present head is reached.
	Watch func(context.Context, *session.End) (bool, error)
}

// Outcome is why a stretch ended without an error.
type Outcome int

// The outcomes.
const (
	// Reached is for the goal, and for a reason that Watch gave.
	Reached Outcome = iota + 1
	// Altered means that the tables are not as they were.
	Altered
	// WindowEnded is for end_time_utc.
	WindowEnded
	Interrupted
)

// Result is how a stretch ended.
type Result struct {
	Outcome Outcome
	// Events are the statements that were carried to the target, or passed by the task's wish.
	Events []sdk.Event
}

type follower struct {
	*session.Session
	Job
	interrupt <-chan struct{}

	mu sync.Mutex
	// applied is what the target holds, and saved what the source may be told.
	applied, saved sdk.Position
	memo           string
	// lastCommit is the source's time of the last transaction applied, or before that of the first read, in milliseconds.
	lastCommit int64
	// atGoal is the outcome for reaching Goal.
	atGoal Outcome
	result Result
}

// load is a batch on its way round.
type load struct {
	sdk.ChangeProgress
	buf   []byte
	batch sdk.Batch
}

// Run follows from Stream.From. It takes the ends' own instances.
func Run(interruptible context.Context, s *session.Session, job Job) (Result, error) {
	f := &follower{Session: s, Job: job, interrupt: interruptible.Done(), applied: job.Stream.From, saved: job.Stream.From, memo: job.Stream.Memo, atGoal: Reached}
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(interruptible))
	defer cancel(nil)
	defer context.AfterFunc(interruptible, func() {
		time.AfterFunc(drainTime, func() { cancel(context.Cause(interruptible)) })
	})()

	reader, err := f.startReader(interruptible)
	if err != nil {
		return Result{}, err
	}
	defer func() { _ = reader.Close() }()
	if err := f.Check.Attach(ctx, f.Ends.Target); err != nil {
		return Result{}, err
	}
	free, filled := make(chan *load, 3), make(chan *load, 3)
	for range cap(free) {
		free <- new(load)
	}
	group, groupCtx := errgroup.WithContext(ctx)
	over := make(chan struct{})
	group.Go(func() error { return f.read(groupCtx, reader, free, filled, over) })
	group.Go(func() error { return f.tend(groupCtx, over) })
	group.Go(func() error {
		defer close(over)
		return f.apply(groupCtx, filled, free)
	})
	err = group.Wait()
	err = cmp.Or(err, f.Check.Detach(context.WithoutCancel(ctx)))
	if interruptible.Err() != nil && (err == nil || ctx.Err() != nil) {
		f.result.Outcome, err = Interrupted, nil // a transaction that was not finished is rolled back
	}
	if flushErr := f.Store.Flush(); err != nil || flushErr != nil {
		return f.result, errors.Join(err, flushErr)
	}
	_ = f.acknowledge(ctx, reader, f.applied) // the next run would tell it too
	return f.result, nil
}

// acknowledge leaves a named slot where it is if the changes are discarded: another task may need them.
func (f *follower) acknowledge(ctx context.Context, reader *plugin.Instance, at sdk.Position) error {
	if c := f.Task.Changes; f.Task.NoTarget && !c.AsSQL && c.Options["slot_name"] != "" {
		at = sdk.Position{}
	}
	return reader.Acknowledge(ctx, at)
}

// startReader waits for the slot of a run that has just died.
func (f *follower) startReader(ctx context.Context) (*plugin.Instance, error) {
	for start, told := time.Now(), false; ; {
		reader, err := f.Ends.Source.Take(ctx)
		if err != nil {
			return nil, err
		}
		if err = reader.StartStream(ctx, f.Stream); err == nil {
			return reader, nil
		}
		_ = reader.Close()
		if e := sdk.AsError(err); e.Code != sdk.CodeConflict || e.Retry != sdk.RetrySafe {
			return nil, err
		}
		if time.Since(start) > checkpoint.Patience {
			return nil, sdk.Errorf(sdk.CodeConflict, "%v; stop the other reader first", err)
		}
		if !told && time.Since(start) > time.Second {
			f.Log.Info(err.Error() + "; waiting up to " + checkpoint.Patience.String() + " in case that run has died")
			told = true
		}
		if err := session.Sleep(ctx, 100*time.Millisecond); err != nil {
			return nil, err
		}
	}
}

// read fills loads. While the target is slow it goes on acknowledging, which keeps the connection alive.
func (f *follower) read(ctx context.Context, reader *plugin.Instance, free chan *load, filled chan<- *load, over <-chan struct{}) error {
	throttle, limit := session.NewThrottle(f.Task.Source), session.NewThrottle(f.Task.Target)
	bounds := abi.ChangeBounds{BatchBounds: limit.Narrow(throttle.Narrow(abi.BatchBounds{MaxRows: batchRows, MaxBytes: batchBytes})), WaitMillis: int(idleWait.Milliseconds())}
	if asked := f.Task.Write.BatchSize; asked > 0 && !f.Task.INI {
		bounds.MaxRows = min(bounds.MaxRows, asked)
	}
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for {
		select {
		case <-over:
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-ticker.C:
			f.mu.Lock()
			saved := f.saved
			f.mu.Unlock()
			if err := f.acknowledge(ctx, reader, saved); err != nil {
				return err
			}
		case l := <-free:
			var err error
			if l.buf, l.ChangeProgress, err = reader.NextChanges(ctx, bounds, l.buf[:0], &l.batch); err == nil {
				err = throttle.Wait(ctx, l.batch.Len(), len(l.buf))
			}
			if err != nil {
				return f.afterApplying(ctx, free, over, err)
			}
			f.mu.Lock()
			f.lastCommit = cmp.Or(f.lastCommit, l.Time) // or a backlog would show no lag until its first batch is applied
			f.mu.Unlock()
			// A read past the end would keep the stretch waiting on an idle source.
			last := l.Ended || f.reachesGoal(l)
			if filled <- l; last {
				free = nil
			}
		}
	}
}

func (f *follower) reachesGoal(l *load) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return !l.Open && f.Goal != "" && l.Position.Order >= f.Goal
}

// afterApplying lets what was read before a failure be applied, so that the task stops at its cause.
func (f *follower) afterApplying(ctx context.Context, free chan *load, over <-chan struct{}, err error) error {
	for range cap(free) - 1 {
		select {
		case <-free:
		case <-over:
			return nil // it lay past the end of this stretch
		case <-ctx.Done():
			return err
		}
	}
	return err
}
