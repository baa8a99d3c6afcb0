package conformance

import (
	"slices"
	"strconv"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
	"github.com/caisson-dts/caisson/sdk/abi"
)

var writeCases = []testCase{
	{"write/round-trip", sdk.RoleWriteRows, "what is written reads back the same, whatever bytes it holds", writeRoundTrip},
	{"write/null-and-empty", sdk.RoleWriteRows, "NULL, the empty value and the spellings of NULL stay distinct", writeNullAndEmpty},
	{"write/absent", sdk.RoleWriteRows, "an absent cell takes the default in an insert; absent and unchanged cells are left alone by an update", writeAbsent},
	{"write/update", sdk.RoleWriteRows, "an update finds its row by the key before it, may change that key, and may find none", writeUpdate},
	{"write/delete", sdk.RoleWriteRows, "a delete removes just its row, and may find none", writeDelete},
	{"write/in-order", sdk.RoleWriteRows, "the rows of a batch are applied in order", writeInOrder},
	{"write/replace", sdk.RoleWriteRows, "with replace, an insert overwrites the row that has its key, and counts it", writeReplace},
	{"write/all-or-nothing", sdk.RoleWriteRows, "a duplicate key is a conflict, and no row of its batch is applied", writeAllOrNothing},
	{"write/no-rounding", sdk.RoleWriteRows, "a value that the target would round is refused as data, naming the column", writeNoRounding},
	{"write/prepare", sdk.RoleWriteRows, "write.prepare tells whether the table is empty and has a key", writePrepare},
	{"write/missing-table", sdk.RoleWriteRows, "an absent table is not_found, when preparing and when writing", writeMissingTable},
	{"write/missing-column", sdk.RoleWriteRows, "a column that the target lacks is not_found, unless its cell is absent", writeMissingColumn},
}

// These stand for the kinds of cell in the rows that cases spell out, as [Null] does.
const (
	absent    = "\x00absent"
	unchanged = "\x00unchanged"
)

// scratch is the fixture's table for writing. It has one instance open at a time, as a file allows.
type scratch struct {
	*trial
	shape *sdk.Shape
	in    *instance
}

func itemShape(table sdk.TableName) *sdk.Shape {
	return &sdk.Shape{Table: table, Key: []int{0}, Columns: []sdk.Column{
		{Name: "id", Type: sdk.TypeInt, Size: 64, NotNull: true}, {Name: "label", Type: sdk.TypeText},
		{Name: "data", Type: sdk.TypeBytes}, {Name: "amount", Type: sdk.TypeDecimal},
	}}
}

// scratch returns the table, emptied.
func (t *trial) scratch() *scratch {
	if t.Fixture.Scratch.Name == "" {
		t.skip("the fixture has no scratch table")
	}
	s := &scratch{trial: t, shape: itemShape(t.Fixture.Scratch)}
	if t.Fixture.Clear != "" {
		t.needs(sdk.RoleDDL)
		s.writer().apply(t.Fixture.Clear)
		return s
	}
	for _, row := range s.rows() {
		s.write(sdk.WriteOptions{}, s.change(sdk.Delete, row, nil))
	}
	return s
}

func (s *scratch) writer() *instance {
	if s.in == nil {
		s.in = s.open()
	}
	return s.in
}

// stored completes a row of the table with NULLs.
func stored(cells ...string) []string {
	return append(cells[:len(cells):len(cells)], slices.Repeat([]string{Null}, 4-len(cells))...)
}

func image(row []string) []sdk.Cell {
	var cells []sdk.Cell
	for _, text := range row {
		if kind, ok := map[string]sdk.Kind{Null: sdk.Null, absent: sdk.Absent, unchanged: sdk.Unchanged}[text]; ok {
			cells = append(cells, sdk.Cell{Kind: kind})
		} else {
			cells = append(cells, sdk.Cell{Data: []byte(text)})
		}
	}
	return cells
}

func (s *scratch) insert(cells ...string) sdk.Row { return s.change(sdk.Insert, nil, stored(cells...)) }

func (s *scratch) change(op sdk.Op, before, after []string) sdk.Row {
	return sdk.Row{Shape: s.shape, Op: op, Before: image(before), After: image(after)}
}

func (s *scratch) tryWrite(opts sdk.WriteOptions, rows ...sdk.Row) (sdk.WriteResult, error) {
	result, _, err := try[sdk.WriteResult](s.writer(), abi.OpWrite, opts, s.batch(rows...))
	if err == nil && result.Rows != len(rows) {
		s.failf("a batch of %d rows was reported as %d", len(rows), result.Rows)
	}
	return result, err
}

func (s *scratch) write(opts sdk.WriteOptions, rows ...sdk.Row) sdk.WriteResult {
	result, err := s.tryWrite(opts, rows...)
	s.must(string(abi.OpWrite), err)
	return result
}

// rows reads the table on a new instance, which sees only what was committed.
func (s *scratch) rows() [][]string {
	s.needs(sdk.RoleReadRows)
	if s.in != nil {
		s.must("close", s.in.close())
		s.in = nil
	}
	in := s.snapshot(s.shape.Table)
	rows := texts(in.read(whole(s.shape.Table), usualBounds))
	s.must("close", in.close())
	return rows
}

func (s *scratch) holds(want ...[]string) { s.sameRows(s.shape.Table.String(), s.rows(), want) }

// roundTrip inserts the rows, and expects them back.
func (s *scratch) roundTrip(want ...[]string) {
	var rows []sdk.Row
	for _, row := range want {
		rows = append(rows, s.insert(row...))
	}
	s.write(sdk.WriteOptions{}, rows...)
	s.holds(want...)
}

func writeRoundTrip(t *trial) {
	everyByte := make([]byte, 256)
	for i := range everyByte {
		everyByte[i] = byte(i)
	}
	t.scratch().roundTrip(
		stored("-9223372036854775808", "tab\t line\n return\r back\\slash", string(everyByte), "-12345678.91"),
		stored("9223372036854775807", `'); -- "q" `+"`b`"+` $1 ? %s`, `\x41`, "0.01"),
		stored("9007199254740993", "é 漢字 😀 \u2028", "\x00\x00"),
		stored("0", "  spaces  ", "\n\\.\n"),
		stored("1", strings.Repeat("long ", 10_000), strings.Repeat("\xff", 50_000)),
	)
}

func writeNullAndEmpty(t *trial) {
	t.scratch().roundTrip(stored("1", Null, Null), stored("2", "", ""), stored("3", "NULL", "NULL"), stored("4", `\N`, `\N`))
}

func writeAbsent(t *trial) {
	s := t.scratch()
	s.write(sdk.WriteOptions{}, s.insert("1", absent, "a"), s.insert("2", Null, "b"), s.insert("3", "kept", "c"))
	s.write(sdk.WriteOptions{}, s.change(sdk.Update, []string{"3", absent, absent, absent}, []string{"3", absent, unchanged, "1.25"}))
	s.holds(stored("1", "unset", "a"), stored("2", Null, "b"), stored("3", "kept", "c", "1.25"))
}

func writeUpdate(t *trial) {
	s := t.scratch()
	s.write(sdk.WriteOptions{}, s.insert("1", "a", "x"), s.insert("2", "b"), s.insert("3", "c"))
	s.write(sdk.WriteOptions{},
		s.change(sdk.Update, stored("1", "stale"), stored("1", "A")),
		s.change(sdk.Update, stored("2", "b"), stored("20", "b")),
		s.change(sdk.Update, stored("9", "c"), stored("9", "none")))
	s.holds(stored("1", "A"), stored("20", "b"), stored("3", "c"))
}

func writeDelete(t *trial) {
	s := t.scratch()
	s.write(sdk.WriteOptions{}, s.insert("1", "a"), s.insert("2", "a"))
	s.write(sdk.WriteOptions{}, s.change(sdk.Delete, stored("1", "stale"), nil), s.change(sdk.Delete, stored("9", "a"), nil))
	s.holds(stored("2", "a"))
}

func writeInOrder(t *trial) {
	s := t.scratch()
	s.write(sdk.WriteOptions{},
		s.insert("1", "first"), s.change(sdk.Delete, stored("1", "first"), nil), s.insert("1", "second"),
		s.change(sdk.Update, stored("1", "second"), stored("2", "moved")), s.insert("1", "third"))
	s.holds(stored("1", "third"), stored("2", "moved"))
}

func writeReplace(t *trial) {
	s := t.scratch()
	s.write(sdk.WriteOptions{}, s.insert("1", "old", "x"), s.insert("2", "other"))
	result := s.write(sdk.WriteOptions{Replace: true}, s.insert("1", "new"), s.insert("3", "added"))
	s.holds(stored("1", "new"), stored("2", "other"), stored("3", "added"))
	t.same("the count of replaced rows", result.Replaced, 1)
}

func writeAllOrNothing(t *trial) {
	s := t.scratch()
	s.write(sdk.WriteOptions{}, s.insert("1", "old"))
	var rows []sdk.Row
	for id := 2; id < 2000; id++ {
		rows = append(rows, s.insert(strconv.Itoa(id), "new"))
	}
	_, err := s.tryWrite(sdk.WriteOptions{}, append(rows, s.insert("1", "clash"))...)
	t.refused("inserting a duplicate key", err, sdk.CodeConflict)
	s.holds(stored("1", "old"))
}

func writeNoRounding(t *trial) {
	s, row := t.scratch(), stored("1", "a", Null, "1.005")
	_, err := s.tryWrite(sdk.WriteOptions{}, s.insert(row...))
	if err == nil {
		s.holds(row)
		return
	}
	if t.refused("writing 1.005 with two places", err, sdk.CodeData); !strings.Contains(err.Error(), "amount") {
		t.failf("the error does not name the column amount: %v", err)
	}
	s.holds()
}

func writePrepare(t *trial) {
	s := t.scratch()
	for _, empty := range []bool{true, false} {
		if !empty {
			s.write(sdk.WriteOptions{}, s.insert("1"))
		}
		plan := call[sdk.WritePlan](s.writer(), abi.OpPrepareWrite, sdk.PrepareRequest{Shape: *s.shape, Formats: []string{"kit-unknown"}})
		if plan.Empty != empty || plan.Keyless || plan.Format != "" {
			t.failf("the plan is %+v; want empty to be %t, a key, and no format", plan, empty)
		}
	}
}

// notFound expects the shape of s to be refused, with a message that names what is absent.
func (s *scratch) notFound(row []string) {
	_, _, prepareErr := try[sdk.WritePlan](s.writer(), abi.OpPrepareWrite, sdk.PrepareRequest{Shape: *s.shape}, nil)
	s.refused("preparing", prepareErr, sdk.CodeNotFound)
	_, writeErr := s.tryWrite(sdk.WriteOptions{}, s.change(sdk.Insert, nil, row))
	s.refused("writing", writeErr, sdk.CodeNotFound)
	for _, err := range []error{prepareErr, writeErr} {
		if !strings.Contains(err.Error(), "kit_absent") {
			s.failf("the error does not name kit_absent: %v", err)
		}
	}
}

func writeMissingTable(t *trial) {
	s := t.scratch()
	s.shape = itemShape(absentBeside(s.shape.Table))
	s.notFound(stored("1"))
}

func writeMissingColumn(t *trial) {
	s := t.scratch()
	s.shape = itemShape(s.shape.Table)
	s.shape.Columns = append(s.shape.Columns, sdk.Column{Name: "kit_absent", Type: sdk.TypeText})
	s.notFound(append(stored("1"), "lost"))
	s.write(sdk.WriteOptions{}, s.change(sdk.Insert, nil, append(stored("2"), absent)))
	s.holds(stored("2"))
}
