package host_test

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/caisson-dts/caisson/host"
	"github.com/caisson-dts/caisson/plugins/rowcheck"
	"github.com/caisson-dts/caisson/plugins/structcheck"
	"github.com/caisson-dts/caisson/sdk"
)

var everyLie = flag.Bool("every-lie", false, "change each part of each reply in each job, in several ways")

const (
	// forgery tries to start a line, to clear the screen, and to turn the text around.
	forgery = "FORGED - \nFORGED\rFORGED\u2028FORGED\x1b[2J\u009b\x7f\u202e"
	// controls is that with no line break, which is refused sooner.
	controls = "x\x1b[2J\u009b\x7f\u202e\u2028"

	checking = `checker = { plugins = "fake" }
		checker_output = { output_revise_sql = true, output_full_row = true }
		runtime.check_result_stdout_only = true`
	transforming = `processor = { plugins = "fake" }`
)

// jobs have an extract_type, a sink_type, the target's plugin, and more lines.
var jobs = map[string][4]string{
	"copy":            {"snapshot", "write", "fake", `resumer = { resume_type = "from_target" }`},
	"copy foreign":    {"snapshot", "write", "fake2", transforming},
	"follow":          {"cdc", "write", "fake", `resumer = { resume_type = "from_target" }`},
	"follow checked":  {"cdc", "write", "fake", "checker_cdc = { is_enabled = true }\n" + transforming},
	"sync":            {"snapshot_and_cdc", "write", "fake", "resumer.resume_type = \"from_target\"\nsinker.create_structures = true\nsinker.conflict_policy = \"ignore\""},
	"check rows":      {"snapshot", "check", "fake", checking},
	"check foreign":   {"snapshot", "check", "fake2", ""},
	"check structure": {"struct", "check", "fake", checking},
	"structure":       {"struct", "struct", "fake", `sinker.conflict_policy = "ignore"`},
	"translate":       {"struct", "struct", "fake2", `sinker.conflict_policy = "ignore"`},
	"precheck":        {"snapshot", "write", "fake", "precheck = { do_struct_init = true, do_cdc = true }"},
	"try":             {"snapshot", "write", "fake", transforming},
}

// runJob fails the test if the host does what no reply may make it do.
func runJob(t testing.TB, job string, l *lie) (stdout string, err error) {
	dir, j := t.TempDir(), jobs[job]
	path := filepath.Join(dir, "task.toml")
	if err := os.WriteFile(path, fmt.Appendf(nil, `
		extractor = { extract_type = %q, db_type = "fake", url = "fake://localhost/source" }
		sinker.sink_type = %q
		sinker.db_type = %q
		sinker.url = "%[3]s://localhost/target"
		filter = { do_dbs = "s" }
		runtime.log_level = "debug"
		runtime.log_dir = %[5]q
		%[4]s`, j[0], j[1], j[2], j[3], filepath.Join(dir, "logs")), 0o600); err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	h := host.Host{Stdout: &out, Plugins: []host.Plugin{
		{Native: fakePlugin("fake", l)}, {Native: fakePlugin("fake2", l)}, {Native: rowcheck.Plugin()}, {Native: structcheck.Plugin()},
	}}
	what := fmt.Sprintf("%s, with %s as %q or %d", job, l.place, l.text, l.number)
	defer time.AfterFunc(time.Minute, func() { panic(what + ": it hangs") }).Stop()
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	var result host.Result
	if job == "try" {
		err = h.TryFile(ctx, path, 10)
	} else {
		result, err = h.RunFile(ctx, path, host.RunTask)
	}
	switch {
	case ctx.Err() != nil:
		t.Errorf("%s: it did not end", what)
	case err != nil && len(err.Error()) > 100<<10:
		t.Errorf("%s: an error of %d bytes", what, len(err.Error()))
	case err != nil && sdk.AsError(err).Code == sdk.CodeInternal && !strings.Contains(err.Error(), "fake"):
		t.Errorf("%s: the error names no plugin: %.300q", what, err)
	case err == nil && j[1] == "check" && !result.Differs:
		t.Errorf("%s: it found no difference", what)
	case err == nil && strings.HasPrefix(job, "copy") && result.Rows != l.written.Load():
		t.Errorf("%s: it counts %d rows, and sent %d", what, result.Rows, l.written.Load())
	}
	checkLines(t, what+": stdout", out.String())
	logs, _ := filepath.Glob(filepath.Join(dir, "logs", "*.log"))
	for _, name := range logs {
		text, _ := os.ReadFile(name)
		checkLines(t, what+": "+filepath.Base(name), string(text))
	}
	return out.String(), err
}

// forged matches a plugin's text at the start of a line, or of a message in the log.
var forged = regexp.MustCompile(`^(\S+ [A-Z]+ +)?FORGED - |^FORGED`)

func checkLines(t testing.TB, what, text string) {
	for line := range strings.SplitSeq(text, "\n") {
		if len(line) > 1<<20 || forged.MatchString(line[:min(len(line), 99)]) || !utf8.ValidString(line) || strings.ContainsFunc(line, func(r rune) bool {
			return r != '\t' && unicode.IsControl(r) || r > unicode.MaxASCII && unicode.In(r, unicode.Zl, unicode.Zp, unicode.Bidi_Control)
		}) {
			t.Errorf("%s has this line of %d bytes: %.200q", what, len(line), line)
			return
		}
	}
}

type target struct {
	job, place string
	kind       reflect.Kind
}

// targets runs each job with the truth, and returns each part of each reply.
func targets(t testing.TB) (all []target) {
	for _, job := range slices.Sorted(maps.Keys(jobs)) {
		truth, first := new(lie), len(all)
		if out, err := runJob(t, job, truth); err != nil {
			t.Fatalf("%s fails with true replies: %v\n%s", job, err, out)
		}
		for place, kind := range truth.places.Range {
			all = append(all, target{job, place.(string), kind.(reflect.Kind)})
		}
		slices.SortFunc(all[first:], func(a, b target) int { return strings.Compare(a.place, b.place) })
	}
	return all
}

func FuzzJobs(f *testing.F) {
	all := targets(f)
	for _, c := range lies {
		at := slices.IndexFunc(all, func(t target) bool { return t.job == c.job && t.place == c.place })
		if at < 0 {
			f.Fatalf("%s has no %s", c.job, c.place)
		}
		// A place is given as bytes, which the fuzzer changes by more than it does a number.
		f.Add([]byte{byte(at), byte(at >> 8)}, c.text, c.number)
	}
	f.Fuzz(func(t *testing.T, place []byte, text string, number int) {
		at := 0
		for _, b := range slices.Backward(place) {
			at = (at<<8 + int(b)) % len(all)
		}
		_, _ = runJob(t, all[at].job, &lie{place: all[at].place, text: text, number: number})
	})
}

func TestEveryLie(t *testing.T) {
	if !*everyLie {
		t.Skip("it takes minutes; ask for it with -every-lie")
	}
	for _, at := range targets(t) {
		texts, numbers := []string{forgery + "HUGE"}, []int{1}
		switch at.kind {
		case reflect.String:
			texts = []string{"", "p", forgery, controls + "HUGE"}
		case reflect.Slice:
			texts, numbers = []string{forgery}, []int{0, 1, 5}
		case reflect.Int, reflect.Int64, reflect.Uint8:
			numbers = []int{-1, 1, 2, 3, 4}
		default:
		}
		t.Run(at.job+"/"+at.place, func(t *testing.T) {
			for _, text := range texts {
				for _, number := range numbers {
					_, _ = runJob(t, at.job, &lie{place: at.place, text: text, number: number})
				}
			}
		})
	}
}
