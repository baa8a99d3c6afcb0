package binlog

import (
	"bytes"
	"errors"
)

// Kind is what an event means to a follower.
type Kind uint8

// The kinds of event.
const (
	KindNone      Kind = iota // changes nothing
	KindBegin                 // see [Reader.Transaction]
	KindCommit                // also of an XA transaction in one phase
	KindRollback              // of a transaction that is in the log all the same
	KindPrepare               // of an XA transaction
	KindStatement             // see [Event.Query]
	KindLoad                  // LOAD DATA, logged as a statement
	KindTableMap              // see [Event.TableMap]
	KindRows                  // see [Event.Rows]
	KindIncident              // the server admits that changes are missing
	KindUnknown
)

// Event is one entry of the log.
type Event struct {
	Kind  Kind
	Query Query
	code  byte
	body  []byte
}

// Type is the server's number for the event's type.
func (e *Event) Type() int { return int(e.code) }

// Transaction describes a transaction, or a statement that stands alone.
type Transaction struct {
	Start Place
	GTID  GTID
	// Micros is when it was committed. MariaDB gives the second in which its last statement began.
	Micros int64
	// Void is set for MariaDB's notice that an ALTER has begun, or has been given up.
	Void bool
	// XA is set for the first phase of an XA transaction, from before its first row.
	XA bool
}

// errInside means that a dump did not start between two transactions.
var errInside = errors.New("it belongs to a transaction that began earlier")

func (r *Reader) interpret(e *Event, raw []byte, start Place) error {
	in := input{rest: e.body}
	switch e.code {
	case typeGTID, typeAnonymous, typeTaggedGTID, typeMariaGTID:
		if r.Open {
			return errors.New("the transaction before it has no end")
		}
		e.Kind, r.Open, r.grouped = KindBegin, true, false
		r.Transaction = Transaction{Start: start, Micros: int64(le.Uint32(raw)) * 1e6}
		r.begin(e.code, le.Uint32(raw[5:]), &in)
		return in.err()
	case typeRotate:
		next := Place{Offset: in.fixed(8), File: string(in.rest)}
		if next.File != r.At.File {
			r.Created = 0
		}
		r.At = next
		return in.err()
	case typePreviousGTIDs, typeMariaGTIDs:
		if r.Executed == nil {
			r.Executed = &GTIDSet{}
		}
		r.Executed.addListed(e.code == typeMariaGTIDs, &in)
		return in.err()
	case typeFormat, typeStop, typeHeartbeat, typeHeartbeatV2, typeCheckpoint, typeEncryption,
		typeIntVar, typeRand, typeUserVar, typeRowsQuery, typeAnnotate, typeContext, typeViewChange,
		typeBeginLoad, typeAppendBlock, typeDeleteFile:
		return nil
	case typeIncident:
		e.Kind = KindIncident
		if r.Open && !r.grouped {
			r.end()
		}
		return nil
	case typePayload:
		return r.openPayload(e.body)
	case typeQuery, typeQueryDeflated:
		return r.statement(e, le.Uint32(raw))
	case typeXID:
		e.Kind = KindCommit
	case typePrepare:
		if e.Kind = KindPrepare; in.fixed(1) != 0 {
			e.Kind = KindCommit
		}
	case typeExecuteLoad:
		e.Kind = KindLoad
	case typeTableMap:
		e.Kind = KindTableMap
	case typeWrite, typeUpdate, typeDelete, typeWriteV1, typeUpdateV1, typeDeleteV1, typePartialUpdate,
		typeWriteDeflated, typeUpdateDeflated, typeDeleteDeflated:
		e.Kind = KindRows
	default:
		if le.Uint16(raw[17:])&flagIgnorable == 0 {
			e.Kind = KindUnknown
		}
		return nil
	}
	if !r.Open {
		return errInside
	}
	if e.Kind == KindCommit || e.Kind == KindPrepare {
		r.end()
	}
	return nil
}

func (r *Reader) begin(code byte, server uint32, in *input) {
	t := &r.Transaction
	switch code {
	case typeMariaGTID:
		const standalone, hasCommitID, isXA, alterStarts, alterFails = 1, 2, 64 | 128, 2, 8
		t.GTID = GTID{maria: true, number: in.fixed(8), domain: uint32(in.fixed(4)), server: server}
		flags := in.fixed(1)
		if flags&hasCommitID != 0 {
			in.take(8)
		}
		if t.XA = flags&isXA != 0; t.XA {
			in.take(4)
			in.take(in.fixed(1) + in.fixed(1))
		}
		r.grouped, t.Void = flags&standalone == 0, len(in.rest) > 0 && in.rest[0]&(alterStarts|alterFails) != 0
	case typeTaggedGTID:
		in.varying() // the version,
		in.varying() // the size,
		in.varying() // and the last field that must be understood
		for field := uint64(0); field < 6 && !in.short; {
			switch field = in.varying(); field {
			case 1:
				for i := range t.GTID.origin.uuid {
					t.GTID.origin.uuid[i] = byte(in.varying())
				}
			case 2:
				t.GTID.number = in.varying() >> 1
			case 3:
				t.GTID.origin.tag = string(in.take(in.varying()))
			case 6:
				t.Micros = int64(in.varying())
			default:
				in.varying()
			}
		}
	default:
		const clockLen, timeLen = 17, 7
		in.take(1)
		copy(t.GTID.origin.uuid[:], in.take(16))
		t.GTID.number = in.fixed(8)
		if len(in.rest) >= clockLen+timeLen {
			in.take(clockLen)
			if micros := int64(in.fixed(timeLen) &^ (1 << 55)); micros != 0 {
				t.Micros = micros
			}
		}
	}
}

func (r *Reader) end() { r.Open, r.unsettled = false, true }

// Settle adds the transaction that has just ended to Executed. Reading on does so too.
func (r *Reader) Settle() {
	ended := r.unsettled
	switch r.unsettled = false; {
	case !ended:
	case r.Transaction.GTID.number == 0: // no set can say that it was applied
		r.Executed = nil
	case r.Executed != nil:
		r.Executed.add(r.Transaction.GTID)
	}
}

func (r *Reader) statement(e *Event, seconds uint32) (err error) {
	in := input{rest: e.body}
	in.take(8)
	schemaLen := in.fixed(1)
	q := &e.Query
	q.Failed, q.Seconds = in.fixed(2) != 0, seconds
	q.settings = in.take(in.fixed(2))
	q.Schema = in.take(schemaLen)
	in.take(1)
	if q.Text = in.rest; e.code == typeQueryDeflated {
		q.Text, err = Inflate(in.rest)
	}
	switch {
	case in.short || err != nil:
		return ErrMalformed
	case !r.Open:
		return errInside
	case string(q.Text) == "BEGIN":
		r.grouped = true
	case string(q.Text) == "COMMIT":
		e.Kind = KindCommit
		r.end()
	case string(q.Text) == "ROLLBACK":
		e.Kind = KindRollback
		r.end()
	default:
		e.Kind = KindStatement
		if bytes.HasPrefix(q.Text, []byte("XA START ")) {
			r.grouped, r.Transaction.XA = true, true
		}
		// CREATE TABLE ... SELECT opens its own transaction.
		r.grouped = r.grouped || bytes.HasPrefix(q.Text, []byte("CREATE TABLE ")) && bytes.HasSuffix(q.Text, []byte(" START TRANSACTION"))
		if !r.grouped {
			r.end()
		}
	}
	return nil
}

// Query is a statement as its session sent it.
type Query struct {
	Schema, Text []byte
	Seconds      uint32
	// Failed is set if it ended in an error, after it had changed something.
	Failed   bool
	settings []byte
}

// Settings are those of a statement's session.
type Settings struct {
	Mode uint64
	// Client and Server are the numbers of collations.
	Client, Server int
	// Zone is the time zone, if the statement used it.
	Zone   string
	Micros int
}

// Settings reads as far as it knows the lengths. What it needs comes first.
func (q *Query) Settings() (s Settings) {
	for in := (input{rest: q.settings}); len(in.rest) > 0; {
		switch in.fixed(1) {
		case 0, 3, 10:
			in.take(4)
		case 1:
			s.Mode = in.fixed(8)
		case 4:
			s.Client, _, s.Server = int(in.fixed(2)), in.fixed(2), int(in.fixed(2))
		case 5:
			s.Zone = string(in.take(in.fixed(1)))
		case 6:
			in.take(in.fixed(1))
		case 7, 8:
			in.take(2)
		case 9:
			in.take(8)
		case 11:
			in.take(in.fixed(1))
			in.take(in.fixed(1))
		case 12:
			const tooMany = 254
			for n := in.fixed(1); n > 0 && n != tooMany; n-- {
				_, in.rest, _ = bytes.Cut(in.rest, []byte{0})
			}
		case 13, 128:
			s.Micros = int(in.fixed(3))
		default:
			return s
		}
	}
	return s
}
