package rows_test

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
	"github.com/caisson-dts/caisson/conformance/internal/rig"
)

// check is the text of a row check that writes repair SQL.
func check(p rig.EnginePair, settings ...string) string {
	return p.Task.With("checker_output.output_revise_sql = true").With(settings...).Job("snapshot", "check")
}

// logged gives each line of a log as its table and the values of its key, sorted.
func logged(t *testing.T, dir *harness.Dir, name string) []string {
	t.Helper()
	rows := []string{}
	for line := range strings.Lines(dir.Log(name)) {
		var record struct {
			Table string             `json:"tb"`
			Key   map[string]*string `json:"id_col_values"`
		}
		if err := json.Unmarshal([]byte(line), &record); err != nil {
			t.Fatalf("%s has the line %q: %v", name, line, err)
		}
		for _, column := range slices.Sorted(maps.Keys(record.Key)) {
			if value := record.Key[column]; value != nil {
				record.Table += " " + *value
			} else {
				record.Table += " NULL"
			}
		}
		rows = append(rows, record.Table)
	}
	slices.Sort(rows)
	return rows
}

func wantLogged(t *testing.T, dir *harness.Dir, name string, rows ...string) {
	t.Helper()
	rig.WantEqual(t, name, append([]string{}, slices.Sorted(slices.Values(rows))...), logged(t, dir, name))
}

func wantIn(t *testing.T, dir *harness.Dir, name string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(dir.Log(name), text) {
			t.Errorf("%s lacks %s:\n%.2000s", name, text, dir.Log(name))
		}
	}
}

// repair runs both scripts through the engine's own client.
func repair(t *testing.T, p rig.EnginePair, dir *harness.Dir) {
	t.Helper()
	p.Client(t, p.Either("", "SET NAMES utf8mb4;\n")+dir.Log("sql.log")+dir.Log("review.sql"))
}

// numbers is a query for the column i, from 1 to 10 to the power of digits.
func numbers(digits int) string {
	const ten = "(SELECT 0 d UNION SELECT 1 UNION SELECT 2 UNION SELECT 3 UNION SELECT 4 UNION SELECT 5 UNION SELECT 6 UNION SELECT 7 UNION SELECT 8 UNION SELECT 9) "
	sum, from := "0", []string{}
	for i := range digits {
		name := string(rune('a' + i))
		sum, from = "("+sum+") * 10 + "+name+".d", append(from, ten+name)
	}
	return "(SELECT " + sum + " + 1 AS i FROM " + strings.Join(from, ", ") + ") numbers"
}
