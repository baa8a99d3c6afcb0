package changes_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
	"github.com/caisson-dts/caisson/conformance/internal/rig"
)

// asText starts a task with no target, and waits until it follows.
func asText(t *testing.T, p rig.EnginePair, sink string, settings ...string) *harness.Process {
	t.Helper()
	task := harness.Task{fmt.Sprintf("extractor.url = %q", p.From.URL()), fmt.Sprintf("filter.do_dbs = %q", p.Schema), fmt.Sprintf("global.task_id = %q", p.From.Name+sink+fmt.Sprint(len(settings)))}
	run := harness.NewDir(t).Write("task.toml", task.With(settings...).Job("cdc", sink)).Start("run", "task.toml")
	run.Await("following changes")
	return run
}

func awaitText(t *testing.T, run *harness.Process, text string) string {
	t.Helper()
	if !run.Until(func() bool { return strings.Contains(run.Dir().Read("logs/sql.log"), text) }) {
		t.Fatalf("sql.log lacks %q:\n%s\n%s", text, run.Dir().Read("logs/sql.log"), run.Output())
	}
	return interrupt(run).Want(0).Read("logs/sql.log")
}

func TestSQLTextRedoesAndUndoes(t *testing.T) {
	eachSource(t, func(t *testing.T, p rig.EnginePair) {
		p.Both(t, "CREATE TABLE t (id int PRIMARY KEY, s text, b "+p.Either("bytea", "blob")+", twice int GENERATED ALWAYS AS (id * 2) STORED); CREATE TABLE bag (n int, s varchar(9));"+
			"INSERT INTO t (id, s) VALUES (1, 'one'), (2, NULL), (3, ''); INSERT INTO bag VALUES (7, NULL), (7, NULL), (8, 'x')")
		p.From.Exec(t, p.Either("ALTER TABLE t REPLICA IDENTITY FULL; ALTER TABLE bag REPLICA IDENTITY FULL", "DO 0"))
		const all = "SELECT id, s, b, twice FROM t UNION ALL SELECT n, s, NULL, NULL FROM bag ORDER BY 1, 2"
		before := p.From.Rows(t, all)
		redo, undo, nowhere := asText(t, p, "sql"), asText(t, p, "sql", "sinker.reverse = true"), asText(t, p, "dummy")
		p.From.Exec(t, "INSERT INTO t (id, s, b) VALUES (4, "+p.Either(`E'a\n''); DROP TABLE t; -- \\é', '\x00ff27'`, `'a\n''); DROP TABLE t; -- \\é', x'00ff27'`)+")",
			"UPDATE t SET id = 9, s = 'moved' WHERE id = 1; UPDATE t SET s = 'was null' WHERE id = 2; DELETE FROM t WHERE id = 3",
			p.Either("DELETE FROM bag WHERE ctid = (SELECT min(ctid) FROM bag WHERE n = 7)", "DELETE FROM bag WHERE n = 7 LIMIT 1"),
			"UPDATE bag SET s = 'last' WHERE n = 8")

		p.Client(t, awaitText(t, redo, "last"))
		p.WantSame(t, "t", "bag")
		clients, desk := harness.Commands(t, harness.Example(t, "docs/sql-text.md", "sh", 0), 2), p.Desk(t)
		awaitText(t, undo, "last")
		desk.Path = undo.Dir().Path
		desk.Shell(p.Here(p.Either(clients[1], clients[0]))).Want(0)
		rig.WantEqual(t, "the rows after the undo", before, p.To.Rows(t, all))
		if nowhere.Await("6 changes applied"); interrupt(nowhere).Want(0).Has("logs/sql.log") {
			t.Error("the dummy sink wrote statements")
		}
	})
}

func TestUndoStopsWithoutTheOldValues(t *testing.T) {
	p := newPGSource(t)
	p.From.Exec(t, "CREATE TABLE t (id int PRIMARY KEY, s text); INSERT INTO t VALUES (1, 'lost')")
	run := asText(t, p, "sql", "sinker.reverse = true")
	p.From.Exec(t, "DELETE FROM t")
	if text := run.Wait().Want(1, "old value of s", "REPLICA IDENTITY FULL").Read("logs/sql.log"); strings.Contains(text, "INSERT") {
		t.Errorf("the undo would insert half a row:\n%s", text)
	}
}

func TestDiscardingLeavesANamedSlotAndTheSQLAlone(t *testing.T) {
	p := newPGSource(t)
	p.Both(t, "CREATE TABLE t (id int PRIMARY KEY)")
	slot, dir := fmt.Sprintf("extractor.slot_name = %q", p.From.Name), rig.QuickDir(t)
	interrupt(p.Follow(t, dir, slot)).Want(0)
	p.From.Exec(t, "INSERT INTO t VALUES (1), (2)")
	dry := asText(t, p, "dummy", slot)
	dry.Await("2 changes applied")
	interrupt(dry).Want(0)
	run := p.Follow(t, dir, slot)
	p.AwaitSame(t, run, "t")
	interrupt(run).Want(0)

	text := asText(t, p, "sql")
	p.From.Exec(t, "INSERT INTO t VALUES (3)")
	written := awaitText(t, text, "INSERT")
	rig.WantEqual(t, "sql.log", written, text.Dir().Run("cutover", "task.toml").Want(2, "keeps no progress").Read("logs/sql.log"))
}
