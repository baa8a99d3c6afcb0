package changes_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
	"github.com/caisson-dts/caisson/conformance/internal/rig"
	"github.com/caisson-dts/caisson/conformance/internal/servers"
)

const orders = "CREATE TABLE orders (id int PRIMARY KEY, total int); INSERT INTO orders VALUES (1, 10)"

func TestManualsCutovers(t *testing.T) {
	eachSource(t, func(t *testing.T, p rig.EnginePair) {
		commands := harness.Commands(t, p.Here(p.Either(harness.Example(t, "README.md", "sh", 2), harness.Example(t, "docs/changes.md", "sh", 0))), 2)
		p.From.Exec(t, orders)
		run := harness.NewDir(t).StartShell(commands[0])
		run.Await("following changes")
		p.From.Exec(t, "INSERT INTO orders VALUES (2, 20)")
		if !run.Dir().Shell(commands[1]).Want(0, "structures are consistent", "rows are consistent: 2 checked").Has("logs/check/report.html") {
			t.Error("there is no report")
		}
		run.Wait().Want(0, "rows are consistent: 2 checked")
		p.WantSame(t, "orders")
	})
}

func TestManualsMigrationBetweenEngines(t *testing.T) {
	t.Parallel()
	from := servers.Source(t, servers.MySQL).NewDatabase(t)
	p := rig.EnginePair{From: from, To: servers.Target(t, servers.Postgres).NewDatabase(t), Schema: from.Name}
	from.Exec(t, orders)
	run := harness.NewDir(t).StartShell(p.Here(harness.Example(t, "docs/engines.md", "sh", 0)))
	run.Await("following changes")
	from.Exec(t, "INSERT INTO orders VALUES (2, 20)")
	p.AwaitRows(t, run, p.Here("SELECT * FROM shop.orders"), "[[1 10] [2 20]]")
	interrupt(run).Want(0)
}

func TestManualsUndoOfAPeriod(t *testing.T) {
	t.Parallel()
	p := rig.SharedMySQLPair(t).Engine()
	// A binlog's times are whole seconds.
	nextSecond := func() string {
		next := time.Now().Truncate(time.Second).Add(time.Second)
		time.Sleep(time.Until(next) + 20*time.Millisecond)
		return next.UTC().Format(time.DateTime)
	}
	p.From.Exec(t, orders)
	start := nextSecond()
	p.From.Exec(t, "UPDATE orders SET total = 0")
	end := nextSecond()
	nextSecond()
	p.From.Exec(t, "INSERT INTO orders VALUES (2, 20)")
	task := harness.Edit(t, harness.Example(t, "docs/sql-text.md", "toml", 0), "2026-03-01 09:00:00", start, "2026-03-01 09:05:00", end)
	p.From.Exec(t, harness.Run(t, p.Here(task)).Want(0).Read("logs/sql.log"))
	rig.WantEqual(t, "the rows", "[[1 10] [2 20]]", fmt.Sprint(p.From.Rows(t, "SELECT * FROM orders")))
}

func TestManualsGrantsSufficeToFollow(t *testing.T) {
	t.Parallel()
	p, user := rig.SharedMySQLPair(t).Engine(), servers.UniqueName()
	p.From.Exec(t, orders, "CREATE USER "+user+" IDENTIFIED BY 'a password'")
	t.Cleanup(func() { p.From.Exec(t, "DROP USER "+user) })
	p.From.Exec(t, p.Here(harness.Edit(t, harness.Example(t, "docs/mysql-changes.md", "sql", 0), "app", user)))
	task := harness.Task{fmt.Sprintf("extractor.url = %q", p.From.Server.As(user, "a password").URL(p.From.Name)), p.Here(`filter.do_dbs = "shop"`)}
	run := harness.NewDir(t).Write("task.toml", task.Job("snapshot_and_cdc", "dummy")).Start("run", "task.toml")
	run.Await("following changes")
	p.From.Exec(t, "INSERT INTO orders VALUES (2, 20), (3, 30)")
	run.Await("2 changes applied")
	interrupt(run).Want(0, "discarded 1 row")
}
