package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/term"

	"github.com/caisson-dts/caisson/host/internal/folder"
	"github.com/caisson-dts/caisson/host/internal/logging"
	"github.com/caisson-dts/caisson/host/internal/policy"
	"github.com/caisson-dts/caisson/host/internal/shard"
	"github.com/caisson-dts/caisson/host/internal/supervisor"
	"github.com/caisson-dts/caisson/host/internal/task"
	"github.com/caisson-dts/caisson/host/internal/watch"
	"github.com/caisson-dts/caisson/sdk"
)

// Host runs tasks. The zero Host knows only the plugins that a task names by path, and logs nothing.
type Host struct {
	// Plugins are those that tasks can name with no path.
	Plugins []Plugin
	// Stdout takes the log, and the check results of a task that asks for them there.
	Stdout io.Writer
	// JSONLog makes each line of the log a JSON object. Otherwise, if Stdout is a terminal, progress
	// is drawn below the log.
	JSONLog bool
	// Shard makes each task one of several processes that share its rows.
	Shard Shard
	// CacheDir keeps compiled plugins. It defaults to $CAISSON_CACHE_DIR, else to "caisson" in
	// the user's cache folder.
	CacheDir string
	// Supervised runs each task in a worker process: this same program, whose main must call
	// [Host.ServeWorker] first. Plugins then run at full speed, and every limit holds.
	//
	// Otherwise the task runs in this process. Plugins are compiled so that they can be
	// interrupted, which makes them several times slower, and nothing bounds Lua's memory.
	Supervised bool
	// InProcess runs Plugins natively, with no sandbox, even those that have a WASM module.
	InProcess bool
	// Policy, if set, is all that tasks are granted. They are then Supervised, and their paths start
	// at the policy's folder.
	Policy *Policy
}

// Shard is a process's place among those that share a row copy or a row check. The zero Shard does it all.
type Shard struct {
	// Index is from 0 to Count-1.
	Index, Count int
}

// Plugin is a plugin that comes with the program.
type Plugin struct {
	// Native is the plugin's source, linked in. Its name is the plugin's.
	Native sdk.Plugin
	// WASM returns its built module. If it is nil, Native runs in-process, with no sandbox.
	WASM func() ([]byte, error)
}

// Result is how a task ended.
type Result struct {
	// Differs is set if a check found differences. That is not an error.
	Differs bool `json:"differs,omitempty"`
	// Rows counts the rows written.
	Rows int64 `json:"rows,omitempty"`
	// Usage is set for a run under a [Policy], even if it failed.
	Usage *Usage `json:"-"`
}

// The exit codes of the caisson command.
const (
	ExitDone        = 0
	ExitFailed      = 1
	ExitUsage       = 2
	ExitDifferences = 3
)

// ExitCode returns the exit code for what [Host.Run] returned.
func ExitCode(result Result, err error) int {
	switch {
	case err != nil && sdk.AsError(err).Code == sdk.CodeConfig:
		return ExitUsage
	case err != nil:
		return ExitFailed
	case result.Differs:
		return ExitDifferences
	}
	return ExitDone
}

const taskWorker = "task"

// request is what a worker is asked to do. The file is passed whole, as a pipe can be read only once.
type request struct {
	Name      string
	Text      []byte
	CacheDir  string
	InProcess bool
	// Try is the number of rows to show, in place of running the task.
	Try               int
	Action            Action
	Shard             Shard
	JSONLog, Terminal bool
	// Env has the variables that Policy grants.
	Policy *policy.Policy
	Env    map[string]string
}

// Action is what is done with a task.
type Action int

// The actions.
const (
	RunTask Action = iota
	// StartOver forgets the task's saved progress, and runs it.
	StartOver
	// CutOver ends a task that follows changes, once the target has them all.
	CutOver
	// InstallDDLTrigger has the source record its DDL in the task's ddl_meta_tb.
	InstallDDLTrigger
	// ShowPlan prints the plugins, grants, tables and routes of a task, and writes nothing.
	ShowPlan
	// ShowStatus prints the task's saved progress, or the verdict of its shards.
	ShowStatus
)

// RunFile is [Host.Run] for the task in a .toml or .ini file.
func (h *Host) RunFile(ctx context.Context, path string, action Action) (Result, error) {
	return h.startFile(ctx, request{Name: path, Action: action})
}

// Run does an action with a task. Messages call it name, whose extension gives the syntax of text.
// Paths in it are relative to the working directory. An error is an [*sdk.Error].
func (h *Host) Run(ctx context.Context, name string, text []byte, action Action) (Result, error) {
	return h.start(ctx, request{Name: name, Text: text, Action: action}, nil)
}

// TryFile prints the first rows of each table that a task would read, before and after its
// transforms. It does not connect to the target.
func (h *Host) TryFile(ctx context.Context, path string, rows int) error {
	if rows < 1 {
		return sdk.Errorf(sdk.CodeConfig, "the number of rows must be 1 or more")
	}
	_, err := h.startFile(ctx, request{Name: path, Try: rows})
	return err
}

func readBounded(file *os.File, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, task.MaxFileSize+1))
}

func (h *Host) startFile(ctx context.Context, req request) (_ Result, err error) {
	if req.Text, err = readBounded(h.Policy.openTask(req.Name)); err != nil && sdk.AsError(err).Code != sdk.CodePermission {
		err = sdk.Errorf(sdk.CodeConfig, "read the task file: %v", err)
	}
	return h.start(ctx, req, err)
}

// start takes the error of reading the task, as a tenant's run is recorded even then.
func (h *Host) start(ctx context.Context, req request, unread error) (result Result, err error) {
	req.CacheDir, req.InProcess = cmp.Or(h.CacheDir, defaultCacheDir()), h.InProcess
	req.Shard, req.JSONLog, req.Terminal = h.Shard, h.JSONLog, !h.JSONLog && h.Policy == nil && isTerminal(h.Stdout)
	if s := h.Shard; s != (Shard{}) && (s.Index < 0 || s.Index >= s.Count || s.Count > shard.Most) {
		return result, sdk.Errorf(sdk.CodeConfig, "there is no shard %d/%d: there are at most %d, and they count from 0, so that 0/3 to 2/3 make three", s.Index, s.Count, shard.Most)
	}
	defer func() {
		if err != nil && h.JSONLog {
			logging.NewJSON(cmp.Or(h.Stdout, io.Discard), "error").Error(err.Error(), "exit_code", ExitCode(result, err))
		}
	}()
	if h.Policy != nil {
		return h.runTenant(ctx, req, unread)
	}
	t, err := task.Parse(req.Name, req.Text, os.LookupEnv)
	if err = cmp.Or(unread, err); err != nil {
		return result, classify(err)
	}
	stdout := cmp.Or(h.Stdout, io.Discard)
	if h.Supervised {
		job := supervisor.Job{Kind: taskWorker, Limits: supervised(t.Limits), Stdout: stdout}
		if t.Runtime.LogLevel == "trace" {
			job.Trace = os.Stderr
		}
		result, err = supervisor.Run[request, Result](ctx, job, req)
	} else {
		board := watch.NewBoard()
		ctx, stop := watch.Enforce(ctx, board, t.Limits.CallTimeout)
		defer stop()
		result, err = h.run(ctx, t, req, runner{board: board, stdout: stdout, interruptible: true})
	}
	return result, classify(err)
}

func isTerminal(out io.Writer) bool {
	file, ok := out.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

// supervised returns the limits that only a supervisor can enforce.
func supervised(l task.Limits) watch.Limits {
	return watch.Limits{CallTime: l.CallTimeout, CPUTime: l.CPUTime, WallTime: l.WallTime, Memory: l.WorkerMemory, Output: l.Output}
}

// ServeWorker returns at once, unless this process is the worker of a supervised Host. Then it
// runs the task and exits. Only h.Plugins matters here.
func (h *Host) ServeWorker() {
	if !supervisor.IsWorker(taskWorker) {
		return
	}
	supervisor.Serve(func(ctx context.Context, req request) (result Result, err error) {
		var t *task.Task
		board := watch.Watched(ctx)
		if req.Policy != nil {
			t, err = admit(req, board)
		} else {
			t, err = task.Parse(req.Name, req.Text, os.LookupEnv)
		}
		if err == nil {
			folder.Count(board, t.Limits.Output)
			result, err = h.run(ctx, t, req, runner{board: board, stdout: folder.Stdout})
		}
		return result, classify(err)
	})
}

func classify(err error) error {
	if err == nil {
		return nil
	}
	if _, ok := errors.AsType[*task.Error](err); ok {
		return &sdk.Error{Code: sdk.CodeConfig, Message: fmt.Sprint(err)}
	}
	failure := sdk.AsError(err)
	failure.Message = logging.Cut(failure.Message)
	return failure
}

func defaultCacheDir() string {
	if dir := os.Getenv("CAISSON_CACHE_DIR"); dir != "" {
		return dir
	}
	dir, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(dir, "caisson")
}
