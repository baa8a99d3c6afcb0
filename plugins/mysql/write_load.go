package mysql

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/caisson-dts/caisson/plugins/internal/lines"
	"github.com/caisson-dts/caisson/sdk"
)

// minLoadRows is the run from which LOAD DATA's extra round trip pays.
const minLoadRows = 8

// worthLoading reports whether the rows are many, or might not fit in a statement.
// LOAD DATA LOCAL stores a bad value and only warns, so it needs a rollback to count on.
func (w *writer) worthLoading(rows []row) bool {
	if !w.canLoad || !rows[0].transactional {
		return false
	}
	size := 0
	for _, r := range rows[:min(len(rows), minLoadRows)] {
		for _, cell := range r.after {
			size += len(cell.Data)
		}
	}
	return len(rows) >= minLoadRows || size > min(statementLen, w.maxPacket/4)
}

// load sends rows with LOAD DATA LOCAL. It reports false, having sent none, if they need INSERT.
func (w *writer) load(rows []row) (bool, error) {
	l := rows[0].layout
	places, ok := loadedPlaces(&rows[0])
	if !ok {
		return false, nil
	}
	data, ok, err := appendLines(w.buf[:0], rows, places)
	if !ok || err != nil {
		return false, err
	}
	w.buf = data
	loaded, err := w.send(l, places, len(rows))
	return loaded, refused(err, rows)
}

// send loads the lines in w.buf. It reports false if the server will not have that.
func (w *writer) send(l *layout, places []int, rows int) (bool, error) {
	result, err := w.conn.Load([]byte(loadStatement(l, places)), w.buf, w.maxPacket)
	err = classify(err)
	switch errorNumber(err) {
	case errLoadForbidden, errLoadDisabled, errLoadOffMariaDB:
		w.host.Log(sdk.LevelDebug, "the target refuses LOAD DATA LOCAL, so rows go in by INSERT")
		w.canLoad = false
		return false, nil
	}
	if err == nil {
		err = w.checkWarnings(result, 0)
	}
	if err == nil && result.Affected != uint64(rows) {
		err = sdk.Errorf(sdk.CodeData, "the server stored %d of %d rows", result.Affected, rows)
	}
	return true, err
}

// loadWhole writes a batch of plain inserts with no look at its rows, and leaves the transaction
// open. If the batch needs more, or the server objects, it reports false and has written nothing.
func (w *writer) loadWhole(batch *sdk.Batch, opts sdk.WriteOptions) (bool, error) {
	if !w.canLoad || w.held || opts.State != nil || len(opts.Clear) > 0 || len(batch.Shapes()) != 1 || batch.Len() < minLoadRows {
		return false, nil
	}
	l, err := w.layoutOf(batch.Shapes()[0])
	if err != nil || !l.transactional || l.crowded || len(l.places) < len(l.bindings) {
		return false, err
	}
	places, ok := loadedPlaces(&row{layout: l, after: make([]sdk.Cell, len(l.bindings))})
	if !ok || len(places) < len(l.bindings) {
		return false, nil
	}
	columns := make([]lines.Column, len(places))
	for at, b := range l.bindings {
		places[at], columns[at] = at, lines.Column{Value: b.direct && b.to.Type != sdk.TypeJSON, Null: !b.to.NotNull}
	}
	if w.buf, ok = lines.AppendBatch(w.buf[:0], batch, columns); !ok {
		return false, nil
	}
	if err := cmp.Or(w.checkKeys(!opts.SkipForeignKeys), w.exec("START TRANSACTION")); err != nil {
		return false, err
	}
	if ok, err = w.send(l, places, batch.Len()); ok && err == nil || errorCode(err) == sdk.CodeConnection {
		return ok, err
	}
	return false, w.exec("ROLLBACK")
}

// loadedPlaces returns the cells to send. It is not ok if a column that is left out needs more
// than a constant default, which LOAD DATA may pass over in silence.
func loadedPlaces(r *row) (places []int, ok bool) {
	for _, c := range r.columns {
		at, bound := r.places[c]
		switch {
		case c.Generated:
		case bound && r.after[at].Kind != sdk.Absent:
			places = append(places, at)
		case c.NotNull && !c.hasDefault && !c.autoIncrement, strings.Contains(c.extra, "DEFAULT_GENERATED"):
			return nil, false
		}
	}
	return places, len(places) > 0
}

// loadStatement reads the file as bytes, and has the server convert only the columns that need it.
func loadStatement(l *layout, places []int) string {
	var into, set []string
	for _, at := range places {
		c := l.bindings[at].to
		name, variable := quoteName(c.Name), "@v"+strconv.Itoa(at)
		switch {
		case c.typ.base == "bit":
			set = append(set, name+" = CAST("+variable+" AS UNSIGNED)")
		case c.Type == sdk.TypeJSON, c.Type == sdk.TypeUUID, c.Type == sdk.TypeOther, !isUTF8(c.Charset):
			set = append(set, name+" = CONVERT("+variable+" USING utf8mb4)")
		default:
			variable = name
		}
		into = append(into, variable)
	}
	sql := "LOAD DATA LOCAL INFILE 'rows' INTO TABLE " + quoteTable(l.name) + " CHARACTER SET binary (" + strings.Join(into, ", ") + ")"
	if len(set) > 0 {
		sql += " SET " + strings.Join(set, ", ")
	}
	return sql
}

// appendLines writes the file. It is not ok unless the rows are alike and every cell is plain.
func appendLines(data []byte, rows []row, places []int) (_ []byte, ok bool, err error) {
	l := rows[0].layout
	var omitted []int
	for at, cell := range rows[0].after {
		if to := l.bindings[at].to; cell.Kind == sdk.Absent && to != nil && !to.Generated {
			omitted = append(omitted, at)
		}
	}
	for i := range rows {
		r := &rows[i]
		if r.layout != l {
			return nil, false, nil
		}
		for _, at := range omitted {
			if r.after[at].Kind != sdk.Absent {
				return nil, false, nil
			}
		}
		for _, at := range places {
			b, cell := &l.bindings[at], r.after[at]
			text := cell.Data
			switch {
			case cell.Kind == sdk.Value && b.direct:
			case cell.Kind == sdk.Null:
				if err := b.checkNull(); err != nil {
					return nil, false, r.badValue(b, err)
				}
				data = append(data, "\\N\t"...)
				continue
			case cell.Kind == sdk.Raw, !cell.Kind.Given(), b.invalidEnum(cell):
				return nil, false, nil
			default:
				if text, err = b.text(cell); err != nil {
					return nil, false, r.badValue(b, err)
				}
			}
			if b.to.Type == sdk.TypeJSON && delicateJSON(text, b.native) {
				return nil, false, nil
			}
			data = append(lines.AppendText(data, text), '\t')
		}
		data[len(data)-1] = '\n'
	}
	return data, true, nil
}
