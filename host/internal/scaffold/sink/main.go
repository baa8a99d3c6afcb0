// Command plugin-name is a Caisson sink. It appends each change to a file, as a line of JSON.
package main

import (
	"context"

	"github.com/caisson-dts/caisson/sdk"
	"github.com/caisson-dts/caisson/sdk/guest"
)

var plugin = sdk.Plugin{
	Info: sdk.Info{
		Name:       "plugin-name",
		Version:    "0.1.0",
		Summary:    "appends changes to a file of JSON lines",
		Roles:      []sdk.Role{sdk.RoleWriteRows, sdk.RoleTestDump},
		Wants:      sdk.Wants{File: true, FileSuffixes: []string{undoSuffix}},
		Schemaless: true,
		Appends:    true,
	},
	Open: open,
}

// A WASM plugin never runs main.
func init() { guest.Serve(plugin) }
func main() {}

type sink struct {
	*logFile
	// lines is kept between batches, as allocating is slow in WASM.
	lines []byte
}

var _ sdk.RowWriter = (*sink)(nil)

func open(_ context.Context, cfg sdk.Config) (sdk.Instance, error) {
	if cfg.Endpoint == nil || !cfg.Endpoint.Writable || len(cfg.Endpoint.Params) > 0 {
		return nil, sdk.Errorf(sdk.CodeConfig, "give a file to write as [sinker] url, with no parameters, such as file:changes.jsonl")
	}
	file, err := openLogFile(cfg.Endpoint.Path)
	if err != nil {
		return nil, err
	}
	return &sink{logFile: file}, nil
}

// PrepareWrite takes any table, as the plugin is schemaless.
func (s *sink) PrepareWrite(context.Context, sdk.PrepareRequest) (sdk.WritePlan, error) {
	return sdk.WritePlan{Empty: s.size == 0, Keyless: true}, nil
}

// Write must record all the rows or none.
func (s *sink) Write(_ context.Context, rows *sdk.Batch, _ sdk.WriteOptions) (sdk.WriteResult, error) {
	s.lines = s.lines[:0]
	layouts := map[*sdk.Shape]layout{}
	for _, shape := range rows.Shapes() {
		layouts[shape] = newLayout(shape)
	}
	for rows.Next() {
		s.lines = layouts[rows.Row().Shape].appendLine(s.lines, rows.Row())
	}
	if err := rows.Err(); err != nil {
		return sdk.WriteResult{}, err
	}
	return sdk.WriteResult{Rows: rows.Len()}, s.append(s.lines)
}
