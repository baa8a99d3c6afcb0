package main

import (
	"context"
	"net"
	"sync"
	"time"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
	"github.com/caisson-dts/caisson/conformance/internal/servers"
)

const (
	oneWay = 10 * time.Millisecond
	// A link holds so many reads of readSize, like the window of a long, fast one.
	inFlight, readSize = 256, 256 << 10
)

// farTask is the track's task with both servers behind a round trip of 20 ms.
func (t *track) farTask() (harness.Task, error) {
	var far [2]*servers.Server
	for i, s := range []side{t.source, t.target} {
		listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		if err != nil {
			return nil, err
		}
		t.proxies, far[i] = append(t.proxies, listener), s.At("127.0.0.1")
		far[i].Port = listener.Addr().(*net.TCPAddr).Port
		go serveDelayed(listener, s.Address())
	}
	return t.taskBetween(far[0], far[1]), nil
}

func serveDelayed(listener net.Listener, address string) {
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		server, err := new(net.Dialer).DialContext(context.Background(), "tcp", address)
		if err != nil {
			_ = client.Close()
			continue
		}
		go delay(client, server)
		go delay(server, client)
	}
}

var buffers = sync.Pool{New: func() any { return new([readSize]byte) }}

func delay(to, from net.Conn) {
	type packet struct {
		buffer *[readSize]byte
		size   int
		due    time.Time
	}
	link := make(chan packet, inFlight)
	go func() {
		defer close(link)
		for {
			buffer := buffers.Get().(*[readSize]byte)
			n, err := from.Read(buffer[:])
			if link <- (packet{buffer, n, time.Now().Add(oneWay)}); err != nil {
				return
			}
		}
	}()
	for p := range link {
		time.Sleep(time.Until(p.due))
		if _, err := to.Write(p.buffer[:p.size]); err != nil {
			_ = from.Close()
		}
		buffers.Put(p.buffer)
	}
	_ = to.Close()
}
