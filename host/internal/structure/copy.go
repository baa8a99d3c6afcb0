package structure

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/host/internal/logging"
	"github.com/caisson-dts/caisson/host/internal/session"
	"github.com/caisson-dts/caisson/sdk"
)

// Copy creates the source's objects that the target lacks. It never alters or drops one, so it
// can be run again after a failure.
func Copy(ctx context.Context, s *session.Session) error {
	c, err := newComparer(ctx, s, true)
	if err != nil {
		return err
	}
	defer c.close()
	result, err := c.compare(ctx)
	if err != nil {
		return err
	}
	for _, id := range c.source.Unread {
		if !isOneOf(id, s.Task.Check.IgnoreKinds) {
			s.Log.Warn("not copied, as the connector cannot read it: " + id.Key())
		}
	}
	conflicts, err := c.conflicts(result)
	if err != nil {
		return err
	}
	missing := result.with(sdk.Missing)
	if err := c.render(ctx, missing); err != nil {
		return err
	}
	failed := map[*entry]bool{}
	for _, step := range order(result.entries) {
		s.Log.Debug(step.SQL)
		err := c.ends.Target.ApplyDDL(ctx, step.SQL)
		if err == nil {
			continue
		}
		err = fmt.Errorf("create %s: %w", step.of.key, err)
		if !s.Task.Write.IgnoreConflicts || ctx.Err() != nil || sdk.AsError(err).Code == sdk.CodeConnection {
			return err
		}
		s.Log.Warn(err.Error())
		failed[step.of] = true
	}
	there := len(slices.DeleteFunc(result.with(sdk.Same), func(e *entry) bool { return e.Want == nil || e.Have == nil }))
	s.Log.Info(fmt.Sprintf("created %s; %d already there, %d left different, %d failed",
		logging.Count(len(missing)-len(failed), "object"), there, conflicts, len(failed)))
	return nil
}

// conflicts counts the objects that the target has with another definition, or refuses them.
func (c *comparer) conflicts(result *comparison) (int, error) {
	different := result.with(sdk.Different)
	for _, e := range different {
		lines := describe(e)
		for i := range lines {
			lines[i] = strings.TrimSpace(lines[i])
		}
		text := fmt.Sprintf("the target already has %s, with another definition (%s)", e.id.Key(), brief(lines[1:]))
		// People create the database beforehand, and tables state what they need of it.
		if !c.Task.Write.IgnoreConflicts && e.group != sdk.GroupDatabase {
			return 0, sdk.Errorf(sdk.CodeConflict, "%s; nothing was changed: drop it, repair it with a structure check, or set [sinker] conflict_policy to ignore", text)
		}
		c.Log.Warn(text)
	}
	return len(different), nil
}
