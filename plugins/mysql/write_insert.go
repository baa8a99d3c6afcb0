package mysql

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"

	"github.com/caisson-dts/caisson/sdk"
)

const (
	// statementLen is the size at which a multi-row INSERT is sent.
	statementLen = 1 << 20
	// matchRows is how many rows one DELETE looks for. Its cost grows with the square of this.
	matchRows = 100
)

// refusal is the server's answer to a statement with several rows, of which any may be at fault.
type refusal struct {
	error
	rows []row
}

func (r *refusal) Unwrap() error { return r.error }

func isDuplicate(err error) bool {
	return errorNumber(err) == errDuplicate || errorNumber(err) == errDuplicateNamed
}

// refused marks an error that a row may have caused.
func refused(err error, rows []row) error {
	if code := errorCode(err); code == sdk.CodeData || code == sdk.CodeConflict || code == sdk.CodeLimit {
		return &refusal{error: err, rows: rows}
	}
	return err
}

// insert writes rows of one table. It tries them all at once. If the server objects, it undoes
// that and tries each half, so that order is kept, and a failure comes down to one row.
//
// REPLACE and ON DUPLICATE KEY UPDATE are never used: they would merge 'k' with 'K'.
func (w *writer) insert(rows []row) error {
	t := rows[0].target
	if len(rows) == 1 && !w.worthLoading(rows) {
		return w.insertOne(&rows[0])
	}
	replacing := w.opts.Replace && len(t.keys) > 0
	// A delete would cascade, so with foreign keys on, rows are replaced one by one, by updates.
	clearing := replacing && w.opts.SkipForeignKeys && (t.crowded || !t.transactional)
	if t.transactional {
		if err := w.exec("SAVEPOINT run"); err != nil {
			return err
		}
	}
	deleted, err := w.insertTogether(rows, clearing)
	objection, ok := errors.AsType[*refusal](err)
	if !ok {
		w.replaced += deleted
		t.crowded = deleted > 0
		return err
	}
	clash := replacing && isDuplicate(err)
	if t.transactional {
		if err := w.exec("ROLLBACK TO SAVEPOINT run"); err != nil {
			return err
		}
	} else if !clash {
		return objection.locate()
	}
	switch {
	case clash && (!w.opts.SkipForeignKeys || !t.transactional):
		for i := range rows {
			if err := w.insertOne(&rows[i]); err != nil {
				return err
			}
		}
		return nil
	case clash && !clearing:
		t.crowded = true
		return w.insert(rows)
	}
	if len(rows) == 1 {
		return rows[0].blame(objection.error)
	}
	if err := w.insert(rows[:len(rows)/2]); err != nil {
		return err
	}
	return w.insert(rows[len(rows)/2:])
}

var atRow = regexp.MustCompile(` at row (\d+) \(error \d+\)$`)

// locate names the row from the server's message, for a table where nothing can be tried twice.
func (r *refusal) locate() error {
	if match := atRow.FindStringSubmatch(r.Error()); match != nil {
		if n, _ := strconv.Atoi(match[1]); n >= 1 && n <= len(r.rows) {
			return r.rows[n-1].blame(r.error)
		}
	}
	return fmt.Errorf("insert into %s: %w", r.rows[0].name, r.error)
}

func (w *writer) insertTogether(rows []row, clearing bool) (deleted int, err error) {
	if clearing {
		if deleted, err = w.deleteMatches(rows); err != nil {
			return 0, err
		}
	}
	if w.worthLoading(rows) {
		if loaded, err := w.load(rows); loaded || err != nil {
			return deleted, err
		}
	}
	return deleted, w.insertValues(rows)
}

// insertValues sends multi-row INSERTs. They name every column, so the rows' shapes may differ.
func (w *writer) insertValues(rows []row) error {
	t := rows[0].target
	var columns []*column
	for _, c := range t.columns {
		if !c.Generated {
			columns = append(columns, c)
		}
	}
	head := "INSERT INTO " + quoteTable(t.name) + " (" + joinMap(columns, func(c *column) string { return quoteName(c.Name) }) + ") VALUES "
	for len(rows) > 0 {
		sql, n, invalid := append(w.buf[:0], head...), 0, 0
		for ; n < len(rows) && len(sql) < statementLen; n++ {
			longer, more, err := appendTuple(sql, &rows[n], columns)
			if err != nil {
				return err
			}
			if n > 0 && len(longer) > w.maxPacket {
				break
			}
			sql, invalid = longer, invalid+more
		}
		w.buf = sql
		affected, err := w.runAllowing(sql[:len(sql)-1], invalid)
		if err == nil && affected != n {
			err = sdk.Errorf(sdk.CodeData, "the server stored %d of %d rows", affected, n)
		}
		if err != nil {
			return refused(err, rows[:n])
		}
		rows = rows[n:]
	}
	return nil
}

// appendTuple writes a row's values and a comma, and counts its invalid enums.
func appendTuple(sql []byte, r *row, columns []*column) (_ []byte, invalid int, err error) {
	sql = append(sql, '(')
	for i, c := range columns {
		if i > 0 {
			sql = append(sql, ',')
		}
		at, ok := r.places[c]
		switch {
		case ok && r.after[at].Kind.Given():
			b := &r.bindings[at]
			if sql, err = b.appendValue(sql, r.after[at]); err != nil {
				return nil, 0, r.badValue(b, err)
			}
			if b.invalidEnum(r.after[at]) {
				invalid++
			}
		case ok && r.after[at].Kind == sdk.Unchanged:
			return nil, 0, r.badValue(&r.bindings[at], errors.New("was not sent by the source, and an insert needs it"))
		case c.autoIncrement:
			sql = append(sql, "NULL"...) // DEFAULT would store 0
		default:
			sql = append(sql, "DEFAULT"...)
		}
	}
	return append(sql, "),"...), invalid, nil
}

// runAllowing is run for a statement that stores invalid enums, as only a lax session can.
// Each raises one warning, and any further one is still a failure.
func (w *writer) runAllowing(sql []byte, invalidEnums int) (affected int, err error) {
	if invalidEnums == 0 || len(sql) > w.maxPacket {
		return w.run(sql)
	}
	if err := w.exec("SET sql_mode = '" + laxMode + "'"); err != nil {
		return 0, err
	}
	result, err := w.conn.Exec(sql)
	if err = classify(err); err == nil {
		err = w.checkWarnings(result, invalidEnums)
	}
	if err := w.exec("SET sql_mode = '" + strictMode + "'"); err != nil {
		return 0, err
	}
	return int(result.Affected), err
}

// deleteMatches removes the rows that hold exactly a key value of one of these.
func (w *writer) deleteMatches(rows []row) (deleted int, err error) {
	t := rows[0].target
	head := "DELETE FROM " + quoteTable(t.name) + " WHERE "
	for _, key := range t.keys {
		for rest := rows; len(rest) > 0; {
			sql, n := append(w.buf[:0], head...), 0
			for ; n < min(len(rest), matchRows) && (n == 0 || len(sql) < w.maxPacket/2); n++ {
				if r := &rest[n]; r.holds(key, r.after) {
					if sql, err = r.appendKey(sql, key, r.after); err != nil {
						return 0, err
					}
					sql = append(sql, " OR "...)
				}
			}
			w.buf = sql
			if len(sql) > len(head) {
				affected, err := w.run(sql[:len(sql)-len(" OR ")])
				if err != nil {
					return 0, refused(err, rest[:n])
				}
				deleted += affected
			}
			rest = rest[n:]
		}
	}
	return deleted, nil
}

func (w *writer) insertOne(r *row) error {
	err := w.insertValues([]row{*r})
	objection, ok := errors.AsType[*refusal](err)
	switch {
	case !ok:
		return err
	case !isDuplicate(err) || !w.opts.Replace:
		return r.blame(objection.error)
	}
	return w.overwrite(r, objection.error)
}

// overwrite updates the row that holds the first matching key, so that its children survive,
// and deletes those that hold the others.
func (w *writer) overwrite(r *row, clash error) error {
	var kept []byte
	for _, key := range r.keys {
		if !r.holds(key, r.after) {
			continue
		}
		match, err := r.appendKey(nil, key, r.after)
		if err != nil {
			return err
		}
		from := " FROM " + quoteTable(r.name) + " WHERE " + string(match)
		if kept != nil {
			deleted, err := w.run([]byte("DELETE" + from + " AND (" + string(kept) + ") IS NOT TRUE"))
			if err != nil {
				return r.blame(err)
			}
			w.replaced += deleted
			continue
		}
		found, err := w.query("SELECT 1" + from + " FOR UPDATE")
		if err != nil {
			return r.blame(err)
		}
		if len(found) > 0 {
			kept = match
		}
	}
	if kept == nil {
		return r.blame(fmt.Errorf("%w; that row's key is not the very same value, so the two are not merged: "+
			"give the target's key the source's collation", clash))
	}
	w.replaced++
	return w.update(r, kept)
}
