package servers

import (
	"context"
	"crypto/rand"
	"strings"
	"testing"
)

// A Database belongs to one test, and comes with a session on it.
type Database struct {
	*Session
	Server *Server
	Name   string
}

// URL returns the database's URL, with the credentials.
func (d *Database) URL() string { return d.Server.URL(d.Name) }

// UniqueName returns a name for a database or an account that no other test
// uses and that needs no quoting.
func UniqueName() string { return "t_" + strings.ToLower(rand.Text()[:12]) }

// NewDatabase creates an empty database with a unique name. Options follow the
// name in CREATE DATABASE.
func (s *Server) NewDatabase(t testing.TB, options ...string) *Database {
	t.Helper()
	return s.CreateDatabase(t, UniqueName(), options...)
}

// CreateDatabase creates an empty database, and drops it when the test ends.
func (s *Server) CreateDatabase(t testing.TB, name string, options ...string) *Database {
	t.Helper()
	s.Exec(t, "CREATE DATABASE "+s.Quote(name)+" "+strings.Join(options, " "))
	s.DropLater(t, name)
	return &Database{Session: s.Connect(t, name), Server: s, Name: name}
}

// DropLater drops a database, if there is one, when the test ends. It is for
// those that the product is to create.
func (s *Server) DropLater(t testing.TB, name string) {
	t.Helper()
	drop := "SET foreign_key_checks = 0; DROP DATABASE IF EXISTS " + s.Quote(name)
	if s.Flavour.IsPostgres() {
		drop = "DROP DATABASE IF EXISTS " + s.Quote(name) + " WITH (FORCE)"
	}
	t.Cleanup(func() { s.Exec(t, drop) })
}

// Exec runs scripts in a session of their own, outside any test's database.
func (s *Server) Exec(t testing.TB, scripts ...string) {
	t.Helper()
	session, err := s.Open(context.Background(), "")
	if err != nil {
		t.Fatalf("connect to %s: %v", s.Flavour, err)
	}
	defer func() { _ = session.Close() }()
	session.Exec(t, scripts...)
}

// Quote quotes a name for the server's SQL.
func (s *Server) Quote(name string) string {
	mark := "`"
	if s.Flavour.IsPostgres() {
		mark = `"`
	}
	return mark + strings.ReplaceAll(name, mark, mark+mark) + mark
}
