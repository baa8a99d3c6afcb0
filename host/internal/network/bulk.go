package network

import (
	"bufio"
	"net"
	"time"
)

const (
	// After bulkFrom bytes with no write between, a server is sending a long result. A read that then
	// brings less than bulkRead is followed by a pause.
	bulkFrom, bulkRead = 64 << 10, 64 << 10
	bulkPause          = time.Millisecond
	// If even a pause gathers less than trickle, changes are coming as they happen, and pausing would delay them.
	trickle = 2 << 10
	// tlsRecord is the most that one record takes on the wire.
	tlsRecord = 16<<10 + 2<<10
	tlsBuffer = 256 << 10
)

// gathering lets the pieces of a long result pile up. Servers send one of a few kilobytes, or for
// changes a few dozen bytes, at a time, and waking for each costs both ends more than the data does.
type gathering struct {
	net.Conn
	received      int
	short, paused bool
}

func (g *gathering) Read(p []byte) (int, error) {
	n, err := g.Conn.Read(p)
	if g.received += n; g.paused && n < trickle {
		g.received = 0
	}
	g.paused = false
	g.short = n > 0 && n < min(len(p), bulkRead) && g.received > bulkFrom
	return n, err
}

func (g *gathering) Write(p []byte) (int, error) {
	g.received, g.short = 0, false
	return g.Conn.Write(p)
}

// pause comes before a read, and before its deadline is set.
func (g *gathering) pause() {
	if g.short {
		g.short, g.paused = false, true
		time.Sleep(bulkPause)
	}
}

// records lies below TLS, which would otherwise make a system call for each record.
type records struct {
	net.Conn
	in  *bufio.Reader
	out []byte
	// corked holds writes back until uncork.
	corked bool
}

func newRecords(conn net.Conn) *records {
	return &records{Conn: conn, in: bufio.NewReaderSize(conn, tlsBuffer)}
}

func (r *records) Read(p []byte) (int, error) { return r.in.Read(p) }

// ready reports whether a whole record has come. A nil records has none.
func (r *records) ready() bool { return r != nil && r.in.Buffered() >= tlsRecord }

func (r *records) Write(p []byte) (int, error) {
	if r.out = append(r.out, p...); r.corked && len(r.out) < tlsBuffer {
		return len(p), nil
	}
	return len(p), r.flush()
}

func (r *records) flush() (err error) {
	if len(r.out) > 0 {
		_, err = r.Conn.Write(r.out)
	}
	r.out = r.out[:0]
	return err
}

// together sends what write gives TLS in few system calls. A nil records just calls it.
func (r *records) together(write func() (int, error)) (int, error) {
	if r == nil {
		return write()
	}
	r.corked = true
	n, err := write()
	if r.corked = false; err == nil {
		err = r.flush()
	}
	return n, err
}
