// Package conformance checks that a plugin keeps the contract of package sdk and docs/abi.md.
//
// [Run] is the one entry point, and needs no test runner. The command "caisson plugin test" and
// [Test] both call it. docs/conformance.md lists the cases.
package conformance

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"testing"
	"time"

	"github.com/caisson-dts/caisson/host"
	"github.com/caisson-dts/caisson/sdk"
)

// Subject is a plugin, and what it takes to exercise it.
type Subject struct {
	// Path is the .wasm file, or the name of one of Bundled. If it is empty, Native runs in this
	// process, with no sandbox.
	Path    string
	Native  sdk.Plugin
	Bundled []host.Plugin
	// URL is a connector's endpoint, in which the cases make tables named caisson_kit_... and drop
	// them. Without it, a file connector gets a temporary file.
	URL      string
	Settings map[string]json.RawMessage
	// Schema holds those tables. The default is the URL's database if that is a schema, else
	// "public", else "main".
	Schema string
	// Stream has the [sdk.Stream.Options] that a change reader needs.
	Stream map[string]string
	// Partner, if its Path is set, makes, loads and reads the tables in the subject's place.
	Partner Partner
	// Setup statements run once, through ddl.apply, to make and fill Samples.
	Setup []string
	// Samples are tables with the engine's own types, which the kit cannot make.
	Samples []Sample

	// Only keeps the cases that match one of its patterns; none keeps all. A pattern is a case's
	// name, or what comes before a slash in it, and * in it stands for any text.
	Only []string
	// Skip has patterns of cases to leave out, each with its reason.
	Skip map[string]string
	// Command runs the kit on this subject. A failure shows it with "--run" and the case's name.
	Command string
	// FullSpeed is many times faster, but a guest in an endless loop then freezes this process.
	FullSpeed bool
	// Progress, if set, is called as each case starts, with no Status, and as it ends.
	Progress func(Result)
	// Log takes what the plugin logs and prints.
	Log io.Writer
	// CacheDir is as [host.Host.CacheDir].
	CacheDir string

	// around wraps each case, and may leave it out.
	around func(name string, run func() Result)
}

// Partner is a second connector for the subject's database, such as "postgres" for a source that
// only reads PostgreSQL. It is also a witness that shares no code with the subject.
type Partner struct {
	// Path is as that of [Subject].
	Path string `json:"plugin"`
	// URL defaults to the subject's.
	URL      string                     `json:"url"`
	Settings map[string]json.RawMessage `json:"settings"`
}

// Sample is a table, and what the caller knows it to hold.
type Sample struct {
	Table sdk.TableName
	// Rows are in any order. Each cell is in the form of its [sdk.Type], or is [Null].
	Rows [][]string
}

// Null stands for NULL in [Sample.Rows].
const Null = "\x00NULL"

// Run loads the plugin and runs the cases of its roles. A broken rule is a result. An error means
// that the plugin could not be judged; the report then has the cases that ran.
func Run(ctx context.Context, s Subject) (report Report, err error) {
	k := &kit{Subject: &s}
	defer func() { err = cmp.Or(err, k.close(ctx)) }()
	if err := k.load(ctx); err != nil {
		return report, err
	}
	report.Plugin = k.info()
	cases, err := k.choose()
	if err == nil {
		err = k.prepare(ctx)
	}
	if s.Progress == nil {
		s.Progress = func(Result) {}
	}
	if s.around == nil {
		s.around = func(_ string, run func() Result) { run() }
	}
	for i := 0; err == nil && i < len(cases); i++ {
		s.around(cases[i].name, func() (result Result) {
			if result, err = k.run(ctx, cases[i]); err == nil {
				report.Results = append(report.Results, result)
				s.Progress(result)
			}
			return result
		})
	}
	return report, err
}

// Test is [Run] for go test, at full speed: the go command ends a test that hangs. Each case is a
// subtest, which the flag -run can pick.
func Test(t *testing.T, s Subject) Report {
	t.Helper()
	s.FullSpeed = true
	s.around = func(name string, run func() Result) {
		t.Run(name, func(t *testing.T) {
			switch result := run(); result.Status {
			case Fail:
				result.Rerun = fmt.Sprintf("go test -run '^%s$'", regexp.QuoteMeta(t.Name()))
				t.Error(result.details())
			case Skip:
				t.Skip(result.Reason)
			}
		})
	}
	report, err := Run(t.Context(), s)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

const (
	// caseTime ends a case whose plugin waits for ever on its server.
	caseTime = 3 * time.Minute
	// After mostStuck failures that each took stuckTime, the plugin is given up.
	stuckTime, mostStuck = 30 * time.Second, 3
)

func (k *kit) run(ctx context.Context, c testCase) (Result, error) {
	result := Result{Name: c.name, Rule: c.rule}
	k.Progress(result)
	if reason, declared := k.declaredSkip(c.name); declared {
		result.Status, result.Reason = Skip, "declared by the configuration: "+reason
		return result, nil
	}
	started := time.Now()
	limited, cancel := context.WithTimeoutCause(ctx, caseTime, fmt.Errorf("the case did not end within %s", caseTime))
	defer cancel()
	end := k.attempt(limited, c.run)
	result.Status, result.Reason, result.Seconds = end.status, end.reason, time.Since(started).Seconds()
	if end.status != Fail {
		return result, cmp.Or(context.Cause(ctx), end.fatal)
	}
	result.Input, result.Expected, result.Got, result.Log = end.input, end.expected, end.got, end.log
	if k.Command != "" {
		result.Rerun = k.Command + " --run " + c.name
	}
	if time.Since(started) > stuckTime {
		if k.stuck++; k.stuck > mostStuck {
			return result, errors.New("gave up, as case after case hangs: " + result.Reason)
		}
	}
	return result, context.Cause(ctx)
}

// recentLog keeps the start of what a plugin says in one case.
type recentLog struct{ bytes.Buffer }

func (l *recentLog) Write(line []byte) (int, error) {
	const most = 8 << 10
	if l.Len() < most {
		l.Buffer.Write(line)
	}
	return len(line), nil
}
