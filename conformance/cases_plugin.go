package conformance

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
	"github.com/caisson-dts/caisson/sdk/abi"
)

var descriptionCases = []testCase{
	{"describe/identity", "a plugin has a name that a task can use, and a version", describeIdentity},
	{"describe/roles", "it has a role, knows no others than its version of the ABI, and has those that its roles need", describeRoles},
	{"describe/wants", "only a connector asks for a network or a file, and for just what the host can grant", describeWants},
	{"describe/types", "the types that it declares exist, and include int and text", describeTypes},
	{"describe/repeatable", "describe gives the same answer before and after open", describeRepeatable},
	{"settings/declared", "settings have distinct names and known types, and defaults of those types", settingsDeclared},
	{"settings/secrets", "a setting named as a password, token or key is marked secret", settingsSecrets},
	{"settings/odd-values", "an empty or extreme setting is taken or refused, and never crashes the plugin", settingsOddValues},
}

var lifecycleCases = []testCase{
	{"lifecycle/reopen", "an instance closes without an error, and another can then be opened", lifecycleReopen},
	{"lifecycle/killed", "an instance that is freed with no close leaves nothing in the way of the next", lifecycleKilled},
	{"lifecycle/side-by-side", "several instances can be open at once, and outlive one another", lifecycleSideBySide},
	{"lifecycle/unknown-call", "an unknown call is refused as unsupported, and the instance lives on", lifecycleUnknownCall},
	{"lifecycle/unknown-field", "a field that a later host adds to a call is ignored", lifecycleUnknownField},
}

var (
	pluginName = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,63}$`)
	fileSuffix = regexp.MustCompile(`^-[a-z0-9]{1,16}$`)
	secretName = regexp.MustCompile(`(?i)(^|_)(password|passwd|passphrase|secret|token|(api|access|private|secret)_?key)$`)
	knownRoles = []sdk.Role{
		sdk.RoleList, sdk.RoleCatalog, sdk.RoleDDL, sdk.RoleReadRows, sdk.RoleWriteRows, sdk.RoleCounters, sdk.RoleReadChanges, sdk.RoleState,
		sdk.RoleMark, sdk.RolePrecheck, sdk.RoleTransform, sdk.RoleCheckStructure, sdk.RoleCheckRows, sdk.RoleSpellRows, sdk.RoleRenderRows,
		sdk.RoleDescribeTables, sdk.RoleTranslate, sdk.RoleTestTables, sdk.RoleTestLoad, sdk.RoleTestDump,
	}
)

// newer reports whether the plugin may use words that the kit does not know.
func (t *trial) newer() bool { return t.info().ABIMinor > abi.Minor }

func describeIdentity(t *trial) {
	info := t.info()
	t.expect(pluginName.MatchString(info.Name), "the name", "up to 64 lower-case letters, digits, _ and -", info.Name)
	t.expect(info.Version != "", "the version", "some text", info.Version)
}

func describeRoles(t *trial) {
	roles := t.info().Roles
	t.expect(len(roles) > 0, "the list of roles", "at least one", roles)
	for _, role := range roles {
		t.expect(t.newer() || slices.Contains(knownRoles, role), "a role", "one of those in docs/abi.md", role)
	}
	for _, pair := range [][2]sdk.Role{
		{sdk.RoleReadRows, sdk.RoleList}, {sdk.RoleReadChanges, sdk.RoleList}, {sdk.RoleCatalog, sdk.RoleList},
		{sdk.RoleState, sdk.RoleWriteRows}, {sdk.RoleMark, sdk.RoleState}, {sdk.RoleTranslate, sdk.RoleDDL}, {sdk.RoleTranslate, sdk.RoleCatalog},
	} {
		t.expect(!t.subject.has(pair[0]) || t.subject.has(pair[1]), "the list of roles", string(pair[1]+" beside "+pair[0]), roles)
	}
}

func describeWants(t *trial) {
	wants := t.info().Wants
	t.expect(t.subject.connects() || !wants.Network && !wants.File, "what it wants", "nothing, as a transform or a checker is granted nothing", wants)
	t.expect(wants.DefaultPort >= 0 && wants.DefaultPort <= 65535, "the default port", "up to 65535", wants.DefaultPort)
	for _, suffix := range wants.FileSuffixes {
		t.expect(fileSuffix.MatchString(suffix), "a file suffix", "- and up to 16 lower-case letters or digits", suffix)
	}
}

func describeTypes(t *trial) {
	declared := t.info().Types
	for _, typ := range declared {
		t.expect(t.newer() || typ == sdk.TypeOther || slices.Contains(types, typ), "a type", "one of those in docs/abi.md", typ)
	}
	t.expect(t.declares(sdk.TypeInt) && t.declares(sdk.TypeText), "the list of types", "int and text among them", declared)
}

func describeRepeatable(t *trial) {
	t.same("the second description", call[sdk.Info](t.open(), abi.OpDescribe, nil), t.info())
}

func settingsDeclared(t *trial) {
	seen := map[string]bool{"": true, "path": true, "sha256": true} // the last two are the host's keys
	for _, s := range t.info().Settings {
		name := strings.ToLower(s.Name)
		t.expect(!seen[name], "the name of a setting", "one that is not empty, path, sha256 or used twice", s.Name)
		seen[name] = true
		into, known := map[sdk.SettingType]any{ // what json.Unmarshal takes
			sdk.SettingString: new(string), sdk.SettingInt: new(int64), sdk.SettingBool: new(bool),
			sdk.SettingStrings: new([]string), sdk.SettingJSON: new(json.RawMessage),
		}[s.Type]
		t.expect(known || t.newer(), "the type of "+s.Name, "string, int, bool, strings or json", s.Type)
		if known && len(s.Default) > 0 {
			t.expect(!s.Required, "the default of "+s.Name, "none, as it is required", s.Default)
			t.expect(json.Unmarshal(s.Default, into) == nil, "the default of "+s.Name, "a value of the type "+string(s.Type), s.Default)
		}
	}
}

func settingsSecrets(t *trial) {
	for _, s := range t.info().Settings {
		t.expect(s.Secret || s.Type != sdk.SettingString || !secretName.MatchString(s.Name), "the setting "+s.Name, "secret: true", s)
	}
}

func settingsOddValues(t *trial) {
	values := map[sdk.SettingType][]string{
		sdk.SettingString: {`""`}, sdk.SettingInt: {"0", "-1", "9223372036854775807"}, sdk.SettingStrings: {`[]`, `[""]`}, sdk.SettingJSON: {`{}`, `[null]`, `7`},
	}
	for _, s := range t.info().Settings {
		for _, value := range values[s.Type] {
			in, err := t.tryOpen(t.subject, t.withSettings(map[string]json.RawMessage{s.Name: []byte(value)}), nil)
			t.input = func() string { return "open with " + s.Name + " = " + value }
			if err != nil && sdk.AsError(err).Code == sdk.CodeInternal {
				t.fail("open failed", "success, or an error such as config", describeError(err))
			}
			_ = in.close() // it has had no rows, of which a transform may complain
		}
	}
}

func lifecycleReopen(t *trial) {
	for range 2 {
		in := t.open()
		in.work(nil)
		err := in.close()
		// A transform may use close to say that it never met a column, which is only a warning.
		if t.subject.connects() || err != nil && sdk.AsError(err).Code == sdk.CodeInternal {
			t.must("close", err)
		}
	}
}

func lifecycleKilled(t *trial) {
	for range 2 {
		in := t.open()
		in.work(nil)
		in.kill()
	}
}

func lifecycleSideBySide(t *trial) {
	t.needsCompany()
	first, second := t.open(), t.open()
	first.work(nil)
	second.work(nil)
	_ = first.close() // lifecycle/reopen judges closing
	second.work(nil)
}

func lifecycleUnknownCall(t *trial) {
	in := t.open()
	_, _, err := try[none](in, "kit.unknown", nil, nil)
	t.refused("the call kit.unknown", err, sdk.CodeUnsupported)
	in.work(nil)
}

func lifecycleUnknownField(t *trial) {
	t.open().work(json.RawMessage(`{"kit_unknown":{"a":[1.5e3,null,"}\"\u00e9"]}}`))
}

// work makes a call of each role that has one that changes nothing, with this head or none.
func (in *instance) work(head json.RawMessage) {
	if head == nil {
		head = json.RawMessage(`{}`)
	}
	call[none](in, abi.OpDescribe, head)
	for _, c := range []struct {
		role sdk.Role
		op   abi.Op
		rows bool
	}{
		{sdk.RoleList, abi.OpList, false}, {sdk.RoleDDL, abi.OpRenderDDL, false}, {sdk.RoleCounters, abi.OpReadCounters, false},
		{sdk.RoleCheckStructure, abi.OpCheckStructure, false}, {sdk.RoleWriteRows, abi.OpWrite, true}, {sdk.RoleTransform, abi.OpTransform, true},
		{sdk.RoleCheckRows, abi.OpCheckRows, true}, {sdk.RoleSpellRows, abi.OpSpellRows, true}, {sdk.RoleRenderRows, abi.OpRenderRows, true},
	} {
		var body []byte
		if c.rows {
			body = in.t.batch()
		}
		if in.party.has(c.role) {
			exchange[none](in, c.op, head, body)
		}
	}
}
