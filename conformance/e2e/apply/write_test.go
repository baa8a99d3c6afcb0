package apply_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/caisson-dts/caisson/conformance/internal/rig"
	"github.com/caisson-dts/caisson/conformance/internal/servers"
	"github.com/caisson-dts/caisson/plugins/mysql"
	"github.com/caisson-dts/caisson/plugins/postgres"
	"github.com/caisson-dts/caisson/sdk"
)

type applier interface {
	sdk.Instance
	sdk.RowReader
	sdk.RowWriter
	sdk.StateKeeper
}

// applyTarget is a database, and a connector open on it.
type applyTarget struct {
	*servers.Database
	sink   applier
	schema string
	log    *[]string
}

// loggingHost keeps what a connector logs.
type loggingHost struct {
	rig.PlainHost
	log *[]string
}

func (h loggingHost) Log(_ sdk.Level, line string) { *h.log = append(*h.log, line) }

func eachTarget(t *testing.T, test func(*testing.T, applyTarget)) {
	t.Helper()
	for _, flavour := range []servers.Flavour{servers.Postgres, servers.MySQL, servers.MariaDB} {
		t.Run(string(flavour), func(t *testing.T) {
			db := servers.Target(t, flavour).NewDatabase(t)
			test(t, applyTarget{Database: db}.as(t, db.Server))
		})
	}
}

// as opens another connector, with that server's account.
func (a applyTarget) as(t *testing.T, s *servers.Server) applyTarget {
	t.Helper()
	plugin, database := mysql.Plugin(), ""
	if a.schema = a.Name; a.postgres() {
		plugin, database, a.schema = postgres.Plugin(), a.Name, "public"
	}
	a.log = new([]string)
	instance, err := plugin.Open(t.Context(), sdk.Config{
		Host: loggingHost{log: a.log}, Endpoint: &sdk.Endpoint{Host: s.Host, Port: s.Port, User: s.User, Password: s.Password, Database: database},
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = instance.Close() })
	a.sink = instance.(applier)
	return a
}

func (a applyTarget) postgres() bool { return a.Server.Flavour.IsPostgres() }

func (a applyTarget) pick(forPostgres, forMySQL string) string {
	if a.postgres() {
		return forPostgres
	}
	return forMySQL
}

func (a applyTarget) table(name string) sdk.TableName {
	return sdk.TableName{Schema: a.schema, Name: name}
}

// shape is what a source of the same engine would give for the table.
func (a applyTarget) shape(t *testing.T, table string) *sdk.Shape {
	t.Helper()
	reader := a.as(t, a.Server).sink
	defer func() { _ = reader.Close() }()
	if _, err := reader.BeginSnapshot(t.Context(), sdk.SnapshotRequest{}); err != nil {
		t.Fatal(err)
	}
	plan, err := reader.PlanRead(t.Context(), sdk.PlanRequest{Selection: sdk.Selection{Table: a.table(table)}})
	if err != nil {
		t.Fatal(err)
	}
	return &plan.Shape
}

// imageOf reads cells from words, of which "null", "absent" and "unchanged" are those kinds.
func imageOf(words ...string) []sdk.Cell {
	kinds := map[string]sdk.Kind{"null": sdk.Null, "absent": sdk.Absent, "unchanged": sdk.Unchanged}
	cells := make([]sdk.Cell, len(words))
	for i, word := range words {
		if cells[i].Kind = kinds[word]; cells[i].Kind == sdk.Value {
			cells[i].Data = []byte(word)
		}
	}
	return cells
}

// changeOf makes an insert, an update or a delete, by which images are given.
func changeOf(shape *sdk.Shape, before, after string) sdk.Row {
	row := sdk.Row{Shape: shape, Op: sdk.Update, Before: imageOf(strings.Fields(before)...), After: imageOf(strings.Fields(after)...)}
	if before == "" {
		row.Op = sdk.Insert
	} else if after == "" {
		row.Op = sdk.Delete
	}
	return row
}

func encodeRows(t *testing.T, rows []sdk.Row) []byte {
	t.Helper()
	var out sdk.BatchWriter
	out.Reset(0, 0)
	for i := range rows {
		out.Add(&rows[i])
	}
	data, err := out.Finish()
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func (a applyTarget) try(t *testing.T, opts sdk.WriteOptions, rows ...sdk.Row) (sdk.WriteResult, error) {
	t.Helper()
	var batch sdk.Batch
	if err := batch.Reset(encodeRows(t, rows)); err != nil {
		t.Fatal(err)
	}
	return a.sink.Write(t.Context(), &batch, opts)
}

func (a applyTarget) write(t *testing.T, opts sdk.WriteOptions, rows ...sdk.Row) sdk.WriteResult {
	t.Helper()
	result, err := a.try(t, opts, rows...)
	if err != nil || result.Rows != len(rows) {
		t.Fatalf("writing %d rows gave %+v, %v", len(rows), result, err)
	}
	return result
}

func (a applyTarget) lines(t *testing.T, query string) (lines []string) {
	t.Helper()
	for _, row := range a.Rows(t, query) {
		lines = append(lines, strings.Join(row, " "))
	}
	slices.Sort(lines)
	return lines
}

func (a applyTarget) want(t *testing.T, query string, want ...string) {
	t.Helper()
	if diff := cmp.Diff(want, a.lines(t, query)); diff != "" {
		t.Errorf("%s (-want +got):\n%s", query, diff)
	}
}

func wantCode(t *testing.T, err error, code sdk.Code) {
	t.Helper()
	if err == nil || sdk.AsError(err).Code != code {
		t.Fatalf("want a failure with code %s, got %v", code, err)
	}
}

func TestApplyKeepsStateAndLocks(t *testing.T) {
	eachTarget(t, func(t *testing.T, a applyTarget) {
		ref := sdk.StateRef{Table: sdk.TableName{Schema: servers.UniqueName(), Name: "po'sitions"}, Task: `a'\b`}
		if !a.postgres() {
			a.Server.DropLater(t, ref.Table.Schema)
		}
		wantState := func(want ...sdk.StateEntry) {
			t.Helper()
			got, err := a.sink.LoadState(t.Context(), ref)
			if err != nil || !slices.Equal(got, want) {
				t.Fatalf("got %.200v, %v", got, err)
			}
		}
		wantState()
		long, _ := json.Marshal(strings.Repeat("é\\\"😀", 20_000))
		lower, upper := sdk.StateEntry{Type: "T", Key: "k", Data: "1"}, sdk.StateEntry{Type: "T", Key: "K", Data: string(long)}
		moved := sdk.StateEntry{Type: "T", Key: "K", Data: "2"}
		for _, change := range []sdk.StateChange{
			{StateRef: ref}, {StateRef: ref, Put: []sdk.StateEntry{lower, upper}},
			{StateRef: sdk.StateRef{Table: ref.Table, Task: "other"}, Remove: []sdk.StateEntry{lower}, Put: []sdk.StateEntry{moved}},
		} {
			if err := a.sink.SaveState(t.Context(), change); err != nil {
				t.Fatal(err)
			}
		}
		wantState(lower, upper)
		a.write(t, sdk.WriteOptions{State: &sdk.StateChange{StateRef: ref, Remove: []sdk.StateEntry{lower}, Put: []sdk.StateEntry{moved}}})
		a.want(t, "SELECT task_id, position_key, position_data FROM "+ref.Table.Schema+"."+a.Server.Quote(ref.Table.Name), `a'\b K 2`, "other K 2")

		second, name := a.as(t, a.Server), strings.Repeat(a.Name, 9)
		for i, try := range []struct {
			by   applier
			name string
			want bool
		}{{a.sink, name, true}, {a.sink, name, true}, {second.sink, name, false}, {second.sink, name + "x", true}, {a.sink, name + "x", false}} {
			if got, err := try.by.TryLock(t.Context(), []string{try.name}); got != try.want || err != nil {
				t.Errorf("lock %d: got %v, %v", i, got, err)
			}
		}
		_ = a.sink.Close()
		for got := false; !got; {
			var err error
			if got, err = second.sink.TryLock(t.Context(), []string{name}); err != nil {
				t.Fatal(err)
			}
		}
	})
}

func TestApplyHoldsATransaction(t *testing.T) {
	eachTarget(t, func(t *testing.T, a applyTarget) {
		a.Exec(t, "CREATE TABLE p (id int PRIMARY KEY, n int)", "CREATE TABLE c (id int, FOREIGN KEY (id) REFERENCES p (id) ON DELETE CASCADE)",
			"INSERT INTO p VALUES (1, 0), (9, 0)", "INSERT INTO c VALUES (1)")
		p, ref := a.shape(t, "p"), sdk.StateRef{Table: a.table("state"), Task: "t"}
		state := func(data string) *sdk.StateChange {
			return &sdk.StateChange{StateRef: ref, Put: []sdk.StateEntry{{Type: "T", Key: "k", Data: data}}}
		}
		if err := a.sink.SaveState(t.Context(), *state("0")); err != nil {
			t.Fatal(err)
		}
		a.write(t, sdk.WriteOptions{Hold: true})
		a.write(t, sdk.WriteOptions{Hold: true, Clear: []sdk.TableName{p.Table}}, changeOf(p, "", "1 1"), changeOf(p, "", "2 1"))
		got := a.write(t, sdk.WriteOptions{Hold: true, Replace: true},
			changeOf(p, "", "2 2"), changeOf(p, "9 0", ""), changeOf(p, "9 0", "9 1"), changeOf(p, "1 1", "1 1"))
		if got.Replaced != 1 || got.Unmatched != 2 {
			t.Errorf("got %+v", got)
		}
		a.want(t, "SELECT * FROM p", "1 0", "9 0")
		a.write(t, sdk.WriteOptions{State: state("1")})

		a.write(t, sdk.WriteOptions{Hold: true, State: state("2")}, changeOf(p, "", "3 3"))
		_, err := a.try(t, sdk.WriteOptions{Hold: true}, changeOf(p, "", "1 3"))
		wantCode(t, err, sdk.CodeConflict)
		a.write(t, sdk.WriteOptions{})
		a.want(t, "SELECT * FROM p", "1 1", "2 2")
		a.want(t, "SELECT * FROM c", "1")
		a.want(t, "SELECT position_data FROM state", "1")

		a.write(t, sdk.WriteOptions{Hold: true}, changeOf(p, "", "4 4"))
		if a.postgres() {
			a.Exec(t, "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND state = 'idle in transaction'")
		} else {
			a.write(t, sdk.WriteOptions{Hold: true}, changeOf(p, "", "5 5"))
			_ = a.sink.Close()
		}
		_, err = a.try(t, sdk.WriteOptions{State: state("3")})
		wantCode(t, err, sdk.CodeConnection)
		a.want(t, "SELECT * FROM p", "1 1", "2 2")
	})
}

func TestApplyCascadesOnlyWhenMarked(t *testing.T) {
	eachTarget(t, func(t *testing.T, a applyTarget) {
		a.Exec(t, "CREATE TABLE p (id int PRIMARY KEY, n int)",
			"CREATE TABLE c (id int PRIMARY KEY, p int, FOREIGN KEY (p) REFERENCES p (id) ON DELETE CASCADE ON UPDATE CASCADE)")
		p, c := a.shape(t, "p"), a.shape(t, "c")
		marked := func(row sdk.Row) sdk.Row {
			row.Marks |= sdk.Cascades
			return row
		}
		var rows []sdk.Row
		for _, id := range strings.Fields("1 2 3 4 5 6 7 8") {
			rows = append(rows, changeOf(p, "", id+" 0"), changeOf(c, "", id+" "+id))
		}
		a.write(t, sdk.WriteOptions{SkipForeignKeys: true, Replace: true}, append(rows,
			marked(changeOf(p, "1 0", "")), changeOf(p, "", "1 1"), changeOf(c, "", "1 1"), changeOf(p, "2 0", ""),
			marked(changeOf(p, "3 0", "30 0")), marked(changeOf(p, "4 0", "4 1")), changeOf(p, "", "5 1"),
			changeOf(c, "6 6", "6 7"), marked(changeOf(p, "6 0", "")), marked(changeOf(p, "8 0", "")), changeOf(c, "", "9 99"))...)
		a.write(t, sdk.WriteOptions{Replace: true}, changeOf(p, "", "7 1"), changeOf(p, "4 1", "4 2"))
		a.want(t, "SELECT * FROM p", "1 1", "30 0", "4 2", "5 1", "7 1")
		a.want(t, "SELECT * FROM c", "1 1", "2 2", "3 30", "4 4", "5 5", "6 7", "7 7", "9 99")
	})
}

func TestApplyNamesTriggersThatFire(t *testing.T) {
	eachTarget(t, func(t *testing.T, a applyTarget) {
		a.Exec(t, "CREATE TABLE t (id int PRIMARY KEY, n int)", "CREATE TABLE audit (n int)", "INSERT INTO t VALUES (1, 0)", a.pick(
			`CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO audit VALUES (new.n); RETURN new; END';
			CREATE TRIGGER quiet AFTER UPDATE ON t FOR EACH ROW EXECUTE FUNCTION f();
			CREATE TRIGGER loud AFTER UPDATE ON t FOR EACH ROW EXECUTE FUNCTION f(); ALTER TABLE t ENABLE ALWAYS TRIGGER loud`,
			"CREATE TRIGGER loud AFTER UPDATE ON t FOR EACH ROW INSERT INTO audit VALUES (new.n)"))
		shape := a.shape(t, "t")
		if plan, err := a.sink.PrepareWrite(t.Context(), sdk.PrepareRequest{Shape: *shape}); err != nil || !slices.Equal(plan.Triggers, []string{"loud"}) {
			t.Errorf("got %+v, %v", plan, err)
		}
		a.write(t, sdk.WriteOptions{SkipForeignKeys: true}, slices.Repeat([]sdk.Row{changeOf(shape, "1 0", "1 1"), changeOf(shape, "1 1", "1 0")}, 20)...)
		a.want(t, "SELECT n, count(*) FROM audit GROUP BY n", "0 20", "1 20")
	})
}
