package structure

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/host/internal/logging"
	"github.com/caisson-dts/caisson/host/internal/session"
	"github.com/caisson-dts/caisson/sdk"
)

// Part is a share of the objects, so that rows can be copied in between.
type Part int

// Each part includes those before it.
const (
	// Bare is ForRows less the keys of the tables that are made now: an index is built several
	// times faster than it is filled.
	Bare Part = iota
	// ForRows is what replacing rows needs: tables and their unique keys, with types and the like.
	ForRows
	// ForChanges is everything that does not act by itself.
	ForChanges
	Everything
)

// has is told whether the step's table is made now.
func (p Part) has(step statement, fresh bool) bool {
	acts := step.of.id.Kind == "trigger" || step.of.id.Kind == "event" || step.of.id.Kind == "rule"
	switch p {
	case Bare, ForRows:
		key := step.Phase == sdk.PhaseIndex && step.of.group == sdk.GroupTable
		return !acts && (step.Phase == sdk.PhaseCreate || key && (p == ForRows || !fresh))
	case ForChanges:
		return !acts
	default:
		return true
	}
}

// Copy creates the source's objects that the target lacks. It never alters or drops one, so it
// can be run again after a failure. With lenient, one that differs is only a warning. It returns
// the source's names of the tables that it created. beside are the ends that the caller has open, if any.
func Copy(ctx context.Context, s *session.Session, beside *session.Ends, part Part, lenient bool) (created []sdk.TableName, err error) {
	c, err := newComparer(ctx, s, true, beside)
	if err != nil {
		return nil, err
	}
	defer c.close()
	result, err := c.compare(ctx)
	if err != nil {
		return nil, err
	}
	if c.translation != nil && !lenient {
		for _, note := range c.translation.notes {
			s.Log.Warn("target: " + note)
		}
		c.listLeft()
	}
	for _, id := range c.source.Unread {
		if !isOneOf(id, s.Task.Check.IgnoreKinds) && c.translation == nil {
			s.Log.Warn("not copied, as the connector cannot read it: " + id.Key())
		}
	}
	conflicts, err := c.conflicts(result, lenient || s.Task.Write.IgnoreConflicts)
	if err != nil {
		return nil, err
	}
	if err := c.render(ctx, result.with(sdk.Missing)); err != nil {
		return nil, err
	}
	steps := order(result.entries)
	// An object is made whole or not at all, since the next run would find half of one different.
	later, failed, made := map[*entry]bool{}, map[*entry]bool{}, map[*entry]bool{}
	fresh := map[[2]string]bool{}
	for _, step := range steps {
		table := [2]string{step.of.id.Schema, step.of.id.Table}
		fresh[table] = fresh[table] || step.of.id.Kind == "table"
		later[step.of] = later[step.of] || !part.has(step, fresh[table])
	}
	for _, step := range steps {
		if later[step.of] && step.of.id.Kind != "table" {
			continue
		}
		s.Log.Debug("running " + step.SQL)
		if err := c.ends.Target.ApplyDDL(ctx, step.SQL); err != nil && !c.cameMeanwhile(ctx, step, err) {
			err = fmt.Errorf("create %s: %w", step.of.key, err)
			if !s.Task.Write.IgnoreConflicts || ctx.Err() != nil || sdk.AsError(err).Code == sdk.CodeConnection {
				return created, err
			}
			s.Log.Warn(err.Error())
			failed[step.of] = true
		} else if !made[step.of] && step.of.id.Kind == "table" {
			created = append(created, sdk.TableName{Schema: step.of.origin.Schema, Name: step.of.origin.Table})
		}
		made[step.of] = true
	}
	there := len(slices.DeleteFunc(result.with(sdk.Same), func(e *entry) bool { return e.Want == nil || e.Have == nil }))
	s.Log.Info(fmt.Sprintf("created %s; %d already there, %d left different, %d failed", logging.Count(len(made)-len(failed), "object"), there, conflicts, len(failed)))
	return created, nil
}

// cameMeanwhile reports whether an object that could not be created is there now, as wanted. A server
// goes on building an index for a run that was killed, and the next run's statement waits for that.
func (c *comparer) cameMeanwhile(ctx context.Context, step statement, failure error) bool {
	if step.Phase < sdk.PhaseIndex || c.Task.Write.IgnoreConflicts || sdk.AsError(failure).Code == sdk.CodeConnection {
		return false
	}
	now, err := c.compare(ctx)
	return err == nil && slices.ContainsFunc(now.with(sdk.Same), func(e *entry) bool { return e.id == step.of.id && e.Have != nil })
}

// conflicts counts the objects that the target has with another definition, or refuses them.
func (c *comparer) conflicts(result *comparison, lenient bool) (int, error) {
	different := result.with(sdk.Different)
	for _, e := range different {
		lines := describe(e)
		for i := range lines {
			lines[i] = strings.TrimSpace(lines[i])
		}
		text := fmt.Sprintf("the target already has %s, with another definition (%s)", e.id.Key(), logging.Brief(lines[1:]))
		// People create the database beforehand, and tables state what they need of it.
		// Roles belong to the whole server, and are not this task's to judge.
		if !lenient && e.group != sdk.GroupDatabase && (e.group != sdk.GroupAccess || e.id.Schema != "") {
			return 0, sdk.Errorf(sdk.CodeConflict, "%s; nothing was changed: drop it, repair it with a structure check, or set [sinker] conflict_policy to ignore", text)
		}
		c.Log.Warn(text)
	}
	return len(different), nil
}
