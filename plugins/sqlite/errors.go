package sqlite

import (
	"errors"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/caisson-dts/caisson/sdk"
)

// classify gives an error of SQLite its code and, where one is known, its fix.
func classify(err error) error {
	if _, ours := errors.AsType[*sdk.Error](err); err == nil || ours {
		return err
	}
	code, fix := sdk.CodeInternal, ""
	text := strings.TrimPrefix(strings.TrimPrefix(err.Error(), "sqlite3: "), "SQL logic error: ")
	switch {
	case errors.Is(err, sqlite3.READONLY_ROLLBACK):
		code, text = sdk.CodeConflict, "a program stopped in the middle of a write and left a hot journal"
		fix = `; to roll it back, run: sqlite3 FILE "PRAGMA quick_check"`
	case isDuplicate(err), strings.HasSuffix(text, "already exists"):
		code = sdk.CodeConflict
	case errors.Is(err, sqlite3.CONSTRAINT), errors.Is(err, sqlite3.MISMATCH):
		code = sdk.CodeData
	case errors.Is(err, sqlite3.NOTADB):
		code, fix = sdk.CodeConnection, "; check the path in the url, and that the file is not encrypted"
	case errors.Is(err, sqlite3.CORRUPT):
		code, fix = sdk.CodeData, "; see what PRAGMA integrity_check says of it"
	case errors.Is(err, sqlite3.READONLY), errors.Is(err, sqlite3.PERM):
		code = sdk.CodePermission
	case errors.Is(err, sqlite3.CANTOPEN), errors.Is(err, sqlite3.IOERR):
		code = sdk.CodeConnection
	case errors.Is(err, sqlite3.FULL), errors.Is(err, sqlite3.TOOBIG), errors.Is(err, sqlite3.NOMEM):
		code = sdk.CodeLimit
	case strings.HasPrefix(text, "no such table"), strings.HasPrefix(text, "no such column"):
		code = sdk.CodeNotFound
	case strings.HasPrefix(text, "no such "), strings.HasPrefix(text, "unknown function"):
		code, fix = sdk.CodeUnsupported, "; the connector has only what is built into SQLite"
	}
	return sdk.Errorf(code, "%s%s", text, fix)
}

func isDuplicate(err error) bool {
	return errors.Is(err, sqlite3.CONSTRAINT_UNIQUE) || errors.Is(err, sqlite3.CONSTRAINT_PRIMARYKEY) || errors.Is(err, sqlite3.CONSTRAINT_ROWID)
}

func checkSchema(name string) error {
	if fold(name) != mainSchema {
		return sdk.Errorf(sdk.CodeNotFound, `a SQLite file has no schema %q; route it to "main" with [router] db_map`, name)
	}
	return nil
}
