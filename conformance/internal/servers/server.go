package servers

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
)

// A Server is a running database server and an account that may do anything on it.
type Server struct {
	Flavour        Flavour
	Host           string
	Port           int
	User, Password string

	// CAFile signed the server's certificate, which is valid for the name
	// "localhost" and not for Host. WrongCAFile did not. Both are empty for a
	// server named in the environment, so tests of TLS take a Dedicated one
	// in that case.
	CAFile, WrongCAFile string
	// TLSPort is where Redis speaks TLS. The others offer it on Port.
	TLSPort int

	adminDatabase string
	query         string // of the URL in the environment
	bin           string
	process       *process
}

// Start starts a private server, which runs until Stop or until this process
// ends. Each setting is a server variable as "name=value", and overrides ours.
func Start(f Flavour, settings ...string) (*Server, error) {
	bin, err := locate(f)
	if err != nil {
		return nil, err
	}
	// Another process can take the port between our choosing it and the server binding it.
	for attempt := 1; ; attempt++ {
		s, err := start(f, bin, settings)
		if err == nil {
			return s, nil
		}
		if attempt == 3 || !strings.Contains(err.Error(), "already in use") {
			return nil, fmt.Errorf("start %s: %w", f, err)
		}
	}
}

func start(f Flavour, bin string, settings []string) (_ *Server, err error) {
	dir, err := os.MkdirTemp("", "caisson-db-")
	if err != nil {
		return nil, err
	}
	s := &Server{
		Flavour: f, Host: "127.0.0.1", User: "caisson", Password: rand.Text(), bin: bin,
		CAFile: filepath.Join(dir, caFile), WrongCAFile: filepath.Join(dir, wrongCAFile),
	}
	defer func() {
		if err != nil {
			s.Stop()
			err = errors.Join(err, os.RemoveAll(dir))
		}
	}()
	if err := writeCertificates(dir); err != nil {
		return nil, err
	}
	if s.Port, err = freePort(); err != nil {
		return nil, err
	}
	launch := s.launchMySQL
	if f.IsPostgres() {
		launch = s.launchPostgres
	} else if f == Redis {
		launch = s.launchRedis
	}
	if s.process, err = launch(dir, settings); err != nil {
		return nil, err
	}
	return s, s.awaitReady()
}

func freePort() (int, error) {
	listener, port, err := listen()
	if err != nil {
		return 0, err
	}
	return port, listener.Close()
}

func listen() (net.Listener, int, error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, 0, err
	}
	return listener, listener.Addr().(*net.TCPAddr).Port, nil
}

func (s *Server) awaitReady() error {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	for {
		err := s.greet(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-s.process.exited:
			return fmt.Errorf("the server exited:\n%s", s.Log())
		case <-ctx.Done():
			return fmt.Errorf("the server does not answer: %w\n%s", err, s.Log())
		case <-time.After(25 * time.Millisecond):
		}
	}
}

func (s *Server) greet(ctx context.Context) error {
	if s.Flavour == Redis {
		_, err := s.redisCLI(ctx, "PING")
		return err
	}
	session, err := s.Open(ctx, "")
	if err != nil {
		return err
	}
	return session.Close()
}

func external(f Flavour, variable, address string) (*Server, error) {
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" {
		return nil, fmt.Errorf("%s is not a URL such as scheme://user:password@host:port", variable)
	}
	s := &Server{Flavour: f, Host: u.Hostname(), Port: 3306, User: u.User.Username(), query: u.RawQuery}
	s.Password, _ = u.User.Password()
	if f.IsPostgres() {
		s.Port, s.adminDatabase = 5432, strings.TrimPrefix(u.Path, "/")
	}
	if f == Redis {
		s.Port = 6379
	}
	if port, err := strconv.Atoi(u.Port()); err == nil {
		s.Port = port
	}
	s.bin, _ = find(f)
	return s, nil
}

// Stop ends a server that Start started and removes its files.
func (s *Server) Stop() {
	if s.process != nil {
		s.process.stop()
	}
}

// Crash ends a server that Start started with no clean shutdown, and waits until it has recovered.
func (s *Server) Crash(t testing.TB) {
	t.Helper()
	before := strings.Count(s.Log(), restarted)
	_, err := s.process.lifeline.Write([]byte("\n"))
	check(t, err)
	for deadline := time.Now().Add(time.Minute); strings.Count(s.Log(), restarted) == before; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("the server did not stop:\n%s", s.Log())
		}
	}
	check(t, s.awaitReady())
}

// Log returns what the server has logged so far.
func (s *Server) Log() string {
	if s.process == nil {
		return ""
	}
	return s.process.output()
}

// Address returns "host:port".
func (s *Server) Address() string { return net.JoinHostPort(s.Host, strconv.Itoa(s.Port)) }

// URL returns the URL of a database, with the credentials. An empty name means
// no database on MySQL, and the administrative one on PostgreSQL.
func (s *Server) URL(database string) string {
	u := url.URL{Scheme: "mysql", User: url.UserPassword(s.User, s.Password), Host: s.Address(), RawQuery: s.query}
	if s.Flavour.IsPostgres() {
		u.Scheme = "postgres"
		if database == "" {
			database = s.adminDatabase
		}
	}
	if s.Flavour == Redis {
		u.Scheme = "redis"
	}
	if database != "" {
		u.Path = "/" + database
	}
	return u.String()
}

// As returns the same server as seen by another account.
func (s *Server) As(user, password string) *Server {
	view := *s
	view.User, view.Password = user, password
	return &view
}

// At returns the same server under another host name, such as "localhost".
func (s *Server) At(host string) *Server {
	view := *s
	view.Host = host
	return &view
}

// Program returns the path of a client program of the server's own version:
// psql, pg_dump, mysql or mysqldump.
func (s *Server) Program(name string) (string, error) {
	candidates := []string{name}
	if s.Flavour == MariaDB {
		own := strings.NewReplacer("mysqldump", "mariadb-dump", "mysql", "mariadb").Replace(name)
		candidates = []string{own, name}
	}
	for _, candidate := range candidates {
		if path, ok := programNear(s.bin, candidate); ok {
			return path, nil
		}
	}
	return "", fmt.Errorf("the client program %s is %w", name, errMissing)
}

// Command prepares a client program to log in to the server. The database is
// for the caller to name among the arguments.
func (s *Server) Command(ctx context.Context, name string, args ...string) (*exec.Cmd, error) {
	path, err := s.Program(name)
	if err != nil {
		return nil, err
	}
	login := []string{"--host=" + s.Host, "--port=" + strconv.Itoa(s.Port)}
	password := "PGPASSWORD="
	if s.Flavour.IsPostgres() {
		login = append(login, "--username="+s.User)
	} else {
		login = append([]string{"--no-defaults", "--protocol=tcp", "--default-character-set=utf8mb4", "--user=" + s.User}, login...)
		password = "MYSQL_PWD="
	}
	cmd := exec.CommandContext(ctx, path, append(login, args...)...)
	cmd.Env = append(os.Environ(), password+s.Password)
	return cmd, nil
}

// Run runs a client program with the given input and returns its output.
func (s *Server) Run(t testing.TB, input, name string, args ...string) string {
	t.Helper()
	cmd, err := s.Command(t.Context(), name, args...)
	check(t, err)
	var stderr strings.Builder
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &stderr
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s", name, args, err, &stderr)
	}
	return string(output)
}
