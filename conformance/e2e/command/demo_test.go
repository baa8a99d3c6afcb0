package command_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
	"github.com/caisson-dts/caisson/conformance/internal/rig"
)

func TestDemo(t *testing.T) {
	dir := harness.NewDir(t)
	first := dir.Run("demo").Want(0, "10 rows written", "missing in the target: index.main.orders.by_customer", "NOT consistent", "Done.")
	if first.Stderr != "" {
		t.Errorf("stderr has %q", first.Stderr)
	}
	dir.Write("caisson-demo/mine.txt", "mine").Write("caisson-demo/logs/broken/mine.txt", "mine")
	dir.Run("demo").Want(0, "10 rows written")
	if !dir.Has("caisson-demo/mine.txt") || !dir.Has("caisson-demo/logs/broken/mine.txt") || !dir.Has("caisson-demo/logs/broken/sql.log") {
		t.Error("a file is gone after the second run")
	}
	rig.SQLiteFile{T: t, Path: filepath.Join(dir.Path, "caisson-demo", "copy.db")}.Want(
		"SELECT (SELECT email FROM customers WHERE id = 2), count(*), min(currency) FROM orders", `"b***@example.org" 4 "EUR"`)
	for _, task := range []string{"structure", "rows", "check"} {
		dir.Run("run", "caisson-demo/"+task+".toml").Want(0)
	}
}

func TestDemoSparesAFolderOfTheSameName(t *testing.T) {
	dir := harness.NewDir(t)
	if err := os.Mkdir(filepath.Join(dir.Path, "caisson-demo"), 0o750); err != nil {
		t.Fatal(err)
	}
	dir.Write("caisson-demo/shop.db", "mine").Run("demo").Want(1, "was not made by the demo")
	if dir.Read("caisson-demo/shop.db") != "mine" {
		t.Error("the demo changed a file that it did not make")
	}
}
