package tenants_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
	"github.com/caisson-dts/caisson/conformance/internal/servers"
	"github.com/caisson-dts/caisson/conformance/internal/tenancy"
)

const (
	ownFile = "unruly:own.db"
	allRead = "read and discarded 10 rows"
	secret  = "not-for-this-tenant"
)

// tenant is the operator's folder: acme.toml, usage, the tenant's home, and outside, which is someone else's.
type tenant struct {
	*harness.Dir
	tenancy.Policy
	t     *testing.T
	guest string
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newTenant is granted its guest and Lua.
func newTenant(t *testing.T, limits ...string) *tenant {
	t.Helper()
	guest, err := tenancy.Guest(servers.Rustc(t))
	must(t, err)
	a := &tenant{harness.NewDir(t), tenancy.Policy{Plugins: []string{tenancy.Digest(guest), "lua"}, Limits: limits}, t, guest}
	must(t, os.Mkdir(a.at("home"), 0o750))
	must(t, os.Mkdir(a.at("outside"), 0o750))
	a.Write("home/"+tenancy.GuestFile, guest).Write("home/own.db", "mine")
	cacheGuest.Do(a.runTrusted)
	return a
}

// cacheGuest saves compiling the guest in every run. Tests of a changed guest or an empty cache still do.
var cacheGuest sync.Once

// runTrusted runs the guest with no policy, which caches it.
func (a *tenant) runTrusted() {
	a.t.Helper()
	a.Task(strings.NewReplacer(tenancy.GuestFile, "home/"+tenancy.GuestFile, "own.db", "home/own.db").Replace(reading("", ""))).Want(0, allRead)
}

func (a *tenant) at(name string) string { return filepath.Join(a.Path, name) }

func setting(key, value string) string { return fmt.Sprintf("%s = %q", key, value) }

func discard(task harness.Task) string { return task.Job("snapshot", "dummy") }

// reading is the text of a task in which the guest reads from its file.
func reading(fault, arg string, settings ...string) string {
	return discard(tenancy.Task(ownFile, fault, arg).With(settings...))
}

// writing is the text of a task in which the guest is also the sink, with the file out.db.
func writing(fault, arg string, settings ...string) string {
	return tenancy.Task(ownFile, fault, arg).With(`sinker.url = "unruly:out.db"`).With(settings...).CopyRows()
}

// outcome is a run that has ended, with its record.
type outcome struct {
	*harness.Result
	tenancy.Record
	t *testing.T
}

func (a *tenant) run(task string) outcome {
	a.t.Helper()
	a.Write("home/task.toml", task)
	return a.runFile("home/task.toml")
}

// runFile also checks what every record must get right.
func (a *tenant) runFile(path string, flags ...string) outcome {
	a.t.Helper()
	harness.Binary(a.t)
	began := time.Now()
	r := a.Write("acme.toml", a.Policy.String()).Run(append([]string{"run", "--policy", "acme.toml", path}, flags...)...)
	took := time.Since(began)
	record, err := tenancy.TakeRecord(a.at("usage"))
	if err != nil {
		a.t.Fatalf("%v, after %s", err, r)
	}
	o := outcome{r, record, a.t}
	o.check(o.Tenant == "acme" && strings.HasSuffix(o.Record.Task, filepath.Base(path)), "the tenant and its task")
	o.check(o.ExitCode == r.Code && (o.Error == "") == (r.Stderr == ""), "how the run ended")
	o.check(!o.Started.Before(began.Truncate(time.Second)) && o.Started.Before(began.Add(took)) && o.WallSecs <= took.Seconds(), "the times of the run")
	o.check(!strings.Contains(r.String()+fmt.Sprint(record), secret), "no secret")
	return o
}

func (o outcome) check(holds bool, want string) {
	o.t.Helper()
	if !holds {
		o.t.Fatalf("want %s, got the record %+v\nand %.3000s", want, o.Record, o.Result)
	}
}

// ended wants a failure whose one line, like the record's error, names the tenant and has each text.
func (o outcome) ended(code int, texts ...string) outcome {
	o.t.Helper()
	o.check(o.Code == code && strings.Count(o.Stderr, "\n") == 1, fmt.Sprintf("exit %d, and one line on stderr", code))
	for _, text := range append(texts, "tenant acme:") {
		o.check(strings.Contains(o.Stderr, text) && strings.Contains(o.Error, text), fmt.Sprintf("%q in the error", text))
	}
	o.check(!strings.Contains(o.Stdout, allRead), "no report of success")
	return o
}

// denied wants the policy to have refused something, and the record to say what.
func (o outcome) denied(what string) outcome {
	o.t.Helper()
	o.check(o.Code == 1 || o.Code == 2, "a failure")
	o.check(mentions(o.Denials, what) && !mentions(o.Grants, what), what+" among the denials, and not the grants")
	return o.ended(o.Code, "the policy", what)
}

// done wants a success with no denial.
func (o outcome) done(texts ...string) outcome {
	o.t.Helper()
	o.Want(0, texts...)
	o.check(len(o.Denials) == 0, "no denial")
	return o
}

func mentions(items []string, text string) bool {
	return slices.ContainsFunc(items, func(item string) bool { return strings.Contains(item, text) })
}
