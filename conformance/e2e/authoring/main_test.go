// Package authoring_test does what a plugin's author would, outside this repository and offline.
package authoring_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
	"github.com/caisson-dts/caisson/conformance/internal/rig"
)

// project is a plugin's folder.
type project struct {
	*harness.Dir
	t *testing.T
}

func offline(t *testing.T) *harness.Dir {
	dir := harness.NewDir(t)
	dir.Env = []string{"GOPROXY=off", "GOFLAGS=", "GOWORK=off"}
	return dir
}

func newProject(t *testing.T, kind, name string) project {
	t.Helper()
	dir := offline(t)
	dir.Run("plugin", "new", kind, name).Want(0, "caisson plugin test "+name+".wasm")
	dir.Path = filepath.Join(dir.Path, name)
	return project{dir, t}
}

// goTool runs the go command, which must succeed.
func (p project) goTool(args ...string) string {
	p.t.Helper()
	cmd := exec.CommandContext(p.t.Context(), "go", args...)
	cmd.Dir, cmd.Env = p.Path, p.Environ()
	output, err := cmd.CombinedOutput()
	if err != nil {
		p.t.Fatalf("%s: %v\n%s", cmd, err, output)
	}
	return string(output)
}

// task runs the project's own task, with pairs of old and new text replaced. The plugin is in the
// sandbox; the bundled ones are not, which saves compiling them.
func (p project) task(edits ...string) *harness.Result {
	p.t.Helper()
	return p.Write("edited.toml", strings.NewReplacer(edits...).Replace(p.Read("task.toml"))).Run("run", "--in-process", "edited.toml")
}

func (p project) mkdir(name string) {
	p.t.Helper()
	if err := os.Mkdir(filepath.Join(p.Path, name), 0o750); err != nil {
		p.t.Fatal(err)
	}
}

// demoFile is one of the databases of `caisson demo`.
func (p project) demoFile(name string) rig.SQLiteFile {
	return rig.SQLiteFile{T: p.t, Path: filepath.Join(p.Path, "caisson-demo", name)}
}
