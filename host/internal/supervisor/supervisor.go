// Package supervisor runs a task in a worker process, and enforces its limits from outside.
//
// The worker is this same program. It runs guests at full speed, with no way to interrupt them,
// and Lua, whose memory nothing else can bound; the supervisor kills it when it must.
package supervisor

import (
	"bytes"
	"cmp"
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
)

// Job says how to run a worker.
type Job struct {
	// Kind is what the worker's main asks [IsWorker].
	Kind   string
	Limits watch.Limits
	// Stdout takes what the worker prints, and Trace, if set, what its runtime prints as it crashes.
	Stdout, Trace io.Writer
	// Env is the worker's environment. If it is nil, it has ours.
	Env []string
	// Ended, if set, is told what the worker used, however it ended.
	Ended func(Spent, *watch.Tally)
}

// Spent is what the kernel says of a worker.
type Spent struct {
	Wall, CPU  time.Duration
	PeakMemory int64
}

type reply[Result any] struct {
	Result Result     `json:"result"`
	Error  *sdk.Error `json:"error,omitempty"`
}

// Run starts a worker, whose main must call [Serve] with the same types, and waits for its result.
func Run[Request, Result any](ctx context.Context, job Job, req Request) (result Result, err error) {
	if os.Getenv(workerEnv) != "" {
		return result, errors.New("this worker has not served its task; call Host.ServeWorker first in main")
	}
	// The kernel kills the worker when the thread that started it ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	board, boardFile, err := watch.Share()
	if err != nil {
		return result, err
	}
	defer func() { _ = board.Close() }()
	var crash head
	o := overseer{limits: job.Limits, board: board, sampler: watch.NewSampler(board), started: time.Now()}
	w, err := start(job, boardFile, io.MultiWriter(&crash, cmp.Or(job.Trace, io.Discard)))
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
	if err = o.oversee(ctx, w.cmd.Process, ended); err != nil {
		_ = w.cmd.Process.Kill()
		<-ended
	}
	if state := w.cmd.ProcessState; job.Ended != nil && state != nil {
		usage, _ := state.SysUsage().(*syscall.Rusage)
		job.Ended(Spent{time.Since(o.started), state.UserTime() + state.SystemTime(), usage.Maxrss * maxrssUnit}, &board.Tally)
	}
	switch {
	case err != nil:
		return result, err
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

func start(job Job, board *os.File, stderr io.Writer) (*worker, error) {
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
	cmd.Env = job.Env
	cmd.Env = append(cmd.Environ(), workerEnv+"="+job.Kind)
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = job.Stdout, stderr, []*os.File{board, requestOut, replyIn}
	cmd.SysProcAttr = dieWithParent()
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(err, requestIn.Close(), replyOut.Close())
	}
	return &worker{cmd: cmd, request: requestIn, reply: replyOut}, nil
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
