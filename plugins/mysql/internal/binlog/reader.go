// Package binlog decodes the binary log of MySQL and MariaDB. It knows no SQL and no catalog.
//
// A [Reader] turns a dump into events and says where transactions begin and end. [TableMap] and
// [Rows] cut up row images, and the Append functions print values as the server would.
package binlog

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"strconv"
	"strings"

	"github.com/klauspost/compress/zstd"
)

const (
	headerLen   = 19
	checksumLen = 4
	// FirstOffset is where a file's first event lies.
	FirstOffset = 4

	flagArtificial = 0x20
	flagIgnorable  = 0x80
)

// The types of event.
const (
	typeQuery          = 2
	typeStop           = 3
	typeRotate         = 4
	typeIntVar         = 5
	typeAppendBlock    = 9
	typeDeleteFile     = 11
	typeRand           = 13
	typeUserVar        = 14
	typeFormat         = 15
	typeXID            = 16
	typeBeginLoad      = 17
	typeExecuteLoad    = 18
	typeTableMap       = 19
	typeWriteV1        = 23
	typeUpdateV1       = 24
	typeDeleteV1       = 25
	typeIncident       = 26
	typeHeartbeat      = 27
	typeRowsQuery      = 29
	typeWrite          = 30
	typeUpdate         = 31
	typeDelete         = 32
	typeGTID           = 33
	typeAnonymous      = 34
	typePreviousGTIDs  = 35
	typeContext        = 36
	typeViewChange     = 37
	typePrepare        = 38
	typePartialUpdate  = 39
	typePayload        = 40
	typeHeartbeatV2    = 41
	typeTaggedGTID     = 42
	typeAnnotate       = 160
	typeCheckpoint     = 161
	typeMariaGTID      = 162
	typeMariaGTIDs     = 163
	typeEncryption     = 164
	typeQueryDeflated  = 165
	typeWriteDeflated  = 166
	typeUpdateDeflated = 167
	typeDeleteDeflated = 168
)

// Place is a point in a server's log.
type Place struct {
	File   string
	Offset uint64
}

func (p Place) String() string { return p.File + ":" + strconv.FormatUint(p.Offset, 10) }

// Number is the file's place among the others. Its name will not do: 999999 comes before 1000000.
func (p Place) Number() uint64 {
	n, _ := strconv.ParseUint(p.File[strings.LastIndexByte(p.File, '.')+1:], 10, 64)
	return n
}

// Before reports whether p is earlier than q.
func (p Place) Before(q Place) bool {
	if p.File == q.File {
		return p.Offset < q.Offset
	}
	return p.Number() < q.Number()
}

// Source is a dump, which was asked for with no checksum on its first event.
type Source interface {
	// NextEvent returns nil at the end.
	NextEvent() ([]byte, error)
}

// Reader follows a dump that starts between two transactions.
type Reader struct {
	// At is the end of the last event, and Created is when its file was begun, in seconds.
	At      Place
	Created uint32
	// Open is set inside a transaction, and Transaction describes the last one begun.
	Open        bool
	Transaction Transaction
	// Executed holds the transactions that are settled. It is nil while they are not known.
	Executed *GTIDSet

	// Skim trusts rows events without their checksums, for a caller that reads none.
	Skim bool

	source   Source
	checksum bool
	// grouped is set if the transaction runs up to a commit, and is not just one statement.
	grouped, unsettled bool
	event              Event

	unzip     *zstd.Decoder
	inPayload bool
	inner     bytes.Buffer
}

// NewReader reads a dump that starts at a place.
func NewReader(source Source, at Place) *Reader { return &Reader{source: source, At: at} }

// Next returns the next event, valid until the next call, or [io.EOF].
func (r *Reader) Next() (*Event, error) {
	r.Settle()
	start := r.At
	raw, err := r.read()
	if err != nil {
		return nil, err
	}
	r.event = Event{code: raw[4], body: raw[headerLen:]}
	if err := r.interpret(&r.event, raw, start); err != nil {
		return nil, fmt.Errorf("event of type %d at %s: %w", raw[4], start, err)
	}
	return &r.event, nil
}

// read returns an event without its checksum, and moves At past it.
func (r *Reader) read() ([]byte, error) {
	if r.inPayload {
		if raw, err := r.readInner(); raw != nil || err != nil {
			return raw, err
		}
	}
	raw, err := r.source.NextEvent()
	switch {
	case err != nil:
		return nil, err
	case raw == nil:
		return nil, io.EOF
	case len(raw) < headerLen || uint64(le.Uint32(raw[9:])) != uint64(len(raw)):
		return nil, fmt.Errorf("after %s: %w", r.At, ErrMalformed)
	}
	code, size, end := raw[4], uint64(len(raw)), le.Uint32(raw[13:])
	if code == typeHeartbeat || code == typeHeartbeatV2 {
		return raw, nil
	}
	if code == typeFormat && len(raw) > headerLen+checksumLen {
		r.checksum, r.Created = raw[len(raw)-checksumLen-1] == 1, le.Uint32(raw)
	} else if r.checksum {
		n := len(raw) - checksumLen
		trusted := code == typeEncryption || r.Skim && (code >= typeWriteV1 && code <= typeDeleteV1 || code >= typeWrite && code <= typeDelete)
		if n < headerLen || !trusted && crc32.ChecksumIEEE(raw[:n]) != le.Uint32(raw[n:]) {
			return nil, fmt.Errorf("after %s: %w: its checksum is wrong", r.At, ErrMalformed)
		}
		raw = raw[:n]
	}
	switch {
	case le.Uint16(raw[17:])&flagArtificial != 0, end == 0 && (code == typeFormat || code == typeEncryption):
		// It is sent out of its place.
	case end == 0:
		r.At.Offset += size
	default: // end has 32 bits, and a file can outgrow them
		r.At.Offset += uint64(end - uint32(r.At.Offset))
	}
	return raw, nil
}

// openPayload starts on a compressed transaction, which is unpacked an event at a time.
func (r *Reader) openPayload(body []byte) (err error) {
	const fieldEnd, fieldMethod, methodZstd = 0, 2, 0
	in := input{rest: body}
	for field := in.packed(); field != fieldEnd; field = in.packed() {
		value := input{rest: in.take(in.packed())}
		if field == fieldMethod && value.packed() != methodZstd {
			return errors.New("the transaction is compressed by an unknown method")
		}
	}
	if in.short || r.inPayload {
		return ErrMalformed
	}
	if r.unzip == nil { // a concurrency of one starts no goroutine
		if r.unzip, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(128<<20)); err != nil {
			return err
		}
	}
	r.inPayload = true
	return r.unzip.Reset(bytes.NewReader(in.rest))
}

// readInner returns nil at the end of the payload.
func (r *Reader) readInner() ([]byte, error) {
	r.inner.Reset()
	n, err := io.CopyN(&r.inner, r.unzip, headerLen)
	if n == 0 && errors.Is(err, io.EOF) {
		r.inPayload = false
		return nil, nil
	}
	if err == nil {
		_, err = io.CopyN(&r.inner, r.unzip, min(int64(le.Uint32(r.inner.Bytes()[9:])), maxEvent)-headerLen)
	}
	if err != nil {
		return nil, fmt.Errorf("compressed transaction before %s: %w", r.At, ErrMalformed)
	}
	return r.inner.Bytes(), nil
}
