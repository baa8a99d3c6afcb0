package sandbox

import "golang.org/x/sys/unix"

// adviseHuge spares a guest most of its page faults. A kernel may decline.
func adviseHuge(mapped []byte) { _ = unix.Madvise(mapped, unix.MADV_HUGEPAGE) }
