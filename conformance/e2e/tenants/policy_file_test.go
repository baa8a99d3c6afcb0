package tenants_test

import (
	"strings"
	"testing"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
	"github.com/caisson-dts/caisson/conformance/internal/servers"
	"github.com/caisson-dts/caisson/conformance/internal/tenancy"
)

func (a *tenant) runUnder(policy string) *harness.Result {
	a.t.Helper()
	return a.Write("home/task.toml", reading("", "")).Write("acme.toml", policy).Run("run", "--policy", "acme.toml", "home/task.toml")
}

func TestPolicyFromWindowsWithItsOwnNames(t *testing.T) {
	a := newTenant(t)
	policy := "tenant = \"big-co\"\nusage_dir = \"records\"\n" + a.Policy.String()
	a.runUnder("\ufeff"+strings.ReplaceAll(policy, "\n", "\r\n")).Want(0, allRead)
	if record, err := tenancy.TakeRecord(a.at("records")); err != nil || record.Tenant != "big-co" {
		t.Errorf("want a record of big-co, got %+v and %v", record, err)
	}
}

func TestBadPolicies(t *testing.T) {
	const folder = "folder = \"home\"\n"
	for name, c := range map[string]struct {
		policy string
		want   []string
	}{
		"typo":           {folder + "endpoint = []", []string{"acme.toml:2", "endpoints"}},
		"typo in limits": {folder + "[limits]\ncpu_sec = 1", []string{"acme.toml:3", "cpu_secs"}},
		"syntax":         {folder + "env = [\"A\" \"B\"]", []string{"acme.toml:2"}},
		"type":           {folder + "[limits]\ncpu_secs = \"many\"", []string{"acme.toml:3", "cpu_secs"}},
		"negative":       {folder + "[limits]\nwall_secs = -1", []string{"acme.toml:3", "wall_secs"}},
		"no port":        {folder + `endpoints = ["localhost"]`, []string{"acme.toml:2", "port"}},
		"bad CIDR":       {folder + `endpoints = ["127.0.0.0/33:5432"]`, []string{"acme.toml:2", "127.0.0.0/33"}},
		"empty":          {"", []string{"acme.toml", "folder"}},
		"absent folder":  {`folder = "nowhere"`, []string{"acme.toml", "nowhere"}},
		"policy inside":  {`folder = "."`, []string{"acme.toml", "lies in the tenant's folder"}},
		"records inside": {folder + `usage_dir = "home/usage"`, []string{"usage_dir", "lies in the tenant's folder"}},
	} {
		t.Run(name, func(t *testing.T) { newTenant(t).runUnder(c.policy).Want(2, c.want...) })
	}
	a := newTenant(t)
	a.Dir.Env = []string{"CAISSON_CACHE_DIR=" + a.at("home/cache")}
	a.runUnder(a.Policy.String()).Want(2, "cache", "lies in the tenant's folder")
	a.Run("run", "--policy", "absent.toml", "home/task.toml").Want(2, "absent.toml")
	// An unset shell variable must not turn the policy off.
	a.Run("run", "--policy", "", "home/task.toml").Want(2, "policy")
}

func TestManualsPolicy(t *testing.T) {
	a, db := newTenant(t), servers.Source(t, servers.Postgres).NewDatabase(t)
	db.Exec(t, "CREATE TABLE t AS SELECT generate_series(1, 10) n")
	a.Dir.Env = []string{"ACME_SOURCE_PASSWORD=" + db.Server.Password}
	a.Write("acme.toml", harness.Edit(t, harness.Example(t, "docs/security.md", "toml", 0),
		"/srv/tenants/acme", a.at("home"), "/var/log/caisson", a.at("usage"), "db.acme.example:5432", db.Server.Address()))
	a.Write("home/task.toml", discard(harness.Task{
		setting("extractor.url", db.Server.As(db.Server.User, "").URL(db.Name)), setting("extractor.password", "${ACME_SOURCE_PASSWORD}"), setting("filter.do_dbs", "public"),
	}))
	a.Shell(harness.Edit(t, harness.Example(t, "docs/security.md", "sh", 0), "/etc/caisson", a.Path, "/srv/tenants/acme", a.at("home"))).Want(0, allRead)
	if record, err := tenancy.TakeRecord(a.at("usage")); err != nil || record.Tenant != "acme" {
		t.Errorf("want a record of acme, got %+v and %v", record, err)
	}
}
