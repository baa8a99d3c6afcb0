package host

import (
	"context"
	"io"

	"github.com/caisson-dts/caisson/host/internal/check"
	"github.com/caisson-dts/caisson/host/internal/logging"
	"github.com/caisson-dts/caisson/host/internal/metrics"
	"github.com/caisson-dts/caisson/host/internal/migration"
	"github.com/caisson-dts/caisson/host/internal/plugin"
	"github.com/caisson-dts/caisson/host/internal/preview"
	"github.com/caisson-dts/caisson/host/internal/progress"
	"github.com/caisson-dts/caisson/host/internal/rowcheck"
	"github.com/caisson-dts/caisson/host/internal/session"
	"github.com/caisson-dts/caisson/host/internal/shard"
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
	s := &session.Session{Task: t, Stdout: r.stdout, Progress: progress.NewMeter()}
	works := req.Try == 0 && req.Action != ShowPlan && req.Action != ShowStatus
	logOut, newLog := r.stdout, logging.New
	switch {
	case t.Check.StdoutOnly && works:
		logOut = io.Discard
	case req.JSONLog:
		newLog = logging.NewJSON
	case req.Terminal && works:
		screen := s.Progress.Show(r.stdout)
		defer screen.Close()
		logOut, s.Stdout = screen, screen
	}
	if s.Log = newLog(logOut, t.Runtime.LogLevel); !s.Progress.OnScreen {
		defer s.Progress.Log(s.Log)()
	}
	for _, warning := range t.Warnings {
		s.Log.Warn(warning)
	}
	s.Loader = &plugin.Loader{
		Bundled: h.bundled(req.InProcess), Sections: t.Plugins, Lenient: t.INI, Limits: t.Limits,
		CacheDir: req.CacheDir, Interruptible: r.interruptible, Board: r.board, Log: s.Log, Policy: req.Policy,
	}
	defer s.Loader.Close()
	if req.Policy != nil {
		if err := seal(ctx, s, req); err != nil {
			return result, err
		}
	}
	// Any other action may come while a run of the task has the port.
	if t.Metrics.Address != "" && req.Try == 0 && (req.Action == RunTask || req.Action == StartOver) {
		stop, err := metrics.Serve(ctx, s)
		if err != nil {
			return result, err
		}
		defer stop()
	}
	if result, err = act(ctx, s, req); err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return result, err
}

func act(ctx context.Context, s *session.Session, req request) (result Result, err error) {
	switch t, job := s.Task, s.Task.Job; {
	case req.Try > 0 && (job == task.StructCopy || job == task.StructCheck):
		err = sdk.Errorf(sdk.CodeConfig, "%s is a %s, which reads no rows; try a task with extract_type snapshot", t.File, job)
	case req.Try > 0:
		err = preview.Show(ctx, s, req.Try)
	case req.Action == ShowPlan:
		err = preview.Plan(ctx, s)
	case req.Action == ShowStatus:
		result.Differs, err = migration.Status(ctx, s)
	case req.Action == CutOver && !job.Follows():
		err = sdk.Errorf(sdk.CodeConfig, "%s is a %s; only a task that follows changes can be cut over", t.File, job)
	case req.Action == InstallDDLTrigger:
		err = migration.InstallDDLTrigger(ctx, s)
	case req.Shard.Count > 0:
		return actAsShard(ctx, s, req)
	case job == task.PrecheckOnly:
		err = migration.Precheck(ctx, s)
	case job == task.StructCopy && t.NoTarget:
		err = structure.Discard(ctx, s)
	case job == task.StructCopy:
		_, err = structure.Copy(ctx, s, nil, structure.Everything, false)
	case job.OnlyChecks():
		result.Differs, _, err = check.Run(ctx, s)
	case job == task.Revise:
		result.Rows, err = rowcheck.Revise(ctx, s)
	default:
		result.Rows, result.Differs, err = migration.Run(ctx, s, migration.Options{Init: req.Action == StartOver, Cutover: req.Action == CutOver})
	}
	return result, err
}

func actAsShard(ctx context.Context, s *session.Session, req request) (result Result, err error) {
	round, err := shard.Join(ctx, s, req.Shard.Index, req.Shard.Count, req.Action == StartOver)
	if err != nil {
		return result, err
	}
	defer round.Close()
	if s.Task.Job == task.RowCheck {
		result.Differs, err = check.RunShard(ctx, s, round)
	} else {
		result.Rows, _, err = migration.Run(ctx, s, migration.Options{Round: round})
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
