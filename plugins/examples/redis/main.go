// Command redis is a Caisson plugin: a sink that keeps each row in a Redis hash.
package main

import (
	"github.com/caisson-dts/caisson/sdk"
	"github.com/caisson-dts/caisson/sdk/guest"
)

func init() {
	guest.Serve(sdk.Plugin{
		Info: sdk.Info{
			Name: "redis", Version: "1.0.0", Summary: "keeps each row in a Redis hash",
			Roles:      []sdk.Role{sdk.RoleWriteRows, sdk.RoleTestTables, sdk.RoleTestDump},
			Settings:   []sdk.Setting{{Name: "prefix", Type: sdk.SettingString, Summary: "goes before every key"}},
			Wants:      sdk.Wants{Network: true, DefaultPort: 6379},
			Schemaless: true,
		},
		Open: open,
	})
}

func main() {}
