package main

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/caisson-dts/caisson/conformance/internal/servers"
	"github.com/caisson-dts/caisson/conformance/internal/tenancy"
)

const goodTenants = 15

// offender is a tenant whose guest breaks a limit.
type offender struct {
	fault, arg, key string
	limit           int
	// passed waits until the limit is passed, as seen from outside, and returns that time.
	passed func(*tenant) time.Time
}

var offenders = []offender{
	{"spin", "", "cpu_secs", 2, func(n *tenant) time.Time {
		return n.whenWorker(func(w process) bool { return w.cpu() >= 2*time.Second })
	}},
	{"grow", "", "worker_memory_mb", 256, func(n *tenant) time.Time {
		return n.whenWorker(func(w process) bool { return w.resident() > 256<<20 })
	}},
	{"spin", "", "call_timeout_secs", 2, func(n *tenant) time.Time { return n.halfway().Add(2 * time.Second) }},
	{"sleep", "600000", "wall_secs", 8, func(n *tenant) time.Time { return n.began.Add(8 * time.Second) }},
	{"leak connections", "10", "connections", 2, (*tenant).halfway},
}

// tenantTrack is a track with the guest that misbehaves.
type tenantTrack struct {
	*track
	guest string
}

// hostTenants runs good tenants and offenders all at once, then each offender alone, and then idle tenants.
func hostTenants(rows int) error {
	rustc, err := servers.FindRustc()
	if err != nil {
		return err
	}
	var t tenantTrack
	if t.guest, err = tenancy.Guest(rustc); err != nil {
		return err
	}
	if t.track, err = newTrack(servers.Postgres, rows/goodTenants); err != nil {
		return err
	}
	defer t.close()
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Minute)
	defer cancel()
	base, err := t.sysbench()
	if err == nil {
		_, _, err = base.as("", t.caisson(t.task().CopyRows())).lap() // fills the cache
	}
	if err != nil {
		return err
	}
	crowded, err := t.crowd(ctx)
	if err != nil {
		return err
	}
	fmt.Println("  from passing a limit to the end of the process: in that crowd, and alone")
	for i, o := range offenders {
		alone, err := t.offend(ctx, "alone-"+o.key, o)
		if err != nil {
			return err
		}
		fmt.Printf("    %-18s %-18s %10s %10s\n", o.fault, o.key, crowded[i], alone)
	}
	return t.idle(ctx)
}

// crowd returns each offender's time to be killed.
func (t tenantTrack) crowd(ctx context.Context) ([]string, error) {
	const digest = "SELECT count(*), md5(string_agg(r::text, '' ORDER BY id)) FROM %s.sbtest r"
	want, err := t.source.Query(ctx, fmt.Sprintf(digest, "public"))
	for i := range goodTenants {
		err = errors.Join(err, t.target.exec(fmt.Sprintf("CREATE SCHEMA good%d; CREATE TABLE good%[1]d.sbtest (LIKE sbtest INCLUDING ALL)", i)))
	}
	if err != nil {
		return nil, err
	}
	var all sync.WaitGroup
	errs, kills, began := make([]error, len(offenders)+goodTenants), make([]string, len(offenders)), time.Now()
	for i, o := range offenders {
		all.Go(func() { kills[i], errs[goodTenants+i] = t.offend(ctx, o.key, o) })
	}
	for i := range goodTenants {
		all.Go(func() {
			var n *tenant
			if n, errs[i] = t.startCopy(ctx, fmt.Sprintf("good%d", i)); errs[i] == nil {
				errs[i] = n.wait(0)
			}
		})
	}
	all.Wait()
	took := time.Since(began)
	for i := range goodTenants {
		errs = append(errs, t.targetGives(fmt.Sprintf(digest, fmt.Sprintf("good%d", i)), want)())
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	fmt.Printf("tenants: %d at once, in %.1f s\n  %d copied %d rows each, exactly; %d were ended at their limits\n",
		goodTenants+len(offenders), took.Seconds(), goodTenants, t.rows, len(offenders))
	return kills, nil
}

func (t tenantTrack) postgresPolicy() tenancy.Policy {
	return tenancy.Policy{Plugins: []string{"postgres"}, Endpoints: []string{t.source.Address(), t.target.Address()}}
}

// startCopy copies the table into the schema with the tenant's name.
func (t tenantTrack) startCopy(ctx context.Context, name string) (*tenant, error) {
	task := t.task(`router.db_map = "public:`+name+`"`, "extractor.parallel_size = 1", "extractor.connection_timeout_secs = 120")
	return t.startTenant(ctx, name, t.postgresPolicy(), "", task.CopyRows())
}

func (t tenantTrack) startGuest(ctx context.Context, name, fault, arg string, limits ...string) (*tenant, error) {
	policy := tenancy.Policy{Plugins: []string{tenancy.Digest(t.guest)}, Endpoints: []string{t.source.Address()}, Limits: limits}
	return t.startTenant(ctx, name, policy, t.guest, tenancy.Task("unruly://"+t.source.Address(), fault, arg).Job("snapshot", "dummy"))
}

// offend returns the time from passing the limit to the supervisor's end.
func (t tenantTrack) offend(ctx context.Context, name string, o offender) (string, error) {
	n, err := t.startGuest(ctx, name, o.fault, o.arg, fmt.Sprintf("%s = %d", o.key, o.limit))
	if err != nil {
		return "", err
	}
	passed := o.passed(n)
	if err := n.wait(1, "tenant "+name+":", o.key); err != nil || passed.Before(n.began) || passed.After(n.ended) {
		return "not seen", err
	}
	return n.ended.Sub(passed).Round(time.Millisecond).String(), nil
}
