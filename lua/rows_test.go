package lua_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/caisson-dts/caisson/sdk"
)

func TestInserts(t *testing.T) {
	shape := shapeOf("t", "id:int", "v:text")
	for _, c := range [][2]string{
		{``, `insert shop.t [id=7 v=a]`},
		{`after.n = 7`, `insert shop.t [id=7 v=a n:int=7]`},
		{`after.v = nil`, `insert shop.t [id=7 v=ABSENT]`},
		{`after.v = NULL`, `insert shop.t [id=7 v=NULL]`},
		{`after["v"] = "hidden"`, `insert shop.t [id=7 v:text='hidden']`},
		{`after.w = after.v after.v = nil`, `insert shop.t [id=7 v=ABSENT w:text='a']`},
		{`after.w = 1 after.w = nil after.v = 1 after.v = "a"`, `insert shop.t [id=7 v=a]`},
		{`after.id, after.v = after.v, after.id`, `insert shop.t [id:text='a' v:int=7]`},
		{`after.id = 1.5 after.v = true`, `insert shop.t [id:float=1.5 v:bool=1]`},
		{`after.id = 2^62 after.v = 0/0 after.w = -1/0`, `insert shop.t [id:float=4611686018427387904 v:float=NaN w:float=-Infinity]`},
		{`after.v = 0.1 + 0.2`, `insert shop.t [id=7 v:float=0.30000000000000004]`},
		{`schema, tb = "archive", "old"`, `insert archive.old [id=7 v=a]`},
		{`_G["t" .. "b"] = "old"`, `insert shop.old [id=7 v=a]`},
		{`row_type = ""`, ``},
		{`do return end row_type = ""`, `insert shop.t [id=7 v=a]`},
		{`before.id = {} before.x = 1`, `insert shop.t [id=7 v=a]`},
		{`after = { id = after.id, z = 1, y = 2 }`, `insert shop.t [id=7 v=ABSENT z:int=1 y:int=2]`},
		{`row_type, before = "delete", after`, `delete shop.t [id=7 v=a]`},
		{`row_type = "update" before.id = 6`, `update shop.t [id:int=6 v=ABSENT] [id:int=7 v=a]`},
		{`rawset(after, "v", rawget(after, "id") .. next(after) .. type(after))`, `insert shop.t [id=7 v:text='7idtable']`},
		{`for k in pairs(after) do if k ~= "id" then after[k] = nil end end`, `insert shop.t [id=7 v=ABSENT]`},
		{`local after = {} after.v = 1`, `insert shop.t [id=7 v=a]`},
		{"\nafter.v = {}", `error: s.lua:2: after.v is a table`},
		{`after.w = print`, `error: after.w is a function`},
		{`after[1] = 2`, `error: a column's name must be a string`},
		{`after = nil`, `error: after must be a table`},
		{`after = {}`, `error: after is empty`},
		{`row_type = "update"`, `error: before is empty`},
		{`row_type = "upsert"`, `error: row_type must be`},
		{`row_type = nil`, `error: row_type must be`},
		{`tb = 5`, `error: schema and tb must be`},
		{"\n\nerror('x')", `error: s.lua:3: x (table shop.t, row id=7)`},
		{"\nerror({code = 5})", `error: s.lua:2: {code=5} (table shop.t, row id=7)`},
		{"\nassert(false, 'no')", `error: s.lua:2: no`},
		{"local function f()\nerror('x', 2)\nend\nf()", `error: s.lua:4: x`},
		{"local function f(x)\nreturn x + 1\nend\nf()", `error: s.lua:2: attempt to perform arithmetic on a value that is nil`},
		{"local s = 'a\\z\n\n b'\nerror(s)", `error: s.lua:4: ab`},
	} {
		expect(t, c[0], c[1], insert(shape, "7", "a"))
	}
}

func TestChanges(t *testing.T) {
	shape := shapeOf("t", "id:int", "price:decimal", "doc:text")
	update := sdk.Row{Shape: shape, Op: sdk.Update, Before: cells("1", "1.50", "ABSENT"), After: cells("1", "2.50", "UNCHANGED")}
	for _, c := range [][2]string{
		{`after.price = 3`, `update shop.t [id=1 price=1.50 doc=ABSENT] [id=1 price='3' doc=UNCHANGED]`},
		{`after.id = 2`, `update shop.t [id:int=1 price=1.50 doc=ABSENT] [id:int=2 price=2.50 doc=UNCHANGED]`},
		{`after.body, after.doc = after.doc, nil`, `update shop.t [id=1 price=1.50 doc=ABSENT body:text=ABSENT] [id=1 price=2.50 doc=ABSENT body:text=UNCHANGED]`},
		{
			`after.k, before.k, after.id, before.id = after.id, before.id`,
			`update shop.t [id=ABSENT price=1.50 doc=ABSENT k:int=1] [id=ABSENT price=2.50 doc=UNCHANGED k:int=1]`,
		},
		{`before.price = {}`, `update shop.t [id=1 price=ABSENT doc=ABSENT] [id=1 price=2.50 doc=UNCHANGED]`},
		{`row_type = "delete"`, `delete shop.t [id=1 price=1.50 doc=ABSENT]`},
		{`row_type = "insert" if after.doc == UNCHANGED then after.doc = "" end`, `insert shop.t [id=1 price=2.50 doc:text='']`},
		{`row_type = "insert"`, `error: after.doc is UNCHANGED`},
		{`after.doc = tostring(after.doc)`, `error: cannot make a string of UNCHANGED`},
		{`before.id = {}`, `error: before.id is a table`},
	} {
		expect(t, c[0], c[1], update)
	}
	update.Before = cells("1", "1.50", "long")
	expect(t, `row_type = "insert" after.n = #after.doc`, `insert shop.t [id=1 price=2.50 doc=long n:int=4]`, update)
	expect(t, `after.id = print`, `delete shop.t [id=1 price=1.50 doc=long]`, sdk.Row{Shape: shape, Op: sdk.Delete, Before: update.Before})
}

func TestNull(t *testing.T) {
	shape := shapeOf("t", "id:int", "seen:timestamp")
	const filter = `if (after.seen ~= nil and after.seen < '2023-06-01 00:00:00') or
		(before.seen ~= nil and before.seen < '2023-06-01 00:00:00') then row_type = "" end`
	expect(t, filter, `insert shop.t [id=1 seen=NULL]; insert shop.t [id=3 seen=2024-01-01 00:00:00]`,
		insert(shape, "1", "NULL"), insert(shape, "2", "2020-01-01 00:00:00"), insert(shape, "3", "2024-01-01 00:00:00"))
	expect(t, `after.a = after.seen after.b = after.seen and after.seen:sub(1, 4) after.c = after.seen or 5`,
		`insert shop.t [id=1 seen=NULL a:text=NULL b:text=NULL c:int=5]`, insert(shape, "1", "NULL"))

	shape.Columns[1].NotNull = true
	got, err := mustLoad(t, `after.seen = NULL after.id = nil after.n = 1`).run(t.Context(), t, insert(shape, "1", "x"))
	if err != nil || got[0].Shape.Columns[1].NotNull || len(got[0].Shape.Key) > 0 {
		t.Errorf("got %+v, %v; want a nullable column and no key", got, err)
	}
}

func TestValuesGoingIn(t *testing.T) {
	for _, c := range [][3]string{
		{"int", "18446744073709551615", "w:int=18446744073709551615"},
		{"int", "-9223372036854775808", "w:int=-9223372036854775808"},
		{"float", "0.1", "w:float=0.1"},
		{"float", "-0", "w:float=-0"},
		{"float", "5e-324", "w:float=5e-324"},
		{"bool", "0", "w:bool=0"},
		{"decimal", "12.50", "w:text='12.50'"},
		{"bytes", "\\001\xff", "w:bytes=\\001\xff"},
		{"text", "raw:\x81", "w:text=latin1:\x81"},
		{"instant", "2024-01-02 03:04:05", "w:text='2024-01-02 03:04:05+00'"},
		{"instant", "0044-03-15 00:00:00 BC", "w:text='0044-03-15 00:00:00+00 BC'"},
		{"instant", "-infinity", "w:text='-infinity'"},
	} {
		expect(t, `after.w, after.v = after.v`, "insert shop.t [id=1 v=ABSENT "+c[2]+"]", insert(shapeOf("t", "id:int", "v:"+c[0]), "1", c[1]))
	}
	mysql := shapeOf("t", "at:instant")
	mysql.Engine = "mysql"
	expect(t, `after.w = after.at`, `insert shop.t [at=2024-01-02 03:04:05 w:text='2024-01-02 03:04:05']`, insert(mysql, "2024-01-02 03:04:05"))
	expect(t, `if type(after.v) == "string" then after.v = after.v:upper() end`, `error: latin1 text that has no UTF-8 form`, insert(shapeOf("t", "v:text"), "raw:\x81"))
	expect(t, `after.w = after.v`, `error: is no int`, insert(shapeOf("t", "v:int"), "1.5"))
}

func TestGlobalsAndKeptRowsOutliveABatch(t *testing.T) {
	const script = `n = (n or 0) + 1
		after.n = n
		after.last = last and last.v
		if n == 2 then tb, row_type = "other", "" end
		last = after`
	const want = `insert shop.t [v=a n:int=1]; insert shop.t [v=c n:int=3 last:text='b']; insert shop.t [v=d n:int=4 last:text='c']`
	shape := shapeOf("t", "v:text")
	rows := []sdk.Row{insert(shape, "a"), insert(shape, "b"), insert(shape, "c"), insert(shape, "d")}
	expect(t, script, want, rows...)

	s := mustLoad(t, script)
	var got []sdk.Row
	for _, row := range rows {
		out, err := s.run(t.Context(), t, row)
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, out...)
	}
	if render(got) != want {
		t.Errorf("a row at a time: got %s", render(got))
	}
}

func TestRowsOfOneBatchDiffer(t *testing.T) {
	a, b := shapeOf("a", "id:int"), shapeOf("b", "id:int", "v:text")
	expect(t, `if after.id % 2 == 0 then after.v = after.id end if after.id == 3 then after.id = "x" end`,
		`insert shop.b [id=1 v=p]; insert shop.b [id=2 v:int=2]; insert shop.a [id:text='x']; insert shop.a [id=4 v:int=4]; insert shop.b [id=5 v=q]`,
		insert(b, "1", "p"), insert(b, "2", "p"), insert(a, "3"), insert(a, "4"), insert(b, "5", "q"))
}

func BenchmarkOneLine(b *testing.B) {
	shape := shapeOf("t", "id:int", "k:int", "c:text", "pad:text")
	for _, script := range []string{``, `after.k = after.k + 1`, `after.c = "hidden"`, `if tb == "t" and after.k < 0 then row_type = "" end`} {
		b.Run(script, func(b *testing.B) {
			const rows = 4096
			var w, out sdk.BatchWriter
			w.Reset(0, 0)
			for i := range rows {
				row := insert(shape, fmt.Sprint(i), fmt.Sprint(i*97), strings.Repeat("c", 119), strings.Repeat("p", 59))
				w.Add(&row)
			}
			in, _ := finish(b, &w)
			s := mustLoad(b, script)
			for b.Loop() {
				in.Rewind()
				out.Reset(0, 0)
				if err := s.Transform(b.Context(), in, &out); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.N*rows)/b.Elapsed().Seconds(), "rows/s")
		})
	}
}
