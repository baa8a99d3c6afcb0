// Command slipshod is a transform that passes rows on, less the fault in its setting.
package main

import (
	"bytes"
	"context"

	"github.com/caisson-dts/caisson/sdk"
	"github.com/caisson-dts/caisson/sdk/guest"
)

func init() {
	guest.Serve(sdk.Plugin{
		Info: sdk.Info{Name: "slipshod", Version: "1", Roles: []sdk.Role{sdk.RoleTransform}, Settings: []sdk.Setting{{Name: "fault", Type: sdk.SettingString}}},
		Open: func(_ context.Context, cfg sdk.Config) (sdk.Instance, error) {
			t := new(transform)
			return t, cfg.DecodeSettings(t)
		},
	})
}

func main() {}

type transform struct {
	Fault string
	hoard [][]byte
}

func (*transform) Close() error { return nil }

func (t *transform) Transform(_ context.Context, in *sdk.Batch, out *sdk.BatchWriter) error {
	for in.Next() {
		switch row := in.Row(); t.Fault {
		case "panics on deletes":
			_ = row.After[0]
		case "leaks":
			t.hoard = append(t.hoard, bytes.Clone(row.After[2].Data))
		case "spins":
			for {
			}
		}
		out.Pass(in)
	}
	return nil
}
