package postgres

import (
	"context"
	"encoding/json"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

const (
	beginSnapshot = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
	maxChunks     = 4000
	// chunkBytes cuts up a table of few, large rows.
	chunkBytes = 64 << 20
)

func (c *connector) BeginSnapshot(_ context.Context, req sdk.SnapshotRequest) (sdk.Snapshot, error) {
	if req.Join != "" {
		// An ALTER that waits for the leader's lock blocks this reader, which the leader waits for.
		// The server cannot see that cycle, and the application is queued behind it.
		return sdk.Snapshot{}, c.exec(beginSnapshot + "; SET TRANSACTION SNAPSHOT " + literal(req.Join) + "; SET LOCAL lock_timeout = '5s'")
	}
	lock, err := c.lockStatement(req.Tables)
	if err != nil {
		return sdk.Snapshot{}, err
	}
	// TRUNCATE and rewrites empty a table even for older snapshots, so the lock comes first.
	rows, err := c.query(beginSnapshot + lock + "; SELECT pg_catalog.pg_export_snapshot()")
	return sdk.Snapshot{Token: rows.first().text(0)}, err
}

// lockStatement leaves out what LOCK would refuse: tables of which only some columns are granted.
func (c *connector) lockStatement(tables []sdk.TableName) (string, error) {
	results, err := c.queries(`SELECT n.nspname, c.relname, c.relkind = 'p' FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
		WHERE c.relkind IN ('r', 'p') AND ` + userSchema + ` AND has_table_privilege(c.oid, 'SELECT') AND has_schema_privilege(n.oid, 'USAGE')`)
	if err != nil {
		return "", err
	}
	wanted := make(map[sdk.TableName]bool, len(tables))
	for _, name := range tables {
		wanted[name] = true
	}
	var names []string
	for _, r := range results[0] {
		if t := (table{name: sdk.TableName{Schema: r[0], Name: r[1]}, partitioned: r.bool(2)}); wanted[t.name] {
			names = append(names, t.only())
		}
	}
	if len(names) == 0 {
		return "", nil
	}
	return "; LOCK TABLE " + strings.Join(names, ", ") + " IN ACCESS SHARE MODE", nil
}

func (*connector) SealSnapshot(context.Context) error { return nil }

// chunk is a part of a table, as SQL.
type chunk struct {
	From  string `json:"from"`
	Where string `json:"where,omitempty"`
}

func (ch chunk) encode() string {
	text, _ := json.Marshal(ch) // two strings always encode
	return string(text)
}

// heap is a table, or one partition of it.
type heap struct {
	oid                string
	name               sdk.TableName
	pages, rows, bytes int
	// direct is set if reading it by itself gives what its parent would.
	direct bool
}

func (c *connector) PlanRead(_ context.Context, req sdk.PlanRequest) (sdk.ReadPlan, error) {
	t, err := c.describe(req.Table)
	if err != nil {
		return sdk.ReadPlan{}, err
	}
	plan := sdk.ReadPlan{Shape: t.shape(req.SkipColumns), Formats: c.formats(t, req.SkipColumns)}
	for _, name := range req.SkipColumns {
		if t.column(name) < 0 {
			plan.UnknownColumns = append(plan.UnknownColumns, name)
		}
	}
	// Grants and row security fail here, before anything is written.
	if err := c.exec(selectRows(plan.Shape, chunk{From: t.only()}, "") + " LIMIT 0"); err != nil {
		return plan, fmt.Errorf("read %s: %w", req.Table, err)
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
	chunks, err := c.cut(t, heaps, req)
	for _, ch := range chunks {
		ch.Where = conjunction(ch.Where, t.ownRows)
		plan.Chunks = append(plan.Chunks, ch.encode())
	}
	return plan, err
}

func (c *connector) heaps(t *table) ([]heap, error) {
	results, err := c.queries(`SELECT c.oid, n.nspname, c.relname, s.pages,
			(s.pages * CASE WHEN c.relpages > 0 AND c.reltuples > 0 THEN c.reltuples / c.relpages ELSE 50 END)::bigint,
			pg_relation_size(c.oid) + coalesce(pg_relation_size(nullif(c.reltoastrelid, 0)), 0),
			c.relkind = 'r' AND has_table_privilege(c.oid, 'SELECT') AND has_schema_privilege(n.oid, 'USAGE') AND NOT row_security_active(c.oid)
		FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace,
			LATERAL (SELECT pg_relation_size(c.oid) / current_setting('block_size')::int AS pages) s
		WHERE c.relkind <> 'p' AND c.oid IN (SELECT relid::oid FROM pg_partition_tree(` + t.oid + `) UNION SELECT ` + t.oid + `::oid)
		ORDER BY 2, 3`)
	if err != nil {
		return nil, err
	}
	var heaps []heap
	for _, r := range results[0] {
		heaps = append(heaps, heap{oid: r[0], name: sdk.TableName{Schema: r[1], Name: r[2]}, pages: r.int(3), rows: r.int(4), bytes: r.int(5), direct: r.bool(6)})
	}
	return heaps, nil
}

// cut splits a table by pages, which needs no key and is even whatever the keys' spread.
func (c *connector) cut(t *table, heaps []heap, req sdk.PlanRequest) ([]chunk, error) {
	whole := chunk{From: t.only()}
	if len(req.SkipPartitions) > 0 {
		skipped := make([]string, len(req.SkipPartitions))
		for i, name := range req.SkipPartitions {
			skipped[i] = "SELECT relid::oid FROM pg_catalog.pg_partition_tree(" + literal(qualified(name)) + ")"
		}
		whole.Where = "tableoid NOT IN (" + strings.Join(skipped, " UNION ") + ")"
	}
	if req.ChunkRows == 0 || len(heaps) == 0 || len(heaps) > maxChunks || t.partitioned && len(req.SkipPartitions) > 0 ||
		slices.ContainsFunc(heaps, func(h heap) bool { return !h.direct }) {
		return []chunk{whole}, nil
	}
	var chunks []chunk
	for _, h := range heaps {
		from := "ONLY " + qualified(h.name) + " AS " + quote(t.name.Name)
		count := min(max(h.rows/int(req.ChunkRows), h.bytes/chunkBytes)+1, maxChunks/len(heaps))
		by, bounds := "ctid", []string(nil)
		if c.version >= 14_0000 {
			for i, count := 1, min(count, h.pages); i < count; i++ {
				bounds = append(bounds, fmt.Sprintf("'(%d,0)'", h.pages*i/count))
			}
		} else if count > 1 { // 13 would scan the whole table for each range of pages
			var err error
			if by, bounds, err = c.integerBounds(t, from, count); err != nil {
				return nil, err
			}
		}
		chunks = append(chunks, ranges(from, by, bounds)...)
	}
	return chunks, nil
}

// integerBounds cuts the span of an integer key evenly. It has no bounds for another key.
func (c *connector) integerBounds(t *table, from string, count int) (by string, bounds []string, err error) {
	if len(t.keys) == 0 || !t.keys[0].notNull || t.columns[t.keys[0].columns[0]].Type != sdk.TypeInt {
		return "", nil, nil
	}
	by = quote(t.columns[t.keys[0].columns[0]].Name)
	rows, err := c.query("SELECT min(" + by + "), max(" + by + ") FROM " + from)
	low, hasRows := new(big.Int).SetString(rows.first().text(0), 10)
	high, _ := new(big.Int).SetString(rows.first().text(1), 10)
	for i := 1; hasRows && i < count; i++ {
		at := new(big.Int).Sub(high, low)
		at.Mul(at, big.NewInt(int64(i))).Quo(at, big.NewInt(int64(count))).Add(at, low)
		bounds = append(bounds, "'"+at.String()+"'")
	}
	return by, slices.Compact(bounds), err
}

// ranges makes a chunk on each side of every bound. The first and the last are open-ended.
func ranges(from, by string, bounds []string) []chunk {
	chunks := make([]chunk, len(bounds)+1)
	for i := range chunks {
		var above, below string
		if i > 0 {
			above = by + " >= " + bounds[i-1]
		}
		if i < len(bounds) {
			below = by + " < " + bounds[i]
		}
		chunks[i] = chunk{From: from, Where: conjunction(above, below)}
	}
	return chunks
}

// conjunction joins conditions, any of which may be empty or end in a comment.
func conjunction(a, b string) string {
	if a == "" || b == "" {
		return a + b
	}
	return "(" + a + "\n) AND (" + b + "\n)"
}

func selectRows(shape sdk.Shape, ch chunk, where string) string {
	sql := "SELECT " + quoteAll(columnNames(shape)) + " FROM " + ch.From
	if where = conjunction(ch.Where, where); where != "" {
		sql += " WHERE (" + where + "\n)"
	}
	return sql
}

func columnNames(shape sdk.Shape) []string {
	names := make([]string, len(shape.Columns))
	for i, c := range shape.Columns {
		names[i] = c.Name
	}
	return names
}
