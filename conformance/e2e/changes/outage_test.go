package changes_test

import (
	"fmt"
	"testing"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
	"github.com/caisson-dts/caisson/conformance/internal/rig"
	"github.com/caisson-dts/caisson/conformance/internal/servers"
)

// ownPair is an enginePair on servers that the test may break. They end with it, databases and all.
func ownPair(t *testing.T, source, target *servers.Server) rig.EnginePair {
	t.Helper()
	p := rig.EnginePair{From: lastingDatabase(t, source), To: lastingDatabase(t, target), Schema: "shop"}
	if p.IsPostgres() {
		p.Schema = "public"
	}
	p.Task = harness.Between(p.From.URL(), p.To.URL(), `filter.do_dbs = "`+p.Schema+`"`)
	return p
}

func lastingDatabase(t *testing.T, server *servers.Server) *servers.Database {
	t.Helper()
	server.Exec(t, "CREATE DATABASE shop")
	return &servers.Database{Session: server.Connect(t, "shop"), Server: server, Name: "shop"}
}

func crash(t *testing.T, db *servers.Database) {
	t.Helper()
	db.Server.Crash(t)
	db.Session = db.Server.Connect(t, db.Name)
}

// The targets keep their relaxed durability, and so lose their last commits.
func TestEitherServerMayCrash(t *testing.T) {
	for flavour, durable := range map[servers.Flavour][]string{
		servers.Postgres: {"synchronous_commit=on"},
		servers.MySQL:    {"innodb-flush-log-at-trx-commit=1", "sync-binlog=1"},
	} {
		t.Run(string(flavour), func(t *testing.T) {
			t.Parallel()
			p := ownPair(t, servers.Dedicated(t, flavour, durable...), servers.Dedicated(t, flavour))
			p.OpenBank(t)
			dir := harness.NewDir(t)
			run := dir.Start(p.URLs("migrate", "--follow")...)
			run.Await("following changes")
			for seed, db := range []*servers.Database{p.To, p.From} {
				stop := p.BankBusiness(t, seed)
				const count = "SELECT count(*) FROM notes WHERE what = 'paid'"
				before := p.To.Value(t, count)
				run.Until(func() bool { return p.To.Value(t, count) != before })
				crash(t, db)
				stop()
				p.From.Exec(t, "INSERT INTO notes VALUES (0, 'after')")
				p.AwaitSame(t, run, bankTables...)
			}
			dir.Run(p.URLs("cutover")...).Want(0)
			run.Wait().Want(0, "going on from the saved position")
			p.WantSame(t, bankTables...)
		})
	}
}

func TestMySQLFollowsAPromotedReplica(t *testing.T) {
	t.Parallel()
	primary, replica := servers.Dedicated(t, servers.MySQL), servers.Dedicated(t, servers.MySQL)
	replica.Exec(t, fmt.Sprintf(`CHANGE REPLICATION SOURCE TO SOURCE_HOST = '%s', SOURCE_PORT = %d, SOURCE_USER = '%s', SOURCE_PASSWORD = '%s',
		SOURCE_AUTO_POSITION = 1, GET_SOURCE_PUBLIC_KEY = 1`, primary.Host, primary.Port, primary.User, primary.Password), "START REPLICA")
	// The replica's files then have lower numbers than any place that the task has saved.
	primary.Exec(t, "FLUSH BINARY LOGS", "FLUSH BINARY LOGS")
	from := lastingDatabase(t, primary)
	p := rig.EnginePair{From: from, To: servers.Target(t, servers.MySQL).NewDatabase(t), Schema: from.Name}
	p.OpenBank(t)
	// Some transaction is then always in the log and not yet among the executed GTIDs.
	primary.Exec(t, "SET GLOBAL sync_binlog = 1, GLOBAL binlog_group_commit_sync_delay = 100000")
	flags := []string{"--task-id", servers.UniqueName()}
	dir, stop := harness.NewDir(t), p.BankBusiness(t, 0)
	run := dir.Start(p.URLs("migrate", append(flags, "--follow")...)...)
	// Until the stream has passed the snapshot, only the server that it was taken on will do.
	run.Await("following changes")
	p.From.Exec(t, "INSERT INTO notes VALUES (99, 'past')")
	p.AwaitRows(t, run, "SELECT n FROM notes WHERE what = 'past'", "[[99]]")
	interrupt(run).Want(0)
	p.From.Exec(t, "INSERT INTO notes VALUES (0, 'unseen')")
	stop()
	replica.Exec(t, "DO WAIT_FOR_EXECUTED_GTID_SET('"+from.Value(t, "SELECT @@global.gtid_executed")+"', 60)", "STOP REPLICA", "RESET REPLICA ALL")
	primary.Stop()

	p.From = &servers.Database{Session: replica.Connect(t, from.Name), Server: replica, Name: from.Name}
	p.From.Exec(t, "INSERT INTO notes VALUES (0, 'promoted'); DELETE FROM accounts WHERE id = 7")
	dir.Run(p.URLs("cutover", flags...)...).Want(0, "cut over")
	p.WantSame(t, bankTables...)
}

func TestMySQLKeepsTheDumpAliveWhileTheTargetIsSlow(t *testing.T) {
	t.Parallel()
	from := lastingDatabase(t, servers.Dedicated(t, servers.MySQL, "net-write-timeout=1"))
	to := servers.Target(t, servers.MySQL).NewDatabase(t)
	p := rig.EnginePair{From: from, To: to, Task: harness.Between(from.URL(), to.URL(), `filter.do_dbs = "shop"`, `router.db_map = "shop:`+to.Name+`"`), Schema: "shop"}
	p.Both(t, "CREATE TABLE t (id int PRIMARY KEY, pad mediumtext)")
	run := p.Follow(t, harness.NewDir(t))
	p.From.Exec(t, "INSERT INTO t VALUES (0, '')")
	p.AwaitSame(t, run, "t")
	const dump = "SELECT id FROM information_schema.PROCESSLIST WHERE command LIKE 'Binlog Dump%'"
	before := p.From.Column(t, dump)
	// More than the sockets and the task's buffers hold, so that the source has to wait.
	p.To.Exec(t, "LOCK TABLES t WRITE")
	p.From.Exec(t, "INSERT INTO t SELECT n + 1, repeat('x', 1000000) FROM "+rig.MySQLCount(50))
	p.To.Exec(t, "DO SLEEP(4)", "UNLOCK TABLES")
	p.AwaitRows(t, run, "SELECT count(*), sum(length(pad)) FROM t", "[[51 50000000]]")
	rig.WantEqual(t, "the dumping session", before, p.From.Column(t, dump))
	interrupt(run).Want(0)
}
