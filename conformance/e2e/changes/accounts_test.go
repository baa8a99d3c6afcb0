package changes_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
	"github.com/caisson-dts/caisson/conformance/internal/rig"
)

func TestAccountsFollowOnlyAsAsked(t *testing.T) {
	t.Parallel()
	my := rig.SharedMySQLPair(t)
	p := my.Engine()
	p.Both(t, "CREATE TABLE t (id int PRIMARY KEY)")
	user := p.From.Name
	p.From.Server.CreateDatabase(t, user+"_old")
	t.Cleanup(func() { my.Both(t, "DROP USER IF EXISTS "+user) })
	run := p.Follow(t, harness.NewDir(t), `filter.do_dcls = "create_user, grant"`, `runtime.log_level = "debug"`, fmt.Sprintf(`router.db_map = "%s_old:new_shop"`, user))
	p.From.Exec(t, fmt.Sprintf("CREATE USER %s IDENTIFIED WITH caching_sha2_password BY 'hush;hush'; GRANT SELECT, INSERT ON t TO %[1]s; REVOKE INSERT ON t FROM %[1]s", user),
		"GRANT SELECT ON `"+strings.ReplaceAll(user+"_old", "_", `\_`)+"`.* TO "+user, "INSERT INTO t VALUES (1)")
	p.AwaitSame(t, run, "t")
	if r := interrupt(run).Want(0); strings.Contains(r.Stdout, "hush") || strings.Contains(r.Stdout, "$A$") {
		t.Errorf("the log has the password or its hash:\n%s", r)
	}
	rig.WantEqual(t, "the grants", "Select,Insert", p.To.Value(t, fmt.Sprintf("SELECT Table_priv FROM mysql.tables_priv WHERE User = '%s'", user)))
	rig.WantEqual(t, "the routed grant", `new\_shop`, p.To.Value(t, fmt.Sprintf("SELECT Db FROM mysql.db WHERE User = '%s'", user)))
	rig.WantEqual(t, "a row read with the password", "1", p.To.Server.As(user, "hush;hush").Connect(t, p.To.Name).Value(t, "SELECT id FROM t"))
}
