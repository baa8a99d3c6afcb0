package mysql_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
	"github.com/caisson-dts/caisson/conformance/internal/rig"
	"github.com/caisson-dts/caisson/conformance/internal/servers"
)

func TestMySQLLogin(t *testing.T) {
	const password = "p@:/#;%x"
	source := servers.Dedicated(t, servers.MySQL)
	p := rig.NewMySQLPair(t, source, servers.Target(t, servers.MySQL))
	p.Both(t, "CREATE TABLE t (id int PRIMARY KEY)")
	p.From.Exec(t, "INSERT INTO t VALUES (1)")
	plain := mysqlAccount(t, source, password, "ALL ON "+p.From.Name+".*")
	secure := mysqlAccount(t, source, password, "ALL ON "+p.From.Name+".*")
	older := mysqlAccount(t, source, password, "ALL ON "+p.From.Name+".*")
	source.Exec(t, "ALTER USER "+secure.User+" REQUIRE SSL",
		"ALTER USER "+older.User+" IDENTIFIED WITH sha256_password BY '"+password+"' REQUIRE SSL")

	for _, c := range []struct {
		name     string
		server   *servers.Server
		mode, ca string
		failure  string
	}{
		{name: "disable", server: plain, mode: "disable"},
		{name: "disable where TLS is demanded", server: secure, mode: "disable", failure: "Access denied"},
		{name: "default", server: secure},
		{name: "require", server: secure, mode: "require"},
		{name: "sha256_password", server: older, mode: "require"},
		{name: "verify_ca", server: secure, mode: "verify_ca", ca: source.CAFile},
		{name: "verify_ca with another CA", server: plain, mode: "verify_ca", ca: source.WrongCAFile, failure: "certificate"},
		{name: "verify_full", server: secure.At("localhost"), mode: "verify_full", ca: source.CAFile},
		{name: "verify_full with another name", server: plain, mode: "verify_full", ca: source.CAFile, failure: "certificate"},
		{name: "wrong password", server: plain.As(plain.User, password+"!"), failure: "Access denied"},
	} {
		t.Run(c.name, func(t *testing.T) {
			source.Exec(t, "FLUSH PRIVILEGES") // the next login is a first one
			p.To.Exec(t, "DELETE FROM t")
			task := p.TaskFrom(c.server.URL(p.From.Name), "runtime.log_level = 'debug'")
			if c.mode != "" {
				task = task.With(fmt.Sprintf("extractor.ssl_mode = %q", c.mode))
			}
			if c.ca != "" {
				task = task.With(fmt.Sprintf("extractor.ssl_ca_path = %q", c.ca))
			}
			result := harness.Run(t, task.CopyRows())
			if c.failure != "" {
				result.Want(1, c.failure)
			} else {
				result.Want(0)
				p.WantSameRows(t)
			}
			if strings.Contains(result.Stdout+result.Stderr, password) {
				t.Errorf("the password was printed:\n%s", result)
			}
		})
	}
}

func TestMySQLRequiredTLSHasNoFallback(t *testing.T) {
	p := rig.NewMySQLPair(t, servers.Dedicated(t, servers.MariaDB, "skip-ssl"), servers.Target(t, servers.MySQL))
	p.Both(t, "CREATE TABLE t (id int)")
	p.From.Exec(t, "INSERT INTO t VALUES (1)")
	harness.Run(t, p.Task("extractor.ssl_mode = 'require'").CopyRows()).Want(1, "does not offer TLS")
	harness.Run(t, p.Task().CopyRows()).Want(0)
	p.WantSameRows(t)
}

func TestMySQLCutConnection(t *testing.T) {
	p := rig.SharedMySQLPair(t)
	p.Both(t, "CREATE TABLE t (id int PRIMARY KEY, s text)")
	p.From.Exec(t, "INSERT INTO t SELECT n, REPEAT('x', 200) FROM "+rig.MySQLCount(5000))
	proxy := p.From.Server.Proxy(t, servers.Cut{AfterReceived: 300_000})
	harness.Run(t, p.TaskFrom(proxy.URL(p.From.Name)).CopyRows()).Want(1, "connection")

	p.To.Exec(t, "DELETE FROM t")
	toTarget := p.To.Server.Proxy(t, servers.Cut{AfterSent: 100_000})
	task := harness.Between(p.From.URL(), toTarget.URL(p.To.Name), fmt.Sprintf("filter.do_dbs = %q", p.From.Name), "sinker.batch_size = 5000")
	harness.Run(t, task.CopyRows()).Want(1, "connection")
	if n := p.To.Value(t, "SELECT COUNT(*) FROM t"); n != "0" || proxy.Cuts() == 0 || toTarget.Cuts() == 0 {
		t.Errorf("%s rows of a cut load remain; cuts: %d and %d", n, proxy.Cuts(), toTarget.Cuts())
	}
}

func TestMySQLGrants(t *testing.T) {
	for _, flavour := range []servers.Flavour{servers.MySQL, servers.MariaDB} {
		t.Run(string(flavour), func(t *testing.T) {
			source, target := servers.Pair(t, flavour)
			tryMySQLGrants(t, rig.NewMySQLPair(t, source, target))
		})
	}
}

func tryMySQLGrants(t *testing.T, p rig.MySQLPair) {
	p.Both(t, "CREATE TABLE t (id int PRIMARY KEY, secret int INVISIBLE, CONSTRAINT positive CHECK (id > 0), "+
		"CONSTRAINT self FOREIGN KEY (secret) REFERENCES t (id))")
	p.From.Exec(t, "INSERT INTO t (id, secret) VALUES (1, 1)")

	partial := p.TaskFrom(mysqlAccount(t, p.From.Server, "pw", "SELECT (id) ON "+p.From.Name+".t").URL(p.From.Name))
	harness.Run(t, partial.CopyRows()).Want(1, "SELECT")
	harness.Run(t, partial.With(`filter.do_structures = "table"`).CheckStructure()).Want(1, "hide columns")

	reader := p.TaskFrom(mysqlAccount(t, p.From.Server, "pw", "SELECT ON "+p.From.Name+".*").URL(p.From.Name), "extractor.parallel_size = 2")
	harness.Run(t, reader.CheckStructure()).Want(1, "cannot see")
	inspector := mysqlAccount(t, p.From.Server, "pw", "SELECT, TRIGGER, EVENT, EXECUTE ON "+p.From.Name+".*")
	harness.Run(t, p.TaskFrom(inspector.URL(p.From.Name)).CheckStructure()).Want(0)
	harness.Run(t, reader.CopyRows()).Want(0, "one connection", "LOCK TABLES")
	p.WantSameRows(t)
}

func TestMySQLSourceIsNotTheTarget(t *testing.T) {
	db := servers.Source(t, servers.MySQL).NewDatabase(t)
	db.Exec(t, "CREATE TABLE t (id int)", "INSERT INTO t VALUES (1)")
	result := harness.Run(t, harness.Between(db.URL(), db.Server.At("localhost").URL(""), fmt.Sprintf("filter.do_dbs = %q", db.Name)).CopyRows())
	if n := db.Value(t, "SELECT COUNT(*) FROM t"); result.Code == 0 || n != "1" {
		t.Errorf("the table has %s rows after %s", n, result)
	}
}

func TestMySQLSnapshotIsShared(t *testing.T) {
	p := rig.SharedMySQLPair(t)
	p.Both(t, "CREATE TABLE a (id int PRIMARY KEY, n int)", "CREATE TABLE b (id int PRIMARY KEY, n int)")
	p.From.Exec(t, "INSERT INTO a SELECT n, 0 FROM "+rig.MySQLCount(200), "INSERT INTO b SELECT * FROM a")
	task := p.Task("extractor.parallel_size = 4", "extractor.chunk_rows = 10").CopyRows()

	// A reader does not get in the lock's way, and a writer that commits only delays it.
	reader, writer := p.From.Server.Connect(t, p.From.Name), p.From.Server.Connect(t, p.From.Name)
	reader.Exec(t, "BEGIN; SELECT * FROM a")
	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan error)
	go func() {
		var err error
		for err == nil && ctx.Err() == nil {
			_, err = writer.Query(t.Context(), "UPDATE a, b SET a.n = a.n + 1, b.n = b.n + 1 WHERE a.id = b.id")
		}
		stopped <- err
	}()
	result := harness.Run(t, task)
	stop()
	if err := <-stopped; err != nil {
		t.Fatal(err)
	}
	reader.Exec(t, "COMMIT")
	if result.Want(0); strings.Contains(result.Stdout, "one connection") {
		t.Errorf("the snapshot was not shared:\n%s", result)
	}
	if moments := p.To.Column(t, "SELECT n FROM a UNION SELECT n FROM b"); len(moments) != 1 || moments[0] == "0" {
		t.Errorf("the copy holds the moments %v, want one during the writes", moments)
	}

	writer.Exec(t, "BEGIN; UPDATE a SET n = -1")
	harness.Run(t, task).Want(0, "one connection", "writers held them")
	writer.Exec(t, "ROLLBACK")
	p.WantSameRows(t)
}
