package e2e_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
	"github.com/caisson-dts/caisson/conformance/internal/servers"
)

// mysqlValues gives each type its hardest values. Each becomes a table of its own.
var mysqlValues = [][]string{
	{"bigint", "9007199254740993", "-9223372036854775808", "9223372036854775807"},
	{"bigint unsigned", "18446744073709551615"},
	{"mediumint unsigned", "16000000"},
	{"tinyint(1)", "7", "-128"},
	{"int(6) zerofill", "0", "42"},
	{"decimal(65,30)", "0.000000000000000000000000000001", "-99999999999999999999999999999999999.999999999999999999999999999999"},
	{"decimal(6,2) zerofill", "0.5", "12.50"},
	{"bit(64)", "18446744073709551615", "0", "2570"},
	{"bit(1)", "1", "0"},
	{"year", "0", "1901", "2000", "2155"},
	{"float", "8388609", "8388610", "3.4028234663852886e38", "1e-45", "0.1", "-0e0", "7.038531e-26"},
	{"float(7,2)", "99999.99", "1.23"},
	{"double", "1e-9", "2e-9", "1.7976931348623157e308", "5e-324", "-2.2250738585072014e-308", "-0.00012345678901234567e0", "-0e0"},
	{"double(20,4)", "1234567.8912"},
	{"date", "'2020-00-00'", "'0000-00-00'", "'2021-02-31'", "'9999-12-31'"},
	{"time(6)", "'-00:00:00.5'", "'700:00:00'", "'-838:59:59'", "'00:00:10'"},
	{"datetime(6)", "'2021-11-07 01:30:00.000010'", "'0000-00-00 00:00:00'", "'2020-10-10 10:10:10'"},
	{"timestamp(3) NULL", "'2021-11-07 05:30:00.5'", "'2021-11-07 06:30:00.5'", "'0000-00-00 00:00:00'"},
	{"varchar(40)", "''", "'NULL'", `'\\N'`, `'a\0b\tc\nd\r\\e''f"\Z'`, "'é😀 '", `'12345678\\'`},
	{"varchar(9) CHARSET utf8mb3", "x'EDA080'", "'é'"},
	{"char(4)", "' a'", "''"},
	{"varchar(9) CHARSET latin1", "x'80'", "x'818D8F909DE9FF'", "'plain'"},
	{"varchar(9) CHARSET ascii", "'abc'"},
	{"varchar(9) CHARSET sjis", "x'955C'", "x'815F'", "x'5C'", "x'8740'"},
	{"varchar(9) CHARSET cp932", "x'8790'", "x'81E0'", "x'ED40'"},
	{"text CHARSET gbk", "x'D6D0'", "x'BF5C'"},
	{"varchar(9) CHARSET cp1251", "x'C0'", "x'98'"},
	{"varchar(9) CHARSET ucs2", "x'D800'", "'é'"},
	{"char(4) CHARSET utf16", "'😀a'", "''"},
	{"binary(4)", "x'0A000000'", "x'5C4E'"},
	{"blob", "x''", "x'00FF5C090A27'", "'NULL'"},
	{"enum('z','a','2','1','it''s','b\\\\')", "'z'", "'1'", "'2'", "'it''s'", `'b\\'`},
	{"enum('x','y')", "'bad'", "'y'"},
	{"enum('😀','x😁','why?') DEFAULT 'why?'", "1", "2", "3"},
	{"enum('é','b') CHARSET latin1", "'é'"},
	{"set('a','b','3')", "''", "'a,3'", "'3'"},
	{"json", "'null'", "'{\"n\": 9007199254740993, \"s\": \"a\\\\\\\\b\\\\\"😀\"}'", "'[]'"},
	{"json", "JSON_ARRAY(4e0, 2.50)", "JSON_OBJECT('a\"<', JSON_ARRAY(1234567890.12345678901234567890), 'b', 1e-300)", "JSON_EXTRACT(JSON_ARRAY(2.50), '$[0]')"},
	{"geometry", "ST_GeomFromText('POINT(1.5 -2)', 4326)", "ST_GeomFromText('POLYGON((0 0,9 0,9 9,0 0))')"},
}

// mysqlSchema has every attribute that both engines have.
var mysqlSchema = []string{
	"CREATE TABLE parent (id int, b int, PRIMARY KEY (b, id), UNIQUE KEY by_id (id)) COMMENT 'it''s a \\\\ and\na line'",
	"CREATE TABLE `a.b``c` (`x y` int PRIMARY KEY COMMENT 'q''\\\\', p int, b int, `é` varchar(9) COLLATE utf8mb4_bin, " +
		"CONSTRAINT fk1 FOREIGN KEY (b, p) REFERENCES parent (b, id) ON DELETE CASCADE ON UPDATE SET NULL, " +
		"CONSTRAINT ck1 CHECK (`é` <> 'é''\\\\'), KEY k1 (`é`(3) DESC, p) COMMENT 'c''m')",
	"CREATE TABLE defaults (id int AUTO_INCREMENT PRIMARY KEY, a varchar(20) NOT NULL DEFAULT 'it''s \\\\ é😀', " +
		"b varbinary(5) NOT NULL DEFAULT x'00ff27', b2 binary(4) DEFAULT 'A', c bit(5) DEFAULT b'101', " +
		"d timestamp(3) NULL DEFAULT CURRENT_TIMESTAMP(3) ON UPDATE CURRENT_TIMESTAMP(3), d2 datetime NOT NULL DEFAULT CURRENT_TIMESTAMP, " +
		"ts timestamp NOT NULL DEFAULT '2020-01-01 00:00:00', z date DEFAULT '0000-00-00', n varchar(5) DEFAULT 'NULL', n2 varchar(5), " +
		"w varchar(20) DEFAULT 'CURRENT_TIMESTAMP', q char(2) CHARSET latin1 DEFAULT 'é?', m decimal(5,2) DEFAULT 1.5, f float DEFAULT 1.25, " +
		"e varchar(20) DEFAULT (concat('a''\\\\é', n)), tx text DEFAULT ('q''z'), hidden int DEFAULT 3 INVISIBLE, " +
		"g varchar(40) AS (concat(a, 'x\\n')) STORED, v int AS (hidden + 1) VIRTUAL, KEY by_v (v), FULLTEXT KEY words (tx)) AUTO_INCREMENT=70",
	"INSERT INTO defaults (id, hidden, d) VALUES (0, 9, '2001-01-01 00:00:00.1'), (-5, NULL, NULL), (7, 1, '2002-02-02')",
	"CREATE TABLE counter (name char(3) PRIMARY KEY, n int NOT NULL AUTO_INCREMENT, UNIQUE KEY by_n (n))",
	"INSERT INTO counter VALUES ('a', 0), ('b', 5)",
	"CREATE TABLE packed (id int, shape point NOT NULL, SPATIAL KEY (shape)) CHARSET latin1 ROW_FORMAT=COMPRESSED KEY_BLOCK_SIZE=8 STATS_PERSISTENT=1",
	"CREATE TABLE old (id int PRIMARY KEY, s varchar(9), KEY by_s (s) KEY_BLOCK_SIZE=2048) ENGINE=MyISAM CHECKSUM=1",
	"INSERT INTO old VALUES (1, 'a'), (2, 'b')",
	"CREATE TABLE heap (id int, n int, KEY (id), KEY (n) USING BTREE) ENGINE=MEMORY",
	"CREATE TABLE ranges (id int, s varchar(4)) PARTITION BY RANGE (id) SUBPARTITION BY KEY (s) SUBPARTITIONS 2 " +
		"(PARTITION a VALUES LESS THAN (5) COMMENT 'c''x', PARTITION b VALUES LESS THAN MAXVALUE)",
	"INSERT INTO ranges VALUES (1, 'a'), (9, 'b')",
	"CREATE TABLE lists (id int, s varchar(4)) PARTITION BY LIST COLUMNS (s, id) (PARTITION a VALUES IN (('x''', 1), ('b', NULL)))",
	"CREATE TABLE hen (id int PRIMARY KEY, egg int)",
	"CREATE TABLE egg (id int PRIMARY KEY, hen int, CONSTRAINT to_hen FOREIGN KEY (hen) REFERENCES hen (id))",
	"ALTER TABLE hen ADD CONSTRAINT to_egg FOREIGN KEY (egg) REFERENCES egg (id)",
	"INSERT INTO hen VALUES (1, NULL); INSERT INTO egg VALUES (1, 1); UPDATE hen SET egg = 1",
}

func mysqlOwnSchema(flavour servers.Flavour) []string {
	if flavour == servers.MariaDB {
		return []string{
			"CREATE TABLE own (u uuid, ip inet6, t text COMPRESSED, n int CHECK (n > 0), long_one text, UNIQUE KEY (long_one), KEY by_n (n) IGNORED)",
			"INSERT INTO own SELECT uuid(), '::1', 'text', n, n FROM " + mysqlCount(20),
		}
	}
	own := []string{
		"CREATE TABLE own (id int, s varchar(9), p point SRID 4326, tags json, CONSTRAINT soft CHECK (id > 0) NOT ENFORCED, " +
			"KEY fn ((concat(s, 'é''')), id DESC) INVISIBLE, KEY multi ((cast(tags->'$.a' AS char(9) ARRAY))), FULLTEXT KEY grams (s) WITH PARSER ngram)",
		"CREATE TABLE faces (id int, e enum('😀','😁') NOT NULL DEFAULT '😁', s set('😀','😁'), f float DEFAULT 8388609)",
		"INSERT INTO faces (id, s) VALUES (1, 3)",
		"INSERT INTO own VALUES (-1, 'a', ST_SRID(POINT(1, 2), 4326), '{\"a\": [\"x\"]}')",
	}
	if flavour == servers.MySQL9 {
		own = append(own, "CREATE TABLE vectors (v vector(2))", "INSERT INTO vectors SELECT STRING_TO_VECTOR('[1.5, 2]') FROM "+mysqlCount(20))
	}
	return own
}

// fillMySQLValues stores each value often enough for a bulk load, and NULL.
func fillMySQLValues(t *testing.T, db *servers.Database) {
	t.Helper()
	for i, entry := range mysqlValues {
		tuples := strings.Repeat("("+strings.Join(entry[1:], "), (")+"), ", 8) + "(NULL)"
		db.Exec(t, fmt.Sprintf("CREATE TABLE v%d (id int AUTO_INCREMENT PRIMARY KEY, v %s); INSERT INTO v%[1]d (v) VALUES %[3]s", i, entry[0], tuples))
	}
	random := rand.New(rand.NewPCG(1, 2))
	tuples := make([]string, 500)
	for i := range tuples {
		double := math.Float64frombits(random.Uint64() &^ (1 << 52)) // an even exponent is finite
		single := float64(math.Float32frombits(random.Uint32() &^ (1 << 23)))
		tuples[i] = fmt.Sprintf("(%.17e, %.17e, JSON_ARRAY(%[1]e, %.17[1]e, %.17e))", double, single, random.Float64())
	}
	db.Exec(t, "CREATE TABLE floats (d double, f float, j json); INSERT INTO floats VALUES "+strings.Join(tuples, ", "))
}

func TestMySQLCopyIsExact(t *testing.T) {
	for _, flavour := range []servers.Flavour{servers.MySQL, servers.MySQL80, servers.MySQL9, servers.MariaDB} {
		t.Run(string(flavour), func(t *testing.T) {
			// One server is enough, and shows that routing reaches into definitions.
			server := servers.Source(t, flavour)
			p := mysqlPair{from: server.NewDatabase(t), to: server.NewDatabase(t)}
			p.both(t, mysqlLax)
			p.from.Exec(t, append(mysqlOwnSchema(flavour), mysqlSchema...)...)
			fillMySQLValues(t, p.from)
			task := p.task(fmt.Sprintf("router.db_map = '%s:%s'", p.from.Name, p.to.Name))
			harness.Run(t, task.CopyStructure()).Want(0)
			p.wantSameStructure(t)
			harness.Run(t, task.CheckStructure()).Want(0)
			harness.Run(t, task.CopyRows()).Want(0)
			p.wantSameRows(t)
			harness.Run(t, task.CheckStructure()).Want(0)
			p.both(t, "INSERT INTO defaults (id, d, d2) VALUES (100, NULL, '2020-01-01')")
			if flavour != servers.MariaDB {
				p.both(t, "INSERT INTO faces (id) VALUES (2)")
			}
			p.wantSameRows(t)
		})
	}
}

func TestMySQLServerDefaultsChangeNothing(t *testing.T) {
	hostile := servers.Dedicated(t, servers.MySQL, "default-time-zone=-05:00", "local-infile=OFF", "max-allowed-packet=65536",
		"sql-mode=NO_BACKSLASH_ESCAPES,ANSI,TRADITIONAL,PAD_CHAR_TO_FULL_LENGTH", "autocommit=OFF", "explicit-defaults-for-timestamp=OFF",
		"sql-generate-invisible-primary-key=ON", "transaction-isolation=READ-UNCOMMITTED", "default-storage-engine=MyISAM")
	there := newMySQLPair(t, servers.Source(t, servers.MySQL), hostile)
	back := mysqlPair{from: there.to, to: servers.Target(t, servers.MySQL).CreateDatabase(t, there.from.Name)}
	there.to.Exec(t, "SET autocommit = 1")
	back.to.Exec(t, mysqlLax)
	hostile.Exec(t, "SET GLOBAL sql_select_limit = 1, GLOBAL sql_safe_updates = ON, GLOBAL max_join_size = 1, GLOBAL max_execution_time = 1")
	t.Cleanup(func() { there.to.Rows(t, "SET GLOBAL max_execution_time = 0") })

	fillMySQLValues(t, there.from)
	var columns, values []string
	for i := range 100 {
		columns, values = append(columns, fmt.Sprintf("c%d int", i)), append(values, fmt.Sprintf("n * %d", i))
	}
	there.from.Exec(t, "CREATE TABLE wide ("+strings.Join(columns, ", ")+", at timestamp NOT NULL)",
		"INSERT INTO wide SELECT "+strings.Join(values, ", ")+", '2021-11-07 06:30:00' FROM "+mysqlCount(1000))
	for _, p := range []mysqlPair{there, back} {
		harness.Run(t, p.task().CopyStructure()).Want(0)
		harness.Run(t, p.task().CopyRows()).Want(0)
		p.wantSameStructure(t)
		p.wantSameRows(t)
	}

	there.both(t, "CREATE TABLE big (id int PRIMARY KEY, b longblob) ENGINE=InnoDB")
	there.from.Exec(t, "INSERT INTO big VALUES (4, REPEAT('x', 100000))")
	harness.Run(t, there.tableTask("big").CopyRows()).Want(1, "id=4", "max_allowed_packet")
	there.to.Exec(t, "SET GLOBAL local_infile = ON")
	for range 2 { // the second run replaces the row
		harness.Run(t, there.tableTask("big").CopyRows()).Want(0)
		there.wantSameRows(t)
	}
}

func TestMySQLChunksHoldEachRowOnce(t *testing.T) {
	for _, flavour := range []servers.Flavour{servers.MySQL, servers.MariaDB} {
		t.Run(string(flavour), func(t *testing.T) {
			source, target := servers.Pair(t, flavour)
			copyMySQLKeys(t, newMySQLPair(t, source, target))
		})
	}
}

func copyMySQLKeys(t *testing.T, p mysqlPair) {
	for i, table := range [][2]string{
		{"id bigint AUTO_INCREMENT PRIMARY KEY", "(0), (-1), (-9223372036854775808), (9223372036854775807), (5)"},
		{"id bigint unsigned PRIMARY KEY", "(18446744073709551615), (18446744073709551614), (18446744073709551613), (18446744073709551612)"},
		{"id int PRIMARY KEY", "(1), (2), (3), (4), (5), (6), (7)"},
		{"a int, b int, PRIMARY KEY (a, b)", "(1,1), (1,2), (1,3), (2,1)"},
		{"a int, b int, PRIMARY KEY (a DESC, b)", "(1,1), (1,2), (1,3), (2,1), (9,0)"},
		{"k enum('z','a') PRIMARY KEY", "('z'), ('a')"},
		{"a char(1), k enum('z','a'), PRIMARY KEY (a, k)", "('x','z'), ('x','a'), ('y','z'), ('y','a')"},
		{"k bit(9) PRIMARY KEY", "(0), (256), (7)"},
		{"k float PRIMARY KEY", "(8388609), (8388610), (0.1)"},
		{"k decimal(30,20) PRIMARY KEY", "(1.00000000000000000001), (1.00000000000000000002), (-1)"},
		{"k int UNIQUE", "(NULL), (NULL), (5)"},
		{"k int", "(7), (7), (8)"},
		{"k varchar(9) PRIMARY KEY", `('a'), ('B'), ('é'), (''), ('c '), ('\\'), ('😀')`},
		{"k char(9) PRIMARY KEY", `('a'), ('a\t'), ('a\n'), (''), ('\n'), ('b')`},
		{"k varchar(9) CHARSET latin1 COLLATE latin1_german2_ci PRIMARY KEY", "('ä'), ('af'), ('ad'), ('Z')"},
		{"k varchar(9) CHARSET utf16 NOT NULL UNIQUE", "('a'), ('B'), ('é')"},
		{"k varchar(9) CHARSET cp1251 PRIMARY KEY", "(x'98'), (x'9861'), ('a'), (x'6198'), ('B'), ('я'), ('!')"},
		{"k varchar(9) CHARSET sjis PRIMARY KEY", "(x'8740'), (x'815F'), (x'5C'), ('a'), (x'955C'), (x'955D')"},
		{"k varchar(9) COLLATE utf8mb4_bin PRIMARY KEY", "(x'EDA080'), ('a'), ('😀'), ('😁')"},
		{"k varchar(9) CHARSET ucs2 PRIMARY KEY", "(x'D800'), (x'D801'), ('a'), (x'FFFD')"},
		{"k text, PRIMARY KEY (k(2))", "('abc'), ('acb'), ('b')"},
		{"k binary(4) PRIMARY KEY", "(x'0A000000'), (x'0A000001'), (x'FF'), (x'')"},
		{"k datetime(6) PRIMARY KEY", "('0000-00-00'), ('2020-00-00'), ('2020-02-31'), ('2020-03-01'), ('2020-03-01 00:00:00.000001')"},
		{"k timestamp PRIMARY KEY", "('0000-00-00'), ('2020-01-01'), ('2021-01-01')"},
	} {
		p.both(t, fmt.Sprintf("CREATE TABLE k%d (%s)", i, table[0]))
		p.from.Exec(t, fmt.Sprintf("INSERT INTO k%d VALUES %s", i, table[1]))
	}
	for _, size := range []string{"1", "2"} {
		harness.Run(t, p.task("extractor.chunk_rows = "+size, "extractor.parallel_size = 3", "sinker.replace = false").CopyRows()).Want(0)
		p.wantSameRows(t)
		for _, table := range mysqlTables(t, p.to) {
			p.to.Exec(t, "DELETE FROM "+table)
		}
	}
}

func TestMySQLLargeRows(t *testing.T) {
	p := sharedMySQLPair(t)
	p.both(t, "CREATE TABLE big (b longblob)")
	// The first row fills a packet exactly, so an empty one follows it.
	p.from.Exec(t, "INSERT INTO big VALUES (REPEAT('x', 16777215 - 4)), (REPEAT('y', 17000000)), ('z')")
	harness.Run(t, p.task("limits.row_mb = 1").CopyRows()).Want(1, "big", "limit")
	harness.Run(t, p.task().CopyRows()).Want(0)
	p.wantSameRows(t)
}

func TestMySQLStopsRatherThanChangeAValue(t *testing.T) {
	p := sharedMySQLPair(t)
	for i, c := range [][4]string{
		// source type, target type, a good value, the bad one
		{"varchar(9)", "varchar(3)", "'abc'", "'abcd'"},
		{"text", "tinytext", "'a'", "CONCAT('a', REPEAT(' ', 300))"},
		{"varchar(9)", "char(9)", "'a'", "'a '"},
		{"varchar(9)", "varchar(9) CHARSET latin1", "'é'", "'😀'"},
		{"varchar(9) CHARSET cp932", "varchar(9)", "'a'", "x'8790'"},
		{"int", "tinyint", "1", "300"},
		{"int", "int NOT NULL", "1", "NULL"},
		{"int", "year", "2001", "5"},
		{"decimal(5,2)", "decimal(5,1)", "1.5", "1.25"},
		{"double", "float", "0.5", "0.123456789012"},
		{"datetime(3)", "datetime", "'2020-01-01'", "'2020-01-01 00:00:00.4'"},
		{"varchar(9)", "enum('a','b')", "'a'", "'2'"},
		{"varchar(9)", "json", "'1'", "'{'"},
	} {
		table := fmt.Sprintf("t%d", i)
		p.from.Exec(t, "CREATE TABLE "+table+" (id int PRIMARY KEY, amount "+c[0]+")",
			"INSERT INTO "+table+" SELECT n, "+c[2]+" FROM "+mysqlCount(40), "UPDATE "+table+" SET amount = "+c[3]+" WHERE id = 23")
		p.to.Exec(t, "CREATE TABLE "+table+" (id int PRIMARY KEY, amount "+c[1]+")")
		t.Run(c[0]+" into "+c[1], func(t *testing.T) {
			harness.Run(t, p.tableTask(table).CopyRows()).Want(1, "id=23", "amount")
			if n := p.to.Value(t, "SELECT COUNT(*) FROM "+table); n != "0" {
				t.Errorf("%s rows of a failed batch remain", n)
			}
		})
	}
}

func TestMySQLReplaceNeverMergesKeys(t *testing.T) {
	p := sharedMySQLPair(t)
	p.both(t, "CREATE TABLE t (id int PRIMARY KEY, u varchar(9) UNIQUE, v int)")
	p.from.Exec(t, "INSERT INTO t SELECT n, CONCAT('u', n), n FROM "+mysqlCount(300))
	p.to.Exec(t, "INSERT INTO t SELECT n, CONCAT('u', n + 1), 0 FROM "+mysqlCount(200), "INSERT INTO t VALUES (999, 'u300', 0)")
	harness.Run(t, p.task("sinker.replace = false").CopyRows()).Want(1)
	harness.Run(t, p.task().CopyRows()).Want(0)
	p.wantSameRows(t)

	p.from.Exec(t, "CREATE TABLE k (k varchar(9) COLLATE utf8mb4_bin PRIMARY KEY)", "INSERT INTO k SELECT n FROM "+mysqlCount(20),
		"INSERT INTO k VALUES ('k'), ('K')")
	p.to.Exec(t, "CREATE TABLE k (k varchar(9) PRIMARY KEY)")
	harness.Run(t, p.tableTask("k").CopyRows()).Want(1, "k=k", "Duplicate")
	p.to.Exec(t, "INSERT INTO k VALUES ('1')")
	harness.Run(t, p.tableTask("k").CopyRows()).Want(1, "k=k", "not merged")
}
