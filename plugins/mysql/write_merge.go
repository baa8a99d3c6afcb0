package mysql

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"slices"
	"strings"
	"time"

	"github.com/caisson-dts/caisson/plugins/internal/merge"
	"github.com/caisson-dts/caisson/plugins/internal/render"
	"github.com/caisson-dts/caisson/sdk"
)

const (
	// listRows is how many keys one statement lists. From 1,000, MariaDB makes a subquery of them.
	listRows = 900
	// caseRows is how many rows one UPDATE sets. Its cost grows with the square of this.
	caseRows = 100
	// From a round trip of farAway on, it costs more than longer statements do.
	farAway                  = 3 * time.Millisecond
	farListRows, farCaseRows = 4000, 1500
)

// applyAll applies the collected rows, merged if that can be undone.
func (w *writer) applyAll() error {
	mixed := false
	for i := range w.rows {
		r := &w.rows[i]
		if !r.transactional {
			return w.apply(w.rows)
		}
		mixed = mixed || r.op != sdk.Insert || r.target != w.rows[0].target
	}
	if !mixed || !merge.Worthwhile(len(w.rows)) {
		return w.apply(w.rows)
	}
	w.merged = w.merged[:0]
	for i := range w.rows {
		r := &w.rows[i]
		w.merged = append(w.merged, merge.Row{Row: sdk.Row{Shape: r.shape, Op: r.op, Marks: r.marks, Before: r.before, After: r.after}, Number: i})
	}
	asked := time.Now()
	if err := w.exec("SAVEPOINT merged"); err != nil {
		return err
	}
	w.roundTrip = min(time.Since(asked), cmp.Or(w.roundTrip, time.Hour))
	m := merging{w, listRows, caseRows}
	if w.roundTrip >= farAway && w.mariaDB {
		m.caseRows = listRows
	} else if w.roundTrip >= farAway {
		m.listRows, m.caseRows = farListRows, farCaseRows
	}
	if err := merge.Apply(m, w.merged, w.opts.Replace); err == nil || !merge.Curable(w.host, err) {
		return err
	}
	if err := w.exec("ROLLBACK TO SAVEPOINT merged"); err != nil {
		return err
	}
	w.replaced, w.unmatched = 0, 0
	return w.apply(w.rows)
}

// merging is the connector as package merge drives it.
type merging struct {
	*writer
	listRows, caseRows int
}

func (m merging) Describe(shape *sdk.Shape) (merge.Table, error) {
	l, err := m.layoutOf(shape)
	if err != nil {
		return merge.Table{}, err
	}
	tied, err := m.tiesOf(l.target)
	if err != nil {
		return merge.Table{}, err
	}
	t := merge.Table{Tied: len(tied.triggers) > 0 || tied.foreign && !m.opts.SkipForeignKeys}
	for _, ix := range l.keys {
		key := merge.Key{Exact: true}
		for _, part := range ix.parts {
			if at, bound := l.places[part.column]; bound {
				key.Cells, key.Exact = append(key.Cells, at), key.Exact && l.bindings[at].exact()
			}
		}
		if len(key.Cells) == len(ix.parts) {
			t.Keys = append(t.Keys, key)
		}
	}
	return t, nil
}

// exact leaves out a CHAR that may be given trailing spaces, and a SET that may be given in another order.
func (b *binding) exact() bool {
	return merge.Exact(b.from, &b.to.Column) && !b.to.typ.spatial() && (b.same || b.to.typ.base != "char" && b.to.typ.base != "set")
}

func (m merging) rowOf(r *merge.Row) row {
	return row{layout: m.rows[r.Number].layout, op: r.Op, marks: r.Marks, before: r.Before, after: r.After}
}

func (m merging) Cascades(r *merge.Row) (bool, error) { return m.cascades(new(m.rowOf(r))) }

func (m merging) InOrder(rows []merge.Row) (surprises int, err error) {
	own := make([]row, len(rows))
	for i := range rows {
		own[i] = m.rowOf(&rows[i])
	}
	before := m.replaced + m.unmatched
	err = m.apply(own)
	return m.replaced + m.unmatched - before, err
}

func (m merging) Holds(shape *sdk.Shape, key []int, images [][]sdk.Cell) (bool, error) {
	l, err := m.layoutOf(shape)
	if err != nil {
		return false, err
	}
	for some := range slices.Chunk(images, m.listRows) {
		sql, err := l.appendIn([]byte("SELECT 1 FROM "+quoteTable(l.name)+" WHERE "), key, some)
		if err != nil {
			return false, err
		}
		if len(sql) > m.maxPacket {
			return true, nil
		}
		if found, err := m.query(string(sql) + " LIMIT 1"); len(found) > 0 || err != nil {
			return true, err
		}
	}
	return false, nil
}

func (m merging) Delete(key []int, rows []merge.Row) (found int, err error) {
	if err := m.checkKeys(!m.opts.SkipForeignKeys); err != nil {
		return 0, err
	}
	l := m.rows[rows[0].Number].layout
	for some := range slices.Chunk(rows, m.listRows) {
		list := l.listKeys(key, some)
		if m.buf, err = list.appendWhere(append(m.buf[:0], "DELETE FROM "+quoteTable(l.name)...)); err != nil {
			return 0, err
		}
		n, err := m.run(m.buf)
		if err != nil {
			return 0, err
		}
		found += n
	}
	return found, nil
}

// Update uses neither a delete and an insert nor ON DUPLICATE KEY UPDATE, which would set off the
// wrong triggers, even ones that the account cannot see.
func (m merging) Update(key []int, rows []merge.Row) (found int, err error) {
	if err := m.checkKeys(!m.opts.SkipForeignKeys); err != nil {
		return 0, err
	}
	l := m.rows[rows[0].Number].layout
	var cells []int
	for at, b := range l.bindings {
		if b.to != nil && !b.to.Generated && rows[0].After[at].Kind.Given() && !slices.Contains(key, at) {
			cells = append(cells, at)
		}
	}
	var alone, together []merge.Row
	size := 0
	for i := range rows {
		if n, plain := l.measure(rows[i].After, cells); plain {
			together, size = append(together, rows[i]), size+n
		} else {
			alone = append(alone, rows[i])
		}
		if len(together) == m.caseRows || len(together) > 0 && (i == len(rows)-1 || size > min(statementLen, m.maxPacket/8)) {
			n, err := m.updateTogether(l.listKeys(key, together), cells, together)
			if err != nil {
				return 0, err
			}
			found, together, size = found+n, together[:0], 0
		}
	}
	missed, err := m.InOrder(alone)
	return found + len(alone) - missed, err
}

// measure counts the bytes of cells. They are plain if CASE, which gives all its results one type,
// leaves them as they are.
func (l *layout) measure(image []sdk.Cell, cells []int) (size int, plain bool) {
	for _, at := range cells {
		b, cell := &l.bindings[at], image[at]
		if cell.Kind == sdk.Raw || b.invalidEnum(cell) || b.to.Type == sdk.TypeJSON && cell.Kind != sdk.Null && delicateJSON(cell.Data, b.native) {
			return 0, false
		}
		size += len(cell.Data)
	}
	return size, len(cells) > 0
}

func (m merging) updateTogether(list keyList, cells []int, rows []merge.Row) (found int, err error) {
	sql := append(m.buf[:0], "UPDATE "+quoteTable(list.name)+" SET "...)
	for _, c := range list.columns {
		if at, bound := list.places[c]; strings.Contains(c.extra, "on update") && (!bound || !slices.Contains(cells, at)) {
			sql = append(sql, quoteName(c.Name)+" = "+quoteName(c.Name)+","...)
		}
	}
	for _, at := range cells {
		b := &list.bindings[at]
		sql = append(sql, quoteName(b.to.Name)+" = CASE "+list.subject...)
		for i := range rows {
			sql = append(append(append(sql, " WHEN "...), list.labels[i]...), " THEN "...)
			if sql, err = b.appendValue(sql, rows[i].After[at]); err != nil {
				return 0, err
			}
		}
		sql = append(sql, " END,"...)
	}
	if m.buf, err = list.appendWhere(sql[:len(sql)-1]); err != nil {
		return 0, err
	}
	return m.run(m.buf)
}

// keyList names rows by their keys, in two ways: one that can use the index, and one that is exact.
type keyList struct {
	*layout
	key    []int
	images [][]sdk.Cell
	// subject is SQL that yields a row's label, whatever the collation. It is the key itself if
	// that is one integer.
	subject string
	labels  [][]byte
	integer bool
}

func (l *layout) listKeys(key []int, rows []merge.Row) keyList {
	list := keyList{layout: l, key: key, images: make([][]sdk.Cell, len(rows)), labels: make([][]byte, len(rows))}
	first := l.bindings[key[0]].to
	list.integer = len(key) == 1 && strings.HasSuffix(first.typ.base, "int") && first.Type == sdk.TypeInt
	if list.subject = quoteName(first.Name); !list.integer {
		list.subject = "CAST(CONCAT_WS(','," + joinMap(key, func(at int) string { return l.bindings[at].to.labelSQL() }) + ") AS BINARY)"
	}
	var label []byte
	for i := range rows {
		list.images[i] = rows[i].Before
		if list.integer {
			list.labels[i] = appendNumber(nil, rows[i].Before[key[0]].Data)
			continue
		}
		label = label[:0]
		for _, at := range key {
			label = append(l.bindings[at].to.appendLabel(label, rows[i].Before[at].Data), ',')
		}
		list.labels[i] = appendQuoted(nil, label[:len(label)-1])
	}
	return list
}

// appendNumber leaves a number bare, as a string would be compared as a double.
func appendNumber(dst, data []byte) []byte {
	for i, c := range data {
		if (c < '0' || c > '9') && (i > 0 || c != '-') && !render.IsNumber(data) {
			return appendQuoted(dst, data)
		}
	}
	return append(dst, data...)
}

func (c *column) labelSQL() string {
	name := quoteName(c.Name)
	switch {
	case c.Type == sdk.TypeBytes || c.Charset == "binary":
		return "LOWER(HEX(CAST(" + name + " AS BINARY)))"
	case c.Type == sdk.TypeText:
		return "LOWER(HEX(CONVERT(" + name + " USING utf8mb4)))"
	case c.Type == sdk.TypeInt || c.Type == sdk.TypeDecimal:
		return name + " + 0" // with no ZEROFILL
	}
	return name
}

func (c *column) appendLabel(dst, data []byte) []byte {
	switch c.Type {
	case sdk.TypeBytes, sdk.TypeText:
		return hex.AppendEncode(dst, data)
	case sdk.TypeTime, sdk.TypeTimestamp, sdk.TypeInstant:
		_, fraction, pointed := bytes.Cut(data, []byte("."))
		if dst = append(dst, data...); !pointed && c.Scale > 0 {
			dst = append(dst, '.')
		}
		return append(dst, strings.Repeat("0", max(c.Scale-len(fraction), 0))...)
	}
	return append(dst, data...)
}

func (k *keyList) appendWhere(dst []byte) (_ []byte, err error) {
	if dst = append(dst, " WHERE "...); !k.integer {
		if dst, err = k.appendIn(dst, k.key, k.images); err != nil {
			return nil, err
		}
		dst = append(dst, " AND "...)
	}
	dst = append(dst, k.subject+" IN ("...)
	for _, label := range k.labels {
		dst = append(append(dst, label...), ',')
	}
	return append(dst[:len(dst)-1], ')'), nil
}

// appendIn writes a condition for the rows that the key's index takes for those of the images.
func (l *layout) appendIn(dst []byte, key []int, images [][]sdk.Cell) (_ []byte, err error) {
	dst = append(dst, "("+joinMap(key, func(at int) string { return quoteName(l.bindings[at].to.Name) })+") IN ("...)
	for _, image := range images {
		dst = append(dst, '(')
		for _, at := range key {
			switch b := &l.bindings[at]; {
			case b.to.Type == sdk.TypeInt || b.to.Type == sdk.TypeDecimal:
				dst = appendNumber(dst, image[at].Data)
			case b.to.Type == sdk.TypeText && b.to.Charset != "binary" && b.to.Charset != "utf8mb4":
				// Within a row, MariaDB would compare the text without converting it.
				dst, err = b.appendValue(append(dst, "CONVERT("...), image[at])
				dst = append(dst, " USING "+quoteName(b.to.Charset)+") COLLATE "+quoteName(b.to.collation)...)
			default:
				dst, err = b.appendValue(dst, image[at])
			}
			if err != nil {
				return nil, err
			}
			dst = append(dst, ',')
		}
		dst = append(dst[:len(dst)-1], "),"...)
	}
	return append(dst[:len(dst)-1], ')'), nil
}
