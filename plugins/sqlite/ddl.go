package sqlite

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

var phases = map[string]sdk.Phase{kindTable: sdk.PhaseCreate, kindView: sdk.PhaseCreate, kindIndex: sdk.PhaseIndex, kindTrigger: sdk.PhaseLink}

func (c *connector) ApplyDDL(ctx context.Context, sql string) error {
	defer c.rollBack()
	defer c.watch(ctx)()
	clear(c.tables)
	return c.exec(sql)
}

func (c *connector) RenderDDL(_ context.Context, pairs []sdk.Pair) ([]sdk.Rendered, error) {
	entries, err := c.entries("true")
	if err != nil {
		return nil, fmt.Errorf("read the schema: %w", err)
	}
	r := renderer{connector: c, taken: names{}, attached: map[string][]entry{}}
	// What has a repair of its own is not restored: that repair may already have dropped it.
	repaired := names{}
	for _, p := range pairs {
		if p.Have != nil {
			repaired[p.Have.ID.Kind+" "+fold(nameOf(p.Have))] = true
		}
	}
	for _, e := range entries {
		r.taken[fold(e.name)] = true
		if (e.kind == kindIndex || e.kind == kindTrigger) && !repaired[e.kind+" "+fold(e.name)] {
			r.attached[fold(e.table)] = append(r.attached[fold(e.table)], e)
		}
	}
	out := make([]sdk.Rendered, len(pairs))
	for i, p := range pairs {
		o := cmp.Or(p.Want, p.Have)
		if o == nil || phases[o.ID.Kind] == 0 {
			return nil, sdk.Errorf(sdk.CodeUnsupported, "pair %d is no table, index, view or trigger", i+1)
		}
		if err := checkSchema(o.ID.Schema); err != nil {
			return nil, err
		}
		out[i] = sdk.Rendered{WantSQL: show(p.Want), HaveSQL: show(p.Have)}
		if out[i].Steps, err = r.steps(p.Want, p.Have); err != nil {
			return nil, fmt.Errorf("render %s: %w", o.ID.Key(), err)
		}
	}
	return out, nil
}

// renderer knows the target, by folded names.
type renderer struct {
	*connector
	taken names
	// attached are the indexes and triggers to restore after their table or view is dropped.
	attached map[string][]entry
}

func show(o *sdk.Object) string {
	if o == nil {
		return ""
	}
	return createAs(o, quoteName(nameOf(o)))
}

func createAs(o *sdk.Object, name string) string {
	kind := strings.ToUpper(o.ID.Kind)
	if o.ID.Kind == kindIndex && o.Attrs[attrUnique] != "" {
		kind = "UNIQUE INDEX"
	}
	return "CREATE " + kind + " " + name + " " + o.Hints[hintBody]
}

func create(o *sdk.Object) string { return createAs(o, quoteTable(nameOf(o))) }

func drop(o *sdk.Object) string {
	return "DROP " + strings.ToUpper(o.ID.Kind) + " IF EXISTS " + quoteTable(nameOf(o))
}

func (r renderer) steps(want, have *sdk.Object) ([]sdk.Step, error) {
	if want == nil {
		hazard := "drops the " + have.ID.Kind + ", which only the target has"
		if have.ID.Kind == kindTable {
			hazard = "drops the table and its rows"
		}
		return []sdk.Step{{SQL: drop(have), Phase: sdk.PhaseDrop, Hazard: hazard}}, nil
	}
	phase := phases[want.ID.Kind]
	switch {
	case have == nil && want.ID.Kind == kindTable && !r.taken[fold(want.ID.Table)]:
		// Where something else has the name, the statement must fail rather than do nothing.
		return []sdk.Step{{SQL: createAs(want, "IF NOT EXISTS "+quoteTable(want.ID.Table)), Phase: phase}}, nil
	case have == nil:
		return []sdk.Step{{SQL: create(want), Phase: phase}}, nil
	case want.ID.Kind == kindTable:
		return r.alterTable(want, have)
	}
	// Both in one phase, so that they stay together after a rebuild of the table.
	steps := []sdk.Step{{SQL: drop(have), Phase: phase, Hazard: "drops it, to create it again as the source has it"}, {SQL: create(want), Phase: phase}}
	if want.ID.Kind == kindView {
		for _, e := range r.attached[fold(have.ID.Table)] {
			steps = append(steps, sdk.Step{SQL: tokenize(e.sql).String(), Phase: phase})
		}
	}
	return steps, nil
}
