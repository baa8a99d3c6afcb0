package sqlite

import (
	"context"
	"slices"

	"github.com/caisson-dts/caisson/sdk"
)

func (c *connector) PlanRead(_ context.Context, req sdk.PlanRequest) (sdk.ReadPlan, error) {
	plan := sdk.ReadPlan{Shape: sdk.Shape{Table: req.Table, Engine: engine}, Chunks: []string{"all"}}
	t, err := c.table(req.Table)
	if err != nil {
		return plan, err
	}
	kept := slices.Clone(t.columns)
	for _, name := range req.SkipColumns {
		skipped := t.byName[fold(name)]
		if skipped == nil {
			plan.UnknownColumns = append(plan.UnknownColumns, name)
		}
		kept = slices.DeleteFunc(kept, func(col *column) bool { return col == skipped })
	}
	if len(kept) == 0 {
		return plan, sdk.Errorf(sdk.CodeConfig, "[filter] ignore_cols leaves no column of %s", req.Table)
	}
	for _, col := range kept {
		plan.Shape.Columns = append(plan.Shape.Columns, col.Column)
	}
	for _, col := range t.identity().columns {
		plan.Shape.Key = append(plan.Shape.Key, slices.Index(kept, col))
	}
	if slices.Contains(plan.Shape.Key, -1) {
		plan.Shape.Key = nil
	}
	for _, k := range t.keys {
		var places []int
		for _, col := range k.columns {
			places = append(places, slices.Index(kept, col))
		}
		if !slices.Contains(places, -1) {
			plan.Unique = append(plan.Unique, places)
		}
	}
	if plan.References, err = c.references(t); err != nil {
		return plan, err
	}
	stmt, err := c.selectRows(req.Selection, plan.Shape)
	if err != nil {
		return plan, err
	}
	return plan, classify(stmt.Close())
}

// references lists the tables that t's foreign keys point to.
func (c *connector) references(t *table) (parents []sdk.TableName, err error) {
	keys, err := c.foreignKeys(t)
	for _, k := range keys {
		if !slices.Contains(parents, k.Parent) {
			parents = append(parents, k.Parent)
		}
	}
	return parents, err
}
