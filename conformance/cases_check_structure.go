package conformance

import (
	"slices"

	"github.com/caisson-dts/caisson/sdk"
	"github.com/caisson-dts/caisson/sdk/abi"
)

var structureCheckCases = []testCase{
	{"check-structure/outcomes", "each pair gets its verdict, in order: same, missing or extra", checkOutcomes},
	{"check-structure/differences", "a changed attribute or part is different, and the verdict says where", checkDifferences},
	{"check-structure/hints", "hints, origin and needs are never compared", checkHints},
	{"check-structure/many-pairs", "one difference is found at the end of 1,000 pairs", checkManyPairs},
}

func sampleObject(change func(*sdk.Object)) *sdk.Object {
	o := &sdk.Object{
		ID: tableID(shopItems), Group: sdk.GroupTable, Attrs: sdk.Attrs{"engine": "a"},
		Parts: []sdk.Part{{Name: "id", Attrs: sdk.Attrs{"type": "bigint"}}, {Name: "label", Attrs: sdk.Attrs{"type": "text"}}},
	}
	if change != nil {
		change(o)
	}
	return o
}

func (in *instance) check(pairs ...sdk.Pair) []sdk.Verdict {
	verdicts := call[abi.Verdicts](in, abi.OpCheckStructure, abi.Pairs{Pairs: pairs}).Verdicts
	in.t.same("the number of verdicts", len(verdicts), len(pairs))
	return verdicts
}

func checkOutcomes(t *trial) {
	o := sampleObject(nil)
	var got []sdk.Outcome
	for _, v := range t.open().check(sdk.Pair{Want: o}, sdk.Pair{Want: o, Have: o}, sdk.Pair{Have: o}) {
		got = append(got, v.Outcome)
	}
	t.same("the list of outcomes", got, []sdk.Outcome{sdk.Missing, sdk.Same, sdk.Extra})
}

func checkDifferences(t *trial) {
	in := t.open()
	for _, c := range []struct {
		what, part string
		change     func(*sdk.Object)
	}{
		{"another attribute", "", func(o *sdk.Object) { o.Attrs["engine"] = "b" }},
		{"another type of column", "id", func(o *sdk.Object) { o.Parts[0].Attrs["type"] = "int" }},
		{"an empty default against none", "label", func(o *sdk.Object) { o.Parts[1].Attrs["default"] = "" }},
		{"a column on one side only", "label", func(o *sdk.Object) { o.Parts = o.Parts[:1] }},
		{"another order of columns", "", func(o *sdk.Object) { slices.Reverse(o.Parts) }},
	} {
		a, b := sampleObject(nil), sampleObject(c.change)
		for _, v := range in.check(sdk.Pair{Want: a, Have: b}, sdk.Pair{Want: b, Have: a}) {
			placed := slices.ContainsFunc(v.Differences, func(d sdk.Difference) bool { return c.part == "" || d.Part == c.part })
			t.expect(v.Outcome == sdk.Different && placed, "the verdict on "+c.what, "different, with the place", v)
		}
	}
}

func checkHints(t *trial) {
	other := sampleObject(func(o *sdk.Object) {
		o.Hints, o.Needs = sdk.Attrs{"charset": "b"}, []sdk.ObjectID{{Kind: "schema", Schema: "shop"}}
		o.Origin = new(tableID(sdk.TableName{Schema: "old", Name: "items"}))
	})
	t.same("the outcome", t.open().check(sdk.Pair{Want: other, Have: sampleObject(nil)})[0].Outcome, sdk.Same)
}

func checkManyPairs(t *trial) {
	o := sampleObject(nil)
	pairs := slices.Repeat([]sdk.Pair{{Want: o, Have: o}}, 1000)
	pairs[999].Have = sampleObject(func(o *sdk.Object) { o.Parts[1].Attrs["type"] = "Text" })
	t.same("the place of the first difference", slices.IndexFunc(t.open().check(pairs...), func(v sdk.Verdict) bool { return v.Outcome != sdk.Same }), 999)
}
