package changes_test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
	"github.com/caisson-dts/caisson/conformance/internal/rig"
	"github.com/caisson-dts/caisson/conformance/internal/servers"
)

func TestMigrateFollowsAndCutsOver(t *testing.T) {
	eachSource(t, func(t *testing.T, p rig.EnginePair) {
		p.OpenBank(t)
		p.From.Exec(t, "CREATE TABLE audit (id int PRIMARY KEY); CREATE INDEX by_amount ON entries (amount); CREATE TABLE watched (id int PRIMARY KEY)", p.Either(
			"CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO audit VALUES (NEW.id); RETURN NEW; END'; CREATE TRIGGER a AFTER INSERT ON watched FOR EACH ROW EXECUTE FUNCTION audit()",
			"CREATE TRIGGER a AFTER INSERT ON watched FOR EACH ROW INSERT INTO audit VALUES (NEW.id)"), "INSERT INTO watched VALUES (1)")
		dir, stop := harness.NewDir(t), p.BankBusiness(t, 0)
		run := dir.Start(p.URLs("migrate", "--follow")...)
		run.Await("following changes")
		p.From.Exec(t, "INSERT INTO watched VALUES (2); CREATE TABLE later (id int PRIMARY KEY); INSERT INTO later VALUES (1)")
		for range 200 {
			rig.WantEqual(t, "the sum of the balances, at any moment,", "30000", p.To.Value(t, "SELECT sum(balance) FROM accounts"))
		}
		dir.Run(p.URLs("cutover")...).Want(1, "still being written")
		run.Await("lag")
		interrupt(run).Want(0, "the position is saved")

		dir.Run(p.URLs("migrate", "--follow", "--ignore-table", p.Schema+".notes")...).Want(2, "other filters or routes")
		run = dir.Start(p.URLs("migrate", "--follow")...)
		run.Await("following changes")
		p.From.Exec(t, "INSERT INTO later VALUES (2); INSERT INTO entries (id, account) VALUES (90000, 1)", p.Either("SELECT setval('entries_id_seq', 90000)", "DO 0"), "DELETE FROM entries WHERE id >= 90000")
		stop()
		dir.Run(p.URLs("cutover")...).Want(0, "cut over")
		run.Wait().Want(0, "cut over")
		p.WantSame(t, append(bankTables, "audit", "watched", "later")...)
		dir.Run(p.URLs("check", "--ignore-kind", "rbac")...).Want(0)

		p.To.Exec(t, "INSERT INTO entries (account, amount) VALUES (1, -1)")
		if id, _ := strconv.Atoi(p.To.Value(t, "SELECT id FROM entries WHERE amount = -1")); id <= 90000 {
			t.Errorf("the target handed out the id %d again", id)
		}
		if p.IsPostgres() {
			rig.WantEqual(t, "what is left on the source", "0", p.From.Value(t, "SELECT (SELECT count(*) FROM pg_publication) + (SELECT count(*) FROM pg_replication_slots WHERE database = current_database())"))
		}
		dir.Run(p.URLs("migrate", "--follow")...).Want(1, "has been cut over")
	})
}

func TestCutoverTellsOfARowThatOnlyTheTargetHas(t *testing.T) {
	eachSource(t, func(t *testing.T, p rig.EnginePair) {
		p.From.Exec(t, orders)
		run := harness.NewDir(t).Start(p.URLs("migrate", "--follow")...)
		run.Await("following changes")
		p.To.Exec(t, "INSERT INTO orders VALUES (7, 70)")
		const verdict = "rows are NOT consistent: 1 checked, 0 missing, 0 different, 1 only in the target"
		harness.NewDir(t).Run(p.URLs("cutover")...).Want(3, verdict, run.Dir().Path)
		run.Wait().Want(3, verdict)
	})
}

// TestKillsLoseNothing is what `task soak` runs with many seeds. Each kills the worker five times.
func TestKillsLoseNothing(t *testing.T) {
	for seed := range rig.Seeds(1) {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			eachSource(t, func(t *testing.T, p rig.EnginePair) {
				random := rand.New(rand.NewPCG(uint64(seed), 9))
				p.OpenBank(t)
				stop := p.BankBusiness(t, seed)
				dir := harness.NewDir(t).Write("task.toml", p.Task.With("sinker.create_structures = true", "extractor.chunk_rows = 60", "extractor.batch_size = 25").Job("snapshot_and_cdc", "write"))
				for _, point := range []string{
					fmt.Sprint("batch:", 1+random.IntN(20)), fmt.Sprint("chunk:", 1+random.IntN(3)), "handover:1",
					fmt.Sprint("before-commit:", 1+random.IntN(9)), fmt.Sprint("after-commit:", 1+random.IntN(9)),
				} {
					dir.Env = []string{"CAISSON_CRASH_AT=" + point}
					dir.Run("run", "task.toml").Want(1, "signal: killed")
				}
				stop()
				dir.Env = nil
				dir.Run("cutover", "task.toml").Want(0)
				p.WantSame(t, bankTables...)
			})
		})
	}
}

func TestMigrateWithoutFollowingResumes(t *testing.T) {
	eachSource(t, func(t *testing.T, p rig.EnginePair) {
		p.OpenBank(t)
		dir := rig.QuickDir(t).Write("s.lua", `if tb == "notes" then after.what = "new" end`)
		dir.Env = []string{"CAISSON_CRASH_AT=batch:3"}
		dir.Run(p.URLs("migrate", "--lua", "s.lua")...).Want(1, "killed")
		dir.Env = nil
		dir.Run(p.URLs("migrate")...).Want(2, "begun with transforms")
		dir.Run(p.URLs("migrate", "--lua", "s.lua")...).Want(0, "from a new snapshot", "notes starts again")
		dir.Run(p.URLs("migrate", "--lua", "s.lua")...).Want(0, "no row was left")
		p.To.Exec(t, "DELETE FROM notes")
		dir.Run(p.URLs("migrate", "--lua", "s.lua")...).Want(0, "copied before")
		p.From.Exec(t, "UPDATE notes SET what = 'new'")
		p.WantSame(t, bankTables...)
		dir.Run(p.URLs("check", "--ignore-kind", "rbac")...).Want(0)
		dir.Run(p.URLs("migrate", "--lua", "s.lua", "--follow")...).Want(1, "did not follow changes")
	})
}

func TestKeysWaitForTheRowsUnlessTheCopyResumes(t *testing.T) {
	p := rig.NewPGPair(t, "CREATE TABLE t (id int PRIMARY KEY, u int UNIQUE); INSERT INTO t SELECT g, -g FROM generate_series(1, 5000) g; ANALYZE t")
	dir := harness.NewDir(t).Write("task.toml", p.Task.With("sinker.create_structures = true", "extractor.chunk_rows = 500", "extractor.batch_size = 300").CopyRows())
	const keys = "SELECT count(*) FROM pg_indexes WHERE tablename = 't'"
	dir.Env = []string{"CAISSON_CRASH_AT=chunk:5"}
	dir.Run("run", "task.toml").Want(1, "killed")
	rig.WantEqual(t, "keys in the first run", "0", p.To.Value(t, keys))
	dir.Env = nil
	if r := dir.Run("run", "task.toml").Want(0, "resuming"); strings.Contains(r.Stdout, "copied 5000 rows") {
		t.Errorf("the table was copied from its start:\n%s", r)
	}
	rig.WantEqual(t, "keys", "2", p.To.Value(t, keys))
	const rows = "SELECT * FROM t ORDER BY id"
	rig.WantEqual(t, "rows", p.From.Rows(t, rows), p.To.Rows(t, rows))
}

func TestChangesPassFilterRouterAndScript(t *testing.T) {
	eachSource(t, func(t *testing.T, p rig.EnginePair) {
		large := p.Either("text", "mediumtext")
		p.From.Exec(t, "CREATE TABLE t (id int PRIMARY KEY, old int, secret int, big "+large+"); CREATE TABLE other (id int PRIMARY KEY)", p.Either("ALTER TABLE t ALTER big SET STORAGE EXTERNAL", "DO 0"))
		p.To.Exec(t, "CREATE TABLE u (id int PRIMARY KEY, fresh int, big "+large+")")
		in := `db = "` + p.Schema + `", tb = "t"`
		dir := harness.NewDir(t).Write("s.lua", `if after.fresh == 13 then row_type = "" elseif after.fresh then after.fresh = after.fresh * 10 end`)
		run := p.Follow(t, dir, `filter.ignore_tbs = "`+p.Schema+`.other"`, `filter.do_events = "insert,update"`, `processor.lua_code_file = "s.lua"`,
			`router.tb_map = "`+p.Schema+".t:"+p.Schema+`.u"`, `router.col_map = [{`+in+`, col_map = {old = "fresh"}}]`, `filter.ignore_cols = [{`+in+`, ignore_cols = ["secret"]}]`)
		p.From.Exec(t, "INSERT INTO t VALUES (1, 1, 1, repeat('x', 9000)), (2, 13, 1, ''), (3, 3, 1, ''); INSERT INTO other VALUES (1)",
			"UPDATE t SET old = 2 WHERE id = 1", "DELETE FROM t WHERE id = 3", "UPDATE t SET id = 9 WHERE id = 1")
		p.AwaitRows(t, run, "SELECT id, fresh, length(big) FROM u", "[[3 30 0] [9 20 9000]]")
		interrupt(run).Want(0, "starts from now")
		if log := dir.Read("logs/position.log"); !strings.Contains(log, ` | checkpoint_position | {"type":"`+p.Either("PgCdc", "MysqlCdc")) {
			t.Errorf("position.log has %s", log)
		}
	})
}

func TestLargeTransactionsArriveWhole(t *testing.T) {
	eachSource(t, func(t *testing.T, p rig.EnginePair) {
		p.Both(t, "CREATE TABLE t (id int PRIMARY KEY, v int); CREATE TABLE bare (v int)")
		p.From.Exec(t, p.Either("ALTER TABLE bare REPLICA IDENTITY FULL", "SET cte_max_recursion_depth = 100000"))
		run := p.Follow(t, harness.NewDir(t), "sinker.batch_size = 500")
		p.From.Exec(t, "INSERT INTO t WITH RECURSIVE s(g) AS (SELECT 1 UNION ALL SELECT g + 1 FROM s WHERE g < 30000) SELECT g, g FROM s")
		harness.Eventually(t, "the rows arrive", func() bool {
			count := p.To.Value(t, "SELECT count(*) FROM t")
			if count != "0" && count != "30000" {
				t.Fatalf("the target showed %s rows of one transaction", count)
			}
			return count != "0"
		})
		p.From.Exec(t, "INSERT INTO bare VALUES (7), (7), (8)", "TRUNCATE t", "INSERT INTO t VALUES (1, 1)",
			p.Either("DELETE FROM bare WHERE ctid = '(0,1)'", "DELETE FROM bare WHERE v = 7 LIMIT 1"))
		p.AwaitSame(t, run, "bare", "t")
		interrupt(run).Want(0)
	})
}

func TestDDLIsCarriedOrStopsTheTask(t *testing.T) {
	eachSource(t, func(t *testing.T, p rig.EnginePair) {
		p.Both(t, "CREATE TABLE t (id int PRIMARY KEY, a int, b int)")
		dir := rig.QuickDir(t)
		interrupt(p.Follow(t, dir)).Want(0)
		const swap = "ALTER TABLE t RENAME COLUMN a TO x; ALTER TABLE t RENAME COLUMN b TO a; ALTER TABLE t RENAME COLUMN x TO b"
		change := p.Either("BEGIN; "+swap+"; ALTER TABLE t ADD c int; COMMIT", "ALTER TABLE t CHANGE a b int, CHANGE b a int, ADD c int")
		p.From.Exec(t, "INSERT INTO t VALUES (1, 10, 20)", "CREATE INDEX i ON t (a)", change, "INSERT INTO t (id, a, b, c) VALUES (2, 10, 20, 30)")
		stopped := dir.Run("run", "task.toml").Want(1, "pass_ddl")
		rig.WantEqual(t, "rows before the change", [][]string{{"1", "10", "20"}}, p.To.Rows(t, "SELECT id, a, b FROM t"))
		_, id, _ := strings.Cut(stopped.Stderr, "--pass-ddl ")
		p.To.Exec(t, change)
		run := p.Follow(t, dir, `extractor.pass_ddl = "`+id[:8]+`"`)
		p.AwaitSame(t, run, "t")
		interrupt(run).Want(0)

		carrying := []string{`filter.do_ddls = "*"`, p.Either(`extractor.ddl_meta_tb = "public.ddl"`, "")}
		if r := dir.Write("task.toml", p.Task.With(carrying...).Job("cdc", "write")).Run("install-ddl-trigger", "task.toml"); p.IsPostgres() {
			r.Want(0)
		} else {
			r.Want(2, "no trigger to install")
		}
		run = p.Follow(t, dir, carrying...)
		p.From.Exec(t, "ALTER TABLE t ADD d int DEFAULT 4; INSERT INTO t VALUES (3, 1, 2, 3, 5); ALTER TABLE t DROP COLUMN c",
			"CREATE TABLE n (id int PRIMARY KEY)", "INSERT INTO n VALUES (1)", "ALTER TABLE t RENAME TO r", "UPDATE r SET a = 0")
		p.AwaitSame(t, run, "r", "n")
		p.From.Exec(t, "DROP TABLE r", "INSERT INTO n VALUES (2)")
		p.AwaitSame(t, run, "n")
		if _, err := p.To.Query(t.Context(), "SELECT * FROM r"); err == nil {
			t.Error("the target still has the dropped table")
		}
		interrupt(run).Want(0)
	})
}

func TestTheWindowEndsOnAnIdleSource(t *testing.T) {
	eachSource(t, func(t *testing.T, p rig.EnginePair) {
		p.Both(t, "CREATE TABLE t (id int PRIMARY KEY)")
		dir := rig.QuickDir(t)
		interrupt(p.Follow(t, dir)).Want(0)
		nextSecond := func() string {
			at := time.Now().Truncate(time.Second).Add(time.Second)
			time.Sleep(time.Until(at))
			return at.UTC().Format(time.DateTime)
		}
		p.From.Exec(t, "INSERT INTO t VALUES (1)")
		since := nextSecond()
		p.From.Exec(t, "INSERT INTO t VALUES (2)")
		until := nextSecond()
		window := func(until string) {
			dir.Task(p.Task.With(`extractor.start_time_utc = "`+since+`"`, `extractor.end_time_utc = "`+until+`"`,
				`extractor.heartbeat_tb = "`+p.Schema+`.beat"`, "extractor.heartbeat_interval_secs = 0").Job("cdc", "write")).Want(0, "end_time_utc")
			rig.WantEqual(t, "rows", []string{"2"}, p.To.Column(t, "SELECT id FROM t"))
		}
		window(until)
		p.From.Exec(t, "INSERT INTO t VALUES (3)")
		window(until)
		run := p.Follow(t, dir, `extractor.heartbeat_tb = "`+p.Schema+`.beat"`)
		p.AwaitRows(t, run, "SELECT id FROM t", "[[2] [3]]")
		harness.Eventually(t, "a heartbeat is written", func() bool {
			rows, _ := p.From.Query(t.Context(), "SELECT * FROM beat")
			return len(rows) == 1
		})
		interrupt(run).Want(0)
	})
}

func TestLostConnectionsAreRetried(t *testing.T) {
	eachSource(t, func(t *testing.T, p rig.EnginePair) {
		p.Both(t, "CREATE TABLE bare (v int, pad text)")
		p.From.Exec(t, p.Either("ALTER TABLE bare REPLICA IDENTITY FULL", "DO 0"))
		source, target := p.From.Server.Proxy(t, servers.Cut{AfterReceived: 400_000}), p.To.Server.Proxy(t, servers.Cut{AfterSent: 300_000})
		p.Task = harness.Between(source.URL(p.From.Name), target.URL(p.To.Name), `filter.do_dbs = "`+p.Schema+`"`, "sinker.batch_size = 10")
		run := p.Follow(t, harness.NewDir(t))
		for i := range 200 {
			p.From.Exec(t, fmt.Sprintf("INSERT INTO bare VALUES (%d, repeat('x', 5000))", i/2))
		}
		p.AwaitSame(t, run, "bare")
		if interrupt(run).Want(0, "going on from the saved position"); source.Cuts()+target.Cuts() == 0 {
			t.Error("no connection was cut")
		}
	})
}

func TestASecondRunWaitsForTheFirst(t *testing.T) {
	eachSource(t, func(t *testing.T, p rig.EnginePair) {
		p.Both(t, "CREATE TABLE t (id int PRIMARY KEY)")
		dir := rig.QuickDir(t)
		first := p.Follow(t, dir, "sinker.replace = false")
		second := dir.Start("run", "task.toml")
		second.Await("holds its lock")
		p.From.Exec(t, "INSERT INTO t VALUES (1)")
		_ = first.Kill()
		p.From.Exec(t, "INSERT INTO t VALUES (2)")
		p.AwaitSame(t, second, "t")
		interrupt(second).Want(0)
	})
}

func TestPrecheckPrintsItsBlocks(t *testing.T) {
	eachSource(t, func(t *testing.T, p rig.EnginePair) {
		p.From.Exec(t, "CREATE TABLE t (id int PRIMARY KEY)")
		precheck := func(creates bool) *harness.Result {
			return harness.Run(t, p.Task.With("precheck.do_cdc = true", fmt.Sprint("precheck.do_struct_init = ", creates)).Job("cdc", "write"))
		}
		precheck(true).Want(0, "[check_type_name]:CheckIfDatabaseSupportCdc\n[is_validate]:true", "\nprecheck passed.\n")
		precheck(false).Want(1, "[check_type_name]:CheckIfStructExisted\n[is_validate]:false", "\nprecheck not passed.\n")
	})
}
