package mysql_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
	"github.com/caisson-dts/caisson/conformance/internal/rig"
	"github.com/caisson-dts/caisson/conformance/internal/servers"
	"github.com/caisson-dts/caisson/sdk"
)

// fillMySQLLogged adds the values whose form in the log is furthest from their text.
func fillMySQLLogged(t *testing.T, db *servers.Database) {
	values := [][]string{
		{"double", "1e15", "1e14", "1234567890123456.5e0", "1e-15", "1.2345678901234567e-15", "1e-16", "123456789012345678e0", "1e22"},
		{"decimal(19,9)", "0", "-1000000000.000000001", "-0.5"}, {"decimal(9,0)", "0", "-999999999"}, {"decimal(4,4)", "-0.0001"},
		{"time", "'-00:00:01'", "'838:59:59'"}, {"time(1)", "'-00:00:00.1'", "'-10:00:01.9'"}, {"time(4)", "'-00:00:01.0001'", "'1:2:3.45'"},
		{"datetime(2)", "'9999-12-31 23:59:59.99'"}, {"timestamp(6) NULL", "'2038-01-19 03:14:07.999999'", "'1970-01-01 00:00:01'"},
		{"mediumint", "-8388608", "8388607"}, {"smallint unsigned", "65535"}, {"bit(9)", "257"},
		{"char(255)", "REPEAT('😀', 255)", "'a  '"}, {"char(3) CHARSET utf32", "'😀'", "'a '"}, {"binary(3)", "x''", "'a  '", "x'000100'"},
		{"varchar(9) CHARSET ujis", "x'8FB0A1A4A28EB1'"}, {"varchar(9) CHARSET utf16le", "'a😀'"}, {"varchar(9) CHARSET big5", "x'A440A45C'"},
		{"mediumblob", "REPEAT('ab', 40000)"}, {"set('','a','b')", "3", "6", "1"},
	}
	if db.Server.Flavour == servers.MariaDB {
		values = append(values,
			[]string{"uuid", "'123e4567-e89b-12d3-a456-426655440000'", "'00112233-4455-6677-8899-000000000000'"},
			[]string{"inet6", "'::1.2.3.4'", "'1:0:2:3:4:5:6:0'"}, []string{"inet4", "'10.0.0.0'"},
			[]string{"text COMPRESSED", "REPEAT('é', 900)", "''", "'a'"}, []string{"varchar(255) COMPRESSED CHARSET latin1", "REPEAT('é', 200)", "'a'"})
	} else {
		values = append(values, []string{"varchar(9) CHARSET gb18030", "'a中😀'"}, []string{
			"json", "JSON_ARRAY(1e15, 1e14, 1e-15, 1.2345678901234567e-15, -1.2345678901234567e-15, 1234567890123456.5e0, -0e0, 1e0, true, false, null, -70000, 70000, -5, 18446744073709551615)",
			"JSON_ARRAY(DATE '2020-01-02', TIME '-838:00:01.5', TIMESTAMP '2020-01-02 03:04:05', x'00ff', b'101', CAST(REPEAT('x', 114) AS BINARY), CAST(REPEAT('x', 58) AS BINARY))",
			"JSON_OBJECT('bb', REPEAT('x', 70000), 'a', JSON_ARRAY(70000, -70000), 'c', -70000, '', CONVERT(x'011F7F080C0A0D092F' USING utf8mb4))",
			`'"s"'`, "'{}'", "'1.5'",
		})
	}
	for i, entry := range values {
		db.Exec(t, fmt.Sprintf("CREATE TABLE w%d (v %s); INSERT INTO w%[1]d VALUES (%[3]s)", i, entry[0], strings.Join(entry[1:], "), (")))
	}
}

func TestMySQLChangesHaveTheFormOfASnapshot(t *testing.T) {
	eachMySQL(t, mysqlFlavours, func(t *testing.T, db *servers.Database) {
		s := followMySQL(t, db)
		db.Exec(t, mysqlOwnSchema(db.Server.Flavour)...)
		db.Exec(t, rig.MySQLSchema[:6]...)
		rig.FillMySQLValues(t, db)
		fillMySQLLogged(t, db)
		tables := rig.MySQLTables(t, db)
		s.Tables = newMySQLStream(t, db, tables...).Tables

		reader := openMySQL(t, db.Server).(sdk.RowReader)
		if _, err := reader.BeginSnapshot(t.Context(), sdk.SnapshotRequest{}); err != nil {
			t.Fatal(err)
		}
		want, shapes := map[string][]string{}, map[string]*sdk.Shape{}
		for _, table := range s.Tables {
			for _, row := range mysqlRows(readMySQL(t, reader, table.Selection)) {
				want[table.Table.Name], shapes[table.Table.Name] = append(want[table.Table.Name], mysqlLine(row)), row.Shape
			}
			slices.Sort(want[table.Table.Name])
		}
		_ = reader.(sdk.Instance).Close()
		// A plan shows a label outside the basic plane as a question mark.
		garble := strings.NewReplacer("😀", "?", "😁", "?").Replace
		garbled := cmp.Comparer(func(a, b string) bool { return garble(a) == garble(b) })
		compare := func() {
			t.Helper()
			if _, err := s.read(); err != nil {
				t.Fatal(err)
			}
			got := map[string][]string{}
			for _, row := range s.rows {
				name := row.Shape.Table.Name
				got[name] = append(got[name], mysqlLine(sdk.Row{Shape: row.Shape, Op: sdk.Insert, After: append(row.Before, row.After...)}))
				if slices.Sort(got[name]); len(got[name]) == 1 && !cmp.Equal(shapes[name], row.Shape, garbled) {
					t.Errorf("shape (-snapshot +log):\n%s", cmp.Diff(shapes[name], row.Shape))
				}
			}
			if diff := cmp.Diff(want, got); diff != "" || len(got) < len(rig.MySQLValues) {
				t.Errorf("rows (-snapshot +log):\n%s", diff)
			}
		}
		compare()
		for _, table := range tables {
			db.Exec(t, "DELETE FROM "+db.Server.Quote(table))
		}
		compare()
	})
}

func TestMySQLTransactionsAndMarks(t *testing.T) {
	eachMySQL(t, mysqlFlavours, func(t *testing.T, db *servers.Database) {
		db.Exec(t, "CREATE TABLE t (id int PRIMARY KEY, secret int)", "CREATE TABLE other (id int)",
			"CREATE TABLE child (id int, FOREIGN KEY (id) REFERENCES t (id) ON DELETE CASCADE)")
		s := followMySQL(t, db, "t", "child")
		s.Tables[0].SkipColumns = []string{"SECRET"}
		db.Exec(t, "BEGIN; INSERT INTO t VALUES (1, 0), (2, 0); INSERT INTO other VALUES (1); SAVEPOINT a; INSERT INTO t VALUES (9, 0)",
			"ROLLBACK TO a; UPDATE t SET id = 3 WHERE id = 1; INSERT INTO other VALUES (2); COMMIT", "FLUSH BINARY LOGS",
			"SET foreign_key_checks = 0; DELETE FROM t WHERE id = 2; SET foreign_key_checks = 1", "INSERT INTO other VALUES (3)", "FLUSH BINARY LOGS")
		s.want("[insert t id=1", "insert t id=2", "update t id=1 id=3]", "[delete t id=2]")
		if s.rows[0].Marks&sdk.Cascades != 0 || s.rows[3].Marks&sdk.Cascades != 0 {
			t.Error("a change that cascades nothing is marked")
		}

		db.Exec(t, "INSERT INTO child VALUES (3)", "DELETE FROM t")
		lines, err := s.read()
		logged := slices.ContainsFunc(lines, func(line string) bool { return strings.Contains(line, "delete child") })
		for _, row := range s.rows[1:] {
			if marked := row.Marks&sdk.Cascades != 0; err != nil || marked == logged {
				t.Errorf("the mark is %t in %q, %v", marked, lines, err)
			}
		}

		// One XA transaction is prepared before the position, and another is rolled back.
		early := db.Server.Connect(t, db.Name)
		early.Exec(t, "XA START 'e'; INSERT INTO t VALUES (10, 0), (11, 0); XA END 'e'; XA PREPARE 'e'")
		db.Exec(t, "FLUSH BINARY LOGS", "XA START 'r'; INSERT INTO t VALUES (12, 0); XA END 'r'; XA PREPARE 'r'; XA ROLLBACK 'r'")
		s.want()
		db.Exec(t, "XA START 'o'; INSERT INTO t VALUES (13, 0); XA END 'o'; XA COMMIT 'o' ONE PHASE",
			"XA START 'r'; INSERT INTO t VALUES (14, 0); XA END 'r'; XA PREPARE 'r'")
		early.Exec(t, "XA COMMIT 'e'")
		db.Exec(t, "XA COMMIT 'r'", "TRUNCATE child")
		s.want("[insert t id=13]", "[insert t id=10", "insert t id=11]", "[insert t id=14]", "truncate_table child")

		// Changes up to a table's snapshot are left out, and those up to its last are marked.
		db.Exec(t, "INSERT INTO t VALUES (20, 0)")
		s.Tables[0].After = followMySQL(t, db).From.Order
		db.Exec(t, "INSERT INTO t VALUES (21, 0)")
		s.Tables[0].Settled = followMySQL(t, db).From.Order
		db.Exec(t, "INSERT INTO t VALUES (22, 0)")
		s.want("[insert t id=21 replayed]", "[insert t id=22]")
	})
}

func TestMySQLStopsAtWhatItCannotApply(t *testing.T) {
	eachMySQL(t, rig.MySQLAndMariaDB, func(t *testing.T, db *servers.Database) {
		db.Exec(t, "CREATE TABLE t (id int PRIMARY KEY, j json)", "CREATE TABLE other (id int PRIMARY KEY, n int)")
		cases := [][2]string{
			{"SET binlog_row_image = 'MINIMAL'; INSERT INTO other (id) VALUES (1); UPDATE t SET id = 5", "binlog_row_image=FULL"},
			{"SET binlog_format = 'STATEMENT'; UPDATE t SET id = 5", "binlog_format=ROW"},
			{"SET sql_log_bin = 0; ALTER TABLE t MODIFY id bigint; SET sql_log_bin = 1; UPDATE t SET id = 5", "outside the binlog"},
		}
		if db.Server.Flavour == servers.MySQL {
			cases = append(cases, [2]string{"SET binlog_row_value_options = 'PARTIAL_JSON'; UPDATE t SET j = JSON_SET(j, '$[0]', 2)", "only in part"})
		}
		for _, c := range cases {
			db.Exec(t, "DELETE FROM t")
			s := followMySQL(t, db, "t")
			db.Exec(t, "INSERT INTO t VALUES (1, '[1]')")
			db.Server.Connect(t, db.Name).Exec(t, c[0])
			s.wantStop(sdk.CodeUnsupported, c[1], "[insert t id=1 j=[1]]")
			s.wantStop(sdk.CodeUnsupported, c[1])
		}

		db.Exec(t, "CREATE TABLE pair (a int, b int)")
		s := followMySQL(t, db, "pair")
		db.Exec(t, "INSERT INTO pair VALUES (1, 2)", "ALTER TABLE pair MODIFY b int FIRST", "INSERT INTO pair (a, b) VALUES (3, 4)")
		forgetful := *s
		forgetful.Memo = ""
		forgetful.wantStop(sdk.CodeUnsupported, "are not known")
		s.want("[insert pair a=1 b=2]", "alter_table pair", "[insert pair b=4 a=3]")
	})
}

// TestMySQLColumnsOfTheirTime reads the log only at the end, when the catalog is of no help.
func TestMySQLColumnsOfTheirTime(t *testing.T) {
	eachMySQL(t, mysqlFlavours, func(t *testing.T, db *servers.Database) {
		to := db.Server.NewDatabase(t)
		s := followMySQL(t, db, "t")
		s.Routes = sdk.Routes{Schemas: map[string]string{db.Name: to.Name}}
		var want []sdk.Row
		for _, sql := range []string{
			"CREATE TABLE /* a */ t (id integer unsigned, a int DEFAULT 1, b int DEFAULT 2, `x``y` enum('p ', \"q\") DEFAULT 'q', PRIMARY KEY (id)) CHARSET latin1",
			"ALTER TABLE t CHANGE a b int DEFAULT 3, CHANGE b a int DEFAULT 4",
			"ALTER TABLE t ADD s varchar(9) DEFAULT 'é' FIRST, ADD COLUMN (d numeric DEFAULT 5, f bool DEFAULT 1), MODIFY a bigint unsigned DEFAULT 7 AFTER s",
			"ALTER TABLE t DROP b, RENAME COLUMN id TO k, DEFAULT CHARSET = utf8mb4, ADD u tinytext, ADD INDEX (d), ALGORITHM = COPY",
			"SET sql_mode = 'ANSI_QUOTES,NO_BACKSLASH_ESCAPES'; ALTER TABLE \"t\" /*!50100 ADD \"q\" set('a\\', 'b') DEFAULT 'a\\' */ /*!999999 , DROP d */; " + rig.MySQLLax,
			"SET time_zone = '+05:00'; ALTER TABLE t ADD made timestamp(6) NULL DEFAULT CURRENT_TIMESTAMP(6), ADD fixed timestamp NULL DEFAULT '2020-01-01'; " + rig.MySQLLax,
			"CREATE TABLE fresh LIKE t; ALTER TABLE fresh ADD p point, DROP made; RENAME TABLE t TO old, fresh TO t",
			"CREATE INDEX by_f ON t (f); CREATE TABLE c (k int unsigned, FOREIGN KEY (k) REFERENCES t (k)); DROP INDEX by_f ON t; DROP TABLE c",
			"ALTER TABLE t RENAME TO gone; CREATE TABLE t (k int NOT NULL, z binary(2) DEFAULT 'a', j json); DROP TABLE IF EXISTS gone, never",
			"DROP TABLE t; CREATE TABLE t SELECT 1 k, 'é' e FROM old LIMIT 0",
		} {
			db.Exec(t, sql, "TRUNCATE t")
			key := map[bool]string{true: "id", false: "k"}[len(want) < 3]
			db.Exec(t, "INSERT INTO t ("+key+") VALUES (7)")
			reader := openMySQL(t, db.Server).(sdk.RowReader)
			if _, err := reader.BeginSnapshot(t.Context(), sdk.SnapshotRequest{}); err != nil {
				t.Fatal(err)
			}
			row := mysqlRows(readMySQL(t, reader, s.Tables[0].Selection))[0]
			row.Marks = sdk.FirstInTransaction | sdk.LastInTransaction
			want, _ = append(want, row), reader.(sdk.Instance).Close()
		}
		db.Exec(t, "ALTER TABLE t ADD last int", "INSERT INTO old (k) VALUES (8)")
		if _, err := s.read(); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, s.rows); diff != "" {
			t.Errorf("rows (-snapshots +log):\n%s", diff)
		}
		target := openMySQL(t, db.Server).(sdk.DDLWriter)
		for _, event := range s.events {
			if err := target.ApplyDDL(t.Context(), event.SQL); err != nil {
				t.Fatalf("%+v: %v", event, err)
			}
		}
		to.Exec(t, rig.MySQLLax)
		rig.MySQLPair{From: db, To: to}.WantSameStructure(t)

		if _, err := s.read(); err != nil { // the target is on the same server
			t.Fatal(err)
		}
		db.Exec(t, "CREATE TABLE filled (id int); INSERT INTO filled VALUES (1); CREATE VIEW v AS SELECT * FROM t",
			"ALTER TABLE filled ADD made datetime(6) DEFAULT CURRENT_TIMESTAMP(6)", "ALTER TABLE filled COMMENT 'c', ADD KEY (id)",
			"CREATE TABLE IF NOT EXISTS t (k int)", "ALTER TABLE t ADD n int AUTO_INCREMENT PRIMARY KEY", "REPAIR TABLE t")
		kinds := []string{"create_table filled", "alter_table filled", "alter_table filled", "create_table t", "alter_table t", "alter_table t"}
		if db.Server.Flavour == servers.MariaDB { // it does not log a CREATE that did nothing
			kinds = slices.Delete(kinds, 3, 4)
		}
		s.want(kinds...)
		for i, event := range s.events {
			if opaque := i >= len(kinds)-2; event.Harmless != (i >= 2 && !opaque) || (event.SQL == "") != opaque {
				t.Errorf("event %d is %+v", i, event)
			}
			if i < 2 && target.ApplyDDL(t.Context(), event.SQL) == nil && i == 0 {
				to.Exec(t, "INSERT INTO filled VALUES (1)")
			}
		}
		if a, b := db.Value(t, "SELECT made FROM filled"), to.Value(t, "SELECT made FROM filled"); a != b {
			t.Errorf("a new column was filled with %s, and on the source with %s", b, a)
		}
	})
}

// TestMySQLRandomAlters moves columns of one width, which the log cannot tell apart.
func TestMySQLRandomAlters(t *testing.T) {
	eachMySQL(t, rig.MySQLAndMariaDB, func(t *testing.T, db *servers.Database) {
		db.Exec(t, "CREATE TABLE t (a int DEFAULT 1, b int DEFAULT 2, c int DEFAULT 3)")
		s := followMySQL(t, db, "t")
		random := rand.New(rand.NewPCG(5, 6))
		pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
		name := func() string { return pick("a", "b", "c", "d", "E") }
		var want []string
		for try := 0; len(want) < 40; try++ {
			var clauses []string
			old := db.Column(t, "SHOW COLUMNS FROM t")
			for i, at := range random.Perm(len(old))[:1+random.IntN(len(old))] {
				definition := name() + pick(fmt.Sprintf(" int DEFAULT -%d%d", try, i), fmt.Sprintf(" int unsigned DEFAULT 42000%05d", try*5+i)) +
					pick("", " FIRST", " AFTER "+name())
				clauses = append(clauses, pick("ADD "+definition, "DROP "+old[at], "MODIFY "+old[at]+definition[1:],
					"CHANGE "+old[at]+" "+definition, "RENAME COLUMN "+old[at]+" TO "+name()))
			}
			if _, err := db.Query(t.Context(), "ALTER TABLE t "+strings.Join(clauses, ", ")); err != nil {
				continue
			}
			db.Exec(t, "INSERT INTO t VALUES ()")
			line, values := "[insert t", db.Rows(t, "SELECT * FROM t")[0]
			for i, column := range db.Column(t, "SHOW COLUMNS FROM t") {
				line += " " + column + "=" + values[i]
			}
			want = append(want, line+"]")
			db.Exec(t, "SET sql_log_bin = 0; DELETE FROM t; SET sql_log_bin = 1")
		}
		got, err := s.read()
		got = slices.DeleteFunc(got, func(line string) bool { return line == "alter_table t" })
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("error %v; rows (-want +got):\n%s", err, diff)
		}
	})
}

func mysqlPosition(t *testing.T, p sdk.Position) (out struct {
	File   string      `json:"binlog_filename"`
	Offset json.Number `json:"next_event_position"`
	GTIDs  string      `json:"gtid_set"`
},
) {
	t.Helper()
	if err := json.Unmarshal([]byte(p.Text), &out); err != nil {
		t.Fatal(err)
	}
	return out
}

func TestMySQLStartRules(t *testing.T) {
	eachMySQL(t, rig.MySQLAndMariaDB, func(t *testing.T, db *servers.Database) {
		nextSecond := func() string {
			at := time.Now().Truncate(time.Second).Add(time.Second)
			time.Sleep(time.Until(at))
			return at.UTC().Format(time.RFC3339)
		}
		db.Exec(t, "CREATE TABLE t (id int)")
		s := followMySQL(t, db, "t")
		db.Exec(t, "INSERT INTO t VALUES (1)")
		s.want("[insert t id=1]")
		at, since := mysqlPosition(t, s.From), nextSecond()
		db.Exec(t, "INSERT INTO t VALUES (2)", "FLUSH BINARY LOGS")
		until := nextSecond()
		db.Exec(t, "INSERT INTO t VALUES (3)")

		place := map[string]string{"gtid_enabled": "true", "binlog_filename": at.File, "binlog_position": at.Offset.String()}
		for _, stream := range []sdk.Stream{
			{Options: place}, {Since: since}, {Options: map[string]string{"gtid_enabled": "true", "gtid_set": at.GTIDs, "binlog_filename": "none"}},
			{From: sdk.Position{Text: fmt.Sprintf(`{"type":"MysqlCdc","server_id":"","binlog_filename":%q,"next_event_position":%s,"gtid_set":""}`, at.File, at.Offset)}},
		} {
			s.Options, s.Since, s.From, s.Memo = stream.Options, stream.Since, stream.From, ""
			s.want("[insert t id=2]", "[insert t id=3]")
			executed := db.Value(t, map[bool]string{true: "SELECT @@gtid_binlog_pos", false: "SELECT @@global.gtid_executed"}[db.Server.Flavour == servers.MariaDB])
			if got := mysqlPosition(t, s.From).GTIDs; got != strings.ReplaceAll(executed, "\n", "") {
				t.Errorf("the position has the GTIDs %s, and the server %s", got, executed)
			}
		}
		s.From, s.Since, s.Until = sdk.Position{}, since, until
		s.want("[insert t id=2]")
		s.ended, s.Until = false, time.Now().Add(time.Second).UTC().Format(time.RFC3339)
		s.want("[insert t id=3]") // it ends though the source is idle

		s = newMySQLStream(t, db, "t")
		offset, _ := at.Offset.Int64()
		s.Options = map[string]string{"binlog_filename": at.File, "binlog_position": fmt.Sprint(offset + 1)}
		s.wantStop(sdk.CodeConfig, "not between two transactions")

		s.Options = map[string]string{"heartbeat_tb": db.Name + ".beat", "server_id": "77"}
		s.Tables = newMySQLStream(t, db, "t", "beat").Tables
		s.want()
		for range 2 {
			if _, err := s.open().TendStream(t.Context(), sdk.TendRequest{Stream: s.Stream, Beat: true}); err != nil {
				t.Fatal(err)
			}
		}
		if got := db.Value(t, "SELECT flushed_next_event_position FROM beat WHERE server_id = 77"); got != mysqlPosition(t, s.From).Offset.String() {
			t.Errorf("the heartbeat has the position %s, not %s", got, s.From.Text)
		}
		s.want()
		if err := s.open().DropStream(t.Context(), s.Stream); err != nil || len(rig.MySQLTables(t, db)) != 1 {
			t.Errorf("the heartbeat's table stays: %v", err)
		}
	})
}

func TestMySQLPositionOutlivesFilesButNotTheLog(t *testing.T) {
	for _, flavour := range rig.MySQLAndMariaDB {
		t.Run(string(flavour), func(t *testing.T) {
			reset, compress := "RESET BINARY LOGS AND GTIDS", "binlog-transaction-compression=ON"
			if flavour == servers.MariaDB {
				reset, compress = "RESET MASTER", "log-bin-compress=ON"
			}
			server := servers.Dedicated(t, flavour, compress)
			db := server.NewDatabase(t)
			db.Exec(t, reset+" TO 999999", "CREATE TABLE t (id int, s text)")
			s := followMySQL(t, db, "t")
			first, long := *s, strings.Repeat("x", 400)
			db.Exec(t, "INSERT INTO t VALUES (1, '"+long+"'), (2, '')", "SET GLOBAL binlog_checksum = 'NONE'", "ALTER TABLE t COMMENT '"+long+"'")
			if flavour == servers.MySQL {
				db.Exec(t, "SET gtid_next = 'AUTOMATIC:tagged'")
			}
			db.Exec(t, "DELETE FROM t WHERE id = 2", "FLUSH BINARY LOGS")
			s.want("[insert t id=1 s="+long, "insert t id=2 s=]", "alter_table t", "[delete t id=2 s=]")
			if at := mysqlPosition(t, s.From); at.File != "binlog.1000001" || flavour == servers.MySQL && !strings.HasSuffix(at.GTIDs, ":tagged:1") {
				t.Errorf("the position is %s", s.From.Text)
			}

			// Another server is refused, unless it has the same transactions.
			elsewhere := *s
			elsewhere.server = servers.Target(t, flavour)
			elsewhere.wantStop(sdk.CodeNotFound, "changes would be missed")
			elsewhere.server, elsewhere.From.Text = server, strings.Replace(s.From.Text, `"server_uuid":"`, `"server_uuid":"former`, 1)
			db.Exec(t, "INSERT INTO t VALUES (3, '')")
			elsewhere.want("[insert t id=3 s=]")

			// A server keeps, with no error, a file that it needs for recovery or that a closed dump still has open.
			harness.Eventually(t, "the old files are purged", func() bool {
				db.Exec(t, "PURGE BINARY LOGS TO 'binlog.1000001'")
				return db.Rows(t, "SHOW BINARY LOGS")[0][0] == "binlog.1000001"
			})
			first.wantStop(sdk.CodeNotFound, "purged")
			time.Sleep(time.Second) // files are told apart by the second of their making
			db.Exec(t, reset+" TO 1000001", "INSERT INTO t SELECT n, n FROM "+rig.MySQLCount(50))
			s.wantStop(sdk.CodeNotFound, "reset or restored")
		})
	}
}

func TestMySQLSnapshotHasItsPlace(t *testing.T) {
	eachMySQL(t, rig.MySQLAndMariaDB, func(t *testing.T, db *servers.Database) {
		db.Exec(t, "CREATE TABLE t (id int AUTO_INCREMENT PRIMARY KEY)", "INSERT INTO t VALUES ()")
		s := newMySQLStream(t, db, "t")
		request := sdk.SnapshotRequest{Placed: true, Tables: []sdk.TableName{s.Tables[0].Table}}
		account := mysqlAccount(t, db.Server, "p", "SELECT ON "+db.Name+".*", "REPLICATION CLIENT, REPLICATION SLAVE ON *.*")
		_, err := openMySQL(t, account).(sdk.RowReader).BeginSnapshot(t.Context(), request)
		if err == nil || !strings.Contains(err.Error(), "GRANT LOCK TABLES ON") {
			t.Fatalf("got %v", err)
		}
		_, fix, _ := strings.Cut(err.Error(), "run on the source: ")
		db.Exec(t, fix)
		s.server = account

		var writers sync.WaitGroup
		stop := make(chan struct{})
		for range 3 {
			writer := db.Server.Connect(t, db.Name)
			writers.Go(func() {
				for {
					select {
					case <-stop:
						return
					case <-time.After(time.Millisecond):
						_, _ = writer.Query(t.Context(), "INSERT INTO t VALUES ()")
					}
				}
			})
		}
		copied := map[sdk.Position]int{}
		for range 5 {
			reader := openMySQL(t, account).(sdk.RowReader)
			snapshot, err := reader.BeginSnapshot(t.Context(), request)
			if err != nil || reader.SealSnapshot(t.Context()) != nil {
				t.Fatal(err)
			}
			copied[snapshot.Position] = len(mysqlRows(readMySQL(t, reader, s.Tables[0].Selection)))
			_ = reader.(sdk.Instance).Close()
		}
		close(stop)
		writers.Wait()
		for from, rows := range copied {
			s.From = from
			if lines, err := s.read(); err != nil || fmt.Sprint(rows+len(lines)) != db.Value(t, "SELECT COUNT(*) FROM t") {
				t.Errorf("%d rows and %d changes are not the table: %v", rows, len(lines), err)
			}
		}

		db.Exec(t, "CREATE TABLE k (a varchar(5), b binary(1), p int, PRIMARY KEY (a, b), FOREIGN KEY (p) REFERENCES t (id) ON DELETE SET NULL)",
			"INSERT INTO k (a, b) VALUES ('a', 'z'), ('é', 'a'), ('é', 'b'), ('F', 'a')", "CREATE TABLE alone (id int)")
		reader := openMySQL(t, account).(sdk.RowReader)
		for table, want := range map[string]string{"t": "true", "alone": "false", "k": "true 2"} {
			plan, err := reader.PlanRead(t.Context(), sdk.PlanRequest{
				Selection: sdk.Selection{Table: sdk.TableName{Schema: db.Name, Name: table}},
				ChunkRows: 1, Lasting: true, AfterKey: [][]string{{"a", "é"}, {"b", "61"}},
			})
			got := fmt.Sprint(plan.Cascades)
			if err == nil && table == "k" {
				got += " " + db.Value(t, "SELECT COUNT(*) FROM k WHERE "+strings.Join(plan.Chunks, " OR "))
			}
			if err != nil || got != want {
				t.Errorf("%s: got %s and %v, want %s", table, got, err, want)
			}
		}
	})
}
