package sqlite

import "github.com/caisson-dts/caisson/sdk"

// layout pairs the columns of a shape with the target's, which are nil where it has none.
type layout struct {
	*table
	targets []*column
	// insertSQL is the last insert, which wrote insertColumns.
	insertSQL     string
	insertColumns []*column
}

func missingColumn(t *table, name string) error {
	return sdk.Errorf(sdk.CodeNotFound, "the target's %s.%s has no column %q; add it, or leave it out with [filter] ignore_cols", mainSchema, t.name, name)
}
