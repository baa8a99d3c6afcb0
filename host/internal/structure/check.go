package structure

import (
	"cmp"
	"context"
	"fmt"

	"github.com/caisson-dts/caisson/host/internal/checklog"
	"github.com/caisson-dts/caisson/host/internal/logging"
	"github.com/caisson-dts/caisson/host/internal/session"
	"github.com/caisson-dts/caisson/sdk"
)

// record is a line of miss.log or diff.log.
type record struct {
	Key string `json:"key"`
	checklog.Location
	SourceSQL string `json:"src_sql,omitempty"`
	TargetSQL string `json:"dst_sql,omitempty"`
}

// Check compares the target's structures with the source's, into the logs.
func Check(ctx context.Context, s *session.Session, logs *checklog.Logs, summary *checklog.Summary) error {
	c, err := newComparer(ctx, s, false, nil)
	if err != nil {
		return err
	}
	defer c.close()
	result, err := c.compareUntilSame(ctx)
	if err != nil {
		return err
	}
	if err := c.render(ctx, result.with(sdk.Missing, sdk.Different, sdk.Extra)); err != nil {
		return err
	}
	if s.Task.Check.ReviseSQL {
		if err := c.makeWay(ctx, result.entries); err != nil {
			return err
		}
	}
	for _, e := range result.entries {
		if !e.overlooked {
			c.report(e, logs, summary)
		}
	}
	for _, id := range result.unread {
		summary.Add(nil, checklog.Counts{Skip: 1})
		summary.Skipped = append(summary.Skipped, id.Key())
	}
	for _, step := range order(result.entries) {
		if step.why == "" {
			logs.SQL(step.SQL + ";")
		} else {
			logs.Review(step.of.key+": "+step.why, cmp.Or(step.Script, step.SQL+";"))
		}
	}
	return nil
}

// compareUntilSame reads the target again while it differs, as often as the task allows.
func (c *comparer) compareUntilSame(ctx context.Context) (*comparison, error) {
	for left := c.Task.Check.Rechecks; ; left-- {
		result, err := c.compare(ctx)
		if err != nil {
			return nil, err
		}
		found := len(result.with(sdk.Missing, sdk.Different, sdk.Extra))
		if found == 0 || left == 0 {
			return result, nil
		}
		c.Log.Info(fmt.Sprintf("%s; reading the target again in %s", logging.Count(found, "difference"), c.Task.Check.RecheckInterval))
		if err := session.Sleep(ctx, c.Task.Check.RecheckInterval); err != nil {
			return nil, err
		}
		if err = c.ends.Target.Relist(ctx); err != nil {
			return nil, err
		}
	}
}

func (c *comparer) report(e *entry, logs *checklog.Logs, summary *checklog.Summary) {
	at := checklog.Locate(sdk.TableName{Schema: e.origin.Schema, Name: e.origin.Table}, sdk.TableName{Schema: e.id.Schema, Name: e.id.Table})
	line := record{Key: e.key, Location: at, SourceSQL: e.WantSQL, TargetSQL: e.HaveSQL}
	var counts checklog.Counts
	if e.Want != nil {
		counts.Checked = 1
	}
	switch e.Outcome {
	case sdk.Missing:
		counts.Miss = 1
		logs.Object(checklog.Miss, line)
	case sdk.Different, sdk.Extra:
		counts.Diff = 1
		logs.Object(checklog.Diff, line)
	case sdk.Same:
	}
	if e.Outcome != sdk.Same {
		for _, text := range describe(e) {
			c.Log.Info(text)
		}
	}
	switch e.group {
	case sdk.GroupTable, sdk.GroupIndex, sdk.GroupConstraint:
		summary.Add(&at, counts)
	default:
		summary.Add(nil, counts)
	}
}
