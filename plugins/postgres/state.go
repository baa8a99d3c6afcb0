package postgres

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

const stateColumns = `(
	id bigserial PRIMARY KEY,
	task_id varchar(255) NOT NULL,
	resumer_type varchar(100) NOT NULL,
	position_key varchar(255) NOT NULL,
	position_data text,
	created_at timestamp DEFAULT CURRENT_TIMESTAMP,
	updated_at timestamp DEFAULT CURRENT_TIMESTAMP,
	UNIQUE (task_id, resumer_type, position_key))`

// present looks in the catalog, which no grant hides.
func (c *connector) present(name sdk.TableName) (schema, table bool, err error) {
	rows, err := c.query("SELECT c.oid IS NOT NULL FROM pg_catalog.pg_namespace n LEFT JOIN pg_catalog.pg_class c ON c.relnamespace = n.oid AND c.relname = " +
		quoteText(name.Name) + " WHERE n.nspname = " + quoteText(name.Schema))
	return len(rows) > 0, rows.first().bool(0), err
}

func (c *connector) LoadState(_ context.Context, of sdk.StateRef) ([]sdk.StateEntry, error) {
	_, present, err := c.present(of.Table)
	if err != nil || !present {
		return nil, err
	}
	rows, err := c.query("SELECT resumer_type, position_key, position_data FROM " + quoteTable(of.Table) + " WHERE task_id = " + quoteText(of.Task) + " ORDER BY id")
	if err != nil {
		return nil, fmt.Errorf("read the task's state from %s: %w", of.Table, err)
	}
	entries := make([]sdk.StateEntry, len(rows))
	for i, r := range rows {
		entries[i] = sdk.StateEntry{Type: r[0], Key: r[1], Data: r[2]}
	}
	return entries, nil
}

func (c *connector) SaveState(_ context.Context, change sdk.StateChange) error {
	if c.writer.held {
		return sdk.Errorf(sdk.CodeInternal, "the state cannot be saved on its own while a write is held")
	}
	sql, err := c.creation(change.Table, stateColumns)
	if err != nil {
		return err
	}
	// The statements of one query are one transaction.
	if err := c.exec(sql + stateSQL(&change)); err != nil {
		return retried(fmt.Errorf("save the task's state in %s: %w", change.Table, err), sdk.RetryUnknown)
	}
	return nil
}

// creation returns the statements that make a table of a task's own, if it is absent.
func (c *connector) creation(name sdk.TableName, columns string) (string, error) {
	schema, table, err := c.present(name)
	if table || err != nil {
		return "", err
	}
	// IF NOT EXISTS alone fails when two tasks start at once.
	return "SELECT pg_catalog.pg_advisory_xact_lock(" + lockKey("create the state table") + ");" +
		when(!schema, "CREATE SCHEMA IF NOT EXISTS "+quoteName(name.Schema)+";") + "CREATE TABLE IF NOT EXISTS " + quoteTable(name) + columns + ";", nil
}

func stateSQL(change *sdk.StateChange) string {
	var sql strings.Builder
	table, task := quoteTable(change.Table), quoteText(change.Task)
	// The source is told of a saved position, so a crash of this server must not take it back.
	sql.WriteString("SELECT pg_catalog.set_config('synchronous_commit', 'local', true) WHERE pg_catalog.current_setting('synchronous_commit') = 'off';")
	for _, e := range change.Remove {
		fmt.Fprintf(&sql, "DELETE FROM %s WHERE task_id = %s AND resumer_type = %s AND position_key = %s;", table, task, quoteText(e.Type), quoteText(e.Key))
	}
	for _, e := range change.Put {
		fmt.Fprintf(&sql, "INSERT INTO %s (task_id, resumer_type, position_key, position_data) VALUES (%s, %s, %s, %s) "+
			"ON CONFLICT (task_id, resumer_type, position_key) DO UPDATE SET position_data = excluded.position_data, updated_at = CURRENT_TIMESTAMP;",
			table, task, quoteText(e.Type), quoteText(e.Key), quoteText(e.Data))
	}
	return sql.String()
}

func lockKey(name string) string {
	sum := sha256.Sum256([]byte("caisson " + name))
	return fmt.Sprint(be.Uint64(sum[:]) >> 1)
}

func (c *connector) TryLock(_ context.Context, names []string) (bool, error) {
	if err := c.expireSoon(); err != nil {
		return false, err
	}
	for _, name := range names {
		rows, err := c.query("SELECT pg_catalog.pg_try_advisory_lock(" + lockKey(name) + ")")
		if err != nil || !rows.first().bool(0) {
			return false, err
		}
	}
	return true, nil
}

// expireSoon has the server end the session within half a minute of the client's machine
// vanishing, and within a second of the client dying during a statement.
func (c *connector) expireSoon() error {
	settings := []string{"tcp_keepalives_idle = 10", "tcp_keepalives_interval = 5", "tcp_keepalives_count = 4", "tcp_user_timeout = 30000"}
	if c.version >= 14_0000 {
		settings = append(settings, "client_connection_check_interval = 1000")
	}
	for _, setting := range settings {
		// A server refuses what its operating system cannot do.
		if err := c.exec("SET " + setting); err != nil && stateOf(err) != stateBadParameter {
			return err
		}
	}
	return nil
}
