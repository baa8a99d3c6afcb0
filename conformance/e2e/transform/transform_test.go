package transform_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
	"github.com/caisson-dts/caisson/conformance/internal/rig"
)

// These scripts take a cell down each path: untouched, carried past a change, and through Lua.
var harmlessScripts = map[string]string{
	"empty":    "",
	"copying":  "local copy = {}\nfor name, value in pairs(after) do copy[name] = value end\nafter = copy",
	"swapping": "for name in pairs(after) do local value = after[name]; after[name] = 1; after[name] = value end",
}

func TestScriptsChangeNoValueOfAnyType(t *testing.T) {
	t.Run("postgres", func(t *testing.T) {
		p := rig.NewPGPair(t, rig.Fixture(t, "postgres_types.sql"), "DROP TABLE types.no_columns")
		random := rand.New(rand.NewPCG(4, 0))
		for id := 100; id < 400; id++ {
			p.From.Exec(t, fmt.Sprintf(`INSERT INTO types.numbers (id, i8, n, f4, f8) VALUES (%d, %d, '%de%d', %g, %g);
				INSERT INTO types.texts (id, t, bytes) VALUES (%[1]d, chr(%[7]d) || chr(%d), '\x%016x')`,
				id, int64(random.Uint64())>>random.IntN(63), random.Int64(), random.IntN(80)-40, random.Float32()*1e20,
				random.NormFloat64()*1e-200, 1+random.IntN(127), 1+random.IntN(0xd000), random.Uint64()))
		}
		harness.Run(t, p.Task.CopyStructure()).Want(0)
		for _, script := range harmlessScripts {
			p.To.Exec(t, "TRUNCATE "+p.To.Value(t, "SELECT string_agg(format('types.%I', tablename), ', ') FROM pg_tables WHERE schemaname = 'types'"))
			runScript(t, p.Task, script).Want(0)
			p.WantSameRows(t)
		}
	})
	t.Run("mysql", func(t *testing.T) {
		p := rig.SharedMySQLPair(t)
		rig.FillMySQLValues(t, p.From)
		harness.Run(t, p.Task().CopyStructure()).Want(0)
		for _, script := range harmlessScripts {
			for _, table := range rig.MySQLTables(t, p.To) {
				p.To.Exec(t, "TRUNCATE "+p.To.Server.Quote(table))
			}
			runScript(t, p.Task(), script).Want(0)
			p.WantSameRows(t)
		}
	})
}

func TestScriptValuesFitOrStop(t *testing.T) {
	rig.EachEngine(t, func(t *testing.T, p rig.EnginePair) {
		binary := map[bool][3]string{true: {"bytea", `'\x00ff'`, "encode(%s, 'hex')"}, false: {"blob", "x'00ff'", "lower(hex(%s))"}}[p.Schema == "public"]
		table := "CREATE TABLE t (id bigint PRIMARY KEY, n int, s varchar(5) DEFAULT 'usual', d decimal(5,2), at date, b " + binary[0] + ", b2 " + binary[0] + ")"
		p.From.Exec(t, table, "INSERT INTO t VALUES (9007199254740993, 1, NULL, 1.50, NULL, "+binary[1]+", NULL)")
		p.To.Exec(t, table)
		stored := "SELECT id, n, s, d, at, " + fmt.Sprintf(binary[2], "b") + ", " + fmt.Sprintf(binary[2], "b2") + " FROM t"
		for script, want := range map[string]string{
			`after.n = "010" + 0; after.d = tonumber("3e2"); after.at = "2024-02-03"`: "9007199254740993 10 <NULL> 300.00 2024-02-03 00ff <NULL>",
			`after.id = after.id + 2; after.n = "42"; after.s = nil`:                  "9007199254740995 42 usual 1.50 <NULL> 00ff <NULL>",
			`after.n = after.at; after.b2, after.b = after.b, nil`:                    "9007199254740993 <NULL> <NULL> 1.50 <NULL> <NULL> 00ff",
			`after.b = hex.decode("01" .. hex.encode(after.b)); after.s = 1e3`:        "9007199254740993 1 1000 1.50 <NULL> 0100ff <NULL>",
		} {
			runScript(t, p.Task, script).Want(0)
			rig.WantEqual(t, script, want, strings.Join(p.To.Rows(t, stored)[0], " "))
			p.To.Exec(t, "DELETE FROM t")
		}
		for script, says := range map[string]string{
			"after.n = 1.5": "rounded", "after.n = after.id": "id=9007199254740993", `after.n = "many"`: "id=9007199254740993",
			`after.s = "too long"`: "8 characters", "after.d = 1.005": "rounded", `after.at = "2024-02-03 04:05:06"`: "time of day",
			"after.typo = 1": "typo", "after.n = {}": "table", "after.n = print": "function", `row_type = "upsert"`: "row_type",
			"after.id = after.id * 1.5": "s.lua:1", `io.open("s.lua")`: "s.lua:1", "os.exit(0)": "s.lua:1", `require("os")`: "s.lua:1", `dofile("s.lua")`: "s.lua:1",
		} {
			rig.QuickDir(t).Write("s.lua", script).Task(p.Task.With(`processor.lua_code_file = "s.lua"`).CopyRows()).Want(1, says)
		}
		runScript(t, p.Task, "after.n = 7 // 2").Want(2, "s.lua:1", "math.idiv")
		rig.WantEqual(t, "rows after the failures", "0", p.To.Value(t, "SELECT count(*) FROM t"))
	})
}

func TestScriptAssignsStringsToPostgresTypes(t *testing.T) {
	p := rig.NewPGPair(t).Both(t, "CREATE TABLE t (id int PRIMARY KEY, ok bool, f float8, g real, n numeric, a int[], b bytea, word text, tz timestamptz)")
	p.From.Exec(t, "INSERT INTO t (id, ok, tz) VALUES (1, false, '2024-01-01 01:00+01')")
	runScript(t, p.Task, `after.word = after.tz .. tostring(after.ok)
		after.ok = 'true'; after.f = 'inf'; after.g = '-inf'; after.n = 'NaN'; after.a = '{1,2}'; after.b = '\\001\\002'; after.tz = '2024-01-01 00:00:00+05'`).Want(0)
	rig.WantEqual(t, "row", []string{`(1,t,Infinity,-Infinity,NaN,"{1,2}","\\x0102","2024-01-01 00:00:00+00false","2023-12-31 19:00:00+00")`}, rig.PGContents(t, p.To)["public.t"])
}

func TestScriptStateAndParallelism(t *testing.T) {
	p := rig.NewPGPair(t).Both(t, "CREATE TABLE a (id int PRIMARY KEY, n int); CREATE TABLE b (id int PRIMARY KEY, n int)")
	p.From.Exec(t, "INSERT INTO a SELECT g, 0 FROM generate_series(1, 3000) g; INSERT INTO b TABLE a; ANALYZE")
	for _, setting := range []string{"extractor.batch_size = 7", "extractor.parallel_size = 4"} {
		runScript(t, p.Task.With(setting, "extractor.chunk_rows = 500"), "count = (count or 0) + 1; after.n = count; if count == 6000 then print('last', tb) end").Want(0, `last\tb`)
		rig.WantEqual(t, "rows numbered in order with "+setting, "6000", p.To.Value(t, "SELECT (SELECT count(*) FROM a WHERE n = id) + (SELECT count(*) FROM b WHERE n = id + 3000)"))
		p.To.Exec(t, "TRUNCATE a, b")
	}
	run := runScript(t, p.Task.With("processor.parallel_size = 3", "extractor.batch_size = 50", "extractor.chunk_rows = 500"),
		"if not seen then seen = true; print('started') end; for i = 1, 300 do after.n = after.id * 2 end").Want(0)
	if copies := strings.Count(run.Stdout, "started"); copies < 2 || copies > 3 {
		t.Errorf("%d copies of the script ran", copies)
	}
	rig.WantEqual(t, "rows", "6000", p.To.Value(t, "SELECT count(*) FROM (TABLE a UNION ALL TABLE b) x WHERE n = 2 * id"))
}

func TestRunawayScriptsAreStopped(t *testing.T) {
	p := rig.NewPGPair(t).Both(t, "CREATE TABLE t (id int)")
	p.From.Exec(t, "INSERT INTO t VALUES (1)")
	limited := p.Task.With("limits.call_timeout_secs = 1")
	small := p.Task.With("limits.worker_memory_mb = 400")
	if rig.Soaking {
		limited, small = p.Task, p.Task
	}
	for script, says := range map[string]string{
		"while true do pcall(function() while true do end end) end":          "call_timeout_secs",
		`string.find(("a"):rep(40), ("a?"):rep(40) .. ("a"):rep(40) .. "b")`: "call_timeout_secs",
		"local function f() return 1 + f() end; f()":                         "stack overflow",
	} {
		runScript(t, limited, script).Want(1, "s.lua", says)
	}
	runScript(t, p.Task, `s = "x"; while true do s = s .. s end`).Want(1, "s.lua")
	runScript(t, small, `t = {}; while true do t[#t + 1] = ("x"):rep(100000) end`).Want(1, "s.lua", "worker_memory_mb")
	rig.WantEqual(t, "rows", "0", p.To.Value(t, "SELECT count(*) FROM t"))
}

func TestMaskKeepsJoins(t *testing.T) {
	rig.EachEngine(t, func(t *testing.T, p rig.EnginePair) {
		const tables = `CREATE TABLE users (id bigint PRIMARY KEY, email varchar(30) UNIQUE, note varchar(2), born date, phone varchar(9));
			CREATE TABLE orders (id int PRIMARY KEY, user_id int, buyer varchar(40), total int)`
		p.From.Exec(t, tables)
		p.To.Exec(t, tables)
		for id := 1; id <= 200; id++ {
			p.From.Exec(t, fmt.Sprintf(`INSERT INTO users VALUES (%d, 'user%[1]d@example.com', 'ab', '1990-01-02', '555'); INSERT INTO orders VALUES (%[1]d, %[1]d, 'USER%[1]d@example.com', 1)`, id))
		}
		mask := p.Task.With(`processor.plugins = ["mask"]`, `plugins.mask.redact = ["users.note", "Born"]`, `plugins.mask.nullify = ["*.phone"]`)
		keyed := func(key string, rules string) harness.Task {
			return mask.With(`plugins.mask.key = "`+key+`"`, "plugins.mask.pseudonymize = ["+rules+"]")
		}
		const key, rules = "a key of enough length", `"users.id", "user_id", "email", "orders.buyer"`
		const all = "SELECT * FROM users u JOIN orders o ON o.user_id = u.id AND o.buyer = u.email ORDER BY o.id"
		runScript(t, keyed(key, rules), "if after.buyer then after.buyer = after.buyer:lower() end").Want(0)
		first := p.To.Rows(t, all)
		rig.WantEqual(t, "joined rows", 200, len(first))
		rig.WantEqual(t, "blanked columns", []string{"**", "2000-01-01", "<NULL>"}, first[0][2:5])
		rig.WantEqual(t, "emails in the clear", "0", p.To.Value(t, "SELECT count(*) FROM users WHERE email LIKE '%example%'"))

		p.To.Exec(t, "DELETE FROM users; DELETE FROM orders")
		run := runScript(t, keyed(key, rules+`, "absent"`).With(`runtime.log_level = "debug"`), "if after.buyer then after.buyer = after.buyer:lower() end")
		if run.Want(0, `"absent" matched no column`); strings.Contains(run.String(), key) {
			t.Errorf("the key is shown:\n%s", run)
		}
		rig.WantEqual(t, "a second run", first, p.To.Rows(t, all))

		p.To.Exec(t, "DELETE FROM users; DELETE FROM orders; ALTER TABLE users RENAME TO people; ALTER TABLE people RENAME COLUMN email TO mail")
		renamed := keyed(key, `"users.email"`).With(`router.col_map = [{db = "` + p.Schema + `", tb = "users", col_map = {email = "mail"}}]`)
		runScript(t, renamed, `if tb == "users" then tb = "people" end`).Want(0)
		rig.WantEqual(t, "renamed emails in the clear", [][]string{{"200", "0"}}, p.To.Rows(t, "SELECT count(*), count(CASE WHEN mail LIKE '%example%' THEN 1 END) FROM people"))
		runScript(t, keyed(key, rules), `if tb == "users" then tb = "people"; after.mail, after.email = after.email, nil end`).Want(2, "if that is a rename")

		harness.Run(t, p.Task.With(`plugins.mask.redact = ["email"]`).CopyRows()).Want(2, "nothing uses this plugin")
		harness.Run(t, keyed("short", rules).CopyRows()).Want(2, "16 characters")
		harness.Run(t, keyed(key, `"orders.byuer"`).CopyRows()).Want(2, "no such column")
	})
}

func TestTryShowsRowsAndWritesNothing(t *testing.T) {
	p := rig.NewPGPair(t, `CREATE TABLE users (id int PRIMARY KEY, email text, secret text); CREATE TABLE none (id int);
		INSERT INTO users SELECT g, E'a\n' || g, NULL FROM generate_series(1, 50000) g`)
	dir := harness.NewDir(t).Write("s.lua", `if after.id == 2 then row_type = "" end; after.email = "hidden"; after.secret = nil; after.region = 7; tb = "people"`)
	dir.Write("task.toml", harness.Between(p.From.URL(), p.To.Server.URL("absent"), `filter.do_dbs = "public"`, `processor.lua_code_file = "s.lua"`, `runtime.log_level = "warn"`).CopyRows())
	rig.WantSameText(t, "output", `public.none has no rows

public.users, id=1: insert into public.people
    id      1
  * email   "a\n1" -> "hidden"
  - secret  NULL
  + region  7

public.users, id=2: filtered out
    id      2
    email   "a\n2"
    secret  NULL

Nothing was written. Whether these values fit the target is judged only in a run.
`, dir.Run("try", "--rows", "2", "task.toml").Want(0).Stdout)
	dir.Write("s.lua", "error('no')").Run("try", "task.toml").Want(1, "s.lua:1", "id=1")
	if dir.Has("logs") {
		t.Error("it made a log folder")
	}
}
