// Package mysql is the connector for MySQL 8.0 to 9.x and MariaDB.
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
//	internal/wire         the protocol
//	internal/binlog       the format of the log
//	grants                what the account may do
//	table, survey         a table's columns and keys, read alone or ahead
//	types, decode         types, and the server's values as cells
//	encode*               cells as the server's values
//	quote, sql_*          writing names and literals; reading and routing SQL
package mysql

import (
	"context"
	"maps"
	"slices"

	"github.com/caisson-dts/caisson/sdk"
)

const engine = "mysql"

// Plugin returns the connector.
func Plugin() sdk.Plugin {
	return sdk.Plugin{
		Info: sdk.Info{
			Name: engine, Version: "1.0.0", Summary: "MySQL 8.0 to 9.x and MariaDB",
			Roles: []sdk.Role{
				sdk.RoleList, sdk.RoleCatalog, sdk.RoleDDL, sdk.RoleReadRows, sdk.RoleWriteRows, sdk.RoleCounters, sdk.RoleReadChanges, sdk.RoleState,
				sdk.RoleMark, sdk.RolePrecheck, sdk.RoleRenderRows, sdk.RoleDescribeTables, sdk.RoleTranslate,
			},
			Lacks: []sdk.Oddity{sdk.FarDate, sdk.NotFinite, sdk.ArrayBounds},
			Wants: sdk.Wants{Network: true, DefaultPort: 3306},
		},
		Open: open,
	}
}

// connector is one open instance.
type connector struct {
	*session
	cfg sdk.Config

	inSnapshot bool
	// locker holds the tables still from BeginSnapshot to SealSnapshot.
	locker *session
	// foreign is read once, by the first plan or stream.
	foreign  []foreignColumn
	follower *follower
	writer   *writer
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
	if cfg.Endpoint == nil {
		return nil, sdk.Errorf(sdk.CodeConfig, "the mysql connector needs a url")
	}
	if names := slices.Sorted(maps.Keys(cfg.Endpoint.Params)); len(names) > 0 {
		return nil, sdk.Errorf(sdk.CodeConfig, "unknown parameter %q in the url: a MySQL url takes only ssl-mode and ssl-ca", names[0])
	}
	s, err := connect(ctx, cfg)
	if err != nil {
		return nil, err
	}
	return &connector{session: s, cfg: cfg}, nil
}

func (c *connector) Close() error {
	c.follower.close()
	if c.locker != nil {
		_ = c.locker.conn.Close()
	}
	return c.conn.Close()
}
