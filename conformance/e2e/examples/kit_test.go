package examples_test

import (
	"encoding/json"
	"testing"

	"github.com/caisson-dts/caisson/conformance"
	"github.com/caisson-dts/caisson/conformance/internal/harness"
)

func passKit(t *testing.T, s conformance.Subject) {
	t.Helper()
	s.CacheDir = harness.CacheDir()
	if conformance.Test(t, s).Count(conformance.Pass) == 0 {
		t.Error("no case has passed")
	}
}

func TestRustPluginsPassTheKit(t *testing.T) {
	eachPair(t, func(t *testing.T, p rustPair) {
		t.Run("upper", func(t *testing.T) {
			passKit(t, conformance.Subject{Path: p.upper, Settings: map[string]json.RawMessage{"columns": json.RawMessage(`["label"]`)}})
		})
		t.Run("jsonl", func(t *testing.T) { passKit(t, conformance.Subject{Path: p.jsonl}) })
	})
}

func TestTolerancePassesTheKit(t *testing.T) {
	harness.Certify(t, toleranceModule(t), `settings.rules = [{column = "n", absolute = "0.01"}]`)
}
