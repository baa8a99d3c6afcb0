package changes_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
	"github.com/caisson-dts/caisson/conformance/internal/rig"
	"github.com/caisson-dts/caisson/conformance/internal/servers"
)

func TestPostgresChangesKeepEveryType(t *testing.T) {
	for _, flavour := range []servers.Flavour{servers.Postgres13, servers.Postgres18} {
		t.Run(string(flavour), func(t *testing.T) {
			pg := rig.PGPairOf(t, servers.Source(t, flavour).NewDatabase(t), servers.Target(t, servers.Postgres).NewDatabase(t), rig.Fixture(t, "postgres_types.sql"),
				`DROP TABLE types.no_columns; ALTER TABLE types."odd.""name" REPLICA IDENTITY FULL; ALTER TABLE types.others REPLICA IDENTITY FULL`)
			p := pg.Engine()
			p.DropSlotsLater(t)
			harness.Run(t, p.Task.CopyStructure()).Want(0)
			dir := harness.NewDir(t)
			interrupt(p.Follow(t, dir)).Want(0)
			for _, table := range p.From.Column(t, "SELECT format('types.%I', tablename) FROM pg_tables WHERE schemaname = 'types' AND tablename <> 'computed'") {
				p.From.Exec(t, fmt.Sprintf("CREATE TEMP TABLE kept ON COMMIT DROP AS TABLE %s; DELETE FROM %[1]s; INSERT INTO %[1]s TABLE kept", table))
			}
			p.From.Exec(t, `DELETE FROM types.computed; INSERT INTO types.computed (n) VALUES (4); UPDATE types.texts SET id = id + 10; UPDATE types.others SET id = -id`)
			dir.Run("cutover", "task.toml").Want(0)
			got := rig.PGContents(t, p.To)
			delete(got, "apecloud_metadata.apedts_task_position")
			rig.WantEqual(t, "rows", rig.PGContents(t, p.From), got)
		})
	}
}

func TestPostgresResumesBetweenInterleavedCommits(t *testing.T) {
	p := newPGSource(t)
	p.Both(t, "CREATE TABLE t (id int PRIMARY KEY)")
	p.From.Exec(t, "CREATE TABLE busy (id int)")
	dir := harness.NewDir(t)
	run := p.Follow(t, dir, `filter.ignore_tbs = "public.busy"`)
	early := p.From.Server.Connect(t, p.From.Name)
	early.Exec(t, "BEGIN; INSERT INTO t VALUES (1)")
	p.From.Exec(t, "INSERT INTO t VALUES (2)")
	p.AwaitRows(t, run, "SELECT id FROM t", "[[2]]")
	_ = run.Kill()
	early.Exec(t, "COMMIT")
	run = dir.Start("run", "task.toml")
	p.AwaitSame(t, run, "t")

	rig.WantEqual(t, "published tables", []string{"t"}, p.From.Column(t, "SELECT tablename FROM pg_publication_tables"))
	p.From.Exec(t, "INSERT INTO busy SELECT generate_series(1, 1000)")
	head := p.From.Value(t, "SELECT pg_current_wal_insert_lsn()")
	harness.Eventually(t, "the slot moves past the other table's changes", func() bool {
		return p.From.Value(t, "SELECT confirmed_flush_lsn >= '"+head+"' FROM pg_replication_slots WHERE database = current_database()") == "t"
	})
	interrupt(run).Want(0)
}

func TestPostgresRefusesALostSlot(t *testing.T) {
	p := newPGSource(t)
	p.Both(t, "CREATE TABLE t (id int PRIMARY KEY)")
	dir, slot := harness.NewDir(t), servers.UniqueName()
	interrupt(p.Follow(t, dir, `extractor.slot_name = "`+slot+`"`, "extractor.recreate_slot_if_exists = true")).Want(0)
	harness.Eventually(t, "the slot is dropped", func() bool {
		_, err := p.From.Query(t.Context(), "SELECT pg_drop_replication_slot('"+slot+"')")
		return err == nil
	})
	p.From.Exec(t, "INSERT INTO t VALUES (1)")
	dir.Run("run", "task.toml").Want(1, "is gone")
	p.From.Exec(t, "SELECT pg_create_logical_replication_slot('"+slot+"', 'pgoutput')")
	dir.Run("run", "task.toml").Want(1, "past the saved position")
	p.To.Exec(t, `UPDATE apecloud_metadata.apedts_task_position SET position_data = '{"type":"PgCdc","lsn":"F/0","system_id":"1"}' WHERE resumer_type = 'CdcDoing'`)
	dir.Run("run", "task.toml").Want(1, "another server")
}

func TestPostgresNeverBreaksUpdatesOfATableWithNoIdentity(t *testing.T) {
	p := newPGSource(t)
	p.Both(t, "CREATE TABLE t (id int)")
	dir := harness.NewDir(t)
	dir.Run(p.URLs("migrate", "--follow")...).Want(1, "REPLICA IDENTITY FULL")
	rig.WantEqual(t, "publications", "0", p.From.Value(t, "SELECT count(*) FROM pg_publication"))
	run := p.Follow(t, dir)
	p.From.Exec(t, "INSERT INTO t VALUES (1)")
	p.AwaitSame(t, run, "t")
	p.From.Exec(t, "UPDATE t SET id = 2; SELECT pg_stat_force_next_flush()")
	run.Wait().Want(1, "only its inserts", "has had an update or a delete")
}

func TestPostgresFollowsPartitionsAndQuietDDL(t *testing.T) {
	p := newPGSource(t)
	p.Both(t, `CREATE TABLE t (id int PRIMARY KEY, v int) PARTITION BY RANGE (id); CREATE TABLE low (v int, id int NOT NULL);
		ALTER TABLE t ATTACH PARTITION low FOR VALUES FROM (0) TO (10); CREATE TABLE high PARTITION OF t FOR VALUES FROM (10) TO (20)`)
	run := p.Follow(t, harness.NewDir(t))
	p.To.Exec(t, "CREATE TABLE top PARTITION OF t DEFAULT")
	p.From.Exec(t, "CREATE TABLE top PARTITION OF t DEFAULT", "INSERT INTO t VALUES (1, 5), (2, 6), (11, 7), (30, 8)", "TRUNCATE high", "UPDATE t SET id = 12 WHERE id = 1")
	p.AwaitSame(t, run, "t")
	p.From.Exec(t, "ALTER TABLE t ADD c int DEFAULT 3")
	run.Wait().Want(1, "the column c was added")
}

func TestTasksBegunUnderApeDTSCarryOn(t *testing.T) {
	p := newPGSource(t)
	p.Both(t, "CREATE TABLE done (id int PRIMARY KEY); CREATE TABLE half (id int PRIMARY KEY)")
	slot := servers.UniqueName()
	p.From.Exec(t, "INSERT INTO done VALUES (1); INSERT INTO half VALUES (5), (6), (7)", "CREATE PUBLICATION "+slot+"_publication_for_all_tables FOR ALL TABLES",
		"SELECT pg_create_logical_replication_slot('"+slot+"', 'pgoutput')", "INSERT INTO done VALUES (2)")
	lsn := p.From.Value(t, "SELECT pg_current_wal_insert_lsn()")
	p.From.Exec(t, "INSERT INTO done VALUES (3)")
	ini := func(job, resumer string) string {
		return fmt.Sprintf("[global]\ntask_id=old\n[extractor]\ndb_type=pg\nextract_type=%s\nurl=%s\nslot_name=%s\n[sinker]\ndb_type=pg\nurl=%s\n[filter]\ndo_dbs=public\n[resumer]\n%s\n",
			job, p.From.URL(), slot, p.To.URL(), resumer)
	}
	dir := harness.NewDir(t).Write("copy.ini", ini("snapshot", "resume_type=from_log\nlog_dir=."))
	dir.Write("finished.log", `2025-03-01 09:00:00.123456 | {"type":"RdbSnapshotFinished","db_type":"pg","schema":"public","tb":"done"}`+"\r\n")
	dir.Write("position.log", `2025-03-01 09:00:00.123456 | checkpoint_position | {"type":"RdbSnapshot","db_type":"pg","schema":"public","tb":"half","order_key":{"single":["id","6"]}}
2025-03-01 09:00:01.000000 | checkpoint_position | {"type":"None"}`)
	for range 2 {
		dir.Run("copy.ini").Want(0)
		rig.WantEqual(t, "rows", []string{"7"}, p.To.Column(t, "TABLE half UNION ALL TABLE done"))
	}

	p.To.Exec(t, `CREATE TABLE public.positions (id bigserial PRIMARY KEY, task_id varchar(255) NOT NULL, resumer_type varchar(100) NOT NULL, position_key varchar(255) NOT NULL,
		position_data text, created_at timestamp DEFAULT now(), updated_at timestamp DEFAULT now(), UNIQUE (task_id, resumer_type, position_key));
		INSERT INTO positions (task_id, resumer_type, position_key, position_data) VALUES ('old', 'CdcDoing', 'default_key', '{"type":"PgCdc","lsn":"`+lsn+`","timestamp":""}')`)
	for i, resumer := range []string{"resume_type=from_target", "resume_type=from_db\ndb_type=pg\nurl=" + p.To.URL()} {
		run := dir.Write("cdc.ini", ini("cdc", resumer+"\ntable_full_name=public.positions")).Start("cdc.ini")
		p.From.Exec(t, fmt.Sprintf("INSERT INTO done VALUES (%d)", 4+i))
		p.AwaitRows(t, run, "TABLE done", []string{"[[3] [4]]", "[[3] [4] [5]]"}[i])
		interrupt(run).Want(0)
	}
}

func TestPostgresKeepsTheStreamAliveWhileTheTargetIsSlow(t *testing.T) {
	p := newPGSource(t)
	p.Both(t, "CREATE TABLE t (id int PRIMARY KEY)")
	p.From.Exec(t, "ALTER DATABASE "+p.From.Name+" SET wal_sender_timeout = '4s'")
	run := p.Follow(t, harness.NewDir(t), "sinker.batch_size = 1")
	p.From.Exec(t, "INSERT INTO t VALUES (0)")
	p.AwaitSame(t, run, "t")
	const sender = "SELECT active_pid FROM pg_replication_slots WHERE database = current_database()"
	before := p.From.Value(t, sender)
	p.To.Exec(t, "BEGIN; LOCK TABLE t")
	p.From.Exec(t, "INSERT INTO t SELECT generate_series(1, 20)")
	p.To.Exec(t, "SELECT pg_sleep(6); COMMIT")
	p.AwaitSame(t, run, "t")
	rig.WantEqual(t, "the sending process", before, p.From.Value(t, sender))
	interrupt(run).Want(0)
}

func TestPostgresSeesColumnsThatOnlyLookTheSame(t *testing.T) {
	for change, says := range map[string]string{
		"ALTER TABLE t DROP b; ALTER TABLE t ADD b int":                                         "dropped and added again, so",
		"ALTER TABLE t RENAME a TO x; ALTER TABLE t RENAME b TO a; ALTER TABLE t RENAME x TO b": "another order",
	} {
		t.Run(says, func(t *testing.T) {
			p := newPGSource(t)
			p.From.Exec(t, "CREATE TABLE t (id int PRIMARY KEY, a int, b int); INSERT INTO t VALUES (1, 2, 3), (7, 8, 9)")
			dir := rig.QuickDir(t)
			run := dir.Start(p.URLs("migrate", "--follow")...)
			run.Await("following changes")
			interrupt(run).Want(0)
			p.From.Exec(t, change+"; INSERT INTO t VALUES (4, 5, 6); DELETE FROM t WHERE id = 7")
			for range 2 {
				dir.Run(p.URLs("cutover")...).Want(1, says)
			}

			p.To.Exec(t, change)
			dir.Run(p.URLs("migrate", "--follow", "--init")...).Want(1, "would stay")
			dir.Run(p.URLs("migrate", "--follow")...).Want(1, "would stay")
			p.To.Exec(t, "TRUNCATE t")
			dir.Run(p.URLs("cutover")...).Want(0)
			p.WantSame(t, "t")
		})
	}
}

func TestPostgresPassesARename(t *testing.T) {
	p := newPGSource(t)
	p.Both(t, "CREATE TABLE t (id int PRIMARY KEY)")
	dir := harness.NewDir(t)
	interrupt(p.Follow(t, dir)).Want(0)
	p.From.Exec(t, "INSERT INTO t VALUES (1)", "ALTER TABLE t RENAME TO u; INSERT INTO u VALUES (2)")
	_, id, _ := strings.Cut(dir.Run("run", "task.toml").Want(1, "now called public.u").Stderr, "--pass-ddl ")
	p.To.Exec(t, "ALTER TABLE t RENAME TO u")
	run := p.Follow(t, dir, `extractor.pass_ddl = "`+id[:8]+`"`)
	p.From.Exec(t, "INSERT INTO u VALUES (3)")
	p.AwaitSame(t, run, "u")
	interrupt(run).Want(0)
}
