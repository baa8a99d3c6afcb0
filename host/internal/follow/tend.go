package follow

import (
	"context"
	"fmt"
	"time"

	"github.com/caisson-dts/caisson/host/internal/logging"
	"github.com/caisson-dts/caisson/host/internal/progress"
	"github.com/caisson-dts/caisson/sdk"
)

const (
	tendInterval = 500 * time.Millisecond
	lagInterval  = 5 * time.Second
)

// tend beats, measures the lag, and sets a goal when there is a reason to stop.
func (f *follower) tend(ctx context.Context, over <-chan struct{}) (err error) {
	source := f.Ends.Source
	if err := source.Ready(ctx); err != nil {
		return err
	}
	until, _ := time.Parse(time.RFC3339, f.Stream.Until)
	ticker := time.NewTicker(tendInterval)
	defer ticker.Stop()
	var beaten time.Time
	var lag lagMeter
	for shown := time.Now().Add(time.Second - lagInterval); ; {
		select {
		case <-over:
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-ticker.C:
		}
		stop := false
		if f.Watch != nil {
			if stop, err = f.Watch(ctx, source); err != nil {
				return err
			}
		}
		req := sdk.TendRequest{Stream: f.Stream, Beat: f.Task.Changes.Heartbeat > 0 && time.Since(beaten) >= f.Task.Changes.Heartbeat}
		f.mu.Lock()
		req.Stream.From, req.Stream.Memo = f.saved, f.memo
		f.mu.Unlock()
		head, err := source.TendStream(ctx, req)
		if err != nil {
			return err
		}
		if req.Beat {
			beaten = time.Now()
		}
		f.mu.Lock()
		switch {
		case f.Goal != "":
		// No transaction need ever come to end the window.
		case !until.IsZero() && head.Time >= until.UnixMilli():
			f.Goal, f.atGoal = head.Position.Order, WindowEnded
		case stop:
			f.Goal = head.Position.Order
		}
		behind, rows := lag.measure(head, f.applied, f.lastCommit), f.Progress.Applied.Load()
		f.mu.Unlock()
		f.Progress.Follow(behind)
		if time.Since(shown) >= lagInterval && !f.Progress.OnScreen && (rows != lag.rows || behind > 0 || time.Since(shown) >= time.Minute || !lag.shown) {
			f.Log.Info(fmt.Sprintf("following: lag %s, %s applied", behind.Round(100*time.Millisecond), logging.Count(rows, "change")), "phase", progress.Following, "lag_seconds", behind.Seconds(), "changes", rows)
			shown, lag.rows, lag.shown = time.Now(), rows, true
		}
	}
}

// lagMeter takes the lag as the age of the oldest head that the target has not reached.
type lagMeter struct {
	heads []sdk.StreamHead
	// reached is set once the target has reached any head.
	reached, shown bool
	rows           int64
}

func (m *lagMeter) measure(head sdk.StreamHead, applied sdk.Position, lastCommit int64) time.Duration {
	const mostHeads = 1000
	if len(m.heads) < mostHeads {
		m.heads = append(m.heads, head)
	}
	for len(m.heads) > 0 && m.heads[0].Position.Order <= applied.Order {
		m.heads, m.reached = m.heads[1:], true
	}
	switch {
	case len(m.heads) == 0:
		return 0
	case !m.reached && lastCommit > 0: // the backlog is older than any head
		return time.Duration(max(head.Time-lastCommit, 0)) * time.Millisecond
	}
	return time.Duration(head.Time-m.heads[0].Time) * time.Millisecond
}
