// Package rowcheck compares the target's rows with the source's.
//
// Neither side's order is trusted, since collations differ. Each row's key puts it in one of many
// buckets, and a keyed digest of the row is added to that bucket for the source, and taken from it
// for the target. If all buckets end at zero, the tables are equal. Otherwise the same snapshots are
// read again, and the rows of the other buckets are sorted on disk, paired, and given to the checkers.
package rowcheck

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"

	"github.com/caisson-dts/caisson/host/internal/checklog"
	"github.com/caisson-dts/caisson/host/internal/logging"
	"github.com/caisson-dts/caisson/host/internal/plugin"
	"github.com/caisson-dts/caisson/host/internal/session"
	"github.com/caisson-dts/caisson/host/internal/shard"
	"github.com/caisson-dts/caisson/host/internal/spill"
	"github.com/caisson-dts/caisson/sdk"
)

type side int

const (
	source side = iota
	target
)

// round is one comparison, on one snapshot of each side.
type round struct {
	*session.Session
	*codec
	ends    *session.Ends
	readers [2][]*plugin.Instance
	judge   *judge
	units   []*unit
	byName  map[sdk.TableName]*unit
	// spool has the source's batches as the transforms gave them. It is nil for a task with none.
	spool *spill.Sorter
	// focus is nil unless only some rows are compared.
	focus *focus
	// secret keys the digests, so that no data can be made to collide.
	secret [32]byte
	dirty  [buckets]bool

	// shard is nil unless other processes take part. ranges are this one's, of the tables that they share.
	shard  *shard.Round
	ranges [2]map[sdk.TableName][]string

	throttles    [2]*session.Throttle
	targetTables map[sdk.TableName]bool
	// stray is a line in focus whose table is gone.
	stray *record
}

// Result is what a check found. It holds connections and files until it is closed.
type Result struct {
	*round
	findings spill.Sorter
	// counted are the units of the first round, which saw every row.
	counted []*unit
	sample  int
}

// Close may be called on nil.
func (r *Result) Close() {
	if r != nil {
		r.disconnect()
		r.findings.Close()
	}
}

func (r *round) disconnect() {
	r.closeReaders()
	if r.judge.close(); r.ends != nil {
		r.ends.Close()
		r.ends = nil
	}
}

func (r *round) closeReaders() {
	for at, readers := range r.readers {
		for _, reader := range readers {
			_ = reader.Close() // it only read
		}
		r.readers[at] = nil
	}
}

// Check compares every selected row, or with a round those of one shard, and reports.
func Check(ctx context.Context, s *session.Session, of *shard.Round, logs *checklog.Logs, summary *checklog.Summary) error {
	result, err := compareUntilSame(ctx, s, nil, of)
	if err != nil {
		return err
	}
	defer result.Close()
	return result.Report(ctx, logs, summary)
}

// compareUntilSame reads the rows that differ again, on both sides, as often as the task allows.
func compareUntilSame(ctx context.Context, s *session.Session, only lines, of *shard.Round) (*Result, error) {
	result, err := compare(ctx, s, only, of)
	if err != nil {
		return nil, err
	}
	if result.stray != nil {
		result.Close()
		return nil, sdk.Errorf(sdk.CodeData, "the check logs have lines about %s.%s, and this task sends no such table to %s; give the URLs and routes that the check had, or run the whole check again",
			result.stray.Schema, result.stray.Table, result.stray.target())
	}
	left := s.Task.Check.Rechecks
	// A row that has left a condition's range in the target looks missing until it is read by key.
	if left == 0 && slices.ContainsFunc(result.units, func(u *unit) bool { return u.target.Where != "" }) {
		left = 1
	}
	for ; left > 0 && result.findings.Len() > 0; left-- {
		s.Log.Info(fmt.Sprintf("%s; reading those rows again in %s", logging.Count(result.findings.Len(), "difference"), s.Task.Check.RecheckInterval))
		result.disconnect()
		earlier := result
		if err = session.Sleep(ctx, s.Task.Check.RecheckInterval); err == nil {
			result, err = compare(ctx, s, earlier.lines, nil)
		}
		if earlier.Close(); err != nil {
			return nil, err
		}
		result.counted, result.sample = earlier.counted, earlier.sample
	}
	return result, nil
}

// compare holds one round: on every row, or else on those that some lines name.
func compare(ctx context.Context, s *session.Session, only lines, of *shard.Round) (_ *Result, err error) {
	r := &Result{round: &round{Session: s, shard: of, codec: new(codec), judge: &judge{Session: s}, byName: map[sdk.TableName]*unit{}}}
	_, _ = rand.Read(r.secret[:]) // it cannot fail
	defer func() {
		if r.closeReaders(); r.spool != nil {
			r.spool.Close()
		}
		if err != nil {
			r.Close()
		}
	}()
	if only != nil {
		if r.focus, err = newFocus(only); err != nil || len(r.focus.tables) == 0 {
			return r, err
		}
	} else if s.Task.Check.SamplePercent < 100 {
		r.sample = s.Task.Check.SamplePercent
	}
	if err := r.plan(ctx); err != nil {
		return nil, err
	}
	r.counted = slices.Clone(r.units)
	if r.focus == nil {
		if err := r.digest(ctx); err != nil {
			return nil, err
		}
	}
	if err := r.rank(ctx); err != nil {
		return nil, err
	}
	var rows spill.Sorter
	defer rows.Close()
	if err := r.collect(ctx, &rows); err != nil {
		return nil, err
	}
	r.closeReaders()
	return r, r.match(ctx, &rows)
}

// each visits the findings, parents before the tables that refer to them.
func (r *Result) each(visit func(*finding) error) error {
	return r.findings.Each(func(_, value []byte) error { return visit(r.decodeFinding(value)) })
}

func (r *Result) lines(visit func(*record) error) error {
	return r.each(func(f *finding) error { return visit(f.record(false)) })
}
