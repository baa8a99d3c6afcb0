package conformance

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/caisson-dts/caisson/sdk"
)

// keyShape is a table with one kind of key, whose last column is a text outside it, and rows whose
// keys are easily taken for one another.
type keyShape struct {
	name, what string
	design
	rows []cells
}

func notNull(c sdk.Column) sdk.Column {
	c.NotNull = true
	return c
}

func labelled(keys ...cells) (rows []cells) {
	for i, key := range keys {
		rows = append(rows, append(key, fmt.Sprint("row ", i)))
	}
	return rows
}

var keyShapes = []keyShape{
	{"extreme", "a key of integers from end to end of their range", keyed(text("label", 0)), labelled(
		cells{"-9223372036854775808"}, cells{"-1"}, cells{"0"}, cells{"9007199254740992"}, cells{"9007199254740993"}, cells{"9223372036854775806"}, cells{"9223372036854775807"})},
	{"text", "a key of texts that differ in case, accents or spaces", design{columns: []sdk.Column{notNull(text("name", 50)), text("label", 0)}, key: []int{0}}, labelled(
		cells{"a"}, cells{"A"}, cells{"á"}, cells{"a "}, cells{""}, cells{"1"}, cells{"01"}, cells{"a'b\\"}, cells{"%"}, cells{"😀"}, cells{"😁"})},
	{"bytes", "a key of bytes", design{columns: []sdk.Column{{Name: "hash", Type: sdk.TypeBytes, Size: 16, NotNull: true}, text("label", 0)}, key: []int{0}}, labelled(
		cells{"\x00"}, cells{"\x00\x00"}, cells{""}, cells{"a"}, cells{"a\x00"}, cells{"\xfe"}, cells{"\xff"}, cells{"'\\"})},
	{"composite", "a key of several columns, out of their order, that hold separators", design{
		columns: []sdk.Column{notNull(text("a", 20)), idColumn, notNull(text("b", 20)), text("label", 0)}, key: []int{1, 0, 2},
	}, labelled(
		cells{"ab", "1", "c"}, cells{"a", "1", "bc"}, cells{"a", "2", "bc"}, cells{"a:b", "1", "c"}, cells{"a", "1", "b:c"}, cells{"a,b", "1", "c"}, cells{"a", "1", "b,c"},
		cells{"a|b", "1", "c"}, cells{"a", "1", "b|c"}, cells{"a/b", "1", "c"}, cells{"a", "1", "b/c"}, cells{"a b", "1", "c"}, cells{"a", "1", "b c"}, cells{"1", "1", ""}, cells{"", "11", ""})},
	{"none", "no key, equal rows and NULLs", design{columns: []sdk.Column{{Name: "n", Type: sdk.TypeInt, Size: 32}, text("label", 0)}}, []cells{
		{"1", "twin"}, {"1", "twin"}, {"1", "twin"}, {Null, "x"}, {Null, Null}, {"2", ""}, {"2", Null}, {"3", "a"}, {"3", "A"},
	}},
}

func keyCases(group, claim string, run func(*trial, keyShape)) (cases []testCase) {
	for _, k := range keyShapes {
		cases = append(cases, testCase{group + "/key/" + k.name, fmt.Sprintf("a table with %s %s", k.what, claim), func(t *trial) {
			t.optional = k.name != "extreme"
			run(t, k)
		}})
	}
	return cases
}

// script inserts the rows, and then updates one third and deletes another.
func (k keyShape) script() script {
	var changes []change
	for i, row := range k.rows {
		switch i % 3 {
		case 0:
			changes = append(changes, update(row, append(slices.Clone(row[:len(row)-1]), "changed")))
		case 1:
			changes = append(changes, remove(row...))
		}
	}
	return script{inserts(k.rows...), changes}
}

// randomScript changes a few rows of items over and over, the same way on every run. Each change
// finds its row, and none conflicts.
func randomScript(batches, size int, movesKeys bool) (s script) {
	random, rows := rand.New(rand.NewPCG(7, uint64(size))), map[string]cells{}
	id := func() string { return strconv.Itoa(random.IntN(12)) }
	for range batches {
		var batch []change
		for range 1 + random.IntN(size) {
			key, moved := id(), id()
			old, row := rows[key], cells{key, fmt.Sprint("v", random.IntN(1000)), []string{Null, "", "note"}[random.IntN(3)]}
			delete(rows, key)
			switch choice := random.IntN(4); {
			case old == nil:
				batch = append(batch, insert(row...))
			case choice == 0:
				batch = append(batch, remove(old...))
				continue
			case choice == 1 && movesKeys && rows[moved] == nil:
				row[0] = moved
				fallthrough
			default:
				batch = append(batch, update(old, row))
			}
			rows[row[0]] = row
		}
		s = append(s, batch)
	}
	return s
}
