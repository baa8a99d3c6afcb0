package command_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
	"github.com/caisson-dts/caisson/conformance/internal/rig"
)

func projectFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(harness.Root(), path))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func examples(t *testing.T, page, language string) (blocks []string) {
	t.Helper()
	for _, m := range regexp.MustCompile("(?ms)^```"+language+"\n(.*?)^```$").FindAllStringSubmatch(projectFile(t, "docs/"+page), -1) {
		blocks = append(blocks, m[1])
	}
	return blocks
}

func TestFirstMigrationAsWritten(t *testing.T) {
	t.Parallel()
	pg := rig.NewPGPair(t)
	p := rig.EnginePair{From: pg.From, To: pg.To}
	p.DropSlotsLater(t)
	psql, err := p.From.Server.Program("psql")
	if err != nil {
		t.Fatal(err)
	}
	// The first block names the reader's servers.
	script := exec.CommandContext(t.Context(), "bash", "-euxc", "trap 'kill $(jobs -p) 2>/dev/null || true' EXIT\n"+strings.Join(examples(t, "first-migration.md", "sh")[1:], ""))
	script.Dir, script.Env = t.TempDir(), append(os.Environ(), "CAISSON_CACHE_DIR="+harness.CacheDir(),
		"PATH="+filepath.Dir(harness.Binary(t))+":"+filepath.Dir(psql)+":"+os.Getenv("PATH"),
		"SOURCE="+p.From.URL(), "TARGET="+p.To.URL(), "SOURCE_PASSWORD="+p.From.Server.Password, "TARGET_PASSWORD="+p.To.Server.Password)
	output, err := script.CombinedOutput()
	log, _ := os.ReadFile(filepath.Join(script.Dir, "migration.log"))
	if err != nil || !regexp.MustCompile(`(?s)will be created.*position +\{.*rows are consistent: 1001.*NOT consistent.*revised 1 row.*rows are consistent`).Match(output) {
		t.Fatalf("%v\n%s\n%s", err, output, log)
	}
	p.WantSame(t, "orders")
	if file, _ := os.ReadFile(filepath.Join(script.Dir, "task.toml")); strings.Contains(string(file), p.From.Server.Password) {
		t.Error("init wrote the password")
	}
}

func TestLuaExamplesRun(t *testing.T) {
	t.Parallel()
	dir := harness.NewDir(t).Write("clean.lua", strings.Join(examples(t, "lua.md", "lua"), ""))
	shop := rig.SQLiteFile{T: t, Path: filepath.Join(dir.Path, "shop.db")}
	shop.Exec(`CREATE TABLE users (id INTEGER PRIMARY KEY, name TEXT, email TEXT, password TEXT); INSERT INTO users VALUES (1, 'Ada', 'a@example.org', 'x');
		CREATE TABLE orders (id INTEGER PRIMARY KEY); INSERT INTO orders VALUES (1)`)
	dir.Write("task.toml", shop.To(rig.SQLiteFile{Path: "copy.db"}, `router.db_map = "main:shop"`).CopyRows()+examples(t, "lua.md", "toml")[0])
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
	manifest := yaml.NewDecoder(strings.NewReader(projectFile(t, "deploy/job.yaml")))
	if first, second := manifest.Decode(&files), manifest.Decode(&job); first != nil || second != nil {
		t.Fatal(first, second)
	}
	p := rig.NewPGPair(t).Both(t, "CREATE TABLE t AS SELECT generate_series(1, 9) id")
	// Pods share no files.
	pod := func() *harness.Dir {
		dir := harness.NewDir(t)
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
