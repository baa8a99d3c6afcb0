package rows_test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/caisson-dts/caisson/conformance/internal/rig"
)

// keyShape is a table whose rows are numbered by n.
type keyShape struct {
	table, definition string
	// key is the key's values as SQL, and shown the same as logs have them.
	key, shown func(n int) string
}

var keyShapes = []keyShape{
	{"whole", "k bigint PRIMARY KEY", func(n int) string { return strconv.Itoa(n - 40) }, func(n int) string { return strconv.Itoa(n - 40) }},
	{"word", "k varchar(9) PRIMARY KEY", func(n int) string { return "'" + word(n) + "'" }, word},
	{
		"pair", "k int, l varchar(9), PRIMARY KEY (l, k)",
		func(n int) string { return fmt.Sprintf("%d, '%s'", n%7, word(n/7)) }, func(n int) string { return fmt.Sprint(n%7, " ", word(n/7)) },
	},
}

func word(n int) string { return []string{"a", "B", "é", "_", "Z"}[n%5] + strconv.Itoa(n) }

// edits each change one value a little.
var edits = []string{
	"s = upper(s)", "s = concat(s, ' ')", "s = NULL", "s = ''", "f = f * 1.000000000000001", "d = d + 0.000000000000000000000000000001",
	"big = big - 1", "at = '2020-01-01 00:00:00.000002'", `j = '{"n": 9007199254740992}'`, "j = 'null'",
}

// A seed plants differences of every kind. The check must name exactly those, and each repair must
// leave the tables equal.
func TestPlantedDifferencesAreFoundAndRepaired(t *testing.T) {
	for seed := range rig.Seeds(4) {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			rig.EachEngine(t, func(t *testing.T, p rig.EnginePair) {
				random := rand.New(rand.NewPCG(uint64(seed), 6))
				var miss, diff, extra []string
				for _, shape := range keyShapes {
					p.Both(t, fmt.Sprintf("CREATE TABLE %s (%s, n int, s varchar(20), f double precision, d decimal(40,30), big bigint, at %s, j %s)",
						shape.table, shape.definition, p.Either("timestamp", "datetime(6)"), p.Either("jsonb", "json")))
					var source, target []string
					changes := ""
					for n := range 300 {
						row := fmt.Sprintf(`(%s, %d, 'it''s', 1e-9, 0.1, 9007199254740993, '2020-01-01 00:00:00.000001', '{"n": 9007199254740993}')`, shape.key(n), n)
						switch name := shape.table + " " + shape.shown(n); random.IntN(25) {
						case 0:
							source, miss = append(source, row), append(miss, name)
						case 1:
							target, extra = append(target, row), append(extra, name)
						case 2, 3:
							diff, changes = append(diff, name), changes+fmt.Sprintf("UPDATE %s SET %s WHERE n = %d;", shape.table, edits[random.IntN(len(edits))], n)
							fallthrough
						default:
							source, target = append(source, row), append(target, row)
						}
					}
					p.From.Exec(t, "INSERT INTO "+shape.table+" VALUES "+strings.Join(source, ","))
					p.To.Exec(t, "INSERT INTO "+shape.table+" VALUES "+strings.Join(target, ",")+";"+changes)
				}
				p.Both(t, "CREATE TABLE bag (a int, b varchar(9))")
				for kind := range 12 {
					row, name := fmt.Sprintf("INSERT INTO bag VALUES (%d, NULL);", kind), fmt.Sprintf("bag %d NULL", kind)
					ours, theirs := 1+random.IntN(3), 1+random.IntN(3)
					p.From.Exec(t, strings.Repeat(row, ours))
					p.To.Exec(t, strings.Repeat(row, theirs))
					for range ours - theirs {
						miss = append(miss, name)
					}
					for range theirs - ours {
						extra = append(extra, name)
					}
				}
				dir := rig.Quickly(t, check(p, fmt.Sprint("extractor.chunk_rows = ", 20+random.IntN(200)))).Want(3).Dir
				wantLogged(t, dir, "miss.log", miss...)
				wantLogged(t, dir, "diff.log", diff...)
				wantLogged(t, dir, "extra.log", extra...)
				if seed%2 == 0 {
					repair(t, p, dir)
				} else {
					dir.Task(p.Task.With(`extractor.check_log_dir = "logs/check"`).Job("check_log", "write")).Want(0)
				}
				p.WantSame(t, "whole", "word", "pair", "bag")
				rig.Quickly(t, check(p)).Want(0, "rows are consistent")
			})
		})
	}
}
