package harness

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// ProjectFile returns a file of the repository.
func ProjectFile(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(Root(), path))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// Example joins a page's fenced blocks of one language, which count from 0. Its arguments must be
// literals: TestEveryExampleIsRun reads them from the tests' source.
func Example(t testing.TB, page, language string, numbers ...int) string {
	t.Helper()
	blocks := regexp.MustCompile("(?ms)^```"+language+"\n(.*?)^```$").FindAllStringSubmatch(ProjectFile(t, page), -1)
	var text strings.Builder
	for _, n := range numbers {
		if n >= len(blocks) {
			t.Fatalf("%s has no %s block %d", page, language, n)
		}
		text.WriteString(blocks[n][1])
	}
	return text.String()
}

// Edit takes old and new texts in turns, and fails if an old one is not there.
func Edit(t testing.TB, text string, edits ...string) string {
	t.Helper()
	for i := 0; i < len(edits); i += 2 {
		if !strings.Contains(text, edits[i]) {
			t.Fatalf("want %q in\n%s", edits[i], text)
		}
	}
	return strings.NewReplacer(edits...).Replace(text)
}

// Commands splits a script that has a command to a line.
func Commands(t testing.TB, script string, count int) []string {
	t.Helper()
	commands := regexp.MustCompile(`(?m)^[^#\n].*`).FindAllString(script, -1)
	if len(commands) != count {
		t.Fatalf("want %d commands in\n%s", count, script)
	}
	return commands
}
