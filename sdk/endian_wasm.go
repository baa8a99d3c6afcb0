package sdk

import "unsafe"

// le reads and writes whole words. For WASM the compiler would move them byte by byte.
var le wordwise

type wordwise struct{}

func (wordwise) Uint16(b []byte) uint16       { return *(*uint16)(unsafe.Pointer((*[2]byte)(b))) }
func (wordwise) Uint32(b []byte) uint32       { return *(*uint32)(unsafe.Pointer((*[4]byte)(b))) }
func (wordwise) PutUint16(b []byte, v uint16) { *(*uint16)(unsafe.Pointer((*[2]byte)(b))) = v }
func (wordwise) PutUint32(b []byte, v uint32) { *(*uint32)(unsafe.Pointer((*[4]byte)(b))) = v }

func (wordwise) AppendUint32(b []byte, v uint32) []byte {
	return append(b, byte(v), byte(v>>8), byte(v>>16), byte(v>>24))
}
