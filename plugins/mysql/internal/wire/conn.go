// Package wire speaks MySQL's text protocol on one connection. It knows no SQL.
//
// [Login] leaves authentication to go-sql-driver and then takes the socket over, because rows
// that pass through database/sql cost a WASM guest seven times as much.
package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

const (
	headerLen  = 4
	maxPayload = 1<<24 - 1
	bufferLen  = 256 << 10
	// maxMessage is the most that the protocol allows in one row or statement.
	maxMessage = 1 << 30
)

var le = binary.LittleEndian

var (
	// ErrMalformed means that the peer's bytes are not MySQL's protocol.
	ErrMalformed = errors.New("the server sent a malformed packet")
	// ErrTooLarge means that a row is over the limit given to [Conn.NextRow].
	ErrTooLarge = errors.New("the row is too large")
)

// BrokenError is a failure after which the connection is of no further use.
type BrokenError struct{ Cause error }

func (e *BrokenError) Error() string { return e.Cause.Error() }
func (e *BrokenError) Unwrap() error { return e.Cause }

// ServerError is an error that the server reported.
type ServerError struct {
	Number  int
	State   string
	Message string
}

func (e *ServerError) Error() string { return fmt.Sprintf("%s (error %d)", e.Message, e.Number) }

// Conn is a logged-in connection.
type Conn struct {
	socket io.ReadWriteCloser
	// oldEOF is set when the peer ends column lists and results with EOF packets.
	oldEOF bool

	in       []byte
	from, to int
	out      []byte
	sequence byte
	inResult bool
	broken   error
}

func newConn(socket io.ReadWriteCloser, oldEOF bool) *Conn {
	return &Conn{socket: socket, oldEOF: oldEOF, in: make([]byte, bufferLen)}
}

// Close ends the session, which rolls back its transaction and releases its locks.
func (c *Conn) Close() error {
	if c.broken == nil && !c.inResult {
		_ = c.command(comQuit, nil) // only spares the server's log a complaint
	}
	return c.socket.Close()
}

func (c *Conn) fail(cause error) error {
	if errors.Is(cause, io.EOF) {
		cause = io.ErrUnexpectedEOF
	}
	if c.broken == nil {
		c.broken = &BrokenError{Cause: cause}
	}
	return c.broken
}

// fill makes the buffer hold at least n unread bytes.
func (c *Conn) fill(n int) error {
	unread := c.in[c.from:c.to]
	if n > len(c.in) {
		c.in = make([]byte, min(2*n, headerLen+maxPayload))
	}
	c.from, c.to = 0, copy(c.in, unread)
	got, err := io.ReadAtLeast(c.socket, c.in[c.to:], n-c.to)
	c.to += got
	if err != nil {
		return c.fail(err)
	}
	return nil
}

// frame returns the next packet's payload, which is valid until the next read.
func (c *Conn) frame(limit int) ([]byte, error) {
	if c.to-c.from < headerLen {
		if err := c.fill(headerLen); err != nil {
			return nil, err
		}
	}
	header := le.Uint32(c.in[c.from:])
	size := int(header & maxPayload)
	if size > limit {
		return nil, c.fail(ErrTooLarge)
	}
	if c.to-c.from < headerLen+size {
		if err := c.fill(headerLen + size); err != nil {
			return nil, err
		}
	}
	start := c.from + headerLen
	c.from = start + size
	payload := c.in[start:c.from:c.from]
	if byte(header>>24) != c.sequence {
		// A server that is closing the session says why, out of turn.
		if size > 0 && payload[0] == markError {
			return nil, c.fail(parseError(payload))
		}
		return nil, c.fail(ErrMalformed)
	}
	c.sequence++
	return payload, nil
}

// message returns the next message, which is never empty, joining the packets of a long one.
func (c *Conn) message(limit int) ([]byte, error) {
	part, err := c.frame(limit)
	switch {
	case err != nil:
		return nil, err
	case len(part) == 0:
		return nil, c.fail(ErrMalformed)
	case len(part) < maxPayload:
		return part, nil
	}
	whole := append(make([]byte, 0, 2*maxPayload), part...)
	for len(part) == maxPayload {
		if part, err = c.frame(limit - len(whole)); err != nil {
			return nil, err
		}
		whole = append(whole, part...)
	}
	return whole, nil
}

// send writes one packet whose payload is head followed by body.
func (c *Conn) send(head, body []byte) error {
	c.out = le.AppendUint32(c.out[:0], uint32(len(head)+len(body))|uint32(c.sequence)<<24)
	c.out = append(append(c.out, head...), body...)
	c.sequence++
	if _, err := c.socket.Write(c.out); err != nil {
		return c.fail(err)
	}
	return nil
}

func (c *Conn) command(code byte, body []byte) error {
	if c.inResult {
		return c.fail(errors.New("a result was left unread"))
	}
	if c.broken != nil {
		return c.broken
	}
	c.sequence = 0
	for head := []byte{code}; ; head = nil {
		n := min(len(body), maxPayload-len(head))
		if err := c.send(head, body[:n]); err != nil || len(head)+n < maxPayload {
			return err
		}
		body = body[n:]
	}
}
