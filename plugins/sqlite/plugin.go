// Package sqlite is the connector for SQLite files.
//
// Each job has the same file in all three connectors. These serve a role:
//
//	list                  list
//	catalog*              catalog
//	ddl*                  ddl
//	snapshot, read*       read_rows: the snapshot, the plan, the cursor
//	write*                write_rows
//	counters              counters
//	render                render_rows
//	describe              describe_tables
//	testing               test_tables
//
// The roles share these:
//
//	connect, errors       the session's settings, and the codes of errors
//	vfs                   access to the file
//	table                 a table's columns and keys
//	types, decode         types, and SQLite's values as cells
//	encode                cells as SQLite's values
//	quote, sql_*          writing names and literals; reading and routing SQL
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
			Name: engine, Version: "1.0.0", Summary: "SQLite files",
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

var _ interface {
	sdk.Lister
	sdk.CatalogReader
	sdk.DDLWriter
	sdk.RowReader
	sdk.RowWriter
	sdk.CounterKeeper
	sdk.RowRenderer
	sdk.TableDescriber
	sdk.TestTables
} = (*connector)(nil)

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
