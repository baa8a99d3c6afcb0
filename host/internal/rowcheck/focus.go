package rowcheck

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/caisson-dts/caisson/host/internal/convert"
	"github.com/caisson-dts/caisson/host/internal/spill"
	"github.com/caisson-dts/caisson/sdk"
)

const (
	// mostKeys are looked up one by one. Past that, tables are read whole.
	mostKeys = 200_000
	pageKeys = 1000
)

// focus narrows a round to the rows that an earlier one found.
type focus struct {
	lines lines
	// tables has the target's names.
	tables map[sdk.TableName]*logged
	held   int
}

// logged is what the lines say of one table.
type logged struct {
	// key is the fewest columns that name a row.
	key []string
	// keys is nil if the table must be read whole.
	keys map[string][][]byte
}

func newFocus(of lines) (*focus, error) {
	f := &focus{lines: of, tables: map[sdk.TableName]*logged{}}
	return f, of(func(rec *record) error {
		if l := f.tables[rec.target()]; l == nil || len(rec.ID) < len(l.key) {
			f.tables[rec.target()] = &logged{key: slices.Sorted(maps.Keys(rec.ID)), keys: map[string][][]byte{}}
		}
		return nil
	})
}

// of returns nil for a unit that is not in focus, and if there is no focus.
func (f *focus) of(u *unit) *logged {
	if f == nil {
		return nil
	}
	return f.tables[u.shape.Table]
}

// narrow cuts a piece into lookups by key, if its connector can make them.
func (f *focus) narrow(u *unit, p piece) (pieces []piece) {
	l := f.of(u)
	if l == nil || l.keys == nil || !p.ByKey {
		return []piece{p}
	}
	for _, at := range u.key {
		p.key = append(p.key, convert.Find(p.routed.Columns, u.shape.Columns[at].Name))
	}
	return p.pages(l.keys)
}

func (p piece) pages(keys map[string][][]byte) (pieces []piece) {
	for names := range slices.Chunk(slices.Sorted(maps.Keys(keys)), pageKeys) {
		p.page = nil
		for _, name := range names {
			p.page = append(p.page, keyed{name, keys[name]})
		}
		pieces = append(pieces, p)
	}
	return pieces
}

// keyValues copies a row's key for a query, or returns nil if a query could not find it.
func (v *view) keyValues(cells []sdk.Cell) (values [][]byte) {
	for _, at := range v.key {
		cell := v.cell(cells, at)
		binary := v.shape.Columns[at].Type == sdk.TypeBytes
		if cell.Kind != sdk.Value && cell.Kind != sdk.Text || !binary && (!utf8.Valid(cell.Data) || bytes.IndexByte(cell.Data, 0) >= 0) {
			return nil
		}
		values = append(values, bytes.Clone(cell.Data))
	}
	return values
}

// mark puts a marker into the sort for each line, which its rows then follow. A line's key is
// spelled just as that of its row was.
func (r *round) mark(ctx context.Context, rows *spill.Sorter) error {
	var scanners [2]*scanner
	var batches [2]sdk.BatchWriter
	for _, s := range []side{source, target} {
		scanners[s] = r.newScanner(s, func(*unit) bool { return true }, func(v *view, key []byte, cells, _ []sdk.Cell) error {
			r.dirty[bucketOf(v.unit, scatter(key))] = true
			l, values := r.focus.of(v.unit), v.keyValues(cells)
			if r.focus.held++; values == nil || r.focus.held > mostKeys || !v.findable() || len(r.Task.Convert.Fates) > 0 {
				l.keys = nil
			} else if l.keys != nil {
				l.keys[string(key)] = values
			}
			return rows.Add(append(r.appendGroup(nil, v.unit, key), []byte{0, byte(s), tailLen - 1: 0}...), nil)
		})
		scanners[s].converter = nil // the logs have values as they were converted
		defer scanners[s].close()
		batches[s].Reset(bounds.MaxRows, bounds.MaxBytes)
	}
	flush := func(s side) error {
		batch, err := batches[s].Finish()
		if err == nil {
			err = scanners[s].feed(ctx, batch)
		}
		batches[s].Reset(bounds.MaxRows, bounds.MaxBytes)
		return err
	}
	err := r.focus.lines(func(rec *record) error {
		u, s := r.byName[rec.target()], source
		if rec.gone {
			s = target
		}
		if u == nil || !u.differs { // the table has left the source
			r.stray = rec
			return nil
		}
		marker, err := u.marker(rec, s, r.spool != nil)
		if err != nil {
			return err
		}
		if batches[s].Add(marker); batches[s].Full() {
			return flush(s)
		}
		return nil
	})
	return cmp.Or(err, flush(source), flush(target))
}

// marker makes a row that has just the values by which a line names it.
func (u *unit) marker(rec *record, s side, transformed bool) (_ *sdk.Row, err error) {
	marker := &sdk.Row{Shape: [...]*sdk.Shape{&u.typical, &u.shape}[s], Op: sdk.Insert, After: slices.Repeat([]sdk.Cell{{Kind: sdk.Absent}}, len(u.shape.Columns))}
	for _, at := range u.whole {
		if _, named := rec.ID[u.sourceName(at)]; named && err == nil {
			marker.After[at], err = rec.cell(u.sourceName(at), &marker.Shape.Columns[at], u.shape.Columns[at].Type == sdk.TypeBytes)
			if transformed && s == source && marker.After[at].Kind == sdk.Value {
				marker.After[at].Kind = sdk.Text
			}
		}
	}
	laid := row{view: &view{unit: u}, cells: marker.After}
	if err != nil || slices.ContainsFunc(laid.identityColumns(), func(at int) bool { return marker.After[at].Kind == sdk.Absent }) {
		return nil, sdk.Errorf(sdk.CodeData, "a line of the check logs does not fit the columns that %s.%s has now; run the whole check again", rec.Schema, rec.Table)
	}
	return marker, nil
}
