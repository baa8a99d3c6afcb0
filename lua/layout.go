package lua

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/caisson-dts/caisson/sdk"
)

// maxCachedColumns bounds the cache by its size, as a script can make shapes without end.
const maxCachedColumns = 1 << 17

// layout is what is worked out once for a shape that comes in.
type layout struct {
	shape         *sdk.Shape
	schema, table value
	positions     map[string]int
	// variants are the shapes that the script made of it, by their changes.
	variants map[string]*sdk.Shape

	lastChanges reshaping
	lastVariant *sdk.Shape
}

type layouts struct {
	byShape map[*sdk.Shape]*layout
	last    *layout
	columns int
}

func (c *layouts) of(shape *sdk.Shape) *layout {
	if c.byShape == nil || c.columns > maxCachedColumns {
		*c = layouts{byShape: map[*sdk.Shape]*layout{}}
	}
	if c.last != nil && c.last.shape == shape {
		return c.last
	}
	if c.last = c.byShape[shape]; c.last == nil {
		c.last = &layout{
			shape: shape, schema: str(shape.Table.Schema), table: str(shape.Table.Name),
			positions: make(map[string]int, len(shape.Columns)), variants: map[string]*sdk.Shape{},
		}
		for at, column := range shape.Columns {
			c.last.positions[column.Name] = at
		}
		c.byShape[shape] = c.last
		c.columns += 1 + len(shape.Columns)
	}
	return c.last
}

// reshaping is how a row's shape differs from the one that it came with.
type reshaping struct {
	table   sdk.TableName
	keyless bool // a key column was dropped
	columns []newColumn
}

// newColumn retypes the column at a position, or adds one there.
type newColumn struct {
	at      int
	name    string
	typ     sdk.Type
	charset string
}

func (r *reshaping) equal(o *reshaping) bool {
	return r.table == o.table && r.keyless == o.keyless && slices.Equal(r.columns, o.columns)
}

func (r *reshaping) appendKey(key []byte) []byte {
	add := func(s string) { key = append(append(strconv.AppendInt(key, int64(len(s)), 10), ':'), s...) }
	key = strconv.AppendBool(key, r.keyless)
	add(r.table.Schema)
	add(r.table.Name)
	for _, c := range r.columns {
		add(c.name)
		add(string(c.typ))
		add(c.charset)
	}
	return key
}

// variant returns the same pointer for the same changes, which writers key their own caches on.
func (c *layouts) variant(lay *layout, changes *reshaping) *sdk.Shape {
	if len(changes.columns) == 0 && !changes.keyless && changes.table == lay.shape.Table {
		return lay.shape
	}
	if lay.lastVariant != nil && lay.lastChanges.equal(changes) {
		return lay.lastVariant
	}
	key := changes.appendKey(make([]byte, 0, 256))
	shape := lay.variants[string(key)]
	if shape == nil {
		shape = changes.applyTo(lay.shape)
		lay.variants[string(key)] = shape
		c.columns += 1 + len(shape.Columns)
	}
	lay.lastChanges = reshaping{changes.table, changes.keyless, append(lay.lastChanges.columns[:0], changes.columns...)}
	lay.lastVariant = shape
	return shape
}

func (r *reshaping) applyTo(from *sdk.Shape) *sdk.Shape {
	shape := &sdk.Shape{Table: r.table, Origin: from.Origin, Engine: from.Engine, Columns: slices.Clone(from.Columns)}
	if r.table != from.Table {
		shape.Origin = cmp.Or(from.Origin, from.Table)
	}
	if !r.keyless {
		shape.Key = from.Key
	}
	for _, c := range r.columns {
		column := sdk.Column{Name: c.name, Type: c.typ, Charset: c.charset}
		if c.typ == sdk.TypeFloat {
			column.Size = 64
		}
		if c.at < len(from.Columns) {
			column.Origin = from.Columns[c.at].Origin
		}
		switch {
		case c.at >= len(shape.Columns):
			shape.Columns = append(shape.Columns, column)
		case c.typ == "":
			shape.Columns[c.at].NotNull = false
		default:
			shape.Columns[c.at] = column
		}
	}
	return shape
}
