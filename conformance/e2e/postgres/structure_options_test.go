package postgres_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
	"github.com/caisson-dts/caisson/conformance/internal/rig"
)

func TestCheckCommandAndItsOptions(t *testing.T) {
	rig.EachEngine(t, func(t *testing.T, p rig.EnginePair) {
		comment := map[bool]string{true: "COMMENT ON COLUMN t.a IS '%s'", false: "ALTER TABLE t MODIFY a int COMMENT '%s'"}[p.Schema == "public"]
		p.From.Exec(t, "CREATE TABLE t (a int, b varchar(20), c int)", fmt.Sprintf(comment, "new"), "CREATE INDEX only_here ON t (c)")
		p.To.Exec(t, "CREATE TABLE t (b varchar(10), a int)", fmt.Sprintf(comment, "old"), "CREATE INDEX own ON t (a)")
		dir := rig.QuickDir(t)
		check := func(flags ...string) *harness.Result {
			return dir.Run(append([]string{"check", "--from", p.From.URL(), "--to", p.To.URL(), "--ignore-kind", "rbac"}, flags...)...)
		}
		check().Want(3, "different: table."+p.Schema+".t", "(20), target ", "c: missing in the target", "order: source a, b, target b, a",
			"source new, target old", "only in the target: index."+p.Schema+".t.own", "NOT consistent")
		check("--table", p.Schema+".absent").Want(2, "--table: the source has no table")

		p.To.Exec(t, "CREATE TABLE spare (a int)")
		check("--ignore-table", p.Schema+".spare", "--ignore-kind", "triggers").Want(3, "triggers matches no object")
		if strings.Contains(dir.Log("diff.log"), "spare") {
			t.Errorf("an ignored table is reported: %s", dir.Log("diff.log"))
		}
		p.To.Exec(t, "DROP TABLE spare")

		lenient := []string{"--ignore-column-order", "--ignore-comments", "--ignore-kind", "index"}
		check(lenient...).Want(3, "0 missing, 1 different")
		if dir.Has("logs/check/review.sql") {
			t.Fatalf("what is ignored is repaired:\n%s", dir.Log("review.sql"))
		}
		p.Client(t, dir.Log("sql.log"))
		check(lenient...).Want(0)
		check(lenient[1:]...).Want(3, "order:")
		check(lenient[0], lenient[2], lenient[3]).Want(3, "source new, target old")
		check(lenient[:2]...).Want(3, "1 missing, 1 different")
	})
}

func TestCheckReadsTheTargetAgain(t *testing.T) {
	rig.EachEngine(t, func(t *testing.T, p rig.EnginePair) {
		p.From.Exec(t, "CREATE TABLE t (a int)")
		rig.Quickly(t, p.Task.With("checker.recheck_count = 2").CheckStructure()).Want(3, "1 missing")
		dir := rig.QuickDir(t).Write("task.toml", p.Task.With("checker.recheck_count = 50", "checker.recheck_interval_secs = 1").CheckStructure())
		run := dir.Start("run", "task.toml")
		run.Await("reading the target again")
		p.From.Exec(t, "CREATE TABLE later (a int)") // the source is read once
		p.To.Exec(t, "CREATE TABLE t (a int)")
		if run.Wait().Want(0); dir.Has("logs/check/miss.log") {
			t.Errorf("an earlier result is logged: %s", dir.Log("miss.log"))
		}
	})
}

func TestCapsCutFilesAndNotCounts(t *testing.T) {
	p := rig.NewPGPair(t, `DO $$ BEGIN FOR i IN 1..1005 LOOP EXECUTE format('CREATE TABLE t%s ()', i); END LOOP; END $$`)
	for _, c := range []struct {
		setting     string
		misses, sql int
		truncated   string
	}{
		{"", 1000, 1005, `["miss.log"]`},
		{"checker_output.check_log_max_rows = 3", 3, 3, `["miss.log","sql.log"]`},
		{`checker_output.check_log_file_size = "100b"`, 1, 2, `["miss.log","sql.log"]`},
	} {
		run := rig.Quickly(t, p.Task.With(c.setting).CheckStructure()).Want(3)
		rig.WantEqual(t, "lines with "+c.setting, []int{c.misses, c.sql}, []int{len(run.Keys("miss.log")), strings.Count(run.Log("sql.log"), "\n")})
		for _, text := range []string{`"miss_count":1005,`, `"sql_count":1005,`, `"truncated":` + c.truncated} {
			if !strings.Contains(run.Log("summary.log"), text) {
				t.Errorf("with %s the summary lacks %s: %.300s", c.setting, text, run.Log("summary.log"))
			}
		}
	}
}

func TestWhatIsNotReadIsNeverConsistent(t *testing.T) {
	p := rig.NewPGPair(t).Both(t, "CREATE TABLE t (a int); CREATE AGGREGATE total (int) (sfunc = int4pl, stype = int)")
	run := harness.Run(t, p.Task.CheckStructure()).Want(1, "aggregate.public.total(integer)", "ignore_kinds")
	if summary := run.Log("summary.log"); !strings.Contains(summary, `"is_consistent":false`) || !strings.Contains(summary, `"skip_count":1`) {
		t.Errorf("the summary is %s", summary)
	}
	harness.Run(t, p.Task.With(`checker.ignore_kinds = ["aggregate"]`).CheckStructure()).Want(0)
}

func TestPostgresSpellingsAreNoDifference(t *testing.T) {
	p := rig.NewPGPair(t, `CREATE SCHEMA s; CREATE SEQUENCE s.q;
		CREATE TABLE s.t (gone int, id int4 DEFAULT nextval('s.q'), v varchar(3) CHECK (v IN ('a', 'b')), n int CHECK (n BETWEEN 1 AND 5 AND n <> 3));
		ALTER TABLE s.t DROP gone; CREATE INDEX a ON s.t (id); CREATE INDEX b ON s.t (v) WHERE v IN ('a', 'b'); SELECT nextval('s.q')`)
	rig.Psql(t, p.To, p.From.Server.Run(t, "", "pg_dump", "--schema-only", "--no-owner", p.From.Name))
	p.To.Exec(t, "DROP INDEX s.a; CREATE INDEX a ON s.t (id); ALTER DATABASE "+p.To.Name+" SET search_path = s")
	if pgDump(t, p.From) == pgDump(t, p.To) {
		t.Fatal("the restored casts were expected to print differently")
	}
	harness.Run(t, p.Task.CheckStructure()).Want(0)
}

func TestPostgresReportsAndMendsGeneratedColumns(t *testing.T) {
	const table = "CREATE TABLE t (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, n int, g int GENERATED ALWAYS AS (n + %d) STORED, m mood)"
	p := rig.NewPGPair(t, "CREATE TYPE mood AS ENUM ('a', 'b')", fmt.Sprintf(table, 1))
	p.To.Exec(t, "CREATE TYPE mood AS ENUM ('b', 'a')", fmt.Sprintf(table, 2), "INSERT INTO t (n, m) VALUES (5, 'a')")
	harness.Run(t, p.Task.CheckStructure()).Want(3, "udt.public.mood", "g generated")
	pgRepair(t, p.From, p.To, "table.public.t")
	p.To.Exec(t, "INSERT INTO t (n) VALUES (1)")
	rig.WantEqual(t, "rows", []string{"(1,5,6,a)", "(2,1,2,)"}, p.To.Column(t, "SELECT t::text FROM t ORDER BY id"))
}

func TestPostgresRefusesNamesThatItWouldCut(t *testing.T) {
	long := strings.Repeat("x", 63)
	p := rig.NewPGPair(t, "CREATE TABLE a (); CREATE TABLE b ()")
	routes := fmt.Sprintf(`router.tb_map = 'public.a:public.%s1,public.b:public.%[1]s2'`, long)
	harness.Run(t, p.Task.With(routes).CopyStructure()).Want(2, "63 bytes")
	rig.WantEqual(t, "tables", "0", p.To.Value(t, "SELECT count(*) FROM pg_tables WHERE schemaname = 'public'"))
}
