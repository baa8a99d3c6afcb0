package conformance

import (
	"strconv"

	"github.com/caisson-dts/caisson/sdk"
	"github.com/caisson-dts/caisson/sdk/abi"
)

var transformCases = []testCase{
	{"transform/empty-batch", sdk.RoleTransform, "a batch of no rows gives a batch of no rows", transformEmptyBatch},
	{"transform/well-formed", sdk.RoleTransform, "every operation and kind of cell is taken, and the values that come out have their types' forms", transformWellFormed},
	{"transform/any-batching", sdk.RoleTransform, "the rows that come out, and their order, do not depend on where batches end", transformAnyBatching},
}

// transformInput interleaves two tables.
func transformInput() []sdk.Row {
	items, others := itemShape(sdk.TableName{Schema: "shop", Name: "items"}), itemShape(sdk.TableName{Schema: "shop", Name: "others"})
	rows := []sdk.Row{
		{Shape: items, Op: sdk.Insert, Marks: sdk.FirstInTransaction, After: image(stored("9223372036854775807", "é 😀", "\x00\xff", "12.50"))},
		{Shape: others, Op: sdk.Insert, After: image(stored("-9223372036854775808", "", absent))},
		{Shape: items, Op: sdk.Update, Before: image(stored("1", absent)), After: image(stored("2", "new", unchanged))},
		{Shape: items, Op: sdk.Delete, Marks: sdk.LastInTransaction, Before: image(stored("2", "new"))},
	}
	for id := range 20 {
		rows = append(rows, sdk.Row{Shape: []*sdk.Shape{items, others}[id%2], Op: sdk.Insert, After: image(stored(strconv.Itoa(id), "row"))})
	}
	return rows
}

func (in *instance) transform(rows ...sdk.Row) []sdk.Row {
	_, body, err := try[none](in, abi.OpTransform, nil, in.t.batch(rows...))
	in.t.must(string(abi.OpTransform), err)
	out, _ := in.t.rowsOf(body)
	return out
}

func transformEmptyBatch(t *trial) { t.same("the number of rows", len(t.open().transform()), 0) }

func transformWellFormed(t *trial) {
	for _, row := range t.open().transform(transformInput()...) {
		t.checkForms(row)
	}
}

func transformAnyBatching(t *trial) {
	atOnce := t.open().transform(transformInput()...)
	if again := t.open().transform(transformInput()...); string(t.encode(again)) != string(t.encode(atOnce)) {
		t.skip("two instances give different rows for the same batch, as with a clock or random values")
	}
	var oneByOne []sdk.Row
	in := t.open()
	for _, row := range transformInput() {
		oneByOne = append(oneByOne, in.transform(row)...)
	}
	t.same("the number of rows, one to a batch,", len(oneByOne), len(atOnce))
	for i, want := range atOnce {
		got := oneByOne[i]
		t.same("the shape of row "+strconv.Itoa(i+1)+", one to a batch,", got.Shape, want.Shape)
		got.Shape, want.Shape = nil, nil
		t.same("row "+strconv.Itoa(i+1)+", one to a batch,", got, want)
	}
}
