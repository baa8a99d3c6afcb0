package conformance

import (
	"slices"

	"github.com/caisson-dts/caisson/sdk"
	"github.com/caisson-dts/caisson/sdk/abi"
)

var markCases = []testCase{
	{"mark/count", "a mark adds 1 to the row of its three nodes, and one with no origin only makes the table", markCount},
	{"mark/with-rows", "a mark is committed with its held transaction, and rolled back with it", markWithRows},
}

var markedChangeCases = []testCase{
	{"mark/first-row", "the first row of each transaction is flagged, and no other, wherever a batch ends", markFirstRow},
}

// markers is the table that the plugin makes.
var markers = design{key: []int{0, 1, 2}, columns: []sdk.Column{
	text("data_origin_node", 255), text("src_node", 255), text("dst_node", 255), {Name: "n", Type: sdk.TypeInt, Size: 64},
}}

func (t *trial) newMarkers() *table {
	tb := markers.named(t.newName(""))
	call[none](t.shared(t.subject), abi.OpMark, sdk.Mark{Table: tb.name})
	t.made = append(t.made, tb.name)
	return tb
}

// beginMarked holds a transaction that has only a mark.
func (in *instance) beginMarked(tb *table, origin, from, to string) {
	in.write(hold)
	call[none](in, abi.OpMark, sdk.Mark{Table: tb.name, Origin: origin, From: from, To: to})
}

func markCount(t *trial) {
	const odd = `é 'x' \`
	marks := t.newMarkers()
	in := t.open()
	for _, nodes := range []cells{{"a", "b", "c"}, {odd, "b", "c"}, {"a", "b", "c"}, {"a", odd, "c"}, {"a", "b", odd}} {
		in.beginMarked(marks, nodes[0], nodes[1], nodes[2])
		in.write(sdk.WriteOptions{})
	}
	call[none](in, abi.OpMark, sdk.Mark{Table: marks.name})
	t.holds(marks, cells{"a", "b", "c", "2"}, cells{odd, "b", "c", "1"}, cells{"a", odd, "c", "1"}, cells{"a", "b", odd, "1"})
}

func markWithRows(t *trial) {
	tb, marks, row := t.create(items), t.newMarkers(), cells{"1", "a", Null}
	in := t.open()
	in.beginMarked(marks, "committed", "b", "c")
	in.insert(tb, row)
	in.beginMarked(marks, "closed", "b", "c")
	t.must("close", in.close())
	if !t.info().Appends {
		in = t.open()
		in.beginMarked(marks, "failed", "b", "c")
		_, err := in.tryWrite(sdk.WriteOptions{}, tb.rows(insert(row...))...)
		t.refused("inserting a duplicate key", err, sdk.CodeConflict)
	}
	t.holds(marks, cells{"committed", "b", "c", "1"})
	t.holds(tb, row)
}

func markFirstRow(t *trial) {
	s := append(transactionsOf(1, 8, 2), []change{update(keyOnly("0"), cells{"0", "new", Null}), insert("1", "a", Null).inSecond()}, []change{remove(keyOnly("0")...)})
	f := t.followed(items, s)
	rows := f.reader(f.start).toEnd(smallChanges)
	f.leadsToModels("the stream", rows)
	var got, want []int
	for at, row := range rows {
		if row.Marks&sdk.FirstInTransaction != 0 {
			got = append(got, at)
		}
	}
	for i := range s {
		want = append(want, len(slices.Concat(s[:i]...)))
	}
	t.same("the list of the places of flagged rows", got, want)
}
