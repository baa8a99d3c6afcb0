// Package servers gives tests and benchmarks real, private database servers on
// free loopback ports.
//
// A test package calls [Main] from TestMain. A test asks for the shared
// [Source] and [Target] of a [Flavour], and works in databases of its own:
//
//	db := servers.Source(t, servers.MySQL).NewDatabase(t)
//	db.Exec(t, "CREATE TABLE t (id int)", "INSERT INTO t VALUES (1)")
//	rows := db.Rows(t, "SELECT id FROM t")
//
// A test that changes a server's global state takes a [Dedicated] one.
package servers

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"testing"
)

// A Flavour is an engine at a version.
type Flavour string

// The flavours. Postgres and MySQL are the ones that most tests use.
const (
	Postgres   Flavour = "postgres" // any version, by preference one with PostGIS
	Postgres13 Flavour = "postgres-13"
	Postgres18 Flavour = "postgres-18"
	MySQL      Flavour = "mysql-8.4"
	MySQL80    Flavour = "mysql-8.0"
	MySQL9     Flavour = "mysql-9"
	MariaDB    Flavour = "mariadb"
	Redis      Flavour = "redis" // it has no sessions or databases; see [Server.RedisCLI]
)

// IsPostgres tells PostgreSQL flavours from the others.
func (f Flavour) IsPostgres() bool {
	return f == Postgres || f == Postgres13 || f == Postgres18
}

// errMissing is wrapped by the error for a flavour that is not installed.
var errMissing = errors.New("not installed")

// shared holds the servers that live as long as the process, by the name of
// the environment variable that can replace each.
var shared = struct {
	sync.Mutex
	get     map[string]func() (*Server, error)
	started []*Server
}{get: map[string]func() (*Server, error){}}

// Main runs the tests, stops the shared servers and returns the exit code:
//
//	func TestMain(m *testing.M) { os.Exit(servers.Main(m)) }
func Main(m *testing.M) int {
	defer stopShared()
	return m.Run()
}

// stopShared stops the servers that Source, Target and Pair started.
func stopShared() {
	shared.Lock()
	defer shared.Unlock()
	for _, s := range shared.started {
		s.Stop()
	}
	shared.started = nil
	clear(shared.get)
}

// Source returns the flavour's shared source server, started on first use.
func Source(t testing.TB, f Flavour) *Server {
	t.Helper()
	s, err := sharedServer(f, "_URL")
	check(t, err)
	return s
}

// Target returns the flavour's shared target server, started on first use.
func Target(t testing.TB, f Flavour) *Server {
	t.Helper()
	s, err := sharedServer(f, "_TARGET_URL")
	check(t, err)
	return s
}

// Pair returns Source and Target, starting the two side by side.
func Pair(t testing.TB, f Flavour) (source, target *Server) {
	t.Helper()
	var wg sync.WaitGroup
	var err error
	wg.Go(func() { target, err = sharedServer(f, "_TARGET_URL") })
	defer wg.Wait()
	source = Source(t, f)
	wg.Wait()
	check(t, err)
	return source, target
}

// Dedicated starts a server for one test and stops it when the test ends.
// Settings are as for [Start].
func Dedicated(t testing.TB, f Flavour, settings ...string) *Server {
	t.Helper()
	s, err := Start(f, settings...)
	check(t, err)
	t.Cleanup(s.Stop)
	return s
}

func sharedServer(f Flavour, suffix string) (*Server, error) {
	variable := recipes[f].variable + suffix
	shared.Lock()
	get := shared.get[variable]
	if get == nil {
		get = sync.OnceValues(func() (*Server, error) {
			if address := os.Getenv(variable); address != "" {
				return external(f, variable, address)
			}
			s, err := Start(f)
			if err != nil {
				return nil, fmt.Errorf("%w (or name a running server in %s)", err, variable)
			}
			shared.Lock()
			shared.started = append(shared.started, s)
			shared.Unlock()
			return s, s.hastenLogins()
		})
		shared.get[variable] = get
	}
	shared.Unlock()
	return get()
}

// check ends the test on an error. Only a bare `go test` may skip.
func check(t testing.TB, err error) {
	t.Helper()
	if errors.Is(err, errMissing) && os.Getenv("CI") == "" && os.Getenv(installVariable) == "" {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
}
