package postgres

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pglogrepl"

	"github.com/caisson-dts/caisson/sdk"
)

// logged is a relation as the log describes it, with the columns of that time.
type logged struct {
	oid   uint32
	name  sdk.TableName
	known *known
	// table is nil if it is not followed.
	table          *sdk.StreamTable
	after, settled pglogrepl.LSN
	shape          *sdk.Shape
	columns        []loggedColumn
	signature      string
	// checked is set once the signature has been held against the memo.
	checked bool
}

type loggedColumn struct {
	// at is its place in the shape, or -1.
	at       int
	decoder  decoder
	identity bool
}

func (f *follower) decodeRare(message []byte) (err error) {
	defer func() {
		if recover() != nil { // pglogrepl trusts lengths
			err = unreadable("description of a table")
		}
	}()
	parsed, err := pglogrepl.Parse(message)
	switch m := parsed.(type) {
	case *pglogrepl.RelationMessage:
		return f.mapTable(m)
	case *pglogrepl.TruncateMessage:
		f.truncate(m.RelationIDs)
	}
	return err
}

func (f *follower) mapTable(m *pglogrepl.RelationMessage) error {
	oid := strconv.Itoa(int(m.RelationID))
	r := &logged{oid: m.RelationID, name: sdk.TableName{Schema: m.Namespace, Name: m.RelationName}}
	f.relations[r.oid], f.last = r, nil
	if f.memo[oid] == nil && r.name != ownTable(f.spec, "ddl_meta_tb") {
		if err := f.adopt(oid, r.name); err != nil {
			return err
		}
	}
	if k := f.memo[oid]; k != nil {
		r.known, r.table = k, f.tables[k.Table]
	}
	if r.name == ownTable(f.spec, "ddl_meta_tb") {
		r.table = &sdk.StreamTable{Selection: sdk.Selection{Table: r.name}}
	}
	if r.table == nil {
		return nil
	}
	r.after, r.settled = parseOrder(r.table.After), parseOrder(r.table.Settled)
	today, err := f.catalog.loadTable(r.table.Table)
	if err != nil && sdk.AsError(err).Code != sdk.CodeNotFound {
		return err
	} else if err != nil {
		today = &table{}
	}
	r.shape = &sdk.Shape{Table: r.table.Table, Engine: engine, Columns: []sdk.Column{}}
	if !today.partitioned {
		r.shape.Table = r.name // rows come only once a new name has been accepted
	}
	var signature []string
	for _, c := range m.Columns {
		column, at := describeType(int(c.DataType), int(c.TypeModifier), false), today.column(c.Name)
		if column.Name = c.Name; at >= 0 && today.columns[at].typeID == fmt.Sprint(c.DataType, "/", c.TypeModifier) {
			column = today.columns[at].Column
		}
		lc := loggedColumn{at: -1, decoder: decoderFor(column), identity: c.Flags&1 != 0}
		if !column.Generated {
			signature = append(signature, fmt.Sprint(c.Name, " ", c.DataType, "/", c.TypeModifier))
		}
		if !slices.Contains(r.table.SkipColumns, c.Name) {
			lc.at, r.shape.Columns = len(r.shape.Columns), append(r.shape.Columns, column)
		}
		r.columns = append(r.columns, lc)
	}
	r.signature = columnSignature(signature, r.table.SkipColumns)
	todays := today.shape(r.table.SkipColumns)
	for _, at := range todays.Key {
		r.shape.Key = append(r.shape.Key, slices.IndexFunc(r.shape.Columns, func(c sdk.Column) bool { return c.Name == todays.Columns[at].Name }))
	}
	if slices.Contains(r.shape.Key, -1) {
		r.shape.Key = nil
	}
	f.check(r)
	return nil
}

// truncate names a partitioned table if all its partitions are emptied, and else those that are.
func (f *follower) truncate(oids []uint32) {
	left := map[sdk.TableName]int{}
	for _, k := range f.memo {
		left[k.Table]++
	}
	var emptied []*logged
	for _, oid := range oids {
		if r := f.relations[oid]; r != nil && r.table != nil && !f.skipping && f.commit >= r.after {
			emptied = append(emptied, r)
			left[r.table.Table]--
		}
	}
	for _, r := range emptied {
		e := sdk.Event{Kind: "truncate_table", Table: r.name}
		if left[r.table.Table] == 0 {
			e.Table = r.table.Table
		}
		if e.Text = "TRUNCATE " + e.Table.String(); !slices.Contains(f.events, e) {
			f.events = append(f.events, e)
		}
	}
}

func (f *follower) decodeRow(out *sdk.BatchWriter, message []byte) error {
	r, oid := f.last, be.Uint32(message[1:])
	if r == nil || r.oid != oid {
		if r = f.relations[oid]; r == nil {
			return unreadable("row of a table that it has not described")
		}
		f.last = r
	}
	if r.table == nil || f.skipping || f.commit < r.after {
		return nil
	}
	if !r.checked {
		if f.check(r); len(f.events) > 0 {
			f.from -= len(message) + 30 // the row follows the event, so it is read again
			return nil
		}
	}
	width := len(r.shape.Columns)
	if cap(f.cells) < 2*width {
		f.cells = make([]sdk.Cell, 2*width)
	}
	row, rest, old := &f.row, message[5:], byte(0)
	row.Shape, row.Op, row.Marks, row.Before, row.After = r.shape, sdk.Insert, 0, nil, nil
	var err error
	if message[0] != 'I' {
		row.Op, row.Before = sdk.Delete, f.cells[:width]
		if rest[0] == 'K' || rest[0] == 'O' {
			old = rest[0]
			rest, err = r.tuple(rest[1:], row.Before, old == 'K')
		}
	}
	if message[0] != 'D' && err == nil {
		if row.After = f.cells[width : 2*width]; len(rest) == 0 || rest[0] != 'N' {
			return unreadable("row with no values")
		}
		_, err = r.tuple(rest[1:], row.After, false)
	}
	switch {
	case err != nil:
		return err
	case message[0] == 'U':
		row.Op = sdk.Update
		r.completeUpdate(row, old)
	case message[0] == 'D' && old == 0:
		return unreadable("delete with no key")
	}
	return f.deliver(out, r, row)
}

func (f *follower) deliver(out *sdk.BatchWriter, r *logged, row *sdk.Row) error {
	if f.tables[r.table.Table] != r.table {
		return f.readDDL(row)
	}
	k, owed := r.known, false
	if len(k.Owed) > 0 && row.Op != sdk.Insert {
		key := keyText(row.Shape, row.Before)
		owed, f.memoStale = k.Owed[key], f.memoStale || k.Owed[key]
		delete(k.Owed, key)
	}
	if f.commit < r.settled || owed {
		if row.Marks = sdk.Replayed; row.Op == sdk.Update {
			if err := f.fillUnchanged(k, row); err != nil {
				return err
			}
		}
	}
	if !f.flagged {
		row.Marks |= sdk.FirstInTransaction
	}
	f.sent, f.flagged = true, true
	out.Add(row)
	return nil
}

// tuple fills cells, and returns what follows. With keyOnly, the other columns were not sent.
func (r *logged) tuple(data []byte, cells []sdk.Cell, keyOnly bool) (rest []byte, err error) {
	if len(data) < 2 || int(be.Uint16(data)) != len(r.columns) {
		return nil, unreadable("row with other columns than its table")
	}
	data = data[2:]
	for i := range r.columns {
		c, cell := &r.columns[i], sdk.Cell{Kind: sdk.Null}
		switch {
		case len(data) >= 5 && data[0] == 't':
			end := 5 + (int(data[1])<<24 | int(data[2])<<16 | int(data[3])<<8 | int(data[4]))
			if end > len(data) {
				return nil, unreadable("short row")
			}
			if cell.Kind, cell.Data, data = sdk.Value, data[5:end], data[end:]; c.decoder != asIs {
				if cell.Kind, cell.Data, err = c.decoder.decode(cell.Data); err != nil {
					return nil, err
				}
			}
		case len(data) > 0 && data[0] == 'n':
			data = data[1:]
		case len(data) > 0 && data[0] == 'u':
			cell.Kind, data = sdk.Unchanged, data[1:]
		default:
			return nil, unreadable("short row")
		}
		if keyOnly && !c.identity {
			cell = sdk.Cell{Kind: sdk.Absent}
		}
		if c.at >= 0 {
			cells[c.at] = cell
		}
	}
	return data, nil
}

// completeUpdate takes an unchanged key from the new image, and unchanged large values from the old.
func (r *logged) completeUpdate(row *sdk.Row, old byte) {
	for _, c := range r.columns {
		switch {
		case c.at < 0:
		case old == 0 && c.identity:
			row.Before[c.at] = row.After[c.at]
		case old == 0:
			row.Before[c.at] = sdk.Cell{Kind: sdk.Absent}
		case row.After[c.at].Kind == sdk.Unchanged && row.Before[c.at].Kind != sdk.Absent:
			row.After[c.at] = row.Before[c.at]
		}
	}
}

func keyText(shape *sdk.Shape, image []sdk.Cell) (text string) {
	for _, at := range shape.Key {
		text += fmt.Sprintf("%x,", image[at].Data)
	}
	return text
}

// fillUnchanged reads from the table what the log left out. If the row has since gone or got another
// key, it stays out of the target until the change that did so.
func (f *follower) fillUnchanged(k *known, row *sdk.Row) error {
	var wanted []int
	var names, where []string
	for at, cell := range row.After {
		if name := quoteName(row.Shape.Columns[at].Name); cell.Kind == sdk.Unchanged {
			wanted, names = append(wanted, at), append(names, name+" IS NULL, "+name)
		}
	}
	for _, at := range row.Shape.Key {
		value := string(row.After[at].Data)
		if row.Shape.Columns[at].Type == sdk.TypeBytes {
			value = string(appendHex([]byte(`\x`), row.After[at].Data))
		}
		where = append(where, quoteName(row.Shape.Columns[at].Name)+" = "+quoteText(value))
	}
	if len(wanted) == 0 || len(where) == 0 {
		return nil
	}
	rows, err := f.catalog.query("SELECT " + strings.Join(names, ", ") + " FROM " + quoteTable(row.Shape.Table) + " WHERE " + strings.Join(where, " AND "))
	if err != nil || len(rows) == 0 {
		if k.Owed == nil {
			k.Owed = map[string]bool{}
		}
		k.Owed[keyText(row.Shape, row.After)], f.memoStale = true, true
		row.Op, row.After = sdk.Delete, nil
		return err
	}
	for i, at := range wanted {
		cell := &row.After[at]
		if cell.Kind = sdk.Null; !rows[0].bool(2 * i) {
			if cell.Kind, cell.Data, err = decoderFor(row.Shape.Columns[at]).decode([]byte(rows[0][2*i+1])); err != nil {
				return err
			}
		}
	}
	return nil
}
