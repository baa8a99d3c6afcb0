package conformance

import (
	"encoding/json"
	"fmt"
	"net/url"
	"strings"

	"github.com/caisson-dts/caisson/host"
	"github.com/caisson-dts/caisson/sdk"
	"github.com/caisson-dts/caisson/sdk/abi"
)

var secretCases = []testCase{
	{"errors/no-secret", "no error, log line or output holds a wrong password or a secret setting", errorsNoSecret},
	{"errors/no-secret-at-work", "nor does any hold the right ones, in calls that succeed or fail", errorsNoSecretAtWork},
}

var connectionCases = []testCase{
	{"errors/wrong-password", "a refused login has the code auth, and is not to be retried", errorsWrongPassword},
	{"errors/unreachable", "a server that cannot be reached fails open with the code connection, safe to retry", errorsUnreachable},
	{"errors/hang-up", "a server that hangs up on a login gives the code connection", errorsHangUp},
	{"errors/unknown-parameter", "a parameter of the URL that the plugin does not know is refused as config", errorsUnknownParameter},
}

// canary is a secret that no message could hold by chance.
const canary = "kit-canary-5f1c9e27"

func (t *trial) withSettings(more map[string]json.RawMessage) host.ProbeConfig {
	cfg := t.config(t.subject)
	cfg.Settings = map[string]json.RawMessage{}
	for name, value := range t.Settings {
		cfg.Settings[strings.ToLower(name)] = value
	}
	for name, value := range more {
		cfg.Settings[strings.ToLower(name)] = value
	}
	return cfg
}

// keepsSecrets fails the case if the host had to mask what the plugin said during work.
func (t *trial) keepsSecrets(work func(*trial)) {
	before := t.subject.Leaks
	t.catch(work) // other cases judge whether it works
	t.closeAll()
	if leaks := t.subject.Leaks - before; leaks > 0 {
		t.fail("the plugin gave a secret away", "messages without it", fmt.Sprintf("%d in which the host had to mask it as ***", leaks))
	}
}

func errorsNoSecret(t *trial) {
	secrets := map[string]json.RawMessage{}
	for _, s := range t.info().Settings {
		if s.Secret && s.Type == sdk.SettingString {
			secrets[s.Name] = t.encode(canary)
		}
	}
	cfg := t.withSettings(secrets)
	cfg.Password = canary
	t.keepsSecrets(func(t *trial) { t.openAs(t.subject, cfg).work(nil) })
}

func errorsNoSecretAtWork(t *trial) {
	if u, err := url.Parse(t.URL); err == nil {
		// As when the account postgres has the password postgres.
		if password, _ := u.User.Password(); password != "" && strings.Count(t.URL+t.info().Name, password) > 1 {
			t.skip("declared by the configuration: the password is also a name in the URL, which messages may hold")
		}
	}
	t.keepsSecrets(func(t *trial) {
		in, missing := t.open(), items.named(t.newName(""))
		in.work(nil)
		_, _, _ = try[none](in, abi.OpPrepareWrite, sdk.PrepareRequest{Shape: *missing.shape()}, nil)
		_, _, _ = try[none](in, abi.OpPlanRead, whole(missing.name), nil)
		_, _, _ = try[none](in, abi.OpTransform, nil, t.batch(missing.rows(insert("1", "a", Null))...))
		_, _ = t.tryOpen(t.subject, t.config(t.subject), &wire{down: true})
	})
}

func errorsWrongPassword(t *trial) {
	cfg := t.config(t.subject)
	cfg.Password = canary
	_, err := t.tryOpen(t.subject, cfg, nil)
	if u, bad := url.Parse(t.URL); bad == nil {
		if _, has := u.User.Password(); !has {
			t.skip("declared by the configuration: the URL has no password")
		}
	}
	if err == nil {
		t.fail("a wrong password was taken", "the error auth; if the server takes any password, leave it out of the URL", "no error")
	}
	t.refused("opening with a wrong password", err, sdk.CodeAuth)
}

func errorsUnreachable(t *trial) {
	_, err := t.tryOpen(t.subject, t.config(t.subject), &wire{down: true})
	if err == nil || sdk.AsError(err).Code != sdk.CodeConnection || sdk.AsError(err).Retry != sdk.RetrySafe {
		t.fail("opening with no server went wrong", "the error connection (retry: safe), as the dial gave it", describeError(err))
	}
}

func errorsHangUp(t *trial) {
	login := t.open().wire.in.bytes
	for _, after := range []int{0, login / 2} {
		w := new(wire)
		w.in.cutAfter(after)
		if _, err := t.tryOpen(t.subject, t.config(t.subject), w); err != nil {
			t.lostConnection(fmt.Sprintf("opening, cut after %d bytes,", after), err)
		}
	}
}

func (t *trial) lostConnection(what string, err error) {
	if sdk.AsError(err).Code != sdk.CodeConnection {
		t.fail(what+" gave the wrong error", "the error connection", describeError(err))
	}
}

func errorsUnknownParameter(t *trial) {
	cfg := t.config(t.subject)
	if strings.Contains(cfg.URL, "?") {
		cfg.URL += "&kit_unknown=1"
	} else {
		cfg.URL += "?kit_unknown=1"
	}
	_, err := t.tryOpen(t.subject, cfg, nil)
	t.refused("opening with ?kit_unknown=1", err, sdk.CodeConfig, "kit_unknown")
}
