package checkpoint

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/caisson-dts/caisson/sdk"
)

// LoadFindings returns what a check of changes has saved. Without a table, there is nothing.
func (s *Store) LoadFindings(ctx context.Context) ([]sdk.StateEntry, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.keeper == nil {
		return nil, nil
	}
	entries, err := s.keeper.LoadState(ctx, s.findingsRef())
	if err != nil {
		return nil, fmt.Errorf("%w; if another tool made that table, check the rows in it and drop it", err)
	}
	return entries, nil
}

// SaveFindings stores entries, and removes those that have no data.
func (s *Store) SaveFindings(ctx context.Context, entries []sdk.StateEntry) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for page := range slices.Chunk(entries, 1000) {
		change := s.change(page)
		if change.StateRef = s.findingsRef(); s.keeper != nil {
			if err := s.keeper.SaveState(ctx, change); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Store) forgetFindings(ctx context.Context) error {
	if !s.Task.Check.Changes {
		return nil
	}
	entries, err := s.LoadFindings(ctx)
	for i := range entries {
		entries[i].Data = ""
	}
	return cmp.Or(err, s.SaveFindings(ctx, entries))
}

func (s *Store) findingsRef() sdk.StateRef {
	return sdk.StateRef{Table: s.Task.Resume.Findings, Task: s.ref.Task}
}
