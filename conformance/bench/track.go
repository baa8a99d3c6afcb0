package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
	"github.com/caisson-dts/caisson/conformance/internal/servers"
)

const database = "bench"

// side is a server, with a session on its one database.
type side struct {
	*servers.Server
	*servers.Session
}

// track is two fresh servers, and a folder to run in.
type track struct {
	source, target side
	dir            string
	rows           int
	// beside is a further track that ends with this one.
	beside  *track
	proxies []net.Listener
}

func newTrack(flavour servers.Flavour, rows int) (_ *track, err error) {
	t := &track{rows: rows}
	defer func() {
		if err != nil {
			t.close()
		}
	}()
	if t.dir, err = os.MkdirTemp("", "caisson-bench-"); err != nil {
		return nil, err
	}
	for _, s := range []*side{&t.source, &t.target} {
		if s.Server, err = servers.Start(flavour); err != nil {
			return nil, err
		}
		if s.Session, err = s.Open(context.Background(), ""); err != nil {
			return nil, err
		}
		if err = errors.Join(s.exec("CREATE DATABASE "+database), s.Close()); err != nil {
			return nil, err
		}
		if s.Session, err = s.Open(context.Background(), database); err != nil {
			return nil, err
		}
	}
	return t, nil
}

func (t *track) close() {
	for _, proxy := range t.proxies {
		_ = proxy.Close()
	}
	if t.beside != nil {
		t.beside.close()
	}
	for _, s := range []side{t.source, t.target} {
		if s.Session != nil {
			_ = s.Close()
		}
		if s.Server != nil {
			s.Stop()
		}
	}
	_ = os.RemoveAll(t.dir)
}

func (s side) exec(scripts ...string) error {
	for _, sql := range scripts {
		if _, err := s.Query(context.Background(), sql); err != nil {
			return err
		}
	}
	return nil
}

// agree returns a check that a query gives the same on the target as it does now on the source.
func (t *track) agree(query string) (func() error, error) { return t.agreeOn(query, query) }

func (t *track) agreeOn(ofSource, query string) (func() error, error) {
	want, err := t.source.Query(context.Background(), ofSource)
	return t.targetGives(query, want), err
}

func (t *track) targetGives(query string, want [][]string) func() error {
	return func() error {
		got, err := t.target.Query(context.Background(), query)
		if err == nil && fmt.Sprint(got) != fmt.Sprint(want) {
			err = fmt.Errorf("the target has %v, and the source %v", got, want)
		}
		return err
	}
}

// task has no TLS, and so neither have the peers.
func (t *track) task(settings ...string) harness.Task {
	return t.taskBetween(t.source.Server, t.target.Server).With(settings...)
}

func (t *track) taskBetween(source, target *servers.Server) harness.Task {
	schema := database
	if t.source.Flavour.IsPostgres() {
		schema = "public"
	}
	return harness.Between(source.URL(database), target.URL(database),
		`extractor.ssl_mode = "disable"`, `sinker.ssl_mode = "disable"`, `filter.do_dbs = "`+schema+`"`)
}

func (t *track) command(task string, flags ...string) (*exec.Cmd, error) {
	binary, err := harness.Build()
	cmd := exec.CommandContext(context.Background(), binary, append([]string{"run", "task.toml"}, flags...)...)
	cmd.Dir, cmd.Env = t.dir, append(os.Environ(), "CAISSON_CACHE_DIR="+harness.CacheDir())
	return cmd, errors.Join(err, os.WriteFile(filepath.Join(t.dir, "task.toml"), []byte(task), 0o600))
}

// caisson runs a task file with the built binary.
func (t *track) caisson(task string, flags ...string) func() (usage, error) {
	return func() (usage, error) {
		cmd, err := t.command(task, flags...)
		if err != nil {
			return usage{}, err
		}
		if output, err := cmd.CombinedOutput(); err != nil {
			return usage{}, fmt.Errorf("%w\n%s", err, output)
		}
		// The supervisor waits for its worker, so these cover both.
		used := usage{cpu: cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()}
		if rusage, ok := cmd.ProcessState.SysUsage().(*syscall.Rusage); ok {
			if used.peak = rusage.Maxrss; runtime.GOOS != "darwin" {
				used.peak <<= 10
			}
		}
		return used, nil
	}
}

// client prepares one of a server's own programs.
func (s side) client(name string, args ...string) (*exec.Cmd, error) {
	if !s.Flavour.IsPostgres() {
		args = append([]string{"--ssl-mode=DISABLED", "--get-server-public-key"}, args...)
	}
	cmd, err := s.Command(context.Background(), name, args...)
	if err == nil {
		cmd.Env = append(cmd.Environ(), "PGSSLMODE=disable")
	}
	return cmd, err
}

// pipe runs a program on the source into one on the target. Each is a name and its arguments.
func (t *track) pipe(from, to []string) func() (usage, error) {
	return func() (usage, error) {
		reader, readerErr := t.source.client(from[0], from[1:]...)
		writer, writerErr := t.target.client(to[0], to[1:]...)
		out, in, pipeErr := os.Pipe()
		if err := errors.Join(readerErr, writerErr, pipeErr); err != nil {
			return usage{}, err
		}
		var readerSaid, writerSaid bytes.Buffer
		reader.Stdout, reader.Stderr, writer.Stdin, writer.Stderr = in, &readerSaid, out, &writerSaid
		err := errors.Join(reader.Start(), writer.Start(), in.Close(), out.Close(), reader.Wait(), writer.Wait())
		if err != nil {
			return usage{}, fmt.Errorf("%w\n%s%s", err, &readerSaid, &writerSaid)
		}
		return usage{}, nil
	}
}
