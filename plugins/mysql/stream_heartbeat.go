package mysql

import (
	"fmt"

	"github.com/caisson-dts/caisson/sdk"
)

const (
	heartbeatComment = "made by caisson"
	heartbeatColumns = "server_id int unsigned PRIMARY KEY, update_timestamp datetime(6), " +
		"received_binlog_filename varchar(255), received_next_event_position bigint unsigned, received_timestamp varchar(255), " +
		"flushed_binlog_filename varchar(255), flushed_next_event_position bigint unsigned, flushed_timestamp varchar(255)"
)

// beat writes the task's row. This instance knows only the saved position, and gives it as both.
func (s *session) beat(o streamOptions, head logHead, saved sdk.Position) error {
	p, _ := parsePosition(saved.Text) // there may be none yet
	values := "update_timestamp = " + quoteText(head.Time)
	for _, prefix := range []string{"received", "flushed"} {
		values += fmt.Sprintf(", %[1]s_binlog_filename = %[2]s, %[1]s_next_event_position = %[3]d, %[1]s_timestamp = %[4]s",
			prefix, quoteText(p.File), p.Offset, quoteText(p.Time))
	}
	name := quoteTable(o.heartbeat)
	upsert := fmt.Sprintf("INSERT INTO %s SET server_id = %d, %s ON DUPLICATE KEY UPDATE %[3]s", name, o.replica, values)
	err := s.exec(upsert)
	if isAbsent(err) {
		if err = s.createTable(o.heartbeat, " ("+heartbeatColumns+") COMMENT "+quoteText(heartbeatComment)); err == nil {
			err = s.exec(upsert)
		}
	}
	if err != nil {
		return fmt.Errorf("write to heartbeat_tb: %w", s.needsGrant(err, "CREATE, SELECT, INSERT, UPDATE, DELETE, DROP ON "+name))
	}
	return nil
}
