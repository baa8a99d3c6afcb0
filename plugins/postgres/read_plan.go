package postgres

import (
	"context"
	"fmt"
	"slices"

	"github.com/caisson-dts/caisson/sdk"
)

func (c *connector) PlanRead(_ context.Context, req sdk.PlanRequest) (sdk.ReadPlan, error) {
	t, err := c.loadNext(req.Table)
	if err != nil {
		return sdk.ReadPlan{}, err
	}
	plan := t.plan(req.SkipColumns)
	if plan.Formats = c.formats(t, req.SkipColumns); req.References {
		if plan.References, err = c.references(t); err != nil {
			return plan, err
		}
	}
	for _, name := range req.SkipColumns {
		if t.column(name) < 0 {
			plan.UnknownColumns = append(plan.UnknownColumns, name)
		}
	}
	// Grants and row security fail here, before anything is written.
	if !c.sized[t.oid].direct {
		if err := c.exec(selectRows(plan.Shape, chunk{From: t.only()}, "") + " LIMIT 0"); err != nil {
			return plan, fmt.Errorf("read %s: %w", req.Table, err)
		}
	}
	// With no parentheses around it, a condition that would break out of ours does not parse.
	if req.Where != "" {
		if err := c.parse("SELECT FROM " + t.only() + " WHERE " + req.Where + "\nLIMIT 0"); err != nil {
			return plan, sdk.Errorf(sdk.CodeConfig, "[filter] where_conditions for %s: %v", req.Table, err)
		}
	}
	heaps, err := c.heaps(t)
	if err != nil {
		return plan, err
	}
	heaps = slices.DeleteFunc(heaps, func(h heap) bool { return slices.Contains(req.SkipPartitions, h.name) })
	for _, h := range heaps {
		plan.EstimatedRows += int64(h.rows)
	}
	chunks, err := c.chunks(t, heaps, req)
	for _, ch := range chunks {
		if req.Lasting && len(chunks) > 1 {
			plan.Ranges = append(plan.Ranges, ch.keys)
		}
		ch.Where = conjunction(ch.Where, t.ownRows)
		plan.Chunks = append(plan.Chunks, ch.encode())
	}
	return plan, err
}

// shape describes the rows without the skipped columns.
func (t *table) shape(skip []string) sdk.Shape {
	return t.plan(skip).Shape
}

func (t *table) plan(skip []string) sdk.ReadPlan {
	plan, places := sdk.ReadPlan{ByKey: true, Shape: sdk.Shape{Table: t.name, Engine: engine, Columns: []sdk.Column{}}}, map[int]int{}
	shape := &plan.Shape
	for i, c := range t.columns {
		if !slices.Contains(skip, c.Name) {
			places[i], shape.Columns = len(shape.Columns), append(shape.Columns, c.Column)
		}
	}
	for _, k := range t.keys {
		var key []int
		for _, i := range k.columns {
			if at, ok := places[i]; ok {
				key = append(key, at)
			}
		}
		if len(key) < len(k.columns) {
			continue
		}
		if plan.Unique = append(plan.Unique, key); k.notNull && shape.Key == nil {
			shape.Key = key
		}
	}
	return plan
}

// references lists the tables that t's foreign keys point to.
func (c *connector) references(t *table) (names []sdk.TableName, err error) {
	if t.alone {
		return nil, nil
	}
	rows, err := c.ask(`SELECT DISTINCT n.nspname, c.relname FROM pg_constraint k JOIN pg_class c ON c.oid = k.confrelid
		JOIN pg_namespace n ON n.oid = c.relnamespace WHERE k.conrelid = ` + t.oid)
	for _, r := range rows {
		names = append(names, sdk.TableName{Schema: r[0], Name: r[1]})
	}
	return names, err
}
