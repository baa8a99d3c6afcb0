package mysql

import (
	"context"
	"fmt"

	"github.com/caisson-dts/caisson/sdk"
)

// lockSettings bound how long writers can queue behind the lock: while it is awaited, and if
// this process hangs while it is held.
const lockSettings = "SET lock_wait_timeout = 1, innodb_lock_wait_timeout = 1, wait_timeout = 20"

// BeginSnapshot shares a snapshot by keeping writers off the tables while each connection starts
// its transaction: all then see the same rows in them.
//
// FLUSH TABLES WITH READ LOCK is no choice. It waits for every running query, and even after it
// has timed out, the tables that it marked stay closed to everyone until those queries end.
// LOCK TABLES waits only for open writes, but starting a transaction releases it, so it is held
// on a second connection.
func (c *connector) BeginSnapshot(ctx context.Context, req sdk.SnapshotRequest) (sdk.Snapshot, error) {
	if req.Join != "" && req.Join != c.identity() {
		return sdk.Snapshot{}, sdk.Errorf(sdk.CodeConnection,
			"two connections to the source reached different servers; give the address of one server")
	}
	snapshot := sdk.Snapshot{Token: req.Join}
	if req.Join == "" && req.Share && len(req.Tables) > 0 {
		if err := c.lock(ctx, req.Tables); err != nil {
			c.cfg.Host.Log(sdk.LevelWarn, "reading on one connection, because the tables could not be locked to share a snapshot: "+err.Error())
		} else {
			snapshot.Token = c.identity()
		}
	}
	for _, sql := range []string{
		"SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ",
		"START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY",
	} {
		if err := c.exec(sql); err != nil {
			return sdk.Snapshot{}, fmt.Errorf("begin the snapshot: %w", err)
		}
	}
	c.inSnapshot = true
	return snapshot, nil
}

func (c *connector) lock(ctx context.Context, tables []sdk.TableName) error {
	locker, err := connect(ctx, c.cfg)
	if err != nil {
		return err
	}
	if err = locker.exec(lockSettings); err == nil && locker.identity() != c.identity() {
		err = sdk.Errorf(sdk.CodeConnection, "a second connection reached another server")
	}
	if err == nil {
		err = locker.exec("LOCK TABLES " + joinMap(tables, func(t sdk.TableName) string { return quoteTable(t) + " READ" }))
	}
	if err != nil {
		_ = locker.conn.Close()
		if errorCode(err) == sdk.CodePermission {
			return fmt.Errorf("the account needs LOCK TABLES: %w", err)
		}
		return err
	}
	c.locker = locker
	return nil
}

// SealSnapshot fails if the lock was lost early, since the connections may then disagree.
func (c *connector) SealSnapshot(context.Context) error {
	locker := c.locker
	if locker == nil {
		return nil
	}
	c.locker = nil
	err := locker.exec("UNLOCK TABLES")
	_ = locker.conn.Close()
	if err != nil {
		return fmt.Errorf("the lock ended before the snapshot was shared: %w", err)
	}
	return nil
}
