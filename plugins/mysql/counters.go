package mysql

import (
	"context"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

// counter is a table's AUTO_INCREMENT.
type counter struct {
	column string
	next   uint64
}

// counters reads those of some tables, by folded name. They are fresh, as the session has
// information_schema_stats_expiry at 0.
func (s *session) counters(tables []sdk.TableName) (map[sdk.TableName]counter, error) {
	all := map[sdk.TableName]counter{}
	for schema, names := range bySchema(tables) {
		columns, err := s.query("SELECT TABLE_NAME, COLUMN_NAME FROM information_schema.COLUMNS" +
			(&tableSet{schema: schema, names: names}).where("TABLE_SCHEMA") + " AND EXTRA LIKE '%auto_increment%'")
		if err != nil {
			return nil, err
		}
		if len(columns) == 0 {
			continue
		}
		values, err := s.query("SELECT TABLE_NAME, AUTO_INCREMENT FROM information_schema.TABLES" +
			(&tableSet{schema: schema, names: names}).where("TABLE_SCHEMA") + " AND TABLE_TYPE <> 'VIEW'")
		if err != nil {
			return nil, err
		}
		nexts := map[string]uint64{}
		for _, r := range values {
			nexts[r.text(0)], _ = strconv.ParseUint(r.text(1), 10, 64) // NULL until it is first used
		}
		for _, r := range columns {
			if next, isTable := nexts[r.text(0)]; isTable {
				all[s.foldTable(sdk.TableName{Schema: schema, Name: r.text(0)})] = counter{column: r.text(1), next: max(next, 1)}
			}
		}
	}
	return all, nil
}

func (c *connector) ReadCounters(_ context.Context, relations []sdk.TableName) ([]sdk.Counter, error) {
	all, err := c.counters(relations)
	var counters []sdk.Counter
	for _, name := range relations {
		if found, ok := all[c.foldTable(name)]; ok {
			counter := sdk.Counter{Table: name, Column: found.column}
			if found.next > 1 {
				counter.Last = strconv.FormatUint(found.next-1, 10)
			}
			counters = append(counters, counter)
		}
	}
	return counters, err
}

func (c *connector) AdvanceCounters(_ context.Context, counters []sdk.Counter) error {
	tables := make([]sdk.TableName, len(counters))
	for i, counter := range counters {
		tables[i] = counter.Table
	}
	all, err := c.counters(tables)
	if err != nil {
		return err
	}
	for _, wanted := range counters {
		have, ok := all[c.foldTable(wanted.Table)]
		if !ok || !strings.EqualFold(have.column, wanted.Column) {
			continue
		}
		// The server itself keeps a counter past its column's values.
		last, ok := new(big.Int).SetString(wanted.Last, 10)
		if !ok || last.Sign() < 0 {
			continue
		}
		next := uint64(math.MaxUint64)
		if last.Add(last, big.NewInt(1)).IsUint64() {
			next = last.Uint64()
		}
		if next <= have.next {
			continue
		}
		if err := c.exec(fmt.Sprintf("ALTER TABLE %s AUTO_INCREMENT = %d", quoteTable(wanted.Table), next)); err != nil {
			return fmt.Errorf("move the AUTO_INCREMENT of %s: %w", wanted.Table, err)
		}
		all[c.foldTable(wanted.Table)] = counter{column: have.column, next: next}
	}
	return nil
}
