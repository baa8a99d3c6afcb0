package transform_test

import (
	"testing"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
	"github.com/caisson-dts/caisson/conformance/internal/rig"
)

func runScript(t *testing.T, task harness.Task, script string) *harness.Result {
	t.Helper()
	return harness.NewDir(t).Write("s.lua", script).Task(task.With(`processor.lua_code_file = "s.lua"`).CopyRows())
}

const documentedScript = `
if tb == "users" and row_type == "insert" then
  after.region = 7
  after.password = nil
  after["email"] = "hidden"
  after.full_name = after.name
  after.name = nil
  after.id = after.id + 1
end
if tb == "orders" then tb = "old_orders" end
if tb == "visits" then
  if (after.seen ~= nil and after.seen < '2023-06-01 00:00:00') or
     (before.seen ~= nil and before.seen < '2023-06-01 00:00:00') then
    row_type = ""
  end
end
if tb == "gone" then row_type = "delete"; before.id = after.id end
`

func TestLuaOnBothEngines(t *testing.T) {
	const source = `CREATE TABLE users (id bigint PRIMARY KEY, name varchar(9), email varchar(9), password varchar(9));
		INSERT INTO users VALUES (9007199254740993, 'Ann', 'a@b', 'x'), (1, NULL, NULL, 'y');
		CREATE TABLE orders (id int PRIMARY KEY); INSERT INTO orders VALUES (5);
		CREATE TABLE visits (id int PRIMARY KEY, seen timestamp NULL);
		INSERT INTO visits VALUES (1, '2023-01-01 00:00:00'), (2, '2024-01-01 00:00:00'), (3, NULL);
		CREATE TABLE gone (id int PRIMARY KEY); INSERT INTO gone VALUES (1)`
	const target = `CREATE TABLE users (id bigint PRIMARY KEY, full_name varchar(9) DEFAULT 'none', email varchar(9), password varchar(9) DEFAULT 'reset', region int);
		CREATE TABLE old_orders (id int PRIMARY KEY); CREATE TABLE visits (id int PRIMARY KEY, seen timestamp NULL);
		CREATE TABLE gone (id int PRIMARY KEY); INSERT INTO gone VALUES (1), (2)`
	rig.EachEngine(t, func(t *testing.T, p rig.EnginePair) {
		p.From.Exec(t, source)
		p.To.Exec(t, target)
		runScript(t, p.Task, "").Want(1, "orders")
		p.To.Exec(t, "DELETE FROM users; DELETE FROM visits")
		runScript(t, p.Task, "\xef\xbb\xbf"+documentedScript).Want(0, "read 7 rows", "wrote 6")
		rig.WantEqual(t, "users", [][]string{{"2", "<NULL>", "hidden", "reset", "7"}, {"9007199254740994", "Ann", "hidden", "reset", "7"}}, p.To.Rows(t, "SELECT * FROM users ORDER BY id"))
		rig.WantEqual(t, "orders", []string{"5"}, p.To.Column(t, "SELECT id FROM old_orders"))
		rig.WantEqual(t, "visits", []string{"2", "3"}, p.To.Column(t, "SELECT id FROM visits ORDER BY id"))
		rig.WantEqual(t, "gone", []string{"2"}, p.To.Column(t, "SELECT id FROM gone"))

		runScript(t, p.Task, "x = = 1").Want(2, "s.lua:1")
		runScript(t, p.Task, "\nerror('no')").Want(1, "s.lua:2", "gone", "id=1")
		harness.Run(t, p.Task.With(`processor.lua_code_file = "absent.lua"`).CopyRows()).Want(2, "absent.lua")
	})
}

func TestRowsOfOneCopyNeverReplaceEachOtherUnasked(t *testing.T) {
	rig.EachEngine(t, func(t *testing.T, p rig.EnginePair) {
		const tables = "CREATE TABLE a (id int PRIMARY KEY, v char(9) UNIQUE); CREATE TABLE b (id int PRIMARY KEY, v char(9) UNIQUE)"
		p.From.Exec(t, tables, "INSERT INTO a VALUES (1, 'x'), (2, 'y'); INSERT INTO b VALUES (1, 'z')")
		p.To.Exec(t, tables, "CREATE TABLE c (id int PRIMARY KEY, v char(9))")
		merge := p.Task.With(`router.tb_map = "` + p.Schema + ".b:" + p.Schema + `.a"`)
		for _, run := range []func() *harness.Result{
			func() *harness.Result { return runScript(t, p.Task, `after.v = "hidden"`) },
			func() *harness.Result { return runScript(t, p.Task, `tb = "c"`) },
			func() *harness.Result { return harness.Run(t, merge.CopyRows()) },
		} {
			run().Want(1, "two rows of this copy clash")
			p.To.Exec(t, "DELETE FROM a; DELETE FROM b; DELETE FROM c")
		}
		harness.Run(t, merge.With("sinker.replace = true").CopyRows()).Want(0, "replaced")
		rig.WantEqual(t, "ids", []string{"1", "2"}, p.To.Column(t, "SELECT id FROM a ORDER BY id"))
	})
}
