package servers

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gofrs/flock"
)

const installVariable = "CAISSON_TEST_INSTALL"

// A recipe says how to recognise and how to install a flavour.
type recipe struct {
	variable string // prefix of the environment variables that name servers
	program  string
	version  string // pattern for the output of `program --version`
	conda    []string
	apt      []string
}

var recipes = map[Flavour]recipe{
	Postgres: {"CAISSON_TEST_POSTGRES", "postgres", `PostgreSQL\) (1[3-9]|[2-9]\d)`,
		[]string{"postgresql", "postgis"}, []string{"postgresql", "postgresql-postgis"}},
	Postgres13: {"CAISSON_TEST_POSTGRES13", "postgres", `PostgreSQL\) 13\.`, []string{"postgresql=13"}, nil},
	Postgres18: {"CAISSON_TEST_POSTGRES18", "postgres", `PostgreSQL\) 18\.`, []string{"postgresql=18"}, nil},
	MySQL:      {"CAISSON_TEST_MYSQL", "mysqld", `Ver 8\.4\.`, []string{"mysql-server=8.4", "mysql-client=8.4"}, nil},
	MySQL80:    {"CAISSON_TEST_MYSQL80", "mysqld", `Ver 8\.0\.`, []string{"mysql-server=8.0", "mysql-client=8.0"}, nil},
	MySQL9:     {"CAISSON_TEST_MYSQL9", "mysqld", `Ver 9\.`, []string{"mysql-server=9", "mysql-client=9"}, nil},
	MariaDB:    {"CAISSON_TEST_MARIADB", "mariadbd", `MariaDB`, nil, []string{"mariadb-server-core", "mariadb-client-core"}},
	Redis:      {"CAISSON_TEST_REDIS", "redis-server", `v=([7-9]|\d\d)\.`, []string{"redis-server"}, []string{"redis-server"}},
	browser:    {"", "chromium", `Chromium`, nil, []string{"chromium"}},
	rust:       {"", "rustc", `rustc 1\.(6[3-9]|[7-9]\d|\d{3})`, nil, []string{"rustc", "libstd-rust-dev-wasm32", "lld"}},
}

// locate returns the folder of the flavour's server program, installing it if allowed.
func locate(f Flavour) (string, error) {
	r, known := recipes[f]
	if !known {
		return "", fmt.Errorf("unknown server flavour %q", f)
	}
	allowed := os.Getenv(installVariable) == "1"
	if !allowed {
		if bin, ok := find(f); ok {
			return bin, nil
		}
		return "", r.missing(f)
	}
	// Test packages run side by side, and none may see half an installation.
	unlock, err := lock("install")
	if err != nil {
		return "", err
	}
	defer unlock()
	bin, found := find(f)
	var failures strings.Builder
	for _, commands := range r.installers(f) {
		if found && (f != Postgres || hasPostGIS(bin)) {
			break
		}
		if err := install(commands); err != nil {
			fmt.Fprintf(&failures, "\n%v", err)
		}
		bin, found = find(f)
	}
	if found {
		return bin, nil
	}
	return "", fmt.Errorf("%w%s", r.missing(f), &failures)
}

func find(f Flavour) (string, bool) {
	r := recipes[f]
	debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin")
	slices.Reverse(debian)
	dirs := slices.Concat(filepath.SplitList(os.Getenv("PATH")), []string{"/usr/sbin"}, debian,
		[]string{filepath.Join(prefix(f), "bin")})
	var found []string
	for _, dir := range dirs {
		path, err := filepath.EvalSymlinks(filepath.Join(dir, r.program))
		if err != nil || !filepath.IsAbs(path) {
			continue
		}
		if f == Redis || f == rust || f == browser {
			path = filepath.Join(dir, r.program) // links to programs that go by the name they are called by
		}
		version, err := exec.CommandContext(context.Background(), path, "--version").Output()
		if err == nil && regexp.MustCompile(r.version).Match(version) && (f != rust || buildsWASI(path)) {
			found = append(found, filepath.Dir(path))
		}
	}
	if len(found) == 0 {
		return "", false
	}
	if f == Postgres {
		return found[max(0, slices.IndexFunc(found, hasPostGIS))], true
	}
	return found[0], true
}

// NeedPostGIS treats a server that lacks the extension as a missing one.
func (s *Server) NeedPostGIS(t testing.TB) {
	t.Helper()
	if len(s.Connect(t, "").Rows(t, "SELECT 1 FROM pg_available_extensions WHERE name = 'postgis'")) == 0 {
		check(t, fmt.Errorf("it lacks PostGIS, so %w", recipes[Postgres].missing(Postgres)))
	}
}

func hasPostGIS(bin string) bool {
	for _, pattern := range []string{"../lib/postgis-*", "../lib/postgresql/postgis-*"} {
		if matches, _ := filepath.Glob(filepath.Join(bin, pattern)); len(matches) > 0 {
			return true
		}
	}
	return false
}

// programNear looks beside the server, which may be in sbin, and then on the PATH.
func programNear(bin, name string) (string, bool) {
	candidates := []string{name}
	if bin != "" {
		candidates = []string{filepath.Join(bin, name), filepath.Join(bin, "..", "bin", name), name}
	}
	for _, candidate := range candidates {
		if path, err := exec.LookPath(candidate); err == nil {
			return path, true
		}
	}
	return "", false
}

func (r recipe) condaCommand(f Flavour) []string {
	return append([]string{"micromamba", "create", "-y", "-p", prefix(f), "--override-channels", "-c", "conda-forge"}, r.conda...)
}

func (r recipe) aptCommand() []string {
	return append([]string{"apt-get", "install", "-y", "--no-install-recommends"}, r.apt...)
}

// installers lists the ways to install that this machine offers, each a series of commands.
func (r recipe) installers(f Flavour) [][][]string {
	var ways [][][]string
	if _, err := exec.LookPath("apt-get"); err == nil && r.apt != nil && os.Geteuid() == 0 {
		ways = append(ways, [][]string{{"apt-get", "update"}, r.aptCommand()})
	}
	if _, err := exec.LookPath("micromamba"); err == nil && r.conda != nil {
		ways = append(ways, [][]string{r.condaCommand(f)})
	}
	return ways
}

func install(commands [][]string) error {
	for _, args := range commands {
		fmt.Fprintln(os.Stderr, "installing for the tests:", strings.Join(args, " "))
		cmd := exec.CommandContext(context.Background(), args[0], args[1:]...)
		cmd.Env = append(os.Environ(), "DEBIAN_FRONTEND=noninteractive")
		if err := run(cmd); err != nil {
			return err
		}
	}
	return nil
}

func (r recipe) missing(f Flavour) error {
	var ways []string
	if r.apt != nil {
		ways = append(ways, "`sudo "+strings.Join(r.aptCommand(), " ")+"`")
	}
	if r.conda != nil {
		ways = append(ways, "`"+strings.Join(r.condaCommand(f), " ")+"`")
	}
	return fmt.Errorf("the tests need %s, which is %w: run %s", f, errMissing, strings.Join(ways, " or "))
}

func cacheDir() string {
	dir, err := os.UserCacheDir()
	if err != nil {
		dir = os.TempDir()
	}
	return filepath.Join(dir, "caisson", "servers")
}

func prefix(f Flavour) string { return filepath.Join(cacheDir(), string(f)) }

// lock excludes other processes, and other goroutines, that lock the same name.
func lock(name string) (unlock func(), err error) {
	if err := os.MkdirAll(cacheDir(), 0o750); err != nil {
		return nil, err
	}
	file := flock.New(filepath.Join(cacheDir(), name+".lock"))
	if err := file.Lock(); err != nil {
		return nil, err
	}
	return func() { _ = file.Unlock() }, nil
}

func run(cmd *exec.Cmd) error {
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, output)
	}
	return nil
}
