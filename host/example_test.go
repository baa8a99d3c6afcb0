package host_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/ncruces/go-sqlite3"

	"github.com/caisson-dts/caisson/host"
	"github.com/caisson-dts/caisson/plugins/sqlite"
)

// A program runs a task with a plugin that it has linked in.
func Example() {
	dir, err := os.MkdirTemp("", "example")
	check(err)
	defer func() { check(os.RemoveAll(dir)) }()
	from, to := filepath.Join(dir, "from.db"), filepath.Join(dir, "to.db")
	execute(from, "CREATE TABLE items (id INTEGER PRIMARY KEY); INSERT INTO items VALUES (1), (2), (3)")
	execute(to, "CREATE TABLE items (id INTEGER PRIMARY KEY)")

	h := host.Host{Plugins: []host.Plugin{{Native: sqlite.Plugin()}}}
	result, err := h.Run(context.Background(), "copy.toml", fmt.Appendf(nil, `
		extractor = { extract_type = "snapshot", url = "sqlite:%s" }
		sinker = { url = "sqlite:%s" }
		filter = { do_dbs = ["main"] }
		runtime = { log_dir = "%s" }
	`, from, to, dir), host.RunTask)
	fmt.Println(result.Rows, "rows,", err)
	// Output: 3 rows, <nil>
}

func ExampleExitCode() {
	var h host.Host
	result, err := h.Run(context.Background(), "typo.toml", []byte("[extractr]\nurl = 'sqlite:shop.db'"), host.RunTask)
	fmt.Println(host.ExitCode(result, err) == host.ExitUsage)
	// Output: true
}

func execute(path, sql string) {
	db, err := sqlite3.Open(path)
	check(err)
	check(db.Exec(sql))
	check(db.Close())
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
