package conformance

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/caisson-dts/caisson/sdk"
	"github.com/caisson-dts/caisson/sdk/abi"
)

var stateCases = []testCase{
	{"state/none-yet", "a task whose table is absent has no entries", func(t *trial) { t.hasState(sdk.StateRef{Table: t.newName(""), Task: "kit"}) }},
	{"state/round-trip", "entries come back exactly, and keys that differ in case or spaces stay apart", stateRoundTrip},
	{"state/change", "a change removes, then adds or overwrites, and touches no other task", stateChange},
	{"state/with-rows", "a position is saved with its rows, or neither is", stateWithRows},
	{"state/hold", "held rows are committed by the write that ends the hold, and lost with their instance before it", stateHold},
	{"state/hold-failure", "a failure rolls back all of a held transaction", stateHoldFailure},
	{"state/clear", "clear empties a table in the transaction of its rows", stateClear},
	{"state/lock", "a lock keeps other sessions out until its own has ended", stateLock},
}

var counterCases = []testCase{
	{"counters/advance", "a counter is moved to at least last, and never back", countersAdvance},
	{"counters/past-values", "a counter is moved past the values in its column", countersPastValues},
	{"counters/missing", "a counter that the target lacks is passed over", func(t *trial) {
		call[none](t.open(), abi.OpAdvanceCounters, abi.Counters{Counters: []sdk.Counter{{Table: t.newName(""), Column: "id", Last: "5"}}})
	}},
}

var precheckCases = []testCase{
	{"precheck/findings", "a server that the kit can use passes, with a finding for each item, and nothing is changed", precheckFindings},
}

func entry(key, data string) sdk.StateEntry { return sdk.StateEntry{Type: "kit", Key: key, Data: data} }

// newState saves entries in a new table.
func (t *trial) newState(entries ...sdk.StateEntry) sdk.StateRef {
	ref := sdk.StateRef{Table: t.newName(""), Task: "kit 'task'"}
	call[none](t.shared(t.subject), abi.OpSaveState, sdk.StateChange{StateRef: ref, Put: entries})
	t.made = append(t.made, ref.Table)
	return ref
}

func (t *trial) hasState(ref sdk.StateRef, want ...sdk.StateEntry) {
	rows := func(entries []sdk.StateEntry) (rows []cells) {
		for _, e := range entries {
			rows = append(rows, cells{e.Type, e.Key, e.Data})
		}
		return rows
	}
	t.sameRows("the saved state", []string{"type", "key", "data"}, rows(call[abi.Entries](t.open(), abi.OpLoadState, ref).Entries), rows(want))
}

func stateRoundTrip(t *trial) {
	entries := []sdk.StateEntry{
		entry("a", `{"x": "é 😀 '\\"}`), entry("A", ""), entry("a ", "line\n"), entry(strings.Repeat("é", 255), noise(100_000)), {Type: "other", Key: "a", Data: "1"},
	}
	t.hasState(t.newState(entries...), entries...)
}

func stateChange(t *trial) {
	ref := t.newState(entry("a", "1"), entry("b", "2"), entry("c", "3"))
	other := sdk.StateRef{Table: ref.Table, Task: "other"}
	in := t.shared(t.subject)
	call[none](in, abi.OpSaveState, sdk.StateChange{StateRef: other, Put: []sdk.StateEntry{entry("a", "theirs")}})
	call[none](in, abi.OpSaveState, sdk.StateChange{StateRef: ref, Remove: []sdk.StateEntry{entry("a", ""), entry("b", "")}, Put: []sdk.StateEntry{entry("b", "again"), entry("c", "new")}})
	t.hasState(ref, entry("b", "again"), entry("c", "new"))
	t.hasState(other, entry("a", "theirs"))
}

func saving(ref sdk.StateRef, position string) sdk.WriteOptions {
	return sdk.WriteOptions{State: &sdk.StateChange{StateRef: ref, Put: []sdk.StateEntry{entry("at", position)}}}
}

func stateWithRows(t *trial) {
	tb, ref, rows := t.create(items), t.newState(entry("at", "0")), items.numbered(1, 2)
	in := t.open()
	in.write(saving(ref, "1"), tb.rows(insert(rows[0]...))...)
	in.write(saving(ref, "2"))
	_, err := in.tryWrite(saving(ref, "3"), tb.rows(insert(rows[1]...), insert(rows[0]...))...)
	if t.info().Appends {
		t.must(string(abi.OpWrite), err)
		in.kill()
		t.hasState(ref, entry("at", "3"))
		return
	}
	t.refused("inserting a duplicate key", err, sdk.CodeConflict)
	in.kill()
	t.holds(tb, rows[0])
	t.hasState(ref, entry("at", "2"))
}

var hold = sdk.WriteOptions{Hold: true}

func stateHold(t *trial) {
	tb, rows := t.create(items), items.numbered(1, 3)
	in := t.open()
	in.write(hold, tb.rows(insert(rows[0]...))...)
	in.write(sdk.WriteOptions{}, tb.rows(insert(rows[1]...))...)
	in.write(hold, tb.rows(insert(rows[2]...))...)
	t.must("close", in.close())
	t.holds(tb, rows[:2]...)
}

func stateHoldFailure(t *trial) {
	t.needsApplying()
	tb, row := t.create(items), insert("1", "a", Null)
	in := t.open()
	in.write(hold, tb.rows(row)...)
	_, err := in.tryWrite(sdk.WriteOptions{}, tb.rows(row)...)
	t.refused("inserting a duplicate key", err, sdk.CodeConflict)
	t.holds(tb)
}

func stateClear(t *trial) {
	t.needsApplying()
	tb, rows := t.create(items), items.numbered(1, 3)
	clear := sdk.WriteOptions{Clear: []sdk.TableName{tb.name}}
	in := t.open()
	in.insert(tb, rows[:2]...)
	in.write(clear, tb.rows(inserts(rows[1:]...)...)...)
	_, err := in.tryWrite(clear, tb.rows(inserts(rows[0], rows[0])...)...)
	t.refused("inserting a duplicate key", err, sdk.CodeConflict)
	t.holds(tb, rows[1:]...)
}

func stateLock(t *trial) {
	t.needsCompany()
	name := t.newName(strings.Repeat(" a long name", 20)).Name
	locks := func(in *instance, name string) bool {
		return call[abi.Locked](in, abi.OpTryLock, abi.Locks{Names: []string{name}}).Locked
	}
	first, second := t.open(), t.open()
	t.same("taking a free lock", locks(first, name), true)
	t.same("taking a lock that another holds", locks(second, name), false)
	t.same("taking a lock whose name differs only at its end", locks(second, name+"2"), true)
	first.kill()
	for deadline := time.Now().Add(releaseTime); !locks(second, name); time.Sleep(20 * time.Millisecond) {
		t.expect(time.Now().Before(deadline), "taking the lock of a session that has ended", "true", false)
	}
}

// counted returns a table with a counter, and a way to advance it and read it back.
func (t *trial) counted(rows ...cells) func(to string) int {
	t.optional = true
	d := items
	d.counted = "id"
	name := t.filled(d, rows...).name
	return func(to string) int {
		call[none](t.open(), abi.OpAdvanceCounters, abi.Counters{Counters: []sdk.Counter{{Table: name, Column: "id", Last: to}}})
		counters := call[abi.Counters](t.open(), abi.OpReadCounters, abi.Relations{Relations: []sdk.TableName{name}}).Counters
		t.expect(len(counters) == 1 && counters[0].Table == name && counters[0].Column == "id", "the list of counters", "that of the column id", counters)
		last, _ := strconv.Atoi(counters[0].Last)
		return last
	}
}

func countersAdvance(t *trial) {
	advance := t.counted()
	for _, to := range []string{"100", "50"} {
		last := advance(to)
		t.expect(last >= 100, "the counter, advanced to "+to+",", "at least 100", last)
	}
}

func countersPastValues(t *trial) {
	last := t.counted(cells{"500", "a", Null})("1")
	t.expect(last >= 500, "the counter of a table with the id 500", "at least 500", last)
}

func precheckFindings(t *trial) {
	tables := []sdk.StreamTable{{Selection: sdk.Selection{Table: t.create(items).name}}}
	in := t.open()
	relations := func() []sdk.Relation {
		if !t.subject.has(sdk.RoleList) {
			return nil
		}
		all := slices.DeleteFunc(call[sdk.Listing](in, abi.OpList, nil).Relations, func(r sdk.Relation) bool { return r.Table.Schema != t.Schema })
		return slices.SortedFunc(slices.Values(all), func(a, b sdk.Relation) int { return cmp.Compare(a.Table.Name, b.Table.Name) })
	}
	before := relations()
	for _, target := range []bool{false, true} {
		req := sdk.PrecheckRequest{Target: target, Changes: t.subject.has(sdk.RoleReadChanges), Stream: sdk.Stream{Task: t.prefix, Tables: tables, Options: t.Stream}}
		findings := call[abi.Findings](in, abi.OpPrecheck, req).Findings
		t.expect(len(findings) > 0, "the list of findings", "one for each item, passed or not", findings)
		for _, f := range findings {
			t.expect(f.Item != "" && len(f.Errors) == 0, "a finding", "a named item with no errors", f)
		}
	}
	t.same("the list of tables after the precheck", relations(), before)
}
