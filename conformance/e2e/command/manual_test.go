package command_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
	"github.com/caisson-dts/caisson/conformance/internal/rig"
)

// notRun has the blocks that no test takes, and why.
var notRun = map[string]string{
	"README.md sh 0":               "it is `task build` and the demo",
	"README.md sh 1":               "it runs these tests",
	"docs/abi.md batch 0":          "sdk/abi decodes it",
	"docs/conformance.md go 0":     "it is passKit of e2e/examples",
	"docs/conformance.md text 0":   "it is output",
	"docs/first-migration.md sh 0": "it names the reader's servers",
	"docs/shards.md sh 1":          "it needs Docker and a cluster",
	"docs/testing.md go 0":         "it is a sketch",
	"docs/testing.md go 1":         "it is a sketch",
}

func TestEveryExampleIsRun(t *testing.T) {
	root, taken := os.DirFS(harness.Root()), map[string]bool{}
	tests, _ := fs.Glob(root, "conformance/e2e/*/*_test.go")
	for _, file := range tests {
		for _, m := range regexp.MustCompile(`harness\.Example\(t, "(\S+)", "(\w+)", ([\d, ]+)\)`).FindAllStringSubmatch(harness.ProjectFile(t, file), -1) {
			for number := range strings.SplitSeq(m[3], ", ") {
				taken[m[1]+" "+m[2]+" "+number] = true
			}
		}
	}
	pages, _ := fs.Glob(root, "docs/*.md")
	for _, page := range append(pages, "README.md") {
		counts := map[string]int{}
		for _, m := range regexp.MustCompile("(?m)^```(\\w+)$").FindAllStringSubmatch(harness.ProjectFile(t, page), -1) {
			if block := fmt.Sprintf("%s %s %d", page, m[1], counts[m[1]]); taken[block] == (notRun[block] != "") {
				t.Errorf("%s must be either taken by harness.Example or listed in notRun", block)
			}
			counts[m[1]]++
		}
	}
}

func TestFirstMigrationAsWritten(t *testing.T) {
	t.Parallel()
	p := rig.NewPGPair(t).Engine()
	p.DropSlotsLater(t)
	r := p.Desk(t).Shell(harness.Example(t, "docs/first-migration.md", "sh", 1, 2, 3, 4, 5, 6))
	if r.Code != 0 || !regexp.MustCompile(`(?s)will be created.*position +\{.*rows are consistent: 1001.*NOT consistent.*revised 1 row.*rows are consistent`).MatchString(r.Stdout) {
		t.Fatalf("%s\n%s", r, r.Read("migration.log"))
	}
	p.WantSame(t, "orders")
	if strings.Contains(r.Read("task.toml"), p.From.Server.Password) {
		t.Error("init wrote the password")
	}
}

func TestInstallFromAnArchive(t *testing.T) {
	t.Parallel()
	// `task release` takes minutes, so this packs the binary at hand as it does.
	dir := harness.NewDir(t)
	dir.Shell(`archive=caisson_1.2.3_linux_amd64.tar.gz
		tar -cf - -C "$(dirname "$(command -v caisson)")" caisson | gzip -1 > $archive; sha256sum $archive > checksums.txt`).Want(0)
	dir.Shell(harness.Example(t, "docs/install.md", "sh", 0, 1)+"complete -p caisson").Want(0, ".tar.gz: OK", "Done.", "-F __start_caisson")
}

func TestLuaExamplesRun(t *testing.T) {
	t.Parallel()
	dir := harness.NewDir(t).Write("clean.lua", harness.Example(t, "docs/lua.md", "lua", 0, 1))
	shop := rig.SQLiteFile{T: t, Path: filepath.Join(dir.Path, "shop.db")}
	shop.Exec(`CREATE TABLE users (id INTEGER PRIMARY KEY, name TEXT, email TEXT, password TEXT); INSERT INTO users VALUES (1, 'Ada', 'a@example.org', 'x');
		CREATE TABLE orders (id INTEGER PRIMARY KEY); INSERT INTO orders VALUES (1)`)
	dir.Write("task.toml", shop.To(rig.SQLiteFile{Path: "copy.db"}, `router.db_map = "main:shop"`).CopyRows()+harness.Example(t, "docs/lua.md", "toml", 0))
	dir.Run("try", "task.toml").Want(0, "+ region", "- password", "* email", "+ full_name", "into archive.old_orders")
}

// There is no cluster here, so this does what one would with the manifest's task and arguments.
func TestManifestsShardsRunAsProcesses(t *testing.T) {
	t.Parallel()
	var files struct{ Data map[string]string }
	var job struct {
		Spec struct {
			Completions int
			Template    struct {
				Spec struct{ Containers []struct{ Args []string } }
			}
		}
	}
	manifest := yaml.NewDecoder(strings.NewReader(harness.ProjectFile(t, "docs/kubernetes/job.yaml")))
	if first, second := manifest.Decode(&files), manifest.Decode(&job); first != nil || second != nil {
		t.Fatal(first, second)
	}
	p := rig.NewPGPair(t).Both(t, "CREATE TABLE t AS SELECT generate_series(1, 9) id")
	// Pods share no files.
	pod := func() *harness.Dir {
		dir := rig.QuickDir(t)
		dir.Env = []string{"JOB_NAME=check-1", "SOURCE_URL=" + p.From.URL(), "TARGET_URL=" + p.To.URL()}
		if err := os.Mkdir(filepath.Join(dir.Path, "task"), 0o750); err != nil {
			t.Fatal(err)
		}
		return dir.Write("task/task.toml", files.Data["task.toml"])
	}
	for index := range job.Spec.Completions {
		pod().Run(strings.Fields(strings.ReplaceAll(strings.Join(job.Spec.Template.Spec.Containers[0].Args, " "), "$(SHARD)", strconv.Itoa(index)))...).Want(0)
	}
	pod().Run("status", "task/task.toml").Want(0, "rows are consistent: 9 checked")
}
