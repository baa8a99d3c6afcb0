package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/caisson-dts/caisson/host/internal/plugin"
	"github.com/caisson-dts/caisson/host/internal/session"
	"github.com/caisson-dts/caisson/sdk"
)

const (
	// Patience is how long a run that has died may take to let go of its locks and its slot.
	Patience = time.Minute
	// MaxWriters bounds the writers of a run, each of which holds a lock.
	MaxWriters = 32
)

func (s *Store) lockName(part string) string { return "caisson " + s.Task.ID + " " + part }

// TryLock takes the run's lock if it is free.
func (s *Store) TryLock(ctx context.Context) (bool, error) {
	if s.guard == nil {
		return true, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.guard.TryLock(ctx, s.lockName("run"))
}

// Lock takes the run's lock, and waits until no writer of an earlier run can still commit.
func (s *Store) Lock(ctx context.Context, target *session.End) error {
	if s.guard == nil {
		return nil
	}
	if err := s.await(ctx, s.guard, s.lockName("run")); err != nil {
		return err
	}
	var logins errgroup.Group
	logins.Go(func() error { return target.Ready(ctx) })
	return cmp.Or(s.awaitWriters(ctx, target), logins.Wait())
}

func (s *Store) awaitWriters(ctx context.Context, target *session.End) error {
	probe, err := target.Open(ctx)
	if err != nil {
		return err
	}
	names := make([]string, MaxWriters)
	for i := range names {
		names[i] = s.lockName(fmt.Sprint(i))
	}
	return errors.Join(s.await(ctx, probe, names...), probe.Close())
}

// Enlist gives a connection that will write the lock of its number.
func (s *Store) Enlist(ctx context.Context, writer *plugin.Instance, number int) error {
	if s.guard == nil {
		return nil
	}
	return s.await(ctx, writer, s.lockName(fmt.Sprint(number)))
}

func (s *Store) await(ctx context.Context, in *plugin.Instance, names ...string) error {
	told := false
	for start, pause := time.Now(), 5*time.Millisecond; ; pause = min(2*pause, 200*time.Millisecond) {
		locked, err := in.TryLock(ctx, names...)
		switch waited := time.Since(start); {
		case locked || err != nil:
			return err
		case waited > Patience:
			return sdk.Errorf(sdk.CodeConflict, "another run of task %s is writing to the target; stop it first, or give this one its own [global] task_id", s.Task.ID)
		case waited > time.Second && !told:
			s.Log.Info("another run of this task holds its lock; waiting up to " + Patience.String() + " in case it has died")
			told = true
		}
		if err := session.Sleep(ctx, pause); err != nil {
			return err
		}
	}
}
