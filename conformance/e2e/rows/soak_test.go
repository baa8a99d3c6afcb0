package rows_test

import (
	"testing"
	"time"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
	"github.com/caisson-dts/caisson/conformance/internal/rig"
)

// The rows come to more than twice the memory that the task may use.
func TestSoakEveryRowOfALargeTableDiffers(t *testing.T) {
	if !rig.Soaking {
		t.Skip("part of task soak")
	}
	p := rig.NewPGPair(t).Both(t, "CREATE TABLE t (id int PRIMARY KEY, n int, pad text)")
	p.From.Exec(t, "INSERT INTO t SELECT g, 1, repeat(md5(g::text), 15) FROM generate_series(1, 1000000) g")
	p.To.Exec(t, "INSERT INTO t SELECT g, 2, repeat(md5(g::text), 15) FROM generate_series(1001, 1001000) g")
	dir := harness.NewDir(t)
	dir.Patience = 10 * time.Minute
	dir.Task(p.Task.With("limits.worker_memory_mb = 400").Job("snapshot", "check")).Want(3, "1000 missing, 999000 different, 1000 only in the target")
}
