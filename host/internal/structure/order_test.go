package structure

import (
	"slices"
	"testing"

	"github.com/caisson-dts/caisson/sdk"
)

func object(name string, needs ...string) *sdk.Object {
	o := &sdk.Object{ID: sdk.ObjectID{Kind: name}}
	for _, need := range needs {
		o.Needs = append(o.Needs, sdk.ObjectID{Kind: need})
	}
	return o
}

func TestOrder(t *testing.T) {
	wanted := func(o *sdk.Object, phase sdk.Phase, hazard string) *entry {
		return &entry{Pair: sdk.Pair{Want: o}, id: o.ID, key: o.ID.Kind, Rendered: sdk.Rendered{Steps: []sdk.Step{{SQL: o.ID.Kind, Phase: phase, Hazard: hazard}}}}
	}
	extra := func(o *sdk.Object) *entry {
		e := wanted(o, sdk.PhaseDrop, "drops")
		e.Pair = sdk.Pair{Have: o}
		return e
	}
	var safe, review []string
	for _, s := range order([]*entry{
		wanted(object("a view", "b key"), sdk.PhaseCreate, ""),
		wanted(object("b key", "c table"), sdk.PhaseIndex, ""),
		wanted(object("c table", "out of scope"), sdk.PhaseCreate, ""),
		wanted(object("c table"), sdk.PhaseCreate, ""),
		wanted(object("d trigger", "e two\nlines"), sdk.PhaseLink, ""),
		wanted(object("e two\nlines"), sdk.PhaseCreate, ""),
		wanted(object("f loop", "g loop"), sdk.PhaseCreate, ""),
		wanted(object("g loop", "f loop"), sdk.PhaseCreate, "narrows"),
		extra(object("h table")),
		extra(object("i index", "h table")),
	}) {
		if s.why == "" {
			safe = append(safe, s.SQL)
		} else {
			review = append(review, s.SQL)
		}
	}
	if want := []string{"c table", "b key", "a view"}; !slices.Equal(safe, want) {
		t.Errorf("safe steps are %q, want %q", safe, want)
	}
	if want := []string{"e two\nlines", "g loop", "f loop", "d trigger", "i index", "h table"}; !slices.Equal(review, want) {
		t.Errorf("steps for review are %q, want %q", review, want)
	}
}
