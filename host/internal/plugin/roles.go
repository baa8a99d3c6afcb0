package plugin

import (
	"context"
	"slices"

	"github.com/caisson-dts/caisson/sdk"
	"github.com/caisson-dts/caisson/sdk/abi"
)

// pairsPerCall keeps a call's time and memory flat, however large the catalog.
const pairsPerCall = 1000

// List calls [sdk.Lister].
func (in *Instance) List(ctx context.Context) (sdk.Listing, error) {
	return vetted(ctx, in, abi.OpList, nil, vetListing)
}

// ReadCatalog calls [sdk.CatalogReader].
func (in *Instance) ReadCatalog(ctx context.Context, scope sdk.Scope) (sdk.Catalog, error) {
	return vetted(ctx, in, abi.OpReadCatalog, scope, func(c sdk.Catalog) error { return vetObjects(c.Objects) })
}

// RenderDDL calls [sdk.DDLWriter].
func (in *Instance) RenderDDL(ctx context.Context, pairs []sdk.Pair) ([]sdk.Rendered, error) {
	rendered, err := perPair(ctx, in, abi.OpRenderDDL, pairs, func(r abi.Renderings) []sdk.Rendered { return r.Rendered })
	for i, r := range rendered {
		if p := pairs[i]; p.Have == nil && p.Want != nil && p.Want.ID.Kind == "table" && len(r.Steps) == 0 {
			return nil, in.broke("it gave no statement to create %s", p.Want.ID.Key())
		}
	}
	return rendered, err
}

// ApplyDDL calls [sdk.DDLWriter].
func (in *Instance) ApplyDDL(ctx context.Context, sql string) error {
	return in.tell(ctx, abi.OpApplyDDL, abi.Statement{SQL: sql})
}

// CheckStructure calls [sdk.StructureChecker].
func (in *Instance) CheckStructure(ctx context.Context, pairs []sdk.Pair) ([]sdk.Verdict, error) {
	verdicts, err := perPair(ctx, in, abi.OpCheckStructure, pairs, func(v abi.Verdicts) []sdk.Verdict { return v.Verdicts })
	for _, v := range verdicts {
		if !slices.Contains([]sdk.Outcome{sdk.Same, sdk.Missing, sdk.Different, sdk.Extra}, v.Outcome) {
			return nil, in.broke("it gave the unknown outcome %q", v.Outcome)
		}
	}
	return verdicts, err
}

func perPair[Reply, Result any](ctx context.Context, in *Instance, op abi.Op, pairs []sdk.Pair, results func(Reply) []Result) ([]Result, error) {
	all := make([]Result, 0, len(pairs))
	for page := range slices.Chunk(pairs, pairsPerCall) {
		reply, err := call[Reply](ctx, in, op, abi.Pairs{Pairs: page})
		if err != nil {
			return nil, err
		}
		if got := len(results(reply)); got != len(page) {
			return nil, in.broke("it answered %d of %d pairs", got, len(page))
		}
		all = append(all, results(reply)...)
	}
	return all, nil
}

// BeginSnapshot calls [sdk.RowReader].
func (in *Instance) BeginSnapshot(ctx context.Context, req sdk.SnapshotRequest) (sdk.Snapshot, error) {
	return vetted(ctx, in, abi.OpBeginSnapshot, req, func(s sdk.Snapshot) error { return vetPosition(s.Position) })
}

// SealSnapshot calls [sdk.RowReader].
func (in *Instance) SealSnapshot(ctx context.Context) error {
	return in.tell(ctx, abi.OpSealSnapshot, nil)
}

// PlanRead calls [sdk.RowReader].
func (in *Instance) PlanRead(ctx context.Context, req sdk.PlanRequest) (sdk.ReadPlan, error) {
	return vetted(ctx, in, abi.OpPlanRead, req, func(plan sdk.ReadPlan) error { return vetPlan(req.Table, plan) })
}

// StartRead opens a cursor for NextRows.
func (in *Instance) StartRead(ctx context.Context, req sdk.ReadRequest) error {
	in.cursor = cursor{table: req.Table, format: req.Format}
	return in.tell(ctx, abi.OpStartRead, req)
}

// NextRows appends the cursor's next batch to buf, and resets batch to it.
func (in *Instance) NextRows(ctx context.Context, bounds abi.BatchBounds, buf []byte, batch *sdk.Batch) (_ []byte, done bool, err error) {
	progress, body, err := exchange[abi.Progress](ctx, in, abi.OpNextRows, bounds, nil)
	if err != nil {
		return buf, false, err
	}
	if buf, err = in.takeBatch(body, buf, batch, &in.cursor); err == nil && in.cursor.stalls(batch.Len(), progress.Done) {
		err = in.broke("it gave %d batches with no rows and no end", maxEmpty)
	}
	if err == nil {
		in.tallyRead(batch.Len(), len(body))
	}
	return buf, progress.Done, err
}

// Transform appends the transformed batch to buf, and resets batch to it. It may be rows[:0].
func (in *Instance) Transform(ctx context.Context, rows, buf []byte, batch *sdk.Batch) ([]byte, error) {
	_, body, err := exchange[none](ctx, in, abi.OpTransform, nil, rows)
	if err != nil {
		return buf, err
	}
	return in.takeBatch(body, buf, batch, nil)
}

// takeBatch copies a batch out of the plugin's memory and checks every row of it. from is nil
// unless the rows are a snapshot's.
func (in *Instance) takeBatch(body, buf []byte, batch *sdk.Batch, from *cursor) ([]byte, error) {
	buf = append(buf, body...)
	if err := batch.Reset(buf); err != nil {
		return buf, in.broke("%v", err)
	}
	if err := vetBatch(batch, from); err != nil {
		return buf, in.broke("%v", err)
	}
	if format, _ := batch.Opaque(); format != "" {
		return buf, nil
	}
	for limit := in.loader.Limits.Row; batch.Next(); {
		if row := batch.Row(); int64(batch.RowSize()) > limit {
			return buf, sdk.Errorf(sdk.CodeLimit, "%s: row %s of %s is over %d MiB; raise [limits] row_mb", in.label, row.KeyString(), row.Shape.Table, limit>>20)
		} else if from != nil && row.Op != sdk.Insert {
			return buf, in.broke("a row of its snapshot has the operation %s", row.Op)
		}
	}
	if err := batch.Err(); err != nil {
		return buf, in.broke("%v", err)
	}
	batch.Rewind()
	return buf, nil
}

// PrepareWrite calls [sdk.RowWriter].
func (in *Instance) PrepareWrite(ctx context.Context, req sdk.PrepareRequest) (sdk.WritePlan, error) {
	plan, err := call[sdk.WritePlan](ctx, in, abi.OpPrepareWrite, req)
	if err == nil && plan.Format != "" && !slices.Contains(req.Formats, plan.Format) {
		err = in.broke("it chose the format %q, which was not offered", plan.Format)
	}
	return plan, err
}

// NoRows is an empty batch.
var NoRows = make([]byte, 12)

// Write calls [sdk.RowWriter] with a batch of count rows.
func (in *Instance) Write(ctx context.Context, rows []byte, count int, opts sdk.WriteOptions) (sdk.WriteResult, error) {
	if err := in.markFirst(ctx, count, opts); err != nil {
		return sdk.WriteResult{}, err
	}
	result, _, err := exchange[sdk.WriteResult](ctx, in, abi.OpWrite, opts, rows)
	in.marked = in.marked && opts.Hold && err == nil
	if err == nil && result.Rows != count {
		err = sdk.Errorf(sdk.CodeData, "%s: it wrote %d of %d rows", in.label, result.Rows, count)
	} else if err == nil {
		in.loader.Board.RowsWritten.Add(int64(count))
		in.loader.Board.BytesWritten.Add(int64(len(rows)))
	}
	return result, err
}

// ReadCounters calls [sdk.CounterKeeper].
func (in *Instance) ReadCounters(ctx context.Context, relations []sdk.TableName) ([]sdk.Counter, error) {
	reply, err := call[abi.Counters](ctx, in, abi.OpReadCounters, abi.Relations{Relations: relations})
	return reply.Counters, err
}

// AdvanceCounters calls [sdk.CounterKeeper].
func (in *Instance) AdvanceCounters(ctx context.Context, counters []sdk.Counter) error {
	return in.tell(ctx, abi.OpAdvanceCounters, abi.Counters{Counters: counters})
}
