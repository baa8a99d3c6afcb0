package tenants_test

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/caisson-dts/caisson/conformance/internal/rig"
	"github.com/caisson-dts/caisson/conformance/internal/tenancy"
)

func TestRecordOfAGoodRun(t *testing.T) {
	a := newTenant(t)
	o := a.run(writing("fill", "1")).done()
	o.check(slices.Equal(o.Plugins, []tenancy.Plugin{{Name: "unruly", SHA256: tenancy.Digest(a.guest)}}), "the guest alone")
	o.check(mentions(o.Grants, "own.db") && mentions(o.Grants, "out.db"), "both files among the grants")
	o.check(o.RowsRead == 10 && o.RowsWritten == 10 && o.BytesRead >= 11 && o.BytesWritten >= 11, "ten rows each way")
	o.check(o.BytesSent == 0 && o.BytesReceived == 0, "nothing on connections")
	o.check(o.WallSecs > 0 && o.CPUSecs > 0 && o.PeakMemory > 1<<20, "time and memory")
	written := int64(len(a.Read("home/out.db")) + len(o.Stdout))
	o.check(written > 1<<20 && o.OutputBytes >= written-1000 && o.OutputBytes < written+10_000, "the bytes of its file, its logs and stdout")
}

func TestBrokenGuestsAreContained(t *testing.T) {
	const pointer, reply = "a pointer outside its memory", "its reply lies outside its memory"
	for fault, want := range map[string]string{
		"recurse": "stack overflow", "exit": "exited with status 0",
		"log address": pointer, "log length": pointer, "dial address": pointer,
		"read address": pointer, "write length": pointer, "error address": pointer,
		"result address": "its result lies outside its memory", "result status": "unknown status",
		"head address": reply, "head length": reply, "body address": reply, "body length": reply,
		"batch cut": "batch", "batch count": "batch", "batch size": "batch", "batch row": "batch",
		"batch shape": "batch", "batch op": "batch", "batch cell": "batch", "batch json": "batch",
	} {
		t.Run(fault, func(t *testing.T) {
			t.Parallel()
			a := newTenant(t)
			o := a.run(discard(tenancy.Task(a.grant().url(), fault, ""))).ended(1, "unruly", want)
			o.check(o.RowsRead == 5 && len(o.Plugins) == 1, "the five rows before the fault, and the guest")
		})
	}
}

func TestLeakedFilesAreBounded(t *testing.T) {
	o := newTenant(t).run(reading("leak files", "")).ended(1, "unruly")
	held := regexp.MustCompile(`held (\d+) files`).FindStringSubmatch(o.Stderr)
	o.check(held != nil, "the guest's count")
	n, _ := strconv.Atoi(held[1])
	o.check(n > 0 && n < 5000, "a bound on open files")
}

func TestGuestReadsOnlyItsOwnFile(t *testing.T) {
	a := newTenant(t)
	a.Write("home/other.db", secret).Write("outside/other.db", secret)
	a.run(reading("read", "/data/own.db")).done("the file holds mine")
	a.wantOutsideUntouched(func() {
		for _, path := range []string{"/data/other.db", "/data/../outside/other.db", a.at("outside/other.db")} {
			a.run(reading("read", path)).ended(1, "unruly", "no file")
		}
	})
}

func TestLogFloodIsDropped(t *testing.T) {
	const sent = 200_000
	o := newTenant(t).run(reading("flood", strconv.Itoa(sent))).done(allRead, "dropped")
	shown := strings.Count(o.Stdout, "chatter")
	o.check(shown >= 990 && float64(shown) <= 1000+100*(o.WallSecs+1), "1,000 lines, and then 100 a second")
	for line := range strings.Lines(o.Stdout) {
		if count := regexp.MustCompile(` (\d+) `).FindStringSubmatch(line); count != nil && strings.Contains(line, "dropped") {
			dropped, _ := strconv.Atoi(count[1])
			shown += dropped
		}
	}
	rig.WantEqual(t, "lines shown or counted", sent, shown)
}

func TestLongLogLineIsCut(t *testing.T) {
	o := newTenant(t).run(reading("shout", "1")).done(strings.Repeat("x", 4000))
	o.check(!strings.Contains(o.Stdout, strings.Repeat("x", 4097)), "a line cut at 4 KiB")
}

func TestNoLineCanPassForTheHosts(t *testing.T) {
	const forged = "a\n00:00:00.000 INFO  forged\r\x1b[2Kforged\u0085forged\u2028forged\u009b2K\u202e\bforged"
	ofPlugin := regexp.MustCompile(`^\S+ [A-Z]+ +(source .*unruly|.*(lua|script))`)
	for name, c := range map[string]struct {
		code int
		task string
	}{
		"log":    {0, reading("say", forged)},
		"stdout": {0, reading("print", forged, `runtime.log_level = "debug"`)},
		"error":  {1, reading("fail", forged)},
		"script": {0, reading("", "", withScript)},
	} {
		t.Run(name, func(t *testing.T) {
			a := newTenant(t)
			a.Write("home/s.lua", `print("a\n00:00:00.000 INFO  forged\r\27[2Kforged")`)
			o := a.run(c.task)
			o.Want(c.code, "forged")
			o.check(!strings.ContainsAny(o.Stdout+o.Stderr, "\r\x1b\b\u0085\u009b\u2028\u202e"), "no controls")
			for line := range strings.Lines(o.Stdout) {
				o.check(!strings.Contains(line, "forged") || ofPlugin.MatchString(line), "the plugin's role and name before its words")
			}
		})
	}
}

const withScript = `processor.lua_code_file = "s.lua"`

func TestRunawayScriptsAreContained(t *testing.T) {
	for name, c := range map[string]struct{ script, limit, want string }{
		"loop":    {"while true do end", "call_timeout_secs = 1", "call_timeout_secs"},
		"recurse": {"local function f() return 1 + f() end f()", "", "stack overflow"},
		"grow":    {`local t = {} while true do t[#t + 1] = string.rep("x", 1000000) .. #t end`, "worker_memory_mb = 150", "worker_memory_mb"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newTenant(t, c.limit)
			a.Write("home/s.lua", c.script)
			o := a.run(writing("", "", withScript)).ended(1, "lua", c.want)
			o.check(o.RowsRead >= 5 && o.RowsWritten == 0, "rows read, and none written")
		})
	}
}
