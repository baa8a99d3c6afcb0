package postgres_test

import (
	"context"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
	"github.com/caisson-dts/caisson/conformance/internal/rig"
	"github.com/caisson-dts/caisson/conformance/internal/servers"
	"github.com/caisson-dts/caisson/plugins/postgres"
	"github.com/caisson-dts/caisson/sdk"
	"github.com/caisson-dts/caisson/sdk/sdktest"
)

const pgOneRow = "CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)"

func pgRead(url string, settings ...string) string {
	return harness.Task{fmt.Sprintf("extractor.url = %q", url), `filter.do_dbs = "public"`}.With(settings...).Job("snapshot", "dummy")
}

// pgAccount makes an account with no rights of its own.
func pgAccount(t *testing.T, db *servers.Database, password string) *servers.Server {
	t.Helper()
	user := servers.UniqueName()
	db.Exec(t, "CREATE ROLE "+user+" LOGIN PASSWORD '"+password+"'")
	t.Cleanup(func() { db.Exec(t, "DROP OWNED BY "+user+" CASCADE; DROP ROLE "+user) })
	return db.Server.As(user, password)
}

func TestPostgresTLSModes(t *testing.T) {
	server := servers.Dedicated(t, servers.Postgres)
	db := server.NewDatabase(t)
	db.Exec(t, pgOneRow)
	read := func(host, mode, ca string, encrypted bool) *harness.Result {
		// The one row is read only if the server sees the connection as expected.
		return harness.Run(t, pgRead(server.At(host).URL(db.Name), fmt.Sprintf("extractor.ssl_mode = %q", mode), fmt.Sprintf("extractor.ssl_ca_path = %q", ca),
			fmt.Sprintf(`filter.where_conditions = [{db = "public", tb = "t", condition = "(SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()) = %t"}]`, encrypted)))
	}
	read(server.Host, "disable", "", false).Want(0, "1 row of")
	read(server.Host, "require", "", true).Want(0, "1 row of")
	read(server.Host, "verify_ca", server.CAFile, true).Want(0, "1 row of")
	read("localhost", "verify_full", server.CAFile, true).Want(0, "1 row of")
	read(server.Host, "verify_ca", server.WrongCAFile, true).Want(1, "ssl_ca_path")
	read(server.Host, "verify_full", server.CAFile, true).Want(1, "verify_ca")

	plain := servers.Dedicated(t, servers.Postgres, "ssl=off")
	harness.Run(t, pgRead(plain.URL(""), `extractor.ssl_mode = "require"`)).Want(1, "does not offer TLS")
}

func TestPostgresLogin(t *testing.T) {
	const password = "p@:/#;%x"
	db := servers.Source(t, servers.Postgres).NewDatabase(t)
	db.Exec(t, pgOneRow, "GRANT SELECT ON t TO PUBLIC")
	account := pgAccount(t, db, password)
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	closed := strings.Replace(account.URL(db.Name), account.Address(), listener.Addr().String(), 1)
	_ = listener.Close()
	for _, run := range []*harness.Result{
		harness.Run(t, pgRead(account.URL(db.Name)+"?options[statement_timeout]=10s", `runtime.log_level = "trace"`)).Want(0, "1 row of"),
		harness.Run(t, pgRead(account.As(account.User, password+"!").URL(db.Name))).Want(1, "password authentication failed"),
		harness.Run(t, pgRead(account.URL("absent"))).Want(1, "create the database"),
		harness.Run(t, pgRead(account.URL(db.Name)+"?colour=red")).Want(2, `"colour"`),
		harness.Run(t, pgRead(closed)).Want(1, "cannot reach"),
	} {
		if strings.Contains(run.String(), password) || strings.Contains(run.String(), "p%40") {
			t.Errorf("the password is shown:\n%s", run)
		}
	}
}

func TestPostgresStopsWhenRowsAreHidden(t *testing.T) {
	db := servers.Source(t, servers.Postgres).NewDatabase(t)
	db.Exec(t, "CREATE TABLE t (id int, secret text); INSERT INTO t VALUES (1, 'x')")
	account := pgAccount(t, db, "secret-word")
	url := account.URL(db.Name)
	harness.Run(t, pgRead(url)).Want(1, "permission denied", "public.t")
	db.Exec(t, "GRANT SELECT (id) ON t TO "+account.User)
	harness.Run(t, pgRead(url)).Want(1, "permission denied", "public.t")
	harness.Run(t, pgRead(url, `filter.ignore_cols = [{db = "public", tb = "t", ignore_cols = ["secret"]}]`)).Want(0, "1 row of")
	db.Exec(t, "GRANT SELECT ON t TO "+account.User+"; ALTER TABLE t ENABLE ROW LEVEL SECURITY")
	harness.Run(t, pgRead(url)).Want(1, "row-level security", "BYPASSRLS")
}

func TestPostgresCopiesAsAnOrdinaryAccount(t *testing.T) {
	p := rig.NewPGPair(t, `CREATE SCHEMA s; CREATE TABLE s.z_parent (id int PRIMARY KEY); CREATE TABLE s.a_child (id int PRIMARY KEY, parent int REFERENCES s.z_parent);
		INSERT INTO s.z_parent VALUES (1); INSERT INTO s.a_child SELECT g, 1 FROM generate_series(1, 5000) g`)
	account := pgAccount(t, p.To, "secret-word")
	p.To.Exec(t, "GRANT CREATE ON DATABASE "+p.To.Name+" TO "+account.User)
	task := harness.Between(p.From.URL(), account.URL(p.To.Name), `filter.do_dbs = "s"`)
	harness.Run(t, task.CopyStructure()).Want(0)
	for range 2 {
		harness.Run(t, task.CopyRows()).Want(0, "parents first")
		p.WantSameRows(t)
	}
	harness.Run(t, task.CheckStructure()).Want(0)
}

func TestPostgresCutConnections(t *testing.T) {
	p := rig.NewPGPair(t).Both(t, "CREATE TABLE t (id int, v text)")
	p.From.Exec(t, "INSERT INTO t SELECT g, repeat('x', 200) FROM generate_series(1, 40000) g")
	settings := []string{`filter.do_dbs = "public"`, "parallelizer.parallel_size = 1"}

	source := p.From.Server.Proxy(t, servers.Cut{AfterReceived: 1 << 20})
	harness.Run(t, harness.Between(source.URL(p.From.Name), p.To.URL(), settings...).CopyRows()).Want(1, "read public.t", "lost the connection")

	// Each connection lasts for one batch and a half. The table has no key to hide a doubled batch.
	p.To.Exec(t, "TRUNCATE t")
	target := p.To.Server.Proxy(t, servers.Cut{AfterSent: 3 << 20})
	harness.Run(t, harness.Between(p.From.URL(), target.URL(p.To.Name), settings...).CopyRows()).Want(0, "tried again")
	p.WantSameRows(t)
}

func TestPostgresRefusesBadTasks(t *testing.T) {
	p := rig.NewPGPair(t, pgOneRow+"; CREATE TABLE u (id int, extra int); CREATE SCHEMA other; CREATE TABLE other.t (id int)")
	p.To.Exec(t, "CREATE TABLE t (id int PRIMARY KEY)")
	between := func(to string, settings ...string) string {
		return harness.Between(p.From.URL(), to, settings...).CopyRows()
	}
	itself := p.From.Server.At("localhost").URL(p.From.Name)

	harness.Run(t, between(p.To.URL(), `filter.do_tbs = "public.nothing*"`)).Want(2, "selects no table")
	harness.Run(t, between(p.To.URL(), `filter.do_tbs = "public.T"`)).Want(2, "task.toml:3", "did you mean public.t?")
	harness.Run(t, between(p.To.URL(), `filter.do_tb = "public.t"`)).Want(2, "task.toml:3", "do_tbs")
	harness.Run(t, between(p.To.URL(), `filter.do_tbs = "public.t"`, `filter.ignore_cols = [{db = "public", tb = "t", ignore_cols = ["di"]}]`)).Want(2, "no column public.t.di")
	harness.Run(t, between(itself, `filter.do_dbs = "public"`)).Want(2, "the source is also the target")
	harness.Run(t, between(p.To.URL(), `filter.do_dbs = "public"`)).Want(1, "there is no table public.u")
	p.To.Exec(t, "CREATE TABLE u (id int)")
	harness.Run(t, between(p.To.URL(), `filter.do_dbs = "public"`)).Want(1, `has no column "extra"`)
	rig.WantEqual(t, "rows after the refusals", "0", p.To.Value(t, "SELECT count(*) FROM t"))

	harness.Run(t, between(itself, `filter.do_tbs = "public.t"`, `router.db_map = "public:other"`)).Want(0)
	rig.WantEqual(t, "rows within one database", "1", p.From.Value(t, "SELECT count(*) FROM other.t"))
}

// stalling returns late from each write, as on a busy machine.
type stalling struct{ net.Conn }

func (c stalling) Write(p []byte) (int, error) {
	defer time.Sleep(40 * time.Millisecond)
	return c.Conn.Write(p)
}

func TestPostgresLoginLeavesNoReaderBehind(t *testing.T) {
	t.Parallel()
	s := servers.Source(t, servers.Postgres)
	in, err := sdktest.Open(postgres.Plugin(), sdktest.Config{
		Endpoint: &sdk.Endpoint{Host: s.Host, Port: s.Port, User: s.User, Password: s.Password, Database: "postgres", TLS: sdk.TLSOff},
		Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(ctx, network, address)
			if err == nil {
				err = conn.SetDeadline(time.Now().Add(15 * time.Second))
			}
			return stalling{conn}, err
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	_ = in.Close()
}
