package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/caisson-dts/caisson/conformance"
	"github.com/caisson-dts/caisson/host/internal/logging"
	"github.com/caisson-dts/caisson/sdk"
)

// kitRun is what the flags of "plugin test" ask for.
type kitRun struct {
	config, junit, json string
	only                []string
	verbose             bool
}

func (a *app) pluginTestCommand() *cobra.Command {
	var run kitRun
	command := &cobra.Command{
		Use:   "test FILE",
		Short: "Run the conformance kit on a plugin",
		Long: `Run the conformance kit on a .wasm file, or on a bundled plugin by its name. The cases are
those of the plugin's roles. A connector for a server needs a --config file with a url; the kit
makes tables named caisson_kit_... there, and drops them.

Exit codes: 0 no case failed, 1 a case failed or the kit could not run, 2 bad usage or config.`,
		Example: `  caisson plugin test upper.wasm
  caisson plugin test redis.wasm --config kit.toml --junit report.xml
  caisson plugin test redis.wasm --config kit.toml --run write/update --verbose`,
		Args: cobra.ExactArgs(1),
		RunE: a.runs(func(ctx context.Context, args []string) error { return a.certify(ctx, args[0], run) }),
	}
	flags := command.Flags()
	flags.StringVar(&run.config, "config", "", "the TOML `FILE` with the plugin's url, settings and declared skips")
	flags.StringArrayVar(&run.only, "run", nil, "run only the cases that match `PATTERN`, such as write or 'read/type/*'")
	flags.StringVar(&run.junit, "junit", "", "also write the report as JUnit XML to `FILE`; - is stdout")
	flags.StringVar(&run.json, "json", "", "also write the report as JSON to `FILE`; - is stdout")
	flags.BoolVarP(&run.verbose, "verbose", "v", false, "show all that the plugin logs and prints")
	return command
}

func (a *app) certify(ctx context.Context, path string, run kitRun) error {
	var people io.Writer = os.Stdout
	if err := run.checkReports(path); err != nil {
		return err
	} else if run.json == "-" || run.junit == "-" {
		people = io.Discard
	}
	report, err := superviseKit(ctx, kitRequest{Path: path, Config: run.config, Only: run.only, Verbose: run.verbose, InProcess: a.host.InProcess}, people)
	// The files are written even so, lest CI take those of an earlier run.
	err = cmp.Or(err, writeReport(run.junit, func(w io.Writer) error { return report.WriteJUnit(w, err) }),
		writeReport(run.json, func(w io.Writer) error { return writeKitJSON(w, report, err) }))
	if err != nil {
		return err
	}
	failed := report.Count(conformance.Fail)
	summary := logging.OneLine(fmt.Sprintf("%s %s: %d passed, %d failed, %d skipped", report.Plugin.Name, report.Plugin.Version, report.Count(conformance.Pass), failed, report.Count(conformance.Skip)))
	if failed > 0 {
		return sdk.Errorf(sdk.CodeData, "%s", summary)
	}
	_, err = fmt.Fprintln(people, summary)
	return err
}

// checkReports refuses, before the run, a report that could not be written or would replace another file.
func (run kitRun) checkReports(module string) error {
	taken := []string{module, run.config}
	for _, report := range []string{run.junit, run.json} {
		if report == "" {
			continue
		}
		if strings.HasSuffix(report, ".wasm") || slices.ContainsFunc(taken, func(other string) bool { return samePath(report, other) }) {
			return sdk.Errorf(sdk.CodeConfig, "the report %s would replace a plugin, the configuration or the other report; give it another name", report)
		}
		if taken = append(taken, report); !exists(filepath.Dir(report)) {
			return sdk.Errorf(sdk.CodeConfig, "the folder of the report %s does not exist; create it", report)
		}
	}
	return nil
}

func samePath(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return filepath.Clean(a) == filepath.Clean(b) || errA == nil && errB == nil && os.SameFile(first, second)
}

func writeKitJSON(w io.Writer, report conformance.Report, unfinished error) error {
	out := struct {
		Passed bool   `json:"passed"`
		Error  string `json:"error,omitempty"`
		conformance.Report
	}{Passed: unfinished == nil && report.Err() == nil, Report: report}
	if unfinished != nil {
		out.Error = unfinished.Error()
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(out)
}

func writeReport(path string, write func(io.Writer) error) error {
	switch path {
	case "":
		return nil
	case "-":
		return write(os.Stdout)
	}
	var text bytes.Buffer
	if err := cmp.Or(write(&text), os.WriteFile(path, text.Bytes(), 0o644)); err != nil {
		return fmt.Errorf("write the report: %w", err)
	}
	return nil
}
