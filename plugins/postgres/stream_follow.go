package postgres

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/jackc/pglogrepl"

	"github.com/caisson-dts/caisson/sdk"
)

const (
	// epoch is PostgreSQL's, in microseconds since 1970.
	epoch = 946_684_800_000_000
	// maxMessages ends a call that only passes over changes, and batchTime one that trickles.
	maxMessages = 500_000
	batchTime   = 100 * time.Millisecond
)

// follower reads pgoutput. pglogrepl parses the rare messages, and rows are parsed in place.
type follower struct {
	*wire
	// catalog is the ordinary connection.
	catalog *connector
	spec    sdk.Stream
	server  string
	// since and until are in the server's microseconds.
	since, until int64

	memo      memo
	memoStale bool
	tables    map[sdk.TableName]*sdk.StreamTable
	relations map[uint32]*logged
	last      *logged
	ddl       ddlReader
	audit     audit

	// at is the end of the last whole transaction, or a later place with nothing before it.
	at, acked pglogrepl.LSN
	time      int64
	// commit is the place of the open transaction's commit, or zero. skipping passes over all of it.
	commit         pglogrepl.LSN
	skipping, sent bool
	// flagged is set once a row of it has been sent, where sent counts events too.
	flagged bool
	ended   bool
	// silent counts the waits since the server last spoke.
	silent int
	// events wait for the rows before them to be handed over. onEvents then brings the memo up to date.
	events   []sdk.Event
	onEvents func()
	row      sdk.Row
	cells    []sdk.Cell
}

func (f *follower) start(publications string) error {
	// This grammar has no E'' strings.
	err := f.send(fmt.Sprintf("START_REPLICATION SLOT %s LOGICAL %s (proto_version '1', publication_names %s)", slotName(f.spec), f.at, plainLiteral(publications)))
	for err == nil {
		kind, body, receiveErr := f.receive()
		switch err = receiveErr; kind {
		case 'W':
			return nil
		case 'E':
			if err = decodeError(body); stateOf(err) == stateInUse {
				return &sdk.Error{Code: sdk.CodeConflict, Retry: sdk.RetrySafe, Message: err.Error()}
			}
		}
	}
	return err
}

// report sends a standby status update. With ask, the server answers with how far it has read.
func (f *follower) report(ask bool) error {
	status := []byte{'r'}
	for _, word := range []uint64{uint64(max(f.at, f.acked)), uint64(f.acked), uint64(f.acked), uint64(time.Now().UnixMicro() - epoch)} {
		status = be.AppendUint64(status, word)
	}
	f.queue('d', string(append(status, byte(rank(!ask)))))
	return f.flush()
}

func (c *connector) NextChanges(_ context.Context, out *sdk.BatchWriter, wait time.Duration) (sdk.ChangeProgress, error) {
	f := c.follower
	if f == nil {
		return sdk.ChangeProgress{}, errNoStream
	}
	if err := f.read(out, wait); err != nil {
		return sdk.ChangeProgress{}, err
	}
	progress := sdk.ChangeProgress{Open: f.commit != 0 && f.sent, Ended: f.ended && len(f.events) == 0}
	if out.Len() == 0 && len(f.events) > 0 {
		// An event outside any transaction has no place of its own, and takes the last one's.
		progress.Events, progress.Open, f.sent, f.events = f.events, f.commit != 0, true, nil
		if f.onEvents != nil {
			f.onEvents()
		}
		f.memoStale, f.onEvents = true, nil
	}
	var at time.Time
	if f.time != 0 {
		at = time.UnixMicro(f.time + epoch)
		progress.Time = at.UnixMilli()
	}
	progress.Position = positionAt(f.at, at, f.server)
	if f.memoStale {
		progress.Memo, f.memoStale = f.memo.encode(), false
	}
	return progress, nil
}

func (f *follower) read(out *sdk.BatchWriter, wait time.Duration) error {
	from, wasOpen, started := f.at, f.commit != 0 && f.sent, time.Now()
	rows, bytes := out.Room()
	if err := f.startAudit(); err != nil {
		return err
	}
	for messages := 0; len(f.events) == 0 && !f.ended && !out.Full() && messages < maxMessages; messages++ {
		if f.commit == 0 {
			// Stopping early makes it likely that a batch ends between transactions.
			if rowsLeft, bytesLeft := out.Room(); wasOpen || rowsLeft < rows/4 || bytesLeft < bytes/4 || messages%1024 < 3 && time.Since(started) > wait+batchTime {
				break
			}
			if f.from == f.to {
				if more, err := f.await(out.Len() == 0 && f.at == from, wait); !more || err != nil {
					return cmp.Or(err, f.finishAudit())
				}
			}
		}
		if err := f.step(out); err != nil {
			return err
		}
	}
	return f.finishAudit()
}

// await reports whether a message is coming. It waits only if there is nothing to hand over.
func (f *follower) await(idle bool, wait time.Duration) (bool, error) {
	conn, _ := f.conn.(sdk.Conn)
	if ready, err := conn.Ready(0); ready || err != nil || !idle {
		return ready, err
	}
	if ready, err := conn.Ready(wait); ready || err != nil {
		return ready, err
	}
	if f.silent++; time.Duration(f.silent)*wait > time.Minute {
		return false, sdk.Errorf(sdk.CodeConnection, "the server has not answered for a minute")
	}
	return false, f.report(true)
}

func (f *follower) step(out *sdk.BatchWriter) error {
	const logHeader = 25
	kind, body, err := f.receive()
	switch f.silent = 0; {
	case err != nil:
		return err
	case kind == 'E':
		return decodeError(body)
	case kind == 'N' || kind == 'S':
		return nil
	case kind != 'd' || len(body) == 0:
		return sdk.Errorf(sdk.CodeConnection, "the server ended the stream, as it does when it shuts down")
	case body[0] == 'k' && len(body) == 18:
		if f.commit == 0 {
			f.at = max(f.at, pglogrepl.LSN(be.Uint64(body[1:])))
		}
		if body[17] != 0 {
			return f.report(false)
		}
		return nil
	case body[0] != 'w' || len(body) <= logHeader:
		return unreadable("message")
	}
	return f.decode(out, body[logHeader:])
}

func (f *follower) decode(out *sdk.BatchWriter, message []byte) error {
	switch kind := message[0]; {
	case kind == 'B' && len(message) == 21:
		if at := int64(be.Uint64(message[9:])); at >= f.until {
			f.ended = true
		} else {
			f.commit, f.skipping, f.sent, f.flagged = pglogrepl.LSN(be.Uint64(message[1:])), at < f.since, false, false
		}
	case kind == 'C' && len(message) == 26:
		f.commit, f.at, f.time = 0, pglogrepl.LSN(be.Uint64(message[10:])), int64(be.Uint64(message[18:]))
	case kind == 'O' || kind == 'Y': // the origin and the types' names do not matter
	case kind == 'R' || kind == 'T':
		return f.decodeRare(message)
	case (kind == 'I' || kind == 'U' || kind == 'D') && len(message) > 5 && f.commit != 0:
		return f.decodeRow(out, message)
	default:
		return unreadable(fmt.Sprintf("message of the type %q", kind))
	}
	return nil
}
