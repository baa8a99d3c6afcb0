package sdktest

import (
	"encoding/json"
	"slices"

	"github.com/caisson-dts/caisson/sdk"
)

func fillSettings(declared []sdk.Setting, given map[string]any) (json.RawMessage, error) {
	for name := range given {
		if !slices.ContainsFunc(declared, func(s sdk.Setting) bool { return s.Name == name }) {
			return nil, sdk.Errorf(sdk.CodeConfig, "%s is not a setting of this plugin; declare it in Info.Settings", name)
		}
	}
	filled := map[string]json.RawMessage{}
	for _, s := range declared {
		value, ok := given[s.Name]
		switch {
		case ok:
			text, err := json.Marshal(value)
			if err != nil || !hasType(text, s.Type) {
				return nil, sdk.Errorf(sdk.CodeConfig, "the setting %s must be of the type %s", s.Name, s.Type)
			}
			filled[s.Name] = text
		case s.Required:
			return nil, sdk.Errorf(sdk.CodeConfig, "the setting %s is required; give it in Config.Settings", s.Name)
		case len(s.Default) > 0:
			filled[s.Name] = s.Default
		}
	}
	return json.Marshal(filled)
}

func hasType(text []byte, t sdk.SettingType) bool {
	into, typed := map[sdk.SettingType]any{
		sdk.SettingString: new(string), sdk.SettingInt: new(int64), sdk.SettingBool: new(bool), sdk.SettingStrings: new([]string),
	}[t]
	return !typed || string(text) != "null" && json.Unmarshal(text, into) == nil
}
