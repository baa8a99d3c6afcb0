// Package shard lets independent processes share one copy or one row check.
//
// They meet only in the table of progress. The first to come starts a round, the first to have planned
// saves who takes what, and each saves its result when it has finished. All three happen under one
// lock. A round is complete only when it has a result from every shard, and a result is taken only
// into the round whose plan it followed.
package shard

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"time"

	"github.com/caisson-dts/caisson/host/internal/plugin"
	"github.com/caisson-dts/caisson/host/internal/session"
	"github.com/caisson-dts/caisson/host/internal/task"
	"github.com/caisson-dts/caisson/sdk"
)

// Most bounds the shards of a task.
const Most = 1024

const (
	entryType = "CaissonShards"
	roundKey  = "round"
	// patience covers another shard's turn with the lock, or a dead one's.
	patience = 2 * time.Minute
)

// Standing is a round as it is saved.
type Standing struct {
	ID    string `json:"id"`
	Count int    `json:"count"`
	// Scope is what the shards must agree on.
	Scope string `json:"scope"`
	// Plan is nil until a shard has made it.
	Plan []allotment `json:"plan"`
	// Source and Target are saved with the plan.
	Source End `json:"source,omitzero"`
	Target End `json:"target,omitzero"`
	// Results are those of the shards that have finished, by their numbers.
	Results map[int]json.RawMessage `json:"-"`
}

// Missing lists the shards that have not finished.
func (s *Standing) Missing() (missing []int) {
	for i := range s.Count {
		if s.Results[i] == nil {
			missing = append(missing, i)
		}
	}
	return missing
}

// Round is one shard's part in a round.
type Round struct {
	Standing
	Index int

	session *session.Session
	ref     sdk.StateRef
	keeper  *plugin.Binding
	// holder keeps a second process from being the same shard.
	holder *plugin.Instance
}

func refOf(t *task.Task) sdk.StateRef {
	kind := "/copy-shards"
	if t.Job.OnlyChecks() {
		kind = "/check-shards"
	}
	return sdk.StateRef{Table: t.Resume.Table, Task: t.ID + kind}
}

// Folder is a shard's own within a folder of logs.
func Folder(dir string, index int) string { return filepath.Join(dir, "shard-"+strconv.Itoa(index)) }

// Inspect returns the task's round, which has no Count if there is none.
func Inspect(ctx context.Context, s *session.Session) (Standing, error) {
	keeper, err := s.Keeper(ctx)
	if err != nil {
		return Standing{}, err
	}
	defer keeper.Close()
	in, err := keeper.Open(ctx)
	if err != nil {
		return Standing{}, err
	}
	defer func() { _ = in.Close() }() // it only read
	return load(ctx, in, refOf(s.Task))
}

func load(ctx context.Context, in *plugin.Instance, ref sdk.StateRef) (Standing, error) {
	s := Standing{Results: map[int]json.RawMessage{}}
	entries, err := in.LoadState(ctx, ref)
	for _, e := range entries {
		if index, notIndex := strconv.Atoi(e.Key); notIndex == nil {
			s.Results[index] = json.RawMessage(e.Data)
		} else if e.Key == roundKey && json.Unmarshal([]byte(e.Data), &s) != nil {
			s.Scope = "unreadable" // no shard agrees with it, and --init replaces it
		}
	}
	return s, err
}

// Join enters the task's round, or starts one. With init, any earlier round is given up. It calls [Narrow].
func Join(ctx context.Context, s *session.Session, index, count int, init bool) (_ *Round, err error) {
	scope, err := scopeOf(s.Task)
	if err != nil {
		return nil, err
	}
	r := &Round{Index: index, session: s, ref: refOf(s.Task)}
	if r.keeper, err = s.Keeper(ctx); err != nil {
		return nil, fmt.Errorf("shards keep their progress in the target, or in the database of [resumer] resume_type = from_db: %w", err)
	}
	if r.holder, err = r.lock(ctx, strconv.Itoa(index)); err == nil {
		err = r.update(ctx, func(now Standing, change *sdk.StateChange) error { return r.enter(now, change, count, scope, init) })
	}
	if err != nil {
		r.Close()
		return nil, err
	}
	Narrow(s.Task, index)
	return r, nil
}

// Narrow gives a task the id, the logs and the progress of one of its shards.
func Narrow(t *task.Task, index int) {
	t.ID, t.Runtime.LogDir = fmt.Sprintf("%s/shard-%d", t.ID, index), Folder(t.Runtime.LogDir, index)
	if t.Resume.Type != task.ResumeFromDB {
		t.Resume.Type = task.ResumeFromTarget
	}
}

func (r *Round) enter(now Standing, change *sdk.StateChange, count int, scope string, init bool) error {
	t := r.session.Task
	// A check that is run again must not count the results of the last.
	if now.Scope == "" || init || t.Job.OnlyChecks() && now.Count > 0 && now.Missing() == nil {
		for index := range now.Results {
			change.Remove = append(change.Remove, entry(strconv.Itoa(index), nil))
		}
		r.Standing = Standing{ID: rand.Text(), Count: count, Scope: scope}
		return r.put(change)
	}
	if now.Count != count || now.Scope != scope {
		return sdk.Errorf(sdk.CodeConfig, "task %s was begun as %d shards with (%s), and this is one of %d with (%s); give every shard the same, or start again by giving one of them --init",
			t.ID, now.Count, now.Scope, count, scope)
	}
	r.Standing, change.Remove = now, []sdk.StateEntry{entry(strconv.Itoa(r.Index), nil)}
	return nil
}

func entry(key string, data []byte) sdk.StateEntry {
	return sdk.StateEntry{Type: entryType, Key: key, Data: string(data)}
}

func (r *Round) put(change *sdk.StateChange) error {
	data, err := json.Marshal(r.Standing)
	change.Put = append(change.Put, entry(roundKey, data))
	return err
}

// Close gives up the shard's lock.
func (r *Round) Close() {
	if r.holder != nil {
		_ = r.holder.Close() // it wrote nothing
	}
	r.keeper.Close()
}

// lock returns an instance that holds a lock until it is closed.
func (r *Round) lock(ctx context.Context, name string) (*plugin.Instance, error) {
	in, err := r.keeper.Open(ctx)
	if err != nil {
		return nil, err
	}
	for start, told := time.Now(), false; ; {
		locked, err := in.TryLock(ctx, "caisson "+r.ref.Task+" "+name)
		switch waited := time.Since(start); {
		case locked:
			return in, nil
		case err != nil:
		case waited > patience:
			err = sdk.Errorf(sdk.CodeConflict, "another process holds the lock %q of %s; stop it, and give each shard a number of its own", name, r.ref.Task)
		default:
			if waited > time.Second && !told && name != roundKey {
				r.session.Log.Info(fmt.Sprintf("another process is shard %s; waiting up to %s in case it has died", name, patience))
				told = true
			}
			err = session.Sleep(ctx, 50*time.Millisecond)
		}
		if err != nil {
			return nil, errors.Join(err, in.Close())
		}
	}
}

// update reads the round, and saves what decide adds to change, with no other shard in between.
func (r *Round) update(ctx context.Context, decide func(now Standing, change *sdk.StateChange) error) error {
	in, err := r.lock(ctx, roundKey)
	if err != nil {
		return err
	}
	defer func() { _ = in.Close() }() // the change has been committed or reported
	now, err := load(ctx, in, r.ref)
	if err != nil {
		return err
	}
	if r.ID != "" && now.ID != r.ID {
		return sdk.Errorf(sdk.CodeConflict, "another shard has started the task again, with --init; run this one again too, without it")
	}
	change := sdk.StateChange{StateRef: r.ref}
	if err := decide(now, &change); err != nil {
		return err
	}
	return in.SaveState(ctx, change)
}

// Finish saves the shard's result, which is anything that encodes as JSON. Just before, it shows
// conclude the round with that result in it.
func (r *Round) Finish(ctx context.Context, result any, conclude func(Standing) error) error {
	data, err := json.Marshal(result)
	if err != nil {
		return err
	}
	return r.update(ctx, func(now Standing, change *sdk.StateChange) error {
		now.Results[r.Index], change.Put = data, []sdk.StateEntry{entry(strconv.Itoa(r.Index), data)}
		return conclude(now)
	})
}
