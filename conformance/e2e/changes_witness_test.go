package e2e_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"testing"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
)

func (p enginePair) isPostgres() bool { return p.from.Server.Flavour.IsPostgres() }

// either picks the SQL for the pair's engine.
func (p enginePair) either(postgres, mysql string) string {
	if p.isPostgres() {
		return postgres
	}
	return mysql
}

func (p enginePair) both(t *testing.T, sql string) {
	t.Helper()
	p.from.Exec(t, sql)
	p.to.Exec(t, sql)
}

// eachSource is eachEngine for tests that make slots, which would keep their database from being dropped.
func eachSource(t *testing.T, test func(*testing.T, enginePair)) {
	t.Helper()
	eachEngine(t, func(t *testing.T, p enginePair) {
		t.Parallel()
		p.dropSlotsLater(t)
		test(t, p)
	})
}

func newPGSource(t *testing.T) enginePair {
	t.Helper()
	t.Parallel()
	pg := newPGPair(t)
	p := enginePair{pg.from, pg.to, pg.task, "public"}
	p.dropSlotsLater(t)
	return p
}

func (p enginePair) dropSlotsLater(t *testing.T) {
	if p.isPostgres() {
		t.Cleanup(func() {
			harness.Eventually(t, "the slots are free", func() bool {
				_, err := p.from.Query(context.Background(), "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE database = current_database()")
				return err == nil
			})
		})
	}
}

// urls are the flags of migrate and cutover.
func (p enginePair) urls(command string, more ...string) []string {
	return append([]string{command, "--from", p.from.URL(), "--to", p.to.URL()}, more...)
}

// follow starts a task that only follows changes, and waits until it does.
func (p enginePair) follow(t *testing.T, dir *harness.Dir, settings ...string) *harness.Process {
	t.Helper()
	run := dir.Write("task.toml", p.task.With(settings...).Job("cdc", "write")).Start("run", "task.toml")
	run.Await("following changes")
	return run
}

func interrupt(run *harness.Process) *harness.Result {
	_ = run.Signal(os.Interrupt)
	return run.Wait()
}

func sorted(rows [][]string) [][]string {
	slices.SortFunc(rows, slices.Compare)
	return rows
}

func (p enginePair) wantSame(t *testing.T, tables ...string) {
	t.Helper()
	for _, table := range tables {
		wantEqual(t, table, sorted(p.from.Rows(t, "SELECT * FROM "+table)), sorted(p.to.Rows(t, "SELECT * FROM "+table)))
	}
}

// awaitSame waits until the target's tables hold what the source's do.
func (p enginePair) awaitSame(t *testing.T, run *harness.Process, tables ...string) {
	t.Helper()
	for _, table := range tables {
		p.awaitRows(t, run, "SELECT * FROM "+table, fmt.Sprint(sorted(p.from.Rows(t, "SELECT * FROM "+table))))
	}
}

func (p enginePair) awaitRows(t *testing.T, run *harness.Process, query, want string) {
	t.Helper()
	var got string
	if !run.Until(func() bool {
		rows, _ := p.to.Query(t.Context(), query)
		got = fmt.Sprint(sorted(rows))
		return got == want
	}) {
		t.Fatalf("%s\n got %.500s\nwant %.500s\n%s", query, got, want, run.Output())
	}
}

var bankTables = []string{"accounts", "entries", "notes"}

// openBank has a unique value to trade, a cascading child, large values and a table with no key.
func (p enginePair) openBank(t *testing.T) {
	t.Helper()
	p.from.Exec(t, `CREATE TABLE accounts (id int PRIMARY KEY, balance int NOT NULL, card int UNIQUE, photo `+p.either("text", "mediumtext")+`);
		CREATE TABLE entries (id `+p.either("serial", "int AUTO_INCREMENT")+` PRIMARY KEY, account int NOT NULL, amount int,
			FOREIGN KEY (account) REFERENCES accounts (id) ON DELETE CASCADE ON UPDATE CASCADE);
		CREATE TABLE notes (n int, what varchar(9))`)
	if p.isPostgres() {
		p.from.Exec(t, "ALTER TABLE notes REPLICA IDENTITY FULL; ALTER TABLE accounts ALTER photo SET STORAGE EXTERNAL")
	}
	fill := ""
	for id := 1; id <= 300; id++ {
		fill += fmt.Sprintf(`INSERT INTO accounts VALUES (%d, 100, %[1]d, repeat('%[1]d', %d)); INSERT INTO entries (account, amount) VALUES (%[1]d, 1), (%[1]d, 2);
			INSERT INTO notes VALUES (%[1]d %% 7, 'old');`, id, 1+id%5/4*3000)
	}
	p.from.Exec(t, "BEGIN;"+fill+"COMMIT", p.either("ANALYZE", "ANALYZE TABLE accounts, entries, notes"))
}

// bankBusiness writes until stop is called. Every transaction keeps the sum of the balances.
func (p enginePair) bankBusiness(t *testing.T, seed int) (stop func()) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	var writers sync.WaitGroup
	for writer := range 2 {
		session, random := p.from.Server.Connect(t, p.from.Name), rand.New(rand.NewPCG(uint64(seed), uint64(writer)))
		writers.Go(func() {
			for ctx.Err() == nil {
				a, b, n := 1+random.IntN(300), 1+random.IntN(300), random.IntN(7)
				spare := 301 + random.IntN(60)
				sql := []string{
					"UPDATE accounts SET balance = balance - 5 WHERE id = %[1]d; INSERT INTO notes VALUES (%[3]d, 'paid'); UPDATE accounts SET balance = balance + 5 WHERE id = %[2]d",
					"INSERT INTO entries (account, amount) VALUES (%[1]d, %[3]d); DELETE FROM entries WHERE id = %[2]d",
					"UPDATE accounts SET card = NULL WHERE card = %[1]d; UPDATE accounts SET card = %[1]d WHERE id = %[2]d",
					"INSERT INTO accounts VALUES (%[4]d, 0, NULL, repeat('x', 5000)); INSERT INTO entries (account) VALUES (%[4]d)",
					"UPDATE accounts SET id = -id WHERE id IN (%[4]d, -%[4]d)",
					"DELETE FROM accounts WHERE id = %[4]d",
					p.either("DELETE FROM notes WHERE ctid = (SELECT ctid FROM notes WHERE n = %[3]d LIMIT 1)", "DELETE FROM notes WHERE n = %[3]d LIMIT 1"),
				}[random.IntN(7)]
				// Clashes and deadlocks are part of the business.
				if _, err := session.Query(t.Context(), fmt.Sprintf("BEGIN;"+sql+"; COMMIT; SELECT %[4]d, "+p.either("pg_sleep", "sleep")+"(0.005)", a, b, n, spare)); err != nil {
					_, _ = session.Query(t.Context(), "ROLLBACK")
				}
			}
		})
	}
	stop = func() {
		cancel()
		writers.Wait()
	}
	t.Cleanup(stop)
	return stop
}
