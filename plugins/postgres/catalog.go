package postgres

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

// The kinds of object, as their keys begin.
const (
	kindSchema          = "schema"
	kindTable           = "table"
	kindView            = "view"
	kindMaterialized    = "materialized_view"
	kindSequence        = "sequence"
	kindSequenceOwner   = "sequence_owner"
	kindTableComment    = "table_comment"
	kindColumnComment   = "column_comment"
	kindIdentityComment = "identity_comment"
	kindConstraint      = "constraint"
	kindIndex           = "index"
	kindTrigger         = "trigger"
	kindPolicy          = "policy"
	kindRule            = "rule"
	kindStatistics      = "statistics"
	kindType            = "udt"
	kindFunction        = "udf"
	kindProcedure       = "procedure"
	kindExtension       = "extension"
	kindCollation       = "collation"
)

const yes = "yes"

// address is an object as pg_depend names it.
type address struct{ catalog, oid string }

// relation is a row of pg_class.
type relation struct {
	oid, kind string
	// from is its name in the database, and to that after routing.
	from, to sdk.TableName
	chosen   bool
	// owner is the table, and ownerColumn the column, that a sequence belongs to.
	owner       *relation
	ownerColumn string
	identity    bool
	// parents are those in scope that it inherits from, or is a partition of.
	parents []*relation
	object  *sdk.Object
}

// catalogReader is one reading of the definitions in a scope.
type catalogReader struct {
	*connector
	router
	scope sdk.Scope
	// schemaOIDs and chosenOIDs are SQL for sets.
	schemaOIDs, chosenOIDs string
	byOID                  map[string]*relation
	all                    []*relation
	objects                []*sdk.Object
	unread                 []sdk.ObjectID
	addresses              map[address]*sdk.Object
	// partOf leads from what is no object of its own, such as a default, to what holds it.
	partOf map[address]address
}

// section is a query, and what to do with each of its rows.
type section struct {
	sql string
	add func(record)
}

func (c *connector) ReadCatalog(_ context.Context, scope sdk.Scope) (sdk.Catalog, error) {
	// With every name quoted, a server's keywords cannot show in what it prints.
	if err := c.exec(beginSnapshot + "; SET LOCAL quote_all_identifiers = on"); err != nil {
		return sdk.Catalog{}, err
	}
	k := &catalogReader{
		connector: c, scope: scope, byOID: map[string]*relation{}, addresses: map[address]*sdk.Object{}, partOf: map[address]address{},
		router: router{relations: map[sdk.TableName]sdk.TableName{}, others: map[sdk.TableName]sdk.TableName{}},
	}
	err := k.read()
	if endErr := c.exec("ROLLBACK"); err != nil || endErr != nil {
		return sdk.Catalog{}, cmp.Or(err, endErr)
	}
	out := sdk.Catalog{Unread: k.unread}
	for _, o := range k.objects {
		if scope.Has(o.Group) {
			slices.SortFunc(o.Needs, func(a, b sdk.ObjectID) int { return strings.Compare(a.Key(), b.Key()) })
			o.Needs = slices.Compact(o.Needs)
			respellCalls(o)
			out.Objects = append(out.Objects, *o)
		}
	}
	return out, nil
}

func (k *catalogReader) read() error {
	if err := k.readNames(); err != nil {
		return err
	}
	if err := k.sections(slices.Concat(k.relationSections(), k.memberSections(), k.schemaSections())...); err != nil {
		return err
	}
	k.orderInheritedColumns()
	if k.scope.Has(sdk.GroupAccess) {
		if err := k.sections(k.accessSections()...); err != nil {
			return err
		}
	}
	return k.readNeeds()
}

func (k *catalogReader) sections(all ...section) error {
	sql := make([]string, len(all))
	for i, s := range all {
		sql[i] = s.sql
	}
	results, err := k.queries(sql...)
	for i, rows := range results {
		for _, r := range rows {
			all[i].add(r)
		}
	}
	return err
}

// readNames finds what the scope chooses, and what the routes move.
func (k *catalogReader) readNames() error {
	schemas, tables := map[string]bool{}, map[sdk.TableName]bool{}
	for _, name := range k.scope.Schemas {
		schemas[name] = true
	}
	for _, name := range k.scope.Tables {
		tables[name] = true
	}
	var schemaOIDs, chosenOIDs []string
	sections := []section{
		{`SELECT oid, nspname FROM pg_namespace`, func(r record) {
			if schemas[r[1]] {
				schemaOIDs = append(schemaOIDs, r[0])
			}
		}},
		{`SELECT c.oid, c.relkind, n.nspname, c.relname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
			WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f', 'S') AND ` + userSchema + ` AND ` + notOfExtension("pg_class", "c.oid"), func(r record) {
			name := sdk.TableName{Schema: r[2], Name: r[3]}
			rel := &relation{oid: r[0], kind: r[1], from: name, to: k.scope.Routes.Table(name), chosen: tables[name]}
			k.byOID[rel.oid], k.all = rel, append(k.all, rel)
		}},
		{`SELECT d.objid, d.refobjid, a.attname, d.deptype = 'i' FROM pg_sequence s
			JOIN pg_depend d ON d.classid = 'pg_class'::regclass AND d.objid = s.seqrelid AND d.deptype IN ('a', 'i') AND d.refclassid = d.classid
			JOIN pg_attribute a ON a.attrelid = d.refobjid AND a.attnum = d.refobjsubid`, func(r record) {
			if sequence, owner := k.byOID[r[0]], k.byOID[r[1]]; sequence != nil && owner != nil {
				sequence.owner, sequence.ownerColumn, sequence.identity = owner, r[2], r.bool(3)
				// A sequence must be in its owner's schema.
				sequence.chosen, sequence.to.Schema = sequence.chosen || owner.chosen, owner.to.Schema
			}
		}},
	}
	if len(k.scope.Routes.Schemas) > 0 {
		sections = append(sections, section{
			`SELECT n.nspname, o.name FROM pg_namespace n JOIN (
				SELECT typnamespace, typname FROM pg_type t WHERE ` + notOfExtension("pg_type", "t.oid") + `
				UNION SELECT pronamespace, proname FROM pg_proc p WHERE ` + notOfExtension("pg_proc", "p.oid") + `
				UNION SELECT stxnamespace, stxname FROM pg_statistic_ext
				UNION SELECT collnamespace, collname FROM pg_collation c WHERE ` + notOfExtension("pg_collation", "c.oid") + `
			) o(schema, name) ON o.schema = n.oid WHERE ` + userSchema, func(r record) {
				if to := k.scope.Routes.Schema(r[0]); to != r[0] {
					k.others[sdk.TableName{Schema: r[0], Name: r[1]}] = sdk.TableName{Schema: to, Name: r[1]}
				}
			}})
	}
	if err := k.sections(sections...); err != nil {
		return err
	}
	for _, rel := range k.all {
		if len(rel.to.Schema) > maxName || len(rel.to.Name) > maxName {
			return sdk.Errorf(sdk.CodeConfig, "%s is routed to %s, but a name has at most %d bytes; shorten it", rel.from, rel.to, maxName)
		}
		if rel.to != rel.from {
			k.relations[rel.from] = rel.to
		}
		if rel.chosen {
			chosenOIDs = append(chosenOIDs, rel.oid)
		}
	}
	k.schemaOIDs, k.chosenOIDs = oidSet(schemaOIDs), oidSet(chosenOIDs)
	return nil
}

func oidSet(oids []string) string {
	return "(SELECT unnest('{" + strings.Join(oids, ",") + "}'::oid[]))"
}

// add records an object under its routed name. A zero address is one that nothing can depend on.
func (k *catalogReader) add(at address, kind string, group sdk.Group, from, to sdk.TableName, name string) *sdk.Object {
	o := &sdk.Object{ID: sdk.ObjectID{Kind: kind, Schema: to.Schema, Table: to.Name, Name: name}, Group: group, Attrs: sdk.Attrs{}, Hints: sdk.Attrs{}}
	if from != to {
		o.Origin = &sdk.ObjectID{Kind: kind, Schema: from.Schema, Table: from.Name, Name: name}
	}
	if kind != kindSchema && to.Schema != "" && name == "" {
		o.Needs = append(o.Needs, sdk.ObjectID{Kind: kindSchema, Schema: to.Schema})
	}
	if k.objects = append(k.objects, o); at != (address{}) {
		k.addresses[at] = o
	}
	return o
}

// addMember records something that belongs to a relation.
func (k *catalogReader) addMember(at address, kind string, group sdk.Group, of *relation, name string) *sdk.Object {
	o := k.add(at, kind, group, of.from, of.to, name)
	o.Needs = []sdk.ObjectID{of.object.ID}
	return o
}

// addToSchema records something that has its name within a schema.
func (k *catalogReader) addToSchema(at address, kind string, group sdk.Group, schema, name string) *sdk.Object {
	return k.add(at, kind, group, sdk.TableName{Schema: schema, Name: name}, sdk.TableName{Schema: k.scope.Routes.Schema(schema), Name: name}, "")
}

// set stores the attributes, given as names and values, that are not empty.
func set(attrs sdk.Attrs, pairs ...string) {
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			attrs[pairs[i]] = pairs[i+1]
		}
	}
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

// comments joins pg_description as d, for the objects of a catalog.
func comments(catalog, oid string) string {
	return " LEFT JOIN pg_description d ON d.classoid = '" + catalog + "'::regclass AND d.objoid = " + oid + " AND d.objsubid = 0 "
}

// options is SQL that prints an array of name=value ready for WITH.
// Some builds stamp each column with pg_attver, its place in the server's own log, and their
// pg_dump leaves that out too.
func options(array, prefix string) string {
	return "CASE WHEN " + array + " IS NOT NULL THEN (SELECT string_agg('" + prefix + "' || option_name || '=' || quote_literal(option_value), ', ') FROM pg_options_to_table(" + array + ") WHERE option_name <> 'pg_attver') END"
}

func sortedList(list string) string {
	return strings.Join(slices.Sorted(slices.Values(splitList(list))), ", ")
}

// setOptions stores them sorted for comparing, and in their own order for copying.
func setOptions(o *sdk.Object, list string) {
	set(o.Attrs, "options", sortedList(list))
	set(o.Hints, "options", list)
}

// relationClaim is the name that a table, view, index, sequence or type holds in its schema.
func relationClaim(schema, name string) []string {
	return []string{"name " + quoteTable(sdk.TableName{Schema: schema, Name: name})}
}
