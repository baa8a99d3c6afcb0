package conformance

import (
	"fmt"
	"slices"

	"github.com/caisson-dts/caisson/sdk"
	"github.com/caisson-dts/caisson/sdk/abi"
)

var readWireCases = []testCase{
	{"read/cut-connection", "a result that is cut short is the error connection, never a shorter table", readCut},
	{"read/short-reads", "a result that arrives a few bytes at a time is read the same", readDribbled},
}

var writeWireCases = []testCase{
	{"write/cut-connection", "a write that is cut short applies all or nothing, and only one that applied nothing is safe to retry", writeCut},
}

var changeWireCases = []testCase{
	{"changes/cut-connection", "a stream that is cut short is the error connection, and goes on from its last position with nothing lost", changesCut},
}

func readCut(t *trial) {
	rows := items.numbered(1, 300)
	tb := t.filled(items, rows...)
	req, size := whole(tb.name), 0
	for _, share := range []float64{-1, 0, 0.5, 0.9, 1} { // the first is not cut, and gives the size
		in := t.snapshot(t.subject, tb.name)
		plan, from := in.plan(req), in.wire.in.bytes
		after := min(int(share*float64(size)), size-1)
		if share >= 0 {
			in.wire.in.cutAfter(max(after, 0))
		}
		got, err := in.tryRead(sdk.ReadRequest{Selection: req.Selection}, plan, abi.BatchBounds{MaxRows: 100, MaxBytes: 1 << 20})
		what := fmt.Sprintf("the snapshot, cut after %d of %d bytes,", after, size)
		switch {
		case share < 0:
			t.must("reading", err)
			size = in.wire.in.bytes - from
		case err != nil:
			t.lostConnection(what, err)
		default:
			t.sameRows(what, tb.names(), tb.arranged(got), rows)
		}
		in.kill()
	}
}

func readDribbled(t *trial) {
	rows := append(items.numbered(10, 40), nullAndEmpty...)
	tb := t.filled(items, rows...)
	in := t.snapshot(t.subject, tb.name)
	in.wire.dribbles = true
	in.sees("the snapshot", tb, whole(tb.name), rows...)
}

func writeCut(t *trial) {
	const size = 200
	type cut struct {
		what string
		err  error
	}
	tb := t.create(items)
	batch := func(n int) []cells { return items.numbered(1000*(n+1), size) }
	in := t.open()
	sent, received := in.wire.out.bytes, in.wire.in.bytes
	in.insert(tb, batch(0)...)
	sent, received = in.wire.out.bytes-sent, in.wire.in.bytes-received
	cuts := []cut{{what: "a write that was not cut"}}
	for n, after := range []int{sent / 2, sent - 1, 0, received / 2, received - 1} {
		in := t.open()
		f, direction := &in.wire.in, "received"
		if n < 2 {
			f, direction = &in.wire.out, "sent"
		}
		f.cutAfter(max(after, 0))
		_, err := in.tryWrite(sdk.WriteOptions{}, tb.rows(inserts(batch(n+1)...)...)...)
		cuts = append(cuts, cut{fmt.Sprintf("a write that was cut after %d bytes %s", after, direction), err})
		in.kill()
	}
	stored := t.contents(tb)
	for n, c := range cuts {
		applied := size - len(without(batch(n), stored, nil))
		allowed := []int{size}
		if c.err != nil {
			t.lostConnection(c.what, c.err)
			if allowed = []int{0}; sdk.AsError(c.err).Retry == sdk.RetryUnknown {
				allowed = []int{0, size}
			}
		}
		if !slices.Contains(allowed, applied) {
			t.fail(c.what+" does not say what it did", "all rows on success; none on failure, or with the retry class unknown all or none",
				fmt.Sprintf("%d of %d rows, and %s", applied, size, describeError(c.err)))
		}
	}
}

func changesCut(t *trial) {
	f := t.followed(items, apart(inserts(items.numbered(1, 30)...)...))
	first := f.reader(f.start)
	all := first.toEnd(smallChanges)
	size := first.wire.in.bytes - first.started
	first.kill()
	for _, after := range []int{size / 3, size * 2 / 3} {
		r := f.reader(f.start)
		r.wire.in.cutAfter(after)
		if err := r.tryToEnd(smallChanges); err != nil {
			t.lostConnection(fmt.Sprintf("the stream, cut after %d of %d bytes,", after, size), err)
		}
		r.kill()
		saved := r.stops[len(r.stops)-1]
		rest := f.reader(saved)
		t.sameChanges("the stream that was cut and resumed", slices.Concat(r.rows[:saved.rows], rest.toEnd(smallChanges)), all)
		rest.kill()
	}
}
