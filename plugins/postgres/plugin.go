// Package postgres is the connector for PostgreSQL 13 and later.
//
// pgx logs in. After that the connector speaks the protocol itself, since in WASM a call or an
// allocation for each row would cost more than the server's own work.
//
// Each job has the same file in all three connectors. These serve a role:
//
//	list                  list
//	catalog*              catalog
//	ddl*                  ddl
//	snapshot, read*       read_rows: the snapshot, the plan with its chunks, the cursor
//	write*                write_rows
//	counters              counters
//	stream*               read_changes: stream has the calls, and stream_follow the loop
//	state, mark           state, mark
//	precheck              precheck
//	render                render_rows
//	describe, translate*  describe_tables, translate
//
// The roles share these:
//
//	connect, errors       the session's settings, and the codes of errors
//	wire                  the protocol
//	table, survey         a table's columns and keys, read alone or ahead
//	types, decode         types, and the server's values as cells
//	quote, sql_*          writing names and literals; reading and routing SQL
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

// connector is one open instance.
type connector struct {
	*wire
	cfg      sdk.Config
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
	sdk.StateKeeper
	sdk.Marker
	sdk.Prechecker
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
