package postgres_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
	"github.com/caisson-dts/caisson/conformance/internal/rig"
	"github.com/caisson-dts/caisson/conformance/internal/servers"
)

func TestPostgresCopiesEveryObject(t *testing.T) {
	for _, flavours := range [][2]servers.Flavour{{servers.Postgres, servers.Postgres}, {servers.Postgres13, servers.Postgres18}, {servers.Postgres18, servers.Postgres18}} {
		t.Run(fmt.Sprint(flavours), func(t *testing.T) {
			target := servers.Target(t, flavours[1])
			p := rig.PGPairOf(t, servers.Source(t, flavours[0]).NewDatabase(t), target.NewDatabase(t), rig.Fixture(t, "postgres_objects.sql"))
			task := harness.Between(p.From.URL(), p.To.URL(), `filter.do_dbs = "shop"`, rig.PGNoRoles)
			harness.Run(t, task.CopyStructure()).Want(0)
			harness.Run(t, task.CheckStructure()).Want(0)
			harness.Run(t, task.CopyStructure()).Want(0, "created 0 objects")
			if flavours[1] == servers.Postgres {
				rig.WantSameText(t, "dumps", pgRestored(t, p.From, target), pgDump(t, p.To, "--no-owner"))
			}

			byHand := target.NewDatabase(t)
			byHand.Exec(t, rig.Fixture(t, "postgres_objects.sql"))
			harness.Run(t, harness.Between(p.From.URL(), byHand.URL(), `filter.do_dbs = "*"`, rig.PGNoRoles).CheckStructure()).Want(0)
		})
	}
}

func TestPostgresRoutesNamesInsideDefinitions(t *testing.T) {
	objects := rig.Fixture(t, "postgres_objects.sql")
	p := rig.NewPGPair(t, objects)
	task := harness.Between(p.From.URL(), p.To.URL(), `filter.do_dbs = "shop"`, rig.PGNoRoles, `router.db_map = "shop:store"`, `router.tb_map = "shop.orders:store.sales"`)
	harness.Run(t, task.CopyStructure()).Want(0)
	harness.Run(t, task.CheckStructure()).Want(0)

	renamed := p.From.Server.NewDatabase(t)
	renamed.Exec(t, strings.NewReplacer("shop.orders", "store.sales", "shop.", "store.", "= shop", "= store", "SCHEMA shop", "SCHEMA store").Replace(
		strings.Replace(objects, "CREATE FUNCTION orders_of(u users) RETURNS SETOF orders", "ALTER TABLE orders RENAME TO sales; CREATE FUNCTION orders_of(u users) RETURNS SETOF sales", 1)),
		"ALTER SEQUENCE store.orders_id_seq RENAME TO sales_id_seq")
	rig.WantSameText(t, "dumps", pgRestored(t, renamed, p.To.Server), pgDump(t, p.To, "--no-owner"))
}

func TestStructureCheckKeepsTheContract(t *testing.T) {
	p := rig.NewPGPair(t, `CREATE SCHEMA shop; CREATE TABLE shop.carts (id int NOT NULL); CREATE TABLE shop.items (sku text, ean text);
		CREATE INDEX by_sku ON shop.items (sku); CREATE TABLE shop."a.b" (zip int); COMMENT ON TABLE shop."a.b" IS '<&>'`)
	p.To.Exec(t, `CREATE SCHEMA shop; CREATE TABLE shop.goods (sku text, ean text); CREATE INDEX by_sku ON shop.goods (ean);
		CREATE TABLE shop."a.b" (zip int); CREATE INDEX old ON shop."a.b" (zip); CREATE TABLE shop.ignored (); CREATE TABLE public.outside ()`)
	task := harness.Between(p.From.URL(), p.To.URL(), `filter.do_dbs = "shop"`, `filter.ignore_tbs = "shop.ign*"`, rig.PGNoRoles, `router.tb_map = "shop.items:shop.goods"`)
	dir := harness.NewDir(t)
	run := dir.Task(task.With("runtime.check_result_stdout_only = true").CheckStructure()).Want(3)

	miss := `{"key":"table.shop.carts","schema":"shop","tb":"carts","src_sql":"CREATE TABLE \"carts\" (\"id\" integer NOT NULL)"}
{"key":"table_comment.shop.a.b","schema":"shop","tb":"a.b","src_sql":"COMMENT ON TABLE \"a.b\" IS '<&>'"}
`
	diff := `{"key":"index.shop.items.by_sku","schema":"shop","tb":"items","target_schema":"shop","target_tb":"goods",` +
		`"src_sql":"CREATE INDEX \"by_sku\" ON \"goods\" USING btree (sku)","dst_sql":"CREATE INDEX \"by_sku\" ON \"goods\" USING btree (ean)"}
{"key":"index.shop.a.b.old","schema":"shop","tb":"a.b","dst_sql":"CREATE INDEX \"old\" ON \"a.b\" USING btree (zip)"}
`
	repair := `CREATE TABLE IF NOT EXISTS "shop"."carts" ("id" integer NOT NULL);
COMMENT ON TABLE "shop"."a.b" IS '<&>';
`
	summary := `{"start_time":"T","end_time":"T","is_consistent":false,"checked_count":6,"miss_count":2,"diff_count":2,"skip_count":0,"sql_count":2,"review_count":3,"tables":[` +
		`{"schema":"shop","tb":"a.b","checked_count":2,"miss_count":1,"diff_count":1,"skip_count":0},` +
		`{"schema":"shop","tb":"carts","checked_count":1,"miss_count":1,"diff_count":0,"skip_count":0},` +
		`{"schema":"shop","tb":"items","target_schema":"shop","target_tb":"goods","checked_count":2,"miss_count":0,"diff_count":1,"skip_count":0}]}` + "\n"
	times := regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(Z|[+-]\d\d:\d\d)`)
	rig.WantSameText(t, "miss.log", miss, dir.Log("miss.log"))
	rig.WantSameText(t, "diff.log", diff, dir.Log("diff.log"))
	rig.WantSameText(t, "sql.log", repair, dir.Log("sql.log"))
	rig.WantSameText(t, "summary.log", summary, times.ReplaceAllString(dir.Log("summary.log"), "T"))
	printed := map[string]string{}
	for line := range strings.Lines(run.Stdout) {
		logger, payload, _ := strings.Cut(line, " - ")
		printed[logger] += payload
	}
	rig.WantEqual(t, "stdout", map[string]string{"miss_logger": miss, "diff_logger": diff, "sql_logger": repair, "summary_logger": dir.Log("summary.log")}, printed)

	// ape-dts's form exits 0 on differences, and writes no SQL unless asked.
	dir.Write("task.ini", fmt.Sprintf("[extractor]\ndb_type=pg\nextract_type=struct\nurl=%s\n[sinker]\ndb_type=pg\nsink_type=check\nurl=%s\n[filter]\ndo_tbs=shop.carts\ndo_structures=table\n",
		p.From.URL(), p.To.URL()))
	dir.Run("task.ini").Want(0, "NOT consistent")
	dir.Run("-c", "task.ini").Want(0, "NOT consistent")
	dir.Run("run", "task.ini").Want(3)
	if dir.Has("logs/check/sql.log") || dir.Has("logs/check/diff.log") {
		t.Error("logs of the earlier run are left")
	}

	dir.Task(task.CheckStructure()).Want(3)
	rig.Psql(t, p.To, dir.Log("sql.log")+dir.Log("review.sql"))
	dir.Task(task.CheckStructure()).Want(0, "structures are consistent")
	if dir.Has("logs/check/miss.log") || !strings.Contains(dir.Log("summary.log"), `"is_consistent":true`) {
		t.Errorf("after the repair: %s%s", dir.Log("miss.log"), dir.Log("summary.log"))
	}

	dir.Task(harness.Between(p.From.URL(), p.To.Server.URL("absent"), `filter.do_dbs = "shop"`).CheckStructure()).Want(1)
	if !strings.Contains(dir.Log("summary.log"), `"is_consistent":false`) {
		t.Errorf("after a failure: %s", dir.Log("summary.log"))
	}
}

func TestStructureCopyOptions(t *testing.T) {
	p := rig.NewPGPair(t, `CREATE SCHEMA s; CREATE TABLE s.a (id int PRIMARY KEY, n int CHECK (n > 0)); CREATE INDEX plain ON s.a (n); CREATE TABLE s.b (id int)`)
	task := harness.Between(p.From.URL(), p.To.URL(), `filter.do_dbs = "s"`)
	objects := func() []string {
		return p.To.Column(t, `SELECT relname FROM pg_class WHERE relnamespace = 's'::regnamespace UNION SELECT conname FROM pg_constraint WHERE connamespace = 's'::regnamespace ORDER BY 1`)
	}
	p.To.Exec(t, "CREATE SCHEMA s; CREATE TABLE s.b (other text)")
	harness.Run(t, task.With(rig.PGNoRoles).CopyStructure()).Want(1, "table.s.b", "conflict_policy")
	rig.WantEqual(t, "objects after the conflict", []string{"b"}, objects())
	task = task.With(`sinker.conflict_policy = "ignore"`)
	harness.Run(t, task.With(`filter.do_structures = "table"`).CopyStructure()).Want(0, "table.s.b")
	rig.WantEqual(t, "tables and keys", []string{"a", "a_pkey", "b"}, objects())
	harness.Run(t, task.With(`filter.do_structures = "index,constraint"`).CopyStructure()).Want(0)
	rig.WantEqual(t, "all", []string{"a", "a_n_check", "a_pkey", "b", "plain"}, objects())

	moved := harness.Between(p.From.URL(), p.To.URL(), `filter.do_tbs = "s.b"`, `router.tb_map = "s.b:elsewhere.c"`, rig.PGNoRoles)
	harness.Run(t, moved.CopyStructure()).Want(0, "created 2 objects")
	harness.Run(t, moved.CheckStructure()).Want(0)
}

func TestPostgresVersionsAreNoDifference(t *testing.T) {
	spellings := rig.Fixture(t, "postgres_spellings.sql")
	oldest := servers.Source(t, servers.Postgres13).NewDatabase(t)
	oldest.Exec(t, spellings)
	for _, flavour := range []servers.Flavour{servers.Postgres, servers.Postgres18} {
		byHand, copied := servers.Target(t, flavour).NewDatabase(t), servers.Target(t, flavour).NewDatabase(t)
		byHand.Exec(t, spellings)
		task := func(from, to *servers.Database) harness.Task {
			return harness.Between(from.URL(), to.URL(), `filter.do_dbs = "*"`, rig.PGNoRoles)
		}
		rig.Quickly(t, task(oldest, byHand).CheckStructure()).Want(0)
		rig.Quickly(t, task(oldest, copied).CopyStructure()).Want(0)
		rig.Quickly(t, task(oldest, copied).CheckStructure()).Want(0)

		back := servers.Target(t, servers.Postgres13).NewDatabase(t)
		rig.Quickly(t, task(byHand, back).CopyStructure()).Want(0)
		rig.Quickly(t, task(byHand, back).CheckStructure()).Want(0)
	}
}
