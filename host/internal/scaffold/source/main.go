// Command plugin-name is a Caisson source. It reads tables from a file of tab-separated rows.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"syscall"

	"github.com/caisson-dts/caisson/sdk"
	"github.com/caisson-dts/caisson/sdk/guest"
)

// types are those that a column can have. The conformance kit tries each at its extremes.
var types = []sdk.Type{sdk.TypeInt, sdk.TypeText, sdk.TypeBytes}

var plugin = sdk.Plugin{
	Info: sdk.Info{
		Name:    "plugin-name",
		Version: "0.1.0",
		Summary: "reads tables from a file of tab-separated rows",
		Roles:   []sdk.Role{sdk.RoleList, sdk.RoleReadRows, sdk.RoleTestTables, sdk.RoleTestLoad},
		Wants:   sdk.Wants{File: true},
		Types:   types,
	},
	Open: open,
}

// A WASM plugin never runs main.
func init() { guest.Serve(plugin) }
func main() {}

type source struct {
	*dataFile
	maxRowBytes int
}

var (
	_ sdk.Lister    = (*source)(nil)
	_ sdk.RowReader = (*source)(nil)
)

func open(_ context.Context, cfg sdk.Config) (sdk.Instance, error) {
	if cfg.Endpoint == nil || len(cfg.Endpoint.Params) > 0 {
		return nil, sdk.Errorf(sdk.CodeConfig, "give a file as [extractor] url, with no parameters, such as file:sample.tsv")
	}
	file, err := os.Open(cfg.Endpoint.Path)
	if err != nil {
		return nil, err
	}
	data := &dataFile{file: file, tables: map[sdk.TableName]*table{}}
	if err := data.index(); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &source{dataFile: data, maxRowBytes: cmp.Or(cfg.MaxRowBytes, 512<<20)}, nil
}

func (s *source) List(context.Context) (sdk.Listing, error) {
	info, err := s.file.Stat()
	if err != nil {
		return sdk.Listing{}, err
	}
	// In the sandbox, the path does not tell one file from another.
	stat := info.Sys().(*syscall.Stat_t)
	listing := sdk.Listing{Identity: fmt.Sprintf("file:%d:%d", stat.Dev, stat.Ino)}
	for _, name := range slices.SortedFunc(maps.Keys(s.tables), compareNames) {
		listing.Schemas = append(listing.Schemas, name.Schema)
		listing.Relations = append(listing.Relations, sdk.Relation{Table: name, HasRows: true})
	}
	listing.Schemas = slices.Compact(listing.Schemas)
	return listing, nil
}

func compareNames(a, b sdk.TableName) int {
	return cmp.Or(cmp.Compare(a.Schema, b.Schema), cmp.Compare(a.Name, b.Name))
}

// BeginSnapshot has nothing to do, as the host has locked the file.
func (*source) BeginSnapshot(context.Context, sdk.SnapshotRequest) (sdk.Snapshot, error) {
	return sdk.Snapshot{}, nil
}

func (*source) SealSnapshot(context.Context) error { return nil }

// PlanRead gives one chunk. A server's connector would give ranges of the key, to be read side by side.
func (s *source) PlanRead(_ context.Context, req sdk.PlanRequest) (sdk.ReadPlan, error) {
	c, err := s.newCursor(req.Selection)
	if err != nil {
		return sdk.ReadPlan{}, err
	}
	unknown := slices.DeleteFunc(req.SkipColumns, func(name string) bool { return c.table.place(name) >= 0 })
	return sdk.ReadPlan{Shape: c.shape, UnknownColumns: unknown, Chunks: []string{"all"}, EstimatedRows: c.table.rows}, nil
}

func (s *source) Read(_ context.Context, req sdk.ReadRequest) (sdk.Cursor, error) {
	return s.newCursor(req.Selection)
}
