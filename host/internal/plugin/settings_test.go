package plugin_test

import (
	"context"
	"encoding/json"
	"log/slog"
	"strings"
	"testing"

	"github.com/caisson-dts/caisson/host/internal/plugin"
	"github.com/caisson-dts/caisson/host/internal/task"
	"github.com/caisson-dts/caisson/host/internal/watch"
	"github.com/caisson-dts/caisson/sdk"
)

func TestSettings(t *testing.T) {
	// The plugin fails to open, saying what it was given.
	echo := sdk.Plugin{
		Info: sdk.Info{Name: "echo", Settings: []sdk.Setting{
			{Name: "count", Type: sdk.SettingInt, Required: true, Summary: "how many"}, {Name: "on", Type: sdk.SettingBool, Default: []byte("false")},
			{Name: "tags", Type: sdk.SettingStrings}, {Name: "token", Type: sdk.SettingString, Secret: true},
		}},
		Open: func(_ context.Context, cfg sdk.Config) (sdk.Instance, error) {
			var settings struct{ Token string }
			if err := cfg.DecodeSettings(&settings); err != nil {
				return nil, err
			}
			return nil, sdk.Errorf(sdk.CodeAuth, "%s %s %[2]q", cfg.Settings, settings.Token)
		},
	}
	for given, want := range map[string]string{
		`{"count":1}`: `{"count":1,"on":false}`,
		`{"COUNT":" 2 ","on":"True","tags":"a, b"}`: `{"count":2,"on":true,"tags":["a","b"]}`,
		`{"count":1,"token":"hunter2"}`:             `"token":"***"} *** "***"`,
		`{"count":1,"token":"hun\"ter&2"}`:          `"token":"***"} *** "***"`,
		`{}`:                                        "[plugins.echo] needs count: how many",
		`{"count":1.5}`:                             "count must be of the type int",
		`{"count":1,"tags":[1]}`:                    "tags must be of the type strings",
		`{"count":1,"tokn":"x"}`:                    "tokn is not a setting of this plugin; the nearest is token",
	} {
		var section task.Plugin
		if err := json.Unmarshal([]byte(given), &section.Settings); err != nil {
			t.Fatal(err)
		}
		loader := &plugin.Loader{Bundled: []plugin.Bundled{{Native: echo}}, Sections: map[string]task.Plugin{"echo": section}, Board: watch.NewBoard(), Log: slog.New(slog.DiscardHandler)}
		p, err := loader.Load(t.Context(), "echo")
		if err != nil {
			t.Fatal(err)
		}
		binding, err := p.Bind(t.Context(), plugin.Use{Label: "echo"})
		if err == nil {
			_, err = binding.Open(t.Context())
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v; want %s", given, err, want)
		}
		loader.Close()
	}
}
