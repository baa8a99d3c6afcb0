// Package confine has the kernel bound a tenant's worker, as a second wall behind the sandbox.
package confine

import (
	"errors"
	"fmt"
	"time"

	"golang.org/x/sys/unix"
)

// Grants are all that the process will still need.
type Grants struct {
	// Folder may be read and written, and CacheDir read.
	Folder, CacheDir string
	Ports            []uint16
}

// Resources sets resource limits that the process cannot raise, and says which. The supervisor ends
// a task at cpu; the kernel does so a little later.
func Resources(cpu time.Duration, files int) (string, error) {
	const grace = 5
	seconds := uint64(cpu/time.Second) + grace
	lower := func(resource int, to uint64) error {
		var limit unix.Rlimit
		if err := unix.Getrlimit(resource, &limit); err != nil {
			return err
		}
		limit.Max = min(limit.Max, to)
		limit.Cur = limit.Max
		return unix.Setrlimit(resource, &limit)
	}
	if err := errors.Join(lower(unix.RLIMIT_CPU, seconds), lower(unix.RLIMIT_NOFILE, uint64(files)), lower(unix.RLIMIT_CORE, 0)); err != nil {
		return "", fmt.Errorf("set the worker's resource limits: %w", err)
	}
	return fmt.Sprintf("resource limits (%d s of CPU, %d open files, no core dumps)", seconds, files), nil
}
