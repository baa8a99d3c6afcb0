package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const manyTables = 2000

// makeTables gives both sides so many tables, each with a key and two indexes.
func (t *track) makeTables(count int) error {
	for _, s := range []side{t.source, t.target} {
		for i := range count {
			sql := "CREATE TABLE t%d (id int NOT NULL PRIMARY KEY, k int NOT NULL, c varchar(120), pad varchar(60), KEY k%[1]d (k), KEY c%[1]d (c))"
			if s.Flavour.IsPostgres() {
				sql = "CREATE TABLE t%d (id int NOT NULL PRIMARY KEY, k int NOT NULL, c varchar(120), pad varchar(60));" +
					"CREATE INDEX k%[1]d ON t%[1]d (k); CREATE INDEX c%[1]d ON t%[1]d (c)"
			}
			if err := s.exec(fmt.Sprintf(sql, i)); err != nil {
				return err
			}
		}
	}
	return nil
}

// checker checks the structures, and confirms that it saw the last of so many tables.
func (t *track) checker(name string, tables int) runner {
	return runner{name: name, run: t.caisson(t.task().CheckStructure()), after: func() error {
		summary, err := os.ReadFile(filepath.Join(t.dir, "logs", "check", "summary.log"))
		if seen := strings.Count(string(summary), `"tb":`); err == nil && seen != tables {
			err = fmt.Errorf("it checked %d of %d tables", seen, tables)
		}
		return err
	}}
}

func checkStructure(t *track) ([]runner, error) {
	dump, goal := []string{"mysqldump", "-d", database}, 0.1
	if t.source.Flavour.IsPostgres() {
		dump, goal = []string{"pg_dump", "-s", database}, 2
	}
	dumpBoth := func() (usage, error) {
		for _, s := range []side{t.source, t.target} {
			cmd, err := s.client(dump[0], dump[1:]...)
			if err != nil {
				return usage{}, err
			}
			if text, err := cmd.Output(); err != nil || bytes.Count(text, []byte("CREATE TABLE")) != manyTables {
				return usage{}, errors.Join(errors.New("the dump is incomplete"), err)
			}
		}
		return usage{}, nil
	}
	return []runner{t.checker("caisson", manyTables), {name: strings.Join(dump[:2], " ") + " of both sides", run: dumpBoth, slow: dump[0] == "mysqldump", goal: goal}}, t.makeTables(manyTables)
}

// scaleStructure has a tenth of the tables on servers of their own as its peer.
func scaleStructure(t *track) ([]runner, error) {
	small, err := newTrack(t.source.Flavour, 0)
	if err != nil {
		return nil, err
	}
	t.beside = small
	return []runner{t.checker("caisson", manyTables), small.checker("caisson, a tenth of the tables", manyTables/10).beatenBy(12)},
		errors.Join(t.makeTables(manyTables), small.makeTables(manyTables/10))
}
