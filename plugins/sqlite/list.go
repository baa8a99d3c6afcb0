package sqlite

import (
	"context"
	"fmt"
	"os"
	"syscall"

	"github.com/caisson-dts/caisson/sdk"
)

// entry is a row of sqlite_schema.
type entry struct{ kind, name, table, sql string }

// ownEntries selects what people defined: not SQLite's tables, nor the indexes behind keys.
const ownEntries = `SELECT type, name, tbl_name, sql FROM sqlite_schema WHERE sql IS NOT NULL AND name NOT LIKE 'sqlite\_%' ESCAPE '\'`

// entries returns the entries that meet a further condition, in the order of their creation.
func (c *connector) entries(condition string, args ...string) ([]entry, error) {
	rows, err := c.query(ownEntries+" AND "+condition+" ORDER BY rowid", args...)
	entries := make([]entry, len(rows))
	for i, row := range rows {
		entries[i] = entry{row[0], row[1], row[2], row[3]}
	}
	return entries, err
}

func (e entry) virtual() bool { return e.kind == kindTable && tokenize(e.sql).at(1).is("virtual") }

func (c *connector) List(context.Context) (sdk.Listing, error) {
	listing := sdk.Listing{FoldsCase: true, Schemas: []string{mainSchema}}
	info, err := os.Stat(c.cfg.Endpoint.Path)
	if err != nil {
		return listing, err
	}
	// A guest's path says nothing: every file is mounted in the same folder.
	stat, ok := info.Sys().(*syscall.Stat_t)
	if !ok {
		return listing, sdk.Errorf(sdk.CodeUnsupported, "this system does not tell one file from another")
	}
	version, err := c.query("SELECT sqlite_version()")
	if err != nil {
		return listing, err
	}
	listing.Identity, listing.Server = fmt.Sprintf("sqlite:%d:%d", stat.Dev, stat.Ino), "SQLite "+version[0][0]
	entries, err := c.entries("type IN ('table', 'view')")
	for _, e := range entries {
		listing.Relations = append(listing.Relations, sdk.Relation{Table: sdk.TableName{Schema: mainSchema, Name: e.name}, HasRows: e.kind == kindTable})
	}
	return listing, err
}
