// Package structure copies and checks the definitions of objects. It knows no dialect: connectors
// read and render objects, checkers compare them, and this package pairs, orders and reports.
package structure

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/caisson-dts/caisson/host/internal/plugin"
	"github.com/caisson-dts/caisson/host/internal/progress"
	"github.com/caisson-dts/caisson/host/internal/selection"
	"github.com/caisson-dts/caisson/host/internal/session"
	"github.com/caisson-dts/caisson/host/internal/task"
	"github.com/caisson-dts/caisson/sdk"
)

var allGroups = []sdk.Group{
	sdk.GroupDatabase, sdk.GroupTable, sdk.GroupIndex, sdk.GroupConstraint, sdk.GroupType, sdk.GroupRoutine, sdk.GroupAccess,
}

// entry is one object, as either side has it.
type entry struct {
	sdk.Pair
	// origin is the name in the source, and id that in the target.
	origin, id sdk.ObjectID
	key        string
	group      sdk.Group
	sdk.Verdict
	sdk.Rendered
	// overlooked is set if the task ignores its kind. It is kept only so that repairs spare it.
	overlooked bool
	// displaced is set once it has been chosen to be dropped early, to make way for another.
	displaced bool
	// waitsFor is the key of an object that must be dropped before this one is created.
	waitsFor string
}

// comparer holds what is needed to compare the target, any number of times, with the source.
type comparer struct {
	*session.Session
	ends     *session.Ends
	checkers []*plugin.Instance
	groups   []sdk.Group
	source   *sdk.Catalog
	// vacated are the target's names of schemas whose tables were all routed elsewhere.
	vacated map[string]bool
	// translation is nil between two ends of one engine.
	translation *translation
}

// comparison has the source's objects by key, then those that only the target has.
type comparison struct {
	entries []*entry
	// unread has the source's names.
	unread []sdk.ObjectID
}

func newComparer(ctx context.Context, s *session.Session, writes bool, beside *session.Ends) (_ *comparer, err error) {
	c := &comparer{Session: s}
	s.Progress.Begin(progress.Structures, nil)
	s.Loader.Preload(ctx, "structcheck")
	needs := session.Needs{Source: []sdk.Role{sdk.RoleCatalog}, Target: []sdk.Role{sdk.RoleList, sdk.RoleCatalog, sdk.RoleDDL}, Writes: writes, Beside: beside}
	if s.Task.Foreign() {
		needs.Source, needs.Target = []sdk.Role{sdk.RoleDescribeTables}, append(needs.Target, sdk.RoleTranslate, sdk.RoleDescribeTables)
	}
	if c.ends, err = s.Connect(ctx, needs); err != nil {
		return nil, err
	}
	if c.checkers, err = s.OpenCheckers(ctx, "structcheck", sdk.RoleCheckStructure); err != nil {
		c.close()
		return nil, err
	}
	c.groups = Groups(s.Task, c.ends)
	if !slices.Contains(c.groups, sdk.GroupAccess) && !writes && s.Task.Filter.AllStructures() && !slices.Contains(s.Task.Check.IgnoreKinds, "rbac") && s.Task.Source.Path == "" && !s.Task.Foreign() {
		s.Log.Info("owners and grants are not compared; [filter] do_structures takes them in with rbac")
	}
	return c, nil
}

// Groups are those that a task's do_structures takes, between these ends.
func Groups(t *task.Task, ends *session.Ends) (groups []sdk.Group) {
	superuser := ends.Source.Listing.Superuser && ends.TargetListing().Superuser
	for _, group := range allGroups {
		if group == sdk.GroupAccess && t.Foreign() {
			continue
		}
		if t.Filter.Structure(string(group)) && (group != sdk.GroupAccess || !t.Filter.AllStructures() || superuser) {
			groups = append(groups, group)
		}
	}
	return groups
}

func (c *comparer) close() {
	for _, checker := range c.checkers {
		_ = checker.Close() // it holds nothing
	}
	c.ends.Close()
}

// compare reads the target, and the source too the first time, and judges every object.
func (c *comparer) compare(ctx context.Context) (*comparison, error) {
	counterparts := c.ends.Counterparts(c.ends.Target.Listing)
	var target sdk.Catalog
	first := c.source == nil
	if first && c.Task.Foreign() {
		if err := c.translateSource(ctx, counterparts); err != nil {
			return nil, err
		}
	}
	group, groupCtx := errgroup.WithContext(ctx)
	if c.source == nil {
		group.Go(func() error { return c.readSource(groupCtx) })
	}
	group.Go(func() (err error) {
		target, err = c.readTarget(groupCtx, counterparts)
		return err
	})
	if err := group.Wait(); err != nil {
		return nil, err
	}
	target.Objects = slices.DeleteFunc(target.Objects, func(o sdk.Object) bool { return isSchema(o) && c.vacated[o.ID.Schema] })
	source := *c.source
	if c.translation != nil {
		var err error
		if source, err = c.setAside(ctx, &target, counterparts); err != nil {
			return nil, err
		}
	}
	result := pair(source, target, counterparts)
	for _, kind := range c.Task.Check.IgnoreKinds {
		if first && c.Task.Job.OnlyChecks() && kind != string(sdk.GroupAccess) && !result.has(kind) {
			c.Log.Warn("the ignored kind " + kind + " matches no object; a kind is the first word of a key, such as trigger")
		}
	}
	result.overlook(c.Task.Check)
	if !c.Task.Job.OnlyChecks() { // roles belong to the whole server, so others' are not a copy's to judge
		result.entries = slices.DeleteFunc(result.entries, func(e *entry) bool { return e.group == sdk.GroupAccess && e.id.Schema == "" && e.Want == nil })
	}
	return result, c.judge(ctx, result.entries)
}

func pair(source, target sdk.Catalog, counterparts selection.Counterparts) *comparison {
	have := make(map[sdk.ObjectID]*sdk.Object, len(target.Objects))
	for i := range target.Objects {
		have[target.Objects[i].ID] = &target.Objects[i]
	}
	result, wanted := &comparison{unread: slices.Clone(source.Unread)}, map[sdk.ObjectID]bool{}
	for i := range source.Objects {
		o := &source.Objects[i]
		e := &entry{Pair: sdk.Pair{Want: o, Have: have[o.ID]}, id: o.ID, origin: *cmp.Or(o.Origin, &o.ID), group: o.Group}
		result.entries, wanted[o.ID] = append(result.entries, e), true
	}
	for i := range target.Objects {
		if o := &target.Objects[i]; !wanted[o.ID] && !o.Incidental {
			result.entries = append(result.entries, &entry{Pair: sdk.Pair{Have: o}, id: o.ID, origin: unroute(o.ID, counterparts), group: o.Group})
		}
	}
	for _, e := range result.entries {
		e.key = e.origin.Key()
	}
	slices.SortFunc(result.entries, func(a, b *entry) int {
		return cmp.Or(cmp.Compare(targetOnly(a), targetOnly(b)), cmp.Compare(a.key, b.key), compareIDs(a.origin, b.origin))
	})
	for _, id := range target.Unread {
		result.unread = append(result.unread, unroute(id, counterparts))
	}
	slices.SortFunc(result.unread, compareIDs)
	result.unread = slices.Compact(result.unread)
	return result
}

func targetOnly(e *entry) int {
	if e.Want == nil {
		return 1
	}
	return 0
}

func compareIDs(a, b sdk.ObjectID) int {
	return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Schema, b.Schema), cmp.Compare(a.Table, b.Table), cmp.Compare(a.Name, b.Name))
}

// unroute gives an object of the target the name that it would have in the source.
func unroute(id sdk.ObjectID, c selection.Counterparts) sdk.ObjectID {
	if from, ok := c.Tables[sdk.TableName{Schema: id.Schema, Name: id.Table}]; ok {
		id.Schema, id.Table = from.Schema, from.Name
	} else if from, ok := c.Schemas[id.Schema]; ok {
		id.Schema = from
	}
	return id
}

// judge asks every checker. An object is the same only if all of them say so.
func (c *comparer) judge(ctx context.Context, entries []*entry) error {
	var unequal []*entry
	for _, e := range entries {
		if e.Outcome = sdk.Same; !identical(e.Pair) {
			unequal = append(unequal, e)
		}
	}
	for _, checker := range c.checkers {
		asked := entries
		if checker.Plugin.Info.UnequalOnly {
			asked = unequal
		}
		verdicts, err := checker.CheckStructure(ctx, pairsOf(asked))
		if err != nil {
			return err
		}
		for i, v := range verdicts {
			e := asked[i]
			switch {
			case v.Outcome == sdk.Same || e.overlooked:
				continue
			case e.Have == nil:
				e.Outcome = sdk.Missing
			case e.Want == nil:
				e.Outcome = sdk.Extra
			default:
				e.Outcome = sdk.Different
			}
			e.Differences = append(e.Differences, v.Differences...)
		}
	}
	return nil
}

func identical(p sdk.Pair) bool {
	return p.Want != nil && p.Have != nil && maps.Equal(p.Want.Attrs, p.Have.Attrs) &&
		slices.EqualFunc(p.Want.Parts, p.Have.Parts, func(a, b sdk.Part) bool { return a.Name == b.Name && maps.Equal(a.Attrs, b.Attrs) })
}

func pairsOf(entries []*entry) []sdk.Pair {
	pairs := make([]sdk.Pair, len(entries))
	for i, e := range entries {
		pairs[i] = e.Pair
	}
	return pairs
}

// with returns the entries that have one of the outcomes.
func (c *comparison) with(outcomes ...sdk.Outcome) []*entry {
	var found []*entry
	for _, e := range c.entries {
		if slices.Contains(outcomes, e.Outcome) {
			found = append(found, e)
		}
	}
	return found
}

func (c *comparer) render(ctx context.Context, entries []*entry) error {
	rendered, err := c.ends.Target.RenderDDL(ctx, pairsOf(entries))
	for i, r := range rendered {
		entries[i].Rendered = r
	}
	return err
}
