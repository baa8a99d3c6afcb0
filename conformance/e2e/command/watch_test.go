package command_test

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
	"github.com/caisson-dts/caisson/conformance/internal/rig"
)

// slowSync copies for some seconds, and then follows.
func slowSync(t *testing.T, rows, sections string) (rig.EnginePair, *harness.Dir) {
	t.Helper()
	t.Parallel()
	pg := rig.NewPGPair(t).Both(t, "CREATE TABLE t (id int PRIMARY KEY)")
	pg.From.Exec(t, "INSERT INTO t SELECT generate_series(1, "+rows+"); ANALYZE t")
	p := pg.Engine()
	p.DropSlotsLater(t)
	return p, harness.NewDir(t).Write("task.toml", pg.Task.With("extractor.max_rps = 1000", "extractor.batch_size = 100").Job("snapshot_and_cdc", "write")+sections)
}

func TestProgressOnATerminal(t *testing.T) {
	_, dir := slowSync(t, "4000", "")
	run := exec.CommandContext(t.Context(), harness.Binary(t), "run", "task.toml")
	run.Dir, run.Env = dir.Path, append(dir.Environ(), "TERM=xterm")
	terminal, err := pty.Start(run)
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close()
	var shown strings.Builder
	for lines, stopped := bufio.NewScanner(terminal), false; lines.Scan(); {
		if shown.WriteString(lines.Text() + "\n"); !stopped && strings.Contains(lines.Text(), "following: lag") {
			_, _ = terminal.WriteString("\x03") // Ctrl-C
			stopped = true
		}
	}
	if err := run.Wait(); err != nil || !regexp.MustCompile(`(?s)public\.t +\[#+ +\] [^\n]* a second, \d+s left.*following: lag.*position is saved`).MatchString(shown.String()) {
		t.Errorf("%v\n%s", err, strings.ReplaceAll(shown.String(), "\x1b", "^"))
	}
}

func get(t *testing.T, url string) string {
	t.Helper()
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = reply.Body.Close() }()
	body, _ := io.ReadAll(reply.Body)
	return reply.Status + "\n" + string(body)
}

func TestMetricsAndJSONLog(t *testing.T) {
	p, dir := slowSync(t, "7000", harness.Edit(t, harness.Example(t, "docs/watching.md", "toml", 0), "9090", "0"))
	run := dir.Start("run", "--log-format", "json", "task.toml")
	run.Await("/metrics")
	server := regexp.MustCompile(`http://127\.0\.0\.1:\d+`).FindString(run.Output())
	await := func(path, text string) {
		t.Helper()
		if !run.Until(func() bool { return strings.Contains(get(t, server+path), text) }) {
			t.Fatalf("%s lacks %s:\n%s\n%s", path, text, get(t, server+path), run.Output())
		}
	}
	await("/metrics", `caisson_table_expected_rows{env="prod",table="public.t",team="shop"} 7000`)
	await("/healthz", "200 OK\nfollowing")
	p.From.Exec(t, "INSERT INTO t VALUES (-1), (-2)")
	await("/metrics", `caisson_changes_applied_total{env="prod",team="shop"} 2`)
	await("/metrics", `caisson_rows_written_total{env="prod",team="shop"} 7002`)
	await("/metrics", "caisson_lag_seconds")
	dir.Shell(harness.Example(t, "docs/watching.md", "sh", 0)).Want(0, "1 table finished", `"type":"PgCdc"`)

	p.To.Server.Exec(t, "ALTER DATABASE "+p.To.Name+" ALLOW_CONNECTIONS false", "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'caisson' AND datname = '"+p.To.Name+"'")
	p.From.Exec(t, "INSERT INTO t VALUES (-3)")
	await("/healthz", "503 Service Unavailable\nreconnecting")
	_ = run.Signal(os.Interrupt)

	progress := false
	for line := range strings.Lines(run.Wait().Stdout) {
		var record struct {
			Time, Level, Msg, Phase string
			Expected                int `json:"expected_rows"`
		}
		if err := json.Unmarshal([]byte(line), &record); err != nil || record.Time == "" || record.Level == "" || record.Msg == "" {
			t.Errorf("%v: %s", err, line)
		}
		progress = progress || record.Phase == "copying" && record.Expected == 7000
	}
	if !progress {
		t.Errorf("no line tells of the copy's progress:\n%s", run.Output())
	}
}
