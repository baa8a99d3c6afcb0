package filter

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxName is MySQL's limit, in characters. PostgreSQL's is lower.
const maxName = 64

// name is one exact name or one pattern.
type name struct {
	text    string
	pattern *regexp.Regexp // nil for an exact name
}

func (n name) matches(s string) bool {
	if n.pattern != nil {
		return n.pattern.MatchString(s)
	}
	return n.text == s
}

func (n name) matchesAll() bool { return n.pattern != nil && n.text == "*" }

// items parses comma-separated items. Each must have the given form, such as
// "schema.table:schema.table", whose punctuation gives the separators.
func items(s Setting, form string) ([][]name, error) {
	want := strings.Map(func(r rune) rune {
		if r == '.' || r == ':' {
			return r
		}
		return -1
	}, form)
	stops := ",."
	if strings.Contains(form, ":") {
		stops = ",.:"
	}
	var all [][]name
	for _, rest := range s.Values {
		for {
			if rest = strings.TrimLeftFunc(rest, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }); rest == "" {
				break
			}
			item, separators, after, err := scanItem(rest, stops)
			if err != nil {
				return nil, s.errorf("at %q: %v", excerpt(rest), err)
			}
			if separators != want {
				return nil, s.errorf("%q does not have the form %s; put a name that holds punctuation in backticks or double quotes",
					excerpt(rest[:len(rest)-len(after)]), form)
			}
			all, rest = append(all, item), after
		}
	}
	return all, nil
}

func scanItem(text, stops string) (item []name, separators, rest string, err error) {
	// No form has more than four names, so a fifth already shows the fault.
	for len(item) < 5 {
		var n name
		if n, text, err = scanName(strings.TrimLeftFunc(text, unicode.IsSpace), stops); err != nil {
			return nil, "", "", err
		}
		item = append(item, n)
		if text = strings.TrimLeftFunc(text, unicode.IsSpace); text == "" || text[0] == ',' {
			break
		}
		if !strings.Contains(stops, text[:1]) {
			return nil, "", "", errors.New("text follows the end of a name; separate items with commas")
		}
		separators, text = separators+text[:1], text[1:]
	}
	return item, separators, text, nil
}

func scanName(text, stops string) (name, string, error) {
	switch {
	case strings.HasPrefix(text, "`"), strings.HasPrefix(text, `"`):
		inner, rest, closed := strings.Cut(text[1:], text[:1])
		if !closed {
			return name{}, "", fmt.Errorf("the closing %s is missing", text[:1])
		}
		if n := utf8.RuneCountInString(inner); n == 0 || n > maxName {
			return name{}, "", fmt.Errorf("a quoted name has 1 to %d characters; quote each name by itself", maxName)
		}
		return name{text: inner}, rest, nil
	case strings.HasPrefix(text, "r#"):
		expr, rest, closed := strings.Cut(text[2:], "#")
		if !closed {
			return name{}, "", errors.New("the closing # of r#regex# is missing")
		}
		// Compiled bare first, or "a)|(b" would escape the anchors.
		if _, err := regexp.Compile(expr); err != nil {
			return name{}, "", err
		}
		re, err := regexp.Compile("^(?:" + expr + ")$")
		return name{text: "r#" + expr + "#", pattern: re}, rest, err
	}
	end := strings.IndexAny(text, stops)
	if end < 0 {
		end = len(text)
	}
	n, err := bareName(strings.TrimSpace(text[:end]))
	return n, text[end:], err
}

func bareName(text string) (name, error) {
	switch {
	case text == "":
		return name{}, errors.New("a name is missing")
	case strings.ContainsAny(text, "`\"'“”‘’"):
		return name{}, errors.New("stray quote; put the whole name in backticks or straight double quotes")
	case strings.Contains(text, " #"), strings.Contains(text, "\t#"), strings.Contains(text, ";"):
		// Taken as a name, it would match nothing, and an ignore list would ignore nothing.
		return name{}, errors.New("separate items with commas, give a comment its own line, and quote a name that holds # or ;")
	case strings.Contains(text, "\n"):
		return name{}, errors.New("a comma is missing between lines")
	case !strings.ContainsAny(text, "*?"):
		return name{text: text}, nil
	}
	expr := strings.NewReplacer(`\*`, ".*", `\?`, ".?").Replace(regexp.QuoteMeta(text))
	re, err := regexp.Compile("(?s)^" + expr + "$")
	return name{text: text, pattern: re}, err
}

func excerpt(s string) string {
	if len(s) > 80 {
		return strings.ToValidUTF8(s[:80], "") + "..."
	}
	return strings.TrimSpace(s)
}
