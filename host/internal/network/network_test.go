package network_test

import (
	"net"
	"strings"
	"testing"
	"time"

	"github.com/caisson-dts/caisson/host/internal/network"
	"github.com/caisson-dts/caisson/host/internal/task"
	"github.com/caisson-dts/caisson/host/internal/watch"
	"github.com/caisson-dts/caisson/sdk"
)

// silentServer grants a listener of the test's own, which never answers, and connects to it.
func silentServer(t *testing.T, mode task.TLSMode) (*network.Sockets, sdk.Conn) {
	t.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	grant, err := network.NewGrant(rules, task.Endpoint{Host: "127.0.0.1", TLS: mode}, listener.Addr().(*net.TCPAddr).Port)
	if err != nil {
		t.Fatal(err)
	}
	sockets := network.NewSockets(rules, grant, nil)
	t.Cleanup(sockets.Close)
	conn, err := sockets.Dial(t.Context(), listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	return sockets, conn
}

func want(t *testing.T, err error, code sdk.Code, text string) {
	t.Helper()
	if err == nil || sdk.AsError(err).Code != code || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v; want %s with %q", err, code, text)
	}
}

func TestRequiredTLSAllowsOnlyAPreamble(t *testing.T) {
	_, conn := silentServer(t, task.TLSRequire)
	if _, err := conn.Write(make([]byte, 64)); err != nil {
		t.Fatal(err)
	}
	_, err := conn.Write([]byte{0})
	want(t, err, sdk.CodePermission, "requires TLS")
}

func TestSilenceAndCloseEndARead(t *testing.T) {
	sockets, conn := silentServer(t, task.TLSDisable)
	sockets.SetPatience(network.Patience{Time: time.Millisecond, Setting: "some_key"})
	_, err := conn.Read(make([]byte, 1))
	want(t, err, sdk.CodeConnection, "was silent for 1ms; check the server, or raise some_key")
	sockets.SetPatience(network.Patience{})
	go sockets.Close()
	_, err = conn.Read(make([]byte, 1))
	want(t, err, sdk.CodeConnection, "lost the connection")
}

func TestDialingIsBounded(t *testing.T) {
	sockets, conn := silentServer(t, task.TLSDisable)
	address := conn.RemoteAddr().String()
	_, err := network.NewSockets(rules, nil, nil).Dial(t.Context(), address)
	want(t, err, sdk.CodePermission, "was not granted")
	for range 15 {
		if _, err := sockets.Dial(t.Context(), address); err != nil {
			t.Fatal(err)
		}
	}
	_, err = sockets.Dial(t.Context(), address)
	want(t, err, sdk.CodeLimit, "16 connections")
	_ = conn.Close()
	if _, err := sockets.Dial(t.Context(), address); err != nil {
		t.Errorf("a closed connection still counts: %v", err)
	}
}

var rules = &network.Rules{Board: watch.NewBoard()}
