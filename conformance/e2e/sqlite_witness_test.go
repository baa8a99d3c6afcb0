package e2e_test

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ncruces/go-sqlite3"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
)

// sqliteFile is a database that tests reach through the plain driver, with its usual locks.
type sqliteFile struct {
	t    *testing.T
	path string
}

// newSQLite makes a file. All have one name, which a URI would have to escape.
func newSQLite(t *testing.T, sql string) sqliteFile {
	t.Helper()
	f := sqliteFile{t, filepath.Join(t.TempDir(), "my shop&é.db")}
	f.exec(sql)
	return f
}

func (f sqliteFile) to(target sqliteFile, settings ...string) harness.Task {
	return harness.Between("sqlite:"+f.path, "sqlite:"+target.path, `filter.do_dbs = "main"`).With(settings...)
}

// hold runs sql on a connection that stays open until the returned function is called.
func (f sqliteFile) hold(sql string) (db *sqlite3.Conn, release func()) {
	f.t.Helper()
	db, err := sqlite3.Open(f.path)
	if err == nil {
		_, err = db.Config(sqlite3.DBCONFIG_DQS_DDL, true)
	}
	if err == nil {
		err = db.Exec("PRAGMA foreign_keys=OFF;" + sql)
	}
	if err != nil {
		f.t.Fatal(err)
	}
	return db, func() {
		if err := db.Close(); err != nil {
			f.t.Error(err)
		}
	}
}

func (f sqliteFile) exec(sql string) {
	f.t.Helper()
	_, release := f.hold(sql)
	release()
}

// rows prints a result so that storage classes and every bit show.
func (f sqliteFile) rows(sql string) string {
	f.t.Helper()
	db, release := f.hold("")
	defer release()
	stmt, _, err := db.Prepare(sql)
	if err != nil {
		f.t.Fatal(err)
	}
	var lines []string
	for stmt.Step() {
		cells := make([]string, stmt.ColumnCount())
		for i := range cells {
			switch stmt.ColumnType(i) {
			case sqlite3.INTEGER:
				cells[i] = fmt.Sprint(stmt.ColumnInt64(i))
			case sqlite3.FLOAT:
				cells[i] = fmt.Sprintf("real(%v)", stmt.ColumnFloat(i))
			case sqlite3.TEXT:
				cells[i] = fmt.Sprintf("%q", stmt.ColumnText(i))
			case sqlite3.BLOB:
				cells[i] = fmt.Sprintf("x'%x'", stmt.ColumnRawBlob(i))
			default:
				cells[i] = "NULL"
			}
		}
		lines = append(lines, strings.Join(cells, " "))
	}
	if err := errors.Join(stmt.Err(), stmt.Close()); err != nil {
		f.t.Fatal(err)
	}
	return strings.Join(lines, "\n")
}

func (f sqliteFile) want(sql, want string) {
	f.t.Helper()
	if got := f.rows(sql); got != want {
		f.t.Errorf("%s\ngot:\n%.2000s\nwant:\n%.2000s", sql, got, want)
	}
}

// script runs repair SQL with the sqlite3 program or, where there is none, with the driver.
func (f sqliteFile) script(sql string) error {
	if program, err := exec.LookPath("sqlite3"); err == nil {
		cmd := exec.CommandContext(f.t.Context(), program, f.path)
		cmd.Stdin = strings.NewReader(sql)
		if out, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("%w: %s", err, out)
		}
		return nil
	}
	db, release := f.hold("")
	defer release()
	return db.Exec(strings.ReplaceAll(sql, ".bail on\n", ""))
}
