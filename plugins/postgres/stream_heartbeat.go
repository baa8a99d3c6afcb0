package postgres

import (
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

func (c *connector) createHeartbeat(name sdk.TableName) error {
	if name.Name == "" {
		return nil
	}
	return c.createOwn(name, `slot_name varchar(64) PRIMARY KEY, update_timestamp timestamp DEFAULT now(),
		received_lsn varchar(64), received_timestamp varchar(64), flushed_lsn varchar(64), flushed_timestamp varchar(64)`)
}

func (c *connector) beat(s sdk.Stream) error {
	at, _, _ := parsePosition(s.From)
	lsn, time := quoteText(at.LSN), "nullif("+quoteText(at.Timestamp)+", '')::timestamp"
	return c.exec("INSERT INTO " + quoteTable(ownTable(s, "heartbeat_tb")) + " (slot_name, update_timestamp, received_lsn, received_timestamp, flushed_lsn, flushed_timestamp) VALUES (" +
		strings.Join([]string{quoteText(slotName(s)), "now()", lsn, time, lsn, time}, ", ") + `) ON CONFLICT (slot_name) DO UPDATE SET update_timestamp = now(),
		received_lsn = excluded.received_lsn, received_timestamp = excluded.received_timestamp, flushed_lsn = excluded.flushed_lsn, flushed_timestamp = excluded.flushed_timestamp`)
}
