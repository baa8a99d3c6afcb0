package harness

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
)

var rustBuilds sync.Map

// BuildRust builds a .rs file with the examples' own script, once in a process, and returns the module's path.
func BuildRust(rustc, source, flags string) (string, error) {
	out := filepath.Join(Root(), "bin", "guests")
	build, _ := rustBuilds.LoadOrStore(source, sync.OnceValue(func() error {
		if err := os.MkdirAll(out, 0o750); err != nil {
			return err
		}
		cmd := exec.CommandContext(context.Background(), filepath.Join(Root(), "plugins", "examples", "rust", "build.sh"), source)
		cmd.Dir, cmd.Env = out, append(os.Environ(), "RUSTC="+rustc, "RUSTFLAGS="+flags)
		if output, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("build %s: %w\n%s", source, err, output)
		}
		return nil
	}))
	return filepath.Join(out, strings.TrimSuffix(filepath.Base(source), ".rs")+".wasm"), build.(func() error)()
}
