package sdk

import "context"

// Lister tells the host what there is to choose from. Every source implements it, and every
// target that could be the same database as a source.
type Lister interface {
	// List returns every schema and relation but the engine's own, readable or not.
	List(ctx context.Context) (Listing, error)
}

// Listing is what a database holds.
type Listing struct {
	// Identity is equal for two connections just when a table name means the same table on
	// both, whatever address led there. A restored clone has another identity.
	Identity string `json:"identity"`
	// Server is for people, such as "PostgreSQL 15.4".
	Server string `json:"server,omitempty"`
	// Superuser is set if the account may read and make roles and grants. Only then does
	// do_structures take them in unasked.
	Superuser bool `json:"superuser,omitempty"`
	// FoldsCase is set when the server ignores letter case in schema and table names.
	FoldsCase bool       `json:"folds_case,omitempty"`
	Schemas   []string   `json:"schemas,omitempty"`
	Relations []Relation `json:"relations,omitempty"`
}

// Relation is something that table filters apply to: a table, a view or a free-standing sequence.
type Relation struct {
	Table TableName `json:"table"`
	// HasRows is set for a table, partitioned or not. Nothing else is in a snapshot.
	HasRows bool `json:"has_rows,omitempty"`
	// PartitionOf names the parent of a partition that is a relation of its own. A partition
	// follows its parent through the filter, and its rows are then read as the parent's.
	PartitionOf *TableName `json:"partition_of,omitempty"`
}
