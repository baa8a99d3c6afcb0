package conformance

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/host"
	"github.com/caisson-dts/caisson/sdk"
	"github.com/caisson-dts/caisson/sdk/abi"
)

// instance is open until it is closed or the case ends.
type instance struct {
	t      *trial
	party  *party
	handle *host.ProbeInstance
	wire   *wire
}

func (*trial) config(p *party) host.ProbeConfig {
	return host.ProbeConfig{URL: p.url, Settings: p.settings, Writable: true}
}

// open starts a new instance of the subject.
func (t *trial) open() *instance { return t.openAs(t.subject, t.config(t.subject)) }

// source starts an instance that, as a task's source, may not write.
func (t *trial) source(p *party) *instance {
	cfg := t.config(p)
	cfg.Writable = false
	return t.openAs(p, cfg)
}

// shared returns an instance that is opened only if there is none.
func (t *trial) shared(p *party) *instance {
	if in := t.kept[p]; in == nil || in.handle == nil {
		t.kept[p] = t.openAs(p, t.config(p))
	}
	return t.kept[p]
}

func (t *trial) openAs(p *party, cfg host.ProbeConfig) *instance {
	in, err := t.tryOpen(p, cfg, nil)
	t.must("open", err)
	return in
}

// tryOpen first closes the other instances of a file connector, as only one may have the file.
func (t *trial) tryOpen(p *party, cfg host.ProbeConfig, w *wire) (_ *instance, err error) {
	if p.Info.Wants.File {
		t.closeAll()
	}
	if w == nil {
		w = new(wire)
	}
	in := &instance{t: t, party: p, wire: w}
	cfg.Tap = w.tap
	if p == t.subject {
		t.input = func() string { return string(abi.OpOpen) }
	}
	if in.handle, err = p.Open(t.ctx, cfg); err == nil {
		t.instances = append(t.instances, in)
	}
	return in, err
}

// needsCompany skips a case that has two instances open.
func (t *trial) needsCompany() {
	t.skipIf(t.info().Wants.File, "it wants a file, which the host gives to one instance at a time")
}

func (in *instance) close() error {
	handle := in.handle
	if in.handle = nil; handle == nil {
		return nil
	}
	return handle.Close()
}

func (in *instance) kill() {
	in.handle.Kill()
	in.handle = nil
}

type none struct{}

// try sends a head, which is any of the ABI's messages or nil, and returns a copy of the reply.
func try[Out any](in *instance, op abi.Op, head any, body []byte) (out Out, replyBody []byte, err error) {
	t, req := in.t, abi.Message{Body: body}
	if head != nil {
		req.Head = t.encode(head)
	}
	if in.party == t.subject {
		t.input = func() string { return describeCall(op, req) }
	}
	// A native plugin gets the very bytes, and may overwrite them.
	reply, err := in.handle.Call(t.ctx, op, abi.Message{Head: req.Head, Body: bytes.Clone(body)})
	if err == nil && len(reply.Head) > 0 {
		t.must("decoding the reply to "+string(op), json.Unmarshal(reply.Head, &out))
	}
	return out, bytes.Clone(reply.Body), err
}

// call is try for a call that has no batch and must succeed.
func call[Out any](in *instance, op abi.Op, head any) Out {
	out, _ := exchange[Out](in, op, head, nil)
	return out
}

// exchange is try for a call that must succeed.
func exchange[Out any](in *instance, op abi.Op, head any, body []byte) (Out, []byte) {
	out, reply, err := try[Out](in, op, head, body)
	in.t.must(string(op), err)
	return out, reply
}

func (in *instance) apply(sql string) {
	_, _, err := try[none](in, abi.OpApplyDDL, abi.Statement{SQL: sql}, nil)
	in.t.must(fmt.Sprintf("the statement %.80q", sql), err)
}

func describeCall(op abi.Op, req abi.Message) string {
	lines := []string{strings.TrimSpace(fmt.Sprintf("%s %.600s", op, req.Head))}
	var b sdk.Batch
	for _ = b.Reset(req.Body); b.Next(); { // a call with no batch has no rows
		lines = append(lines, changeOf(b.Row()).String())
	}
	return brief(lines)
}

func (t *trial) batch(rows ...sdk.Row) []byte {
	var w sdk.BatchWriter
	w.Reset(0, 0)
	for i := range rows {
		w.Add(&rows[i])
	}
	buf, err := w.Finish()
	t.must("building a batch", err)
	return buf
}

// rowsOf returns the rows of a plugin's batch.
func (t *trial) rowsOf(buf []byte) (rows []sdk.Row) {
	var b sdk.Batch
	t.must("reading its batch", b.Reset(buf))
	for b.Next() {
		row := *b.Row()
		row.Before, row.After = slices.Clone(row.Before), slices.Clone(row.After)
		rows = append(rows, row)
	}
	t.must("reading its batch", b.Err())
	return rows
}

// boundedRows is rowsOf for a batch that must keep to bounds.
func (t *trial) boundedRows(buf []byte, bounds abi.BatchBounds) []sdk.Row {
	rows, before := t.rowsOf(buf), 0
	for _, row := range rows[:max(len(rows)-1, 0)] {
		for _, cell := range slices.Concat(row.Before, row.After) {
			before += len(cell.Data)
		}
	}
	if len(rows) > bounds.MaxRows || before >= bounds.MaxBytes {
		t.fail("a batch is over its bounds", string(t.encode(bounds)), fmt.Sprintf("%d rows, with %d bytes of values before the last", len(rows), before))
	}
	return rows
}
