package rowcheck

import (
	"context"
	"encoding/binary"
	"hash/crc32"
	"slices"
	"sync/atomic"

	"github.com/minio/highwayhash"

	"github.com/caisson-dts/caisson/host/internal/progress"
	"github.com/caisson-dts/caisson/host/internal/spill"
	"github.com/caisson-dts/caisson/sdk"
)

const buckets = 1 << 16

// sum is the digests of some rows, added up. Unlike XOR, adding tells two equal rows from none.
type sum [2]uint64

func (s *sum) add(digest *[16]byte, sign uint64) {
	s[0] += sign * binary.LittleEndian.Uint64(digest[:])
	s[1] += sign * binary.LittleEndian.Uint64(digest[8:])
}

func (s *sum) join(other sum) { s[0], s[1] = s[0]+other[0], s[1]+other[1] }

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// scatter is the same in every run, so that a sample is too.
func scatter(key []byte) uint64 {
	x := uint64(crc32.Checksum(key, castagnoli)) * 0x9e3779b97f4a7c15
	return (x ^ x>>32) * 0xd6e8feb86659fd93
}

func inSample(scattered uint64, percent int) bool { return int(scattered>>32%100) < percent }

func bucketOf(u *unit, scattered uint64) uint64 { return (scattered>>16 + uint64(u.number)) % buckets }

// tally is what one goroutine has added up.
type tally struct {
	buckets [buckets]sum
	units   []sum
}

// digest counts the source's rows, and finds the units and buckets that differ.
func (r *round) digest(ctx context.Context) error {
	var tallies []*tally
	defer r.Progress.Begin(progress.Checking, nil)
	err := r.scan(ctx, func(*unit) bool { return true }, func(s side) taker {
		t, sign := &tally{units: make([]sum, len(r.units))}, 1-2*uint64(s)
		tallies = append(tallies, t)
		var values []byte
		return func(v *view, key []byte, _, spelled []sdk.Cell) error {
			scattered := scatter(key)
			if !inSample(scattered, r.Task.Check.SamplePercent) {
				return nil
			}
			values = v.appendValues(values[:0], spelled)
			digest := highwayhash.Sum128(values, r.secret[:])
			t.buckets[bucketOf(v.unit, scattered)].add(&digest, sign)
			if t.units[v.number].add(&digest, sign); s == source {
				v.checked.Add(1)
			}
			return nil
		}
	})
	all := tallies[0]
	for _, t := range tallies[1:] {
		for i := range t.buckets {
			all.buckets[i].join(t.buckets[i])
		}
		for i := range t.units {
			all.units[i].join(t.units[i])
		}
	}
	for i := range r.dirty {
		r.dirty[i] = all.buckets[i] != sum{}
	}
	for i, u := range r.units {
		u.differs = all.units[i] != sum{}
	}
	return err
}

// meter shows the first reading of the source.
func (r *round) meter(feeds []*feed) {
	var meters []*progress.Table
	for _, f := range feeds {
		f.meter, f.unread = &progress.Table{Name: f.Table.String(), Expected: f.EstimatedRows}, new(atomic.Int64)
		f.unread.Store(int64(len(f.Chunks)))
		meters = append(meters, f.meter)
	}
	r.Progress.Begin(progress.Checking, meters)
}

// A record in the sort has its unit's rank and its key, and then a tail. That of a row is one byte
// of tailRow, its digest and its side; that of a marker starts with a smaller byte.
const (
	tailLen = 18
	tailRow = 1
	// longestKey is kept as it is, and so sorts short numbers in their order.
	longestKey = 64
)

func (r *round) appendGroup(dst []byte, u *unit, key []byte) []byte {
	dst = binary.BigEndian.AppendUint32(dst, uint32(u.rank))
	if len(key) > longestKey {
		digest := highwayhash.Sum128(key, r.secret[:])
		return append(append(dst, longestKey+1), digest[:]...)
	}
	return append(append(dst, byte(len(key))), key...)
}

// collect sorts the rows of the buckets that differ, or that a focus is on.
func (r *round) collect(ctx context.Context, rows *spill.Sorter) error {
	if r.focus != nil {
		if err := r.mark(ctx, rows); err != nil {
			return err
		}
	}
	if !slices.ContainsFunc(r.units, func(u *unit) bool { return u.differs }) {
		return nil
	}
	return r.scan(ctx, func(u *unit) bool { return u.differs }, func(s side) taker {
		var order, data []byte
		return func(v *view, key []byte, cells, spelled []sdk.Cell) error {
			scattered := scatter(key)
			if r.focus == nil && !inSample(scattered, r.Task.Check.SamplePercent) || !r.dirty[bucketOf(v.unit, scattered)] && (!v.exhaustive || r.focus != nil) {
				return nil
			}
			if data = v.appendValues(data[:0], spelled); v.exhaustive { // then no two rows cancel out
				data = v.appendRow(append(data, byte(s)), cells)
			}
			digest := highwayhash.Sum128(data, r.secret[:])
			order = append(append(append(r.appendGroup(order[:0], v.unit, key), tailRow), digest[:]...), byte(s))
			data = v.appendRow(data[:0], cells)
			return rows.Add(order, data)
		}
	})
}
