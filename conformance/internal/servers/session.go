package servers

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"testing"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5/pgconn"
)

// Null stands for SQL NULL among the strings of a result.
const Null = "<NULL>"

// A Session is one connection through an ordinary driver: the witness that
// shares no code with our connectors. Its settings and its transaction last
// from call to call. It is safe for concurrent use.
type Session struct {
	mu    sync.Mutex
	query func(ctx context.Context, text string) ([][]string, error)
	close func() error
}

// Open connects to a database, which may be "" as for [Server.URL].
func (s *Server) Open(ctx context.Context, database string) (*Session, error) {
	if s.Flavour.IsPostgres() {
		return s.openPostgres(ctx, database)
	}
	return s.openMySQL(ctx, database)
}

// Connect is Open for a test, at whose end the session is closed.
func (s *Server) Connect(t testing.TB, database string) *Session {
	t.Helper()
	session, err := s.Open(t.Context(), database)
	if err != nil {
		t.Fatalf("connect to %s: %v", s.Flavour, err)
	}
	t.Cleanup(func() { _ = session.Close() })
	return session
}

// Close ends the session.
func (s *Session) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.close()
}

// Query runs statements separated by semicolons and returns all their rows as text.
func (s *Session) Query(ctx context.Context, text string) ([][]string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.query(ctx, text)
}

// Rows is Query for a test, which fails on an error. It also works in a cleanup.
func (s *Session) Rows(t testing.TB, text string) [][]string {
	t.Helper()
	rows, err := s.Query(context.Background(), text)
	if err != nil {
		t.Fatalf("%v\nin: %.2000s", err, text)
	}
	return rows
}

// Exec runs each script in turn. PostgreSQL makes one transaction of a script.
func (s *Session) Exec(t testing.TB, scripts ...string) {
	t.Helper()
	for _, script := range scripts {
		s.Rows(t, script)
	}
}

// Value returns the one value that a query yields.
func (s *Session) Value(t testing.TB, text string) string {
	t.Helper()
	rows := s.Rows(t, text)
	if len(rows) != 1 || len(rows[0]) != 1 {
		t.Fatalf("want one value, got %q\nin: %.2000s", rows, text)
	}
	return rows[0][0]
}

// Column returns the first value of each row.
func (s *Session) Column(t testing.TB, text string) []string {
	t.Helper()
	var values []string
	for _, row := range s.Rows(t, text) {
		values = append(values, row[0])
	}
	return values
}

func (s *Server) openPostgres(ctx context.Context, database string) (*Session, error) {
	config, err := pgconn.ParseConfig(s.URL(database))
	if err != nil {
		return nil, err
	}
	config.RuntimeParams["client_encoding"] = "UTF8"
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	query := func(ctx context.Context, text string) ([][]string, error) {
		results, err := conn.Exec(ctx, text).ReadAll()
		var rows [][]string
		for _, result := range results {
			for _, cells := range result.Rows {
				row := make([]string, len(cells))
				for i, cell := range cells {
					if row[i] = string(cell); cell == nil {
						row[i] = Null
					}
				}
				rows = append(rows, row)
			}
		}
		return rows, err
	}
	return &Session{query: query, close: func() error { return conn.Close(context.Background()) }}, nil
}

func (s *Server) openMySQL(ctx context.Context, database string) (*Session, error) {
	config := mysql.NewConfig()
	config.Net, config.Addr, config.DBName = "tcp", s.Address(), database
	config.User, config.Passwd = s.User, s.Password
	config.MultiStatements, config.TLSConfig, config.Logger = true, "preferred", &mysql.NopLogger{}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	pool := sql.OpenDB(connector)
	conn, err := pool.Conn(ctx)
	if err != nil {
		return nil, errors.Join(err, pool.Close())
	}
	return &Session{
		query: func(ctx context.Context, text string) ([][]string, error) { return queryMySQL(ctx, conn, text) },
		close: func() error { return errors.Join(conn.Close(), pool.Close()) },
	}, nil
}

func queryMySQL(ctx context.Context, conn *sql.Conn, text string) ([][]string, error) {
	result, err := conn.QueryContext(ctx, text)
	if err != nil {
		return nil, err
	}
	defer func() { _ = result.Close() }()
	var rows [][]string
	for more := true; more; more = result.NextResultSet() {
		for result.Next() {
			row, err := scanRow(result)
			if err != nil {
				return nil, fmt.Errorf("scan row: %w", err)
			}
			rows = append(rows, row)
		}
	}
	return rows, result.Err()
}

func scanRow(result *sql.Rows) ([]string, error) {
	names, err := result.Columns()
	if err != nil {
		return nil, err
	}
	cells := make([]sql.NullString, len(names))
	targets := make([]any, len(names)) // as Scan wants them
	for i := range cells {
		targets[i] = &cells[i]
	}
	if err := result.Scan(targets...); err != nil {
		return nil, err
	}
	row := make([]string, len(cells))
	for i, cell := range cells {
		if row[i] = cell.String; !cell.Valid {
			row[i] = Null
		}
	}
	return row, nil
}
