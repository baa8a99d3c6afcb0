package sandbox

import (
	"fmt"

	"github.com/tetratelabs/wazero/experimental"
	"golang.org/x/sys/unix"

	"github.com/caisson-dts/caisson/sdk"
)

const pageSize = 64 << 10

// memory is a guest's linear memory. It is mapped whole at the start and paid for only when
// touched, so growing it copies nothing and leaves nothing for the collector.
type memory struct {
	mapped []byte
	// refused records that the guest asked for more than the limit.
	refused bool
}

func newMemory(limit int64) (*memory, error) {
	mapped, err := unix.Mmap(-1, 0, int(min(limit, 1<<32)), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_NORESERVE)
	if err != nil {
		return nil, fmt.Errorf("reserve %d MiB for an instance: %w", limit>>20, err)
	}
	adviseHuge(mapped)
	return &memory{mapped: mapped}, nil
}

func (m *memory) Allocate(_, _ uint64) experimental.LinearMemory { return m }

func (m *memory) Reallocate(size uint64) []byte {
	if size > uint64(len(m.mapped)) {
		m.refused = true
		return nil
	}
	return m.mapped[:size:size]
}

// Free does nothing: wazero frees when a guest exits, while the host may still hold a slice.
func (*memory) Free() {}

func (m *memory) unmap() { _ = unix.Munmap(m.mapped) }

// Memory returns the size of the guest's memory, which never shrinks.
func (in *Instance) Memory() int64 { return int64(in.module.Memory().Size()) }

func errMemory(limit int64) error {
	return sdk.Errorf(sdk.CodeLimit, "it needs more than %d MiB of memory; raise [limits] instance_memory_mb", limit>>20)
}
