package lua

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"

	glua "github.com/yuin/gopher-lua"
)

// argBytes takes the bytes of a string, a number's digits, a binary value or a raw text.
func argBytes(l *state, n int) []byte {
	switch v := l.Get(n).(type) {
	case binary:
		return []byte(v)
	case rawText:
		return []byte(v.data)
	}
	return []byte(argString(l, n))
}

// keepNull makes a function give NULL for a NULL argument, as SQL's do.
func keepNull(arg int, f func(l *state) value) glua.LGFunction {
	return func(l *state) int {
		if l.Get(arg) == null {
			return give(l, null)
		}
		return give(l, f(l))
	}
}

func bytesLibrary() library {
	return library{
		"from": keepNull(1, func(l *state) value { return binary(argBytes(l, 1)) }),
		"text": keepNull(1, func(l *state) value { return str(argBytes(l, 1)) }),
	}
}

func (m *machine) hexLibrary() library {
	return library{
		"encode": keepNull(1, func(l *state) value {
			data := argBytes(l, 1)
			m.checkLength(2 * len(data))
			return str(hex.EncodeToString(data))
		}),
		"decode": keepNull(1, func(l *state) value {
			data, err := hex.DecodeString(argString(l, 1))
			if err != nil {
				l.ArgError(1, "pairs of hex digits expected")
			}
			return binary(data)
		}),
	}
}

func hashLibrary() library {
	return library{
		"sha256": keepNull(1, func(l *state) value {
			sum := sha256.Sum256(argBytes(l, 1))
			return str(hex.EncodeToString(sum[:]))
		}),
		"hmac_sha256": keepNull(2, func(l *state) value {
			mac := hmac.New(sha256.New, argBytes(l, 1))
			mac.Write(argBytes(l, 2))
			return str(hex.EncodeToString(mac.Sum(nil)))
		}),
	}
}
