package host

import (
	"context"
	"io"

	"github.com/caisson-dts/caisson/host/internal/check"
	"github.com/caisson-dts/caisson/host/internal/logging"
	"github.com/caisson-dts/caisson/host/internal/migration"
	"github.com/caisson-dts/caisson/host/internal/plugin"
	"github.com/caisson-dts/caisson/host/internal/preview"
	"github.com/caisson-dts/caisson/host/internal/rowcheck"
	"github.com/caisson-dts/caisson/host/internal/session"
	"github.com/caisson-dts/caisson/host/internal/structure"
	"github.com/caisson-dts/caisson/host/internal/task"
	"github.com/caisson-dts/caisson/host/internal/watch"
	"github.com/caisson-dts/caisson/sdk"
)

// runner is the process that a task runs in.
type runner struct {
	board         *watch.Board
	stdout        io.Writer
	interruptible bool
}

func (h *Host) run(ctx context.Context, t *task.Task, req request, r runner) (result Result, err error) {
	logOut := r.stdout
	if t.Check.StdoutOnly {
		logOut = io.Discard
	}
	log := logging.New(logOut, t.Runtime.LogLevel)
	for _, warning := range t.Warnings {
		log.Warn(warning)
	}
	loader := &plugin.Loader{
		Bundled: h.bundled(req.InProcess), Sections: t.Plugins, Lenient: t.INI, Limits: t.Limits,
		CacheDir: req.CacheDir, Interruptible: r.interruptible, Board: r.board, Log: log, Policy: req.Policy,
	}
	defer loader.Close()
	s := &session.Session{Task: t, Loader: loader, Log: log, Stdout: r.stdout}
	if req.Policy != nil {
		if err := seal(ctx, s, req); err != nil {
			return result, err
		}
	}
	switch job := t.Job; {
	case req.Try > 0 && (job == task.StructCopy || job == task.StructCheck):
		err = sdk.Errorf(sdk.CodeConfig, "%s is a %s, which reads no rows; try a task with extract_type snapshot", t.File, job)
	case req.Try > 0:
		err = preview.Show(ctx, s, req.Try)
	case req.Action == CutOver && !job.Follows():
		err = sdk.Errorf(sdk.CodeConfig, "%s is a %s; only a task that follows changes can be cut over", t.File, job)
	case req.Action == InstallDDLTrigger:
		err = migration.InstallDDLTrigger(ctx, s)
	case job == task.PrecheckOnly:
		err = migration.Precheck(ctx, s)
	case job == task.StructCopy:
		_, err = structure.Copy(ctx, s, nil, structure.Everything, false)
	case job.OnlyChecks():
		result.Differs, err = check.Run(ctx, s)
	case job == task.Revise:
		result.Rows, err = rowcheck.Revise(ctx, s)
	default:
		result.Rows, result.Differs, err = migration.Run(ctx, s, migration.Options{Init: req.Action == StartOver, Cutover: req.Action == CutOver})
	}
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return result, err
}

func (h *Host) bundled(inProcess bool) []plugin.Bundled {
	bundled := make([]plugin.Bundled, len(h.Plugins))
	for i, p := range h.Plugins {
		if bundled[i] = plugin.Bundled(p); inProcess {
			bundled[i].WASM = nil
		}
	}
	return bundled
}
