package task

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

var plainName = regexp.MustCompile(`^[\w. -]{1,64}$`)

// shown returns a name for a message. What looks like no name may be a piece
// of a URL or of a password on a broken line, and is left out.
func shown(name string) string {
	if plainName.MatchString(name) {
		return name
	}
	return "(not shown)"
}

// nearest returns the known name closest to name, and whether it is close
// enough to be what was meant.
func nearest(name string, known []string) (best string, near bool) {
	name = shown(name)
	least := -1
	for _, candidate := range known {
		if d := levenshtein.ComputeDistance(name, candidate); least < 0 || d < least {
			best, least = candidate, d
		}
	}
	return best, least >= 0 && least <= max(1, (len(best)+1)/3)
}

func unknownSection(name string) string {
	known := []string{"plugins.NAME"}
	for _, k := range keys {
		known = append(known, k.section)
	}
	best, _ := nearest(name, slices.Compact(known))
	return fmt.Sprintf("unknown section; the nearest known one is [%s]", best)
}

// keysOf names the keys of a section that are in use.
func keysOf(section string) (names []string) {
	for _, k := range keys {
		if k.section == section && k.status != retired && k.status != removed {
			names = append(names, k.name)
		}
	}
	return names
}

func unknownKey(section, name string) string {
	var homes []string
	for _, k := range keys {
		if k.name == name && k.section != section && k.status != retired && k.status != removed {
			homes = append(homes, "["+k.section+"]")
		}
	}
	best, near := nearest(name, keysOf(section))
	switch {
	case near:
		return fmt.Sprintf("unknown key; did you mean %s?", best)
	case len(homes) > 0:
		return "unknown key here; it belongs under " + strings.Join(homes, " or ")
	case best == "":
		return "a key must stand under a section such as [extractor]"
	}
	return "unknown key; the nearest known one is " + best
}

// Suggest ends a message about a name that is not one of those known.
func Suggest(name string, known []string) string {
	if best, near := nearest(name, known); near {
		return "; did you mean " + best + "?"
	}
	return "; use " + strings.Join(known, ", ")
}
