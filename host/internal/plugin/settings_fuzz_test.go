package plugin

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/caisson-dts/caisson/sdk"
)

func FuzzInfo(f *testing.F) {
	f.Add(`{"settings":[{"name":"a","type":"int","default":1},{"name":"B","type":"strings","secret":true}]}`, `{"a":"7","b":"x, y"}`)
	f.Add(`{"settings":[{"name":"a","type":"odd"},{"name":"A","required":true}]}`, `{"a":"json: [1]"}`)
	f.Add(`{"settings":[{"name":"","type":"bool"}]}`, `{"c":null}`)
	f.Fuzz(func(t *testing.T, info, section string) {
		p := &Plugin{Name: "odd", loader: new(Loader)}
		var given map[string]json.RawMessage
		if json.Unmarshal([]byte(info), &p.Info) != nil || json.Unmarshal([]byte(section), &given) != nil {
			t.Skip()
		}
		object, _, err := p.settings(given)
		if err == nil && json.Unmarshal(object, &given) != nil {
			t.Errorf("the settings are %q", object)
		}
		if err != nil && (sdk.AsError(err).Code != sdk.CodeConfig || !strings.HasPrefix(err.Error(), "[plugins.odd] ")) {
			t.Errorf("got %v, want an error of the plugin's section", err)
		}
	})
}
