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

// stream reads pgoutput. pglogrepl parses the rare messages, and rows are parsed in place.
type stream struct {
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
	ended          bool
	// silent counts the waits since the server last spoke.
	silent int
	// events wait for the rows before them to be handed over. onEvents then brings the memo up to date.
	events   []sdk.Event
	onEvents func()
	row      sdk.Row
	cells    []sdk.Cell
}

func (s *stream) start(publications string) error {
	// This grammar has no E'' strings.
	err := s.send(fmt.Sprintf("START_REPLICATION SLOT %s LOGICAL %s (proto_version '1', publication_names %s)", slotName(s.spec), s.at, plainLiteral(publications)))
	for err == nil {
		kind, body, receiveErr := s.receive()
		switch err = receiveErr; kind {
		case 'W':
			return nil
		case 'E':
			if err = decodeError(body); stateOf(err) == "55006" {
				return &sdk.Error{Code: sdk.CodeConflict, Retry: sdk.RetrySafe, Message: err.Error()}
			}
		}
	}
	return err
}

// report sends a standby status update. With ask, the server answers with how far it has read.
func (s *stream) report(ask bool) error {
	status := []byte{'r'}
	for _, word := range []uint64{uint64(max(s.at, s.acked)), uint64(s.acked), uint64(s.acked), uint64(time.Now().UnixMicro() - epoch)} {
		status = be.AppendUint64(status, word)
	}
	s.queue('d', string(append(status, byte(rank(!ask)))))
	return s.flush()
}

func (c *connector) NextChanges(_ context.Context, out *sdk.BatchWriter, wait time.Duration) (sdk.ChangeProgress, error) {
	s := c.stream
	if s == nil {
		return sdk.ChangeProgress{}, errNoStream
	}
	if err := s.read(out, wait); err != nil {
		return sdk.ChangeProgress{}, err
	}
	progress := sdk.ChangeProgress{Open: s.commit != 0 && s.sent, Ended: s.ended && len(s.events) == 0}
	if out.Len() == 0 && len(s.events) > 0 {
		// An event outside any transaction has no place of its own, and takes the last one's.
		progress.Events, progress.Open, s.sent, s.events = s.events, s.commit != 0, true, nil
		if s.onEvents != nil {
			s.onEvents()
		}
		s.memoStale, s.onEvents = true, nil
	}
	var at time.Time
	if s.time != 0 {
		at = time.UnixMicro(s.time + epoch)
		progress.Time = at.UnixMilli()
	}
	progress.Position = position(s.at, at, s.server)
	if s.memoStale {
		progress.Memo, s.memoStale = s.memo.encode(), false
	}
	return progress, nil
}

func (s *stream) read(out *sdk.BatchWriter, wait time.Duration) error {
	from, wasOpen, started := s.at, s.commit != 0 && s.sent, time.Now()
	rows, bytes := out.Room()
	if err := s.startAudit(); err != nil {
		return err
	}
	for messages := 0; len(s.events) == 0 && !s.ended && !out.Full() && messages < maxMessages; messages++ {
		if s.commit == 0 {
			// Stopping early makes it likely that a batch ends between transactions.
			if rowsLeft, bytesLeft := out.Room(); wasOpen || rowsLeft < rows/4 || bytesLeft < bytes/4 || messages%1024 < 3 && time.Since(started) > wait+batchTime {
				break
			}
			if s.from == s.to {
				if more, err := s.await(out.Len() == 0 && s.at == from, wait); !more || err != nil {
					return cmp.Or(err, s.finishAudit())
				}
			}
		}
		if err := s.next(out); err != nil {
			return err
		}
	}
	return s.finishAudit()
}

// await reports whether a message is coming. It waits only if there is nothing to hand over.
func (s *stream) await(idle bool, wait time.Duration) (bool, error) {
	conn, _ := s.conn.(sdk.Conn)
	if ready, err := conn.Ready(0); ready || err != nil || !idle {
		return ready, err
	}
	if ready, err := conn.Ready(wait); ready || err != nil {
		return ready, err
	}
	if s.silent++; time.Duration(s.silent)*wait > time.Minute {
		return false, sdk.Errorf(sdk.CodeConnection, "the server has not answered for a minute")
	}
	return false, s.report(true)
}

func (s *stream) next(out *sdk.BatchWriter) error {
	const logHeader = 25
	kind, body, err := s.receive()
	switch s.silent = 0; {
	case err != nil:
		return err
	case kind == 'E':
		return decodeError(body)
	case kind == 'N' || kind == 'S':
		return nil
	case kind != 'd' || len(body) == 0:
		return sdk.Errorf(sdk.CodeConnection, "the server ended the stream, as it does when it shuts down")
	case body[0] == 'k' && len(body) == 18:
		if s.commit == 0 {
			s.at = max(s.at, pglogrepl.LSN(be.Uint64(body[1:])))
		}
		if body[17] != 0 {
			return s.report(false)
		}
		return nil
	case body[0] != 'w' || len(body) <= logHeader:
		return unreadable("message")
	}
	return s.decode(out, body[logHeader:])
}

func unreadable(what string) error {
	return sdk.Errorf(sdk.CodeUnsupported, "the server's stream has a %s that this connector cannot read", what)
}

func (s *stream) decode(out *sdk.BatchWriter, message []byte) error {
	switch kind := message[0]; {
	case kind == 'B' && len(message) == 21:
		if at := int64(be.Uint64(message[9:])); at >= s.until {
			s.ended = true
		} else {
			s.commit, s.skipping, s.sent = pglogrepl.LSN(be.Uint64(message[1:])), at < s.since, false
		}
	case kind == 'C' && len(message) == 26:
		s.commit, s.at, s.time = 0, pglogrepl.LSN(be.Uint64(message[10:])), int64(be.Uint64(message[18:]))
	case kind == 'O' || kind == 'Y': // the origin and the types' names do not matter
	case kind == 'R' || kind == 'T':
		return s.decodeRare(message)
	case (kind == 'I' || kind == 'U' || kind == 'D') && len(message) > 5 && s.commit != 0:
		return s.decodeRow(out, message)
	default:
		return unreadable(fmt.Sprintf("message of the type %q", kind))
	}
	return nil
}
