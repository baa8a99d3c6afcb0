package sdk

import "context"

// TableDescriber tells what tables are in terms that any engine can build from.
type TableDescriber interface {
	// DescribeTables covers what [CatalogReader.ReadCatalog] would, and routes nothing. All that it
	// cannot put in these terms is in [Design.Untranslated], but for how an engine stores things.
	DescribeTables(ctx context.Context, scope Scope) (Design, error)
}

// Translator builds another engine's tables.
type Translator interface {
	// Translate changes nothing. It fails with [CodeConfig] for a name that it cannot keep, or a
	// [ColumnDesign.As] that is no type.
	Translate(ctx context.Context, design Design) (Translation, error)
}

// Design is a set of tables.
type Design struct {
	Tables       []TableDesign  `json:"tables,omitempty"`
	Untranslated []Untranslated `json:"untranslated,omitempty"`
}

// TableDesign is a table, with what belongs to it.
type TableDesign struct {
	Table       TableName      `json:"table"`
	Comment     string         `json:"comment,omitempty"`
	Columns     []ColumnDesign `json:"columns"`
	Primary     []string       `json:"primary,omitempty"`
	Indexes     []IndexDesign  `json:"indexes,omitempty"`
	ForeignKeys []ForeignKey   `json:"foreign_keys,omitempty"`
}

// ColumnDesign is a column's definition.
type ColumnDesign struct {
	Column Column `json:"column"`
	// Labels are the values of an enum, in order.
	Labels  []string `json:"labels,omitempty"`
	Default *Default `json:"default,omitempty"`
	// Counter is set if a new row gets the next number.
	Counter bool `json:"counter,omitempty"`
	// CaseBlind is set if its collation takes 'a' for 'A'.
	CaseBlind bool   `json:"case_blind,omitempty"`
	Comment   string `json:"comment,omitempty"`
	// As is the type that the task asks for, in the target's SQL. The host sets it.
	As string `json:"as,omitempty"`
}

// Default is what a new row gets.
type Default struct {
	Kind DefaultKind `json:"kind"`
	// Value has the form of the column's [Type].
	Value []byte `json:"value,omitempty"`
}

// DefaultKind is where a default comes from.
type DefaultKind string

// The kinds of default.
const (
	DefaultValue DefaultKind = "value"
	DefaultNow   DefaultKind = "now"
	DefaultUUID  DefaultKind = "new_uuid"
)

// IndexDesign is an ordered index on whole columns and all rows.
type IndexDesign struct {
	// Name is empty if the source has none for it.
	Name    string   `json:"name,omitempty"`
	Unique  bool     `json:"unique,omitempty"`
	Columns []string `json:"columns"`
	// Descending names those of Columns that are.
	Descending []string `json:"descending,omitempty"`
}

// ForeignKey is a reference to another table.
type ForeignKey struct {
	// Name is empty if the source has none for it.
	Name          string    `json:"name,omitempty"`
	Columns       []string  `json:"columns"`
	Parent        TableName `json:"parent"`
	ParentColumns []string  `json:"parent_columns"`
	// OnDelete and OnUpdate are "CASCADE", "SET NULL" or "SET DEFAULT", or empty if the change is refused.
	OnDelete string `json:"on_delete,omitempty"`
	OnUpdate string `json:"on_update,omitempty"`
}

// Untranslated is something that does not reach the other engine.
type Untranslated struct {
	// Kind is its word in ignore_kinds, such as "view", "check" or "default".
	Kind string   `json:"kind"`
	ID   ObjectID `json:"id"`
	// Attrs, of the object or else of its Part, are what is meant, if the whole object is not.
	// A column's default is the attribute "default" in every engine.
	Part  string   `json:"part,omitempty"`
	Attrs []string `json:"attrs,omitempty"`
	// Text shows it to people, such as a check's condition.
	Text string `json:"text,omitempty"`
}

// Translation is a design in one engine's terms.
type Translation struct {
	// Objects are just as [CatalogReader.ReadCatalog] will give them once they exist, schemas included.
	Objects      []Object       `json:"objects,omitempty"`
	Untranslated []Untranslated `json:"untranslated,omitempty"`
	// Notes tell people where the result behaves otherwise.
	Notes []string `json:"notes,omitempty"`
}

// Oddity is a kind of value that some engines hold and others do not. Its text is also the key of
// [convert] that decides the fate of such a value.
type Oddity string

// The oddities.
const (
	ZeroDate    Oddity = "zero_date"    // a date with a part that is zero, or that no calendar has
	FarDate     Oddity = "far_date"     // infinite, before the year 1 or after 9999
	LongTime    Oddity = "long_time"    // a time below zero or above 24 hours
	NULByte     Oddity = "nul_byte"     // in text or JSON
	NotFinite   Oddity = "not_finite"   // NaN or an infinite number
	ArrayBounds Oddity = "array_bounds" // an array that does not start at 1
)
