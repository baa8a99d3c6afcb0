package watch

import (
	"bytes"
	"strings"
	"sync/atomic"
	"time"
)

// Limits are what a supervisor enforces. Zero is no limit.
type Limits struct {
	CallTime, CPUTime, WallTime time.Duration
	Memory, Output              int64
}

// Lower returns the lower of each limit.
func (l Limits) Lower(to Limits) Limits {
	return Limits{lower(l.CallTime, to.CallTime), lower(l.CPUTime, to.CPUTime), lower(l.WallTime, to.WallTime), lower(l.Memory, to.Memory), lower(l.Output, to.Output)}
}

func lower[N ~int64](a, b N) N {
	if a <= 0 || b > 0 && b < a {
		return b
	}
	return a
}

// Tally is what a worker has used. It lies on the board, so that it outlives a worker that is killed.
type Tally struct {
	RowsRead, BytesRead, RowsWritten, BytesWritten atomic.Int64
	// Received and Sent count the bytes on connections, and Output those to stdout and files.
	Received, Sent, Output atomic.Int64

	asked    Limits
	hasAsked atomic.Bool
	notes    [kinds]notes
}

// Ask has the supervisor lower its limits to those of the task. It is called once at most.
func (t *Tally) Ask(limits Limits) {
	t.asked = limits
	t.hasAsked.Store(true)
}

// Asked returns what [Tally.Ask] was given, or no limits.
func (t *Tally) Asked() Limits {
	if !t.hasAsked.Load() {
		return Limits{}
	}
	return t.asked
}

// Kind is a kind of note.
type Kind int

// The kinds of note.
const (
	Plugin Kind = iota // its SHA-256 or nothing, a space, and its name
	Grant
	Denial
	Confinement
	kinds
)

const mostNotes, longestNote = 100, 300

// notes are texts, each ended by a NUL.
type notes struct {
	size atomic.Uint32
	text [mostNotes * (longestNote + 1)]byte
}

// Note records a text once, if there are not too many of its kind.
func (b *Board) Note(kind Kind, text string) {
	b.claim.Lock()
	defer b.claim.Unlock()
	text = strings.ToValidUTF8(strings.ReplaceAll(text[:min(len(text), longestNote)], "\x00", " "), "")
	n := &b.notes[kind]
	size := int(n.size.Load())
	if all := append([]byte{0}, n.text[:size]...); bytes.Count(all, []byte{0}) <= mostNotes && !bytes.Contains(all, []byte("\x00"+text+"\x00")) {
		n.size.Store(uint32(size + copy(n.text[size:], text+"\x00")))
	}
}

// Notes returns those of a kind, in order.
func (t *Tally) Notes(kind Kind) []string {
	n := &t.notes[kind]
	all := strings.Split(string(n.text[:min(int(n.size.Load()), len(n.text))]), "\x00")
	return all[:len(all)-1]
}
