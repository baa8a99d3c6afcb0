package rowcheck

import (
	"bytes"
	"cmp"
	"context"

	"github.com/caisson-dts/caisson/host/internal/spill"
	"github.com/caisson-dts/caisson/host/internal/task"
)

// mostLeft bounds the distinct rows that are kept of one key, which a transform may give to all.
const mostLeft = 1000

// matcher walks the sorted rows. Those of one key come together, and equal ones side by side.
type matcher struct {
	*Result
	group []byte
	// marked is set if the focus is on this key, and doomed if its line was of a row only in the target.
	marked, doomed bool
	// run is the equal rows at hand, on each side.
	digest []byte
	run    [2]leftover
	left   [2][]leftover
	// pending are findings and pairs that the checkers have yet to see.
	pending      []*finding
	pendingBytes int
}

// leftover is a row that one side has so many more times than the other.
type leftover struct {
	data  []byte
	count int64
}

func (r *Result) match(ctx context.Context, rows *spill.Sorter) error {
	m := &matcher{Result: r}
	err := rows.Each(func(order, data []byte) error {
		group, tail := order[:len(order)-tailLen], order[len(order)-tailLen:]
		if !bytes.Equal(group, m.group) {
			if err := m.endGroup(ctx); err != nil {
				return err
			}
			m.group, m.marked, m.doomed = append(m.group[:0], group...), r.focus == nil, false
		}
		if tail[0] != tailRow {
			m.marked, m.doomed = true, m.doomed || tail[1] != 0
			return nil
		}
		if !m.marked {
			return nil
		}
		if digest := tail[1 : tailLen-1]; !bytes.Equal(digest, m.digest) {
			m.endRun()
			m.digest = append(m.digest[:0], digest...)
		}
		run := &m.run[tail[tailLen-1]]
		if run.count++; run.count == 1 {
			run.data = bytes.Clone(data)
		}
		if len(m.left[source])+len(m.left[target]) > mostLeft {
			return m.pair(ctx)
		}
		return nil
	})
	if err == nil {
		err = m.endGroup(ctx)
	}
	if err != nil {
		return err
	}
	return m.flush(ctx)
}

func (m *matcher) endRun() {
	if m.focus != nil && m.run[source].count > 0 {
		r, _ := m.decodeRow(m.run[source].data)
		r.checked.Add(m.run[source].count)
	}
	both := min(m.run[source].count, m.run[target].count)
	for s, run := range m.run {
		if run.count -= both; run.count > 0 {
			m.left[s] = append(m.left[s], run)
		}
	}
	m.run = [2]leftover{}
}

func (m *matcher) endGroup(ctx context.Context) error {
	m.endRun()
	return m.pair(ctx)
}

// pair takes what is left of one key. A row with no counterpart is missing, or only in the target.
func (m *matcher) pair(ctx context.Context) error {
	next := func(s side) (r *row) {
		if len(m.left[s]) > 0 {
			first := &m.left[s][0]
			r, _ = m.decodeRow(first.data)
			m.pendingBytes += len(first.data)
			if first.count--; first.count == 0 {
				m.left[s] = m.left[s][1:]
			}
		}
		return r
	}
	for len(m.left[source])+len(m.left[target]) > 0 {
		f := &finding{want: next(source), have: next(target)}
		// A revision passes over a row that has left the source since it was logged.
		if f.want == nil && m.Task.Job == task.Revise && !m.doomed {
			continue
		}
		if m.pending = append(m.pending, f); len(m.pending) >= bounds.MaxRows || m.pendingBytes > 8*bounds.MaxBytes {
			if err := m.flush(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

func (m *matcher) flush(ctx context.Context) error {
	found, err := m.judge.sift(ctx, m.pending)
	for _, f := range found {
		if err := m.findings.Append(f.encode()); err != nil {
			return err
		}
	}
	m.pending, m.pendingBytes = nil, 0
	return cmp.Or(err, context.Cause(ctx))
}
