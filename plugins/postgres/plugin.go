// Package postgres is the connector for PostgreSQL 13 and later.
//
// pgx logs in. After that the connector speaks the protocol itself, since in WASM a call or an
// allocation for each row would cost more than the server's own work.
package postgres

import (
	"context"

	"github.com/jackc/pglogrepl"

	"github.com/caisson-dts/caisson/plugins/internal/survey"
	"github.com/caisson-dts/caisson/sdk"
)

const engine = "postgres"

// Plugin returns the connector.
func Plugin() sdk.Plugin {
	return sdk.Plugin{
		Info: sdk.Info{
			Name: engine, Version: "1.0.0", Summary: "PostgreSQL 13 and later",
			Roles: []sdk.Role{
				sdk.RoleList, sdk.RoleCatalog, sdk.RoleDDL, sdk.RoleReadRows, sdk.RoleWriteRows, sdk.RoleCounters, sdk.RoleReadChanges, sdk.RoleState,
				sdk.RoleMark, sdk.RolePrecheck, sdk.RoleRenderRows, sdk.RoleDescribeTables, sdk.RoleTranslate,
			},
			Lacks: []sdk.Oddity{sdk.ZeroDate, sdk.LongTime, sdk.NULByte},
			Wants: sdk.Wants{Network: true, DefaultPort: 5432},
		},
		Open: open,
	}
}

type connector struct {
	*wire
	cfg      sdk.Config
	host     sdk.Host
	follower *follower
	// lastHead is the end of the log when it was last tended.
	lastHead pglogrepl.LSN
	// version is as in server_version_num.
	version  int
	encoding string
	writer   writer
	survey   survey.Cache[*table]
	// sized has the heaps of the snapshot's tables that are not partitioned, by their OIDs.
	sized map[string]heap
}

var _ interface {
	sdk.Lister
	sdk.CatalogReader
	sdk.DDLWriter
	sdk.RowReader
	sdk.RowWriter
	sdk.CounterKeeper
	sdk.ChangeReader
	sdk.Marker
	sdk.RowRenderer
	sdk.TableDescriber
	sdk.Translator
} = (*connector)(nil)

func open(ctx context.Context, cfg sdk.Config) (sdk.Instance, error) {
	c, err := connect(ctx, cfg, false)
	if err != nil {
		return nil, err
	}
	c.writer.connector = c
	c.writer.forgetAll()
	return c, nil
}

func (c *connector) Close() error {
	if c.follower != nil {
		_ = c.follower.close() // the server notices either way
	}
	return c.close()
}
