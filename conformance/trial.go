package conformance

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

// trial is one run of one case. As with testing.T, failing or skipping ends the case at once.
type trial struct {
	*kit
	ctx       context.Context
	instances []*instance
	// kept has an instance of each party, for calls that leave no state in it.
	kept     map[*party]*instance
	cleanups []func(*trial)
	// input describes the last call to the subject.
	input func() string
	// optional is set in a case that an engine may be unable to stage, and then says so.
	optional bool
}

// ending is how a trial ended. It panics with one to end early.
type ending struct {
	status                       Status
	reason, input, expected, got string
	log                          string
	// fatal is set if no case could be judged.
	fatal error
}

func (k *kit) attempt(ctx context.Context, run func(*trial)) (end ending) {
	t := &trial{kit: k, ctx: ctx, kept: map[*party]*instance{}}
	k.log.Reset()
	end = t.catch(run)
	end.log = k.log.String()
	t.closeAll()
	for _, cleanup := range t.cleanups {
		// Even after an interrupt: a slot that is left behind fills the server's disk.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), caseTime)
		t.ctx = ctx
		if cleaned := t.catch(cleanup); end.status == Pass {
			end = cleaned
		}
		t.closeAll()
		cancel()
	}
	if k.file != "" && len(k.Setup) == 0 {
		end.fatal = cmp.Or(end.fatal, k.emptyFile())
	}
	return end
}

func (t *trial) catch(run func(*trial)) (end ending) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case ending:
			if end = cause; end.input == "" && t.input != nil {
				end.input = t.input()
			}
		default:
			panic(cause)
		}
	}()
	run(t)
	return ending{status: Pass}
}

func (t *trial) closeAll() {
	for _, in := range t.instances {
		_ = in.close() // lifecycle/reopen judges closing
	}
}

// fail ends the case with what went wrong, what the rule asks for, and what came instead.
func (*trial) fail(reason, expected, got string) {
	panic(ending{status: Fail, reason: reason, expected: expected, got: got})
}

// expect fails the case unless the thing called what, which is got, is as expected.
func (t *trial) expect(holds bool, what, expected string, got any) { // got is printed as JSON
	if !holds {
		t.fail(what+" is wrong", expected, fmt.Sprintf("%.600s", t.encode(got)))
	}
}

// same compares two messages as JSON.
func (t *trial) same(what string, got, want any) {
	t.expect(bytes.Equal(t.encode(got), t.encode(want)), what, fmt.Sprintf("%.600s", t.encode(want)), got)
}

// skip ends a case that does not apply, by something that the plugin or its configuration declares.
func (*trial) skip(declared string) { panic(ending{status: Skip, reason: declared}) }

func (t *trial) skipIf(declared bool, what string) {
	if declared {
		t.skip("declared by the plugin: " + what)
	}
}

// giveUp ends the whole run.
func (*trial) giveUp(err error) { panic(ending{fatal: err}) }

func (t *trial) must(what string, err error) {
	if err == nil {
		return
	}
	t.skipIf(t.optional && sdk.AsError(err).Code == sdk.CodeUnsupported, err.Error())
	t.fail(what+" failed", "no error", describeError(err))
}

// refused fails the case unless err has the code, forbids a retry, and names each of the things.
func (t *trial) refused(what string, err error, code sdk.Code, names ...string) {
	expected := fmt.Sprintf("the error %s, with no retry", code)
	if names != nil {
		expected += ", naming " + strings.Join(names, " and ")
	}
	if err == nil {
		t.fail(what+" succeeded", expected, "no error")
	}
	e := sdk.AsError(err)
	if e.Code != code || e.Retry != sdk.RetryNo || slices.ContainsFunc(names, func(name string) bool { return !strings.Contains(e.Message, name) }) {
		t.fail(what+" gave the wrong error", expected, describeError(err))
	}
}

func describeError(err error) string {
	if err == nil {
		return "no error"
	}
	e := sdk.AsError(err)
	return fmt.Sprintf("the error %s (retry: %s): %s", e.Code, cmp.Or(string(e.Retry), "no"), e.Message)
}

func (t *trial) encode(message any) []byte {
	text, err := json.Marshal(message)
	t.must("encoding a message", err)
	return text
}
