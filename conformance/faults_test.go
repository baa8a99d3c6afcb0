package conformance_test

import (
	"context"
	"regexp"
	"strings"
	"testing"

	"github.com/caisson-dts/caisson/conformance"
	"github.com/caisson-dts/caisson/plugins/structcheck"
	"github.com/caisson-dts/caisson/sdk"
)

func (s *memorySession) CheckStructure(ctx context.Context, pairs []sdk.Pair) ([]sdk.Verdict, error) {
	checker, err := structcheck.Plugin().Open(ctx, sdk.Config{})
	if err != nil {
		return nil, err
	}
	verdicts, err := checker.(sdk.StructureChecker).CheckStructure(ctx, pairs)
	for i := range verdicts {
		if s.fault == "always says same" {
			verdicts[i] = sdk.Verdict{Outcome: sdk.Same}
		}
	}
	return verdicts, err
}

func TestSoundPluginPasses(t *testing.T) { certify(t, memorySubject(""), "errors/wrong-password") }

func TestEachFaultIsCaughtByItsCase(t *testing.T) {
	for _, c := range []struct{ fault, name, reason string }{
		{"has a number as a string's default", "settings/declared", "the default of token"},
		{"logs its settings", "errors/no-secret", "mask a secret"},
		{"drops the last row", "read/each-row-once", "lacks the row"},
		{"has chunks that overlap", "read/each-row-once", "at chunk_rows 7 has the surplus row"},
		{"overfills batches", "read/batch-bounds", "has 20 rows"},
		{"pads integers", "read/value-forms", "not in the form of the type int"},
		{"reads an absent table as empty", "read/missing-table", "succeeded"},
		{"takes no snapshot", "read/one-snapshot", `surplus row ("2", "late"`},
		{"rounds numbers", "write/round-trip", `lacks the row ("9223372036854775807"`},
		{"rounds numbers", "write/no-rounding", `"1.005"`},
		{"turns NULL into ''", "write/null-and-empty", `lacks the row ("1", NULL`},
		{"turns absent into NULL", "write/absent", `lacks the row ("1", "unset"`},
		{"ignores updates", "write/update", `lacks the row ("1", "A"`},
		{"ignores deletes", "write/delete", `surplus row ("1"`},
		{"has no transactions", "write/all-or-nothing", "1999 rows; want 1"},
		{"always says same", "check-structure/outcomes", `["same","same","same"]`},
		{"always says same", "check-structure/differences", "another attribute"},
		{"loses a row of each batch", "transform/any-batching", "is 0; want 23"},
	} {
		s := memorySubject(c.fault)
		s.Only = regexp.MustCompile("^" + c.name + "$")
		report, err := conformance.Run(t.Context(), s)
		if err != nil || len(report.Results) != 1 || report.Err() == nil || !strings.Contains(report.Results[0].Reason, c.reason) {
			t.Errorf("a plugin that %s: got %+v, %v; want %s to fail with %q", c.fault, report.Results, err, c.name, c.reason)
		}
	}
}

func TestWhatCannotBeJudgedIsAnError(t *testing.T) {
	withSetup := memorySubject("")
	withSetup.Fixture.Setup = []string{"CREATE"}
	for want, s := range map[string]conformance.Subject{"no plugin to load": {}, "not a WASM module": {Path: "faults_test.go"}, `needs the role "ddl"`: withSetup} {
		if _, err := conformance.Run(t.Context(), s); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v; want %q", err, want)
		}
	}
}
