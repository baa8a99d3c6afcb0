package servers

import (
	"context"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"
)

// A Cut says when a proxy breaks a connection. Each connection is counted by
// itself, and zero means never.
type Cut struct {
	AfterReceived int64 // bytes from the server to the client
	AfterSent     int64 // bytes from the client to the server
}

// A Proxy stands between clients and a server. Its Server is the same server
// at the proxy's address.
type Proxy struct {
	*Server
	cuts atomic.Int64
}

// Cuts returns how many connections have been cut, so that a test can be sure
// that it tested something.
func (p *Proxy) Cuts() int { return int(p.cuts.Load()) }

// Proxy starts a loopback proxy that lasts until the test ends.
func (s *Server) Proxy(t testing.TB, cut Cut) *Proxy {
	t.Helper()
	listener, port, err := listen()
	if err != nil {
		t.Fatal(err)
	}
	p := &Proxy{Server: s.At("127.0.0.1")}
	p.Port = port
	ctx := t.Context()
	var wg sync.WaitGroup
	wg.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			wg.Go(func() { p.relay(ctx, client, s.Address(), cut) })
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		wg.Wait()
	})
	return p
}

func (p *Proxy) relay(ctx context.Context, client net.Conn, address string, cut Cut) {
	defer func() { _ = client.Close() }()
	server, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return
	}
	defer func() { _ = server.Close() }()
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	pump := func(to, from net.Conn, limit int64) {
		defer hangUp()
		if limit == 0 {
			_, _ = io.Copy(to, from)
		} else if _, err := io.CopyN(to, from, limit); err == nil {
			p.cuts.Add(1)
		}
	}
	go pump(client, server, cut.AfterReceived)
	go pump(server, client, cut.AfterSent)
	<-ctx.Done()
}
