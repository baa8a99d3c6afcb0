package sdktest_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"

	"github.com/caisson-dts/caisson/sdk"
	"github.com/caisson-dts/caisson/sdk/sdktest"
)

// first is a transform that passes on the first rows, and drops the rest.
type first struct {
	Rows int
	host sdk.Host
}

var firstPlugin = sdk.Plugin{
	Info: sdk.Info{
		Name: "first", Version: "1", Roles: []sdk.Role{sdk.RoleTransform},
		Settings: []sdk.Setting{{Name: "rows", Type: sdk.SettingInt, Default: json.RawMessage("1")}},
	},
	Open: func(_ context.Context, cfg sdk.Config) (sdk.Instance, error) {
		f := &first{host: cfg.Host}
		return f, cfg.DecodeSettings(f)
	},
}

func (*first) Close() error { return nil }

func (f *first) Transform(_ context.Context, in *sdk.Batch, out *sdk.BatchWriter) error {
	for in.Next() {
		if f.Rows--; f.Rows >= 0 {
			out.Pass(in)
		} else {
			f.host.Log(sdk.LevelInfo, "dropped "+in.Row().KeyString())
		}
	}
	return in.Err()
}

func Example() {
	in, err := sdktest.Open(firstPlugin, sdktest.Config{})
	if err != nil {
		panic(err)
	}
	items := sdktest.Shape("shop.items", "id int key", "title text")
	rows, err := in.Transform(sdktest.Insert(items, 1, "Mug"), sdktest.Insert(items, 2, nil))
	fmt.Println(sdktest.Format(rows...))
	fmt.Println(in.Log(), err, in.Close())
	// Output:
	// insert shop.items (id="1" title="Mug")
	// [info: dropped id=2] <nil> <nil>
}

func ExampleFormat() {
	items := sdktest.Shape("shop.items", "id int key", "sold bool", "photo bytes")
	fmt.Println(sdktest.Format(
		sdk.Row{Shape: items, Op: sdk.Update, Before: sdktest.Cells(1, false, []byte{255}), After: sdktest.Cells(1, true, sdk.Cell{Kind: sdk.Unchanged})},
		sdk.Row{Shape: items, Op: sdk.Delete, Before: sdktest.Cells(2, nil, sdk.Cell{Kind: sdk.Absent})},
	))
	// Output:
	// update shop.items (id="1" sold="0" photo="\xff") -> (id="1" sold="1" photo=unchanged)
	// delete shop.items (id="2" sold=NULL photo=absent)
}

func ExamplePipe() {
	connector := sdk.Plugin{
		Info: sdk.Info{Name: "greeted", Version: "1", Wants: sdk.Wants{Network: true, DefaultPort: 7}},
		Open: func(ctx context.Context, cfg sdk.Config) (sdk.Instance, error) {
			conn, err := cfg.Host.Dial(ctx, net.JoinHostPort(cfg.Endpoint.Host, fmt.Sprint(cfg.Endpoint.Port)))
			if err != nil {
				return nil, err
			}
			greeting, err := bufio.NewReader(conn).ReadString('!')
			cfg.Host.Log(sdk.LevelInfo, greeting)
			return conn, err
		},
	}
	in, err := sdktest.Open(connector, sdktest.Config{
		Endpoint: &sdk.Endpoint{Host: "localhost"},
		Dial:     sdktest.Pipe(func(client net.Conn) { _, _ = io.WriteString(client, "welcome!") }),
	})
	if err != nil {
		panic(err)
	}
	fmt.Println(in.Log(), in.Close())
	// Output: [info: welcome!] <nil>
}
