// Package crash lets tests kill a task at a named moment, with CAISSON_CRASH_AT=name:count.
package crash

import (
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
)

var (
	point, count, _ = strings.Cut(os.Getenv("CAISSON_CRASH_AT"), ":")
	passes          atomic.Int64
)

// At kills this process if it is the chosen time that the chosen point is passed.
func At(name string) {
	if name == point && strconv.FormatInt(passes.Add(1), 10) == count {
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		select {}
	}
}
