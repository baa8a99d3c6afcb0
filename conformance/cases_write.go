package conformance

import (
	"slices"

	"github.com/caisson-dts/caisson/sdk"
	"github.com/caisson-dts/caisson/sdk/abi"
)

var (
	threeItems = []change{insert("1", "a", "x"), insert("2", "b", Null), insert("3", "b", Null)}
	// keyOnly is a before image as most logs give it.
	keyOnly = func(id string) cells { return cells{id, absent, absent} }
)

var writeCases = []testCase{
	{"write/insert", "what is inserted is there, for another instance to see", writes(items, threeItems).run},
	{"write/many-rows", "none of 66,000 rows is lost where a statement, a buffer or a batch ends", func(t *trial) {
		writes(narrow, slices.Collect(slices.Chunk(inserts(narrow.numbered(1, manyRows)...), 20_001))...).run(t)
	}},
	{"write/null-and-empty", "NULL, the empty value and the spellings of NULL stay distinct", writes(items, withUpdates(nullAndEmpty)...).run},
	{"write/absent-insert", "an absent cell takes the column's default, and NULL does not", writes(items, []change{insert("1", absent, "x"), insert("2", Null, absent), insert("3", "c", "z")}).run},
	{"write/absent-update", "an update leaves the column of an absent cell alone", writes(items, threeItems, []change{update(keyOnly("1"), cells{"1", absent, "new"})}).run},
	{"write/unchanged", "an update leaves the column of an unchanged cell alone, also when it moves the key", writes(items, threeItems, []change{
		update(keyOnly("1"), cells{"1", "A", unchanged}), update(keyOnly("2"), cells{"20", unchanged, "y"}), insert("4", "d", "large"), update(keyOnly("4"), cells{"4", "D", unchanged}),
	}).run},
	{"write/text-cell", "a text that a transform assigned is parsed as a literal, and never as code", writes(keyed(sdk.Column{Name: "n", Type: sdk.TypeInt, Size: 64}, text("label", 0)), []change{
		insert("1", textCell+"9007199254740993", textCell+"NULL"), insert("2", textCell+"-7", textCell+"'); DROP TABLE t; --"), insert("3", Null, textCell+""),
	}).run},
	{"write/update", "an update changes just its row, which it finds by the key alone", writes(items, threeItems, []change{
		update(cells{"1", "stale", "stale"}, cells{"1", "A", Null}), update(keyOnly("2"), cells{"2", "B", "y"}),
	}).run},
	{"write/update-key", "an update that changes the key leaves no row under the old one", writes(items, threeItems, []change{update(cells{"2", "b", Null}, cells{"20", "b", Null})}).run},
	{"write/update-no-row", "an update that finds no row is no error, and adds none", writes(items, threeItems, []change{update(cells{"9", "b", Null}, cells{"9", "none", Null})}).run},
	{"write/delete", "a delete removes just its row, which it finds by the key alone", writes(items, threeItems, []change{remove("1", "stale", "stale"), remove(keyOnly("2")...)}).run},
	{"write/delete-no-row", "a delete that finds no row is no error, and removes none", writes(items, threeItems, []change{remove("9", "b", Null)}).run},
	{"write/in-order", "the rows of a batch are applied in order", writes(items, []change{
		insert("1", "first", Null), remove("1", "first", Null), insert("1", "second", Null), update(cells{"1", "second", Null}, cells{"2", "moved", Null}), insert("1", "third", Null),
	}).run},
	{"write/swap-keys", "rows can trade keys within a batch, by way of a third", writes(items, threeItems, []change{
		update(cells{"1", "a", "x"}, cells{"9", "a", "x"}), update(cells{"2", "b", Null}, cells{"1", "b", Null}), update(cells{"9", "a", "x"}, cells{"2", "a", "x"}),
	}).run},
	{"write/random-changes", "a long seeded run of changes to a few rows ends as a plain model of it does", writes(items, randomScript(10, 40, true)...).run},
	{"write/replace", "with replace, an insert overwrites all of the row that has its key", writing{design: items, replace: true, script: script{
		threeItems, {insert("1", "new", Null), insert("4", "added", Null), insert("4", "twice", "y")},
	}}.run},
	{"write/replay", "with replace, batches that are sent again after a restart leave the same rows", func(t *trial) {
		s := randomScript(6, 10, false)
		writing{design: items, replace: true, script: slices.Concat(s, s[2:], s)}.run(t)
	}},
	{"write/counts", "the result counts the rows that were replaced, and those that were not found", func(t *trial) {
		t.needsApplying()
		writing{design: items, replace: true, counts: true, script: script{
			threeItems, {insert("1", "new", Null), insert("4", "added", Null)}, {remove(keyOnly("9")...), remove(keyOnly("2")...)},
		}}.run(t)
	}},
	{"write/column-order", "columns are matched by name, not by place", writes(items, []change{insert("x", "a", "1").of("note", "label", "id")}, []change{
		update(cells{"a", "1", "x"}, cells{"A", "1", "X"}).of("label", "id", "note"),
	}).run},
	{"write/mixed-shapes", "one table may have several shapes in a batch", writes(items, []change{
		insert("1", "a", "x"), insert("2", "y").of("id", "note"), insert("3", "c").of("id", "label"), insert("4", "d", "z"),
	}).run},
	{"write/two-tables", "a batch may interleave tables that have the same keys", writes(items, []change{
		insert("1", "a", Null), insert("1", "b", Null).inSecond(), insert("2", "c", Null).inSecond(), insert("2", "d", Null), remove(keyOnly("1")...).inSecond(),
	}).run},
	{"write/odd-names", "names with quotes, dots, spaces and keywords are only names", writes(oddNames, append(withUpdates(oddNames.numbered(1, 3)), []change{remove(oddNames.numbered(1, 1)[0]...)})...).optional},
	{"write/large-value", "a value of 2 MiB is stored whole", func(t *trial) { writes(items, inserts(largeRows()...)).optional(t) }},
	{"write/wide-table", "each of 150 columns keeps its place, among NULLs", func(t *trial) {
		d, rows := wide()
		writes(d, withUpdates(rows)...).optional(t)
	}},
	{"write/durable", "a batch that was acknowledged is stored, though the instance is never closed", writeDurable},
	{"write/two-writers", "several instances may write to one table", writeTwoWriters},
	{"write/prepare", "write.prepare changes nothing, takes no format that it does not know, and never calls a table with rows empty", writePrepare},
}

var refusalCases = []testCase{
	{"write/conflict", "without replace, a duplicate key is a conflict, and the row that has it stays", func(t *trial) { writeClash(t, nil) }},
	{"write/all-or-nothing", "no row of a batch that fails is applied", func(t *trial) { writeClash(t, items.numbered(2, 1500)) }},
	{"write/no-rounding", "a number or a time that does not fit its column is stored exactly or refused, never rounded or clamped", func(t *trial) {
		exactOrRefused(t, beyond, slices.DeleteFunc(t.declaredTypes(), func(typ sdk.Type) bool { return typ == sdk.TypeText }))
	}},
	{"write/no-cutting", "a text that is too long is stored whole or refused", func(t *trial) { exactOrRefused(t, beyond, []sdk.Type{sdk.TypeText}) }},
	{"write/odd-values", "what only some engines hold, such as NaN or a zero date, is stored exactly or refused", func(t *trial) { exactOrRefused(t, odd, t.declaredTypes()) }},
	{"write/raw-cell", "a text that is not UTF-8 is stored as its very bytes or refused", writing{
		design: keyed(sdk.Column{Name: "label", Type: sdk.TypeText, Charset: "latin1"}), refusable: true, script: apart(insert("1", rawCell+"caf\x81\xe9"), insert("2", "plain")),
	}.run},
	{"write/missing-table", "an absent table is not_found, when preparing and when writing", writeMissingTable},
	{"write/other-schema", "rows for a table of another schema never reach the table of that name in this one", writeOtherSchema},
	{"write/missing-column", "a column that the target lacks is not_found, unless its cell is absent", writeMissingColumn},
}

func (t *trial) needsApplying() { t.skipIf(t.info().Appends, "it appends changes, and applies none") }
func (t *trial) needsSchema()   { t.skipIf(t.info().Schemaless, "it is schemaless") }

func writeKeys(t *trial, k keyShape)             { writes(k.design, k.script()...).run(t) }
func writeType(t *trial, d design, rows []cells) { writes(d, withUpdates(rows)...).run(t) }

func exactOrRefused(t *trial, values func(specimen) []string, of []sdk.Type) {
	d, rows := spread(values, of...)
	writing{design: d, script: apart(inserts(rows...)...), refusable: true}.run(t)
}

func writeDurable(t *trial) {
	tb, rows := t.create(items), items.numbered(1, 2)
	in := t.open()
	in.insert(tb, rows[0])
	in.insert(tb, rows[1])
	in.kill()
	t.holds(tb, rows...)
}

func writeTwoWriters(t *trial) {
	t.needsCompany()
	tb, rows := t.create(items), items.numbered(1, 4)
	writers := []*instance{t.open(), t.open()}
	for i, row := range rows {
		writers[i%2].insert(tb, row)
	}
	writers[1].write(sdk.WriteOptions{}, tb.rows(remove(rows[0]...))...)
	t.holds(tb, rows[1:]...)
}

func writePrepare(t *trial) {
	tb, row := t.create(items), cells{"1", "a", Null}
	in := t.shared(t.subject)
	prepare := func(shape sdk.Shape) sdk.WritePlan {
		plan := call[sdk.WritePlan](in, abi.OpPrepareWrite, sdk.PrepareRequest{Shape: shape, Formats: []string{"kit-unknown"}})
		t.expect(plan.Format == "", "the format", "none, as only kit-unknown was offered", plan.Format)
		return plan
	}
	prepare(sdk.Shape{Table: tb.name}) // as when a transform may reshape the rows
	if plan := prepare(*tb.shape()); !t.info().Schemaless {
		t.expect(plan.Empty && !plan.Keyless, "the plan for a new table", "empty, and not keyless", plan)
	}
	in.insert(tb, row)
	plan := prepare(*tb.shape())
	t.expect(!plan.Empty || t.info().Appends, "the plan for a table with a row", "not empty", plan)
	t.holds(tb, row)
}

func writeClash(t *trial, before []cells) {
	t.needsApplying()
	old := cells{"1", "old", Null}
	tb := t.create(items)
	in := t.shared(t.subject)
	in.insert(tb, old)
	_, err := in.tryWrite(sdk.WriteOptions{}, tb.rows(inserts(append(before, cells{"1", "clash", Null})...)...)...)
	t.refused("inserting a duplicate key", err, sdk.CodeConflict)
	t.holds(tb, old)
}

// notFound expects a row to be refused, with a message that names what is absent.
func notFound(t *trial, row sdk.Row, name string) {
	_, _, err := try[sdk.WritePlan](t.open(), abi.OpPrepareWrite, sdk.PrepareRequest{Shape: *row.Shape}, nil)
	t.refused("preparing", err, sdk.CodeNotFound, name)
	_, err = t.open().tryWrite(sdk.WriteOptions{}, row)
	t.refused("writing", err, sdk.CodeNotFound, name)
}

func writeMissingTable(t *trial) {
	t.needsSchema()
	tb := items.named(t.newName(""))
	notFound(t, tb.rows(insert("1", "a", Null))[0], tb.name.Name)
}

func writeOtherSchema(t *trial) {
	tb := t.create(items)
	twin, row := items.named(elsewhere(tb.name)), cells{"1", "a", Null}
	if _, err := t.open().tryWrite(sdk.WriteOptions{}, twin.rows(insert(row...))...); err == nil && t.info().Schemaless {
		t.made = append(t.made, twin.name)
		t.holds(twin, row)
	} else if !t.info().Schemaless {
		t.expect(err != nil, "the answer", "an error", describeError(err))
	}
	t.holds(tb)
}

func writeMissingColumn(t *trial) {
	t.needsSchema()
	tb, names := t.create(items), []string{"id", "label", "kit_absent"}
	notFound(t, tb.rows(insert("1", "a", "lost").of(names...))[0], "kit_absent")
	t.open().write(sdk.WriteOptions{}, tb.rows(insert("2", "b", absent).of(names...))...)
	t.holds(tb, cells{"2", "b", Null})
}
