package sdk

import "context"

// CounterKeeper carries sequences and auto-increment counters from a source to a target, so that
// the target does not hand out an id again.
type CounterKeeper interface {
	// ReadCounters returns the counters of these relations.
	ReadCounters(ctx context.Context, relations []TableName) ([]Counter, error)
	// AdvanceCounters moves each counter to at least Last, and past its column's values. It never
	// moves one back, and passes over those that the target lacks.
	AdvanceCounters(ctx context.Context, counters []Counter) error
}

// Counter is what gives a column its default values, or else a free-standing sequence.
type Counter struct {
	Table TableName `json:"table"`
	// Column is empty if Table is itself a sequence.
	Column string `json:"column,omitempty"`
	// Last is the last value handed out, in decimal. It is empty if there is none, or it is unknown.
	Last string `json:"last"`
}
