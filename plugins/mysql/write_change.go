package mysql

import (
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

// change applies an update or a delete.
func (w *writer) change(r *row) error {
	match, err := r.locator()
	if err != nil {
		return err
	}
	if r.op == sdk.Update {
		return w.update(r, match)
	}
	found, err := w.run([]byte("DELETE FROM " + quoteTable(r.name) + " WHERE " + string(match) + " LIMIT 1"))
	return w.tally(r, found, err)
}

func (w *writer) tally(r *row, found int, err error) error {
	if err != nil {
		return r.blame(err)
	}
	if found == 0 {
		w.unmatched++
	}
	return nil
}

// update stores the row's After in the one row that matches. An insert's row is stored whole.
func (w *writer) update(r *row, match []byte) (err error) {
	sql := append(w.buf[:0], "UPDATE "+quoteTable(r.name)+" SET "...)
	assigned, invalid := false, 0
	for _, c := range r.columns {
		at, bound := r.places[c]
		name := quoteName(c.Name)
		switch {
		case c.Generated:
			continue
		case bound && r.after[at].Kind.Given():
			b := &r.bindings[at]
			if sql, err = b.appendValue(append(sql, name+" = "...), r.after[at]); err != nil {
				return r.badValue(b, err)
			}
			if assigned = true; b.invalidEnum(r.after[at]) {
				invalid++
			}
		case r.op == sdk.Insert && !c.autoIncrement:
			sql = append(sql, name+" = DEFAULT"...)
		case strings.Contains(c.extra, "on update"):
			sql = append(sql, name+" = "+name...)
		default:
			continue
		}
		sql = append(sql, ',')
	}
	if !assigned {
		found, err := w.query("SELECT 1 FROM " + quoteTable(r.name) + " WHERE " + string(match) + " LIMIT 1")
		return w.tally(r, len(found), err)
	}
	w.buf = append(append(append(sql[:len(sql)-1], " WHERE "...), match...), " LIMIT 1"...)
	found, err := w.runAllowing(w.buf, invalid)
	return w.tally(r, found, err)
}

// holds reports whether the image has a value other than NULL for each column of the key.
func (r *row) holds(key *index, image []sdk.Cell) bool {
	for _, part := range key.parts {
		if at, ok := r.places[part.column]; !ok || !image[at].Kind.Given() || image[at].Kind == sdk.Null {
			return false
		}
	}
	return true
}

func (r *row) appendKey(dst []byte, key *index, image []sdk.Cell) (_ []byte, err error) {
	for i, part := range key.parts {
		if i > 0 {
			dst = append(dst, " AND "...)
		}
		at := r.places[part.column]
		if dst, err = r.bindings[at].appendMatch(dst, image[at]); err != nil {
			return nil, r.badValue(&r.bindings[at], err)
		}
	}
	return dst, nil
}

// locator returns what stands between WHERE and LIMIT to find the row of Before.
func (r *row) locator() ([]byte, error) {
	for _, key := range r.keys {
		if r.holds(key, r.before) {
			return r.appendKey(nil, key, r.before)
		}
	}
	var all index
	for at, cell := range r.before {
		switch to := r.bindings[at].to; {
		case !cell.Kind.Given():
		case to == nil:
			return nil, r.missingColumn(at)
		case !to.Generated:
			all.parts = append(all.parts, indexPart{column: to})
		}
	}
	if len(all.parts) == 0 {
		return nil, r.blame(sdk.Errorf(sdk.CodeData, "no value is given to find the row by"))
	}
	match, err := r.appendKey(nil, &all, r.before)
	// 0 equals -0, so the row with the right signs is preferred.
	joint := " ORDER BY "
	for _, part := range all.parts {
		if zero := string(r.before[r.places[part.column]].Data); part.column.Type == sdk.TypeFloat && (zero == "0" || zero == "-0") {
			match, joint = append(match, joint+signedAs(part.column.Name, zero)+" DESC"...), ", "
		}
	}
	return match, err
}

// signedAs is true for a zero in the column that has the sign of the number.
func signedAs(column, number string) string {
	if number[0] == '-' {
		return "ATAN2(" + quoteName(column) + ", -1) < 0"
	}
	return "ATAN2(" + quoteName(column) + ", -1) > 0"
}
