package structure

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/host/internal/task"
	"github.com/caisson-dts/caisson/sdk"
)

const commentAttr = "comment"

// isOneOf reports whether an object is of one of the kinds. "rbac" stands for "rbac.role" too.
func isOneOf(id sdk.ObjectID, kinds []string) bool {
	return slices.ContainsFunc(kinds, func(kind string) bool { return id.Kind == kind || strings.HasPrefix(id.Kind, kind+".") })
}

func (c *comparison) has(kind string) bool {
	kinds := []string{kind}
	return slices.ContainsFunc(c.entries, func(e *entry) bool { return isOneOf(e.id, kinds) }) ||
		slices.ContainsFunc(c.unread, func(id sdk.ObjectID) bool { return isOneOf(id, kinds) })
}

// overlook makes the source want what the target has, in all that the task ignores. Checkers then
// see no difference there, and a repair that must restate or remake such a thing keeps it.
func (c *comparison) overlook(opts task.Check) {
	c.unread = slices.DeleteFunc(c.unread, func(id sdk.ObjectID) bool { return isOneOf(id, opts.IgnoreKinds) })
	for _, e := range c.entries {
		switch {
		case isOneOf(e.id, opts.IgnoreKinds), opts.IgnoreComments && strings.HasSuffix(e.id.Kind, "_"+commentAttr):
			e.Want, e.overlooked = e.Have, true
		case e.Want != nil && e.Have != nil && (opts.IgnoreComments || opts.IgnoreColumnOrder):
			e.Want = likened(*e.Want, e.Have, opts)
		}
	}
	c.entries = slices.DeleteFunc(c.entries, func(e *entry) bool { return e.Want == nil && e.Have == nil })
	// What only the target has is dropped with its table, and must not be made again.
	kept := map[sdk.ObjectID]bool{}
	for _, e := range c.entries {
		kept[e.id] = e.Want != nil
	}
	c.entries = slices.DeleteFunc(c.entries, func(e *entry) bool {
		return e.overlooked && slices.ContainsFunc(e.Have.Needs, func(id sdk.ObjectID) bool {
			stays, known := kept[id]
			return known && !stays && id.Schema == e.id.Schema && id.Table == e.id.Table && id.Name == ""
		})
	})
}

func likened(want sdk.Object, have *sdk.Object, opts task.Check) *sdk.Object {
	places := make(map[string]int, len(have.Parts))
	for i, p := range have.Parts {
		places[p.Name] = i + 1
	}
	want.Parts = slices.Clone(want.Parts)
	if opts.IgnoreComments {
		want.Attrs = withComment(want.Attrs, have.Attrs)
		for i, p := range want.Parts {
			if at := places[p.Name]; at > 0 {
				want.Parts[i].Attrs = withComment(p.Attrs, have.Parts[at-1].Attrs)
			}
		}
	}
	// The columns of a view or a type are matched by position, so their order is their meaning.
	if opts.IgnoreColumnOrder && want.ID.Kind == "table" {
		last := len(have.Parts) + 1
		slices.SortStableFunc(want.Parts, func(a, b sdk.Part) int { return cmp.Or(places[a.Name], last) - cmp.Or(places[b.Name], last) })
	}
	return &want
}

func withComment(attrs, from sdk.Attrs) sdk.Attrs {
	out := sdk.Attrs{}
	maps.Copy(out, attrs)
	delete(out, commentAttr)
	if text, ok := from[commentAttr]; ok {
		out[commentAttr] = text
	}
	return out
}
