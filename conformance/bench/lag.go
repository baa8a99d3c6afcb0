package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/caisson-dts/caisson/conformance/internal/servers"
)

const (
	lagChanges, lagPace = 15_000, time.Millisecond
	lagGoal             = 250 * time.Millisecond
	lagPoll             = 5 * time.Millisecond
)

// measureLag times each of a steady run of one-row transactions from its commit until a query at the target sees it.
func measureLag(flavour servers.Flavour) (met bool, err error) {
	t, err := newTrack(flavour, 0)
	if err != nil {
		return false, err
	}
	defer t.close()
	cmd, err := t.command(t.task().Job("snapshot_and_cdc", "write"))
	if err = errors.Join(err, t.source.exec(sysbenchTable), t.target.exec(sysbenchTable)); err != nil {
		return false, err
	}
	// PostgreSQL sends only flushed WAL, and flushes that of an asynchronous commit up to 200 ms later.
	if flavour.IsPostgres() {
		if err := t.source.exec("SET synchronous_commit = on"); err != nil {
			return false, err
		}
	}
	if err := cmd.Start(); err != nil {
		return false, err
	}
	defer func() { _, _ = cmd.Process.Signal(os.Interrupt), cmd.Wait() }()
	// The first row comes with the copy, and the second shows that changes are followed.
	const warming = 2
	committed, seen := make([]time.Time, warming+lagChanges), make([]time.Time, warming+lagChanges)
	for id := range warming {
		if err := errors.Join(t.insertRow(id), t.watchRows(seen[:id+1])); err != nil {
			return false, err
		}
	}
	var group errgroup.Group
	group.Go(func() error { return t.watchRows(seen) })
	start := time.Now()
	for id := warming; id < len(committed) && err == nil; id++ {
		time.Sleep(time.Until(start.Add(time.Duration(id) * lagPace)))
		committed[id], err = time.Now(), t.insertRow(id)
	}
	rate := lagChanges / time.Since(start).Seconds()
	if err = errors.Join(err, group.Wait()); err != nil {
		return false, err
	}
	var lags []time.Duration
	for id := warming; id < len(seen); id++ {
		lags = append(lags, seen[id].Sub(committed[id]).Round(time.Millisecond))
	}
	slices.Sort(lags)
	p99 := lags[len(lags)*99/100]
	fmt.Printf("lag %s: %d changes at %.0f a second\n  median %s, 99th percentile %s, longest %s; the goal is under %s\n\n",
		engine(flavour), lagChanges, rate, lags[len(lags)/2], p99, lags[len(lags)-1], lagGoal)
	return p99 < lagGoal, nil
}

func (t *track) insertRow(id int) error {
	return t.source.exec(fmt.Sprintf("INSERT INTO sbtest VALUES (%d, 1, repeat('7', 119), repeat('3', 59))", id))
}

// watchRows notes when each row, by its id, is first seen at the target. Rows arrive in order.
func (t *track) watchRows(seen []time.Time) error {
	for next, deadline := 0, time.Now().Add(2*time.Minute); next < len(seen); time.Sleep(lagPoll) {
		rows, err := t.target.Query(context.Background(), "SELECT coalesce(max(id), -1) FROM sbtest")
		if err != nil || time.Now().After(deadline) {
			return errors.Join(fmt.Errorf("row %d did not arrive", next), err)
		}
		for last, _ := strconv.Atoi(rows[0][0]); next <= last; next++ {
			seen[next] = time.Now()
		}
	}
	return nil
}
