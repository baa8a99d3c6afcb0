package rows_test

import (
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
	"github.com/caisson-dts/caisson/conformance/internal/rig"
)

func TestLookAlikesDiffer(t *testing.T) {
	rig.EachEngine(t, func(t *testing.T, p rig.EnginePair) {
		p.Both(t, `CREATE TABLE swapped (id int PRIMARY KEY, v text); CREATE TABLE shifted (id int PRIMARY KEY, a text, b text);
			CREATE TABLE narrow (id int PRIMARY KEY, v float4); CREATE TABLE holes (k int UNIQUE, v int); CREATE TABLE emptied (id int PRIMARY KEY);
			CREATE TABLE cased (k varchar(9) PRIMARY KEY); CREATE TABLE traded (id int PRIMARY KEY, u int UNIQUE)`)
		p.From.Exec(t, `INSERT INTO swapped VALUES (1, 'p'), (2, 'q'); INSERT INTO shifted VALUES (1, 'a,', 'b'), (2, NULL, '1'), (3, NULL, ''), (4, 'x', 'x');
			INSERT INTO narrow VALUES (1, 8388609); INSERT INTO holes VALUES (NULL, 1), (NULL, 1), (5, 1); INSERT INTO cased VALUES ('k'); INSERT INTO traded VALUES (1, 1), (2, 2)`)
		p.To.Exec(t, `INSERT INTO swapped VALUES (1, 'q'), (2, 'p'); INSERT INTO shifted VALUES (1, 'a', ',b'), (2, '1', NULL), (3, 'NULL', ''), (4, 'x', 'x');
			INSERT INTO narrow VALUES (1, 8388610); INSERT INTO holes VALUES (NULL, 1), (5, 1); INSERT INTO emptied VALUES (99); INSERT INTO cased VALUES ('K');
			INSERT INTO traded VALUES (1, 2), (2, 1)`)
		dir := harness.Run(t, check(p)).Want(3).Dir
		wantLogged(t, dir, "diff.log", "swapped 1", "swapped 2", "shifted 1", "shifted 2", "shifted 3", "narrow 1", "traded 1", "traded 2")
		wantLogged(t, dir, "miss.log", "holes NULL 1", "cased k")
		wantLogged(t, dir, "extra.log", "emptied 99", "cased K")
		if strings.Contains(dir.Log("sql.log"), "DELETE") {
			t.Errorf("sql.log destroys:\n%s", dir.Log("sql.log"))
		}
		repair(t, p, dir)
		p.WantSame(t, "swapped", "shifted", "holes", "emptied", "cased", "traded")
		rig.Quickly(t, check(p)).Want(0)
	})
}

func TestEveryTypeChecksCleanAndIsRepaired(t *testing.T) {
	t.Run("postgres", func(t *testing.T) {
		p := rig.NewPGPair(t, rig.Fixture(t, "postgres_types.sql"))
		rig.Quickly(t, p.Task.CopyStructure()).Want(0)
		task := p.Task.With("checker_output.output_revise_sql = true").Job("snapshot", "check")
		rig.Psql(t, p.To, rig.Quickly(t, task).Want(3).Dir.Log("sql.log"))
		p.WantSameRows(t)
		harness.Run(t, task).Want(0)
	})
	t.Run("mysql", func(t *testing.T) {
		p := rig.SharedMySQLPair(t)
		rig.FillMySQLValues(t, p.From)
		rig.Quickly(t, p.Task().CopyStructure()).Want(0)
		task := p.Task("checker_output.output_revise_sql = true").Job("snapshot", "check")
		p.To.Server.Run(t, rig.Quickly(t, task).Want(3).Dir.Log("sql.log"), "mysql", p.To.Name)
		p.WantSameRows(t)
		harness.Run(t, task).Want(0)
	})
}

func TestLogsHaveTheDocumentedForm(t *testing.T) {
	m := rig.SharedMySQLPair(t)
	m.From.Exec(t, "CREATE TABLE users (id int PRIMARY KEY, age int, name varchar(9) COLLATE utf8mb4_bin); INSERT INTO users VALUES (3, 1, 'Ann'), (4, NULL, 'Bo')")
	m.To.Exec(t, "CREATE TABLE people (id int PRIMARY KEY, years int, name varchar(9) COLLATE utf8mb4_0900_ai_ci); INSERT INTO people VALUES (4, 31, 'Bo')")
	db := m.From.Name
	p := rig.EnginePair{From: m.From, To: m.To, Task: m.Task(`router.tb_map = "`+db+`.users:`+db+`.people"`,
		`router.col_map = [{ db = "`+db+`", tb = "users", col_map = { age = "years" } }]`)}
	dir := rig.Quickly(t, check(p)).Want(3).Dir
	head := `{"schema":"` + db + `","tb":"users","target_schema":"` + db + `","target_tb":"people",`
	rig.WantSameText(t, "diff.log", head+`"id_col_values":{"id":"4"},"diff_col_values":{"age":{"src":null,"dst":"31","src_type":"None","dst_type":"Long"}}}`+"\n", dir.Log("diff.log"))
	wantIn(t, dir, "sql.log", "INSERT INTO `"+db+"`.`people`(`id`,`years`,`name`) VALUES(3,1,'Ann');\n", "UPDATE `"+db+"`.`people` SET `years`=NULL WHERE `id` = 4;\n")
	dir = rig.Quickly(t, check(p, "checker_output.output_full_row = true", "checker_output.revise_match_full_row = true")).Want(3).Dir
	rig.WantSameText(t, "miss.log", head+`"id_col_values":{"id":"3"},"src_row":{"age":1,"id":3,"name":"Ann"}}`+"\n", dir.Log("miss.log"))
	wantIn(t, dir, "sql.log", "`years` = 31")
	m.To.Exec(t, "DROP TABLE people")
	wantLogged(t, rig.Quickly(t, check(p)).Want(3).Dir, "miss.log", "users 3", "users 4")
}

func TestReviseAndReviewGoPastTheCaps(t *testing.T) {
	rig.EachEngine(t, func(t *testing.T, p rig.EnginePair) {
		p.Both(t, "CREATE TABLE t (id int PRIMARY KEY, v int)")
		p.From.Exec(t, "INSERT INTO t SELECT i, i FROM "+numbers(4)+" WHERE i <= 4000")
		p.To.Exec(t, "INSERT INTO t SELECT i, 0 FROM "+numbers(4)+" WHERE i > 2000 AND i <= 6000")
		dir := rig.QuickDir(t)
		dir.Run(p.URLs("check")...).Want(3, "2000 missing, 2000 different, 2000 only in the target")
		rig.WantEqual(t, "lines", 1000, len(logged(t, dir, "miss.log")))
		dir.Run(p.URLs("check", "--review", "logs/check")...).Want(3, "2000 missing, 2000 different, 2000 only in the target")
		// What is written is the source's row of the moment.
		p.From.Exec(t, "UPDATE t SET v = -1 WHERE id = 1; INSERT INTO t VALUES (5000, 5)")
		dir.Run(p.URLs("revise", "logs/check")...).Want(0)
		p.WantSame(t, "t")
		dir.Run(p.URLs("check", "--review", "logs/check")...).Want(0)
		dir.Write("logs/check/miss.log", `{"schema":"other","tb":"t","id_col_values":{"id":"1"}}`).Run(p.URLs("check", "--review", "logs/check")...).Want(1, "other.t")
	})
}

func TestRecheckForgivesRowsInFlight(t *testing.T) {
	rig.EachEngine(t, func(t *testing.T, p rig.EnginePair) {
		p.Both(t, "CREATE TABLE t (id int PRIMARY KEY)")
		p.From.Exec(t, "INSERT INTO t VALUES (1), (2)")
		dir := rig.QuickDir(t).Write("task.toml", check(p, "checker.recheck_count = 2", "checker.recheck_interval_secs = 2"))
		run := dir.Start("run", "task.toml")
		run.Await("again")
		p.To.Exec(t, "INSERT INTO t VALUES (1)")
		run.Wait().Want(3)
		wantLogged(t, dir, "miss.log", "t 2")
	})
}

func TestASampleIsSpreadAndSaysSo(t *testing.T) {
	rig.EachEngine(t, func(t *testing.T, p rig.EnginePair) {
		p.Both(t, "CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t SELECT i FROM "+numbers(4))
		p.To.Exec(t, "DELETE FROM t WHERE id > 9000")
		result := rig.Quickly(t, check(p, "checker.sample_percent = 10")).Want(3, "a sample of 10%")
		wantIn(t, result.Dir, "summary.log", `"sample_percent":10`)
		checked, _ := strconv.Atoi(regexp.MustCompile(`"checked_count":(\d+)`).FindStringSubmatch(result.Dir.Log("summary.log"))[1])
		if missed := len(logged(t, result.Dir, "miss.log")); checked < 800 || checked > 1200 || missed < 50 || missed > 150 {
			t.Errorf("%d rows checked, and %d of the last thousand", checked, missed)
		}
	})
}

func TestAMaskedCopyIsVerified(t *testing.T) {
	rig.EachEngine(t, func(t *testing.T, p rig.EnginePair) {
		p.From.Exec(t, "CREATE TABLE t (id int PRIMARY KEY, mail varchar(20), price decimal(6,2)); INSERT INTO t SELECT i, 'secret', 1 FROM "+numbers(2))
		dir := rig.QuickDir(t).Write("s.lua", `if after.id > 50 then row_type = "" else after.mail = "u" .. after.id; after.id = after.id + 100; after.price = "2.5" end`)
		dir.Run(p.URLs("migrate", "--lua", "s.lua")...).Want(0, "structures are consistent", "rows are consistent: 50 checked")
		dir.Run(p.URLs("check", "--rows-only")...).Want(3)
		p.To.Exec(t, "UPDATE t SET mail = 'secret' WHERE id = 107; DELETE FROM t WHERE id = 108")
		dir.Run(p.URLs("check", "--lua", "s.lua")...).Want(3, "1 missing, 1 different, 0 only")
		dir.Run(p.URLs("revise", "logs/check")...).Want(2, "made with transforms")
		dir.Run(p.URLs("revise", "logs/check", "--lua", "s.lua")...).Want(0)
		rig.WantEqual(t, "rows", [][]string{{"107", "u7", "2.50"}, {"108", "u8", "2.50"}}, p.To.Rows(t, "SELECT * FROM t WHERE id IN (107, 108) ORDER BY id"))
	})
}

func TestACopyEndsWithItsCheck(t *testing.T) {
	rig.EachEngine(t, func(t *testing.T, p rig.EnginePair) {
		p.Both(t, "CREATE TABLE t (id int PRIMARY KEY)")
		p.From.Exec(t, "INSERT INTO t VALUES (1)")
		p.To.Exec(t, "INSERT INTO t VALUES (2)")
		dir := rig.Quickly(t, p.Task.With("checker.recheck_count = 0").CopyRows()).Want(3).Dir
		wantLogged(t, dir, "extra.log", "t 2")
		wantLogged(t, dir, "miss.log")
	})
}

func TestASliceNeverDeletesTheRest(t *testing.T) {
	pg := rig.NewPGPair(t).Both(t, "CREATE TABLE t (id int PRIMARY KEY, part int); INSERT INTO t VALUES (1, 1), (2, 2), (3, 2)")
	pg.To.Exec(t, "DELETE FROM t WHERE id = 1; UPDATE t SET part = 1 WHERE id = 3; INSERT INTO t VALUES (4, 1)")
	p := rig.EnginePair{From: pg.From, To: pg.To, Task: pg.Task.With(`extractor.check_log_dir = "logs/check"`)}
	dir, slice := rig.QuickDir(t).Write("s.lua", ""), `filter.where_conditions = [{ db = "public", tb = "t", condition = "part = 1" }]`
	for _, settings := range [][]string{{slice}, {slice, `processor.lua_code_file = "s.lua"`}} {
		dir.Task(check(p, settings...)).Want(3, "no repair deletes them")
		rig.WantEqual(t, "review.sql", "", dir.Log("review.sql"))
		dir.Task(p.Task.With(settings...).Job("check_log", "write")).Want(1, "no repair deletes them")
		rig.WantEqual(t, "rows", "4", p.To.Value(t, "SELECT count(*) FROM t"))
	}
	dir.Task(p.Task.With(`processor.lua_code_file = "s.lua"`).Job("check_log", "write")).Want(0)
	p.WantSame(t, "t")
}
