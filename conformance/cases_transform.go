package conformance

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
	"github.com/caisson-dts/caisson/sdk/abi"
)

// The kit cannot know what a transform is meant to do. It holds what comes out of one row against
// what comes out of another.
var transformCases = []testCase{
	{"transform/empty-batch", "a batch of no rows gives a batch of no rows", func(t *trial) { t.same("the number of rows", len(t.open().transform()), 0) }},
	{"transform/well-formed", "every operation and kind of cell is taken, and the values that come out have their types' forms", transformWellFormed},
	{"transform/plain-row", "something comes of an ordinary row", func(t *trial) { t.expect(t.yield() > 0, "the number of rows", "at least one", 0) }},
	{"transform/any-table", "as many rows come of each with NULLs, odd names, no key, 150 columns or 2 MiB as of an ordinary one", transformAnyTable},
	{"transform/many-rows", "and as many of each of 66,000", func(t *trial) { t.yieldsAsUsual(narrow, narrow.numbered(1, manyRows)) }},
	{"transform/any-batching", "the rows that come out, and their order, do not depend on where batches end", transformAnyBatching},
	{"transform/mixed-shapes", "what becomes of a column depends on its name, not on its place in an earlier shape", transformMixedShapes},
	{"transform/operations", "the update and the delete of a row whose insert is passed on are passed on too", func(t *trial) { transformedLife(t) }},
	{"transform/keys", "a row has the same key after its insert as before its update and its delete", transformKeys},
	{"transform/marks", "rows keep the marks cascades and replayed", transformMarks},
	{"transform/not-given", "an absent or unchanged cell never becomes NULL or empty, which would overwrite the target's value", transformNotGiven},
	{"transform/null-and-empty", "in a column whose values are told apart, NULL and the empty text are too", transformNullAndEmpty},
	{"transform/exact-values", "a column whose ordinary value is left alone keeps its extreme ones, and NULL", transformExactValues},
	{"transform/exact-texts", "a text column whose digits are left alone keeps them when long, assigned or not UTF-8, and keeps NULL", transformExactTexts},
}

var shopItems = sdk.TableName{Schema: "shop", Name: "items"}

func (in *instance) transform(rows ...sdk.Row) []sdk.Row {
	_, body := exchange[none](in, abi.OpTransform, nil, in.t.batch(rows...))
	out := in.t.rowsOf(body)
	in.t.checkForms(out)
	return out
}

// tryOne returns what becomes of one row, unless the transform declines it with an error.
func (t *trial) tryOne(row sdk.Row) (out []sdk.Row, declined bool) {
	in := t.shared(t.subject)
	_, body, err := try[none](in, abi.OpTransform, nil, t.batch(row))
	if err != nil && declines(err) {
		_ = in.close() // a task does not use an instance that has failed
		return nil, true
	}
	t.must(string(abi.OpTransform), err)
	out = t.rowsOf(body)
	t.checkForms(out)
	return out, false
}

func byName(row sdk.Row, image []sdk.Cell) map[string]string {
	named := map[string]string{}
	for i, cell := range spelled(image) {
		named[row.Shape.Columns[i].Name] = cell
	}
	return named
}

// outcome returns what becomes of one cell of an insert or update, if that gives one row with the column.
func (t *trial) outcome(tb *table, c change, column string) (cell string, ok bool) {
	out, _ := t.tryOne(tb.rows(c)[0])
	return only(out, column)
}

func only(out []sdk.Row, column string) (cell string, ok bool) {
	if len(out) == 1 {
		cell, ok = byName(out[0], out[0].After)[column]
	}
	return cell, ok
}

var everyKind = []change{
	insert("9223372036854775807", "é 😀", textCell+"assigned"), insert("-9223372036854775808", "", absent), insert("0", Null, "x"),
	update(keyOnly("1"), cells{"2", "new", unchanged}), remove("2", "new", Null), remove(keyOnly("3")...),
}

func transformWellFormed(t *trial) {
	t.smallest(items, script{everyKind}, func(t *trial, s script) { t.open().transform(items.named(shopItems).rows(s[0]...)...) })
	d, rows := spread(func(s specimen) []string { return append(slices.Clone(s.sure), s.odd...) }, types...)
	for _, row := range append(d.named(shopItems).rows(inserts(rows...)...), items.named(shopItems).rows(insert("1", rawCell+"caf\xe9", Null))...) {
		t.tryOne(row)
	}
}

// yield counts the rows that come of an ordinary one.
func (t *trial) yield() int {
	return len(t.shared(t.subject).transform(items.named(shopItems).rows(insert("1", "a", "x"))...))
}

func (t *trial) yieldsAsUsual(d design, rows []cells) {
	usual := t.yield()
	t.smallest(d, script{inserts(rows...)}, func(t *trial, s script) {
		t.same("the number of rows", len(t.open().transform(d.named(sdk.TableName{Schema: "shop", Name: "items" + d.suffix}).rows(s[0]...)...)), usual*len(s[0]))
	})
}

func transformAnyTable(t *trial) {
	wideDesign, wideRows := wide()
	for _, k := range append([]keyShape{
		{design: items, rows: nullAndEmpty}, {design: oddNames, rows: oddNames.numbered(1, 2)}, {design: wideDesign, rows: wideRows}, {design: items, rows: largeRows()},
	}, keyShapes...) {
		t.yieldsAsUsual(k.design, k.rows)
	}
}

// steady lists what came out, but for the cells that differ from run to run, as a clock's do.
func steady(rows []sdk.Row, runs ...[]sdk.Row) (out []sdk.Row) {
	for i, row := range rows {
		row.Before, row.After = slices.Clone(row.Before), slices.Clone(row.After)
		if i < len(runs[0]) && i < len(runs[1]) {
			a, b := byName(runs[0][i], runs[0][i].After), byName(runs[1][i], runs[1][i].After)
			for at, column := range row.Shape.Columns {
				if a[column.Name] != b[column.Name] && at < len(row.After) {
					row.After[at] = sdk.Cell{Kind: sdk.Absent}
				}
			}
		}
		out = append(out, row)
	}
	return out
}

func transformAnyBatching(t *trial) {
	changes := slices.Clone(everyKind)
	for i, row := range items.numbered(10, 1100) {
		changes = append(changes, change{op: sdk.Insert, after: row, second: i%3 == 0})
	}
	st := stage{tables: []*table{items.named(shopItems), items.named(sdk.TableName{Schema: "shop", Name: "others"})}}
	t.smallest(items, script{changes}, func(t *trial, s script) {
		rows := st.rows(s[0])
		before := t.open().transform(rows...)
		var split []sdk.Row
		for in, at := t.open(), 0; at < len(rows); {
			end := min(at+1+at/10, len(rows))
			split, at = append(split, in.transform(rows[at:end]...)...), end
		}
		after := t.open().transform(rows...)
		t.sameChanges("one batch, held against small ones,", steady(before, before, after), steady(split, before, after))
	})
}

func transformMixedShapes(t *trial) {
	d := keyed(text("label", 0), sdk.Column{Name: "data", Type: sdk.TypeBytes}, sdk.Column{Name: "n", Type: sdk.TypeInt, Size: 32})
	tb := d.named(shopItems)
	plain, turned := insert("1", " Some Text ", " Some Bytes ", "7"), insert("7", " Some Bytes ", " Some Text ", "1").of("n", "data", "label", "id")
	second := func(first change) []sdk.Row {
		in := t.open()
		in.transform(tb.rows(first)...)
		return in.transform(tb.rows(turned)...)
	}
	before, mixed, after := second(turned), second(plain), second(turned)
	t.sameChanges("a shape that follows another of its table", steady(mixed, before, after), steady(before, before, after))
}

// transformedLife returns what becomes of a row's insert, update and delete.
func transformedLife(t *trial) (out [3][]sdk.Row) {
	row, in := cells{"12345", "Some Text", "x"}, t.open()
	for i, r := range items.named(shopItems).rows(insert(row...), update(row, cells{"12345", "Some Text", "y"}), remove("12345", "Some Text", "y")) {
		r.Marks = sdk.Replayed
		if i > 0 {
			r.Marks |= sdk.Cascades
		}
		if out[i] = in.transform(r); len(out[0]) > 0 && len(out[i]) == 0 {
			t.fail("the "+r.Op.String()+" of a row is dropped, and its insert is not", "a row", "none")
		}
	}
	return out
}

func transformKeys(t *trial) {
	life := transformedLife(t)
	key := func(row sdk.Row, image []sdk.Cell) map[string]string {
		named := byName(row, image)
		maps.DeleteFunc(named, func(name, _ string) bool {
			return !slices.ContainsFunc(row.Shape.Key, func(at int) bool { return row.Shape.Columns[at].Name == name })
		})
		return named
	}
	for _, later := range slices.Concat(life[1], life[2]) {
		if later.Op == sdk.Insert || len(life[0]) == 0 {
			continue
		}
		got := key(later, later.Before)
		if !slices.ContainsFunc(life[0], func(first sdk.Row) bool {
			return first.Shape.Table == later.Shape.Table && maps.Equal(key(first, first.After), got)
		}) {
			t.fail("the "+later.Op.String()+" would miss the row that the insert made", fmt.Sprint("the key ", key(life[0][0], life[0][0].After), " in ", life[0][0].Shape.Table), fmt.Sprint("the key ", got, " in ", later.Shape.Table))
		}
	}
}

func transformMarks(t *trial) {
	for i, rows := range transformedLife(t) {
		for _, row := range rows {
			t.expect(row.Marks&sdk.Replayed != 0 && (i == 0 || row.Op == sdk.Insert || row.Marks&sdk.Cascades != 0), "the set of a row's marks", "those of the row that it came from", row.Marks)
		}
	}
}

func transformNotGiven(t *trial) {
	tb := items.named(shopItems)
	ordinary, _ := t.outcome(tb, update(keyOnly("1"), cells{"1", "a", "x"}), "note")
	for _, cell := range []string{absent, unchanged} {
		got, ok := t.outcome(tb, update(keyOnly("1"), cells{"1", "a", cell}), "note")
		if ok && got != ordinary && (got == Null || canonical(sdk.TypeText, got) == "") {
			t.fail("a cell that was not given would overwrite the target's", show(nil, cells{cell}), show(nil, cells{got}))
		}
	}
}

func transformNullAndEmpty(t *trial) {
	tb, outcomes := items.named(shopItems), map[string]string{}
	for _, cell := range []string{"first", "second", Null, ""} {
		got, ok := t.outcome(tb, insert("1", "a", cell), "note")
		if outcomes[cell] = canonical(sdk.TypeText, got); !ok {
			return
		}
	}
	if outcomes["first"] != outcomes["second"] && outcomes[Null] == outcomes[""] {
		t.fail("NULL and the empty text are merged", "two different cells", show(nil, cells{outcomes[Null]})+" for both")
	}
}

// keeps fails the case if the first value is left alone, and a later one is changed or its row dropped.
func (t *trial) keeps(column sdk.Column, values ...string) {
	tb, names := keyed(column).named(shopItems), []string{column.Name}
	for i, value := range values {
		out, declined := t.tryOne(tb.rows(insert("1", value))[0])
		got, ok := only(out, column.Name)
		switch kept := ok && canonical(column.Type, got) == canonical(column.Type, value); {
		case i == 0 && !kept:
			return
		case len(out) == 0 && !declined:
			t.fail("a row is dropped, and one with "+values[0]+" is not", show(names, cells{value}), "no row")
		case ok && !kept:
			t.fail("a value is changed, and "+values[0]+" is not", show(names, cells{value}), show(names, cells{got}))
		}
	}
}

func transformExactValues(t *trial) {
	for _, s := range specimens {
		if s.column.Type != sdk.TypeText {
			t.keeps(s.column, slices.Concat(s.sure, s.odd, []string{Null})...)
		}
	}
}

// transformExactTexts uses digits, which most rewritings of text leave alone.
func transformExactTexts(t *trial) {
	t.keeps(text("words", 0), "42", Null, textCell+"42", rawCell+"42\x81", strings.Repeat("1234567890", 200_000))
}
