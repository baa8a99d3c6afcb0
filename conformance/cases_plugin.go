package conformance

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
	"github.com/caisson-dts/caisson/sdk/abi"
)

var pluginCases = []testCase{
	{"describe/identity", "", "a plugin has a name that a task can use, a version, and at least one role", describeIdentity},
	{"describe/wants", "", "only a connector asks for a network or a file, and for just what the host can grant", describeWants},
	{"describe/repeatable", "", "describe gives the same answer before and after open", describeRepeatable},
	{"settings/declared", "", "settings have distinct names and known types, and defaults of those types", settingsDeclared},
	{"lifecycle/reopen", "", "an instance closes without an error, and another can then be opened", lifecycleReopen},
	{"lifecycle/unknown-call", "", "an unknown call is refused as unsupported, and the instance lives on", lifecycleUnknownCall},
	{"lifecycle/unknown-field", "", "a field that a later host adds to a call is ignored", lifecycleUnknownField},
	{"errors/wrong-password", "", "a refused login has the code auth, and is not to be retried", errorsWrongPassword},
	{"errors/no-secret", "", "no error, log line or output holds a password or a secret setting", errorsNoSecret},
}

var (
	pluginName     = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,63}$`)
	fileSuffix     = regexp.MustCompile(`^-[a-z0-9]{1,16}$`)
	connectorRoles = []sdk.Role{sdk.RoleList, sdk.RoleCatalog, sdk.RoleDDL, sdk.RoleReadRows, sdk.RoleWriteRows}
)

// canary is a secret that no message could hold by chance.
const canary = "kit-canary-5f1c9e27"

func describeIdentity(t *trial) {
	switch info := t.probe.Info; {
	case !pluginName.MatchString(info.Name):
		t.failf("the name %q is not made of lower-case letters, digits, _ and -", info.Name)
	case info.Version == "":
		t.failf("the version is empty")
	case len(info.Roles) == 0:
		t.failf("no role is declared")
	case t.has(sdk.RoleReadRows) && !t.has(sdk.RoleList):
		t.failf("a source must also have the role %q", sdk.RoleList)
	}
}

func describeWants(t *trial) {
	wants := t.probe.Info.Wants
	if (wants.Network || wants.File) && !slices.ContainsFunc(connectorRoles, t.has) {
		t.failf("it wants %+v, which a transform or a checker is never granted", wants)
	}
	if wants.DefaultPort < 0 || wants.DefaultPort > 65535 {
		t.failf("the default port is %d", wants.DefaultPort)
	}
	for _, suffix := range wants.FileSuffixes {
		if !fileSuffix.MatchString(suffix) {
			t.failf("the file suffix %q is not - and up to 16 lower-case letters or digits", suffix)
		}
	}
}

func describeRepeatable(t *trial) {
	t.same("the second description", call[sdk.Info](t.open(), abi.OpDescribe, nil), t.probe.Info)
}

func settingsDeclared(t *trial) {
	seen := map[string]bool{"": true, "path": true, "sha256": true} // the last two are the host's keys
	for _, s := range t.probe.Info.Settings {
		name := strings.ToLower(s.Name)
		if seen[name] {
			t.failf("the name %q is empty, reserved or used twice", s.Name)
		}
		seen[name] = true
		into, known := map[sdk.SettingType]any{
			sdk.SettingString: new(string), sdk.SettingInt: new(int64), sdk.SettingBool: new(bool),
			sdk.SettingStrings: new([]string), sdk.SettingJSON: new(json.RawMessage),
		}[s.Type]
		switch {
		case !known:
			t.failf("%s has the unknown type %q", s.Name, s.Type)
		case len(s.Default) == 0:
		case s.Required:
			t.failf("%s is required, so its default could never apply", s.Name)
		case json.Unmarshal(s.Default, into) != nil:
			t.failf("the default of %s is not of the type %s", s.Name, s.Type)
		}
	}
}

func lifecycleReopen(t *trial) {
	for range 2 {
		t.must("close", t.open().close())
	}
}

func lifecycleUnknownCall(t *trial) {
	in := t.open()
	_, _, err := try[none](in, "kit.unknown", nil, nil)
	t.refused("the call kit.unknown", err, sdk.CodeUnsupported)
	call[sdk.Info](in, abi.OpDescribe, nil)
}

func lifecycleUnknownField(t *trial) {
	in, head := t.open(), json.RawMessage(`{"kit_unknown":{"a":[1]}}`)
	call[sdk.Info](in, abi.OpDescribe, head)
	for _, c := range []struct {
		role sdk.Role
		op   abi.Op
	}{{sdk.RoleList, abi.OpList}, {sdk.RoleCatalog, abi.OpReadCatalog}, {sdk.RoleDDL, abi.OpRenderDDL}, {sdk.RoleCheckStructure, abi.OpCheckStructure}} {
		if t.has(c.role) {
			call[none](in, c.op, head)
		}
	}
	if t.has(sdk.RoleTransform) {
		_, _, err := try[none](in, abi.OpTransform, head, t.batch())
		t.must("transform", err)
	}
}

func errorsWrongPassword(t *trial) {
	cfg := t.config()
	if !t.probe.Info.Wants.Network {
		t.skip("the plugin logs in to no server")
	}
	cfg.Password = canary
	_, err := t.tryOpen(cfg)
	if err == nil {
		t.skip("the server takes any password")
	}
	t.refused("opening with a wrong password", err, sdk.CodeAuth)
}

func errorsNoSecret(t *trial) {
	cfg, secrets := t.config(), 0
	if t.probe.Info.Wants.Network {
		cfg.Password, secrets = canary, 1
	}
	cfg.Settings = map[string]json.RawMessage{}
	maps.Copy(cfg.Settings, t.Settings)
	for _, s := range t.probe.Info.Settings {
		if s.Secret && s.Type == sdk.SettingString {
			cfg.Settings[s.Name] = t.encode(canary)
			secrets++
		}
	}
	if secrets == 0 {
		t.skip("the plugin takes no password and no secret string")
	}
	before := t.probe.Leaks
	// Whether these calls succeed does not matter: only what the plugin says meanwhile.
	if in, err := t.tryOpen(cfg); err == nil {
		_, _, _ = try[none](in, abi.OpList, nil, nil)
		_ = in.close()
	}
	if leaks := t.probe.Leaks - before; leaks > 0 {
		t.failf("the host had to mask a secret in %d of the plugin's messages", leaks)
	}
}
