package rig

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
)

// IsPostgres tells the pair's engine.
func (p EnginePair) IsPostgres() bool { return p.From.Server.Flavour.IsPostgres() }

// Either picks the SQL for the pair's engine.
func (p EnginePair) Either(postgres, mysql string) string {
	if p.IsPostgres() {
		return postgres
	}
	return mysql
}

// Both runs SQL on each side.
func (p EnginePair) Both(t *testing.T, sql string) {
	t.Helper()
	p.From.Exec(t, sql)
	p.To.Exec(t, sql)
}

// DropSlotsLater frees the source's database to be dropped when the test ends.
func (p EnginePair) DropSlotsLater(t *testing.T) {
	if p.IsPostgres() {
		t.Cleanup(func() {
			harness.Eventually(t, "the slots are free", func() bool {
				_, err := p.From.Query(context.Background(), "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE database = current_database()")
				return err == nil
			})
		})
	}
}

// URLs are the flags of migrate and cutover.
func (p EnginePair) URLs(command string, more ...string) []string {
	return append([]string{command, "--from", p.From.URL(), "--to", p.To.URL()}, more...)
}

// Follow starts a task that only follows changes, and waits until it does.
func (p EnginePair) Follow(t *testing.T, dir *harness.Dir, settings ...string) *harness.Process {
	t.Helper()
	run := dir.Write("task.toml", p.Task.With(settings...).Job("cdc", "write")).Start("run", "task.toml")
	run.Await("following changes")
	return run
}

func sorted(rows [][]string) [][]string {
	slices.SortFunc(rows, slices.Compare)
	return rows
}

// WantSame compares tables by plain SQL.
func (p EnginePair) WantSame(t *testing.T, tables ...string) {
	t.Helper()
	for _, table := range tables {
		WantEqual(t, table, sorted(p.From.Rows(t, "SELECT * FROM "+table)), sorted(p.To.Rows(t, "SELECT * FROM "+table)))
	}
}

// AwaitSame waits until the target's tables hold what the source's do.
func (p EnginePair) AwaitSame(t *testing.T, run *harness.Process, tables ...string) {
	t.Helper()
	for _, table := range tables {
		p.AwaitRows(t, run, "SELECT * FROM "+table, fmt.Sprint(sorted(p.From.Rows(t, "SELECT * FROM "+table))))
	}
}

// AwaitRows waits until a query on the target gives want, as sorted rows print.
func (p EnginePair) AwaitRows(t *testing.T, run *harness.Process, query, want string) {
	t.Helper()
	var got string
	if !run.Until(func() bool {
		rows, _ := p.To.Query(t.Context(), query)
		got = fmt.Sprint(sorted(rows))
		return got == want
	}) {
		t.Fatalf("%s\n got %.500s\nwant %.500s\n%s", query, got, want, run.Output())
	}
}

// OpenBank has a unique value to trade, a cascading child, large values and a table with no key.
func (p EnginePair) OpenBank(t *testing.T) {
	t.Helper()
	p.From.Exec(t, `CREATE TABLE accounts (id int PRIMARY KEY, balance int NOT NULL, card int UNIQUE, photo `+p.Either("text", "mediumtext")+`);
		CREATE TABLE entries (id `+p.Either("serial", "int AUTO_INCREMENT")+` PRIMARY KEY, account int NOT NULL, amount int,
			FOREIGN KEY (account) REFERENCES accounts (id) ON DELETE CASCADE ON UPDATE CASCADE);
		CREATE TABLE notes (n int, what varchar(9))`)
	if p.IsPostgres() {
		p.From.Exec(t, "ALTER TABLE notes REPLICA IDENTITY FULL; ALTER TABLE accounts ALTER photo SET STORAGE EXTERNAL")
	}
	fill := ""
	for id := 1; id <= 300; id++ {
		fill += fmt.Sprintf(`INSERT INTO accounts VALUES (%d, 100, %[1]d, repeat('%[1]d', %d)); INSERT INTO entries (account, amount) VALUES (%[1]d, 1), (%[1]d, 2);
			INSERT INTO notes VALUES (%[1]d %% 7, 'old');`, id, 1+id%5/4*3000)
	}
	p.From.Exec(t, "BEGIN;"+fill+"COMMIT", p.Either("ANALYZE", "ANALYZE TABLE accounts, entries, notes"))
}

// BankBusiness writes until stop is called. Every transaction keeps the sum of the balances.
func (p EnginePair) BankBusiness(t *testing.T, seed int) (stop func()) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	var writers sync.WaitGroup
	for writer := range 2 {
		session, random := p.From.Server.Connect(t, p.From.Name), rand.New(rand.NewPCG(uint64(seed), uint64(writer)))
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
					p.Either("DELETE FROM notes WHERE ctid = (SELECT ctid FROM notes WHERE n = %[3]d LIMIT 1)", "DELETE FROM notes WHERE n = %[3]d LIMIT 1"),
				}[random.IntN(7)]
				// Clashes and deadlocks are part of the business.
				if _, err := session.Query(t.Context(), fmt.Sprintf("BEGIN;"+sql+"; COMMIT; SELECT %[4]d, "+p.Either("pg_sleep", "sleep")+"(0.01)", a, b, n, spare)); err != nil {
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
