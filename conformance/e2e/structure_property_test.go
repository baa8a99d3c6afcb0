package e2e_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/caisson-dts/caisson/conformance/internal/servers"
)

// schemaGame is what the property test needs of an engine.
type schemaGame struct {
	// moves are statements in which {a|b} is a choice, and @t, @c and @n are the name of a table,
	// a column and another object. Most random ones fail, and those that do not are kept.
	moves []string
	// fill gives every table one row, of zeros but for a NULL in ref, so that any repair can succeed.
	fill func(*testing.T, *servers.Database)
	// dump is the engine's own dump, less what differs between equal databases.
	dump   func(*testing.T, *servers.Database) string
	client func(*testing.T, *servers.Database, string)
}

var choice = regexp.MustCompile(`\{[^{}]*\}|@[tcn]`)

func (g schemaGame) move(random *rand.Rand) string {
	sql := g.moves[random.IntN(len(g.moves))]
	for choice.MatchString(sql) {
		sql = choice.ReplaceAllStringFunc(sql, func(slot string) string {
			if slot[0] == '@' {
				return slot[1:] + strconv.Itoa(random.IntN(map[byte]int{'t': 3, 'c': 5, 'n': 5}[slot[1]]))
			}
			options := strings.Split(slot[1:len(slot)-1], "|")
			return options[random.IntN(len(options))]
		})
	}
	return sql
}

func (g schemaGame) play(t *testing.T, random *rand.Rand, db *servers.Database, moves int) {
	t.Helper()
	for moves > 0 {
		sql := g.move(random)
		if _, err := db.Query(t.Context(), sql); err == nil {
			t.Log(sql)
			moves--
		}
	}
	g.fill(t, db)
}

// seeds returns the usual few, or as many as $CAISSON_TEST_SEEDS asks for.
func seeds(usual int) int {
	if n, err := strconv.Atoi(os.Getenv("CAISSON_TEST_SEEDS")); err == nil {
		return n
	}
	return usual
}

// hold checks that a copy checks clean, that every change is reported, and that the repair
// makes the dumps agree and keeps the rows.
func (g schemaGame) hold(t *testing.T, seed int, p enginePair) {
	t.Helper()
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	for i := range 3 {
		p.from.Exec(t, fmt.Sprintf("CREATE TABLE t%d (id int NOT NULL, ref int, c0 int, c1 varchar(9))", i))
	}
	g.play(t, random, p.from, 40)
	quickly(t, p.task.CopyStructure()).Want(0)
	g.fill(t, p.to)
	wantSameText(t, "dumps after the copy", g.dump(t, p.from), g.dump(t, p.to))
	quickly(t, p.task.CheckStructure()).Want(0)

	for _, changes := range []int{1, 2, 6} {
		t.Log("-- on the source:")
		g.play(t, random, p.from, changes/2)
		t.Log("-- on the target:")
		g.play(t, random, p.to, changes-changes/2)
		want := g.dump(t, p.from)
		if want == g.dump(t, p.to) {
			quickly(t, p.task.CheckStructure()).Want(0)
			continue
		}
		var kept []string
		for i := range 3 {
			count := fmt.Sprintf("SELECT count(*) FROM t%d WHERE id = 0", i)
			_, inSource := p.from.Query(t.Context(), count)
			if _, inTarget := p.to.Query(t.Context(), count); inSource == nil && inTarget == nil {
				kept = append(kept, count)
			}
		}
		check := quickly(t, p.task.CheckStructure()).Want(3)
		t.Logf("%s\nsql.log:\n%s\nreview.sql:\n%s", check.Stdout, check.Log("sql.log"), check.Log("review.sql"))
		wantHarmless(t, check.Log("sql.log"))
		g.client(t, p.to, check.Log("sql.log"))
		g.client(t, p.to, check.Log("review.sql"))
		wantSameText(t, "dumps after the repair", want, g.dump(t, p.to))
		quickly(t, p.task.CheckStructure()).Want(0)
		for _, count := range kept {
			wantEqual(t, count, "1", p.to.Value(t, count))
		}
		g.fill(t, p.to)
	}
}
