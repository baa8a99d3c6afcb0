package supervisor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/caisson-dts/caisson/host/internal/watch"
	"github.com/caisson-dts/caisson/sdk"
)

// errInterrupted is the cause of a task that a signal stopped.
var errInterrupted = errors.New("interrupted: the task did not finish")

// IsWorker reports whether [Run] started this process, for this kind of work.
func IsWorker(kind string) bool { return os.Getenv(workerEnv) == kind }

// Serve does the supervisor's request, replies and exits.
func Serve[Request, Result any](work func(context.Context, Request) (Result, error)) {
	if err := serve(work); err != nil {
		fmt.Fprintln(os.Stderr, "worker:", err)
		os.Exit(1)
	}
	os.Exit(0)
}

func serve[Request, Result any](work func(context.Context, Request) (Result, error)) error {
	ctx, stop := Interruptible(context.Background())
	defer stop()
	board, err := watch.Attach(os.NewFile(boardFD, "board"))
	if err != nil {
		return err
	}
	requests := os.NewFile(requestFD, "request")
	var req Request
	if err := json.NewDecoder(requests).Decode(&req); err != nil {
		return err
	}
	go func() {
		_, _ = io.Copy(io.Discard, requests) // ends when the supervisor does
		os.Exit(1)
	}()
	var answer reply[Result]
	if answer.Result, err = work(watch.With(ctx, board), req); err != nil {
		answer.Error = sdk.AsError(err)
	}
	return json.NewEncoder(os.NewFile(replyFD, "reply")).Encode(answer)
}

// Interruptible returns a context that SIGINT, SIGTERM or SIGHUP ends with errInterrupted.
func Interruptible(parent context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(parent)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	go func() {
		select {
		case <-signals:
			cancel(errInterrupted)
		case <-ctx.Done():
		}
	}()
	return ctx, func() {
		signal.Stop(signals)
		cancel(nil)
	}
}
