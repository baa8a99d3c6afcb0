package migration

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"strings"
	"time"

	"github.com/caisson-dts/caisson/host/internal/check"
	"github.com/caisson-dts/caisson/host/internal/session"
	"github.com/caisson-dts/caisson/host/internal/structure"
	"github.com/caisson-dts/caisson/host/internal/task"
	"github.com/caisson-dts/caisson/sdk"
)

// What one process tells another about the cutover.
const (
	requestAsked = "asked"
	requestDone  = "done"
	// requestChecking comes before the answer, if the task checks.
	requestChecking = "checking"
	// The lines of the verdict follow these two.
	requestAgrees  = "consistent\n"
	requestDiffers = "differs\n"
	failedPrefix   = "failed: "
)

const (
	// quietTime is how long the source must go unwritten, and quietTries how often that is tried.
	quietTime  = time.Second
	quietTries = 4
	doneText   = "cut over: the target has every change, its counters are set, and the source is as it was before the migration"
)

// askForCutover has the run that follows the changes do it, since that one has the task's script.
// It returns false if there is no such run, or it has died.
func (r *run) askForCutover(ctx context.Context) (done bool, err error) {
	if free, err := r.store.TryLock(ctx); free || err != nil {
		return false, err
	}
	r.Log.Info("waiting for the run that follows the changes to catch up and cut over")
	if err := r.store.Tell(ctx, noteCutover, requestAsked); err != nil {
		return false, err
	}
	// Calls go on past an interrupt, so that the request can still be taken back.
	calls := context.WithoutCancel(ctx)
	for {
		free, err := r.store.TryLock(calls)
		if err != nil {
			return false, err
		}
		answer, err := r.store.FreshNote(calls, noteCutover)
		agrees, differs := strings.HasPrefix(answer, requestAgrees), strings.HasPrefix(answer, requestDiffers)
		if !r.checked && (answer == requestChecking || answer == requestDone || agrees || differs) {
			r.Log.Info(doneText)
			r.checked = true
		}
		switch reason, failed := strings.CutPrefix(answer, failedPrefix); {
		case err != nil:
			return false, err
		case answer == requestDone:
			return true, nil
		case agrees || differs:
			for _, line := range strings.Split(answer, "\n")[1:] {
				r.Log.Info(line)
			}
			r.differs = differs
			return true, nil
		case failed:
			return false, sdk.Errorf(sdk.CodeConflict, "%s", reason)
		case free:
			return false, r.store.Tell(calls, noteCutover, "")
		case answer == "": // the other run clears stale requests whenever it reconnects
			if err := r.store.Tell(calls, noteCutover, requestAsked); err != nil {
				return false, err
			}
		}
		if err := session.Sleep(ctx, 200*time.Millisecond); err != nil {
			return false, errors.Join(err, r.store.Tell(calls, noteCutover, ""))
		}
	}
}

// checkCutOver ends a run of a task that has been cut over, and refuses a cutover of one that never ran.
func (s *syncing) checkCutOver(ctx context.Context) (over bool, err error) {
	switch position, _ := s.store.Position(); {
	case s.store.Note(noteCutover) != "" && s.Cutover:
		return true, s.cleanUp(ctx) // an earlier one may have been cut short
	case s.store.Note(noteCutover) != "":
		return true, sdk.Errorf(sdk.CodeConflict, "task %s has been cut over, so the target may be in use; --init starts a new migration", s.Task.ID)
	case s.Cutover && s.Task.Resume.Type == task.ResumeNever:
		return true, sdk.Errorf(sdk.CodeConfig, "%s keeps no progress, so there is nothing to cut over; if the source has a slot for it, drop that with SQL", s.Task.File)
	case s.Cutover && position.Text == "":
		return true, sdk.Errorf(sdk.CodeNotFound, "there is no migration to cut over: the target has no position of task %s; give the same URLs or task file as before", s.Task.ID)
	case !s.Cutover: // a request that its maker left behind must not end this run
		return false, s.store.Tell(ctx, noteCutover, "")
	}
	return false, nil
}

func (s *syncing) cutOver(ctx context.Context) error {
	for try := 0; ; try++ {
		before := s.rows
		head, err := s.ends.Source.TendStream(ctx, sdk.TendRequest{Stream: s.stream})
		if err != nil {
			return err
		}
		if over, err := s.follow(ctx, head.Position.Order); over || err != nil {
			return err
		}
		if changed, err := s.tablesChanged(ctx, s.ends.Source); changed || err != nil {
			return cmp.Or(err, errAgain)
		}
		if try > 0 && s.rows == before {
			break
		}
		if try == quietTries {
			return s.refuseBusySource(ctx)
		}
		if err := session.Sleep(ctx, quietTime); err != nil {
			return err
		}
	}
	if err := s.create(ctx, s.ends, structure.Everything); err != nil {
		return err
	}
	if err := s.CarryCounters(ctx, s.ends); err != nil {
		return err
	}
	if err := s.store.SetNote(ctx, noteCutover, requestDone); err != nil {
		return err
	}
	return s.cleanUp(ctx)
}

// refuseBusySource goes on following if the cutover was another process's wish.
func (s *syncing) refuseBusySource(ctx context.Context) error {
	err := sdk.Errorf(sdk.CodeConflict, "the source is still being written to, and a cutover would lose those changes; stop the application, and cut over again")
	if !s.asked {
		return err
	}
	s.Cutover, s.asked, s.following = false, false, true
	s.Log.Warn(err.Error())
	if err := s.store.Tell(ctx, noteCutover, failedPrefix+err.Error()); err != nil {
		return err
	}
	return cmp.Or(session.Sleep(ctx, time.Second), errAgain) // time for the asker to read it
}

func (s *syncing) cleanUp(ctx context.Context) error {
	if err := s.ends.Source.DropStream(ctx, s.stream); err != nil {
		return err
	}
	s.Log.Info(doneText)
	answer := requestDone
	if s.Task.Check.Any() {
		if err := s.store.Tell(ctx, noteCutover, requestChecking); err != nil {
			return err
		}
		differs, verdicts, err := check.Run(ctx, s.Session)
		s.checked, s.differs = true, differs
		if err != nil {
			return fmt.Errorf("the cutover is done, but %w", err)
		}
		if answer = requestAgrees; differs {
			answer = requestDiffers
		}
		dir, _ := filepath.Abs(s.Task.Check.Dir)
		answer += strings.Join(append(verdicts, "the check's logs are in "+dir), "\n")
	}
	return errors.Join(s.store.Tell(ctx, noteCutover, answer), s.store.Finish())
}

// InstallDDLTrigger has the source log its DDL in the task's ddl_meta_tb.
func InstallDDLTrigger(ctx context.Context, s *session.Session) error {
	ends, err := s.Connect(ctx, session.Needs{Source: []sdk.Role{sdk.RoleReadChanges}})
	if err != nil {
		return err
	}
	defer ends.Close()
	stream := (&run{Session: s}).baseStream(ends)
	stream.Options = maps.Clone(stream.Options)
	stream.Options["install_ddl_trigger"] = "true"
	if _, err := ends.Source.PrepareStream(ctx, stream); err != nil {
		return err
	}
	s.Log.Info("the source now records its DDL in " + stream.Options["ddl_meta_tb"])
	return nil
}
