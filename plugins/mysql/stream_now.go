package mysql

import (
	"context"
	"regexp"
	"slices"
	"time"

	"github.com/caisson-dts/caisson/plugins/mysql/internal/binlog"
)

// now is the end of the log, with exactly the GTIDs before it. The head itself lacks those of
// transactions that are logged and have yet to commit, and a failover would apply these again.
func (f *startFinder) now(ctx context.Context) (position, error) {
	if f.head.GTIDs == "" {
		return f.stamp(ctx, f.head.position)
	}
	executed, err := f.awaitCommits()
	if err != nil {
		return position{}, err
	}
	// Those may reach past the head, so the start moves on to where the log then ended.
	later, err := f.readHead()
	if err != nil {
		return position{}, err
	}
	d, err := f.openDump(ctx, f.head.place(), 0)
	if err != nil {
		return position{}, cutShort(err)
	}
	defer d.close()
	if d.Executed, err = binlog.ParseGTIDSet(executed, false); err != nil {
		return position{}, err
	}
	if _, err := d.scan(ctx, later.place(), func(*binlog.Event) (bool, error) { return false, nil }); err != nil {
		return position{}, err
	}
	p := f.positionOf(d, d.At)
	p.Time = f.head.Time
	return p, nil
}

// ownedGTID is an item of gtid_owned: a transaction's number, and its thread.
var ownedGTID = regexp.MustCompile(`\d+#\d+`)

// awaitCommits returns the executed GTIDs once the transactions that were committing have ended.
// One that takes long is a replica's, and is not in the log yet.
func (s *session) awaitCommits() (string, error) {
	const patience = 10 * time.Second
	owned := func() ([]string, error) {
		row, err := s.queryRow("SELECT SLEEP(0.005), @@global.gtid_owned")
		return ownedGTID.FindAllString(row.text(1), -1), err
	}
	open, err := owned()
	for start := time.Now(); err == nil && len(open) > 0 && time.Since(start) < patience; {
		var still []string
		still, err = owned()
		open = slices.DeleteFunc(open, func(id string) bool { return !slices.Contains(still, id) })
	}
	if err != nil {
		return "", err
	}
	row, err := s.queryRow("SELECT @@global.gtid_executed")
	return row.text(0), err
}
