package sqlite

import (
	"context"
	"slices"

	"github.com/caisson-dts/caisson/sdk"
)

// sequences has the counters of the AUTOINCREMENT tables, by folded name.
func (c *connector) sequences() (map[string]string, error) {
	rows, err := c.query("SELECT 1 FROM sqlite_schema WHERE name = 'sqlite_sequence'")
	if len(rows) > 0 {
		rows, err = c.query("SELECT name, seq FROM sqlite_sequence")
	}
	last := map[string]string{}
	for _, row := range rows {
		last[fold(row[0])] = row[1]
	}
	return last, err
}

// ReadCounters takes every INTEGER PRIMARY KEY for a counter, since it numbers new rows.
func (c *connector) ReadCounters(_ context.Context, relations []sdk.TableName) (counters []sdk.Counter, err error) {
	last, err := c.sequences()
	for _, name := range relations {
		t, err := c.table(name)
		if isNoTable(err) {
			continue
		} else if err != nil {
			return nil, err
		}
		if at := slices.IndexFunc(t.columns, func(col *column) bool { return col.isRowID }); at >= 0 {
			counters = append(counters, sdk.Counter{Table: name, Column: t.columns[at].Name, Last: last[fold(t.name)]})
		}
	}
	return counters, err
}

// AdvanceCounters has only AUTOINCREMENT to move: any other rowid goes on from the rows.
func (c *connector) AdvanceCounters(_ context.Context, counters []sdk.Counter) error {
	for _, counter := range counters {
		found, err := c.entries("type = 'table' AND name = ? COLLATE NOCASE", counter.Table.Name)
		if err != nil {
			return err
		}
		if len(found) == 0 || counter.Last == "" || !tokenize(found[0].sql).has("autoincrement") {
			continue
		}
		for _, sql := range []string{
			"UPDATE sqlite_sequence SET seq = max(seq, CAST(?2 AS INTEGER)) WHERE name = ?1",
			"INSERT INTO sqlite_sequence SELECT ?1, CAST(?2 AS INTEGER) WHERE NOT EXISTS (SELECT 1 FROM sqlite_sequence WHERE name = ?1)",
		} {
			if _, err := c.query(sql, found[0].name, counter.Last); err != nil {
				return err
			}
		}
	}
	return nil
}
