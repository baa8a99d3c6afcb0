package mysql_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
	"github.com/caisson-dts/caisson/conformance/internal/rig"
	"github.com/caisson-dts/caisson/conformance/internal/servers"
)

func TestMySQLSpellingsAreNoDifference(t *testing.T) {
	p := rig.NewMySQLPair(t, servers.Source(t, servers.MySQL80), servers.Target(t, servers.MySQL))
	p.From.Exec(t, "SET NAMES latin1", "CREATE TABLE t (id int(11) AUTO_INCREMENT PRIMARY KEY, a varchar(5) CHARSET utf8, b varchar(5), p int, "+
		"KEY x (a), KEY y (b), CONSTRAINT c CHECK (b <> 'x'), CONSTRAINT f FOREIGN KEY (p) REFERENCES t (id) ON DELETE RESTRICT) AUTO_INCREMENT=50")
	p.To.Exec(t, "CREATE TABLE t (id int AUTO_INCREMENT PRIMARY KEY, gone int, a varchar(5) CHARSET utf8mb3, b varchar(5) COLLATE utf8mb4_0900_ai_ci, p int, "+
		"KEY y (b), KEY x (a), CONSTRAINT c CHECK (b != 'x'), CONSTRAINT f FOREIGN KEY (p) REFERENCES t (id))", "ALTER TABLE t DROP gone")
	harness.Run(t, p.Task().CheckStructure()).Want(0)
}

func TestMySQLCheckFindsAndRepairs(t *testing.T) {
	const two = "(a int, b int"
	// Each case is a source table, a target table, and the key that reports them. @ is the table's name.
	cases := [][3]string{
		{two + ", CONSTRAINT @ CHECK (a > 0))", two + ", CONSTRAINT @ CHECK (a > -1))", "constraint.@.@"},
		{two + ", s text, CONSTRAINT @ CHECK (s <> 'A'))", two + ", s text, CONSTRAINT @ CHECK (s <> 'a'))", "constraint.@.@"},
		{two + ", CONSTRAINT @ CHECK (a > 0))", two + ", CONSTRAINT @ CHECK (a > 0) NOT ENFORCED)", "constraint.@.@"},
		{two + ", g int AS (a + 1))", two + ", g int AS (a + 2))", "table.@"},
		{two + ", g int AS (a + 1) STORED)", two + ", g int AS (a + 1))", "table.@"},
		{two + ", KEY k (a, b))", two + ", KEY k (b, a))", "index.@.k"},
		{two + ", KEY k (a DESC))", two + ", KEY k (a))", "index.@.k"},
		{two + ", s text, KEY k (s(3)))", two + ", s text, KEY k (s(4)))", "index.@.k"},
		{two + ", KEY k (a) INVISIBLE)", two + ", KEY k (a))", "index.@.k"},
		{two + ", KEY k (a) COMMENT 'x')", two + ", KEY k (a))", "index.@.k"},
		{two + ", UNIQUE KEY k (a))", two + ", KEY k (a))", "index.@.k"},
		{two + ", KEY k ((a + 1)))", two + ", KEY k ((a + 2)))", "index.@.k"},
		{two + ")", two + ", KEY k (a))", "index.@.k"},
		{two + ", KEY k (a), CONSTRAINT @ FOREIGN KEY (a) REFERENCES p (id) ON DELETE CASCADE)",
			two + ", KEY k (a), CONSTRAINT @ FOREIGN KEY (a) REFERENCES p (id))", "constraint.@.@"},
		{two + ", KEY k (a))", two + ", KEY k (a), CONSTRAINT @ FOREIGN KEY (a) REFERENCES p (id))", "constraint.@.@"},
		{two + ", s varchar(5) DEFAULT 'NULL')", two + ", s varchar(5) DEFAULT NULL)", "table.@"},
		{two + ", s varchar(5) DEFAULT '😀')", two + ", s varchar(5) DEFAULT '😁')", "table.@"},
		{two + ", s varbinary(5) DEFAULT x'0001')", two + ", s varbinary(5) DEFAULT x'0002')", "table.@"},
		{two + ", d datetime(3) DEFAULT CURRENT_TIMESTAMP(3))", two + ", d datetime)", "table.@"},
		{"(a int unsigned, b int)", two + ")", "table.@"},
		{two + ", s text COLLATE utf8mb4_bin)", two + ", s text)", "table.@"},
		{two + ", e enum('x','y'))", two + ", e enum('y','x'))", "table.@"},
		{"(a int NOT NULL DEFAULT 4 COMMENT 'it''s \\\\', b int)", "(a int DEFAULT 4 COMMENT 'it''s \\\\', b int)", "table.@"},
		{"(b int, n int, a int)", two + ")", "table.@"},
		{"(b smallint, a int, PRIMARY KEY (b, a))", two + ", PRIMARY KEY (a, b))", "table.@"},
		{two + ", mine int)", two + ", yours int)", "table.@"},
		{"(a int AUTO_INCREMENT PRIMARY KEY, b int)", two + ")", "table.@"},
		{two + ") COMMENT 'c' ROW_FORMAT=COMPACT CHARSET latin1", two + ") STATS_PERSISTENT=0 MAX_ROWS=9", "table.@"},
		{two + `, c int SECONDARY_ENGINE_ATTRIBUTE '{"a": 1}')`, two + `, c int) SECONDARY_ENGINE_ATTRIBUTE '{"a": 1}'`, "table.@"},
		{two + `, c int) SECONDARY_ENGINE_ATTRIBUTE '{"a": 1}'`, two + `, c int SECONDARY_ENGINE_ATTRIBUTE '{"a": 1}')`, "table.@"},
		{two + `, KEY k (a) SECONDARY_ENGINE_ATTRIBUTE '{"a": 1}')`, two + ", KEY k (a))", "index.@.k"},
		{two + ")", two + ") ENGINE=MyISAM", "table.@"},
		{two + ") PARTITION BY RANGE (a) (PARTITION p VALUES LESS THAN (5))", two + ") PARTITION BY RANGE (a) (PARTITION p VALUES LESS THAN (6))", "table.@"},
		{two + ")", two + ") PARTITION BY HASH (a) PARTITIONS 2", "table.@"},
	}
	p := rig.SharedMySQLPair(t)
	p.Both(t, "CREATE TABLE p (id int PRIMARY KEY)", "INSERT INTO p VALUES (1)")
	var want []string
	for i, c := range cases {
		name := fmt.Sprintf("t%02d", i)
		for side, db := range []*servers.Database{p.From, p.To} {
			db.Exec(t, strings.ReplaceAll("CREATE TABLE @ "+c[side]+"; INSERT INTO @ (a, b) VALUES (1, 2)", "@", name))
		}
		want = append(want, strings.ReplaceAll(strings.Replace(c[2], "@", p.From.Name+"."+name, 1), "@", name))
	}
	p.From.Exec(t, "CREATE TABLE carts (id int NOT NULL, PRIMARY KEY (id))")

	check := harness.Run(t, p.Task().CheckStructure()).Want(3)
	got := check.Keys("diff.log")
	slices.Sort(got)
	slices.Sort(want)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("keys of diff.log (-want +got):\n%s", diff)
	}
	const carts = "`carts` (`id` int NOT NULL, PRIMARY KEY (`id`))"
	repair := check.Log("sql.log")
	if miss := check.Log("miss.log"); !strings.Contains(miss, `"src_sql":"CREATE TABLE `+carts+`"`) ||
		!strings.Contains(repair, "CREATE TABLE IF NOT EXISTS `"+p.To.Name+"`."+carts+";\n") {
		t.Errorf("the missing table is not spelled as the contract has it:\n%s\n%s", miss, repair)
	}
	if strings.Contains(repair, "DROP ") || strings.Contains(repair, "smallint") {
		t.Errorf("sql.log may destroy data:\n%s", repair)
	}

	p.To.Server.Run(t, repair+check.Log("review.sql"), "mysql", "--default-character-set=latin1")
	harness.Run(t, p.Task().CheckStructure()).Want(0)
	p.WantSameStructure(t)
	for i := range cases {
		if row := p.To.Value(t, fmt.Sprintf("SELECT CONCAT(a, b) FROM t%02d", i)); row != "12" {
			t.Errorf("t%02d holds %s after the repair", i, row)
		}
	}
}

func TestMySQLCreatesTheDatabase(t *testing.T) {
	source, target := servers.Pair(t, servers.MySQL)
	from := source.NewDatabase(t, "COLLATE latin1_german2_ci")
	target.DropLater(t, from.Name)
	from.Exec(t, "CREATE TABLE t (s text)")
	harness.Run(t, harness.Between(from.URL(), target.URL(from.Name), fmt.Sprintf("filter.do_dbs = %q", from.Name)).CopyStructure()).Want(0)
	for _, show := range []string{"SHOW CREATE DATABASE " + from.Name, "SHOW CREATE TABLE t"} {
		if diff := cmp.Diff(from.Rows(t, show), target.Connect(t, from.Name).Rows(t, show)); diff != "" {
			t.Errorf("%s (-source +target):\n%s", show, diff)
		}
	}
}

func TestMySQLKeysKeepTheirOrder(t *testing.T) {
	t.Parallel()
	p := rig.SharedMySQLPair(t)
	p.From.Exec(t, "CREATE TABLE t (a int NOT NULL, b int NOT NULL, v int, UNIQUE KEY z (a), UNIQUE KEY b (b), KEY y (v), KEY c (v, a)); INSERT INTO t VALUES (1, 2, 0), (2, 1, 0)")
	harness.Run(t, p.Task("sinker.create_structures = true").CopyRows()).Want(0)
	p.Both(t, "INSERT INTO t VALUES (1, 1, 0) ON DUPLICATE KEY UPDATE v = 99")
	p.WantSameRows(t)
	rig.WantEqual(t, "the table", p.From.Rows(t, "SHOW CREATE TABLE t"), p.To.Rows(t, "SHOW CREATE TABLE t"))
}
