package watch

import (
	"context"
	"time"

	"github.com/caisson-dts/caisson/sdk"
)

// Interval is how often a board should be sampled.
const Interval = 20 * time.Millisecond

// Sampler adds up the time that each instance spends in its current call.
type Sampler struct {
	board *Board
	limit time.Duration
	calls [maxSlots]uint32
	spent [maxSlots]time.Duration
}

// NewSampler watches board for calls that take longer than limit.
func NewSampler(board *Board, limit time.Duration) *Sampler {
	return &Sampler{board: board, limit: limit}
}

// Sample charges elapsed to every running instance. It returns the label of the one that has
// been running for longest, if any, and an error if that one is over the limit.
func (s *Sampler) Sample(elapsed time.Duration) (busiest string, err error) {
	// A long gap means that the machine slept or the job was stopped, which is no plugin's fault.
	elapsed = min(elapsed, 10*Interval)
	longest := time.Duration(-1)
	for i := range s.board.slots {
		slot := &s.board.slots[i]
		if !slot.running.Load() {
			continue
		}
		if call := slot.call.Load(); call != s.calls[i] {
			s.calls[i], s.spent[i] = call, 0
		} else {
			s.spent[i] += elapsed
		}
		if s.spent[i] > longest {
			longest, busiest = s.spent[i], slot.name()
		}
	}
	if longest > s.limit {
		err = sdk.Errorf(sdk.CodeLimit, "%s ran for over %s in one call and was stopped; look for an endless loop, or raise [limits] call_timeout_secs", busiest, s.limit)
	}
	return busiest, err
}

// Enforce returns a context that ends when a call on the board takes longer than limit.
// It is for a process whose plugins can be interrupted.
func Enforce(parent context.Context, board *Board, limit time.Duration) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(parent)
	go func() {
		sampler, ticker, last := NewSampler(board, limit), time.NewTicker(Interval), time.Now()
		defer ticker.Stop()
		for {
			select {
			case <-ctx.Done():
				return
			case now := <-ticker.C:
				if _, err := sampler.Sample(now.Sub(last)); err != nil {
					cancel(err)
				}
				last = now
			}
		}
	}()
	return ctx, func() { cancel(nil) }
}
