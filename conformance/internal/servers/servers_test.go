package servers

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestMain(m *testing.M) { os.Exit(Main(m)) }

func TestEveryFlavourServes(t *testing.T) {
	for f := range recipes {
		t.Run(string(f), func(t *testing.T) {
			t.Parallel()
			if f == rust {
				if rustc := Rustc(t); !buildsWASI(rustc) {
					t.Errorf("%s has no library for WASI", rustc)
				}
				return
			}
			if f == browser {
				if _, err := locate(f); err != nil {
					t.Error(err)
				}
				return
			}
			s := Source(t, f)
			if f == Redis {
				if _, err := s.As(s.User, "wrong").redisCLI(t.Context(), "PING"); err == nil || s.RedisCLI(t, "PING") != "PONG" {
					t.Errorf("want only the right password to be accepted, got %v", err)
				}
				return
			}
			db := s.NewDatabase(t)
			db.Exec(t, "CREATE TABLE t (id int, v varchar(9)); INSERT INTO t VALUES (1, ''), (2, NULL)")
			want := [][]string{{"1", ""}, {"2", Null}}
			if diff := cmp.Diff(want, db.Rows(t, "SELECT * FROM t ORDER BY id")); diff != "" {
				t.Error(diff)
			}
			if _, err := db.Query(t.Context(), "SELECT 1; SELECT * FROM absent"); err == nil {
				t.Error("the error of a second statement is lost")
			}
			if _, err := s.As(s.User, "wrong").Open(t.Context(), ""); err == nil {
				t.Error("a wrong password is accepted")
			}
			tool, args := "mysql", []string{"-e", "SHOW CREATE TABLE t", db.Name}
			encrypted := "SHOW STATUS WHERE Variable_name = 'Ssl_cipher' AND Value <> ''"
			if f.IsPostgres() {
				tool, args = "pg_dump", []string{db.Name}
				encrypted = "SELECT 1 FROM pg_stat_ssl WHERE pid = pg_backend_pid() AND ssl"
				db.Exec(t, "SET TIME ZONE 'Europe/Berlin'")
			}
			if s.CAFile != "" && len(db.Rows(t, encrypted)) != 1 {
				t.Error("TLS is off")
			}
			if dump := s.Run(t, "", tool, args...); !strings.Contains(dump, "CREATE TABLE") {
				t.Errorf("the dump has no table:\n%s", dump)
			}
		})
	}
}

func TestDedicatedServerTakesSettingsAndLeavesNothing(t *testing.T) {
	s := Dedicated(t, Postgres, "DateStyle=SQL,DMY")
	if got := s.Connect(t, "").Value(t, "SELECT date '2020-01-02'"); got != "02/01/2020" {
		t.Errorf("date = %s", got)
	}
	s.Stop()
	if _, err := s.Open(t.Context(), ""); err == nil {
		t.Error("the server still answers")
	}
	if _, err := os.Stat(filepath.Dir(s.CAFile)); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the server's folder: %v", err)
	}
}

func TestProxyCutsALongResult(t *testing.T) {
	proxy := Source(t, Postgres).Proxy(t, Cut{AfterReceived: 100_000})
	session := proxy.Connect(t, "")
	session.Exec(t, "SELECT 1")
	if _, err := session.Query(t.Context(), "SELECT generate_series(1, 100000)"); err == nil || proxy.Cuts() != 1 {
		t.Errorf("error %v after %d cuts", err, proxy.Cuts())
	}
}
