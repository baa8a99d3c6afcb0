package harness

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// patience ends a run that hangs, so that one test fails rather than the whole package.
const patience = 4 * time.Minute

// Dir is a working directory for runs of the binary.
type Dir struct {
	t    testing.TB
	Path string
	// Env is added to the environment.
	Env []string
	// Flags are added to each command.
	Flags []string
	// Programs is a folder that scripts search after the binary's.
	Programs string
	// Patience is how long a run may take.
	Patience time.Duration
}

// NewDir returns an empty folder that lasts as long as the test.
func NewDir(t testing.TB) *Dir { return &Dir{t: t, Path: t.TempDir(), Patience: patience} }

// Write writes a file into the folder, and returns the folder.
func (d *Dir) Write(name, text string) *Dir {
	d.t.Helper()
	if err := os.WriteFile(filepath.Join(d.Path, name), []byte(text), 0o600); err != nil {
		d.t.Fatal(err)
	}
	return d
}

// Read returns a file of the folder, or "" if there is none.
func (d *Dir) Read(name string) string {
	d.t.Helper()
	text, err := os.ReadFile(filepath.Join(d.Path, name))
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		d.t.Fatal(err)
	}
	return string(text)
}

// Has reports whether the folder has a file.
func (d *Dir) Has(name string) bool {
	_, err := os.Stat(filepath.Join(d.Path, name))
	return err == nil
}

// Run runs the binary to its end.
func (d *Dir) Run(args ...string) *Result {
	d.t.Helper()
	return d.Start(args...).Wait()
}

// Task runs a TOML task.
func (d *Dir) Task(toml string) *Result {
	d.t.Helper()
	return d.Write("task.toml", toml).Run("run", "task.toml")
}

// Run runs a TOML task in a new folder.
func Run(t testing.TB, toml string) *Result {
	t.Helper()
	return NewDir(t).Task(toml)
}

// Process is a run that has started.
type Process struct {
	*os.Process
	dir            *Dir
	cmd            *exec.Cmd
	stdout, stderr *os.File
}

// Start starts the binary. It is killed when the test ends.
func (d *Dir) Start(args ...string) *Process {
	d.t.Helper()
	return d.start(Binary(d.t), slices.Concat(args, d.Flags)...)
}

// Shell runs a bash script, which stops at the first command that fails.
func (d *Dir) Shell(script string) *Result {
	d.t.Helper()
	return d.StartShell(script).Wait()
}

// StartShell starts a script. It is killed when the test ends, with all that it started.
func (d *Dir) StartShell(script string) *Process {
	d.t.Helper()
	return d.start("bash", "-euo", "pipefail", "-c", script)
}

func (d *Dir) start(program string, args ...string) *Process {
	d.t.Helper()
	ctx, cancel := context.WithTimeout(d.t.Context(), d.Patience)
	d.t.Cleanup(cancel)
	p := &Process{dir: d, cmd: exec.CommandContext(ctx, program, args...), stdout: d.capture(), stderr: d.capture()}
	p.cmd.Dir, p.cmd.Stdout, p.cmd.Stderr = d.Path, p.stdout, p.stderr
	p.cmd.Env = d.Environ()
	if program == "bash" {
		p.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		p.cmd.Cancel = func() error { return syscall.Kill(-p.Pid, syscall.SIGKILL) }
	}
	if err := p.cmd.Start(); err != nil {
		d.t.Fatal(err)
	}
	p.Process = p.cmd.Process
	return p
}

// Environ is the environment of the folder's runs, with the binary on the PATH.
func (d *Dir) Environ() []string {
	d.t.Helper()
	own := filepath.Dir(Binary(d.t))
	path := strings.Join([]string{own, cmp.Or(d.Programs, own), os.Getenv("PATH")}, string(os.PathListSeparator))
	return append(append(os.Environ(), "CAISSON_CACHE_DIR="+CacheDir(), "PATH="+path), d.Env...)
}

// CacheDir is where tests keep compiled plugins, apart from the user's own.
func CacheDir() string { return filepath.Join(Root(), "bin", "cache") }

func (d *Dir) capture() *os.File {
	d.t.Helper()
	file, err := os.CreateTemp(d.t.TempDir(), "output")
	if err != nil {
		d.t.Fatal(err)
	}
	d.t.Cleanup(func() { _ = file.Close() })
	return file
}

func contents(file *os.File) string {
	text, _ := os.ReadFile(file.Name())
	return string(bytes.ToValidUTF8(text, []byte("?")))
}

// Dir returns the folder that the process runs in.
func (p *Process) Dir() *Dir { return p.dir }

// Output returns what the process has printed so far.
func (p *Process) Output() string { return contents(p.stdout) + contents(p.stderr) }

// Await waits until the process has printed text.
func (p *Process) Await(text string) {
	p.dir.t.Helper()
	if !p.Until(func() bool { return strings.Contains(p.Output(), text) }) {
		p.dir.t.Fatalf("caisson did not print %q:\n%s", text, p.Output())
	}
}

// Until waits for a condition, but not for long once the process has reported a failure.
func (p *Process) Until(holds func() bool) bool {
	poll(func() bool { return holds() || contents(p.stderr) != "" })
	return holds()
}

// Eventually waits until a condition holds.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	if !poll(holds) {
		t.Fatalf("gave up waiting until %s", what)
	}
}

func poll(holds func() bool) bool {
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// Wait waits for the end. Whatever else a test expects, no run may print a stack trace.
func (p *Process) Wait() *Result {
	p.dir.t.Helper()
	_ = p.cmd.Wait() // the exit code says it all
	r := &Result{Dir: p.dir, Code: p.cmd.ProcessState.ExitCode(), Stdout: contents(p.stdout), Stderr: contents(p.stderr)}
	if strings.Contains(r.Stderr, "goroutine ") {
		p.dir.t.Errorf("caisson printed a stack trace:\n%s", r)
	}
	return r
}

// Result is a run that has ended.
type Result struct {
	*Dir
	// Code is -1 after a signal.
	Code           int
	Stdout, Stderr string
}

func (r *Result) String() string { return fmt.Sprintf("exit %d\n%s%s", r.Code, r.Stdout, r.Stderr) }

// Want ends the test unless the run had this exit code and printed each of the texts.
func (r *Result) Want(code int, texts ...string) *Result {
	r.t.Helper()
	if r.Code != code {
		r.t.Fatalf("want exit %d, got %s", code, r)
	}
	for _, text := range texts {
		if !strings.Contains(r.Stdout+r.Stderr, text) {
			r.t.Fatalf("want %q in the output, got %s", text, r)
		}
	}
	if code != 0 && code != 3 && strings.Count(r.Stderr, "\n") != 1 {
		r.t.Fatalf("want one line on stderr, got %s", r)
	}
	return r
}
