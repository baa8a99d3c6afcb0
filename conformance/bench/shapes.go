package main

import (
	"errors"
	"fmt"
	"strings"
)

// shapeCost is the most that a copy of another shape may take over its peer's.
const shapeCost = 1.5

// shape is a table sbtest, in SQL that both engines take but for the words in dialects.
type shape struct {
	name string
	// share is its part of the track's rows.
	share float64
	// columns are pairs of a definition and a value for row g. The last is a text.
	columns [][2]string
	key     string
}

var dialects = map[bool]*strings.Replacer{
	true:  strings.NewReplacer("TEXT(g)", "g::text", "STAMP", "timestamp", "LONGTEXT", "text", "UUID(g)", "md5(g::text)::uuid", "UUID", "uuid", "SECONDS(g)", "timestamp '2020-01-01' + g * interval '1 s'"),
	false: strings.NewReplacer("TEXT(g)", "g", "STAMP", "datetime", "UUID(g)", "bin_to_uuid(unhex(md5(g)))", "UUID", "char(36)", "SECONDS(g)", "'2020-01-01' + interval g second"),
}

var filler = [2]string{"c varchar(200)", "concat(md5(TEXT(g)), repeat('x', 120))"}

func mixedColumns() [][2]string {
	columns := [][2]string{{"id int", "g"}}
	kinds := [][2]string{{"int", "g * 7 % 100000"}, {"decimal(12,2)", "g * 0.25"}, {"STAMP", "SECONDS(g)"}, {"double precision", "g * 0.5"}, {"varchar(40)", "left(md5(TEXT(g)), 12)"}}
	for i := 1; i < 100; i++ {
		columns = append(columns, [2]string{fmt.Sprintf("c%d %s", i, kinds[i%5][0]), kinds[i%5][1]})
	}
	return columns
}

var shapes = []shape{
	{"100 columns", 0.1, mixedColumns(), "id"},
	{"large values", 0.0002, [][2]string{{"id int", "g"}, {"c LONGTEXT", "repeat(md5(TEXT(g)), 32768)"}}, "id"},
	{"uuid key", 0.5, [][2]string{{"id UUID", "UUID(g)"}, filler}, "id"},
	{"composite key", 0.5, [][2]string{{"a int", "g % 100"}, {"b varchar(20)", "concat('k', g)"}, filler}, "a, b"},
	{"skewed key", 0.5, [][2]string{{"id bigint", "CASE WHEN g % 1000 = 0 THEN g * 1000000000000 ELSE g END"}, filler}, "id"},
}

func (s shape) enter(t *track) ([]runner, error) {
	var definitions, values []string
	for _, c := range s.columns {
		definitions, values = append(definitions, c[0]), append(values, c[1])
	}
	postgres, rows := t.source.Flavour.IsPostgres(), int(s.share*float64(t.rows))
	create := dialects[postgres].Replace(fmt.Sprintf("CREATE TABLE sbtest (%s, PRIMARY KEY (%s))", strings.Join(definitions, ", "), s.key))
	list := dialects[postgres].Replace(strings.Join(values, ", "))
	fill := []string{fmt.Sprintf("INSERT INTO sbtest SELECT %s FROM generate_series(1, %d) g", list, rows), "VACUUM ANALYZE sbtest"}
	if !postgres {
		fill = []string{fmt.Sprint("SET cte_max_recursion_depth = ", rows),
			fmt.Sprintf("INSERT INTO sbtest WITH RECURSIVE s(g) AS (SELECT 1 UNION ALL SELECT g + 1 FROM s WHERE g < %d) SELECT %s FROM s", rows, list), "ANALYZE TABLE sbtest"}
	}
	if err := errors.Join(t.target.exec(create), t.source.exec(create), t.source.exec(fill...)); err != nil {
		return nil, err
	}
	last, _, _ := strings.Cut(definitions[len(definitions)-1], " ")
	same, err := t.agree(fmt.Sprintf("SELECT count(*), sum(length(%s)), max(md5(%[1]s)) FROM sbtest", last))
	base := runner{before: func() error { return t.target.exec("TRUNCATE sbtest") }, after: same}
	return []runner{base.as(ours, t.caisson(t.task().CopyRows())), t.rowPipe(base).beatenBy(shapeCost)}, err
}

// copyTinyTables has three rows in each of many tables.
func copyTinyTables(t *track) ([]runner, error) {
	if err := t.makeTables(manyTables); err != nil {
		return nil, err
	}
	each := func(s side, sql string) (err error) {
		for i := 0; i < manyTables && err == nil; i++ {
			err = s.exec(fmt.Sprintf(sql, i))
		}
		return err
	}
	base := runner{before: func() error { return each(t.target, "DELETE FROM t%d") }, after: func() (err error) {
		for i := 0; i < manyTables && err == nil; i++ {
			err = t.targetGives(fmt.Sprintf("SELECT count(*), sum(k) FROM t%d", i), [][]string{{"3", fmt.Sprint(i + 5)}})()
		}
		return err
	}}
	peer := base.as("mysqldump piped to mysql", t.pipe([]string{"mysqldump", "--no-create-info", "--single-transaction", "--skip-triggers", "--set-gtid-purged=OFF", database}, []string{"mysql", database}))
	if t.source.Flavour.IsPostgres() {
		peer = base.as("pg_dump -a piped to psql", t.pipe([]string{"pg_dump", "-a", database}, []string{"psql", "-X", "-q", "-v", "ON_ERROR_STOP=1", "-d", database}))
	}
	return []runner{base.as(ours, t.caisson(t.task().CopyRows())), peer.beatenBy(shapeCost)}, each(t.source, "INSERT INTO t%d VALUES (1, %[1]d, 'a', 'b'), (2, 2, 'c', 'd'), (3, 3, 'e', NULL)")
}
