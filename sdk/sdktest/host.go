package sdktest

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"os"
	"strconv"
	"time"

	"github.com/caisson-dts/caisson/sdk"
)

// Pipe returns a [Config.Dial] with no network: serve gets the other end of each connection, in a
// goroutine of its own. Nothing is buffered, so a write waits until the other end reads.
func Pipe(serve func(net.Conn)) func(ctx context.Context, network, address string) (net.Conn, error) {
	return func(context.Context, string, string) (net.Conn, error) {
		client, server := net.Pipe()
		go func() {
			serve(server)
			_ = server.Close()
		}()
		return client, nil
	}
}

// host is the plugin's [sdk.Host].
type host struct {
	endpoint *sdk.Endpoint
	granted  string
	dial     func(ctx context.Context, network, address string) (net.Conn, error)
	tls      *tls.Config
	conns    []net.Conn
	log      []string
}

func newHost(wants sdk.Wants, cfg Config) *host {
	h := &host{dial: cfg.Dial, tls: cmp.Or(cfg.TLS.Clone(), new(tls.Config))}
	if h.dial == nil {
		h.dial = new(net.Dialer).DialContext
	}
	if cfg.Endpoint == nil {
		return h
	}
	h.endpoint = new(*cfg.Endpoint)
	if e := h.endpoint; wants.Network && e.Host != "" {
		e.Port = cmp.Or(e.Port, wants.DefaultPort)
		h.granted = net.JoinHostPort(e.Host, strconv.Itoa(e.Port))
		h.tls.ServerName = cmp.Or(h.tls.ServerName, e.Host)
	}
	return h
}

func (h *host) Log(level sdk.Level, message string) {
	name := [...]string{"debug", "info", "warn", "error"}[min(max(level, sdk.LevelDebug), sdk.LevelError)]
	h.log = append(h.log, name+": "+message)
}

func (h *host) Dial(ctx context.Context, address string) (sdk.Conn, error) {
	if h.granted == "" || address != h.granted {
		return nil, sdk.Errorf(sdk.CodePermission, "dialing %q was not granted: a plugin that wants the network may dial the host and port of its Endpoint", address)
	}
	raw, err := h.dial(ctx, "tcp", address)
	if err != nil {
		return nil, &sdk.Error{Code: sdk.CodeConnection, Retry: sdk.RetrySafe, Message: "cannot reach " + address + ": " + err.Error()}
	}
	h.conns = append(h.conns, raw)
	return &conn{Conn: raw, in: bufio.NewReader(raw), tls: h.tls}, nil
}

func (h *host) hangUp() {
	for _, c := range h.conns {
		_ = c.Close() // the plugin may have closed it
	}
}

type conn struct {
	net.Conn
	// in holds what Ready has read ahead.
	in  *bufio.Reader
	tls *tls.Config
}

func (c *conn) Read(p []byte) (int, error) { return c.in.Read(p) }

func (c *conn) Ready(wait time.Duration) (bool, error) {
	// A deadline that has passed would fail the read before it looks. These two fail only once
	// the connection is closed, which Read will report.
	_ = c.Conn.SetReadDeadline(time.Now().Add(max(wait, time.Millisecond)))
	_, err := c.in.Peek(1)
	_ = c.Conn.SetReadDeadline(time.Time{})
	return !errors.Is(err, os.ErrDeadlineExceeded), nil
}

func (c *conn) StartTLS() error {
	if _, secure := c.Conn.(*tls.Conn); secure || c.in.Buffered() > 0 {
		return sdk.Errorf(sdk.CodePermission, "TLS has already started, or there are bytes still to read")
	}
	client := tls.Client(c.Conn, c.tls)
	if err := client.Handshake(); err != nil {
		return sdk.Errorf(sdk.CodeConnection, "start TLS: %v", err)
	}
	c.Conn, c.in = client, bufio.NewReader(client)
	return nil
}

func (*conn) SetDeadline(time.Time) error      { return nil }
func (*conn) SetReadDeadline(time.Time) error  { return nil }
func (*conn) SetWriteDeadline(time.Time) error { return nil }
