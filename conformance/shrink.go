package conformance

import (
	"fmt"
	"slices"
	"time"
)

// shrinkTime bounds the search for a smaller input, each try of which may make a table.
const shrinkTime = 10 * time.Second

// smallest runs check on a script. If that fails, so does the case, with the fewest of the script's
// changes that still fail. check may skip a script that has lost its sense.
func (t *trial) smallest(d design, s script, check func(*trial, script)) {
	type step struct {
		batch int
		change
	}
	var steps []step
	for i, batch := range s {
		for _, c := range batch {
			steps = append(steps, step{i, c})
		}
	}
	regroup := func(steps []step) (s script) {
		for i, at := range steps {
			if i == 0 || at.batch != steps[i-1].batch {
				s = append(s, nil)
			}
			s[len(s)-1] = append(s[len(s)-1], at.change)
		}
		return s
	}
	deadline := time.Now().Add(shrinkTime)
	end := t.catch(func(t *trial) { check(t, s) })
	if end.status == Pass {
		return
	} else if end.status != Fail {
		panic(end)
	}
	for size := (len(steps) + 1) / 2; size > 0 && time.Now().Before(deadline); {
		before := len(steps)
		for at := 0; at < len(steps) && size < len(steps) && time.Now().Before(deadline); {
			fewer := slices.Delete(slices.Clone(steps), at, min(at+size, len(steps)))
			t.closeAll()
			t.log.Reset()
			if again := t.catch(func(t *trial) { check(t, regroup(fewer)) }); again.status == Fail && again.reason == end.reason {
				steps, end = fewer, again
			} else {
				at += size
			}
		}
		if size > 1 || len(steps) == before {
			size /= 2
		}
	}
	end.input = d.describe(regroup(steps))
	panic(end)
}

func (d design) describe(s script) string {
	var lines []string
	for i, batch := range s {
		for _, c := range batch {
			line := c.String()
			if len(s) > 1 {
				line = fmt.Sprintf("batch %d: %s", i+1, line)
			}
			lines = append(lines, line)
		}
	}
	return d.String() + "\n" + brief(lines)
}
