// Package sdkhttp lets a connector speak HTTP/1.1 over the connections that the host lends. It is a
// package of its own so that other plugins do not link net/http.
//
// The standard [http.Transport] cannot serve: it reads and writes in goroutines, and in WASM a
// blocking call to the host stops them all. Leave [http.Client.Timeout] unset for the same reason;
// the host enforces the task's own limits.
package sdkhttp

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"net"
	"net/http"

	"github.com/caisson-dts/caisson/sdk"
)

// Transport is an [http.RoundTripper] that starts no goroutine, and keeps one connection between
// requests. It is not safe for concurrent use.
//
// For an https URL the host starts TLS, and verifies the server only as far as the task's ssl_mode
// asks. A request is sent whole before its response is read. It is sent again only if it is a GET or
// a HEAD with no body, and a kept connection turns out to be dead.
type Transport struct {
	host sdk.Host
	idle *link
}

// NewTransport returns a transport that dials through host, which is [sdk.Config.Host].
func NewTransport(host sdk.Host) *Transport { return &Transport{host: host} }

// link is a connection to one origin.
type link struct {
	conn   sdk.Conn
	origin origin
	in     *bufio.Reader
	out    *bufio.Writer
}

type origin struct {
	address string
	secure  bool
}

// bufferSize is large, as each read or write is a call to the host.
const bufferSize = 64 << 10

// RoundTrip sends a request and reads the head of its response. A failure of the connection is an
// [*sdk.Error].
func (t *Transport) RoundTrip(req *http.Request) (*http.Response, error) {
	l, kept, err := t.connect(req)
	if err != nil {
		if req.Body != nil {
			_ = req.Body.Close()
		}
		return nil, err
	}
	resp, err := l.exchange(req)
	if err != nil {
		_ = l.conn.Close()
		if kept && repeatable(req) {
			return t.RoundTrip(req)
		}
		return nil, l.explain(err)
	}
	b := &body{source: resp.Body, transport: t, link: l, keep: !resp.Close && !req.Close && resp.StatusCode != http.StatusSwitchingProtocols}
	if resp.Body == http.NoBody {
		b.end(io.EOF)
	} else {
		resp.Body = b
	}
	return resp, nil
}

// CloseIdleConnections closes the kept connection.
func (t *Transport) CloseIdleConnections() {
	if t.idle != nil {
		_ = t.idle.conn.Close()
		t.idle = nil
	}
}

func hasBody(req *http.Request) bool { return req.Body != nil && req.Body != http.NoBody }

func repeatable(req *http.Request) bool {
	return !hasBody(req) && (req.Method == "" || req.Method == http.MethodGet || req.Method == http.MethodHead)
}

func (t *Transport) connect(req *http.Request) (l *link, kept bool, err error) {
	port, known := map[string]string{"http": "80", "https": "443"}[req.URL.Scheme]
	if !known {
		return nil, false, sdk.Errorf(sdk.CodeConfig, "the scheme %q is neither http nor https", req.URL.Scheme)
	}
	if err := req.Context().Err(); err != nil {
		return nil, false, err
	}
	to := origin{net.JoinHostPort(req.URL.Hostname(), cmp.Or(req.URL.Port(), port)), req.URL.Scheme == "https"}
	if l = t.idle; l != nil && l.origin == to && l.quiet() {
		t.idle = nil
		return l, true, nil
	}
	t.CloseIdleConnections()
	conn, err := t.host.Dial(req.Context(), to.address)
	if err != nil {
		return nil, false, err
	}
	if to.secure {
		if err := conn.StartTLS(); err != nil {
			_ = conn.Close()
			return nil, false, err
		}
	}
	return &link{conn, to, bufio.NewReaderSize(conn, bufferSize), bufio.NewWriterSize(conn, bufferSize)}, false, nil
}

// quiet is false once the server has hung up, or has spoken out of turn.
func (l *link) quiet() bool {
	ready, err := l.conn.Ready(0)
	return err == nil && !ready && l.in.Buffered() == 0
}

func (l *link) exchange(req *http.Request) (*http.Response, error) {
	sent := *req
	if hasBody(req) && req.ContentLength <= 0 {
		// Left to decide, net/http would probe the body in a goroutine.
		sent.TransferEncoding = []string{"chunked"}
	}
	if err := sent.Write(l.out); err != nil {
		return nil, err
	}
	if err := l.out.Flush(); err != nil {
		return nil, err
	}
	for {
		resp, err := http.ReadResponse(l.in, req)
		if err != nil || resp.StatusCode >= http.StatusOK || resp.StatusCode == http.StatusSwitchingProtocols {
			return resp, err
		}
	}
}

func (l *link) explain(err error) error {
	if _, ours := errors.AsType[*sdk.Error](err); ours {
		return err
	}
	return sdk.Errorf(sdk.CodeConnection, "the HTTP exchange with %s failed: %v", l.origin.address, err)
}

// body gives its connection back to the transport once it has been read to its end.
type body struct {
	source    io.Reader
	transport *Transport
	link      *link
	keep      bool
	ended     error
}

func (b *body) Read(p []byte) (int, error) {
	if b.ended != nil {
		return 0, b.ended
	}
	n, err := b.source.Read(p)
	if err != nil {
		b.end(err)
	}
	return n, b.ended
}

// Close drops a connection that has more to say, as the rest may be endless.
func (b *body) Close() error {
	if b.ended == nil {
		b.end(http.ErrBodyReadAfterClose)
	}
	return nil
}

func (b *body) end(cause error) {
	whole := errors.Is(cause, io.EOF)
	if b.ended = io.EOF; !whole {
		b.ended = b.link.explain(cause)
	}
	if whole && b.keep {
		b.transport.CloseIdleConnections()
		b.transport.idle = b.link
	} else {
		_ = b.link.conn.Close()
	}
}
