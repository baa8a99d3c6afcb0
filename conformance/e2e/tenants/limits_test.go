package tenants_test

import (
	"fmt"
	"testing"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
	"github.com/caisson-dts/caisson/conformance/internal/rig"
	"github.com/caisson-dts/caisson/conformance/internal/tenancy"
)

// eachSetter tests a limit as the policy's ceiling, and as the task's own beneath a higher one.
func eachSetter(t *testing.T, key string, value int, test func(a *tenant, setting string)) {
	t.Run(key+" of the policy", func(t *testing.T) {
		t.Parallel()
		test(newTenant(t, fmt.Sprintf("%s = %d", key, value)), "")
	})
	t.Run(key+" of the task", func(t *testing.T) {
		t.Parallel()
		test(newTenant(t, fmt.Sprintf("%s = %d", key, value*20)), fmt.Sprintf("limits.%s = %d", key, value))
	})
}

func TestCeilings(t *testing.T) {
	eachSetter(t, "cpu_secs", 1, func(a *tenant, setting string) {
		o := a.run(reading("spin", "", setting)).ended(1, "unruly", "cpu_secs")
		o.check(o.CPUSecs > 0.9 && o.CPUSecs < 3 && o.RowsRead == 5, "a second of the processor, and five rows")
	})
	eachSetter(t, "wall_secs", 2, func(a *tenant, setting string) {
		o := a.run(reading("sleep", "60000", setting)).ended(1, "unruly", "wall_secs")
		o.check(o.WallSecs > 1.9 && o.WallSecs < 10 && o.CPUSecs < 1.5, "two seconds, mostly asleep")
	})
	eachSetter(t, "call_timeout_secs", 1, func(a *tenant, setting string) {
		o := a.run(reading("sleep", "60000", setting)).ended(1, "unruly", "call_timeout_secs")
		o.check(o.WallSecs >= 1 && o.WallSecs < 10, "a second in the call")
	})
	eachSetter(t, "instance_memory_mb", 64, func(a *tenant, setting string) {
		o := a.run(reading("grow", "400", setting)).ended(1, "unruly", "instance_memory_mb")
		o.check(o.PeakMemory > 60<<20 && o.PeakMemory < 200<<20, "the memory of one full instance")
	})
	eachSetter(t, "worker_memory_mb", 128, func(a *tenant, setting string) {
		o := a.run(reading("grow", "", setting)).ended(1, "unruly", "worker_memory_mb")
		o.check(o.PeakMemory > 120<<20, "a peak at the ceiling")
	})
	eachSetter(t, "instances", 1, func(a *tenant, setting string) {
		a.run(reading("", "", setting)).done(allRead)
		a.run(writing("", "", setting)).ended(1, "unruly", "instances")
	})
	eachSetter(t, "connections", 3, func(a *tenant, setting string) {
		l := a.grant()
		arrived, _ := l.during(func() {
			a.run(discard(tenancy.Task(l.url(), "redial", "10").With(setting))).done(allRead)
			a.run(discard(tenancy.Task(l.url(), "leak connections", "10").With(setting))).ended(1, "unruly", "connections")
		})
		rig.WantEqual(a.t, "connections, closed and leaked", 10+3, arrived)
	})
	eachSetter(t, "output_mb", 1, func(a *tenant, setting string) {
		o := a.run(writing("fill", "8", setting)).ended(1, "unruly", "output_mb")
		size := int64(len(a.Read("home/out.db")))
		o.check(size <= 1<<20 && o.OutputBytes >= size, "a file within the ceiling, and counted")
		o = a.run(writing("stretch", "8", setting)).ended(1, "unruly", "output_mb")
		o.check(len(a.Read("home/out.db")) <= 1<<20, "no hole past the ceiling")
		o = a.run(reading("shout", "900", setting)).ended(1, "unruly", "output_mb")
		o.check(len(o.Stdout) < 1<<20+10_000, "a log within the ceiling")
	})
}

func TestTaskCannotRaiseACeiling(t *testing.T) {
	for _, key := range []string{
		"cpu_secs", "wall_secs", "instances", "connections", "output_mb", "call_timeout_secs", "idle_timeout_secs",
		"instance_memory_mb", "worker_memory_mb", "row_mb", "plugin_file_mb", "script_mb",
	} {
		o := newTenant(t, key+" = 100").run(reading("", "", "limits."+key+" = 101")).ended(2, key, "the policy")
		o.check(len(o.Plugins) == 0, "no plugin loaded")
	}
	for _, key := range []string{"max_rps", "max_mbps"} {
		for _, end := range []string{"extractor.", "sinker."} {
			newTenant(t, key+" = 100").run(writing("", "", end+key+" = 101")).ended(2, key, "the policy")
		}
	}
	newTenant(t).run(reading("", "", "limits.cpu_secs = 3601")).ended(2, "cpu_secs", "the policy")
	newTenant(t, "cpu_secs = 100").run(reading("", "", "limits.cpu_secs = 100")).done(allRead)
}

func TestRowsAreNoFasterThanTheRate(t *testing.T) {
	for name, c := range map[string]struct{ limit, setting string }{
		"of the policy":       {"max_rps = 4", ""},
		"of the task":         {"max_rps = 1000", "sinker.max_rps = 4"},
		"that the task lifts": {"max_rps = 4", "extractor.max_rps = 0\nsinker.max_rps = 0"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o := newTenant(t, c.limit).run(writing("", "", c.setting)).done()
			o.check(o.RowsWritten == 10 && o.WallSecs >= 1.2, "ten rows at four a second, but for one batch")
		})
	}
}

func TestBytesOutsideRowsAreNoFasterThanTheRate(t *testing.T) {
	t.Parallel()
	a := newTenant(t, "max_mbps = 1")
	l := a.grant()
	var o outcome
	_, received := l.during(func() { o = a.run(discard(tenancy.Task(l.url(), "send", "3"))).done(allRead) })
	o.check(received == 3<<20 && o.BytesSent == received && o.WallSecs >= 1.9, "3 MiB at one a second, but for the first")
}

func TestCheckpointOutlastsALimit(t *testing.T) {
	t.Parallel()
	p := rig.NewPGPair(t).Both(t, "CREATE TABLE t (id int PRIMARY KEY, v text)")
	p.From.Exec(t, "INSERT INTO t SELECT g, md5(g::text) FROM generate_series(1, 20000) g; ANALYZE t")
	task := harness.Between(p.From.URL(), p.To.URL(), `filter.do_dbs = "public"`, `resumer.resume_type = "from_target"`,
		"extractor.chunk_rows = 200", "extractor.batch_size = 100", "extractor.parallel_size = 1").CopyRows()
	a := newTenant(t)
	a.Plugins, a.Endpoints = []string{"postgres"}, []string{p.From.Server.Address(), p.To.Server.Address()}
	a.run(discard(harness.Task{setting("extractor.url", p.From.URL()), `filter.do_dbs = "public"`})).done() // compiles the connector
	// A busy machine needs longer to get as far as a whole chunk.
	for secs := 2; p.To.Value(t, "SELECT count(*) > 400 FROM t") != "t"; secs *= 2 {
		a.Limits = []string{"max_rps = 500", fmt.Sprintf("wall_secs = %d", secs)}
		a.run(task).ended(1, "wall_secs")
	}
	a.Limits = nil
	o := a.run(task).done()
	o.check(o.RowsWritten > 0 && o.RowsWritten < 20000 && o.BytesReceived > 32*o.RowsRead && o.BytesSent > 32*o.RowsWritten, "only the rest copied")
	rig.WantEqual(t, "rows", p.From.Rows(t, "TABLE t ORDER BY id"), p.To.Rows(t, "TABLE t ORDER BY id"))
}
