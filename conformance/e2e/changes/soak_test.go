package changes_test

import (
	"testing"
	"time"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
	"github.com/caisson-dts/caisson/conformance/internal/rig"
)

func onlyInSoak(t *testing.T) {
	t.Helper()
	if !rig.Soaking {
		t.Skip("it takes minutes; `task soak` runs it")
	}
}

func TestSoakATransactionOfTenMillionRows(t *testing.T) {
	onlyInSoak(t)
	eachSource(t, func(t *testing.T, p rig.EnginePair) {
		p.Both(t, "CREATE TABLE t (id int PRIMARY KEY, v varchar(40))")
		// The rows take over 500 MiB, so a worker that kept them would be stopped.
		dir := harness.NewDir(t)
		dir.Patience = time.Hour
		run := p.Follow(t, dir, "limits.worker_memory_mb = 350")
		const digits = "(SELECT 0 d UNION ALL SELECT 1 UNION ALL SELECT 2 UNION ALL SELECT 3 UNION ALL SELECT 4 UNION ALL SELECT 5 UNION ALL SELECT 6 UNION ALL SELECT 7 UNION ALL SELECT 8 UNION ALL SELECT 9)"
		p.From.Exec(t, p.Either("INSERT INTO t SELECT g, md5(g::text) FROM generate_series(0, 9999999) g",
			"INSERT INTO t WITH n AS "+digits+", k AS (SELECT a.d * 100 + b.d * 10 + c.d AS d FROM n a, n b, n c) "+
				"SELECT g, md5(g) FROM (SELECT a.d * 1000000 + b.d * 1000 + c.d AS g FROM n a, k b, k c) s ORDER BY g"))
		dir.Run("cutover", "task.toml").Want(0)
		run.Wait().Want(0)
		const digest = "SELECT count(*), sum(id), sum(CASE WHEN v = md5(concat(id)) THEN 1 END) FROM t"
		rig.WantEqual(t, "rows", [][]string{{"10000000", "49999995000000", "10000000"}}, p.To.Rows(t, digest))
	})
}

func TestSoakASecondRunIsRefusedAfterAMinute(t *testing.T) {
	onlyInSoak(t)
	eachSource(t, func(t *testing.T, p rig.EnginePair) {
		p.Both(t, "CREATE TABLE t (id int PRIMARY KEY)")
		first := p.Follow(t, harness.NewDir(t))
		first.Dir().Run("run", "task.toml").Want(1, "holds its lock", "another run of task")
		p.From.Exec(t, "INSERT INTO t VALUES (1)")
		p.AwaitSame(t, first, "t")
		interrupt(first).Want(0)
	})
}
