package binlog

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"math"
	"strconv"
)

// The types within MySQL's binary JSON.
const (
	jsonSmallObject = iota
	jsonLargeObject
	jsonSmallArray
	jsonLargeArray
	jsonLiteral
	jsonInt16
	jsonUint16
	jsonInt32
	jsonUint32
	jsonInt64
	jsonUint64
	jsonDouble
	jsonString
	jsonOpaque = 15

	// maxJSONDepth is above the server's own limit.
	maxJSONDepth = 128
)

// AppendJSON prints a binary document as MySQL does.
func AppendJSON(dst, data []byte) ([]byte, error) {
	if len(data) == 0 { // what a NOT NULL column holds when it was given nothing
		return append(dst, "null"...), nil
	}
	p := jsonPrinter{out: dst, budget: len(data)}
	if !p.value(data[0], data[1:], 0) {
		return dst, ErrMalformed
	}
	return p.out, nil
}

type jsonPrinter struct {
	out []byte
	// budget counts down the values and their text, so that offsets which overlap cannot multiply them.
	budget int
}

func (p *jsonPrinter) value(kind byte, data []byte, depth int) bool {
	if p.budget--; p.budget < 0 || depth > maxJSONDepth {
		return false
	}
	in := input{rest: data}
	switch kind {
	case jsonSmallObject, jsonLargeObject, jsonSmallArray, jsonLargeArray:
		return p.container(kind, data, depth)
	case jsonLiteral:
		literal := in.fixed(1)
		if literal > 2 {
			return false
		}
		p.out = append(p.out, [...]string{"null", "true", "false"}[literal]...)
	case jsonInt16:
		p.out = strconv.AppendInt(p.out, int64(int16(in.fixed(2))), 10)
	case jsonInt32:
		p.out = strconv.AppendInt(p.out, int64(int32(in.fixed(4))), 10)
	case jsonInt64:
		p.out = strconv.AppendInt(p.out, int64(in.fixed(8)), 10)
	case jsonUint16, jsonUint32, jsonUint64:
		p.out = strconv.AppendUint(p.out, in.fixed(2<<((kind-jsonUint16)/2)), 10)
	case jsonDouble:
		start := len(p.out)
		if p.out = AppendDouble(p.out, math.Float64frombits(in.fixed(8))); !bytes.ContainsAny(p.out[start:], ".e") {
			p.out = append(p.out, ".0"...)
		}
	case jsonString:
		p.text(in.counted())
	case jsonOpaque:
		return p.opaque(Type(in.fixed(1)), in.counted()) && !in.short
	default:
		return false
	}
	return !in.short
}

func (in *input) counted() []byte {
	size, width := binary.Uvarint(in.rest)
	if width <= 0 {
		in.short = true
		return nil
	}
	in.rest = in.rest[width:]
	return in.take(size)
}

func (p *jsonPrinter) container(kind byte, data []byte, depth int) bool {
	width, brackets := uint64(2+2*(kind&1)), "[]"
	entries, keys := input{rest: data}, input{}
	count, size := entries.fixed(width), entries.fixed(width)
	if kind <= jsonLargeObject {
		brackets, keys.rest = "{}", entries.take(count*(width+2))
	}
	if entries.short || size > uint64(len(data)) {
		return false
	}
	p.out = append(p.out, brackets[0])
	for i := range count {
		if i > 0 {
			p.out = append(p.out, ", "...)
		}
		if kind <= jsonLargeObject {
			at, length := keys.fixed(width), keys.fixed(2)
			if at+length > size {
				return false
			}
			p.text(data[at : at+length])
			p.out = append(p.out, ": "...)
		}
		inner, value := byte(entries.fixed(1)), entries.take(width)
		if inline := inner >= jsonLiteral && (inner <= jsonUint16 || inner <= jsonUint32 && width == 4); !inline {
			value = data[min(LittleEndian(value), size):size]
		}
		if entries.short || !p.value(inner, value, depth+1) {
			return false
		}
	}
	p.out = append(p.out, brackets[1])
	return true
}

var jsonEscapes = [256]byte{'"': '"', '\\': '\\', '\b': 'b', '\f': 'f', '\n': 'n', '\r': 'r', '\t': 't'}

func (p *jsonPrinter) text(text []byte) {
	p.budget -= len(text)
	out, start := append(p.out, '"'), 0
	for i, c := range text {
		switch {
		case jsonEscapes[c] != 0:
			out, start = append(append(out, text[start:i]...), '\\', jsonEscapes[c]), i+1
		case c < ' ':
			out, start = hex.AppendEncode(append(append(out, text[start:i]...), `\u00`...), text[i:i+1]), i+1
		}
	}
	p.out = append(append(out, text[start:]...), '"')
}

// opaque prints a value of an SQL type.
func (p *jsonPrinter) opaque(t Type, data []byte) bool {
	const timestamp, clock, datetime, bytesPerLine = 7, 11, 12, 57
	p.budget -= len(data)
	if t == TypeDecimal {
		if len(data) < 3 || len(data)-2 != decimalLen(int(data[0]), int(data[1])) {
			return false
		}
		p.out = AppendDecimal(p.out, data[2:], int(data[0]), int(data[1]))
		return true
	}
	out := append(p.out, '"')
	switch t {
	case TypeDate, timestamp, clock, datetime:
		if len(data) != 8 {
			return false
		}
		packed := int64(le.Uint64(data))
		if packed < 0 {
			packed, out = -packed, append(out, '-')
		}
		whole := uint64(packed) >> 24
		switch t {
		case TypeDate:
			p.out = append(appendPackedDate(out, whole), '"')
			return true
		case clock:
		default:
			out, whole = append(appendPackedDate(out, whole), ' '), whole&(1<<17-1)
		}
		out = appendDigits(append(appendPackedClock(out, whole), '.'), uint64(packed)&(1<<24-1), 6)
	default:
		out = append(strconv.AppendUint(append(out, "base64:type"...), uint64(t), 10), ':')
		for ; len(data) > bytesPerLine; data = data[bytesPerLine:] {
			out = append(base64.StdEncoding.AppendEncode(out, data[:bytesPerLine]), `\n`...)
		}
		out = base64.StdEncoding.AppendEncode(out, data)
	}
	p.out = append(out, '"')
	return true
}
