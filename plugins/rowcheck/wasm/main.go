// Command wasm is the rowcheck plugin as a WASM module.
package main

import (
	"github.com/caisson-dts/caisson/plugins/rowcheck"
	"github.com/caisson-dts/caisson/sdk/guest"
)

func init() { guest.Serve(rowcheck.Plugin()) }

func main() {}
