package rowcheck

import (
	"context"
	"slices"

	"github.com/caisson-dts/caisson/host/internal/checkpoint"
	"github.com/caisson-dts/caisson/host/internal/convert"
	"github.com/caisson-dts/caisson/host/internal/plugin"
	"github.com/caisson-dts/caisson/host/internal/session"
	"github.com/caisson-dts/caisson/sdk"
)

// mostExpected bounds what is kept of one transaction, in bytes. The rest of it is skipped.
const mostExpected = 64 << 20

// Inline checks changes as they are applied: after each commit, it reads the rows back by their keys.
// That is before the next change can overwrite them. A nil Inline checks nothing.
type Inline struct {
	*session.Session
	codec
	ledger
	judge  *judge
	target *plugin.Instance
	tables map[sdk.TableName]*unit
	seen   map[*sdk.Shape]*view
	// expected is what the target should hold once the open transaction commits, by table and key.
	expected      map[*unit]map[string]*expectation
	expectedBytes int
	batch         sdk.Batch
}

// expectation is a row as the changes left it.
type expectation struct {
	*row
	deleted bool
	key     [][]byte
}

// NewInline returns nil unless the task checks its changes.
func NewInline(s *session.Session, store *checkpoint.Store) *Inline {
	if !s.Task.Check.Changes {
		return nil
	}
	return &Inline{Session: s, ledger: newLedger(store), judge: &judge{Session: s}}
}

// Attach starts a stretch of following, in which no table changes. The first rechecks the saved findings.
func (in *Inline) Attach(ctx context.Context, to *session.End) (err error) {
	if in == nil {
		return nil
	}
	in.tables, in.seen, in.expected, in.expectedBytes = map[sdk.TableName]*unit{}, map[*sdk.Shape]*view{}, map[*unit]map[string]*expectation{}, 0
	if in.target, err = to.Open(ctx); err != nil {
		return err
	}
	if _, err = in.judge.prepare(ctx); err == nil {
		err = in.restore(ctx)
	}
	if err != nil {
		in.judge.close()
		_ = in.target.Close() // it only read
	}
	return err
}

// Detach ends a stretch, and writes the logs.
func (in *Inline) Detach(ctx context.Context) error {
	if in == nil {
		return nil
	}
	defer in.judge.close()
	defer func() { _ = in.target.Close() }() // it only read
	return in.writeLogs(ctx)
}

// Wrote is given each batch that the target has taken, and the tables that were emptied before it.
func (in *Inline) Wrote(ctx context.Context, batch []byte, emptied []sdk.TableName) (err error) {
	if in == nil {
		return nil
	}
	for _, name := range emptied {
		delete(in.expected, in.tables[name])
		in.forgetTable(name)
	}
	if err := in.batch.Reset(batch); err != nil {
		return err
	}
	if len(in.seen) > 4096 {
		clear(in.seen)
	}
	for in.batch.Next() {
		change := in.batch.Row()
		if in.seen[change.Shape] == nil {
			if in.seen[change.Shape], err = in.viewOf(ctx, change.Shape); err != nil {
				return err
			}
		}
		in.doubtful = in.doubtful || change.Marks&(sdk.Cascades|sdk.Replayed) != 0
		in.expect(in.seen[change.Shape], change)
	}
	return nil
}

func (in *Inline) viewOf(ctx context.Context, shape *sdk.Shape) (*view, error) {
	u := in.tables[shape.Table]
	if u == nil {
		f := feed{Selection: sdk.Selection{Table: shape.Table}}
		var err error
		if f.ReadPlan, err = in.target.PlanRead(ctx, sdk.PlanRequest{Selection: f.Selection}); err != nil {
			return nil, err
		}
		u = newUnit(shape.Table, f)
		u.offer(shape, 1, func(at int) int64 { return int64(min(convert.Find(f.Shape.Columns, shape.Columns[at].Name)+1, 1)) })
		if u.settle(nil); !f.ByKey || !u.findable() {
			u.key = nil
			in.Log.Warn("the changes to " + shape.Table.String() + " are skipped by the check, as its rows cannot be looked up by a key")
		}
		in.tables[shape.Table] = u
	}
	return in.view(u, shape), nil
}

func (in *Inline) expect(v *view, change *sdk.Row) {
	var old *expectation
	if change.Op != sdk.Insert {
		if old = in.put(v, change.Before, nil); change.Op == sdk.Delete {
			return
		}
	}
	after := slices.Clone(change.After)
	for _, at := range v.key {
		if i := v.places[at]; i >= 0 && !after[i].Kind.Given() && len(change.Before) > 0 {
			after[i] = change.Before[i]
		}
	}
	if old == nil {
		old = &expectation{}
	}
	in.put(v, after, old)
}

// put expects a row, with what it does not give taken from base; or with no base, that it is gone.
// It returns what was expected of that key before.
func (in *Inline) put(v *view, cells []sdk.Cell, base *expectation) (old *expectation) {
	values, key := v.keyValues(cells), v.appendKey(nil, cells)
	if values == nil || in.expectedBytes > mostExpected {
		if base != nil || in.batch.Row().Op == sdk.Delete {
			in.count(v.unit).Skip++
		}
		delete(in.expected[v.unit], string(key))
		return nil
	}
	if !inSample(scatter(key), in.Task.Check.SamplePercent) {
		return nil
	}
	data := v.appendRow(nil, cells)
	in.expectedBytes += len(data) + 64*len(v.places)
	e := &expectation{deleted: base == nil, key: values}
	e.row, _ = in.decodeRow(data)
	if in.expected[v.unit] == nil {
		in.expected[v.unit] = map[string]*expectation{}
	}
	if old = in.expected[v.unit][string(key)]; old == nil {
		if f := in.open[nameOf(&finding{want: e.row})]; f != nil && f.want != nil && len(f.want.cells) == len(e.cells) {
			old = &expectation{row: f.want}
		}
	}
	for at := range e.cells {
		if base != nil && base.row != nil && !base.deleted && !e.cells[at].Kind.Given() {
			e.cells[at] = base.cells[at]
		}
	}
	in.expected[v.unit][string(key)] = e
	return old
}

// Committed checks the rows of the transaction that has just ended.
func (in *Inline) Committed(ctx context.Context) error {
	if in == nil {
		return nil
	}
	for u, expected := range in.expected {
		if err := in.verify(ctx, u, expected); err != nil {
			return err
		}
	}
	clear(in.expected)
	in.expectedBytes = 0
	return in.save(ctx)
}

func (in *Inline) verify(ctx context.Context, u *unit, expected map[string]*expectation) error {
	keys := make(map[string][][]byte, len(expected))
	for name, e := range expected {
		keys[name] = e.key
	}
	from := &reader{Instance: in.target, throttle: new(session.Throttle)}
	for _, p := range (piece{feed: &u.target, chunk: u.target.Chunks[0], key: u.key}).pages(keys) {
		has := map[string]*row{}
		err := from.read(ctx, p, func([]byte) error {
			var v *view
			for shape := (*sdk.Shape)(nil); from.batch.Next(); {
				found := from.batch.Row()
				if found.Shape != shape {
					shape, v = found.Shape, in.view(u, found.Shape)
				}
				has[string(v.appendKey(nil, found.After))], _ = in.decodeRow(v.appendRow(nil, found.After))
			}
			return nil
		})
		if err != nil {
			return err
		}
		var suspects []*finding
		for _, k := range p.page {
			e, have := expected[k.name], has[k.name]
			in.count(u).Checked++
			if in.forget(&finding{want: e.row}); !e.deleted {
				suspects = append(suspects, &finding{want: e.row, have: have})
			} else if have != nil {
				suspects = append(suspects, &finding{have: have, stale: true})
			}
		}
		found, err := in.judge.sift(ctx, suspects)
		for _, f := range found {
			in.remember(f)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
