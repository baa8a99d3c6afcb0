package mysql

import "testing"

func TestAHighByteIsSeenInEveryPlace(t *testing.T) {
	for size := range 100 {
		data := make([]byte, size)
		for at := range data {
			if data[at] = 0x80; isASCII(data) {
				t.Errorf("byte %d of %d is not seen", at, size)
			}
			data[at] = 0x7f
		}
		if !isASCII(data) {
			t.Errorf("%d plain bytes are refused", size)
		}
	}
}
