// Command wasm is the sqlite connector as a WASM module.
package main

import (
	"github.com/caisson-dts/caisson/plugins/sqlite"
	"github.com/caisson-dts/caisson/sdk/guest"
)

func init() { guest.Serve(sqlite.Plugin()) }

func main() {}
