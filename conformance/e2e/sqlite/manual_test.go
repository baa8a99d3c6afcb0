package sqlite_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
	"github.com/caisson-dts/caisson/conformance/internal/rig"
)

func TestManualsRepair(t *testing.T) {
	dir := harness.NewDir(t)
	file := func(name string) rig.SQLiteFile { return rig.SQLiteFile{T: t, Path: filepath.Join(dir.Path, name)} }
	file("shop.db").Exec("CREATE TABLE a (x); CREATE TABLE b (y NOT NULL)")
	file("copy.db").Exec("CREATE TABLE b (y); INSERT INTO b VALUES (7)")
	dir.Task("sinker = {url = 'sqlite:copy.db', sink_type = 'check'}\nchecker_output.output_revise_sql = true\n" +
		harness.Edit(t, harness.Example(t, "docs/sqlite.md", "toml", 0), "[extractor]", "[extractor]\nextract_type = 'struct'")).Want(3)
	for _, command := range harness.Commands(t, harness.Example(t, "docs/sqlite.md", "sh", 0), 2) {
		words := strings.Fields(command) // Script also works where there is no sqlite3
		if err := file(words[1]).Script(dir.Read(words[3])); err != nil {
			t.Fatal(err)
		}
	}
	file("copy.db").Want(`SELECT y, (SELECT "notnull" FROM pragma_table_info('b')), (SELECT count(*) FROM a) FROM b`, "7 1 0")
}
