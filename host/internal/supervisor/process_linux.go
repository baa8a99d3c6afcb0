package supervisor

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const ticksPerMeasure, maxrssUnit = 1, 1 << 10

func dieWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }

// measure returns zeros for a process that has gone.
func measure(pid int) (resident int64, cpu time.Duration) {
	const clockTick = 10 * time.Millisecond // USER_HZ, on every architecture that Go has
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	// The name, which may hold anything, is field 2 of proc(5).
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	field := func(n int) (value int64) {
		if n-3 < len(fields) {
			value, _ = strconv.ParseInt(fields[n-3], 10, 64)
		}
		return value
	}
	return field(24) * int64(os.Getpagesize()), time.Duration(field(14)+field(15)) * clockTick
}
