package conformance

import (
	"os"
	"strings"
	"testing"
)

func TestPageListsEveryCase(t *testing.T) {
	page, err := os.ReadFile("../docs/conformance-cases.md")
	if err != nil {
		t.Fatal(err)
	}
	var table strings.Builder
	names, rules := map[string]bool{}, map[string]bool{}
	for _, s := range suites() {
		var needs []string
		for _, role := range s.roles {
			needs = append(needs, string(role))
		}
		if s.network {
			needs = append(needs, "network")
		}
		for _, c := range s.cases {
			if names[c.name] {
				t.Errorf("two cases are named %s", c.name)
			}
			names[c.name], rules[c.rule] = true, true
			table.WriteString("| `" + c.name + "` | " + strings.Join(needs, ", ") + " | " + c.rule + " |\n")
		}
	}
	if len(rules) < 100 {
		t.Errorf("there are only %d distinct rules", len(rules))
	}
	if !strings.HasSuffix(string(page), "|-|-|-|\n"+table.String()) {
		t.Errorf("the page should end with:\n%s", &table)
	}
}
