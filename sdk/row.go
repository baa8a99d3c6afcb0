package sdk

import (
	"encoding/hex"
	"strings"
	"unicode/utf8"
)

// Row is one row of a batch, or one change to a row.
type Row struct {
	Shape *Shape
	Op    Op
	Marks Marks
	// Before and After are each empty, or hold one cell for each column of Shape.
	// An insert needs After, a delete Before, and an update both.
	Before, After []Cell
}

// Op is what is done with a row. The rows of a snapshot are inserts.
type Op uint8

// The operations.
const (
	Insert Op = 1
	Update Op = 2
	Delete Op = 3
)

func (o Op) String() string {
	switch o {
	case Insert:
		return "insert"
	case Update:
		return "update"
	case Delete:
		return "delete"
	}
	return "unknown"
}

// Marks place a row in its source transaction. The rows of a snapshot have none.
type Marks uint8

// The marks.
const (
	FirstInTransaction Marks = 1 << 2
	LastInTransaction  Marks = 1 << 3
	// Cascades marks an update or delete whose effects on other rows, through foreign keys, the
	// source does not log. The target's own keys must carry them out, whatever
	// [WriteOptions.SkipForeignKeys] says.
	Cascades Marks = 1 << 4
	// Replayed marks a change that the copy of its table may hold already; see [StreamTable.Settled].
	Replayed Marks = 1 << 5
)

// Cell is one column of one image of a row.
type Cell struct {
	Kind Kind
	// Data is empty unless Kind is [Value], [Text] or [Raw].
	Data []byte
}

// Kind is the state of a cell.
type Kind uint8

// The kinds of cell.
const (
	// Value holds the exact form of the column's [Type].
	Value Kind = 0
	// Null is SQL's NULL.
	Null Kind = 1
	// Text is a string that a transform assigned, for the sink to parse as its engine would
	// parse a string literal for the target column.
	Text Kind = 2
	// Absent was dropped or never sent: an insert uses the target's default, and an update
	// leaves the column alone.
	Absent Kind = 3
	// Unchanged is a large value that an update left alone and the source did not send.
	Unchanged Kind = 4
	// Raw is a text that would not survive a trip through UTF-8, as bytes in the column's
	// Charset. A sink that cannot store those very bytes fails with [CodeData].
	Raw Kind = 5
)

// Given reports whether a cell of this kind says what its column holds, if only NULL.
func (k Kind) Given() bool { return k != Absent && k != Unchanged }

// KeyString names the row in a message, such as "id=7". Without a key it uses the first column.
func (r *Row) KeyString() string {
	image, key := r.Before, r.Shape.Key
	if len(image) == 0 || r.Op == Insert && len(r.After) > 0 {
		image = r.After
	}
	if len(image) == 0 {
		return "with no columns"
	}
	if len(key) == 0 {
		key = []int{0}
	}
	parts := make([]string, len(key))
	for i, at := range key {
		parts[i] = r.Shape.Columns[at].Name + "=" + image[at].brief(r.Shape.Columns[at].Type)
	}
	return strings.Join(parts, ", ")
}

func (c Cell) brief(t Type) string {
	const most = 64
	switch {
	case c.Kind == Null:
		return "NULL"
	case c.Kind == Absent || c.Kind == Unchanged:
		return "?"
	}
	data, tail := c.Data, ""
	if len(data) > most {
		data, tail = data[:most], "..."
	}
	if t == TypeBytes || !utf8.Valid(c.Data) {
		return "0x" + hex.EncodeToString(data) + tail
	}
	return strings.ToValidUTF8(string(data), "") + tail
}
