package sdktest

import (
	"os/exec"
	"path/filepath"
	"testing"
)

// Certify builds the plugin in the test's folder and runs the conformance kit on it, with flags for
// `caisson plugin test`, such as "--config", "kit.toml". It skips under -short, and if the caisson
// command is not on the PATH.
func Certify(t *testing.T, flags ...string) {
	t.Helper()
	if testing.Short() {
		t.Skip("the conformance kit does not run under -short")
	}
	caisson, err := exec.LookPath("caisson")
	if err != nil {
		t.Skip("the conformance kit needs the caisson command on the PATH")
	}
	module := filepath.Join(t.TempDir(), "plugin.wasm")
	for _, args := range [][]string{{"plugin", "build", "--output", module}, append([]string{"plugin", "test", module}, flags...)} {
		output, err := exec.CommandContext(t.Context(), caisson, args...).CombinedOutput()
		if err != nil {
			t.Fatalf("caisson plugin %s: %v\n%s", args[1], err, output)
		}
		t.Logf("%s", output)
	}
}
