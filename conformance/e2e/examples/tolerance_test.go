package examples_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
	"github.com/caisson-dts/caisson/conformance/internal/rig"
	"github.com/caisson-dts/caisson/conformance/internal/servers"
)

func toleranceModule(t *testing.T) string { return harness.Guest(t, example("tolerance")) }

func checkWithin(t *testing.T, task harness.Task, rules string) *harness.Result {
	t.Helper()
	return rig.Quickly(t, task.With(pluginAt("tolerance", toleranceModule(t)), `checker.plugins = ["tolerance"]`,
		"plugins.tolerance.rules = "+rules).Job("snapshot", "check"))
}

// differences lists the table, id and columns of each line of diff.log.
func differences(t *testing.T, r *harness.Result) []string {
	t.Helper()
	var all []string
	for line := range strings.Lines(r.Log("diff.log")) {
		var diff struct {
			Table   string            `json:"tb"`
			Key     map[string]string `json:"id_col_values"`
			Columns map[string]any    `json:"diff_col_values"`
		}
		if err := json.Unmarshal([]byte(line), &diff); err != nil {
			t.Fatal(err)
		}
		all = append(all, fmt.Sprint(diff.Table, " ", diff.Key["id"], " ", slices.Sorted(maps.Keys(diff.Columns))))
	}
	slices.Sort(all)
	return all
}

func TestToleranceIsExact(t *testing.T) {
	const tables = `CREATE TABLE t (id int PRIMARY KEY, price numeric, big bigint, ratio float8, other int, label text);
		CREATE TABLE u (id int PRIMARY KEY, big bigint);`
	const rules = `[{column = "price", absolute = 0.01}, {tb = "t", column = "big", absolute = 1},
		{db = "public", column = "ratio", relative = "1e-3", absolute = "1e-9"}, {column = "label", absolute = 5}]`
	target := servers.Source(t, servers.Postgres).NewDatabase(t)
	_, task := fromPostgres(t, tables+`INSERT INTO t SELECT n, 1.00, 9007199254740992, -1000, 1, '1' FROM generate_series(1, 9) n;
		UPDATE t SET ratio = 0 WHERE id = 9; INSERT INTO u VALUES (1, 1)`, target.URL())
	// Each is at its bound. In floats, 1.01 - 1.00 is over 0.01.
	target.Exec(t, tables+`INSERT INTO t SELECT n, 1.01, 9007199254740993, -1001, 1, '1' FROM generate_series(1, 9) n;
		UPDATE t SET price = 0.99, ratio = 1e-9 WHERE id = 9; INSERT INTO u VALUES (1, 1)`)
	rig.Quickly(t, task.Job("snapshot", "check")).Want(3)
	checkWithin(t, task, rules).Want(0, "consistent")

	target.Exec(t, `UPDATE t SET price = 1.010000000000000000000001 WHERE id = 1; UPDATE t SET big = big + 1 WHERE id = 2;
		UPDATE t SET ratio = -1001.0000000001 WHERE id = 3; UPDATE t SET other = 2 WHERE id = 5; UPDATE t SET label = '2' WHERE id = 6;
		UPDATE t SET price = NULL, ratio = 'NaN' WHERE id = 7; DELETE FROM t WHERE id = 8; UPDATE u SET big = 2`)
	r := checkWithin(t, task, rules).Want(3)
	rig.WantEqual(t, "the differences", []string{"t 1 [price]", "t 2 [big]", "t 3 [ratio]", "t 5 [other]", "t 6 [label]", "t 7 [price ratio]", "u 1 [big]"}, differences(t, r))
	rig.WantEqual(t, "the missing rows", 1, strings.Count(r.Log("miss.log"), "\n"))
}

func TestToleranceGoesByTheRoutedNames(t *testing.T) {
	task := newSQLite(t, "CREATE TABLE t (id INTEGER PRIMARY KEY, v INTEGER); INSERT INTO t VALUES (1, 10)").To(
		newSQLite(t, "CREATE TABLE u (id INTEGER PRIMARY KEY, w REAL); INSERT INTO u VALUES (1, 10.5)"),
		`router.tb_map = {"main.t" = "main.u"}`, `router.col_map = [{db = "main", tb = "t", col_map = {v = "w"}}]`)
	checkWithin(t, task, `[{tb = "u", column = "w", absolute = 0.5}]`).Want(0)
	checkWithin(t, task, `[{tb = "t", column = "w", absolute = 0.5}, {column = "v", absolute = 0.5}]`).Want(3)
}

func TestToleranceRefusesBadRules(t *testing.T) {
	task := newSQLite(t, pets).To(newSQLite(t, pets))
	for rules, want := range map[string]string{
		`{column = "v"}`:                              "rules is not a list of entries",
		`[{column = "v"}]`:                            "neither absolute nor relative",
		`[{absolute = 1}]`:                            "names no column",
		`[{column = "v", relative = "1%"}]`:           `relative is "1%", which is not a number of 0 or more`,
		`[{column = "v", absolute = -1}]`:             "absolute is -1",
		`[{column = "v", absolute = 1}, {col = "v"}]`: "entry 2 of the setting rules: the key col is none of",
	} {
		checkWithin(t, task, rules).Want(2, "tolerance", want)
	}
}
