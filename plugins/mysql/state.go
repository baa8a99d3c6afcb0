package mysql

import (
	"context"
	"crypto/sha256"
	"fmt"

	"github.com/caisson-dts/caisson/sdk"
)

const stateColumns = ` (
	id bigint NOT NULL AUTO_INCREMENT PRIMARY KEY,
	task_id varchar(255) NOT NULL,
	resumer_type varchar(100) NOT NULL,
	position_key varchar(255) NOT NULL,
	position_data longtext,
	created_at timestamp NULL DEFAULT CURRENT_TIMESTAMP,
	updated_at timestamp NULL DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP,
	UNIQUE KEY task_position (task_id, resumer_type, position_key)
)`

func (c *connector) LoadState(_ context.Context, of sdk.StateRef) ([]sdk.StateEntry, error) {
	rows, err := c.query("SELECT CONVERT(resumer_type USING utf8mb4), CONVERT(position_key USING utf8mb4), CONVERT(position_data USING utf8mb4) FROM " +
		quoteTable(of.Table) + " WHERE task_id = " + quoteText(of.Task) + " ORDER BY id")
	if isAbsent(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("read the task's state from %s: %w", of.Table, err)
	}
	entries := make([]sdk.StateEntry, len(rows))
	for i, r := range rows {
		entries[i] = sdk.StateEntry{Type: r.text(0), Key: r.text(1), Data: r.text(2)}
	}
	return entries, nil
}

func (c *connector) SaveState(_ context.Context, change sdk.StateChange) error {
	w, err := c.writing()
	if err != nil {
		return err
	}
	if w.held {
		return sdk.Errorf(sdk.CodeInternal, "the state cannot be saved on its own while a write is held")
	}
	if err := c.createOwn(change.Table, stateColumns); err != nil {
		return fmt.Errorf("create %s for the task's state: %w", change.Table, err)
	}
	w.rows = w.rows[:0]
	_, err = w.write(sdk.WriteOptions{State: &change})
	return err
}

// createOwn creates only what is absent, as even IF NOT EXISTS takes the privilege.
func (s *session) createOwn(name sdk.TableName, columns string) error {
	if _, err := s.query("SELECT 1 FROM " + quoteTable(name) + " LIMIT 0"); !isAbsent(err) {
		return err
	}
	return s.createTable(name, columns+" ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4 COLLATE "+s.exactCollation())
}

// createTable also creates the database, if that turns out to be absent.
func (s *session) createTable(name sdk.TableName, body string) error {
	create := "CREATE TABLE IF NOT EXISTS " + quoteTable(name) + body
	if err := s.exec(create); errorNumber(err) != errNoDatabase {
		return err
	}
	if err := s.exec("CREATE DATABASE IF NOT EXISTS " + quoteName(name.Schema)); err != nil {
		return err
	}
	return s.exec(create)
}

// saveState works within the open transaction.
func (w *writer) saveState(change *sdk.StateChange) error {
	table, task := quoteTable(change.Table), quoteText(change.Task)
	var statements []string
	for _, e := range change.Remove {
		statements = append(statements, fmt.Sprintf("DELETE FROM %s WHERE task_id = %s AND resumer_type = %s AND position_key = %s",
			table, task, quoteText(e.Type), quoteText(e.Key)))
	}
	for _, e := range change.Put {
		// A table that ape-dts made ignores letter case, so the key goes with its data.
		statements = append(statements, fmt.Sprintf("INSERT INTO %s (task_id, resumer_type, position_key, position_data) VALUES (%s, %s, %s, %s) "+
			"ON DUPLICATE KEY UPDATE position_key = VALUES(position_key), position_data = VALUES(position_data)",
			table, task, quoteText(e.Type), quoteText(e.Key), quoteText(e.Data)))
	}
	for _, sql := range statements {
		if _, err := w.run([]byte(sql)); err != nil {
			return fmt.Errorf("save the task's state in %s: %w", change.Table, err)
		}
	}
	return nil
}

func (c *connector) TryLock(_ context.Context, names []string) (bool, error) {
	// These end a session whose client vanishes in mid-statement. For an idle one the server has
	// only wait_timeout, which would end a living one too.
	if err := c.exec("SET net_read_timeout = 30, net_write_timeout = 30"); err != nil {
		return false, err
	}
	for _, name := range names {
		// A lock's name has at most 64 characters, and ignores letter case.
		sum := sha256.Sum256([]byte(name))
		got, err := c.queryRow(fmt.Sprintf("SELECT GET_LOCK('caisson_%x', 0)", sum[:24]))
		if err != nil || got.number(0) != 1 {
			return false, err
		}
	}
	return true, nil
}
