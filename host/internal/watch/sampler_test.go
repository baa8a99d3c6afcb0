package watch_test

import (
	"strings"
	"testing"
	"time"

	"github.com/caisson-dts/caisson/host/internal/watch"
)

func TestSamplerChargesOnlyThePluginsOwnTimeInOneCall(t *testing.T) {
	// The worker's view of the board, and the supervisor's.
	board, file, err := watch.Share()
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	seen, err := watch.Attach(file)
	if err != nil {
		t.Fatal(err)
	}
	slot, err := board.Claim("source x")
	if err != nil {
		t.Fatal(err)
	}
	sampler := watch.NewSampler(seen)
	pass := func(what string, samples int, each time.Duration, over bool) {
		t.Helper()
		for range samples {
			_, err = sampler.Sample(each, time.Second)
		}
		if (err != nil) != over || over && !strings.HasPrefix(err.Error(), "source x ran for over 1s") {
			t.Fatalf("%s: got %v", what, err)
		}
	}
	const tenth = 100 * time.Millisecond
	pass("before any call", 50, tenth, false)
	for range 5 {
		slot.Enter()
		pass("one of many short calls", 8, tenth, false)
	}
	slot.Pause()
	pass("waiting for a database", 50, tenth, false)
	slot.Resume()
	pass("the machine slept", 1, time.Hour, false)
	pass("the same call goes on", 2, tenth, true)
	slot.Release()
	pass("released", 1, tenth, false)
}

func TestALongCallHasFiveTimesTheLimit(t *testing.T) {
	board := watch.NewBoard()
	slot, err := board.Claim("sink")
	if err != nil {
		t.Fatal(err)
	}
	sampler := watch.NewSampler(board)
	samples := func() (n int) {
		for err = nil; err == nil && n < 1000; n++ {
			_, err = sampler.Sample(watch.Interval, 10*watch.Interval)
		}
		return n
	}
	slot.EnterLong()
	long := samples()
	slot.Enter()
	if usual := samples(); long != 52 || usual != 12 {
		t.Errorf("a long call was stopped at sample %d, and the next call at %d", long, usual)
	}
}
