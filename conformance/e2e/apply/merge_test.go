package apply_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/caisson-dts/caisson/conformance/internal/servers"
	"github.com/caisson-dts/caisson/sdk"
)

// twin is a table that the connector writes, and a copy that plain SQL writes row by row.
type twin struct {
	name, definition string
	// key counts the leading columns that are the primary key, and unique is the place of a unique one.
	key, unique int
	// values makes one for each column.
	values []func(*rand.Rand) string
	shape  *sdk.Shape
}

func numbered(format string, n int) func(*rand.Rand) string {
	return func(r *rand.Rand) string { return fmt.Sprintf(format, r.IntN(n)+1) }
}

func oneOf(words ...string) func(*rand.Rand) string {
	return func(r *rand.Rand) string { return words[r.IntN(len(words))] }
}

func twins(a applyTarget) []*twin {
	text := oneOf("a", "A", "", "null", "it's", `\N`, "x\ty\n", `{"é",}`, "a ")
	blind := a.pick("varchar(9) COLLATE blind", "varchar(9) CHARACTER SET latin1")
	type makers = []func(*rand.Rand) string
	return []*twin{
		{name: "plain", key: 1, definition: "a bigint PRIMARY KEY, b text, c int DEFAULT 7", values: makers{numbered("90071992547409%02d", 40), text, numbered("%d", 99)}},
		{name: "traded", key: 1, unique: 1, definition: "a int PRIMARY KEY, b int UNIQUE, c text", values: makers{numbered("%d", 60), numbered("%d", 60), text}},
		{name: "blind", key: 1, definition: "a " + blind + " PRIMARY KEY, b int, c text", values: makers{
			func(r *rand.Rand) string { return oneOf("k", "K", "é'")(r) + numbered("%d", 12)(r) }, numbered("%d", 99), text,
		}},
		{name: "pair", key: 2, definition: "a decimal(5,2), b timestamp(3), c text, PRIMARY KEY (a, b)", values: makers{
			numbered("-%d.50", 9), oneOf("2020-01-01 00:00:00", "2020-01-01 00:00:00.5", "2020-01-01 00:00:00.125"), text,
		}},
		{name: "bag", definition: "a int, b text, c int", values: makers{numbered("%d", 2), oneOf("a", "A", "null"), numbered("%d", 2)}},
	}
}

// sqlWitness applies changes as the contract words them.
type sqlWitness struct {
	applyTarget
	result sdk.WriteResult
}

func (w *sqlWitness) literal(word string) string {
	switch word {
	case "null":
		return "NULL"
	case "absent":
		return "DEFAULT"
	}
	return "'" + strings.NewReplacer("'", "''", `\`, w.pick(`\`, `\\`)).Replace(word) + "'"
}

func (w *sqlWitness) match(tw *twin, words []string, from, to int) string {
	var all []string
	for i := from; i < to; i++ {
		c := tw.shape.Columns[i]
		switch {
		case words[i] == "null":
			all = append(all, c.Name+" IS NULL")
		case c.Type == sdk.TypeText:
			all = append(all, fmt.Sprintf(w.pick(`%s COLLATE "C" = %s`, "CAST(CONVERT(%s USING utf8mb4) AS BINARY) = %s"), c.Name, w.literal(words[i])))
		case c.Type == sdk.TypeInt:
			all = append(all, c.Name+" = "+words[i])
		default:
			all = append(all, c.Name+" = "+w.literal(words[i]))
		}
	}
	return " WHERE " + strings.Join(all, " AND ")
}

// apply reports false, having changed nothing, if the server refuses the change.
func (w *sqlWitness) apply(t *testing.T, tw *twin, before, after []string, replace bool) bool {
	t.Helper()
	table, result := "sql_"+tw.name, w.result
	count := func(where string) int {
		n, _ := strconv.Atoi(w.Value(t, "SELECT count(*) FROM "+table+where))
		return n
	}
	var sql string
	if before == nil {
		if replace && tw.key > 0 {
			where := w.match(tw, after, 0, tw.key)
			if u := tw.unique; u > 0 && after[u] != "absent" {
				where += " OR b = " + after[u]
			}
			result.Replaced += count(where)
			sql = "DELETE FROM " + table + where + ";"
		}
		sql += fmt.Sprintf("INSERT INTO %s VALUES (%s, %s, %s)", table, w.literal(after[0]), w.literal(after[1]), w.literal(after[2]))
	} else {
		where := w.match(tw, before, 0, map[bool]int{true: tw.key, false: len(before)}[tw.key > 0])
		if count(where) == 0 {
			result.Unmatched++
		}
		where = fmt.Sprintf(w.pick(" WHERE ctid = (SELECT ctid FROM "+table+"%s LIMIT 1)", "%s LIMIT 1"), where)
		if sql = "DELETE FROM " + table + where; after != nil {
			var sets []string
			for i, word := range after {
				value := w.literal(word)
				if word == "absent" || word == "unchanged" {
					value = tw.shape.Columns[i].Name
				}
				sets = append(sets, tw.shape.Columns[i].Name+" = "+value)
			}
			sql = "UPDATE " + table + " SET " + strings.Join(sets, ", ") + where
		}
	}
	if _, err := w.Query(t.Context(), "SAVEPOINT s; "+sql+"; RELEASE SAVEPOINT s"); err != nil {
		if !strings.Contains(strings.ToLower(err.Error()), "duplicate") {
			t.Fatalf("%v\nin: %s", err, sql)
		}
		w.Exec(t, "ROLLBACK TO SAVEPOINT s")
		return false
	}
	w.result = result
	return true
}

// draw makes a change. Unless it is to be wild, it is to a row that exists.
func (w *sqlWitness) draw(t *testing.T, r *rand.Rand, tw *twin, wild bool) (before, after []string) {
	t.Helper()
	fresh := func() (words []string) {
		for _, value := range tw.values {
			words = append(words, value(r))
		}
		return words
	}
	rows := w.Rows(t, "SELECT * FROM sql_"+tw.name+" ORDER BY 1, 2, 3")
	kind := r.IntN(10)
	if after = fresh(); kind < 3 || len(rows) == 0 {
		if r.IntN(5) == 0 {
			after[2] = "absent"
		}
		return nil, after
	}
	if before = fresh(); !wild {
		for i, text := range rows[r.IntN(len(rows))] {
			if before[i] = strings.ReplaceAll(text, servers.Null, "null"); strings.HasPrefix(text, "2020-") && strings.Contains(text, ".") {
				before[i] = strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
			}
		}
	}
	for i := range after {
		if i < tw.key && kind != 9 {
			after[i] = before[i]
		}
		if r.IntN(4) == 0 {
			after[i] = oneOf("absent", "unchanged")(r)
		}
		if tw.key > 0 && i >= tw.key {
			before[i] = "absent"
		}
	}
	if kind < 5 {
		return before, nil
	}
	return before, after
}

func TestApplyEqualsPlainSQLRowByRow(t *testing.T) {
	eachTarget(t, func(t *testing.T, a applyTarget) {
		if a.postgres() {
			a.Exec(t, "CREATE COLLATION blind (provider = icu, locale = 'und-u-ks-level2', deterministic = false)")
		}
		all := twins(a)
		for _, tw := range all {
			a.Exec(t, "CREATE TABLE "+tw.name+" ("+tw.definition+")", "CREATE TABLE sql_"+tw.name+" ("+tw.definition+")")
			tw.shape = a.shape(t, tw.name)
		}
		r := rand.New(rand.NewPCG(5, 1))
		for round := range 100 {
			opts := sdk.WriteOptions{Replace: r.IntN(2) == 0, SkipForeignKeys: r.IntN(2) == 0}
			// One surprise undoes a batch's merging, so most batches have few tables and no wild rows.
			some, wild := []*twin{all[round%len(all)], all[r.IntN(len(all))]}[:1+r.IntN(2)], r.IntN(3) == 0
			w := sqlWitness{applyTarget: a}
			var rows []sdk.Row
			a.Exec(t, "BEGIN")
			for range 10 + r.IntN(25) {
				tw := some[r.IntN(len(some))]
				before, after := w.draw(t, r, tw, wild && r.IntN(10) == 0)
				if w.apply(t, tw, before, after, opts.Replace && wild) {
					row := changeOf(tw.shape, strings.Repeat("x ", len(before)), strings.Repeat("x ", len(after)))
					row.Before, row.After = imageOf(before...), imageOf(after...)
					rows = append(rows, row)
				}
			}
			a.Exec(t, "COMMIT")
			if w.result.Rows = len(rows); a.write(t, opts, rows...) != w.result {
				t.Errorf("the counts are not %+v", w.result)
			}
			for _, tw := range some {
				a.want(t, "SELECT * FROM "+tw.name, a.lines(t, "SELECT * FROM sql_"+tw.name)...)
			}
			if t.Failed() {
				t.Fatalf("in round %d, with %+v", round, opts)
			}
		}
	})
}

// In each of these, the net effect alone would leave other rows than the changes in order do.
func TestApplyDoesNotMergeWhereItWouldShow(t *testing.T) {
	eachTarget(t, func(t *testing.T, a applyTarget) {
		a.Exec(t, "CREATE TABLE t (id int PRIMARY KEY, u int UNIQUE)")
		shape := a.shape(t, "t")
		for _, c := range []struct{ name, changes, want string }{
			{"trade", "1 1>1 0,2 2>2 1,1 0>1 2", "1 2,2 1"},
			{"trade keys", "1 1>0 unchanged,2 2>1 unchanged,0 1>2 unchanged", "1 2,2 1"},
			{"replace, then delete", ">1 7,1 7>", "2 2"},
			{"replace, then move", ">1 7,1 7>5 7", "2 2,5 7"},
			{"replace by a passing value", ">5 1,5 1>5 5", "2 2,5 5"},
			{"replace a row that is updated later", ">5 1,1 1>1 6", "2 2,5 1"},
			{"replace by a value of the batch", "1 1>1 7,>5 7,1 7>1 6", "2 2,5 7"},
			{"take the place of a missing row", "1 1>6 1,5 5>7 unchanged,6 1>5 1", "2 2,5 1"},
		} {
			a.Exec(t, "DELETE FROM t", "INSERT INTO t VALUES (1, 1), (2, 2), (9, 9)")
			rows := slices.Repeat([]sdk.Row{changeOf(shape, "9 9", "9 9")}, 8)
			for change := range strings.SplitSeq(c.changes, ",") {
				before, after, _ := strings.Cut(change, ">")
				rows = append(rows, changeOf(shape, before, after))
			}
			t.Run(c.name, func(t *testing.T) {
				a.write(t, sdk.WriteOptions{Replace: true, SkipForeignKeys: true}, rows...)
				a.want(t, "SELECT * FROM t WHERE id <> 9", strings.Split(c.want, ",")...)
			})
		}
	})
}
