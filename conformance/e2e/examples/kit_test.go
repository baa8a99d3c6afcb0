package examples_test

import (
	"encoding/json"
	"testing"

	"github.com/caisson-dts/caisson/conformance"
	"github.com/caisson-dts/caisson/conformance/internal/harness"
	"github.com/caisson-dts/caisson/conformance/internal/rig"
	"github.com/caisson-dts/caisson/conformance/internal/servers"
)

func passKit(t *testing.T, s conformance.Subject) {
	t.Helper()
	s.CacheDir = harness.CacheDir()
	if conformance.Test(t, s).Count(conformance.Pass) == 0 {
		t.Error("no case has passed")
	}
}

func setting(name, value string) map[string]json.RawMessage {
	return map[string]json.RawMessage{name: json.RawMessage(value)}
}

func TestRustPluginsPassTheKit(t *testing.T) {
	eachPair(t, func(t *testing.T, p rustPair) {
		t.Run("upper", func(t *testing.T) {
			passKit(t, conformance.Subject{Path: p.upper, Settings: setting("columns", `["label"]`)})
		})
		t.Run("jsonl", func(t *testing.T) { passKit(t, conformance.Subject{Path: p.jsonl}) })
	})
}

func TestRedisPassesTheKit(t *testing.T) {
	server := servers.Dedicated(t, servers.Redis)
	passKit(t, conformance.Subject{Path: redisModule(t), URL: server.URL("")})
	rig.WantEqual(t, "the count of keys left", "0", server.RedisCLI(t, "DBSIZE"))
}

func TestTolerancePassesTheKit(t *testing.T) {
	passKit(t, conformance.Subject{Path: toleranceModule(t), Settings: setting("rules", `[{"column": "n", "absolute": "0.01"}]`)})
}
