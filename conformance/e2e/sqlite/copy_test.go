package sqlite_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
	"github.com/caisson-dts/caisson/conformance/internal/rig"
)

const sqliteValues = `
CREATE TABLE v (id INTEGER PRIMARY KEY AUTOINCREMENT, x);
INSERT INTO v (x) VALUES (NULL), (0), (9223372036854775807), (-9223372036854775808), (9007199254740993), (-0.0), (1.0), (0.1),
	(9e999), (-9e999), (5e-324), (1.7976931348623157e308), (''), ('007'), (' 1 '), ('1e3'), ('0x10'), ('NaN'), ('a' || char(0) || 'b'),
	('é😀'), (char(65279) || 'bom'), (CAST(x'ff80' AS TEXT)), (x''), (x'00ff'), (zeroblob(300000));
CREATE TABLE typed (id INTEGER PRIMARY KEY, i INTEGER, r REAL, n DECIMAL(10, 2), t VARCHAR(3), b BLOB, d DATETIME);
INSERT INTO typed SELECT id, x, x, x, x, x, x FROM v;
CREATE TABLE mixed (a, b, c, d);
INSERT INTO mixed SELECT a.x, b.x, c.x, d.x FROM v a, v b, v c, v d WHERE a.id % 6 = 2 + a.id / 20 * 3 AND b.id IN (2, 8, 14, 24) AND c.id IN (2, 8, 14, 24) AND d.id IN (2, 8, 14, 24);
CREATE TABLE "odd ""name" ("a b" TEXT, k INT, x ANY, twice INT AS (k * 2), kept INT AS (k + 1) STORED, PRIMARY KEY (k DESC, "a b")) STRICT, WITHOUT ROWID;
INSERT INTO "odd ""name" SELECT 'k', id, x FROM v;
CREATE TABLE audit (id INT REFERENCES v);
INSERT INTO audit VALUES (1), (1), (999);
CREATE TRIGGER note AFTER INSERT ON v BEGIN INSERT INTO audit VALUES (new.id); END;
CREATE TABLE big (id INTEGER PRIMARY KEY, pad TEXT);
WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 20000) INSERT INTO big SELECT i, hex(i * 7919) FROM n;`

func TestSQLiteCopyKeepsValues(t *testing.T) {
	source := newSQLite(t, sqliteValues)
	for name, settings := range map[string][]string{"plain": nil, "lua": {`processor.lua_code_file = "s.lua"`}} {
		t.Run(name, func(t *testing.T) {
			target := rig.SQLiteFile{T: t, Path: filepath.Join(t.TempDir(), "new.db")}
			dir := harness.NewDir(t).Write("s.lua", "for k, v in pairs(after) do after[k] = v end")
			dir.Task(source.To(target).CopyStructure()).Want(0)
			dir.Task(source.To(target, settings...).CopyRows()).Want(0)
			for _, table := range []string{"v", "typed", "mixed", `"odd ""name"`, "audit", "big", "sqlite_sequence"} {
				target.Want("SELECT * FROM "+table, source.Rows("SELECT * FROM "+table))
			}
			target.Want("SELECT x FROM v WHERE id IN (6, 9, 22, 23)", "real(-0)\nreal(+Inf)\n\"\\xff\\x80\"\nx''")
			target.Want("PRAGMA integrity_check", `"ok"`)
		})
	}
}

func TestSQLiteUTF16(t *testing.T) {
	source := newSQLite(t, "PRAGMA encoding='UTF-16be'; CREATE TABLE t (x); INSERT INTO t VALUES ('é😀'), (''), (x'00'), ('a' || char(0) || 'b')")
	target := newSQLite(t, "PRAGMA encoding='UTF-16le'; CREATE TABLE t (x)")
	harness.Run(t, source.To(target).CopyRows()).Want(0)
	target.Want("SELECT * FROM t", source.Rows("SELECT * FROM t"))
	source.Exec("INSERT INTO t VALUES (CAST(x'd800' AS TEXT))")
	harness.Run(t, source.To(target).CopyRows()).Want(1, "not valid UTF-16")
}

// sqliteCrash returns the files as they would be if their program died now.
func sqliteCrash(t *testing.T, f rig.SQLiteFile, suffix string) rig.SQLiteFile {
	t.Helper()
	left := rig.SQLiteFile{T: t, Path: filepath.Join(t.TempDir(), "left.db")}
	for _, s := range []string{"", suffix} {
		data, err := os.ReadFile(f.Path + s)
		if err == nil {
			err = os.WriteFile(left.Path+s, data, 0o600)
		}
		if err != nil || len(data) == 0 {
			t.Fatalf("copy %d bytes of %s: %v", len(data), f.Path+s, err)
		}
	}
	return left
}

func sqliteFolder(t *testing.T, f rig.SQLiteFile) string {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join(filepath.Dir(f.Path), "*"))
	var all strings.Builder
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		fmt.Fprintf(&all, "%s %x\n", path, data)
	}
	return all.String()
}

func TestSQLiteFileInUse(t *testing.T) {
	const table = "CREATE TABLE t (id INTEGER PRIMARY KEY, v);"
	const one = table + "INSERT INTO t VALUES (1, 'old');"
	const spill = `PRAGMA cache_size=1; BEGIN; UPDATE t SET v = 'uncommitted';
		WITH RECURSIVE n (i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i < 99) INSERT INTO t SELECT i, zeroblob(4000) FROM n`
	for name, sql := range map[string]string{"writer": spill, "idle in WAL mode": "PRAGMA journal_mode=WAL; SELECT * FROM t"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			busy, free := newSQLite(t, one), newSQLite(t, table)
			_, release := busy.Hold(sql)
			defer release()
			harness.Run(t, busy.To(free).CopyRows()).Want(1, "another process is using")
			harness.Run(t, free.To(busy).CopyRows()).Want(1, "another process is using")
		})
	}
	for mode, flags := range map[string][]string{"sandboxed": nil, "in-process": {"--in-process"}} {
		copyRows := func(t *testing.T, from, to rig.SQLiteFile) *harness.Result {
			t.Helper()
			before := sqliteFolder(t, from)
			result := harness.NewDir(t).Write("t.toml", from.To(to).CopyRows()).Run(append([]string{"run", "t.toml"}, flags...)...)
			if sqliteFolder(t, from) != before {
				t.Error("reading changed the source's files")
			}
			return result
		}
		t.Run(mode+" WAL", func(t *testing.T) {
			live := newSQLite(t, "PRAGMA journal_mode=WAL;"+one)
			_, release := live.Hold("UPDATE t SET v = 'committed';" + spill)
			source, target := sqliteCrash(t, live, "-wal"), sqliteCrash(t, live, "-wal")
			release()
			fresh := newSQLite(t, table)
			copyRows(t, source, fresh).Want(0)
			fresh.Want("SELECT * FROM t", `1 "committed"`)
			copyRows(t, newSQLite(t, "PRAGMA journal_mode=WAL;"+table+"INSERT INTO t VALUES (2, 'new')"), target).Want(0)
			target.Want("SELECT * FROM t", "1 \"committed\"\n2 \"new\"")
		})
		t.Run(mode+" hot journal", func(t *testing.T) {
			live := newSQLite(t, one)
			_, release := live.Hold(spill)
			left := sqliteCrash(t, live, "-journal")
			release()
			other := newSQLite(t, table+"INSERT INTO t VALUES (2, 'new')")
			copyRows(t, left, other).Want(1, "hot journal")
			copyRows(t, other, left).Want(0)
			left.Want("SELECT * FROM t", "1 \"old\"\n2 \"new\"")
		})
	}
	t.Run("idle in rollback mode", func(t *testing.T) {
		source, target := newSQLite(t, one), newSQLite(t, table)
		db, release := target.Hold("SELECT * FROM t")
		defer release()
		harness.Run(t, source.To(target).CopyRows()).Want(0)
		if err := db.Exec("UPDATE t SET v = v || '!'"); err != nil {
			t.Fatal(err)
		}
		target.Want("SELECT * FROM t", `1 "old!"`)
	})
}

func TestSQLiteBadInput(t *testing.T) {
	source, target := newSQLite(t, "CREATE TABLE t (x); INSERT INTO t VALUES (1), ('007')"), newSQLite(t, "CREATE TABLE t (x INTEGER)")
	harness.Run(t, source.To(target).CopyRows()).Want(1, "column x", `"007"`)
	target.Want("SELECT * FROM t", "")
	harness.Run(t, source.To(newSQLite(t, "")).CopyRows()).Want(1, "no table main.t")
	text := rig.SQLiteFile{T: t, Path: filepath.Join(harness.NewDir(t).Write("notes", strings.Repeat("not a database\n", 99)).Path, "notes")}
	harness.Run(t, text.To(target).CopyRows()).Want(1, "not a database")
}
