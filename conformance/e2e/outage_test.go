package e2e_test

import (
	"fmt"
	"testing"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
	"github.com/caisson-dts/caisson/conformance/internal/servers"
)

// ownPair is an enginePair on servers that the test may break. They end with it, databases and all.
func ownPair(t *testing.T, source, target *servers.Server) enginePair {
	t.Helper()
	p := enginePair{from: lastingDatabase(t, source), to: lastingDatabase(t, target), schema: "shop"}
	if p.isPostgres() {
		p.schema = "public"
	}
	p.task = harness.Between(p.from.URL(), p.to.URL(), `filter.do_dbs = "`+p.schema+`"`)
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
			p.openBank(t)
			dir := harness.NewDir(t)
			run := dir.Start(p.urls("migrate", "--follow")...)
			run.Await("following changes")
			for seed, db := range []*servers.Database{p.to, p.from} {
				stop := p.bankBusiness(t, seed)
				const count = "SELECT count(*) FROM notes WHERE what = 'paid'"
				before := p.to.Value(t, count)
				run.Until(func() bool { return p.to.Value(t, count) != before })
				crash(t, db)
				stop()
				p.from.Exec(t, "INSERT INTO notes VALUES (0, 'after')")
				p.awaitSame(t, run, bankTables...)
			}
			dir.Run(p.urls("cutover")...).Want(0)
			run.Wait().Want(0, "going on from the saved position")
			p.wantSame(t, bankTables...)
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
	p := enginePair{from: from, to: servers.Target(t, servers.MySQL).NewDatabase(t), schema: from.Name}
	p.openBank(t)
	flags := []string{"--task-id", servers.UniqueName()}
	dir, stop := harness.NewDir(t), p.bankBusiness(t, 0)
	run := dir.Start(p.urls("migrate", append(flags, "--follow")...)...)
	run.Await("lag")
	interrupt(run).Want(0)
	p.from.Exec(t, "INSERT INTO notes VALUES (0, 'unseen')")
	stop()
	replica.Exec(t, "DO WAIT_FOR_EXECUTED_GTID_SET('"+from.Value(t, "SELECT @@global.gtid_executed")+"', 60)", "STOP REPLICA", "RESET REPLICA ALL")
	primary.Stop()

	p.from = &servers.Database{Session: replica.Connect(t, from.Name), Server: replica, Name: from.Name}
	p.from.Exec(t, "INSERT INTO notes VALUES (0, 'promoted'); DELETE FROM accounts WHERE id = 7")
	dir.Run(p.urls("cutover", flags...)...).Want(0, "cut over")
	p.wantSame(t, bankTables...)
}

func TestMySQLKeepsTheDumpAliveWhileTheTargetIsSlow(t *testing.T) {
	t.Parallel()
	from := lastingDatabase(t, servers.Dedicated(t, servers.MySQL, "net-write-timeout=1"))
	to := servers.Target(t, servers.MySQL).NewDatabase(t)
	p := enginePair{from, to, harness.Between(from.URL(), to.URL(), `filter.do_dbs = "shop"`, `router.db_map = "shop:`+to.Name+`"`), "shop"}
	p.both(t, "CREATE TABLE t (id int PRIMARY KEY, pad mediumtext)")
	run := p.follow(t, harness.NewDir(t))
	p.from.Exec(t, "INSERT INTO t VALUES (0, '')")
	p.awaitSame(t, run, "t")
	const dump = "SELECT id FROM information_schema.PROCESSLIST WHERE command LIKE 'Binlog Dump%'"
	before := p.from.Column(t, dump)
	// More than the sockets and the task's buffers hold, so that the source has to wait.
	p.to.Exec(t, "LOCK TABLES t WRITE")
	p.from.Exec(t, "INSERT INTO t SELECT n + 1, repeat('x', 1000000) FROM "+mysqlCount(50))
	p.to.Exec(t, "DO SLEEP(4)", "UNLOCK TABLES")
	p.awaitRows(t, run, "SELECT count(*), sum(length(pad)) FROM t", "[[51 50000000]]")
	wantEqual(t, "the dumping session", before, p.from.Column(t, dump))
	interrupt(run).Want(0)
}
