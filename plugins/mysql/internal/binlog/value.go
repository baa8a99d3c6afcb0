package binlog

import (
	"bytes"
	"encoding/hex"
	"math"
	"strconv"
	"time"
)

// appendDigits writes n with at least width digits.
func appendDigits(dst []byte, n uint64, width int) []byte {
	var digits [20]byte
	at := len(digits)
	for ; n > 0 || len(digits)-at < width; n /= 10 {
		at--
		digits[at] = byte('0' + n%10)
	}
	return append(dst, digits[at:]...)
}

// AppendUUID prints a UUID.
func AppendUUID(dst []byte, uuid [16]byte) []byte {
	dst = hex.AppendEncode(dst, uuid[:4])
	for _, part := range [...][]byte{uuid[4:6], uuid[6:8], uuid[8:10], uuid[10:]} {
		dst = hex.AppendEncode(append(dst, '-'), part)
	}
	return dst
}

// AppendDouble prints the shortest digits, and chooses the notation as the server does.
func AppendDouble(dst []byte, value float64) []byte {
	size := math.Abs(value)
	if size == 0 || size >= 1e-15 && (size < 1e15 || size != math.Trunc(size)) {
		return strconv.AppendFloat(dst, value, 'f', -1, 64)
	}
	start := len(dst)
	dst = strconv.AppendFloat(dst, value, 'e', -1, 64)
	if plus := bytes.IndexByte(dst[start:], '+'); plus >= 0 {
		dst = append(dst[:start+plus], dst[start+plus+1:]...)
	}
	return dst
}

// A decimal is stored as groups of nine digits, with a shorter group at either end.
const groupDigits = 9

var groupLen = [...]int{0, 1, 1, 2, 2, 3, 3, 4, 4, 4}

// decimalLen is zero for an impossible type.
func decimalLen(digits, scale int) int {
	whole := digits - scale
	if whole < 0 {
		return 0
	}
	return (whole/groupDigits+scale/groupDigits)*4 + groupLen[whole%groupDigits] + groupLen[scale%groupDigits]
}

// AppendDecimal prints a value that [Field.Cut] gave.
func AppendDecimal(dst, data []byte, digits, scale int) []byte {
	var invert byte
	if data[0]&0x80 == 0 {
		invert, dst = 0xff, append(dst, '-')
	}
	sign := byte(0x80)
	group := func(digits int) (n uint64) {
		for _, c := range data[:groupLen[digits]] {
			n, sign = n<<8|uint64(c^invert^sign), 0
		}
		data = data[groupLen[digits]:]
		return n
	}
	start := len(dst)
	for left := digits - scale; left > 0; {
		size := (left-1)%groupDigits + 1
		if left -= size; len(dst) == start {
			dst = appendDigits(dst, group(size), 0)
		} else {
			dst = appendDigits(dst, group(size), size)
		}
	}
	if len(dst) == start {
		dst = append(dst, '0')
	}
	if scale > 0 {
		dst = append(dst, '.')
	}
	for left := scale; left > 0; left -= groupDigits {
		size := min(left, groupDigits)
		dst = appendDigits(dst, group(size), size)
	}
	return dst
}

// microsPerUnit is by the number of bytes that a fraction takes.
var microsPerUnit = [...]uint64{0, 10000, 100, 1}

// AppendTemporal prints a date or time that [Field.Cut] gave: in UTC, with no trailing zeros.
func AppendTemporal(dst []byte, t Type, data []byte) []byte {
	var micros uint64
	switch t {
	case TypeDate:
		n := LittleEndian(data)
		return appendDate(dst, n>>9, n>>5&15, n&31)
	case TypeTime:
		fraction := len(data) - 3
		n := int64(BigEndian(data)) - 1<<(8*len(data)-1)
		if n < 0 {
			n, dst = -n, append(dst, '-')
		}
		dst, micros = appendPackedClock(dst, uint64(n)>>(8*fraction)), uint64(n)&(1<<(8*fraction)-1)*microsPerUnit[fraction]
	case TypeDatetime:
		n := BigEndian(data[:5]) &^ (1 << 39)
		dst = appendPackedClock(append(appendPackedDate(dst, n), ' '), n&(1<<17-1))
		micros = BigEndian(data[5:]) * microsPerUnit[len(data)-5]
	default:
		seconds := BigEndian(data[:4])
		if micros = BigEndian(data[4:]) * microsPerUnit[len(data)-4]; seconds == 0 && micros == 0 {
			return append(dst, "0000-00-00 00:00:00"...)
		}
		year, month, day := time.Unix(int64(seconds), 0).UTC().Date()
		dst = append(appendDate(dst, uint64(year), uint64(month), uint64(day)), ' ')
		dst = appendClock(dst, seconds/3600%24, seconds/60%60, seconds%60)
	}
	if micros == 0 {
		return dst
	}
	return bytes.TrimRight(appendDigits(append(dst, '.'), micros, 6), "0")
}

func appendPackedDate(dst []byte, n uint64) []byte {
	return appendDate(dst, n>>22/13, n>>22%13, n>>17&31)
}

func appendPackedClock(dst []byte, n uint64) []byte { return appendClock(dst, n>>12, n>>6&63, n&63) }

func appendDate(dst []byte, year, month, day uint64) []byte {
	return append(appendDigits(dst, year, 4), '-', byte('0'+month/10), byte('0'+month%10), '-', byte('0'+day/10), byte('0'+day%10))
}

func appendClock(dst []byte, hour, minute, second uint64) []byte {
	return append(appendDigits(dst, hour, 2), ':', byte('0'+minute/10), byte('0'+minute%10), ':', byte('0'+second/10), byte('0'+second%10))
}
