package migration

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/caisson-dts/caisson/host/internal/crash"
	"github.com/caisson-dts/caisson/host/internal/follow"
	"github.com/caisson-dts/caisson/host/internal/progress"
	"github.com/caisson-dts/caisson/host/internal/session"
	"github.com/caisson-dts/caisson/host/internal/structure"
	"github.com/caisson-dts/caisson/host/internal/task"
	"github.com/caisson-dts/caisson/sdk"
)

// syncing is an attempt at a job that follows changes.
type syncing struct {
	*run
	ends   *session.Ends
	reads  []sdk.Selection
	roster roster
	stream sdk.Stream
	// settled is the Order of the last snapshot taken.
	settled string
	// several is set if the tables were not all copied from one.
	several, cascades bool
}

func (r *run) baseStream(ends *session.Ends) sdk.Stream {
	c := r.Task.Changes
	return sdk.Stream{Routes: ends.Routes, Options: c.Options, Task: r.Task.ID, Since: c.Since, Until: c.Until, Strict: r.Task.Job == task.Sync, Foreign: r.Task.Foreign()}
}

func (r *run) sync(ctx context.Context, ends *session.Ends) (err error) {
	s := &syncing{run: r, ends: ends, stream: r.baseStream(ends)}
	if s.reads, err = ends.Reads(); err != nil {
		return err
	}
	if done, err := s.checkCutOver(ctx); done || err != nil {
		return err
	}
	if err := s.loadRoster(); err != nil {
		return err
	}
	// What the source did to its tables is judged only once all before it has been applied.
	ready := s.prepare
	if s.caughtUp || s.roster.fresh {
		ready = s.takeNewTables
	}
	if err := ready(ctx); err != nil {
		return err
	}
	if r.store.Note(noteStructure) == "begun" {
		if over, err := s.finishStructure(ctx); over || err != nil {
			return err
		}
	}
	if r.Cutover {
		return s.cutOver(ctx)
	}
	r.following = true
	r.Log.Info(fmt.Sprintf("following changes as task %s; Ctrl-C saves and stops", r.Task.ID))
	if over, err := s.follow(ctx, ""); over || err != nil {
		return err
	}
	return errAgain
}

// finishStructure adds indexes and constraints. Rows from several snapshots need not agree until the
// changes have passed the last, or a little more. But a log with no cascades needs the foreign keys first.
func (s *syncing) finishStructure(ctx context.Context) (over bool, err error) {
	const tries = 10
	if !s.several || s.cascades {
		return false, s.create(ctx, s.ends, structure.ForChanges)
	}
	for try := 1; ; try++ {
		head, err := s.ends.Source.TendStream(ctx, sdk.TendRequest{Stream: s.stream})
		if err != nil {
			return false, err
		}
		goal := head.Position.Order
		if try == 1 { // after a failover the snapshot's place is in another log, and may never be reached
			goal = min(goal, s.settled)
		}
		if over, err := s.follow(ctx, goal); over || err != nil {
			return over, err
		}
		if err = s.create(ctx, s.ends, structure.ForChanges); err == nil || try == tries || sdk.AsError(err).Code != sdk.CodeData {
			return false, err
		}
	}
}

// prepare readies the stream for the roster's tables, and saves where it starts.
func (s *syncing) prepare(ctx context.Context) error {
	if err := s.listTables(); err != nil {
		return err
	}
	s.stream.From, s.stream.Memo = s.store.Position()
	resumed, source := s.stream.From.Text != "", s.ends.Source
	if err := source.Ready(ctx); err != nil {
		return err
	}
	start, err := source.PrepareStream(ctx, s.stream)
	if err != nil {
		return err
	}
	if start.FromNow && !resumed && s.Task.Job == task.Follow {
		s.Log.Warn("the stream starts from now, as there is no saved or given position: earlier changes are not copied")
	}
	if s.stream.From = start.Position; start.Memo != "" {
		s.stream.Memo = start.Memo
	}
	if err := s.adopt(ctx); err != nil {
		return err
	}
	return s.store.SavePosition(ctx, start.Position, start.Memo)
}

// follow reads until goal, or with none until there is a reason to stop. It reports whether the run is over.
func (s *syncing) follow(ctx context.Context, goal string) (over bool, err error) {
	if err := s.refuseTriggers(ctx); err != nil {
		return false, err
	}
	if err := s.store.SetNote(ctx, noteFollowed, "yes"); err != nil {
		return false, err
	}
	job := follow.Job{Ends: s.ends, Store: s.store, Check: s.inline, Stream: s.stream, Goal: goal}
	if s.chains != nil {
		job.Chain = s.chains[0]
	}
	if goal == "" {
		job.Watch = s.watcher()
	}
	s.caughtUp = false
	s.Progress.Begin(progress.Following, nil)
	started, before := time.Now(), s.Progress.Applied.Load()
	result, err := follow.Run(ctx, s.Session, job)
	applied := s.Progress.Applied.Load() - before
	if s.rows += applied; applied > 0 || time.Since(started) > time.Second {
		s.progressed = time.Now()
	}
	if err != nil {
		return false, err
	}
	if err := s.followEvents(ctx, result.Events); err != nil {
		return false, err
	}
	switch result.Outcome {
	case follow.Interrupted:
		return true, context.Cause(ctx)
	case follow.WindowEnded:
		s.Log.Info(fmt.Sprintf("reached end_time_utc after %d rows", s.rows))
		return true, s.store.Finish()
	case follow.Altered:
		return false, errAgain
	default:
	}
	s.caughtUp = goal == "" || goal != s.settled
	return false, s.prepare(ctx)
}

// watcher looks for a request to cut over, and for tables that have come or gone.
func (s *syncing) watcher() func(context.Context, *session.End) (bool, error) {
	const listInterval = 5 * time.Second
	var listed time.Time
	return func(ctx context.Context, source *session.End) (bool, error) {
		request, err := s.store.FreshNote(ctx, noteCutover)
		if request == requestAsked {
			s.Cutover, s.asked = true, true
		}
		if s.asked || err != nil || time.Since(listed) < listInterval {
			return s.asked, err
		}
		listed = time.Now()
		return s.tablesChanged(ctx, source)
	}
}

// refuseTriggers stops before a trigger of the target repeats what the source's has logged.
func (s *syncing) refuseTriggers(ctx context.Context) (err error) {
	target := s.ends.Target
	if target == nil {
		return nil
	}
	if err := target.Ready(ctx); err != nil {
		return err
	}
	for _, table := range s.roster.Tables {
		name := s.ends.Routes.Table(table)
		plan, err := target.PrepareWrite(ctx, sdk.PrepareRequest{Shape: sdk.Shape{Table: name}})
		switch {
		// A transform may send its rows elsewhere, and a statement that is yet to come may create it.
		case err != nil && sdk.AsError(err).Code == sdk.CodeNotFound && (s.chains != nil || len(s.Task.Changes.DDLs) > 0 || s.store.Note(noteFollowed) != ""):
		case err != nil:
			return err
		case len(plan.Triggers) > 0 && !s.Task.Changes.FireTriggers:
			return sdk.Errorf(sdk.CodeConflict, "the target's %s has the triggers %s, which would repeat what the source's have done; drop them until the cutover, or set [sinker] fire_triggers = true",
				name, strings.Join(plan.Triggers, ", "))
		}
	}
	return nil
}

// takeNewTables copies the tables that are selected and not yet followed. A task that only follows
// changes takes those that it finds at its start as they are.
func (s *syncing) takeNewTables(ctx context.Context) error {
	if err := s.dropVanished(ctx); err != nil {
		return err
	}
	var fresh []sdk.Selection
	for _, read := range s.reads {
		if !slices.Contains(s.roster.Tables, read.Table) {
			fresh = append(fresh, read)
		}
	}
	first := s.roster.fresh
	if len(fresh) > 0 && !first && !follow.CopiesNewTables(s.Task) {
		s.Log.Warn("the source has the new table " + fresh[0].Table.String() + ", which is followed from now on; rows that it has had so far are left out")
	} else if len(fresh) > 0 && (!first || s.Task.Job == task.Sync) {
		if !first {
			s.Log.Info("the source has the new table " + fresh[0].Table.String() + ", which is copied and then followed")
		}
		if err := s.copyNew(ctx, fresh); err != nil {
			return err
		}
	}
	s.roster.Tables, s.roster.Partitions, s.roster.fresh = nil, partitionsOf(s.ends), false
	for _, read := range s.reads {
		s.roster.Tables = append(s.roster.Tables, read.Table)
	}
	if err := s.prepare(ctx); err != nil {
		return err
	}
	crash.At("handover")
	return s.saveRoster(ctx)
}

func (s *syncing) copyNew(ctx context.Context, fresh []sdk.Selection) error {
	if s.following = false; s.store.Note(noteStructure) != "" {
		s.Task.Write.CreateStructures = true
	}
	if err := s.createForRows(ctx, s.ends); err != nil {
		return err
	}
	// The source must keep these tables' changes from before their snapshot on.
	followed := slices.Clone(s.roster.Tables)
	for _, read := range fresh {
		s.roster.Tables = append(s.roster.Tables, read.Table)
	}
	err := s.prepare(ctx)
	if s.roster.Tables = followed; err != nil {
		return err
	}
	if target := s.ends.Target; target != nil {
		if err := target.Ready(ctx); err != nil {
			return err
		}
	}
	return s.copyRows(ctx, s.ends, fresh)
}
