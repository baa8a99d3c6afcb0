package plugin

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/caisson-dts/caisson/sdk"
)

// settings checks the plugin's section against its description, and fills in defaults.
func (p *Plugin) settings(extra map[string]json.RawMessage) (object json.RawMessage, secrets []string, err error) {
	given := map[string]json.RawMessage{}
	for name, value := range p.loader.Sections[p.Name].Settings {
		given[strings.ToLower(name)] = value
	}
	for name, value := range extra {
		given[strings.ToLower(name)] = value
	}
	out := map[string]json.RawMessage{}
	for _, s := range p.Info.Settings {
		value, ok := given[strings.ToLower(s.Name)]
		delete(given, strings.ToLower(s.Name))
		switch {
		case ok:
			if out[s.Name], ok = asType(value, s.Type); !ok {
				return nil, nil, sdk.Errorf(sdk.CodeConfig, "[plugins.%s] %s must be of the type %s", p.Name, s.Name, s.Type)
			}
		case s.Required:
			return nil, nil, sdk.Errorf(sdk.CodeConfig, "[plugins.%s] needs %s: %s", p.Name, s.Name, s.Summary)
		case len(s.Default) > 0:
			out[s.Name] = s.Default
		}
		if s.Secret && ok {
			secret := string(value)
			_ = json.Unmarshal(value, &secret) // any other type is masked as it was written
			secrets = append(secrets, secret)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		message := fmt.Sprintf("[plugins.%s] %s is not a setting of this plugin%s", p.Name, name, p.nearestSetting(name))
		if !p.loader.Lenient {
			return nil, nil, sdk.Errorf(sdk.CodeConfig, "%s", message)
		}
		p.loader.Log.Warn(message)
	}
	object, err = json.Marshal(out)
	return object, secrets, err
}

func (p *Plugin) nearestSetting(name string) string {
	if len(p.Info.Settings) == 0 {
		return ", which has none"
	}
	nearest := slices.MinFunc(p.Info.Settings, func(a, b sdk.Setting) int {
		return levenshtein.ComputeDistance(name, a.Name) - levenshtein.ComputeDistance(name, b.Name)
	})
	return "; the nearest is " + nearest.Name
}

// asType also takes a string that spells the type, as INI files and ${ENV} have only strings.
func asType(value json.RawMessage, t sdk.SettingType) (json.RawMessage, bool) {
	var text string
	isText := json.Unmarshal(value, &text) == nil
	switch t {
	case sdk.SettingString:
		return value, isText
	case sdk.SettingInt:
		return scalar[int64](value, text, isText)
	case sdk.SettingBool:
		return scalar[bool](value, text, isText)
	case sdk.SettingStrings:
		if !isText {
			return value, json.Unmarshal(value, new([]string)) == nil
		}
		items := []string{}
		for item := range strings.SplitSeq(text, ",") {
			if item = strings.TrimSpace(item); item != "" {
				items = append(items, item)
			}
		}
		list, err := json.Marshal(items)
		return list, err == nil
	default:
		if inner := strings.TrimSpace(strings.TrimPrefix(text, "json:")); isText && json.Valid([]byte(inner)) && strings.ContainsAny(inner[:1], "[{") {
			return json.RawMessage(inner), true
		}
		return value, true
	}
}

func scalar[T int64 | bool](value json.RawMessage, text string, isText bool) (json.RawMessage, bool) {
	if isText {
		value = json.RawMessage(strings.ToLower(strings.TrimSpace(text)))
	}
	var parsed *T
	return value, json.Unmarshal(value, &parsed) == nil && parsed != nil
}
