package conformance

import (
	"cmp"
	"slices"

	"github.com/caisson-dts/caisson/sdk"
	"github.com/caisson-dts/caisson/sdk/abi"
)

var catalogCases = []testCase{
	{"catalog/repeatable", sdk.RoleCatalog, "each table in scope is one object with its columns, and reads the same every time", catalogRepeatable},
	{"catalog/missing-table", sdk.RoleCatalog, "a name in scope that does not exist is passed over", catalogMissingTable},
	{"catalog/routes", sdk.RoleCatalog, "routes rename an object, and origin keeps its own name", catalogRoutes},
	{"ddl/render", sdk.RoleDDL, "rendering changes nothing, gives steps for a missing object, and none for an equal pair", ddlRender},
	{"ddl/drop-and-create", sdk.RoleDDL, "the rendered steps drop a table, and create it again as it was", ddlDropAndCreate},
}

func tableScope(tables ...sdk.TableName) sdk.Scope {
	return sdk.Scope{Tables: tables, Groups: []sdk.Group{sdk.GroupTable, sdk.GroupIndex, sdk.GroupConstraint}}
}

// catalog returns the objects in scope, sorted.
func (in *instance) catalog(scope sdk.Scope) []sdk.Object {
	objects := []sdk.Object{}
	for _, o := range call[sdk.Catalog](in, abi.OpReadCatalog, scope).Objects {
		if !o.Incidental {
			objects = append(objects, o)
		}
	}
	slices.SortFunc(objects, func(a, b sdk.Object) int { return cmp.Compare(a.ID.Key(), b.ID.Key()) })
	return objects
}

func tableID(table sdk.TableName) sdk.ObjectID {
	return sdk.ObjectID{Kind: "table", Schema: table.Schema, Table: table.Name}
}

func (t *trial) tableIn(objects []sdk.Object, table sdk.TableName) sdk.Object {
	found := slices.DeleteFunc(slices.Clone(objects), func(o sdk.Object) bool { return o.ID != tableID(table) })
	if len(found) != 1 || len(found[0].Parts) == 0 {
		t.failf("the catalog has %d objects named %s; want one, with its columns as parts", len(found), tableID(table).Key())
	}
	return found[0]
}

func catalogRepeatable(t *trial) {
	tables, in := t.tables(), t.open()
	first := in.catalog(tableScope(tables...))
	for _, table := range tables {
		t.tableIn(first, table)
	}
	t.same("the second catalog", in.catalog(tableScope(tables...)), first)
	t.must("close", in.close())
	t.same("another instance's catalog", t.open().catalog(tableScope(tables...)), first)
}

func catalogMissingTable(t *trial) {
	table, in := t.tables()[0], t.open()
	t.same("the catalog with an absent table in scope", in.catalog(tableScope(table, absentBeside(table))), in.catalog(tableScope(table)))
}

func catalogRoutes(t *trial) {
	from := t.tables()[0]
	to, scope := sdk.TableName{Schema: from.Schema, Name: "kit_routed"}, tableScope(from)
	scope.Routes.Tables = map[string]map[string]sdk.TableName{from.Schema: {from.Name: to}}
	t.same("the origin", t.tableIn(t.open().catalog(scope), to).Origin, tableID(from))
}

func (in *instance) render(objects []sdk.Object, pair func(*sdk.Object) sdk.Pair) []sdk.Rendered {
	var pairs abi.Pairs
	for i := range objects {
		pairs.Pairs = append(pairs.Pairs, pair(&objects[i]))
	}
	rendered := call[abi.Renderings](in, abi.OpRenderDDL, pairs).Rendered
	in.t.same("the number of renderings", len(rendered), len(objects))
	return rendered
}

func wanted(o *sdk.Object) sdk.Pair   { return sdk.Pair{Want: o} }
func unwanted(o *sdk.Object) sdk.Pair { return sdk.Pair{Have: o} }

func ddlRender(t *trial) {
	t.needs(sdk.RoleCatalog)
	scope, in := tableScope(t.tables()...), t.open()
	objects := in.catalog(scope)
	for i, r := range in.render(objects, wanted) {
		if objects[i].ID.Kind == "table" && (r.WantSQL == "" || len(r.Steps) == 0) || r.HaveSQL != "" {
			t.failf("a missing %s is rendered as %+v", objects[i].ID.Key(), r)
		}
		for _, step := range r.Steps {
			if step.SQL == "" || step.SQL[len(step.SQL)-1] == ';' || step.Phase < sdk.PhaseRemove || step.Phase > sdk.PhaseDrop {
				t.failf("the step %+v is empty, ends in a semicolon or has no phase", step)
			}
		}
	}
	for i, r := range in.render(objects, func(o *sdk.Object) sdk.Pair { return sdk.Pair{Want: o, Have: o} }) {
		if len(r.Steps) > 0 || r.WantSQL != r.HaveSQL {
			t.failf("%s paired with itself is rendered as %+v", objects[i].ID.Key(), r)
		}
	}
	in.render(objects, unwanted)
	t.same("the catalog after rendering", in.catalog(scope), objects)
}

func ddlDropAndCreate(t *trial) {
	t.needs(sdk.RoleCatalog)
	table := t.Fixture.Scratch
	if table.Name == "" {
		t.skip("the fixture has no scratch table")
	}
	in := t.open()
	objects := in.catalog(tableScope(table))
	var create []sdk.Step
	for _, r := range in.render(objects, wanted) {
		create = append(create, r.Steps...)
	}
	slices.SortStableFunc(create, func(a, b sdk.Step) int { return cmp.Compare(a.Phase, b.Phase) })
	drop := in.render([]sdk.Object{t.tableIn(objects, table)}, unwanted)[0].Steps
	if !slices.ContainsFunc(drop, func(s sdk.Step) bool { return s.Hazard != "" }) {
		t.failf("no step that drops %s has a hazard: %+v", table, drop)
	}
	for _, step := range drop {
		in.apply(step.SQL)
	}
	t.same("the catalog after the drop", in.catalog(tableScope(table)), []sdk.Object{})
	for _, step := range create {
		in.apply(step.SQL)
	}
	t.same("the catalog after creating it again", in.catalog(tableScope(table)), objects)
}
