// Package checkpoint keeps a task's progress, and keeps two runs of it from both writing.
//
// The invariant: whatever is saved here, the target holds. A position is saved with or after its
// rows, a chunk is marked after its last batch, and the source is acknowledged after that.
package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/caisson-dts/caisson/host/internal/plugin"
	"github.com/caisson-dts/caisson/host/internal/session"
	"github.com/caisson-dts/caisson/host/internal/task"
	"github.com/caisson-dts/caisson/sdk"
)

// The types of entry. The first three are ape-dts's.
const (
	typeDoing    = "SnapshotDoing"
	typeFinished = "SnapshotFinished"
	typePosition = "CdcDoing"
	typeNote     = "CaissonTask"
	positionKey  = "default_key"
)

type entryKey struct{ kind, key string }

// Store is a task's progress. It outlives its connections, and is safe for concurrent use.
type Store struct {
	*session.Session
	ref  sdk.StateRef
	logs logs

	mu      sync.Mutex
	entries map[entryKey]string
	loaded  bool
	// guard holds the run's lock in the target, and keeper the table. They may be one, or nil.
	guard, keeper *plugin.Instance
	elsewhere     *plugin.Binding
	// unlogged are entries that the target holds and position.log does not yet.
	unlogged map[entryKey]string
	loggedAt time.Time
	warned   sync.Once
}

// New returns a store that has read nothing yet.
func New(s *session.Session) *Store {
	return &Store{
		Session: s, ref: sdk.StateRef{Table: s.Task.Resume.Table, Task: s.Task.ID}, logs: logs{s.Task.Runtime.LogDir, s.Task.ID},
		entries: map[entryKey]string{}, unlogged: map[entryKey]string{},
	}
}

// Lasts reports whether a later run will find what is saved.
func (s *Store) Lasts() bool { return s.Task.Resume.Type != task.ResumeNever }

// inTarget reports whether positions commit with their rows.
func (s *Store) inTarget() bool { return s.Task.Resume.Type == task.ResumeFromTarget }

// Connect opens the store's own connections. target is nil for a task that has none, and may be
// left with no instance until Lock.
func (s *Store) Connect(ctx context.Context, target *session.End) (err error) {
	kind, keeps := s.Task.Resume.Type, target != nil && target.Has(sdk.RoleState)
	if kind == task.ResumeFromTarget && !keeps {
		return sdk.Errorf(sdk.CodeConfig, "%s: this target cannot keep a task's progress; set [resumer] resume_type to from_log, from_db or dummy", s.Task.File)
	}
	if keeps && (s.Lasts() || s.Task.Job.Follows()) {
		if s.guard, err = target.Take(ctx); err != nil {
			return err
		}
	}
	switch kind {
	case task.ResumeFromTarget:
		s.keeper = s.guard
	case task.ResumeFromDB:
		if s.elsewhere, err = s.Keeper(ctx); err != nil {
			return err
		}
		s.keeper, err = s.elsewhere.Open(ctx)
		return err
	default:
	}
	return nil
}

// Inspect returns what a task has saved, with no lock and no source. For one that does not resume,
// that is what its last run logged.
func Inspect(ctx context.Context, of *session.Session) (s *Store, err error) {
	s = New(of)
	defer s.Disconnect()
	if kind := s.Task.Resume.Type; kind == task.ResumeNever || kind == task.ResumeFromLog {
		entries, err := readLogs(s.Session)
		s.remember(entries)
		return s, err
	}
	if s.elsewhere, err = s.Keeper(ctx); err != nil {
		return nil, err
	}
	if s.keeper, err = s.elsewhere.Open(ctx); err != nil {
		return nil, err
	}
	return s, s.Load(ctx)
}

// Disconnect closes the connections, and so gives up the lock.
func (s *Store) Disconnect() {
	for _, in := range slices.Compact([]*plugin.Instance{s.guard, s.keeper}) {
		if in != nil {
			_ = in.Close() // every change has been committed or reported
		}
	}
	if s.elsewhere != nil {
		s.elsewhere.Close()
	}
	s.guard, s.keeper, s.elsewhere = nil, nil, nil
}

// Load reads what was saved. Logs are read once, as only this process writes them.
func (s *Store) Load(ctx context.Context) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var entries []sdk.StateEntry
	switch {
	case s.keeper != nil:
		entries, err = s.keeper.LoadState(ctx, s.ref)
		clear(s.entries)
	case s.Task.Resume.Type == task.ResumeFromLog && !s.loaded:
		entries, err = readLogs(s.Session)
	}
	for _, e := range entries {
		if key := (entryKey{e.Type, e.Key}); e.Data == "" {
			delete(s.entries, key)
		} else {
			s.entries[key] = e.Data
		}
	}
	s.loaded = err == nil
	return err
}

// Reset forgets everything.
func (s *Store) Reset(ctx context.Context) error {
	s.mu.Lock()
	var all []sdk.StateEntry
	for key := range s.entries {
		all = append(all, sdk.StateEntry{Type: key.kind, Key: key.key})
	}
	s.mu.Unlock()
	return errors.Join(s.save(ctx, all...), s.forgetFindings(ctx))
}

func (s *Store) change(entries []sdk.StateEntry) sdk.StateChange {
	change := sdk.StateChange{StateRef: s.ref}
	for _, e := range entries {
		if e.Data == "" {
			change.Remove = append(change.Remove, e)
		} else {
			change.Put = append(change.Put, e)
		}
	}
	return change
}

// save stores entries at once. One with no data is removed.
func (s *Store) save(ctx context.Context, entries ...sdk.StateEntry) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.keeper != nil && len(entries) > 0 {
		if err := s.keeper.SaveState(ctx, s.change(entries)); err != nil {
			return fmt.Errorf("save the task's progress in %s: %w", s.ref.Table, err)
		}
	}
	s.remember(entries)
	return s.flush()
}

func (s *Store) remember(entries []sdk.StateEntry) {
	for _, e := range entries {
		key := entryKey{e.Type, e.Key}
		if s.entries[key], s.unlogged[key] = e.Data, e.Data; e.Data == "" {
			delete(s.entries, key)
		}
	}
}

func (s *Store) flush() error {
	var entries []sdk.StateEntry
	for _, key := range slices.SortedFunc(maps.Keys(s.unlogged), compareKeys) {
		entries = append(entries, sdk.StateEntry{Type: key.kind, Key: key.key, Data: s.unlogged[key]})
	}
	clear(s.unlogged)
	s.loggedAt = time.Now()
	return s.tolerate(s.logs.write(entries, s.Task.Resume.Type == task.ResumeFromLog))
}

// tolerate makes a warning of a failure to write logs that nothing resumes from.
func (s *Store) tolerate(err error) error {
	if err == nil || s.Task.Resume.Type == task.ResumeFromLog {
		return err
	}
	s.warned.Do(func() { s.Log.Warn(err.Error()) })
	return nil
}

// Flush writes the lines that position.log still lacks.
func (s *Store) Flush() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.flush()
}

// Finish writes the last line of finished.log.
func (s *Store) Finish() error {
	return s.tolerate(s.logs.append(finishedLog, stamp()+" | task finished\n", false))
}

func (s *Store) get(kind, key string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.entries[entryKey{kind, key}]
}

// Note returns a fact that was saved under a name, or "".
func (s *Store) Note(name string) string { return s.get(typeNote, name) }

// SetNote saves a fact.
func (s *Store) SetNote(ctx context.Context, name, text string) error {
	if s.Note(name) == text {
		return nil
	}
	return s.save(ctx, sdk.StateEntry{Type: typeNote, Key: name, Data: text})
}

// FreshNote reads a fact that another process may have saved.
func (s *Store) FreshNote(ctx context.Context, name string) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.keeper == nil {
		return "", nil
	}
	entries, err := s.keeper.LoadState(ctx, s.requestRef())
	if at := slices.IndexFunc(entries, func(e sdk.StateEntry) bool { return e.Key == name }); at >= 0 {
		return entries[at].Data, err
	}
	return "", err
}

// Tell saves a fact for another process to find with FreshNote.
func (s *Store) Tell(ctx context.Context, name, text string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.keeper == nil {
		return nil
	}
	change := s.change([]sdk.StateEntry{{Type: typeNote, Key: name, Data: text}})
	change.StateRef = s.requestRef()
	return s.keeper.SaveState(ctx, change)
}

// requestRef keeps what is polled apart from the progress, which can be large.
func (s *Store) requestRef() sdk.StateRef {
	return sdk.StateRef{Table: s.ref.Table, Task: s.ref.Task + "/requests"}
}
