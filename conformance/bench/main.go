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
	// enter sets the job up, and returns our runner, then the peers.
	enter func(*track) ([]runner, error)
}

// races are held on each of their flavours.
func races() (all []race) {
	postgres, mysql := []servers.Flavour{servers.Postgres}, []servers.Flavour{servers.MySQL}
	both := append(postgres, mysql...)
	add := func(name string, flavours []servers.Flavour, enter func(*track) ([]runner, error)) {
		for _, flavour := range flavours {
			all = append(all, race{name + " " + engine(flavour), flavour, enter})
		}
	}
	add("copy", both, copyRows)
	add("whole", postgres, copyWhole)
	add("lua", postgres, copyThroughLua)
	add("afar", both, copyAfar)
	add("across to", postgres, copyAcross)
	add("changes", both, catchUp)
	add("check", mysql, checkRows)
	add("one row", both, copyOneRow)
	for _, s := range shapes {
		add("shape "+s.name, both, s.enter)
	}
	add("shape tiny tables", both, copyTinyTables)
	add("tenfold", both, copyTenfold)
	add("structure", both, checkStructure)
	add("scale", both, scaleStructure)
	return all
}

func engine(flavour servers.Flavour) string {
	if flavour.IsPostgres() {
		return "postgres"
	}
	return "mysql"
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
	for _, r := range races() {
		entries = append(entries, entry{r.name, func() (bool, error) { return r.hold(*rounds, *rows) }})
	}
	for _, flavour := range []servers.Flavour{servers.Postgres, servers.MySQL} {
		entries = append(entries, entry{"lag " + engine(flavour), func() (bool, error) { return measureLag(flavour) }})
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
