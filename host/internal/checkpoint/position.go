package checkpoint

import (
	"context"
	"time"

	"github.com/caisson-dts/caisson/host/internal/task"
	"github.com/caisson-dts/caisson/sdk"
)

const noteMemo = "memo"

// Position returns where the stream stopped, with no Order, and the connector's memo for that place.
func (s *Store) Position() (sdk.Position, string) {
	return sdk.Position{Text: s.get(typePosition, positionKey)}, s.Note(noteMemo)
}

func positionEntries(at sdk.Position, memo string) []sdk.StateEntry {
	entries := []sdk.StateEntry{{Type: typePosition, Key: positionKey, Data: at.Text}}
	if memo != "" {
		entries = append(entries, sdk.StateEntry{Type: typeNote, Key: noteMemo, Data: memo})
	}
	return entries
}

// SavePosition saves a position by itself. An empty memo leaves the last one.
func (s *Store) SavePosition(ctx context.Context, at sdk.Position, memo string) error {
	return s.save(ctx, positionEntries(at, memo)...)
}

// WithRows returns what the target is to commit with the rows up to a position, if anything.
func (s *Store) WithRows(at sdk.Position, memo string) *sdk.StateChange {
	if !s.inTarget() {
		return nil
	}
	return new(s.change(positionEntries(at, memo)))
}

// Committed is told that the target holds the rows up to a position. It reports whether a later
// run would start from there, so that the source may be told.
func (s *Store) Committed(ctx context.Context, at sdk.Position, memo string) (saved bool, err error) {
	entries, resume := positionEntries(at, memo), s.Task.Resume
	s.mu.Lock()
	defer s.mu.Unlock()
	if resume.Type == task.ResumeFromDB {
		if err := s.keeper.SaveState(ctx, s.change(entries)); err != nil {
			return false, err
		}
	}
	s.remember(entries)
	if resume.Type == task.ResumeFromLog { // all that is not logged would be applied again
		resume.Interval = min(resume.Interval, time.Second)
	}
	if time.Since(s.loggedAt) < resume.Interval {
		return resume.Type != task.ResumeFromLog, nil
	}
	return true, s.flush()
}
