package mysql

import (
	"fmt"
	"slices"

	"github.com/caisson-dts/caisson/plugins/internal/survey"
	"github.com/caisson-dts/caisson/sdk"
)

// surveys are what a session has read ahead, by folded names.
type surveys struct {
	tables     survey.Cache[*table]
	neighbours survey.Cache[*neighbours]
}

// neighbours are what else a write to a table concerns.
type neighbours struct {
	triggers []string
	parents  []sdk.TableName
}

// surveyed returns the names of a schema's tables, or none if they are too many.
func (s *session) surveyed(schema string) (names []string, err error) {
	rows, err := s.query(fmt.Sprintf("SELECT TABLE_NAME FROM information_schema.TABLES WHERE TABLE_SCHEMA = %s AND TABLE_TYPE = 'BASE TABLE' LIMIT %d", quoteText(schema), survey.Most+1))
	for i := 0; i < len(rows) && len(rows) <= survey.Most; i++ {
		names = append(names, rows[i].text(0))
	}
	return names, err
}

// loadNext is loadTable for one of what may be many.
func (s *session) loadNext(name sdk.TableName) (*table, error) {
	t, ok, err := s.surveys.tables.Take(s.foldTable(name), func(schema string) (map[sdk.TableName]*table, error) {
		names, err := s.surveyed(schema)
		if len(names) == 0 {
			return nil, err
		}
		set, err := s.loadTables(schema, names)
		if err != nil {
			return nil, err
		}
		all := map[sdk.TableName]*table{}
		for _, t := range set.byName {
			all[s.foldTable(t.name)] = t
		}
		return all, nil
	})
	if err != nil {
		return nil, err
	} else if !ok || t.kind != kindTable {
		return s.loadTable(name)
	}
	t.name = name // as it was asked for, in whatever case
	return t, nil
}

func (s *session) neighboursOf(name sdk.TableName) (*neighbours, error) {
	n, ok, err := s.surveys.neighbours.Take(s.foldTable(name), func(schema string) (map[sdk.TableName]*neighbours, error) {
		names, err := s.surveyed(schema)
		if len(names) == 0 {
			return nil, err
		}
		return s.loadNeighbours(schema, names)
	})
	if ok || err != nil {
		return n, err
	}
	all, err := s.loadNeighbours(name.Schema, []string{name.Name})
	return all[s.foldTable(name)], err
}

func (s *session) loadNeighbours(schema string, names []string) (map[sdk.TableName]*neighbours, error) {
	all := map[sdk.TableName]*neighbours{}
	for _, name := range names {
		all[s.foldTable(sdk.TableName{Schema: schema, Name: name})] = new(neighbours)
	}
	each := func(sql, tableColumn string, visit func(*neighbours, record)) error {
		if len(names) == 1 {
			sql += " AND " + tableColumn + " = " + quoteText(names[0])
		}
		rows, err := s.query(sql + " ORDER BY 2")
		for _, row := range rows {
			if n := all[s.foldTable(sdk.TableName{Schema: schema, Name: row.text(0)})]; n != nil {
				visit(n, row)
			}
		}
		return err
	}
	if err := each("SELECT EVENT_OBJECT_TABLE, TRIGGER_NAME FROM information_schema.TRIGGERS WHERE EVENT_OBJECT_SCHEMA = "+quoteText(schema), "EVENT_OBJECT_TABLE",
		func(n *neighbours, row record) { n.triggers = append(n.triggers, row.text(1)) }); err != nil {
		return nil, err
	}
	return all, each("SELECT TABLE_NAME, REFERENCED_TABLE_SCHEMA, REFERENCED_TABLE_NAME FROM information_schema.KEY_COLUMN_USAGE WHERE REFERENCED_TABLE_NAME IS NOT NULL AND TABLE_SCHEMA = "+quoteText(schema), "TABLE_NAME",
		func(n *neighbours, row record) {
			if parent := (sdk.TableName{Schema: row.text(1), Name: row.text(2)}); !slices.Contains(n.parents, parent) {
				n.parents = append(n.parents, parent)
			}
		})
}
