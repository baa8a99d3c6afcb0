package main

import (
	"fmt"
	"slices"
	"time"
)

// memoryGoal bounds Caisson's largest process.
const memoryGoal = 500 << 20

// runner is one tool's way of doing the job. Only run is timed.
type runner struct {
	name string
	// slow spares it the warming run, which would not show in its minutes.
	slow          bool
	before, after func() error
	run           func() (usage, error)
}

// usage is what a run took. It is zero for a peer.
type usage struct {
	cpu  time.Duration
	peak int64
}

type tally struct {
	times, cpu []time.Duration
	peak       int64
}

func median(times []time.Duration) float64 {
	return slices.Sorted(slices.Values(times))[len(times)/2].Seconds()
}

// hold runs the race, prints it, and reports whether the goals were met.
func (r race) hold(rounds, rows int) (bool, error) {
	t, err := newTrack(r.flavour, rows)
	if err != nil {
		return false, err
	}
	defer t.close()
	runners, err := r.enter(t)
	if err != nil {
		return false, err
	}
	tallies := make([]tally, len(runners))
	for round := range rounds + 1 { // the first warms the caches, and does not count
		for i, runner := range runners {
			if round == 0 && runner.slow {
				continue
			}
			took, used, err := runner.lap()
			if err != nil {
				return false, fmt.Errorf("%s: %w", runner.name, err)
			}
			if round > 0 {
				tallies[i] = tally{append(tallies[i].times, took), append(tallies[i].cpu, used.cpu), max(tallies[i].peak, used.peak)}
			}
		}
	}
	fmt.Printf("%s: median and range of %d runs\n", r.name, rounds)
	var peers []time.Duration
	for i, runner := range runners {
		times := tallies[i].times
		fmt.Printf("  %-34s %6.2f s (%.2f to %.2f)", runner.name, median(times), slices.Min(times).Seconds(), slices.Max(times).Seconds())
		if tallies[i].peak > 0 {
			fmt.Printf(", %.2f s CPU, %d MiB", median(tallies[i].cpu), tallies[i].peak>>20)
		}
		if fmt.Println(); i > 0 {
			peers = append(peers, time.Duration(median(times)*float64(time.Second)))
		}
	}
	ratio := median(tallies[0].times) / slices.Min(peers).Seconds()
	met, verdict := ratio <= r.goal && tallies[0].peak <= memoryGoal, "met"
	if !met {
		verdict = "MISSED"
	}
	fmt.Printf("  ratio %.2f; the goal of %.2f in %d MiB is %s\n\n", ratio, r.goal, memoryGoal>>20, verdict)
	return met, nil
}

func (r runner) lap() (took time.Duration, used usage, err error) {
	if r.before != nil {
		if err := r.before(); err != nil {
			return 0, used, err
		}
	}
	start := time.Now()
	used, err = r.run()
	if took = time.Since(start); err == nil && r.after != nil {
		err = r.after()
	}
	return took, used, err
}
