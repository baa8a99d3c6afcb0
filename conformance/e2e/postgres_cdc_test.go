package e2e_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
	"github.com/caisson-dts/caisson/conformance/internal/servers"
)

func TestPostgresChangesKeepEveryType(t *testing.T) {
	for _, flavour := range []servers.Flavour{servers.Postgres13, servers.Postgres18} {
		t.Run(string(flavour), func(t *testing.T) {
			pg := pgPairOf(t, servers.Source(t, flavour).NewDatabase(t), servers.Target(t, servers.Postgres).NewDatabase(t), fixture(t, "postgres_types.sql"),
				`DROP TABLE types.no_columns; ALTER TABLE types."odd.""name" REPLICA IDENTITY FULL; ALTER TABLE types.others REPLICA IDENTITY FULL`)
			p := enginePair{pg.from, pg.to, pg.task, "public"}
			p.dropSlotsLater(t)
			harness.Run(t, p.task.CopyStructure()).Want(0)
			dir := harness.NewDir(t)
			interrupt(p.follow(t, dir)).Want(0)
			for _, table := range p.from.Column(t, "SELECT format('types.%I', tablename) FROM pg_tables WHERE schemaname = 'types' AND tablename <> 'computed'") {
				p.from.Exec(t, fmt.Sprintf("CREATE TEMP TABLE kept ON COMMIT DROP AS TABLE %s; DELETE FROM %[1]s; INSERT INTO %[1]s TABLE kept", table))
			}
			p.from.Exec(t, `DELETE FROM types.computed; INSERT INTO types.computed (n) VALUES (4); UPDATE types.texts SET id = id + 10; UPDATE types.others SET id = -id`)
			dir.Run("cutover", "task.toml").Want(0)
			got := pgContents(t, p.to)
			delete(got, "apecloud_metadata.apedts_task_position")
			wantEqual(t, "rows", pgContents(t, p.from), got)
		})
	}
}

func TestPostgresResumesBetweenInterleavedCommits(t *testing.T) {
	p := newPGSource(t)
	p.both(t, "CREATE TABLE t (id int PRIMARY KEY)")
	p.from.Exec(t, "CREATE TABLE busy (id int)")
	dir := harness.NewDir(t)
	run := p.follow(t, dir, `filter.ignore_tbs = "public.busy"`)
	early := p.from.Server.Connect(t, p.from.Name)
	early.Exec(t, "BEGIN; INSERT INTO t VALUES (1)")
	p.from.Exec(t, "INSERT INTO t VALUES (2)")
	p.awaitRows(t, run, "SELECT id FROM t", "[[2]]")
	_ = run.Kill()
	early.Exec(t, "COMMIT")
	run = dir.Start("run", "task.toml")
	p.awaitSame(t, run, "t")

	wantEqual(t, "published tables", []string{"t"}, p.from.Column(t, "SELECT tablename FROM pg_publication_tables"))
	p.from.Exec(t, "INSERT INTO busy SELECT generate_series(1, 1000)")
	head := p.from.Value(t, "SELECT pg_current_wal_insert_lsn()")
	harness.Eventually(t, "the slot moves past the other table's changes", func() bool {
		return p.from.Value(t, "SELECT confirmed_flush_lsn >= '"+head+"' FROM pg_replication_slots WHERE database = current_database()") == "t"
	})
	interrupt(run).Want(0)
}

func TestPostgresRefusesALostSlot(t *testing.T) {
	p := newPGSource(t)
	p.both(t, "CREATE TABLE t (id int PRIMARY KEY)")
	dir, slot := harness.NewDir(t), servers.UniqueName()
	interrupt(p.follow(t, dir, `extractor.slot_name = "`+slot+`"`, "extractor.recreate_slot_if_exists = true")).Want(0)
	harness.Eventually(t, "the slot is dropped", func() bool {
		_, err := p.from.Query(t.Context(), "SELECT pg_drop_replication_slot('"+slot+"')")
		return err == nil
	})
	p.from.Exec(t, "INSERT INTO t VALUES (1)")
	dir.Run("run", "task.toml").Want(1, "is gone")
	p.from.Exec(t, "SELECT pg_create_logical_replication_slot('"+slot+"', 'pgoutput')")
	dir.Run("run", "task.toml").Want(1, "past the saved position")
	p.to.Exec(t, `UPDATE apecloud_metadata.apedts_task_position SET position_data = '{"type":"PgCdc","lsn":"F/0","system_id":"1"}' WHERE resumer_type = 'CdcDoing'`)
	dir.Run("run", "task.toml").Want(1, "another server")
}

func TestPostgresNeverBreaksUpdatesOfATableWithNoIdentity(t *testing.T) {
	p := newPGSource(t)
	p.both(t, "CREATE TABLE t (id int)")
	dir := harness.NewDir(t)
	dir.Run(p.urls("migrate", "--follow")...).Want(1, "REPLICA IDENTITY FULL")
	wantEqual(t, "publications", "0", p.from.Value(t, "SELECT count(*) FROM pg_publication"))
	run := p.follow(t, dir)
	p.from.Exec(t, "INSERT INTO t VALUES (1)")
	p.awaitSame(t, run, "t")
	p.from.Exec(t, "UPDATE t SET id = 2; SELECT pg_stat_force_next_flush()")
	run.Wait().Want(1, "only its inserts", "has had an update or a delete")
}

func TestPostgresFollowsPartitionsAndQuietDDL(t *testing.T) {
	p := newPGSource(t)
	p.both(t, `CREATE TABLE t (id int PRIMARY KEY, v int) PARTITION BY RANGE (id); CREATE TABLE low (v int, id int NOT NULL);
		ALTER TABLE t ATTACH PARTITION low FOR VALUES FROM (0) TO (10); CREATE TABLE high PARTITION OF t FOR VALUES FROM (10) TO (20)`)
	run := p.follow(t, harness.NewDir(t))
	p.to.Exec(t, "CREATE TABLE top PARTITION OF t DEFAULT")
	p.from.Exec(t, "CREATE TABLE top PARTITION OF t DEFAULT", "INSERT INTO t VALUES (1, 5), (2, 6), (11, 7), (30, 8)", "TRUNCATE high", "UPDATE t SET id = 12 WHERE id = 1")
	p.awaitSame(t, run, "t")
	p.from.Exec(t, "ALTER TABLE t ADD c int DEFAULT 3")
	run.Wait().Want(1, "the column c was added")
}

func TestTasksBegunUnderApeDTSCarryOn(t *testing.T) {
	p := newPGSource(t)
	p.both(t, "CREATE TABLE done (id int PRIMARY KEY); CREATE TABLE half (id int PRIMARY KEY)")
	slot := servers.UniqueName()
	p.from.Exec(t, "INSERT INTO done VALUES (1); INSERT INTO half VALUES (5), (6), (7)", "CREATE PUBLICATION "+slot+"_publication_for_all_tables FOR ALL TABLES",
		"SELECT pg_create_logical_replication_slot('"+slot+"', 'pgoutput')", "INSERT INTO done VALUES (2)")
	lsn := p.from.Value(t, "SELECT pg_current_wal_insert_lsn()")
	p.from.Exec(t, "INSERT INTO done VALUES (3)")
	ini := func(job, resumer string) string {
		return fmt.Sprintf("[global]\ntask_id=old\n[extractor]\ndb_type=pg\nextract_type=%s\nurl=%s\nslot_name=%s\n[sinker]\ndb_type=pg\nurl=%s\n[filter]\ndo_dbs=public\n[resumer]\n%s\n",
			job, p.from.URL(), slot, p.to.URL(), resumer)
	}
	dir := harness.NewDir(t).Write("copy.ini", ini("snapshot", "resume_type=from_log\nlog_dir=."))
	dir.Write("finished.log", `2025-03-01 09:00:00.123456 | {"type":"RdbSnapshotFinished","db_type":"pg","schema":"public","tb":"done"}`+"\r\n")
	dir.Write("position.log", `2025-03-01 09:00:00.123456 | checkpoint_position | {"type":"RdbSnapshot","db_type":"pg","schema":"public","tb":"half","order_key":{"single":["id","6"]}}
2025-03-01 09:00:01.000000 | checkpoint_position | {"type":"None"}`)
	for range 2 {
		dir.Run("copy.ini").Want(0)
		wantEqual(t, "rows", []string{"7"}, p.to.Column(t, "TABLE half UNION ALL TABLE done"))
	}

	p.to.Exec(t, `CREATE TABLE public.positions (id bigserial PRIMARY KEY, task_id varchar(255) NOT NULL, resumer_type varchar(100) NOT NULL, position_key varchar(255) NOT NULL,
		position_data text, created_at timestamp DEFAULT now(), updated_at timestamp DEFAULT now(), UNIQUE (task_id, resumer_type, position_key));
		INSERT INTO positions (task_id, resumer_type, position_key, position_data) VALUES ('old', 'CdcDoing', 'default_key', '{"type":"PgCdc","lsn":"`+lsn+`","timestamp":""}')`)
	for i, resumer := range []string{"resume_type=from_target", "resume_type=from_db\ndb_type=pg\nurl=" + p.to.URL()} {
		run := dir.Write("cdc.ini", ini("cdc", resumer+"\ntable_full_name=public.positions")).Start("cdc.ini")
		p.from.Exec(t, fmt.Sprintf("INSERT INTO done VALUES (%d)", 4+i))
		p.awaitRows(t, run, "TABLE done", []string{"[[3] [4]]", "[[3] [4] [5]]"}[i])
		interrupt(run).Want(0)
	}
}

func TestPostgresKeepsTheStreamAliveWhileTheTargetIsSlow(t *testing.T) {
	p := newPGSource(t)
	p.both(t, "CREATE TABLE t (id int PRIMARY KEY)")
	p.from.Exec(t, "ALTER DATABASE "+p.from.Name+" SET wal_sender_timeout = '4s'")
	run := p.follow(t, harness.NewDir(t), "sinker.batch_size = 1")
	p.from.Exec(t, "INSERT INTO t VALUES (0)")
	p.awaitSame(t, run, "t")
	const sender = "SELECT active_pid FROM pg_replication_slots WHERE database = current_database()"
	before := p.from.Value(t, sender)
	p.to.Exec(t, "BEGIN; LOCK TABLE t")
	p.from.Exec(t, "INSERT INTO t SELECT generate_series(1, 20)")
	p.to.Exec(t, "SELECT pg_sleep(6); COMMIT")
	p.awaitSame(t, run, "t")
	wantEqual(t, "the sending process", before, p.from.Value(t, sender))
	interrupt(run).Want(0)
}

func TestPostgresSeesColumnsThatOnlyLookTheSame(t *testing.T) {
	for change, says := range map[string]string{
		"ALTER TABLE t DROP b; ALTER TABLE t ADD b int":                                         "dropped and added again, so",
		"ALTER TABLE t RENAME a TO x; ALTER TABLE t RENAME b TO a; ALTER TABLE t RENAME x TO b": "another order",
	} {
		t.Run(says, func(t *testing.T) {
			p := newPGSource(t)
			p.from.Exec(t, "CREATE TABLE t (id int PRIMARY KEY, a int, b int); INSERT INTO t VALUES (1, 2, 3), (7, 8, 9)")
			dir := harness.NewDir(t)
			run := dir.Start(p.urls("migrate", "--follow")...)
			run.Await("following changes")
			interrupt(run).Want(0)
			p.from.Exec(t, change+"; INSERT INTO t VALUES (4, 5, 6); DELETE FROM t WHERE id = 7")
			for range 2 {
				dir.Run(p.urls("cutover")...).Want(1, says)
			}

			p.to.Exec(t, change)
			dir.Run(p.urls("migrate", "--follow", "--init")...).Want(1, "would stay")
			dir.Run(p.urls("migrate", "--follow")...).Want(1, "would stay")
			p.to.Exec(t, "TRUNCATE t")
			dir.Run(p.urls("cutover")...).Want(0)
			p.wantSame(t, "t")
		})
	}
}

func TestPostgresPassesARename(t *testing.T) {
	p := newPGSource(t)
	p.both(t, "CREATE TABLE t (id int PRIMARY KEY)")
	dir := harness.NewDir(t)
	interrupt(p.follow(t, dir)).Want(0)
	p.from.Exec(t, "INSERT INTO t VALUES (1)", "ALTER TABLE t RENAME TO u; INSERT INTO u VALUES (2)")
	_, id, _ := strings.Cut(dir.Run("run", "task.toml").Want(1, "now called public.u").Stderr, "--pass-ddl ")
	p.to.Exec(t, "ALTER TABLE t RENAME TO u")
	run := p.follow(t, dir, `extractor.pass_ddl = "`+id[:8]+`"`)
	p.from.Exec(t, "INSERT INTO u VALUES (3)")
	p.awaitSame(t, run, "u")
	interrupt(run).Want(0)
}
