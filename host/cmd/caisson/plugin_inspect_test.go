package main

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/caisson-dts/caisson/host"
	"github.com/caisson-dts/caisson/sdk"
)

func TestInspectPrintsNoControlsAndNoSecrets(t *testing.T) {
	const controls = "\x1b[2J\x7f\u009b\u202e\r\t\n"
	odd := sdk.Plugin{Info: sdk.Info{
		Name: "odd", Summary: "a" + controls, Roles: []sdk.Role{controls},
		Settings: []sdk.Setting{{Name: "token", Type: sdk.SettingString, Secret: true, Default: json.RawMessage(`"hunter22"`)}},
	}}
	run := func(flags ...string) string {
		var out strings.Builder
		command := (&app{host: host.Host{Plugins: []host.Plugin{{Native: odd}}, Stdout: &out}}).pluginInspectCommand()
		command.SetArgs(append(flags, "odd"))
		if err := command.Execute(); err != nil || strings.ContainsAny(out.String(), "\x1b\x7f\u009b\u202e\r\t") || strings.Contains(out.String(), "hunter22") {
			t.Errorf("got %v and %q", err, &out)
		}
		return out.String()
	}
	if text := run(); !strings.Contains(text, `a\x1b[2J\x7f\u009b\u202e\r\t\n`) || !strings.Contains(text, `token (string, secret, default "***")`) {
		t.Errorf("got\n%s", text)
	}
	var got inspection
	if err := json.Unmarshal([]byte(run("--json")), &got); err != nil || got.Summary != odd.Info.Summary {
		t.Errorf("the JSON gave %v and the summary %q", err, got.Summary)
	}
}
