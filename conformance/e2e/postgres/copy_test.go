package postgres_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
	"github.com/caisson-dts/caisson/conformance/internal/rig"
	"github.com/caisson-dts/caisson/conformance/internal/servers"
)

func TestPostgresCopiesEveryType(t *testing.T) {
	for _, flavours := range [][2]servers.Flavour{{servers.Postgres, servers.Postgres}, {servers.Postgres13, servers.Postgres18}, {servers.Postgres18, servers.Postgres13}} {
		t.Run(fmt.Sprint(flavours), func(t *testing.T) {
			from, to := servers.Source(t, flavours[0]).NewDatabase(t), servers.Target(t, flavours[1]).NewDatabase(t)
			p := rig.PGPairOf(t, from, to, rig.Fixture(t, "postgres_types.sql"))
			// Defaults that would each change a value, were they left in force.
			from.Exec(t, fmt.Sprintf(`ALTER DATABASE %s SET datestyle = 'SQL, DMY'; ALTER DATABASE %[1]s SET extra_float_digits = 0;
				ALTER DATABASE %[1]s SET timezone = 'Europe/Berlin'; ALTER DATABASE %[1]s SET intervalstyle = sql_standard;
				ALTER DATABASE %[1]s SET bytea_output = escape; ALTER DATABASE %[1]s SET standard_conforming_strings = off`, from.Name))
			to.Exec(t, fmt.Sprintf(`ALTER DATABASE %s SET timezone = 'America/St_Johns'; ALTER DATABASE %[1]s SET xmloption = document;
				ALTER DATABASE %[1]s SET array_nulls = off`, to.Name))
			harness.Run(t, p.Task.CopyStructure()).Want(0)
			harness.Run(t, p.Task.CopyRows()).Want(0)
			p.WantSameRows(t)
			harness.Run(t, p.Task.CheckStructure()).Want(0)

			// Into full tables, rows travel as cells rather than as COPY's own bytes.
			to.Exec(t, `TRUNCATE types."odd.""name", types.no_columns; UPDATE types.numbers SET i4 = 77`)
			harness.Run(t, p.Task.CopyRows()).Want(0, "the copy replaced")
			p.WantSameRows(t)
		})
	}
}

func TestPostgresCopiesPostGIS(t *testing.T) {
	servers.Source(t, servers.Postgres).NeedPostGIS(t)
	servers.Target(t, servers.Postgres).NeedPostGIS(t)
	p := rig.NewPGPair(t, `CREATE EXTENSION postgis;
		INSERT INTO spatial_ref_sys VALUES (990000, 'own', 1, NULL, '+proj=longlat');
		CREATE TABLE places (id int PRIMARY KEY, at geometry(PointZ, 4326), area geography, anything geometry);
		CREATE INDEX ON places USING gist (at);
		INSERT INTO places VALUES (1, 'SRID=4326;POINT(0.1 1e-300 3)', 'POLYGON((0 0, 1 0, 1 1, 0 0))', 'SRID=990000;GEOMETRYCOLLECTION EMPTY'), (2, NULL, NULL, NULL)`)
	harness.Run(t, p.Task.CopyStructure()).Want(0)
	harness.Run(t, p.Task.CopyRows()).Want(0, "copied 3 rows")
	p.WantSameRows(t)
	rig.WantEqual(t, "the user's reference system", "own", p.To.Value(t, "SELECT auth_name FROM spatial_ref_sys WHERE srid = 990000"))
	harness.Run(t, p.Task.CheckStructure()).Want(0)
}

func TestPostgresCopiesOtherEncodings(t *testing.T) {
	source, target := servers.Pair(t, servers.Postgres)
	in := func(encoding string) string { return "TEMPLATE template0 LOCALE 'C' ENCODING '" + encoding + "'" }
	for _, c := range []struct{ from, to, stored, want, failure string }{
		{"WIN1252", "UTF8", "80e9", "e282acc3a9", ""},
		{"LATIN1", "LATIN1", "e9ff", "e9ff", ""},
		{"EUC_JP", "EUC_JP", "a4a2", "a4a2", ""},
		{"SQL_ASCII", "SQL_ASCII", "ff80", "ff80", ""},
		{"SQL_ASCII", "UTF8", "ff80", "", "no exact form"},
		{"UTF8", "LATIN1", "e282ac", "", "has no equivalent"},
	} {
		t.Run(c.from+" to "+c.to, func(t *testing.T) {
			p := rig.PGPairOf(t, source.NewDatabase(t, in(c.from)), target.NewDatabase(t, in(c.to))).Both(t, "CREATE TABLE t (id int PRIMARY KEY, v text)")
			p.From.Exec(t, fmt.Sprintf(`INSERT INTO t VALUES (1, convert_from('\x%s', '%s'))`, c.stored, c.from))
			if c.failure != "" {
				harness.Run(t, p.Task.CopyRows()).Want(1, c.failure, "id=1")
				return
			}
			for range 2 { // opaque, then as cells
				harness.Run(t, p.Task.CopyRows()).Want(0)
				rig.WantEqual(t, "bytes", c.want, p.To.Value(t, "SELECT encode(convert_to(v, '"+c.to+"'), 'hex') FROM t"))
			}
		})
	}
}

func TestPostgresCopiesEachRowOnceWhateverTheKey(t *testing.T) {
	for _, flavour := range []servers.Flavour{servers.Postgres, servers.Postgres13} {
		t.Run(string(flavour), func(t *testing.T) {
			p := rig.PGPairOf(t, servers.Source(t, flavour).NewDatabase(t), servers.Target(t, servers.Postgres).NewDatabase(t), `
				CREATE TYPE letter AS ENUM ('z', 'a');
				CREATE TABLE extremes (id bigint PRIMARY KEY);
				INSERT INTO extremes VALUES (-9223372036854775808), (9223372036854775807); INSERT INTO extremes SELECT generate_series(-900, 900);
				CREATE TABLE composite (a int, b int, PRIMARY KEY (a, b)); INSERT INTO composite VALUES (1, 1), (1, 2), (1, 3), (2, 1);
				CREATE TABLE by_enum (k letter PRIMARY KEY); INSERT INTO by_enum VALUES ('z'), ('a');
				CREATE TABLE by_bit (k bit(2) PRIMARY KEY); INSERT INTO by_bit VALUES ('00'), ('11');
				CREATE TABLE by_float (k real PRIMARY KEY); INSERT INTO by_float VALUES (8388609), (8388610), ('NaN');
				CREATE TABLE nullable (k int UNIQUE); INSERT INTO nullable VALUES (NULL), (NULL), (5);
				CREATE TABLE partial (k int NOT NULL); CREATE UNIQUE INDEX ON partial (k) WHERE k > 5; INSERT INTO partial VALUES (1), (1), (6);
				CREATE TABLE keyless (v int); INSERT INTO keyless SELECT g % 7 FROM generate_series(1, 3000) g;
				CREATE TABLE parent (id int); CREATE TABLE child (more int) INHERITS (parent);
				INSERT INTO parent VALUES (1); INSERT INTO child VALUES (1, 2);
				CREATE TABLE parted (id int PRIMARY KEY, v text) PARTITION BY RANGE (id);
				CREATE TABLE parted_low (v text, id int NOT NULL); ALTER TABLE parted ATTACH PARTITION parted_low FOR VALUES FROM (0) TO (500);
				CREATE TABLE parted_high PARTITION OF parted DEFAULT; INSERT INTO parted SELECT g, 'v' FROM generate_series(1, 1500) g; ANALYZE`)
			harness.Run(t, p.Task.CopyStructure()).Want(0)
			harness.Run(t, p.Task.With("extractor.chunk_rows = 2", "extractor.parallel_size = 3").CopyRows()).Want(0, "copied 6322 rows")
			for _, table := range strings.Fields("extremes composite by_enum by_bit by_float nullable partial keyless child parted") {
				query := "SELECT count(*), md5(string_agg(r::text, ',' ORDER BY r::text)) FROM " + table + " r"
				rig.WantEqual(t, table, p.From.Rows(t, query), p.To.Rows(t, query))
			}
			rig.WantEqual(t, "the parent's own rows", "1", p.To.Value(t, "SELECT count(*) FROM ONLY parent"))
		})
	}
}

func TestPostgresFiltersAndRoutesRows(t *testing.T) {
	p := rig.NewPGPair(t, `CREATE SCHEMA s;
		CREATE TABLE s.a_b (id int PRIMARY KEY, old text, secret text); INSERT INTO s.a_b SELECT g, 'v' || g, 'x' FROM generate_series(1, 900) g;
		CREATE TABLE s.axb (id int); INSERT INTO s.axb VALUES (1);
		CREATE TABLE s.p (id int) PARTITION BY LIST (id); CREATE TABLE s.p1 PARTITION OF s.p FOR VALUES IN (1); CREATE TABLE s.p2 PARTITION OF s.p DEFAULT;
		INSERT INTO s.p VALUES (1), (2)`)
	p.To.Exec(t, `CREATE SCHEMA d; CREATE TABLE d.renamed (secret text DEFAULT 'kept', new text, id bigint PRIMARY KEY); CREATE TABLE d.p (id int)`)
	task := harness.Between(p.From.URL(), p.To.URL(), `filter.do_tbs = "s.a_b,s.p"`, `filter.ignore_tbs = "s.p1"`, "extractor.chunk_rows = 100",
		`router.db_map = "s:d"`, `router.tb_map = "s.a_b:d.renamed"`, `router.col_map = [{db = "s", tb = "a_b", col_map = {old = "new"}}]`,
		`filter.ignore_cols = [{db = "s", tb = "a_b", ignore_cols = ["secret"]}]`)
	where := func(condition string) string {
		return task.With(fmt.Sprintf(`filter.where_conditions = [{db = "s", tb = "a_b", condition = %q}]`, condition)).CopyRows()
	}
	harness.Run(t, where("id = 1) OR (true")).Want(2, "where_conditions for s.a_b")
	harness.Run(t, where("id = 1; DROP TABLE s.axb")).Want(2, "where_conditions for s.a_b")
	harness.Run(t, where("a_b.id = 1 OR id = 900 -- the ends")).Want(0)
	rig.WantEqual(t, "rows", map[string][]string{"d.renamed": {"(kept,v1,1)", "(kept,v900,900)"}, "d.p": {"(2)"}}, rig.PGContents(t, p.To))
}

func TestPostgresReplaces(t *testing.T) {
	p := rig.NewPGPair(t).Both(t, `CREATE TABLE t (id int PRIMARY KEY, code text UNIQUE, v text);
		CREATE TABLE late (id int PRIMARY KEY DEFERRABLE, v text);
		CREATE TABLE child (id int PRIMARY KEY, t_id int REFERENCES t ON DELETE CASCADE)`)
	p.From.Exec(t, `INSERT INTO t VALUES (1, 'a', 'new'), (2, 'b', 'new'); INSERT INTO late VALUES (1, 'new')`)
	p.To.Exec(t, `INSERT INTO t VALUES (1, 'x', 'old'), (7, 'b', 'old'), (8, 'c', 'own'); INSERT INTO late VALUES (1, 'old'); INSERT INTO child VALUES (1, 1)`)
	before := rig.PGContents(t, p.To)
	for _, table := range []string{"t", "late"} {
		harness.Run(t, harness.Between(p.From.URL(), p.To.URL(), `filter.do_tbs = "public.`+table+`"`, "sinker.replace = false").CopyRows()).Want(1, "replace = true")
	}
	rig.WantEqual(t, "rows after the refusals", before, rig.PGContents(t, p.To))
	want := map[string][]string{"public.t": {"(1,a,new)", "(2,b,new)", "(8,c,own)"}, "public.late": {"(1,new)"}, "public.child": {"(1,1)"}}
	harness.Run(t, p.Task.CopyRows()).Want(0, "replaced 3 rows")
	rig.WantEqual(t, "rows", want, rig.PGContents(t, p.To))

	p.To.Exec(t, "UPDATE t SET v = 'old' WHERE id = 1")
	harness.Run(t, p.Task.With("sinker.disable_foreign_key_checks = false").CopyRows()).Want(0)
	rig.WantEqual(t, "rows with cascades live", want, rig.PGContents(t, p.To))
}

func TestPostgresNeverMergesOrCutsValues(t *testing.T) {
	for name, c := range map[string]struct{ from, rows, to, says string }{
		"keys that differ in case": {"text", "('k'), ('K')", "citext", "already exists"},
		"a long text":              {"text", "('abc  ')", "varchar(3)", "has 5 characters"},
		"a fraction":               {"numeric", "(1.005)", "numeric(5,2)", "would be rounded"},
		"a large integer":          {"bigint", "(4294967296)", "int", "out of range"},
		"an array's fraction":      {"numeric[]", "('{1.234}')", "numeric(4,1)[]", "would become {1.2}"},
		"an array's floats":        {"float8[]", "('{0.1234567890123}')", "real[]", "would become"},
		"an interval":              {"interval", "('1.5 seconds')", "interval(0)", "would become"},
		"cents":                    {"numeric", "(1.234)", "money", "would be rounded"},
		"a repeated JSON key":      {"text", `('{"a": [{"b": 1, "c": {"b": 1}, "b": 2}]}')`, "jsonb", `"b" twice`},
		"a word for a time":        {"text", "('now')", "timestamp", "would not give back"},
		"leading zeros":            {"text", "('007')", "int", "would not give back"},
		"a zone":                   {"text", "('2020-01-01 00:00:00+02')", "timestamp", "time zone"},
		"microseconds":             {"timestamp", "('2020-01-01 00:00:00.5')", "timestamp(0)", "finer fraction"},
	} {
		t.Run(name, func(t *testing.T) {
			p := rig.NewPGPair(t, "CREATE TABLE t (k "+c.from+" PRIMARY KEY); INSERT INTO t VALUES "+c.rows)
			p.To.Exec(t, "CREATE EXTENSION citext; CREATE TABLE t (k "+c.to+" PRIMARY KEY)")
			harness.Run(t, p.Task.CopyRows()).Want(1, c.says, "row k=")
			rig.WantEqual(t, "rows", "0", p.To.Value(t, "SELECT count(*) FROM t"))
		})
	}
	t.Run("a key that the target holds in another case", func(t *testing.T) {
		p := rig.NewPGPair(t, "CREATE TABLE t (k text PRIMARY KEY); INSERT INTO t VALUES ('k')")
		p.To.Exec(t, "CREATE EXTENSION citext; CREATE TABLE t (k citext PRIMARY KEY); INSERT INTO t VALUES ('K')")
		harness.Run(t, p.Task.CopyRows()).Want(1, "exactly the same key")
		rig.WantEqual(t, "rows", []string{"K"}, p.To.Column(t, "SELECT k FROM t"))
	})
}

func TestPostgresReadsOneSnapshot(t *testing.T) {
	p := rig.NewPGPair(t).Both(t, "CREATE TABLE a (id int PRIMARY KEY, n int); CREATE TABLE b (id int PRIMARY KEY, n int)")
	p.From.Exec(t, "INSERT INTO a SELECT g, 0 FROM generate_series(1, 1000) g; INSERT INTO b TABLE a; ANALYZE")
	run := harness.NewDir(t).Write("task.toml", p.Task.With("extractor.max_rps = 1500", "extractor.chunk_rows = 100").CopyRows()).Start("run", "task.toml")
	harness.Eventually(t, "rows arrive", func() bool { return p.To.Value(t, "SELECT EXISTS (TABLE a) OR EXISTS (TABLE b)") == "t" })
	p.From.Exec(t, "UPDATE a SET n = 1; UPDATE b SET n = 1")
	if copied := p.To.Value(t, "SELECT (SELECT count(*) FROM a) + (SELECT count(*) FROM b)"); copied == "2000" {
		t.Fatal("max_rps did not hold the copy back until the update")
	}
	run.Wait().Want(0)
	rig.WantEqual(t, "rows and their sum", [][]string{{"2000", "0"}}, p.To.Rows(t, "SELECT count(*), sum(n) FROM (TABLE a UNION ALL TABLE b) x"))
}

func TestPostgresTakesWideAndRefusesHugeRows(t *testing.T) {
	var columns, values []string
	for i := range 100 {
		columns, values = append(columns, fmt.Sprintf("c%d text", i)), append(values, "repeat(md5(g::text), 3)")
	}
	p := rig.NewPGPair(t).Both(t, "CREATE TABLE wide ("+strings.Join(columns, ", ")+")")
	p.From.Exec(t, "INSERT INTO wide SELECT "+strings.Join(values, ", ")+" FROM generate_series(1, 1000) g")
	harness.Run(t, p.Task.CopyRows()).Want(0)
	p.WantSameRows(t)
	p.From.Exec(t, "TRUNCATE wide; INSERT INTO wide (c0) VALUES (repeat('x', 3000000))")
	harness.Run(t, p.Task.With("limits.row_mb = 1").CopyRows()).Want(1, "row_mb")
}

func TestPostgresCarriesCounters(t *testing.T) {
	p := rig.NewPGPair(t, `CREATE SEQUENCE free; CREATE SEQUENCE down INCREMENT -1; CREATE SEQUENCE unused;
		CREATE TABLE t (a serial, b int GENERATED BY DEFAULT AS IDENTITY, c int DEFAULT nextval('down'));
		INSERT INTO t DEFAULT VALUES; INSERT INTO t VALUES (50, 1, 9); SELECT setval('free', 7), setval('t_b_seq', 20)`)
	harness.Run(t, p.Task.CopyStructure()).Want(0)
	p.To.Exec(t, "SELECT setval('free', 100)")
	harness.Run(t, p.Task.CopyRows()).Want(0)
	rig.WantEqual(t, "next values", [][]string{{"51", "21", "-2", "101", "1"}}, p.To.Rows(t, "INSERT INTO t DEFAULT VALUES RETURNING *, nextval('free'), nextval('unused')"))
}
