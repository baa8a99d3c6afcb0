package servers

import (
	"context"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// rust is no server, but is found and installed as one is.
const rust Flavour = "rust"

var rustBin = sync.OnceValues(func() (string, error) { return locate(rust) })

// Rustc returns the path of a Rust compiler that can build for WASI preview 1.
func Rustc(t testing.TB) string {
	t.Helper()
	bin, err := rustBin()
	check(t, err)
	return filepath.Join(bin, "rustc")
}

// buildsWASI looks for the target's library under its name, and under the one it had before Rust 1.78.
func buildsWASI(rustc string) bool {
	for _, target := range []string{"wasm32-wasip1", "wasm32-wasi"} {
		dir, err := exec.CommandContext(context.Background(), rustc, "--print", "target-libdir", "--target", target).Output()
		if err == nil {
			libraries, _ := filepath.Glob(filepath.Join(strings.TrimSpace(string(dir)), "libstd-*"))
			return len(libraries) > 0
		}
	}
	return false
}
