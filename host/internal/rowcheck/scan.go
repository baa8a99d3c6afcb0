package rowcheck

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/caisson-dts/caisson/host/internal/convert"
	"github.com/caisson-dts/caisson/host/internal/plugin"
	"github.com/caisson-dts/caisson/host/internal/selection"
	"github.com/caisson-dts/caisson/host/internal/session"
	"github.com/caisson-dts/caisson/sdk"
	"github.com/caisson-dts/caisson/sdk/abi"
)

// A batch stays within the processor's cache, and leaves a script milliseconds for each row.
var bounds = abi.BatchBounds{MaxRows: 10_000, MaxBytes: 512 << 10}

// piece is a chunk, or the rows of it that have some keys.
type piece struct {
	*feed
	chunk string
	// key has the places of the key's columns in the feed's shape.
	key  []int
	page []keyed
}

// keyed is a key as it pairs rows, and as a query takes it.
type keyed struct {
	name   string
	values [][]byte
}

// reader reads batches under the target's names.
type reader struct {
	*plugin.Instance
	throttle *session.Throttle
	// routes is nil for the target.
	routes *selection.Selection
	buf    []byte
	batch  sdk.Batch
}

func (r *round) newReader(s side, in *plugin.Instance) *reader {
	if r.throttles[s] == nil {
		r.throttles[s] = session.NewThrottle(r.endpoint(s))
	}
	out := &reader{Instance: in, throttle: r.throttles[s]}
	if s == source {
		out.routes = r.ends.Selection
	}
	return out
}

func (r *reader) read(ctx context.Context, p piece, visit func([]byte) error) error {
	req := sdk.ReadRequest{Selection: p.Selection, Shape: p.Shape, Chunk: p.chunk}
	for _, k := range p.page {
		req.Shape.Key, req.Keys = p.key, append(req.Keys, k.values)
	}
	err := r.StartRead(ctx, req)
	for done := false; err == nil && !done; {
		if r.buf, done, err = r.NextRows(ctx, r.throttle.Narrow(bounds), r.buf[:0], &r.batch); err != nil {
			break
		}
		count := r.batch.Len()
		p.meter.Add(count)
		if r.routes != nil {
			if r.buf, err = r.routes.Relabel(r.buf, &r.batch); err != nil {
				return err
			}
		}
		if err := cmp.Or(r.throttle.Wait(ctx, count, len(r.buf)), visit(r.buf)); err != nil {
			return err
		}
	}
	if err != nil {
		return fmt.Errorf("read %s: %w", p.Table, err)
	}
	if p.meter != nil && p.unread.Add(-1) == 0 {
		p.meter.Finish()
	}
	return nil
}

// taker is given each row: its key, and its cells as they came and as they are compared.
type taker func(v *view, key []byte, cells, spelled []sdk.Cell) error

// scanner takes one goroutine's batches apart.
type scanner struct {
	*round
	side      side
	wants     func(*unit) bool
	take      taker
	converter *convert.Converter
	speller   *plugin.Instance
	seen      map[*sdk.Shape]*view
	// only, unless nil, has the keys that were asked for.
	only           map[string]bool
	batch, spelled sdk.Batch
	buf, key       []byte
}

func (r *round) newScanner(s side, wants func(*unit) bool, take taker) *scanner {
	sc := &scanner{round: r, side: s, wants: wants, take: take, seen: map[*sdk.Shape]*view{}}
	if s == source {
		sc.converter = convert.New(r.Task, r.ends)
	}
	return sc
}

func (sc *scanner) close() {
	if sc.speller != nil {
		_ = sc.speller.Close() // it holds nothing
	}
}

// scan reads both sides of some units at once. Each goroutine gets a taker of its own.
func (r *round) scan(ctx context.Context, wants func(*unit) bool, newTaker func(side) taker) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, s := range []side{source, target} {
		if s == source && r.spool != nil {
			sc := r.newScanner(s, wants, newTaker(s))
			group.Go(func() error {
				defer sc.close()
				return r.spool.Each(func(_, batch []byte) error { return cmp.Or(context.Cause(ctx), sc.feed(ctx, batch)) })
			})
			continue
		}
		pieces := r.pieces(s, wants)
		for _, in := range r.readers[s] {
			sc, from := r.newScanner(s, wants, newTaker(s)), r.newReader(s, in)
			group.Go(func() error { return sc.readPieces(ctx, from, pieces) })
		}
	}
	return group.Wait()
}

func (r *round) pieces(s side, wants func(*unit) bool) <-chan piece {
	var all []piece
	for _, u := range r.units {
		feeds := u.feeds
		if s == target {
			feeds = []*feed{&u.target}
		}
		for _, f := range feeds {
			for _, chunk := range f.Chunks {
				if wants(u) {
					all = append(all, r.focus.narrow(u, piece{feed: f, chunk: chunk})...)
				}
			}
		}
	}
	queue := make(chan piece, len(all))
	for _, p := range all {
		queue <- p
	}
	close(queue)
	return queue
}

func (sc *scanner) readPieces(ctx context.Context, from *reader, pieces <-chan piece) error {
	defer sc.close()
	for p := range pieces {
		if sc.only = nil; p.page != nil {
			sc.only = map[string]bool{}
			for _, k := range p.page {
				sc.only[k.name] = true
			}
		}
		if err := from.read(ctx, p, func(batch []byte) error { return sc.feed(ctx, batch) }); err != nil {
			return err
		}
	}
	return nil
}

func (r *round) targetColumns(_ context.Context, name sdk.TableName) ([]sdk.Column, error) {
	return r.byName[name].target.Shape.Columns, nil
}

func (sc *scanner) feed(ctx context.Context, buf []byte) (err error) {
	if buf, err = sc.converter.Apply(ctx, buf, sc.targetColumns); err != nil {
		return err
	}
	if err := sc.batch.Reset(buf); err != nil {
		return err
	}
	spells, err := sc.viewShapes()
	if err == nil && spells {
		err = sc.spell(ctx, buf)
	}
	var shape *sdk.Shape
	var v *view
	for err == nil && sc.batch.Next() {
		row := sc.batch.Row()
		if row.Shape != shape {
			shape, v = row.Shape, sc.seen[row.Shape]
		}
		spelled := row.After
		if spells {
			if !sc.spelled.Next() || len(sc.spelled.Row().After) != len(row.Shape.Columns) {
				return sdk.Errorf(sdk.CodeInternal, "plugin rowcheck did not spell each row of %s", shape.Table)
			}
			spelled = sc.spelled.Row().After
		}
		if v == nil || row.Op == sdk.Delete {
			continue
		}
		if sc.key = v.appendKey(sc.key[:0], spelled); sc.only == nil || sc.only[string(sc.key)] {
			err = sc.take(v, sc.key, row.After, spelled)
		}
	}
	return err
}

// viewShapes reports whether the batch needs spelling.
func (sc *scanner) viewShapes() (spells bool, err error) {
	if len(sc.seen) > 4096 {
		clear(sc.seen)
	}
	for _, shape := range sc.batch.Shapes() {
		u := sc.byName[shape.Table]
		if u == nil {
			return false, sdk.Errorf(sdk.CodeInternal, "rows came from %s, which was not asked for", shape.Table)
		}
		if sc.wants(u) && u.offers+int64(len(u.target.Chunks)) > 0 {
			if sc.seen[shape] == nil {
				sc.seen[shape] = sc.view(u, shape)
			}
			spells = spells || u.spelled
		}
	}
	return spells, nil
}

func (sc *scanner) spell(ctx context.Context, buf []byte) (err error) {
	if sc.speller == nil {
		if sc.speller, err = sc.Helper(ctx, "rowcheck", sdk.RoleSpellRows, plugin.Use{Label: "checker rowcheck"}); err != nil {
			return err
		}
	}
	req := sdk.SpellRequest{Target: sc.side == target}
	for _, shape := range sc.batch.Shapes() {
		u := sc.byName[shape.Table]
		other := [...]*sdk.Shape{&u.shape, &u.typical}[sc.side]
		against := sdk.Shape{Engine: other.Engine, Columns: slices.Clone(shape.Columns)}
		for i := range against.Columns {
			if at := convert.Find(u.shape.Columns, shape.Columns[i].Name); at >= 0 {
				against.Columns[i] = other.Columns[at]
			}
			if sc.spool != nil { // a script may assign any spelling, even to a column of the same type
				against.Columns[i].Native = ""
			}
		}
		req.Against = append(req.Against, against)
	}
	sc.buf, err = sc.speller.SpellRows(ctx, req, buf, sc.buf[:0], &sc.spelled)
	return err
}
