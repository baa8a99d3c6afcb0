package watch

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/caisson-dts/caisson/sdk"
)

// Interval is how often a board should be sampled.
const Interval = 20 * time.Millisecond

// Sampler adds up the time that each instance spends in its current call.
type Sampler struct {
	board *Board
	// totals has the time of each label, in all its calls.
	totals map[string]time.Duration
	calls  [maxSlots]uint32
	spent  [maxSlots]time.Duration
}

// NewSampler watches a board.
func NewSampler(board *Board) *Sampler {
	return &Sampler{board: board, totals: map[string]time.Duration{}}
}

// Busiest returns the label that has run for longest in all, or else any that has been seen.
func (s *Sampler) Busiest() (label string) {
	for _, name := range slices.Sorted(maps.Keys(s.totals)) {
		if label == "" || s.totals[name] > s.totals[label] {
			label = name
		}
	}
	return label
}

// Sample charges elapsed to every running instance. It returns the label of the one that has
// been running for longest, if any, and an error if that one is over the limit.
func (s *Sampler) Sample(elapsed, limit time.Duration) (busiest string, err error) {
	// A long gap means that the machine slept or the job was stopped, which is no plugin's fault.
	elapsed = min(elapsed, 10*Interval)
	longest := time.Duration(-1)
	for i := range s.board.slots {
		slot := &s.board.slots[i]
		if !slot.running.Load() {
			if len(s.totals) == 0 && slot.taken.Load() {
				s.totals[slot.name()] = 0
			}
			continue
		}
		s.totals[slot.name()] += elapsed
		if call := slot.call.Load(); call != s.calls[i] {
			s.calls[i], s.spent[i] = call, 0
		} else if slot.long.Load() {
			s.spent[i] += elapsed / longCall
		} else {
			s.spent[i] += elapsed
		}
		if s.spent[i] > longest {
			longest, busiest = s.spent[i], slot.name()
		}
	}
	if longest > limit {
		err = sdk.Errorf(sdk.CodeLimit, "%s ran for over %s in one call and was stopped; look for an endless loop, or raise [limits] call_timeout_secs", busiest, limit)
	}
	return busiest, err
}

// Enforce returns a context that ends when a call on the board takes longer than limit.
// It is for a process whose plugins can be interrupted.
func Enforce(parent context.Context, board *Board, limit time.Duration) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(parent)
	go func() {
		sampler, ticker, last := NewSampler(board), time.NewTicker(Interval), time.Now()
		defer ticker.Stop()
		for {
			select {
			case <-ctx.Done():
				return
			case now := <-ticker.C:
				if _, err := sampler.Sample(now.Sub(last), limit); err != nil {
					cancel(err)
				}
				last = now
			}
		}
	}()
	return ctx, func() { cancel(nil) }
}
