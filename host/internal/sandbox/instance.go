package sandbox

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"encoding/json"
	"errors"
	"math"
	"strings"
	"time"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
	"github.com/tetratelabs/wazero/sys"

	"github.com/caisson-dts/caisson/sdk"
	"github.com/caisson-dts/caisson/sdk/abi"
)

// Instance is a running module. It is not safe for concurrent use.
type Instance struct {
	module       api.Module
	buffer, call api.Function
	memory       *memory
	limit        int64
	host         sdk.Host
	output       output
	conns        map[int32]sdk.Conn
	lastHandle   int32
	lastError    []byte
	// done ends a sleep in the current call.
	done <-chan struct{}
	// dead is set by a trap or an exit, after which the guest's state means nothing.
	dead error
}

type instanceKey struct{}

// Start makes an instance that reaches the world only through host and files, which may be nil.
func (m *Module) Start(ctx context.Context, host sdk.Host, files *Files) (*Instance, error) {
	mem, err := newMemory(m.opts.MaxMemory)
	if err != nil {
		return nil, err
	}
	in := &Instance{memory: mem, limit: m.opts.MaxMemory, host: host, conns: map[int32]sdk.Conn{}}
	in.output.host = host
	cfg := wazero.NewModuleConfig().WithName("").WithStartFunctions().
		WithStdout(&in.output).WithStderr(&in.output).
		WithSysWalltime().WithSysNanotime().WithNanosleep(in.sleep).WithRandSource(rand.Reader)
	if files != nil {
		cfg = cfg.WithFSConfig(files.config())
	}
	ctx = in.enter(ctx)
	in.module, err = m.runtime.InstantiateModule(experimental.WithMemoryAllocator(ctx, mem), m.compiled, cfg)
	if err != nil {
		mem.unmap()
		return nil, sdk.Errorf(sdk.CodeInternal, "it cannot start: %s", firstLine(err.Error()))
	}
	if initialize := in.module.ExportedFunction("_initialize"); initialize != nil {
		if _, err := initialize.Call(ctx); err != nil {
			defer in.Close()
			return nil, in.die(err)
		}
	}
	in.buffer, in.call = in.module.ExportedFunction(abi.ExportBuffer), in.module.ExportedFunction(abi.ExportCall)
	return in, nil
}

func (in *Instance) enter(ctx context.Context) context.Context {
	in.done = ctx.Done()
	in.output.reset()
	return context.WithValue(ctx, instanceKey{}, in)
}

func (in *Instance) sleep(ns int64) {
	timer := time.NewTimer(time.Duration(ns))
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-in.done:
		// Returning would not do: a guest that finds that it woke early sleeps again.
		panic("its sleep was interrupted")
	}
}

// Call makes one call. The reply is the guest's own memory, valid until the next call.
func (in *Instance) Call(ctx context.Context, op abi.Op, req abi.Message) (abi.Message, error) {
	if in.dead != nil {
		return abi.Message{}, in.dead
	}
	ctx = in.enter(ctx)
	size := len(op) + len(req.Head) + len(req.Body)
	if int64(size) > min(in.limit, math.MaxInt32) {
		return abi.Message{}, errMemory(in.limit)
	}
	stack := []uint64{uint64(size), 0, 0}
	if err := in.buffer.CallWithStack(ctx, stack); err != nil {
		return abi.Message{}, in.die(err)
	}
	buf, ok := in.module.Memory().Read(uint32(stack[0]), uint32(size))
	if !ok {
		return abi.Message{}, in.broke("its buffer lies outside its memory")
	}
	at := copy(buf, op)
	at += copy(buf[at:], req.Head)
	copy(buf[at:], req.Body)
	stack[0], stack[1], stack[2] = uint64(len(op)), uint64(len(req.Head)), uint64(len(req.Body))
	if err := in.call.CallWithStack(ctx, stack); err != nil {
		return abi.Message{}, in.die(err)
	}
	in.output.flush()
	return in.readReply(uint32(stack[0]))
}

func (in *Instance) readReply(at uint32) (abi.Message, error) {
	mem := in.module.Memory()
	result, ok := mem.Read(at, 20)
	if !ok {
		return abi.Message{}, in.broke("its result lies outside its memory")
	}
	word := func(i int) uint32 { return binary.LittleEndian.Uint32(result[4*i:]) }
	head, headOK := mem.Read(word(1), word(2))
	body, bodyOK := mem.Read(word(3), word(4))
	if !headOK || !bodyOK {
		return abi.Message{}, in.broke("its reply lies outside its memory")
	}
	if word(0) == abi.StatusOK {
		return abi.Message{Head: head, Body: body}, nil
	}
	var failure sdk.Error
	if word(0) != abi.StatusError || json.Unmarshal(head, &failure) != nil {
		return abi.Message{}, in.broke("its reply has an unknown status or an unreadable error")
	}
	return abi.Message{}, &failure
}

func (in *Instance) broke(how string) error {
	in.dead = sdk.Errorf(sdk.CodeInternal, "it broke the ABI: %s", how)
	return in.dead
}

// die explains a trap or an exit in one line. The stack of a panic goes to the log.
func (in *Instance) die(err error) error {
	const advice = "; this is a fault in the plugin (log_level debug shows what it printed)"
	crash, crashed := findCrash(string(in.output.text))
	if len(crash.frames) > 0 && !in.memory.refused {
		in.output.text = in.output.text[:crash.start] // the debug log need not have it twice
	}
	in.output.flush()
	exit, exited := errors.AsType[*sys.ExitError](err)
	switch {
	case in.memory.refused:
		in.dead = errMemory(in.limit)
	case crashed:
		in.dead = crash.report(in.host)
	case exited:
		in.dead = sdk.Errorf(sdk.CodeInternal, "it exited with status %d in the middle of a call%s", exit.ExitCode(), advice)
	default:
		in.dead = sdk.Errorf(sdk.CodeInternal, "it trapped: %s%s", firstLine(err.Error()), advice)
	}
	return in.dead
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}

// Close frees the instance, with no call to the guest.
func (in *Instance) Close() {
	in.dead = sdk.Errorf(sdk.CodeInternal, "the instance is closed")
	_ = in.module.Close(context.Background())
	in.memory.unmap()
}
