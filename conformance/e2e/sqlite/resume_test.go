package sqlite_test

import (
	"testing"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
)

func TestTasksThatShareLogsKeepTheirOwnProgress(t *testing.T) {
	const table = "CREATE TABLE t (a INT UNIQUE);"
	source, target, dir := newSQLite(t, table+"INSERT INTO t VALUES (1), (NULL)"), newSQLite(t, table+"INSERT INTO t VALUES (9)"), harness.NewDir(t)
	run := func(task string) *harness.Result {
		return dir.Write("task.toml", task).Run("run", "--in-process", "task.toml")
	}
	run(source.To(target).Job("snapshot", "dummy")).Want(0, "discarded 2 rows")
	resuming := source.To(target, `resumer.resume_type = "from_log"`).CopyRows()
	run(resuming).Want(0, "only the progress of other tasks", "copied 2 rows", "NULL in its key")
	run(resuming).Want(0, "no row was left")
	target.Want("SELECT count(*) FROM t", "3")
}
