package main

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
	"github.com/caisson-dts/caisson/conformance/internal/tenancy"
)

// tenant is a run under a policy of its own.
type tenant struct {
	cmd          *exec.Cmd
	began, ended time.Time
	// over is closed once ended is set.
	over chan struct{}
}

// startTenant gives a tenant a folder with its task and the guest. Cancelling ctx kills it.
func (t *track) startTenant(ctx context.Context, name string, policy tenancy.Policy, guest, task string) (*tenant, error) {
	dir := filepath.Join(t.dir, name)
	binary, err := harness.Build()
	err = errors.Join(err, os.MkdirAll(filepath.Join(dir, "home"), 0o750))
	for file, text := range map[string]string{name + ".toml": policy.String(), "home/task.toml": task, "home/" + tenancy.GuestFile: guest} {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, file), []byte(text), 0o600))
	}
	output, createErr := os.Create(filepath.Join(dir, "output"))
	if err = errors.Join(err, createErr); err != nil {
		return nil, err
	}
	defer output.Close()
	cmd := exec.CommandContext(ctx, binary, "run", "--policy", name+".toml", "home/task.toml")
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, append(os.Environ(), "CAISSON_CACHE_DIR="+harness.CacheDir()), output, output
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	n := &tenant{cmd: cmd, began: time.Now(), over: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // the exit code says it all
		n.ended = time.Now()
		close(n.over)
	}()
	return n, nil
}

func (n *tenant) output() string {
	text, _ := os.ReadFile(filepath.Join(n.cmd.Dir, "output"))
	return string(text)
}

func (n *tenant) supervisor() process { return process(n.cmd.Process.Pid) }

// when returns the time at which a condition first held, or zero if the run ended before that was seen.
func (n *tenant) when(holds func() bool) time.Time {
	for !holds() {
		select {
		case <-n.over:
			return time.Time{}
		case <-time.After(time.Millisecond):
		}
	}
	return time.Now()
}

// halfway returns the time at which the guest began its fault.
func (n *tenant) halfway() time.Time {
	return n.when(func() bool { return strings.Contains(n.output(), "halfway") })
}

// whenWorker is when for a condition on the worker, once its guest has begun the fault.
func (n *tenant) whenWorker(holds func(process) bool) time.Time {
	n.halfway()
	worker := n.supervisor().child()
	return n.when(func() bool { return holds(worker) })
}

// wait returns an error unless the run ends with this exit code, and its record has that and the texts.
func (n *tenant) wait(code int, texts ...string) error {
	<-n.over
	record, err := tenancy.TakeRecord(filepath.Join(n.cmd.Dir, "usage"))
	ok := n.cmd.ProcessState.ExitCode() == code && record.ExitCode == code
	for _, text := range texts {
		ok = ok && strings.Contains(record.Error, text)
	}
	if !ok {
		err = errors.Join(err, errors.New(record.Tenant+" ended in the wrong way: "+n.output()))
	}
	return err
}
