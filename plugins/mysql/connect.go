package mysql

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/caisson-dts/caisson/plugins/mysql/internal/wire"
	"github.com/caisson-dts/caisson/sdk"
)

// The SQL mode stores whatever a source can hold: id 0, zero dates, the 31st of February.
const (
	laxMode    = "NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES,NO_ENGINE_SUBSTITUTION"
	strictMode = laxMode + ",STRICT_ALL_TABLES"
)

// sessionSettings override each server default that could change, cut or hide data. Results
// come unconverted, and the host, not the server, decides how long a connection may be idle.
const sessionSettings = "SET NAMES utf8mb4, character_set_results = NULL, time_zone = '+00:00', " +
	"sql_mode = '" + strictMode + "', autocommit = 1, completion_type = 0, lc_messages = 'en_US', " +
	"sql_select_limit = 18446744073709551615, sql_big_selects = 1, sql_safe_updates = 0, sql_auto_is_null = 0, " +
	"sql_notes = 1, sql_quote_show_create = 1, unique_checks = 1, foreign_key_checks = 1, " +
	"net_read_timeout = 86400, net_write_timeout = 86400, wait_timeout = 2147483"

// optionalSettings exist only on some servers, so each is set only where it has another value.
var optionalSettings = [][2]string{
	{"explicit_defaults_for_timestamp", "ON"},
	{"information_schema_stats_expiry", "0"},
	{"max_execution_time", "0"},
	{"max_statement_time", "0.000000"},
	{"show_gipk_in_create_table_and_information_schema", "ON"},
	{"sql_generate_invisible_primary_key", "OFF"},
}

// identityVariables tell servers apart even if one's data directory is a copy of the other's.
var identityVariables = []string{"server_uuid", "server_uid", "hostname", "port", "datadir"}

// session is a connection with known settings.
type session struct {
	conn      *wire.Conn
	variables map[string]string
	mariaDB   bool
	surveys   surveys
}

func connect(ctx context.Context, cfg sdk.Config) (*session, error) {
	address := net.JoinHostPort(cfg.Endpoint.Host, strconv.Itoa(cfg.Endpoint.Port))
	socket, err := cfg.Host.Dial(ctx, address)
	if err != nil {
		return nil, err
	}
	conn, err := wire.Login(ctx, socket, cfg.Endpoint)
	if err != nil {
		return nil, loginError(address, err)
	}
	s := &session{conn: conn, variables: map[string]string{}}
	if err := s.configure(cfg.Endpoint.Database); err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("set up the session on %s: %w", address, err)
	}
	return s, nil
}

func (s *session) configure(database string) error {
	if err := s.exec(sessionSettings); err != nil {
		return err
	}
	names := append([]string{
		"version", "lower_case_table_names", "max_allowed_packet", "local_infile", "binlog_format", "default_storage_engine", "partial_revokes",
	}, identityVariables...)
	for _, setting := range optionalSettings {
		names = append(names, setting[0])
	}
	rows, err := s.query("SHOW SESSION VARIABLES WHERE Variable_name IN (" + joinMap(names, quoteText) + ")")
	if err != nil {
		return err
	}
	for _, row := range rows {
		s.variables[row.text(0)] = row.text(1)
	}
	version := s.variables["version"]
	s.mariaDB = strings.Contains(version, "MariaDB")
	if strings.HasPrefix(version, "5.") {
		return sdk.Errorf(sdk.CodeUnsupported, "the server is version %s; MySQL 8.0 or later, or MariaDB, is needed", version)
	}
	for _, setting := range optionalSettings {
		if have, ok := s.variables[setting[0]]; ok && have != setting[1] {
			if err := s.exec("SET SESSION " + setting[0] + " = " + setting[1]); err != nil {
				return fmt.Errorf("set %s: %w", setting[0], err)
			}
		}
	}
	if database == "" {
		return nil
	}
	// Only a user's own condition can need it, and a target's database may not exist yet.
	if err := s.exec("USE " + quoteName(database)); errorNumber(err) != errNoDatabase {
		return err
	}
	return nil
}

func (s *session) identity() string {
	return joinMap(identityVariables, func(name string) string { return s.variables[name] })
}

func (s *session) foldsCase() bool { return s.variables["lower_case_table_names"] != "0" }

// fold returns the form in which the server compares the name of a database or table.
func (s *session) fold(name string) string {
	if s.foldsCase() {
		return strings.ToLower(name)
	}
	return name
}

// dialect picks the text for this server.
func (s *session) dialect(mysql, mariaDB string) string {
	if s.mariaDB {
		return mariaDB
	}
	return mysql
}

// exactCollation tells every two texts apart.
func (s *session) exactCollation() string { return s.dialect("utf8mb4_0900_bin", "utf8mb4_nopad_bin") }

func (s *session) exec(sql string) error {
	_, err := s.conn.Exec([]byte(sql))
	return classify(err)
}

// record is one row of a small result.
type record struct {
	data   string
	fields []wire.Field
}

func (r record) null(i int) bool { return i >= len(r.fields) || r.fields[i].Null() }

func (r record) text(i int) string {
	if r.null(i) {
		return ""
	}
	return r.data[r.fields[i].From:r.fields[i].To]
}

// number is zero for NULL.
func (r record) number(i int) int64 {
	n, _ := strconv.ParseInt(r.text(i), 10, 64)
	return n
}

// query returns a whole result. It is not for a table's rows.
func (s *session) query(sql string) ([]record, error) {
	columns, err := s.conn.Query([]byte(sql))
	if err != nil || columns == 0 {
		return nil, classify(err)
	}
	var records []record
	for {
		fields := make([]wire.Field, columns)
		row, err := s.conn.NextRow(fields, 0)
		if err != nil {
			return nil, classify(err)
		}
		if row == nil {
			return records, nil
		}
		records = append(records, record{data: string(row), fields: fields})
	}
}

// queryRow returns the first row of a result, which is all NULL if there is none.
func (s *session) queryRow(sql string) (record, error) {
	rows, err := s.query(sql)
	if len(rows) == 0 {
		return record{}, err
	}
	return rows[0], nil
}

func (s *session) foldTable(t sdk.TableName) sdk.TableName {
	return sdk.TableName{Schema: s.fold(t.Schema), Name: s.fold(t.Name)}
}

// since reports whether the server's version is at least the given one.
func (s *session) since(version ...int) bool {
	have := make([]int, 3)
	_, _ = fmt.Sscanf(s.variables["version"], "%d.%d.%d", &have[0], &have[1], &have[2]) // what is missing counts as 0
	return slices.Compare(have, version) >= 0
}
