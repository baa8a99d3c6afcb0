package postgres

import (
	"bytes"
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

// change is a row that takes a statement of its own.
type change struct {
	sql    string
	number int
	upsert bool
	// cascades takes the replica role off for its statement.
	cascades bool
}

func (a *application) addChange(l *layout, row *sdk.Row, number int) error {
	// The server's answers to this many fit in the socket, so it never waits for us to read.
	const mostQueued = 500
	if err := a.flushRuns(); err != nil {
		return err
	}
	var sql string
	var err error
	switch row.Op {
	case sdk.Insert:
		sql, err = l.upsert(row.After)
	case sdk.Update:
		sql, err = l.update(row)
	case sdk.Delete:
		sql, err = l.find(row.Before)
		sql = "DELETE FROM " + l.only() + " WHERE " + sql
	}
	if err != nil {
		return rowError(row, err)
	}
	cascades, err := a.cascades(l, row)
	if err != nil {
		return err
	}
	a.changes = append(a.changes, change{sql: sql, number: number, upsert: row.Op == sdk.Insert, cascades: cascades && a.muted})
	if len(a.changes) == mostQueued {
		return a.flushChanges()
	}
	return nil
}

func (a *application) flushChanges() error {
	changes := a.changes
	if a.changes = nil; len(changes) == 0 {
		return nil
	}
	// places has the number of each change's statement among all that are sent.
	places, next, unmuted := make([]int, len(changes)), strings.Count(a.opening, ";"), false
	var sql strings.Builder
	for i, c := range changes {
		if c.cascades != unmuted {
			if unmuted, next = c.cascades, next+1; unmuted {
				sql.WriteString(asOrigin)
			} else {
				sql.WriteString(asReplica)
			}
		}
		sql.WriteString(c.sql + ";")
		places[i], next = next, next+1
	}
	if unmuted {
		sql.WriteString(asReplica)
	}
	done, err := a.run(a.opened(sql.String()))
	if err != nil {
		failed, _ := slices.BinarySearch(places, len(done))
		return a.blame(changes[min(failed, len(changes)-1)].number, a.advise(err))
	}
	if len(done) < next {
		return protocolError("too few results")
	}
	for i, c := range changes {
		outcome := done[places[i]]
		if !c.upsert {
			if outcome.count == 0 {
				a.result.Unmatched++
			}
			continue
		}
		if outcome.count == 0 {
			return a.blame(c.number, sdk.Errorf(sdk.CodeConflict, "the target holds a key that only its collation takes for this one; make the keys distinct for the target"))
		}
		if outcome.rows.first().bool(0) {
			a.result.Replaced++
		}
	}
	a.result.Rows += len(changes)
	return nil
}

// upsert overwrites in place the row that has the same first key. It returns whether there was one.
func (l *layout) upsert(image []sdk.Cell) (string, error) {
	var names, values, sets, target, exact []string
	for _, i := range l.order {
		if image[i].Kind == sdk.Absent {
			continue
		}
		value, err := l.literal(i, image[i])
		if err != nil {
			return "", err
		}
		names, values = append(names, l.cells[i].to.Name), append(values, value)
	}
	existed := "false"
	if l.covers(l.keys[0], image) {
		where, err := l.matchKey(l.keys[0], image)
		if err != nil {
			return "", err
		}
		existed = "EXISTS (SELECT FROM " + l.only() + " WHERE " + where + ")"
	}
	for at, c := range l.columns {
		name := quote(c.Name)
		if slices.Contains(l.keys[0].columns, at) {
			target, exact = append(target, name), append(exact, "t."+name+`::text COLLATE "C" = excluded.`+name+"::text")
		}
		if !c.Generated && !c.alwaysIdentity {
			sets = append(sets, name+" = excluded."+name)
		}
	}
	insert := "INSERT INTO " + qualified(l.name) + " AS t (" + quoteAll(names) + ") OVERRIDING SYSTEM VALUE VALUES (" + strings.Join(values, ", ") + ")"
	if len(names) == 0 {
		insert = "INSERT INTO " + qualified(l.name) + " AS t DEFAULT VALUES"
	}
	insert += " ON CONFLICT (" + strings.Join(target, ", ") + ") DO "
	if len(sets) == 0 {
		return "WITH new AS (" + insert + "NOTHING) SELECT " + existed, nil
	}
	return insert + "UPDATE SET " + strings.Join(sets, ", ") + " WHERE " + strings.Join(exact, " AND ") + " RETURNING " + existed, nil
}

// update only looks for the row if there is nothing to set.
func (l *layout) update(row *sdk.Row) (string, error) {
	if err := l.refuseStrays(row.After); err != nil {
		return "", err
	}
	var sets []string
	for _, i := range l.order {
		cell, to := row.After[i], l.cells[i].to
		if cell.Kind == sdk.Absent || cell.Kind == sdk.Unchanged || to.alwaysIdentity && bytes.Equal(cell.Data, row.Before[i].Data) {
			continue
		}
		value, err := l.literal(i, cell)
		if err != nil {
			return "", err
		}
		sets = append(sets, quote(to.Name)+" = "+value)
	}
	where, err := l.find(row.Before)
	if err != nil || len(sets) == 0 {
		return "SELECT FROM " + l.only() + " WHERE " + where, err
	}
	return "UPDATE " + l.only() + " SET " + strings.Join(sets, ", ") + " WHERE " + where, nil
}

func (l *layout) matchKey(k key, image []sdk.Cell) (string, error) {
	var matches []string
	for _, at := range k.columns {
		value, err := l.literal(l.places[at], image[l.places[at]])
		if err != nil {
			return "", err
		}
		matches = append(matches, l.columns[at].equals(quote(l.columns[at].Name), value))
	}
	return strings.Join(matches, " AND "), nil
}

// find is the condition for the one row that an image describes.
func (l *layout) find(image []sdk.Cell) (string, error) {
	for _, k := range l.keys {
		if l.covers(k, image) {
			return l.matchKey(k, image)
		}
	}
	if len(l.keys) > 0 && l.keys[0].notNull && !slices.ContainsFunc(l.keys[0].columns, func(at int) bool { return l.places[at] < 0 }) {
		return "", sdk.Errorf(sdk.CodeData, "the row's old image lacks the target's key, so it cannot be found; keep the key in before")
	}
	var matches []string
	for _, i := range l.order {
		c := l.cells[i].to
		switch cell := image[i]; cell.Kind {
		case sdk.Absent, sdk.Unchanged:
		case sdk.Null:
			matches = append(matches, quote(c.Name)+"::text IS NULL")
		default:
			value, err := l.literal(i, cell)
			if err != nil {
				return "", err
			}
			// As text, since some types have no equality, and others one that is too kind.
			matches = append(matches, quote(c.Name)+`::text COLLATE "C" = `+value+"::"+c.Native+"::text")
		}
	}
	if len(matches) == 0 {
		return "", sdk.Errorf(sdk.CodeData, "the row's old image has none of the target's columns, so it cannot be found")
	}
	return "(tableoid, ctid) = (SELECT tableoid, ctid FROM " + l.only() + " WHERE " + strings.Join(matches, " AND ") + " LIMIT 1)", nil
}
