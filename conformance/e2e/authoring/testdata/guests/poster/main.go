// Command poster is a sink that posts the key of each row over HTTPS, and logs the answer.
package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
	"github.com/caisson-dts/caisson/sdk/guest"
	"github.com/caisson-dts/caisson/sdk/sdkhttp"
)

func init() {
	guest.Serve(sdk.Plugin{
		Info: sdk.Info{Name: "poster", Version: "1", Roles: []sdk.Role{sdk.RoleWriteRows}, Wants: sdk.Wants{Network: true}, Schemaless: true, Appends: true},
		Open: func(_ context.Context, cfg sdk.Config) (sdk.Instance, error) {
			return poster{cfg, &http.Client{Transport: sdkhttp.NewTransport(cfg.Host)}}, nil
		},
	})
}

func main() {}

type poster struct {
	cfg    sdk.Config
	client *http.Client
}

func (poster) Close() error { return nil }

func (poster) PrepareWrite(context.Context, sdk.PrepareRequest) (sdk.WritePlan, error) {
	return sdk.WritePlan{Empty: true, Keyless: true}, nil
}

func (p poster) Write(_ context.Context, rows *sdk.Batch, _ sdk.WriteOptions) (sdk.WriteResult, error) {
	url := fmt.Sprintf("https://%s:%d/", p.cfg.Endpoint.Host, p.cfg.Endpoint.Port)
	for rows.Next() {
		resp, err := p.client.Post(url, "text/plain", strings.NewReader(rows.Row().KeyString()))
		if err != nil {
			return sdk.WriteResult{}, err
		}
		answer, err := io.ReadAll(resp.Body)
		if _ = resp.Body.Close(); err != nil {
			return sdk.WriteResult{}, err
		}
		p.cfg.Host.Log(sdk.LevelInfo, string(answer))
	}
	return sdk.WriteResult{Rows: rows.Len()}, nil
}
