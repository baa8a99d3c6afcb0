package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
)

// need fails unless a peer's program is installed.
func need(program, debianPackage string) error {
	if _, err := exec.LookPath(program); err != nil {
		return fmt.Errorf("%w; install the package %s", err, debianPackage)
	}
	return nil
}

func tool(name string, args ...string) (usage, error) {
	if output, err := exec.CommandContext(context.Background(), name, args...).CombinedOutput(); err != nil {
		return usage{}, fmt.Errorf("%s: %w\n%.1000s", name, err, output)
	}
	return usage{}, nil
}

func (t *track) pgcopydb() (usage, error) {
	dir := filepath.Join(t.dir, "pgcopydb")
	defer func() { _ = os.RemoveAll(dir) }()
	const plain = "?sslmode=disable"
	return tool("pgcopydb", "clone", "--dir", dir, "--no-owner", "--source", t.source.URL(database)+plain, "--target", t.target.URL(database)+plain)
}

// mydumper cuts the table into parts, so that both tools use every core. The loader writes the
// binlog, as the other runners do.
func (t *track) mydumper() (usage, error) {
	dir := filepath.Join(t.dir, "dump")
	defer func() { _ = os.RemoveAll(dir) }()
	login := func(s side, args ...string) []string {
		return append(args, "--host", s.Host, "--port", strconv.Itoa(s.Port), "--user", s.User, "--password", s.Password, "--database", database)
	}
	if _, err := tool("mydumper", login(t.source, "--outputdir", dir, "--no-schemas", "--rows", "250000")...); err != nil {
		return usage{}, err
	}
	return tool("myloader", login(t.target, "--directory", dir, "--enable-binlog")...)
}
