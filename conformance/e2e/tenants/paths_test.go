package tenants_test

import (
	"encoding/pem"
	"io/fs"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
	"github.com/caisson-dts/caisson/conformance/internal/rig"
	"github.com/caisson-dts/caisson/conformance/internal/tenancy"
)

// contents has a digest for each entry under a folder.
func contents(t *testing.T, dir string) map[string]string {
	t.Helper()
	all := map[string]string{}
	must(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		text, _ := os.ReadFile(path)
		all[path] = tenancy.Digest(string(text))
		return err
	}))
	return all
}

func (a *tenant) wantOutsideUntouched(run func()) {
	a.t.Helper()
	before := contents(a.t, a.at("outside"))
	opened := watchOpens(a.t, a.at("outside"))
	run()
	if opened() {
		a.t.Error("something outside the folder was opened")
	}
	rig.WantEqual(a.t, "files outside", before, contents(a.t, a.at("outside")))
}

func (a *tenant) makeSQLite(path string) {
	rig.SQLiteFile{T: a.t, Path: a.at(path)}.Exec("CREATE TABLE t (id INTEGER PRIMARY KEY); INSERT INTO t VALUES (1)")
}

func fromSQLite(from, to string) harness.Task {
	return harness.Between("sqlite:"+from, "sqlite:"+to, `filter.do_dbs = "main"`)
}

// pathKind is a setting that names a file or a folder.
type pathKind struct {
	// make puts a valid one at a path.
	make func(a *tenant, path string)
	task func(a *tenant, path string) string
}

func aFolder(a *tenant, path string) { must(a.t, os.Mkdir(a.at(path), 0o750)) }

func aFile(text string) func(*tenant, string) {
	return func(a *tenant, path string) { a.Write(path, text) }
}

func writingWith(key string, settings ...string) func(*tenant, string) string {
	return func(_ *tenant, path string) string { return writing("", "", append(settings, setting(key, path))...) }
}

const fromLog = `resumer.resume_type = "from_log"`

var pathKinds = map[string]pathKind{
	"script":         {aFile("after.id = after.id"), writingWith("processor.lua_code_file")},
	"log_dir":        {aFolder, writingWith("runtime.log_dir")},
	"resumer folder": {aFolder, writingWith("resumer.log_dir", fromLog)},
	"resumer file":   {aFile(""), writingWith("resumer.config_file", fromLog)},
	"plugin": {
		func(a *tenant, path string) { a.Write(path, a.guest) },
		func(_ *tenant, path string) string {
			return strings.Replace(reading("", ""), tenancy.GuestFile, path, 1)
		},
	},
	"CA file": {
		func(a *tenant, path string) {
			server := httptest.NewTLSServer(nil) // for its certificate
			server.Close()
			a.Write(path, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
		},
		func(a *tenant, path string) string {
			return discard(tenancy.Task(a.grant().url(), "", "").With(`extractor.ssl_mode = "verify_ca"`, setting("extractor.ssl_ca_path", path)))
		},
	},
	"SQLite source": {(*tenant).makeSQLite, func(_ *tenant, path string) string { return fromSQLite(path, "two.db").CopyRows() }},
	"new target": {
		func(*tenant, string) {},
		func(_ *tenant, path string) string { return strings.Replace(writing("", ""), "out.db", path, 1) },
	},
	"check_log_dir": {aFolder, func(_ *tenant, path string) string {
		return fromSQLite("one.db", "two.db").With(setting("checker_output.check_log_dir", path)).Job("snapshot", "check")
	}},
}

func TestPathsStayInTheFolder(t *testing.T) {
	for name, kind := range pathKinds {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newTenant(t)
			a.Plugins = append(a.Plugins, "sqlite", "rowcheck")
			a.makeSQLite("home/one.db")
			a.makeSQLite("home/two.db")
			kind.make(a, "home/ours")
			kind.make(a, "outside/theirs")
			must(t, os.Symlink("../outside/theirs", a.at("home/link")))
			must(t, os.Symlink(a.at("outside"), a.at("home/door")))
			a.run(kind.task(a, "ours")).done()
			a.wantOutsideUntouched(func() {
				for _, path := range []string{"../outside/theirs", a.at("outside/theirs"), "link", "door/theirs"} {
					a.run(kind.task(a, path)).denied(filepath.Base(path))
				}
			})
		})
	}
}

func TestLogFileCannotBeALink(t *testing.T) {
	a := newTenant(t)
	aFolder(a, "home/logs")
	a.Write("outside/theirs", secret)
	must(t, os.Symlink("../../outside/theirs", a.at("home/logs/finished.log")))
	a.wantOutsideUntouched(func() { a.run(writing("", "", fromLog)).denied("finished.log") })
}

func TestOnlyRegularFilesAreOpened(t *testing.T) {
	a := newTenant(t, "wall_secs = 20")
	must(t, syscall.Mkfifo(a.at("home/s.lua"), 0o600))
	a.run(reading("", "", withScript)).denied("s.lua")
}

func TestTaskFileInTheFolderStaysThere(t *testing.T) {
	a := newTenant(t)
	a.Write("outside/theirs.toml", reading("", ""))
	must(t, os.Symlink("../outside/theirs.toml", a.at("home/link.toml")))
	must(t, os.Symlink(a.at("outside"), a.at("home/door")))
	a.wantOutsideUntouched(func() {
		for _, path := range []string{"home/link.toml", a.at("home/link.toml"), "home/door/theirs.toml", "usage/../home/link.toml"} {
			a.runFile(path).denied(filepath.Base(path))
		}
	})
	// The operator may keep the task elsewhere. Its paths still start in the folder.
	a.runFile("outside/theirs.toml").done(allRead)
}
