package lua_test

import (
	"context"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/caisson-dts/caisson/sdk"
)

func randomCells(r *rand.Rand) []sdk.Cell {
	noise := make([]byte, r.IntN(12))
	for i := range noise {
		noise[i] = byte(r.UintN(256))
	}
	texts := []string{
		strconv.FormatInt(int64(r.Uint64())>>r.IntN(64), 10), strconv.FormatUint(r.Uint64(), 10),
		[]string{"NaN", "-0", "-Infinity", "1e+300", strconv.FormatFloat(r.NormFloat64(), 'g', -1, 32)}[r.IntN(5)],
		strconv.Itoa(r.IntN(2)), "12.50", string(noise), []string{"é", "", "raw:" + string(noise)}[r.IntN(3)], "2024-01-02 03:04:05.5",
	}
	for i := 1; i < len(texts); i++ {
		if n := r.IntN(12); n < 3 {
			texts[i] = []string{"NULL", "ABSENT", "UNCHANGED"}[n]
		}
	}
	return cells(texts...)
}

func TestCopyingChangesNoCell(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	shape := shapeOf("t", "i:int", "u:int", "f:float", "b:bool", "d:decimal", "y:bytes", "s:text", "z:instant")
	rows := make([]sdk.Row, 600)
	for i := range rows {
		rows[i] = sdk.Row{Shape: shape, Op: sdk.Op(1 + i%3), Marks: sdk.LastInTransaction}
		if rows[i].Op != sdk.Insert {
			rows[i].Before = randomCells(r)
		}
		if rows[i].Op != sdk.Delete {
			rows[i].After = randomCells(r)
		}
		for at, c := range rows[i].After {
			if c.Kind == sdk.Unchanged && rows[i].Op == sdk.Insert {
				rows[i].After[at].Kind = sdk.Null
			}
		}
	}
	for _, script := range []string{
		``,
		`for k, v in pairs(after) do after[k] = v end for k, v in pairs(before) do before[k] = v end`,
		`for k, v in pairs(after) do after[k] = nil after[k] = v end`,
		`local function copy(t) local c = {} for k, v in pairs(t) do c[k] = v end return c end before, after = copy(before), copy(after)`,
	} {
		got, err := mustLoad(t, script).run(t.Context(), t, rows...)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(render(rows), render(got)); diff != "" || got[0].Marks != rows[0].Marks {
			t.Errorf("%s changed rows:\n%.600s", script, diff)
		}
	}
}

func FuzzScript(f *testing.F) {
	for _, seed := range []string{
		`after.id = after.id + 1`, `x = ("a\x41\z  "):gsub("%f[%w](.-)%b()", "%1") --[[ ]]`, `for i = 1, 3 do break end`,
		`print(("%5.2f %q"):format(0x1p4, "a"), json.encode(json.decode('[1.0,{"a":null}]')), utf8.offset("é", -1), os.date("%c", 1))`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, script string) {
		s, err := load(script)
		if err == nil {
			ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
			defer cancel()
			_, err = s.run(ctx, t, oneRow)
		}
		if err != nil && (!strings.HasPrefix(err.Error(), "s.lua") || strings.Contains(err.Error(), "runtime error:")) {
			t.Fatal(err)
		}
	})
}
