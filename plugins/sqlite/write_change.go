package sqlite

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/caisson-dts/caisson/sdk"
)

// holds is the condition that a column holds exactly values[i]. The comparison in the
// key's own collation is there for the index.
func (w *writer) holds(i int, collation string) string {
	name := quoteName(w.columns[i].Name)
	condition := fmt.Sprintf("%s IS ?%d COLLATE BINARY", name, i+1)
	if fold(collation) != "binary" {
		condition += fmt.Sprintf(" AND %s IS ?%d COLLATE %s", name, i+1, quoteName(collation))
	}
	if w.columns[i].affinity == affinityNone { // here 1 and 1.0 are two values
		condition += fmt.Sprintf(" AND typeof(%s) = typeof(?%d)", name, i+1)
	}
	return condition
}

// holdsKey is the condition for the row with the new row's value of k, or "" if it gives none.
func (w *writer) holdsKey(k key) string {
	conditions := make([]string, len(k.columns))
	for n, col := range k.columns {
		i := slices.Index(w.columns, col)
		if i < 0 || w.values[i].class == sqlite3.NULL {
			return ""
		}
		conditions[n] = w.holds(i, k.collations[n])
	}
	return "(" + strings.Join(conditions, " AND ") + ")"
}

// change applies an update or a delete.
func (w *writer) change(row *sdk.Row) error {
	sql := "DELETE FROM " + quoteTable(w.name)
	if row.Op == sdk.Update {
		if err := w.addAfter(row); err != nil || len(w.columns) == 0 {
			return err
		}
		assignments := make([]string, len(w.columns))
		for i, col := range w.columns {
			assignments[i] = fmt.Sprintf("%s = ?%d", quoteName(col.Name), i+1)
		}
		sql = "UPDATE OR ABORT " + quoteTable(w.name) + " SET " + strings.Join(assignments, ", ")
	}
	condition, err := w.find(row)
	if err == nil {
		_, err = w.run(sql + " WHERE " + condition)
	}
	if err == nil && w.db.Changes() == 0 {
		w.result.Unmatched++
	}
	return err
}

// find returns a condition that holds for at most one row: the one in row.Before.
func (w *writer) find(row *sdk.Row) (string, error) {
	k := w.identity()
	unique := len(k.columns) > 0
	var conditions []string
	for n, col := range k.columns {
		i := slices.Index(w.targets, col)
		if i < 0 || !row.Before[i].Kind.Given() {
			return "", sdk.Errorf(sdk.CodeData, "the change does not give the target's key column %s", col.Name)
		}
		if err := w.add(row.Shape, i, row.Before[i]); err != nil {
			return "", err
		}
		// SQLite lets many rows have NULL in a primary key.
		unique = unique && row.Before[i].Kind != sdk.Null
		conditions = append(conditions, w.holds(len(w.values)-1, k.collations[n]))
	}
	if unique {
		return strings.Join(conditions, " AND "), nil
	}
	for i, cell := range row.Before {
		if !cell.Kind.Given() || w.targets[i] != nil && w.targets[i].Generated {
			continue
		}
		if err := w.add(row.Shape, i, cell); err != nil {
			return "", err
		}
		conditions = append(conditions, w.holds(len(w.values)-1, "BINARY"))
	}
	switch {
	case len(conditions) == 0:
		return "", sdk.Errorf(sdk.CodeData, "the change gives no value to find its row by")
	case w.rowID == "":
		return "", sdk.Errorf(sdk.CodeUnsupported, "the table has no key, and its columns hide every name of the rowid; add a key")
	}
	return fmt.Sprintf("%[1]s = (SELECT %[1]s FROM %s WHERE %s LIMIT 1)", w.rowID, quoteTable(w.name), strings.Join(conditions, " AND ")), nil
}
