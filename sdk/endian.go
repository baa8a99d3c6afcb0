//go:build !wasm

package sdk

import "encoding/binary"

var le = binary.LittleEndian
