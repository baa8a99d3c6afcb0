package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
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

const (
	ours = "caisson"
	// sandboxCost is the most that a run may take over the same with --in-process.
	sandboxCost = 1.25
)

// both returns our runner for a task, and its twin with no sandbox.
func (t *track) both(base runner, name, task string) []runner {
	native := base.as(name+" --in-process", t.caisson(task, "--in-process")).beatenBy(sandboxCost)
	native.of = name
	return []runner{base.as(name, t.caisson(task)), native}
}

// rowPipe is the engine's own client, twice, copying the table sbtest.
func (t *track) rowPipe(base runner) runner {
	if t.source.Flavour.IsPostgres() {
		return base.as("binary COPY piped to COPY", t.pipe(
			[]string{"psql", "-X", "-d", database, "-c", "COPY sbtest TO STDOUT (FORMAT binary)"},
			[]string{"psql", "-X", "-d", database, "-c", "COPY sbtest FROM STDIN (FORMAT binary)"}))
	}
	return base.as("mysql piped to LOAD DATA", t.pipe(
		[]string{"mysql", "--batch", "--quick", "--skip-column-names", "-e", "SELECT * FROM sbtest", database},
		[]string{"mysql", "--local-infile", "-e", "LOAD DATA LOCAL INFILE '/dev/stdin' INTO TABLE sbtest", database}))
}

func copyRows(t *track) ([]runner, error) {
	base, err := t.sysbench()
	runners := t.both(base, ours, t.task().CopyRows())
	if t.source.Flavour.IsPostgres() {
		return append(runners, t.rowPipe(base).beatenBy(1)), err
	}
	return append(runners, t.rowPipe(base).beatenBy(0.9), base.as("mydumper, then myloader", t.mydumper).beatenBy(0.9)), errors.Join(err, need("mydumper", "mydumper"))
}

// copyAfar is the copy over TLS, and over a distance.
func copyAfar(t *track) ([]runner, error) {
	base, err := t.sysbench()
	far, farErr := t.farTask()
	return []runner{
		base.as(ours, t.caisson(t.task().CopyRows())),
		base.as("over TLS", t.caisson(strings.ReplaceAll(t.task().CopyRows(), `"disable"`, `"require"`))).costs(1.3, ours),
		base.as("over 20 ms of round trip", t.caisson(far.CopyRows())).costs(2, ours),
	}, errors.Join(err, farErr)
}

func copyThroughLua(t *track) ([]runner, error) {
	base, err := t.sysbench()
	if err == nil {
		err = os.WriteFile(filepath.Join(t.dir, "one.lua"), []byte("after.k = after.k + 1"), 0o600)
	}
	scripted := base
	if err == nil {
		scripted.after, err = t.agreeOn("SELECT count(*), sum(k + 1) FROM sbtest", "SELECT count(*), sum(k) FROM sbtest")
	}
	return append(t.both(scripted, ours, t.task(`processor.lua_code_file = "one.lua"`).CopyRows()), base.as("without the script", t.caisson(t.task().CopyRows())).beatenBy(1.5)), err
}

// copyWhole makes the table and its index too, in an empty database.
func copyWhole(t *track) ([]runner, error) {
	base, err := t.sysbench()
	err = errors.Join(err, t.source.exec("CREATE INDEX k_1 ON sbtest (k)"), need("pgcopydb", "pgcopydb"))
	rows, indexes := base.after, t.targetGives("SELECT count(*) FROM pg_indexes WHERE tablename = 'sbtest'", [][]string{{"2"}})
	base.before = func() error {
		return t.target.exec("DROP TABLE sbtest", "DROP SCHEMA IF EXISTS apecloud_metadata CASCADE")
	}
	base.after = func() error { return errors.Join(rows(), indexes()) }
	return append(t.both(base, ours, t.task("sinker.create_structures = true").CopyRows()),
		base.as("pg_dump piped to psql", t.pipe([]string{"pg_dump", database}, []string{"psql", "-X", "-q", "-v", "ON_ERROR_STOP=1", "-d", database})).beatenBy(1),
		base.as("pgcopydb", t.pgcopydb).beatenBy(1)), err
}

func copyOneRow(t *track) ([]runner, error) {
	t.rows = 1
	base, err := t.sysbench()
	base.within = 0.6
	return []runner{base.as(ours, t.caisson(t.task().CopyRows()))}, err
}

// copyTenfold has a tenth of the rows on servers of their own as its peer.
func copyTenfold(t *track) (_ []runner, err error) {
	if t.beside, err = newTrack(t.source.Flavour, t.rows); err != nil {
		return nil, err
	}
	t.rows *= 10
	large, err := t.sysbench()
	small, smallErr := t.beside.sysbench()
	large.slow = true
	return []runner{
		small.as(ours, t.beside.caisson(t.beside.task().CopyRows())), large.as("ten times the rows", t.caisson(t.task().CopyRows())).costs(11, ours),
	}, errors.Join(err, smallErr)
}
