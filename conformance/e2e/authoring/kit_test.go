package authoring_test

import (
	"encoding/json"
	"encoding/xml"
	"regexp"
	"strings"
	"testing"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
	"github.com/caisson-dts/caisson/conformance/internal/rig"
)

func kit(t *testing.T, config string, flags ...string) *harness.Result {
	t.Helper()
	dir := harness.NewDir(t).Write("kit.toml", config)
	dir.Env = []string{"FAULT=leaks"}
	return dir.Run(append([]string{"plugin", "test", harness.Guest(t, "testdata/guests/slipshod"), "--config", "kit.toml", "--junit", "r.xml", "--json", "r.json"}, flags...)...)
}

// reported wants both reports to have these counts. The JSON has no case for an error.
func reported(t *testing.T, r *harness.Result, failures, skips, errors int) {
	t.Helper()
	var junit struct {
		Suite struct {
			Tests    int      `xml:"tests,attr"`
			Failures []string `xml:"testcase>failure"`
			Skips    []string `xml:"testcase>skipped"`
			Errors   []string `xml:"testcase>error"`
		} `xml:"testsuite"`
	}
	var report struct {
		Passed  bool
		Error   string
		Results []struct{ Status string }
	}
	if xml.Unmarshal([]byte(r.Read("r.xml")), &junit) != nil || json.Unmarshal([]byte(r.Read("r.json")), &report) != nil {
		t.Fatalf("the reports are\n%s\n%s", r.Read("r.xml"), r.Read("r.json"))
	}
	statuses := map[string]int{}
	for _, result := range report.Results {
		statuses[result.Status]++
	}
	if s := junit.Suite; len(s.Failures) != failures || len(s.Skips) != skips || len(s.Errors) != errors || s.Tests != len(report.Results)+errors {
		t.Errorf("the JUnit report is\n%s", r.Read("r.xml"))
	}
	if statuses["fail"] != failures || statuses["skip"] != skips || report.Passed != (failures+errors == 0) || (report.Error != "") != (errors > 0) {
		t.Errorf("the JSON report is\n%s", r.Read("r.json"))
	}
}

func TestKitReportsAFailureAndItsRerun(t *testing.T) {
	const config = "\ufeff[Settings]\r\nFault = 'panics on deletes'\r\n[skip]\r\n'transform/k*' = 'a <declared> reason'\r\n"
	r := kit(t, config, "--run", "transform/well-formed", "--run", "transform/keys", "--run", "describe")
	r.Want(1, "slipshod 1: 5 passed, 1 failed, 1 skipped", "a <declared> reason", "at main.(*transform).Transform (")
	if inputs := regexp.MustCompile(`(?m)^ +(insert|update|delete) `).FindAllString(r.Stdout, -1); len(inputs) != 1 || !strings.Contains(inputs[0], "delete") {
		t.Errorf("want one delete as the input, got %s", r)
	}
	reported(t, r, 1, 1, 0)
	rerun := regexp.MustCompile(`rerun: +caisson (.*)`).FindStringSubmatch(r.Stdout)
	r.Run(strings.Fields(rerun[1])...).Want(1, "0 passed, 1 failed")
}

func TestKitSeesAGuestsLeak(t *testing.T) {
	reported(t, kit(t, "", "--run", "memory").Want(0, "2 passed"), 0, 0, 0)
	kit(t, "settings.fault = '${FAULT}'", "--run", "memory").Want(1, "FAIL  memory/transform", "MiB more")
}

func TestKitRefusesABadConfiguration(t *testing.T) {
	for config, want := range map[string]string{
		"\nulr = 'x'":             "kit.toml:2: ulr: is not a key of the kit",
		"url = 7":                 "kit.toml:1: url: must be a text",
		"[partner]\nurl = 'x'":    "partner: must be a section with plugin",
		"settings.falt = 'x'":     "[settings] falt is not a setting of this plugin; the nearest is fault",
		"partner.plugin = 'pg2'":  "the partner: plugin pg2: there is no such plugin; use one of",
		"skip.transform = ''":     "has no reason",
		"url = postgres://a:pw@b": "kit.toml:1: not valid TOML",
	} {
		reported(t, kit(t, config).Want(2, want), 0, 0, 1)
	}
	for _, report := range []string{"kit.toml", "./r.xml", "p.wasm", "absent/r.json"} {
		kit(t, "", "--json", report).Want(2, "the report "+report)
	}
}

func TestKitStopsAnEndlessLoop(t *testing.T) {
	if !rig.Soaking {
		t.Skip("it takes the 30 seconds of the default limit")
	}
	reported(t, kit(t, "settings.fault = 'spins'", "--run", "transform").Want(1, "FAIL  transform/well-formed", "ran for over 30s"), 1, 0, 1)
}
