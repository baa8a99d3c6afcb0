package migration

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/host/internal/check"
	"github.com/caisson-dts/caisson/host/internal/checklog"
	"github.com/caisson-dts/caisson/host/internal/checkpoint"
	"github.com/caisson-dts/caisson/host/internal/logging"
	"github.com/caisson-dts/caisson/host/internal/selection"
	"github.com/caisson-dts/caisson/host/internal/session"
	"github.com/caisson-dts/caisson/host/internal/shard"
	"github.com/caisson-dts/caisson/host/internal/task"
	"github.com/caisson-dts/caisson/sdk"
)

type status struct {
	*session.Session
	text strings.Builder
}

func (s *status) say(label, format string, args ...any) {
	fmt.Fprintf(&s.text, "%-10s %s\n", label, logging.OneLine(fmt.Sprintf(format, args...)))
}

// Status prints what a task has saved. It changes nothing, and needs no source. For a task in shards
// it is an error that one is missing, and a check reports whether it found differences.
func Status(ctx context.Context, of *session.Session) (differs bool, err error) {
	s, t := &status{Session: of}, of.Task
	defer func() {
		_, writeErr := io.WriteString(s.Stdout, s.text.String())
		err = cmp.Or(err, writeErr)
	}()
	s.say("task", "%s, a %s", t.ID, t.Job)
	round, err := s.round(ctx)
	switch {
	case err != nil:
		return false, err
	case round.Count > 0:
		return s.shards(ctx, round)
	case t.Job.OnlyChecks():
		return false, sdk.Errorf(sdk.CodeNotFound, "there is no verdict: a check saves one only if it is run with --shard, and otherwise writes it to %s", t.Check.Dir)
	}
	return false, s.saved(ctx)
}

func (s *status) round(ctx context.Context) (shard.Standing, error) {
	t := s.Task
	if t.NoTarget || t.Job != task.RowCopy && t.Job != task.RowCheck {
		return shard.Standing{}, nil
	}
	if target, err := s.Loader.Load(ctx, t.Target.Plugin); err != nil || !target.Has(sdk.RoleState) && t.Resume.Type != task.ResumeFromDB {
		return shard.Standing{}, err
	}
	return shard.Inspect(ctx, s.Session)
}

func (s *status) shards(ctx context.Context, round shard.Standing) (differs bool, err error) {
	missing := round.Missing()
	var incomplete error
	if s.say("shards", "%d of %d have finished", round.Count-len(missing), round.Count); missing != nil {
		incomplete = sdk.Errorf(sdk.CodeNotFound, "%s; wait for the others, or run them again", check.Awaited(missing, round.Count))
	}
	if s.Task.Job == task.RowCopy {
		whole := *s.Task
		for _, index := range missing {
			*s.Task = whole
			shard.Narrow(s.Task, index)
			store, err := checkpoint.Inspect(ctx, s.Session)
			if s.say("shard", "%d", index); err != nil {
				return false, err
			}
			if err := s.tables(store); err != nil {
				return false, err
			}
		}
		return false, incomplete
	}
	merged, err := check.Merge(round)
	if err = cmp.Or(err, round.Answers(s.Task)); err != nil {
		return false, err
	}
	if round.Plan != nil {
		s.say("compared", "%s with %s", round.Source.Address, round.Target.Address)
	}
	if s.say("begun", "%s", merged.Start); incomplete != nil {
		s.say("so far", "%s", merged.Counts)
		return false, incomplete
	}
	// A check with no shards saves nothing in the target, so only its logs can tell of it.
	if last, _ := checklog.ReadSummary(s.Task.Check.Dir); !merged.Differs() && last.Overturns(merged) {
		return false, sdk.Errorf(sdk.CodeConflict, "the shards found no difference, but the later check in %s was not consistent; run the shards again", s.Task.Check.Dir)
	}
	for _, verdict := range merged.Verdicts() {
		s.say("verdict", "%s", verdict)
	}
	return merged.Differs(), check.Unread(merged)
}

func (s *status) saved(ctx context.Context) error {
	store, err := checkpoint.Inspect(ctx, s.Session)
	if err != nil {
		return err
	}
	switch t := s.Task; t.Resume.Type {
	case task.ResumeNever:
		s.say("kept in", "nothing that a later run goes on from; this is what the logs in %s say", t.Runtime.LogDir)
	case task.ResumeFromLog:
		s.say("kept in", "the logs in %s", cmp.Or(t.Resume.LogDir, t.Runtime.LogDir))
	default:
		s.say("kept in", "%s of %s", t.Resume.Table, cmp.Or(t.Resume.Endpoint.Display, t.Target.Display))
	}
	if note := store.Note(noteStructure); note != "" {
		s.say("structure", "%s", map[bool]string{true: "created", false: "tables are created, and indexes are yet to be"}[note == "done"])
	}
	if s.Task.Job.Copies() {
		err = s.tables(store)
	}
	if at, _ := store.Position(); s.Task.Job.Follows() {
		s.say("position", "%s", cmp.Or(at.Text, "none yet"))
	}
	if store.Note(noteCutover) != "" {
		s.say("cutover", "done")
	}
	return err
}

func (s *status) tables(store *checkpoint.Store) error {
	tables, err := store.Tables()
	begun := slices.DeleteFunc(slices.SortedFunc(maps.Keys(tables), selection.Compare), func(name sdk.TableName) bool { return tables[name].Finished() })
	s.say("copy", "%s finished, %d under way", logging.Count(len(tables)-len(begun), "table"), len(begun))
	for _, name := range begun {
		if t := tables[name]; len(t.Chunks) > 0 {
			s.say("", "%s: %s left", name, logging.Count(len(t.Chunks), "chunk"))
		} else {
			s.say("", "%s: after %v", name, t.AfterKey())
		}
	}
	return err
}
