package rig

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
	"github.com/caisson-dts/caisson/conformance/internal/servers"
)

// PGNoRoles leaves roles out, as they belong to the whole server that tests share.
const PGNoRoles = `filter.do_structures = "database,table,constraint,index,udt,udf"`

// Fixture returns a file of this package's testdata.
func Fixture(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(harness.Root(), "conformance", "internal", "rig", "testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// PGPair is a source and a target database, with a task that takes every schema.
type PGPair struct {
	From, To *servers.Database
	Task     harness.Task
}

// NewPGPair makes two databases on the shared servers, and sets the source up.
func NewPGPair(t *testing.T, setup ...string) PGPair {
	t.Helper()
	source, target := servers.Pair(t, servers.Postgres)
	return PGPairOf(t, source.NewDatabase(t), target.NewDatabase(t), setup...)
}

// PGPairOf pairs two databases, and sets the source up.
func PGPairOf(t *testing.T, from, to *servers.Database, setup ...string) PGPair {
	t.Helper()
	from.Exec(t, setup...)
	return PGPair{from, to, harness.Between(from.URL(), to.URL(), `filter.do_dbs = "*"`, PGNoRoles)}
}

// Engine is the pair as tests of either engine take it.
func (p PGPair) Engine() EnginePair { return EnginePair{p.From, p.To, p.Task, "public"} }

// Both runs SQL on each side.
func (p PGPair) Both(t *testing.T, sql string) PGPair {
	t.Helper()
	p.From.Exec(t, sql)
	p.To.Exec(t, sql)
	return p
}

// Psql runs a script through the engine's own client.
func Psql(t *testing.T, db *servers.Database, script string) {
	t.Helper()
	db.Server.Run(t, script, "psql", "-q", "-X", "-v", "ON_ERROR_STOP=1", "-d", db.Name)
}

// PGContents has every table's own rows, sorted, as text under fixed settings.
func PGContents(t *testing.T, db *servers.Database) map[string][]string {
	t.Helper()
	db.Exec(t, `SET datestyle = 'ISO, MDY'; SET timezone = 'UTC'; SET extra_float_digits = 3; SET intervalstyle = postgres;
		SET bytea_output = hex; SET search_path = public`)
	contents := map[string][]string{}
	for _, name := range db.Column(t, `SELECT format('%I.%I', schemaname, tablename) FROM pg_tables
		WHERE schemaname NOT IN ('pg_catalog', 'information_schema') AND tablename <> 'spatial_ref_sys'`) {
		rows := db.Column(t, "SELECT CASE WHEN length(r::text) > 2000 THEN md5(r::text) ELSE r::text END FROM ONLY "+name+" r")
		slices.Sort(rows)
		contents[name] = rows
	}
	return contents
}

// WantSameRows compares what every table stores.
func (p PGPair) WantSameRows(t *testing.T) {
	t.Helper()
	want, rows := PGContents(t, p.From), 0
	for _, table := range want {
		rows += len(table)
	}
	if rows == 0 {
		t.Fatal("the source has no rows to compare")
	}
	WantEqual(t, "rows", want, PGContents(t, p.To))
}

// WantEqual ends the test on a difference.
func WantEqual[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s differ (-want +got):\n%s", what, diff)
	}
}

// WantSameText shows the lines that differ.
func WantSameText(t *testing.T, what, want, got string) {
	t.Helper()
	WantEqual(t, what, strings.Split(want, "\n"), strings.Split(got, "\n"))
}
