package rows_test

import (
	"fmt"
	"testing"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
	"github.com/caisson-dts/caisson/conformance/internal/rig"
	"github.com/caisson-dts/caisson/conformance/internal/servers"
)

func TestManualsRepairs(t *testing.T) {
	rig.EachEngine(t, func(t *testing.T, p rig.EnginePair) {
		t.Parallel()
		p.From.Exec(t, "CREATE TABLE users (id int PRIMARY KEY, age int); CREATE INDEX by_age ON users (age); INSERT INTO users VALUES (1, 20), (4, NULL)")
		p.To.Exec(t, "CREATE TABLE users (id int PRIMARY KEY, age int, spare int); INSERT INTO users (id, age) VALUES (4, 31), (5, 50)")
		dir := p.Desk(t)
		dir.Shell(p.Here(harness.Example(t, "docs/structure.md", "sh", 0))).Want(3, "by_age")
		clients := harness.Commands(t, p.Here(harness.Example(t, "docs/structure.md", "sh", 1)), 4)
		dir.Shell(p.Either(clients[0]+"\n"+clients[1], clients[2]+"\n"+clients[3])).Want(0)

		commands := harness.Commands(t, p.Here(harness.Example(t, "docs/rows.md", "sh", 0)), 3)
		dir.Shell(commands[0]).Want(3, "structures are consistent")
		if !p.IsPostgres() {
			rig.WantEqual(t, "diff.log", p.Here(harness.Example(t, "docs/rows.md", "json", 0)), dir.Log("diff.log"))
		}
		discard := harness.Task{fmt.Sprintf("extractor.url = %q", p.From.URL()), `extractor.check_log_dir = "logs/check"`}
		dir.Task(discard.Job("check_log", "dummy")).Want(0, "discarded 2 rows")
		rig.WantEqual(t, "the rows after the dummy sink", []string{"4", "5"}, p.To.Column(t, "SELECT id FROM users ORDER BY id"))
		dir.Shell(commands[1]+"\n"+commands[2]).Want(0, "revised 3 rows", "are consistent")
		p.WantSame(t, "users")
	})
}

func TestManualsFirstTaskAndShards(t *testing.T) {
	t.Parallel()
	p := rig.NewPGPair(t).Both(t, "CREATE TABLE t (id int PRIMARY KEY)").Engine()
	p.From.Exec(t, "INSERT INTO t VALUES (1), (2)")
	dir, task := p.Desk(t), p.Here(harness.Example(t, "docs/task-file.md", "toml", 0))
	dir.Task(task).Want(0)
	p.WantSame(t, "t")

	dir.Write("check.toml", harness.Edit(t, task, "[sinker]", "[sinker]\nsink_type = 'check'")+harness.Example(t, "docs/report.md", "toml", 0))
	dir.Shell(harness.Example(t, "docs/shards.md", "sh", 0)).Want(0, "rows are consistent: 2 checked")
	wantIn(t, dir, "report.html", "<header")
}

func TestManualsRoutedTasks(t *testing.T) {
	t.Parallel()
	p := rig.SharedMySQLPair(t).Engine()
	store := p.To.Server.NewDatabase(t)
	here := func(example string) string { return p.Here(harness.Edit(t, example, "store", store.Name)) }
	p.From.Exec(t, `CREATE TABLE users (id int PRIMARY KEY, name text, password text); INSERT INTO users VALUES (9, 'Ada', 'x'), (10, 'Bo', 'y');
		CREATE TABLE log_1 (n int); INSERT INTO log_1 VALUES (7); CREATE TABLE items (sku int, ean int, KEY by_sku (sku))`)
	store.Exec(t, "CREATE TABLE users (id int PRIMARY KEY, full_name text); CREATE TABLE log_1 (n int); CREATE TABLE items (sku int, ean int, KEY by_sku (ean))")
	dir := harness.NewDir(t)
	for name, task := range map[string]string{"a.toml": harness.Example(t, "docs/task-file.md", "toml", 1), "a.ini": harness.Example(t, "docs/task-file.md", "ini", 0)} {
		store.Exec(t, "DELETE FROM users; DELETE FROM log_1")
		dir.Write(name, here(task)).Run("run", name).Want(0)
		rig.WantEqual(t, name, [][]string{{"10", "Bo", "7"}}, store.Rows(t, "SELECT * FROM users, log_1"))
	}
	check := harness.Between(p.From.URL(), store.URL(), `filter.do_tbs = "shop.items"`, `router.db_map = "shop:store"`).CheckStructure()
	rig.WantEqual(t, "diff.log", here(harness.Example(t, "docs/structure.md", "json", 0)), dir.Task(here(check)).Want(3).Log("diff.log"))
}

func TestReadmesTask(t *testing.T) {
	t.Parallel()
	p := rig.SharedMySQLPair(t).Engine()
	p.Both(t, "CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)")
	p.Desk(t).Shell(p.Here(harness.Example(t, "README.md", "sh", 3))).Want(0, "rows are consistent: 1 checked")
}

func TestManualsConversions(t *testing.T) {
	t.Parallel()
	from, to := servers.Source(t, servers.MySQL).NewDatabase(t), servers.Target(t, servers.Postgres).NewDatabase(t)
	from.Exec(t, rig.MySQLLax, "CREATE TABLE users (id int PRIMARY KEY, admin tinyint(1), born date NOT NULL); INSERT INTO users VALUES (1, 1, '0000-00-00')")
	task := harness.Between(from.URL(), to.URL(), `filter.do_dbs = "shop"`, "sinker.create_structures = true").CopyRows() + harness.Example(t, "docs/engines.md", "toml", 0)
	harness.Run(t, harness.Edit(t, task, "shop", from.Name)).Want(0)
	rig.WantEqual(t, "the row", [][]string{{"1", "t", servers.Null}}, to.Rows(t, "SELECT * FROM "+from.Name+".users"))
}
