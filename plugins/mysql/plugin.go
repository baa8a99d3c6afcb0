// Package mysql is the connector for MySQL 8.0 to 9.x and MariaDB.
//
// Package internal/wire is the protocol, and internal/binlog the format of the log. types.go,
// decode.go and encode.go convert values, and the other files are named for their roles.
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
			Name:    engine,
			Version: "0.1.0",
			Summary: "MySQL 8.0 to 9.x and MariaDB",
			Roles: []sdk.Role{
				sdk.RoleList, sdk.RoleCatalog, sdk.RoleDDL, sdk.RoleReadRows, sdk.RoleReadChanges, sdk.RoleWriteRows, sdk.RoleCounters, sdk.RoleState,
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
	// cascading is read once, by the first plan.
	cascading []cascadingLink
	// foreign is read once, by the first plan that asks.
	foreign  []foreignColumn
	follower *follower
	writer   *writer
}

var (
	_ sdk.Lister         = (*connector)(nil)
	_ sdk.CatalogReader  = (*connector)(nil)
	_ sdk.DDLWriter      = (*connector)(nil)
	_ sdk.RowReader      = (*connector)(nil)
	_ sdk.RowWriter      = (*connector)(nil)
	_ sdk.Marker         = (*connector)(nil)
	_ sdk.RowRenderer    = (*connector)(nil)
	_ sdk.TableDescriber = (*connector)(nil)
	_ sdk.Translator     = (*connector)(nil)
)

func (c *connector) Close() error {
	c.follower.close()
	if c.locker != nil {
		_ = c.locker.conn.Close()
	}
	return c.conn.Close()
}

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
