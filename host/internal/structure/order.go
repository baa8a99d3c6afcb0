package structure

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

// statement is a step in its place.
type statement struct {
	sdk.Step
	of    *entry
	depth int
	// turn is the object's key, with any rank before its name.
	turn string
	// why is the reason for a person to read it first, or "".
	why string
}

// node is what an object's dependents must know of it.
type node struct {
	*entry
	// depth is the length of its longest chain of needs.
	depth int
	// ready is the phase after which it stands as wanted.
	ready sdk.Phase
	// heldBy is the key of a reviewed repair that it waits for.
	heldBy string
	seen   bool
}

// order returns the steps of all entries in an order that works. Those that are not for review
// also work by themselves, before the others.
func order(entries []*entry) []statement {
	wanted, had := map[sdk.ObjectID]*node{}, map[sdk.ObjectID]*node{}
	for _, e := range entries {
		// Routes may lead several objects to one, which is then made once.
		if old := wanted[e.id]; e.Want != nil && (old == nil || len(old.Steps) == 0) {
			wanted[e.id] = &node{entry: e, heldBy: e.waitsFor}
		}
		if e.Have != nil {
			had[e.id] = &node{entry: e}
		}
	}
	var all []statement
	var visit func(n *node)
	visit = func(n *node) {
		if n.seen {
			return
		}
		n.seen = true
		for _, id := range n.Want.Needs {
			if need := wanted[id]; need != nil {
				visit(need)
				n.depth, n.ready, n.heldBy = max(n.depth, need.depth+1), max(n.ready, need.ready), cmp.Or(n.heldBy, need.heldBy)
			}
		}
		all = append(all, n.place(had)...)
	}
	for _, e := range entries {
		if e.Want == nil {
			all = append(all, (&node{entry: e}).place(had)...)
		} else {
			visit(wanted[e.id])
		}
	}
	slices.SortStableFunc(all, func(a, b statement) int {
		return cmp.Or(cmp.Compare(a.Phase, b.Phase), cmp.Compare(a.depth, b.depth), cmp.Compare(a.turn, b.turn))
	})
	return all
}

// place puts the node's steps after those that it needs.
func (n *node) place(had map[sdk.ObjectID]*node) []statement {
	steps := slices.Clone(n.Steps)
	slices.SortStableFunc(steps, func(a, b sdk.Step) int { return cmp.Compare(a.Phase, b.Phase) })
	placed := make([]statement, len(steps))
	for i, step := range steps {
		s := statement{Step: step, of: n.entry, depth: n.depth, turn: n.key, why: step.Hazard}
		if n.Want != nil && n.Want.Rank > 0 {
			s.turn = fmt.Sprintf("%s%09d", strings.TrimSuffix(n.key, n.origin.Name), n.Want.Rank)
		}
		switch {
		case s.why != "":
		case strings.ContainsAny(step.SQL, "\r\n") || step.Script != "":
			s.why = "it does not fit on one line"
		case n.heldBy != "":
			s.why = "it must follow the repair of " + n.heldBy
		}
		if step.Phase == sdk.PhaseRemove || step.Phase == sdk.PhaseDrop {
			s.depth = -depthInTarget(had[n.id], had)
		} else {
			n.ready = max(n.ready, step.Phase)
			s.Phase = n.ready
		}
		if s.why != "" && step.Phase != sdk.PhaseDrop {
			n.heldBy = cmp.Or(n.heldBy, n.key)
		}
		placed[i] = s
	}
	return placed
}

func depthInTarget(n *node, had map[sdk.ObjectID]*node) int {
	if n == nil {
		return -1
	}
	if !n.seen {
		n.seen = true
		for _, id := range n.Have.Needs {
			n.depth = max(n.depth, depthInTarget(had[id], had)+1)
		}
	}
	return n.depth
}
