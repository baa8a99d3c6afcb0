// Command wasm is the mysql connector as a WASM module.
package main

import (
	"github.com/caisson-dts/caisson/plugins/mysql"
	"github.com/caisson-dts/caisson/sdk/guest"
)

func init() { guest.Serve(mysql.Plugin()) }

func main() {}
