// Package examples_test runs the plugins of plugins/examples, and holds the host to version 1 of the ABI.
package examples_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
	"github.com/caisson-dts/caisson/conformance/internal/rig"
	"github.com/caisson-dts/caisson/conformance/internal/servers"
)

func TestMain(m *testing.M) { os.Exit(servers.Main(m)) }

func example(path string) string { return filepath.Join(harness.Root(), "plugins", "examples", path) }

// quickRust compiles quickly, and runs fast enough.
const quickRust = "-C opt-level=1 -C overflow-checks=on -C lto=off"

// rustModule builds NAME.rs of a folder.
func rustModule(t *testing.T, dir, name string) string {
	t.Helper()
	module, err := harness.BuildRust(servers.Rustc(t), filepath.Join(dir, name+".rs"), quickRust)
	if err != nil {
		t.Fatal(err)
	}
	return module
}

func testdata(path string) string {
	return filepath.Join(harness.Root(), "conformance", "e2e", "examples", "testdata", path)
}

func pluginAt(name, path string) string { return fmt.Sprintf("plugins.%s.path = %q", name, path) }

func newSQLite(t *testing.T, sql string) rig.SQLiteFile {
	t.Helper()
	file := rig.SQLiteFile{T: t, Path: filepath.Join(t.TempDir(), "test.db")}
	file.Exec(sql)
	return file
}

// fromSQLite starts a task that takes every table of a new file.
func fromSQLite(t *testing.T, sql, to string, settings ...string) harness.Task {
	t.Helper()
	return harness.Between("sqlite:"+newSQLite(t, sql).Path, to, `filter.do_dbs = "main"`).With(settings...)
}

// fromPostgres starts a task that takes every table of a new database.
func fromPostgres(t *testing.T, sql, to string, settings ...string) (*servers.Database, harness.Task) {
	t.Helper()
	db := servers.Source(t, servers.Postgres).NewDatabase(t)
	db.Exec(t, sql)
	rig.EnginePair{From: db}.DropSlotsLater(t)
	return db, harness.Between(db.URL(), to, `filter.do_dbs = "public"`).With(settings...)
}

// start runs the example in the sandbox, and the bundled connectors outside it, which saves a second in each run.
func start(dir *harness.Dir, task string) *harness.Process {
	dir.Write("task.toml", task)
	if rig.Soaking {
		return dir.Start("run", "task.toml")
	}
	return dir.Start("run", "--in-process", "task.toml")
}

func startFollowing(dir *harness.Dir, task harness.Task) *harness.Process {
	return start(dir, task.With(`resumer.resume_type = "from_log"`).Job("snapshot_and_cdc", "write"))
}

// follow starts to copy rows and then their changes.
func follow(dir *harness.Dir, task harness.Task) *harness.Process {
	run := startFollowing(dir, task)
	run.Await("following changes")
	return run
}

func stop(t *testing.T, run *harness.Process) {
	t.Helper()
	if err := run.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	run.Wait().Want(0)
}

// await waits until a target holds want.
func await(t *testing.T, run *harness.Process, want string, holds func() string) {
	t.Helper()
	if !run.Until(func() bool { return holds() == want }) {
		t.Fatalf("the target has\n%s\nwant\n%s\n%s", holds(), want, run.Output())
	}
}
