// Command bench times Caisson beside the native tools, on private servers. Its arguments pick
// the races whose names contain them.
package main

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/conformance/internal/servers"
)

// race is one job, done in turns by Caisson and its peers.
type race struct {
	name    string
	flavour servers.Flavour
	// goal is the most that our time may be, over the best peer's.
	goal float64
	// enter sets the job up, and returns our runner, then the peers.
	enter func(*track) ([]runner, error)
}

var races = []race{
	{"copy postgres", servers.Postgres, 1.5, copyPostgres},
	{"copy mysql", servers.MySQL, 1.5, copyMySQL},
	{"copy across", servers.Postgres, 1.5, copyAcross},
	{"rows mysql", servers.MySQL, 0.5, checkRows},
	{"lua postgres", servers.Postgres, 1.5, copyThroughLua},
	{"changes postgres", servers.Postgres, 1, catchUp},
	{"changes mysql", servers.MySQL, 0.5, catchUp},
	{"structure postgres", servers.Postgres, 2, checkStructure},
	{"structure mysql", servers.MySQL, 0.1, checkStructure},
	{"scale postgres", servers.Postgres, 12, scaleStructure},
	{"scale mysql", servers.MySQL, 12, scaleStructure},
}

// entry is a race or another trial. It reports whether its goals were met.
type entry struct {
	name string
	hold func() (bool, error)
}

func main() {
	rounds := flag.Int("rounds", 3, "runs of each tool")
	rows := flag.Int("rows", 1_000_000, "rows in the table")
	flag.Parse()
	var entries []entry
	for _, r := range races {
		entries = append(entries, entry{r.name, func() (bool, error) { return r.hold(*rounds, *rows) }})
	}
	entries = append(entries, entry{"tenants", func() (bool, error) {
		err := hostTenants(*rows)
		return err == nil, err
	}})
	for _, word := range flag.Args() {
		if !slices.ContainsFunc(entries, func(e entry) bool { return strings.Contains(e.name, word) }) {
			fmt.Fprintf(os.Stderr, "no race has %q in its name\n", word)
			os.Exit(2)
		}
	}
	ok := true
	for _, e := range entries {
		if flag.NArg() > 0 && !slices.ContainsFunc(flag.Args(), func(word string) bool { return strings.Contains(e.name, word) }) {
			continue
		}
		met, err := e.hold()
		if err != nil {
			fmt.Fprintf(os.Stderr, "%s: %v\n", e.name, err)
		}
		ok = ok && met
	}
	if !ok {
		os.Exit(1)
	}
}
