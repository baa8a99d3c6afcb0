package postgres

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

// chunk is a part of a table, as SQL.
type chunk struct {
	From  string `json:"from"`
	Where string `json:"where,omitempty"`
	// keys is the part of Where that bounds the key.
	keys string
}

// within cuts a chunk up by ranges of its key.
func (ch chunk) within(ranges []string) (chunks []chunk) {
	for _, keys := range ranges {
		chunks = append(chunks, chunk{From: ch.From, Where: conjunction(keys, ch.Where), keys: keys})
	}
	return chunks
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

func (c *connector) heaps(t *table) ([]heap, error) {
	if h, ok := c.sized[t.oid]; ok {
		return []heap{h}, nil
	}
	return c.heapsWhere("c.relkind <> 'p' AND c.oid IN (SELECT relid::oid FROM pg_partition_tree(" + t.oid + ") UNION SELECT " + t.oid + "::oid)")
}

func (c *connector) heapsWhere(condition string) ([]heap, error) {
	rows, err := c.ask(`SELECT c.oid, n.nspname, c.relname, s.pages,
			(s.pages * CASE WHEN c.relpages > 0 AND c.reltuples > 0 THEN c.reltuples / c.relpages ELSE 50 END)::bigint,
			pg_relation_size(c.oid) + coalesce(pg_relation_size(nullif(c.reltoastrelid, 0)), 0),
			c.relkind = 'r' AND has_table_privilege(c.oid, 'SELECT') AND has_schema_privilege(n.oid, 'USAGE') AND NOT row_security_active(c.oid)
		FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace,
			LATERAL (SELECT pg_relation_size(c.oid) / current_setting('block_size')::int AS pages) s
		WHERE ` + condition + ` ORDER BY 2, 3`)
	if err != nil {
		return nil, err
	}
	var heaps []heap
	for _, r := range rows {
		heaps = append(heaps, heap{oid: r[0], name: sdk.TableName{Schema: r[1], Name: r[2]}, pages: r.int(3), rows: r.int(4), bytes: r.int(5), direct: r.bool(6)})
	}
	return heaps, nil
}

// chunks splits a table by pages, which needs no key and is even whatever the keys' spread.
func (c *connector) chunks(t *table, heaps []heap, req sdk.PlanRequest) ([]chunk, error) {
	whole := chunk{From: t.only()}
	if len(req.SkipPartitions) > 0 {
		skipped := make([]string, len(req.SkipPartitions))
		for i, name := range req.SkipPartitions {
			skipped[i] = "SELECT relid::oid FROM pg_catalog.pg_partition_tree(" + quoteText(quoteTable(name)) + ")"
		}
		whole.Where = "tableoid NOT IN (" + strings.Join(skipped, " UNION ") + ")"
	}
	if after := afterKey(t.shape(req.SkipColumns), req.AfterKey); after != "" {
		whole.Where = conjunction(whole.Where, after)
	}
	var all heap
	for _, h := range heaps {
		all.pages, all.rows, all.bytes = all.pages+h.pages, all.rows+h.rows, all.bytes+h.bytes
	}
	count := func(h heap) int { return max(h.rows/int(req.ChunkRows), h.bytes/chunkBytes) + 1 }
	switch {
	case len(req.Ranges) > 0:
		return whole.within(req.Ranges), nil
	case req.ChunkRows == 0 || len(heaps) == 0:
		return []chunk{whole}, nil
	// Rows move between pages, and 13 would scan the whole table for each range of them.
	case req.Lasting || c.version < 14_0000 || whole.Where != "" || len(heaps) > maxChunks || slices.ContainsFunc(heaps, func(h heap) bool { return !h.direct }):
		return c.chunksByKey(t.shape(req.SkipColumns), whole, min(count(all), maxChunks), all.pages)
	}
	var chunks []chunk
	for _, h := range heaps {
		var bounds []string
		for i, count := 1, min(count(h), maxChunks/len(heaps), h.pages); i < count; i++ {
			bounds = append(bounds, fmt.Sprintf("'(%d,0)'", h.pages*i/count))
		}
		chunks = append(chunks, chunk{From: "ONLY " + quoteTable(h.name) + " AS " + quoteName(t.name.Name)}.within(ranges("ctid", bounds))...)
	}
	return chunks, nil
}

// afterKey is the condition for the rows past a key, or "" if that is not the shape's.
func afterKey(shape sdk.Shape, pairs [][]string) string {
	if len(pairs) == 0 || !slices.EqualFunc(keyNames(shape), pairs, func(name string, pair []string) bool { return len(pair) == 2 && pair[0] == name }) {
		return ""
	}
	values := make([]string, len(pairs))
	for i, pair := range pairs {
		values[i] = quoteText(when(shape.Columns[shape.Key[i]].Type == sdk.TypeBytes, `\x`) + pair[1])
	}
	return "(" + quoteNames(keyNames(shape)) + ") > (" + strings.Join(values, ", ") + ")"
}

// chunksByKey takes its bounds from a sample of pages. An extension's type is not cut, as its
// operators may not be those that sorted it.
func (c *connector) chunksByKey(shape sdk.Shape, whole chunk, count, pages int) ([]chunk, error) {
	const pagesPerChunk = 20
	if count < 2 || len(shape.Key) == 0 || c.anyBytes || slices.ContainsFunc(shape.Key, func(at int) bool { return shape.Columns[at].Type == sdk.TypeOther }) {
		return []chunk{whole}, nil
	}
	key := quoteNames(keyNames(shape))
	rows, err := c.query(fmt.Sprintf(`SELECT DISTINCT ON (caisson_part) %s FROM (SELECT %[1]s, ntile(%d) OVER (ORDER BY %[1]s) AS caisson_part FROM %[3]s TABLESAMPLE SYSTEM (%f)) s
		WHERE caisson_part > 1 ORDER BY caisson_part, %[1]s`, key, count, whole.From, min(100, 100*float64(count*pagesPerChunk)/float64(max(pages, 1)))))
	var bounds []string
	for _, r := range rows {
		for i := range r {
			r[i] = quoteText(r[i])
		}
		bounds = append(bounds, "("+strings.Join(r, ", ")+")")
	}
	return whole.within(ranges("("+key+")", bounds)), err
}

// ranges makes a condition for each side of every bound. The first and the last are open-ended.
func ranges(by string, bounds []string) []string {
	all := make([]string, len(bounds)+1)
	for i := range all {
		var above, below string
		if i > 0 {
			above = by + " >= " + bounds[i-1]
		}
		if i < len(bounds) {
			below = by + " < " + bounds[i]
		}
		all[i] = conjunction(above, below)
	}
	return all
}

// conjunction joins conditions, any of which may be empty or end in a comment.
func conjunction(a, b string) string {
	if a == "" || b == "" {
		return a + b
	}
	return "(" + a + "\n) AND (" + b + "\n)"
}
