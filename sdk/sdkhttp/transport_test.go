package sdkhttp_test

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/caisson-dts/caisson/sdk"
	"github.com/caisson-dts/caisson/sdk/sdkhttp"
	"github.com/caisson-dts/caisson/sdk/sdktest"
)

func newClient(t *testing.T, cfg sdktest.Config) (client *http.Client) {
	t.Helper()
	in, err := sdktest.Open(sdk.Plugin{
		Info: sdk.Info{Wants: sdk.Wants{Network: true}},
		Open: func(_ context.Context, cfg sdk.Config) (sdk.Instance, error) {
			client = &http.Client{Transport: sdkhttp.NewTransport(cfg.Host)}
			return io.NopCloser(nil), nil
		},
	}, cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = in.Close() })
	return client
}

// echoServer answers with the method and the body, and counts its connections.
func echoServer(t *testing.T, secure bool) (*httptest.Server, sdktest.Config, *atomic.Int32) {
	conns := new(atomic.Int32)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.WriteHeader(http.StatusEarlyHints)
		_, _ = fmt.Fprintf(w, "%s %s", r.Method, body)
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			conns.Add(1)
		}
	}
	roots := x509.NewCertPool()
	if secure {
		server.StartTLS()
		roots.AddCert(server.Certificate())
	} else {
		server.Start()
	}
	t.Cleanup(server.Close)
	port := server.Listener.Addr().(*net.TCPAddr).Port
	return server, sdktest.Config{Endpoint: &sdk.Endpoint{Host: "127.0.0.1", Port: port}, TLS: &tls.Config{RootCAs: roots}}, conns
}

func fetch(client *http.Client, method, url string, body io.Reader) (string, error) {
	req, err := http.NewRequest(method, url, body)
	if err != nil {
		return "", err
	}
	resp, err := client.Do(req)
	if err != nil {
		return "", err
	}
	defer func() { _ = resp.Body.Close() }()
	text, err := io.ReadAll(resp.Body)
	return string(text), err
}

func TestRequestsShareAConnection(t *testing.T) {
	large := strings.Repeat("x", 1<<20)
	for _, secure := range []bool{false, true} {
		server, cfg, conns := echoServer(t, secure)
		client := newClient(t, cfg)
		for _, c := range []struct {
			method, want string
			body         io.Reader
		}{
			{"GET", "GET ", nil},
			{"HEAD", "", nil},
			{"POST", "POST " + large, strings.NewReader(large)},
			{"DELETE", "DELETE of unknown length", io.MultiReader(strings.NewReader("of unknown length"))},
		} {
			if got, err := fetch(client, c.method, server.URL, c.body); err != nil || got != c.want {
				t.Errorf("%s %s: got %.40q and %v", c.method, server.URL, got, err)
			}
		}
		if conns.Load() != 1 {
			t.Errorf("%s took %d connections", server.URL, conns.Load())
		}
	}
}

func TestAnUnreadBodyCostsItsConnection(t *testing.T) {
	server, cfg, conns := echoServer(t, false)
	client := newClient(t, cfg)
	resp, err := client.Get(server.URL)
	if err != nil {
		t.Fatal(err)
	}
	_ = resp.Body.Close()
	if got, err := fetch(client, "PUT", server.URL, nil); err != nil || got != "PUT " || conns.Load() != 2 {
		t.Errorf("got %q and %v, on %d connections", got, err, conns.Load())
	}
}

func TestAnUnknownAuthorityIsRefused(t *testing.T) {
	server, cfg, _ := echoServer(t, true)
	cfg.TLS.RootCAs = x509.NewCertPool()
	if _, err := fetch(newClient(t, cfg), "GET", server.URL, nil); err == nil || !strings.Contains(err.Error(), "unknown authority") {
		t.Errorf("got %v", err)
	}
}

// scripted answers the first request on a connection, and hangs up once it has read the second.
func scripted(answer string) sdktest.Config {
	return sdktest.Config{Endpoint: &sdk.Endpoint{Host: "localhost", Port: 80}, Dial: sdktest.Pipe(func(conn net.Conn) {
		requests := bufio.NewReader(conn)
		_, _ = http.ReadRequest(requests)
		if _, _ = io.WriteString(conn, answer); strings.HasSuffix(answer, "ok") {
			_, _ = http.ReadRequest(requests)
		}
	})}
}

func TestOnlyAReadIsSentAgain(t *testing.T) {
	client := newClient(t, scripted("HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"))
	for range 2 {
		if got, err := fetch(client, "GET", "http://localhost", nil); err != nil || got != "ok" {
			t.Fatalf("got %q and %v", got, err)
		}
	}
	if _, err := fetch(client, "POST", "http://localhost", nil); err == nil || sdk.AsError(err).Code != sdk.CodeConnection {
		t.Errorf("a POST with no answer gave %v", err)
	}
}

func TestFailuresHaveCodes(t *testing.T) {
	client := newClient(t, scripted("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\ncut"))
	for url, want := range map[string]sdk.Code{
		"http://localhost": sdk.CodeConnection, "http://localhost:81": sdk.CodePermission, "ftp://localhost": sdk.CodeConfig,
	} {
		if _, err := fetch(client, "GET", url, nil); err == nil || sdk.AsError(err).Code != want {
			t.Errorf("%s: got %v, want the code %s", url, err, want)
		}
	}
}
