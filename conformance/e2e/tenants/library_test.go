package tenants_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
	"github.com/caisson-dts/caisson/conformance/internal/rig"
	"github.com/caisson-dts/caisson/conformance/internal/tenancy"
	"github.com/caisson-dts/caisson/host"
	"github.com/caisson-dts/caisson/sdk"
)

func TestPolicyFromGo(t *testing.T) {
	t.Parallel()
	a := newTenant(t, "call_timeout_secs = 1")
	a.Plugins = []string{tenancy.Digest(a.guest)} // this program bundles nothing
	a.Write("acme.toml", a.Policy.String())
	policy, err := host.ReadPolicy(a.at("acme.toml"))
	must(t, err)
	h := host.Host{CacheDir: harness.CacheDir(), Policy: policy}
	for _, c := range []struct {
		task, want string
		code       sdk.Code
		rows       int64
	}{
		{reading("sleep", "60000"), "call_timeout_secs", sdk.CodeLimit, 5},
		{reading("say", "${HOME}"), "the policy", sdk.CodeConfig, 0},
		{reading("", "", "limits.call_timeout_secs = 2"), "call_timeout_secs", sdk.CodeConfig, 0},
		{task: reading("", ""), rows: 10},
	} {
		result, err := h.Run(t.Context(), "task.toml", []byte(c.task), host.RunTask)
		if (err == nil) != (c.want == "") ||
			err != nil && (sdk.AsError(err).Code != c.code || !strings.HasPrefix(err.Error(), "tenant acme:") || !strings.Contains(err.Error(), c.want)) {
			t.Fatalf("want the code %q and %q, got %v", c.code, c.want, err)
		}
		filed, takeErr := tenancy.TakeRecord(a.at("usage"))
		must(t, takeErr)
		rig.WantEqual(t, "exit code and rows", []int64{int64(host.ExitCode(result, err)), c.rows}, []int64{int64(filed.ExitCode), filed.RowsRead})

		var returned tenancy.Record
		text, err := json.Marshal(result.Usage)
		must(t, err)
		must(t, json.Unmarshal(text, &returned))
		rig.WantEqual(t, "the file and Result.Usage", filed, returned)
	}
}

func TestParsePolicyNamesTheLine(t *testing.T) {
	if _, err := host.ParsePolicy("acme.toml", []byte("\nfoldr = \"home\"")); err == nil || !strings.Contains(err.Error(), "acme.toml:2") {
		t.Errorf("want the file and line, got %v", err)
	}
}
