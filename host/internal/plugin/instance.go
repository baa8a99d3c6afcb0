package plugin

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"runtime"
	"runtime/debug"
	"strings"
	"time"

	"github.com/caisson-dts/caisson/host/internal/folder"
	"github.com/caisson-dts/caisson/host/internal/network"
	"github.com/caisson-dts/caisson/host/internal/sandbox"
	"github.com/caisson-dts/caisson/host/internal/watch"
	"github.com/caisson-dts/caisson/sdk"
	"github.com/caisson-dts/caisson/sdk/abi"
)

const (
	maxMessage = 4 << 10
	// minSecret is the shortest secret that is masked. Masking "a" would garble every message,
	// and give the secret away.
	minSecret = 4
	closeWait = 2 * time.Second
)

// Instance is one open instance of a plugin. It is not safe for concurrent use.
type Instance struct {
	// Plugin is what it is an instance of.
	Plugin *Plugin

	loader  *Loader
	label   string
	secrets []string
	connect network.Patience
	slot    *watch.Slot
	sockets *network.Sockets
	tap     Tap
	cursor  cursor
	// mark has no Origin unless writes are marked. marked is set while the open transaction has it.
	mark   sdk.Mark
	marked bool
	// dropped counts the lines that it logged too fast.
	dropped int
	counted bool
	// overLimit is a tenant's dial that passed a limit. It fails the call, whatever the plugin makes of it.
	overLimit error
	// Exactly one of these is set.
	guest  *sandbox.Instance
	native *abi.Server
}

func (p *Plugin) start(ctx context.Context, files *sandbox.Files, label string) (*Instance, error) {
	in := &Instance{Plugin: p, loader: p.loader}
	if err := cmp.Or(in.assign(label, nil), in.enlist()); err != nil {
		in.Free()
		return nil, err
	}
	if p.module == nil {
		in.native = abi.NewServer(p.native, lender{in})
		return in, nil
	}
	if files != nil {
		// A busy disk is no more the plugin's own time than a busy server is.
		files = new(*files)
		files.Waiting = func() func() {
			in.slot.Pause()
			return in.slot.Resume
		}
	}
	in.slot.Enter()
	guest, err := p.module.Start(ctx, lender{in}, files)
	in.slot.Pause()
	if in.guest = guest; err != nil {
		in.Free()
		return nil, in.explain(ctx, err)
	}
	return in, nil
}

// assign gives the instance its name in messages, and its sockets.
func (in *Instance) assign(label string, grant *network.Grant) (err error) {
	in.slot.Release()
	in.label = label
	in.slot, err = in.loader.Board.Claim(label)
	in.sockets = network.NewSockets(in.loader.rules, grant, in.slot)
	return err
}

// lender is the instance's [sdk.Host].
type lender struct{ in *Instance }

func (l lender) Dial(ctx context.Context, address string) (sdk.Conn, error) {
	dial := func() (sdk.Conn, error) {
		conn, err := l.in.sockets.Dial(ctx, address)
		if err != nil && l.in.loader.Policy != nil && sdk.AsError(err).Code == sdk.CodeLimit {
			l.in.overLimit = err
		}
		return conn, err
	}
	if l.in.tap != nil {
		return l.in.tap(dial)
	}
	return dial()
}

func (l lender) Log(level sdk.Level, message string) {
	to := [...]slog.Level{slog.LevelDebug, slog.LevelInfo, slog.LevelWarn, slog.LevelError}[min(max(level, sdk.LevelDebug), sdk.LevelError)]
	if log := l.in.loader.Log; log.Enabled(context.Background(), to) && l.in.mayLog() {
		log.Log(context.Background(), to, l.in.label+": "+l.in.scrub(message))
	}
}

func (in *Instance) scrub(text string) string {
	for _, secret := range in.secrets {
		if strings.Contains(text, secret) {
			text = strings.ReplaceAll(text, secret, "***")
			if in.loader.OnSecret != nil {
				in.loader.OnSecret()
			}
		}
	}
	if len(text) > maxMessage {
		text = strings.ToValidUTF8(text[:maxMessage], "") + "..."
	}
	return text
}

func (in *Instance) explain(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx) // the plugin only saw its sockets close
	}
	failure := sdk.AsError(err)
	failure.Message = in.label + ": " + in.scrub(failure.Message)
	return failure
}

// Call makes one call in the ABI's own terms. The reply is valid until the next.
func (in *Instance) Call(ctx context.Context, op abi.Op, req abi.Message) (reply abi.Message, err error) {
	if ctx.Err() != nil {
		return reply, context.Cause(ctx)
	}
	in.sockets.SetPatience(in.patience(op))
	defer context.AfterFunc(ctx, in.sockets.Close)()
	if op == abi.OpDumpTestRows {
		in.slot.EnterLong()
	} else {
		in.slot.Enter()
	}
	if in.guest != nil {
		reply, err = in.guest.Call(ctx, op, req)
	} else {
		reply, err = in.callNative(ctx, op, req)
	}
	if folder.Charge(0) != nil {
		in.loader.Board.Note(watch.Overrun, in.label) // a call may be too short for the supervisor to see
	}
	in.slot.Pause()
	if err = cmp.Or(in.overLimit, err); err != nil {
		return abi.Message{}, in.explain(ctx, err)
	}
	return reply, nil
}

func (in *Instance) patience(op abi.Op) network.Patience {
	switch op {
	case abi.OpOpen:
		return in.connect
	case abi.OpApplyDDL, abi.OpWrite, abi.OpPrepareStream:
		// An index may take hours to build, in silence. TCP keepalives notice a dead server.
		return network.Patience{}
	default:
		return network.Patience{Time: in.loader.Limits.IdleTimeout, Setting: "[limits] idle_timeout_secs"}
	}
}

func (in *Instance) callNative(ctx context.Context, op abi.Op, req abi.Message) (reply abi.Message, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = sandbox.Panicked(lender{in}, cause, debug.Stack())
		}
	}()
	if !in.loader.Interruptible {
		ctx = context.WithoutCancel(ctx) // watching a context slows Lua down
	}
	return in.native.Call(ctx, op, req)
}

type none struct{}

// call sends a head, which is any of the ABI's messages or nil, and decodes that of the reply.
func call[Out any](ctx context.Context, in *Instance, op abi.Op, head any) (Out, error) {
	out, _, err := exchange[Out](ctx, in, op, head, nil)
	return out, err
}

// tell is [call] where the reply is empty.
func (in *Instance) tell(ctx context.Context, op abi.Op, head any) error {
	_, err := call[none](ctx, in, op, head)
	return err
}

func exchange[Out any](ctx context.Context, in *Instance, op abi.Op, head any, body []byte) (out Out, replyBody []byte, err error) {
	req := abi.Message{Body: body}
	if head != nil {
		if req.Head, err = json.Marshal(head); err != nil {
			return out, nil, fmt.Errorf("encode %s: %w", op, err)
		}
	}
	reply, err := in.Call(ctx, op, req)
	if err != nil {
		return out, nil, err
	}
	if len(reply.Head) > 0 {
		if err := json.Unmarshal(reply.Head, &out); err != nil {
			return out, nil, in.broke("its reply to %s is not valid: %v", op, err)
		}
	}
	return out, reply.Body, nil
}

func (in *Instance) broke(format string, args ...any) error {
	return sdk.Errorf(sdk.CodeInternal, "%s: it broke the ABI: %s", in.label, in.scrub(fmt.Sprintf(format, args...)))
}

// Close lets the plugin say goodbye to its server, then frees it.
func (in *Instance) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), closeWait)
	defer cancel()
	err := in.tell(ctx, abi.OpClose, nil)
	in.Free()
	return err
}

// Memory returns the size of a guest's memory, or else of this process's live heap.
func (in *Instance) Memory() int64 {
	if in.guest != nil {
		return in.guest.Memory()
	}
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// Free ends the instance with no call to the plugin.
func (in *Instance) Free() {
	in.discharge()
	in.sockets.Close()
	in.slot.Release()
	if in.slot = nil; in.guest != nil {
		in.guest.Close()
	}
}
