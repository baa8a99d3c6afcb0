package conformance_test

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/caisson-dts/caisson/conformance"
	"github.com/caisson-dts/caisson/sdk"
)

// memory is a plugin with every role but the catalog's two. It keeps the contract, less one fault.
type memory struct {
	fault  string
	tables map[sdk.TableName]map[string][]sdk.Cell // rows by id
}

var (
	memorySample  = sdk.TableName{Schema: "s", Name: "sample"}
	memoryScratch = sdk.TableName{Schema: "s", Name: "scratch"}
	memoryColumns = []sdk.Column{{Name: "id", Type: sdk.TypeInt}, {Name: "label", Type: sdk.TypeText}, {Name: "data", Type: sdk.TypeBytes}, {Name: "amount", Type: sdk.TypeDecimal}}
)

func memorySubject(fault string) conformance.Subject {
	m := &memory{fault: fault, tables: map[sdk.TableName]map[string][]sdk.Cell{memorySample: {}, memoryScratch: {}}}
	sample := conformance.Sample{Table: memorySample}
	for i := range 20 {
		id := strconv.Itoa(i)
		m.tables[memorySample][id] = []sdk.Cell{{Data: []byte(id)}, {Data: []byte("x")}, {Kind: sdk.Null}, {Kind: sdk.Null}}
		sample.Rows = append(sample.Rows, []string{id, "x", conformance.Null, conformance.Null})
	}
	info := sdk.Info{
		Name: "memory", Version: "1", Settings: []sdk.Setting{{Name: "token", Type: sdk.SettingString, Secret: true}},
		Roles: []sdk.Role{sdk.RoleList, sdk.RoleReadRows, sdk.RoleWriteRows, sdk.RoleTransform, sdk.RoleCheckStructure},
	}
	if fault == "has a number as a string's default" {
		info.Settings[0].Default = []byte("7")
	}
	open := func(_ context.Context, cfg sdk.Config) (sdk.Instance, error) {
		if fault == "logs its settings" {
			cfg.Host.Log(sdk.LevelDebug, string(cfg.Settings))
		}
		return &memorySession{memory: m}, nil
	}
	return conformance.Subject{Native: sdk.Plugin{Info: info, Open: open}, Fixture: conformance.Fixture{Samples: []conformance.Sample{sample}, Scratch: memoryScratch}}
}

type memorySession struct {
	*memory
	view    map[sdk.TableName]map[string][]sdk.Cell
	pending []sdk.Row
}

func (*memorySession) Close() error                       { return nil }
func (*memorySession) SealSnapshot(context.Context) error { return nil }

func (*memorySession) List(context.Context) (sdk.Listing, error) {
	return sdk.Listing{Identity: "memory", Schemas: []string{"s"}, Relations: []sdk.Relation{{Table: memorySample, HasRows: true}, {Table: memoryScratch, HasRows: true}}}, nil
}

func (s *memorySession) BeginSnapshot(context.Context, sdk.SnapshotRequest) (sdk.Snapshot, error) {
	if s.view = maps.Clone(s.tables); s.fault == "takes no snapshot" {
		s.view = s.tables
	}
	return sdk.Snapshot{}, nil
}

func columnAt(name string) int {
	return slices.IndexFunc(memoryColumns, func(c sdk.Column) bool { return c.Name == name })
}

func (s *memorySession) PlanRead(_ context.Context, req sdk.PlanRequest) (sdk.ReadPlan, error) {
	if s.view[req.Table] == nil && s.fault != "reads an absent table as empty" {
		return sdk.ReadPlan{}, sdk.Errorf(sdk.CodeNotFound, "no table %s", req.Table)
	}
	columns := slices.DeleteFunc(slices.Clone(memoryColumns), func(c sdk.Column) bool { return slices.Contains(req.SkipColumns, c.Name) })
	plan := sdk.ReadPlan{Shape: sdk.Shape{Table: req.Table, Columns: columns}, Chunks: []string{"all"}}
	plan.UnknownColumns = slices.DeleteFunc(req.SkipColumns, func(name string) bool { return columnAt(name) >= 0 })
	if s.fault == "has chunks that overlap" && req.ChunkRows == 7 {
		plan.Chunks = append(plan.Chunks, "again")
	}
	return plan, nil
}

func (s *memorySession) Read(_ context.Context, req sdk.ReadRequest) (sdk.Cursor, error) {
	for _, cells := range s.view[req.Table] {
		row := sdk.Row{Shape: &req.Shape, Op: sdk.Insert}
		for _, column := range req.Shape.Columns {
			cell := cells[columnAt(column.Name)]
			if s.fault == "pads integers" && column.Type == sdk.TypeInt {
				cell.Data = append([]byte("0"), cell.Data...)
			}
			row.After = append(row.After, cell)
		}
		s.pending = append(s.pending, row)
	}
	if s.fault == "drops the last row" {
		s.pending = s.pending[:max(len(s.pending)-1, 0)]
	}
	return s, nil
}

func (s *memorySession) Next(_ context.Context, out *sdk.BatchWriter) (bool, error) {
	for ; len(s.pending) > 0 && (!out.Full() || s.fault == "overfills batches"); s.pending = s.pending[1:] {
		out.Add(&s.pending[0])
	}
	return len(s.pending) == 0, nil
}

func (s *memorySession) PrepareWrite(_ context.Context, req sdk.PrepareRequest) (sdk.WritePlan, error) {
	table := s.tables[req.Shape.Table]
	if table == nil || len(req.Shape.Columns) > len(memoryColumns) {
		return sdk.WritePlan{}, sdk.Errorf(sdk.CodeNotFound, "no place for %v", req.Shape)
	}
	return sdk.WritePlan{Empty: len(table) == 0}, nil
}

func (s *memorySession) Write(_ context.Context, rows *sdk.Batch, opts sdk.WriteOptions) (sdk.WriteResult, error) {
	result, table := sdk.WriteResult{Rows: rows.Len()}, maps.Clone(s.tables[memoryScratch])
	if s.fault == "has no transactions" {
		table = s.tables[memoryScratch]
	}
	for rows.Next() {
		row, cells := rows.Row(), []sdk.Cell{{}, {Data: []byte("unset")}, {Kind: sdk.Null}, {Kind: sdk.Null}}
		if row.Shape.Table != memoryScratch || len(row.After) > len(cells) && row.After[len(cells)].Kind != sdk.Absent {
			return result, sdk.Errorf(sdk.CodeNotFound, "no place for %v", *row.Shape)
		}
		if row.Op != sdk.Insert {
			id := string(row.Before[0].Data)
			if cells = table[id]; s.fault != "ignores "+row.Op.String()+"s" {
				delete(table, id)
			}
			if cells == nil || row.Op == sdk.Delete || s.fault == "ignores updates" {
				continue
			}
		}
		cells = s.assign(slices.Clone(cells), row.After)
		if id := string(cells[0].Data); table[id] != nil && !opts.Replace {
			return result, sdk.Errorf(sdk.CodeConflict, "id %s is taken", id)
		} else if table[id] != nil {
			result.Replaced++
		}
		table[string(cells[0].Data)] = cells
	}
	s.tables[memoryScratch] = table
	return result, nil
}

func (s *memorySession) assign(cells, from []sdk.Cell) []sdk.Cell {
	for i := range cells {
		switch cell := from[i]; {
		case s.fault == "turns NULL into ''" && cell.Kind == sdk.Null:
			cells[i] = sdk.Cell{}
		case s.fault == "turns absent into NULL" && cell.Kind == sdk.Absent:
			cells[i] = sdk.Cell{Kind: sdk.Null}
		case s.fault == "rounds numbers" && cell.Kind == sdk.Value && (i == 0 || i == 3):
			f, _ := strconv.ParseFloat(string(cell.Data), 64)
			cells[i] = sdk.Cell{Data: strconv.AppendFloat(nil, f, 'f', min(i, 2), 64)}
		case cell.Kind != sdk.Absent && cell.Kind != sdk.Unchanged:
			cells[i] = sdk.Cell{Kind: cell.Kind, Data: bytes.Clone(cell.Data)}
		}
	}
	return cells
}

func (s *memorySession) Transform(_ context.Context, in *sdk.Batch, out *sdk.BatchWriter) error {
	if s.fault == "loses a row of each batch" {
		in.Next()
	}
	for in.Next() {
		out.Pass(in)
	}
	return nil
}
