package guest

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"time"
	"unsafe"

	"github.com/caisson-dts/caisson/sdk"
)

//go:wasmimport caisson log
func hostLog(level int32, message string)

//go:wasmimport caisson dial
func hostDial(address string) int32

//go:wasmimport caisson read
func hostRead(handle int32, buf *byte, size uint32) int32

//go:wasmimport caisson write
func hostWrite(handle int32, buf *byte, size uint32) int32

//go:wasmimport caisson ready
func hostReady(handle, millis int32) int32

//go:wasmimport caisson start_tls
func hostStartTLS(handle int32) int32

//go:wasmimport caisson close
func hostClose(handle int32) int32

//go:wasmimport caisson last_error
func hostLastError(buf *byte, size uint32) int32

type host struct{}

func (host) Log(level sdk.Level, message string) { hostLog(int32(level), message) }

func (host) Dial(_ context.Context, address string) (sdk.Conn, error) {
	handle := hostDial(address)
	if handle < 0 {
		return nil, lastError()
	}
	return &conn{handle: handle, peer: addr(address)}, nil
}

func lastError() error {
	buf := make([]byte, 4096)
	size := hostLastError(&buf[0], uint32(len(buf)))
	var err sdk.Error
	if size < 0 || int(size) > len(buf) || json.Unmarshal(buf[:size], &err) != nil {
		return sdk.Errorf(sdk.CodeInternal, "a call to the host failed")
	}
	return &err
}

func check(status int32) error {
	if status < 0 {
		return lastError()
	}
	return nil
}

type conn struct {
	handle int32
	peer   addr
}

func (c *conn) Read(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	n := hostRead(c.handle, &p[0], uint32(len(p)))
	if n == 0 {
		return 0, io.EOF
	}
	return max(int(n), 0), check(n)
}

func (c *conn) Write(p []byte) (int, error) {
	n := hostWrite(c.handle, unsafe.SliceData(p), uint32(len(p)))
	return max(int(n), 0), check(n)
}

func (c *conn) Ready(wait time.Duration) (bool, error) {
	status := hostReady(c.handle, int32(wait.Milliseconds()))
	return status > 0, check(status)
}

func (c *conn) StartTLS() error                { return check(hostStartTLS(c.handle)) }
func (c *conn) Close() error                   { return check(hostClose(c.handle)) }
func (c *conn) RemoteAddr() net.Addr           { return c.peer }
func (*conn) LocalAddr() net.Addr              { return addr("") }
func (*conn) SetDeadline(time.Time) error      { return nil }
func (*conn) SetReadDeadline(time.Time) error  { return nil }
func (*conn) SetWriteDeadline(time.Time) error { return nil }

type addr string

func (addr) Network() string  { return "tcp" }
func (a addr) String() string { return string(a) }
