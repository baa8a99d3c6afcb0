// Package conformance checks that a plugin keeps the contract of package sdk and docs/abi.md.
//
// [Run] is the one entry point. It needs no test runner:
//
//	report, err := conformance.Run(ctx, conformance.Subject{Path: "mask.wasm"})
//	if err == nil {
//		err = report.Err()
//	}
package conformance

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"

	"github.com/caisson-dts/caisson/host"
	"github.com/caisson-dts/caisson/sdk"
)

// Subject is a plugin, and what it takes to exercise it.
type Subject struct {
	// Path is the .wasm file. If it is empty, Native runs in this process, with no sandbox.
	Path   string
	Native sdk.Plugin
	// URL is a connector's endpoint. The cases write to it, and drop and create the fixture's tables.
	URL      string
	Settings map[string]json.RawMessage
	Fixture  Fixture
	// Only keeps the cases whose names it matches. Nil keeps all.
	Only *regexp.Regexp
	// Log takes what the plugin logs and prints.
	Log io.Writer
	// CacheDir is as [host.Host.CacheDir].
	CacheDir string
}

// Fixture gives a connector its tables, as the kit knows no SQL dialect.
type Fixture struct {
	// Setup makes and fills the tables. Its statements run once, through ddl.apply. A connector
	// without that role needs the tables made beforehand, and no statements.
	Setup []string
	// Samples are only read. Give every type of the engine, and one table of some hundred rows.
	Samples []Sample
	// Scratch is the table that is written to. It has these columns and nothing depends on it:
	//
	//	id      a 64-bit integer, the primary key
	//	label   Unicode text that may be NULL, with the default 'unset'
	//	data    bytes that may be NULL
	//	amount  a decimal with two places that may be NULL
	Scratch sdk.TableName
	// Clear is a statement that empties Scratch. Without it, the kit deletes the rows that it reads there.
	Clear string
}

// Sample is a table, and what the caller knows it to hold.
type Sample struct {
	Table sdk.TableName
	// Rows are in any order. Each cell is in the form of its [sdk.Type], or is [Null].
	// Floats have no exponent here, whichever way the plugin spells them.
	Rows [][]string
}

// Null stands for NULL in [Sample.Rows].
const Null = "\x00NULL"

// Status is how a case ended.
type Status string

// The statuses.
const (
	Pass Status = "pass"
	Fail Status = "fail"
	Skip Status = "skip"
)

// Result is the end of one case.
type Result struct {
	// Name is stable, such as "write/all-or-nothing".
	Name   string `json:"name"`
	Rule   string `json:"rule"`
	Status Status `json:"status"`
	// Reason explains a failure or a skip.
	Reason string `json:"reason,omitempty"`
}

// Report has a result for each case of the plugin's declared roles.
type Report struct {
	Plugin  sdk.Info `json:"plugin"`
	Results []Result `json:"results"`
}

// Err lists the failed cases, or is nil if there are none. A skip is not a failure.
func (r Report) Err() error {
	var failures []error
	for _, result := range r.Results {
		if result.Status == Fail {
			failures = append(failures, fmt.Errorf("%s: %s (the rule: %s)", result.Name, result.Reason, result.Rule))
		}
	}
	return errors.Join(failures...)
}

// testCase checks one rule. It applies to the plugins that declare role, or to all if that is "".
type testCase struct {
	name string
	role sdk.Role
	rule string
	run  func(*trial)
}

func allCases() []testCase {
	return slices.Concat(pluginCases, listCases, readCases, writeCases, catalogCases, checkerCases, transformCases)
}

// Run loads the plugin and runs the cases of its roles. A broken rule is a result. An error means
// that the plugin could not be judged: it did not load, its fixture failed, or ctx ended.
func Run(ctx context.Context, s Subject) (Report, error) {
	h := host.Host{Stdout: s.Log, CacheDir: s.CacheDir}
	if s.Native.Open != nil {
		h.Plugins = []host.Plugin{{Native: s.Native}}
	}
	probe, err := h.Probe(ctx, s.Path)
	if err != nil {
		return Report{}, err
	}
	defer probe.Close()
	report := Report{Plugin: probe.Info}
	if len(s.Fixture.Setup) > 0 {
		if status, reason := attempt(ctx, &s, probe, setUp); status != Pass {
			return report, fmt.Errorf("set up the fixture: %s", reason)
		}
	}
	for _, c := range allCases() {
		if c.role != "" && !slices.Contains(probe.Info.Roles, c.role) || s.Only != nil && !s.Only.MatchString(c.name) {
			continue
		}
		result := Result{Name: c.name, Rule: c.rule}
		if result.Status, result.Reason = attempt(ctx, &s, probe, c.run); ctx.Err() != nil {
			return report, context.Cause(ctx)
		}
		report.Results = append(report.Results, result)
	}
	return report, nil
}

func setUp(t *trial) {
	t.needs(sdk.RoleDDL)
	in := t.open()
	for _, statement := range t.Fixture.Setup {
		in.apply(statement)
	}
}
