package engines_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
	"github.com/caisson-dts/caisson/conformance/internal/rig"
	"github.com/caisson-dts/caisson/conformance/internal/servers"
)

func TestAValueWithNoRoomStopsOrMeetsItsFate(t *testing.T) {
	for name, c := range map[string]struct {
		from, to                     servers.Flavour
		typ, value, key, fate, whole string
	}{
		"zero date":    {servers.MySQL, servers.Postgres, "date", "'0000-00-00'", "zero_date", "1970-01-01", "1970-01-01"},
		"zero month":   {servers.MySQL, servers.Postgres, "datetime", "'2020-00-00'", "zero_date", "null", "none"},
		"long time":    {servers.MySQL, servers.Postgres, "time(1)", "'-00:00:00.5'", "long_time", "null", "none"},
		"nul":          {servers.MySQL, servers.Postgres, "text", `'a\0b'`, "nul_byte", "remove", "ab"},
		"nul in json":  {servers.MySQL, servers.Postgres, "json", `'["a\\u0000b"]'`, "nul_byte", "remove", `["ab"]`},
		"nan":          {servers.Postgres, servers.MySQL, "float8", "'NaN'", "not_finite", "null", "none"},
		"infinity":     {servers.Postgres, servers.MySQL, "date", "'infinity'", "far_date", "9999-12-31", "9999-12-31"},
		"array bounds": {servers.Postgres, servers.MySQL, "int[]", "'[0:1]={5,6}'", "array_bounds", "remove", "[5, 6]"},
	} {
		t.Run(name, func(t *testing.T) {
			p, dir := across(t, c.from, c.to), harness.NewDir(t)
			p.From.Exec(t, "CREATE TABLE t (id int PRIMARY KEY, v "+c.typ+"); INSERT INTO t VALUES (42, "+c.value+")")
			dir.Run(p.URLs("migrate", "--in-process")...).Want(1, "id=42", c.key)
			dir.Run(p.URLs("migrate", "--in-process", "--convert", c.key+"="+c.fate)...).Want(0, "rows are consistent")
			rig.WantEqual(t, "the value", [][]string{{c.whole}}, p.To.Rows(t, "SELECT coalesce(cast(v AS "+p.Either("char", "text")+"), 'none') FROM t"))
			dir.Run(p.URLs("check", "--in-process")...).Want(1, "id=42", c.key)
		})
	}
}

func TestAnOddChangeStopsTheStream(t *testing.T) {
	p, dir := across(t, servers.MySQL, servers.Postgres), harness.NewDir(t)
	p.From.Exec(t, "CREATE TABLE t (id int PRIMARY KEY, v date)")
	run := dir.Start(p.URLs("migrate", "--follow")...)
	run.Await("following changes")
	p.From.Exec(t, "INSERT INTO t VALUES (41, '2020-01-01'), (42, '0000-00-00')")
	run.Wait().Want(1, "id=42", "zero_date")
	rig.WantEqual(t, "rows", 0, len(p.To.Rows(t, "SELECT * FROM t")))
	dir.Run(p.URLs("cutover", "--convert", "zero_date=null")...).Want(0, "rows are consistent: 2 checked")
}

func TestAValueIsNeverCutToFit(t *testing.T) {
	for name, c := range map[string]struct {
		from, to         servers.Flavour
		typ, value, rule string
	}{
		"a seven as a boolean": {servers.MySQL, servers.Postgres, "tinyint(1)", "7", "tinyint(1)=boolean"},
		"a long text":          {servers.MySQL, servers.Postgres, "text", "'ab   '", "text=varchar(2)"},
		"a fraction":           {servers.MySQL, servers.Postgres, "datetime(6)", "'2020-01-01 00:00:00.5'", "datetime=timestamp(0)"},
		"many digits":          {servers.Postgres, servers.MySQL, "numeric", "1e-31", "integer=int"},
		"a double as a float":  {servers.Postgres, servers.MySQL, "float8", "0.1234567890123", "double precision=float"},
	} {
		t.Run(name, func(t *testing.T) {
			p := across(t, c.from, c.to)
			p.From.Exec(t, "CREATE TABLE t (id int PRIMARY KEY, v "+c.typ+"); INSERT INTO t VALUES (42, "+c.value+")")
			harness.NewDir(t).Run(p.URLs("migrate", "--in-process", "--map-type", c.rule)...).Want(1, "42")
			rig.WantEqual(t, "rows", 0, len(p.To.Rows(t, "SELECT * FROM t")))
		})
	}
}

func TestTypesAreChosenByTypeAndColumn(t *testing.T) {
	p := across(t, servers.MySQL, servers.Postgres)
	p.From.Exec(t, `CREATE TABLE t (id char(36) PRIMARY KEY, yes tinyint(1) DEFAULT 1, stars tinyint(1));
		INSERT INTO t VALUES ('6F9619FF-8B86-D011-B42D-00C04FC964FF', 1, 5)`)
	db := p.From.Name
	harness.NewDir(t).Run(p.URLs("migrate", "--map-type", "tinyint(1)=boolean", "--map-type", db+".t.stars=int", "--map-type", db+".t.id=uuid")...).Want(0, "rows are consistent")
	rig.WantEqual(t, "rows", [][]string{{"6f9619ff-8b86-d011-b42d-00c04fc964ff", "t", "5"}}, p.To.Rows(t, "SELECT * FROM t"))
}

func TestNamesThatClashAreRefused(t *testing.T) {
	p, long := across(t, servers.MySQL, servers.Postgres), strings.Repeat("n", 63)
	p.From.Exec(t, "CREATE TABLE "+long+"a (id int PRIMARY KEY); CREATE TABLE "+long+"b (id int PRIMARY KEY)")
	harness.NewDir(t).Run(p.URLs("migrate", "--in-process")...).Want(2, long+"a", "--map-table")
	p = across(t, servers.Postgres, servers.MySQL)
	p.From.Exec(t, `CREATE TABLE t (a int PRIMARY KEY, "A" int)`)
	harness.NewDir(t).Run(p.URLs("migrate", "--in-process")...).Want(2, "col_map")
}

func TestWhatIsNotTranslatedIsNeverConsistent(t *testing.T) {
	for _, to := range rig.MySQLAndMariaDB {
		p, dir := across(t, servers.Postgres, to), harness.NewDir(t)
		p.From.Exec(t, `CREATE TABLE t (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), n int CHECK (n > 0), ok bool DEFAULT true, tags text[], span interval, doc jsonb, at timestamptz DEFAULT now());
			INSERT INTO t (tags, span, doc, at) VALUES ('{"a b",NULL,"NULL"}', '1 mon', '{"n": 9007199254740993}', '2021-10-31 02:30:00+01');
			CREATE VIEW v AS SELECT id FROM t; CREATE FUNCTION f() RETURNS int LANGUAGE sql AS 'SELECT 1'`)
		dir.Run(p.URLs("migrate", "--in-process")...).Want(1, "view.public.v", "udf.public.f()", "check.public.t.t_n_check", "structures are NOT fully compared", "rows are consistent")
		dir.Run(p.URLs("check", "--in-process", "--ignore-kind", "view", "--ignore-kind", "udf", "--ignore-kind", "check")...).Want(0)
		rig.WantEqual(t, "rows", [][]string{{"1", "1 mon", `{"n": 9007199254740993}`, "2021-10-31 01:30:00.000000"}}, p.To.Rows(t, "SELECT ok, span, doc, at FROM t"))
	}
}

func TestSQLiteMovesToEither(t *testing.T) {
	for _, flavour := range []servers.Flavour{servers.Postgres, servers.MySQL} {
		file, to := rig.SQLiteFile{T: t, Path: filepath.Join(t.TempDir(), "app.db")}, servers.Target(t, flavour).NewDatabase(t)
		file.Exec(`CREATE TABLE users (id integer PRIMARY KEY, name text NOT NULL DEFAULT 'x' UNIQUE, score real, photo blob, ok boolean DEFAULT true, seen datetime, owes decimal(10,2), doc json);
			CREATE TABLE orders (id integer PRIMARY KEY AUTOINCREMENT, buyer int REFERENCES users ON DELETE CASCADE, code varchar(3));
			INSERT INTO users VALUES (1, 'é', 0.1, x'00ff', 1, '2020-01-02 03:04:05', 1.5, '{"a":1}'), (2, 'É', 1e300, NULL, 0, '2020-01-02T03:04:05.5', 3, NULL);
			INSERT INTO orders VALUES (7, 1, 'longer than 3'), (9, 2, NULL); DELETE FROM orders WHERE id = 9`)
		urls, dir := []string{"--from", "sqlite:" + file.Path, "--to", to.URL()}, harness.NewDir(t)
		dir.Run(append([]string{"migrate"}, urls...)...).Want(0, "structures are consistent", "rows are consistent: 3 checked")
		to.Exec(t, "INSERT INTO orders (buyer) VALUES (2)")
		rig.WantEqual(t, "rows", [][]string{{"7", "é", "1.50", "2"}, {"10", "É", "3.00", "0"}},
			to.Rows(t, "SELECT o.id, name, owes, coalesce(length(photo), 0) FROM users u JOIN orders o ON buyer = u.id ORDER BY 1"))
		dir.Run(append([]string{"check", "--in-process"}, urls...)...).Want(3, "1 only in the target")
	}
}

func TestSQLiteValuesKeepTheirKind(t *testing.T) {
	for _, table := range []string{"v blob); INSERT INTO t VALUES (42, 5)", "v); INSERT INTO t VALUES (42, x'31')"} {
		file, to := rig.SQLiteFile{T: t, Path: filepath.Join(t.TempDir(), "app.db")}, servers.Target(t, servers.Postgres).NewDatabase(t)
		file.Exec("CREATE TABLE t (id integer PRIMARY KEY, " + table)
		dir, args := harness.NewDir(t), []string{"migrate", "--in-process", "--from", "sqlite:" + file.Path, "--to", to.URL()}
		dir.Run(args...).Want(1, "id=42", "--map-type")
		dir.Run(append(args, "--map-type", "main.t.v="+to.Value(t, "SELECT data_type FROM information_schema.columns WHERE table_name = 't' AND column_name = 'v'"))...).Want(0)
	}
}

func TestOnlyPaddingIsIgnored(t *testing.T) {
	p := across(t, servers.MySQL, servers.Postgres)
	p.From.Exec(t, "CREATE TABLE t (id int PRIMARY KEY, c char(3)); INSERT INTO t VALUES (1, 'a'), (2, 'a'), (3, 'a')")
	p.To.Exec(t, "CREATE SCHEMA "+p.From.Name+"; CREATE TABLE t (id int PRIMARY KEY, c text); INSERT INTO t VALUES (1, 'a'), (2, 'a  '), (3, 'a      ')")
	harness.NewDir(t).Run(p.URLs("check", "--in-process", "--rows-only")...).Want(3, "row id=3", "1 different")
}

func TestGeneratedValuesAreCarriedOrRefused(t *testing.T) {
	const table = "CREATE TABLE t (id int PRIMARY KEY, twice int GENERATED ALWAYS AS (id * 2) STORED)"
	p, dir := across(t, servers.MySQL, servers.Postgres), harness.NewDir(t)
	p.From.Exec(t, table)
	run := dir.Start(p.URLs("migrate", "--follow", "--in-process", "--ignore-kind", "generated")...)
	run.Await("following changes")
	p.From.Exec(t, "INSERT INTO t (id) VALUES (21)")
	p.AwaitRows(t, run, "SELECT * FROM t", "[[21 42]]")
	dir.Run(p.URLs("cutover", "--in-process")...).Want(0)
	run.Wait().Want(0, "rows are consistent")

	p = across(t, servers.Postgres, servers.MySQL)
	p.From.Exec(t, table)
	if result := dir.Run(p.URLs("migrate", "--follow", "--in-process")...); result.Code == 0 || !strings.Contains(result.Stderr, "twice") {
		t.Errorf("want a refusal that names the column, got %s", result)
	}
}
