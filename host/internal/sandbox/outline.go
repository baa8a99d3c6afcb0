package sandbox

import (
	"cmp"
	"encoding/binary"
	"errors"
	"slices"
)

// The sections of a module that its outline treats specially.
const (
	customSection    = 0
	codeSection      = 10
	dataSection      = 11
	dataCountSection = 12
)

var errOutline = errors.New("the module cannot be outlined")

// outline returns a valid module with its functions' bodies left out. With the machine code of the
// whole, it starts the same instances; and it loads several times as fast, since wazero validates
// every body even when it has their code.
func outline(wasm []byte) ([]byte, error) {
	const headerLen = 8
	if len(wasm) < headerLen {
		return nil, errOutline
	}
	out, r, counted := slices.Clone(wasm[:headerLen]), &reader{rest: wasm[headerLen:]}, false
	for len(r.rest) > 0 && !r.failed {
		id, body := r.byte(), r.sized()
		switch id {
		case customSection:
			continue
		case dataCountSection:
			counted = true // code may name the segments by their numbers
		case codeSection:
			count := (&reader{rest: body}).number()
			if count > uint64(len(body)) {
				return nil, errOutline
			}
			// Three bytes: no locals, unreachable, end.
			body = append(binary.AppendUvarint(nil, count), slices.Repeat([]byte{3, 0, 0x00, 0x0b}, int(count))...)
		case dataSection:
			if !counted {
				body = joinSegments(body)
			}
		}
		out = append(binary.AppendUvarint(append(out, id), uint64(len(body))), body...)
	}
	if r.failed {
		return nil, errOutline
	}
	return out, nil
}

// joinSegments fills the small gaps between data segments with the zeros that are there anyway. Go's
// linker writes up to 100,000 segments, and each costs every instance an evaluation of its offset.
func joinSegments(section []byte) []byte {
	const i32Const, end, mostGap = 0x41, 0x0b, 256
	type segment struct {
		at uint64
		// offset is the expression for at, as it was.
		offset, data []byte
	}
	var all, joined []segment
	r := &reader{rest: section}
	for count := r.number(); count > 0; count-- {
		mode, offset := r.number(), r.rest
		op, at := r.byte(), r.number()
		offset = offset[:max(len(offset)-len(r.rest), 0)]
		// The number is signed: its last byte has the sign in bit 6.
		if r.byte() != end || r.failed || mode != 0 || op != i32Const || offset[len(offset)-1]&0x40 != 0 {
			return section
		}
		all = append(all, segment{at, offset, r.sized()})
	}
	if r.failed || len(r.rest) > 0 {
		return section
	}
	slices.SortFunc(all, func(a, b segment) int { return cmp.Compare(a.at, b.at) })
	var last uint64
	for _, s := range all {
		switch n := len(joined) - 1; {
		case s.at < last: // they overlap, so their order matters
			return section
		case n >= 0 && s.at-last <= min(mostGap, 16*uint64(len(s.data))):
			joined[n].data = append(append(joined[n].data, make([]byte, s.at-last)...), s.data...)
		default:
			joined = append(joined, segment{s.at, s.offset, slices.Clone(s.data)})
		}
		last = s.at + uint64(len(s.data))
	}
	out := binary.AppendUvarint(nil, uint64(len(joined)))
	for _, s := range joined {
		out = append(append(append(out, 0), s.offset...), end)
		out = append(binary.AppendUvarint(out, uint64(len(s.data))), s.data...)
	}
	return out
}

// reader gives zeros once it has failed.
type reader struct {
	rest   []byte
	failed bool
}

func (r *reader) take(n uint64) []byte {
	if n > uint64(len(r.rest)) {
		r.rest, r.failed = nil, true
		return nil
	}
	taken := r.rest[:n]
	r.rest = r.rest[n:]
	return taken
}

func (r *reader) byte() byte {
	if taken := r.take(1); taken != nil {
		return taken[0]
	}
	return 0
}

func (r *reader) number() uint64 {
	n, size := binary.Uvarint(r.rest)
	if size <= 0 || n >= 1<<35 {
		r.rest, r.failed = nil, true
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

func (r *reader) sized() []byte { return r.take(r.number()) }
