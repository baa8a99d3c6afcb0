package mysql

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

func (c *connector) PlanRead(_ context.Context, req sdk.PlanRequest) (sdk.ReadPlan, error) {
	// This also keeps the table from being altered until the snapshot ends.
	if _, err := c.query("SELECT * FROM " + quoteTable(req.Table) + " LIMIT 0"); err != nil {
		return sdk.ReadPlan{}, err
	}
	t, err := c.loadNext(req.Table)
	if err != nil {
		return sdk.ReadPlan{}, err
	}
	if _, err := c.showCreate(t); err != nil {
		return sdk.ReadPlan{}, err
	}
	plan := t.plan(req.SkipColumns)
	if len(plan.Shape.Columns) == 0 {
		return plan, sdk.Errorf(sdk.CodeConfig, "ignore_cols leaves no column of %s", t.name)
	}
	if req.Where != "" {
		_, err := c.query("SELECT 1" + fromWhere(req.Selection, "") + " LIMIT 0")
		if err != nil && errorCode(err) != sdk.CodeConnection {
			err = sdk.Errorf(sdk.CodeConfig, "the condition for %s in where_conditions is refused: %v", t.name, err)
		}
		if err != nil {
			return plan, err
		}
	}
	size, err := c.queryRow("SELECT TABLE_ROWS FROM information_schema.TABLES WHERE TABLE_SCHEMA = " +
		quoteText(t.name.Schema) + " AND TABLE_NAME = " + quoteText(t.name.Name))
	if err != nil {
		return plan, err
	}
	plan.EstimatedRows = size.number(0)
	versioned, err := c.transactional(t)
	if err != nil {
		return plan, err
	}
	if !versioned {
		c.cfg.Host.Log(sdk.LevelWarn, fmt.Sprintf("%s is a %s table, which has no snapshots: it is read as it is when its turn comes", t.name, t.engine))
		req.ChunkRows = 0
	}
	key := chunkKey(t)
	if req.Lasting && !leadsKey(key, &plan.Shape) {
		key = nil
	}
	if plan.Chunks = req.Ranges; len(plan.Chunks) == 0 {
		if plan.Chunks, err = c.chunks(t, key, req.ChunkRows, plan.EstimatedRows); err != nil {
			return plan, err
		}
	}
	if req.Lasting && len(plan.Chunks) > 1 {
		plan.Ranges = slices.Clone(plan.Chunks)
	}
	if after := afterKey(t, &plan.Shape, req.AfterKey); after != "" {
		for i, chunk := range plan.Chunks {
			plan.Chunks[i] = strings.TrimSuffix(after+" AND "+chunk, " AND ")
		}
	}
	name := c.foldTable(t.name)
	keys, err := c.foreignKeys()
	for _, key := range keys {
		plan.Cascades = plan.Cascades || key.cascades() && (key.child == name || key.parent == name)
		if req.References && key.child == name && !slices.Contains(plan.References, key.parent) {
			plan.References = append(plan.References, key.parent)
		}
	}
	return plan, err
}

func (t *table) plan(skip []string) sdk.ReadPlan {
	plan := sdk.ReadPlan{ByKey: true, Shape: sdk.Shape{Table: t.name, Engine: engine}}
	kept := slices.Clone(t.columns)
	for _, name := range skip {
		skipped := t.column(name)
		if skipped == nil {
			plan.UnknownColumns = append(plan.UnknownColumns, name)
		}
		kept = slices.DeleteFunc(kept, func(c *column) bool { return c == skipped })
	}
	for _, c := range kept {
		plan.Shape.Columns = append(plan.Shape.Columns, c.Column)
	}
	var nullable [][]int
	for _, key := range t.uniqueKeys() {
		places := make([]int, len(key.parts))
		for i, part := range key.parts {
			places[i] = slices.Index(kept, part.column)
		}
		switch {
		case slices.Contains(places, -1):
		case key.nullable():
			nullable = append(nullable, places)
		default:
			plan.Unique = append(plan.Unique, places)
		}
	}
	if len(plan.Unique) > 0 {
		plan.Shape.Key = plan.Unique[0]
	}
	plan.Unique = append(plan.Unique, nullable...)
	return plan
}
