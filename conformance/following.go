package conformance

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/caisson-dts/caisson/sdk"
	"github.com/caisson-dts/caisson/sdk/abi"
)

const (
	// catchUpTime is how long a stream may take to reach the end of a quiet log.
	catchUpTime = 20 * time.Second
	// releaseTime is how long a source may hold a slot for a reader that has gone.
	releaseTime = 10 * time.Second
)

var smallChanges = abi.BatchBounds{MaxRows: 3, MaxBytes: 1 << 20}

// feed is a prepared stream.
type feed struct {
	t *trial
	stage
	stream sdk.Stream
	start  stop
}

// stop is a position, with what goes with it.
type stop struct {
	position sdk.Position
	memo     string
	// rows counts those that its reader had read.
	rows int
}

// follow makes the tables of a script, and prepares a stream of the first, or of both.
func (t *trial) follow(st stage, adjust func(*sdk.Stream)) (*feed, error) {
	t.needsCompany()
	f := &feed{t: t, stage: st, stream: sdk.Stream{Task: t.newName("").Name, Options: t.Stream, Strict: true}}
	for _, tb := range st.tables {
		f.stream.Tables = append(f.stream.Tables, sdk.StreamTable{Selection: sdk.Selection{Table: tb.name}})
	}
	if adjust != nil {
		adjust(&f.stream)
	}
	t.dropStreams() // shrinking makes many, and a server has few slots
	t.cleanups = append(t.cleanups, func(t *trial) {
		t.whenFree(abi.OpDropStream, f.stream, func() *instance { return t.shared(t.subject) })
	})
	start, _, err := try[sdk.StreamStart](t.shared(t.subject), abi.OpPrepareStream, f.stream, nil)
	if f.start = (stop{position: start.Position, memo: start.Memo}); err == nil {
		t.expect(start.Position.Text != "" && start.Position.Order != "", "the stream's start", "a position with a text and an order", start)
	}
	return f, err
}

func (t *trial) dropStreams() {
	cleanups := t.cleanups
	t.cleanups = nil
	for _, cleanup := range cleanups {
		cleanup(t)
	}
}

// followed returns a stream whose log has the script, each batch as a transaction.
func (t *trial) followed(d design, s script) *feed {
	f, err := t.follow(t.stage(d, s), nil)
	t.must(string(abi.OpPrepareStream), err)
	f.commit(s...)
	return f
}

func (f *feed) commit(s ...[]change) {
	for _, batch := range s {
		f.expect(f.t, batch, false)
		f.t.must("loading the rows", f.t.tryLoad(f.rows(batch)...))
	}
}

func (f *feed) from(at stop) sdk.Stream {
	stream := f.stream
	stream.From, stream.Memo = at.position, at.memo
	return stream
}

// whenFree makes a call that may have to wait for a dead reader's slot, each time on a new instance.
func (t *trial) whenFree(op abi.Op, stream sdk.Stream, open func() *instance) *instance {
	for deadline := time.Now().Add(releaseTime); ; time.Sleep(20 * time.Millisecond) {
		in := open()
		_, _, err := try[none](in, op, stream, nil)
		if err == nil || sdk.AsError(err).Code != sdk.CodeConflict || time.Now().After(deadline) {
			t.must(string(op), err)
			return in
		}
		_ = in.close() // it has failed already
	}
}

// reader is an instance that reads a feed, and what it has read.
type reader struct {
	*instance
	feed *feed
	// started is the count of bytes received when the stream had started.
	started int
	rows    []sdk.Row
	stops   []stop
	memo    string
	// discards keeps no rows.
	discards bool
}

func (f *feed) reader(at stop) *reader {
	in := f.t.whenFree(abi.OpStartStream, f.from(at), func() *instance { return f.t.source(f.t.subject) })
	at.rows = 0
	return &reader{instance: in, feed: f, started: in.wire.in.bytes, stops: []stop{at}, memo: at.memo}
}

// toEnd reads up to the end of the log as it is now, and returns every row so far.
func (r *reader) toEnd(bounds abi.BatchBounds) []sdk.Row {
	r.t.must("reading changes", r.tryToEnd(bounds))
	return r.rows
}

func (r *reader) tryToEnd(bounds abi.BatchBounds) error {
	t := r.t
	head := call[sdk.StreamHead](t.shared(t.subject), abi.OpTendStream, sdk.TendRequest{Stream: r.feed.from(r.stops[0])}).Position
	t.expect(head.Order != "", "the end of the log", "a position with an order", head)
	for deadline := time.Now().Add(catchUpTime); ; {
		progress, body, err := try[sdk.ChangeProgress](r.instance, abi.OpNextChanges, abi.ChangeBounds{BatchBounds: bounds, WaitMillis: 50}, nil)
		if err != nil {
			return err
		}
		rows := t.boundedRows(body, bounds)
		if t.checkForms(rows); !r.discards {
			r.rows = append(r.rows, rows...)
		}
		r.memo = cmp.Or(progress.Memo, r.memo)
		if last := r.stops[len(r.stops)-1].position; !progress.Open {
			t.expect(progress.Position.Text != "" && progress.Position.Order >= last.Order, "a position", "one with a text, at or after the order "+last.Order, progress.Position)
			if r.stops = append(r.stops, stop{progress.Position, r.memo, len(r.rows)}); progress.Position.Order >= head.Order {
				return nil
			}
		}
		if len(rows) > 0 {
			deadline = time.Now().Add(catchUpTime)
		} else if _, _, err := try[none](r.instance, abi.OpAcknowledge, sdk.Position{}, nil); err != nil {
			return err
		}
		if time.Now().After(deadline) {
			t.fail("the stream does not reach the end of the log", "the order "+head.Order, "the order "+r.stops[len(r.stops)-1].position.Order)
		}
	}
}

// leadsToModels fails the case unless the changes turn tables with these rows into the models.
func (f *feed) leadsToModels(what string, rows []sdk.Row, from ...cells) {
	t := f.t
	for i := range rows {
		name := rows[i].Shape.Table
		t.expect(slices.ContainsFunc(f.stream.Tables, func(st sdk.StreamTable) bool { return st.Table == name }), "the table of a change", "one that is followed", name)
	}
	for i, st := range f.stream.Tables {
		own := slices.DeleteFunc(slices.Clone(rows), func(row sdk.Row) bool { return row.Shape.Table != st.Table })
		got := t.replay(&model{design: f.tables[i].design, rows: slices.Clone(from)}, own, false)
		t.sameRows("the table that "+what+" gives", got.names(), got.rows, f.models[i].rows)
	}
}

func (t *trial) sameChanges(what string, got, want []sdk.Row) {
	lines := func(rows []sdk.Row) (out []string) {
		for i := range rows {
			out = append(out, changeOf(&rows[i]).String())
		}
		return append(out, "the end")
	}
	g, w := lines(got), lines(want)
	for i := range min(len(g), len(w)) {
		if g[i] != w[i] {
			t.fail(what+" has the wrong changes", fmt.Sprintf("%d changes, and as number %d: %s", len(want), i+1, w[i]), fmt.Sprintf("%d changes, and there: %s", len(got), g[i]))
		}
	}
}

// follows returns a case in which the stream of a script must give its tables.
func follows(d design, s ...[]change) func(*trial) {
	return func(t *trial) {
		t.smallest(d, s, func(t *trial, s script) {
			f := t.followed(d, s)
			f.leadsToModels("the stream", f.reader(f.start).toEnd(usualBounds))
		})
	}
}
