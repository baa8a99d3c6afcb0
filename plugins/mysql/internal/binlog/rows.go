package binlog

import "fmt"

// Type is how a column is stored.
type Type uint8

// The types. An enum or set has its own here, though the log files it under TypeString.
const (
	TypeTiny            Type = 1
	TypeShort           Type = 2
	TypeLong            Type = 3
	TypeFloat           Type = 4
	TypeDouble          Type = 5
	TypeLongLong        Type = 8
	TypeInt24           Type = 9
	TypeDate            Type = 10
	TypeYear            Type = 13
	TypeVarchar         Type = 15
	TypeBit             Type = 16
	TypeTimestamp       Type = 17
	TypeDatetime        Type = 18
	TypeTime            Type = 19
	TypeBlobDeflated    Type = 140
	TypeVarcharDeflated Type = 141
	TypeVector          Type = 242
	TypeJSON            Type = 245
	TypeDecimal         Type = 246
	TypeEnum            Type = 247
	TypeSet             Type = 248
	TypeBlob            Type = 252
	TypeString          Type = 254
	TypeGeometry        Type = 255
)

// Field is the layout of one column.
type Field struct {
	Type Type
	// Size is the digits of a decimal or the most bytes of a string. Scale is the digits after a point.
	Size, Scale int
	// A value has either a fixed width, or a prefix of so many bytes that gives its length.
	width, prefix int
}

// Cut splits a value off the front of an image.
func (f *Field) Cut(data []byte) (value, rest []byte, ok bool) {
	if len(data) < f.prefix {
		return nil, nil, false
	}
	end := uint64(f.prefix+f.width) + LittleEndian(data[:f.prefix])
	if end > uint64(len(data)) {
		return nil, nil, false
	}
	return data[f.prefix:end], data[end:], true
}

// TableID is the number by which a table map or a rows event names its table.
func (e *Event) TableID() uint64 { return LittleEndian(e.body[:min(6, len(e.body))]) }

// TableMap is the body of an event that gives the name and layout of a table.
type TableMap []byte

// TableMap is for an event of [KindTableMap].
func (e *Event) TableMap() TableMap { return e.body }

func (m TableMap) cut() (schema, table []byte, in input) {
	in = input{rest: m}
	in.take(8)
	schema = in.take(in.fixed(1))
	in.take(1)
	table = in.take(in.fixed(1))
	in.take(1)
	return schema, table, in
}

// Name returns the table's database and name.
func (m TableMap) Name() (schema, table string, err error) {
	s, t, in := m.cut()
	return string(s), string(t), in.err()
}

// Fields returns the layout of each column.
func (m TableMap) Fields() ([]Field, error) {
	_, _, in := m.cut()
	types := in.take(in.packed())
	meta := input{rest: in.take(in.packed())}
	fields := make([]Field, len(types))
	for i, code := range types {
		fields[i].Type = Type(code)
		if !fields[i].describe(&meta) {
			return nil, fmt.Errorf("column %d is stored in an old or unknown form (type %d)", i+1, code)
		}
	}
	if in.short || meta.short || len(meta.rest) > 0 || len(fields) == 0 {
		return nil, ErrMalformed
	}
	return fields, nil
}

var fixedWidths = map[Type]int{
	TypeTiny: 1, TypeYear: 1, TypeShort: 2, TypeInt24: 3, TypeDate: 3, TypeLong: 4, TypeLongLong: 8,
	TypeFloat: 4, TypeDouble: 8, TypeTime: 3, TypeTimestamp: 4, TypeDatetime: 5,
}

func (f *Field) describe(meta *input) bool {
	f.width = fixedWidths[f.Type]
	switch f.Type {
	case TypeFloat, TypeDouble:
		meta.take(1)
	case TypeTime, TypeTimestamp, TypeDatetime:
		f.Scale = int(meta.fixed(1))
		f.width += (f.Scale + 1) / 2
		return f.Scale <= 6
	case TypeDecimal:
		f.Size, f.Scale = int(meta.fixed(1)), int(meta.fixed(1))
		f.width = decimalLen(f.Size, f.Scale)
	case TypeBit:
		f.width = int(meta.fixed(1)+7)/8 + int(meta.fixed(1))
		return f.width <= 8
	case TypeBlob, TypeBlobDeflated, TypeJSON, TypeGeometry, TypeVector:
		f.prefix = int(meta.fixed(1))
		return f.prefix >= 1 && f.prefix <= 4
	case TypeVarchar, TypeVarcharDeflated:
		f.Size = int(meta.fixed(2))
		f.prefix = 1 + min(f.Size>>8, 1)
		return true
	case TypeString:
		// Two bits of the true type, inverted, extend the size.
		actual, size := int(meta.fixed(1)), int(meta.fixed(1))
		f.Type, f.Size = Type(actual|0x30), size|(actual&0x30^0x30)<<4
		if f.Type == TypeString {
			f.prefix = 1 + min(f.Size>>8, 1)
			return true
		}
		f.width = f.Size
		return (f.Type == TypeEnum || f.Type == TypeSet) && f.width <= 8
	default:
	}
	return f.width > 0
}

// Rows is an event's changes to one table.
type Rows struct {
	// Each change has one image or both. An image is a bitmap of NULLs, then the other values.
	Before, After bool
	Images        []byte
	Columns       int
	// Partial is set if the images leave out columns, or parts of JSON documents.
	Partial bool
	// Cascades is set if foreign keys were in force, and what they did is not in the log.
	Cascades bool
}

// Rows is for an event of [KindRows].
func (e *Event) Rows() (rows Rows, err error) {
	const noForeignKeys, cascadesLogged = 1 << 1, 1 << 4
	in := input{rest: e.body}
	in.take(6)
	flags := in.fixed(2)
	if e.code >= typeWrite && e.code <= typePartialUpdate {
		in.take(in.fixed(2) - 2)
		flags |= flags & cascadesLogged >> 3 // only MySQL's events have that flag
	}
	rows.Before = e.code != typeWrite && e.code != typeWriteV1 && e.code != typeWriteDeflated
	rows.After = e.code != typeDelete && e.code != typeDeleteV1 && e.code != typeDeleteDeflated
	rows.Cascades, rows.Partial = rows.Before && flags&noForeignKeys == 0, e.code == typePartialUpdate
	columns := in.packed()
	if columns == 0 || columns > 1<<16 {
		return rows, ErrMalformed
	}
	rows.Columns = int(columns)
	for _, has := range [...]bool{rows.Before, rows.After} {
		if !has {
			continue
		}
		for i, present := range in.take((columns + 7) / 8) {
			want := byte(1<<min(8, rows.Columns-8*i) - 1)
			rows.Partial = rows.Partial || present&want != want
		}
	}
	if rows.Images = in.rest; e.code >= typeWriteDeflated {
		if rows.Images, err = Inflate(in.rest); err != nil {
			return rows, err
		}
	}
	return rows, in.err()
}
