package changes_test

import (
	"fmt"
	"testing"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
	"github.com/caisson-dts/caisson/conformance/internal/rig"
)

// A table with no key would show a change that came back, as a second row.
func TestTwoWaySyncSendsNothingBack(t *testing.T) {
	eachSource(t, func(t *testing.T, p rig.EnginePair) {
		back := rig.EnginePair{From: p.To, To: p.From}
		back.DropSlotsLater(t)
		p.Both(t, "CREATE TABLE t (id int PRIMARY KEY, n int); CREATE TABLE bag (s varchar(9))"+p.Either("; ALTER TABLE bag REPLICA IDENTITY FULL", ""))
		there := harness.Edit(t, harness.Example(t, "docs/two-way.md", "toml", 0), "sync.marks", "shop.marks")
		leg := func(task string) *harness.Process {
			run := harness.NewDir(t).Write("task.toml", p.Here(task)).Start("run", "task.toml")
			run.Await("following changes")
			return run
		}
		out, home := leg(there), leg(harness.Edit(t, there, "east", "west", "west", "east"))
		for i := range 20 {
			p.From.Exec(t, fmt.Sprintf("BEGIN; INSERT INTO t VALUES (%d, 0); INSERT INTO bag VALUES ('east'); UPDATE t SET n = n + 1 WHERE id < 100; COMMIT", i))
			p.To.Exec(t, fmt.Sprintf("INSERT INTO t VALUES (%d, 0)", 100+i), "INSERT INTO bag VALUES ('west')")
			if i == 10 {
				_ = out.Kill()
				out.Wait()
				out = leg(there)
			}
		}
		// Any echo would have come before the second of these.
		for _, n := range []int{1, 2} {
			p.From.Exec(t, fmt.Sprintf("INSERT INTO t VALUES (-%d, 0)", n))
			p.AwaitRows(t, out, "SELECT count(*) FROM t WHERE id < 0", fmt.Sprintf("[[%d]]", 2*n-1))
			p.To.Exec(t, fmt.Sprintf("INSERT INTO t VALUES (-1%d, 0)", n))
			back.AwaitRows(t, home, "SELECT count(*) FROM t WHERE id < 0", fmt.Sprintf("[[%d]]", 2*n))
		}
		interrupt(out).Want(0)
		interrupt(home).Want(0)
		p.WantSame(t, "t", "bag")
		rig.WantEqual(t, "the rows", [][]string{{"40", "210"}}, p.To.Rows(t, "SELECT (SELECT count(*) FROM bag), sum(n) FROM t"))
		rig.WantEqual(t, "the marks", [][]string{{"east", "east", "west"}}, p.To.Rows(t, "SELECT data_origin_node, src_node, dst_node FROM marks"))
	})
}
