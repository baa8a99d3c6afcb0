package postgres

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pglogrepl"

	"github.com/caisson-dts/caisson/sdk"
)

const (
	beginSnapshot = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
	maxChunks     = 4000
	// manyTables are sized in one query.
	manyTables = 16
	// chunkBytes cuts up a table of few, large rows.
	chunkBytes = 64 << 20
)

func (c *connector) BeginSnapshot(ctx context.Context, req sdk.SnapshotRequest) (sdk.Snapshot, error) {
	if req.Join != "" {
		// An ALTER that waits for the leader's lock blocks this reader, which the leader waits for.
		// The server cannot see that cycle, and the application is queued behind it.
		return sdk.Snapshot{}, c.exec(beginSnapshot + "; SET TRANSACTION SNAPSHOT " + quoteText(req.Join) + "; SET LOCAL lock_timeout = '5s'")
	}
	lock, err := c.lockStatement(req.Tables)
	if err != nil {
		return sdk.Snapshot{}, err
	}
	var snapshot sdk.Snapshot
	if req.Placed {
		imports, at, done, err := c.placeSnapshot(ctx)
		if err != nil {
			return snapshot, err
		}
		defer done()
		lock, snapshot.Position = imports+lock, at
	}
	// TRUNCATE and rewrites empty a table even for older snapshots, so the lock comes first.
	rows, err := c.query(beginSnapshot + lock + "; SELECT pg_catalog.pg_export_snapshot()")
	if snapshot.Token = rows.first().text(0); err != nil || len(req.Tables) < manyTables {
		return snapshot, err
	}
	// Sizing a table would wait for whoever is altering it, so only those that are locked are sized.
	heaps, err := c.heapsWhere("c.relkind = 'r' AND c.oid = ANY (ARRAY(SELECT relation FROM pg_locks WHERE pid = pg_backend_pid() AND granted))")
	c.sized = map[string]heap{}
	for _, h := range heaps {
		c.sized[h.oid] = h
	}
	return snapshot, err
}

// lockStatement leaves out what LOCK would refuse: tables of which only some columns are granted.
func (c *connector) lockStatement(tables []sdk.TableName) (string, error) {
	rows, err := c.ask(`SELECT n.nspname, c.relname, c.relkind = 'p' FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
		WHERE c.relkind IN ('r', 'p') AND ` + userSchema + ` AND has_table_privilege(c.oid, 'SELECT') AND has_schema_privilege(n.oid, 'USAGE')`)
	if err != nil {
		return "", err
	}
	wanted := make(map[sdk.TableName]bool, len(tables))
	for _, name := range tables {
		wanted[name] = true
	}
	var names []string
	for _, r := range rows {
		if t := (table{name: sdk.TableName{Schema: r[0], Name: r[1]}, partitioned: r.bool(2)}); wanted[t.name] {
			names = append(names, t.only())
		}
	}
	if len(names) == 0 {
		return "", nil
	}
	return "; LOCK TABLE " + strings.Join(names, ", ") + " IN ACCESS SHARE MODE", nil
}

func (*connector) SealSnapshot(context.Context) error { return nil }

// placeSnapshot returns the SQL that imports a snapshot whose place in the log is known. Only a
// new slot gives one, and it lasts until done is called.
func (c *connector) placeSnapshot(ctx context.Context) (sql string, at sdk.Position, done func(), err error) {
	r, server, err := c.replicate(ctx)
	if err != nil {
		return "", at, nil, err
	}
	done = func() { _ = r.close() }
	rows, err := r.query(fmt.Sprintf("CREATE_REPLICATION_SLOT caisson_snapshot_%x TEMPORARY LOGICAL pgoutput EXPORT_SNAPSHOT", time.Now().UnixNano()))
	if err != nil {
		done()
		return "", at, nil, fmt.Errorf("create a slot for the snapshot: %w", err)
	}
	lsn, _ := pglogrepl.ParseLSN(rows.first().text(1))
	return "; SET TRANSACTION SNAPSHOT " + quoteText(rows.first().text(2)), positionAt(lsn, time.Time{}, server), done, nil
}
