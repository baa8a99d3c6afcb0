// Command wasm is the postgres plugin as a WASM module.
package main

import (
	"github.com/caisson-dts/caisson/plugins/postgres"
	"github.com/caisson-dts/caisson/sdk/guest"
)

func init() { guest.Serve(postgres.Plugin()) }

func main() {}
