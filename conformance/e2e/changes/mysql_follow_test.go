package changes_test

import (
	"fmt"
	"testing"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
	"github.com/caisson-dts/caisson/conformance/internal/rig"
	"github.com/caisson-dts/caisson/conformance/internal/servers"
)

// TestMySQLChangesAreExact replays every type, its table and its removal through the binary.
func TestMySQLChangesAreExact(t *testing.T) {
	for _, flavour := range rig.MySQLAndMariaDB {
		t.Run(string(flavour), func(t *testing.T) {
			source, target := servers.Pair(t, flavour)
			p := rig.MySQLPair{From: source.NewDatabase(t), To: target.NewDatabase(t)}
			p.Both(t, rig.MySQLLax, "CREATE TABLE done (id int PRIMARY KEY)")
			for i, entry := range rig.MySQLValues {
				p.Both(t, fmt.Sprintf("CREATE TABLE c%d (v %s)", i, entry[0]))
			}
			task := p.Task(fmt.Sprintf("router.db_map = '%s:%s'", p.From.Name, p.To.Name), `filter.do_ddls = "*"`)
			run := harness.NewDir(t).Write("task.toml", task.Job("cdc", "write")).Start("run", "task.toml")
			run.Await("following changes")
			for i, entry := range rig.MySQLValues {
				for _, value := range entry[1:] { // with no key, a row is found by its value
					p.From.Exec(t, fmt.Sprintf("INSERT INTO c%d VALUES (%s), (%[2]s), (%[2]s)", i, value))
				}
				p.From.Exec(t, fmt.Sprintf("UPDATE c%d SET v = NULL LIMIT 1; DELETE FROM c%[1]d WHERE v IS NOT NULL LIMIT 4", i))
			}
			p.From.Exec(t, rig.MySQLSchema[:4]...)
			p.From.Exec(t, "CREATE TABLE selected SELECT * FROM c0", "CREATE TABLE ghost LIKE c1", "INSERT INTO ghost SELECT * FROM c1",
				"RENAME TABLE c1 TO former, ghost TO c1", "INSERT INTO c1 VALUES (1)", "DROP TABLE former")
			// A new table is copied when it is found, which may be after the last change.
			const counts = "SELECT (SELECT COUNT(*) FROM done), (SELECT COUNT(*) FROM c1), (SELECT COUNT(*) FROM selected), (SELECT COUNT(*) FROM defaults)"
			for id := range 2 { // the second shows that the copy has ended
				p.From.Exec(t, fmt.Sprintf("INSERT INTO done VALUES (%d)", id))
				rig.EnginePair{To: p.To}.AwaitRows(t, run, counts, fmt.Sprint(p.From.Rows(t, counts)))
			}
			interrupt(run).Want(0)
			p.WantSameStructure(t)
			p.WantSameRows(t)
		})
	}
}
