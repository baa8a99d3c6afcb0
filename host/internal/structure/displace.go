package structure

import (
	"context"
	"slices"

	"github.com/caisson-dts/caisson/sdk"
)

// makeWay adds the steps that clear the way for repairs: what holds a wanted name is dropped
// early, and what cannot stay on an object that changes is dropped and created again.
func (c *comparer) makeWay(ctx context.Context, entries []*entry) error {
	dependents := map[sdk.ObjectID][]*entry{}
	for _, e := range entries {
		if e.Have != nil {
			for _, id := range e.Have.Needs {
				dependents[id] = append(dependents[id], e)
			}
		}
	}
	round := claimHolders(entries)
	for _, e := range entries {
		switch {
		case e.Outcome == sdk.Different:
			round = append(round, inTheWay(e, dependents[e.id])...)
		// What is merely extra goes last, unless something that is to stay leans on it.
		case e.Outcome == sdk.Extra && slices.ContainsFunc(dependents[e.id], func(d *entry) bool { return d.Outcome == sdk.Same && displaces(e, d) }):
			round = append(round, displacement{e, e})
		}
	}
	for len(round) > 0 {
		done, err := c.displace(ctx, round)
		if err != nil {
			return err
		}
		round = nil
		for _, e := range done {
			round = append(round, inTheWay(e, dependents[e.id])...)
		}
	}
	return nil
}

// displacement is an object that must go because of another.
type displacement struct{ what, by *entry }

func displaces(e, dependent *entry) bool {
	return isOneOf(dependent.id, e.Displaces)
}

func inTheWay(e *entry, dependents []*entry) (found []displacement) {
	for _, d := range dependents {
		if displaces(e, d) || d.Outcome == sdk.Extra && e.displaced {
			found = append(found, displacement{d, e})
		}
	}
	return found
}

// claimHolders finds the target-only objects that hold what another object needs.
func claimHolders(entries []*entry) (found []displacement) {
	holders := map[string][]*entry{}
	for _, e := range entries {
		if e.Outcome == sdk.Extra || e.Outcome == sdk.Different {
			for _, claim := range e.Have.Claims {
				holders[claim] = append(holders[claim], e)
			}
		}
	}
	for _, e := range entries {
		if e.Outcome != sdk.Missing && e.Outcome != sdk.Different {
			continue
		}
		for _, claim := range e.Want.Claims {
			for _, holder := range holders[claim] {
				if holder.Outcome == sdk.Extra {
					e.waitsFor, found = holder.key, append(found, displacement{holder, e})
				} else if holder != e && !slices.Contains(holder.Want.Claims, claim) {
					e.waitsFor = holder.key
				}
			}
		}
	}
	return found
}

// displace replaces the steps of each object with an early drop and, if it is wanted, a creation.
// It returns those that had not been displaced before.
func (c *comparer) displace(ctx context.Context, round []displacement) ([]*entry, error) {
	var fresh []displacement
	var pairs []sdk.Pair
	for _, d := range round {
		if d.what.displaced {
			continue
		}
		d.what.displaced, fresh = true, append(fresh, d)
		if pairs = append(pairs, sdk.Pair{Have: d.what.Have}); d.what.Want != nil {
			pairs = append(pairs, sdk.Pair{Want: d.what.Want})
		}
	}
	rendered, err := c.ends.Target.RenderDDL(ctx, pairs)
	if err != nil {
		return nil, err
	}
	done := make([]*entry, len(fresh))
	for i, d := range fresh {
		e := d.what
		done[i], e.Steps, e.Displaces, rendered = e, rendered[0].Steps, rendered[0].Displaces, rendered[1:]
		for j := range e.Steps {
			if e.Steps[j].Phase = sdk.PhaseRemove; e.Want != nil {
				e.Steps[j].Hazard = "drops it for the repair of " + d.by.key + "; it is created again below"
			}
		}
		if e.Want != nil {
			e.Steps, e.waitsFor, rendered = append(e.Steps, rendered[0].Steps...), d.by.key, rendered[1:]
		}
	}
	return done, nil
}
