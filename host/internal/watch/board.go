// Package watch lets one process see which plugins another is executing, and for how long.
//
// A guest in a tight loop can freeze its whole process, timers included, so the worker only
// flips flags on a board in shared memory, and the supervisor keeps the time by sampling them.
package watch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

const maxSlots = 512

// Slot is the state of one plugin instance. A nil Slot does nothing.
type Slot struct {
	// call counts calls, so that a sampler can tell a new one from a long one.
	call    atomic.Uint32
	running atomic.Bool
	taken   atomic.Bool
	// long is set in a call that may take longCall times the limit.
	long  atomic.Bool
	label [240]byte
}

// Board is a set of slots, and a tally.
type Board struct {
	*shared
	mapped []byte
	claim  sync.Mutex
}

// shared is what both processes see. It holds no pointer.
type shared struct {
	Tally
	slots [maxSlots]Slot
}

const boardSize = int(unsafe.Sizeof(shared{}))

// NewBoard returns a board for use within one process.
func NewBoard() *Board { return &Board{shared: new(shared)} }

type boardKey struct{}

// With returns the context of a worker, whose supervisor watches board.
func With(ctx context.Context, board *Board) context.Context {
	return context.WithValue(ctx, boardKey{}, board)
}

// Watched returns the board that a supervisor watches, or else a new one.
func Watched(ctx context.Context) *Board {
	if board, ok := ctx.Value(boardKey{}).(*Board); ok {
		return board
	}
	return NewBoard()
}

// Share returns a board, and the nameless file by which another process can [Attach] to it.
func Share() (*Board, *os.File, error) {
	file, err := os.CreateTemp("", "caisson-board-")
	if err != nil {
		return nil, nil, fmt.Errorf("make a temporary file (set TMPDIR to a writable folder): %w", err)
	}
	if err := errors.Join(os.Remove(file.Name()), file.Truncate(int64(boardSize))); err != nil {
		return nil, nil, errors.Join(err, file.Close())
	}
	board, err := Attach(file)
	if err != nil {
		return nil, nil, errors.Join(err, file.Close())
	}
	return board, file, nil
}

// Attach maps the board in file.
func Attach(file *os.File) (*Board, error) {
	mapped, err := unix.Mmap(int(file.Fd()), 0, boardSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, fmt.Errorf("map shared memory: %w", err)
	}
	return &Board{shared: (*shared)(unsafe.Pointer(&mapped[0])), mapped: mapped}, nil
}

// Close unmaps a shared board. Its slots must no longer be in use.
func (b *Board) Close() error { return unix.Munmap(b.mapped) }

// Claim takes a slot for an instance that messages will call label.
func (b *Board) Claim(label string) (*Slot, error) {
	b.claim.Lock()
	defer b.claim.Unlock()
	for i := range b.slots {
		if slot := &b.slots[i]; !slot.taken.Load() {
			clear(slot.label[:])
			copy(slot.label[:], label)
			slot.taken.Store(true)
			return slot, nil
		}
	}
	return nil, fmt.Errorf("a task may have %d plugin instances; lower parallel_size", maxSlots)
}

const longCall = 5

// Enter marks the start of a call.
func (s *Slot) Enter() { s.enter(false) }

// EnterLong is Enter for a call whose work has no bound, such as the kit's dump of a table.
func (s *Slot) EnterLong() { s.enter(true) }

func (s *Slot) enter(long bool) {
	if s != nil {
		s.long.Store(long)
		s.call.Add(1)
		s.running.Store(true)
	}
}

// Pause stops the clock, at the end of a call or while the plugin waits for its database.
func (s *Slot) Pause() {
	if s != nil {
		s.running.Store(false)
	}
}

// Resume restarts the clock within a call.
func (s *Slot) Resume() {
	if s != nil {
		s.running.Store(true)
	}
}

// Release gives the slot back.
func (s *Slot) Release() {
	if s != nil {
		s.running.Store(false)
		s.taken.Store(false)
	}
}

func (s *Slot) name() string { return string(bytes.TrimRight(s.label[:], "\x00")) }
