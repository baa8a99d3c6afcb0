package examples_test

import (
	"strings"
	"testing"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
	"github.com/caisson-dts/caisson/conformance/internal/rig"
)

const (
	cities = `CREATE TABLE t (id INTEGER PRIMARY KEY, city TEXT, note TEXT, b BLOB);
		INSERT INTO t VALUES (1, 'straße', 'a"b' || char(10, 1), x'00ff'), (2, NULL, '', x'')`
	citiesAsLines = `{"caisson":1,"schema":"main","table":"t","op":"insert","after":{"id":"1","city":"STRASSE","note":"a\"b\n\u0001","b":{"hex":"00ff"}}}
{"caisson":1,"schema":"main","table":"t","op":"insert","after":{"id":"2","city":null,"note":"","b":{"hex":""}},"end":true}
`
	outURL = "jsonl:out.jsonl"
)

// rustPair is the paths of a build of the two plugins.
type rustPair struct{ upper, jsonl string }

func freshPair(t *testing.T) rustPair {
	return rustPair{rustModule(t, example("rust"), "upper"), rustModule(t, example("rust"), "jsonl")}
}

func (p rustPair) settings(columns string) []string {
	return []string{pluginAt("upper", p.upper), pluginAt("jsonl", p.jsonl), `processor.plugins = ["upper"]`, "plugins.upper.columns = " + columns}
}

func (p rustPair) copyCities(t *testing.T, dir *harness.Dir) *harness.Result {
	t.Helper()
	return start(dir, fromSQLite(t, cities, outURL, p.settings(`["city", "b"]`)...).CopyRows()).Wait()
}

// eachPair runs a test on the examples as they are now, and as they were built when version 1 was frozen.
func eachPair(t *testing.T, test func(*testing.T, rustPair)) {
	t.Run("fresh", func(t *testing.T) { test(t, freshPair(t)) })
	t.Run("frozen", func(t *testing.T) { test(t, frozenPair(t)) })
}

func TestRustPluginsCopyRows(t *testing.T) {
	eachPair(t, func(t *testing.T, p rustPair) {
		rig.WantSameText(t, "the file", citiesAsLines, p.copyCities(t, harness.NewDir(t)).Want(0).Read("out.jsonl"))
	})
}

func TestRustPluginsFollowChanges(t *testing.T) {
	eachPair(t, func(t *testing.T, p rustPair) {
		db, task := fromPostgres(t, "CREATE TABLE t (code text PRIMARY KEY, n int); INSERT INTO t VALUES ('a', 1)", outURL, p.settings(`["code"]`)...)
		run := follow(harness.NewDir(t), task)
		db.Exec(t, "INSERT INTO t VALUES ('b', NULL); UPDATE t SET code = 'c' WHERE code = 'a'; DELETE FROM t WHERE code = 'b'")
		await(t, run, `"insert","after":{"code":"A","n":"1"}}
"insert","after":{"code":"B","n":null}}
"update","before":{"code":"A"},"after":{"code":"C","n":"1"}}
"delete","before":{"code":"B"}}
`, func() string {
			return strings.NewReplacer(`{"caisson":1,"schema":"public","table":"t","op":`, "", `,"end":true`, "").Replace(run.Dir().Read("out.jsonl"))
		})
		stop(t, run)
	})
}

func TestJSONLDropsABatchThatWasCutShort(t *testing.T) {
	firstLine := strings.IndexByte(citiesAsLines, '\n') + 1
	for _, cut := range []int{5, firstLine, len(citiesAsLines) - 1} {
		dir := harness.NewDir(t).Write("out.jsonl", citiesAsLines+citiesAsLines[:cut])
		rig.WantSameText(t, "the file", citiesAsLines+citiesAsLines, freshPair(t).copyCities(t, dir).Want(0).Read("out.jsonl"))
	}
}

func TestJSONLLeavesAnotherFileAlone(t *testing.T) {
	const text = citiesAsLines + `{"mine":true}`
	r := freshPair(t).copyCities(t, harness.NewDir(t).Write("out.jsonl", text)).Want(2, "line 3 of the file was not written by jsonl")
	rig.WantSameText(t, "the file", text, r.Read("out.jsonl"))
}

func TestRustPluginsRefuseBadSettings(t *testing.T) {
	p := freshPair(t)
	rig.Quickly(t, fromSQLite(t, cities, outURL, p.settings(`[]`)...).CopyRows()).Want(2, "upper", "the setting columns is empty")
	rig.Quickly(t, fromSQLite(t, cities, outURL+"?mode=x", p.settings(`["city"]`)...).CopyRows()).Want(2, "the parameter mode")
}
