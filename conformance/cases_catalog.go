package conformance

import (
	"cmp"
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
	"github.com/caisson-dts/caisson/sdk/abi"
)

var catalogCases = []testCase{
	{"catalog/columns", "a table in scope is one object, with its columns as parts, in order", func(t *trial) { catalogColumns(t, items) }},
	{"catalog/odd-names", "names come back as they are, with no quoting", func(t *trial) { t.optional = true; catalogColumns(t, oddNames) }},
	{"catalog/repeatable", "a table reads the same every time, on every instance, whatever rows it has", catalogRepeatable},
	{"catalog/scope", "a table out of scope is left out, and a name in scope that does not exist is passed over", catalogScope},
	{"catalog/routes", "routes rename an object, and origin keeps its own name", catalogRoutes},
	{"catalog/differences", "tables that differ in a type, a default, NOT NULL or a key read differently", catalogDifferences},
}

var ddlCases = []testCase{
	{"ddl/render", "rendering changes nothing, gives steps for a missing object, and none for an equal pair", ddlRender},
	{"ddl/drop-and-create", "the rendered steps drop a table, with a hazard, and create it again as it was", func(t *trial) { ddlDropAndCreate(t, items) }},
	{"ddl/odd-names", "so do they with names that need quoting", func(t *trial) { t.optional = true; ddlDropAndCreate(t, oddNames) }},
	{"ddl/alter", "the steps add a column and keep the rows; those that drop one have a hazard", ddlAlter},
	{"ddl/bad-statement", "a statement that fails is an error", ddlBadStatement},
}

func tableScope(tables ...sdk.TableName) sdk.Scope {
	return sdk.Scope{Tables: tables, Groups: []sdk.Group{sdk.GroupTable, sdk.GroupIndex, sdk.GroupConstraint}}
}

func sortObjects(objects []sdk.Object) []sdk.Object {
	slices.SortFunc(objects, func(a, b sdk.Object) int { return cmp.Compare(a.ID.Key(), b.ID.Key()) })
	return append([]sdk.Object{}, objects...)
}

func (in *instance) catalog(tables ...sdk.TableName) []sdk.Object {
	return in.scoped(tableScope(tables...))
}

func (in *instance) scoped(scope sdk.Scope) []sdk.Object {
	return sortObjects(slices.DeleteFunc(call[sdk.Catalog](in, abi.OpReadCatalog, scope).Objects, func(o sdk.Object) bool { return o.Incidental }))
}

// routed reads one table under another's name.
func (in *instance) routed(from, to sdk.TableName) []sdk.Object {
	scope := tableScope(from)
	scope.Routes.Tables = map[string]map[string]sdk.TableName{from.Schema: {from.Name: to}}
	return in.scoped(scope)
}

func tableID(table sdk.TableName) sdk.ObjectID {
	return sdk.ObjectID{Kind: "table", Schema: table.Schema, Table: table.Name}
}

func (t *trial) tableIn(objects []sdk.Object, table sdk.TableName) *sdk.Object {
	found := slices.DeleteFunc(slices.Clone(objects), func(o sdk.Object) bool { return o.ID != tableID(table) })
	t.expect(len(found) == 1, "the catalog", "one object "+tableID(table).Key(), objects)
	return &found[0]
}

// compared keeps what makes objects equal.
func compared(objects ...sdk.Object) (out []sdk.Object) {
	for _, o := range objects {
		out = append(out, sdk.Object{ID: o.ID, Attrs: o.Attrs, Parts: o.Parts})
	}
	return out
}

func catalogColumns(t *trial, d design) {
	name := t.create(d).name
	var names []string
	for _, part := range t.tableIn(t.open().catalog(name), name).Parts {
		names = append(names, part.Name)
	}
	t.same("the list of parts", names, d.names())
}

func catalogRepeatable(t *trial) {
	tb := t.create(items)
	in := t.open()
	first := in.catalog(tb.name)
	t.same("the second catalog", in.catalog(tb.name), first)
	t.load(tb, threeItems...)
	t.same("another instance's catalog, after inserts,", compared(t.open().catalog(tb.name)...), compared(first...))
}

func catalogScope(t *trial) {
	name, other := t.create(items).name, t.create(items).name
	in := t.open()
	objects := in.catalog(name)
	t.expect(!slices.ContainsFunc(objects, func(o sdk.Object) bool { return o.ID.Table == other.Name }), "the catalog", "nothing of "+other.Name, objects)
	t.same("the catalog with an absent table in scope", in.catalog(name, t.newName("")), objects)
}

func catalogRoutes(t *trial) {
	from, to := t.create(items).name, t.newName("")
	t.same("the origin", t.tableIn(t.open().routed(from, to), to).Origin, tableID(from))
}

// with returns items, changed.
func with(change func(*design)) design {
	d := items
	d.columns = slices.Clone(d.columns)
	change(&d)
	return d
}

func catalogDifferences(t *trial) {
	base := t.create(items).name
	// Names of keys may follow their tables', so only the count of other objects is compared.
	outline := func(name sdk.TableName) string {
		objects := t.shared(t.subject).routed(name, base)
		return string(t.encode(compared(*t.tableIn(objects, base)))) + strings.Repeat(" and another object", len(objects)-1)
	}
	want := outline(base)
	t.same("an equal table", outline(t.create(items).name), want)
	for _, other := range []struct {
		what string
		design
	}{
		{"another type", with(func(d *design) { d.columns[2].Type = sdk.TypeInt })},
		{"no default", with(func(d *design) { d.defaulted = "" })},
		{"NOT NULL", with(func(d *design) { d.columns[2].NotNull = true })},
		{"another order of columns", with(func(d *design) { slices.Reverse(d.columns[1:]) })},
		{"no key", with(func(d *design) { d.key = nil })},
	} {
		t.optional = other.key == nil
		got := outline(t.create(other.design).name)
		t.expect(got != want, "a table with "+other.what, "a difference", got)
	}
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
	name := t.create(items).name
	in := t.open()
	objects := in.catalog(name)
	for i, r := range in.render(objects, wanted) {
		t.expect(r.HaveSQL == "" && (objects[i].ID != tableID(name) || r.WantSQL != "" && len(r.Steps) > 0), "a missing "+objects[i].ID.Key(), "want_sql and steps, and no have_sql", r)
		for _, step := range r.Steps {
			t.expect(step.SQL != "" && !strings.HasSuffix(step.SQL, ";") && step.Phase >= sdk.PhaseRemove && step.Phase <= sdk.PhaseDrop, "a step", "SQL with no final semicolon, and a phase", step)
		}
	}
	for i, r := range in.render(objects, func(o *sdk.Object) sdk.Pair { return sdk.Pair{Want: o, Have: o} }) {
		t.expect(len(r.Steps) == 0 && r.WantSQL == r.HaveSQL, objects[i].ID.Key()+" paired with itself", "no steps, and the same SQL twice", r)
	}
	in.render(objects, unwanted)
	t.same("the catalog after rendering", in.catalog(name), objects)
}

func (t *trial) hazardous(what string, rendered []sdk.Rendered) []sdk.Rendered {
	t.expect(slices.ContainsFunc(rendered[0].Steps, func(s sdk.Step) bool { return s.Hazard != "" }), what, "a step with a hazard", rendered[0].Steps)
	return rendered
}

func ddlDropAndCreate(t *trial, d design) {
	name := t.create(d).name
	in := t.open()
	objects := in.catalog(name)
	in.runSteps(t.hazardous("dropping a table", in.render([]sdk.Object{*t.tableIn(objects, name)}, unwanted)))
	t.same("the catalog after the drop", in.catalog(name), []sdk.Object{})
	in.runSteps(in.render(objects, wanted))
	t.same("the catalog after creating it again", in.catalog(name), objects)
}

func ddlAlter(t *trial) {
	wider, tb := t.create(with(func(d *design) { d.columns = append(d.columns, text("added", 0)) })), t.filled(items, cells{"1", "a", "x"})
	in := t.open()
	narrow, want := t.tableIn(in.catalog(tb.name), tb.name), t.tableIn(in.routed(wider.name, tb.name), tb.name)
	in.runSteps(in.render([]sdk.Object{*narrow}, func(have *sdk.Object) sdk.Pair { return sdk.Pair{Want: want, Have: have} }))
	t.same("the table after the steps", compared(*t.tableIn(in.catalog(tb.name), tb.name)), compared(*want))
	t.hazardous("dropping a column", in.render([]sdk.Object{*want}, func(have *sdk.Object) sdk.Pair { return sdk.Pair{Want: narrow, Have: have} }))
	t.holds(wider.named(tb.name), cells{"1", "a", "x", Null})
}

func ddlBadStatement(t *trial) {
	_, _, err := try[none](t.open(), abi.OpApplyDDL, abi.Statement{SQL: "this is no statement"}, nil)
	t.expect(err != nil && sdk.AsError(err).Retry == sdk.RetryNo, "the answer", "an error, with no retry", describeError(err))
}
