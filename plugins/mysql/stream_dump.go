package mysql

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/caisson-dts/caisson/plugins/mysql/internal/binlog"
	"github.com/caisson-dts/caisson/plugins/mysql/internal/wire"
	"github.com/caisson-dts/caisson/sdk"
)

// dumpSettings ask for a heartbeat each second and for MariaDB's own events, and let a slow
// target keep the server waiting.
const dumpSettings = "SET @master_binlog_checksum = 'NONE', @source_binlog_checksum = 'NONE', " +
	"@master_heartbeat_period = 1000000000, @source_heartbeat_period = 1000000000, " +
	"@mariadb_slave_capability = 4, net_write_timeout = 31536000"

// dump is a connection that only reads the log.
type dump struct {
	*binlog.Reader
	conn    *wire.Conn
	control *connector
}

// openDump reads from a place between two transactions. With no replica id, it ends with the log.
func (c *connector) openDump(ctx context.Context, from binlog.Place, replica uint32) (*dump, error) {
	s, err := connect(ctx, c.cfg)
	if err != nil {
		return nil, err
	}
	start := from
	if start.Offset > math.MaxUint32 { // more than the request can say
		start.Offset = binlog.FirstOffset
	}
	d := &dump{Reader: binlog.NewReader(s.conn, start), conn: s.conn, control: c}
	if err = s.exec(dumpSettings); err == nil && s.identity() != c.identity() {
		err = sdk.Errorf(sdk.CodeConnection, "two connections to the source reached different servers; give the address of one server")
	}
	if err == nil {
		err = classify(s.conn.Dump(start.File, uint32(start.Offset), replica))
	}
	for err == nil && (d.Created == 0 || d.At.Before(from)) {
		_, err = d.next()
	}
	if err != nil {
		d.close()
		return nil, err
	}
	return d, nil
}

func (d *dump) close() { _ = d.conn.Close() }

// next gives each error its code, but for [io.EOF].
func (d *dump) next() (*binlog.Event, error) {
	event, err := d.Next()
	if err == nil {
		return event, nil
	}
	const errReadingLog, errSameReplica = 1236, 4052
	server, refused := errors.AsType[*wire.ServerError](err)
	_, broken := errors.AsType[*wire.BrokenError](err)
	switch {
	case refused && (server.Number == errSameReplica || server.Number == errReadingLog && strings.Contains(server.Message, "same server_uuid")):
		return nil, sdk.Errorf(sdk.CodeConflict, "another replica of the source has this server_id; give each task its own")
	case refused && server.Number == errReadingLog:
		return nil, logLost("the source cannot give its binlog from %s: %v", d.At, server)
	case refused, broken:
		return nil, fmt.Errorf("read the binlog: %w", d.control.needsGrant(classify(err), "REPLICATION SLAVE ON *.*"))
	case errors.Is(err, io.EOF):
		return nil, err
	}
	return nil, sdk.Errorf(sdk.CodeData, "read the binlog: %v", err)
}

// scan visits events up to a place, or until visit reports that it is done. A dump ends before what
// is logged and not yet on disk, so under sync_binlog it may take several to reach the head.
func (d *dump) scan(ctx context.Context, to binlog.Place, visit func(*binlog.Event) (done bool, err error)) (bool, error) {
	for reopened := 0; d.Open || d.At.Before(to); {
		event, err := d.next()
		if errors.Is(err, io.EOF) && !d.Open && reopened < mostReopenings {
			if reopened++; d.reopen(ctx) == nil {
				continue
			}
		}
		if err != nil {
			return false, cutShort(err)
		}
		if done, err := visit(event); done || err != nil {
			return done, err
		}
	}
	return false, nil
}

const mostReopenings = 100

func (d *dump) reopen(ctx context.Context) error {
	if err := d.control.exec("DO SLEEP(0.02)"); err != nil {
		return err
	}
	again, err := d.control.openDump(ctx, d.At, 0)
	if err == nil {
		d.close()
		again.Executed, again.Transaction, again.Skim = d.Executed, d.Transaction, d.Skim
		*d = *again
	}
	return err
}

// cutShort is for a dump that had more to come.
func cutShort(err error) error {
	if errors.Is(err, io.EOF) {
		return &sdk.Error{Code: sdk.CodeConnection, Retry: sdk.RetrySafe, Message: "the source ended the dump of its binlog"}
	}
	return err
}

// copyAgain is the way forward from a gap in the changes.
const copyAgain = "copy the tables again under a new task_id"

func logLost(format string, args ...any) error {
	return sdk.Errorf(sdk.CodeNotFound, format+"; changes would be missed, so "+copyAgain, args...)
}

// listLogs returns the end of each file, oldest first.
func (s *session) listLogs() ([]binlog.Place, error) {
	rows, err := s.query("SHOW BINARY LOGS")
	if err != nil {
		return nil, s.needsGrant(err, "REPLICATION CLIENT ON *.*")
	}
	ends := make([]binlog.Place, len(rows))
	for i, row := range rows {
		ends[i] = binlog.Place{File: row.text(0), Offset: uint64(row.number(1))}
	}
	return ends, nil
}

// openFile dumps a file from its start, and reads the list of the transactions before it.
func (c *connector) openFile(ctx context.Context, file string) (*dump, error) {
	d, err := c.openDump(ctx, binlog.Place{File: file, Offset: binlog.FirstOffset}, 0)
	for err == nil && d.Executed == nil {
		if _, err = d.next(); err != nil {
			d.close()
		}
	}
	return d, cutShort(err)
}

// stamp notes when a position's file was begun, which also proves that the account may read it.
func (c *connector) stamp(ctx context.Context, p position) (position, error) {
	d, err := c.openDump(ctx, binlog.Place{File: p.File, Offset: binlog.FirstOffset}, 0)
	if err != nil {
		return p, cutShort(err)
	}
	d.close()
	p.Created = d.Created
	return p, nil
}
