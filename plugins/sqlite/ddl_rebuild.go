package sqlite

import (
	"fmt"
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

// rebuild makes the table anew, in one transaction. The rows wait in a table without types, since
// renaming either table would make SQLite rewrite or reject what refers to it.
//
// It restores the indexes and triggers itself, rather than through [sdk.Rendered.Displaces]: the
// host does not know those that the task's filter leaves out, and they would be lost.
func (r renderer) rebuild(want, have *sdk.Object, t *table) sdk.Step {
	spare := "caisson_rebuild"
	for r.taken[spare] {
		spare += "_"
	}
	kept, lost := carriedColumns(want, t)
	name, list := quoteTable(want.ID.Table), strings.Join(kept, ", ")
	counts := want.Attrs[attrAutoincrement] != "" && have.Attrs[attrAutoincrement] != ""
	sql := []string{"PRAGMA foreign_keys=OFF", "BEGIN"}
	add := func(when bool, format string, args ...any) {
		if when {
			sql = append(sql, fmt.Sprintf(format, args...))
		}
	}
	const moveCounter = "UPDATE sqlite_sequence SET name = %s WHERE name = %s"
	add(list != "", "CREATE TABLE %s (%s)", quoteTable(spare), list)
	add(list != "", "INSERT INTO %s SELECT %s FROM %s", quoteTable(spare), list, name)
	add(counts, moveCounter, quoteText(spare), quoteText(t.name))
	sql = append(sql, "DROP TABLE "+name, create(want))
	add(counts, moveCounter, quoteText(want.ID.Table), quoteText(spare))
	add(list != "", "INSERT OR ABORT INTO %s (%s) SELECT * FROM %s", name, list, quoteTable(spare))
	add(list != "", "DROP TABLE %s", quoteTable(spare))
	for _, e := range r.attached[fold(t.name)] {
		columns := definitionOf(e).from(2)
		usesLost := slices.ContainsFunc(columns, func(word token) bool {
			return word.isName() && slices.ContainsFunc(lost, func(name string) bool { return fold(name) == fold(word.value) })
		})
		add(e.kind == kindTrigger || !usesLost, "%s", tokenize(e.sql))
	}
	sql = append(sql, "COMMIT")
	hazard := "rebuilds the table; its rows are kept, and take the new column types"
	if list == "" {
		hazard = "rebuilds the table and drops its rows, as no column stays"
	} else if len(lost) > 0 {
		hazard += "; drops the data and the indexes of " + strings.Join(lost, ", ")
	}
	// The sqlite3 program would otherwise go on after a failure, and commit the table without its rows.
	script := ".bail on\n" + strings.Join(sql, ";\n") + ";"
	return sdk.Step{SQL: strings.Join(sql, "; "), Script: script, Phase: sdk.PhaseCreate, Hazard: hazard}
}

// carriedColumns returns, quoted, what a rebuild copies, and the names of the columns that it drops.
func carriedColumns(want *sdk.Object, t *table) (kept, lost []string) {
	wanted := map[string]sdk.Attrs{}
	for _, part := range want.Parts {
		wanted[fold(part.Name)] = part.Attrs
	}
	for _, col := range t.columns {
		if attrs, ok := wanted[fold(col.Name)]; !ok {
			lost = append(lost, col.Name)
		} else if attrs[attrGenerated] == "" {
			kept = append(kept, quoteName(col.Name))
		}
	}
	if _, hidden := wanted[t.rowID]; t.rowID != "" && !hidden && want.Attrs[attrRowID] == "" && want.Attrs[attrWithoutRowID] == "" {
		kept = append(kept, t.rowID)
	}
	return kept, lost
}
