package conformance_test

import (
	"bytes"
	"context"
	"slices"
	"time"

	"github.com/caisson-dts/caisson/plugins/postgres"
	"github.com/caisson-dts/caisson/sdk"
)

// The faulty plugins are sound ones, each with one method replaced.

type connector interface {
	sdk.Instance
	sdk.Lister
	sdk.CatalogReader
	sdk.DDLWriter
	sdk.RowReader
	sdk.RowWriter
	sdk.CounterKeeper
	sdk.ChangeReader
	sdk.StateKeeper
	sdk.Marker
	sdk.Prechecker
	sdk.RowRenderer
	sdk.TableDescriber
	sdk.Translator
}

// overrides are methods of a connector, each given the sound one. Those that are nil stay sound.
type overrides struct {
	begin   func(connector, context.Context, sdk.SnapshotRequest) (sdk.Snapshot, error)
	plan    func(connector, context.Context, sdk.PlanRequest) (sdk.ReadPlan, error)
	next    func(sdk.Cursor, context.Context, *sdk.BatchWriter) (bool, error)
	write   func(connector, context.Context, *sdk.Batch, sdk.WriteOptions) (sdk.WriteResult, error)
	changes func(connector, context.Context, *sdk.BatchWriter, time.Duration) (sdk.ChangeProgress, error)
	start   func(connector, context.Context, sdk.Stream) error
	catalog func(connector, context.Context, sdk.Scope) (sdk.Catalog, error)
	lock    func(connector, context.Context, []string) (bool, error)
	mark    func(connector, context.Context, sdk.Mark) error
	render  func(connector, context.Context, *sdk.Batch, sdk.RenderOptions) (sdk.Statements, error)
}

type faulty struct {
	connector
	overrides
}

func faultyPostgres(o overrides) sdk.Plugin {
	p := postgres.Plugin()
	open := p.Open
	p.Open = func(ctx context.Context, cfg sdk.Config) (sdk.Instance, error) {
		sound, err := open(ctx, cfg)
		if err != nil {
			return nil, err
		}
		return faulty{sound.(connector), o}, nil
	}
	return p
}

func (f faulty) BeginSnapshot(ctx context.Context, req sdk.SnapshotRequest) (sdk.Snapshot, error) {
	if f.begin == nil {
		f.begin = connector.BeginSnapshot
	}
	return f.begin(f.connector, ctx, req)
}

func (f faulty) PlanRead(ctx context.Context, req sdk.PlanRequest) (sdk.ReadPlan, error) {
	if f.plan == nil {
		f.plan = connector.PlanRead
	}
	return f.plan(f.connector, ctx, req)
}

type cursorFunc func(context.Context, *sdk.BatchWriter) (bool, error)

func (c cursorFunc) Next(ctx context.Context, out *sdk.BatchWriter) (bool, error) { return c(ctx, out) }

func (f faulty) Read(ctx context.Context, req sdk.ReadRequest) (sdk.Cursor, error) {
	sound, err := f.connector.Read(ctx, req)
	if err != nil || f.next == nil {
		return sound, err
	}
	return cursorFunc(func(ctx context.Context, out *sdk.BatchWriter) (bool, error) { return f.next(sound, ctx, out) }), nil
}

func (f faulty) Write(ctx context.Context, rows *sdk.Batch, opts sdk.WriteOptions) (sdk.WriteResult, error) {
	if f.write == nil {
		f.write = connector.Write
	}
	return f.write(f.connector, ctx, rows, opts)
}

func (f faulty) StartStream(ctx context.Context, stream sdk.Stream) error {
	if f.start == nil {
		f.start = connector.StartStream
	}
	return f.start(f.connector, ctx, stream)
}

func (f faulty) NextChanges(ctx context.Context, out *sdk.BatchWriter, wait time.Duration) (sdk.ChangeProgress, error) {
	if f.changes == nil {
		f.changes = connector.NextChanges
	}
	return f.changes(f.connector, ctx, out, wait)
}

func (f faulty) ReadCatalog(ctx context.Context, scope sdk.Scope) (sdk.Catalog, error) {
	if f.catalog == nil {
		f.catalog = connector.ReadCatalog
	}
	return f.catalog(f.connector, ctx, scope)
}

func (f faulty) TryLock(ctx context.Context, names []string) (bool, error) {
	if f.lock == nil {
		f.lock = connector.TryLock
	}
	return f.lock(f.connector, ctx, names)
}

func (f faulty) Mark(ctx context.Context, mark sdk.Mark) error {
	if f.mark == nil {
		f.mark = connector.Mark
	}
	return f.mark(f.connector, ctx, mark)
}

func (f faulty) RenderRows(ctx context.Context, rows *sdk.Batch, opts sdk.RenderOptions) (sdk.Statements, error) {
	if f.render == nil {
		f.render = connector.RenderRows
	}
	return f.render(f.connector, ctx, rows, opts)
}

// edit changes a batch's rows.
type edit func([]sdk.Row) []sdk.Row

func rowsIn(b *sdk.Batch) (rows []sdk.Row) {
	for b.Next() {
		row := *b.Row()
		row.Before, row.After = slices.Clone(row.Before), slices.Clone(row.After)
		rows = append(rows, row)
	}
	return rows
}

func finished(w *sdk.BatchWriter) *sdk.Batch {
	var b sdk.Batch
	buf, err := w.Finish()
	if err != nil || b.Reset(bytes.Clone(buf)) != nil {
		panic("a test's batch is malformed")
	}
	return &b
}

func fill(w *sdk.BatchWriter, rows []sdk.Row) *sdk.BatchWriter {
	w.Reset(0, 0)
	for i := range rows {
		w.Add(&rows[i])
	}
	return w
}

func batchOf(rows ...sdk.Row) *sdk.Batch { return finished(fill(new(sdk.BatchWriter), rows)) }

func (e edit) inReads() sdk.Plugin {
	return faultyPostgres(overrides{next: func(c sdk.Cursor, ctx context.Context, out *sdk.BatchWriter) (bool, error) {
		done, err := c.Next(ctx, out)
		fill(out, e(rowsIn(finished(out))))
		return done, err
	}})
}

// inWrites reports every row as written, as such a plugin would.
func (e edit) inWrites() sdk.Plugin {
	return faultyPostgres(overrides{write: func(c connector, ctx context.Context, rows *sdk.Batch, opts sdk.WriteOptions) (sdk.WriteResult, error) {
		result, err := c.Write(ctx, batchOf(e(rowsIn(rows))...), opts)
		result.Rows = rows.Len()
		return result, err
	}})
}

func (e edit) inChanges() sdk.Plugin {
	return faultyPostgres(overrides{changes: func(c connector, ctx context.Context, out *sdk.BatchWriter, wait time.Duration) (sdk.ChangeProgress, error) {
		progress, err := c.NextChanges(ctx, out, wait)
		fill(out, e(rowsIn(finished(out))))
		return progress, err
	}})
}

func (edit) Close() error { return nil }

func (e edit) Transform(_ context.Context, in *sdk.Batch, out *sdk.BatchWriter) error {
	fill(out, e(rowsIn(in)))
	return nil
}

func (e edit) inTransform() sdk.Plugin { return helper(sdk.RoleTransform, e) }

func helper(role sdk.Role, instance sdk.Instance) sdk.Plugin {
	return sdk.Plugin{
		Info: sdk.Info{Name: "faulty", Version: "1", Roles: []sdk.Role{role}, UnequalOnly: true},
		Open: func(context.Context, sdk.Config) (sdk.Instance, error) { return instance, nil },
	}
}

func dropping(drops func(sdk.Row) bool) edit {
	return func(rows []sdk.Row) []sdk.Row { return slices.DeleteFunc(rows, drops) }
}

func eachRow(change func(*sdk.Row)) edit {
	return func(rows []sdk.Row) []sdk.Row {
		for i := range rows {
			change(&rows[i])
		}
		return rows
	}
}

// eachValue changes the values of a type, in both images.
func eachValue(typ sdk.Type, change func(string) string) edit {
	return eachRow(func(row *sdk.Row) {
		for _, image := range [][]sdk.Cell{row.Before, row.After} {
			for i, cell := range image {
				if cell.Kind == sdk.Value && row.Shape.Columns[i].Type == typ {
					image[i].Data = []byte(change(string(cell.Data)))
				}
			}
		}
	})
}

// recasting gives cells of one kind another.
func recasting(from, to sdk.Kind) edit {
	return eachRow(func(row *sdk.Row) {
		for i := range row.After {
			if row.After[i].Kind == from {
				row.After[i] = sdk.Cell{Kind: to}
			}
		}
	})
}

// comparer is a checker that takes two cells for equal when it holds.
type comparer func(a, b sdk.Cell) bool

func (comparer) Close() error { return nil }

func (equal comparer) CheckRows(_ context.Context, pairs *sdk.Batch, _ []sdk.RowVerdict) (verdicts []sdk.RowVerdict, err error) {
	rows := rowsIn(pairs)
	for n := range len(rows) / 2 {
		verdict := sdk.RowVerdict{Pair: n}
		for i, want := range rows[2*n].After {
			if want.Kind.Given() && !equal(want, rows[2*n+1].After[i]) {
				verdict.Mismatches = append(verdict.Mismatches, sdk.Mismatch{Column: i})
			}
		}
		if verdict.Mismatches != nil {
			verdicts = append(verdicts, verdict)
		}
	}
	return verdicts, nil
}

// CheckStructure finds every pair the same.
func (comparer) CheckStructure(_ context.Context, pairs []sdk.Pair) ([]sdk.Verdict, error) {
	return slices.Repeat([]sdk.Verdict{{Outcome: sdk.Same}}, len(pairs)), nil
}

func (equal comparer) ofRows() sdk.Plugin { return helper(sdk.RoleCheckRows, equal) }
