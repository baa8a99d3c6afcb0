package postgres

import (
	"context"
	"errors"
	"io"
	"maps"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/caisson-dts/caisson/sdk"
)

const (
	oldestVersion = 13_0000
	// sqlASCII is the encoding of a database that holds any bytes.
	sqlASCII = "SQL_ASCII"
)

// exact are the settings that decide how values are printed and parsed. Nothing may override them.
var exact = map[string]string{
	"datestyle": "ISO, MDY", "intervalstyle": "postgres", "timezone": "UTC", "extra_float_digits": "3",
	"bytea_output": "hex", "lc_monetary": "C", "xmloption": "content", "array_nulls": "on",
	"standard_conforming_strings": "on", "quote_all_identifiers": "off", "client_encoding": "UTF8",
	"transform_null_equals": "off",
	// A policy that would hide rows is then an error.
	"row_security": "off",
	// Notices are not read while rows are sent, so they could fill the socket.
	"client_min_messages": "error",
}

// preferred are settings that options[NAME] in the URL may override.
var preferred = map[string]string{
	"statement_timeout": "0", "idle_in_transaction_session_timeout": "0", "jit": "off",
	"synchronize_seqscans": "off", "check_function_bodies": "off", "default_transaction_isolation": "read committed",
	"default_tablespace": "", "default_table_access_method": "heap", "max_parallel_workers_per_gather": "0",
}

func connect(ctx context.Context, cfg sdk.Config, replication bool) (*connector, error) {
	e := cfg.Endpoint
	if e == nil || e.User == "" {
		return nil, sdk.Errorf(sdk.CodeConfig, "no user is given; put one in the url, as in postgres://user@host/database")
	}
	params, err := startupParams(e, cfg.Host)
	if err != nil {
		return nil, err
	}
	if replication {
		params = map[string]string{"replication": "database", "client_encoding": "UTF8", "application_name": params["application_name"]}
	}
	// The explicit values keep PG* variables and ~/.pgpass from mattering when run in-process.
	config, err := pgconn.ParseConfig("host=h port=1 user=u password=p sslmode=disable sslnegotiation=postgres " +
		"target_session_attrs=any connect_timeout=0 channel_binding=disable")
	if err != nil {
		return nil, sdk.Errorf(sdk.CodeConfig, "%v", err)
	}
	config.Host, config.Port, config.User, config.Password, config.Database = e.Host, uint16(e.Port), e.User, e.Password, e.Database
	config.RuntimeParams = params
	config.LookupFunc = func(_ context.Context, host string) ([]string, error) { return []string{host}, nil }
	var conn net.Conn
	config.DialFunc = func(ctx context.Context, _, _ string) (_ net.Conn, err error) {
		if conn, err = dial(ctx, cfg.Host, e); err != nil {
			return nil, err
		}
		return writeOnly{conn}, nil
	}
	config.BuildFrontend = func(io.Reader, io.Writer) *pgproto3.Frontend { return pgproto3.NewFrontend(conn, conn) }
	login, err := pgconn.ConnectConfig(context.WithoutCancel(ctx), config)
	if err != nil {
		return nil, loginError(err)
	}
	raw, err := login.Hijack()
	if err != nil {
		return nil, err
	}
	c := &connector{wire: newWire(conn, cfg.MaxRowBytes), cfg: cfg, encoding: raw.ParameterStatuses["server_encoding"]}
	if err := c.configure(params); err != nil {
		return nil, errors.Join(err, c.conn.Close())
	}
	return c, nil
}

// writeOnly is the connection as pgconn's background reader sees it. That starts when a write takes
// 15 ms, and could outlast the login and take the answer to our first query. A timeout stops it.
type writeOnly struct{ net.Conn }

func (writeOnly) Read([]byte) (int, error) { return 0, os.ErrDeadlineExceeded }

func startupParams(e *sdk.Endpoint, host sdk.Host) (map[string]string, error) {
	params := map[string]string{"client_encoding": "UTF8", "application_name": e.AppName}
	for _, key := range slices.Sorted(maps.Keys(e.Params)) {
		name, isOption := strings.CutPrefix(strings.ToLower(key), "options[")
		name, closed := strings.CutSuffix(name, "]")
		switch _, fixed := exact[name]; {
		case fixed:
			host.Log(sdk.LevelWarn, "the url's "+key+" has no effect: that setting is fixed, so that values arrive exact")
		case isOption && closed, name == "options", name == "application_name":
			params[name] = e.Params[key]
		default:
			return nil, sdk.Errorf(sdk.CodeConfig, "the url has the unknown parameter %q; a server setting is written options[NAME]=VALUE", key)
		}
	}
	return params, nil
}

// dial connects, and asks for TLS, which the host then carries.
func dial(ctx context.Context, host sdk.Host, e *sdk.Endpoint) (net.Conn, error) {
	conn, err := host.Dial(ctx, net.JoinHostPort(e.Host, strconv.Itoa(e.Port)))
	if err != nil || e.TLS == sdk.TLSOff {
		return conn, err
	}
	answer := []byte{0}
	if _, err = conn.Write([]byte{0, 0, 0, 8, 4, 210, 22, 47}); err == nil { // SSLRequest
		_, err = io.ReadFull(conn, answer)
	}
	switch {
	case err != nil:
	case answer[0] == 'S':
		err = conn.StartTLS()
	case answer[0] != 'N':
		err = sdk.Errorf(sdk.CodeConnection, "the server does not speak PostgreSQL's protocol; check the url's port")
	case e.TLS == sdk.TLSRequired:
		err = sdk.Errorf(sdk.CodeConnection, "the server does not offer TLS, which ssl_mode requires; turn on ssl there, or change ssl_mode")
	}
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}

func (c *connector) configure(given map[string]string) error {
	settings := maps.Clone(preferred)
	maps.DeleteFunc(settings, func(name, _ string) bool {
		_, ok := given[name]
		return ok || strings.Contains(given["options"], name)
	})
	maps.Copy(settings, exact)
	if c.encoding == sqlASCII {
		settings["client_encoding"], c.anyBytes = sqlASCII, true
	}
	sql := "SELECT pg_catalog.current_setting('server_version_num')"
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		sql += ", pg_catalog.set_config('" + name + "', '" + settings[name] + "', false)"
	}
	rows, err := c.query(sql)
	if err != nil {
		return err
	}
	if c.version = rows.first().int(0); c.version < oldestVersion {
		return sdk.Errorf(sdk.CodeUnsupported, "the server is PostgreSQL %d, and this connector needs 13 or later", c.version/10000)
	}
	// The leader of a snapshot may sit idle for as long as the others read.
	if c.version >= 17_0000 {
		return c.exec("SET idle_session_timeout = 0; SET transaction_timeout = 0")
	} else if c.version >= 14_0000 {
		return c.exec("SET idle_session_timeout = 0")
	}
	return nil
}

// since returns the SQL for this server: newer from a major version on, else older.
func (c *connector) since(major int, newer, older string) string {
	if c.version >= major*10000 {
		return newer
	}
	return older
}
