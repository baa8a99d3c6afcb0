package sdktest

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Certify runs `caisson plugin build` in the test's folder, and then `caisson plugin test` on that
// module, with flags such as "--config", "kit.toml". Each case of the conformance kit is reported as a
// subtest. It skips under -short, and if the caisson command is not on the PATH.
func Certify(t *testing.T, flags ...string) {
	t.Helper()
	if testing.Short() {
		t.Skip("the conformance kit does not run under -short")
	}
	caisson, err := exec.LookPath("caisson")
	if err != nil {
		t.Skip("the conformance kit needs the caisson command on the PATH")
	}
	dir, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	// The module outlives the test, so that a failure's command to rerun it works.
	module, report := filepath.Base(dir)+".wasm", filepath.Join(t.TempDir(), "report.json")
	if output, err := exec.CommandContext(t.Context(), caisson, "plugin", "build").CombinedOutput(); err != nil {
		t.Fatalf("caisson plugin build: %v\n%s", err, output)
	}
	output, failure := exec.CommandContext(t.Context(), caisson, append([]string{"plugin", "test", module, "--json", report}, flags...)...).CombinedOutput()
	if failure != nil {
		t.Errorf("caisson plugin test: %v\n%s", failure, output)
	}
	var kit struct {
		Results []struct{ Name, Status, Reason string }
	}
	text, err := os.ReadFile(report)
	if err == nil {
		err = json.Unmarshal(text, &kit)
	}
	if err != nil && failure == nil {
		t.Fatalf("read the kit's report: %v", err)
	}
	for _, result := range kit.Results {
		t.Run(result.Name, func(t *testing.T) {
			switch result.Status {
			case "fail":
				t.Error(result.Reason)
			case "skip":
				t.Skip(result.Reason)
			}
		})
	}
}
