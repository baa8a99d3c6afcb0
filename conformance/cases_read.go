package conformance

import (
	"fmt"
	"slices"

	"github.com/caisson-dts/caisson/sdk"
	"github.com/caisson-dts/caisson/sdk/abi"
)

var listCases = []testCase{
	{"list/tables", "every table is listed once, as having rows, and so is its schema", func(t *trial) { listed(t, items) }},
	{"list/odd-names", "a name is listed as it is, with no quoting", func(t *trial) { t.optional = true; listed(t, oddNames) }},
	{"list/identity", "two connections to one database give the same identity", listIdentity},
}

var readCases = []testCase{
	{"read/each-row-once", "the chunks hold each row exactly once, with its values, at any chunk size", reading{design: items, rows: items.numbered(-20, 60), chunkRows: []int64{0, 1, 7, 60, 1 << 40}}.run},
	{"read/many-rows", "none of 66,000 rows is lost where a page, a buffer or a batch ends", func(t *trial) {
		reading{design: narrow, rows: narrow.numbered(1, manyRows), chunkRows: []int64{0, 25_000}, bounds: abi.BatchBounds{MaxRows: 500, MaxBytes: 1 << 20}}.run(t)
	}},
	{"read/empty-table", "an empty table has a plan, and gives no rows", reading{design: items, chunkRows: []int64{0, 7}}.run},
	{"read/max-rows", "a batch ends at max_rows", reading{design: items, rows: items.numbered(1, 21), bounds: abi.BatchBounds{MaxRows: 7, MaxBytes: 1 << 20}}.run},
	{"read/max-bytes", "a batch ends with the row that reaches max_bytes, and always has room for one", reading{design: items, rows: items.numbered(1, 20), bounds: abi.BatchBounds{MaxRows: 100, MaxBytes: 10}}.run},
	{"read/null-and-empty", "NULL, the empty value and the spellings of NULL stay distinct", reading{design: items, rows: nullAndEmpty}.run},
	{"read/shape", "the plan has the table's name, its columns in order, and its key", readShape},
	{"read/odd-names", "names with quotes, dots, spaces and keywords are only names", func(t *trial) {
		t.optional = true
		reading{design: oddNames, rows: oddNames.numbered(1, 5), chunkRows: []int64{0, 2}}.run(t)
	}},
	{"read/odd-values", "what only some engines hold, such as NaN or a zero date, is read as it was stored", readOddValues},
	{"read/large-value", "a value of 2 MiB, larger than a batch, arrives whole", func(t *trial) { t.optional = true; reading{design: items, rows: largeRows()}.run(t) }},
	{"read/wide-table", "each of 150 columns keeps its place, among NULLs", func(t *trial) {
		d, rows := wide()
		t.optional = true
		reading{design: d, rows: rows}.run(t)
	}},
	{"read/samples", "the tables of the configuration are read as it says", readSamples},
	{"read/skip-columns", "skipped columns are left out, even the key, and those that do not exist are reported", readSkipColumns},
	{"read/where", "a condition is applied or refused, and never ignored", readWhere},
	{"read/by-key", "with by_key in the plan, just the rows with the keys are read", readByKey},
	{"read/after-key", "after_key never leaves out a row that comes after the key", readAfterKey},
	{"read/missing-table", "reading an absent table is not_found, never an empty table or one of another schema", readMissingTable},
	{"read/two-tables", "one instance reads table after table, and each again", readTwoTables},
	{"read/one-snapshot", "neither the leader nor an instance that joined sees a write made after the snapshot", readOneSnapshot},
	{"read/lasting-chunks", "lasting chunks also hold each row once in a later snapshot, to which rows were added", readLastingChunks},
	{"read/shared-ranges", "a plan's ranges cut another table with that key at the same places, with each row in exactly one chunk", readSharedRanges},
}

func listed(t *trial, d design) {
	name := t.create(d).name
	listing := call[sdk.Listing](t.source(t.subject), abi.OpList, nil)
	t.same("the listing of "+name.String(), slices.DeleteFunc(listing.Relations, func(r sdk.Relation) bool { return r.Table != name }), []sdk.Relation{{Table: name, HasRows: true}})
	t.expect(slices.Contains(listing.Schemas, name.Schema), "the list of schemas", name.Schema+" among them", listing.Schemas)
}

func listIdentity(t *trial) {
	first := call[sdk.Listing](t.open(), abi.OpList, nil).Identity
	t.expect(first != "", "the identity", "some text", first)
	t.same("another instance's identity", call[sdk.Listing](t.open(), abi.OpList, nil).Identity, first)
}

func readKeys(t *trial, k keyShape) {
	reading{design: k.design, rows: k.rows, chunkRows: []int64{0, 1, 3}}.run(t)
}

func readType(t *trial, d design, rows []cells) { reading{design: d, rows: rows}.run(t) }

func readShape(t *trial) {
	tb := t.create(items)
	shape := t.snapshot(t.subject, tb.name).plan(whole(tb.name)).Shape
	t.same("the table of the shape", shape.Table, tb.name)
	t.same("the list of columns", columnNames(shape.Columns), tb.names())
	t.same("the list of their types", []sdk.Type{shape.Columns[0].Type, shape.Columns[1].Type}, []sdk.Type{sdk.TypeInt, sdk.TypeText})
	t.same("the key", shape.Key, tb.key)
}

// sees fails the case unless the instance reads just these rows.
func (in *instance) sees(what string, tb *table, req sdk.PlanRequest, want ...cells) {
	in.t.sameRows(what, tb.names(), tb.arranged(in.read(req, usualBounds)), tb.canonical(want...))
}

func readOddValues(t *trial) {
	d, rows := spread(odd, t.declaredTypes()...)
	tb := t.create(d)
	taken := t.loadOddValues(tb, rows)
	t.snapshot(t.subject, tb.name).sees("the snapshot", tb, whole(tb.name), taken...)
}

func readSamples(t *trial) {
	if len(t.Samples) == 0 {
		t.skip("declared by the configuration: it has no samples")
	}
	for _, s := range t.Samples {
		in := t.snapshot(t.subject, s.Table)
		tb := design{columns: in.plan(whole(s.Table)).Shape.Columns}.named(s.Table)
		for _, row := range s.Rows {
			t.expect(len(row) == len(tb.columns), "the list of columns of "+s.Table.String(), fmt.Sprint(len(row), " of them"), tb.names())
		}
		in.sees(s.Table.String(), tb, whole(s.Table), s.Rows...)
		in.sees(s.Table.String()+" at chunk_rows 7", tb, chunked(s.Table, 7), s.Rows...)
	}
}

func readSkipColumns(t *trial) {
	rows := items.numbered(1, 10)
	tb := t.filled(items, rows...)
	in := t.snapshot(t.subject, tb.name)
	for at, name := range tb.names() {
		req := chunked(tb.name, 3)
		req.SkipColumns = []string{name, "kit_absent"}
		t.same("unknown_columns", in.plan(req).UnknownColumns, []string{"kit_absent"})
		var want []cells
		for _, row := range rows {
			want = append(want, slices.Replace(slices.Clone(row), at, at+1, absent))
		}
		in.sees("the snapshot without "+name, tb, req, want...)
	}
}

func readWhere(t *trial) {
	rows := items.numbered(1, 10)
	tb := t.filled(items, rows...)
	in, req := t.snapshot(t.subject, tb.name), chunked(tb.name, 3)
	req.Where = "id = 2 OR id = 9"
	plan, _, err := try[sdk.ReadPlan](in, abi.OpPlanRead, req, nil)
	var got []sdk.Row
	if err == nil {
		got, err = in.tryRead(sdk.ReadRequest{Selection: req.Selection}, plan, usualBounds)
	}
	if err == nil {
		t.sameRows("the snapshot where "+req.Where, tb.names(), tb.arranged(got), []cells{rows[1], rows[8]})
	} else if code := sdk.AsError(err).Code; code != sdk.CodeUnsupported && code != sdk.CodeConfig {
		t.fail("reading with a condition failed", "its rows, or the error unsupported or config", describeError(err))
	}
}

func readByKey(t *trial) {
	rows := items.numbered(1, 12)
	tb := t.filled(items, rows...)
	in, req := t.snapshot(t.subject, tb.name), whole(tb.name)
	plan := in.plan(req)
	t.skipIf(!plan.ByKey, "its plans do not say by_key")
	got, err := in.tryRead(sdk.ReadRequest{Selection: req.Selection, Keys: [][][]byte{{[]byte("1")}, {[]byte("12")}, {[]byte("99")}}}, plan, usualBounds)
	t.must("reading by key", err)
	t.sameRows("the read of the keys 1, 12 and 99", tb.names(), tb.arranged(got), []cells{rows[0], rows[11]})
}

func readAfterKey(t *trial) {
	rows := items.numbered(1, 12)
	tb := t.filled(items, rows...)
	in, req := t.snapshot(t.subject, tb.name), chunked(tb.name, 2)
	req.AfterKey = [][]string{{"label", "zzz"}}
	in.sees("the snapshot after a column that is not the key", tb, req, rows...)
	req.AfterKey = [][]string{{"id", "9"}} // as a text, it would sort after 10
	got := tb.arranged(in.read(req, usualBounds))
	if len(got) == len(rows) {
		t.sameRows("the snapshot", tb.names(), got, rows) // the rows up to it are then written again, which is only slower
	} else {
		t.sameRows("the snapshot after id=9", tb.names(), got, rows[9:])
	}
}

func readMissingTable(t *trial) {
	present := t.create(items).name
	for _, name := range []sdk.TableName{t.newName(""), elsewhere(present)} {
		_, _, err := try[sdk.ReadPlan](t.snapshot(t.subject, present), abi.OpPlanRead, whole(name), nil)
		t.refused("planning an absent table", err, sdk.CodeNotFound)
	}
}

func readTwoTables(t *trial) {
	other := keyed(text("note", 0))
	first, second := t.filled(items, items.numbered(1, 3)...), t.filled(other, other.numbered(2, 4)...)
	in := t.snapshot(t.subject, first.name, second.name)
	for range 2 {
		in.sees("the first table", first, whole(first.name), items.numbered(1, 3)...)
		in.sees("the second table", second, whole(second.name), other.numbered(2, 4)...)
	}
}

func readOneSnapshot(t *trial) {
	t.needsCompany()
	early := items.numbered(1, 3)
	tb := t.filled(items, early...)
	leader, joiner := t.source(t.subject), t.source(t.subject)
	token := call[sdk.Snapshot](leader, abi.OpBeginSnapshot, sdk.SnapshotRequest{Share: true, Tables: []sdk.TableName{tb.name}}).Token
	if token != "" {
		call[sdk.Snapshot](joiner, abi.OpBeginSnapshot, sdk.SnapshotRequest{Join: token})
	}
	call[none](leader, abi.OpSealSnapshot, nil)
	t.load(tb, insert("4", "late", Null))
	req := chunked(tb.name, 2)
	leader.sees("the leader's snapshot", tb, req, early...)
	if token != "" {
		got, err := joiner.tryRead(sdk.ReadRequest{Selection: req.Selection}, leader.plan(req), usualBounds)
		t.must("reading the leader's chunks on another instance", err)
		t.sameRows("the joined snapshot", tb.names(), tb.arranged(got), early)
	}
}

func readLastingChunks(t *trial) {
	tb := t.filled(items, items.numbered(100, 20)...)
	in, req := t.snapshot(t.subject, tb.name), chunked(tb.name, 5)
	req.Lasting = true
	plan := in.plan(req)
	t.must("close", in.close())
	t.load(tb, inserts(append(items.numbered(90, 10), items.numbered(120, 10)...)...)...)
	got, err := t.snapshot(t.subject, tb.name).tryRead(sdk.ReadRequest{Selection: req.Selection}, plan, usualBounds)
	t.must("reading an earlier plan's chunks", err)
	t.sameRows("the later snapshot", tb.names(), tb.arranged(got), items.numbered(90, 40))
}

func readSharedRanges(t *trial) {
	// The second table lacks some keys of the first, and has others beyond both of its ends.
	ours, theirs := items.numbered(100, 40), append(items.numbered(70, 45), items.numbered(120, 90)...)
	first, second := t.filled(items, ours...), t.filled(items, theirs...)
	in, req := t.snapshot(t.subject, first.name, second.name), chunked(first.name, 5)
	req.Lasting = true
	ranges := in.plan(req).Ranges
	t.skipIf(len(ranges) == 0, "its plans have no ranges")
	chunkOf := map[string]int{}
	cut := func(tb *table, want []cells) {
		plan := in.plan(req)
		t.same("the number of chunks, which is that of the ranges,", len(plan.Chunks), len(ranges))
		var all []cells
		for i, chunk := range plan.Chunks {
			got, err := in.tryRead(sdk.ReadRequest{Selection: req.Selection}, sdk.ReadPlan{Shape: plan.Shape, Chunks: []string{chunk}}, usualBounds)
			t.must("reading a range", err)
			for _, row := range tb.arranged(got) {
				if at, seen := chunkOf[row[0]]; seen {
					t.same("the chunk of the key "+row[0], i, at)
				}
				chunkOf[row[0]], all = i, append(all, row)
			}
		}
		t.sameRows("the snapshot, read range by range,", tb.names(), all, want)
	}
	cut(first, ours)
	req.Table, req.Ranges = second.name, ranges
	cut(second, theirs)
}
