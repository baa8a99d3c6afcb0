package sqlite

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ncruces/go-sqlite3"

	"github.com/caisson-dts/caisson/sdk"
)

// attempt makes a table t, writes one batch, and reads the table with a plain connection.
func attempt(t *testing.T, setup string, opts sdk.WriteOptions, rows ...sdk.Row) (stored string, result sdk.WriteResult, code sdk.Code) {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	path := filepath.Join(t.TempDir(), "t.db")
	db, err := sqlite3.Open(path)
	must(err)
	must(db.Exec("PRAGMA synchronous=OFF;" + setup))
	var out sdk.BatchWriter
	out.Reset(0, 0)
	for i := range rows {
		out.Add(&rows[i])
	}
	buf, err := out.Finish()
	var batch sdk.Batch
	must(errors.Join(err, batch.Reset(buf)))
	instance, err := open(t.Context(), sdk.Config{Endpoint: &sdk.Endpoint{Path: path, Writable: true}})
	must(err)
	if result, err = instance.(sdk.RowWriter).Write(t.Context(), &batch, opts); err != nil {
		t.Log(err)
		code = sdk.AsError(err).Code
	}
	must(instance.Close())
	stmt, _, err := db.Prepare("SELECT group_concat(quote(a) || ':' || quote(b), ' ') FROM (SELECT * FROM t ORDER BY a, b)")
	must(err)
	if stmt.Step() {
		stored = stmt.ColumnText(0)
	}
	must(errors.Join(stmt.Close(), db.Close()))
	return stored, result, code
}

func shapeOf(a, b sdk.Type) *sdk.Shape {
	return &sdk.Shape{Table: sdk.TableName{Schema: "main", Name: "t"}, Columns: []sdk.Column{{Name: "a", Type: a}, {Name: "B", Type: b}}}
}

func cells(texts string) (image []sdk.Cell) {
	for text := range strings.FieldsSeq(texts) {
		cell := sdk.Cell{Data: []byte(text)}
		if kind, ok := map[string]sdk.Kind{"NULL": sdk.Null, "ABSENT": sdk.Absent, "UNCHANGED": sdk.Unchanged}[text]; ok {
			cell = sdk.Cell{Kind: kind}
		}
		image = append(image, cell)
	}
	return image
}

func TestWriteRefusesWhatWouldChange(t *testing.T) {
	const refused = ""
	for _, c := range []struct {
		column      string
		from        sdk.Type
		value, want string
	}{
		{"", sdk.TypeFloat, "NaN", refused},
		{"REAL", sdk.TypeFloat, "-0", refused},
		{"REAL", sdk.TypeInt, "9007199254740993", refused},
		{"REAL", sdk.TypeInt, "9223372036854775807", refused},
		{"REAL", sdk.TypeInt, "5", "5.0"},
		{"INTEGER", sdk.TypeInt, "9223372036854775808", refused},
		{"TEXT", sdk.TypeInt, "9223372036854775808", "'9223372036854775808'"},
		{"TEXT", sdk.TypeFloat, "0.30000000000000004", "'0.30000000000000004'"},
		{"INTEGER", sdk.TypeText, "007", refused},
		{"INTEGER", sdk.TypeText, "+7", refused},
		{"INTEGER", sdk.TypeText, "1e3", refused},
		{"INTEGER", sdk.TypeText, "7", "7"},
		{"INTEGER", sdk.TypeText, "7x", "'7x'"},
		{"NUMERIC", sdk.TypeText, "1.10", refused},
		{"NUMERIC", sdk.TypeDecimal, "12.50", "12.5"},
		{"NUMERIC", sdk.TypeDecimal, "9007199254740993.00", "9007199254740993"},
		{"NUMERIC", sdk.TypeDecimal, "0.12345678901234567890", refused},
		{"INTEGER PRIMARY KEY", sdk.TypeInt, "NULL", refused},
		{"INTEGER PRIMARY KEY", sdk.TypeFloat, "1.5", refused},
		{"NOT NULL ON CONFLICT REPLACE DEFAULT 1", sdk.TypeInt, "NULL", refused},
		{"DEFAULT 3", sdk.TypeInt, "ABSENT", "3"},
		{"", sdk.TypeInt, "UNCHANGED", refused},
	} {
		want, wantCode := "1:"+c.want, sdk.Code("")
		if c.want == refused {
			want, wantCode = "", sdk.CodeData
		}
		row := sdk.Row{Shape: shapeOf(sdk.TypeInt, c.from), Op: sdk.Insert, After: cells("1 " + c.value)}
		if got, _, code := attempt(t, "CREATE TABLE t (a, b "+c.column+")", sdk.WriteOptions{}, row); got != want || code != wantCode {
			t.Errorf("%+v: stored %q, code %q", c, got, code)
		}
	}
}

func TestWriteReplacesAndChanges(t *testing.T) {
	shape := shapeOf(sdk.TypeText, sdk.TypeText)
	insert := func(after string) sdk.Row { return sdk.Row{Shape: shape, Op: sdk.Insert, After: cells(after)} }
	remove := func(before string) sdk.Row { return sdk.Row{Shape: shape, Op: sdk.Delete, Before: cells(before)} }
	update := func(before, after string) sdk.Row {
		return sdk.Row{Shape: shape, Op: sdk.Update, Before: cells(before), After: cells(after)}
	}
	const start = "'k':'x' 'm':'y'"
	for name, c := range map[string]struct {
		table, more string
		keep        bool
		rows        []sdk.Row
		want        string
		replaced    int
		code        sdk.Code
	}{
		"no replace":         {table: "(a PRIMARY KEY ON CONFLICT IGNORE, b)", keep: true, rows: []sdk.Row{insert("n z"), insert("k z")}, want: start, code: sdk.CodeConflict},
		"two keys, two rows": {table: "(a PRIMARY KEY, b UNIQUE) WITHOUT ROWID", rows: []sdk.Row{insert("k y")}, want: "'k':'y'", replaced: 2},
		"default":            {table: "(a UNIQUE, b DEFAULT 'd')", rows: []sdk.Row{insert("k ABSENT")}, want: "'k':'d' 'm':'y'", replaced: 1},
		"by collation":       {table: "(a COLLATE NOCASE PRIMARY KEY, b)", rows: []sdk.Row{insert("K z")}, want: start, code: sdk.CodeConflict},
		"one by collation":   {table: "(a PRIMARY KEY, b COLLATE NOCASE UNIQUE)", rows: []sdk.Row{insert("k Y")}, want: start, code: sdk.CodeConflict},
		"no cascade": {
			table: "(a PRIMARY KEY, b)", more: "CREATE TABLE child (a REFERENCES t ON DELETE RESTRICT); INSERT INTO child VALUES ('k')",
			rows: []sdk.Row{insert("k z")}, want: "'k':'z' 'm':'y'", replaced: 1,
		},
		"foreign key": {
			table: "(a PRIMARY KEY, b)", more: "CREATE TABLE child (a REFERENCES t); INSERT INTO child VALUES ('k')",
			rows: []sdk.Row{remove("k x")}, want: start, code: sdk.CodeData,
		},
		"by key":         {table: "(a PRIMARY KEY, b)", rows: []sdk.Row{update("k stale", "n UNCHANGED"), remove("m ABSENT"), remove("none x")}, want: "'n':'x'"},
		"no key":         {table: "(a COLLATE NOCASE, b)", rows: []sdk.Row{insert("k x"), insert("n NULL"), update("k x", "k z"), remove("M y"), remove("n NULL")}, want: "'k':'x' 'k':'z' 'm':'y'"},
		"NULL in a key":  {table: "(a PRIMARY KEY, b)", rows: []sdk.Row{insert("NULL p"), insert("NULL q"), remove("NULL q")}, want: "NULL:'p' " + start},
		"key not given":  {table: "(a PRIMARY KEY, b)", rows: []sdk.Row{remove("ABSENT x")}, want: start, code: sdk.CodeData},
		"update clashes": {table: "(a PRIMARY KEY ON CONFLICT REPLACE, b)", rows: []sdk.Row{update("k x", "m x")}, want: start, code: sdk.CodeConflict},
	} {
		t.Run(name, func(t *testing.T) {
			setup := "CREATE TABLE t " + c.table + "; INSERT INTO t VALUES ('k', 'x'), ('m', 'y');" + c.more
			got, result, code := attempt(t, setup, sdk.WriteOptions{Replace: !c.keep}, c.rows...)
			if got != c.want || code != c.code || result.Replaced != c.replaced {
				t.Errorf("stored %s, code %q, %+v", got, code, result)
			}
		})
	}
}
