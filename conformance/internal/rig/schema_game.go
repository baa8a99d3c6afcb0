package rig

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

// SchemaGame is what the property test needs of an engine.
type SchemaGame struct {
	// moves are statements in which {a|b} is a choice, and @t, @c and @n are the name of a table,
	// a column and another object. Most random ones fail, and those that do not are kept.
	Moves []string
	// fill gives every table one row, of zeros but for a NULL in ref, so that any repair can succeed.
	Fill func(*testing.T, *servers.Database)
	// dump is the engine's own dump, less what differs between equal databases.
	Dump   func(*testing.T, *servers.Database) string
	Client func(*testing.T, *servers.Database, string)
}

var choice = regexp.MustCompile(`\{[^{}]*\}|@[tcn]`)

func (g SchemaGame) move(random *rand.Rand) string {
	sql := g.Moves[random.IntN(len(g.Moves))]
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

func (g SchemaGame) play(t *testing.T, random *rand.Rand, db *servers.Database, moves int) {
	t.Helper()
	for moves > 0 {
		sql := g.move(random)
		if _, err := db.Query(t.Context(), sql); err == nil {
			t.Log(sql)
			moves--
		}
	}
	g.Fill(t, db)
}

// Seeds returns the usual few, or as many as $CAISSON_TEST_SEEDS asks for.
func Seeds(usual int) int {
	if n, err := strconv.Atoi(os.Getenv("CAISSON_TEST_SEEDS")); err == nil {
		return n
	}
	return usual
}

// Hold checks that a copy checks clean, that every change is reported, and that the repair
// makes the dumps agree and keeps the rows.
func (g SchemaGame) Hold(t *testing.T, seed int, p EnginePair) {
	t.Helper()
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	for i := range 3 {
		p.From.Exec(t, fmt.Sprintf("CREATE TABLE t%d (id int NOT NULL, ref int, c0 int, c1 varchar(9))", i))
	}
	g.play(t, random, p.From, 40)
	Quickly(t, p.Task.CopyStructure()).Want(0)
	g.Fill(t, p.To)
	WantSameText(t, "dumps after the copy", g.Dump(t, p.From), g.Dump(t, p.To))
	Quickly(t, p.Task.CheckStructure()).Want(0)

	for _, changes := range []int{1, 2, 6} {
		t.Log("-- on the source:")
		g.play(t, random, p.From, changes/2)
		t.Log("-- on the target:")
		g.play(t, random, p.To, changes-changes/2)
		want := g.Dump(t, p.From)
		if want == g.Dump(t, p.To) {
			Quickly(t, p.Task.CheckStructure()).Want(0)
			continue
		}
		var kept []string
		for i := range 3 {
			count := fmt.Sprintf("SELECT count(*) FROM t%d WHERE id = 0", i)
			_, inSource := p.From.Query(t.Context(), count)
			if _, inTarget := p.To.Query(t.Context(), count); inSource == nil && inTarget == nil {
				kept = append(kept, count)
			}
		}
		check := Quickly(t, p.Task.CheckStructure()).Want(3)
		t.Logf("%s\nsql.log:\n%s\nreview.sql:\n%s", check.Stdout, check.Log("sql.log"), check.Log("review.sql"))
		WantHarmless(t, check.Log("sql.log"))
		g.Client(t, p.To, check.Log("sql.log"))
		g.Client(t, p.To, check.Log("review.sql"))
		WantSameText(t, "dumps after the repair", want, g.Dump(t, p.To))
		Quickly(t, p.Task.CheckStructure()).Want(0)
		for _, count := range kept {
			WantEqual(t, count, "1", p.To.Value(t, count))
		}
		g.Fill(t, p.To)
	}
}

var destructive = regexp.MustCompile(`(?i)\b(DROP (TABLE|COLUMN|INDEX|CONSTRAINT|VIEW|TYPE|SEQUENCE|SCHEMA|DATABASE|TRIGGER|FUNCTION)|TRUNCATE TABLE)\b`)

// WantHarmless checks that a sql.log has whole statements, and destroys nothing.
func WantHarmless(t *testing.T, script string) {
	t.Helper()
	for line := range strings.Lines(script) {
		if !strings.HasSuffix(line, ";\n") || destructive.MatchString(line) {
			t.Errorf("sql.log has the line %q", line)
		}
	}
}
