package sqlite_test

import (
	"path/filepath"
	"testing"

	"github.com/caisson-dts/caisson/conformance/internal/rig"
)

// newSQLite makes a file. All have one name, which a URI would have to escape.
func newSQLite(t *testing.T, sql string) rig.SQLiteFile {
	t.Helper()
	f := rig.SQLiteFile{T: t, Path: filepath.Join(t.TempDir(), "my shop&é.db")}
	f.Exec(sql)
	return f
}
