package rig

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/caisson-dts/caisson/conformance/internal/servers"
)

// MySQLValues gives each type its hardest values. Each becomes a table of its own.
var MySQLValues = [][]string{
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

// MySQLSchema has every attribute that both engines have.
var MySQLSchema = []string{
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

// FillMySQLValues stores each value often enough for a bulk load, and NULL.
func FillMySQLValues(t *testing.T, db *servers.Database) {
	t.Helper()
	for i, entry := range MySQLValues {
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

// mysqlPrograms makes one of each kind. @ is the database.
var mysqlPrograms = []string{
	"CREATE TABLE t (id int PRIMARY KEY, s varchar(40), d date NOT NULL DEFAULT '0000-00-00')",
	"CREATE FUNCTION f(n int) RETURNS varchar(20) CHARSET utf8mb4 DETERMINISTIC BEGIN\n-- it's $$\nRETURN CONCAT('it''s\\\\😀', n);\nEND",
	"CREATE VIEW z AS SELECT id, f(id) AS x, 'é' AS e FROM t",
	"CREATE SQL SECURITY INVOKER VIEW a AS SELECT x, e FROM z",
	"CREATE TRIGGER b BEFORE INSERT ON t FOR EACH ROW SET NEW.s = CONCAT(NEW.s, 'b')",
	"CREATE TRIGGER c BEFORE INSERT ON t FOR EACH ROW PRECEDES b BEGIN SET NEW.s = CONCAT(NEW.s, 'c'); END",
	"SET sql_mode = 'ANSI_QUOTES,PIPES_AS_CONCAT,NO_BACKSLASH_ESCAPES', time_zone = '+02:00'",
	`CREATE PROCEDURE p(s text) INSERT INTO @."t" (id, s, d) SELECT COUNT(*), s || '\', '2020-01-01' FROM t WHERE t.id >= 0`,
	"CREATE EVENT e ON SCHEDULE EVERY 1 YEAR STARTS '2037-01-01' COMMENT 'it''s' DO DELETE FROM @.t",
	MySQLLax,
}

// MakePrograms gives the source views, triggers, routines and events.
func (p MySQLPair) MakePrograms(t *testing.T) {
	t.Helper()
	for _, sql := range mysqlPrograms {
		p.From.Exec(t, strings.ReplaceAll(sql, "@", p.From.Name))
	}
}
