package sqlite_test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
	"github.com/caisson-dts/caisson/conformance/internal/rig"
)

// Under any affinity and key, a copy is exact, any damage is found, and the repair undoes it.
func TestSQLiteRandomRows(t *testing.T) {
	types := []string{"", "INTEGER", "REAL", "TEXT", "BLOB", "NUMERIC", "TEXT COLLATE NOCASE"}
	values := []string{"NULL", "0", "1", "-1", "9007199254740993", "0.1", "2.5", "1e308", "''", "'1'", "'a'", "'A'", "'a '", "'it''s'", "'é' || char(10)", "x''", "x'61'", "x'00ff'"}
	for seed := range rig.Seeds(6) {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(uint64(seed), 0))
			pick := func(from ...string) string { return from[random.IntN(len(from))] }
			table := fmt.Sprintf("CREATE TABLE t (id INTEGER, a %s, b %s%s", pick(types...), pick(types...), pick(")", ", PRIMARY KEY (id))", ", PRIMARY KEY (id)) WITHOUT ROWID", ", UNIQUE (id))"))
			var rows []string
			for id := range 60 {
				rows = append(rows, fmt.Sprintf("(%d, %s, %s)", id, pick(values...), pick(values...)))
			}
			source, target := newSQLite(t, table+"; INSERT INTO t VALUES "+strings.Join(rows, ", ")), newSQLite(t, table)
			const all = "SELECT * FROM t ORDER BY id"
			want := source.Rows(all)
			rig.Quickly(t, source.To(target).CopyRows()).Want(0)
			target.Want(all, want)
			for range 3 {
				damage := fmt.Sprintf(pick("UPDATE t SET a = %[2]s WHERE id = %[1]d", "UPDATE t SET b = %[2]s WHERE id %% 9 = %[1]d %% 9", "DELETE FROM t WHERE id = %[1]d", "INSERT INTO t VALUES (100 + %d, %s, NULL)"), random.IntN(60), pick(values...))
				t.Log(table, damage)
				target.Exec(damage)
				check := rig.Quickly(t, source.To(target, "checker_output.output_revise_sql = true").Job("snapshot", "check"))
				check.Want(map[bool]int{true: 0, false: 3}[target.Rows(all) == want])
				if err := target.Script(check.Log("sql.log") + check.Log("review.sql")); err != nil {
					t.Fatal(err)
				}
				target.Want(all, want)
			}
		})
	}
}

func TestSQLiteCheckTellsStorageClassesApart(t *testing.T) {
	const tables = "CREATE TABLE t (id INTEGER PRIMARY KEY, x, s TEXT); CREATE TABLE bag (x); CREATE TABLE named (k PRIMARY KEY, n);"
	for name, settings := range map[string][]string{"plain": nil, "script": {`processor.lua_code_file = "s.lua"`}} {
		t.Run(name, func(t *testing.T) {
			source := newSQLite(t, tables+"INSERT INTO t VALUES (1, 1, 'a'), (2, 1, 'a'), (3, '1', 'a'), (4, 1, 'a'), (5, x'31', x'61'); INSERT INTO bag VALUES (1), ('1'), ('1'); INSERT INTO named VALUES (1, 0), ('2', 0)")
			target := newSQLite(t, tables+"INSERT INTO t VALUES (1, 1.0, 'a'), (2, '1', 'a'), (3, x'31', 'a'), (4, 1, x'61'), (5, x'31', x'61'); INSERT INTO bag VALUES (1), (1), ('1'); INSERT INTO named VALUES ('1', 0), ('2', 0)")
			task := source.To(target, settings...).With("checker_output.output_revise_sql = true").Job("snapshot", "check")
			dir := harness.NewDir(t).Write("s.lua", "if tb == 't' then after.id = after.id + 0 end").Write("task.toml", task)
			check := dir.Run("run", "--in-process", "task.toml").Want(3, "6 different")
			if err := target.Script(check.Log("sql.log") + check.Log("review.sql")); err != nil {
				t.Fatal(err)
			}
			for _, table := range []string{"t", "bag", "named"} {
				target.Want("SELECT * FROM "+table+" ORDER BY 1", source.Rows("SELECT * FROM "+table+" ORDER BY 1"))
			}
			dir.Run("run", "--in-process", "task.toml").Want(0)
		})
	}
}
