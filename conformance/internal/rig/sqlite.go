package rig

import (
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/ncruces/go-sqlite3"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
)

// SQLiteFile is a database that tests reach through the plain driver, with its usual locks.
type SQLiteFile struct {
	T    *testing.T
	Path string
}

// To starts a task that takes every table.
func (f SQLiteFile) To(target SQLiteFile, settings ...string) harness.Task {
	return harness.Between("sqlite:"+f.Path, "sqlite:"+target.Path, `filter.do_dbs = "main"`).With(settings...)
}

// Hold runs sql on a connection that stays open until the returned function is called.
func (f SQLiteFile) Hold(sql string) (db *sqlite3.Conn, release func()) {
	f.T.Helper()
	db, err := sqlite3.Open(f.Path)
	if err == nil {
		_, err = db.Config(sqlite3.DBCONFIG_DQS_DDL, true)
	}
	if err == nil {
		err = db.Exec("PRAGMA foreign_keys=OFF;" + sql)
	}
	if err != nil {
		f.T.Fatal(err)
	}
	return db, func() {
		if err := db.Close(); err != nil {
			f.T.Error(err)
		}
	}
}

// Exec runs SQL in the file.
func (f SQLiteFile) Exec(sql string) {
	f.T.Helper()
	_, release := f.Hold(sql)
	release()
}

// Rows prints a result so that storage classes and every bit show.
func (f SQLiteFile) Rows(sql string) string {
	f.T.Helper()
	db, release := f.Hold("")
	defer release()
	stmt, _, err := db.Prepare(sql)
	if err != nil {
		f.T.Fatal(err)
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
		f.T.Fatal(err)
	}
	return strings.Join(lines, "\n")
}

// Want checks the rows of a query.
func (f SQLiteFile) Want(sql, want string) {
	f.T.Helper()
	if got := f.Rows(sql); got != want {
		f.T.Errorf("%s\ngot:\n%.2000s\nwant:\n%.2000s", sql, got, want)
	}
}

// Script runs repair SQL with the sqlite3 program or, where there is none, with the driver.
func (f SQLiteFile) Script(sql string) error {
	if program, err := exec.LookPath("sqlite3"); err == nil {
		cmd := exec.CommandContext(f.T.Context(), program, f.Path)
		cmd.Stdin = strings.NewReader(sql)
		if out, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("%w: %s", err, out)
		}
		return nil
	}
	db, release := f.Hold("")
	defer release()
	return db.Exec(strings.ReplaceAll(sql, ".bail on\n", ""))
}
