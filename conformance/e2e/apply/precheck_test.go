package apply_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/caisson-dts/caisson/conformance/internal/servers"
	"github.com/caisson-dts/caisson/sdk"
)

// precheck returns all the findings as one.
func (a applyTarget) precheck(t *testing.T, req sdk.PrecheckRequest, tables ...string) (all sdk.Finding) {
	t.Helper()
	for _, name := range tables {
		req.Stream.Tables = append(req.Stream.Tables, sdk.StreamTable{Selection: sdk.Selection{Table: a.table(name)}})
	}
	findings, err := a.sink.(sdk.Prechecker).Precheck(t.Context(), req)
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range findings {
		all.Errors, all.Warnings, all.Advice = append(all.Errors, f.Errors...), append(all.Warnings, f.Warnings...), append(all.Advice, f.Advice...)
	}
	return all
}

// wantLines checks that there is one line for each part, and that it has it.
func wantLines(t *testing.T, lines []string, parts ...string) {
	t.Helper()
	if !slices.EqualFunc(lines, parts, strings.Contains) {
		t.Errorf("want %q in\n%s", parts, strings.Join(lines, "\n"))
	}
}

func TestPrecheckAdviceMendsPrivileges(t *testing.T) {
	eachTarget(t, func(t *testing.T, a applyTarget) {
		a.Exec(t, "CREATE TABLE t (id int PRIMARY KEY)", a.pick("REVOKE CREATE ON SCHEMA public FROM PUBLIC", "DO 0"))
		for _, c := range []struct {
			req    sdk.PrecheckRequest
			tables []string
			want   string
		}{
			{sdk.PrecheckRequest{}, []string{"t"}, "SELECT"},
			{sdk.PrecheckRequest{Changes: true}, []string{"t"}, a.pick("SELECT|REPLICATION|CREATE on DATABASE|owner", "SLAVE|CLIENT|SELECT|LOCK TABLES")},
			{sdk.PrecheckRequest{Target: true, Changes: true}, []string{"t"}, "SELECT, INSERT, UPDATE, DELETE"},
			{sdk.PrecheckRequest{Target: true, Creates: true}, []string{"later"}, "CREATE"},
			{
				sdk.PrecheckRequest{Creates: true, Structures: sdk.Scope{Groups: []sdk.Group{sdk.GroupTable, sdk.GroupRoutine}, Optional: []string{"event"}}},
				[]string{"t"}, a.pick("SELECT", "SELECT|TRIGGER|EXECUTE"),
			},
		} {
			user := servers.UniqueName()
			a.Exec(t, "CREATE USER "+user+a.pick(" PASSWORD 'p'", " IDENTIFIED BY 'p'"))
			t.Cleanup(func() { a.Exec(t, a.pick("DROP OWNED BY "+user+";", "")+"DROP USER "+user) })
			found := a.as(t, a.Server.As(user, "p")).precheck(t, c.req, c.tables...)
			wantLines(t, found.Errors, strings.Split(c.want, "|")...)
			a.Exec(t, found.Advice...)
			if found = a.as(t, a.Server.As(user, "p")).precheck(t, c.req, c.tables...); len(found.Errors)+len(found.Warnings) > 0 {
				t.Errorf("after the advice: %+v", found)
			}
		}
	})
}

func TestPrecheckJudgesTables(t *testing.T) {
	eachTarget(t, func(t *testing.T, a applyTarget) {
		a.Exec(t, "CREATE TABLE p (id int PRIMARY KEY)", "CREATE TABLE c (id int, FOREIGN KEY (id) REFERENCES p (id))")
		found := a.precheck(t, sdk.PrecheckRequest{}, "c", "nowhere")
		wantLines(t, found.Errors, ".p, which is not selected")
		wantLines(t, found.Warnings, ".c has no primary")
		wantLines(t, a.precheck(t, sdk.PrecheckRequest{Target: true}, "c", "p", "nowhere").Errors)
		if !a.postgres() {
			return
		}
		a.Exec(t, `CREATE TABLE split (id int PRIMARY KEY) PARTITION BY LIST (id); CREATE TABLE one PARTITION OF split FOR VALUES IN (1);
			CREATE TABLE two PARTITION OF split FOR VALUES IN (2); CREATE TABLE three PARTITION OF split FOR VALUES IN (3);
			ALTER TABLE two REPLICA IDENTITY NOTHING; ALTER TABLE three REPLICA IDENTITY NOTHING;
			CREATE TABLE late (id int PRIMARY KEY DEFERRABLE REFERENCES split); CREATE UNLOGGED TABLE loose (id int PRIMARY KEY)`)
		req := sdk.PrecheckRequest{Changes: true}
		req.Stream.Tables = []sdk.StreamTable{{Selection: sdk.Selection{Table: a.table("split"), SkipPartitions: []sdk.TableName{a.table("three")}}}}
		found = a.precheck(t, req, "p", "c", "late", "loose")
		wantLines(t, found.Errors, "two has no replica", "c has no replica", "late has no replica", "loose is unlogged")
		a.Exec(t, found.Advice...)
		wantLines(t, a.precheck(t, req, "p", "c", "late", "loose").Errors)
	})
}

func TestPrecheckJudgesTheLog(t *testing.T) {
	for flavour, c := range map[servers.Flavour]struct{ settings, want []string }{
		servers.Postgres: {[]string{"wal_level=replica", "max_wal_senders=0", "max_replication_slots=1"}, []string{"wal_level", "sender", "slot"}},
		servers.MariaDB:  {[]string{"skip-log-bin=1", "binlog_format=MIXED", "binlog_row_image=MINIMAL"}, []string{"log_bin", "binlog_format", "binlog_row_image"}},
	} {
		server := servers.Dedicated(t, flavour, c.settings...)
		a := applyTarget{Database: server.NewDatabase(t)}.as(t, server)
		if a.postgres() {
			a.Exec(t, "SELECT pg_create_physical_replication_slot('caisson_mine')")
			wantLines(t, a.precheck(t, sdk.PrecheckRequest{Changes: true, Stream: sdk.Stream{Task: "mine"}}).Errors, c.want[:2]...)
		}
		wantLines(t, a.precheck(t, sdk.PrecheckRequest{Changes: true}).Errors, c.want...)
		wantLines(t, a.precheck(t, sdk.PrecheckRequest{}).Errors)
	}
}

func TestApplyCarriesAutoIncrement(t *testing.T) {
	eachTarget(t, func(t *testing.T, a applyTarget) {
		if a.postgres() {
			return
		}
		keeper, name := a.sink.(sdk.CounterKeeper), a.table("t")
		a.Exec(t, "CREATE TABLE t (id bigint unsigned AUTO_INCREMENT PRIMARY KEY)", "CREATE TABLE plain (id int)")
		for _, c := range []struct{ sql, advance, want string }{
			{"DO 0", "", ""}, {"INSERT INTO t VALUES (7); DELETE FROM t", "3", "7"}, {"INSERT INTO t VALUES (8); UPDATE t SET id = 20", "9", "20"},
			{"DO 0", "9223372036854775808", "9223372036854775808"},
		} {
			a.Exec(t, c.sql)
			err := keeper.AdvanceCounters(t.Context(), []sdk.Counter{
				{Table: name, Column: "ID", Last: c.advance}, {Table: a.table("plain"), Column: "id", Last: "5"}, {Table: a.table("nowhere"), Last: "5"},
			})
			if err != nil {
				t.Fatal(err)
			}
			got, err := keeper.ReadCounters(t.Context(), []sdk.TableName{name, a.table("plain")})
			if err != nil || !slices.Equal(got, []sdk.Counter{{Table: name, Column: "id", Last: c.want}}) {
				t.Errorf("after %s: got %v, %v", c.sql, got, err)
			}
		}
		a.want(t, "INSERT INTO t VALUES (NULL); SELECT max(id) FROM t", "9223372036854775809")
	})
}
