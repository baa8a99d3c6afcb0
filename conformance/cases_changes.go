package conformance

import (
	"fmt"
	"slices"

	"github.com/caisson-dts/caisson/sdk"
	"github.com/caisson-dts/caisson/sdk/abi"
)

var changeCases = []testCase{
	{"changes/insert", "every committed insert arrives once", follows(items, threeItems, inserts(items.numbered(10, 300)...))},
	{"changes/many-rows", "none of the 66,000 rows of a transaction is lost", func(t *trial) { follows(narrow, inserts(narrow.numbered(1, manyRows)...))(t) }},
	{"changes/update", "an update arrives with the key before it, and the row after it", follows(items, threeItems, []change{update(cells{"1", "a", "x"}, cells{"1", "A", Null})})},
	{"changes/update-key", "an update of the key has the old key before it", follows(items, threeItems, []change{update(cells{"1", "a", "x"}, cells{"10", "a", "x"})})},
	{"changes/delete", "a delete arrives with its key", follows(items, threeItems, []change{remove("2", "b", Null)})},
	{"changes/null-and-empty", "NULL, the empty value and the spellings of NULL stay distinct", follows(items, withUpdates(nullAndEmpty)...)},
	{"changes/unchanged", "a large value that an update leaves alone is sent again or marked unchanged, never NULL or empty", func(t *trial) {
		row := cells{"1", "a", noise(100_000)}
		follows(items, apart(insert(row...), update(row, cells{"1", "b", absent}), update(keyOnly("1"), cells{"2", "c", absent}))...)(t)
	}},
	{"changes/random-changes", "a long seeded run of transactions arrives in order", follows(items, randomScript(40, 5, true)...)},
	{"changes/two-tables", "changes to several tables keep their own", follows(items, []change{insert("1", "a", Null), insert("1", "b", Null).inSecond()}, []change{remove("1", "b", Null).inSecond()})},
	{"changes/odd-names", "names with quotes, dots, spaces and keywords are only names", func(t *trial) {
		t.optional = true
		follows(oddNames, withUpdates(oddNames.numbered(1, 2))...)(t)
	}},
	{"changes/odd-values", "what only some engines hold, such as NaN or a zero date, arrives as it was stored", changesOddValues},
	{"changes/wide-table", "each of 150 columns keeps its place, among NULLs", func(t *trial) {
		d, rows := wide()
		t.optional = true
		follows(d, withUpdates(rows)...)(t)
	}},
	{"changes/selection", "tables that are not followed, and skipped columns, are left out", changesSelection},
	{"changes/live", "a reader that has caught up gets what is committed later", changesLive},
}

var positionCases = []testCase{
	{"changes/transactions", "batches keep their bounds, and no position falls inside a transaction", changesTransactions},
	{"changes/resume", "from every position that was given, the stream goes on with no change lost or doubled", changesResume},
	{"changes/no-early-ack", "what was read and not acknowledged can be read again", changesNoEarlyAck},
	{"changes/lost-log", "a stream whose log may be gone gives all its changes or not_found, and never starts somewhere else", changesLostLog},
	{"changes/after-snapshot", "a snapshot and the changes after its position together hold every change once", changesAfterSnapshot},
}

func followKeys(t *trial, k keyShape) {
	if k.key == nil {
		_, err := t.follow(t.stage(k.design, nil), nil)
		// An engine may need to be told to log whole rows. Until then strict must refuse the table.
		if err != nil && slices.Contains([]sdk.Code{sdk.CodeConfig, sdk.CodeUnsupported}, sdk.AsError(err).Code) {
			t.skip("declared by the plugin: " + err.Error())
		}
	}
	follows(k.design, k.script()...)(t)
}

func followType(t *trial, d design, rows []cells) {
	t.smallest(d, withUpdates(rows), func(t *trial, s script) {
		f := t.followed(d, s)
		changes := f.reader(f.start).toEnd(usualBounds)
		f.leadsToModels("the stream", changes)
		if !t.subject.has(sdk.RoleReadRows) {
			return
		}
		// With no types, no spelling is taken for another.
		tb, literal := f.tables[0], design{key: d.key}
		for _, column := range d.columns {
			literal.columns = append(literal.columns, sdk.Column{Name: column.Name})
		}
		snapshot := literal.arranged(t.snapshot(t.subject, tb.name).read(whole(tb.name), usualBounds))
		t.sameRows("the stream, held against a snapshot,", tb.names(), t.replay(&model{design: literal}, changes, false).rows, snapshot)
	})
}

func changesOddValues(t *trial) {
	d, rows := spread(odd, t.declaredTypes()...)
	f := t.followed(d, nil)
	f.models[0].rows = d.canonical(t.loadOddValues(f.tables[0], rows)...)
	f.leadsToModels("the stream", f.reader(f.start).toEnd(usualBounds))
}

func changesSelection(t *trial) {
	batch := []change{insert("1", "a", "private").inSecond(), insert("2", "b", "private")}
	f, err := t.follow(t.stage(items, script{batch}), func(s *sdk.Stream) {
		s.Tables = s.Tables[:1]
		s.Tables[0].SkipColumns = []string{"note"}
	})
	t.must(string(abi.OpPrepareStream), err)
	f.commit(batch)
	f.models[0].rows = []cells{{"2", "b", Null}}
	f.leadsToModels("the stream without the column note", f.reader(f.start).toEnd(usualBounds))
}

func changesLive(t *trial) {
	f := t.followed(items, nil)
	r := f.reader(f.start)
	for _, row := range items.numbered(1, 3) {
		f.leadsToModels("the stream", r.toEnd(usualBounds))
		call[none](r.instance, abi.OpAcknowledge, r.stops[len(r.stops)-1].position)
		f.commit(inserts(row))
	}
	f.leadsToModels("the stream", r.toEnd(usualBounds))
}

// transactionsOf returns transactions of inserts, of these sizes.
func transactionsOf(sizes ...int) (s script) {
	for i, size := range sizes {
		s = append(s, inserts(items.numbered(100*i, size)...))
	}
	return s
}

func changesTransactions(t *trial) {
	f := t.followed(items, transactionsOf(1, 8, 2, 3, 4))
	r := f.reader(f.start)
	f.leadsToModels("the stream", r.toEnd(smallChanges))
	for _, at := range r.stops {
		t.expect(slices.Contains([]int{0, 1, 9, 11, 14, 18}, at.rows), "the count of rows before a position", "that of whole transactions: 0, 1, 9, 11, 14 or 18", at.rows)
	}
}

func changesResume(t *trial) {
	f := t.followed(items, append(transactionsOf(1, 5, 2), apart(update(keyOnly("0"), cells{"7", "moved", Null}), remove(keyOnly("100")...))...))
	first := f.reader(f.start)
	all := first.toEnd(abi.BatchBounds{MaxRows: 1, MaxBytes: 1 << 20})
	f.leadsToModels("the stream", all)
	first.kill()
	// Other databases of the server can give any number of positions between two of our changes.
	for i, at := range first.stops {
		if i > 1 && i < len(first.stops)-1 && at.rows == first.stops[i-2].rows {
			continue
		}
		start := call[sdk.StreamStart](t.shared(t.subject), abi.OpPrepareStream, f.from(at))
		t.same("the start of a stream with from", start.Position.Order, at.position.Order)
		r := f.reader(at)
		t.sameChanges(fmt.Sprintf("the stream from the position after %d changes", at.rows), r.toEnd(usualBounds), all[at.rows:])
		r.kill()
	}
}

// acknowledged reads all of a stream, acknowledges a stop, and gives the source time to act on it.
func (f *feed) acknowledged(pick func(stops []stop) stop) (all []sdk.Row, at stop) {
	r := f.reader(f.start)
	r.toEnd(smallChanges)
	at = pick(r.stops)
	call[none](r.instance, abi.OpAcknowledge, at.position)
	f.commit(inserts(items.numbered(9000, 1)...))
	all = r.toEnd(smallChanges)
	f.t.must("close", r.close())
	return all, at
}

func changesNoEarlyAck(t *trial) {
	f := t.followed(items, transactionsOf(3, 3, 3))
	all, at := f.acknowledged(func(stops []stop) stop {
		return stops[slices.IndexFunc(stops, func(s stop) bool { return s.rows >= min(3, stops[len(stops)-1].rows) })]
	})
	call[sdk.StreamStart](t.shared(t.subject), abi.OpPrepareStream, f.from(at))
	t.sameChanges("the stream from the acknowledged position", f.reader(at).toEnd(usualBounds), all[at.rows:])
}

func changesLostLog(t *trial) {
	f := t.followed(items, transactionsOf(3, 3))
	all, _ := f.acknowledged(func(stops []stop) stop { return stops[len(stops)-1] })
	for _, when := range []string{"before the acknowledged position", "that was dropped"} {
		if _, _, err := try[sdk.StreamStart](t.shared(t.subject), abi.OpPrepareStream, f.from(f.start), nil); err != nil {
			t.refused("preparing a stream "+when, err, sdk.CodeNotFound)
		} else {
			t.sameChanges("the stream "+when, f.reader(f.start).toEnd(usualBounds), all)
		}
		t.closeAll()
		t.whenFree(abi.OpDropStream, f.stream, func() *instance { return t.shared(t.subject) })
	}
}

func changesAfterSnapshot(t *trial) {
	t.skipIf(!t.subject.has(sdk.RoleReadRows), "it reads no snapshots")
	s := randomScript(12, 4, true)
	f := t.followed(items, s[:6])
	tb, in := f.tables[0], t.source(t.subject)
	at := call[sdk.Snapshot](in, abi.OpBeginSnapshot, sdk.SnapshotRequest{Tables: []sdk.TableName{tb.name}, Placed: true}).Position
	t.expect(at.Order != "", "the position of a placed snapshot", "one with an order", at)
	call[none](in, abi.OpSealSnapshot, nil)
	f.commit(s[6:]...)
	copied := tb.arranged(in.read(whole(tb.name), usualBounds))
	t.must("close", in.close())
	f.stream.Tables[0].After = at.Order
	f.leadsToModels("the snapshot with the stream after it", f.reader(f.start).toEnd(usualBounds), copied...)
}
