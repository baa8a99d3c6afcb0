package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
)

// idle prints the memory of tenants that wait: in a small guest's sleep, and for PostgreSQL's changes.
func (t tenantTrack) idle(ctx context.Context) error {
	return errors.Join(
		measureIdle(ctx, "a small guest that sleeps", "halfway", func(ctx context.Context, name string) (*tenant, error) {
			return t.startGuest(ctx, "asleep_"+name, "sleep", "600000", "call_timeout_secs = 600")
		}),
		measureIdle(ctx, "following PostgreSQL", "following changes", func(ctx context.Context, name string) (*tenant, error) {
			task := t.task(`global.task_id = "`+name+`"`, `router.db_map = "public:`+name+`"`, `resumer.table_full_name = "`+name+`.positions"`)
			return t.startTenant(ctx, "following_"+name, t.postgresPolicy(), "", task.Job("cdc", "write"))
		}))
}

// measureIdle starts several tenants, since they share pages, and waits until each has printed ready.
func measureIdle(ctx context.Context, what, ready string, start func(context.Context, string) (*tenant, error)) error {
	const count = 5
	ctx, cancel := context.WithCancel(ctx)
	var tenants []*tenant
	defer func() {
		cancel()
		for _, n := range tenants {
			<-n.over
		}
	}()
	for i := range count {
		n, err := start(ctx, fmt.Sprintf("good%d", i))
		if err != nil {
			return err
		}
		if tenants = append(tenants, n); n.when(func() bool { return strings.Contains(n.output(), ready) }).IsZero() {
			return fmt.Errorf("%s ended early: %s", what, n.output())
		}
	}
	time.Sleep(2 * time.Second)
	var proportional, resident int64
	for _, n := range tenants {
		for _, p := range []process{n.supervisor(), n.supervisor().child()} {
			proportional, resident = proportional+p.proportional(), resident+p.resident()
		}
	}
	if resident == 0 {
		fmt.Printf("  idle, %s: no /proc to measure with\n", what)
		return nil
	}
	fmt.Printf("  idle, %s: %d MiB proportional, %d MiB resident (supervisor and worker, mean of %d at once)\n",
		what, proportional/count>>20, resident/count>>20, count)
	return nil
}
