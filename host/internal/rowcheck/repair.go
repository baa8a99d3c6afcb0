package rowcheck

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"hash/maphash"
	"slices"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/caisson-dts/caisson/host/internal/logging"
	"github.com/caisson-dts/caisson/host/internal/spill"
	"github.com/caisson-dts/caisson/sdk"
)

// mostHeld unique values are remembered. Past that, any repair is taken to need one of them.
const mostHeld = 1 << 20

// The reasons for a repair to wait.
const (
	whyExtra     = "deletes a row that only the target has"
	whyTraded    = "deletes a row whose new unique value another still holds; it is inserted again below"
	whyContested = "needs a unique value that a statement above frees"
	whyDependent = "may depend on a statement above"
)

// repair is a change that mends the target.
type repair struct {
	sdk.Row
	// why is the reason for a person to look first, or "".
	why string
	// unchecked is set if foreign keys would refuse it, or cascade from it.
	unchecked bool
}

type repairOptions struct {
	// structureWaits is set if a table or column that is missing may itself wait for a review.
	structureWaits bool
	// mayUncheck is set if foreign keys can be turned off, and so a row be deleted and put back.
	mayUncheck bool
}

// repairer orders repairs. First come those that can run at once, parents before children. Then
// the deletes, children first, and last what had to wait for them.
type repairer struct {
	repairOptions
	*codec
	seed maphash.Seed
	// held has the unique values of the target's rows that must go or change.
	held map[uint64]bool
	// waiting has the units of which a new row waits.
	waiting map[*unit]bool
	later   spill.Sorter
	// unchecks is set once something waits whose order foreign keys may not allow.
	unchecks bool
	shapes   map[[2]*view]*sdk.Shape
}

func planRepairs(c *codec, all findings, opts repairOptions, emit func(repair) error) error {
	p := &repairer{repairOptions: opts, codec: c, seed: maphash.MakeSeed(), held: map[uint64]bool{}, waiting: map[*unit]bool{}, shapes: map[[2]*view]*sdk.Shape{}}
	defer p.later.Close()
	err := all(func(f *finding) error {
		for _, value := range p.uniqueValues(f, f.have) {
			if len(p.held) < mostHeld {
				p.held[value] = true
			}
		}
		return nil
	})
	if err == nil {
		err = all(func(f *finding) error { return p.place(f, emit) })
	}
	if err != nil {
		return err
	}
	return p.later.Each(func(key, value []byte) error {
		f, why := p.decodeFinding(value), string(key[9:])
		r := p.mend(f)
		switch {
		case why == whyTraded:
			r = p.mend(&finding{have: f.have})
		case why == whyContested && f.have != nil:
			r.Op, r.Before = sdk.Insert, nil
		}
		return emit(repair{Row: r, why: why, unchecked: p.unchecks})
	})
}

func (p *repairer) place(f *finding, emit func(repair) error) error {
	u := f.either().unit
	wait := func(why string) error {
		stage, order := byte(1), uint64(p.later.Len())
		if why == whyExtra || why == whyTraded {
			stage, order = 0, ^order
		}
		p.waiting[u] = p.waiting[u] || f.have == nil
		p.unchecks = p.unchecks || u.cyclic || f.want != nil && f.have != nil
		return p.later.Add(append(binary.BigEndian.AppendUint64([]byte{stage}, order), why...), f.encode())
	}
	contested := slices.ContainsFunc(p.uniqueValues(f, f.want), func(value uint64) bool { return p.held[value] || len(p.held) == mostHeld })
	switch {
	case f.unsure():
		return nil
	case f.want == nil:
		return wait(whyExtra)
	case contested && f.have == nil:
		return wait(whyContested)
	case contested && p.mayUncheck:
		return cmp.Or(wait(whyTraded), wait(whyContested))
	case contested, slices.ContainsFunc(u.parents, func(parent *unit) bool { return p.waiting[parent] }),
		p.structureWaits && len(u.target.Shape.Columns) < len(u.shape.Columns):
		return wait(whyDependent)
	}
	return emit(repair{Row: p.mend(f), unchecked: u.cyclic})
}

// unsure reports whether the source may have this row of the target outside what was read.
func (f *finding) unsure() bool { return f.want == nil && f.have.partial }

// explainUnsure returns "" if there is no such finding.
func (r *Result) explainUnsure() (text string, err error) {
	if !slices.ContainsFunc(r.units, func(u *unit) bool { return u.partial }) {
		return "", nil
	}
	count := 0
	err = r.each(func(f *finding) error {
		if f.unsure() {
			count++
		}
		return nil
	})
	if count > 0 {
		text = logging.Count(count, "row") + " of the target may be in the part of the source that where_conditions or an ignored partition leaves out, " +
			"so no repair deletes them; revise without that filter to delete those that the source lacks"
	}
	return text, err
}

// uniqueValues hashes one side's values of the target's unique keys, less those that the finding
// leaves alone. Values that a collation could take for one have one hash.
func (p *repairer) uniqueValues(f *finding, r *row) (hashes []uint64) {
	if r == nil {
		return nil
	}
	for n, key := range uniqueKeys(r.target.ReadPlan) {
		changes := func(m sdk.Mismatch) bool { return slices.Contains(key, m.Column) }
		if len(f.mismatches) > 0 && !slices.ContainsFunc(f.mismatches, changes) {
			continue
		}
		value := binary.AppendUvarint([]byte(r.shape.Table.String()), uint64(n))
		for _, at := range key {
			cell := r.cells[at]
			if cell.Kind == sdk.Absent && f.have != nil {
				cell = f.have.cells[at]
			}
			if cell.Kind == sdk.Null || cell.Kind == sdk.Absent {
				value = nil
				break
			}
			value = append(append(value, 0), fold(&r.shape.Columns[at], cell.Data)...)
		}
		if value != nil {
			hashes = append(hashes, maphash.Bytes(p.seed, value))
		}
	}
	return hashes
}

func fold(c *sdk.Column, data []byte) []byte {
	switch {
	case c.Type == sdk.TypeDecimal && bytes.Contains(data, []byte(".")):
		return bytes.TrimSuffix(bytes.TrimRight(data, "0"), []byte("."))
	case c.Type != sdk.TypeText && c.Type != sdk.TypeOther:
		return data
	}
	return bytes.Map(func(r rune) rune {
		if unicode.Is(unicode.Mn, r) {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFKD.Bytes(bytes.TrimRight(data, " ")))
}

// mend returns the one change that would mend a finding, in the target's terms.
func (p *repairer) mend(f *finding) sdk.Row {
	switch shape := p.shapeOf(f); {
	case f.want == nil:
		return sdk.Row{Shape: shape, Op: sdk.Delete, Before: f.have.cells}
	case f.have == nil:
		after := make([]sdk.Cell, len(shape.Columns))
		for at := range after {
			after[at] = f.want.forTarget(at)
		}
		return sdk.Row{Shape: shape, Op: sdk.Insert, After: after}
	default:
		before, after := slices.Clone(f.have.cells), slices.Clone(f.have.cells)
		for _, m := range f.mismatches {
			if after[m.Column] = f.want.forTarget(m.Column); after[m.Column].Kind == before[m.Column].Kind && bytes.Equal(after[m.Column].Data, before[m.Column].Data) {
				before[m.Column] = sdk.Cell{Kind: sdk.Absent} // only its type differs
			}
		}
		return sdk.Row{Shape: shape, Op: sdk.Update, Before: before, After: after}
	}
}

// alike reports whether the source's column has the target's very type, whatever this value's is.
func (r *row) alike(at int) bool {
	return r.laid.Engine == r.shape.Engine && r.laid.Columns[at].Native == r.shape.Columns[at].Native
}

// forTarget leaves a value of another type to be parsed, and so to be tested for its fit.
func (r *row) forTarget(at int) sdk.Cell {
	cell, to := r.cells[at], &r.shape.Columns[at]
	if cell.Kind == sdk.Value && !r.alike(at) && to.Type != sdk.TypeBytes {
		if cell.Kind = sdk.Text; to.Padded && r.laid.Columns[at].Padded {
			cell.Data = bytes.TrimRight(cell.Data, " ")
		}
	}
	return cell
}

func (p *repairer) shapeOf(f *finding) *sdk.Shape {
	var views [2]*view
	for s, r := range []*row{f.want, f.have} {
		if r != nil {
			views[s] = r.view
		}
	}
	if p.shapes[views] == nil {
		base := cmp.Or(f.have, f.want)
		shape := &sdk.Shape{Table: base.shape.Table, Engine: base.shape.Engine, Columns: slices.Clone(base.shape.Columns)}
		if base.unique {
			shape.Key = base.key
		}
		for at := range shape.Columns {
			if r := f.either(); r.alike(at) {
				shape.Columns[at].Type = r.laid.Columns[at].Type
			}
		}
		p.shapes[views] = shape
	}
	return p.shapes[views]
}
