package command_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
)

func TestCommandLine(t *testing.T) {
	dir := harness.NewDir(t).Write("broken.toml", "[extractor]\nurl = \n").Write("broken.ini", "[extractor]\n\nextract_type=nothing\n")
	for _, version := range []string{"version", "-v", "--version", "--versions"} {
		dir.Run(version).Want(0, "caisson 0.")
	}
	dir.Run().Want(2, "--help")
	dir.Run("run").Want(2, "caisson run --help")
	dir.Run("--colour").Want(2, "--colour")
	dir.Run("rnu").Want(2, "did you mean run?")
	dir.Run("check", `mysql://app:se"cret@db/shop`).Want(2, `"mysql://..."`)
	dir.Run("a.ini", "-c", "b.ini").Want(2, "once")
	dir.Run("run", "absent.toml").Want(2, "absent.toml")
	dir.Run("run", "broken.toml").Want(2, "broken.toml:2")
	dir.Run("--init", "broken.ini").Want(2, "broken.ini:3")
}

func TestBareBuildRunsInProcess(t *testing.T) {
	binary := filepath.Join(t.TempDir(), "caisson")
	build := exec.CommandContext(t.Context(), "go", "build", "-o", binary, "./host/cmd/caisson")
	build.Dir = harness.Root()
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	demo := exec.CommandContext(t.Context(), binary, "demo")
	var stderr strings.Builder
	demo.Dir, demo.Stderr = t.TempDir(), &stderr
	if err := demo.Run(); err != nil || strings.Count(stderr.String(), "\n") != 1 || !strings.Contains(stderr.String(), "in-process") {
		t.Fatalf("%v\n%s", err, &stderr)
	}
}
