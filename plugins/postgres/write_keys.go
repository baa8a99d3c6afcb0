package postgres

import (
	"fmt"
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/plugins/internal/merge"
	"github.com/caisson-dts/caisson/sdk"
)

const (
	asReplica = "SET LOCAL session_replication_role = replica; "
	asOrigin  = "SET LOCAL session_replication_role = origin; "
)

// ties is what makes the order of a table's changes matter to other rows.
type ties struct {
	// foreign is set if it is at either end of a foreign key.
	foreign bool
	// onDelete is set if a key acts on its deletes. onUpdate has the columns on whose updates one acts.
	onDelete bool
	onUpdate []string
	// triggers fire in an ordinary session, and replicaTriggers in one with the replica role.
	// Both include rules, and those of its partitions.
	triggers, replicaTriggers []string
}

func (w *writer) tiesOf(t *table) (*ties, error) {
	if found, ok := w.ties[t]; ok {
		return found, nil
	}
	if t.alone {
		return new(ties), nil
	}
	family := "(SELECT " + t.oid + "::oid UNION SELECT relid FROM pg_partition_tree(" + t.oid + "))"
	results, err := w.queries(
		`SELECT k.confrelid IN `+family+`, k.confdeltype IN ('c', 'n', 'd'), k.confupdtype IN ('c', 'n', 'd'), a.attname
		FROM pg_constraint k JOIN pg_attribute a ON a.attrelid = k.confrelid AND a.attnum = ANY (k.confkey)
		WHERE k.contype = 'f' AND (k.confrelid IN `+family+` OR k.conrelid IN `+family+`)`,
		`SELECT tgname, tgenabled IN ('O', 'A'), tgenabled IN ('R', 'A') FROM pg_trigger WHERE NOT tgisinternal AND tgrelid IN `+family+`
		UNION SELECT rulename, ev_enabled IN ('O', 'A'), ev_enabled IN ('R', 'A') FROM pg_rewrite WHERE ev_class = `+t.oid+` ORDER BY 1`)
	if err != nil {
		return nil, fmt.Errorf("read the foreign keys and triggers of %s: %w", t.name, err)
	}
	found := &ties{foreign: len(results[0]) > 0}
	for _, r := range results[0] {
		found.onDelete = found.onDelete || r.bool(0) && r.bool(1)
		if r.bool(0) && r.bool(2) {
			found.onUpdate = append(found.onUpdate, r[3])
		}
	}
	for _, r := range results[1] {
		if r.bool(1) {
			found.triggers = append(found.triggers, r[0])
		}
		if r.bool(2) {
			found.replicaTriggers = append(found.replicaTriggers, r[0])
		}
	}
	w.ties[t] = found
	return found, nil
}

func (t *ties) firing(muted bool) []string {
	if muted {
		return t.replicaTriggers
	}
	return t.triggers
}

// cascades reports whether the target's foreign keys have something to carry out for a row.
func (a *application) cascades(l *layout, row *sdk.Row) (bool, error) {
	if row.Marks&sdk.Cascades == 0 || row.Op == sdk.Insert {
		return false, nil
	}
	t, err := a.tiesOf(l.table)
	if err != nil || row.Op == sdk.Delete {
		return err == nil && t.onDelete, err
	}
	return slices.ContainsFunc(t.onUpdate, func(name string) bool {
		at := l.column(name)
		return at < 0 || l.places[at] < 0 || merge.Alters(row, l.places[at])
	}), nil
}

// clear empties tables. TRUNCATE would shut out readers, and show an empty table to older snapshots.
func (a *application) clear() error {
	if len(a.opts.Clear) == 0 {
		return nil
	}
	var deletes, oids []string
	for i, name := range a.opts.Clear {
		t, err := a.table(name)
		if err != nil {
			return err
		}
		deletes, oids = append(deletes, fmt.Sprintf("d%d AS (DELETE FROM %s)", i, t.only())), append(oids, t.oid)
	}
	// In one statement, the keys among these tables are checked only once all are empty.
	sql := "WITH " + strings.Join(deletes, ", ") + " SELECT; "
	switch {
	case a.muted:
	case *a.replica:
		sql = asReplica + sql + asOrigin
	default:
		if err := a.refuseCascade(oids); err != nil {
			return err
		}
	}
	if err := a.exec(a.opened(sql)); err != nil {
		return fmt.Errorf("empty %s: %w", a.opts.Clear[0], err)
	}
	return nil
}

// refuseCascade fails if emptying these tables would change rows of another.
func (a *application) refuseCascade(oids []string) error {
	list := "ANY ('{" + strings.Join(oids, ",") + "}'::oid[])"
	keys, err := a.ask(`SELECT conrelid::regclass, confrelid::regclass,
			(SELECT string_agg(quote_ident(attname) || ' IS NOT NULL', ' AND ') FROM pg_attribute WHERE attrelid = conrelid AND attnum = ANY (conkey))
		FROM pg_constraint WHERE confdeltype IN ('c', 'n', 'd') AND confrelid = ` + list + ` AND NOT conrelid = ` + list + `
			AND NOT EXISTS (SELECT FROM pg_partition_ancestors(conrelid) WHERE relid = ` + list + `)`)
	if err != nil {
		return err
	}
	for _, r := range keys {
		found, err := a.query("SELECT FROM " + r[0] + " WHERE " + r[2] + " LIMIT 1")
		if err != nil {
			return err
		}
		if len(found) > 0 {
			return sdk.Errorf(sdk.CodePermission, "emptying %s would cascade to %s; use an account that may set session_replication_role", r[1], r[0])
		}
	}
	return nil
}
