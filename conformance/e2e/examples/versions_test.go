package examples_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
	"github.com/caisson-dts/caisson/conformance/internal/rig"
	"github.com/caisson-dts/caisson/conformance/internal/servers"
)

// frozen has the digest of each module that was built for version 1.0. They stand for plugins
// whose source is gone: if one fails, mend the host, and never build it again.
var frozen = map[string]string{
	"upper": "d4caa549ee2435b6b8b5d9a3299fe01a0d154cead403b67dd99ef0ed897e4285",
	"ping":  "cf83a2af61e4e11391f3a47eae0a2c884979c0b53129965ce6b002daa5dcf9ae",
	"jsonl": "6c72a46e0bd023e620a164489719f55593553f47bbcd6cf2414aefcef3314a77",
}

func frozenModule(t *testing.T, name string) (path, wasm string) {
	t.Helper()
	path = testdata("abi1/" + name + ".wasm")
	module, err := os.ReadFile(path)
	if err != nil || fmt.Sprintf("%x", sha256.Sum256(module)) != frozen[name] {
		t.Fatalf("%s is not the frozen module; restore it from git (%v)", path, err)
	}
	return path, string(module)
}

func frozenPair(t *testing.T) (p rustPair) {
	p.upper, _ = frozenModule(t, "upper")
	p.jsonl, _ = frozenModule(t, "jsonl")
	return p
}

func TestFrozenPluginUsesEveryImport(t *testing.T) {
	server := servers.Dedicated(t, servers.Redis)
	ping, _ := frozenModule(t, "ping")
	rig.Quickly(t, fromSQLite(t, pets, fmt.Sprintf("ping://127.0.0.1:%d", server.TLSPort), pluginAt("ping", ping), `sinker.ssl_mode = "require"`).CopyRows()).
		Want(0, "tls 0, ready 0, wrote 6, ready 1, read -NOAUTH Authentication required., closed 0, wrote -1, for a reason: true")
}

func TestPluginOfALaterMinorVersion(t *testing.T) {
	const table = "CREATE TABLE t (id INTEGER PRIMARY KEY, v TEXT);"
	source, target := newSQLite(t, table+"INSERT INTO t VALUES (1, 'a'), (2, NULL)"), newSQLite(t, table)
	run := func(does string) *harness.Result {
		return rig.Quickly(t, source.To(target, pluginAt("future", rustModule(t, testdata(""), "future")),
			`processor.plugins = ["future"]`, fmt.Sprintf("plugins.future.does = %q", does)).CopyRows())
	}
	run("code").Want(1, "future", "a failure yet to come")
	run("operation").Want(1, "future", "it broke the ABI", "row 1 has a bad operation")
	run("kind").Want(1, "future", "it broke the ABI", "cell 1 of row 1 has a bad length or kind")
	target.Want("SELECT * FROM t", "")
	run("only add").Want(0)
	target.Want("SELECT * FROM t", "1 \"a\"\n2 NULL")
}

func TestPluginThatThisHostCannotRun(t *testing.T) {
	_, wasm := frozenModule(t, "upper")
	// A name in a module follows its length, so each new one is as long as the old.
	for _, c := range []struct{ name, old, new, want string }{
		{"a later major version", "caisson_abi_v1", "caisson_abi_v2", "built for ABI version 2, and this host has version 1"},
		{"an unknown import", "\x16wasi_snapshot_preview1\x08fd_write", "\x07caisson\x17foresee_what_is_to_come", `"foresee_what_is_to_come" from "caisson", which a host of ABI 1.0 does not offer`},
	} {
		t.Run(c.name, func(t *testing.T) {
			if !strings.Contains(wasm, c.old) {
				t.Fatalf("the module lacks %q", c.old)
			}
			p := frozenPair(t)
			p.upper = "later.wasm"
			p.copyCities(t, harness.NewDir(t).Write(p.upper, strings.Replace(wasm, c.old, c.new, 1))).Want(1, "plugin upper", c.want)
		})
	}
}
