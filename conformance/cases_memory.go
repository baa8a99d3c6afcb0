package conformance

import (
	"fmt"
	"strconv"

	"github.com/caisson-dts/caisson/sdk"
	"github.com/caisson-dts/caisson/sdk/abi"
)

const (
	// A round passes about 1 MiB through the plugin.
	roundRows, roundRowSize = 128, 8 << 10
	// Memory is measured after warmRounds and after all rounds, and may grow by half of what passed
	// between. A heap grows in steps, so a plugin that fails gets a second, longer trial.
	warmRounds, rounds, longRounds = 4, 24, 96
)

var roundBounds = abi.BatchBounds{MaxRows: roundRows, MaxBytes: 1 << 20}

// roundOf returns rows of items that no other round has.
func roundOf(round int) (rows []cells) {
	filler := noise(roundRowSize)
	for id := round * roundRows; id < (round+1)*roundRows; id++ {
		rows = append(rows, cells{strconv.Itoa(id), "a", strconv.Itoa(id) + filler})
	}
	return rows
}

// staysFlat has grown return how much an instance grew in so many rounds after it was warm.
func (t *trial) staysFlat(grown func(rounds int) int64) {
	var growth, passed int64
	for _, count := range []int{rounds, longRounds} {
		if growth, passed = grown(count), int64(count-warmRounds)<<20; growth <= passed/2 {
			return
		}
		t.closeAll()
	}
	t.input = func() string { return fmt.Sprintf("%d MiB, in parts of 1 MiB", passed>>20) }
	t.fail("the plugin keeps what passes through it", "flat memory", fmt.Sprintf("%d MiB more", growth>>20))
}

// inRounds is staysFlat for calls that each take one round.
func (t *trial) inRounds(prepare func() func(in *instance, round int)) {
	t.staysFlat(func(rounds int) int64 {
		play, warm := prepare(), int64(0)
		in := t.open()
		for round := range rounds {
			if round == warmRounds {
				warm = in.handle.Memory()
			}
			play(in, round)
		}
		return in.handle.Memory() - warm
	})
}

// memoryCalls finds a buffer that is never freed.
func memoryCalls(t *trial) {
	body := make([]byte, 256<<10)
	t.inRounds(func() func(*instance, int) {
		return func(in *instance, _ int) {
			for range 4 {
				_, _, _ = try[none](in, "kit.unknown", nil, body)
			}
			call[none](in, abi.OpDescribe, nil)
		}
	})
}

func memoryWrite(t *trial) {
	t.inRounds(func() func(*instance, int) {
		tb := t.create(items)
		return func(in *instance, round int) { in.insert(tb, roundOf(round)...) }
	})
}

func memoryTransform(t *trial) {
	t.inRounds(func() func(*instance, int) {
		return func(in *instance, round int) {
			in.transform(items.named(shopItems).rows(inserts(roundOf(round)...)...)...)
		}
	})
}

func memoryCheck(t *trial) {
	t.inRounds(func() func(*instance, int) {
		return func(in *instance, round int) {
			var pairs []change
			for _, row := range roundOf(round)[:roundRows/2] {
				pairs = append(pairs, update(row, cells{row[0], "b", row[2]}))
			}
			in.judge(verdicts(items, pairs))
		}
	})
}

// memoryRead warms up on a small table, since a reader may take in all of a large one at its start.
func memoryRead(t *trial) {
	t.staysFlat(func(rounds int) int64 {
		small, large := t.create(items), t.create(items)
		for round := range rounds {
			tb := large
			if round < warmRounds {
				tb = small
			}
			t.load(tb, inserts(roundOf(round)...)...)
		}
		in := t.snapshot(t.subject, small.name, large.name)
		peak := func(tb *table) (most int64) {
			req := whole(tb.name)
			t.must("reading", in.drain(sdk.ReadRequest{Selection: req.Selection}, in.plan(req), roundBounds, func([]byte) { most = max(most, in.handle.Memory()) }))
			return most
		}
		warm := peak(small)
		return peak(large) - warm
	})
}

func memoryChanges(t *trial) {
	t.staysFlat(func(rounds int) int64 {
		f := t.followed(items, nil)
		r, warm := f.reader(f.start), int64(0)
		r.discards = true
		for round := range rounds {
			if round == warmRounds {
				r.toEnd(roundBounds)
				warm = r.handle.Memory()
			}
			t.load(f.tables[0], inserts(roundOf(round)...)...)
		}
		r.toEnd(roundBounds)
		return r.handle.Memory() - warm
	})
}
