package rows_test

import (
	"os"
	"strings"
	"testing"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
	"github.com/caisson-dts/caisson/conformance/internal/rig"
)

func TestChangesAreCheckedAsTheyArrive(t *testing.T) {
	rig.EachEngine(t, func(t *testing.T, p rig.EnginePair) {
		p.DropSlotsLater(t)
		p.Both(t, "CREATE TABLE t (id int PRIMARY KEY, v int)")
		p.To.Exec(t, p.Either(`CREATE FUNCTION spoil() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.v = nullif(NEW.v, 13); RETURN NEW; END';
			CREATE TRIGGER spoil BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION spoil(); ALTER TABLE t ENABLE ALWAYS TRIGGER spoil`,
			"CREATE TRIGGER spoil BEFORE INSERT ON t FOR EACH ROW SET NEW.v = nullif(NEW.v, 13)"))
		dir, settings := harness.NewDir(t), []string{"checker.recheck_count = 0", "checker_cdc.is_enabled = true", "checker_cdc.check_log_interval_secs = 1", "sinker.fire_triggers = true"}
		stop := func(run *harness.Process) *harness.Result {
			_ = run.Signal(os.Interrupt)
			return run.Wait()
		}
		run := p.Follow(t, dir, settings...)
		p.From.Exec(t, "INSERT INTO t VALUES (1, 1), (2, 13), (3, 13), (4, 4)")
		harness.Eventually(t, "two findings are logged", func() bool { return strings.Count(dir.Log("diff.log"), "\n") == 2 })
		p.From.Exec(t, "BEGIN; UPDATE t SET v = 2 WHERE id = 2; DELETE FROM t WHERE id = 4; COMMIT")
		p.AwaitRows(t, run, "SELECT id FROM t", "[[1] [2] [3]]")
		stop(run).Want(3)
		wantLogged(t, dir, "diff.log", "t 3")

		// A finding outlives the run, until the row is right.
		run = p.Follow(t, dir, settings...)
		run.Await("1 open finding")
		stop(run).Want(3)
		wantLogged(t, dir, "diff.log", "t 3")
		p.To.Exec(t, "UPDATE t SET v = 13 WHERE id = 3")
		run = p.Follow(t, dir, settings...)
		harness.Eventually(t, "the finding is gone", func() bool { return strings.Contains(dir.Log("summary.log"), `"is_consistent":true`) })
		p.From.Exec(t, "INSERT INTO t VALUES (5, 13)")
		run.Await("1 open finding")
		stop(run).Want(3)
		wantLogged(t, dir, "diff.log", "t 5")

		run = dir.Start("run", "--init", "task.toml")
		harness.Eventually(t, "it is forgotten", func() bool { return strings.Contains(dir.Log("summary.log"), `"is_consistent":true`) })
		stop(run).Want(0)
	})
}
