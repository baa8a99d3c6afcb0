package guest

import (
	"runtime"
	"runtime/debug"
)

const (
	// leastGarbage is what is worth a collection.
	leastGarbage = 4 << 20
	// A small heap may grow by latePercent within one call.
	smallHeap   = 32 << 20
	latePercent = 400
	// A look at the heap costs as much as a small call, so it waits until calls have carried lookAfter
	// bytes. Each counts for at least leastCall.
	lookAfter, leastCall = 64 << 10, 4 << 10
)

var (
	stats   runtime.MemStats
	live    uint64
	carried int
)

// collect runs the collector between calls, so that it seldom starts within one. There is no
// second thread to finish a cycle, so one that starts by itself stays open, and until it ends every
// pointer write takes a slow barrier: that can be half of a plugin's time.
func collect(size int) {
	if carried += max(size, leastCall); carried < lookAfter {
		return
	}
	carried = 0
	runtime.ReadMemStats(&stats)
	if stats.HeapAlloc < live+max(live, leastGarbage) {
		return
	}
	runtime.GC()
	runtime.ReadMemStats(&stats)
	if live = stats.HeapAlloc; live < smallHeap {
		debug.SetGCPercent(latePercent)
	} else {
		debug.SetGCPercent(100)
	}
}
