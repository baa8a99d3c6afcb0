package mysql

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/caisson-dts/caisson/sdk"
)

const (
	// lockWait bounds how long writers queue behind a lock that is still awaited.
	lockWait = time.Second
	// lockSettings let the server end the wait, and the lock, if this process hangs.
	lockSettings = "SET lock_wait_timeout = 2, innodb_lock_wait_timeout = 2, wait_timeout = 20"
	// lockTries is for a snapshot that cannot do without the lock.
	lockTries = 5
)

var errHeld = fmt.Errorf("writers held them for more than %s", lockWait)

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
	if req.Join == "" && req.Placed {
		var err error
		if snapshot.Position, err = c.lockAndPlace(ctx, req.Tables); err != nil {
			return sdk.Snapshot{}, fmt.Errorf("find the snapshot's place in the binlog: %w", err)
		}
		snapshot.Token = c.identity()
	} else if req.Join == "" && req.Share && len(req.Tables) > 0 {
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

// lockAndPlace reads the head of the log while no transaction is writing to the tables. One that
// is logged and not yet visible still holds its locks, so none is caught between the two.
func (c *connector) lockAndPlace(ctx context.Context, tables []sdk.TableName) (sdk.Position, error) {
	head, err := c.readHead()
	if err != nil {
		return sdk.Position{}, err
	}
	earlier, err := c.stamp(ctx, head.position) // not while writers wait
	if err != nil {
		return sdk.Position{}, err
	}
	for try := 1; len(tables) > 0; try++ {
		if err = c.lock(ctx, tables); !errors.Is(err, errHeld) || try == lockTries {
			break
		}
		c.cfg.Host.Log(sdk.LevelInfo, "trying again to lock the tables: "+err.Error())
		if err := c.exec("DO SLEEP(1)"); err != nil { // the writers that queued go first
			return sdk.Position{}, err
		}
	}
	switch {
	case errors.Is(err, errHeld):
		return sdk.Position{}, sdk.Errorf(sdk.CodeConflict, "the tables could not be locked in %d tries: %v; "+
			"end the long transactions that information_schema.INNODB_TRX shows, and run the task again", lockTries, err)
	case err != nil:
		on := quoteName(tables[0].Schema) + ".*"
		if slices.ContainsFunc(tables, func(t sdk.TableName) bool { return t.Schema != tables[0].Schema }) {
			on = "*.*"
		}
		return sdk.Position{}, c.needsGrant(err, "LOCK TABLES ON "+on)
	}
	if head, err = c.readHead(); err == nil && head.File != earlier.File {
		earlier, err = c.stamp(ctx, head.position)
	}
	head.Created = earlier.Created
	return head.public(), err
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
		err = c.runBriefly(locker, "LOCK TABLES "+joinMap(tables, func(t sdk.TableName) string { return quoteTable(t) + " READ" }))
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

// runBriefly runs the locking statement on locker, and interrupts it after lockWait. The server's
// own timeout starts afresh for each table, while those already locked stay so.
func (s *session) runBriefly(locker *session, sql string) error {
	row, err := locker.queryRow("SELECT CONNECTION_ID()")
	if err != nil {
		return err
	}
	id := strconv.FormatInt(row.number(0), 10)
	if err := locker.conn.Start([]byte(sql)); err != nil {
		return classify(err)
	}
	for deadline := time.Now().Add(lockWait); ; {
		if err := s.exec("DO SLEEP(0.01)"); err != nil {
			return err
		}
		waiting, err := s.query("SELECT 1 FROM information_schema.PROCESSLIST WHERE ID = " + id + " AND INFO LIKE 'LOCK TABLES %'")
		if err != nil || len(waiting) == 0 {
			_, err = locker.conn.Wait()
			return classify(err)
		}
		if time.Now().After(deadline) {
			_ = s.exec("KILL QUERY " + id) // failing that, closing the connection ends the wait
			return errHeld
		}
	}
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
