// Package tenancy has what tests and benchmarks of policies share: a guest that misbehaves, and readers of what a run leaves.
package tenancy

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
)

// GuestFile is where [Task] looks for the guest.
const GuestFile = "unruly.wasm"

// Guest returns the module of testdata/unruly.rs. It is optimized, since a tenant's run may have to compile it.
func Guest(rustc string) (string, error) {
	path, err := harness.BuildRust(rustc, filepath.Join(harness.Root(), "conformance", "internal", "tenancy", "testdata", "unruly.rs"), "-C lto=off")
	if err != nil {
		return "", err
	}
	module, err := os.ReadFile(path)
	// The examples' ABI module gives only true results, so its export trades names with one that can lie.
	return strings.NewReplacer("caisson_call", "wrapped_call", "wrapped_call", "caisson_call").Replace(string(module)), err
}

// Digest is how a policy names a module.
func Digest(module string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(module))) }

// Task reads the guest's ten rows. The guest is granted the file or the address in url.
func Task(url, fault, arg string) harness.Task {
	return harness.Task{
		`extractor.db_type = "unruly"`, fmt.Sprintf("extractor.url = %q", url), `filter.do_dbs = "s"`,
		fmt.Sprintf("plugins.unruly.path = %q", GuestFile), fmt.Sprintf("plugins.unruly.fault = %q", fault), "plugins.unruly.arg = " + quote(arg),
	}
}
