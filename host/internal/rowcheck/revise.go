package rowcheck

import (
	"cmp"
	"context"
	"fmt"

	"github.com/caisson-dts/caisson/host/internal/logging"
	"github.com/caisson-dts/caisson/host/internal/session"
	"github.com/caisson-dts/caisson/sdk"
)

// Review compares anew the rows that the task's check_log_dir names.
func Review(ctx context.Context, s *session.Session) (*Result, error) {
	in, err := openLogs(s)
	if err != nil {
		return nil, err
	}
	return compareUntilSame(ctx, s, in.lines, nil)
}

// Revise makes those rows in the target what they now are in the source. It returns how many changes it wrote.
func Revise(ctx context.Context, s *session.Session) (written int64, err error) {
	s.Task.Check.Rechecks = 0
	r, err := Review(ctx, s)
	if err != nil {
		return 0, err
	}
	defer r.Close()
	if s.Task.NoTarget {
		s.Log.Info("read and discarded " + logging.Count(r.findings.Len(), "row"))
		return 0, nil
	}
	if r.findings.Len() > 0 {
		written, err = r.write(ctx)
	}
	unsure, unsureErr := r.explainUnsure()
	if err = cmp.Or(err, unsureErr); err == nil && unsure != "" {
		err = sdk.Errorf(sdk.CodeData, "wrote %s, but %s", logging.Count(written, "change"), unsure)
	}
	if err == nil {
		s.Log.Info(fmt.Sprintf("revised %s; the others in %s need no change", logging.Count(r.findings.Len(), "row"), s.Task.Check.InputDir))
	}
	return written, err
}

func (r *Result) write(ctx context.Context) (written int64, err error) {
	to, throttle := r.ends.Target, session.NewThrottle(r.Task.Target)
	if err := to.Ready(ctx); err != nil {
		return 0, err
	}
	opts := sdk.WriteOptions{Replace: r.Task.Write.Replace, SkipForeignKeys: r.Task.Write.DisableForeignKeyChecks}
	mayUncheck := opts.SkipForeignKeys
	for _, u := range r.units {
		if u.differs {
			plan, err := to.PrepareWrite(ctx, sdk.PrepareRequest{Shape: sdk.Shape{Table: u.shape.Table}})
			if mayUncheck = mayUncheck && !plan.AlwaysChecks; err != nil {
				return 0, err
			}
		}
	}
	var out sdk.BatchWriter
	flush := func() error {
		batch, err := out.Finish()
		if err == nil {
			err = throttle.Wait(ctx, out.Len(), len(batch))
		}
		if err == nil {
			_, err = to.Write(ctx, batch, out.Len(), opts)
		}
		written += int64(out.Len())
		out.Reset(bounds.MaxRows, bounds.MaxBytes)
		return err
	}
	out.Reset(bounds.MaxRows, bounds.MaxBytes)
	err = planRepairs(r.codec, r.each, repairOptions{mayUncheck: mayUncheck}, func(change repair) error {
		if out.Add(&change.Row); out.Full() {
			return flush()
		}
		return nil
	})
	if err == nil && out.Len() > 0 {
		err = flush()
	}
	return written, err
}
