package sqlite_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
	"github.com/caisson-dts/caisson/conformance/internal/rig"
)

// sqliteRepaired checks, expects these keys in diff.log, runs the repairs and checks clean.
func sqliteRepaired(t *testing.T, task harness.Task, target rig.SQLiteFile, different ...string) {
	t.Helper()
	check := harness.Run(t, task.CheckStructure()).Want(3)
	got := check.Keys("diff.log")
	slices.Sort(got)
	if slices.Sort(different); !slices.Equal(got, different) {
		t.Errorf("want differences in %v, got %s", different, check)
	}
	for _, log := range []string{"sql.log", "review.sql"} {
		if err := target.Script(check.Log(log)); err != nil {
			t.Fatalf("%v\n%s", err, check.Log(log))
		}
	}
	harness.Run(t, task.CheckStructure()).Want(0)
	target.Want("PRAGMA integrity_check", `"ok"`)
}

func TestSQLiteSpellingIsNoDifference(t *testing.T) {
	source := newSQLite(t, `
		CREATE TABLE Items (id INTEGER PRIMARY KEY, key VARCHAR(10) NOT NULL DEFAULT 'x' UNIQUE COLLATE NOCASE,
			n INT DEFAULT (0) CHECK (n>=0), up INT REFERENCES Items(id) ON UPDATE NO ACTION ON DELETE CASCADE, g AS (n+1));
		CREATE INDEX i ON Items(key ASC, n+1 DESC) WHERE n != 3;
		CREATE VIEW v AS SELECT key, count(*) AS total FROM Items GROUP BY key;
		CREATE TRIGGER g AFTER UPDATE OF n ON Items BEGIN DELETE FROM Items WHERE up=new.id; END`)
	target := newSQLite(t, "create table if not exists [items] ( -- a comment\r\n"+
		"`id` integer, \"key\" varchar ( 10 ) collate nocase default \"x\" not null, n int null default 0, 'up' int, g generated always as (\"N\" + 1) virtual,"+
		`primary key (id), unique ("key") check ( [n] >= 0 ), foreign key (up) references "items" ("id") on delete cascade);
		create index main.i on "items" ("key", n + 1 desc) where /* why */ "n" <> 3;
		create view "v" as select "key", COUNT( * ) as "total" from "items" group by [key];
		create trigger "g" after update of "n" on "items" begin
			delete from "items" where "up" = NEW."id";
		end`)
	harness.Run(t, source.To(target).CheckStructure()).Want(0, "4 checked")
}

func TestSQLiteFindsAndRepairsEachDifference(t *testing.T) {
	var want, have, keys, tables []string
	for i, pair := range [][2]string{
		{"(a INT, b TEXT)", "(a INT, b BLOB)"},
		{"(a INT, b NOT NULL)", "(a INT, b)"},
		{"(a, b NOT NULL ON CONFLICT IGNORE)", "(a, b NOT NULL)"},
		{"(a, b DEFAULT 'A')", "(a, b DEFAULT 'a')"},
		{"(a, b DEFAULT A)", "(a, b DEFAULT a)"},
		{"(a, b DEFAULT 'x  y')", "(a, b DEFAULT 'x y')"},
		{"(a, b DEFAULT -1)", "(a, b DEFAULT 1)"},
		{`(a, b DEFAULT "null")`, "(a, b DEFAULT null)"},
		{`(a, b CHECK (b <> "Q"))`, `(a, b CHECK (b <> "q"))`},
		{"(a, b CONSTRAINT one CHECK (a > 0))", "(a, b CONSTRAINT two CHECK (a > 0))"},
		{"(a, b COLLATE NOCASE)", "(a, b)"},
		{"(a, b, PRIMARY KEY (a, b))", "(a, b, PRIMARY KEY (b, a))"},
		{"(a INTEGER, b, PRIMARY KEY (a DESC))", "(a INTEGER PRIMARY KEY DESC, b)"},
		{"(a INTEGER PRIMARY KEY AUTOINCREMENT, b)", "(a INTEGER PRIMARY KEY, b)"},
		{"(a PRIMARY KEY, b) WITHOUT ROWID", "(a PRIMARY KEY, b)"},
		{"(a INT, b TEXT) STRICT", "(a INT, b TEXT)"},
		{"(a UNIQUE, b)", "(a UNIQUE ON CONFLICT REPLACE, b)"},
		{"(a REFERENCES p ON DELETE SET NULL, b)", "(a REFERENCES p ON DELETE SET DEFAULT, b)"},
		{"(a REFERENCES p DEFERRABLE INITIALLY DEFERRED, b)", "(a REFERENCES p, b)"},
		{"(a, b, c AS (a + 1))", "(a, b, c AS (a + 2))"},
		{"(a, b, c AS (a) STORED)", "(a, b, c AS (a))"},
		{"(a, b)", "(b, a)"},
		{"(a, b)", "(a, b, c)"},
		{"(a, b, c DEFAULT CURRENT_DATE)", "(a, b)"},
		{"(a, b, c UNIQUE)", "(a, b)"},
		{"(a, b, c INT NOT NULL DEFAULT 5 CHECK (c > 0), d REFERENCES p)", "(a, b)"},
	} {
		name := fmt.Sprint("t", i)
		want = append(want, "CREATE TABLE "+name+pair[0])
		have = append(have, "CREATE TABLE "+name+pair[1], "INSERT INTO "+name+" (a, b) VALUES (7, 'row')")
		keys, tables = append(keys, "table.main."+name), append(tables, name)
	}
	const both = `; CREATE INDEX stays ON t0 (a); CREATE TRIGGER stays AFTER DELETE ON t0 BEGIN SELECT 1; END;`
	const onView = `CREATE TRIGGER instead INSTEAD OF DELETE ON v BEGIN SELECT 1; END;`
	source := newSQLite(t, strings.Join(want, ";")+both+`CREATE INDEX changed ON t0 (a) WHERE b = 'A'; CREATE INDEX missing ON t23 (c);
		CREATE VIEW v AS SELECT 'A' FROM t0; CREATE VIEW a_first AS SELECT * FROM v; CREATE INDEX moved ON t1 (a);
		CREATE TABLE counted (id INTEGER PRIMARY KEY AUTOINCREMENT, x INT);
		CREATE TRIGGER g BEFORE INSERT ON t1 BEGIN SELECT RAISE(ABORT, 'No'); END;`+onView)
	target := newSQLite(t, strings.Join(have, ";")+both+`CREATE INDEX changed ON t0 (a) WHERE b = 'a'; CREATE INDEX extra ON t22 (c);
		CREATE VIEW v AS SELECT 'a' FROM t0; CREATE TABLE extra_table (x); CREATE INDEX moved ON t2 (a);
		CREATE TABLE counted (id INTEGER PRIMARY KEY AUTOINCREMENT, x); INSERT INTO counted VALUES (50, 1); DELETE FROM counted;
		CREATE TRIGGER g BEFORE INSERT ON t1 BEGIN SELECT RAISE(ABORT, 'no'); END;`+onView)
	sqliteRepaired(t, source.To(target), target, append(keys, "index.main.t0.changed", "index.main.t22.extra", "index.main.t2.moved",
		"view.main.v", "table.main.extra_table", "table.main.counted", "trigger.main.t1.g")...)
	for _, name := range tables {
		target.Want("SELECT a, b FROM "+name, `7 "row"`)
	}
	target.Want("SELECT seq FROM sqlite_sequence WHERE name = 'counted'", "50")
	const shape = `SELECT s.type, s.name, s.tbl_name, c.* FROM sqlite_schema s LEFT JOIN pragma_table_xinfo(s.name) c ORDER BY 1, 2, c.cid`
	target.Want(shape, source.Rows(shape))
}

func TestSQLiteFailedRebuildKeepsTheRows(t *testing.T) {
	source := newSQLite(t, "CREATE TABLE t (a NOT NULL ON CONFLICT IGNORE)")
	target := newSQLite(t, "CREATE TABLE t (a); INSERT INTO t VALUES (1), (NULL)")
	if err := target.Script(harness.Run(t, source.To(target).CheckStructure()).Want(3).Log("review.sql")); err == nil {
		t.Error("the rebuild accepted a NULL")
	}
	target.Want("SELECT * FROM t", "1\nNULL")
}

func TestSQLiteRoutesDefinitions(t *testing.T) {
	source := newSQLite(t, `
		CREATE TABLE a (id INTEGER PRIMARY KEY, a TEXT CHECK (a.a <> 'a'));
		CREATE TABLE b (a INT REFERENCES a (id));
		CREATE INDEX i ON a (a);
		CREATE VIEW v AS SELECT a.a, 'a' AS s FROM b, main.a WHERE a.id IN (SELECT id FROM a x);
		CREATE TRIGGER g AFTER INSERT ON b BEGIN INSERT INTO a (id, a) VALUES (new.a, 'x'); UPDATE OR FAIL a SET a = a || 'y'; END`)
	target := newSQLite(t, "")
	task := source.To(target, `router.tb_map = "main.a:main.z"`)
	harness.Run(t, task.CopyStructure()).Want(0)
	harness.Run(t, task.CheckStructure()).Want(0)
	target.Exec("INSERT INTO b VALUES (4)")
	target.Want("SELECT * FROM v", `"xy" "a"`)
	target.Want(`SELECT "table" FROM pragma_foreign_key_list('b') UNION ALL SELECT tbl_name FROM sqlite_schema WHERE name = 'i'`, "\"z\"\n\"z\"")
}

func TestSQLiteVirtualTableIsNeverConsistent(t *testing.T) {
	// The driver has no FTS5, so the entry is written as a program that has it would leave it.
	source := newSQLite(t, `CREATE TABLE t (x); CREATE TABLE docs_data (id INTEGER PRIMARY KEY, block BLOB); PRAGMA writable_schema=ON;
		INSERT INTO sqlite_schema VALUES ('table', 'docs', 'docs', 0, 'CREATE VIRTUAL TABLE docs USING fts5(body)')`)
	target := newSQLite(t, "")
	harness.Run(t, source.To(target).CopyStructure()).Want(0, "not copied", "table.main.docs")
	target.Want("SELECT name FROM sqlite_schema", `"t"`)
	harness.Run(t, source.To(target).CheckStructure()).Want(1, "could not be compared")
	harness.Run(t, source.To(target).CopyRows()).Want(1, "virtual table")
	harness.Run(t, source.To(target, `filter.ignore_tbs = "main.docs*"`).CheckStructure()).Want(0)
}
