package tenants_test

import (
	"io"
	"net"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// listener is a loopback port that witnesses what arrives.
type listener struct {
	*net.TCPListener
	port string
}

func listen(t *testing.T) listener {
	t.Helper()
	l, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	must(t, err)
	t.Cleanup(func() { _ = l.Close() })
	return listener{l, strconv.Itoa(l.Addr().(*net.TCPAddr).Port)}
}

func (l listener) address() string { return l.Addr().String() }

func (l listener) url() string { return "unruly://" + l.address() }

// during counts the connections and bytes that arrive while run runs.
func (l listener) during(run func()) (connections int, bytes int64) {
	var readers sync.WaitGroup
	var received atomic.Int64
	var over atomic.Bool
	defer over.Store(true)
	readers.Go(func() {
		for {
			last := over.Load() // by then, every connection is in the queue
			_ = l.SetDeadline(time.Now().Add(100 * time.Millisecond))
			conn, err := l.Accept()
			if err != nil {
				if last {
					return
				}
				continue
			}
			connections++
			readers.Go(func() {
				n, _ := io.Copy(io.Discard, conn)
				received.Add(n)
				_ = conn.Close()
			})
		}
	})
	run()
	over.Store(true)
	readers.Wait()
	return connections, received.Load()
}

// grant lets the tenant dial a new listener.
func (a *tenant) grant() listener {
	l := listen(a.t)
	a.Endpoints = append(a.Endpoints, l.address())
	return l
}
