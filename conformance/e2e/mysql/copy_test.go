package mysql_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
	"github.com/caisson-dts/caisson/conformance/internal/rig"
	"github.com/caisson-dts/caisson/conformance/internal/servers"
)

func mysqlOwnSchema(flavour servers.Flavour) []string {
	if flavour == servers.MariaDB {
		return []string{
			"CREATE TABLE own (u uuid, ip inet6, t text COMPRESSED, n int CHECK (n > 0), long_one text, UNIQUE KEY (long_one), KEY by_n (n) IGNORED)",
			"INSERT INTO own SELECT uuid(), '::1', 'text', n, n FROM " + rig.MySQLCount(20),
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
		own = append(own, "CREATE TABLE vectors (v vector(2))", "INSERT INTO vectors SELECT STRING_TO_VECTOR('[1.5, 2]') FROM "+rig.MySQLCount(20))
	}
	return own
}

func TestMySQLCopyIsExact(t *testing.T) {
	for _, flavour := range []servers.Flavour{servers.MySQL, servers.MySQL80, servers.MySQL9, servers.MariaDB} {
		t.Run(string(flavour), func(t *testing.T) {
			// One server is enough, and shows that routing reaches into definitions.
			server := servers.Source(t, flavour)
			p := rig.MySQLPair{From: server.NewDatabase(t), To: server.NewDatabase(t)}
			p.Both(t, rig.MySQLLax)
			p.From.Exec(t, append(mysqlOwnSchema(flavour), rig.MySQLSchema...)...)
			rig.FillMySQLValues(t, p.From)
			task := p.Task(fmt.Sprintf("router.db_map = '%s:%s'", p.From.Name, p.To.Name))
			harness.Run(t, task.CopyStructure()).Want(0)
			p.WantSameStructure(t)
			harness.Run(t, task.CheckStructure()).Want(0)
			harness.Run(t, task.CopyRows()).Want(0)
			p.WantSameRows(t)
			harness.Run(t, task.CheckStructure()).Want(0)
			p.Both(t, "INSERT INTO defaults (id, d, d2) VALUES (100, NULL, '2020-01-01')")
			if flavour != servers.MariaDB {
				p.Both(t, "INSERT INTO faces (id) VALUES (2)")
			}
			p.WantSameRows(t)
		})
	}
}

func TestMySQLServerDefaultsChangeNothing(t *testing.T) {
	hostile := servers.Dedicated(t, servers.MySQL, "default-time-zone=-05:00", "local-infile=OFF", "max-allowed-packet=65536",
		"sql-mode=NO_BACKSLASH_ESCAPES,ANSI,TRADITIONAL,PAD_CHAR_TO_FULL_LENGTH", "autocommit=OFF", "explicit-defaults-for-timestamp=OFF",
		"sql-generate-invisible-primary-key=ON", "transaction-isolation=READ-UNCOMMITTED", "default-storage-engine=MyISAM")
	there := rig.NewMySQLPair(t, servers.Source(t, servers.MySQL), hostile)
	back := rig.MySQLPair{From: there.To, To: servers.Target(t, servers.MySQL).CreateDatabase(t, there.From.Name)}
	there.To.Exec(t, "SET autocommit = 1")
	back.To.Exec(t, rig.MySQLLax)
	hostile.Exec(t, "SET GLOBAL sql_select_limit = 1, GLOBAL sql_safe_updates = ON, GLOBAL max_join_size = 1, GLOBAL max_execution_time = 1")
	t.Cleanup(func() { there.To.Rows(t, "SET GLOBAL max_execution_time = 0") })

	rig.FillMySQLValues(t, there.From)
	var columns, values []string
	for i := range 100 {
		columns, values = append(columns, fmt.Sprintf("c%d int", i)), append(values, fmt.Sprintf("n * %d", i))
	}
	there.From.Exec(t, "CREATE TABLE wide ("+strings.Join(columns, ", ")+", at timestamp NOT NULL)",
		"INSERT INTO wide SELECT "+strings.Join(values, ", ")+", '2021-11-07 06:30:00' FROM "+rig.MySQLCount(1000))
	for _, p := range []rig.MySQLPair{there, back} {
		harness.Run(t, p.Task().CopyStructure()).Want(0)
		harness.Run(t, p.Task().CopyRows()).Want(0)
		p.WantSameStructure(t)
		p.WantSameRows(t)
	}

	there.Both(t, "CREATE TABLE big (id int PRIMARY KEY, b longblob) ENGINE=InnoDB")
	there.From.Exec(t, "INSERT INTO big VALUES (4, REPEAT('x', 100000))")
	harness.Run(t, there.TableTask("big").CopyRows()).Want(1, "id=4", "max_allowed_packet")
	there.To.Exec(t, "SET GLOBAL local_infile = ON")
	for range 2 { // the second run replaces the row
		harness.Run(t, there.TableTask("big").CopyRows()).Want(0)
		there.WantSameRows(t)
	}
}

func TestMySQLChunksHoldEachRowOnce(t *testing.T) {
	for _, flavour := range []servers.Flavour{servers.MySQL, servers.MariaDB} {
		t.Run(string(flavour), func(t *testing.T) {
			source, target := servers.Pair(t, flavour)
			copyMySQLKeys(t, rig.NewMySQLPair(t, source, target))
		})
	}
}

func copyMySQLKeys(t *testing.T, p rig.MySQLPair) {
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
		p.Both(t, fmt.Sprintf("CREATE TABLE k%d (%s)", i, table[0]))
		p.From.Exec(t, fmt.Sprintf("INSERT INTO k%d VALUES %s", i, table[1]))
	}
	for _, size := range []string{"1", "2"} {
		harness.Run(t, p.Task("extractor.chunk_rows = "+size, "extractor.parallel_size = 3", "sinker.replace = false").CopyRows()).Want(0)
		p.WantSameRows(t)
		for _, table := range rig.MySQLTables(t, p.To) {
			p.To.Exec(t, "DELETE FROM "+table)
		}
	}
}

func TestMySQLLargeRows(t *testing.T) {
	p := rig.SharedMySQLPair(t)
	p.Both(t, "CREATE TABLE big (b longblob)")
	// The first row fills a packet exactly, so an empty one follows it.
	p.From.Exec(t, "INSERT INTO big VALUES (REPEAT('x', 16777215 - 4)), (REPEAT('y', 17000000)), ('z')")
	harness.Run(t, p.Task("limits.row_mb = 1").CopyRows()).Want(1, "big", "limit")
	harness.Run(t, p.Task().CopyRows()).Want(0)
	p.WantSameRows(t)
}

func TestMySQLStopsRatherThanChangeAValue(t *testing.T) {
	p := rig.SharedMySQLPair(t)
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
		p.From.Exec(t, "CREATE TABLE "+table+" (id int PRIMARY KEY, amount "+c[0]+")",
			"INSERT INTO "+table+" SELECT n, "+c[2]+" FROM "+rig.MySQLCount(40), "UPDATE "+table+" SET amount = "+c[3]+" WHERE id = 23")
		p.To.Exec(t, "CREATE TABLE "+table+" (id int PRIMARY KEY, amount "+c[1]+")")
		t.Run(c[0]+" into "+c[1], func(t *testing.T) {
			harness.Run(t, p.TableTask(table).CopyRows()).Want(1, "id=23", "amount")
			if n := p.To.Value(t, "SELECT COUNT(*) FROM "+table); n != "0" {
				t.Errorf("%s rows of a failed batch remain", n)
			}
		})
	}
}

func TestMySQLReplaceNeverMergesKeys(t *testing.T) {
	p := rig.SharedMySQLPair(t)
	p.Both(t, "CREATE TABLE t (id int PRIMARY KEY, u varchar(9) UNIQUE, v int)")
	p.From.Exec(t, "INSERT INTO t SELECT n, CONCAT('u', n), n FROM "+rig.MySQLCount(300))
	p.To.Exec(t, "INSERT INTO t SELECT n, CONCAT('u', n + 1), 0 FROM "+rig.MySQLCount(200), "INSERT INTO t VALUES (999, 'u300', 0)")
	harness.Run(t, p.Task("sinker.replace = false").CopyRows()).Want(1)
	harness.Run(t, p.Task().CopyRows()).Want(0)
	p.WantSameRows(t)

	p.From.Exec(t, "CREATE TABLE k (k varchar(9) COLLATE utf8mb4_bin PRIMARY KEY)", "INSERT INTO k SELECT n FROM "+rig.MySQLCount(20),
		"INSERT INTO k VALUES ('k'), ('K')")
	p.To.Exec(t, "CREATE TABLE k (k varchar(9) PRIMARY KEY)")
	harness.Run(t, p.TableTask("k").CopyRows()).Want(1, "k=k", "Duplicate")
	p.To.Exec(t, "INSERT INTO k VALUES ('1')")
	harness.Run(t, p.TableTask("k").CopyRows()).Want(1, "k=k", "not merged")
}
