package mysql

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

// PrepareStream makes nothing: the binlog is there already.
func (c *connector) PrepareStream(ctx context.Context, stream sdk.Stream) (sdk.StreamStart, error) {
	if stream.Options["install_ddl_trigger"] != "" {
		return sdk.StreamStart{}, sdk.Errorf(sdk.CodeConfig, "the binlog has the DDL already, so there is no trigger to install; run the task as it is")
	}
	f, fromNow, err := c.newFollower(ctx, stream)
	if err != nil {
		return sdk.StreamStart{}, err
	}
	if err := c.checkRelaying(); err != nil {
		return sdk.StreamStart{}, err
	}
	if err := f.warnOfCascades(); err != nil {
		return sdk.StreamStart{}, err
	}
	return sdk.StreamStart{Position: f.start.public(), FromNow: fromNow, Memo: f.history.memo()}, nil
}

func (c *connector) StartStream(ctx context.Context, stream sdk.Stream) error {
	f, _, err := c.newFollower(ctx, stream)
	if err == nil {
		err = f.open(ctx)
	}
	if err == nil {
		c.follower.close()
		c.follower = f
	}
	return err
}

// Acknowledge has nothing to do: the server purges its log by age, and the dump has no timeout.
func (c *connector) Acknowledge(context.Context, sdk.Position) error { return nil }

func (c *connector) TendStream(_ context.Context, req sdk.TendRequest) (sdk.StreamHead, error) {
	o, err := c.parseOptions(req.Stream)
	if err != nil {
		return sdk.StreamHead{}, err
	}
	head, err := c.readHead()
	if err == nil {
		err = c.checkLogging(head, req.Stream)
	}
	if err == nil && req.Beat && o.heartbeat.Name != "" {
		err = c.beat(o, head, req.Stream.From)
	}
	head.Replica = strconv.FormatUint(uint64(o.replica), 10)
	return sdk.StreamHead{Position: head.public(), Time: head.micros / 1000}, err
}

func (s *session) checkLogging(head logHead, stream sdk.Stream) error {
	set := "run on the source: SET " + s.dialect("PERSIST ", "GLOBAL ")
	switch {
	case head.format != "ROW":
		return sdk.Errorf(sdk.CodeUnsupported, "the source has binlog_format=%s; %sbinlog_format = 'ROW'", head.format, set)
	case head.images != "FULL":
		return sdk.Errorf(sdk.CodeUnsupported, "the source has binlog_row_image=%s; %sbinlog_row_image = 'FULL'", head.images, set)
	case head.only == "" && head.ignored == "":
		return nil
	}
	for _, t := range stream.Tables {
		listed := func(list string) bool {
			return slices.Contains(strings.Split(s.fold(list), ","), s.fold(t.Table.Schema))
		}
		if head.only != "" && !listed(head.only) || head.only == "" && listed(head.ignored) {
			return sdk.Errorf(sdk.CodeUnsupported, "the source leaves %s out of its binlog; restart it without binlog_do_db and binlog_ignore_db", t.Table)
		}
	}
	return nil
}

// checkRelaying refuses a replica that does not log what it applies.
func (s *session) checkRelaying() error {
	row, err := s.queryRow("SHOW GLOBAL VARIABLES WHERE Variable_name IN ('log_replica_updates', 'log_slave_updates')")
	if err != nil || row.text(1) != "OFF" {
		return err
	}
	name := row.text(0)
	row, err = s.queryRow(s.dialect("SHOW REPLICA STATUS", "SHOW GLOBAL STATUS WHERE Variable_name = 'Slaves_running' AND Value <> '0'"))
	if err != nil || row.null(0) {
		return err
	}
	return sdk.Errorf(sdk.CodeUnsupported, "the source is a replica that does not log what it applies; restart it with %s=ON, or follow its primary", name)
}

// DropStream removes the task's heartbeat, and the table with the last of them if Caisson made it.
func (c *connector) DropStream(_ context.Context, stream sdk.Stream) error {
	o, err := c.parseOptions(stream)
	if err != nil || o.heartbeat.Name == "" {
		return err
	}
	t, err := c.loadTable(o.heartbeat)
	if errorCode(err) == sdk.CodeNotFound {
		return nil
	}
	name := quoteTable(o.heartbeat)
	if err == nil {
		err = c.exec(fmt.Sprintf("DELETE FROM %s WHERE server_id = %d", name, o.replica))
	}
	if err != nil || t.comment != heartbeatComment {
		return err
	}
	others, err := c.query("SELECT 1 FROM " + name + " LIMIT 1")
	if err != nil || len(others) > 0 {
		return err
	}
	return c.exec("DROP TABLE IF EXISTS " + name)
}
