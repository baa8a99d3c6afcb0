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
)

var (
	stats runtime.MemStats
	live  uint64
)

// collect runs the collector between calls, so that it seldom starts within one. There is no
// second thread to finish a cycle, so one that starts by itself stays open, and until it ends every
// pointer write takes a slow barrier: that can be half of a plugin's time.
func collect() {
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
