package rows_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
	"github.com/caisson-dts/caisson/conformance/internal/rig"
)

func TestShardsShareACopyAndAVerdict(t *testing.T) {
	rig.EachEngine(t, func(t *testing.T, p rig.EnginePair) {
		t.Parallel()
		p.Both(t, "CREATE TABLE big (id "+p.Either("serial", "int AUTO_INCREMENT")+" PRIMARY KEY, n int); CREATE TABLE words (w varchar(9) PRIMARY KEY); CREATE TABLE bag (n int)")
		p.From.Exec(t, "INSERT INTO big (n) SELECT i FROM "+numbers(4)+" ORDER BY i; INSERT INTO words SELECT concat('w', i) FROM "+numbers(3)+"; INSERT INTO bag SELECT i % 7 FROM "+numbers(3),
			p.Either("ANALYZE", "ANALYZE TABLE big, words, bag"))
		task := p.Task.With("extractor.chunk_rows = 1000", "extractor.parallel_size = 1", "checker_output.output_html = true")
		dir := rig.QuickDir(t).Write("copy.toml", task.CopyRows()).Write("check.toml", task.Job("snapshot", "check"))
		shard := func(index int, file string, env ...string) *harness.Process {
			dir.Env = env
			defer func() { dir.Env = nil }()
			return dir.Start("run", "--shard", fmt.Sprintf("%d/3", index), file)
		}

		first, doomed, last := shard(0, "copy.toml"), shard(1, "copy.toml", "CAISSON_CRASH_AT=chunk:2"), shard(2, "copy.toml")
		first.Wait().Want(0)
		last.Wait().Want(0)
		doomed.Wait().Want(1, "killed")
		dir.Run("status", "copy.toml").Want(1, "2 of 3 shards have finished (missing: 1)")
		if p.To.Value(t, "SELECT count(*) FROM big") == "10000" {
			t.Error("two shards did the work of three")
		}
		dir.Run("run", "--shard", "1/2", "copy.toml").Want(2, "begun as 3 shards")
		shard(1, "copy.toml").Wait().Want(0, "resuming")
		p.WantSame(t, "big", "words", "bag")
		p.To.Exec(t, "INSERT INTO big (n) VALUES (0); DELETE FROM big WHERE n = 0 AND id > 10000")

		// The rows are equal, so only the missing shard stands between this and "consistent".
		first, last = shard(0, "check.toml"), shard(2, "check.toml")
		doomed = dir.Write("slow.toml", task.With("extractor.max_rps = 50").Job("snapshot", "check")).Start("run", "--shard", "1/3", "slow.toml")
		first.Wait().Want(0, "no verdict yet")
		last.Wait().Want(0, "no verdict yet")
		_ = doomed.Kill()
		doomed.Wait()
		wantIn(t, dir, "summary.log", `"is_consistent":false`, `"missing_shards":[1]`)
		if page := dir.Log("report.html"); !strings.Contains(page, `<header class="unsure">`) {
			t.Errorf("the report is sure:\n%s", page)
		}
		dir.Run("status", "check.toml").Want(1, "missing: 1")
		shard(1, "check.toml").Wait().Want(0, "all 3 shards have finished")
		wantIn(t, dir, "summary.log", `"is_consistent":true`, `"checked_count":12000`)

		// A second check counts nothing of the first, and finds rows beyond the source's keys.
		p.To.Exec(t, "UPDATE big SET n = 0 WHERE id IN (1, 5000, 9999); INSERT INTO big VALUES (-5, 0), (20000, 0); DELETE FROM words WHERE w = 'w7'")
		for _, run := range []*harness.Process{shard(0, "check.toml"), shard(1, "check.toml"), shard(2, "check.toml")} {
			if r := run.Wait(); r.Code != 0 {
				r.Want(3)
			}
		}
		dir.Run("status", "check.toml").Want(3, "NOT consistent")
		wantIn(t, dir, "summary.log", `"is_consistent":false`, `"miss_count":1`, `"diff_count":3`, `"extra_count":2`)
		dir.Task(task.With(`extractor.check_log_dir = "logs/check"`, `runtime.log_dir = "mending"`).Job("check_log", "write")).Want(0)
		p.WantSame(t, "big", "words", "bag")

		p.To.Exec(t, "TRUNCATE big")
		shard(2, "copy.toml").Wait().Want(2, "the target's is empty", "--init")
		dir.Run("status", "copy.toml").Want(1, "missing: 2")
	})
}

func TestShardsMeetInAThirdDatabase(t *testing.T) {
	t.Parallel()
	p := rig.NewPGPair(t).Both(t, "CREATE TABLE t (id int PRIMARY KEY)").Engine()
	p.From.Exec(t, "INSERT INTO t SELECT generate_series(1, 3000); ANALYZE t")
	third := p.From.Server.NewDatabase(t)
	third.Exec(t, "CREATE TABLE t (id int PRIMARY KEY)")
	task := p.Task.With(`global.task_id = "shared"`, "extractor.chunk_rows = 1000", `resumer.resume_type = "from_db"`, fmt.Sprintf("resumer.url = %q", third.URL()))
	dir := rig.QuickDir(t).Write("copy.toml", task.CopyRows()).Write("check.toml", task.Job("snapshot", "check"))
	both := func(dir *harness.Dir, file string, code int) {
		t.Helper()
		dir.Run("run", "--shard", "0/2", file)
		dir.Run("status", file).Want(1, "missing: 1")
		dir.Run("run", "--shard", "1/2", file).Want(code, "all 2 shards have finished")
	}
	both(dir, "copy.toml", 0)
	p.WantSame(t, "t")
	both(dir, "check.toml", 0)
	dir.Shell("mv logs/check/shard-0 earlier").Want(0)

	// That verdict is not one on other databases or tables, nor on rows that a later check found wrong.
	edited := func(edits ...string) *harness.Dir {
		return dir.Write("other.toml", harness.Edit(t, dir.Read("check.toml"), edits...))
	}
	edited(`"*"`, `"public"`).Run("status", "other.toml").Want(1, "the saved results are for")
	edited(p.To.URL(), p.From.URL()).Run("status", "other.toml").Want(1, "the saved results are for")
	p.To.Exec(t, "DELETE FROM t WHERE id % 100 = 0")
	time.Sleep(time.Second) // a summary's times are whole seconds
	dir.Run("run", "check.toml").Want(3)
	dir.Run("status", "check.toml").Want(1, "the later check")

	dir.Run("run", "--shard", "0/2", "check.toml")
	edited(p.To.URL(), third.URL()).Run("run", "--shard", "1/2", "other.toml").Want(2, "is another database")
	edited(p.To.URL(), p.To.Server.At("localhost").URL(p.To.Name)).Run("run", "--shard", "1/2", "other.toml").Want(3, "30 missing")

	both(dir, "check.toml", 3)
	rig.WantEqual(t, "our schemas in the target", "0", p.To.Value(t, "SELECT count(*) FROM pg_namespace WHERE nspname ~ '^ape'"))
	// With the earlier run's folder, a revision would leave that shard's rows out.
	dir.Shell("rm -r logs/check/shard-0; mv earlier logs/check/shard-0").Want(0)
	dir.Run(p.URLs("revise", "logs/check")...).Want(1, "of another run: logs/check/shard-0")
}
