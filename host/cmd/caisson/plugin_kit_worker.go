package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"github.com/caisson-dts/caisson/conformance"
	"github.com/caisson-dts/caisson/host/internal/supervisor"
	"github.com/caisson-dts/caisson/host/internal/task"
	"github.com/caisson-dts/caisson/host/internal/watch"
	"github.com/caisson-dts/caisson/sdk"
)

// The kit runs in a worker, as a task does: at full speed, and with a way to stop an endless loop.
const kitWorker = "kit"

type kitRequest struct {
	Path, Config       string
	Only               []string
	Verbose, InProcess bool
}

// command is the one that makes this request, less its choice of cases.
func (r kitRequest) command() string {
	command := "caisson plugin test " + shellWord(r.Path)
	if r.Config != "" {
		command += " --config " + shellWord(r.Config)
	}
	return command
}

var plainWord = regexp.MustCompile(`^[\w./@%+=:,-]+$`)

func shellWord(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// serveKitWorker returns at once, unless this process is the kit's worker. That prints its progress as JSON.
func (a *app) serveKitWorker() {
	if !supervisor.IsWorker(kitWorker) {
		return
	}
	supervisor.Serve(func(ctx context.Context, req kitRequest) (conformance.Report, error) {
		s := conformance.Subject{Path: req.Path, Only: req.Only, Command: req.command(), FullSpeed: true}
		s.Progress = func(r conformance.Result) { _ = json.NewEncoder(os.Stdout).Encode(r) }
		for _, p := range a.host.Plugins {
			if req.InProcess {
				p.WASM = nil
			}
			s.Bundled = append(s.Bundled, p)
		}
		if req.Verbose {
			s.Log = os.Stderr
		}
		if req.Config != "" {
			if err := readKitConfig(req.Config, &s); err != nil {
				return conformance.Report{}, err
			}
		}
		return conformance.Run(ctx, s)
	})
}

// The host's messages speak of a task file, which the kit does not have.
var (
	taskSection = regexp.MustCompile(`^\[plugins\.[^\]]+\] `)
	taskAdvice  = regexp.MustCompile(`(, or|;) (raise \[limits\]|give its \.wasm file as) .*`)
)

// superviseKit prints each result as it comes. If the worker is killed, the case that it was in has failed.
func superviseKit(ctx context.Context, req kitRequest, people io.Writer) (conformance.Report, error) {
	progress, stdout := io.Pipe()
	var ended []conformance.Result
	var last conformance.Result
	read := make(chan struct{})
	go func() {
		defer close(read)
		for decoder := json.NewDecoder(progress); ; {
			var r conformance.Result
			if decoder.Decode(&r) != nil {
				_, _ = io.Copy(io.Discard, progress)
				return
			}
			if last = r; r.Status != "" {
				ended = append(ended, r)
				_, _ = fmt.Fprintln(people, r)
			}
		}
	}()
	log, limits := io.Discard, task.DefaultLimits()
	if req.Verbose {
		log = os.Stderr
	}
	job := supervisor.Job{Kind: kitWorker, Limits: watch.Limits{CallTime: limits.CallTimeout, Memory: limits.WorkerMemory}, Stdout: stdout, Trace: log}
	report, err := supervisor.Run[kitRequest, conformance.Report](ctx, job, req)
	_ = stdout.Close() // a pipe's never fails
	if <-read; err != nil {
		failure := sdk.AsError(err)
		failure.Message = taskAdvice.ReplaceAllString(taskSection.ReplaceAllString(failure.Message, "[settings] "), "")
		err = failure
	}
	if killed := err != nil && report.Plugin.Name == "" && last.Name != ""; !killed {
		return report, err
	}
	report = conformance.Report{Plugin: sdk.Info{Name: req.Path}, Results: ended}
	if last.Status == "" && ctx.Err() == nil {
		last.Status, last.Reason, last.Rerun = conformance.Fail, err.Error(), req.command()+" --run "+last.Name
		report.Results = append(report.Results, last)
		_, _ = fmt.Fprintln(people, last)
	}
	return report, fmt.Errorf("the kit was stopped in %s: %w (drop what a connector has left under the name caisson_kit_...)", last.Name, err)
}
