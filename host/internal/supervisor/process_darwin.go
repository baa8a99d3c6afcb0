package supervisor

import (
	"os/exec"
	"strconv"
	"strings"
	"syscall"
)

// Without cgo, macOS tells a process's size only through ps, which is slow to start.
const ticksPerMemoryCheck = 25

// dieWithParent has no help from this kernel: the worker watches its request pipe instead.
func dieWithParent() *syscall.SysProcAttr { return nil }

// residentBytes returns 0 for a process that has gone.
func residentBytes(pid int) int64 {
	out, _ := exec.Command("/bin/ps", "-o", "rss=", "-p", strconv.Itoa(pid)).Output()
	kib, _ := strconv.ParseInt(strings.TrimSpace(string(out)), 10, 64)
	return kib << 10
}
