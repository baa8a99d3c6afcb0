package host_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/caisson-dts/caisson/sdk"
	"github.com/caisson-dts/caisson/sdk/abi"
)

// fake is a plugin with every role, whose replies go through a [lie]. As a source and as a target
// it has the table s.t, with rows and definitions that differ.
type fake struct {
	*lie
	side  string
	host  sdk.Host
	reads int
}

// Replies that are not heads.
const (
	opRows    abi.Op = "rows"
	opChanges abi.Op = "changes"
	opFailure abi.Op = "failure"
)

var fakeTable = sdk.TableName{Schema: "s", Name: "t"}

func fakePlugin(name string, l *lie) sdk.Plugin {
	info := tell(&fake{lie: l, side: "source"}, abi.OpDescribe, sdk.Info{
		Version: "1", Wants: sdk.Wants{DefaultPort: 1}, Lacks: []sdk.Oddity{sdk.NULByte},
		Settings: []sdk.Setting{{Name: "size", Type: sdk.SettingInt, Default: json.RawMessage("1")}},
		Roles: []sdk.Role{
			sdk.RoleList, sdk.RoleCatalog, sdk.RoleDDL, sdk.RoleReadRows, sdk.RoleWriteRows, sdk.RoleCounters, sdk.RoleReadChanges, sdk.RoleState,
			sdk.RolePrecheck, sdk.RoleTransform, sdk.RoleCheckStructure, sdk.RoleCheckRows, sdk.RoleRenderRows, sdk.RoleDescribeTables, sdk.RoleTranslate,
		},
	})
	info.Name = name
	return sdk.Plugin{Info: info, Open: func(_ context.Context, cfg sdk.Config) (sdk.Instance, error) {
		f := &fake{lie: l, side: "helper", host: cfg.Host}
		if cfg.Endpoint != nil {
			f.side = cfg.Endpoint.Database
		}
		if failure := tell(f, opFailure, sdk.Error{Code: sdk.CodeData}); failure.Message != "" {
			f.host.Log(sdk.LevelError, failure.Message)
			return nil, &failure
		}
		return f, nil
	}}
}

func (*fake) Close() error                                         { return nil }
func (*fake) SealSnapshot(context.Context) error                   { return nil }
func (*fake) ApplyDDL(context.Context, string) error               { return nil }
func (*fake) AdvanceCounters(context.Context, []sdk.Counter) error { return nil }
func (*fake) StartStream(context.Context, sdk.Stream) error        { return nil }
func (*fake) DropStream(context.Context, sdk.Stream) error         { return nil }
func (*fake) Acknowledge(context.Context, sdk.Position) error      { return nil }
func (*fake) SaveState(context.Context, sdk.StateChange) error     { return nil }

func (f *fake) List(context.Context) (sdk.Listing, error) {
	return tell(f, abi.OpList, sdk.Listing{Identity: f.side, Server: "fake", Schemas: []string{"s"}, Relations: []sdk.Relation{
		{Table: fakeTable, HasRows: true}, {Table: sdk.TableName{Schema: "s", Name: "p"}, HasRows: true, PartitionOf: &fakeTable},
	}}), nil
}

func (f *fake) objects(side string) []sdk.Object {
	table := sdk.ObjectID{Kind: "table", Schema: "s", Table: "t"}
	return []sdk.Object{
		{ID: table, Group: sdk.GroupTable, Parts: []sdk.Part{{Name: "id", Attrs: sdk.Attrs{"type": side}}}},
		{ID: sdk.ObjectID{Kind: "index", Schema: "s", Table: "t", Name: side}, Group: sdk.GroupIndex, Needs: []sdk.ObjectID{table}, Claims: []string{"key"}},
		{ID: sdk.ObjectID{Kind: "table", Schema: "s", Table: side}, Group: sdk.GroupTable, Needs: []sdk.ObjectID{table}},
	}
}

func (f *fake) ReadCatalog(context.Context, sdk.Scope) (sdk.Catalog, error) {
	return tell(f, abi.OpReadCatalog, sdk.Catalog{Objects: f.objects(f.side)}), nil
}

func (f *fake) DescribeTables(context.Context, sdk.Scope) (sdk.Design, error) {
	return tell(f, abi.OpDescribeTables, sdk.Design{
		Tables: []sdk.TableDesign{{
			Table: fakeTable, Columns: []sdk.ColumnDesign{{Column: fakeShape().Columns[0]}}, Primary: []string{"id"},
			Indexes:     []sdk.IndexDesign{{Name: "i", Columns: []string{"id"}}},
			ForeignKeys: []sdk.ForeignKey{{Columns: []string{"id"}, Parent: fakeTable, ParentColumns: []string{"id"}}},
		}},
		Untranslated: []sdk.Untranslated{{Kind: "default", ID: f.objects("")[0].ID, Part: "id", Attrs: []string{"default"}, Text: "odd"}},
	}), nil
}

func (f *fake) Translate(context.Context, sdk.Design) (sdk.Translation, error) {
	return tell(f, abi.OpTranslate, sdk.Translation{Objects: f.objects("source"), Notes: []string{"note"}}), nil
}

func (f *fake) RenderDDL(_ context.Context, pairs []sdk.Pair) (all []sdk.Rendered, _ error) {
	for range pairs {
		all = append(all, sdk.Rendered{WantSQL: "a", HaveSQL: "b", Displaces: []string{"view"}, Steps: []sdk.Step{{SQL: "CREATE", Phase: sdk.PhaseCreate}}})
	}
	return tell(f, abi.OpRenderDDL, all), nil
}

func (f *fake) CheckStructure(_ context.Context, pairs []sdk.Pair) (all []sdk.Verdict, _ error) {
	for range pairs {
		all = append(all, sdk.Verdict{Outcome: sdk.Different, Differences: []sdk.Difference{{Part: "id", Attr: "type", Want: new("a"), Have: new("b")}}})
	}
	return tell(f, abi.OpCheckStructure, all), nil
}

func fakeShape() sdk.Shape {
	return sdk.Shape{Table: fakeTable, Engine: "fake", Key: []int{0}, Columns: []sdk.Column{{Name: "id", Type: sdk.TypeInt, Size: 32}, {Name: "v", Type: sdk.TypeText}}}
}

// fakeBatch is a batch in a form that a lie can change.
type fakeBatch struct {
	Shape  sdk.Shape
	Format string
	Rows   []fakeRow
}

type fakeRow struct {
	Op    sdk.Op
	Marks sdk.Marks
	Cells []fakeCell
}

type fakeCell struct {
	Kind sdk.Kind
	Data string
}

func (f *fake) emit(op abi.Op, out *sdk.BatchWriter, ops ...sdk.Op) {
	b := fakeBatch{Shape: fakeShape()}
	for i, op := range ops {
		b.Rows = append(b.Rows, fakeRow{Op: op, Cells: []fakeCell{{Data: strconv.Itoa(i)}, {Data: f.side}}})
	}
	if b = tell(f, op, b); b.Format != "" {
		out.AddOpaque(&b.Shape, b.Format, len(b.Rows), []byte("opaque"))
		return
	}
	for _, r := range b.Rows {
		row, cells := sdk.Row{Shape: &b.Shape, Op: r.Op, Marks: r.Marks}, make([]sdk.Cell, len(b.Shape.Columns))
		for i, c := range r.Cells[:min(len(r.Cells), len(cells))] {
			cells[i] = sdk.Cell{Kind: c.Kind, Data: []byte(c.Data)}
		}
		if r.Op != sdk.Insert {
			row.Before = cells
		}
		if r.Op != sdk.Delete {
			row.After = cells
		}
		out.Add(&row)
	}
}

func position(n int) sdk.Position {
	return sdk.Position{Text: fmt.Sprintf(`{"type":"FakeCdc","at":%d}`, n), Order: strconv.Itoa(n)}
}

func (f *fake) BeginSnapshot(context.Context, sdk.SnapshotRequest) (sdk.Snapshot, error) {
	return tell(f, abi.OpBeginSnapshot, sdk.Snapshot{Position: position(1)}), nil
}

func (f *fake) PlanRead(context.Context, sdk.PlanRequest) (sdk.ReadPlan, error) {
	return tell(f, abi.OpPlanRead, sdk.ReadPlan{
		Shape: fakeShape(), Chunks: []string{"all"}, EstimatedRows: 3, ByKey: true, Formats: []string{"own"}, Unique: [][]int{{0}}, References: []sdk.TableName{fakeTable},
	}), nil
}

func (f *fake) Read(context.Context, sdk.ReadRequest) (sdk.Cursor, error) {
	f.reads = 0
	return f, nil
}

func (f *fake) Next(_ context.Context, out *sdk.BatchWriter) (bool, error) {
	if f.reads++; f.reads == 1 {
		f.emit(opRows, out, []sdk.Op{sdk.Insert, sdk.Insert, sdk.Insert, sdk.Insert}[:map[string]int{"source": 4, "target": 2}[f.side]]...)
	}
	return tell(f, abi.OpNextRows, abi.Progress{Done: true}).Done, nil
}

func (f *fake) Transform(_ context.Context, _ *sdk.Batch, out *sdk.BatchWriter) error {
	f.emit(abi.OpTransform, out, sdk.Insert, sdk.Update, sdk.Delete)
	return nil
}

func (f *fake) PrepareWrite(context.Context, sdk.PrepareRequest) (sdk.WritePlan, error) {
	return tell(f, abi.OpPrepareWrite, sdk.WritePlan{Empty: true, References: []sdk.TableName{fakeTable}}), nil
}

func (f *fake) Write(_ context.Context, rows *sdk.Batch, _ sdk.WriteOptions) (sdk.WriteResult, error) {
	f.written.Add(int64(rows.Len()))
	return tell(f, abi.OpWrite, sdk.WriteResult{Rows: rows.Len()}), nil
}

func (f *fake) ReadCounters(context.Context, []sdk.TableName) ([]sdk.Counter, error) {
	return tell(f, abi.OpReadCounters, []sdk.Counter{{Table: fakeTable, Column: "id", Last: "3"}}), nil
}

func (f *fake) PrepareStream(_ context.Context, s sdk.Stream) (sdk.StreamStart, error) {
	return tell(f, abi.OpPrepareStream, sdk.StreamStart{Position: position(1), Memo: cmp.Or(s.Memo, "memo")}), nil
}

func (f *fake) NextChanges(_ context.Context, out *sdk.BatchWriter, _ time.Duration) (sdk.ChangeProgress, error) {
	if f.streamed.Add(1) > 2 {
		return sdk.ChangeProgress{}, sdk.Errorf(sdk.CodeData, "the log is over")
	}
	f.emit(opChanges, out, sdk.Insert, sdk.Update, sdk.Delete)
	return tell(f, abi.OpNextChanges, sdk.ChangeProgress{Position: position(2), Time: 1, Memo: "memo", Ended: true, Events: []sdk.Event{
		{Kind: "create_index", Table: fakeTable, SQL: "CREATE", Text: "an index", Harmless: true},
	}}), nil
}

func (f *fake) TendStream(context.Context, sdk.TendRequest) (sdk.StreamHead, error) {
	return tell(f, abi.OpTendStream, sdk.StreamHead{Position: position(2), Time: 1}), nil
}

func (f *fake) LoadState(context.Context, sdk.StateRef) ([]sdk.StateEntry, error) {
	return tell(f, abi.OpLoadState, []sdk.StateEntry{{Type: "SnapshotDoing", Key: "s-t", Data: `{"type":"RdbSnapshot","schema":"s","tb":"u"}`}}), nil
}

func (f *fake) TryLock(context.Context, []string) (bool, error) { return true, nil }

func (f *fake) Precheck(context.Context, sdk.PrecheckRequest) ([]sdk.Finding, error) {
	return tell(f, abi.OpPrecheck, []sdk.Finding{{Item: "CheckAccountPermission", Warnings: []string{"weak"}, Advice: []string{"GRANT"}}}), nil
}

func (f *fake) CheckRows(_ context.Context, _ *sdk.Batch, found []sdk.RowVerdict) ([]sdk.RowVerdict, error) {
	return tell(f, abi.OpCheckRows, found), nil
}

func (f *fake) RenderRows(_ context.Context, rows *sdk.Batch, _ sdk.RenderOptions) (sdk.Statements, error) {
	reply := sdk.Statements{Settings: []string{"SET a"}, Unchecked: "SET b"}
	for rows.Next() {
		reply.SQL = append(reply.SQL, "INSERT")
	}
	return tell(f, abi.OpRenderRows, reply), nil
}
