package conformance

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/caisson-dts/caisson/host"
	"github.com/caisson-dts/caisson/sdk"
	"github.com/caisson-dts/caisson/sdk/abi"
)

// trial is one run of one case. As with testing.T, failing or skipping ends the case at once.
type trial struct {
	*Subject
	ctx       context.Context
	probe     *host.Probe
	instances []*instance
}

// ending is what a trial panics with to end early.
type ending struct {
	status Status
	reason string
}

func attempt(ctx context.Context, s *Subject, probe *host.Probe, run func(*trial)) (status Status, reason string) {
	t := &trial{Subject: s, ctx: ctx, probe: probe}
	defer func() {
		for _, in := range t.instances {
			_ = in.close() // lifecycle/reopen judges closing
		}
		switch cause := recover().(type) {
		case nil:
		case ending:
			status, reason = cause.status, cause.reason
		default:
			panic(cause)
		}
	}()
	run(t)
	return Pass, ""
}

func (*trial) failf(format string, args ...any) { panic(ending{Fail, fmt.Sprintf(format, args...)}) }
func (*trial) skip(reason string)               { panic(ending{Skip, reason}) }

func (t *trial) must(what string, err error) {
	if err != nil {
		t.failf("%s failed: %v", what, err)
	}
}

// refused fails the case unless err has the code, says something, and forbids a retry.
func (t *trial) refused(what string, err error, code sdk.Code) {
	if err == nil {
		t.failf("%s succeeded; want the error %q", what, code)
	}
	if e := sdk.AsError(err); e.Code != code || e.Retry != sdk.RetryNo {
		t.failf("%s gave the code %q and retry %q; want %q and no retry: %v", what, e.Code, e.Retry, code, err)
	}
}

func (t *trial) has(role sdk.Role) bool { return slices.Contains(t.probe.Info.Roles, role) }

func (t *trial) needs(role sdk.Role) {
	if !t.has(role) {
		t.skip(fmt.Sprintf("the case also needs the role %q", role))
	}
}

func (t *trial) config() host.ProbeConfig {
	if wants := t.probe.Info.Wants; t.URL == "" && (wants.Network || wants.File) {
		t.skip("the plugin needs a URL, and none was given")
	}
	return host.ProbeConfig{URL: t.URL, Settings: t.Settings}
}

// instance is open until it is closed or the case ends.
type instance struct {
	t      *trial
	handle *host.ProbeInstance
}

func (t *trial) open() *instance {
	in, err := t.tryOpen(t.config())
	t.must("open", err)
	return in
}

func (t *trial) tryOpen(cfg host.ProbeConfig) (*instance, error) {
	handle, err := t.probe.Open(t.ctx, cfg)
	if err != nil {
		return nil, err
	}
	in := &instance{t: t, handle: handle}
	t.instances = append(t.instances, in)
	return in, nil
}

func (in *instance) close() error {
	handle := in.handle
	if in.handle = nil; handle == nil {
		return nil
	}
	return handle.Close()
}

type none struct{}

// try sends a head, which is any of the ABI's messages or nil, and returns a copy of the reply.
func try[Out any](in *instance, op abi.Op, head any, body []byte) (out Out, replyBody []byte, err error) {
	req := abi.Message{Body: body}
	if head != nil {
		req.Head = in.t.encode(head)
	}
	reply, err := in.handle.Call(in.t.ctx, op, req)
	if err == nil && len(reply.Head) > 0 {
		in.t.must("decoding the reply to "+string(op), json.Unmarshal(reply.Head, &out))
	}
	return out, bytes.Clone(reply.Body), err
}

// call is try for a call that has no batch and must succeed.
func call[Out any](in *instance, op abi.Op, head any) Out {
	out, _, err := try[Out](in, op, head, nil)
	in.t.must(string(op), err)
	return out
}

func (in *instance) apply(sql string) {
	_, _, err := try[none](in, abi.OpApplyDDL, abi.Statement{SQL: sql}, nil)
	in.t.must(fmt.Sprintf("the statement %.80q", sql), err)
}

func (t *trial) encode(message any) []byte {
	text, err := json.Marshal(message)
	t.must("encoding a message", err)
	return text
}

// same compares two messages as JSON, in which an empty list is the same as none.
func (t *trial) same(what string, got, want any) {
	if g, w := t.encode(got), t.encode(want); !bytes.Equal(g, w) {
		t.failf("%s is %.600s; want %.600s", what, g, w)
	}
}
