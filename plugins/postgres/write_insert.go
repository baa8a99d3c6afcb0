package postgres

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/caisson-dts/caisson/plugins/internal/lines"
	"github.com/caisson-dts/caisson/sdk"
)

// run is the inserts that one COPY will load: those with the same table and columns.
type run struct {
	*table
	columns []*column
	// layout is one of which it takes every row that has no absent cell.
	layout *layout
	data   []byte
	// numbers are the rows' places in the batch.
	numbers []int32
	// held has, when replacing, the rows' values of each of the table's keys.
	held []heldKeys
}

type heldKeys struct {
	seen map[string]bool
	// values has a list for each column of the key.
	values [][]string
}

// takes reports whether a row has just the run's columns.
func (r *run) takes(l *layout, image []sdk.Cell) bool {
	n := 0
	for _, i := range l.order {
		if image[i].Kind != sdk.Absent {
			if n == len(r.columns) || r.columns[n] != l.cells[i].to {
				return false
			}
			n++
		}
	}
	return r.table == l.table && n == len(r.columns)
}

func (a *application) addInsert(l *layout, row *sdk.Row, number int) error {
	if len(l.strays) > 0 {
		if err := l.refuseStrays(row.After); err != nil {
			return rowError(row, err)
		}
	}
	// Deleting a row to make way would set off the foreign keys that point to it.
	if a.replacing && !a.muted && l.referenced && len(l.keys) > 0 {
		return a.addChange(l, row, number)
	}
	if len(a.changes) > 0 {
		if err := a.flushChanges(); err != nil {
			return err
		}
	}
	// Most rows are like the one before, and calls are dear.
	r := a.last
	alike := r != nil && r.layout == l && !a.replacing
	for i := 0; alike && i < len(row.After); i++ {
		alike = row.After[i].Kind != sdk.Absent
	}
	if !alike {
		var err error
		if r, err = a.runFor(l, row); err != nil {
			return err
		}
		if r.layout, a.last = nil, r; len(r.columns) == len(l.order) {
			r.layout = l
		}
	}
	r.numbers = append(r.numbers, int32(number))
	out := r.data
	for _, i := range l.order {
		switch cell := &row.After[i]; {
		case cell.Kind == sdk.Value && l.cells[i].plain:
			out = append(out, cell.Data...)
		case cell.Kind == sdk.Value && l.cells[i].same && l.cells[i].to.Type != sdk.TypeBytes:
			out = lines.AppendText(out, cell.Data)
		case cell.Kind == sdk.Absent:
			continue
		case cell.Kind == sdk.Null:
			out = append(out, '\\', 'N')
		default:
			text, hex, err := l.input(i, *cell)
			switch {
			case err != nil:
				return rowError(row, err)
			case hex:
				out = appendHex(append(out, '\\', '\\', 'x'), text)
			default:
				out = lines.AppendText(out, text)
			}
		}
		out = append(out, '\t')
	}
	if len(r.columns) > 0 {
		out[len(out)-1] = '\n'
	}
	r.data = out
	return nil
}

// addWhole makes one run of a batch of plain inserts, with no look at its rows. It reports false if
// the batch needs more.
func (a *application) addWhole() bool {
	if a.replacing || len(a.batch.Shapes()) != 1 {
		return false
	}
	l, err := a.layoutOf(a.batch.Shapes()[0])
	if err != nil || len(l.order) < len(l.cells) {
		return false
	}
	r, columns := a.newRun(l), make([]lines.Column, len(l.cells))
	for i, c := range l.cells {
		r.columns, columns[i] = append(r.columns, c.to), lines.Column{Value: c.plain || c.same && c.to.Type != sdk.TypeBytes, Null: true}
	}
	var ok bool
	if r.data, ok = lines.AppendBatch(r.data, a.batch, columns); !ok {
		a.spare = append(a.spare, r.data)
		return false
	}
	r.numbers = make([]int32, a.batch.Len())
	for i := range r.numbers {
		r.numbers[i] = int32(i)
	}
	a.runs = append(a.runs, r)
	return true
}

func (a *application) newRun(l *layout) *run {
	r := &run{table: l.table}
	if last := len(a.spare) - 1; last >= 0 {
		r.data, a.spare = a.spare[last], a.spare[:last]
	}
	return r
}

// runFor finds or starts the run for a row.
func (a *application) runFor(l *layout, row *sdk.Row) (*run, error) {
	const mostOpen = 64
	for _, r := range a.runs {
		if !r.takes(l, row.After) {
			continue
		}
		if !a.replacing {
			return r, nil
		}
		if fresh, err := r.hold(l, row); fresh || err != nil {
			return r, err
		}
	}
	// Order shows only through clashes, foreign keys and triggers. Without those, rows of
	// different kinds need not break each other's runs.
	if a.replacing || !a.muted || len(a.runs) == mostOpen {
		if err := a.flushRuns(); err != nil {
			return nil, err
		}
	}
	r := a.newRun(l)
	for _, i := range l.order {
		if row.After[i].Kind != sdk.Absent {
			r.columns = append(r.columns, l.cells[i].to)
		}
	}
	if a.runs = append(a.runs, r); a.replacing {
		for _, k := range l.keys {
			r.held = append(r.held, heldKeys{seen: map[string]bool{}, values: make([][]string, len(k.columns))})
		}
		_, err := r.hold(l, row)
		return r, err
	}
	return r, nil
}

// hold notes a row's keys, unless an earlier row of the run has one of them.
func (r *run) hold(l *layout, row *sdk.Row) (fresh bool, err error) {
	all := make([][]string, len(l.keys))
	for n, k := range l.keys {
		if !l.covers(k, row.After) {
			continue
		}
		for _, at := range k.columns {
			text, err := l.inputString(l.places[at], row.After[l.places[at]])
			if err != nil {
				return false, rowError(row, err)
			}
			all[n] = append(all[n], text)
		}
		if r.held[n].seen[strings.Join(all[n], "\x00")] {
			return false, nil
		}
	}
	for n, values := range all {
		r.held[n].seen[strings.Join(values, "\x00")] = true
		for i, text := range values {
			r.held[n].values[i] = append(r.held[n].values[i], text)
		}
	}
	return true, nil
}

func (a *application) flushRuns() error {
	const mostSpare = 4
	for _, r := range a.runs {
		if err := a.clearWay(r); err != nil {
			return err
		}
		if err := a.load(r); err != nil {
			return err
		}
		if len(a.spare) < mostSpare {
			a.spare = append(a.spare, r.data[:0])
		}
	}
	a.runs, a.last = a.runs[:0], nil
	return nil
}

// clearWay deletes the rows that hold one of the run's keys.
func (a *application) clearWay(r *run) error {
	for n, held := range r.held {
		if len(held.values[0]) == 0 {
			continue
		}
		var arrays, names, matches []string
		for i, at := range r.keys[n].columns {
			name, c := "k"+strconv.Itoa(i), &r.table.columns[at]
			arrays, names = append(arrays, textArray(held.values[i])), append(names, name)
			matches = append(matches, c.equals("t."+quoteName(c.Name), "v."+name))
		}
		// The estimate for a table that is being filled can be so low that the planner would scan it for each batch.
		done, err := a.run(a.opened("SET LOCAL enable_seqscan = off; DELETE FROM " + r.only() + " t USING unnest(" + strings.Join(arrays, ", ") +
			") v(" + strings.Join(names, ", ") + ") WHERE " + strings.Join(matches, " AND ")))
		if err != nil {
			return fmt.Errorf("replace rows of %s: %w", r.name, err)
		}
		a.result.Replaced += done[len(done)-1].count
	}
	return nil
}
