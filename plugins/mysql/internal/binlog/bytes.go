package binlog

import (
	"bytes"
	"compress/flate"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"io"
	"math/bits"
)

// ErrMalformed means that bytes of the log are not what their type promises.
var ErrMalformed = errors.New("the event is malformed")

var le = binary.LittleEndian

// maxEvent is the most that a server puts in one event or value.
const maxEvent = 1 << 30

// input reads fields. Past the end it gives zeros and sets short, so one check at the end will do.
type input struct {
	rest  []byte
	short bool
}

func (in *input) take(n uint64) []byte {
	if n > uint64(len(in.rest)) {
		in.rest, in.short = nil, true
		return nil
	}
	taken := in.rest[:n]
	in.rest = in.rest[n:]
	return taken
}

func (in *input) fixed(n uint64) uint64 { return LittleEndian(in.take(n)) }

// packed reads the protocol's length-encoded integer.
func (in *input) packed() uint64 {
	switch first := in.fixed(1); first {
	case 0xfc:
		return in.fixed(2)
	case 0xfd:
		return in.fixed(3)
	case 0xfe:
		return in.fixed(8)
	default:
		return first
	}
}

// varying reads the integer of MySQL's newer events, whose low bits tell its length.
func (in *input) varying() uint64 {
	first := in.fixed(1)
	more := uint64(bits.TrailingZeros8(^uint8(first)))
	if more == 8 {
		return in.fixed(8)
	}
	return (in.fixed(more)<<8 | first) >> (more + 1)
}

func (in *input) err() error {
	if in.short {
		return ErrMalformed
	}
	return nil
}

// LittleEndian reads an integer of up to eight bytes.
func LittleEndian(data []byte) (n uint64) {
	for i := len(data) - 1; i >= 0; i-- {
		n = n<<8 | uint64(data[i])
	}
	return n
}

// BigEndian reads an integer of up to eight bytes.
func BigEndian(data []byte) (n uint64) {
	for _, c := range data {
		n = n<<8 | uint64(c)
	}
	return n
}

// Inflate undoes MariaDB's compression of a column's value, or of a part of an event.
func Inflate(data []byte) ([]byte, error) {
	const zlibMethod, noWrapper = 0x80, 0x08
	if len(data) == 0 || data[0] == 0 {
		return data[min(1, len(data)):], nil
	}
	in := input{rest: data[1:]}
	size := BigEndian(in.take(uint64(data[0] & 7)))
	if in.short || data[0]&0xf0 != zlibMethod || size > maxEvent {
		return nil, ErrMalformed
	}
	var source io.Reader
	var err error
	if data[0]&noWrapper != 0 {
		source = flate.NewReader(bytes.NewReader(in.rest))
	} else if source, err = zlib.NewReader(bytes.NewReader(in.rest)); err != nil {
		return nil, ErrMalformed
	}
	plain, err := io.ReadAll(io.LimitReader(source, int64(size)+1))
	if err != nil || uint64(len(plain)) != size {
		return nil, ErrMalformed
	}
	return plain, nil
}
