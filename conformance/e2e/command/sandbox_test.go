package command_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
	"github.com/caisson-dts/caisson/host"
	"github.com/caisson-dts/caisson/sdk"
)

const (
	faultyDone     = "read and discarded 10 rows"
	oneSecondCalls = "limits.call_timeout_secs = 1"
)

func faultyGuest(t *testing.T) string { return harness.Guest(t, "testdata/guests/faulty") }

// faultyTask reads the guest's table. The guest is granted the file at url, or its address.
func faultyTask(module, url, fault string, settings ...string) string {
	return harness.Task{
		`extractor.db_type = "faulty"`, fmt.Sprintf("extractor.url = %q", url), `filter.do_dbs = "s"`,
		fmt.Sprintf("plugins.faulty.path = %q", module), fmt.Sprintf("plugins.faulty.fault = %q", fault),
	}.With(settings...).Job("snapshot", "dummy")
}

func faultyDir(t *testing.T) *harness.Dir { return harness.NewDir(t).Write("own.db", "mine") }

func runFaulty(t *testing.T, fault string, settings ...string) *harness.Result {
	t.Helper()
	return faultyDir(t).Task(faultyTask(faultyGuest(t), "file:own.db", fault, settings...))
}

func faultyArg(arg string) string { return fmt.Sprintf("plugins.faulty.arg = %q", arg) }

func TestSandboxFaultHalfwayFailsTheTask(t *testing.T) {
	runFaulty(t, "none").Want(0, faultyDone)
	stack := regexp.MustCompile(`ERROR source file:own.db \(plugin faulty\): +at main.\(\*source\).misbehave \(.+/main.go:\d+\)\n.* at main.\(\*source\).Next `)
	for _, c := range []struct{ fault, setting, want string }{
		{"trap", "", "it trapped: wasm error: out of bounds memory access"},
		{"panic", "", "it crashed at main.(*source).misbehave (main.go:85): panic: out of ideas"},
		{"exit", "", "it exited with status 0 in the middle of a call"},
		{"spin", oneSecondCalls, "ran for over 1s in one call"},
		{"sleep", oneSecondCalls, "ran for over 1s in one call"},
		{"grow", "limits.instance_memory_mb = 64", "needs more than 64 MiB of memory; raise [limits] instance_memory_mb"},
	} {
		t.Run(c.fault, func(t *testing.T) {
			r := runFaulty(t, c.fault, c.setting).Want(1, "halfway", c.want)
			if !strings.Contains(r.Stderr, "source file:own.db") || strings.Contains(r.Stdout, "read and discarded") {
				t.Errorf("want the plugin named and no report of success, got %s", r)
			}
			if stack.MatchString(r.Stdout) != (c.fault == "panic") {
				t.Errorf("want a stack in the log just after a panic, got %s", r)
			}
		})
	}
}

func TestSandboxRefusesAtLoad(t *testing.T) {
	wasm, err := os.ReadFile(faultyGuest(t))
	if err != nil {
		t.Fatal(err)
	}
	const header = "\x00asm\x01\x00\x00\x00"
	// One empty function, exported as the marker of version 7.
	const version7 = header + "\x01\x04\x01\x60\x00\x00" + "\x03\x02\x01\x00" + "\x07\x12\x01\x0ecaisson_abi_v7\x00\x00" + "\x0a\x04\x01\x02\x00\x0b"
	digest := fmt.Sprintf("%x", sha256.Sum256(wasm))
	for _, c := range []struct{ name, module, setting, want string }{
		{"another version", version7, "", "built for ABI version 7, and this host has version 1"},
		{"no marker", header, "", "not a Caisson plugin"},
		{"not WASM", "#!/bin/sh\n", "", "not a WASM module"},
		{"empty", "", "", "not a WASM module"},
		{"cut short", string(wasm[:len(wasm)/2]), "", "not a valid WASM module"},
		{"wrong sha256", string(wasm), fmt.Sprintf("plugins.faulty.sha256 = %q", strings.Repeat("0", 64)), "has the SHA-256 " + digest},
	} {
		t.Run(c.name, func(t *testing.T) {
			faultyDir(t).Write("p.wasm", c.module).Task(faultyTask("p.wasm", "file:own.db", "none", c.setting)).Want(1, "p.wasm", c.want)
		})
	}
	faultyDir(t).Task(faultyTask("absent.wasm", "file:own.db", "none")).Want(2, "absent.wasm", "check its path")
	runFaulty(t, "none", fmt.Sprintf("plugins.faulty.sha256 = %q", digest)).Want(0, faultyDone)
}

func TestSandboxNeverRunsStaleCode(t *testing.T) {
	wasm, err := os.ReadFile(faultyGuest(t))
	if err != nil {
		t.Fatal(err)
	}
	dir, task := faultyDir(t), faultyTask("p.wasm", "file:own.db", "none")
	dir.Env = []string{"CAISSON_CACHE_DIR=" + t.TempDir()}
	run := func(module []byte, word string, compiles bool) {
		t.Helper()
		dir.Write("p.wasm", string(module))
		if err := os.Chtimes(filepath.Join(dir.Path, "p.wasm"), time.Unix(1e9, 0), time.Unix(1e9, 0)); err != nil {
			t.Fatal(err)
		}
		if r := dir.Task(task).Want(0, word); strings.Contains(r.Stdout, "compiling plugin") != compiles {
			t.Errorf("want compiling to be %t, got %s", compiles, r)
		}
	}
	run(wasm, "halfway", true)
	run(wasm, "halfway", false)
	run(bytes.ReplaceAll(wasm, []byte("halfway"), []byte("changed")), "changed", true) // same path, size and time
}

func TestSandboxGrantsOnlyItsFile(t *testing.T) {
	dir := faultyDir(t).Write("other.db", "private")
	read := func(path string) *harness.Result {
		return dir.Task(faultyTask(faultyGuest(t), "file:own.db", "file", faultyArg(path)))
	}
	read("/data/own.db").Want(0, `file holds "mine"`)
	for _, path := range []string{"/data/other.db", "other.db", filepath.Join(dir.Path, "other.db")} {
		read(path).Want(1, `file holds ""`, "open "+path)
	}
}

func TestSandboxGrantsNoVariable(t *testing.T) {
	dir := faultyDir(t)
	dir.Env = []string{"SANDBOX_TEST=private"}
	dir.Task(faultyTask(faultyGuest(t), "file:own.db", "variable", faultyArg("SANDBOX_TEST"))).Want(0, `variable is "", of 0`)
}

func TestSandboxGrantsOnlyItsAddress(t *testing.T) {
	listen := func() *net.TCPListener {
		l, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = l.Close() })
		return l
	}
	granted, other := listen(), listen()
	dial := func(l *net.TCPListener) *harness.Result {
		return harness.Run(t, faultyTask(faultyGuest(t), "faulty://"+granted.Addr().String(), "dial", faultyArg(l.Addr().String())))
	}
	// The run is over by then, so a connection that was made is already in the queue.
	reached := func(l *net.TCPListener) bool {
		_ = l.SetDeadline(time.Now().Add(500 * time.Millisecond))
		conn, err := l.Accept()
		return err == nil && conn.Close() == nil
	}
	dial(granted).Want(0, faultyDone)
	dial(other).Want(1, other.Addr().String(), "was not granted")
	if g, o := reached(granted), reached(other); !g || o {
		t.Errorf("reached the granted address: %t, and the other: %t", g, o)
	}
}

func TestSandboxHasRealClockAndRandomness(t *testing.T) {
	var randoms [2]string
	for i := range randoms {
		before := time.Now().Unix()
		r := runFaulty(t, "clock").Want(0, "clock ")
		said := regexp.MustCompile(`clock (\d+) random (\w+)`).FindStringSubmatch(r.Stdout)
		if now, _ := strconv.ParseInt(said[1], 10, 64); now < before || now > time.Now().Unix() {
			t.Errorf("the guest's clock says %d, in a run that began at %d", now, before)
		}
		randoms[i] = said[2]
	}
	if randoms[0] == randoms[1] {
		t.Errorf("two runs drew the same random text, %s", randoms[0])
	}
}

func startFaulty(t *testing.T, fault string) *harness.Process {
	t.Helper()
	task := faultyTask(faultyGuest(t), "file:own.db", fault, "limits.call_timeout_secs = 3600")
	p := faultyDir(t).Write("task.toml", task).Start("run", "task.toml")
	p.Await("halfway")
	return p
}

func TestSandboxInterruptEndsAStuckGuest(t *testing.T) {
	for _, fault := range []string{"spin", "sleep"} {
		t.Run(fault, func(t *testing.T) {
			p := startFaulty(t, fault)
			if err := p.Signal(os.Interrupt); err != nil {
				t.Fatal(err)
			}
			p.Wait().Want(1, "interrupted: the task did not finish")
		})
	}
}

func TestSandboxWorkerDiesWithItsSupervisor(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the worker is found through /proc")
	}
	p := startFaulty(t, "spin")
	// state returns a process's state and parent, or nothing once it has gone.
	state := func(stat string) []string {
		text, _ := os.ReadFile(stat)
		return strings.Fields(string(text[bytes.LastIndexByte(text, ')')+1:]))
	}
	worker := ""
	stats, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, stat := range stats {
		if fields := state(stat); len(fields) > 1 && fields[1] == strconv.Itoa(p.Pid) {
			worker = stat
		}
	}
	if worker == "" {
		t.Fatal("the supervisor has no worker")
	}
	if err := p.Kill(); err != nil {
		t.Fatal(err)
	}
	p.Wait()
	harness.Eventually(t, "the worker has ended", func() bool {
		fields := state(worker)
		return len(fields) == 0 || fields[0] == "Z"
	})
}

func TestSandboxAsALibrary(t *testing.T) {
	h := host.Host{CacheDir: harness.CacheDir()}
	url := "file:" + filepath.Join(faultyDir(t).Path, "own.db")
	run := func(fault string) error {
		_, err := h.Run(t.Context(), "task.toml", []byte(faultyTask(faultyGuest(t), url, fault, "limits.call_timeout_secs = 2", fmt.Sprintf("runtime.log_dir = %q", t.TempDir()))), host.RunTask)
		return err
	}
	for _, fault := range []string{"spin", "sleep"} {
		if err := run(fault); err == nil || sdk.AsError(err).Code != sdk.CodeLimit || !strings.Contains(err.Error(), "ran for over 2s in one call") {
			t.Errorf("%s: want the call limit, got %v", fault, err)
		}
	}
	if err := run("none"); err != nil {
		t.Errorf("a task after those that were stopped: %v", err)
	}
}
