package postgres

import (
	"maps"
	"time"

	"github.com/jackc/pglogrepl"

	"github.com/caisson-dts/caisson/sdk"
)

const auditInterval = 5 * time.Second

// audit finds DDL that no later row has shown. It reads the catalog, and holds that against the
// memo once the stream has come as far.
type audit struct {
	taken time.Time
	// due is zero while none is waiting.
	due    pglogrepl.LSN
	leaves []leaf
	// superseded are the relations that the stream has changed since.
	superseded map[string]bool
}

func (f *follower) startAudit() (err error) {
	a := &f.audit
	if a.due != 0 || time.Since(a.taken) < auditInterval {
		return nil
	}
	if a.leaves, err = f.catalog.leaves(f.spec.Tables); err != nil {
		return err
	}
	// Read second, it lies after every statement that the catalog showed.
	rows, err := f.catalog.query("SELECT pg_catalog.pg_current_wal_insert_lsn()")
	a.taken, a.due, a.superseded = time.Now(), headOf(rows.first().text(0)), map[string]bool{}
	return err
}

// finishAudit judges a relation only if the log has not described it since the catalog was read.
func (f *follower) finishAudit() error {
	a := &f.audit
	if a.due == 0 || f.commit != 0 || f.at < a.due || len(f.events) > 0 {
		return nil
	}
	a.due = 0
	byName := map[sdk.TableName]string{}
	for oid, k := range f.memo {
		byName[k.Name] = oid
	}
	for _, l := range a.leaves {
		k, former := f.memo[l.oid], byName[l.Name]
		switch {
		case l.skipped || a.superseded[l.oid]:
		case k == nil && former != "" && f.memo[former].Columns != "":
			f.events = append(f.events, sdk.Event{Kind: "alter_table", Table: l.Table, Text: "it was dropped and made anew"})
			f.onEvents = func() { delete(f.memo, former) }
			return nil
		case k == nil:
			delete(f.memo, former)
			f.memo[l.oid], f.memoStale = &l.known, true
		case k.Columns == "":
			k.Name, k.Columns, k.Numbers, f.memoStale = l.Name, l.Columns, l.Numbers, true
		case k.Name != l.Name || k.Columns != l.Columns:
			f.compare(k, l.Name, l.Columns)
		case !maps.Equal(k.Numbers, l.Numbers):
			for name, number := range k.Numbers {
				if now, ok := l.Numbers[name]; ok && now != number {
					// Rows from both sides of the change may have been applied, so repeating it would not mend the target.
					return sdk.Errorf(sdk.CodeData, "the column %s of %s was dropped and added again, so the target holds values that the source has lost; empty the target's tables and copy again, with --init", name, l.Name)
				}
			}
			k.Numbers, f.memoStale = l.Numbers, true
		}
	}
	return nil
}
