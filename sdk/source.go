//go:build !wasm

package sdk

import "embed"

// Source is the source of the SDK, which `caisson plugin new` copies into a plugin's folder. It is
// not for plugins: their copy lacks this file.
//
//go:embed *.go */*.go
var Source embed.FS
