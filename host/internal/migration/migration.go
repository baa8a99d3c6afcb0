// Package migration runs the jobs that move rows: a copy, following changes, both, and the cutover.
//
// A run is a series of attempts. Each connects, takes the task's lock, reads the saved progress and
// does what is left, so a lost connection, a changed table and a new process all go on the same way.
package migration

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/caisson-dts/caisson/host/internal/check"
	"github.com/caisson-dts/caisson/host/internal/checkpoint"
	"github.com/caisson-dts/caisson/host/internal/logging"
	"github.com/caisson-dts/caisson/host/internal/progress"
	"github.com/caisson-dts/caisson/host/internal/rowcheck"
	"github.com/caisson-dts/caisson/host/internal/session"
	"github.com/caisson-dts/caisson/host/internal/shard"
	"github.com/caisson-dts/caisson/host/internal/sqltext"
	"github.com/caisson-dts/caisson/host/internal/task"
	"github.com/caisson-dts/caisson/host/internal/transform"
	"github.com/caisson-dts/caisson/sdk"
)

// The names of saved notes.
const (
	noteScope      = "scope"
	noteTransforms = "transforms"
	noteStructure  = "structure" // "begun", or "done" once all but triggers is there
	noteTables     = "tables"
	noteCutover    = "cutover"
	noteAfresh     = "afresh" // an earlier run's rows may be in the target
	noteFollowed   = "followed"
	noteRound      = "round" // that of the shards
)

// giveUpAfter is how long a server may stay away.
const giveUpAfter = 10 * time.Minute

// Options are what the command line adds to a task.
type Options struct {
	// Init forgets the saved progress first.
	Init bool
	// Cutover ends a migration that follows changes.
	Cutover bool
	// Round is nil unless this is one of several shards.
	Round *shard.Round
}

type run struct {
	*session.Session
	Options
	store  *checkpoint.Store
	chains []*transform.Chain
	inline *rowcheck.Inline
	rows   int64
	// bare are the tables whose keys wait for their rows.
	bare []sdk.TableName
	// differs is set once a check has found something, and checked once one has begun.
	differs, checked bool
	// begun is set once an attempt has held the lock, and progressed each time one does.
	begun      bool
	progressed time.Time
	prechecked bool
	// connected is set while the store has its connections. It keeps them, and so the lock, unless they fail.
	connected bool
	// caughtUp is set when the target has just reached the head, so that the source's present
	// tables may be held against the roster.
	caughtUp bool
	// following is set once there is nothing to do but follow changes, so that stopping is no failure.
	following bool
	// asked is set if another process waits for the cutover.
	asked bool
}

// errAgain asks for another attempt at once.
var errAgain = errors.New("again")

// Run does the task's job. It returns how many rows it wrote, and whether a check found differences.
func Run(ctx context.Context, s *session.Session, opts Options) (rows int64, differs bool, err error) {
	r := &run{Session: s, Options: opts, store: checkpoint.New(s)}
	r.inline = rowcheck.NewInline(s, r.store)
	if rows, err = r.repeat(ctx); err != nil || r.checked {
		return rows, r.differs, err
	}
	if s.Task.Job == task.RowCopy && s.Task.Check.Any() {
		differs, _, err = check.Run(ctx, s)
	} else {
		differs, err = r.inline.Verdict()
	}
	return rows, differs, err
}

// repeat makes attempts until one ends the job.
func (r *run) repeat(ctx context.Context) (rows int64, err error) {
	s := r.Session
	for range s.Task.TransformCopies {
		chain, err := transform.Open(ctx, s)
		if err != nil {
			return 0, err
		}
		if chain != nil {
			defer chain.Close()
			r.chains = append(r.chains, chain)
		}
	}
	defer r.store.Disconnect()
	for pause := time.Duration(0); ; {
		switch err := r.attempt(ctx); {
		case errors.Is(err, errAgain):
			pause = 0
		case err == nil:
			transform.Finish(s.Log, r.chains...)
			return r.rows, nil
		case ctx.Err() != nil && r.following && !r.Cutover:
			where := "the position is in position.log"
			if r.store.Lasts() {
				where = "the position is saved, and the next run goes on from it"
			}
			s.Log.Info(fmt.Sprintf("stopped after %s; %s", logging.Count(r.rows, "row"), where))
			return r.rows, nil
		case !r.mayRetry(ctx, err):
			return r.rows, err
		default:
			r.store.Disconnect()
			r.Progress.Begin(progress.Reconnecting, nil)
			if r.connected = false; time.Since(r.progressed) < pause {
				pause = 0
			}
			pause = min(max(2*pause, 250*time.Millisecond), 10*time.Second)
			s.Log.Warn(fmt.Sprintf("%v; going on from the saved position in %s", err, pause))
			_ = session.Sleep(ctx, pause) // the next attempt meets an interrupt too
		}
	}
}

// mayRetry is false for a first connection, where a wrong address is likelier than a restart.
func (r *run) mayRetry(ctx context.Context, err error) bool {
	e := sdk.AsError(err)
	return (e.Code == sdk.CodeConnection || e.Retry != sdk.RetryNo) && ctx.Err() == nil && r.begun && !r.checked &&
		(r.Task.Job.Follows() || r.store.Lasts()) && time.Since(r.progressed) < giveUpAfter
}

func (r *run) needs() session.Needs {
	needs := session.Needs{Source: []sdk.Role{sdk.RoleReadRows}, Target: []sdk.Role{sdk.RoleWriteRows}, Writes: true}
	if r.Task.Changes.AsSQL {
		needs.Source = append(needs.Source, sdk.RoleRenderRows)
	}
	if r.Task.Job.Follows() {
		needs.Source = append(needs.Source, sdk.RoleReadChanges)
		if r.Task.Check.Changes {
			needs.Target = append(needs.Target, sdk.RoleReadRows)
		}
	}
	return needs
}

func (r *run) attempt(ctx context.Context) error {
	ends, err := r.Connect(ctx, r.needs())
	if err != nil {
		return err
	}
	defer ends.Close()
	if !r.connected {
		if err := r.store.Connect(ctx, ends.Target); err != nil {
			return err
		}
		r.connected = true
	}
	if r.Cutover && !r.begun {
		if done, err := r.askForCutover(ctx); done || err != nil {
			return err
		}
	}
	if err := r.claim(ctx, ends); err != nil {
		return err
	}
	if r.Task.Job.Follows() {
		err = r.sync(ctx, ends)
	} else {
		err = r.copyOnce(ctx, ends)
	}
	if r.asked && err != nil && !errors.Is(err, errAgain) && !r.mayRetry(ctx, err) {
		_ = r.store.Tell(ctx, noteCutover, failedPrefix+err.Error()) // else the asker finds the lock free
	}
	return err
}

// claim takes the lock, reads the saved progress, and refuses that of a different task.
func (r *run) claim(ctx context.Context, ends *session.Ends) error {
	if err := r.store.Lock(ctx, ends.Target); err != nil {
		return err
	}
	if err := r.store.Load(ctx); err != nil {
		return err
	}
	if r.Init && !r.begun {
		if err := r.store.Reset(ctx); err != nil {
			return err
		}
		if r.Task.Job == task.Sync || r.Task.Write.CreateStructures {
			if err := r.store.SetNote(ctx, noteAfresh, "yes"); err != nil {
				return err
			}
		}
	}
	if r.Round != nil && r.store.Note(noteRound) != r.Round.ID {
		if err := r.store.Reset(ctx); err != nil {
			return err
		}
		if err := r.store.SetNote(ctx, noteRound, r.Round.ID); err != nil {
			return err
		}
	}
	if at, _ := r.store.Position(); !r.begun && r.Task.Changes.AsSQL && !r.Cutover {
		if at.Text == "" {
			if err := sqltext.SetAside(r.Session); err != nil {
				return err
			}
		}
		r.Log.Info("the statements go to " + sqltext.Path(r.Task))
	}
	if !r.begun {
		r.progressed = time.Now()
	}
	r.begun, r.Task.UnderWay = true, true
	if !r.store.Lasts() {
		return nil
	}
	if saved := r.store.Note(noteScope); saved != "" && saved != r.Task.Resume.Scope {
		return sdk.Errorf(sdk.CodeConfig, "task %s was begun with other filters or routes (%s), and cannot go on with these (%s); put them back, start again with --init, or set another [global] task_id",
			r.Task.ID, saved, r.Task.Resume.Scope)
	}
	// Mending a script is how a task gets past a row that it failed on. Forgetting one would copy in the clear.
	if saved := r.store.Note(noteTransforms); saved != "" && r.chains == nil {
		return sdk.Errorf(sdk.CodeConfig, "task %s was begun with transforms, and this run has none; give the same script or plugins, or start again with --init", r.Task.ID)
	} else if saved != "" && saved != r.transformsDigest() {
		r.Log.Warn("the transforms have changed since the last run; rows that are already in the target stay as they are")
	}
	return nil
}

// adopt saves what a later run must agree on. It waits until nothing stands in this run's way.
func (r *run) adopt(ctx context.Context) error {
	if !r.store.Lasts() {
		return nil
	}
	if err := r.store.SetNote(ctx, noteScope, r.Task.Resume.Scope); err != nil {
		return err
	}
	return r.store.SetNote(ctx, noteTransforms, r.transformsDigest())
}

func (r *run) transformsDigest() string {
	if r.chains == nil {
		return ""
	}
	return r.chains[0].Digest
}
