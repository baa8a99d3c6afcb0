// Package spill sorts more records than fit in memory.
package spill

import (
	"bufio"
	"bytes"
	"cmp"
	"container/heap"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"sync"

	"github.com/caisson-dts/caisson/host/internal/folder"
)

const (
	// runBytes is what is sorted in memory, with entryBytes for each record's place.
	runBytes   = 32 << 20
	entryBytes = 24
	// fanIn runs of one size are merged into one, which bounds the open files.
	fanIn = 64
)

// Sorter holds records, in temporary files that have no name. The zero Sorter is empty.
type Sorter struct {
	mu      sync.Mutex
	data    []byte
	entries []entry
	runs    []run
	count   uint64
	// limit overrides runBytes in tests.
	limit int
}

type entry struct{ key, value, end int }

type run struct {
	file  *folder.File
	level int
}

// Add copies a record. It is safe for concurrent use.
func (s *Sorter) Add(key, value []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.add(key, value)
}

// Append adds a record after all that were appended before it.
func (s *Sorter) Append(value []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.add(binary.BigEndian.AppendUint64(nil, s.count), value)
}

// Len counts the records.
func (s *Sorter) Len() int64 { return int64(s.count) }

func (s *Sorter) add(key, value []byte) error {
	at := len(s.data)
	s.data = append(append(s.data, key...), value...)
	s.entries, s.count = append(s.entries, entry{at, at + len(key), len(s.data)}), s.count+1
	if len(s.data)+entryBytes*len(s.entries) < cmp.Or(s.limit, runBytes) {
		return nil
	}
	return s.flush()
}

func (s *Sorter) flush() error {
	err := s.writeRun(0, s.eachInMemory)
	s.data, s.entries = s.data[:0], s.entries[:0]
	for n := len(s.runs); err == nil && n >= fanIn && s.runs[n-fanIn].level == s.runs[n-1].level; n = len(s.runs) {
		full := slices.Clone(s.runs[n-fanIn:])
		s.runs = s.runs[:n-fanIn]
		err = s.writeRun(full[0].level+1, func(visit visitor) error { return merge(full, visit) })
		closeRuns(full)
	}
	if err != nil {
		return fmt.Errorf("write a temporary file: %w; set TMPDIR to a folder with room", err)
	}
	return nil
}

type visitor = func(key, value []byte) error

func (s *Sorter) eachInMemory(visit visitor) error {
	slices.SortFunc(s.entries, func(a, b entry) int { return bytes.Compare(s.data[a.key:a.value], s.data[b.key:b.value]) })
	for _, e := range s.entries {
		if err := visit(s.data[e.key:e.value:e.value], s.data[e.value:e.end:e.end]); err != nil {
			return err
		}
	}
	return nil
}

func (s *Sorter) writeRun(level int, each func(visitor) error) error {
	file, err := folder.Nameless()
	if err != nil {
		return err
	}
	s.runs = append(s.runs, run{file, level})
	out := bufio.NewWriterSize(file, 1<<20)
	return errors.Join(each(func(key, value []byte) error {
		_, _ = out.Write(binary.AppendUvarint(binary.AppendUvarint(out.AvailableBuffer(), uint64(len(key))), uint64(len(value))))
		_, _ = out.Write(key)
		_, err := out.Write(value) // which repeats an earlier error
		return err
	}), out.Flush())
}

// Each visits the records in the order of their keys. What it hands over is valid only during the
// visit, and nothing may be added meanwhile.
func (s *Sorter) Each(visit func(key, value []byte) error) error {
	if len(s.runs) == 0 {
		return s.eachInMemory(visit)
	}
	if len(s.entries) > 0 {
		if err := s.flush(); err != nil {
			return err
		}
	}
	s.data, s.entries = nil, nil
	return merge(s.runs, visit)
}

// Close frees the files.
func (s *Sorter) Close() {
	closeRuns(s.runs)
	s.runs, s.data, s.entries = nil, nil, nil
}

func closeRuns(runs []run) {
	for _, r := range runs {
		_ = r.file.Close()
	}
}

// cursor holds only its record's key, as values can be huge.
type cursor struct {
	*bufio.Reader
	key      []byte
	valueLen uint64
}

func (c *cursor) next() (more bool, err error) {
	keyLen, err := binary.ReadUvarint(c)
	if errors.Is(err, io.EOF) {
		return false, nil
	}
	if err == nil {
		c.valueLen, err = binary.ReadUvarint(c)
	}
	if err == nil {
		c.key, err = c.read(c.key, keyLen)
	}
	return err == nil, err
}

func (c *cursor) read(into []byte, size uint64) ([]byte, error) {
	into = slices.Grow(into[:0], int(size))[:size]
	_, err := io.ReadFull(c, into)
	return into, err
}

// cursors is a heap. None is ever pushed or popped, so those two are only for its interface.
type cursors []*cursor

func (h cursors) Len() int           { return len(h) }
func (h cursors) Less(i, j int) bool { return bytes.Compare(h[i].key, h[j].key) < 0 }
func (h cursors) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (cursors) Push(any)             {}
func (cursors) Pop() any             { return nil }

func merge(runs []run, visit visitor) (err error) {
	var open cursors
	for _, r := range runs {
		c := &cursor{Reader: bufio.NewReaderSize(io.NewSectionReader(r.file, 0, math.MaxInt64), 128<<10)}
		if more, err := c.next(); err != nil {
			return err
		} else if more {
			open = append(open, c)
		}
	}
	heap.Init(open)
	var value []byte
	for len(open) > 0 {
		first := open[0]
		if value, err = first.read(value, first.valueLen); err != nil {
			return err
		}
		if err := visit(first.key, value); err != nil {
			return err
		}
		if more, err := first.next(); err != nil {
			return err
		} else if !more {
			open[0], open = open[len(open)-1], open[:len(open)-1]
		}
		if len(open) > 1 {
			heap.Fix(open, 0)
		}
	}
	return nil
}
