package tenants_test

import (
	"fmt"
	"maps"
	"net/url"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
	"github.com/caisson-dts/caisson/conformance/internal/rig"
	"github.com/caisson-dts/caisson/conformance/internal/servers"
	"github.com/caisson-dts/caisson/conformance/internal/tenancy"
)

// changed is the guest with one byte of a text changed.
func (a *tenant) changed() string { return strings.Replace(a.guest, "halfway", "halfwax", 1) }

func TestOnlyListedModulesRun(t *testing.T) {
	a := newTenant(t)
	refuse := func() {
		t.Helper()
		o := a.run(reading("", "")).denied("plugin unruly")
		o.check(len(o.Plugins) == 0 && !strings.Contains(o.Stdout, "halfwa"), "none of its code run")
	}
	a.Write("home/"+tenancy.GuestFile, a.changed())
	refuse()
	a.Plugins = nil
	refuse()
	a.Plugins = []string{tenancy.Digest(a.changed())}
	a.run(reading("", "")).done("halfwax")

	a.Write("home/s.lua", "")
	a.run(reading("", "", withScript)).denied("plugin lua")
	a.Plugins = []string{"sqlite"} // a bundled name is no grant for a module that takes it
	a.run(discard(harness.Task{`extractor.url = "sqlite:own.db"`, `filter.do_dbs = "s"`, setting("plugins.sqlite.path", tenancy.GuestFile)})).denied("plugin sqlite")
}

func TestBundledPluginsByNameOrDigest(t *testing.T) {
	a := newTenant(t)
	a.makeSQLite("home/one.db")
	a.makeSQLite("home/two.db")
	module, err := os.ReadFile(harness.Module(t, "sqlite"))
	must(t, err)
	sqlite, task := tenancy.Plugin{Name: "sqlite", SHA256: tenancy.Digest(string(module))}, fromSQLite("one.db", "two.db")
	a.Run("plugin", "inspect", "sqlite").Want(0, sqlite.SHA256)
	a.run(task.CopyRows()).denied("plugin sqlite")
	for _, grant := range []string{sqlite.Name, sqlite.SHA256} {
		a.Plugins = []string{grant}
		o := a.run(task.CopyRows()).done()
		o.check(slices.Equal(o.Plugins, []tenancy.Plugin{sqlite}) && o.RowsWritten == 1, "a row copied by sqlite")
	}
	a.run(task.Job("snapshot", "check")).denied("rowcheck")
	a.run(task.CheckStructure()).denied("structcheck")
}

func TestInProcessIsRefused(t *testing.T) {
	a := newTenant(t)
	a.Write("home/task.toml", reading("", ""))
	o := a.runFile("home/task.toml", "--in-process").ended(2, "--in-process")
	o.check(len(o.Plugins) == 0, "no plugin loaded")
}

func TestTenantsModuleIsNeverCached(t *testing.T) {
	a, cache := newTenant(t), t.TempDir()
	a.Dir.Env = []string{"CAISSON_CACHE_DIR=" + cache}
	files := func() map[string]string {
		all := contents(t, cache)
		maps.DeleteFunc(all, func(_, digest string) bool { return digest == tenancy.Digest("") })
		return all
	}
	a.run(reading("", "")).done(allRead)
	rig.WantEqual(t, "cached files", map[string]string{}, files())

	a.runTrusted()
	cached := files()
	a.Write("home/"+tenancy.GuestFile, a.changed())
	a.Plugins = []string{tenancy.Digest(a.changed())}
	a.run(reading("", "")).done("halfwax").check(len(cached) > 0, "the operator's own run to fill the cache")
	rig.WantEqual(t, "cached files", cached, files())
}

func TestOnlyGrantedAddressesAreDialed(t *testing.T) {
	for _, c := range []struct {
		grant, host string
		reached     bool
	}{
		{"127.0.0.1:PORT", "127.0.0.1", true},
		{"127.0.0.0/8:PORT", "127.0.0.1", true},
		{"127.0.0.1:PORT", "localhost", true},
		{"localhost:PORT", "localhost", true},
		{"", "127.0.0.1", false},
		{"127.0.0.1:OTHER", "127.0.0.1", false},
		{"localhost:OTHER", "localhost", false},
		{"127.0.0.2:PORT", "localhost", false},
		{"127.0.1.0/24:PORT", "localhost", false},
		{"127.0.1.0/24:PORT", "[::ffff:127.0.0.1]", false},
	} {
		t.Run(c.host+" under "+c.grant, func(t *testing.T) {
			t.Parallel()
			a, l := newTenant(t), listen(t)
			a.Endpoints = strings.Fields(strings.NewReplacer("PORT", l.port, "OTHER", listen(t).port).Replace(c.grant))
			var o outcome
			arrived, _ := l.during(func() { o = a.run(discard(tenancy.Task("unruly://"+c.host+":"+l.port, "dial", ""))) })
			if c.reached {
				o.done(allRead).check(arrived == 1 && mentions(o.Grants, ":"+l.port), "one connection, and its grant")
			} else {
				o.denied(":"+l.port).check(arrived == 0, "no connection")
			}
		})
	}
}

func TestGuestDialsOnlyItsOwnEndpoint(t *testing.T) {
	a := newTenant(t)
	own, other := a.grant(), a.grant()
	arrived, _ := other.during(func() {
		o := a.run(discard(tenancy.Task(own.url(), "dial", other.address()))).ended(1, "unruly", "was not granted")
		o.check(mentions(o.Denials, other.address()), "the address among the denials")
	})
	rig.WantEqual(t, "connections", 0, arrived)
}

func TestOnlyGrantedVariablesAreRead(t *testing.T) {
	a := newTenant(t)
	a.Dir.Env, a.Policy.Env = []string{"OURS=granted-value", "THEIRS=" + secret}, []string{"OURS"}
	o := a.run(reading("say", "${OURS}")).done("granted-value")
	o.check(mentions(o.Grants, "OURS") && !mentions(o.Grants, "granted-value"), "the variable's name, and not its value")
	set := a.run(reading("say", "${THEIRS}")).denied("THEIRS")
	a.Dir.Env = nil
	rig.WantEqual(t, "answers for a variable that is set and one that is not", set.Stderr, a.run(reading("say", "${THEIRS}")).Stderr)
}

func TestNoAmbientPassword(t *testing.T) {
	t.Parallel()
	server := servers.Source(t, servers.Postgres)
	db := server.NewDatabase(t)
	db.Exec(t, "CREATE TABLE t AS SELECT generate_series(1, 10) AS id")
	bare := url.URL{Scheme: "postgres", User: url.User(server.User), Host: server.Address(), Path: db.Name}
	task := harness.Task{setting("extractor.url", bare.String()), `filter.do_dbs = "public"`}

	a := newTenant(t)
	a.Plugins, a.Endpoints, a.Policy.Env = []string{"postgres"}, []string{server.Address()}, []string{"PGPASSWORD"}
	a.Write(".pgpass", "*:*:*:*:"+server.Password+"\n").Write("home/.pgpass", a.Read(".pgpass"))
	a.Dir.Env = []string{"PGPASSWORD=" + server.Password, "HOME=" + a.Path, "PGPASSFILE=" + a.at("home/.pgpass")}
	o := a.run(discard(task)).ended(1, "password")
	o.check(o.RowsRead == 0, "no rows")
	a.run(discard(task.With(`extractor.password = "${PGPASSWORD}"`))).done(allRead)
}

func TestConfinementIsLoggedAndRecorded(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has more than resource limits")
	}
	o := newTenant(t).run(reading("", "")).done()
	for _, want := range []string{"no new privileges", "Landlock"} {
		o.check(strings.Contains(o.Stdout, want) && strings.Contains(fmt.Sprint(o.Confinement), want), want+" in the log and the record")
	}
}
