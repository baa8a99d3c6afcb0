package filter

import (
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

// Config is the [filter] section.
type Config struct {
	DoDBs, IgnoreDBs, DoTables, IgnoreTables Setting
	DoEvents, DoStructures                   Setting
	IgnoreCols, WhereConditions              Setting
}

var (
	systemSchemas  = []string{"information_schema", "mysql", "performance_schema", "sys", "pg_catalog"}
	eventWords     = []string{"insert", "update", "delete"}
	structureWords = []string{"database", "table", "constraint", "sequence", "comment", "index", "udt", "udf", "rbac"}
)

// Filter says what a task takes. All its names are the source's.
type Filter struct {
	do, ignore         selection
	events, structures []string // nil for all
	ignoredCols        map[sdk.TableName][]string
	conditions         map[sdk.TableName]string
	refs               []Ref
	ineffective        []*Error
	// also are taken whatever the lists say.
	also map[sdk.TableName]bool
}

// selection is a do list or an ignore list. Exact entries are kept in maps, so
// that a list of thousands of tables costs no more per look-up than one.
type selection struct {
	schemas      map[string]bool // taken whole
	tables       map[sdk.TableName]bool
	tableSchemas map[string]bool // the schemas of tables
	patterns     [][2]name
}

func (s *selection) hasTable(schema, table string) bool {
	return s.schemas[schema] || s.tables[sdk.TableName{Schema: schema, Name: table}] ||
		slices.ContainsFunc(s.patterns, func(p [2]name) bool { return p[0].matches(schema) && p[1].matches(table) })
}

// New builds a Filter. Its error is an *Error.
func New(c Config) (*Filter, error) {
	f := &Filter{ignoredCols: map[sdk.TableName][]string{}, conditions: map[sdk.TableName]string{}, also: map[sdk.TableName]bool{}}
	if err := f.readSelection(&f.do, c.DoDBs, c.DoTables); err != nil {
		return nil, err
	}
	if err := f.readSelection(&f.ignore, c.IgnoreDBs, c.IgnoreTables); err != nil {
		return nil, err
	}
	f.events = f.readWords(c.DoEvents, eventWords)
	f.structures = f.readWords(c.DoStructures, structureWords)
	if err := f.readIgnoredColumns(c.IgnoreCols); err != nil {
		return nil, err
	}
	if err := f.readConditions(c.WhereConditions); err != nil {
		return nil, err
	}
	return f, nil
}

func (f *Filter) readSelection(into *selection, schemas, tables Setting) error {
	*into = selection{schemas: map[string]bool{}, tables: map[sdk.TableName]bool{}, tableSchemas: map[string]bool{}}
	all, err := bareName("*")
	if err != nil {
		return err
	}
	list, err := items(schemas, "schema")
	if err != nil {
		return err
	}
	for _, item := range list {
		f.add(into, schemas, item[0], all)
	}
	if list, err = items(tables, "schema.table"); err != nil {
		return err
	}
	for _, item := range list {
		f.add(into, tables, item[0], item[1])
	}
	return nil
}

func (f *Filter) add(into *selection, s Setting, schema, table name) {
	if schema.pattern != nil {
		into.patterns = append(into.patterns, [2]name{schema, table})
		return
	}
	ref := s.ref(schema.text, "", "")
	ref.Ignored = into == &f.ignore
	if slices.Contains(systemSchemas, schema.text) {
		if !ref.Ignored {
			f.ineffective = append(f.ineffective, s.errorf("%s is a system schema, which is never taken; remove the entry", schema.text))
		}
		return
	}
	switch {
	case table.matchesAll():
		into.schemas[schema.text] = true
	case table.pattern != nil:
		into.patterns = append(into.patterns, [2]name{schema, table})
	default:
		into.tables[sdk.TableName{Schema: schema.text, Name: table.text}] = true
		into.tableSchemas[schema.text] = true
		ref.Table = table.text
	}
	f.refs = append(f.refs, ref)
}

func (f *Filter) readWords(s Setting, known []string) []string {
	words := strings.FieldsFunc(strings.ToLower(strings.Join(s.Values, ",")), func(r rune) bool {
		return r == ',' || r == ' ' || r == '\t' || r == '\n'
	})
	if len(words) == 0 || slices.Equal(words, []string{"*"}) {
		return nil
	}
	taken := []string{}
	for _, w := range words {
		if slices.Contains(known, w) {
			taken = append(taken, w)
		} else {
			f.ineffective = append(f.ineffective, s.errorf("unknown word %q; use * alone, or some of %s", excerpt(w), strings.Join(known, ", ")))
		}
	}
	return taken
}

func (f *Filter) readIgnoredColumns(s Setting) error {
	type entry struct {
		tableEntry
		Columns []string `json:"ignore_cols"`
	}
	const example = `[{"db":"d","tb":"t","ignore_cols":["c"]}]`
	entries, err := jsonEntries[entry](s, example)
	if err != nil {
		return err
	}
	for _, e := range entries {
		if e.Columns == nil || slices.Contains(e.Columns, "") {
			return s.errorf("the entry for %s needs column names, as in %s", e.table(), example)
		}
		f.ignoredCols[e.table()] = append(f.ignoredCols[e.table()], e.Columns...)
		for _, column := range e.Columns {
			f.refs = append(f.refs, s.ref(e.DB, e.TB, column))
		}
	}
	return nil
}

func (f *Filter) readConditions(s Setting) error {
	type entry struct {
		tableEntry
		Condition *string `json:"condition"`
	}
	const example = `[{"db":"d","tb":"t","condition":"id > 9"}]`
	entries, err := jsonEntries[entry](s, example)
	if err != nil {
		return err
	}
	for _, e := range entries {
		if e.Condition == nil {
			return s.errorf("the entry for %s needs a condition, as in %s", e.table(), example)
		}
		condition := strings.TrimSpace(*e.Condition)
		if old, ok := f.conditions[e.table()]; ok && old != condition {
			return s.errorf("%s has two conditions; join them into one with AND or OR", e.table())
		}
		f.conditions[e.table()] = condition
		f.refs = append(f.refs, s.ref(e.DB, e.TB, ""))
	}
	return nil
}

// Schema reports whether the schema is taken, even if none of its tables is.
func (f *Filter) Schema(schema string) bool {
	if slices.Contains(systemSchemas, schema) || f.ignore.schemas[schema] ||
		slices.ContainsFunc(f.ignore.patterns, func(p [2]name) bool { return p[1].matchesAll() && p[0].matches(schema) }) {
		return false
	}
	return f.do.schemas[schema] || f.do.tableSchemas[schema] ||
		slices.ContainsFunc(f.do.patterns, func(p [2]name) bool { return p[0].matches(schema) })
}

// Table reports whether the table is taken.
func (f *Filter) Table(schema, table string) bool {
	return !slices.Contains(systemSchemas, schema) && (f.also[sdk.TableName{Schema: schema, Name: table}] || f.do.hasTable(schema, table) && !f.ignore.hasTable(schema, table))
}

// Also takes a table, even one that is ignored.
func (f *Filter) Also(schema, table string) {
	f.also[sdk.TableName{Schema: schema, Name: table}] = true
}

// Empty reports whether the do lists are empty, so that nothing can be taken.
func (f *Filter) Empty() bool {
	return len(f.do.schemas)+len(f.do.tables)+len(f.do.patterns) == 0
}

// Event reports whether do_events has "insert", "update" or "delete".
func (f *Filter) Event(word string) bool { return f.events == nil || slices.Contains(f.events, word) }

// Structure reports whether do_structures has the word: "database", "table",
// "constraint", "sequence", "comment", "index", "udt", "udf" or "rbac".
func (f *Filter) Structure(word string) bool {
	return f.structures == nil || slices.Contains(f.structures, word)
}

// AllStructures reports whether do_structures is "*" rather than a list of words.
func (f *Filter) AllStructures() bool { return f.structures == nil }

// IgnoredColumns returns the table's ignore_cols.
func (f *Filter) IgnoredColumns(schema, table string) []string {
	return slices.Clone(f.ignoredCols[sdk.TableName{Schema: schema, Name: table}])
}

// Where returns the table's SQL condition, or "".
func (f *Filter) Where(schema, table string) string {
	return f.conditions[sdk.TableName{Schema: schema, Name: table}]
}

// Refs returns the objects that entries name exactly, without system schemas.
func (f *Filter) Refs() []Ref { return slices.Clone(f.refs) }

// Ineffective returns the entries that were left out as they can match nothing:
// unknown words, and system schemas in a do list.
func (f *Filter) Ineffective() []*Error { return slices.Clone(f.ineffective) }

// NoStructures reports whether do_structures has only unknown words.
func (f *Filter) NoStructures() bool { return f.structures != nil && len(f.structures) == 0 }

// Ignores reports whether an ignore list has the table.
func (f *Filter) Ignores(schema, table string) bool { return f.ignore.hasTable(schema, table) }
