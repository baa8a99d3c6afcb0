package sandbox

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/caisson-dts/caisson/sdk"
	"github.com/caisson-dts/caisson/sdk/abi"
)

// meter is a host that measures what is logged, and whose connections are in memory.
type meter struct{ total, longest int }

func (m *meter) Log(_ sdk.Level, message string) {
	m.total, m.longest = m.total+len(message), max(m.longest, len(message))
}

func (*meter) Dial(_ context.Context, address string) (sdk.Conn, error) {
	if len(address) > maxText {
		panic("the address was not cut")
	}
	return endedConn{}, nil
}

type endedConn struct{ sdk.Conn }

func (endedConn) Read([]byte) (int, error)          { return 0, io.EOF }
func (endedConn) Write(p []byte) (int, error)       { return len(p), nil }
func (endedConn) Ready(time.Duration) (bool, error) { return true, nil }
func (endedConn) StartTLS() error                   { return errors.New("no TLS") }
func (endedConn) Close() error                      { return nil }

// starter starts instances of a guest whose result is at address 7.
func starter(f *testing.F) func(*testing.T, sdk.Host) *Instance {
	m, err := Compile(f.Context(), moduleWith(nil, nil), "fuzz", Options{MaxMemory: pageSize}, func() {})
	if err != nil {
		f.Fatal(err)
	}
	f.Cleanup(m.Close)
	return func(t *testing.T, host sdk.Host) *Instance {
		in, err := m.Start(t.Context(), host, nil)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(in.Close)
		return in
	}
}

func FuzzResult(f *testing.F) {
	const at, dataAt = 7, 27
	start := starter(f)
	f.Add(uint32(0), uint32(dataAt), uint32(2), uint32(pageSize), uint32(0), []byte("{}"))
	f.Add(uint32(1), uint32(dataAt), uint32(29), uint32(0), uint32(0), []byte(`{"code":"data","message":"m"}`))
	f.Add(uint32(1), uint32(dataAt), uint32(4), uint32(0), uint32(0), []byte("null"))
	f.Add(uint32(2), uint32(dataAt), uint32(2), uint32(0), uint32(0), []byte("{}"))
	f.Add(uint32(0), uint32(1<<32-1), uint32(2), uint32(1), uint32(1<<32-1), []byte{})
	f.Fuzz(func(t *testing.T, status, headAt, headLen, bodyAt, bodyLen uint32, data []byte) {
		in := start(t, new(meter))
		record, _ := binary.Append(nil, binary.LittleEndian, []uint32{status, headAt, headLen, bodyAt, bodyLen})
		in.module.Memory().Write(at, append(record, data[:min(len(data), pageSize-dataAt)]...))
		inside := uint64(headAt)+uint64(headLen) <= pageSize && uint64(bodyAt)+uint64(bodyLen) <= pageSize
		reply, err := in.Call(t.Context(), abi.OpList, abi.Message{})
		if (err == nil) != (inside && status == abi.StatusOK) || err == nil && (len(reply.Head) != int(headLen) || len(reply.Body) != int(bodyLen)) {
			t.Fatalf("got %d and %d bytes, and %v", len(reply.Head), len(reply.Body), err)
		}
		if (!inside || status > abi.StatusError) && in.dead == nil {
			t.Errorf("the instance outlived %v", err)
		}
	})
}

// FuzzImports makes a call for each 13 bytes: an import, and three arguments.
func FuzzImports(f *testing.F) {
	imports := []func(context.Context, hostCall) (int32, error){
		importLog, importDial, importRead, importWrite, importReady, importStartTLS, importClose, importLastError,
	}
	type call struct {
		Import uint8
		Args   [3]uint32
	}
	start := starter(f)
	for _, args := range [][3]uint32{{1, 0, pageSize}, {1, pageSize, 1}, {1<<32 - 1, 1<<32 - 1, 2}} {
		seed, _ := binary.Append(nil, binary.LittleEndian, call{1, [3]uint32{0, pageSize}})
		for i := range imports {
			seed, _ = binary.Append(seed, binary.LittleEndian, call{uint8(i), args})
		}
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, calls []byte) {
		var host meter
		in := start(t, &host)
		in.lastError = json.RawMessage(`{"code":"data"}`)
		for c, from := (call{}), bytes.NewReader(calls); binary.Read(from, binary.LittleEndian, &c) == nil; {
			func() {
				defer func() {
					if cause := recover(); cause != nil && cause != "it passed the host a pointer outside its memory" {
						t.Fatalf("%v: %v", c, cause)
					}
				}()
				args := []uint64{uint64(c.Args[0]), uint64(c.Args[1]), uint64(c.Args[2])}
				result, err := imports[int(c.Import)%len(imports)](t.Context(), hostCall{in, in.module.Memory(), args})
				if err == nil && result < 0 || host.longest > maxText {
					t.Errorf("%v gave %d, and the longest line has %d bytes", c, result, host.longest)
				}
			}()
		}
	})
}

// FuzzOutput has a guest print some chatter, then each part of a text, and then trap.
func FuzzOutput(f *testing.F) {
	f.Add(uint8(0), "x|panic: |two\n\tlines|"+goTrace)
	f.Add(uint8(200), "fatal error: |a\n\ngoroutine 1 [running]:\npanic(0x1)\n\t/a.go:1\n")
	f.Add(uint8(17), "\nthread 'a' panicked at src/lib.rs:1:2:\n")
	f.Fuzz(func(t *testing.T, chatter uint8, text string) {
		var host meter
		in := &Instance{host: &host, output: output{host: &host}, memory: new(memory)}
		for part := range strings.SplitSeq(strings.Repeat("x", int(chatter)<<10)+"|"+text, "|") {
			if n, err := in.output.Write([]byte(part)); n != len(part) || err != nil || len(in.output.text) > outputLimit+2*tailLimit {
				t.Fatalf("it took %d of %d bytes, and holds %d: %v", n, len(part), len(in.output.text), err)
			}
		}
		err := in.die(errors.New("unreachable"))
		if !strings.Contains(err.Error(), "a fault in the plugin") || host.total > outputLimit+maxFrames*3000 {
			t.Errorf("it logged %d bytes, and gave %.200q", host.total, err)
		}
	})
}
