package rig

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
	"github.com/caisson-dts/caisson/conformance/internal/servers"
)

// MySQLAndMariaDB are the two dialects.
var MySQLAndMariaDB = []servers.Flavour{servers.MySQL, servers.MariaDB}

// MySQLLax lets a test store what old applications have stored.
const MySQLLax = "SET NAMES utf8mb4, sql_mode = 'NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES', time_zone = '+00:00'"

// MySQLPair is a source database and an empty one of the same name on the target.
type MySQLPair struct{ From, To *servers.Database }

// NewMySQLPair makes a database of one name on each server.
func NewMySQLPair(t *testing.T, source, target *servers.Server) MySQLPair {
	t.Helper()
	from := source.NewDatabase(t)
	p := MySQLPair{From: from, To: target.CreateDatabase(t, from.Name)}
	p.Both(t, MySQLLax)
	return p
}

// SharedMySQLPair is a pair on the shared servers.
func SharedMySQLPair(t *testing.T) MySQLPair {
	t.Helper()
	source, target := servers.Pair(t, servers.MySQL)
	return NewMySQLPair(t, source, target)
}

// Engine is the pair as tests of either engine take it.
func (p MySQLPair) Engine() EnginePair { return EnginePair{p.From, p.To, p.Task(), p.From.Name} }

// Both runs SQL on each side.
func (p MySQLPair) Both(t *testing.T, scripts ...string) {
	t.Helper()
	p.From.Exec(t, scripts...)
	p.To.Exec(t, scripts...)
}

// Task takes the whole database.
func (p MySQLPair) Task(settings ...string) harness.Task {
	return p.TaskFrom(p.From.URL(), settings...)
}

// TaskFrom reaches the source by another URL.
func (p MySQLPair) TaskFrom(url string, settings ...string) harness.Task {
	return harness.Between(url, p.To.URL(), fmt.Sprintf("filter.do_dbs = %q", p.From.Name)).With(settings...)
}

// TableTask takes one table.
func (p MySQLPair) TableTask(table string, settings ...string) harness.Task {
	return harness.Between(p.From.URL(), p.To.URL(), fmt.Sprintf("filter.do_tbs = %q", p.From.Name+"."+table)).With(settings...)
}

// MySQLTables lists a database's tables.
func MySQLTables(t *testing.T, db *servers.Database) []string {
	t.Helper()
	return db.Column(t, "SHOW FULL TABLES WHERE Table_type = 'BASE TABLE'")
}

// mysqlStored returns a table's rows as the bytes of each value, with every digit of a float.
func mysqlStored(t *testing.T, db *servers.Database, table string) []string {
	t.Helper()
	var values []string
	for _, column := range db.Rows(t, "SHOW COLUMNS FROM "+db.Server.Quote(table)) {
		name := db.Server.Quote(column[0])
		switch kind := column[1]; {
		case strings.HasPrefix(kind, "float"), strings.HasPrefix(kind, "double"):
			values = append(values, "CONCAT("+name+" * 1e0)")
		case strings.HasPrefix(kind, "enum"):
			values = append(values, name+" + 0")
		case strings.HasPrefix(kind, "long"):
			values = append(values, "SHA2("+name+", 256)")
		case kind == "json":
			values = append(values, name)
		default:
			values = append(values, "HEX(CAST("+name+" AS BINARY))")
		}
	}
	var rows []string
	for _, row := range db.Rows(t, "SELECT "+strings.Join(values, ", ")+" FROM "+db.Server.Quote(table)) {
		rows = append(rows, strings.Join(row, " | "))
	}
	slices.Sort(rows)
	return rows
}

// WantSameRows compares what every table stores.
func (p MySQLPair) WantSameRows(t *testing.T) {
	t.Helper()
	total := 0
	for _, table := range MySQLTables(t, p.From) {
		want := mysqlStored(t, p.From, table)
		total += len(want)
		if diff := cmp.Diff(want, mysqlStored(t, p.To, table)); diff != "" {
			t.Errorf("rows of %s (-source +target):\n%s", table, diff)
		}
	}
	if total == 0 {
		t.Fatal("the source has no rows")
	}
}

var mysqlTableCollation = regexp.MustCompile(`DEFAULT CHARSET=(\w+) COLLATE=(\w+)`)

// mysqlDump returns the lines of each SHOW CREATE TABLE, with the keys sorted, and without a
// column's collation where it is the table's.
func mysqlDump(t *testing.T, db *servers.Database) []string {
	t.Helper()
	var dump []string
	for _, table := range MySQLTables(t, db) {
		text := db.Rows(t, "SHOW CREATE TABLE "+db.Server.Quote(table))[0][1]
		if m := mysqlTableCollation.FindStringSubmatch(text); m != nil {
			text = strings.ReplaceAll(text, " CHARACTER SET "+m[1]+" COLLATE "+m[2], "")
			text = strings.ReplaceAll(text, " COLLATE "+m[2], "")
		}
		var keys []string
		for line := range strings.SplitSeq(text, "\n") {
			if line = strings.TrimSuffix(line, ","); strings.HasPrefix(line, "  ") && !strings.HasPrefix(line, "  `") {
				keys = append(keys, line)
			} else {
				dump = append(dump, line)
			}
		}
		slices.Sort(keys)
		dump = append(dump, keys...)
	}
	return dump
}

// WantSameStructure compares the two dumps.
func (p MySQLPair) WantSameStructure(t *testing.T) {
	t.Helper()
	if diff := cmp.Diff(mysqlDump(t, p.From), mysqlDump(t, p.To)); diff != "" {
		t.Errorf("definitions (-source +target):\n%s", diff)
	}
}

// MySQLCount selects the numbers 1 to n as the column n.
func MySQLCount(n int) string {
	const digits = "(SELECT 0 d UNION SELECT 1 UNION SELECT 2 UNION SELECT 3 UNION SELECT 4 UNION " +
		"SELECT 5 UNION SELECT 6 UNION SELECT 7 UNION SELECT 8 UNION SELECT 9)"
	return fmt.Sprintf("(SELECT * FROM (SELECT 1 + a.d + 10*b.d + 100*c.d + 1000*e.d n FROM %[1]s a, %[1]s b, %[1]s c, %[1]s e) x "+
		"WHERE n <= %[2]d) numbers", digits, n)
}
