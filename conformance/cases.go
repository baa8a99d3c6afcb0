package conformance

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

// testCase checks one rule.
type testCase struct {
	name, rule string
	run        func(*trial)
}

// suite is the cases for one kind of plugin.
type suite struct {
	// roles must all be declared.
	roles []sdk.Role
	// network is set if the plugin must also want it.
	network bool
	cases   []testCase
}

func forRole(role sdk.Role, cases ...[]testCase) suite {
	return suite{roles: []sdk.Role{role}, cases: slices.Concat(cases...)}
}

func overNetwork(s suite) suite {
	s.network = true
	return s
}

// suites are in the order of their running. Those that leave much data come last.
func suites() []suite {
	return []suite{
		{cases: slices.Concat(descriptionCases, lifecycleCases, secretCases)},
		{network: true, cases: connectionCases},
		forRole(sdk.RoleList, listCases),
		forRole(sdk.RoleReadRows, readCases, keyCases("read", "is read exactly, whole and in chunks", readKeys), typeCases("read", "is read exactly", readType)),
		overNetwork(forRole(sdk.RoleReadRows, readWireCases)),
		forRole(sdk.RoleWriteRows, writeCases, refusalCases, keyCases("write", "has just the right rows inserted, updated and deleted", writeKeys), typeCases("write", "is stored exactly, by inserts and updates", writeType)),
		overNetwork(forRole(sdk.RoleWriteRows, writeWireCases)),
		forRole(sdk.RoleReadChanges, changeCases, positionCases, keyCases("changes", "is followed exactly", followKeys), typeCases("changes", "has the same bytes in changes as in a snapshot", followType)),
		overNetwork(forRole(sdk.RoleReadChanges, changeWireCases)),
		{roles: []sdk.Role{sdk.RoleState, sdk.RoleWriteRows}, cases: stateCases},
		{roles: []sdk.Role{sdk.RoleMark, sdk.RoleState, sdk.RoleWriteRows}, cases: markCases},
		{roles: []sdk.Role{sdk.RoleMark, sdk.RoleReadChanges}, cases: markedChangeCases},
		forRole(sdk.RoleCounters, counterCases),
		forRole(sdk.RolePrecheck, precheckCases),
		forRole(sdk.RoleCatalog, catalogCases),
		{roles: []sdk.Role{sdk.RoleDDL, sdk.RoleCatalog}, cases: ddlCases},
		forRole(sdk.RoleRenderRows, renderCases),
		{roles: []sdk.Role{sdk.RoleRenderRows, sdk.RoleDDL}, cases: renderEffectCases},
		forRole(sdk.RoleDescribeTables, designCases),
		{roles: []sdk.Role{sdk.RoleTranslate, sdk.RoleDDL, sdk.RoleCatalog}, cases: translateCases},
		forRole(sdk.RoleTransform, transformCases),
		forRole(sdk.RoleCheckStructure, structureCheckCases),
		forRole(sdk.RoleCheckRows, rowCheckCases),
		forRole(sdk.RoleSpellRows, spellCases),
		{cases: []testCase{{"memory/calls", "memory does not grow with the number of calls", memoryCalls}}},
		forRole(sdk.RoleReadRows, []testCase{{"memory/read", "memory does not grow with the table", memoryRead}}),
		forRole(sdk.RoleWriteRows, []testCase{{"memory/write", "memory does not grow with the rows written", memoryWrite}}),
		forRole(sdk.RoleReadChanges, []testCase{{"memory/changes", "memory does not grow with the changes read", memoryChanges}}),
		forRole(sdk.RoleTransform, []testCase{{"memory/transform", "memory does not grow with the rows transformed", memoryTransform}}),
		forRole(sdk.RoleCheckRows, []testCase{{"memory/check", "memory does not grow with the rows compared", memoryCheck}}),
	}
}

// choose returns the cases to run. A pattern that matches nothing is a slip, and must not pass.
func (k *kit) choose() (chosen []testCase, err error) {
	for _, s := range suites() {
		if k.subject.has(s.roles...) && (!s.network || k.info().Wants.Network) {
			chosen = append(chosen, s.cases...)
		}
	}
	for _, pattern := range append(slices.Sorted(maps.Keys(k.Skip)), k.Only...) {
		reason, skips := k.Skip[pattern]
		purpose := "run"
		if skips {
			purpose = "skipped"
		}
		if !slices.ContainsFunc(chosen, func(c testCase) bool { return matches(pattern, c.name) }) {
			return nil, sdk.Errorf(sdk.CodeConfig, "no case of plugin %s matches %q, which is to be %s; give a name such as %s, or its first part", k.info().Name, pattern, purpose, chosen[len(chosen)-1].name)
		}
		if skips && strings.TrimSpace(reason) == "" {
			return nil, sdk.Errorf(sdk.CodeConfig, "the skip of %q has no reason; say why the rule does not hold for this plugin", pattern)
		}
	}
	chosen = slices.DeleteFunc(chosen, func(c testCase) bool {
		return len(k.Only) > 0 && !slices.ContainsFunc(k.Only, func(pattern string) bool { return matches(pattern, c.name) })
	})
	if len(k.Only) == 0 && !slices.ContainsFunc(chosen, func(c testCase) bool { _, skipped := k.declaredSkip(c.name); return !skipped }) {
		return nil, sdk.Errorf(sdk.CodeConfig, "every case is skipped, so nothing would be tested; narrow the skips")
	}
	return chosen, nil
}

func (k *kit) declaredSkip(name string) (reason string, declared bool) {
	for _, pattern := range slices.Sorted(maps.Keys(k.Skip)) {
		if matches(pattern, name) {
			return k.Skip[pattern], true
		}
	}
	return "", false
}

func matches(pattern, name string) bool {
	quoted := regexp.QuoteMeta(strings.ToValidUTF8(strings.TrimSuffix(strings.TrimSpace(pattern), "/"), "?"))
	return regexp.MustCompile(`(?i)^` + strings.ReplaceAll(quoted, `\*`, `.*`) + `(/|$)`).MatchString(name)
}
