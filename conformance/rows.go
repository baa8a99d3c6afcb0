package conformance

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
	"github.com/caisson-dts/caisson/sdk/abi"
)

var usualBounds = abi.BatchBounds{MaxRows: 10_000, MaxBytes: 1 << 20}

func (t *trial) batch(rows ...sdk.Row) []byte {
	var w sdk.BatchWriter
	w.Reset(0, 0)
	for i := range rows {
		w.Add(&rows[i])
	}
	buf, err := w.Finish()
	t.must("building a batch", err)
	return buf
}

// rowsOf returns the rows of a plugin's batch, and the size of each.
func (t *trial) rowsOf(buf []byte) (rows []sdk.Row, sizes []int) {
	var b sdk.Batch
	t.must("reading its batch", b.Reset(buf))
	for b.Next() {
		row := *b.Row()
		row.Before, row.After = slices.Clone(row.Before), slices.Clone(row.After)
		rows, sizes = append(rows, row), append(sizes, b.RowSize())
	}
	t.must("reading its batch", b.Err())
	return rows, sizes
}

// snapshot opens an instance that reads the tables alone.
func (t *trial) snapshot(tables ...sdk.TableName) *instance {
	in := t.open()
	call[sdk.Snapshot](in, abi.OpBeginSnapshot, sdk.SnapshotRequest{Tables: tables})
	call[none](in, abi.OpSealSnapshot, nil)
	return in
}

// read returns the rows of every chunk, and holds each batch to its bounds.
func (in *instance) read(req sdk.PlanRequest, bounds abi.BatchBounds) []sdk.Row {
	// A cursor that never ends must fail its case, not hang the run.
	const maxBatches = 100_000
	t, plan := in.t, call[sdk.ReadPlan](in, abi.OpPlanRead, req)
	if len(plan.Chunks) == 0 {
		t.failf("the plan for %s has no chunk", req.Table)
	}
	var all []sdk.Row
	batches := 0
	for _, chunk := range plan.Chunks {
		call[none](in, abi.OpStartRead, sdk.ReadRequest{Selection: req.Selection, Shape: plan.Shape, Chunk: chunk})
		for done := false; !done; batches++ {
			progress, body, err := try[abi.Progress](in, abi.OpNextRows, bounds, nil)
			t.must(string(abi.OpNextRows), err)
			rows, sizes := t.rowsOf(body)
			before := 0
			for _, size := range sizes[:max(len(sizes)-1, 0)] {
				before += size
			}
			if len(rows) > bounds.MaxRows || before >= bounds.MaxBytes {
				t.failf("a batch of %s has %d rows, and %d bytes before its last; the bounds are %+v", req.Table, len(rows), before, bounds)
			}
			if batches == maxBatches {
				t.failf("%s has not ended after %d batches", req.Table, batches)
			}
			all, done = append(all, rows...), progress.Done
		}
	}
	return all
}

func whole(table sdk.TableName) sdk.PlanRequest {
	return sdk.PlanRequest{Selection: sdk.Selection{Table: table}}
}

// texts returns inserts in the form of [Sample.Rows].
func texts(rows []sdk.Row) [][]string {
	out := make([][]string, len(rows))
	for i, row := range rows {
		for at, cell := range row.After {
			text := string(cell.Data)
			switch cell.Kind {
			case sdk.Value:
				if row.Shape.Columns[at].Type == sdk.TypeFloat {
					text = withoutExponent(text)
				}
			case sdk.Raw:
			case sdk.Null:
				text = Null
			default:
				text = fmt.Sprintf("\x00kind %d: %s", cell.Kind, text)
			}
			out[i] = append(out[i], text)
		}
	}
	return out
}

// withoutExponent picks one of the two spellings that a float may have.
func withoutExponent(text string) string {
	if f, err := strconv.ParseFloat(text, 64); err == nil && strings.ContainsAny(text, "eE") {
		return strconv.FormatFloat(f, 'f', -1, 64)
	}
	return text
}

// sameRows compares rows in any order, and names one that differs.
func (t *trial) sameRows(what string, got, want [][]string) {
	surplus := map[string]int{}
	for _, row := range got {
		surplus[show(row)]++
	}
	for _, row := range want {
		surplus[show(row)]--
	}
	var faults []string
	if at := slices.IndexFunc(want, func(row []string) bool { return surplus[show(row)] < 0 }); at >= 0 {
		faults = append(faults, fmt.Sprintf("lacks the row %s", show(want[at])))
	}
	if at := slices.IndexFunc(got, func(row []string) bool { return surplus[show(row)] > 0 }); at >= 0 {
		faults = append(faults, fmt.Sprintf("has the surplus row %s", show(got[at])))
	}
	if faults != nil {
		t.failf("%s %s (%d rows; want %d)", what, strings.Join(faults, " and "), len(got), len(want))
	}
}

// show spells a row briefly, yet so that different rows differ.
func show(row []string) string {
	cells := make([]string, len(row))
	for i, cell := range row {
		const most = 48
		switch {
		case cell == Null:
			cells[i] = "NULL"
		case len(cell) > most:
			cells[i] = fmt.Sprintf("%q... [%d bytes, SHA-256 %.8x]", cell[:most/2], len(cell), sha256.Sum256([]byte(cell)))
		default:
			cells[i] = fmt.Sprintf("%q", cell)
		}
	}
	return "(" + strings.Join(cells, ", ") + ")"
}
