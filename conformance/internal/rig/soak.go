package rig

import (
	"os"
	"testing"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
)

// Soaking is set by `task soak`, which has time for limits at their full size.
var Soaking = os.Getenv("CAISSON_TEST_SOAK") != ""

// QuickDir runs the bundled plugins with no sandbox, which saves a second in each run. It is for
// tests that make many runs. A soak has time for the .wasm.
func QuickDir(t *testing.T) *harness.Dir {
	dir := harness.NewDir(t)
	if !Soaking {
		dir.Flags = []string{"--in-process"}
	}
	return dir
}

// Quickly runs a task in a [QuickDir].
func Quickly(t *testing.T, task string) *harness.Result {
	t.Helper()
	return QuickDir(t).Task(task)
}
