// Package finding collects the results of a precheck, in the same words for every engine.
package finding

import (
	"fmt"

	"github.com/caisson-dts/caisson/sdk"
)

// The items of a precheck.
const (
	Version    = "CheckDatabaseVersionSupported"
	Changes    = "CheckIfDatabaseSupportCdc"
	Permission = "CheckAccountPermission"
	Identity   = "CheckReplicaIdentity"
	Structure  = "CheckIfTableStructSupported"
)

// Finding is an [sdk.Finding] that says nothing twice.
type Finding struct {
	sdk.Finding
	said map[string]bool
}

// List is the findings of one precheck.
type List []*Finding

// Start adds an item, which passes until it is failed.
func (l *List) Start(item string) *Finding {
	f := &Finding{Finding: sdk.Finding{Item: item}, said: map[string]bool{}}
	*l = append(*l, f)
	return f
}

// Findings returns them in the order in which they were started.
func (l *List) Findings() []sdk.Finding {
	all := make([]sdk.Finding, len(*l))
	for i, f := range *l {
		all[i] = f.Finding
	}
	return all
}

func (f *Finding) say(to *[]string, text string) {
	if text != "" && !f.said[text] {
		f.said[text], *to = true, append(*to, text)
	}
}

// Fail adds an error, and what mends it.
func (f *Finding) Fail(advice, format string, args ...any) {
	f.say(&f.Errors, fmt.Sprintf(format, args...))
	f.say(&f.Advice, advice)
}

// Warn adds a warning, and what mends it, if anything.
func (f *Finding) Warn(advice, format string, args ...any) {
	f.say(&f.Warnings, fmt.Sprintf(format, args...))
	f.say(&f.Advice, advice)
}

// Keyless warns of a table with no key.
func (f *Finding) Keyless(table sdk.TableName) {
	f.Warn("", "%s has no primary or unique key, so each update or delete must search it, and an interrupted copy of it starts again", table)
}

// Dangling fails a foreign key to a table that is not selected.
func (f *Finding) Dangling(child, parent sdk.TableName) {
	f.Fail(fmt.Sprintf("add %s to [filter] do_tbs, or %s to ignore_tbs", parent, child),
		"a foreign key of %s points to %s, which is not selected", child, parent)
}
