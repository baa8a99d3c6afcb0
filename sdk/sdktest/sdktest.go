// Package sdktest runs a plugin natively, inside a test, where a debugger, the race detector and
// coverage all work.
//
// [Open] stands in for the host. Every call is encoded as it is for a WASM module, and the rows that
// the plugin was handed are overwritten afterwards, so that keeping them shows as it would in a task.
// There is no sandbox and no time limit. [Shape], [Insert] and [Cells] build rows, [Format] prints
// them, and [Certify] runs the conformance kit on the built module.
package sdktest

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"net"
	"slices"

	"github.com/caisson-dts/caisson/sdk"
	"github.com/caisson-dts/caisson/sdk/abi"
)

// Config is what a task would say about a plugin.
type Config struct {
	// Settings are the keys of [plugins.NAME]. They are checked, and defaults are filled in.
	Settings map[string]any
	// Endpoint is a connector's database. A file connector needs only its Path.
	Endpoint *sdk.Endpoint
	// MaxRowBytes is the task's limit on a row. Zero means none.
	MaxRowBytes int
	// Dial reaches the Endpoint's host and port, which is all that the plugin may dial. It
	// defaults to a real TCP connection; [Pipe] gives one in memory.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// TLS is for [sdk.Conn.StartTLS]. It defaults to verifying the server by the system's authorities.
	TLS *tls.Config
}

// Instance is an open plugin. It is not safe for concurrent use.
type Instance struct {
	server     *abi.Server
	inSnapshot bool
	host       *host
}

// Open opens an instance of the plugin.
func Open(plugin sdk.Plugin, cfg Config) (*Instance, error) {
	settings, err := fillSettings(plugin.Info.Settings, cfg.Settings)
	if err != nil {
		return nil, err
	}
	h := newHost(plugin.Info.Wants, cfg)
	in := &Instance{server: abi.NewServer(plugin, h), host: h}
	if _, err := in.Call(abi.OpOpen, sdk.Config{Endpoint: h.endpoint, Settings: settings, MaxRowBytes: cfg.MaxRowBytes}, nil); err != nil {
		h.hangUp()
		return nil, err
	}
	return in, nil
}

// Close closes the instance, and any connection that it has left open.
func (in *Instance) Close() error {
	defer in.host.hangUp()
	_, err := in.Call(abi.OpClose, nil, nil)
	return err
}

// Log returns what the plugin has logged, in lines such as "warn: the table is empty".
func (in *Instance) Log() []string { return slices.Clone(in.host.log) }

// Transform passes rows to an [sdk.Transformer], as one batch.
func (in *Instance) Transform(rows ...sdk.Row) ([]sdk.Row, error) {
	return in.Call(abi.OpTransform, nil, nil, rows...)
}

// Write passes rows to an [sdk.RowWriter], as one batch.
func (in *Instance) Write(opts sdk.WriteOptions, rows ...sdk.Row) (sdk.WriteResult, error) {
	var result sdk.WriteResult
	_, err := in.Call(abi.OpWrite, opts, &result, rows...)
	return result, err
}

// Check passes an [sdk.RowChecker] what earlier checkers found, and pairs of rows: the source's, and
// then the target's.
func (in *Instance) Check(found []sdk.RowVerdict, pairs ...sdk.Row) ([]sdk.RowVerdict, error) {
	var reply abi.RowVerdicts
	_, err := in.Call(abi.OpCheckRows, abi.RowVerdicts{Verdicts: found}, &reply, pairs...)
	return reply.Verdicts, err
}

// readBatchRows is small, so that a test's few rows span several batches.
const readBatchRows = 2

// Read returns the selected rows of an [sdk.RowReader]. The first Read of an instance begins its snapshot.
func (in *Instance) Read(what sdk.Selection) ([]sdk.Row, error) {
	if err := in.beginSnapshot(what.Table); err != nil {
		return nil, err
	}
	var plan sdk.ReadPlan
	if _, err := in.Call(abi.OpPlanRead, sdk.PlanRequest{Selection: what}, &plan); err != nil {
		return nil, err
	}
	var all []sdk.Row
	for _, chunk := range plan.Chunks {
		if _, err := in.Call(abi.OpStartRead, sdk.ReadRequest{Selection: what, Shape: plan.Shape, Chunk: chunk}, nil); err != nil {
			return nil, err
		}
		for progress := (abi.Progress{}); !progress.Done; {
			rows, err := in.Call(abi.OpNextRows, abi.BatchBounds{MaxRows: readBatchRows}, &progress)
			if err != nil {
				return nil, err
			}
			if len(rows) > readBatchRows {
				return nil, sdk.Errorf(sdk.CodeInternal, "a batch has %d rows, and the bound was %d; stop when the BatchWriter is Full", len(rows), readBatchRows)
			}
			all = append(all, rows...)
		}
	}
	return all, nil
}

func (in *Instance) beginSnapshot(table sdk.TableName) error {
	if in.inSnapshot {
		return nil
	}
	if _, err := in.Call(abi.OpBeginSnapshot, sdk.SnapshotRequest{Tables: []sdk.TableName{table}}, nil); err != nil {
		return err
	}
	in.inSnapshot = true
	_, err := in.Call(abi.OpSealSnapshot, nil, nil)
	return err
}

// Call makes any call of the ABI. It sends request and rows, stores the reply's head in what reply
// points to, and returns the reply's rows. Request and reply have the types that [abi.Op] lists, or are
// nil. A plugin's error is an [*sdk.Error].
func (in *Instance) Call(op abi.Op, request, reply any, rows ...sdk.Row) ([]sdk.Row, error) {
	var req abi.Message
	var err error
	if req.Head, err = json.Marshal(request); err != nil {
		return nil, err
	}
	if req.Body, err = encode(rows); err != nil {
		return nil, err
	}
	answer, err := in.server.Call(context.Background(), op, req)
	if err != nil {
		return nil, sdk.AsError(err)
	}
	body := bytes.Clone(answer.Body)
	for i := range req.Body {
		req.Body[i] = '?'
	}
	if reply != nil && len(answer.Head) > 0 {
		if err := json.Unmarshal(answer.Head, reply); err != nil {
			return nil, err
		}
	}
	return decode(body)
}

func encode(rows []sdk.Row) ([]byte, error) {
	var w sdk.BatchWriter
	w.Reset(0, 0)
	for i := range rows {
		w.Add(&rows[i])
	}
	return w.Finish()
}

func decode(body []byte) ([]sdk.Row, error) {
	if len(body) == 0 {
		return nil, nil
	}
	var batch sdk.Batch
	if err := batch.Reset(body); err != nil {
		return nil, err
	}
	var rows []sdk.Row
	for batch.Next() {
		row := *batch.Row()
		row.Before, row.After = append([]sdk.Cell(nil), row.Before...), append([]sdk.Cell(nil), row.After...)
		rows = append(rows, row)
	}
	return rows, batch.Err()
}
