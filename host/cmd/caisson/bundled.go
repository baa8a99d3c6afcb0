package main

import (
	"github.com/caisson-dts/caisson/host"
	"github.com/caisson-dts/caisson/lua"
	"github.com/caisson-dts/caisson/plugins/mask"
	"github.com/caisson-dts/caisson/plugins/mysql"
	"github.com/caisson-dts/caisson/plugins/postgres"
	"github.com/caisson-dts/caisson/plugins/rowcheck"
	"github.com/caisson-dts/caisson/plugins/sqlite"
	"github.com/caisson-dts/caisson/plugins/structcheck"
	"github.com/caisson-dts/caisson/sdk"
)

// bundled lists the plugins that come with the command.
func bundled() []host.Plugin {
	plugins := []host.Plugin{{Native: lua.Plugin()}} // built in: as a guest it would be ten times slower
	for _, p := range []sdk.Plugin{
		mask.Plugin(),
		mysql.Plugin(),
		postgres.Plugin(),
		rowcheck.Plugin(),
		sqlite.Plugin(),
		structcheck.Plugin(),
	} {
		plugins = append(plugins, host.Plugin{Native: p, WASM: module(p.Info.Name)})
	}
	return plugins
}
