package mysql_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/caisson-dts/caisson/conformance/internal/rig"
	"github.com/caisson-dts/caisson/conformance/internal/servers"
	"github.com/caisson-dts/caisson/plugins/mysql"
	"github.com/caisson-dts/caisson/sdk"
)

func openMySQL(t *testing.T, s *servers.Server) sdk.Instance {
	t.Helper()
	instance, err := mysql.Plugin().Open(t.Context(), sdk.Config{
		Host: rig.PlainHost{}, Endpoint: &sdk.Endpoint{Host: s.Host, Port: s.Port, User: s.User, Password: s.Password},
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = instance.Close() })
	return instance
}

func writeMySQL(t *testing.T, db *servers.Database, opts sdk.WriteOptions, rows ...sdk.Row) (sdk.WriteResult, error) {
	t.Helper()
	var out sdk.BatchWriter
	out.Reset(0, 0)
	for i := range rows {
		out.Add(&rows[i])
	}
	var batch sdk.Batch
	if data, err := out.Finish(); err != nil || batch.Reset(data) != nil {
		t.Fatalf("the test's batch is malformed: %v", err)
	}
	return openMySQL(t, db.Server).(sdk.RowWriter).Write(t.Context(), &batch, opts)
}

func mysqlShape(db *servers.Database, table string, columns ...string) *sdk.Shape {
	shape := &sdk.Shape{Table: sdk.TableName{Schema: db.Name, Name: table}}
	for _, name := range columns {
		shape.Columns = append(shape.Columns, sdk.Column{Name: name, Type: sdk.TypeText})
	}
	return shape
}

func mysqlCells(texts ...string) []sdk.Cell {
	kinds := map[string]sdk.Kind{"<null>": sdk.Null, "<absent>": sdk.Absent, "<unchanged>": sdk.Unchanged}
	cells := make([]sdk.Cell, len(texts))
	for i, text := range texts {
		if cells[i].Kind = kinds[text]; cells[i].Kind == sdk.Value {
			cells[i] = sdk.Cell{Kind: sdk.Text, Data: []byte(text)}
		}
	}
	return cells
}

func wantMySQLRows(t *testing.T, db *servers.Database, query string, want ...string) {
	t.Helper()
	var got []string
	for _, row := range db.Rows(t, query) {
		got = append(got, strings.Join(row, " "))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", query, diff)
	}
}

func TestMySQLWritesChanges(t *testing.T) {
	db := servers.Target(t, servers.MySQL).NewDatabase(t)
	db.Exec(t, "CREATE TABLE t (id int AUTO_INCREMENT PRIMARY KEY, s varchar(9) DEFAULT 'dflt', n int DEFAULT 5, "+
		"at datetime DEFAULT '2000-01-01' ON UPDATE CURRENT_TIMESTAMP)",
		"CREATE TABLE bag (s varchar(9))", "INSERT INTO bag VALUES ('X'), ('x '), ('x'), ('x'), (NULL)")
	full, short, bag := mysqlShape(db, "t", "id", "S", "n", "nowhere"), mysqlShape(db, "t", "n"), mysqlShape(db, "bag", "s")
	result, err := writeMySQL(t, db, sdk.WriteOptions{},
		sdk.Row{Shape: full, Op: sdk.Insert, After: mysqlCells("1", "<null>", "<absent>", "<absent>")},
		sdk.Row{Shape: full, Op: sdk.Insert, After: mysqlCells("2", "big", "7", "<absent>")},
		sdk.Row{Shape: short, Op: sdk.Insert, After: mysqlCells("8")},
		sdk.Row{Shape: full, Op: sdk.Update, Before: mysqlCells("2", "<absent>", "<absent>", "<absent>"), After: mysqlCells("20", "<unchanged>", "9", "<absent>")},
		sdk.Row{Shape: full, Op: sdk.Delete, Before: mysqlCells("99", "<absent>", "<absent>", "<absent>")},
		sdk.Row{Shape: bag, Op: sdk.Delete, Before: mysqlCells("x")},
		sdk.Row{Shape: bag, Op: sdk.Update, Before: mysqlCells("<null>"), After: mysqlCells("y")},
	)
	if err != nil || result.Rows != 7 {
		t.Fatalf("got %+v, %v", result, err)
	}
	wantMySQLRows(t, db, "SELECT id, s, n, YEAR(at) FROM t ORDER BY id", "1 <NULL> 5 2000", "3 dflt 8 2000", "20 big 9 2000")
	wantMySQLRows(t, db, "SELECT s FROM bag", "X", "x ", "x", "y")

	for code, bad := range map[sdk.Code][]string{
		sdk.CodeData:     {"31", "a", "1.5", "<absent>"},
		sdk.CodeNotFound: {"31", "a", "1", "x"},
		sdk.CodeConflict: {"30", "a", "1", "<absent>"},
	} {
		_, err := writeMySQL(t, db, sdk.WriteOptions{},
			sdk.Row{Shape: bag, Op: sdk.Delete, Before: mysqlCells("y")},
			sdk.Row{Shape: full, Op: sdk.Insert, After: mysqlCells("30", "a", "1", "<absent>")},
			sdk.Row{Shape: full, Op: sdk.Insert, After: mysqlCells(bad...)})
		if err == nil || sdk.AsError(err).Code != code {
			t.Errorf("row %q: got %v, want %s", bad, err, code)
		}
	}
	wantMySQLRows(t, db, "SELECT COUNT(*) FROM t UNION ALL SELECT COUNT(*) FROM bag", "3", "4")
}

func TestMySQLReplace(t *testing.T) {
	for _, c := range []struct {
		name, engine string
		skipKeys     bool
	}{{"with foreign keys", "InnoDB", false}, {"without", "InnoDB", true}, {"with no rollback", "MyISAM", true}} {
		t.Run(c.name, func(t *testing.T) {
			db := servers.Target(t, servers.MySQL).NewDatabase(t)
			db.Exec(t, "CREATE TABLE t (id int PRIMARY KEY, u varchar(9) UNIQUE, rest int) ENGINE="+c.engine,
				"CREATE TABLE child (id int, FOREIGN KEY (id) REFERENCES t (id) ON DELETE CASCADE) ENGINE="+c.engine,
				"INSERT INTO t VALUES (1, 'a', 1), (2, 'b', 2)", "INSERT INTO child VALUES (1)")
			shape := mysqlShape(db, "t", "id", "u")
			rows := []sdk.Row{{Shape: shape, Op: sdk.Insert, After: mysqlCells("1", "b")}}
			for i := range 20 {
				rows = append(rows, sdk.Row{Shape: shape, Op: sdk.Insert, After: mysqlCells("3", strconv.Itoa(i))})
			}
			opts := sdk.WriteOptions{Replace: true, SkipForeignKeys: c.skipKeys}
			result, err := writeMySQL(t, db, opts, rows...)
			if err != nil || c.engine == "InnoDB" && result.Replaced != 21 {
				t.Fatalf("got %+v, %v", result, err)
			}
			if _, err := writeMySQL(t, db, opts, sdk.Row{Shape: shape, Op: sdk.Insert, After: mysqlCells("4", "B")}); err == nil || sdk.AsError(err).Code != sdk.CodeConflict {
				t.Errorf("'B' over 'b': got %v, want a conflict", err)
			}
			wantMySQLRows(t, db, "SELECT * FROM t ORDER BY id", "1 b <NULL>", "3 19 <NULL>")
			wantMySQLRows(t, db, "SELECT * FROM child", "1")
		})
	}
}

// Deleting the rows that were read shows that every type's form finds its own row.
func TestMySQLFindsRowsByAnyValue(t *testing.T) {
	db := servers.Target(t, servers.MySQL).NewDatabase(t)
	db.Exec(t, rig.MySQLLax)
	rig.FillMySQLValues(t, db)
	reader := openMySQL(t, db.Server).(sdk.RowReader)
	if _, err := reader.BeginSnapshot(t.Context(), sdk.SnapshotRequest{}); err != nil {
		t.Fatal(err)
	}
	forms := map[string][]string{}
	for _, table := range rig.MySQLTables(t, db) {
		selection := sdk.Selection{Table: sdk.TableName{Schema: db.Name, Name: table}, SkipColumns: []string{"id"}}
		var deletes []sdk.Row
		for batch := readMySQL(t, reader, selection); batch.Next(); {
			row := batch.Row()
			deletes = append(deletes, sdk.Row{Shape: row.Shape, Op: sdk.Delete, Before: append([]sdk.Cell{}, row.After...)})
			native := row.Shape.Columns[0].Native + " " + row.Shape.Columns[0].Charset
			forms[native] = append(forms[native], string(row.After[0].Data))
		}
		if _, err := writeMySQL(t, db, sdk.WriteOptions{}, deletes...); err != nil {
			t.Errorf("%s: %v", table, err)
		}
		wantMySQLRows(t, db, "SELECT * FROM "+table)
	}
	for native, want := range map[string][]string{
		"bit(64) ":                        {"18446744073709551615", "0"},
		"year ":                           {"0", "1901"},
		"float ":                          {"8388609", "8388610", "3.4028235e+38", "1e-45", "0.1"},
		"int(6) unsigned zerofill ":       {"0", "42"},
		"decimal(6,2) unsigned zerofill ": {"0.50", "12.50"},
		"time(6) ":                        {"-00:00:00.5", "700:00:00", "-838:59:59", "00:00:10"},
		"timestamp(3) ":                   {"2021-11-07 05:30:00.5", "2021-11-07 06:30:00.5", "0000-00-00 00:00:00"},
		"varchar(9) latin1":               {"€", "\u0081\u008d\u008f\u0090\u009déÿ"},
		"varchar(9) cp932":                {"\x87\x90", "≒"},
	} {
		if diff := cmp.Diff(want, forms[native][:min(len(want), len(forms[native]))]); diff != "" {
			t.Errorf("the form of %s (-want +got):\n%s", native, diff)
		}
	}
}

func TestMySQLTruncatedTableIsNotAnEmptyOne(t *testing.T) {
	for _, flavour := range []servers.Flavour{servers.MySQL, servers.MariaDB} {
		db := servers.Source(t, flavour).NewDatabase(t)
		db.Exec(t, "CREATE TABLE t (id int PRIMARY KEY)", "INSERT INTO t VALUES (1)")
		reader := openMySQL(t, db.Server).(sdk.RowReader)
		if _, err := reader.BeginSnapshot(t.Context(), sdk.SnapshotRequest{}); err != nil {
			t.Fatal(err)
		}
		db.Exec(t, "TRUNCATE t")
		selection := sdk.Selection{Table: sdk.TableName{Schema: db.Name, Name: "t"}}
		plan, err := reader.PlanRead(t.Context(), sdk.PlanRequest{Selection: selection})
		var cursor sdk.Cursor
		if err == nil {
			cursor, err = reader.Read(t.Context(), sdk.ReadRequest{Selection: selection, Shape: plan.Shape, Chunk: plan.Chunks[0]})
		}
		if err == nil {
			var out sdk.BatchWriter
			out.Reset(0, 0)
			_, err = cursor.Next(t.Context(), &out)
		}
		if err == nil || !strings.Contains(err.Error(), "truncated after the snapshot") {
			t.Errorf("%s: got %v", flavour, err)
		}
	}
}

func readMySQL(t *testing.T, reader sdk.RowReader, selection sdk.Selection) *sdk.Batch {
	t.Helper()
	plan, err := reader.PlanRead(t.Context(), sdk.PlanRequest{Selection: selection})
	if err != nil {
		t.Fatal(err)
	}
	cursor, err := reader.Read(t.Context(), sdk.ReadRequest{Selection: selection, Shape: plan.Shape, Chunk: plan.Chunks[0]})
	if err != nil {
		t.Fatal(err)
	}
	var out sdk.BatchWriter
	out.Reset(0, 0)
	if done, err := cursor.Next(t.Context(), &out); err != nil || !done {
		t.Fatalf("read %s: done %t, %v", selection.Table, done, err)
	}
	var batch sdk.Batch
	if data, err := out.Finish(); err != nil || batch.Reset(data) != nil {
		t.Fatalf("the batch is malformed: %v", err)
	}
	return &batch
}
