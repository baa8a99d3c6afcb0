package supervisor

import (
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// Without cgo, macOS tells a process's size only through ps, which is slow to start.
const ticksPerMeasure = 25

const maxrssUnit = 1

// dieWithParent has no help from this kernel: the worker watches its request pipe instead.
func dieWithParent() *syscall.SysProcAttr { return nil }

// measure returns zeros for a process that has gone.
func measure(pid int) (resident int64, cpu time.Duration) {
	out, _ := exec.Command("/bin/ps", "-o", "rss=,time=", "-p", strconv.Itoa(pid)).Output()
	var minutes, seconds float64
	_, _ = fmt.Sscanf(strings.TrimSpace(string(out)), "%d %f:%f", &resident, &minutes, &seconds)
	return resident << 10, time.Duration((minutes*60 + seconds) * float64(time.Second))
}
