package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// The table is sysbench's: two integers and two strings of random digits, about 190 bytes a row.
const sysbenchTable = "CREATE TABLE sbtest (id int NOT NULL PRIMARY KEY, k int NOT NULL, c char(120) NOT NULL, pad char(60) NOT NULL)"

// sysbench fills the source. It returns a runner that empties the target before, and compares it after.
func (t *track) sysbench() (runner, error) {
	fill := []string{fmt.Sprintf(`INSERT INTO sbtest SELECT g, (random() * %d)::int,
		left(concat(random(), random(), random(), random(), random(), random(), random()), 119), left(concat(random(), random(), random(), random()), 59)
		FROM generate_series(1, %[1]d) g`, t.rows), "VACUUM ANALYZE sbtest"}
	digest := "SELECT count(*), sum(hashtext(concat_ws(',', id, k, c, pad))::bigint) FROM sbtest"
	if !t.source.Flavour.IsPostgres() {
		fill = []string{fmt.Sprintf("SET cte_max_recursion_depth = %d", t.rows), fmt.Sprintf(`INSERT INTO sbtest
			WITH RECURSIVE s(g) AS (SELECT 1 UNION ALL SELECT g + 1 FROM s WHERE g < %d) SELECT g, floor(rand() * %[1]d),
			left(concat(rand(), rand(), rand(), rand(), rand(), rand(), rand()), 119), left(concat(rand(), rand(), rand(), rand()), 59) FROM s`, t.rows),
			"ANALYZE TABLE sbtest"}
		digest = "SELECT count(*), sum(crc32(concat_ws(',', id, k, c, pad))) FROM sbtest"
	}
	if err := errors.Join(t.target.exec(sysbenchTable), t.source.exec(sysbenchTable), t.source.exec(fill...)); err != nil {
		return runner{}, err
	}
	same, err := t.agree(digest)
	return runner{before: func() error { return t.target.exec("TRUNCATE sbtest") }, after: same}, err
}

func (r runner) as(name string, run func() (usage, error)) runner {
	r.name, r.run = name, run
	return r
}

func copyPostgres(t *track) ([]runner, error) {
	base, err := t.sysbench()
	return []runner{
		base.as("caisson", t.caisson(t.task().CopyRows())),
		base.as("psql binary COPY piped to COPY", t.pipe(
			[]string{"psql", "-X", "-d", database, "-c", "COPY sbtest TO STDOUT (FORMAT binary)"},
			[]string{"psql", "-X", "-d", database, "-c", "COPY sbtest FROM STDIN (FORMAT binary)"})),
	}, err
}

func copyMySQL(t *track) ([]runner, error) {
	base, err := t.sysbench()
	return []runner{
		base.as("caisson", t.caisson(t.task().CopyRows())),
		base.as("mysql piped to LOAD DATA", t.pipe(
			[]string{"mysql", "--batch", "--quick", "--skip-column-names", "-e", "SELECT * FROM sbtest", database},
			[]string{"mysql", "--local-infile", "-e", "LOAD DATA LOCAL INFILE '/dev/stdin' INTO TABLE sbtest", database})),
	}, err
}

func copyThroughLua(t *track) ([]runner, error) {
	base, err := t.sysbench()
	if err == nil {
		err = os.WriteFile(filepath.Join(t.dir, "one.lua"), []byte("after.k = after.k + 1"), 0o600)
	}
	scripted := base.as("caisson with a one-column script", t.caisson(t.task(`processor.lua_code_file = "one.lua"`).CopyRows()))
	if err == nil {
		scripted.after, err = t.agreeOn("SELECT count(*), sum(k + 1) FROM sbtest", "SELECT count(*), sum(k) FROM sbtest")
	}
	return []runner{scripted, base.as("caisson without it", t.caisson(t.task().CopyRows()))}, err
}
