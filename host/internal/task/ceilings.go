package task

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
)

// Ceilings are the most that a task may set its limits to, by their keys' names. Zero is no ceiling.
type Ceilings map[string]int

// rates are keys of each end, not of [limits].
var rates = []string{"max_rps", "max_mbps"}

// DefaultCeilings returns those of a policy that sets none.
func DefaultCeilings() Ceilings {
	c := Ceilings{"cpu_secs": 3600, "wall_secs": 86_400, "instances": 32, "connections": 32, "output_mb": 1024, rates[0]: 0, rates[1]: 0}
	for _, k := range keysByID {
		if k.section == "limits" && k.def != "" {
			c[k.name], _ = strconv.Atoi(k.def)
		}
	}
	return c
}

func ceilingKeys(name string) []string {
	if slices.Contains(rates, name) {
		return []string{"[extractor] " + name, "[sinker] " + name}
	}
	return []string{"[limits] " + name}
}

// Set changes a ceiling to the number in text.
func (c Ceilings) Set(name, text string) error {
	if _, known := c[name]; !known {
		return fmt.Errorf("%s is not a limit%s", shown(name), Suggest(name, slices.Sorted(maps.Keys(c))))
	}
	most := keysByID[ceilingKeys(name)[0]].max
	n, err := strconv.ParseUint(text, 10, 63)
	if c[name] = int(n); err != nil || n < 1 || n > most {
		return fmt.Errorf("%s must be a whole number from 1 to %d", name, most)
	}
	return nil
}

// Limits returns those of a task that lowers none.
func (c Ceilings) Limits() Limits {
	d := &document{values: map[string]value{}}
	_ = d.keepUnder(c) // it sets nothing that could be too high
	var t Task
	d.readSettings(&t)
	return t.Limits
}

// keepUnder gives each limit that the file leaves out its ceiling, and refuses one above it.
func (d *document) keepUnder(c Ceilings) error {
	for _, name := range slices.Sorted(maps.Keys(c)) {
		for _, id := range ceilingKeys(name) {
			switch asked := d.number(id); {
			case c[name] == 0:
			case !d.has(id) || asked == 0: // ape-dts's files say 0 for no limit
				d.values[id] = value{texts: []string{strconv.Itoa(c[name])}}
			case asked > c[name]:
				e := d.errorAt(id, "is %d, and the policy allows %d at most; lower it, or leave it out", asked, c[name])
				e.Denied = fmt.Sprintf("limit %s = %d", name, asked)
				return e
			}
		}
	}
	return nil
}

// share keeps the connections of the two ends within the limits, with room for those that hold
// progress and follow changes, and for transforms and checkers.
func (t *Task) share() {
	const spare = 3
	room := math.MaxInt
	if t.Limits.Connections > 0 {
		room = t.Limits.Connections - spare
	}
	if t.Limits.Instances > 0 {
		room = min(room, t.Limits.Instances-2*spare-len(t.Checkers)-(len(t.Transforms)+1)*max(t.TransformCopies, 1))
	}
	for _, e := range []*Endpoint{&t.Source, &t.Target} {
		if room < math.MaxInt {
			e.MaxConnections = min(cmp.Or(e.MaxConnections, math.MaxInt), max(room/2, 1))
		}
	}
}

// Paths returns every path that the task names. Some may be empty.
func (t *Task) Paths() []string {
	paths := []string{t.LuaFile, t.Runtime.LogDir, t.Check.Dir, t.Check.InputDir, t.Resume.LogDir, t.Resume.ConfigFile}
	for _, e := range []Endpoint{t.Source, t.Target, t.Resume.Endpoint} {
		paths = append(paths, e.Path, e.CAPath)
	}
	for _, name := range slices.Sorted(maps.Keys(t.Plugins)) {
		paths = append(paths, t.Plugins[name].Path)
	}
	return paths
}
