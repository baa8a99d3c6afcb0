// Package merge applies many changes with few statements, to the same end as applying each in turn.
//
// It folds a table's changes into their net effect on each row. That presumes that the target
// holds the rows that are updated or deleted, and none that is inserted, and every statement's
// count tests the presumption. So [Apply] runs under a savepoint: if it fails, for whatever reason,
// the connector undoes it and applies the rows one by one, which gives the true result or error.
//
// One difference remains: a value that a later change overwrites is never sent, so the target
// cannot refuse it.
package merge

import (
	"errors"

	"github.com/caisson-dts/caisson/sdk"
)

// fewest is the number of a table's changes from which merging pays.
const fewest = 4

// errDiverged means that the target's rows are not those that the changes presume.
var errDiverged = errors.New("the target's rows are not those that the changes presume")

// Row is a change that outlives its batch's cursor.
type Row struct {
	sdk.Row
	// Number is its place in the batch.
	Number int
}

// Table is what merging must know of a target table, in terms of one shape's cells.
type Table struct {
	// Tied is set if a trigger or a foreign key can tell when its rows are written.
	Tied bool
	// Keys are its unique keys whose columns are all in the shape. The first is the one that finds rows.
	Keys []Key
}

// Key is a unique key.
type Key struct {
	Cells []int
	// Exact is set if two [sdk.Value] cells find the same row only if their bytes are equal.
	Exact bool
}

// Target is a connector within a transaction.
type Target interface {
	Describe(shape *sdk.Shape) (Table, error)
	// Cascades reports whether the target's foreign keys must act on a row marked [sdk.Cascades].
	Cascades(row *Row) (bool, error)
	// InOrder applies each row in turn. It counts the rows replaced or not found.
	InOrder(rows []Row) (surprises int, err error)
	// Holds reports whether the table has a row with the key of one of the images. It may err
	// towards true.
	Holds(shape *sdk.Shape, key []int, images [][]sdk.Cell) (bool, error)
	// Delete removes the rows that have the keys in Before, and counts them.
	Delete(key []int, rows []Row) (int, error)
	// Update stores After in the rows that have the keys in Before, and counts them. The rows have
	// one shape and give the same cells, and none changes its key.
	Update(key []int, rows []Row) (int, error)
}

// Curable reports whether applying the rows in order may get past a failure of [Apply], and if so
// logs why the batch will be slow.
func Curable(host sdk.Host, err error) bool {
	public := sdk.AsError(err)
	if public.Code == sdk.CodeConnection || public.Retry != sdk.RetryNo {
		return false
	}
	host.Log(sdk.LevelDebug, "applying a batch row by row, as merging it failed: "+public.Message)
	return true
}

// Worthwhile reports whether a savepoint and [Apply] can be faster for so many rows.
func Worthwhile(rows int) bool { return rows >= 2*fewest }

// group is one table's rows since the last row that had to keep its place.
type group struct {
	Table
	rows []Row
}

type merger struct {
	target  Target
	replace bool
	tables  map[*sdk.Shape]Table
	groups  []*group
	byName  map[sdk.TableName]*group
}

// Apply writes the rows, which it leaves as they are. replace is [sdk.WriteOptions.Replace].
func Apply(target Target, rows []Row, replace bool) error {
	m := merger{target: target, replace: replace, tables: map[*sdk.Shape]Table{}, byName: map[sdk.TableName]*group{}}
	for len(rows) > 0 {
		n, err := m.gather(rows)
		if err != nil {
			return err
		}
		if err := m.flush(); err != nil {
			return err
		}
		rows, n = rows[n:], 0
		for ; n < len(rows); n++ {
			if fixed, err := m.fixed(&rows[n]); err != nil {
				return err
			} else if !fixed {
				break
			}
		}
		if _, err := target.InOrder(rows[:n]); err != nil {
			return err
		}
		rows = rows[n:]
	}
	return nil
}

// fixed reports whether a row must keep its place among those of every table.
func (m *merger) fixed(row *Row) (_ bool, err error) {
	t, known := m.tables[row.Shape]
	if !known {
		if t, err = m.target.Describe(row.Shape); err != nil {
			return false, err
		}
		m.tables[row.Shape] = t
	}
	if t.Tied || row.Marks&sdk.Cascades == 0 {
		return t.Tied, nil
	}
	return m.target.Cascades(row)
}

// gather groups the rows up to the first fixed one, and counts them.
func (m *merger) gather(rows []Row) (int, error) {
	var g *group
	for n := range rows {
		row := &rows[n]
		if alike := n > 0 && row.Shape == rows[n-1].Shape; !alike || row.Marks&sdk.Cascades != 0 {
			if fixed, err := m.fixed(row); fixed || err != nil {
				return n, err
			}
			if g = m.byName[row.Shape.Table]; g == nil {
				g = &group{Table: m.tables[row.Shape]}
				m.byName[row.Shape.Table], m.groups = g, append(m.groups, g)
			}
		}
		// While there is one table, its rows need no copying.
		if len(m.groups) == 1 {
			g.rows = rows[: n+1 : n+1]
		} else {
			g.rows = append(g.rows, *row)
		}
	}
	return len(rows), nil
}

func (m *merger) flush() error {
	var rest []Row
	for _, g := range m.groups {
		if net := fold(g, m.replace); net == nil {
			rest = append(rest, g.rows...)
		} else if err := m.apply(g, net); err != nil {
			return err
		}
	}
	m.groups = m.groups[:0]
	clear(m.byName)
	_, err := m.target.InOrder(rest)
	return err
}

// apply frees keys before it takes them, so that few batches trip a unique key.
func (m *merger) apply(g *group, net *effect) error {
	for k, images := range net.absent {
		if len(images) == 0 {
			continue
		}
		held, err := m.target.Holds(g.rows[0].Shape, g.Keys[k].Cells, images)
		if err := presume(!held, err); err != nil {
			return err
		}
	}
	key := g.Keys[0].Cells
	if len(net.deletes) > 0 {
		found, err := m.target.Delete(key, net.deletes)
		if err := presume(found == len(net.deletes), err); err != nil {
			return err
		}
	}
	for _, alike := range net.updates {
		found, err := m.target.Update(key, alike)
		if err := presume(found == len(alike), err); err != nil {
			return err
		}
	}
	surprises, err := m.target.InOrder(append(net.moves, net.inserts...))
	return presume(surprises == 0, err)
}

func presume(holds bool, err error) error {
	if err == nil && !holds {
		return errDiverged
	}
	return err
}
