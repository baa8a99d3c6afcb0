package filter

import (
	"maps"
	"slices"

	"github.com/caisson-dts/caisson/sdk"
)

// RouterConfig is the [router] section.
type RouterConfig struct{ DBMap, TableMap, ColMap Setting }

// Router gives source objects their names in the target. The zero Router
// renames nothing.
type Router struct {
	schemas       map[string]string
	tables        map[sdk.TableName]sdk.TableName
	columns       map[sdk.TableName]map[string]string
	schemaSources map[string][]string
	tableSources  map[sdk.TableName][]sdk.TableName
	refs          []Ref
}

// NewRouter builds a Router. Its error is an *Error.
func NewRouter(c RouterConfig) (*Router, error) {
	r := &Router{
		schemas: map[string]string{}, tables: map[sdk.TableName]sdk.TableName{}, columns: map[sdk.TableName]map[string]string{},
		schemaSources: map[string][]string{}, tableSources: map[sdk.TableName][]sdk.TableName{},
	}
	list, err := exactItems(c.DBMap, "schema:schema")
	if err != nil {
		return nil, err
	}
	for _, item := range list {
		if err := addRoute(c.DBMap, r.schemas, r.schemaSources, item[0].text, item[1].text); err != nil {
			return nil, err
		}
		r.refs = append(r.refs, c.DBMap.ref(item[0].text, "", ""))
	}
	if list, err = exactItems(c.TableMap, "schema.table:schema.table"); err != nil {
		return nil, err
	}
	for _, item := range list {
		from, to := sdk.TableName{Schema: item[0].text, Name: item[1].text}, sdk.TableName{Schema: item[2].text, Name: item[3].text}
		if err := addRoute(c.TableMap, r.tables, r.tableSources, from, to); err != nil {
			return nil, err
		}
		r.refs = append(r.refs, c.TableMap.ref(from.Schema, from.Name, ""))
	}
	if err := r.readColumns(c.ColMap); err != nil {
		return nil, err
	}
	return r, nil
}

func exactItems(s Setting, form string) ([][]name, error) {
	list, err := items(s, form)
	for _, item := range list {
		for _, n := range item {
			if n.pattern != nil {
				return nil, s.errorf("%q is a pattern, but routes take exact names; quote it if it is one", excerpt(n.text))
			}
		}
	}
	return list, err
}

func addRoute[N comparable](s Setting, routes map[N]N, sources map[N][]N, from, to N) error {
	switch old, ok := routes[from]; {
	case !ok:
		routes[from], sources[to] = to, append(sources[to], from)
	case old != to:
		return s.errorf("%v is routed to both %v and %v; keep one", from, old, to)
	}
	return nil
}

func (r *Router) readColumns(s Setting) error {
	type entry struct {
		tableEntry
		Columns map[string]string `json:"col_map"`
	}
	const example = `[{"db":"d","tb":"t","col_map":{"old":"new"}}]`
	entries, err := jsonEntries[entry](s, example)
	if err != nil {
		return err
	}
	sources := map[sdk.TableName]map[string][]string{}
	for _, e := range entries {
		t := e.table()
		if e.Columns == nil {
			return s.errorf("the entry for %s needs a col_map, as in %s", t, example)
		}
		if r.columns[t] == nil {
			r.columns[t], sources[t] = map[string]string{}, map[string][]string{}
		}
		for _, from := range slices.Sorted(maps.Keys(e.Columns)) {
			to := e.Columns[from]
			if from == "" || to == "" {
				return s.errorf("a column name of %s is empty; to drop a column, use [filter] ignore_cols", t)
			}
			if err := addRoute(s, r.columns[t], sources[t], from, to); err != nil {
				return err
			}
			if both := sources[t][to]; len(both) > 1 {
				return s.errorf("columns %s and %s of %s are both routed to %s; keep one", both[0], both[1], t, to)
			}
			r.refs = append(r.refs, s.ref(e.DB, e.TB, from))
		}
	}
	return nil
}

// Schema routes a schema by db_map.
func (r *Router) Schema(schema string) string {
	if to, ok := r.schemas[schema]; ok {
		return to
	}
	return schema
}

// Table routes a table by tb_map, else by db_map.
func (r *Router) Table(schema, table string) (toSchema, toTable string) {
	if to, ok := r.tables[sdk.TableName{Schema: schema, Name: table}]; ok {
		return to.Schema, to.Name
	}
	return r.Schema(schema), table
}

// Column routes a column of the source table by col_map.
func (r *Router) Column(schema, table, column string) string {
	if to, ok := r.columns[sdk.TableName{Schema: schema, Name: table}][column]; ok {
		return to
	}
	return column
}

// SchemaMap returns a copy of db_map.
func (r *Router) SchemaMap() map[string]string { return maps.Clone(r.schemas) }

// TableMap returns a copy of tb_map.
func (r *Router) TableMap() map[sdk.TableName]sdk.TableName { return maps.Clone(r.tables) }

// SourceSchemas returns every name that Schema routes to the target schema,
// whether or not the source has it or the filter takes it.
func (r *Router) SourceSchemas(schema string) []string {
	sources := slices.Clone(r.schemaSources[schema])
	if _, routed := r.schemas[schema]; !routed {
		sources = append(sources, schema)
	}
	return sources
}

// SourceTables returns every name that Table routes to the target table,
// whether or not the source has it or the filter takes it.
func (r *Router) SourceTables(schema, table string) []sdk.TableName {
	sources := slices.Clone(r.tableSources[sdk.TableName{Schema: schema, Name: table}])
	for _, from := range r.SourceSchemas(schema) {
		if _, routed := r.tables[sdk.TableName{Schema: from, Name: table}]; !routed {
			sources = append(sources, sdk.TableName{Schema: from, Name: table})
		}
	}
	return sources
}

// Refs returns the source objects that entries name.
func (r *Router) Refs() []Ref { return slices.Clone(r.refs) }
