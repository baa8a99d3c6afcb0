package conformance

import (
	"fmt"
	"slices"

	"github.com/caisson-dts/caisson/sdk"
	"github.com/caisson-dts/caisson/sdk/abi"
)

// writing is a script for a target, after which its tables must be as the model's.
type writing struct {
	design
	script  script
	replace bool
	// counts also holds the results' counts to the model's.
	counts bool
	// refusable lets the target decline a batch, which then comes from a source with no sizes.
	refusable bool
}

func writes(d design, s ...[]change) writing { return writing{design: d, script: s} }

func (w writing) run(t *trial) { t.smallest(w.design, w.script, w.check) }

// optional is run for what an engine may be unable to do.
func (w writing) optional(t *trial) {
	t.optional = true
	w.run(t)
}

// stage is the one or two tables of a script, and what they should hold.
type stage struct {
	tables []*table
	models []*model
}

func (t *trial) stage(d design, s script) (st stage) {
	for i := range 2 {
		if i == 0 || slices.ContainsFunc(slices.Concat(s...), func(c change) bool { return c.second }) {
			st.tables, st.models = append(st.tables, t.create(d)), append(st.models, &model{design: d, defaults: !t.info().Schemaless})
		}
	}
	return st
}

func (c change) place() int {
	if c.second {
		return 1
	}
	return 0
}

func (st stage) rows(batch []change) (rows []sdk.Row) {
	for _, c := range batch {
		rows = append(rows, st.tables[c.place()].rows(c)...)
	}
	return rows
}

// expect applies a batch to the models, and returns what the target should report.
func (st stage) expect(t *trial, batch []change, replace bool) (sum sdk.WriteResult) {
	for _, c := range batch {
		result, conflict := st.models[c.place()].apply([]change{c}, replace)
		if conflict {
			t.skip("shrinking has made the script conflict")
		}
		sum = sdk.WriteResult{Rows: sum.Rows + 1, Replaced: sum.Replaced + result.Replaced, Unmatched: sum.Unmatched + result.Unmatched}
	}
	return sum
}

func (w writing) check(t *trial, s script) {
	st := t.stage(w.design, s)
	for _, batch := range s {
		in, rows := t.shared(t.subject), st.rows(batch)
		if w.refusable {
			rows = st.tables[0].unbounded().rows(batch...)
		}
		got, err := in.tryWrite(sdk.WriteOptions{Replace: w.replace}, rows...)
		if err != nil && w.refusable && declines(err) {
			_ = in.close() // a task does not use an instance that has failed
			continue
		}
		want := st.expect(t, batch, w.replace)
		if t.must(string(abi.OpWrite), err); w.counts {
			t.same("the result of write.rows", got, want)
		}
	}
	for i, tb := range st.tables {
		t.sameRows("the table", tb.names(), t.contents(tb), st.models[i].rows)
	}
}

func (in *instance) tryWrite(opts sdk.WriteOptions, rows ...sdk.Row) (sdk.WriteResult, error) {
	result, _, err := try[sdk.WriteResult](in, abi.OpWrite, opts, in.t.batch(rows...))
	if err == nil && result.Rows != len(rows) {
		in.t.fail("write.rows miscounts its batch", fmt.Sprint(len(rows), " rows"), fmt.Sprint(result.Rows))
	}
	return result, err
}

func (in *instance) write(opts sdk.WriteOptions, rows ...sdk.Row) {
	_, err := in.tryWrite(opts, rows...)
	in.t.must(string(abi.OpWrite), err)
}

// insert writes new rows.
func (in *instance) insert(tb *table, rows ...cells) {
	in.write(sdk.WriteOptions{}, tb.rows(inserts(rows...)...)...)
}
