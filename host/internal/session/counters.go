package session

import (
	"context"

	"github.com/caisson-dts/caisson/sdk"
)

// CarryCounters moves the target's counters up to the source's, if both connectors keep any.
func (s *Session) CarryCounters(ctx context.Context, ends *Ends) (err error) {
	if ends.Target == nil || !ends.Source.Has(sdk.RoleCounters) || !ends.Target.Has(sdk.RoleCounters) {
		return nil
	}
	if err := ends.Source.Ready(ctx); err != nil {
		return err
	}
	counters, err := ends.Source.ReadCounters(ctx, ends.Tables())
	if err != nil || len(counters) == 0 {
		return err
	}
	for i := range counters {
		c := &counters[i]
		c.Table, c.Column = ends.Routes.Table(c.Table), s.Task.Router.Column(c.Table.Schema, c.Table.Name, c.Column)
	}
	if err := ends.Target.Ready(ctx); err != nil {
		return err
	}
	return ends.Target.AdvanceCounters(ctx, counters)
}
