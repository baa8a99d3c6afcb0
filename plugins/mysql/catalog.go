package mysql

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

// The kinds of object that are read.
const (
	kindDatabase   = "database"
	kindTable      = "table"
	kindIndex      = "index"
	kindConstraint = "constraint"
	kindView       = "view"
	kindTrigger    = "trigger"
	kindFunction   = "udf"
	kindProcedure  = "procedure"
	kindEvent      = "event"
)

// catalogReader gathers one call's objects.
type catalogReader struct {
	*session
	scope sdk.Scope
	out   sdk.Catalog
	// databases is keyed by folded name.
	databases map[string]sdk.Attrs
	// columnGrants is set if information_schema may be hiding columns.
	columnGrants bool
	grants       grants
	host         sdk.Host
	// relations holds the folded names in each database that a definition has named.
	relations map[string]map[string]bool
	// tables are those of the database being read.
	tables *tableSet
}

func (c *connector) ReadCatalog(_ context.Context, scope sdk.Scope) (sdk.Catalog, error) {
	r := &catalogReader{session: c.session, scope: scope, host: c.cfg.Host, relations: map[string]map[string]bool{}}
	var err error
	if r.databases, err = c.readDatabases(); err != nil {
		return r.out, fmt.Errorf("read databases: %w", err)
	}
	if r.grants, r.columnGrants, err = c.readGrants(); err != nil {
		return r.out, fmt.Errorf("read grants: %w", err)
	}
	for _, schema := range scope.Schemas {
		if err := r.readDatabase(schema); err != nil {
			return r.out, fmt.Errorf("read database %s: %w", schema, err)
		}
	}
	if !scope.Has(sdk.GroupTable) && !scope.Has(sdk.GroupIndex) && !scope.Has(sdk.GroupConstraint) {
		return r.out, nil
	}
	names := bySchema(scope.Tables)
	for _, schema := range slices.Sorted(maps.Keys(names)) {
		if err := r.readTables(schema, names[schema]); err != nil {
			return r.out, fmt.Errorf("read the tables of %s: %w", schema, err)
		}
	}
	return r.out, nil
}

func (s *session) readDatabases() (map[string]sdk.Attrs, error) {
	extra := s.dialect("NULL, NULL", "NULL, SCHEMA_COMMENT")
	if !s.mariaDB && s.since(8, 0, 16) {
		extra = "DEFAULT_ENCRYPTION, NULL"
	}
	rows, err := s.query("SELECT SCHEMA_NAME, DEFAULT_COLLATION_NAME, " + extra + " FROM information_schema.SCHEMATA")
	databases := map[string]sdk.Attrs{}
	for _, row := range rows {
		attrs := sdk.Attrs{"collation": modernName(row.text(1))}
		setFlag(attrs, "encrypted", row.text(2) == "YES")
		setText(attrs, "comment", row.text(3))
		databases[s.fold(row.text(0))] = attrs
	}
	return databases, err
}

func (r *catalogReader) readDatabase(schema string) error {
	attrs, ok := r.databases[r.fold(schema)]
	if !ok {
		// It may only be hidden from this account.
		if _, err := r.query("SHOW CREATE DATABASE " + quoteName(schema)); errorNumber(err) != errNoDatabase {
			return err
		}
		return nil
	}
	r.add(sdk.Object{ID: sdk.ObjectID{Kind: kindDatabase, Schema: schema}, Group: sdk.GroupDatabase, Attrs: attrs})
	if !r.scope.Has(sdk.GroupRoutine) {
		return nil
	}
	return r.readRoutines(schema)
}

// tableReading is a table with what the catalog adds to it.
type tableReading struct {
	*table
	// shown is SHOW CREATE TABLE, if the table needs it.
	shown         definition
	nextID        string
	foreignKeys   []*foreignKey
	checks        []check
	attributes    map[attributeOwner]sdk.Attrs
	exactDefaults map[*column]string
}

func (r *catalogReader) readTables(schema string, names []string) error {
	set, err := r.loadTables(schema, names)
	if err != nil {
		return err
	}
	r.tables = set
	var views []*table
	readings := map[*table]*tableReading{}
	for _, t := range set.byName {
		readings[t] = &tableReading{table: t}
	}
	if err := r.readBulk(set, readings); err != nil {
		return err
	}
	for _, name := range names {
		t := set.byName[r.fold(name)]
		switch {
		case t == nil:
			err = r.confirmAbsent(sdk.TableName{Schema: schema, Name: name})
		case t.kind == kindView:
			views = append(views, t)
		case t.kind != kindTable:
			r.unread(sdk.GroupTable, t.id(t.kind, ""))
		default:
			if err = r.readTable(readings[t]); err != nil {
				err = fmt.Errorf("table %s: %w", name, err)
			}
		}
		if err != nil {
			return err
		}
	}
	if !r.scope.Has(sdk.GroupTable) {
		return nil
	}
	if err := r.readTriggers(set); err != nil {
		return err
	}
	return r.readViews(views)
}

func (r *catalogReader) readBulk(set *tableSet, readings map[*table]*tableReading) error {
	if err := readEngineAttributes(set, readings); err != nil {
		return err
	}
	if r.scope.Has(sdk.GroupConstraint) && !r.mariaDB {
		if err := readConstraints(set, readings); err != nil {
			return err
		}
	}
	if !r.scope.Has(sdk.GroupTable) {
		return nil
	}
	// Asking for the counter opens the table, so only those that have one are asked.
	counted := *set
	counted.names = nil
	for t := range readings {
		if slices.ContainsFunc(t.columns, func(c *column) bool { return c.autoIncrement }) {
			counted.names = append(counted.names, t.name.Name)
		}
	}
	if len(counted.names) == 0 {
		return nil
	}
	return counted.each("SELECT TABLE_NAME, AUTO_INCREMENT FROM information_schema.TABLES", "TABLE_SCHEMA", "",
		func(t *table, row record) { readings[t].nextID = row.text(1) })
}

func (r *catalogReader) readTable(t *tableReading) (err error) {
	if r.needsShowCreate(t.table) {
		if t.shown, err = r.showCreate(t.table); err != nil {
			return err
		}
	}
	options, understood := tableOptions(t.shown.options)
	if !understood || !t.shown.understood() {
		r.out.Unread = append(r.out.Unread, t.id(kindTable, ""))
		return nil
	}
	first := len(r.out.Objects)
	if r.scope.Has(sdk.GroupTable) {
		if err := r.readExactValues(t); err != nil {
			return err
		}
		r.add(r.tableObject(t, options))
	}
	if r.mariaDB {
		t.parseConstraints()
	}
	for _, ix := range t.indexes {
		if ix.name != primaryName {
			object := r.indexObject(t, ix)
			object.Claims, object.Rank = r.keyClaims(t, ix), 1+t.shown.indexAt(ix.name)
			r.add(object)
		}
	}
	r.addConstraints(t)
	if t.dated() {
		for i := first; i < len(r.out.Objects); i++ {
			r.out.Objects[i].Hints[hintDated] = yes
		}
	}
	return nil
}

// needsShowCreate reports whether information_schema leaves out or garbles part of the table.
// MariaDB's does so for too much, and shows no constraint to an account that may only read.
func (r *catalogReader) needsShowCreate(t *table) bool {
	// The order of keys decides which row an upsert meets, and which key a table with no primary one is stored by.
	ordered := len(t.indexes) > 2 || len(t.indexes) == 2 && t.index(primaryName) == nil
	return r.mariaDB || ordered || r.columnGrants || len(t.columns) == 0 || t.engine != "InnoDB" || t.options != "" ||
		slices.ContainsFunc(t.indexes, func(ix *index) bool { return ix.method == "FULLTEXT" }) ||
		slices.ContainsFunc(t.columns, r.garbledDefault)
}

func (t *table) id(kind, name string) sdk.ObjectID {
	return sdk.ObjectID{Kind: kind, Schema: t.name.Schema, Table: t.name.Name, Name: name}
}

func (r *catalogReader) unread(group sdk.Group, id sdk.ObjectID) {
	if r.scope.Has(group) {
		r.out.Unread = append(r.out.Unread, id)
	}
}

// add routes the names of an object and of what it needs, and keeps it if it is in scope.
func (r *catalogReader) add(object sdk.Object) {
	if !r.scope.Has(object.Group) {
		return
	}
	origin := object.ID
	if object.ID = r.route(origin); object.ID != origin {
		object.Origin = &origin
	}
	for i, need := range object.Needs {
		object.Needs[i] = r.route(need)
	}
	object.Claims = r.claims(&object)
	if object.ID.Kind != kindDatabase && object.ID.Name == "" {
		object.Needs = append(object.Needs, sdk.ObjectID{Kind: kindDatabase, Schema: object.ID.Schema})
	}
	r.out.Objects = append(r.out.Objects, object)
}

// claims returns the name that an object shares with those of other keys.
func (r *catalogReader) claims(o *sdk.Object) []string {
	id := o.ID
	schema := quoteName(r.fold(id.Schema))
	switch id.Kind {
	case kindTable, kindView:
		return []string{"relation " + schema + r.fold(id.Table)}
	case kindIndex:
		table := schema + quoteName(r.fold(id.Table))
		return append(o.Claims, "index "+table+strings.ToLower(id.Name))
	case kindConstraint, kindTrigger:
		return []string{id.Kind + " " + o.Attrs["type"] + schema + strings.ToLower(id.Name)}
	}
	return []string{id.Kind + " " + schema + strings.ToLower(id.Table)}
}

func (r *catalogReader) route(id sdk.ObjectID) sdk.ObjectID {
	if id.Kind == kindDatabase || id.Kind == kindFunction || id.Kind == kindProcedure || id.Kind == kindEvent {
		id.Schema = r.scope.Routes.Schema(id.Schema)
		return id
	}
	to := r.scope.Routes.Table(sdk.TableName{Schema: id.Schema, Name: id.Table})
	id.Schema, id.Table = to.Schema, to.Name
	return id
}

const yes = "yes"

func setFlag(attrs sdk.Attrs, name string, on bool) {
	if on {
		attrs[name] = yes
	}
}

func setText(attrs sdk.Attrs, name, text string) {
	if text != "" {
		attrs[name] = text
	}
}
