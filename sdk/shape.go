package sdk

// TableName names a table. Schema is a PostgreSQL schema or a MySQL database; SQLite's is "main".
type TableName struct {
	Schema string `json:"schema"`
	Name   string `json:"name"`
}

// String is for messages. It is neither quoted nor unique.
func (t TableName) String() string { return t.Schema + "." + t.Name }

// Shape describes the cells of a row. It must not change once a batch has used it.
// One table may have several shapes, even within a batch: a script can add or retype a column
// in some rows only, and a SQLite column can hold values of any type.
type Shape struct {
	Table TableName `json:"table"`
	// Origin is the table's name in the source, if the router or a transform has changed it.
	Origin TableName `json:"origin,omitzero"`
	// Engine names the connector that read the rows, and so the dialect of [Column.Native].
	Engine  string   `json:"engine,omitempty"`
	Columns []Column `json:"columns"`
	// Key holds the positions in Columns of the source's primary key, else of its shortest
	// unique key without NULLs. It is empty if there is neither.
	Key []int `json:"key,omitempty"`
}

// Column describes one cell of a row.
type Column struct {
	Name string `json:"name"`
	// Origin is its name in the source, if the router has changed it.
	Origin string `json:"origin,omitempty"`
	Type   Type   `json:"type"`
	// Native is the engine's own full type, such as "numeric(10,2)". It is empty when a
	// transform made or retyped the column.
	Native string `json:"native,omitempty"`
	// Size is the width in bits of an int or float, the most characters of a text, the most
	// bytes of bytes, or the digits of a decimal. Zero means no limit is known.
	Size int `json:"size,omitempty"`
	// Scale counts the digits after the point of a decimal whose Size is set, and of the
	// seconds of a time, timestamp or instant.
	Scale    int  `json:"scale,omitempty"`
	Unsigned bool `json:"unsigned,omitempty"`
	NotNull  bool `json:"not_null,omitempty"`
	// Generated is set when the source computes the column. It is read like any other.
	Generated bool `json:"generated,omitempty"`
	// Padded is set for a text whose trailing spaces mean nothing, as in CHAR(n).
	Padded bool `json:"padded,omitempty"`
	// Element is set for an array, which is a [TypeOther] in the form {1,NULL}, {"a b","c\"d"} or
	// {{t},{f}}, after [0:1]= if it does not start at 1.
	Element Type `json:"element,omitempty"`
	// Charset is the engine's name for the encoding of this column's [Raw] cells.
	Charset string `json:"charset,omitempty"`
}

// Type is a logical type. It fixes the form of a [Value] cell, whatever the engine.
type Type string

// The logical types. Every form but that of bytes is UTF-8 text.
const (
	// TypeBool is "1" or "0".
	TypeBool Type = "bool"
	// TypeInt is decimal digits with no leading zeros, after "-" if negative; -2^63 to 2^64-1.
	// MySQL's YEAR, BIT and TINYINT(1) and PostgreSQL's oid are ints.
	TypeInt Type = "int"
	// TypeFloat is the shortest decimal that reads back as the same float of Size bits, with
	// or without an exponent, or "NaN", "Infinity" or "-Infinity".
	TypeFloat Type = "float"
	// TypeDecimal is plain digits with the scale kept ("12.50"), or "NaN", "Infinity" or "-Infinity".
	TypeDecimal Type = "decimal"
	// TypeText also covers the label of an enum and the labels of a set ("a,b").
	TypeText Type = "text"
	// TypeBytes is the bytes themselves. MySQL's spatial types are bytes, in its own layout.
	TypeBytes Type = "bytes"
	// TypeDate is "YYYY-MM-DD". An engine's odd values keep its spelling: "0000-00-00",
	// "infinity", "0044-03-15 BC".
	TypeDate Type = "date"
	// TypeTime is "[-]HH:MM:SS[.f]", where the fraction has no trailing zeros.
	TypeTime Type = "time"
	// TypeTimestamp is a date, a space and a time, in no zone.
	TypeTimestamp Type = "timestamp"
	// TypeInstant is a timestamp in UTC, with no zone suffix.
	TypeInstant Type = "instant"
	// TypeJSON is JSON text as the engine prints it.
	TypeJSON Type = "json"
	// TypeUUID is 36 characters in lower case.
	TypeUUID Type = "uuid"
	// TypeOther is the engine's own text form of the type in Native: arrays, ranges,
	// intervals, extension types. Treat a type that you do not know as this one.
	TypeOther Type = "other"
)
