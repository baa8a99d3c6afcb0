package examples_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
	"github.com/caisson-dts/caisson/conformance/internal/rig"
	"github.com/caisson-dts/caisson/conformance/internal/servers"
)

func TestManualsExamplesBuildRunAndPass(t *testing.T) {
	redis, dir := servers.Dedicated(t, servers.Redis), harness.NewDir(t)
	// With the harness's flags, the modules are those that the other tests have compiled.
	dir.Env = []string{"ROOT=" + harness.Root(), "RUSTC=" + servers.Rustc(t), "RUSTFLAGS=" + quickRust, "GOFLAGS=-buildvcs=false -ldflags=-s", "REDIS_PASSWORD=" + redis.Password}
	dir.Shell(`ln -s "$ROOT/plugins" plugins` + "\n" + harness.Example(t, "docs/examples.md", "sh", 0)).Want(0)

	rig.SQLiteFile{T: t, Path: filepath.Join(dir.Path, "shop.db")}.Exec("CREATE TABLE t (id INTEGER PRIMARY KEY, city TEXT); INSERT INTO t VALUES (1, 'Bern')")
	start(dir, harness.Edit(t, harness.Example(t, "docs/examples.md", "toml", 0), "redis://localhost/0", redis.URL("0"))).Wait().Want(0)
	rig.WantSameText(t, "the hashes", "main:t:1 city=BERN id=1", hashes(t, redis))

	commands := harness.Commands(t, harness.Example(t, "docs/conformance.md", "sh", 0), 3)
	dir.Shell(commands[0]).Want(0, " passed")

	redis.RedisCLI(t, "FLUSHALL")
	dir.Write("kit.toml", harness.Edit(t, harness.Example(t, "docs/conformance.md", "toml", 0), "127.0.0.1:6379", redis.Address()))
	if r := dir.Shell(commands[1]).Want(0, " passed"); !r.Has("report.xml") || !r.Has("report.json") {
		t.Errorf("a report is missing after %s", r)
	}
	harness.Certify(t, redisModule(t), fmt.Sprintf("url = %q", redis.URL("")), "--run", "memory") // which the example skips
	rig.WantEqual(t, "the count of keys left", "0", redis.RedisCLI(t, "DBSIZE"))

	partnered := harness.Edit(t, harness.Example(t, "docs/conformance.md", "toml", 1), "postgres://app@127.0.0.1/spare", servers.Source(t, servers.Postgres).NewDatabase(t).URL())
	dir.Write("kit.toml", harness.Edit(t, harness.Example(t, "docs/conformance.md", "toml", 2), "[[samples]]", partnered+"[[samples]]"))
	dir.Shell(commands[2]).Want(0, " passed")
}
