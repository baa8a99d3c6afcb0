package engines_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
	"github.com/caisson-dts/caisson/conformance/internal/rig"
	"github.com/caisson-dts/caisson/conformance/internal/servers"
)

func across(t *testing.T, from, to servers.Flavour) rig.EnginePair {
	t.Helper()
	p := rig.EnginePair{From: servers.Source(t, from).NewDatabase(t), To: servers.Target(t, to).NewDatabase(t)}
	p.DropSlotsLater(t)
	if from.IsPostgres() {
		p.To.Exec(t, rig.MySQLLax)
	} else {
		p.From.Exec(t, rig.MySQLLax)
		p.To.Exec(t, "SET search_path = "+p.From.Name+"; SET timezone = 'UTC'")
	}
	return p
}

func openShop(t *testing.T, db *servers.Database) {
	t.Helper()
	script, err := os.ReadFile("testdata/shop.sql")
	if err != nil {
		t.Fatal(err)
	}
	db.Exec(t, string(script))
}

// wantSameValues has each engine print every value in one agreed form, with no help from Caisson.
func wantSameValues(t *testing.T, mysql, postgres *servers.Database) {
	t.Helper()
	for _, table := range rig.MySQLTables(t, mysql) {
		var ours, theirs []string
		for _, c := range mysql.Rows(t, "SELECT column_name, data_type FROM information_schema.columns WHERE table_schema = database() AND table_name = '"+table+"'") {
			forms := [2]string{"@", "@"}
			switch typ := c[1]; {
			case strings.Contains(typ, "blob") || strings.Contains(typ, "binary"):
				forms = [2]string{"lower(hex(@))", "encode(@, 'hex')"}
			case typ == "char":
				forms[1] = "@::text"
			case typ == "bit":
				forms[0] = "@ + 0"
			case typ == "datetime" || typ == "timestamp":
				forms = [2]string{"date_format(@, '%Y-%m-%d %T.%f')", "to_char(@, 'YYYY-MM-DD HH24:MI:SS.US')"}
			case typ == "time":
				forms = [2]string{"time_format(@, '%T.%f')", "to_char(@, 'HH24:MI:SS.US')"}
			case typ == "float" || typ == "double":
				forms = [2]string{"cast(@ AS double)", "@::float8"}
			case typ == "json" || typ == "longtext": // as MariaDB calls it
				forms[1] = "replace(@::text, '1' || repeat('0', 300), '1e300')"
			}
			ours = append(ours, strings.ReplaceAll(forms[0], "@", "`"+c[0]+"`"))
			theirs = append(theirs, strings.ReplaceAll(forms[1], "@", `"`+c[0]+`"`))
		}
		rows := func(db *servers.Database, columns []string) [][]string {
			return slices.SortedFunc(slices.Values(db.Rows(t, "SELECT "+strings.Join(columns, ", ")+" FROM "+table)), slices.Compare)
		}
		rig.WantEqual(t, table, rows(mysql, ours), rows(postgres, theirs))
	}
}

// trade writes to the shop until stop is called.
func trade(t *testing.T, db *servers.Database) (stop func()) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	session, random := db.Server.Connect(t, db.Name), rand.New(rand.NewPCG(6, 7))
	var writer sync.WaitGroup
	writer.Go(func() {
		for n := 0; ctx.Err() == nil; n++ {
			sql := []string{
				"INSERT INTO customers (email, name, likes, token, prefs) VALUES ('new%[2]d', 'Ünï', 'sms,post', x'00', '{\"k\": [%[1]d]}'); INSERT INTO orders (customer) VALUES (last_insert_id())",
				"UPDATE stock SET units = units - 1 WHERE product = %[1]d; UPDATE orders SET state = 'sent', placed = now() WHERE id = %[1]d",
				"DELETE FROM customers WHERE id = %[1]d AND id %% 4 = 0",
				"UPDATE products SET flags = b'1111111111', price = price + 0.01, about = concat(about, '\\\\') WHERE id = %[1]d",
				"INSERT INTO visits VALUES (%[1]d, NULL, 18446744073709551614); DELETE FROM visits WHERE customer IS NULL LIMIT 1",
				"UPDATE addresses SET lat = lat / 3, lon = lon / 3 WHERE id = %[1]d; UPDATE payments SET at = now(6) WHERE `order` = %[1]d",
				"UPDATE countries SET code = if(code = 'AT', 'XX', 'AT'), name = 'é€%[2]d' WHERE code IN ('AT', 'XX')",
			}[n%7]
			if _, err := session.Query(t.Context(), fmt.Sprintf("BEGIN;"+sql+"; COMMIT; SELECT %[2]d, sleep(0.02)", 1+random.IntN(200), n)); err != nil {
				t.Error(err)
				return
			}
		}
	})
	stop = func() {
		cancel()
		writer.Wait()
	}
	t.Cleanup(stop)
	return stop
}

func TestAShopMovesToPostgresUnderLiveWrites(t *testing.T) {
	p := across(t, servers.MySQL, servers.Postgres)
	openShop(t, p.From)
	stop, dir := trade(t, p.From), harness.NewDir(t)
	run := dir.Start(p.URLs("migrate", "--follow")...)
	run.Await("following changes")
	_ = run.Signal(os.Kill)
	run.Wait()
	run = dir.Start(p.URLs("migrate", "--follow")...)
	run.Await("following changes")
	stop()
	dir.Run(p.URLs("cutover")...).Want(0)
	run.Wait().Want(0, "structures are consistent", "rows are consistent")
	wantSameValues(t, p.From, p.To)
	rig.WantEqual(t, "foreign keys", p.From.Rows(t, "SELECT count(*) FROM information_schema.referential_constraints WHERE constraint_schema = database()"),
		p.To.Rows(t, "SELECT count(*) FROM pg_constraint WHERE contype = 'f' AND convalidated"))
	rig.WantEqual(t, "a new row", [][]string{{"t", "1", "free", "t"}}, p.To.Rows(t,
		"INSERT INTO customers (email) VALUES ('next') RETURNING id > (SELECT max(id) FROM customers), active, tier, created > now() - interval '1 minute'"))

	p.To.Exec(t, "ALTER TABLE stock ALTER units DROP NOT NULL; DROP INDEX customers_email; UPDATE payments SET amount = amount + 1e-10 WHERE id = md5('1')")
	dir.Run(p.URLs("check")...).Want(3, "structures are NOT", "0 missing, 1 different, 1 only in the target")
	rig.Psql(t, p.To, dir.Log("sql.log")+dir.Log("review.sql"))
	wantSameValues(t, p.From, p.To)
	dir.Run(p.URLs("check")...).Want(0)
}

func TestAShopComesBackFromPostgres(t *testing.T) {
	there := across(t, servers.MySQL, servers.Postgres)
	openShop(t, there.From)
	dir := harness.NewDir(t)
	dir.Run(there.URLs("migrate", "--in-process", "--map-schema", there.From.Name+":public")...).Want(0)
	back := rig.EnginePair{From: there.To, To: servers.Target(t, servers.MySQL).NewDatabase(t)}
	back.DropSlotsLater(t)
	back.From.Exec(t, "SET search_path = public; ALTER TABLE visits REPLICA IDENTITY FULL; ALTER TABLE reviews REPLICA IDENTITY FULL")
	run := dir.Start(back.URLs("migrate", "--follow")...)
	run.Await("following changes")
	back.From.Exec(t, `DELETE FROM customers WHERE id < 9; UPDATE products SET price = 1.5, sku = '\x00ff' WHERE id = 200; UPDATE countries SET code = 'XX' WHERE code = 'AT';
		INSERT INTO customers (email, prefs) VALUES ('new', '{"a": [1]}'); UPDATE visits SET hits = 1 WHERE customer = 1`)
	dir.Run(back.URLs("cutover")...).Want(0)
	run.Wait().Want(0, "structures are consistent", "rows are consistent")
	wantSameValues(t, back.To, back.From)
}

func TestAShopMovesFromMariaDB(t *testing.T) {
	p := across(t, servers.MariaDB, servers.Postgres)
	openShop(t, p.From)
	harness.NewDir(t).Run(p.URLs("migrate", "--in-process")...).Want(0, "structures are consistent", "rows are consistent")
	wantSameValues(t, p.From, p.To)
}
