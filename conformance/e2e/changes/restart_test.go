package changes_test

import (
	"regexp"
	"testing"
	"time"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
	"github.com/caisson-dts/caisson/conformance/internal/rig"
)

// The test holds open what a killed run would have left to the server.
func TestIndexThatAKilledRunLeftBuildingIsTaken(t *testing.T) {
	p := newPGSource(t)
	p.Both(t, "CREATE TABLE t (id int PRIMARY KEY, v int)")
	const index = "CREATE INDEX by_v ON t (v)"
	p.From.Exec(t, index)
	killed := p.To.Server.Connect(t, p.To.Name)
	killed.Exec(t, "BEGIN; "+index)
	run := harness.NewDir(t).Write("task.toml", p.Task.CopyStructure()).Start("run", "task.toml")
	p.AwaitRows(t, run, "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'", "[[1]]")
	killed.Exec(t, "COMMIT")
	run.Wait().Want(0)
}

func TestLagCountsFromTheBacklogsAge(t *testing.T) {
	p := newPGSource(t)
	p.Both(t, "CREATE TABLE t (id int PRIMARY KEY)")
	dir := harness.NewDir(t)
	interrupt(p.Follow(t, dir)).Want(0)
	p.From.Exec(t, "INSERT INTO t VALUES (1)")
	p.To.Server.Connect(t, p.To.Name).Exec(t, "BEGIN; INSERT INTO t VALUES (1)") // so that nothing is applied
	time.Sleep(2 * time.Second)
	run := p.Follow(t, dir)
	run.Await("following: lag")
	if first := regexp.MustCompile(`lag (\S+),`).FindStringSubmatch(run.Output())[1]; !regexp.MustCompile(`^([2-9]|\d\d)[.\d]*s$`).MatchString(first) {
		t.Errorf("a change of two seconds ago gives the lag %s", first)
	}
	_ = run.Kill()
}

func TestKeylessChangeTellsZerosApart(t *testing.T) {
	eachSource(t, func(t *testing.T, p rig.EnginePair) {
		p.Both(t, "CREATE TABLE t (n int, f double precision); INSERT INTO t VALUES (1, '0'), (1, '-0'), (2, '-0'), (2, '0')"+p.Either("; ALTER TABLE t REPLICA IDENTITY FULL", ""))
		run := p.Follow(t, harness.NewDir(t))
		p.From.Exec(t, "DELETE FROM t WHERE n = 1 AND concat(f) = '-0'; UPDATE t SET n = 3 WHERE n = 2 AND concat(f) = '0'")
		p.AwaitRows(t, run, "SELECT n, concat(f) FROM t", "[[1 0] [2 -0] [3 0]]")
		interrupt(run).Want(0)
	})
}
