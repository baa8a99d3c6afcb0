package conformance

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"unicode/utf8"

	"github.com/caisson-dts/caisson/sdk"
	"github.com/caisson-dts/caisson/sdk/abi"
)

var listCases = []testCase{
	{"list/tables", sdk.RoleList, "every table is listed once, as having rows, and so is its schema", listTables},
	{"list/identity", sdk.RoleList, "two connections to one database give the same identity", listIdentity},
}

var readCases = []testCase{
	{"read/each-row-once", sdk.RoleReadRows, "the chunks hold each row exactly once, with its values, at any chunk size", readEachRowOnce},
	{"read/batch-bounds", sdk.RoleReadRows, "a batch ends at max_rows or with the row that reaches max_bytes, and no row is lost between batches", readBatchBounds},
	{"read/value-forms", sdk.RoleReadRows, "rows are inserts of their table, and each value has the form of its column's type", readValueForms},
	{"read/skip-columns", sdk.RoleReadRows, "skipped columns are left out, and those that do not exist are reported", readSkipColumns},
	{"read/missing-table", sdk.RoleReadRows, "reading an absent table is not_found, never an empty table", readMissingTable},
	{"read/one-snapshot", sdk.RoleReadRows, "neither the leader nor an instance that joined sees a write made after the snapshot", readOneSnapshot},
}

func (t *trial) samples() []Sample {
	if len(t.Fixture.Samples) == 0 {
		t.skip("the fixture has no samples")
	}
	return t.Fixture.Samples
}

func (t *trial) readSamples() *instance {
	var tables []sdk.TableName
	for _, s := range t.samples() {
		tables = append(tables, s.Table)
	}
	return t.snapshot(tables...)
}

// tables returns every table of the fixture.
func (t *trial) tables() []sdk.TableName {
	var tables []sdk.TableName
	for _, s := range t.Fixture.Samples {
		tables = append(tables, s.Table)
	}
	if t.Fixture.Scratch.Name != "" {
		tables = append(tables, t.Fixture.Scratch)
	}
	if tables == nil {
		t.skip("the fixture has no tables")
	}
	return tables
}

func absentBeside(table sdk.TableName) sdk.TableName {
	return sdk.TableName{Schema: table.Schema, Name: "kit_absent"}
}

func listTables(t *trial) {
	tables, listing := t.tables(), call[sdk.Listing](t.open(), abi.OpList, nil)
	for _, table := range tables {
		found := slices.DeleteFunc(slices.Clone(listing.Relations), func(r sdk.Relation) bool { return r.Table != table })
		if len(found) != 1 || !found[0].HasRows {
			t.failf("%s is listed as %+v", table, found)
		}
		if !slices.Contains(listing.Schemas, table.Schema) {
			t.failf("the schema %s is not listed", table.Schema)
		}
	}
}

func listIdentity(t *trial) {
	var identities [2]string
	for i := range identities {
		in := t.open()
		identities[i] = call[sdk.Listing](in, abi.OpList, nil).Identity
		t.must("close", in.close())
	}
	if identities[0] == "" || identities[0] != identities[1] {
		t.failf("the identities are %q", identities)
	}
}

func readEachRowOnce(t *trial) {
	in := t.readSamples()
	for _, s := range t.samples() {
		for _, size := range []int64{0, 1, 7, int64(len(s.Rows)), 1 << 40} {
			req := whole(s.Table)
			req.ChunkRows = size
			t.sameRows(fmt.Sprintf("%s at chunk_rows %d", s.Table, size), texts(in.read(req, usualBounds)), s.Rows)
		}
	}
}

func readBatchBounds(t *trial) {
	in := t.readSamples()
	for _, s := range t.samples() {
		for _, bounds := range []abi.BatchBounds{{MaxRows: 1, MaxBytes: 1 << 20}, {MaxRows: 7, MaxBytes: 1 << 20}, {MaxRows: 10_000, MaxBytes: 100}} {
			t.sameRows(fmt.Sprintf("%s at the bounds %+v", s.Table, bounds), texts(in.read(whole(s.Table), bounds)), s.Rows)
		}
	}
}

const (
	dateForm  = `\d{4,}-\d\d-\d\d`
	clockForm = `\d{2,}:\d\d:\d\d(\.\d*[1-9])?`
	stampForm = dateForm + ` ` + clockForm + `( BC)?|-?infinity`
)

var valueForms = map[sdk.Type]*regexp.Regexp{
	sdk.TypeBool:      form(`[01]`),
	sdk.TypeInt:       form(`0|-?[1-9]\d{0,19}`),
	sdk.TypeFloat:     form(`-?(0|[1-9]\d*)(\.\d*[1-9])?([eE][-+]?\d+)?|NaN|-?Infinity`),
	sdk.TypeDecimal:   form(`-?(0|[1-9]\d*)(\.\d+)?|NaN|-?Infinity`),
	sdk.TypeDate:      form(dateForm + `( BC)?|-?infinity`),
	sdk.TypeTime:      form(`-?` + clockForm),
	sdk.TypeTimestamp: form(stampForm),
	sdk.TypeInstant:   form(stampForm),
	sdk.TypeUUID:      form(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`),
}

func form(pattern string) *regexp.Regexp { return regexp.MustCompile(`^(?:` + pattern + `)$`) }

// checkForms fails the case if a value of the row is not in the form of its type.
func (t *trial) checkForms(row sdk.Row) {
	for _, image := range [][]sdk.Cell{row.Before, row.After} {
		for i, cell := range image {
			column := row.Shape.Columns[i]
			if cell.Kind != sdk.Value || column.Type == sdk.TypeBytes {
				continue
			}
			if f := valueForms[column.Type]; !utf8.Valid(cell.Data) || f != nil && !f.Match(cell.Data) || column.Type == sdk.TypeJSON && !json.Valid(cell.Data) {
				t.failf("%s of %s has the value %.80q, which is not in the form of the type %s", column.Name, row.Shape.Table, cell.Data, column.Type)
			}
		}
	}
}

func readValueForms(t *trial) {
	in := t.readSamples()
	for _, s := range t.samples() {
		for _, row := range in.read(whole(s.Table), usualBounds) {
			if row.Op != sdk.Insert || row.Marks != 0 || row.Shape.Table != s.Table {
				t.failf("a row of %s is an %s of %s, with the marks %d", s.Table, row.Op, row.Shape.Table, row.Marks)
			}
			t.checkForms(row)
		}
	}
}

func readSkipColumns(t *trial) {
	in, tried := t.readSamples(), false
	for _, s := range t.samples() {
		req := whole(s.Table)
		columns := call[sdk.ReadPlan](in, abi.OpPlanRead, req).Shape.Columns
		if len(columns) < 2 {
			continue
		}
		// The first column is often the key that chunks are cut by.
		req.SkipColumns, req.ChunkRows, tried = []string{columns[0].Name, "kit_absent"}, 50, true
		t.same("unknown_columns", call[sdk.ReadPlan](in, abi.OpPlanRead, req).UnknownColumns, []string{"kit_absent"})
		var want [][]string
		for _, row := range s.Rows {
			want = append(want, row[min(1, len(row)):])
		}
		t.sameRows(fmt.Sprintf("%s without %s", s.Table, columns[0].Name), texts(in.read(req, usualBounds)), want)
	}
	if !tried {
		t.skip("no sample has two columns")
	}
}

func readMissingTable(t *trial) {
	_, _, err := try[sdk.ReadPlan](t.readSamples(), abi.OpPlanRead, whole(absentBeside(t.samples()[0].Table)), nil)
	t.refused("planning an absent table", err, sdk.CodeNotFound)
}

func readOneSnapshot(t *trial) {
	t.needs(sdk.RoleWriteRows)
	if t.probe.Info.Wants.File {
		t.skip("the host locks a file against every other writer")
	}
	s := t.scratch()
	s.write(sdk.WriteOptions{}, s.insert("1", "early"))
	leader, joiner := t.open(), t.open()
	readers := []*instance{leader}
	if token := call[sdk.Snapshot](leader, abi.OpBeginSnapshot, sdk.SnapshotRequest{Share: true, Tables: []sdk.TableName{s.shape.Table}}).Token; token != "" {
		call[sdk.Snapshot](joiner, abi.OpBeginSnapshot, sdk.SnapshotRequest{Join: token})
		readers = append(readers, joiner)
	}
	call[none](leader, abi.OpSealSnapshot, nil)
	s.write(sdk.WriteOptions{}, s.insert("2", "late"))
	for i, in := range readers {
		t.sameRows([]string{"the leader's snapshot", "the joined snapshot"}[i], texts(in.read(whole(s.shape.Table), usualBounds)), [][]string{stored("1", "early")})
	}
}
