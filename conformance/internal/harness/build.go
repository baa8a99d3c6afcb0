// Package harness builds the caisson binary and its plugins, and runs tasks as a user would.
package harness

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"testing"

	"github.com/gofrs/flock"
)

// Root returns the folder of go.mod.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..", "..")
}

// Build makes what `task build` makes, once in a process, and returns the binary's path.
var Build = sync.OnceValues(func() (string, error) {
	binary := filepath.Join(Root(), "bin", "caisson")
	if os.Getenv("CAISSON_TEST_BUILT") != "" { // `task test` has just built it
		return binary, nil
	}
	if err := os.MkdirAll(filepath.Dir(binary), 0o750); err != nil {
		return "", err
	}
	lock := flock.New(binary + ".lock") // test packages run side by side
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	mains, err := filepath.Glob(filepath.Join(Root(), "plugins", "*", "wasm"))
	if err != nil {
		return "", err
	}
	for _, dir := range mains {
		if err := buildModule(dir, modulePath(filepath.Base(filepath.Dir(dir)))); err != nil {
			return "", err
		}
	}
	watchSources()
	return binary, goCommand(Root(), nil, "build", "-tags", "embedded", "-o", binary, "./host/cmd/caisson")
})

// watchSources makes go test's cache depend on the product, which these tests run but do not import.
func watchSources() {
	for _, dir := range []string{"host", "lua", "plugins", "sdk"} {
		_ = filepath.WalkDir(filepath.Join(Root(), dir), func(path string, _ fs.DirEntry, _ error) error {
			_, _ = os.Stat(path)
			return nil
		})
	}
}

func modulePath(name string) string {
	return filepath.Join(Root(), "host", "cmd", "caisson", "built", name+".wasm")
}

func buildModule(dir, out string) error {
	return goCommand(dir, []string{"GOOS=wasip1", "GOARCH=wasm"}, "build", "-buildmode=c-shared", "-buildvcs=false", "-ldflags=-s", "-o", out, ".")
}

func goCommand(dir string, env []string, args ...string) error {
	cmd := exec.CommandContext(context.Background(), "go", args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s in %s: %w\n%s", cmd, dir, err, output)
	}
	return nil
}

// Binary returns the path of the built caisson command.
func Binary(t testing.TB) string {
	t.Helper()
	binary, err := Build()
	if err != nil {
		t.Fatal(err)
	}
	return binary
}

// Module returns the path of a first-party plugin's built .wasm.
func Module(t testing.TB, name string) string {
	t.Helper()
	Binary(t)
	return modulePath(name)
}

var guests sync.Map

// Guest builds a plugin that a test brings, from the main package in dir, and returns its path.
func Guest(t testing.TB, dir string) string {
	t.Helper()
	Binary(t)
	out := filepath.Join(Root(), "bin", "guests", filepath.Base(dir)+".wasm")
	entry, _ := guests.LoadOrStore(out, sync.OnceValue(func() error { return buildModule(dir, out) }))
	if build, ok := entry.(func() error); ok {
		if err := build(); err != nil {
			t.Fatal(err)
		}
	}
	return out
}
