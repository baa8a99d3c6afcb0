package sdktest_test

import (
	"context"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/caisson-dts/caisson/sdk"
	"github.com/caisson-dts/caisson/sdk/sdktest"
)

func TestSettingsAreChecked(t *testing.T) {
	needy := firstPlugin
	needy.Info.Settings = []sdk.Setting{{Name: "rows", Type: sdk.SettingInt, Required: true}}
	for want, settings := range map[string]map[string]any{
		"rows is required":             nil,
		"rows must be of the type int": {"rows": "many"},
		"cols is not a setting":        {"rows": 1, "cols": 1},
	} {
		_, err := sdktest.Open(needy, sdktest.Config{Settings: settings})
		if err == nil || sdk.AsError(err).Code != sdk.CodeConfig || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// careless keeps a cell of an earlier batch, and ignores the bounds of those that it fills.
type careless struct {
	sdk.RowReader
	host sdk.Host
	kept []byte
}

var table = sdktest.Shape("s.t", "v text")

func (*careless) Close() error                       { return nil }
func (*careless) SealSnapshot(context.Context) error { return nil }

func (*careless) BeginSnapshot(context.Context, sdk.SnapshotRequest) (sdk.Snapshot, error) {
	return sdk.Snapshot{}, nil
}

func (*careless) PlanRead(context.Context, sdk.PlanRequest) (sdk.ReadPlan, error) {
	return sdk.ReadPlan{Shape: *table, Chunks: []string{""}}, nil
}

func (c *careless) Read(context.Context, sdk.ReadRequest) (sdk.Cursor, error) { return c, nil }

func (*careless) Next(_ context.Context, out *sdk.BatchWriter) (bool, error) {
	for i := range 5 {
		out.Add(new(sdktest.Insert(table, i)))
	}
	return true, nil
}

func (c *careless) Transform(_ context.Context, in *sdk.Batch, _ *sdk.BatchWriter) error {
	for in.Next() {
		c.kept = in.Row().After[0].Data
	}
	return nil
}

func openCareless(t *testing.T, cfg sdktest.Config) (*careless, *sdktest.Instance) {
	t.Helper()
	c := new(careless)
	in, err := sdktest.Open(sdk.Plugin{
		Info: sdk.Info{Wants: sdk.Wants{Network: true}},
		Open: func(_ context.Context, cfg sdk.Config) (sdk.Instance, error) {
			c.host = cfg.Host
			return c, nil
		},
	}, cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = in.Close() })
	return c, in
}

func TestMistakesShow(t *testing.T) {
	c, in := openCareless(t, sdktest.Config{})
	if _, err := in.Transform(sdktest.Insert(table, "abc")); err != nil || string(c.kept) != "???" {
		t.Errorf("got %v, and the kept cell is %q", err, c.kept)
	}
	if _, err := in.Read(sdk.Selection{}); err == nil || !strings.Contains(err.Error(), "a batch has 5 rows") {
		t.Errorf("a batch over its bound gave %v", err)
	}
	if _, err := in.Write(sdk.WriteOptions{}); err == nil || sdk.AsError(err).Code != sdk.CodeUnsupported {
		t.Errorf("a role that it lacks gave %v", err)
	}
}

func TestOnlyTheEndpointIsLent(t *testing.T) {
	echo := sdktest.Pipe(func(conn net.Conn) { _, _ = io.Copy(conn, conn) })
	c, _ := openCareless(t, sdktest.Config{Endpoint: &sdk.Endpoint{Host: "localhost", Port: 7}, Dial: echo})
	if _, err := c.host.Dial(t.Context(), "localhost:8"); err == nil || sdk.AsError(err).Code != sdk.CodePermission {
		t.Errorf("another port gave %v", err)
	}
	conn, err := c.host.Dial(t.Context(), "localhost:7")
	if err != nil {
		t.Fatal(err)
	}
	if ready, err := conn.Ready(0); ready || err != nil {
		t.Errorf("a silent connection gave %t and %v", ready, err)
	}
	if _, err := conn.Write([]byte("a")); err != nil {
		t.Fatal(err)
	}
	got := []byte{0}
	ready, _ := conn.Ready(time.Minute)
	if _, err := conn.Read(got); !ready || err != nil || got[0] != 'a' {
		t.Errorf("an answer gave %t, %q and %v", ready, got, err)
	}
}
