package apply_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/caisson-dts/caisson/conformance/internal/rig"
	"github.com/caisson-dts/caisson/sdk"
)

// read returns a table's rows as inserts.
func (a applyTarget) read(t *testing.T, table string) (rows []sdk.Row) {
	t.Helper()
	shape, reader := a.shape(t, table), a.as(t, a.Server).sink
	defer func() { _ = reader.Close() }()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	_, err := reader.BeginSnapshot(t.Context(), sdk.SnapshotRequest{})
	check(err)
	selection := sdk.Selection{Table: shape.Table}
	plan, err := reader.PlanRead(t.Context(), sdk.PlanRequest{Selection: selection})
	check(err)
	cursor, err := reader.Read(t.Context(), sdk.ReadRequest{Selection: selection, Shape: *shape, Chunk: plan.Chunks[0]})
	check(err)
	var out sdk.BatchWriter
	out.Reset(0, 0)
	for done := false; !done; check(err) {
		done, err = cursor.Next(t.Context(), &out)
	}
	data, err := out.Finish()
	check(err)
	var batch sdk.Batch
	for check(batch.Reset(data)); batch.Next(); {
		rows = append(rows, sdk.Row{Shape: shape, Op: sdk.Insert, After: slices.Clone(batch.Row().After)})
	}
	return rows
}

// merged writes rows, and fails if the connector had to fall back on one statement for each.
func (a applyTarget) merged(t *testing.T, rows []sdk.Row) {
	t.Helper()
	*a.log = nil
	if got := a.write(t, sdk.WriteOptions{}, rows...); got.Unmatched > 0 || len(*a.log) > 0 {
		t.Errorf("%v: got %+v and the log %q", rows[0].Shape.Columns, got, *a.log)
	}
}

// restore blanks a table's columns but id, and brings them back by updates.
func (a applyTarget) restore(t *testing.T, table, witness string) {
	t.Helper()
	want, rows := a.lines(t, witness), a.read(t, table)
	var sets []string
	for _, c := range rows[0].Shape.Columns[1:] {
		sets = append(sets, a.Server.Quote(c.Name)+" = NULL")
	}
	a.Exec(t, "UPDATE "+table+" SET "+strings.Join(sets, ", "))
	for i := range rows {
		rows[i].Op, rows[i].Before = sdk.Update, rows[i].After
	}
	a.merged(t, rows)
	a.want(t, witness, want...)
}

func TestApplyMergesEveryType(t *testing.T) {
	eachTarget(t, func(t *testing.T, a applyTarget) {
		if a.postgres() {
			a.Exec(t, rig.Fixture(t, "postgres_types.sql"), "RESET search_path")
			for i, from := range a.Column(t, "SELECT oid::regclass FROM pg_class WHERE relnamespace = 'types'::regnamespace AND relkind = 'r' AND relnatts > 0") {
				table := fmt.Sprint("t", i)
				a.Exec(t, fmt.Sprintf("CREATE TABLE %s AS SELECT row_number() OVER () AS place, f.* FROM %s f, generate_series(1, 8); ALTER TABLE %[1]s ADD PRIMARY KEY (place)", table, from))
				a.restore(t, table, "SELECT * FROM "+table)
			}
			return
		}
		a.Exec(t, "SET sql_mode = 'ALLOW_INVALID_DATES'")
		for i, values := range rig.MySQLValues {
			table := fmt.Sprint("t", i)
			a.Exec(t, fmt.Sprintf("CREATE TABLE %s (id int PRIMARY KEY, v %s)", table, values[0]))
			for id, value := range slices.Repeat(append(values[1:len(values):len(values)], "NULL"), 4) {
				a.Exec(t, fmt.Sprintf("INSERT INTO %s VALUES (%d, %s)", table, id, value))
			}
			a.restore(t, table, "SELECT id, v, HEX(v) FROM "+table)
			if slices.Contains([]string{"json", "geometry", "blob", "text"}, strings.Fields(values[0])[0]) {
				continue
			}

			key := "k" + table
			a.Exec(t, fmt.Sprintf("CREATE TABLE %s (id int, v %s, n int, PRIMARY KEY (v, id)); INSERT INTO %[1]s SELECT id, v, 0 FROM %[3]s WHERE v IS NOT NULL",
				key, strings.TrimSuffix(values[0], " NULL"), table))
			var changes []sdk.Row
			for n, row := range a.read(t, key) {
				after := append(slices.Clone(row.After[:2]), imageOf("1")...)
				changes = append(changes, sdk.Row{Shape: row.Shape, Op: sdk.Update, Before: row.After, After: after})
				if n%2 == 0 {
					changes = append(changes, sdk.Row{Shape: row.Shape, Op: sdk.Delete, Before: after}, sdk.Row{Shape: row.Shape, Op: sdk.Insert, After: after})
				}
			}
			a.merged(t, changes)
			a.want(t, "SELECT id, HEX(v), n FROM "+key, a.lines(t, "SELECT id, HEX(v), 1 FROM "+table+" WHERE v IS NOT NULL")...)
		}
	})
}

func TestApplyMindsIdentitiesAndDeferrableKeys(t *testing.T) {
	db := rig.NewPGPair(t).To
	a := applyTarget{Database: db}.as(t, db.Server)
	a.Exec(t, `CREATE TABLE i (id int PRIMARY KEY, serial int GENERATED ALWAYS AS IDENTITY, n int); INSERT INTO i VALUES (1, DEFAULT, 0);
		CREATE TABLE d (id int PRIMARY KEY DEFERRABLE, s text); INSERT INTO d VALUES (1, 'a'), (2, 'b')`)
	i, d := a.shape(t, "i"), a.shape(t, "d")
	for _, n := range []int{1, 9} {
		a.merged(t, slices.Repeat([]sdk.Row{changeOf(i, "1 absent absent", fmt.Sprint("1 1 ", n))}, n))
		_, err := a.try(t, sdk.WriteOptions{}, slices.Repeat([]sdk.Row{changeOf(i, "1 absent absent", "1 2 0")}, n)...)
		wantCode(t, err, sdk.CodeData)
		a.want(t, "SELECT * FROM i", fmt.Sprint("1 1 ", n))
	}
	a.write(t, sdk.WriteOptions{SkipForeignKeys: true}, changeOf(d, "1 a", "2 a"), changeOf(d, "2 b", "3 b"))
	a.write(t, sdk.WriteOptions{}, changeOf(d, "2 a", "3 a"), changeOf(d, "3 b", "4 b"))
	a.want(t, "SELECT * FROM d", "3 a", "4 b")
}
