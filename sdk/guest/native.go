//go:build !wasip1

package guest

import "github.com/caisson-dts/caisson/sdk"

func serve(sdk.Plugin) {}
