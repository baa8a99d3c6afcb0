package sqlite

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/ncruces/go-sqlite3"

	"github.com/caisson-dts/caisson/sdk"
)

// The kinds of object, which are also the types in sqlite_schema.
const (
	kindTable   = "table"
	kindIndex   = "index"
	kindView    = "view"
	kindTrigger = "trigger"
)

// hintBody is the SQL that follows an object's name.
const hintBody = "body"

// shadowSuffixes end the names of the tables in which FTS and R*Tree keep a virtual table.
var shadowSuffixes = wordSet("config content data docsize idx segdir segments stat node parent rowid")

// catalogReader gathers one call's objects. Its maps are keyed by folded name.
type catalogReader struct {
	*connector
	routes    sdk.Routes
	relations map[string]entry
	renames   map[string]string
	columns   map[string][][]string
}

func (c *connector) ReadCatalog(_ context.Context, scope sdk.Scope) (sdk.Catalog, error) {
	var out sdk.Catalog
	entries, err := c.entries("true")
	if err != nil {
		return out, fmt.Errorf("read the schema: %w", err)
	}
	// Views with strings in double quotes must tell their columns too.
	if _, err := c.db.Config(sqlite3.DBCONFIG_DQS_DML, true); err != nil {
		return out, classify(err)
	}
	defer func() { _, _ = c.db.Config(sqlite3.DBCONFIG_DQS_DML, false) }()
	r := &catalogReader{connector: c, routes: scope.Routes, relations: map[string]entry{}, renames: map[string]string{}, columns: map[string][][]string{}}
	for _, e := range entries {
		if e.kind == kindTable || e.kind == kindView {
			r.relations[fold(e.name)] = e
		}
	}
	for from, to := range scope.Routes.Tables[mainSchema] {
		if from != to.Name {
			r.renames[fold(from)] = to.Name
		}
	}
	chosen := map[string]sdk.TableName{}
	for _, t := range scope.Tables {
		if fold(t.Schema) == mainSchema {
			chosen[fold(t.Name)] = t
		}
	}
	for _, e := range entries {
		owner, ok := chosen[fold(e.table)]
		if !ok || !scope.Has(groupOf(e)) {
			continue
		}
		id := sdk.ObjectID{Kind: e.kind, Schema: owner.Schema, Table: owner.Name}
		if e.kind == kindIndex || e.kind == kindTrigger {
			id.Name = e.name
		}
		o, err := r.read(e, id)
		switch {
		case err != nil:
			return out, fmt.Errorf("read %s: %w", id.Key(), err)
		case o == nil:
			out.Unread = append(out.Unread, id)
		default:
			out.Objects = append(out.Objects, *o)
		}
	}
	return out, nil
}

func (e entry) unique() bool { return e.kind == kindIndex && tokenize(e.sql).at(1).is("unique") }

func groupOf(e entry) sdk.Group {
	if e.kind == kindIndex && !e.unique() {
		return sdk.GroupIndex
	}
	return sdk.GroupTable
}

func (r *catalogReader) isShadow(name string) bool {
	cut := strings.LastIndexByte(name, '_')
	return cut >= 0 && shadowSuffixes[fold(name[cut+1:])] && r.relations[fold(name[:cut])].virtual()
}

func (r *catalogReader) routed(id sdk.ObjectID) sdk.ObjectID {
	to := r.routes.Table(sdk.TableName{Schema: id.Schema, Name: id.Table})
	id.Schema, id.Table = to.Schema, to.Name
	return id
}

// read returns nil for an object that it cannot represent.
func (r *catalogReader) read(e entry, id sdk.ObjectID) (*sdk.Object, error) {
	if e.virtual() || r.isShadow(e.table) || !utf8.ValidString(e.sql) {
		return nil, nil
	}
	written := definitionOf(e)
	found := findMentions(e.kind, written)
	if e.kind == kindTable { // its own name may qualify a column
		found.local = nil
	}
	body, ok := found.route(written, r.renames)
	if !ok {
		return nil, nil
	}
	o := &sdk.Object{ID: r.routed(id), Group: groupOf(e), Attrs: sdk.Attrs{}, Hints: sdk.Attrs{hintBody: body.String()}}
	if o.ID != id {
		o.Origin = &id
	}
	if o.Claims = []string{"name " + fold(nameOf(o))}; e.kind == kindTrigger {
		o.Claims = []string{"trigger " + fold(e.name)}
	}
	if e.kind == kindTable {
		t, err := r.loadTable(e)
		if err != nil || !describeTable(o, t, body) {
			return nil, err
		}
		return o, nil
	}
	known := maps.Clone(found.local)
	for _, i := range found.tables {
		known[fold(body[i].value)] = true
		if used, ok := r.relations[fold(written[i].value)]; ok {
			r.addColumns(known, used)
			if need := r.routed(sdk.ObjectID{Kind: used.kind, Schema: mainSchema, Table: used.name}); need != o.ID && !slices.Contains(o.Needs, need) {
				o.Needs = append(o.Needs, need)
			}
		}
	}
	describeOther(o, e, body, known)
	return o, nil
}

func (r *catalogReader) addColumns(known names, relation entry) {
	columns, ok := r.columns[fold(relation.name)]
	if !ok {
		// A broken view tells none. Its columns then count as strings, which compare more strictly.
		columns, _ = r.query("SELECT name FROM pragma_table_xinfo(?)", relation.name)
		r.columns[fold(relation.name)] = columns
	}
	for _, row := range columns {
		known[fold(row[0])] = true
	}
}

// describeOther sets the attributes of an index, a view or a trigger.
func describeOther(o *sdk.Object, e entry, body tokens, known names) {
	if e.kind == kindIndex {
		columns, rest := body.from(2).group()
		o.Attrs["columns"] = known.canonicalKey(columns)
		if len(rest) > 0 {
			o.Attrs["where"] = known.canonical(rest[1:])
		}
		if e.unique() {
			o.Attrs[attrUnique] = yes
		}
		return
	}
	columns, rest := body.group()
	for i, t := range rest {
		if t.isName() && rest.at(i-1).is("as") {
			known[fold(t.value)] = true
		}
	}
	if len(columns) > 0 {
		o.Attrs["columns"] = nameList(columns)
	}
	if rest.at(0).is("as") {
		rest = rest[1:]
	}
	o.Attrs["definition"] = known.canonical(rest)
}

// nameOf returns the object's own name in sqlite_schema.
func nameOf(o *sdk.Object) string {
	if o.ID.Kind == kindIndex || o.ID.Kind == kindTrigger {
		return o.ID.Name
	}
	return o.ID.Table
}
