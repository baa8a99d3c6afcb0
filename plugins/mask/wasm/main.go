// Command wasm is the mask plugin as a WASM module.
package main

import (
	"github.com/caisson-dts/caisson/plugins/mask"
	"github.com/caisson-dts/caisson/sdk/guest"
)

func init() { guest.Serve(mask.Plugin()) }

func main() {}
