package migration

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/caisson-dts/caisson/host/internal/check"
	"github.com/caisson-dts/caisson/host/internal/selection"
	"github.com/caisson-dts/caisson/host/internal/session"
	"github.com/caisson-dts/caisson/host/internal/shard"
	"github.com/caisson-dts/caisson/host/internal/snapshot"
	"github.com/caisson-dts/caisson/host/internal/structure"
	"github.com/caisson-dts/caisson/sdk"
)

// copyOnce is the job with no changes to follow.
func (r *run) copyOnce(ctx context.Context, ends *session.Ends) error {
	reads, err := ends.Reads()
	if err != nil {
		return err
	}
	if err := r.createForRows(ctx, ends); err != nil {
		return err
	}
	if err := r.forgetEmptied(ctx, ends); err != nil {
		return err
	}
	if err := r.adopt(ctx); err != nil {
		return err
	}
	before, err := r.store.Tables()
	if err != nil {
		return err
	}
	if err := r.copyRows(ctx, ends, reads); err != nil {
		return err
	}
	if len(before) > 0 && r.rows == 0 {
		r.Log.Info("no row was left to copy; --init starts again")
	}
	if err := r.create(ctx, ends, structure.Everything); err != nil {
		return err
	}
	if r.Round == nil {
		return r.finishCopy(ctx, ends)
	}
	filled, err := r.filled()
	if err != nil {
		return err
	}
	return r.Round.Finish(ctx, filled, func(now shard.Standing) error {
		if missing := now.Missing(); missing != nil {
			r.Log.Info(check.Awaited(missing, now.Count) + ", so the copy is not complete yet")
			return nil
		}
		r.Log.Info(fmt.Sprintf("all %d shards have finished", now.Count))
		return r.finishCopy(ctx, ends)
	})
}

func (r *run) finishCopy(ctx context.Context, ends *session.Ends) error {
	if err := r.CarryCounters(ctx, ends); err != nil && sdk.AsError(err).Code == sdk.CodePermission {
		r.Log.Warn(err.Error() + "; until it is moved, the target may hand out ids that are taken")
	} else if err != nil {
		return err
	}
	return r.store.Finish()
}

func (r *run) copyRows(ctx context.Context, ends *session.Ends, reads []sdk.Selection) error {
	rows, err := snapshot.Copy(ctx, r.Session, snapshot.Job{
		Ends: ends, Store: r.store, Chains: r.chains, Placed: r.Task.Job.Follows(), Followed: r.store.Note(noteFollowed) != "",
		Afresh: r.store.Note(noteAfresh) != "" && !r.Task.Write.ReplaceSet, Bare: r.bare, Round: r.Round,
	}, reads)
	if r.rows += rows; rows > 0 {
		r.progressed = time.Now()
	}
	return err
}

// filled lists the tables that this task has finished, with rows.
func (r *run) filled() (names []sdk.TableName, err error) {
	tables, err := r.store.Tables()
	for name, t := range tables {
		if t.Finished() && t.HadRows {
			names = append(names, name)
		}
	}
	return names, err
}

// forgetEmptied copies again a table that someone has emptied since it was finished. One shard
// cannot, as the others would not do their parts again.
func (r *run) forgetEmptied(ctx context.Context, ends *session.Ends) error {
	names, err := r.filled()
	if err != nil || ends.Target == nil {
		return err
	}
	if r.Round != nil {
		for index, result := range r.Round.Results {
			var theirs []sdk.TableName
			if err := json.Unmarshal(result, &theirs); err != nil {
				return sdk.Errorf(sdk.CodeData, "the saved result of shard %d is not readable: %v; start again with --init", index, err)
			}
			names = append(names, theirs...)
		}
	}
	slices.SortFunc(names, selection.Compare)
	for _, name := range slices.Compact(names) {
		switch plan, planErr := ends.Target.PrepareWrite(ctx, sdk.PrepareRequest{Shape: sdk.Shape{Table: ends.Routes.Table(name)}}); {
		case planErr != nil || !plan.Empty:
		case r.Round != nil:
			return sdk.Errorf(sdk.CodeConfig, "table %s was copied before, but the target's is empty; start again by giving one shard --init, and then run the others", name)
		default:
			r.Log.Info("table " + name.String() + " was copied before, but the target's is empty, so it starts again")
			err = errors.Join(err, r.store.ForgetTable(ctx, name))
		}
	}
	return err
}

// createForRows prechecks and makes the tables, if the task creates structures.
func (r *run) createForRows(ctx context.Context, ends *session.Ends) error {
	if !r.Task.Write.CreateStructures {
		return nil
	}
	if err := r.precheck(ctx, ends); err != nil {
		return err
	}
	part := structure.ForRows
	if r.keysCanWait(ends) {
		part = structure.Bare
	}
	created, err := structure.Copy(ctx, r.Session, ends, part, r.store.Note(noteStructure) != "")
	if r.bare = nil; part == structure.Bare {
		r.bare = created
	}
	for _, name := range created {
		err = errors.Join(err, r.store.ForgetTable(ctx, name))
	}
	if err != nil {
		return err
	}
	return r.store.SetNote(ctx, noteStructure, "begun")
}

// keysCanWait reports whether the rows will come from one snapshot, with keys that are distinct in
// the target too. A run that resumes makes the keys first, and replaces by them.
func (r *run) keysCanWait(ends *session.Ends) bool {
	targets := map[sdk.TableName]bool{}
	for _, relation := range ends.Relations {
		targets[ends.Routes.Table(relation.Table)] = true
	}
	// Changes may be replayed into a table that joins later, before its indexes are made.
	begun, err := r.store.Tables()
	first := err == nil && len(begun) == 0 && r.store.Note(noteStructure) == "" && r.store.Note(noteTables) == ""
	return (first || !r.Task.Job.Follows()) && len(targets) == len(ends.Relations) && r.chains == nil && !r.Task.Foreign() && !r.Task.Write.ReplaceSet
}

func (r *run) create(ctx context.Context, ends *session.Ends, part structure.Part) error {
	if r.store.Note(noteStructure) == "" {
		return nil
	}
	if _, err := structure.Copy(ctx, r.Session, ends, part, true); err != nil {
		return err
	}
	return r.store.SetNote(ctx, noteStructure, "done")
}
