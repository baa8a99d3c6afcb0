package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
)

const (
	transactions = 200_000
	// changeRows is the size of the table that the transactions change.
	changeRows = 100_000
)

// backlog commits one-row transactions: half updates, a quarter inserts and a quarter deletes.
func (t *track) backlog() error {
	const body = `UPDATE sbtest SET k = k + 1 WHERE id = 1 + i * 7919 % 50000; COMMIT;
		UPDATE sbtest SET c = concat(i, left(pad, 50)) WHERE id = 1 + i * 104729 % 50000; COMMIT;
		INSERT INTO sbtest VALUES (top + i, i, repeat('7', 119), repeat('3', 59)); COMMIT;
		DELETE FROM sbtest WHERE id = top - 50000 + i; COMMIT;`
	if t.source.Flavour.IsPostgres() {
		return t.source.exec(fmt.Sprintf("DO $$ DECLARE top int := (SELECT max(id) FROM sbtest); i bigint := 1; BEGIN WHILE i <= %d LOOP %s i := i + 1; END LOOP; END $$",
			transactions/4, strings.NewReplacer("1 + i * 7919 % 50000", "(1 + i * 7919 % 50000)::int", "1 + i * 104729 % 50000", "(1 + i * 104729 % 50000)::int").Replace(body)))
	}
	return t.source.exec("SET sql_log_bin = 0", "DROP PROCEDURE IF EXISTS backlog", fmt.Sprintf(
		"CREATE PROCEDURE backlog() BEGIN DECLARE i bigint DEFAULT 1; DECLARE top int DEFAULT (SELECT max(id) FROM sbtest); WHILE i <= %d DO %s SET i = i + 1; END WHILE; END", transactions/4, body),
		"SET sql_log_bin = 1", "CALL backlog()")
}

// catchUp gives each runner a backlog of its own, from a target that is level with the source.
func catchUp(t *track) ([]runner, error) {
	t.rows = changeRows
	if _, err := t.sysbench(); err != nil {
		return nil, err
	}
	const digest = "SELECT count(*), sum(id), sum(k), sum(length(trim(c))) FROM sbtest"
	var same func() error
	level := func(start func() error) func() error {
		return func() (err error) {
			if err = t.target.exec("TRUNCATE sbtest"); err == nil {
				_, err = t.caisson(t.task().CopyRows())()
			}
			if err = errors.Join(err, start(), t.backlog()); err == nil {
				same, err = t.agree(digest)
			}
			return err
		}
	}
	far, err := t.farTask()
	follower := func(name string, task harness.Task, flags ...string) runner {
		upToNow := func(flags ...string) (usage, error) {
			now := `extractor.end_time_utc = "` + time.Now().UTC().Format("2006-01-02 15:04:05.000000") + `"`
			return t.caisson(task.With(now, "extractor.recreate_slot_if_exists = true", `global.task_id = "bench"`).Job("cdc", "write"), flags...)()
		}
		return runner{name: name, after: func() error { return same() }, run: func() (usage, error) { return upToNow(flags...) }, before: func() error {
			err := level(func() error {
				_, err := upToNow("--init")
				return err
			})()
			time.Sleep(time.Second) // the binlog has whole seconds
			return err
		}}
	}
	peer := t.subscription().beatenBy(0.7)
	if !t.source.Flavour.IsPostgres() {
		peer = t.replica().beatenBy(0.25)
	}
	start, stop := peer.before, peer.after
	peer.before, peer.after = level(start), func() error { return errors.Join(same(), stop()) }
	return []runner{
		follower(ours, t.task()), follower(ours+" --in-process", t.task(), "--in-process").beatenBy(sandboxCost), follower("over 20 ms of round trip", far).costs(2, ours), peer,
	}, err
}

// awaitLastRow waits until the target has the last transaction, which is a delete.
func (t *track) awaitLastRow() error {
	done, err := t.agree("SELECT min(id) FROM sbtest WHERE id > 50000")
	for deadline := time.Now().Add(10 * time.Minute); err == nil && done() != nil; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			return done()
		}
	}
	return err
}

func (t *track) subscription() runner {
	s := t.source.Server
	link := fmt.Sprintf("host=%s port=%d user=%s password=%s dbname=%s sslmode=disable", s.Host, s.Port, s.User, s.Password, database)
	return runner{
		name: "a native subscription",
		before: func() error {
			return errors.Join(t.source.exec("CREATE PUBLICATION peer FOR TABLE sbtest"),
				t.target.exec("ALTER SYSTEM SET wal_retrieve_retry_interval = '10ms'", "SELECT pg_reload_conf()",
					"CREATE SUBSCRIPTION peer CONNECTION '"+strings.ReplaceAll(link, "'", "''")+"' PUBLICATION peer WITH (copy_data = false, enabled = false)"))
		},
		run: func() (usage, error) {
			return usage{}, errors.Join(t.target.exec("ALTER SUBSCRIPTION peer ENABLE"), t.awaitLastRow())
		},
		after: func() error {
			return errors.Join(t.target.exec("DROP SUBSCRIPTION peer"), t.source.exec("DROP PUBLICATION peer"))
		},
	}
}

func (t *track) replica() runner {
	s := t.source.Server
	return runner{
		name: "a native replica", slow: true,
		before: func() error {
			at, err := t.source.Query(context.Background(), "SHOW BINARY LOG STATUS")
			if err != nil {
				return err
			}
			return t.target.exec("SET GLOBAL server_id = 424242", fmt.Sprintf(`CHANGE REPLICATION SOURCE TO SOURCE_HOST = '%s', SOURCE_PORT = %d, SOURCE_USER = '%s',
				SOURCE_PASSWORD = '%s', SOURCE_LOG_FILE = '%s', SOURCE_LOG_POS = %s, GET_SOURCE_PUBLIC_KEY = 1`, s.Host, s.Port, s.User, s.Password, at[0][0], at[0][1]))
		},
		run:   func() (usage, error) { return usage{}, errors.Join(t.target.exec("START REPLICA"), t.awaitLastRow()) },
		after: func() error { return t.target.exec("STOP REPLICA", "RESET REPLICA ALL") },
	}
}
