package mysql

import (
	"fmt"
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

// table is what information_schema says of a relation. Every role starts from it.
type table struct {
	name                                      sdk.TableName
	kind, engine, collation, options, comment string
	columns                                   []*column
	indexes                                   []*index
}

type column struct {
	sdk.Column
	typ                                         columnType
	collation, extra, expression, comment, srid string
	// printedDefault is COLUMN_DEFAULT, which is not always exact.
	printedDefault string
	hasDefault     bool
	autoIncrement  bool
}

type index struct {
	name, method, comment string
	unique, invisible     bool
	parts                 []indexPart
}

// indexPart has either a column or an expression.
type indexPart struct {
	column     *column
	expression string
	prefix     int64
	descending bool
}

const primaryName = "PRIMARY"

// fewTables is how many are worth naming in a query, rather than reading their whole database.
const fewTables = 64

// tableSet is some relations of one database, by their folded names.
type tableSet struct {
	*session
	schema string
	names  []string
	byName map[string]*table
}

// each runs a query on information_schema whose first column is TABLE_NAME, for the set's tables.
func (ts *tableSet) each(selectFrom, schemaColumn, tail string, visit func(*table, record)) error {
	rows, err := ts.query(selectFrom + ts.where(schemaColumn) + tail)
	for _, row := range rows {
		if t := ts.byName[ts.fold(row.text(0))]; t != nil {
			visit(t, row)
		}
	}
	return err
}

func (ts *tableSet) where(schemaColumn string) string {
	where := " WHERE " + schemaColumn + " = " + quoteText(ts.schema)
	if len(ts.names) <= fewTables {
		where += " AND TABLE_NAME IN (" + joinMap(ts.names, quoteText) + ")"
	}
	return where
}

// loadTables reads those of the named relations that the account can see.
func (s *session) loadTables(schema string, names []string) (*tableSet, error) {
	ts := &tableSet{session: s, schema: schema, names: names, byName: map[string]*table{}}
	for _, name := range names {
		ts.byName[s.fold(name)] = &table{name: sdk.TableName{Schema: schema, Name: name}}
	}
	err := ts.each("SELECT TABLE_NAME, TABLE_TYPE, ENGINE, TABLE_COLLATION, CREATE_OPTIONS, TABLE_COMMENT "+
		"FROM information_schema.TABLES", "TABLE_SCHEMA", "", func(t *table, row record) {
		t.kind, t.engine, t.collation = kindOf(row.text(1)), row.text(2), modernName(row.text(3))
		t.options, t.comment = row.text(4), row.text(5)
	})
	if err != nil {
		return nil, err
	}
	for name, t := range ts.byName {
		if t.kind == "" {
			delete(ts.byName, name)
		}
	}
	if err := ts.loadColumns(); err != nil {
		return nil, err
	}
	return ts, ts.loadIndexes()
}

func (ts *tableSet) loadColumns() error {
	types := map[string]column{} // few types, many columns
	return ts.each("SELECT TABLE_NAME, COLUMN_NAME, COLUMN_TYPE, COLLATION_NAME, IS_NULLABLE, COLUMN_DEFAULT, EXTRA, "+
		"GENERATION_EXPRESSION, COLUMN_COMMENT, "+ts.dialect("SRS_ID", "NULL")+" FROM information_schema.COLUMNS",
		"TABLE_SCHEMA", " ORDER BY ORDINAL_POSITION", func(t *table, row record) {
			c, ok := types[row.text(2)]
			if !ok {
				c.typ = parseType(row.text(2))
				c.Column = c.typ.logical()
				types[row.text(2)] = c
			}
			c.Name, c.NotNull = row.text(1), row.text(4) == "NO"
			if c.Type == sdk.TypeText {
				c.collation = modernName(row.text(3))
				c.Charset = charsetOf(c.collation)
			}
			c.printedDefault, c.hasDefault = row.text(5), !row.null(5) && (!ts.mariaDB || row.text(5) != "NULL")
			c.extra, c.expression, c.comment, c.srid = row.text(6), row.text(7), row.text(8), row.text(9)
			c.Generated, c.autoIncrement = c.expression != "", strings.Contains(c.extra, "auto_increment")
			t.columns = append(t.columns, &c)
		})
}

func (ts *tableSet) loadIndexes() error {
	return ts.each("SELECT TABLE_NAME, INDEX_NAME, NON_UNIQUE, INDEX_TYPE, INDEX_COMMENT, COLUMN_NAME, SUB_PART, COLLATION, "+
		ts.dialect("IS_VISIBLE = 'NO', EXPRESSION", "IGNORED = 'YES', NULL")+" FROM information_schema.STATISTICS",
		"TABLE_SCHEMA", " ORDER BY SEQ_IN_INDEX, INDEX_NAME", func(t *table, row record) {
			ix := t.index(row.text(1))
			if ix == nil {
				ix = &index{
					name: row.text(1), unique: row.number(2) == 0, method: row.text(3),
					comment: row.text(4), invisible: row.number(8) == 1,
				}
				t.indexes = append(t.indexes, ix)
			}
			part := indexPart{column: t.column(row.text(5)), expression: row.text(9), descending: row.text(7) == "D"}
			if ix.method != "SPATIAL" {
				part.prefix = row.number(6)
			}
			// MariaDB adds a hidden column to the keys of a system-versioned table.
			if part.column != nil || part.expression != "" {
				ix.parts = append(ix.parts, part)
			}
		})
}

// loadTable reads one table that must exist.
func (s *session) loadTable(name sdk.TableName) (*table, error) {
	set, err := s.loadTables(name.Schema, []string{name.Name})
	if err != nil {
		return nil, err
	}
	t := set.byName[s.fold(name.Name)]
	switch {
	case t == nil:
		if err := s.confirmAbsent(name); err != nil {
			return nil, err
		}
		return nil, sdk.Errorf(sdk.CodeNotFound, "table %s does not exist; create it, as a structure copy does, or check the task's routes", name)
	case t.kind != kindTable:
		return nil, sdk.Errorf(sdk.CodeUnsupported, "%s is a %s, not a table", name, t.kind)
	}
	return t, nil
}

// confirmAbsent fails if a table that information_schema does not show may only be hidden.
func (s *session) confirmAbsent(name sdk.TableName) error {
	_, err := s.query("SELECT 1 FROM " + quoteTable(name) + " LIMIT 0")
	if err == nil || errorCode(err) == sdk.CodeNotFound {
		return nil
	}
	return fmt.Errorf("look for %s: %w", name, err)
}

// column finds a column as the server does, whatever the letter case.
func (t *table) column(name string) *column {
	for _, c := range t.columns {
		if strings.EqualFold(c.Name, name) {
			return c
		}
	}
	return nil
}

func (t *table) index(name string) *index {
	for _, ix := range t.indexes {
		if ix.name == name {
			return ix
		}
	}
	return nil
}

// uniqueKeys returns the unique indexes on columns alone: the primary key, then shortest first.
func (t *table) uniqueKeys() []*index {
	var keys []*index
	for _, ix := range t.indexes {
		if ix.unique && len(ix.parts) > 0 && !slices.ContainsFunc(ix.parts, func(p indexPart) bool { return p.column == nil }) {
			keys = append(keys, ix)
		}
	}
	rank := func(ix *index) int {
		if ix.name == primaryName {
			return 0
		}
		return len(ix.parts)
	}
	slices.SortStableFunc(keys, func(a, b *index) int { return rank(a) - rank(b) })
	return keys
}

func (ix *index) nullable() bool {
	return slices.ContainsFunc(ix.parts, func(p indexPart) bool { return !p.column.NotNull })
}

// transactional reports whether the table takes part in snapshots and rollbacks.
func (s *session) transactional(t *table) (bool, error) {
	if t.engine == "InnoDB" {
		return true, nil
	}
	row, err := s.queryRow("SELECT SAVEPOINTS FROM information_schema.ENGINES WHERE ENGINE = " + quoteText(t.engine))
	return row.text(0) == "YES", err
}

// definition is SHOW CREATE TABLE, cut up.
type definition struct {
	// items are the columns, keys and constraints.
	items               []tokens
	options, partitions tokens
}

func parseDefinition(sql string) definition {
	inside, rest := tokenize(sql).group()
	d := definition{items: inside.split(), options: rest}
	if at := rest.find("PARTITION", "BY"); at >= 0 {
		d.options, d.partitions = rest[:at], rest[at:]
	}
	return d
}

// showCreate also proves that no grant hides a column, which information_schema would omit.
func (s *session) showCreate(t *table) (definition, error) {
	row, err := s.queryRow("SHOW CREATE TABLE " + quoteTable(t.name))
	if err != nil && errorCode(err) != sdk.CodePermission {
		return definition{}, err
	}
	d := parseDefinition(row.text(1))
	columns := 0
	for _, item := range d.items {
		if item.at(0).isName() {
			columns++
		}
	}
	if err != nil || columns != len(t.columns) {
		return d, sdk.Errorf(sdk.CodePermission,
			"the account's grants may hide columns of %s; grant it SELECT on the whole table", t.name)
	}
	return d, nil
}

func bySchema(tables []sdk.TableName) map[string][]string {
	names := map[string][]string{}
	for _, t := range tables {
		names[t.Schema] = append(names[t.Schema], t.Name)
	}
	return names
}
