package structure

import (
	"cmp"
	"context"
	"fmt"
	"strings"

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

// Check compares the target's structures with the source's, and writes the check logs.
// It is an error if nothing differs but something could not be compared.
func Check(ctx context.Context, s *session.Session) (checklog.Counts, error) {
	logs, err := checklog.Open(s.Task.Check, s.Stdout)
	if err != nil {
		return checklog.Counts{}, err
	}
	summary := checklog.NewSummary()
	if err := logs.Finish(summary, check(ctx, s, logs, summary)); err != nil {
		return summary.Counts, err
	}
	verdict := "consistent"
	if !summary.Consistent {
		verdict = "NOT consistent"
	}
	s.Log.Info(fmt.Sprintf("structures are %s: %d checked, %d missing, %d different, %d skipped; logs are in %s",
		verdict, summary.Checked, summary.Miss, summary.Diff, summary.Skip, s.Task.Check.Dir))
	if summary.Skip > 0 {
		return summary.Counts, sdk.Errorf(sdk.CodeUnsupported, "%s could not be compared: %s; compare them by hand, and then name their kinds in [checker] ignore_kinds (--ignore-kind)",
			logging.Count(summary.Skip, "object"), brief(summary.Skipped))
	}
	return summary.Counts, nil
}

func check(ctx context.Context, s *session.Session, logs *checklog.Logs, summary *checklog.Summary) error {
	c, err := newComparer(ctx, s, false)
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
		logs.Miss(line)
	case sdk.Different, sdk.Extra:
		counts.Diff = 1
		logs.Diff(line)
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

// brief lists the first few keys.
func brief(keys []string) string {
	const most = 10
	if len(keys) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(keys[:most], ", "), len(keys)-most)
	}
	return strings.Join(keys, ", ")
}
