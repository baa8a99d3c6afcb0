package main

import (
	"fmt"
	"slices"
	"time"
)

// memoryGoal bounds Caisson's largest process.
const memoryGoal = 400 << 20

// runner is one tool's way of doing the job. Only run is timed.
type runner struct {
	name string
	// slow spares it the warming run, which would not show in its minutes.
	slow          bool
	before, after func() error
	run           func() (usage, error)
	// goal, if set, is the most that the first runner's time may be over this one's. With of, it is
	// about that runner's time; and with over, about this one's over that one's.
	goal     float64
	of, over string
	// within, if set, is the most seconds that it may take.
	within float64
}

func (r runner) as(name string, run func() (usage, error)) runner {
	r.name, r.run = name, run
	return r
}

// beatenBy makes r a peer of the first runner.
func (r runner) beatenBy(goal float64) runner {
	r.goal = goal
	return r
}

// costs makes r a variant of ours, which may take so many times as long as another.
func (r runner) costs(goal float64, over string) runner {
	r.goal, r.over = goal, over
	return r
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
	tallies := map[string]tally{}
	for round := range rounds + 1 { // the first warms the caches, and does not count
		for _, runner := range runners {
			if round == 0 && runner.slow {
				continue
			}
			took, used, err := runner.lap()
			if err != nil {
				return false, fmt.Errorf("%s: %w", runner.name, err)
			}
			if old := tallies[runner.name]; round > 0 {
				tallies[runner.name] = tally{append(old.times, took), append(old.cpu, used.cpu), max(old.peak, used.peak)}
			}
		}
	}
	fmt.Printf("%s: median and range of %d runs\n", r.name, rounds)
	met := true
	for _, runner := range runners {
		met = runner.report(tallies, runners[0].name) && met
	}
	fmt.Println()
	return met, nil
}

func (r runner) report(tallies map[string]tally, first string) (met bool) {
	own := tallies[r.name]
	fmt.Printf("  %-36s %6.2f s (%.2f to %.2f)", r.name, median(own.times), slices.Min(own.times).Seconds(), slices.Max(own.times).Seconds())
	met = true
	judge := func(what string, got, goal float64) {
		if fmt.Printf("; "+what, got); got > goal {
			met = false
			fmt.Printf(", which MISSES %g", goal)
		}
	}
	if own.peak > 0 {
		fmt.Printf("; %.2f s CPU", median(own.cpu))
		judge("%.0f MiB", float64(own.peak>>20), memoryGoal>>20)
	}
	switch {
	case r.within > 0:
		judge("%.2f s", median(own.times), r.within)
	case r.over != "":
		judge("%.2f times "+r.over, median(own.times)/median(tallies[r.over].times), r.goal)
	case r.goal > 0:
		if r.of != "" {
			first = r.of
		}
		judge(first+" takes %.2f of it", median(tallies[first].times)/median(own.times), r.goal)
	}
	fmt.Println()
	return met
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
