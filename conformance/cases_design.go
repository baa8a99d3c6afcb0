package conformance

import (
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
	"github.com/caisson-dts/caisson/sdk/abi"
)

var designCases = []testCase{
	{"design/table", "a table is described with its columns, their types, its default and its key", designTable},
}

var translateCases = []testCase{
	{"translate/as-catalog", "translated objects are what the catalog gives once they exist", translateAsCatalog},
}

var renderCases = []testCase{
	{"render/one-line", "each row gives one statement on one line, with no final semicolon, though its table is absent", renderOneLine},
}

var renderEffectCases = []testCase{
	{"render/effect", "run by the engine, the statements do what write.rows would, with every type", renderEffect},
	{"render/set-all", "an update sets the cells that changed, and with set_all every cell that is given", renderSetAll},
}

func designTable(t *trial) {
	tb := t.create(items)
	outline := func(tables ...sdk.TableDesign) (out []sdk.TableDesign) {
		for _, table := range tables {
			kept := sdk.TableDesign{Table: table.Table, Primary: table.Primary}
			for _, c := range table.Columns {
				kept.Columns = append(kept.Columns, sdk.ColumnDesign{Column: sdk.Column{Name: c.Column.Name, Type: c.Column.Type}, Default: c.Default})
			}
			out = append(out, kept)
		}
		return out
	}
	t.same("the design", outline(call[sdk.Design](t.open(), abi.OpDescribeTables, tableScope(tb.name)).Tables...), outline(tb.forPlugin()))
}

func translateAsCatalog(t *trial) {
	d, _ := spread(sure, t.declaredTypes()...)
	d.defaulted = "short"
	tb, in := d.named(t.newName("")), t.open()
	objects := in.translate(tb)
	t.same("the catalog after translating", in.catalog(tb.name), []sdk.Object{})
	t.made = append(t.made, tb.name)
	in.runSteps(in.render(objects, wanted))
	t.same("the catalog", compared(in.catalog(tb.name)...), compared(objects...))
}

func (t *trial) everyChange() (design, []change) {
	d, rows := spread(sure, t.declaredTypes()...)
	s := withUpdates(rows)
	return d, append(slices.Concat(s...), remove(s[1][0].after...))
}

func (in *instance) statements(opts sdk.RenderOptions, rows []sdk.Row) sdk.Statements {
	statements, _ := exchange[sdk.Statements](in, abi.OpRenderRows, opts, in.t.batch(rows...))
	in.t.same("the number of statements", len(statements.SQL), len(rows))
	return statements
}

func (in *instance) runRendered(opts sdk.RenderOptions, rows []sdk.Row) {
	statements := in.statements(opts, rows)
	for _, sql := range append(statements.Settings, statements.SQL...) {
		in.apply(sql)
	}
}

func renderOneLine(t *trial) {
	d, changes := t.everyChange()
	for _, sql := range t.open().statements(sdk.RenderOptions{}, d.named(t.newName("")).rows(changes...)).SQL {
		t.expect(sql != "" && !strings.ContainsAny(sql, "\r\n") && !strings.HasSuffix(sql, ";"), "a statement", "one line, with no final semicolon", sql)
	}
}

func renderEffect(t *trial) {
	d, changes := t.everyChange()
	t.smallest(d, script{changes}, func(t *trial, s script) {
		st := t.stage(d, s)
		st.expect(t, s[0], false)
		t.open().runRendered(sdk.RenderOptions{}, st.rows(s[0]))
		t.holds(st.tables[0], st.models[0].rows...)
	})
}

func renderSetAll(t *trial) {
	tb := t.create(items)
	relabel := func(id, note string) change { return update(cells{id, "a", "x"}, cells{id, "b", note}) }
	in := t.open()
	// The notes are not those of the before images, so that it shows which of them are set.
	in.runRendered(sdk.RenderOptions{}, tb.rows(insert("1", "a", "other"), insert("2", "a", "other"), insert("3", "a", "other"), relabel("1", "x")))
	in.runRendered(sdk.RenderOptions{SetAll: true}, tb.rows(relabel("2", "x"), relabel("3", unchanged)))
	t.holds(tb, cells{"1", "b", "other"}, cells{"2", "b", "x"}, cells{"3", "b", "other"})
}
