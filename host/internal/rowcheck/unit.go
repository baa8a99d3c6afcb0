package rowcheck

import (
	"cmp"
	"slices"
	"sync/atomic"

	"github.com/caisson-dts/caisson/host/internal/checklog"
	"github.com/caisson-dts/caisson/host/internal/convert"
	"github.com/caisson-dts/caisson/host/internal/progress"
	"github.com/caisson-dts/caisson/sdk"
)

// feed is a table that is read.
type feed struct {
	sdk.Selection
	sdk.ReadPlan
	// routed is its shape under the target's names.
	routed *sdk.Shape
	// meter counts the first reading of its chunks, of which unread are left. It may be nil.
	meter  *progress.Table
	unread *atomic.Int64
}

func (f *feed) partial() bool { return f.Where != "" || len(f.SkipPartitions) > 0 }

// unit is a table of the target, with all that the source sends to it.
type unit struct {
	number int
	at     checklog.Location
	feeds  []*feed
	// target has no Chunks if the table is absent.
	target feed
	// shape has the target's columns, and then those that only the source has. typical has the
	// source's types in the same places, with its names as their origins.
	shape, typical sdk.Shape
	// given counts, for each column, the rows or feeds that have it, of so many offers.
	given  []int64
	offers int64
	// compared are the columns that every row of the source has, and whole those of them that the target has.
	compared, whole []int
	// key is empty if rows are known only by all their values. unique is set if the target enforces it.
	key    []int
	unique bool
	// spelled is set if equal values may have other bytes on the two sides.
	spelled bool
	// exhaustive is set if every pair goes to the checkers.
	exhaustive bool
	// partial is set if the task reads only some of the source's rows. One that seems to be only in
	// the target may then be among the others.
	partial bool

	checked atomic.Int64
	differs bool
	// rank puts it after the tables that it refers to, as far as cycles allow.
	rank    int
	parents []*unit
	cyclic  bool
}

func newUnit(name sdk.TableName, target feed) *unit {
	u := &unit{target: target, shape: sdk.Shape{Table: name, Engine: target.Shape.Engine, Columns: slices.Clone(target.Shape.Columns)}}
	u.typical, u.given = sdk.Shape{Table: name, Columns: slices.Clone(u.shape.Columns)}, make([]int64, len(u.shape.Columns))
	return u
}

// offer notes a shape of the source, of which count rows have the columns that gives reports.
func (u *unit) offer(shape *sdk.Shape, count int64, gives func(at int) int64) {
	if u.offers == 0 {
		u.at, u.typical.Engine = checklog.Locate(cmp.Or(shape.Origin, shape.Table), u.shape.Table), shape.Engine
	}
	u.offers += count
	for i, c := range shape.Columns {
		at := convert.Find(u.shape.Columns, c.Name)
		switch {
		case gives(i) == 0:
			continue
		case at < 0 || at >= len(u.target.Shape.Columns) && u.shape.Columns[at].Name != c.Name:
			at = len(u.given)
			u.shape.Columns, u.typical.Columns, u.given = append(u.shape.Columns, c), append(u.typical.Columns, c), append(u.given, 0)
		}
		if u.given[at] == 0 {
			u.typical.Columns[at] = c
		}
		u.given[at] += gives(i)
		u.spelled = u.spelled || shape.Engine != u.shape.Engine || !sameType(&c, &u.shape.Columns[at])
	}
}

func sameType(a, b *sdk.Column) bool { return a.Native == b.Native && a.Type == b.Type }

// sourceName is what the logs call a column.
func (u *unit) sourceName(at int) string {
	return cmp.Or(u.typical.Columns[at].Origin, u.typical.Columns[at].Name)
}

func (u *unit) absent() bool { return len(u.target.Chunks) == 0 }

// settle chooses what is compared, and by which key. keys are lists of the source's names, best first.
func (u *unit) settle(keys [][]string) {
	for at, count := range u.given {
		if count >= u.offers && (count > 0 || u.offers == 0) {
			if u.compared = append(u.compared, at); at < len(u.target.Shape.Columns) || u.absent() {
				u.whole = append(u.whole, at)
			}
		} else if count > 0 {
			u.exhaustive = true
		}
	}
	var candidates [][]int
	for _, names := range keys {
		var key []int
		for _, name := range names {
			key = append(key, slices.IndexFunc(u.whole, func(at int) bool { return u.sourceName(at) == name }))
		}
		if !slices.Contains(key, -1) {
			for i := range key {
				key[i] = u.whole[key[i]]
			}
			candidates = append(candidates, key)
		}
	}
	enforced := uniqueKeys(u.target.ReadPlan)
	for _, key := range append(candidates, enforced...) {
		if len(key) > 0 && within(key, u.whole) {
			u.key, u.unique = key, slices.ContainsFunc(enforced, func(own []int) bool { return within(own, key) })
			return
		}
	}
}

func within(some, all []int) bool {
	return !slices.ContainsFunc(some, func(at int) bool { return !slices.Contains(all, at) })
}

func uniqueKeys(plan sdk.ReadPlan) [][]int {
	if len(plan.Shape.Key) > 0 {
		return append([][]int{plan.Shape.Key}, plan.Unique...)
	}
	return plan.Unique
}

// keyNames lists the keys of a plan by the names of their columns.
func keyNames(plan sdk.ReadPlan) (keys [][]string) {
	for _, key := range uniqueKeys(plan) {
		var names []string
		for _, at := range key {
			names = append(names, plan.Shape.Columns[at].Name)
		}
		keys = append(keys, names)
	}
	return keys
}

// identity returns the columns by which a row is known: the key, unless it has a NULL there.
func (u *unit) identity(v *view, cells []sdk.Cell) []int {
	for _, at := range u.key {
		if v.cell(cells, at).Kind == sdk.Null {
			return u.whole
		}
	}
	if len(u.key) == 0 {
		return u.whole
	}
	return u.key
}

// findable reports whether one side's value of a key column finds the other's in a query, and then has the same bytes.
func findable(from, to *sdk.Column, oneEngine bool) bool {
	switch from.Type {
	case sdk.TypeText:
		return to.Type == sdk.TypeText && from.Padded == to.Padded
	case sdk.TypeInt, sdk.TypeBool, sdk.TypeBytes, sdk.TypeDate, sdk.TypeTime, sdk.TypeTimestamp, sdk.TypeInstant:
		return from.Type == to.Type
	case sdk.TypeUUID:
		return to.Type == sdk.TypeUUID || to.Type == sdk.TypeText
	case sdk.TypeDecimal:
		return oneEngine && sameType(from, to) || to.Type == sdk.TypeDecimal && from.Size > 0 && to.Size > 0 && from.Scale == to.Scale
	default:
		return false
	}
}

func (u *unit) findable() bool {
	return len(u.key) > 0 && !slices.ContainsFunc(u.key, func(at int) bool {
		return !findable(&u.typical.Columns[at], &u.shape.Columns[at], u.typical.Engine == u.shape.Engine)
	})
}
