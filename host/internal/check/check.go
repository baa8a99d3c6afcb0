// Package check runs the checks that a task asks for, into one set of logs.
package check

import (
	"context"
	"path/filepath"

	"github.com/caisson-dts/caisson/host/internal/checklog"
	"github.com/caisson-dts/caisson/host/internal/folder"
	"github.com/caisson-dts/caisson/host/internal/logging"
	"github.com/caisson-dts/caisson/host/internal/rowcheck"
	"github.com/caisson-dts/caisson/host/internal/session"
	"github.com/caisson-dts/caisson/host/internal/shard"
	"github.com/caisson-dts/caisson/host/internal/structure"
	"github.com/caisson-dts/caisson/host/internal/task"
	"github.com/caisson-dts/caisson/sdk"
)

// Run reports whether anything differs, and the verdict in words. It is an error if something could not be compared.
func Run(ctx context.Context, s *session.Session) (differs bool, verdicts []string, err error) {
	summary := checklog.NewSummary()
	if err := compare(ctx, s, summary, nil); err != nil {
		return false, nil, err
	}
	announce(s, summary)
	return summary.Differs(), summary.Verdicts(), Unread(summary)
}

// compare fills in the summary, and writes the logs. round may be nil.
func compare(ctx context.Context, s *session.Session, summary *checklog.Summary, round *shard.Round) error {
	cfg := s.Task.Check
	var reviewed *rowcheck.Result
	var failure error
	if s.Task.Job == task.Review {
		// The logs that it reads may be those that it replaces, so they stay until it has a result.
		if reviewed, failure = rowcheck.Review(ctx, s); failure != nil && folder.Same(cfg.InputDir, cfg.Dir) {
			return failure
		}
		defer reviewed.Close()
		summary.Reviewed = cfg.InputDir
	}
	logs, err := checklog.Open(cfg, s.Stdout)
	if err != nil {
		return err
	}
	if cfg.Structures {
		if failure = structure.Check(ctx, s, logs, summary); cfg.Rows {
			summary.Structures = new(summary.Counts)
		}
	}
	switch {
	case failure != nil:
	case reviewed != nil:
		failure = reviewed.Report(ctx, logs, summary)
	case cfg.Rows:
		failure = rowcheck.Check(ctx, s, round, logs, summary)
	}
	return logs.Finish(summary, failure)
}

// Unread is the error for objects that could not be compared, or nil.
func Unread(summary *checklog.Summary) error {
	if summary.Skip == 0 {
		return nil
	}
	return sdk.Errorf(sdk.CodeUnsupported, "%s could not be compared: %s; compare them by hand, and then name their kinds in [checker] ignore_kinds (--ignore-kind)",
		logging.Count(summary.Skip, "object"), logging.Brief(summary.Skipped))
}

func announce(s *session.Session, summary *checklog.Summary) {
	for _, verdict := range summary.Verdicts() {
		s.Log.Info(verdict + "; logs are in " + s.Task.Check.Dir)
	}
	if s.Task.Check.Report {
		s.Log.Info("the report is " + filepath.Join(s.Task.Check.Dir, checklog.ReportFile))
	}
}
