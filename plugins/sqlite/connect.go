package sqlite

import (
	"context"

	"github.com/ncruces/go-sqlite3"

	"github.com/caisson-dts/caisson/sdk"
)

// maxMemory lifts the driver's own limit, so that the task's limits are the ones that hold.
const maxMemory = 2 << 30

func (c *connector) configure() error {
	for option, on := range map[sqlite3.DBConfig]bool{
		// The source's rows already hold what its triggers did.
		sqlite3.DBCONFIG_ENABLE_TRIGGER: false,
		// Old definitions write strings in double quotes.
		sqlite3.DBCONFIG_DQS_DDL:          true,
		sqlite3.DBCONFIG_NO_CKPT_ON_CLOSE: !c.cfg.Endpoint.Writable,
	} {
		if _, err := c.db.Config(option, on); err != nil {
			return classify(err)
		}
	}
	// The locking mode comes before the first read: only then does a WAL need no shared memory.
	if err := c.exec("PRAGMA locking_mode=EXCLUSIVE; PRAGMA synchronous=FULL; PRAGMA foreign_keys=OFF; PRAGMA cache_size=-8192; SELECT count(*) FROM sqlite_schema"); err != nil {
		return err
	}
	rows, err := c.query("PRAGMA encoding")
	if err == nil {
		c.utf16, c.bigEndian = rows[0][0] != "UTF-8", rows[0][0] == "UTF-16be"
	}
	return err
}

// watch lets ctx interrupt SQLite, until the returned function is called.
func (c *connector) watch(ctx context.Context) func() {
	old := c.db.SetInterrupt(ctx)
	return func() { c.db.SetInterrupt(old) }
}

func (c *connector) exec(sql string) error { return classify(c.db.Exec(sql)) }

// prepare compiles exactly one statement.
func (c *connector) prepare(sql string) (*sqlite3.Stmt, error) {
	stmt, tail, err := c.db.Prepare(sql)
	if err == nil && tail != "" {
		_ = stmt.Close()
		return nil, sdk.Errorf(sdk.CodeConfig, "a second statement begins at %.40q", tail)
	}
	return stmt, classify(err)
}

// query returns a small result as text, with "" for NULL.
func (c *connector) query(sql string, args ...string) ([][]string, error) {
	stmt, err := c.prepare(sql)
	if err != nil {
		return nil, err
	}
	for i, arg := range args {
		if err := stmt.BindText(i+1, arg); err != nil {
			_ = stmt.Close()
			return nil, classify(err)
		}
	}
	var rows [][]string
	for stmt.Step() {
		row := make([]string, stmt.ColumnCount())
		for i := range row {
			row[i] = stmt.ColumnText(i)
		}
		rows = append(rows, row)
	}
	err = stmt.Err()
	_ = stmt.Close() // it repeats that error
	return rows, classify(err)
}

// rollBack ends a transaction that a failure left open.
func (c *connector) rollBack() {
	defer c.watch(context.Background())()
	if !c.db.GetAutocommit() {
		_ = c.db.Exec("ROLLBACK") // if this fails, the journal undoes it at the next opening
	}
}
