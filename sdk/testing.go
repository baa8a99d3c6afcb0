package sdk

import "context"

// The conformance kit knows no dialect, so these three roles do for it what a plugin's other roles
// cannot. A task never calls them.

// TestTables makes the kit's tables. A [Translator] that is also a [DDLWriter] needs no such role,
// nor does a target that is [Info.Schemaless].
type TestTables interface {
	// MakeTestTable creates an empty table under a name that has not been used. If the engine has no
	// table of that kind, it fails with [CodeUnsupported], and the report shows the message.
	MakeTestTable(ctx context.Context, table TableDesign) error
	// DropTestTable removes such a table, with its rows.
	DropTestTable(ctx context.Context, table TableName) error
}

// TestLoader puts the kit's rows into a source that is not a [RowWriter].
type TestLoader interface {
	// LoadTestRows applies the rows in one transaction, as an application would. Only a
	// [ChangeReader] is sent updates and deletes.
	LoadTestRows(ctx context.Context, rows *Batch) error
}

// TestDumper shows the kit what a target holds, if that is not a [RowReader].
type TestDumper interface {
	// DumpTestRows writes every committed row of the shape's table to out, as an insert. A target that
	// [Info.Appends] writes the changes that it has recorded, in order. Columns are matched by name.
	// It ignores [BatchWriter.Full].
	DumpTestRows(ctx context.Context, shape *Shape, out *BatchWriter) error
}
