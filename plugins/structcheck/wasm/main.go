// Command wasm is the structcheck plugin as a WASM module.
package main

import (
	"github.com/caisson-dts/caisson/plugins/structcheck"
	"github.com/caisson-dts/caisson/sdk/guest"
)

func init() { guest.Serve(structcheck.Plugin()) }

func main() {}
