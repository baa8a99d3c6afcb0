package conformance

import (
	"slices"

	"github.com/caisson-dts/caisson/sdk"
	"github.com/caisson-dts/caisson/sdk/abi"
)

var rowCheckCases = []testCase{
	{"check-rows/empty-batch", "no pairs give no verdicts", checks(items)},
	{"check-rows/equal", "with unequal_only, identical rows of every type give no verdict", checkEqual},
	{"check-rows/different", "a plain difference is reported, with its pair and each of its columns", checks(items,
		pair(cells{"1", "a", "x"}, cells{"1", "a", "x"}), pair(cells{"2", "a", "x"}, cells{"2", "b", "y"}), pair(cells{"3", "a", "x"}, cells{"3", "a", "y"}))},
	{"check-rows/many-pairs", "differences are found at both ends of a large batch", checkManyRows},
	{"check-rows/null-and-empty", "NULL differs from the empty text, from zero and from its own spelling", checks(keyed(text("label", 0), specimens[1].column), slices.Concat(
		bothWays(cells{"1", Null, "1"}, cells{"1", "", "1"}), bothWays(cells{"2", Null, "1"}, cells{"2", "NULL", "1"}), bothWays(cells{"3", "a", Null}, cells{"3", "a", "0"}))...)},
	{"check-rows/numbers", "numbers that differ in their last digit differ, however many they have", checkNeighbours(sdk.TypeInt, sdk.TypeDecimal, sdk.TypeFloat, sdk.TypeBool)},
	{"check-rows/texts", "texts and bytes differ by a letter's case, a space or one byte", checkNeighbours(sdk.TypeText, sdk.TypeBytes, sdk.TypeJSON, sdk.TypeUUID)},
	{"check-rows/times", "times differ by a microsecond", checkNeighbours(sdk.TypeDate, sdk.TypeTime, sdk.TypeTimestamp, sdk.TypeInstant)},
	{"check-rows/large-value", "values of 2 MiB differ by their last byte", func(t *trial) {
		large := noise(2 << 20)
		checks(items, pair(cells{"1", "a", large + "x"}, cells{"1", "a", large + "y"}))(t)
	}},
	{"check-rows/text-and-raw", "a cell that a transform assigned, or that is not UTF-8, differs from another value", checks(items,
		pair(cells{"1", textCell + "a", "x"}, cells{"1", "b", "x"}), pair(cells{"2", rawCell + "a\x81", "x"}, cells{"2", rawCell + "a\x82", "x"}), pair(cells{"3", "a", "x"}, cells{"3", rawCell + "b\x81", "x"}))},
	{"check-rows/not-given", "a source cell that is absent or unchanged is not compared", checks(items, pair(cells{"1", absent, "x"}, cells{"1", "a", "y"}), pair(cells{"2", "a", unchanged}, cells{"2", "a", "y"}))},
	{"check-rows/mixed-shapes", "columns are counted in each pair's own shape", checks(items,
		pair(cells{"1", "a", "x"}, cells{"1", "b", "x"}), pair(cells{"x", "2"}, cells{"y", "2"}).of("note", "id"), pair(cells{"3", "a", "x"}, cells{"3", "a", "y"}))},
}

var spellCases = []testCase{
	{"spell/distinct", "every row comes back, and values that differ are spelled differently", spellDistinct},
	{"spell/equal", "equal numbers of different types are spelled alike", spellEqual},
}

func bothWays(a, b cells) []change { return []change{pair(a, b), pair(b, a)} }

// verdicts returns the pairs as rows, and the truth about them.
func verdicts(d design, pairs []change) (rows []sdk.Row, truth []sdk.RowVerdict) {
	tb := d.named(shopItems)
	for n, p := range pairs {
		rows = append(rows, tb.rows(insert(p.before...).of(p.columns...), insert(p.after...).of(p.columns...))...)
		verdict := sdk.RowVerdict{Pair: n}
		for i, cell := range p.before {
			if cell != p.after[i] && cell != absent && cell != unchanged {
				verdict.Mismatches = append(verdict.Mismatches, sdk.Mismatch{Column: i})
			}
		}
		if verdict.Mismatches != nil {
			truth = append(truth, verdict)
		}
	}
	return rows, truth
}

// judge returns the checker's verdicts, less the names of types.
func (in *instance) judge(rows []sdk.Row, found []sdk.RowVerdict) []sdk.RowVerdict {
	reply, _ := exchange[abi.RowVerdicts](in, abi.OpCheckRows, abi.RowVerdicts{Verdicts: found}, in.t.batch(rows...))
	for n, v := range reply.Verdicts {
		ordered := v.Pair >= 0 && v.Pair < len(rows)/2 && (n == 0 || v.Pair > reply.Verdicts[n-1].Pair)
		in.t.expect(ordered && len(v.Mismatches) > 0, "a verdict", "one with a mismatch, on a later pair of the batch than the last", v)
		for i, m := range v.Mismatches {
			in.t.expect(m.Column >= 0 && m.Column < len(rows[2*v.Pair].After), "a mismatch", "a column of its pair", v)
			v.Mismatches[i] = sdk.Mismatch{Column: m.Column}
		}
		slices.SortFunc(v.Mismatches, func(a, b sdk.Mismatch) int { return a.Column - b.Column })
	}
	return reply.Verdicts
}

// checks returns a case in which a checker must keep the true differences that an earlier one found.
// If it finds a plain one by itself, it must also find them all by itself.
func checks(d design, pairs ...change) func(*trial) {
	return func(t *trial) {
		plain, _ := verdicts(items, []change{pair(cells{"1", "a", "x"}, cells{"1", "b", "x"})})
		finds := len(t.shared(t.subject).judge(plain, nil)) > 0
		t.smallest(d, script{pairs}, func(t *trial, s script) {
			rows, truth := verdicts(d, s[0])
			t.agrees("the list of verdicts, given the true one,", t.shared(t.subject).judge(rows, truth), truth)
			if finds {
				t.agrees("the list of verdicts, given none,", t.shared(t.subject).judge(rows, nil), truth)
			}
		})
	}
}

// agrees lets a checker find more than the truth, if it also looks at equal rows.
func (t *trial) agrees(what string, got, truth []sdk.RowVerdict) {
	if !t.info().UnequalOnly {
		got = slices.DeleteFunc(got, func(v sdk.RowVerdict) bool {
			return !slices.ContainsFunc(truth, func(w sdk.RowVerdict) bool { return w.Pair == v.Pair })
		})
		for i := range min(len(got), len(truth)) {
			got[i].Mismatches = slices.DeleteFunc(got[i].Mismatches, func(m sdk.Mismatch) bool { return !slices.Contains(truth[i].Mismatches, m) })
		}
	}
	t.same(what, abi.RowVerdicts{Verdicts: got}, abi.RowVerdicts{Verdicts: truth})
}

func checkEqual(t *trial) {
	t.skipIf(!t.info().UnequalOnly, "it is not unequal_only, and may find fault with equal rows")
	d, rows := spread(func(s specimen) []string { return append(slices.Clone(s.sure), s.odd...) }, types...)
	var pairs []change
	for _, row := range rows {
		pairs = append(pairs, pair(row, row))
	}
	checks(d, pairs...)(t)
}

func checkManyRows(t *trial) {
	var pairs []change
	for i, row := range items.numbered(1, 1500) {
		if pairs = append(pairs, pair(row, row)); i%1499 == 0 {
			pairs[i].after = cells{row[0], row[1], "changed"}
		}
	}
	checks(items, pairs...)(t)
}

// checkNeighbours holds each value of the types against the next of its column.
func checkNeighbours(of ...sdk.Type) func(*trial) {
	return func(t *trial) {
		for _, s := range specimens {
			var pairs []change
			values := s.sure
			for i := 1; i < len(values); i++ {
				pairs = append(pairs, bothWays(cells{"1", values[i-1]}, cells{"1", values[i]})...)
			}
			if slices.Contains(of, s.column.Type) {
				checks(keyed(s.column), pairs...)(t)
			}
		}
	}
}

// spell returns the bytes of the values in a column, as they are held against another.
func (in *instance) spell(own, other sdk.Column, target bool, values ...string) (out []string) {
	var rows []cells
	for _, value := range values {
		rows = append(rows, cells{"1", value})
	}
	req := sdk.SpellRequest{Against: []sdk.Shape{*keyed(other).named(shopItems).shape()}, Target: target}
	_, body := exchange[none](in, abi.OpSpellRows, req, in.t.batch(keyed(own).named(shopItems).rows(inserts(rows...)...)...))
	for _, row := range in.t.rowsOf(body) {
		in.t.same("the number of cells", len(row.After), 2)
		out = append(out, spelled(row.After)[1])
	}
	in.t.same("the number of rows", len(out), len(values))
	return out
}

func spellDistinct(t *trial) {
	in := t.open()
	for _, s := range specimens {
		values := slices.Concat(s.sure, s.odd, []string{Null})
		got := in.spell(s.column, s.column, false, values...)
		t.same("the target's spelling of "+s.column.Name, in.spell(s.column, s.column, true, values...), got)
		for i, cell := range got {
			if first := slices.Index(got, cell); first < i {
				t.fail("two values are spelled alike", "different bytes for "+show(nil, cells{values[first], values[i]}), show(nil, cells{cell}))
			}
		}
	}
}

func spellEqual(t *trial) {
	in, whole, money := t.open(), sdk.Column{Name: "n", Type: sdk.TypeInt, Size: 64}, sdk.Column{Name: "n", Type: sdk.TypeDecimal, Size: 10, Scale: 2}
	t.same("the spelling of decimals against integers", in.spell(money, whole, true, "7.00", "0.00", "-100.00"), in.spell(whole, money, false, "7", "0", "-100"))
}
