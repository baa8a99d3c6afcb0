package sdk

import "context"

// RowReader reads tables from one consistent snapshot.
//
// The host calls BeginSnapshot on one instance, the leader. If that gives a token, it calls
// BeginSnapshot with the token on further instances, which are already connected. Then it calls
// SealSnapshot on the leader, plans each table on the leader, and reads each chunk on any of
// them. The leader stays open until the last chunk has been read.
type RowReader interface {
	// BeginSnapshot starts or joins the snapshot that every later read sees.
	BeginSnapshot(ctx context.Context, req SnapshotRequest) (Snapshot, error)
	// SealSnapshot says that no one else will join, so a lock taken for sharing must go.
	SealSnapshot(ctx context.Context) error
	// PlanRead describes a table and cuts it into chunks. It fails with [CodePermission] if
	// grants or row security would hide any row or column of it.
	PlanRead(ctx context.Context, req PlanRequest) (ReadPlan, error)
	// Read starts on one chunk. The host drains one cursor before it opens the next.
	Read(ctx context.Context, req ReadRequest) (Cursor, error)
}

// Cursor streams the rows of a chunk.
type Cursor interface {
	// Next adds rows until out is full or the chunk ends. It reports done only once the server
	// has confirmed the end of the result: a connection that ends sooner is an error.
	Next(ctx context.Context, out *BatchWriter) (done bool, err error)
}

// SnapshotRequest starts or joins a snapshot.
type SnapshotRequest struct {
	// Join is the leader's token, or "" for the leader itself.
	Join string `json:"join,omitempty"`
	// Share tells the leader that others would like to join.
	Share bool `json:"share,omitempty"`
	// Tables tells the leader what will be read, so that it can lock it.
	Tables []TableName `json:"tables,omitempty"`
	// Placed tells the leader, a [ChangeReader], that it must give the snapshot's exact Position.
	Placed bool `json:"placed,omitempty"`
}

// Snapshot is a view of the source at one moment.
type Snapshot struct {
	// Token lets another instance join. If it is "", the leader reads everything.
	Token string `json:"token,omitempty"`
	// Position parts the changes to Tables that the snapshot holds from those that it does not.
	Position Position `json:"position,omitzero"`
}

// Selection says which rows and columns of a table are wanted.
type Selection struct {
	Table TableName `json:"table"`
	// SkipPartitions are partitions below Table that the filter leaves out.
	SkipPartitions []TableName `json:"skip_partitions,omitempty"`
	// SkipColumns are left out of the shape. The plan reports those that do not exist.
	SkipColumns []string `json:"skip_columns,omitempty"`
	// Where is the user's condition, in the source's SQL.
	Where string `json:"where,omitempty"`
}

// PlanRequest asks how to read a table.
type PlanRequest struct {
	Selection
	// ChunkRows is about how many rows a chunk should have. Zero asks for one chunk.
	ChunkRows int64 `json:"chunk_rows,omitempty"`
	// Lasting asks for chunks that are ranges of the shape's key, and so also cover the table in a
	// later snapshot.
	Lasting bool `json:"lasting,omitempty"`
	// AfterKey leaves out the rows up to a key, given as pairs of column and value, with bytes in
	// hex. It is ignored unless those columns are the shape's key.
	AfterKey [][]string `json:"after_key,omitempty"`
	// References asks for [ReadPlan.References].
	References bool `json:"references,omitempty"`
	// Ranges are the [ReadPlan.Ranges] of another table, whose key's columns this one has too: of the
	// same types, NOT NULL, and not text. It is to have a chunk for each.
	Ranges []string `json:"ranges,omitempty"`
}

// ReadPlan says how a table will be read.
type ReadPlan struct {
	Shape Shape `json:"shape"`
	// UnknownColumns are the entries of SkipColumns that the table lacks.
	UnknownColumns []string `json:"unknown_columns,omitempty"`
	// Chunks together hold each selected row exactly once. Their text is the connector's own.
	// There is at least one, and a few thousand at most.
	Chunks        []string `json:"chunks"`
	EstimatedRows int64    `json:"estimated_rows,omitempty"`
	// Formats are opaque forms in which the rows can also be read, best first. The host uses one
	// only when the target accepts it, nothing in between reads the rows, and none is to be replaced.
	Formats []string `json:"formats,omitempty"`
	// Cascades is set if the table is at either end of a foreign key whose effects the log omits.
	Cascades bool `json:"cascades,omitempty"`
	// Unique has the places in Shape of every primary or unique key, those that allow NULL last.
	Unique [][]int `json:"unique,omitempty"`
	// References are the tables that its foreign keys point to.
	References []TableName `json:"references,omitempty"`
	// ByKey is set if [ReadRequest.Keys] is honoured.
	ByKey bool `json:"by_key,omitempty"`
	// Ranges may have, for each lasting chunk, its range of Shape's key. Each value of the key lies in
	// exactly one. With them, the shards of a check can share a table.
	Ranges []string `json:"ranges,omitempty"`
}

// ReadRequest asks for one chunk of a plan, which another instance may have made.
type ReadRequest struct {
	Selection
	Shape Shape  `json:"shape"`
	Chunk string `json:"chunk"`
	// Format is one of the plan's formats, or "" for ordinary rows.
	Format string `json:"format,omitempty"`
	// Keys narrows the read to the rows that have one of these values of Shape's key, and perhaps
	// others that a collation takes for them. Outside a snapshot, it and its plan see the rows of the moment.
	Keys [][][]byte `json:"keys,omitempty"`
}

// RowWriter writes rows to a target. Several instances may write to one table at once.
type RowWriter interface {
	// PrepareWrite checks that rows of this shape can be written, and changes nothing. It fails
	// with [CodeNotFound] if the table or a column is absent. It is called on any one instance.
	// When a transform may reshape the rows, the shape has no columns.
	PrepareWrite(ctx context.Context, req PrepareRequest) (WritePlan, error)
	// Write applies all the rows, in order, and commits them; or it fails and applies none.
	//
	// Columns are matched by name. A column that the target generates is not written; one that
	// it lacks is [CodeNotFound], unless the cell is [Absent]. A value that the target would
	// round, cut or otherwise change is [CodeData], naming the column and the row's key.
	//
	// An update or delete finds its row by the target's key in Before. Without a key it matches
	// every cell given, and touches one row. Finding no row is not an error.
	Write(ctx context.Context, rows *Batch, opts WriteOptions) (WriteResult, error)
}

// PrepareRequest announces rows, under the target's names.
type PrepareRequest struct {
	Shape   Shape    `json:"shape"`
	Formats []string `json:"formats,omitempty"`
}

// WritePlan is what the host must know about a target table.
type WritePlan struct {
	// Format is the first offered format that can be stored exactly, or "" for ordinary rows.
	Format string `json:"format,omitempty"`
	// Empty is set if the table has no rows.
	Empty bool `json:"empty,omitempty"`
	// Keyless is set if it has no primary or unique key, so that nothing can be replaced.
	Keyless bool `json:"keyless,omitempty"`
	// References are the tables that its foreign keys point to.
	References []TableName `json:"references,omitempty"`
	// AlwaysChecks is set if the account may not honour [WriteOptions.SkipForeignKeys].
	// The host then writes the referenced tables first.
	AlwaysChecks bool `json:"always_checks,omitempty"`
	// Triggers names those that fire even with [WriteOptions.SkipForeignKeys].
	Triggers []string `json:"triggers,omitempty"`
}

// WriteOptions apply to one batch.
type WriteOptions struct {
	// Replace makes an insert overwrite the rows that hold exactly its value of a primary or
	// unique key. A key that is equal only by the target's collation, as 'k' is to 'K', is still
	// a [CodeConflict]: such rows are never merged. Without Replace, so is every clash.
	Replace bool `json:"replace,omitempty"`
	// SkipForeignKeys turns off the target's foreign key checks and cascades.
	SkipForeignKeys bool `json:"skip_foreign_keys,omitempty"`

	// The rest is sent only to a [StateKeeper].

	// Clear deletes every row of these tables first, in the same transaction, with no cascade.
	Clear []TableName `json:"clear,omitempty"`
	// Hold leaves the transaction open for the next Write, which has the same SkipForeignKeys.
	// A failure rolls back the whole of it.
	Hold bool `json:"hold,omitempty"`
	// State is saved with the rows, of which there may be none. Its table exists.
	State *StateChange `json:"state,omitempty"`
}

// WriteResult reports a committed batch.
type WriteResult struct {
	// Rows counts the rows applied. The host fails the task unless it is the batch's length.
	Rows int `json:"rows"`
	// Replaced counts the rows that inserts overwrote.
	Replaced int `json:"replaced,omitempty"`
	// Unmatched counts the updates and deletes that found no row.
	Unmatched int `json:"unmatched,omitempty"`
}

// Transformer rewrites rows between the router and the target.
type Transformer interface {
	// Transform writes none, one or many rows to out for each row of in, keeping their order.
	// It ignores [BatchWriter.Full]. One instance sees every row of the task, unless the task asks
	// for several. An error from Close is logged as a warning.
	Transform(ctx context.Context, in *Batch, out *BatchWriter) error
}
