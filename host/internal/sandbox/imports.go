package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"time"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"

	"github.com/caisson-dts/caisson/sdk"
	"github.com/caisson-dts/caisson/sdk/abi"
)

// maxText bounds a log line or an address that is copied out of a guest.
const maxText = 16 << 10

// hostCall is one call from a guest.
type hostCall struct {
	*Instance
	mem  api.Memory
	args []uint64
}

func instantiateImports(ctx context.Context, r wazero.Runtime) error {
	builder := r.NewHostModuleBuilder(abi.HostModule)
	for _, f := range []struct {
		name            string
		params, results int
		run             func(context.Context, hostCall) (int32, error)
	}{
		{"log", 3, 0, importLog},
		{"dial", 2, 1, importDial},
		{"read", 3, 1, importRead},
		{"write", 3, 1, importWrite},
		{"ready", 2, 1, importReady},
		{"start_tls", 1, 1, importStartTLS},
		{"close", 1, 1, importClose},
		{"last_error", 2, 1, importLastError},
	} {
		builder.NewFunctionBuilder().WithGoModuleFunction(api.GoModuleFunc(func(ctx context.Context, mod api.Module, stack []uint64) {
			in, _ := ctx.Value(instanceKey{}).(*Instance)
			result, err := f.run(ctx, hostCall{Instance: in, mem: mod.Memory(), args: stack})
			if err != nil {
				result = -1
				in.lastError, _ = json.Marshal(sdk.AsError(err)) // three strings always encode
			}
			stack[0] = api.EncodeI32(result)
		}), i32s(f.params), i32s(f.results)).Export(f.name)
	}
	_, err := builder.Instantiate(ctx)
	return err
}

// bytes returns the memory that arguments i and i+1 point to. A bad pointer traps the guest.
func (c hostCall) bytes(i int) []byte {
	buf, ok := c.mem.Read(uint32(c.args[i]), uint32(c.args[i+1]))
	if !ok {
		panic("it passed the host a pointer outside its memory")
	}
	return buf[:min(len(buf), 1<<31-1)]
}

func (c hostCall) text(i int) string {
	buf := c.bytes(i)
	return string(buf[:min(len(buf), maxText)])
}

func (c hostCall) conn() (sdk.Conn, error) {
	if conn, ok := c.conns[int32(c.args[0])]; ok {
		return conn, nil
	}
	return nil, sdk.Errorf(sdk.CodeConnection, "the connection is closed")
}

func importLog(_ context.Context, c hostCall) (int32, error) {
	c.host.Log(sdk.Level(int32(c.args[0])), c.text(1))
	return 0, nil
}

func importDial(ctx context.Context, c hostCall) (int32, error) {
	conn, err := c.host.Dial(ctx, c.text(0))
	if err != nil {
		return 0, err
	}
	c.lastHandle++
	c.conns[c.lastHandle] = conn
	return c.lastHandle, nil
}

func importRead(_ context.Context, c hostCall) (int32, error) {
	conn, err := c.conn()
	if err != nil {
		return 0, err
	}
	n, err := conn.Read(c.bytes(1))
	if n > 0 || errors.Is(err, io.EOF) {
		return int32(n), nil
	}
	return 0, err
}

func importWrite(_ context.Context, c hostCall) (int32, error) {
	conn, err := c.conn()
	if err != nil {
		return 0, err
	}
	n, err := conn.Write(c.bytes(1))
	return int32(n), err
}

func importReady(_ context.Context, c hostCall) (int32, error) {
	conn, err := c.conn()
	if err != nil {
		return 0, err
	}
	ready, err := conn.Ready(time.Duration(int32(c.args[1])) * time.Millisecond)
	if !ready {
		return 0, err
	}
	return 1, err
}

func importStartTLS(_ context.Context, c hostCall) (int32, error) {
	conn, err := c.conn()
	if err != nil {
		return 0, err
	}
	return 0, conn.StartTLS()
}

func importClose(_ context.Context, c hostCall) (int32, error) {
	conn, err := c.conn()
	if err != nil {
		return 0, err
	}
	delete(c.conns, int32(c.args[0]))
	_ = conn.Close() // the handle is gone either way
	return 0, nil
}

func importLastError(_ context.Context, c hostCall) (int32, error) {
	copy(c.bytes(0), c.lastError)
	return int32(len(c.lastError)), nil
}
