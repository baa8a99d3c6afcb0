package mask

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"math/rand/v2"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/caisson-dts/caisson/sdk"
)

// rounds is that of NIST's FF1, whose construction this follows: a Feistel network over digits.
// FF1 itself has one radix, and a text mixes letters and digits.
const rounds = 10

// cipher permutes values within their own form, so that distinct values stay distinct and still
// fit their columns. Neither the table nor the column enters into it, which keeps joins intact.
type cipher struct {
	mac    hash.Hash
	stream rand.ChaCha8
	digits []digit
	buf    []byte
}

type digit struct{ value, radix uint16 }

func newCipher(key string) *cipher { return &cipher{mac: hmac.New(sha256.New, []byte(key))} }

// permute replaces c.digits with others of the same radices. Each tweak gives another permutation.
func (c *cipher) permute(tweak []byte) {
	if len(c.digits) == 1 { // with no other half to mix in, a Feistel network would only shift it
		d := &c.digits[0]
		d.value = uint16(rand.New(c.keyed(0, tweak, nil)).Perm(int(d.radix))[d.value])
		return
	}
	a, b := c.digits[:len(c.digits)/2], c.digits[len(c.digits)/2:]
	for round := range byte(rounds) {
		stream := c.keyed(round, tweak, b)
		for i := range a {
			a[i].value = uint16((uint64(a[i].value) + stream.Uint64()>>1) % uint64(a[i].radix))
		}
		a, b = b, a
	}
}

func (c *cipher) keyed(round byte, tweak []byte, half []digit) *rand.ChaCha8 {
	c.buf = append(binary.BigEndian.AppendUint32(append(c.buf[:0], round), uint32(len(tweak))), tweak...)
	c.buf = binary.BigEndian.AppendUint32(c.buf, uint32(len(c.digits)))
	for _, d := range half {
		c.buf = append(c.buf, byte(d.value))
	}
	c.mac.Reset()
	c.mac.Write(c.buf)
	c.stream.Seed([32]byte(c.mac.Sum(c.buf[:0])))
	return &c.stream
}

func (c *cipher) pseudonym(column *sdk.Column, cell sdk.Cell) (_ sdk.Cell, err error) {
	switch column.Type {
	case sdk.TypeInt:
		cell.Data, err = c.integer(string(cell.Data))
	case sdk.TypeDecimal:
		cell.Data, err = c.decimal(string(cell.Data))
	case sdk.TypeText:
		cell.Kind, cell.Data = sdk.Value, c.text(string(cell.Data))
	case sdk.TypeUUID:
		cell.Data = c.uuid(cell.Data)
	case sdk.TypeBytes:
		cell.Data = c.bytes(cell.Data)
	default:
		if strings.HasSuffix(column.Native, "citext") {
			cell.Data = c.text(string(cell.Data))
		} else {
			err = fmt.Errorf("a value of the type %s can have no pseudonym; use redact or nullify", column.Type)
		}
	}
	return cell, err
}

// widths are the bits at which some integer type ends. A number stays between the same two, so
// that it fits wherever it did, and an int gets the same pseudonym as an equal bigint.
var widths = []int{7, 8, 15, 16, 23, 24, 31, 32, 63, 64}

func (c *cipher) integer(text string) ([]byte, error) {
	magnitude, negative := strings.CutPrefix(text, "-")
	n, err := strconv.ParseUint(magnitude, 10, 64)
	switch {
	case err != nil:
		return nil, errors.New("a value is not a whole number")
	case n == 0: // it often means "none", and MySQL takes it for the next id
		return []byte("0"), nil
	case negative:
		n-- // -128 fits where 127 does
	}
	lowest, width := uint64(1), 0
	if negative {
		lowest = 0
	}
	for _, width = range widths {
		if width == 64 || n < 1<<width {
			break
		}
		lowest = 1 << width
	}
	// Walking on until the number is back in its range keeps this a permutation of that range.
	for first := true; first || n < lowest; first = false {
		c.digits = c.digits[:0]
		for bit := range width {
			c.digits = append(c.digits, digit{uint16(n >> bit & 1), 2})
		}
		c.permute([]byte("integer" + text[:len(text)-len(magnitude)]))
		n = 0
		for bit, d := range c.digits {
			n |= uint64(d.value) << bit
		}
	}
	if negative {
		return strconv.AppendUint([]byte("-"), n+1, 10), nil
	}
	return strconv.AppendUint(nil, n, 10), nil
}

// decimal keeps the count of digits on each side of the point, less trailing zeros: 1.50 equals 1.5.
func (c *cipher) decimal(text string) ([]byte, error) {
	if strings.Trim(text, "-.0123456789") != "" {
		return []byte(text), nil // NaN and the infinities tell nothing
	}
	out, end := []byte(text), len(text)
	point := strings.IndexByte(text, '.')
	if point >= 0 {
		end = len(strings.TrimSuffix(strings.TrimRight(text, "0"), "."))
	}
	start := len(text) - len(strings.TrimLeft(text, "-0"))
	var places []int
	var bases, tweak []byte
	c.digits = c.digits[:0]
	for i := range end {
		if i < start || i == point {
			tweak = append(tweak, text[i])
			continue
		}
		base := byte('0')
		if i == start || point >= 0 && i > point && i == end-1 {
			base = '1'
		}
		c.digits, places, bases, tweak = append(c.digits, digit{uint16(text[i] - base), uint16('9' + 1 - base)}), append(places, i), append(bases, base), append(tweak, 'd')
	}
	c.permute(tweak)
	for i, d := range c.digits {
		out[places[i]] = bases[i] + byte(d.value)
	}
	return out, nil
}

// text keeps length, punctuation and the places of capitals. Texts that are equal but for case or
// trailing spaces stay so, as collations need. Whatever is not ASCII becomes a letter.
func (c *cipher) text(text string) []byte {
	var tweak []byte
	c.digits = c.digits[:0]
	for at, r := range strings.TrimRight(text, " ") {
		switch lower := unicode.ToLower(r); {
		case r >= utf8.RuneSelf:
			c.digits, tweak = append(c.digits, digit{0, 26}), append(utf8.AppendRune(tweak, lower), when(r == utf8.RuneError, text[at]))
		case lower >= 'a' && lower <= 'z':
			c.digits, tweak = append(c.digits, digit{uint16(lower - 'a'), 26}), append(tweak, 'a')
		case r >= '0' && r <= '9':
			c.digits, tweak = append(c.digits, digit{uint16(r - '0'), 10}), append(tweak, '0')
		default:
			tweak = append(tweak, byte(r))
		}
	}
	c.permute(tweak)
	out, digits := make([]byte, 0, len(text)), c.digits
	for _, r := range text {
		base := byte('a')
		switch {
		case r >= '0' && r <= '9':
			base = '0'
		case unicode.IsUpper(r):
			base = 'A'
		case r < utf8.RuneSelf && !unicode.IsLower(r):
			out = append(out, byte(r))
			continue
		}
		out, digits = append(out, base+byte(digits[0].value)), digits[1:]
	}
	return out
}

func when(condition bool, b byte) byte {
	if condition {
		return b
	}
	return 0
}

func (c *cipher) uuid(text []byte) []byte {
	const hex = "0123456789abcdef"
	out := []byte(strings.ToLower(string(text)))
	c.digits = c.digits[:0]
	for _, b := range out {
		if at := strings.IndexByte(hex, b); at >= 0 {
			c.digits = append(c.digits, digit{uint16(at), 16})
		}
	}
	c.permute([]byte("uuid"))
	digits := c.digits
	for i, b := range out {
		if strings.IndexByte(hex, b) >= 0 {
			out[i], digits = hex[digits[0].value], digits[1:]
		}
	}
	return out
}

func (c *cipher) bytes(data []byte) []byte {
	c.digits = c.digits[:0]
	for _, b := range data {
		c.digits = append(c.digits, digit{uint16(b), 256})
	}
	c.permute([]byte("bytes"))
	out := make([]byte, len(data))
	for i, d := range c.digits {
		out[i] = byte(d.value)
	}
	return out
}
