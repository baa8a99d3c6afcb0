package servers

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
)

func (s *Server) launchMySQL(dir string, settings []string) (*process, error) {
	program := filepath.Join(s.bin, recipes[s.Flavour].program)
	template, err := s.dataTemplate(program)
	if err != nil {
		return nil, err
	}
	data := filepath.Join(dir, "data")
	if err := os.CopyFS(data, os.DirFS(template)); err != nil {
		return nil, err
	}
	initFile := filepath.Join(dir, "init.sql")
	accounts := fmt.Sprintf("SET sql_log_bin = 0;\nCREATE USER '%[1]s'@'%%' IDENTIFIED BY '%[2]s';\n"+
		"GRANT ALL ON *.* TO '%[1]s'@'%%' WITH GRANT OPTION;\n"+
		"DROP USER IF EXISTS 'root'@'127.0.0.1', 'root'@'::1';\n", s.User, s.Password)
	if err := os.WriteFile(initFile, []byte(accounts), 0o600); err != nil {
		return nil, err
	}
	ours := []string{
		"bind-address=" + s.Host, "port=" + strconv.Itoa(s.Port), "skip-name-resolve",
		"socket=" + filepath.Join(dir, "socket"), "pid-file=" + filepath.Join(dir, "pid"), "tmpdir=" + dir,
		"init-file=" + initFile, "secure-file-priv=" + dir,
		"ssl-ca=" + s.CAFile, "ssl-cert=" + filepath.Join(dir, certFile), "ssl-key=" + filepath.Join(dir, keyFile),
		"innodb-flush-log-at-trx-commit=0", "innodb-doublewrite=0", "sync-binlog=0", "innodb-flush-method=nosync",
		"innodb-buffer-pool-size=512M", "performance-schema=OFF", "max-connections=500",
		"server-id=" + strconv.Itoa(s.Port), "log-bin=binlog", "binlog-format=ROW",
		"local-infile=ON", "character-set-server=utf8mb4", "default-time-zone=+00:00",
	}
	if s.Flavour == MariaDB {
		ours = append(ours, "collation-server=utf8mb4_general_ci", "debug-no-sync")
	} else {
		ours = append(ours, "collation-server=utf8mb4_0900_ai_ci", "loose-mysqlx=OFF", "gtid-mode=ON", "enforce-gtid-consistency=ON")
	}
	args := append([]string{program}, s.dataOptions(data)...)
	for _, setting := range append(ours, settings...) {
		args = append(args, "--"+setting)
	}
	return spawn(dir, nil, "KILL", args)
}

func (s *Server) dataOptions(data string) []string {
	options := []string{"--no-defaults", "--datadir=" + data}
	if os.Geteuid() == 0 {
		options = append(options, "--user=root")
	}
	if s.Flavour == MariaDB {
		options = append(options, "--innodb-log-file-size=32M")
	}
	return options
}

// dataTemplate returns an initialised data directory, made once for each build of the server.
func (s *Server) dataTemplate(program string) (string, error) {
	info, err := os.Stat(program)
	if err != nil {
		return "", err
	}
	build := sha256.Sum256(fmt.Append(nil, program, info.Size(), info.ModTime().Unix()))
	name := fmt.Sprintf("data-%s-%x", s.Flavour, build[:6])
	unlock, err := lock(name)
	if err != nil {
		return "", err
	}
	defer unlock()
	template := filepath.Join(cacheDir(), name)
	if _, err := os.Stat(template); err == nil {
		return template, nil
	}
	draft := template + ".draft"
	if err := os.RemoveAll(draft); err != nil {
		return "", err
	}
	args := append(s.dataOptions(draft), "--initialize-insecure", "--innodb-redo-log-capacity=8M", "--innodb-doublewrite=0")
	if s.Flavour == MariaDB {
		var ok bool
		if program, ok = programNear(s.bin, "mariadb-install-db"); !ok {
			return "", errors.New("mariadb-install-db is not beside mariadbd or on the PATH")
		}
		args = append(s.dataOptions(draft), "--skip-test-db", "--skip-name-resolve")
	}
	if err := run(exec.CommandContext(context.Background(), program, args...)); err != nil {
		return "", err
	}
	// Without this file each copy makes up its own server_uuid.
	if err := os.RemoveAll(filepath.Join(draft, "auto.cnf")); err != nil {
		return "", err
	}
	return template, os.Rename(draft, template)
}
