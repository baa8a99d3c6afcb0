package rowcheck

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/caisson-dts/caisson/host/internal/checklog"
	"github.com/caisson-dts/caisson/host/internal/checkpoint"
	"github.com/caisson-dts/caisson/host/internal/logging"
	"github.com/caisson-dts/caisson/sdk"
)

const (
	// mostOpen findings are kept, of mostOpenBytes. Further ones count as skipped.
	mostOpen      = 100_000
	mostOpenBytes = 256 << 20
	// The types of saved findings.
	entryRow, entryStale = "UnconsistentRow", "UnconsistentDelete"
)

// ledger is the findings of an inline check that no later change has cleared.
type ledger struct {
	store     *checkpoint.Store
	open      map[string]*openFinding
	openBytes int
	// unsaved has the entries to put, and with no data those to remove.
	unsaved map[[2]string]sdk.StateEntry
	counts  map[checklog.Location]*checklog.Counts
	places  map[sdk.TableName]checklog.Location
	summary *checklog.Summary
	// doubtful is set once a change may have left rows otherwise than the log says, as a cascade does.
	doubtful bool
	restored bool
	loggedAt time.Time
}

type openFinding struct {
	*finding
	since time.Time
	size  int
}

func newLedger(store *checkpoint.Store) ledger {
	return ledger{
		store: store, open: map[string]*openFinding{}, unsaved: map[[2]string]sdk.StateEntry{},
		counts: map[checklog.Location]*checklog.Counts{}, places: map[sdk.TableName]checklog.Location{}, summary: checklog.NewSummary(),
	}
}

func (l *ledger) count(u *unit) *checklog.Counts {
	if _, known := l.places[u.shape.Table]; !known {
		l.places[u.shape.Table], l.counts[u.at] = u.at, new(checklog.Counts)
	}
	return l.counts[l.places[u.shape.Table]]
}

// nameOf is the same for all findings of one row, in every run.
func nameOf(f *finding) string {
	r := f.either()
	var parts []string
	for _, at := range r.identityColumns() {
		data := r.cells[at].Data
		if r.laid.Columns[at].Padded {
			data = bytes.TrimRight(data, " ")
		}
		parts = append(parts, fmt.Sprintf("%q=%q", r.sourceName(at), data))
	}
	slices.Sort(parts)
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, r.shape.Table, parts)))
}

func entryOf(f *finding, name string) sdk.StateEntry {
	if f.stale {
		return sdk.StateEntry{Type: entryStale, Key: name}
	}
	return sdk.StateEntry{Type: entryRow, Key: name}
}

func (l *ledger) remember(f *finding) {
	name, size := nameOf(f), len(f.encode())
	if len(l.open) >= mostOpen || l.openBytes+size > mostOpenBytes {
		l.count(f.either().unit).Skip++
		return
	}
	entry, rec := entryOf(f, name), f.record(false)
	rec.Diff = nil
	text, _ := json.Marshal(rec) // it holds only strings
	entry.Data = string(text)
	l.open[name], l.unsaved[[2]string{entry.Type, name}], l.openBytes = &openFinding{f, time.Now(), size}, entry, l.openBytes+size
}

func (l *ledger) forget(of *finding) {
	if len(l.open) == 0 {
		return
	}
	if name := nameOf(of); l.open[name] != nil {
		entry := entryOf(l.open[name].finding, name)
		l.unsaved[[2]string{entry.Type, name}], l.openBytes = entry, l.openBytes-l.open[name].size
		delete(l.open, name)
	}
}

func (l *ledger) forgetTable(name sdk.TableName) {
	for _, f := range l.open {
		if f.either().shape.Table == name {
			l.forget(f.finding)
		}
	}
}

func (l *ledger) save(ctx context.Context) error {
	err := l.store.SaveFindings(ctx, slices.Collect(maps.Values(l.unsaved)))
	if err == nil {
		clear(l.unsaved)
	}
	return err
}

// each visits the newest first, so that a cap keeps those.
func (l *ledger) each(visit func(*finding) error) error {
	for _, f := range slices.SortedFunc(maps.Values(l.open), func(a, b *openFinding) int { return b.since.Compare(a.since) }) {
		if err := visit(f.finding); err != nil {
			return err
		}
	}
	return nil
}

// restore holds the findings that earlier runs saved against the source.
func (in *Inline) restore(ctx context.Context) error {
	if in.restored {
		return nil
	}
	saved, err := in.store.LoadFindings(ctx)
	if err != nil {
		return err
	}
	err = in.recheck(ctx, in.remember, func(visit func(*record) error) error {
		for _, entry := range saved {
			rec := &record{gone: entry.Type == entryStale}
			if json.Unmarshal([]byte(entry.Data), rec) != nil {
				return sdk.Errorf(sdk.CodeData, "a saved finding of the check is not readable; start again with --init")
			}
			in.unsaved[[2]string{entry.Type, entry.Key}] = sdk.StateEntry{Type: entry.Type, Key: entry.Key}
			if err := visit(rec); err != nil {
				return err
			}
		}
		return nil
	})
	if in.restored = err == nil; err != nil {
		return err
	}
	return in.save(ctx)
}

// recheck compares some rows on both sides, and hands over what still differs.
func (in *Inline) recheck(ctx context.Context, keep func(*finding), only lines) error {
	result, err := compare(ctx, in.Session, only, nil)
	if err != nil {
		return err
	}
	defer result.Close()
	adopted := map[*view]*view{}
	return result.findings.Each(func(_, value []byte) error {
		f := result.decodeFinding(slices.Clone(value))
		f.stale = f.want == nil
		for _, r := range []*row{f.want, f.have} {
			if r != nil && adopted[r.view] == nil {
				adopted[r.view] = in.adopt(r.view)
			}
			if r != nil {
				r.view = adopted[r.view]
			}
		}
		keep(f)
		return nil
	})
}

// Tend rewrites the logs when that is due. It must not come within a transaction.
func (in *Inline) Tend(ctx context.Context) error {
	if in == nil || time.Since(in.loggedAt) < in.Task.Check.LogInterval {
		return nil
	}
	return in.writeLogs(ctx)
}

// confirm drops the findings where the target has just what the source has now.
func (in *Inline) confirm(ctx context.Context) error {
	if !in.doubtful || len(in.open) == 0 {
		in.doubtful = false
		return nil
	}
	still := map[string]bool{}
	err := in.recheck(ctx, func(f *finding) { still[nameOf(f)] = true }, func(visit func(*record) error) error {
		return in.each(func(f *finding) error { return visit(f.record(false)) })
	})
	if in.doubtful = false; err != nil {
		return err
	}
	for name, f := range in.open {
		if !still[name] {
			in.forget(f.finding)
		}
	}
	return in.save(ctx)
}

func (in *Inline) writeLogs(ctx context.Context) error {
	failure := in.confirm(ctx)
	cfg := in.Task.Check
	logs, err := checklog.Open(cfg, in.Stdout)
	if err != nil {
		return err
	}
	summary := checklog.NewSummary()
	summary.Start = in.summary.Start
	summary.CountRows(cfg.SamplePercent%100, cfg.ShapedBy)
	for at, counts := range in.counts {
		summary.Add(&at, *counts)
	}
	failure = cmp.Or(failure, logFindings(in.each, cfg.FullRows, logs, summary, func(*record) {}))
	if cfg.ReviseSQL && len(in.open) > 0 && failure == nil {
		failure = logRepairs(ctx, cfg, &in.codec, in.each, in.target, logs)
	}
	in.Progress.Findings.Store(summary.Findings())
	if summary.Findings() != in.summary.Findings() {
		in.Log.Warn(fmt.Sprintf("the check of changes has %s; logs are in %s", logging.Count(summary.Findings(), "open finding"), cfg.Dir))
	}
	in.summary, in.loggedAt = summary, time.Now()
	return logs.Finish(summary, failure)
}

// Verdict is for the end of a run. It is an error if changes were skipped.
func (in *Inline) Verdict() (differs bool, err error) {
	if in == nil {
		return false, nil
	}
	if !in.restored {
		return false, sdk.Errorf(sdk.CodeUnsupported, "the run ended before the check of changes had read its saved findings, so there is no verdict; run it again")
	}
	c := in.summary.Counts
	in.Log.Info(fmt.Sprintf("changes: %d rows checked, %d missing, %d different, %d skipped; logs are in %s", c.Checked, c.Miss, c.Diff, c.Skip, in.Task.Check.Dir))
	if c.Skip > 0 && !c.Differs() {
		err = sdk.Errorf(sdk.CodeUnsupported, "%s applied and could not be checked; run a whole row check", logging.Count(c.Skip, "change")+" were")
	}
	return c.Differs(), err
}
