package follow

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/host/internal/plugin"
	"github.com/caisson-dts/caisson/host/internal/task"
	"github.com/caisson-dts/caisson/sdk"
)

// noteCarrying has the position of a statement that may or may not have been run on the target.
const noteCarrying = "carrying"

// passID names a change that stops a task, for pass_ddl.
func passID(text string) string { return fmt.Sprintf("%.4x", sha256.Sum256([]byte(text))) }

// Refuse returns the error for a change that is not carried, or nil if the task says to pass it.
func Refuse(t *task.Task, what, alternative string) error {
	id := passID(what)
	if slices.Contains(t.Changes.Passed, id) {
		return nil
	}
	return sdk.Errorf(sdk.CodeUnsupported, `%.300s. All before it has been applied. Make the same change in the target, then run again with [extractor] pass_ddl = "%s" (for migrate, --pass-ddl %[2]s)%s`,
		what, id, alternative)
}

func (a *applier) concerns(name sdk.TableName) (chosen, followed bool) {
	if name.Name == "" {
		return a.Task.Filter.Schema(name.Schema), slices.ContainsFunc(a.Stream.Tables, func(t sdk.StreamTable) bool { return t.Table.Schema == name.Schema })
	}
	followed = slices.ContainsFunc(a.Ends.Relations, func(r sdk.Relation) bool { return r.Table == name && r.PartitionOf != nil }) ||
		slices.ContainsFunc(a.Stream.Tables, func(t sdk.StreamTable) bool { return t.Table == name })
	return followed || a.Task.Filter.Table(name.Schema, name.Name), followed
}

// judge sorts events into tables to empty and statements to run, and stops at one that must not be passed over.
func (a *applier) judge(events []sdk.Event) (empty []sdk.TableName, statements []sdk.Event, err error) {
	origin, take := a.origins.current()
	if !take {
		return nil, nil, nil
	}
	a.setOrigin(origin)
	for _, e := range events {
		chosen, followed := a.concerns(e.Table)
		if e.Table == (sdk.TableName{}) { // the connector could not tell
			chosen, followed = true, true
		}
		access := slices.Contains(a.Task.Changes.DCLs, e.Kind)
		asked := access || slices.Contains(a.Task.Changes.DDLs, e.Kind) || slices.Contains(a.Task.Changes.DDLs, strings.NewReplacer("schema", "database", "database", "schema").Replace(e.Kind))
		runs := e.SQL != "" && !a.Task.Foreign() && a.target != nil && a.Ends.Target.Has(sdk.RoleDDL)
		clears := e.Kind == "truncate_table" && !a.stateless
		switch {
		case !chosen || slices.Contains(a.Task.OwnTables, e.Table):
		case a.target == nil:
			if err := a.note(e); err != nil {
				return nil, nil, err
			}
		// A transform may have sent the table's rows elsewhere, or put others into it.
		case clears && (a.Chain == nil || asked):
			if followed {
				a.Log.Info("emptying " + a.Ends.Routes.Table(e.Table).String() + ", as the source truncated it")
				empty = append(empty, a.Ends.Routes.Table(e.Table))
				if err := a.refuseMerged(e); err != nil {
					return nil, nil, err
				}
			}
		case slices.Contains(a.Task.Changes.Passed, passID(describe(e))):
			a.Log.Warn("passing over this, as the task asks: " + describe(e))
			a.altered, a.result.Events = true, append(a.result.Events, e)
		case asked && runs:
			statements = append(statements, e)
		case !access && (e.Harmless || !followed || e.Kind == "create_table"):
			a.Log.Info(fmt.Sprintf("not carried to the target: %.200s", e.Text))
			if e.Kind == "create_table" && !CopiesNewTables(a.Task) {
				a.altered, a.result.Events = true, append(a.result.Events, e)
			}
		default:
			alternative := ""
			if a.Task.Marker != nil {
				alternative = "; if it came from the target by the other direction, pass_ddl is all it needs"
			} else if runs || clears {
				alternative = "; or add " + e.Kind + " to [filter] do_ddls (--ddl)"
			}
			return nil, nil, Refuse(a.Task, describe(e), alternative)
		}
	}
	return empty, statements, nil
}

// CopiesNewTables reports whether a table that appears is copied before it is followed. In a two-way
// sync each leg would copy it over the other's.
func CopiesNewTables(t *task.Task) bool { return !t.NoTarget && t.Marker == nil }

// note is what becomes of an event where there is no target.
func (a *applier) note(e sdk.Event) error {
	a.altered, a.result.Events = true, append(a.result.Events, e)
	if a.text == nil {
		return nil
	}
	if !e.Harmless && e.Kind != "create_table" {
		a.Log.Warn("only a comment stands for this: " + describe(e))
	}
	a.holding = true // so that it is kept with the position
	return a.text.Comment(describe(e))
}

func describe(e sdk.Event) string {
	if e.Table == (sdk.TableName{}) {
		return "the source ran " + e.Text
	}
	return "the source changed " + strings.TrimSuffix(e.Table.String(), ".") + ": " + e.Text
}

func (a *applier) refuseMerged(e sdk.Event) error {
	to := a.Ends.Routes.Table(e.Table)
	if slices.ContainsFunc(a.Stream.Tables, func(t sdk.StreamTable) bool { return t.Table != e.Table && a.Ends.Routes.Table(t.Table) == to }) {
		return sdk.Errorf(sdk.CodeUnsupported, "the source truncated %s, but %s also holds the rows of other tables; start again with --init", e.Table, to)
	}
	return nil
}

// carry runs statements on the target. Some engines commit these by themselves, so a run that dies
// here cannot know whether they ran, and the next one asks.
func (a *applier) carry(ctx context.Context, l *load, statements []sdk.Event, opts sdk.WriteOptions) error {
	if len(statements) == 0 {
		return nil
	}
	if l.Open {
		// The source ran it within a transaction, so the target can too.
		opts.Clear = nil
		if err := a.write(ctx, plugin.NoRows, 0, withHold(opts)); err != nil {
			return err
		}
	} else {
		if a.Store.Note(noteCarrying) == l.Position.Order {
			return Refuse(a.Task, describe(statements[0]), "; an earlier run stopped while it carried this, so look first whether the target has it")
		}
		if err := a.Store.SetNote(ctx, noteCarrying, l.Position.Order); err != nil {
			return err
		}
	}
	for i, e := range statements {
		a.Log.Info(fmt.Sprintf("carrying to the target: %.200s", e.Text))
		if err := a.target.ApplyDDL(ctx, e.SQL); err != nil {
			if i == 0 && sdk.AsError(err).Code != sdk.CodeConnection {
				_ = a.Store.SetNote(ctx, noteCarrying, "") // it did not run; at worst the next run asks
			}
			return fmt.Errorf(`carry %.200s: %w; mend the target and run again, or pass it with [extractor] pass_ddl = "%s"`, e.Text, err, passID(describe(e)))
		}
	}
	a.altered, a.result.Events = true, append(a.result.Events, statements...)
	return nil
}
