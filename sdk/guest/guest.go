// Package guest turns an [sdk.Plugin] into a WASM module. The plugin's main package is:
//
//	func init() { guest.Serve(myplugin.Plugin()) }
//	func main() {}
//
// and is built with
//
//	GOOS=wasip1 GOARCH=wasm go build -buildmode=c-shared -o NAME.wasm
//
// Such a module never runs main, which is why Serve is called from init.
package guest

import "github.com/caisson-dts/caisson/sdk"

// Serve makes plugin the one that this module offers. Outside WASM it does nothing, so that the
// package still builds and tests natively.
func Serve(plugin sdk.Plugin) { serve(plugin) }
