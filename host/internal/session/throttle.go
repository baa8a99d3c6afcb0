package session

import (
	"context"
	"time"

	"golang.org/x/time/rate"

	"github.com/caisson-dts/caisson/host/internal/task"
	"github.com/caisson-dts/caisson/sdk/abi"
)

// Throttle holds all of an end's connections to its max_rps and max_mbps. A nil limiter is no limit.
type Throttle struct{ rows, bytes *rate.Limiter }

// NewThrottle returns the throttle of an end.
func NewThrottle(e task.Endpoint) *Throttle {
	return &Throttle{rows: limiter(e.MaxRowsPerSec), bytes: limiter(e.MaxMiBPerSec << 20)}
}

// limiter allows bursts of a tenth of a second.
func limiter(perSecond int) *rate.Limiter {
	if perSecond == 0 {
		return nil
	}
	return rate.NewLimiter(rate.Limit(perSecond), max(perSecond/10, 1))
}

// Narrow makes batches no larger than a burst.
func (t *Throttle) Narrow(bounds abi.BatchBounds) abi.BatchBounds {
	if t.rows != nil {
		bounds.MaxRows = min(bounds.MaxRows, t.rows.Burst())
	}
	if t.bytes != nil {
		bounds.MaxBytes = min(bounds.MaxBytes, t.bytes.Burst())
	}
	return bounds
}

// Wait returns when so much more may pass.
func (t *Throttle) Wait(ctx context.Context, rows, bytes int) error {
	if err := take(ctx, t.rows, rows); err != nil {
		return err
	}
	return take(ctx, t.bytes, bytes)
}

func take(ctx context.Context, from *rate.Limiter, n int) error {
	for ; from != nil && n > 0; n -= from.Burst() {
		if err := from.WaitN(ctx, min(n, from.Burst())); ctx.Err() != nil {
			return context.Cause(ctx)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// Sleep waits, unless the context ends first.
func Sleep(ctx context.Context, wait time.Duration) error {
	timer := time.NewTimer(wait)
	defer timer.Stop()
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-timer.C:
		return nil
	}
}
