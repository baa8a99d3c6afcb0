package e2e_test

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
	"github.com/caisson-dts/caisson/conformance/internal/servers"
)

// Roles are the whole server's, so tests that share one leave them out.
const pgNoRoles = `filter.do_structures = "database,table,constraint,index,udt,udf"`

func fixture(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// pgPair is a source and a target database, with a task that takes every schema.
type pgPair struct {
	from, to *servers.Database
	task     harness.Task
}

func newPGPair(t *testing.T, setup ...string) pgPair {
	t.Helper()
	source, target := servers.Pair(t, servers.Postgres)
	return pgPairOf(t, source.NewDatabase(t), target.NewDatabase(t), setup...)
}

func pgPairOf(t *testing.T, from, to *servers.Database, setup ...string) pgPair {
	t.Helper()
	from.Exec(t, setup...)
	return pgPair{from, to, harness.Between(from.URL(), to.URL(), `filter.do_dbs = "*"`, pgNoRoles)}
}

// both runs SQL on each side.
func (p pgPair) both(t *testing.T, sql string) pgPair {
	t.Helper()
	p.from.Exec(t, sql)
	p.to.Exec(t, sql)
	return p
}

var dumpNoise = regexp.MustCompile(`(?m)^(--.*|\\(un)?restrict .*|SET .*|SELECT pg_catalog.set_config.*)?\n`)

// pgDump is the database's definitions, as pg_dump sees them.
func pgDump(t *testing.T, db *servers.Database, flags ...string) string {
	t.Helper()
	return dumpNoise.ReplaceAllString(db.Server.Run(t, "", "pg_dump", append(flags, "--schema-only", db.Name)...), "")
}

// pgRestored is the dump of a restored dump: the most that any copy can keep.
func pgRestored(t *testing.T, db *servers.Database, on *servers.Server) string {
	t.Helper()
	clone := on.NewDatabase(t)
	psql(t, clone, db.Server.Run(t, "", "pg_dump", "--schema-only", "--no-owner", db.Name))
	return pgDump(t, clone, "--no-owner")
}

func psql(t *testing.T, db *servers.Database, script string) {
	t.Helper()
	db.Server.Run(t, script, "psql", "-q", "-X", "-v", "ON_ERROR_STOP=1", "-d", db.Name)
}

// pgContents has every table's own rows, sorted, as text under fixed settings.
func pgContents(t *testing.T, db *servers.Database) map[string][]string {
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

func (p pgPair) wantSameRows(t *testing.T) {
	t.Helper()
	want, rows := pgContents(t, p.from), 0
	for _, table := range want {
		rows += len(table)
	}
	if rows == 0 {
		t.Fatal("the source has no rows to compare")
	}
	wantEqual(t, "rows", want, pgContents(t, p.to))
}

func wantEqual[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s differ (-want +got):\n%s", what, diff)
	}
}

func wantSameText(t *testing.T, what, want, got string) {
	t.Helper()
	wantEqual(t, what, strings.Split(want, "\n"), strings.Split(got, "\n"))
}
