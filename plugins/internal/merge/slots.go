package merge

import "math/rand/v2"

// slot is a value of the key that the changes have touched.
type slot struct {
	// holder is nil once the row has gone.
	holder *life
	// left is set if a row of the target moved away from here.
	left bool
	// from and to place its key in the table's names.
	from, to int
}

// slotTable finds slots by key. In WASM a Go map takes several calls and an allocation for each.
type slotTable struct {
	// places has one more than a slot's index, or zero. At most half are taken.
	places []int32
	slots  []slot
	names  []byte
	// seed keeps anyone from choosing keys that collide.
	seed uint64
}

// newSlotTable has room for so many slots, which never move.
func newSlotTable(most int) slotTable {
	size := 2
	for size < 2*most {
		size *= 2
	}
	return slotTable{places: make([]int32, size), slots: make([]slot, 0, most), seed: rand.Uint64()}
}

// find adds the slot if it is not known.
func (t *slotTable) find(name []byte) (s *slot, known bool) {
	hash := t.seed // FNV-1a
	for _, b := range name {
		hash = (hash ^ uint64(b)) * 1099511628211
	}
	mask := uint64(len(t.places) - 1)
	for at := (hash ^ hash>>32) & mask; ; at = (at + 1) & mask {
		if t.places[at] == 0 {
			t.slots = append(t.slots, slot{from: len(t.names), to: len(t.names) + len(name)})
			t.names, t.places[at] = append(t.names, name...), int32(len(t.slots))
			return &t.slots[len(t.slots)-1], false
		}
		if s = &t.slots[t.places[at]-1]; string(t.names[s.from:s.to]) == string(name) {
			return s, true
		}
	}
}
