package conformance

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/caisson-dts/caisson/sdk"
	"github.com/caisson-dts/caisson/sdk/abi"
)

// able returns the partner, or else the subject, if it has one of the sets of roles.
func (t *trial) able(job, remedy string, ways ...[]sdk.Role) *party {
	for _, p := range []*party{t.partner, t.subject} {
		if slices.ContainsFunc(ways, func(roles []sdk.Role) bool { return p.has(roles...) }) {
			return p
		}
	}
	t.giveUp(sdk.Errorf(sdk.CodeConfig, "the kit cannot %s for plugin %s; give the plugin the role %s, or name a [partner] in the --config file", job, t.info().Name, remedy))
	return nil
}

// maker returns nil for a schemaless target that needs none.
func (t *trial) maker() *party {
	if t.info().Schemaless && t.partner == nil && !t.subject.has(sdk.RoleTestTables) {
		return nil
	}
	return t.able("make tables", string(sdk.RoleTestTables), []sdk.Role{sdk.RoleTestTables}, []sdk.Role{sdk.RoleTranslate, sdk.RoleDDL, sdk.RoleCatalog})
}

// newName returns one that no table has.
func (t *trial) newName(suffix string) sdk.TableName {
	t.names++
	return sdk.TableName{Schema: t.Schema, Name: fmt.Sprintf("%s_%d%s", t.prefix, t.names, suffix)}
}

// elsewhere returns the name in a schema that does not exist.
func elsewhere(name sdk.TableName) sdk.TableName {
	return sdk.TableName{Schema: "caisson_kit_absent", Name: name.Name}
}

// create makes an empty table, which lasts to the end of the run.
func (t *trial) create(d design) *table {
	for _, column := range d.columns {
		t.skipIf(!t.declares(column.Type), "it has no type "+string(column.Type))
	}
	if !slices.ContainsFunc([]sdk.Role{sdk.RoleWriteRows, sdk.RoleCatalog, sdk.RoleDescribeTables}, func(role sdk.Role) bool { return t.subject.has(role) }) {
		d.defaulted = "" // no case would look at it, and a source may have no defaults
	}
	tb, p := d.named(t.newName(d.suffix)), t.maker()
	switch {
	case p == nil:
		return tb
	case p.has(sdk.RoleTestTables):
		call[none](t.shared(p), abi.OpMakeTestTable, tb.forPlugin())
	default:
		in := t.shared(p)
		in.runSteps(in.render(in.translate(tb), wanted))
	}
	t.made = append(t.made, tb.name)
	return tb
}

func (t *trial) declares(typ sdk.Type) bool {
	return len(t.info().Types) == 0 || slices.Contains(t.info().Types, typ)
}

// translate returns the objects of the table, less its schema.
func (in *instance) translate(tb *table) []sdk.Object {
	objects := call[sdk.Translation](in, abi.OpTranslate, sdk.Design{Tables: []sdk.TableDesign{tb.forPlugin()}}).Objects
	return sortObjects(slices.DeleteFunc(objects, func(o sdk.Object) bool { return o.ID.Table == "" }))
}

func (in *instance) runSteps(rendered []sdk.Rendered) {
	var steps []sdk.Step
	for _, r := range rendered {
		steps = append(steps, r.Steps...)
	}
	slices.SortStableFunc(steps, func(a, b sdk.Step) int { return cmp.Compare(a.Phase, b.Phase) })
	for _, step := range steps {
		in.apply(step.SQL)
	}
}

func (t *trial) drop(tables ...sdk.TableName) {
	switch p := t.maker(); {
	case p == nil:
	case p.has(sdk.RoleTestTables):
		for _, name := range tables {
			call[none](t.shared(p), abi.OpDropTestTable, name)
		}
	default:
		in := t.shared(p)
		// Whatever the catalog says, only the kit's own tables go.
		objects := slices.DeleteFunc(in.catalog(tables...), func(o sdk.Object) bool {
			return !slices.ContainsFunc(tables, func(name sdk.TableName) bool { return o.ID == tableID(name) })
		})
		in.runSteps(in.render(objects, unwanted))
	}
}

// tryLoad applies changes to a source's tables, in one transaction.
func (t *trial) tryLoad(rows ...sdk.Row) error {
	p, op := t.able("load rows", string(sdk.RoleTestLoad), []sdk.Role{sdk.RoleTestLoad}, []sdk.Role{sdk.RoleWriteRows}), abi.OpWrite
	if p.has(sdk.RoleTestLoad) {
		op = abi.OpLoadTestRows
	}
	in := t.shared(p)
	_, _, err := try[none](in, op, nil, t.batch(rows...))
	if err != nil {
		_ = in.close() // a task does not use an instance that has failed
	}
	return err
}

// load keeps its calls short, so that a slow plugin on a busy machine is not taken to loop.
func (t *trial) load(tb *table, changes ...change) {
	for part := range slices.Chunk(changes, usualBounds.MaxRows) {
		t.must("loading the rows", t.tryLoad(tb.rows(part...)...))
	}
}

// filled returns a new table with the rows.
func (t *trial) filled(d design, rows ...cells) *table {
	tb := t.create(d)
	t.load(tb, inserts(rows...)...)
	return tb
}

// contents reads a target's table on a new instance, which sees only what was committed.
func (t *trial) contents(tb *table) []cells {
	p := t.able("see what was written", string(sdk.RoleTestDump), []sdk.Role{sdk.RoleTestDump}, []sdk.Role{sdk.RoleReadRows})
	input := t.input
	if !p.has(sdk.RoleTestDump) {
		in := t.snapshot(p, tb.name)
		rows := tb.arranged(in.read(whole(tb.name), usualBounds))
		_, t.input = in.close(), input
		return rows
	}
	in := t.openAs(p, t.config(p))
	_, body := exchange[none](in, abi.OpDumpTestRows, tb.shape(), nil)
	_, t.input = in.close(), input
	if p.Info.Appends {
		return t.replay(&model{design: tb.design}, t.rowsOf(body), true).rows
	}
	rows := tb.arranged(t.rowsOf(body))
	for _, row := range rows {
		for i, cell := range row {
			if cell == absent && p.Info.Schemaless {
				row[i] = Null // it was never written
			}
		}
	}
	return rows
}

// replay applies a plugin's changes to a model.
func (t *trial) replay(m *model, rows []sdk.Row, replace bool) *model {
	for i := range rows {
		c := changeOf(&rows[i])
		if _, conflict := m.apply([]change{c}, replace); conflict {
			t.fail("a change is doubled, or out of order", "changes that can be applied in their order", c.String()+", whose key is taken")
		}
	}
	return m
}

// arranged returns inserts as the rows of a model.
func (d design) arranged(rows []sdk.Row) (out []cells) {
	for _, row := range rows {
		out = append(out, d.arrange(columnNames(row.Shape.Columns), spelled(row.After)))
	}
	return out
}

// canonical returns rows as a model has them.
func (d design) canonical(rows ...cells) (out []cells) {
	for _, row := range rows {
		out = append(out, d.arrange(nil, row))
	}
	return out
}

func (t *trial) holds(tb *table, want ...cells) {
	t.sameRows("the table", tb.names(), t.contents(tb), tb.canonical(want...))
}
