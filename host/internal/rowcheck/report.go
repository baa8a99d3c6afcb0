package rowcheck

import (
	"context"
	"fmt"
	"slices"

	"github.com/caisson-dts/caisson/host/internal/checklog"
	"github.com/caisson-dts/caisson/host/internal/plugin"
	"github.com/caisson-dts/caisson/host/internal/task"
	"github.com/caisson-dts/caisson/sdk"
)

// mostShown findings go to the terminal.
const mostShown = 20

// findings visits findings, any number of times.
type findings func(visit func(*finding) error) error

// Report writes what was found, and the SQL that repairs it.
func (r *Result) Report(ctx context.Context, logs *checklog.Logs, summary *checklog.Summary) error {
	summary.CountRows(r.sample, r.Task.Check.ShapedBy)
	for _, u := range r.counted {
		if u.at.Table != "" {
			summary.Add(&u.at, checklog.Counts{Checked: u.checked.Load()})
		}
		if u.absent() {
			r.Log.Info("the target has no table " + u.shape.Table.String() + ", so all its rows are missing")
		}
	}
	shown := 0
	err := logFindings(r.each, r.Task.Check.FullRows, logs, summary, func(rec *record) {
		if shown++; shown <= mostShown {
			r.Log.Info(rec.describe())
		}
	})
	if shown > mostShown {
		r.Log.Info(fmt.Sprintf("and %d more", shown-mostShown))
	}
	if unsure, _ := r.explainUnsure(); unsure != "" { // its error would be that of logFindings
		r.Log.Warn(unsure)
	}
	if err != nil || !r.Task.Check.ReviseSQL || shown == 0 {
		return err
	}
	if err := r.ends.Target.Ready(ctx); err != nil {
		return err
	}
	return logRepairs(ctx, r.Task.Check, r.codec, r.each, r.ends.Target.Instance, logs)
}

func logFindings(all findings, fullRows bool, logs *checklog.Logs, summary *checklog.Summary, show func(*record)) error {
	return all(func(f *finding) error {
		rec, file, counts := f.record(fullRows), checklog.Diff, checklog.Counts{Diff: 1}
		switch {
		case f.have == nil:
			file, counts = checklog.Miss, checklog.Counts{Miss: 1}
		case f.want == nil && !f.stale:
			file, counts = checklog.Extra, checklog.Counts{Extra: 1}
		}
		logs.Row(file, rec)
		summary.Add(&f.either().at, counts)
		show(rec)
		return nil
	})
}

// script renders repairs into sql.log and review.sql.
type script struct {
	cfg    task.Check
	target *plugin.Instance
	logs   *checklog.Logs
	out    sdk.BatchWriter
	// why is the reason to review the rows in out, or "".
	why       string
	unchecked bool
	// settings are those that sql.log, and review.sql, have so far.
	settings [2][]string
}

func logRepairs(ctx context.Context, cfg task.Check, c *codec, all findings, target *plugin.Instance, logs *checklog.Logs) error {
	s := &script{cfg: cfg, target: target, logs: logs}
	s.out.Reset(pageKeys, bounds.MaxBytes)
	err := planRepairs(c, all, repairOptions{structureWaits: logs.HasReview(), mayUncheck: true}, func(r repair) error {
		if s.out.Len() > 0 && (r.why != s.why || r.unchecked != s.unchecked || s.out.Full()) {
			if err := s.flush(ctx); err != nil {
				return err
			}
		}
		s.why, s.unchecked = r.why, r.unchecked
		s.out.Add(&r.Row)
		return nil
	})
	if err != nil {
		return err
	}
	return s.flush(ctx)
}

func (s *script) flush(ctx context.Context) error {
	batch, err := s.out.Finish()
	if err != nil {
		return err
	}
	rendered, err := s.target.RenderRows(ctx, batch, s.out.Len(), sdk.RenderOptions{WholeRow: s.cfg.MatchFullRow})
	if s.unchecked && rendered.Unchecked != "" {
		rendered.Settings = append(rendered.Settings, rendered.Unchecked)
	}
	have := &s.settings[min(len(s.why), 1)]
	for _, setting := range rendered.Settings {
		if !slices.Contains(*have, setting) {
			*have = append(*have, setting)
			s.logs.Setting(s.why != "", setting+";")
		}
	}
	for _, sql := range rendered.SQL {
		if s.why == "" {
			s.logs.SQL(sql + ";")
		} else {
			s.logs.Review(s.why, sql+";")
		}
	}
	s.out.Reset(pageKeys, bounds.MaxBytes)
	return err
}
