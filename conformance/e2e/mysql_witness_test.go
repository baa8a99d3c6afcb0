package e2e_test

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

// mysqlLax lets a test store what old applications have stored.
const mysqlLax = "SET NAMES utf8mb4, sql_mode = 'NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES', time_zone = '+00:00'"

// mysqlPair is a source database and an empty one of the same name on the target.
type mysqlPair struct{ from, to *servers.Database }

func newMySQLPair(t *testing.T, source, target *servers.Server) mysqlPair {
	t.Helper()
	from := source.NewDatabase(t)
	p := mysqlPair{from: from, to: target.CreateDatabase(t, from.Name)}
	p.both(t, mysqlLax)
	return p
}

func sharedMySQLPair(t *testing.T) mysqlPair {
	t.Helper()
	source, target := servers.Pair(t, servers.MySQL)
	return newMySQLPair(t, source, target)
}

func (p mysqlPair) both(t *testing.T, scripts ...string) {
	t.Helper()
	p.from.Exec(t, scripts...)
	p.to.Exec(t, scripts...)
}

func (p mysqlPair) task(settings ...string) harness.Task {
	return p.taskFrom(p.from.URL(), settings...)
}

func (p mysqlPair) taskFrom(url string, settings ...string) harness.Task {
	return harness.Between(url, p.to.URL(), fmt.Sprintf("filter.do_dbs = %q", p.from.Name)).With(settings...)
}

func (p mysqlPair) tableTask(table string, settings ...string) harness.Task {
	return harness.Between(p.from.URL(), p.to.URL(), fmt.Sprintf("filter.do_tbs = %q", p.from.Name+"."+table)).With(settings...)
}

func mysqlTables(t *testing.T, db *servers.Database) []string {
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

func (p mysqlPair) wantSameRows(t *testing.T) {
	t.Helper()
	total := 0
	for _, table := range mysqlTables(t, p.from) {
		want := mysqlStored(t, p.from, table)
		total += len(want)
		if diff := cmp.Diff(want, mysqlStored(t, p.to, table)); diff != "" {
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
	for _, table := range mysqlTables(t, db) {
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

func (p mysqlPair) wantSameStructure(t *testing.T) {
	t.Helper()
	if diff := cmp.Diff(mysqlDump(t, p.from), mysqlDump(t, p.to)); diff != "" {
		t.Errorf("definitions (-source +target):\n%s", diff)
	}
}

// mysqlAccount makes an account that lasts as long as the test.
func mysqlAccount(t *testing.T, server *servers.Server, password string, grants ...string) *servers.Server {
	t.Helper()
	user := servers.UniqueName()
	server.Exec(t, "CREATE USER "+user+" IDENTIFIED BY '"+password+"'")
	admin := server.Connect(t, "")
	t.Cleanup(func() { admin.Rows(t, "DROP USER "+user) })
	for _, grant := range grants {
		server.Exec(t, "GRANT "+grant+" TO "+user)
	}
	return server.As(user, password)
}

// mysqlCount selects the numbers 1 to n as the column n.
func mysqlCount(n int) string {
	const digits = "(SELECT 0 d UNION SELECT 1 UNION SELECT 2 UNION SELECT 3 UNION SELECT 4 UNION " +
		"SELECT 5 UNION SELECT 6 UNION SELECT 7 UNION SELECT 8 UNION SELECT 9)"
	return fmt.Sprintf("(SELECT * FROM (SELECT 1 + a.d + 10*b.d + 100*c.d + 1000*e.d n FROM %[1]s a, %[1]s b, %[1]s c, %[1]s e) x "+
		"WHERE n <= %[2]d) numbers", digits, n)
}
