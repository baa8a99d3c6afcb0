package supervisor

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/caisson-dts/caisson/host/internal/watch"
	"github.com/caisson-dts/caisson/sdk"
)

// stopGrace is how long an interrupted worker has to stop by itself.
const stopGrace = 3 * time.Second

// overseer holds one worker to its limits.
type overseer struct {
	limits  watch.Limits
	board   *watch.Board
	sampler *watch.Sampler
	started time.Time
}

// oversee returns nil when the worker has ended, or the reason to kill it.
func (o *overseer) oversee(ctx context.Context, process *os.Process, ended <-chan struct{}) error {
	ticker := time.NewTicker(watch.Interval)
	defer ticker.Stop()
	interrupted, last := ctx.Done(), time.Now()
	var overdue <-chan time.Time
	for tick := 0; ; tick++ {
		select {
		case <-ended:
			return o.check(0, 0, "") // a write that was refused may have been only a line of the log
		case <-interrupted:
			_ = process.Signal(syscall.SIGTERM)
			interrupted, overdue = nil, time.After(stopGrace)
		case <-overdue:
			return context.Cause(ctx)
		case now := <-ticker.C:
			o.limits = o.limits.Lower(o.board.Asked())
			running, err := o.sampler.Sample(now.Sub(last), o.limits.CallTime)
			var resident int64
			var cpu time.Duration
			if last = now; tick%ticksPerMeasure == 0 {
				resident, cpu = measure(process.Pid)
			}
			if err = cmp.Or(err, o.check(resident, cpu, running), o.checkWall(now)); err != nil {
				return err
			}
		}
	}
}

func (o *overseer) check(resident int64, cpu time.Duration, running string) error {
	switch l := o.limits.Lower(o.board.Asked()); {
	case l.Memory > 0 && resident > l.Memory:
		return o.stop(fmt.Sprintf("took over %d MiB of memory", l.Memory>>20), running, "worker_memory_mb, or lower parallel_size")
	case l.CPUTime > 0 && cpu > l.CPUTime:
		return o.stop(fmt.Sprintf("took over %s of processor time", l.CPUTime), "", "cpu_secs")
	case l.Output > 0 && o.board.Output.Load() > l.Output:
		return o.stop(fmt.Sprintf("wrote over %d MiB of output", l.Output>>20), running, "output_mb")
	}
	return nil
}

func (o *overseer) checkWall(now time.Time) error {
	if limit := o.limits.WallTime; limit > 0 && now.Sub(o.started) > limit {
		return o.stop(fmt.Sprintf("ran for over %s", limit), "", "wall_secs")
	}
	return nil
}

// stop names the plugin that is running, or else the one that has run most.
func (o *overseer) stop(deed, running, key string) error {
	if running != "" {
		deed += " while " + running + " was running"
	} else if busiest := o.sampler.Busiest(); busiest != "" {
		deed += ", with " + busiest + " as its busiest plugin"
	}
	return sdk.Errorf(sdk.CodeLimit, "the task %s, and was stopped; raise [limits] %s", deed, key)
}
