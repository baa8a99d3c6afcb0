package postgres

import (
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

func (s *stream) startAudit() (err error) {
	a := &s.audit
	if a.due != 0 || time.Since(a.taken) < auditInterval {
		return nil
	}
	if a.leaves, err = s.catalog.leaves(s.spec.Tables); err != nil {
		return err
	}
	// Read second, it lies after every statement that the catalog showed.
	rows, err := s.catalog.query("SELECT pg_catalog.pg_current_wal_insert_lsn()")
	a.taken, a.due, a.superseded = time.Now(), headOf(rows.first().text(0)), map[string]bool{}
	return err
}

// finishAudit judges a relation only if the log has not described it since the catalog was read.
func (s *stream) finishAudit() {
	a := &s.audit
	if a.due == 0 || s.commit != 0 || s.at < a.due || len(s.events) > 0 {
		return
	}
	a.due = 0
	byName := map[sdk.TableName]string{}
	for oid, k := range s.memo {
		byName[k.Name] = oid
	}
	for _, l := range a.leaves {
		k, former := s.memo[l.oid], byName[l.Name]
		switch {
		case l.skipped || a.superseded[l.oid]:
		case k == nil && former != "" && s.memo[former].Columns != "":
			s.events = append(s.events, sdk.Event{Kind: "alter_table", Table: l.Table, Text: "it was dropped and made anew"})
			s.onEvents = func() { delete(s.memo, former) }
			return
		case k == nil:
			delete(s.memo, former)
			s.memo[l.oid], s.memoStale = &l.known, true
		case k.Columns == "":
			k.Name, k.Columns, s.memoStale = l.Name, l.Columns, true
		default:
			s.compare(k, l.Name, l.Columns)
		}
	}
}
