package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// process is an id to look up in /proc. Where there is none, every figure is 0.
type process int

func (p process) read(name string) []byte {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", p, name))
	return text
}

// child returns the first child of any of its threads.
func (p process) child() (child process) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", p))
	for _, list := range lists {
		text, _ := os.ReadFile(list)
		if _, err := fmt.Sscan(string(text), &child); err == nil {
			break
		}
	}
	return child
}

// size returns the bytes on a line such as "Pss: 12 kB".
func (p process) size(file, label string) (kib int64) {
	_, rest, _ := strings.Cut(string(p.read(file)), "\n"+label+":")
	_, _ = fmt.Sscan(rest, &kib)
	return kib << 10
}

func (p process) resident() int64 { return p.size("status", "VmRSS") }

func (p process) proportional() int64 { return p.size("smaps_rollup", "Pss") }

func (p process) cpu() (used time.Duration) {
	const userField, tick = 11, 10 * time.Millisecond
	stat := p.read("stat")
	if fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:])); len(fields) > userField+1 {
		for _, field := range fields[userField : userField+2] {
			ticks, _ := strconv.Atoi(field)
			used += time.Duration(ticks) * tick
		}
	}
	return used
}
