// Package network holds the sockets that the host lends to plugins, and ends their TLS.
package network

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"os"
	"strconv"
	"sync"
	"time"

	"github.com/caisson-dts/caisson/host/internal/task"
	"github.com/caisson-dts/caisson/host/internal/watch"
	"github.com/caisson-dts/caisson/sdk"
)

const (
	maxConns = 16
	// clearAllowance fits a request for TLS (8 bytes to PostgreSQL, 36 to MySQL), but no login.
	clearAllowance = 64
)

// Grant is leave to dial one endpoint.
type Grant struct {
	rules          *Rules
	host, address  string
	port           int
	in, out        meter
	tls            *tls.Config
	requireTLS     bool
	connectTimeout time.Duration
}

// NewGrant allows the endpoint's host, on the given port.
func NewGrant(rules *Rules, e task.Endpoint, port int) (*Grant, error) {
	cfg, err := tlsConfig(e)
	if err != nil {
		return nil, err
	}
	return &Grant{
		rules: rules, host: e.Host, port: port, in: rules.meter(&rules.Board.Received, e.MaxMiBPerSec), out: rules.meter(&rules.Board.Sent, e.MaxMiBPerSec),
		address: net.JoinHostPort(e.Host, strconv.Itoa(port)), tls: cfg,
		requireTLS: cfg != nil && e.TLS != task.TLSPrefer, connectTimeout: e.ConnectTimeout,
	}, nil
}

// Use is what the plugin is told about TLS.
func (g *Grant) Use() sdk.TLSUse {
	switch {
	case g.requireTLS:
		return sdk.TLSRequired
	case g.tls != nil:
		return sdk.TLSPrefer
	}
	return sdk.TLSOff
}

// Patience is how long a connection may stay silent, and the setting that says so.
// The zero Patience waits for ever.
type Patience struct {
	Time    time.Duration
	Setting string
}

// Sockets are the connections of one instance.
type Sockets struct {
	rules *Rules
	grant *Grant
	slot  *watch.Slot

	mu       sync.Mutex
	patience Patience
	open     map[*conn]struct{}
	closed   bool
}

// NewSockets lends what grant allows, which is nothing if it is nil. The slot's clock stops
// while the instance waits on a socket.
func NewSockets(rules *Rules, grant *Grant, slot *watch.Slot) *Sockets {
	return &Sockets{rules: rules, grant: grant, slot: slot, open: map[*conn]struct{}{}}
}

// SetPatience applies to the reads and writes that follow.
func (s *Sockets) SetPatience(p Patience) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.patience = p
}

// Dial connects to address if it was granted.
func (s *Sockets) Dial(ctx context.Context, address string) (sdk.Conn, error) {
	if s.grant == nil || address != s.grant.address {
		s.rules.deny(address)
		return nil, sdk.Errorf(sdk.CodePermission, "dialing %.200q was not granted: a connector may dial only the host and port in its URL", address)
	}
	s.slot.Pause()
	defer s.slot.Resume()
	raw, err := s.grant.dial(ctx)
	if err != nil {
		return nil, err
	}
	c := &conn{raw: &gathering{Conn: raw}, owner: s}
	c.Conn = c.raw
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed || len(s.open) >= maxConns {
		_ = raw.Close()
		s.rules.release()
		return nil, sdk.Errorf(sdk.CodeLimit, "an instance may hold %d connections", maxConns)
	}
	s.open[c] = struct{}{}
	return c, nil
}

// Close cuts every connection, which ends any wait on one. It is safe at any time.
func (s *Sockets) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	for c := range s.open {
		_ = c.raw.Close()
		s.rules.release()
	}
	clear(s.open)
}

type conn struct {
	net.Conn
	raw   *gathering
	owner *Sockets
	// secure is set once TLS has started.
	secure    *records
	clearSent int
	// ahead is what Ready has read.
	ahead, buffer []byte
}

// wait stops the instance's clock and starts the connection's. Call Resume after it.
func (c *conn) wait() Patience {
	c.owner.slot.Pause()
	c.owner.mu.Lock()
	patience := c.owner.patience
	c.owner.mu.Unlock()
	var deadline time.Time
	if patience.Time > 0 {
		deadline = time.Now().Add(patience.Time)
	}
	_ = c.raw.SetDeadline(deadline) // fails only once closed, as the next call will
	return patience
}

// Ready reads ahead, as only a read shows whether TLS has a whole record.
func (c *conn) Ready(wait time.Duration) (bool, error) {
	// A deadline that has passed would fail the read before it looks.
	const least, most = 200 * time.Microsecond, 10 * time.Second
	if len(c.ahead) > 0 {
		return true, nil
	}
	if c.buffer == nil {
		c.buffer = make([]byte, 256<<10)
	}
	c.owner.slot.Pause()
	defer c.owner.slot.Resume()
	c.gather()
	_ = c.raw.SetReadDeadline(time.Now().Add(min(max(wait, least), most)))
	n, err := c.receive(c.buffer)
	c.ahead = c.buffer[:n]
	return !errors.Is(err, os.ErrDeadlineExceeded) || n > 0, nil // Read meets any other error again
}

func (c *conn) Read(p []byte) (int, error) {
	if len(c.ahead) > 0 {
		n := copy(p, c.ahead)
		c.ahead = c.ahead[n:]
		return n, nil
	}
	patience := c.wait()
	defer c.owner.slot.Resume()
	c.gather()
	n, err := c.receive(p)
	return n, c.explain(err, patience)
}

func (c *conn) gather() {
	if !c.secure.ready() {
		c.raw.pause()
	}
}

// receive takes as many TLS records as have come, where a read gives one.
func (c *conn) receive(p []byte) (int, error) {
	in := c.owner.grant.in
	p = in.portion(p)
	n, err := c.Conn.Read(p)
	for err == nil && n < len(p) && c.secure.ready() {
		var more int
		more, err = c.Conn.Read(p[n:])
		n += more
	}
	in.passed(n)
	return n, err
}

func (c *conn) Write(p []byte) (sent int, err error) {
	if c.owner.grant.requireTLS && c.secure == nil {
		if c.clearSent += len(p); c.clearSent > clearAllowance {
			return 0, sdk.Errorf(sdk.CodePermission, "ssl_mode requires TLS, and the plugin tried to go on without it")
		}
	}
	defer c.owner.slot.Resume()
	for out := c.owner.grant.out; sent < len(p) && err == nil; {
		patience := c.wait()
		n, failure := c.secure.together(func() (int, error) { return c.Conn.Write(out.portion(p[sent:])) })
		out.passed(n)
		sent, err = sent+n, c.explain(failure, patience)
	}
	return sent, err
}

func (c *conn) StartTLS() error {
	if c.owner.grant.tls == nil || c.secure != nil || len(c.ahead) > 0 {
		return sdk.Errorf(sdk.CodePermission, "TLS is disabled, or has already started")
	}
	c.wait()
	defer c.owner.slot.Resume()
	below := newRecords(c.raw)
	client := tls.Client(below, c.owner.grant.tls)
	if err := client.Handshake(); err != nil {
		_ = c.Close()
		return handshakeError(c.owner.grant.address, err)
	}
	c.Conn, c.secure = client, below
	return nil
}

func (c *conn) Close() error {
	c.owner.mu.Lock()
	if _, open := c.owner.open[c]; open {
		c.owner.rules.release()
	}
	delete(c.owner.open, c)
	c.owner.mu.Unlock()
	return c.Conn.Close()
}

func (*conn) SetDeadline(time.Time) error      { return nil }
func (*conn) SetReadDeadline(time.Time) error  { return nil }
func (*conn) SetWriteDeadline(time.Time) error { return nil }

func (c *conn) explain(err error, patience Patience) error {
	switch {
	case err == nil || errors.Is(err, io.EOF):
		return err
	case errors.Is(err, os.ErrDeadlineExceeded):
		return sdk.Errorf(sdk.CodeConnection, "%s was silent for %s; check the server, or raise %s", c.owner.grant.address, patience.Time, patience.Setting)
	}
	return sdk.Errorf(sdk.CodeConnection, "lost the connection to %s: %s", c.owner.grant.address, cause(err))
}

// cause leaves out the addresses that package net repeats.
func cause(err error) string {
	if op, ok := errors.AsType[*net.OpError](err); ok {
		err = op.Err
	}
	if call, ok := errors.AsType[*os.SyscallError](err); ok {
		err = call.Err
	}
	return err.Error()
}
