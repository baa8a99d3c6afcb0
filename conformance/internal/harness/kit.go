package harness

import (
	"encoding/json"
	"testing"
	"time"
)

// Certify wants a plugin to pass `caisson plugin test`, and returns the cases that were skipped.
// Unlike the kit's Go entry, this shares compiled modules with the other tests.
func Certify(t testing.TB, plugin, config string, flags ...string) (skipped []string) {
	t.Helper()
	dir := NewDir(t).Write("kit.toml", config)
	dir.Patience = 12 * time.Minute
	r := dir.Run(append([]string{"plugin", "test", plugin, "--config", "kit.toml", "--json", "report.json"}, flags...)...).Want(0)
	var report struct {
		Results []struct{ Name, Status string }
	}
	if err := json.Unmarshal([]byte(r.Read("report.json")), &report); err != nil {
		t.Fatal(err)
	}
	for _, result := range report.Results {
		if result.Status == "skip" {
			skipped = append(skipped, result.Name)
		}
	}
	if len(skipped) == len(report.Results) {
		t.Fatalf("no case has passed: %s", r)
	}
	return skipped
}
