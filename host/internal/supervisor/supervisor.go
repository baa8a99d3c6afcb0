// Package supervisor runs a task in a worker process, and enforces its limits from outside.
//
// The worker is this same program. It runs guests at full speed, with no way to interrupt them,
// and Lua, whose memory nothing else can bound; the supervisor kills it when it must.
package supervisor

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/caisson-dts/caisson/host/internal/watch"
	"github.com/caisson-dts/caisson/sdk"
)

const (
	workerEnv = "CAISSON_WORKER"
	// The worker's extra descriptors.
	boardFD, requestFD, replyFD = 3, 4, 5
	// stopGrace is how long an interrupted worker has to stop by itself.
	stopGrace = 3 * time.Second
)

// Limits are what the supervisor enforces.
type Limits struct {
	CallTime time.Duration
	Memory   int64
}

type reply[Result any] struct {
	Result Result     `json:"result"`
	Error  *sdk.Error `json:"error,omitempty"`
}

// Run starts a worker, whose main must see by [IsWorker] that it is of this kind and call [Serve] with
// the same types, and waits for its result.
// What the worker prints goes to stdout; what its runtime prints as it crashes, to trace.
func Run[Request, Result any](ctx context.Context, kind string, req Request, limits Limits, stdout, trace io.Writer) (result Result, err error) {
	// The kernel kills the worker when the thread that started it ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	board, boardFile, err := watch.Share()
	if err != nil {
		return result, err
	}
	defer func() { _ = board.Close() }()
	var crash head
	w, err := start(kind, boardFile, stdout, io.MultiWriter(&crash, trace))
	if err != nil {
		return result, fmt.Errorf("start the worker process: %w", err)
	}
	defer w.request.Close()
	defer w.reply.Close()

	go func() { _ = json.NewEncoder(w.request).Encode(req) }() // a worker that died is reported below
	var answer reply[Result]
	var answerErr, exitErr error
	ended := make(chan struct{})
	go func() {
		answerErr = json.NewDecoder(w.reply).Decode(&answer)
		exitErr = w.cmd.Wait()
		close(ended)
	}()
	if err := oversee(ctx, w.cmd.Process, watch.NewSampler(board, limits.CallTime), limits.Memory, ended); err != nil {
		_ = w.cmd.Process.Kill()
		<-ended
		return result, err
	}
	switch {
	case answerErr != nil && ctx.Err() != nil:
		return result, context.Cause(ctx)
	case answerErr != nil:
		return result, fmt.Errorf("the worker process ended before the task did (%w)%s", exitErr, crash.reason())
	case answer.Error != nil:
		return answer.Result, answer.Error
	}
	return answer.Result, nil
}

type worker struct {
	cmd            *exec.Cmd
	request, reply *os.File
}

func start(kind string, board *os.File, stdout, stderr io.Writer) (*worker, error) {
	defer board.Close()
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	requestOut, requestIn, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer requestOut.Close()
	replyOut, replyIn, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, requestIn.Close())
	}
	defer replyIn.Close()
	cmd := exec.Command(self, "worker") // the word is only for people who read ps
	cmd.Env = append(os.Environ(), workerEnv+"="+kind)
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = stdout, stderr, []*os.File{board, requestOut, replyIn}
	cmd.SysProcAttr = dieWithParent()
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(err, requestIn.Close(), replyOut.Close())
	}
	return &worker{cmd: cmd, request: requestIn, reply: replyOut}, nil
}

// oversee returns nil when the worker has ended, or the reason to kill it.
func oversee(ctx context.Context, process *os.Process, sampler *watch.Sampler, maxMemory int64, ended <-chan struct{}) error {
	ticker := time.NewTicker(watch.Interval)
	defer ticker.Stop()
	interrupted, last := ctx.Done(), time.Now()
	var overdue <-chan time.Time
	for tick := 0; ; tick++ {
		select {
		case <-ended:
			return nil
		case <-interrupted:
			_ = process.Signal(syscall.SIGTERM)
			interrupted, overdue = nil, time.After(stopGrace)
		case <-overdue:
			return context.Cause(ctx)
		case now := <-ticker.C:
			busiest, err := sampler.Sample(now.Sub(last))
			if last = now; err != nil {
				return err
			}
			if tick%ticksPerMemoryCheck == 0 && residentBytes(process.Pid) > maxMemory {
				if busiest != "" {
					busiest = " while " + busiest + " was running"
				}
				return sdk.Errorf(sdk.CodeLimit, "the task took over %d MiB of memory%s, and was stopped; raise [limits] worker_memory_mb, or lower parallel_size", maxMemory>>20, busiest)
			}
		}
	}
}

// head keeps the start of what is written to it.
type head struct{ bytes.Buffer }

func (h *head) Write(p []byte) (int, error) {
	h.Buffer.Write(p[:min(len(p), 1024-h.Len())])
	return len(p), nil
}

func (h *head) reason() string {
	if line, _, _ := strings.Cut(h.String(), "\n"); line != "" {
		return ": " + line
	}
	return "; if nobody killed it, the machine may have run out of memory"
}
