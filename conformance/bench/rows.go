package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
	"github.com/caisson-dts/caisson/conformance/internal/servers"
)

// checkRows compares two equal tables. Each tool fails if it finds a difference.
func checkRows(t *track) ([]runner, error) {
	if err := need("pt-table-sync", "percona-toolkit"); err != nil {
		return nil, err
	}
	base, err := t.sysbench()
	if err == nil {
		_, _, err = base.as("", t.caisson(t.task().CopyRows())).lap()
	}
	peer := func() (usage, error) {
		return tool("pt-table-sync", "--no-version-check", "--no-check-slave", "--print", t.source.dsn()+",D="+database+",t=sbtest", t.target.dsn())
	}
	return append(t.both(runner{}, ours, t.task().Job("snapshot", "check")), runner{name: "pt-table-sync --print", run: peer, goal: 0.5}),
		errors.Join(err, t.target.exec("ANALYZE TABLE sbtest"))
}

// dsn is the server as Percona's tools name it.
func (s side) dsn() string {
	return fmt.Sprintf("h=%s,P=%d,u=%s,p=%s", s.Host, s.Port, s.User, s.Password)
}

// copyAcross fills one PostgreSQL table from MySQL, and from PostgreSQL.
func copyAcross(t *track) (_ []runner, err error) {
	base, err := t.sysbench()
	if err != nil {
		return nil, err
	}
	if t.beside, err = newTrack(servers.MySQL, t.rows); err != nil {
		return nil, err
	}
	if _, err := t.beside.sysbench(); err != nil {
		return nil, err
	}
	task := harness.Between(t.beside.source.URL(database), t.target.URL(database), `extractor.ssl_mode = "disable"`, `sinker.ssl_mode = "disable"`,
		`filter.do_dbs = "`+database+`"`, `router.db_map = "`+database+`:public"`)
	const digest = "SELECT count(*), sum(k), sum(length(c) + length(pad)) FROM sbtest"
	want, err := t.beside.source.Query(context.Background(), digest)
	across := base.as("caisson from MySQL", t.caisson(task.CopyRows()))
	across.after = t.targetGives(digest, want)
	return []runner{across, base.as("caisson from PostgreSQL", t.caisson(t.task().CopyRows())).beatenBy(1.5)}, err
}
