// Command plugin-name is a Caisson transform. It puts text in upper case, but for keys.
package main

import (
	"bytes"
	"context"
	"slices"
	"unicode/utf8"

	"github.com/caisson-dts/caisson/sdk"
	"github.com/caisson-dts/caisson/sdk/guest"
)

var plugin = sdk.Plugin{
	Info: sdk.Info{
		Name:    "plugin-name",
		Version: "0.1.0",
		Summary: "puts text in upper case",
		Roles:   []sdk.Role{sdk.RoleTransform},
	},
	Open: func(context.Context, sdk.Config) (sdk.Instance, error) { return transform{}, nil },
}

// A WASM plugin never runs main.
func init() { guest.Serve(plugin) }
func main() {}

type transform struct{}

var _ sdk.Transformer = transform{}

func (transform) Close() error { return nil }

// Transform may write none, one or many rows for each row that it reads.
func (transform) Transform(_ context.Context, in *sdk.Batch, out *sdk.BatchWriter) error {
	for in.Next() {
		row := in.Row()
		// An update or a delete finds its row by Before, so that must change as the row once did.
		rewrite(row.Shape, row.Before)
		rewrite(row.Shape, row.After)
		out.Add(row)
	}
	return in.Err()
}

func rewrite(shape *sdk.Shape, image []sdk.Cell) {
	for i, cell := range image {
		// sdk.Text is what a script or an earlier transform assigned.
		isText := (cell.Kind == sdk.Value || cell.Kind == sdk.Text) && shape.Columns[i].Type == sdk.TypeText && utf8.Valid(cell.Data)
		if isText && !slices.Contains(shape.Key, i) {
			image[i].Data = bytes.ToUpper(cell.Data)
		}
	}
}
