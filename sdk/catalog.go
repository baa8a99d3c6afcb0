package sdk

import (
	"context"
	"slices"
)

// CatalogReader reads the definitions of objects.
type CatalogReader interface {
	// ReadCatalog returns every object in scope. Names in scope that do not exist are passed
	// over; an object that the account may not read is [CodePermission].
	ReadCatalog(ctx context.Context, scope Scope) (Catalog, error)
}

// Scope chooses objects, by their names in the database being read.
type Scope struct {
	// Schemas chooses each schema itself, and its objects that belong to no table.
	Schemas []string `json:"schemas,omitempty"`
	// Tables chooses each of these relations, with all that belongs to it.
	Tables []TableName `json:"tables,omitempty"`
	// Groups keeps only the objects of these groups.
	Groups []Group `json:"groups,omitempty"`
	// Optional are kinds that the task ignores. Leave out those that the account may not read.
	Optional []string `json:"optional,omitempty"`
	// Routes are applied to every name that is returned, in definitions too, but for
	// [Object.Origin]. A source's objects then read just as their copies in the target will.
	Routes Routes `json:"routes,omitzero"`
}

// Has reports whether a group is in scope.
func (s Scope) Has(g Group) bool { return slices.Contains(s.Groups, g) }

// Group is the word of do_structures that governs an object.
type Group string

// The groups.
const (
	GroupDatabase   Group = "database" // the schema itself
	GroupTable      Group = "table"    // also unique keys, sequences, comments, views and triggers
	GroupIndex      Group = "index"
	GroupConstraint Group = "constraint"
	GroupType       Group = "udt"
	GroupRoutine    Group = "udf"
	GroupAccess     Group = "rbac"
)

// Routes rename schemas and tables.
type Routes struct {
	Schemas map[string]string `json:"schemas,omitempty"`
	// Tables is keyed by schema, then by table. It wins over Schemas.
	Tables map[string]map[string]TableName `json:"tables,omitempty"`
}

// Schema returns the new name of a schema.
func (r Routes) Schema(name string) string {
	if to, ok := r.Schemas[name]; ok {
		return to
	}
	return name
}

// Table returns the new name of a table.
func (r Routes) Table(t TableName) TableName {
	if to, ok := r.Tables[t.Schema][t.Name]; ok {
		return to
	}
	return TableName{Schema: r.Schema(t.Schema), Name: t.Name}
}

// Catalog is a set of objects, in any order.
type Catalog struct {
	Objects []Object `json:"objects,omitempty"`
	// Unread names, without routing, the objects in scope whose definitions the connector cannot
	// read. They are neither copied nor compared, and the task says so.
	Unread []ObjectID `json:"unread,omitempty"`
}

// ObjectID names an object. Parts that do not apply are empty.
type ObjectID struct {
	// Kind is the first word of the object's key, such as "table", "index" or "column_comment".
	Kind   string `json:"kind"`
	Schema string `json:"schema,omitempty"`
	// Table is the table that the object is or belongs to, or else the name of a sequence,
	// type or routine.
	Table string `json:"table,omitempty"`
	// Name is that of an index, constraint or column within Table.
	Name string `json:"name,omitempty"`
}

// Key joins the parts with dots, as check logs do. Names may hold dots, so it is not unique.
func (id ObjectID) Key() string {
	key := id.Kind
	for _, part := range [...]string{id.Schema, id.Table, id.Name} {
		if part != "" {
			key += "." + part
		}
	}
	return key
}

// Object is the definition of one thing in a database. Two objects are equal when their Attrs
// and Parts are, so a connector spells equal definitions alike on every server version, and
// leaves out an attribute that has the engine's fixed default.
type Object struct {
	ID ObjectID `json:"id"`
	// Origin is the name before routing. It is set only if that differs from ID.
	Origin *ObjectID `json:"origin,omitempty"`
	Group  Group     `json:"group"`
	// Attrs are shown to people when they differ, so give them plain names: "engine", "on delete".
	Attrs Attrs `json:"attrs,omitempty"`
	// Parts are the ordered, uniquely named members: the columns of a table.
	Parts []Part `json:"parts,omitempty"`
	// Hints are for rendering, and are never compared: the database's default charset, say.
	Hints Attrs `json:"hints,omitempty"`
	// Needs are the objects that must exist before this one. They may be out of scope.
	Needs []ObjectID `json:"needs,omitempty"`
	// Incidental marks an object that is out of scope, but that one in scope may need, such as an
	// extension. It is copied and compared only if the source needs it, and is never target-only.
	Incidental bool `json:"incidental,omitempty"`
	// Claims are what only one object can hold, such as a name that is unique within a schema, or
	// the place of a table's primary key. A target-only holder is dropped before this is created.
	Claims []string `json:"claims,omitempty"`
	// Rank orders the creation of a table's members of one kind, where the engine heeds that order.
	// It is never compared.
	Rank int `json:"rank,omitempty"`
}

// Attrs are named attributes. An empty value is not the same as none.
type Attrs map[string]string

// Part is a member of an object. Columns use the attribute "comment" for their comments.
type Part struct {
	Name  string `json:"name"`
	Attrs Attrs  `json:"attrs,omitempty"`
}

// Pair is an object as the source wants it, after routing, and as the target has it.
// Either may be nil.
type Pair struct {
	Want *Object `json:"want,omitempty"`
	Have *Object `json:"have,omitempty"`
}

// StructureChecker compares definitions.
type StructureChecker interface {
	// CheckStructure returns one verdict for each pair, in order.
	CheckStructure(ctx context.Context, pairs []Pair) ([]Verdict, error)
}

// Verdict is the result for one pair.
type Verdict struct {
	Outcome     Outcome      `json:"outcome"`
	Differences []Difference `json:"differences,omitempty"`
}

// Outcome is how a pair compares.
type Outcome string

// The outcomes.
const (
	Same      Outcome = "same"
	Missing   Outcome = "missing" // only in the source
	Different Outcome = "different"
	Extra     Outcome = "extra" // only in the target
)

// Difference is one attribute that differs. Want or Have is nil where that side lacks it.
type Difference struct {
	// Part is empty for an attribute of the object itself; Attr is empty for a whole part.
	Part string  `json:"part,omitempty"`
	Attr string  `json:"attr,omitempty"`
	Want *string `json:"want,omitempty"`
	Have *string `json:"have,omitempty"`
}
