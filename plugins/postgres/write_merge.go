package postgres

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/caisson-dts/caisson/plugins/internal/merge"
	"github.com/caisson-dts/caisson/sdk"
)

// byIndex keeps the planner from reading a whole table for each list of keys.
const byIndex = "SET LOCAL enable_seqscan = off; SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off; "

const anyPlan = "SET LOCAL enable_seqscan TO DEFAULT; SET LOCAL enable_hashjoin TO DEFAULT; SET LOCAL enable_mergejoin TO DEFAULT; "

// applyRest applies the batch from its current row on, which has that number.
func (a *application) applyRest(number int) error {
	rows, cells := a.rest[:0], a.restCells[:0]
	for more := true; more; more = a.batch.Next() {
		row, start := *a.batch.Row(), len(cells)
		cells = append(append(cells, row.Before...), row.After...)
		row.Before, row.After = cells[start:start+len(row.Before)], cells[start+len(row.Before):]
		rows = append(rows, merge.Row{Row: row, Number: number + len(rows)})
	}
	a.rest, a.restCells = rows, cells
	if err := a.batch.Err(); err != nil {
		return err
	}
	if !a.unmerged && merge.Worthwhile(len(rows)) {
		if err := a.settle(); err != nil {
			return err
		}
		before := a.result
		undone, err := a.tentatively(func() error { return merge.Apply(merging{a}, rows, a.opts.Replace) }, func(err error) bool {
			return merge.Curable(a.cfg.Host, err)
		})
		if !undone {
			a.result.Rows = before.Rows + len(rows)
			return err
		}
		a.unmerged = true
	}
	_, err := merging{a}.InOrder(rows)
	return err
}

// merging is the connector as package merge drives it.
type merging struct{ *application }

func (m merging) Describe(shape *sdk.Shape) (merge.Table, error) {
	l, err := m.layoutOf(shape)
	if err != nil {
		return merge.Table{}, err
	}
	tied, err := m.tiesOf(l.table)
	if err != nil {
		return merge.Table{}, err
	}
	t := merge.Table{Tied: len(tied.firing(m.muted)) > 0 || tied.foreign && !m.muted}
	for _, k := range l.keys {
		if slices.ContainsFunc(k.columns, func(at int) bool { return l.places[at] < 0 }) {
			continue
		}
		key := merge.Key{Exact: !l.deferrable()}
		for _, at := range k.columns {
			i, to := l.places[at], &l.columns[at]
			// These two drop trailing spaces and cut long values.
			lossy := (to.base == "bpchar" || to.base == "name") && (!l.cells[i].same || to.Native == "bpchar")
			key.Cells, key.Exact = append(key.Cells, i), key.Exact && !lossy && merge.Exact(&shape.Columns[i], &to.Column)
		}
		t.Keys = append(t.Keys, key)
	}
	return t, nil
}

func (m merging) Cascades(row *merge.Row) (bool, error) {
	l, err := m.layoutOf(row.Shape)
	if err != nil {
		return false, err
	}
	return m.cascades(l, &row.Row)
}

func (m merging) InOrder(rows []merge.Row) (surprises int, err error) {
	before := m.result.Replaced + m.result.Unmatched
	var l *layout
	for i := range rows {
		row := &rows[i]
		if l == nil || l.shape != row.Shape {
			if l, err = m.layoutOf(row.Shape); err != nil {
				return 0, err
			}
		}
		if m.row = row.Number; row.Op == sdk.Insert {
			err = m.addInsert(l, &row.Row, row.Number)
		} else {
			err = m.addChange(l, &row.Row, row.Number)
		}
		if err != nil {
			return 0, err
		}
	}
	err = m.drain()
	return m.result.Replaced + m.result.Unmatched - before, err
}

func (m merging) Holds(shape *sdk.Shape, key []int, images [][]sdk.Cell) (bool, error) {
	rows := make([]merge.Row, len(images))
	for i, image := range images {
		rows[i].Shape, rows[i].Before = shape, image
	}
	list, err := m.list(key, rows)
	if err != nil {
		return false, err
	}
	found, err := list.run("SELECT FROM " + list.only() + " t, " + list.join() + " LIMIT 1")
	return found > 0, err
}

func (m merging) Delete(key []int, rows []merge.Row) (int, error) {
	list, err := m.list(key, rows)
	if err != nil {
		return 0, err
	}
	return list.run("DELETE FROM " + list.only() + " t USING " + list.join())
}

func (m merging) Update(key []int, rows []merge.Row) (int, error) {
	list, err := m.list(key, rows)
	if err != nil {
		return 0, err
	}
	var sets []string
	for _, i := range list.strays {
		if slices.ContainsFunc(rows, func(r merge.Row) bool { return r.After[i].Kind != sdk.Absent }) {
			return 0, list.missingColumn(i)
		}
	}
	for _, i := range list.order {
		if !rows[0].After[i].Kind.Given() || slices.Contains(key, i) {
			continue
		}
		value, err := list.add(i, true)
		if err != nil {
			return 0, err
		}
		if to := list.cells[i].to; to.alwaysIdentity {
			list.matches = append(list.matches, to.equals("t."+quoteName(to.Name), value))
		} else {
			sets = append(sets, quoteName(to.Name)+" = "+value+"::"+to.base)
		}
	}
	if len(sets) == 0 {
		return list.run("SELECT FROM " + list.only() + " t, " + list.join())
	}
	return list.run("UPDATE " + list.only() + " t SET " + strings.Join(sets, ", ") + " FROM " + list.join())
}

// valueList is rows as parameters: an array of texts for each column, in binary, so that nothing is escaped.
type valueList struct {
	*layout
	application *application
	rows        []merge.Row
	arrays      []string
	names       []string
	matches     []string
}

func (m merging) list(key []int, rows []merge.Row) (*valueList, error) {
	l, err := m.layoutOf(rows[0].Shape)
	if err != nil {
		return nil, err
	}
	list := &valueList{layout: l, application: m.application, rows: rows}
	m.parameters = m.parameters[:0]
	for _, i := range key {
		value, err := list.add(i, false)
		if err != nil {
			return nil, err
		}
		list.matches = append(list.matches, l.cells[i].to.equals("t."+quoteName(l.cells[i].to.Name), value))
	}
	return list, nil
}

// add sends a cell of every row's Before or After, and returns SQL for it.
func (v *valueList) add(i int, after bool) (sql string, err error) {
	out, start := v.writer.parameters, len(v.writer.parameters)
	// The size, dimensions, flags, type, length and lower bound.
	for _, n := range [...]int{0, 1, 0, oidText, len(v.rows), 1} {
		out = be.AppendUint32(out, uint32(n))
	}
	direct := v.cells[i].same && v.cells[i].to.Type != sdk.TypeBytes
	for n := range v.rows {
		cell := &v.rows[n].Before[i]
		if after {
			cell = &v.rows[n].After[i]
		}
		text := cell.Data
		if cell.Kind == sdk.Null {
			out = append(out, 0xff, 0xff, 0xff, 0xff)
			continue
		}
		if !direct || cell.Kind != sdk.Value {
			var hex bool
			v.writer.row = v.rows[n].Number
			if text, hex, err = v.input(i, *cell); err != nil {
				return "", err
			} else if hex {
				text = appendHex([]byte(`\x`), text)
			}
		}
		out = append(be.AppendUint32(out, uint32(len(text))), text...)
	}
	be.PutUint32(out[start:], uint32(len(out)-start-4))
	v.writer.parameters = out
	number := strconv.Itoa(len(v.names) + 1)
	v.arrays, v.names = append(v.arrays, "$"+number+"::text[]"), append(v.names, "c"+number)
	return "v.c" + number, nil
}

func (v *valueList) join() string {
	return fmt.Sprintf("unnest(%s) v(%s) WHERE %s", strings.Join(v.arrays, ", "), strings.Join(v.names, ", "), strings.Join(v.matches, " AND "))
}

// run returns the number of rows that the statement found.
func (v *valueList) run(sql string) (int, error) {
	a := v.application
	if a.opening != anyPlan { // else the last statement was one of these too
		if err := a.exec(a.opened(byIndex)); err != nil {
			return 0, err
		}
	}
	a.opening = anyPlan
	a.queue('P', "\x00", sql, "\x00\x00\x00")
	// Unnamed, with every parameter in binary.
	head := be.AppendUint16([]byte{0, 0, 0, 1, 0, 1}, uint16(len(v.arrays)))
	a.out = be.AppendUint32(append(a.out, 'B'), uint32(4+len(head)+len(a.parameters)+2))
	a.out = append(append(append(a.out, head...), a.parameters...), 0, 0)
	a.queue('E', "\x00\x00\x00\x00\x00")
	a.queue('S')
	if err := a.flush(); err != nil {
		return 0, err
	}
	done, err := a.collect()
	if err != nil || len(done) == 0 {
		return 0, err
	}
	return done[0].count, nil
}
