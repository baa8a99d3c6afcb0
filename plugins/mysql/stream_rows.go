package mysql

import (
	"bytes"
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/plugins/mysql/internal/binlog"
	"github.com/caisson-dts/caisson/sdk"
)

// go-mysql's parser is not used. It adds 6.5 MB to the module, and gives each value as a Go
// value, from which the text of a snapshot (JSON above all) cannot be had again.

// maxMapped bounds the table maps kept, as the server gives a table a new id whenever it opens it.
const maxMapped = 10000

// mapped is a table as the log has announced it.
type mapped struct {
	raw   binlog.TableMap
	table *followed
	// The rest is filled in for the first row that is wanted.
	shape   *sdk.Shape
	columns []loggedColumn
}

// loggedColumn joins a column's layout in the log with its definition.
type loggedColumn struct {
	binlog.Field
	name     string
	skipped  bool
	unsigned bool
	labels   []string
	finish   finish
	recoder  *recoder
}

// finish is what the bytes of a string need.
type finish uint8

const (
	finishNone finish = iota
	finishUTF8
	finishLatin1
	finishASCII
	finishRecoded
	finishPadded
	finishUUID
	finishAddress
)

func (f *follower) mapTable(event *binlog.Event) error {
	raw, id := event.TableMap(), event.TableID()
	if m := f.maps[id]; m != nil && bytes.Equal(m.raw, raw) {
		return nil
	}
	schema, name, err := raw.Name()
	if err != nil {
		return f.stop("%v", err)
	}
	f.maps[id] = &mapped{raw: slices.Clone(raw), table: f.tables[f.foldTable(sdk.TableName{Schema: schema, Name: name})]}
	return nil
}

func (f *follower) takeRows(event *binlog.Event) error {
	m := f.maps[event.TableID()]
	switch {
	case m == nil:
		return f.stop("rows belong to a table that was not announced")
	case m.table != nil && f.replay == nil && f.dump.Transaction.XA:
		f.txn.xaMatters = true
		return nil
	case !f.wants(m.table):
		return nil
	case m.shape == nil:
		if err := f.bindColumns(m); err != nil {
			return err
		}
	}
	rows, err := event.Rows()
	switch {
	case err != nil || rows.Columns != len(m.columns):
		return f.stop("rows of %s are malformed", m.table.Table)
	case rows.Partial:
		return f.stop("rows of %s were logged only in part; keep every session at binlog_row_image=FULL, without binlog_row_value_options", m.table.Table)
	}
	f.rows = rowDecoder{Rows: rows, mapped: m, control: f.session}
	if rows.Cascades {
		f.rows.marks |= sdk.Cascades
	}
	if f.txn.start.before(m.table.settled) {
		f.rows.marks |= sdk.Replayed
	}
	return nil
}

// bindColumns also checks the definition against all that the log says of the table.
func (f *follower) bindColumns(m *mapped) error {
	name := m.table.Table
	era := f.history.tables[f.foldTable(name)]
	if era == nil {
		return f.stop("the columns that %s had then are not known, as it was altered or dropped later", name)
	}
	fields, err := m.raw.Fields()
	if err != nil {
		return f.stop("%s: %v; rebuild it with ALTER TABLE %s FORCE", name, err, quoteTable(name))
	}
	t := era.table(name)
	extra := len(fields) - len(t.columns)
	if extra < 0 || extra > era.Hidden && !(f.mariaDB && era.Inferred) {
		return f.stop("%s has %d columns where %d were expected, so it was changed outside the binlog", name, len(fields), len(t.columns))
	}
	shape := t.plan(m.table.SkipColumns).Shape
	columns := make([]loggedColumn, len(fields))
	for i, field := range fields {
		c := &column{typ: columnType{base: "bigint"}} // the hash of one of MariaDB's long unique keys
		if i < len(t.columns) {
			c = t.columns[i]
		}
		if !storedAs(c, field) {
			return f.stop("column %d of %s is not logged as the %s expected, so it was changed outside the binlog", i+1, name, c.typ.String())
		}
		columns[i] = loggedColumn{
			Field: field, name: c.Name, unsigned: c.Unsigned, labels: c.typ.labels, finish: finishOf(c),
			skipped: !slices.ContainsFunc(shape.Columns, func(kept sdk.Column) bool { return kept.Name == c.Name }),
		}
		if columns[i].finish == finishRecoded {
			if f.charsets[c.Charset] == nil {
				f.charsets[c.Charset] = &recoder{control: f.session, charset: c.Charset, known: map[string]string{}}
			}
			columns[i].recoder = f.charsets[c.Charset]
		}
	}
	m.shape, m.columns = &shape, columns
	return nil
}

var loggedTypes = map[string]binlog.Type{
	"tinyint": binlog.TypeTiny, "smallint": binlog.TypeShort, "mediumint": binlog.TypeInt24, "int": binlog.TypeLong, "bigint": binlog.TypeLongLong,
	"float": binlog.TypeFloat, "double": binlog.TypeDouble, "decimal": binlog.TypeDecimal, "bit": binlog.TypeBit, "year": binlog.TypeYear,
	"date": binlog.TypeDate, "time": binlog.TypeTime, "datetime": binlog.TypeDatetime, "timestamp": binlog.TypeTimestamp,
	"char": binlog.TypeString, "binary": binlog.TypeString, "uuid": binlog.TypeString, "inet4": binlog.TypeString, "inet6": binlog.TypeString,
	"varchar": binlog.TypeVarchar, "varbinary": binlog.TypeVarchar, "enum": binlog.TypeEnum, "set": binlog.TypeSet,
	"tinytext": binlog.TypeBlob, "text": binlog.TypeBlob, "mediumtext": binlog.TypeBlob, "longtext": binlog.TypeBlob,
	"tinyblob": binlog.TypeBlob, "blob": binlog.TypeBlob, "mediumblob": binlog.TypeBlob, "longblob": binlog.TypeBlob,
	"json": binlog.TypeJSON, "vector": binlog.TypeVector,
}

func storedAs(c *column, field binlog.Field) bool {
	want, known := loggedTypes[c.typ.base]
	switch {
	case c.typ.spatial():
		return field.Type == binlog.TypeGeometry
	case field.Type == binlog.TypeBlobDeflated:
		return want == binlog.TypeBlob
	case field.Type == binlog.TypeVarcharDeflated:
		return want == binlog.TypeVarchar
	}
	return known && field.Type == want && field.Scale == c.Scale && (want != binlog.TypeDecimal || field.Size == c.Size)
}

func finishOf(c *column) finish {
	switch {
	case c.typ.base == "binary":
		return finishPadded
	case c.typ.base == "uuid":
		return finishUUID
	case strings.HasPrefix(c.typ.base, "inet"):
		return finishAddress
	case c.Type != sdk.TypeText:
		return finishNone
	case isUTF8(c.Charset):
		return finishUTF8
	case c.Charset == "latin1":
		return finishLatin1
	case c.Charset == "ascii":
		return finishASCII
	}
	return finishRecoded
}
