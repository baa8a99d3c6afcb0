package conformance

import (
	"os"
	"strings"
	"testing"
)

func TestPageListsEveryCase(t *testing.T) {
	page, err := os.ReadFile("../docs/conformance.md")
	if err != nil {
		t.Fatal(err)
	}
	var table strings.Builder
	for _, c := range allCases() {
		table.WriteString("| `" + c.name + "` | " + string(c.role) + " | " + c.rule + " |\n")
	}
	if !strings.HasSuffix(string(page), "|-|-|-|\n"+table.String()) {
		t.Errorf("the page should end with:\n%s", &table)
	}
}
