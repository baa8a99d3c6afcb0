package changes_test

import (
	"testing"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
	"github.com/caisson-dts/caisson/conformance/internal/rig"
)

// changesScript has the filter that docs/lua.md shows, and does one thing to each table.
const changesScript = `
if tb == "crossing" then
  local was, is = before.active == 1, after.active == 1
  if row_type == "update" then
    if was and not is then row_type = "delete"
    elseif is and not was then row_type = "insert"
    elseif not is then row_type = "" end
  elseif not was and not is then row_type = "" end
elseif tb == "shifted" then
  if before.id then before.id = before.id + 1 end
  if after.id then after.id = after.id + 1 end
elseif tb == "dropped" then
  after.kept = nil
  after.copy = after.n
elseif tb == "large" then
  tb = "moved"
  after.body2, after.body = after.body, nil
  after.bin2, after.bin = after.bin, nil
elseif tb == "soft" and row_type == "delete" then
  row_type = "update"
  after.id, after.gone = before.id, 1
end
`

func TestLuaOnUpdatesAndDeletes(t *testing.T) {
	eachSource(t, func(t *testing.T, p rig.EnginePair) {
		text, binary := p.Either("text", "mediumtext"), p.Either("bytea", "mediumblob")
		p.Both(t, `CREATE TABLE crossing (id int PRIMARY KEY, active int); CREATE TABLE shifted (id bigint PRIMARY KEY, v int);
			CREATE TABLE dropped (id int PRIMARY KEY, kept int DEFAULT 42, n int, copy int DEFAULT 7); CREATE TABLE soft (id int PRIMARY KEY, v int, gone int)`)
		p.From.Exec(t, "CREATE TABLE large (id int PRIMARY KEY, n int, body "+text+", bin "+binary+")",
			p.Either("ALTER TABLE crossing REPLICA IDENTITY FULL; ALTER TABLE large ALTER body SET STORAGE EXTERNAL, ALTER bin SET STORAGE EXTERNAL", "DO 0"))
		p.To.Exec(t, "CREATE TABLE moved (id int PRIMARY KEY, n int, body2 "+text+", bin2 "+binary+")")
		run := p.Follow(t, harness.NewDir(t).Write("s.lua", changesScript), `processor.lua_code_file = "s.lua"`)
		bytes := p.Either("decode(repeat('ff00', 5000), 'hex')", "unhex(repeat('ff00', 5000))")
		p.From.Exec(t, `INSERT INTO crossing VALUES (1, 1), (2, 0), (3, 0), (4, 1); INSERT INTO shifted VALUES (9007199254740993, 1), (9007199254740995, 1);
			INSERT INTO dropped VALUES (1, 1, 1, 1); INSERT INTO soft VALUES (1, 5, 0); INSERT INTO large VALUES (1, 1, repeat('x', 9000), `+bytes+`)`)
		p.AwaitRows(t, run, "SELECT kept, copy FROM dropped", "[[42 1]]")
		p.To.Exec(t, "UPDATE dropped SET kept = 43")
		p.From.Exec(t, `UPDATE crossing SET active = 1 - active WHERE id < 3; DELETE FROM crossing WHERE id > 2;
			UPDATE shifted SET v = 2 WHERE id = 9007199254740993; DELETE FROM shifted WHERE id = 9007199254740995;
			UPDATE dropped SET kept = 2, n = NULL; DELETE FROM soft; UPDATE large SET n = 2`)
		p.AwaitRows(t, run, "SELECT n, length(body2) FROM moved WHERE bin2 = "+bytes, "[[2 9000]]")
		for query, want := range map[string]string{
			"SELECT * FROM crossing": "[[2 1]]", "SELECT * FROM shifted": "[[9007199254740994 2]]",
			"SELECT * FROM dropped": "[[1 43 <NULL> <NULL>]]", "SELECT * FROM soft": "[[1 5 1]]",
		} {
			p.AwaitRows(t, run, query, want)
		}
		interrupt(run).Want(0)
	})
}

func TestLuaStopsAtAChangeThatDoesNotFit(t *testing.T) {
	eachSource(t, func(t *testing.T, p rig.EnginePair) {
		p.Both(t, "CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 1), (2, 2)")
		dir := rig.QuickDir(t).Write("s.lua", "")
		interrupt(p.Follow(t, dir, `processor.lua_code_file = "s.lua"`)).Want(0)
		p.From.Exec(t, "BEGIN; UPDATE t SET n = 3 WHERE id = 1; DELETE FROM t WHERE id = 2; COMMIT")
		for script, says := range map[string]string{
			`if after.n then after.n = 1.5 end`:                 "1.5",
			`if after.n then after.other = 1 end`:               "other",
			`if after.n then after.n = {} end`:                  "table",
			`if row_type == "delete" then before.id = 2.5 end`:  "2.5",
			`if row_type == "delete" then before = {} end`:      "before is empty",
			`if row_type == "delete" then error("no") end`:      "id=2",
			`if row_type == "delete" then before.id = 2^40 end`: "id",
		} {
			dir.Write("s.lua", script).Run("run", "task.toml").Want(1, "s.lua", says)
		}
		rig.WantEqual(t, "rows", [][]string{{"1", "1"}, {"2", "2"}}, p.To.Rows(t, "SELECT * FROM t ORDER BY id"))
		// What is not written is not judged.
		run := p.Follow(t, dir.Write("s.lua", `before.n = 1.5; before.other = 1`), `processor.lua_code_file = "s.lua"`)
		p.AwaitSame(t, run, "t")
		interrupt(run).Want(0)
	})
}
