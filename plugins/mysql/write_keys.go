package mysql

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/caisson-dts/caisson/plugins/internal/merge"
	"github.com/caisson-dts/caisson/sdk"
)

// ties is what makes the order of a table's changes matter to other rows.
type ties struct {
	// foreign is set if it is at either end of a foreign key.
	foreign bool
	// onDelete is set if a key acts on its deletes. onUpdate has the columns on whose updates one acts.
	onDelete bool
	onUpdate []*column
	triggers []string
}

// foreignColumn is one column of a foreign key.
type foreignColumn struct {
	child, parent      sdk.TableName
	referenced         string
	onDelete, onUpdate bool
}

// foreignColumns reads every foreign key at once, as no index finds those that point to a table.
func (s *session) foreignColumns() ([]foreignColumn, error) {
	const acts = " IN ('CASCADE', 'SET NULL', 'SET DEFAULT')"
	rules, err := s.query("SELECT CONSTRAINT_SCHEMA, TABLE_NAME, CONSTRAINT_NAME, DELETE_RULE" + acts + ", UPDATE_RULE" + acts +
		" FROM information_schema.REFERENTIAL_CONSTRAINTS")
	if err != nil {
		return nil, err
	}
	byName := map[[3]string]record{}
	for _, r := range rules {
		byName[[3]string{r.text(0), r.text(1), r.text(2)}] = r
	}
	rows, err := s.query("SELECT TABLE_SCHEMA, TABLE_NAME, CONSTRAINT_NAME, REFERENCED_TABLE_SCHEMA, REFERENCED_TABLE_NAME, REFERENCED_COLUMN_NAME " +
		"FROM information_schema.KEY_COLUMN_USAGE WHERE REFERENCED_TABLE_NAME IS NOT NULL")
	if err != nil {
		return nil, err
	}
	all := make([]foreignColumn, len(rows))
	for i, r := range rows {
		// MariaDB shows the rules to fewer accounts than the columns.
		rule, shown := byName[[3]string{r.text(0), r.text(1), r.text(2)}]
		all[i] = foreignColumn{
			child:      s.foldTable(sdk.TableName{Schema: r.text(0), Name: r.text(1)}),
			parent:     s.foldTable(sdk.TableName{Schema: r.text(3), Name: r.text(4)}),
			referenced: r.text(5), onDelete: !shown || rule.number(3) == 1, onUpdate: !shown || rule.number(4) == 1,
		}
	}
	return all, nil
}

func (w *writer) tiesOf(t *target) (_ *ties, err error) {
	if t.ties != nil {
		return t.ties, nil
	}
	if w.foreign == nil {
		all, err := w.foreignColumns()
		if err != nil {
			return nil, fmt.Errorf("read the foreign keys: %w", err)
		}
		w.foreign = all
	}
	found, name := new(ties), w.foldTable(t.name)
	near, err := w.neighboursOf(t.name)
	if err != nil {
		return nil, err
	}
	found.triggers = near.triggers
	for _, f := range w.foreign {
		found.foreign = found.foreign || f.child == name || f.parent == name
		if f.parent != name {
			continue
		}
		if found.onDelete = found.onDelete || f.onDelete; f.onUpdate {
			found.onUpdate = append(found.onUpdate, t.column(f.referenced))
		}
	}
	t.ties = found
	return found, nil
}

// cascades reports whether the target's foreign keys have something to carry out for a row.
func (w *writer) cascades(r *row) (bool, error) {
	if r.marks&sdk.Cascades == 0 || r.op == sdk.Insert {
		return false, nil
	}
	t, err := w.tiesOf(r.target)
	if err != nil || r.op == sdk.Delete {
		return err == nil && t.onDelete, err
	}
	return slices.ContainsFunc(t.onUpdate, func(c *column) bool {
		at, bound := r.places[c]
		return !bound || merge.Alters(&sdk.Row{Before: r.before, After: r.after}, at)
	}), nil
}

func (w *writer) checkKeys(on bool) error {
	if on != w.unchecked {
		return nil
	}
	if err := w.exec("SET foreign_key_checks = " + strconv.FormatBool(on)); err != nil {
		return err
	}
	w.unchecked = !on
	return nil
}

// clear empties tables. TRUNCATE would commit.
func (w *writer) clear() error {
	for _, name := range w.opts.Clear {
		t, err := w.targetOf(name)
		if err != nil {
			return err
		}
		if err := w.checkKeys(false); err != nil {
			return err
		}
		w.lasting = w.lasting || !t.transactional
		if _, err := w.run([]byte("DELETE FROM " + quoteTable(name))); err != nil {
			return fmt.Errorf("empty %s: %w", name, err)
		}
	}
	return nil
}
