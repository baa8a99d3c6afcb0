// Package sqlite is the connector for SQLite files.
//
// vfs.go is the file access, token.go and the sql_ files read definitions, encode.go converts
// values, and the other files are one role each.
package sqlite

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/vfs"

	"github.com/caisson-dts/caisson/sdk"
)

const (
	engine     = "sqlite"
	mainSchema = "main"
)

// Plugin returns the connector.
func Plugin() sdk.Plugin {
	return sdk.Plugin{
		Info: sdk.Info{
			Name:    engine,
			Version: "0.1.0",
			Summary: "SQLite files",
			Roles: []sdk.Role{
				sdk.RoleList, sdk.RoleCatalog, sdk.RoleDDL, sdk.RoleReadRows, sdk.RoleWriteRows, sdk.RoleCounters, sdk.RoleRenderRows,
				sdk.RoleDescribeTables, sdk.RoleTestTables,
			},
			Types: slices.Sorted(maps.Keys(storageClasses)),
			Wants: sdk.Wants{File: true, FileSuffixes: []string{"-journal", "-wal", scratchSuffix}},
		},
		Open: open,
	}
}

// connector is one open instance.
type connector struct {
	db      *sqlite3.Conn
	cfg     sdk.Config
	vfsName string
	// utf16 is set if the file stores text in UTF-16, and bigEndian tells which kind.
	utf16, bigEndian bool
	// tables is keyed by folded name, and statements by their text.
	tables     map[string]*table
	statements map[string]*sqlite3.Stmt
}

var (
	_ sdk.Lister         = (*connector)(nil)
	_ sdk.CatalogReader  = (*connector)(nil)
	_ sdk.DDLWriter      = (*connector)(nil)
	_ sdk.RowReader      = (*connector)(nil)
	_ sdk.RowWriter      = (*connector)(nil)
	_ sdk.CounterKeeper  = (*connector)(nil)
	_ sdk.RowRenderer    = (*connector)(nil)
	_ sdk.TableDescriber = (*connector)(nil)
	_ sdk.TestTables     = (*connector)(nil)
)

func (c *connector) Close() error {
	defer vfs.Unregister(c.vfsName)
	var open []*sqlite3.Stmt
	for stmt := range c.db.Stmts() {
		open = append(open, stmt)
	}
	for _, stmt := range open {
		_ = stmt.Close() // it repeats the error of its last step
	}
	return classify(c.db.Close())
}

// opened numbers the instances of one process, as each registers a file system.
var opened atomic.Int64

func open(ctx context.Context, cfg sdk.Config) (sdk.Instance, error) {
	e := cfg.Endpoint
	if e == nil || e.Path == "" {
		return nil, sdk.Errorf(sdk.CodeConfig, "the url names no file; write it as sqlite:shop.db")
	}
	if len(e.Params) > 0 {
		return nil, sdk.Errorf(sdk.CodeConfig, "a sqlite url takes no parameters; remove %s", strings.Join(slices.Sorted(maps.Keys(e.Params)), ", "))
	}
	c := &connector{
		cfg: cfg, vfsName: fmt.Sprint("caisson", opened.Add(1)),
		tables: map[string]*table{}, statements: map[string]*sqlite3.Stmt{},
	}
	vfs.Register(c.vfsName, lockedFS{path: e.Path, writable: e.Writable})
	mode := "ro"
	if e.Writable {
		mode = "rwc"
	}
	var err error
	c.db, err = sqlite3.OpenContext(sqlite3.WithMaxMemory(ctx, maxMemory), "file:"+url.PathEscape(e.Path)+"?vfs="+c.vfsName+"&mode="+mode)
	if err != nil {
		vfs.Unregister(c.vfsName)
		return nil, classify(err)
	}
	if err := c.configure(); err != nil {
		_ = c.Close()
		return nil, err
	}
	return c, nil
}
