package servers

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

// nobody runs PostgreSQL when we are root, which PostgreSQL refuses to be.
var nobody = account{uid: 65534, gid: 65534}

// launchPostgres runs initdb every time: it is quick, and copies of one data
// directory would share the system identifier that tells servers apart.
func (s *Server) launchPostgres(dir string, settings []string) (*process, error) {
	s.adminDatabase = "postgres"
	passwordFile := filepath.Join(dir, "password")
	if err := os.WriteFile(passwordFile, []byte(s.Password), 0o600); err != nil {
		return nil, err
	}
	bin := s.bin
	var owner *account
	if os.Geteuid() == 0 {
		owner = &nobody
		var err error
		if bin, err = reachable(bin, dir); err != nil {
			return nil, err
		}
		if err := chownAll(dir, nobody); err != nil {
			return nil, err
		}
	}
	data := filepath.Join(dir, "data")
	initdb := exec.CommandContext(context.Background(), filepath.Join(bin, "initdb"), "--pgdata="+data, "--no-sync",
		"--username="+s.User, "--pwfile="+passwordFile, "--auth=scram-sha-256", "--encoding=UTF8", "--locale=C")
	initdb.Dir = dir
	isolate(initdb, owner)
	if err := run(initdb); err != nil {
		return nil, err
	}
	// This method is SCRAM for every account whose password is stored that way.
	if err := os.WriteFile(filepath.Join(data, "pg_hba.conf"), []byte("host all,replication all 127.0.0.1/32 md5\n"), 0o600); err != nil {
		return nil, err
	}
	args := []string{filepath.Join(bin, "postgres"), "-D", data}
	for _, setting := range append([]string{
		"listen_addresses=" + s.Host, "port=" + strconv.Itoa(s.Port), "unix_socket_directories=",
		"ssl=on", "ssl_cert_file=" + filepath.Join(dir, certFile), "ssl_key_file=" + filepath.Join(dir, keyFile),
		"fsync=off", "synchronous_commit=off", "full_page_writes=off", "max_wal_size=4GB",
		"wal_level=logical", "max_replication_slots=50", "max_wal_senders=50",
		"max_connections=300", "timezone=UTC",
	}, settings...) {
		args = append(args, "-c", setting)
	}
	return spawn(dir, owner, "QUIT", args)
}

// hastenLogins spares a shared server's main account SCRAM, which is slow by design, as tests log
// in thousands of times. Other accounts, dedicated servers and benchmarks keep it.
func (s *Server) hastenLogins() error {
	if !s.Flavour.IsPostgres() {
		return nil
	}
	session, err := s.Open(context.Background(), "")
	if err != nil {
		return err
	}
	_, err = session.Query(context.Background(), fmt.Sprintf("SET password_encryption = md5; ALTER ROLE %s PASSWORD '%s'", s.User, s.Password))
	return errors.Join(err, session.Close())
}

// reachable returns bin if every user can run programs from it. Otherwise, as
// under root's home, it copies the installation into dir and returns the copy's.
func reachable(bin, dir string) (string, error) {
	if isPublic(bin) {
		return bin, nil
	}
	from, to := filepath.Dir(bin), filepath.Join(dir, "p")
	if _, err := os.Stat(filepath.Join(from, "conda-meta")); err != nil {
		return "", fmt.Errorf("PostgreSQL does not run as root, and no other user can reach %s", bin)
	}
	if err := run(exec.CommandContext(context.Background(), "cp", "-R", from, to)); err != nil {
		return "", err
	}
	// A conda build has its folder compiled in, and the new one has to fit that place.
	if len(to) > len(from) {
		return "", errors.New("the temporary folder's path is too long to move PostgreSQL there: set TMPDIR=/tmp")
	}
	old, padded := []byte(from), []byte(strings.Repeat("/", len(from)-len(to))+to)
	for _, name := range []string{"postgres", "initdb"} {
		path := filepath.Join(to, "bin", name)
		program, err := os.ReadFile(path)
		if err != nil {
			return "", err
		}
		if err := os.WriteFile(path, bytes.ReplaceAll(program, old, padded), 0o600); err != nil {
			return "", err
		}
	}
	return filepath.Join(to, "bin"), nil
}

func isPublic(dir string) bool {
	info, err := os.Stat(dir)
	if err != nil || info.Mode()&0o001 == 0 {
		return false
	}
	parent := filepath.Dir(dir)
	return parent == dir || isPublic(parent)
}

func chownAll(dir string, owner account) error {
	return filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return os.Lchown(path, int(owner.uid), int(owner.gid))
	})
}
