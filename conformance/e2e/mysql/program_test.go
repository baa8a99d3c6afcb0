package mysql_test

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
	"github.com/caisson-dts/caisson/conformance/internal/rig"
	"github.com/caisson-dts/caisson/conformance/internal/servers"
)

// mysqlClient runs a script under the server's default SQL mode, and in the wrong charset.
func mysqlClient(t *testing.T, db *servers.Database, script string) {
	t.Helper()
	db.Server.Run(t, script, "mysql", "--default-character-set=latin1")
}

func wantProgramsWork(t *testing.T, db *servers.Database, table string) {
	t.Helper()
	db.Exec(t, "DELETE FROM "+table, "CALL p('x')")
	rig.WantEqual(t, "the procedure and triggers", `x\cb`, db.Value(t, "SELECT s FROM "+table))
	rig.WantEqual(t, "the views and function", `it's\😀0é`, db.Value(t, "SELECT CONCAT(x, e) FROM a"))
	event := db.Value(t, "SELECT CONCAT(STATUS, TIME_ZONE, EVENT_COMMENT) FROM information_schema.EVENTS WHERE EVENT_SCHEMA = DATABASE()")
	if !strings.HasSuffix(event, "SIDE_DISABLED+02:00it's") {
		t.Errorf("the event is %s", event)
	}
}

func TestMySQLPrograms(t *testing.T) {
	for _, ends := range [][2]servers.Flavour{
		{servers.MySQL80, servers.MySQL}, {servers.MySQL, servers.MySQL9}, {servers.MariaDB, servers.MariaDB},
	} {
		t.Run(string(ends[0]), func(t *testing.T) {
			p := rig.NewMySQLPair(t, servers.Source(t, ends[0]), servers.Target(t, ends[1]))
			p.MakePrograms(t)
			harness.Run(t, p.Task().CopyStructure()).Want(0, "ALTER EVENT")
			harness.Run(t, p.Task().CheckStructure()).Want(0)
			wantProgramsWork(t, p.To, "t")
			p.To.Exec(t, "DELETE FROM t")
			p.From.Exec(t, "INSERT INTO t (id) VALUES (1)")
			harness.Run(t, p.Task().CopyRows()).Want(0, "fire on the rows written, and may change them: b, c")
			p.From.Exec(t, "ALTER TABLE t ADD n int COMMENT 'é', ADD KEY k (s)")
			p.To.Exec(t, "DROP VIEW a", "CREATE TABLE a (id int)", "ALTER VIEW z AS SELECT 1", "DROP FUNCTION f", "ALTER EVENT e DISABLE",
				"DROP PROCEDURE p", "CREATE PROCEDURE p() SELECT 1", "CREATE PROCEDURE extra() SELECT 1", "DROP TRIGGER c",
				"CREATE TRIGGER c BEFORE INSERT ON t FOR EACH ROW BEGIN SET NEW.s = CONCAT(NEW.s, 'c'); END")
			check := harness.Run(t, p.Task().CheckStructure()).Want(3)
			keys := append(check.Keys("miss.log"), check.Keys("diff.log")...)
			rig.WantEqual(t, "keys", "index.t.k udf.f view.a event.e procedure.p table.t trigger.t.b trigger.t.c view.z procedure.extra table.a",
				strings.ReplaceAll(strings.Join(keys, " "), p.From.Name+".", ""))
			rig.WantHarmless(t, check.Log("sql.log"))
			mysqlClient(t, p.To, check.Log("sql.log"))
			mysqlClient(t, p.To, check.Log("review.sql"))
			harness.Run(t, p.Task().CheckStructure()).Want(0)
			wantProgramsWork(t, p.To, "t")
		})
	}
}

func TestMySQLProgramsFollowRoutes(t *testing.T) {
	source, target := servers.Pair(t, servers.MySQL)
	p := rig.MySQLPair{From: source.NewDatabase(t), To: target.NewDatabase(t)}
	p.Both(t, rig.MySQLLax)
	p.MakePrograms(t)
	task := p.Task(fmt.Sprintf(`router.db_map = "%s:%s"`, p.From.Name, p.To.Name), fmt.Sprintf(`router.tb_map = "%s.t:%s.u"`, p.From.Name, p.To.Name))
	harness.Run(t, task.CopyStructure()).Want(0)
	harness.Run(t, task.CheckStructure()).Want(0)
	wantProgramsWork(t, p.To, "u")
}

func TestMySQLRepairMakesWay(t *testing.T) {
	p := rig.SharedMySQLPair(t)
	p.From.Exec(t, `CREATE TABLE a (id bigint PRIMARY KEY, b int, KEY b (b));
		CREATE TABLE b (id int PRIMARY KEY, a bigint, KEY newer (a), CONSTRAINT ba FOREIGN KEY (a) REFERENCES a (id));
		ALTER TABLE a ADD CONSTRAINT ab FOREIGN KEY (b) REFERENCES b (id);
		CREATE TABLE c (id int, s text, KEY s (s(3)), CONSTRAINT moved CHECK (id > 0));
		CREATE TABLE d (id int, b int, KEY named (b), CONSTRAINT db FOREIGN KEY (b) REFERENCES b (id));
		CREATE TABLE e (id int, b int, KEY two (b, id), CONSTRAINT eb FOREIGN KEY (b) REFERENCES b (id))`)
	harness.Run(t, p.Task().CopyStructure()).Want(0)
	p.WantSameStructure(t)
	p.To.Exec(t, `SET foreign_key_checks = 0; DROP TABLE a, b, c, d, e;
		CREATE TABLE a (id int PRIMARY KEY, b int, KEY b (b), CONSTRAINT ab FOREIGN KEY (b) REFERENCES b (id));
		CREATE TABLE b (id int PRIMARY KEY, a int, KEY older (a), CONSTRAINT ba FOREIGN KEY (a) REFERENCES a (id));
		CREATE TABLE c (id int, s varchar(9), KEY s (s));
		CREATE TABLE d (id int, b int, CONSTRAINT db FOREIGN KEY (b) REFERENCES b (id), CONSTRAINT moved CHECK (id > 0));
		CREATE TABLE e (id int, b int, CONSTRAINT stray FOREIGN KEY (b) REFERENCES b (id));
		INSERT INTO a VALUES (1, 2); INSERT INTO b VALUES (2, 1)`)
	check := harness.Run(t, p.Task().CheckStructure()).Want(3)
	t.Log(check.Log("sql.log"), check.Log("review.sql"))
	rig.WantHarmless(t, check.Log("sql.log"))
	mysqlClient(t, p.To, check.Log("sql.log"))
	mysqlClient(t, p.To, check.Log("review.sql"))
	p.WantSameStructure(t)
	rig.WantEqual(t, "rows", "1", p.To.Value(t, "SELECT COUNT(*) FROM a JOIN b ON a.id = b.a"))
}

func TestMySQLProgramsAndAccounts(t *testing.T) {
	p := rig.SharedMySQLPair(t)
	p.MakePrograms(t)
	p.From.Exec(t, "CREATE DEFINER = nobody PROCEDURE theirs() SELECT 1")
	harness.Run(t, p.Task().CopyStructure()).Want(0)
	harness.Run(t, p.Task().CheckStructure()).Want(0)
	harness.Run(t, p.Task(`filter.do_structures = "udf,rbac"`).CheckStructure()).Want(3, "nobody")
	for _, c := range [][3]string{
		{"SELECT", "table", "TRIGGER"}, {"SELECT, TRIGGER", "table", "SHOW VIEW"},
		{"SELECT, EVENT", "udf", "EXECUTE"}, {"SELECT, EXECUTE", "udf", "EVENT"}, {"SELECT, EXECUTE, EVENT", "udf", "SHOW_ROUTINE"},
	} {
		url := mysqlAccount(t, p.From.Server, "pw", c[0]+" ON "+p.From.Name+".*").URL(p.From.Name)
		harness.Run(t, p.TaskFrom(url, fmt.Sprintf("filter.do_structures = %q", c[1])).CheckStructure()).Want(1, c[2])
	}
}

const mysqlAnyType = "{int|bigint|smallint|decimal({9|12},{0|2})|varchar({9|20})|varchar(9) COLLATE utf8mb4_bin|varchar(9) CHARSET latin1|text}"

var mysqlGame = rig.SchemaGame{
	Moves: []string{
		"CREATE TABLE @t (id int NOT NULL{| PRIMARY KEY}, ref int, @c " + mysqlAnyType + ")",
		"{DROP TABLE @t|ALTER TABLE @t COMMENT '{|é|it''s\\\\}'|ALTER TABLE @t STATS_PERSISTENT={0|DEFAULT}}",
		"ALTER TABLE @t ADD @c " + mysqlAnyType + "{| DEFAULT '0'| NOT NULL DEFAULT '0'}{|| FIRST}",
		"ALTER TABLE @t MODIFY @c " + mysqlAnyType + "{| DEFAULT '0'| NOT NULL}{| COMMENT 'é'}{|| AFTER id}",
		"ALTER TABLE @t ADD d{0|1} {date|datetime(3)} NOT NULL DEFAULT '0000-00-00'",
		"ALTER TABLE @t ADD g{0|1} int AS (id + {1|2}) {STORED|VIRTUAL}",
		"ALTER TABLE @t {DROP {@c|@c|g0|d0}|RENAME COLUMN @c TO @c}",
		"ALTER TABLE @t {ADD PRIMARY KEY ({id|id|id, @c})|DROP PRIMARY KEY}",
		"ALTER TABLE @t ADD CONSTRAINT k@n CHECK (id < {5|6}){| NOT ENFORCED}",
		"ALTER TABLE @t ADD CONSTRAINT f@n FOREIGN KEY (ref) REFERENCES @t (id){| ON DELETE CASCADE}",
		"ALTER TABLE @t DROP CONSTRAINT {k|f}@n",
		"CREATE {|UNIQUE} INDEX @n ON @t ({id|ref|@c|@c DESC, id|(id + 1)}){|| COMMENT 'x'}",
		"DROP INDEX @n ON @t",
		"CREATE OR REPLACE {|ALGORITHM=MERGE} VIEW {v@n AS SELECT 1 AS id{|, 'é' AS s}|w@n AS SELECT id FROM v@n WHERE id > {0|1}}",
		"CREATE FUNCTION @n() RETURNS int DETERMINISTIC {RETURN 1|BEGIN\nRETURN 2; END}",
		"CREATE PROCEDURE @n() SELECT '{a|A|é}'",
		"CREATE TRIGGER @n BEFORE UPDATE ON @t FOR EACH ROW {|PRECEDES @n} SET NEW.id = {1|2}",
		"CREATE EVENT @n ON SCHEDULE EVERY {1|2} DAY STARTS '2037-01-01' DISABLE DO SELECT 1",
		"DROP {TRIGGER |FUNCTION |PROCEDURE |EVENT |VIEW w}@n",
	},
	Fill: func(t *testing.T, db *servers.Database) {
		for _, row := range db.Rows(t, "SELECT TABLE_NAME, GROUP_CONCAT(COLUMN_NAME), GROUP_CONCAT('0') FROM information_schema.COLUMNS "+
			"WHERE TABLE_SCHEMA = DATABASE() AND TABLE_NAME LIKE 't_' AND GENERATION_EXPRESSION = '' AND COLUMN_NAME <> 'ref' GROUP BY 1") {
			db.Exec(t, fmt.Sprintf("DELETE FROM %s; INSERT INTO %[1]s (%s) VALUES (%s)", row[0], row[1], row[2]))
		}
	},
	Dump:   mysqldump,
	Client: mysqlClient,
}

var (
	// Whether a column's collation was spelled out, and in which order keys were made, mean nothing.
	mysqlSpelledOut = regexp.MustCompile(` CHARACTER SET \w+( COLLATE (utf8mb4_0900_ai_ci|latin1_swedish_ci))?`)
	mysqlKeyLines   = regexp.MustCompile(`(?m)(^  (PRIMARY KEY|UNIQUE KEY|KEY|CONSTRAINT) .*\n)+`)
)

func mysqldump(t *testing.T, db *servers.Database) string {
	t.Helper()
	dump := db.Server.Run(t, "", "mysqldump", "--no-data", "--compact", "--routines", "--events", "--set-gtid-purged=OFF", "--skip-lock-tables", db.Name)
	dump = mysqlSpelledOut.ReplaceAllStringFunc(strings.ReplaceAll(dump, ",\n", "\n"), func(clause string) string {
		if strings.Contains(clause, "latin1") {
			return " latin1"
		}
		return ""
	})
	return mysqlKeyLines.ReplaceAllStringFunc(dump, func(keys string) string { return strings.Join(slices.Sorted(strings.Lines(keys)), "") })
}

func TestMySQLRandomSchemas(t *testing.T) {
	for seed := range rig.Seeds(2) {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			t.Parallel()
			p := rig.SharedMySQLPair(t)
			mysqlGame.Hold(t, seed, p.Engine())
		})
	}
}

func TestMySQLIgnoredKindsNeedNoGrants(t *testing.T) {
	p := rig.SharedMySQLPair(t)
	p.Both(t, "CREATE TABLE t (a int)", "CREATE VIEW v AS SELECT a FROM t", "CREATE PROCEDURE p() SELECT 1")
	reader := mysqlAccount(t, p.From.Server, "secret-word", "SELECT ON "+p.From.Name+".*").URL(p.From.Name)
	harness.Run(t, p.TaskFrom(reader).CheckStructure()).Want(1, "ignore the kind")
	harness.Run(t, p.TaskFrom(reader, `checker.ignore_kinds = "trigger,view,udf,procedure,event"`).CheckStructure()).Want(0)
}
