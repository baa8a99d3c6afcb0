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

// FindRustc returns the path of a Rust compiler that can build for WASI preview 1.
var FindRustc = sync.OnceValues(func() (string, error) {
	bin, err := locate(rust)
	return filepath.Join(bin, "rustc"), err
})

// Rustc is FindRustc for a test.
func Rustc(t testing.TB) string {
	t.Helper()
	rustc, err := FindRustc()
	check(t, err)
	return rustc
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
