package conformance

import (
	"fmt"

	"github.com/caisson-dts/caisson/sdk"
	"github.com/caisson-dts/caisson/sdk/abi"
)

var usualBounds = abi.BatchBounds{MaxRows: 10_000, MaxBytes: 1 << 20}

func whole(table sdk.TableName) sdk.PlanRequest {
	return sdk.PlanRequest{Selection: sdk.Selection{Table: table}}
}

func chunked(table sdk.TableName, rows int64) sdk.PlanRequest {
	req := whole(table)
	req.ChunkRows = rows
	return req
}

// snapshot opens an instance that reads the tables alone.
func (t *trial) snapshot(p *party, tables ...sdk.TableName) *instance {
	in := t.source(p)
	call[sdk.Snapshot](in, abi.OpBeginSnapshot, sdk.SnapshotRequest{Tables: tables})
	call[none](in, abi.OpSealSnapshot, nil)
	return in
}

func (in *instance) plan(req sdk.PlanRequest) sdk.ReadPlan {
	plan := call[sdk.ReadPlan](in, abi.OpPlanRead, req)
	in.t.expect(len(plan.Chunks) > 0, "the list of chunks", "at least one", plan.Chunks)
	return plan
}

// read returns the rows of every chunk.
func (in *instance) read(req sdk.PlanRequest, bounds abi.BatchBounds) []sdk.Row {
	rows, err := in.tryRead(sdk.ReadRequest{Selection: req.Selection}, in.plan(req), bounds)
	in.t.must("reading", err)
	return rows
}

// tryRead holds each batch to its bounds, and each row to the form of a snapshot's.
func (in *instance) tryRead(req sdk.ReadRequest, plan sdk.ReadPlan, bounds abi.BatchBounds) (all []sdk.Row, err error) {
	t := in.t
	err = in.drain(req, plan, bounds, func(batch []byte) {
		rows := t.boundedRows(batch, bounds)
		for _, row := range rows {
			if row.Op != sdk.Insert || row.Marks != 0 || row.Shape.Table != req.Table {
				t.fail("a snapshot has a stray row", fmt.Sprintf("an insert into %s, with no marks", req.Table), fmt.Sprintf("%s of %s, with the marks %d", row.Op, row.Shape.Table, row.Marks))
			}
		}
		t.checkForms(rows)
		all = append(all, rows...)
	})
	return all, err
}

// drain gives take each batch of each chunk.
func (in *instance) drain(req sdk.ReadRequest, plan sdk.ReadPlan, bounds abi.BatchBounds, take func(batch []byte)) error {
	// A cursor that never ends must fail its case soon.
	const mostBatches = 20_000
	batches := 0
	for _, req.Chunk = range plan.Chunks {
		req.Shape = plan.Shape
		if _, _, err := try[none](in, abi.OpStartRead, req, nil); err != nil {
			return err
		}
		for done := false; !done; batches++ {
			progress, body, err := try[abi.Progress](in, abi.OpNextRows, bounds, nil)
			if err != nil {
				return err
			}
			if batches == mostBatches {
				in.t.fail("reading does not end", "done", fmt.Sprint(batches, " batches"))
			}
			take(body)
			done = progress.Done
		}
	}
	return nil
}

// reading is a table, and the ways to read it.
type reading struct {
	design
	rows []cells
	// chunkRows are the sizes of chunk to try; none stands for one chunk.
	chunkRows []int64
	bounds    abi.BatchBounds
}

func (r reading) run(t *trial) {
	if r.chunkRows == nil {
		r.chunkRows = []int64{0}
	}
	if r.bounds.MaxRows == 0 {
		r.bounds = usualBounds
	}
	t.smallest(r.design, script{inserts(r.rows...)}, func(t *trial, s script) {
		tb, want := t.create(r.design), model{design: r.design}
		t.load(tb, s[0]...)
		want.apply(s[0], false)
		in := t.snapshot(t.subject, tb.name)
		for _, size := range r.chunkRows {
			what := "the snapshot"
			if size > 0 {
				what += fmt.Sprint(" at chunk_rows ", size)
			}
			t.sameRows(what, tb.names(), tb.arranged(in.read(chunked(tb.name, size), r.bounds)), want.rows)
		}
	})
}

// loadOddValues loads those of the odd values that the engine holds into a table, and returns them.
func (t *trial) loadOddValues(tb *table, rows []cells) (taken []cells) {
	for _, row := range rows {
		if err := t.tryLoad(tb.unbounded().rows(insert(row...))...); err == nil {
			taken = append(taken, row)
		} else if !declines(err) {
			t.must("loading "+show(tb.names(), row), err)
		}
	}
	return taken
}

// declines reports whether an error is that of a value that cannot be held.
func declines(err error) bool {
	code := sdk.AsError(err).Code
	return code == sdk.CodeData || code == sdk.CodeUnsupported
}
