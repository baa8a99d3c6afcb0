// Package check runs the checks that a task asks for, into one set of logs.
package check

import (
	"context"
	"fmt"
	"os"

	"github.com/caisson-dts/caisson/host/internal/checklog"
	"github.com/caisson-dts/caisson/host/internal/logging"
	"github.com/caisson-dts/caisson/host/internal/rowcheck"
	"github.com/caisson-dts/caisson/host/internal/session"
	"github.com/caisson-dts/caisson/host/internal/structure"
	"github.com/caisson-dts/caisson/host/internal/task"
	"github.com/caisson-dts/caisson/sdk"
)

// Run reports whether anything differs. It is an error if something could not be compared.
func Run(ctx context.Context, s *session.Session) (differs bool, err error) {
	cfg, summary := s.Task.Check, checklog.NewSummary()
	var reviewed *rowcheck.Result
	var failure error
	if s.Task.Job == task.Review {
		// The logs that it reads may be those that it replaces, so they stay until it has a result.
		if reviewed, failure = rowcheck.Review(ctx, s); failure != nil && sameFolder(cfg.InputDir, cfg.Dir) {
			return false, failure
		}
		defer reviewed.Close()
	}
	logs, err := checklog.Open(cfg, s.Stdout)
	if err != nil {
		return false, err
	}
	if cfg.Structures {
		failure = structure.Check(ctx, s, logs, summary)
	}
	structures := summary.Counts
	switch {
	case failure != nil:
	case reviewed != nil:
		failure = reviewed.Report(ctx, logs, summary)
	case cfg.Rows:
		failure = rowcheck.Check(ctx, s, logs, summary)
	}
	if cfg.Structures && cfg.Rows {
		summary.Structures = &structures
	}
	if err := logs.Finish(summary, failure); err != nil {
		return false, err
	}
	announce(s, summary, structures)
	if structures.Skip > 0 {
		err = sdk.Errorf(sdk.CodeUnsupported, "%s could not be compared: %s; compare them by hand, and then name their kinds in [checker] ignore_kinds (--ignore-kind)",
			logging.Count(structures.Skip, "object"), logging.Brief(summary.Skipped))
	}
	return summary.Differs(), err
}

func announce(s *session.Session, summary *checklog.Summary, structures checklog.Counts) {
	cfg := s.Task.Check
	verdict := func(c checklog.Counts) string {
		if c.Differs() {
			return "NOT consistent"
		} else if c.Skip > 0 {
			return "NOT fully compared"
		}
		return "consistent"
	}
	if c := structures; cfg.Structures {
		s.Log.Info(fmt.Sprintf("structures are %s: %d checked, %d missing, %d different, %d skipped; logs are in %s", verdict(c), c.Checked, c.Miss, c.Diff, c.Skip, cfg.Dir))
	}
	what := "rows are"
	if summary.Sample > 0 {
		what = fmt.Sprintf("a sample of %d%% of the rows is", summary.Sample)
	} else if s.Task.Job == task.Review {
		what = "the rows in " + cfg.InputDir + " are"
	}
	if c := summary.Less(structures); cfg.Rows {
		s.Log.Info(fmt.Sprintf("%s %s: %d checked, %d missing, %d different, %d only in the target; logs are in %s", what, verdict(c), c.Checked, c.Miss, c.Diff, c.Extra, cfg.Dir))
	}
}

func sameFolder(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}
