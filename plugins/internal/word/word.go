// Package word moves bytes a word at a time, for the loops that see every cell. For WASM the compiler
// would move them one by one. Every platform that runs a plugin is little-endian, and reads words
// at any address.
package word

import "unsafe"

// Stride is how many bytes those loops take at once, and so how far they may reach past a value.
const Stride = 32

// Ones and Highs have the lowest and the highest bit of each byte.
const (
	Ones  = 0x0101010101010101
	Highs = 0x8080808080808080
)

// Keep masks the first so many bytes of a stride.
var Keep = func() (masks [Stride + 1][4]uint64) {
	for n := range masks {
		for i := range n {
			masks[n][i/8] |= 0xff << (i % 8 * 8)
		}
	}
	return masks
}()

// Get32 reads four bytes.
func Get32(b []byte, at int) uint32 { return *(*uint32)(unsafe.Pointer((*[4]byte)(b[at:]))) }

// Set32 writes four bytes.
func Set32(b []byte, at int, v uint32) { *(*uint32)(unsafe.Pointer((*[4]byte)(b[at:]))) = v }
