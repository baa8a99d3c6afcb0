package merge

import (
	"slices"

	"github.com/caisson-dts/caisson/sdk"
)

// effect is the net effect of a table's changes.
type effect struct {
	// absent has, for each key, images whose value of it no row may hold beforehand.
	absent  [][][]sdk.Cell
	deletes []Row
	// updates are grouped by the cells that they give.
	updates [][]Row
	// moves are updates that change the key.
	moves, inserts []Row
}

// life is what happens to one row.
type life struct {
	first *Row
	after []sdk.Cell
	// copied is set once after is no longer a change's own.
	copied         bool
	moved, deleted bool
	// unseen is set if it was inserted under a key of which nothing was known.
	unseen bool
}

type folder struct {
	keys  []Key
	lives []life
	slots slotTable
	// written has the values given to each further key, if an insert may replace by them.
	written []map[string]bool
	absent  [][][]sdk.Cell
	name    []byte
}

// fold returns nil if the rows are to be applied in order.
func fold(g *group, replace bool) *effect {
	inserts := 0
	for i := range g.rows {
		if g.rows[i].Shape != g.rows[0].Shape {
			return nil
		}
		if g.rows[i].Op == sdk.Insert {
			inserts++
		}
	}
	n := len(g.rows)
	if n < fewest || inserts == n || len(g.Keys) == 0 || !g.Keys[0].Exact {
		return nil
	}
	// An update may touch two keys.
	f := folder{keys: g.Keys, lives: make([]life, 0, n), slots: newSlotTable(2 * n), absent: make([][][]sdk.Cell, len(g.Keys))}
	if replace && inserts > 0 {
		for _, k := range g.Keys[1:] {
			if !k.Exact {
				return nil
			}
			f.written = append(f.written, map[string]bool{})
		}
	}
	for i := range g.rows {
		if !f.add(&g.rows[i]) {
			return nil
		}
	}
	return f.effect()
}

// spell sets f.name to a key's value in image, or in older where image gives none.
func (f *folder) spell(key []int, image, older []sdk.Cell) (ok bool) {
	f.name = f.name[:0]
	for _, at := range key {
		cell := &image[at]
		if !cell.Kind.Given() {
			cell = &older[at]
		}
		if cell.Kind != sdk.Value {
			return false
		}
		n := len(cell.Data)
		f.name = append(append(f.name, byte(n), byte(n>>8), byte(n>>16), byte(n>>24)), cell.Data...)
	}
	return true
}

// slot returns nil unless the images have a plain value of the key.
func (f *folder) slot(image, older []sdk.Cell) (s *slot, known bool) {
	if !f.spell(f.keys[0].Cells, image, older) {
		return nil, false
	}
	return f.slots.find(f.name)
}

// add reports false for a change that cannot be folded.
func (f *folder) add(row *Row) bool {
	image := row.Before
	if row.Op == sdk.Insert {
		image = row.After
	}
	s, known := f.slot(image, image)
	if s == nil || known && (s.holder != nil) == (row.Op == sdk.Insert) {
		return false
	}
	if s.holder == nil {
		f.lives = append(f.lives, life{first: row, after: row.After, unseen: !known && row.Op == sdk.Insert})
		s.holder = &f.lives[len(f.lives)-1]
	}
	l := s.holder
	switch row.Op {
	case sdk.Delete:
		l.deleted, s.holder = true, nil
		return true
	case sdk.Update:
		if l.first != row {
			l.overlay(row.After)
		}
		for _, at := range f.keys[0].Cells {
			if Alters(&row.Row, at) {
				return f.move(s, row) && f.watch(l, row)
			}
		}
	}
	return f.watch(l, row)
}

func (l *life) overlay(image []sdk.Cell) {
	whole := true
	for i := range image {
		whole = whole && image[i].Kind.Given()
	}
	if whole {
		l.after, l.copied = image, false
		return
	}
	if !l.copied {
		l.after, l.copied = slices.Clone(l.after), true
	}
	for i := range image {
		if image[i].Kind.Given() {
			l.after[i] = image[i]
		}
	}
}

func (f *folder) move(from *slot, row *Row) bool {
	l := from.holder
	old := l.first.Op != sdk.Insert
	// Net moves lose their order, so a row that took another's place could be taken for it.
	to, _ := f.slot(row.After, row.Before)
	if to == nil || to.holder != nil || to.left && old {
		return false
	}
	from.left = from.left || old && !l.moved
	from.holder, to.holder, l.moved = nil, l, true
	return true
}

// watch makes sure that no insert would have replaced a row by a further key, which the net
// effect might not show.
func (f *folder) watch(l *life, row *Row) bool {
	for k, written := range f.written {
		key := f.keys[k+1].Cells
		null, gives := false, l.first.Op == sdk.Insert
		for _, at := range key {
			null, gives = null || l.after[at].Kind == sdk.Null, gives || l.after[at].Kind.Given()
		}
		if null || !gives {
			continue
		}
		if !f.spell(key, l.after, l.after) {
			return false
		}
		if row.Op == sdk.Insert {
			if written[string(f.name)] {
				return false
			}
			f.absent[k+1] = append(f.absent[k+1], row.After)
		}
		written[string(f.name)] = true
	}
	return true
}

func (f *folder) effect() *effect {
	net, places := &effect{absent: f.absent}, map[string]int{}
	place, last := 0, ""
	for i := range f.lives {
		l := &f.lives[i]
		row := Row{Row: sdk.Row{Shape: l.first.Shape, Op: l.first.Op, Before: l.first.Before, After: l.after}, Number: l.first.Number}
		if l.unseen && (l.deleted || l.moved) {
			net.absent[0] = append(net.absent[0], l.first.After)
		}
		switch {
		case row.Op == sdk.Insert && l.deleted:
		case row.Op == sdk.Insert:
			net.inserts = append(net.inserts, row)
		case l.deleted:
			row.Op, row.After = sdk.Delete, nil
			net.deletes = append(net.deletes, row)
		case l.moved:
			net.moves = append(net.moves, row)
		default:
			f.name = f.name[:0]
			for at := range l.after {
				if !l.after[at].Kind.Given() {
					f.name = append(f.name, byte(at), byte(at>>8))
				}
			}
			if len(net.updates) == 0 || string(f.name) != last {
				var known bool
				last = string(f.name)
				if place, known = places[last]; !known {
					place = len(net.updates)
					places[last], net.updates = place, append(net.updates, nil)
				}
			}
			net.updates[place] = append(net.updates[place], row)
		}
	}
	return net
}
