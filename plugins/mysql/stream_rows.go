package mysql

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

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
	shape := planShape(t, m.table.SkipColumns).Shape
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

// decodedRow owns the bytes of its cells.
type decodedRow struct {
	sdk.Row
	data []byte
}

// rowDecoder works through the rows of one event.
type rowDecoder struct {
	binlog.Rows
	*mapped
	marks   sdk.Marks
	control *session
}

func (d *rowDecoder) decode(row *decodedRow, limit int) (err error) {
	row.Shape, row.Op, row.Marks = d.shape, sdk.Update, d.marks
	row.Before, row.After, row.data = row.Before[:0], row.After[:0], row.data[:0]
	if !d.Before {
		row.Op = sdk.Insert
	} else if row.Before, err = d.image(row, row.Before, limit); err != nil {
		return err
	}
	if !d.After {
		row.Op = sdk.Delete
		return nil
	}
	row.After, err = d.image(row, row.After, limit)
	return err
}

// image appends to row.data. Earlier cells stay valid if that moves it.
func (d *rowDecoder) image(row *decodedRow, cells []sdk.Cell, limit int) ([]sdk.Cell, error) {
	size := (len(d.columns) + 7) / 8
	if len(d.Images) < size {
		return nil, sdk.Errorf(sdk.CodeData, "%v", binlog.ErrMalformed)
	}
	nulls, rest, data := d.Images[:size], d.Images[size:], row.data
	for i := range d.columns {
		c := &d.columns[i]
		if nulls[i>>3]>>(i&7)&1 != 0 {
			if !c.skipped {
				cells = append(cells, sdk.Cell{Kind: sdk.Null})
			}
			continue
		}
		value, after, ok := c.Cut(rest)
		if rest = after; !ok {
			return nil, sdk.Errorf(sdk.CodeData, "%v", binlog.ErrMalformed)
		}
		if c.skipped {
			continue
		}
		if limit > 0 && len(data)-len(row.data)+len(value) > limit {
			return nil, sdk.Errorf(sdk.CodeLimit, "the row is larger than the limit of %d bytes for a row", limit)
		}
		kind, grown, err := d.appendCell(data, c, value)
		if err != nil {
			if errorCode(err) == sdk.CodeInternal {
				err = sdk.Errorf(sdk.CodeData, "%v", err)
			}
			return nil, fmt.Errorf("column %s: %w", c.name, err)
		}
		cells, data = append(cells, sdk.Cell{Kind: kind, Data: grown[len(data):]}), grown
	}
	d.Images, row.data = rest, data
	return cells, nil
}

// appendCell writes the very bytes that a snapshot gives for the value.
func (d *rowDecoder) appendCell(dst []byte, c *loggedColumn, value []byte) (_ sdk.Kind, _ []byte, err error) {
	switch c.Type {
	case binlog.TypeTiny, binlog.TypeShort, binlog.TypeInt24, binlog.TypeLong, binlog.TypeLongLong:
		if n, spare := binlog.LittleEndian(value), 64-8*len(value); c.unsigned {
			dst = strconv.AppendUint(dst, n, 10)
		} else {
			dst = strconv.AppendInt(dst, int64(n<<spare)>>spare, 10)
		}
	case binlog.TypeBit:
		dst = strconv.AppendUint(dst, binlog.BigEndian(value), 10)
	case binlog.TypeYear:
		year := uint64(value[0])
		dst = strconv.AppendUint(dst, year+1900*min(year, 1), 10)
	case binlog.TypeFloat:
		dst = appendFloat(dst, float64(math.Float32frombits(uint32(binlog.LittleEndian(value)))), 32)
	case binlog.TypeDouble:
		dst = binlog.AppendDouble(dst, math.Float64frombits(binlog.LittleEndian(value)))
	case binlog.TypeDecimal:
		dst = binlog.AppendDecimal(dst, value, c.Size, c.Scale)
	case binlog.TypeDate, binlog.TypeTime, binlog.TypeDatetime, binlog.TypeTimestamp:
		dst = binlog.AppendTemporal(dst, c.Type, value)
	case binlog.TypeJSON:
		dst, err = binlog.AppendJSON(dst, value)
	case binlog.TypeEnum, binlog.TypeSet:
		dst, err = c.appendLabels(dst, binlog.LittleEndian(value))
	case binlog.TypeBlobDeflated, binlog.TypeVarcharDeflated:
		if value, err = binlog.Inflate(value); err == nil {
			return d.appendString(dst, c, value)
		}
	default:
		return d.appendString(dst, c, value)
	}
	return sdk.Value, dst, err
}

func (c *loggedColumn) appendLabels(dst []byte, n uint64) ([]byte, error) {
	switch count := uint64(len(c.labels)); {
	case n == 0:
		return dst, nil
	case c.Type == binlog.TypeEnum && n > count, c.Type == binlog.TypeSet && n>>count != 0:
		return dst, fmt.Errorf("the value %d has no label, so the column was changed outside the binlog", n)
	case c.Type == binlog.TypeEnum:
		return append(dst, c.labels[n-1]...), nil
	}
	start := len(dst)
	for i, label := range c.labels {
		if n>>i&1 != 0 {
			if len(dst) > start {
				dst = append(dst, ',')
			}
			dst = append(dst, label...)
		}
	}
	return dst, nil
}

func (d *rowDecoder) appendString(dst []byte, c *loggedColumn, value []byte) (sdk.Kind, []byte, error) {
	switch c.finish {
	case finishUTF8, finishASCII:
		if !isASCII(value) && (c.finish == finishASCII || !utf8.Valid(value)) {
			return sdk.Raw, append(dst, value...), nil
		}
	case finishLatin1:
		return sdk.Value, appendLatin1(dst, value), nil
	case finishRecoded:
		return c.recoder.append(dst, value)
	case finishPadded: // the log drops the zeros at the end
		return sdk.Value, append(append(dst, value...), make([]byte, max(0, c.Size-len(value)))...), nil
	case finishUUID:
		var uuid [16]byte
		copy(uuid[:], value)
		return sdk.Value, binlog.AppendUUID(dst, uuid), nil
	case finishAddress: // MariaDB shortens an address in a way of its own
		whole, kind := make([]byte, c.Size), "INET6"
		if copy(whole, value); c.Size == 4 {
			kind = "INET4"
		}
		row, err := d.control.queryRow("SELECT CAST(" + quoteBytes(string(whole)) + " AS " + kind + ")")
		return sdk.Value, append(dst, row.text(0)...), err
	case finishNone:
	}
	return sdk.Value, append(dst, value...), nil
}
