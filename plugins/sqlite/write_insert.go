package sqlite

import (
	"fmt"
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

func (w *writer) insert(row *sdk.Row) error {
	if err := w.addAfter(row); err != nil {
		return err
	}
	if w.insertSQL == "" || !slices.Equal(w.insertColumns, w.columns) {
		w.insertSQL, w.insertColumns = insertInto(w.name, w.columns), slices.Clone(w.columns)
	}
	_, err := w.run(w.insertSQL)
	if err != nil && w.replace && isDuplicate(err) {
		return w.overwrite(err)
	}
	return err
}

// insertInto says OR ABORT, as a table's own ON CONFLICT could skip, replace or change a row.
func insertInto(name string, columns []*column) string {
	head := "INSERT OR ABORT INTO " + quoteTable(name)
	if len(columns) == 0 {
		return head + " DEFAULT VALUES"
	}
	names := make([]string, len(columns))
	for i, col := range columns {
		names[i] = quoteName(col.Name)
	}
	return head + " (" + strings.Join(names, ", ") + ") VALUES (?" + strings.Repeat(", ?", len(columns)-1) + ")"
}

// overwrite follows an insert that clashed. It updates the first row that holds one of its keys,
// so that no deletion cascades from it, and deletes the others. INSERT OR REPLACE would also
// remove rows that are equal only by collation.
func (w *writer) overwrite(clash error) error {
	kept := ""
	for _, k := range w.keys {
		condition := w.holdsKey(k)
		var err error
		switch {
		case condition == "":
		case kept == "":
			var found bool
			if found, err = w.run("SELECT 1 FROM " + quoteTable(w.name) + " WHERE " + condition); found {
				kept = condition
			}
		default:
			_, err = w.run("DELETE FROM " + quoteTable(w.name) + " WHERE " + condition + " AND NOT " + kept)
			w.result.Replaced += int(w.db.Changes())
		}
		if err != nil {
			return err
		}
	}
	if kept != "" {
		var assignments []string
		for _, col := range w.layout.columns {
			if !col.Generated && (!col.isRowID || slices.Contains(w.columns, col)) {
				assignments = append(assignments, quoteName(col.Name)+" = excluded."+quoteName(col.Name))
			}
		}
		// The alias keeps a table called "excluded" apart from the new row.
		upsert := strings.Replace(w.insertSQL, quoteTable(w.name), quoteTable(w.name)+" AS old", 1)
		_, err := w.run(upsert + " ON CONFLICT DO UPDATE SET " + strings.Join(assignments, ", ") + " WHERE " + kept)
		if err != nil || w.db.Changes() == 1 {
			w.result.Replaced++
			return err
		}
	}
	return fmt.Errorf("%w; the row in the way holds no key of this one exactly, so it is not replaced", classify(clash))
}
