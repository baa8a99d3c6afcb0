package abi_test

import (
	"bytes"
	"encoding/hex"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/caisson-dts/caisson/sdk"
	"github.com/caisson-dts/caisson/sdk/abi"
)

// read joins the files that match a pattern, less tests.
func read(t *testing.T, pattern string) string {
	t.Helper()
	names, _ := filepath.Glob(pattern)
	var all []byte
	for _, name := range slices.DeleteFunc(names, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
		text, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, text...)
	}
	if all == nil {
		t.Fatalf("no file matches %s", pattern)
	}
	return string(all)
}

func page(t *testing.T) string { return read(t, "../../docs/abi.md") }

// found returns each match's groups, joined by spaces.
func found(pattern, text string) []string {
	var all []string
	for _, match := range regexp.MustCompile("(?m)"+pattern).FindAllStringSubmatch(text, -1) {
		all = append(all, strings.Join(match[1:], " "))
	}
	return all
}

func section(page, heading string) string {
	_, text, _ := strings.Cut(page, "\n"+heading+"\n")
	text, _, _ = strings.Cut(text, "\n#")
	return text
}

func agree(t *testing.T, what string, page, code []string) {
	t.Helper()
	if len(code) == 0 || !slices.Equal(slices.Sorted(slices.Values(page)), slices.Sorted(slices.Values(code))) {
		t.Errorf("%s:\nthe page has %q\nthe code has %q", what, page, code)
	}
}

const firstCell = "^\\| `([\\w.]+)` \\|"

func TestPageHasEveryName(t *testing.T) {
	doc, source, guest := page(t), read(t, "../*.go"), read(t, "../guest/*.go")
	calls := found(`Op = "([\w.]+)" +// (.+) → (.+)$`, strings.ReplaceAll(read(t, "abi.go"), "sdk.", ""))
	agree(t, "calls", found(firstCell+`[^|]*\| (.+) \| (.+) \|$`, section(doc, "## Calls")), calls)
	agree(t, "roles", slices.Compact(found("^\\|[^|]+\\| `(\\w+)` \\|", section(doc, "## Calls"))), found(` Role = "(\w+)"`, source))
	agree(t, "codes", found(firstCell, section(doc, "## Errors")), found(` Code = "(\w+)"`, source))
	agree(t, "types", found(firstCell, section(doc, "### Value forms")), found(` Type = "(\w+)"`, source))
	agree(t, "kinds", found(`^\| (\d) \| (\w+) \| (?:yes|none) `, doc), found(`^(\d) (\w+)$`,
		regexp.MustCompile(`\t(\w+) kind = (\d)`).ReplaceAllString(strings.ToLower(source), "$2 $1")))
	var marks []string
	for _, mark := range found(` Marks = 1 << (\d)`, source) {
		marks = append(marks, strconv.Itoa(1<<(mark[0]-'0')))
	}
	agree(t, "marks", found(`^\| (\d+) \|`, section(doc, "### Marks")), marks)
	agree(t, "imports", found(firstCell, section(doc, "## Imports")), found(`^//go:wasmimport `+abi.HostModule+` (\w+)`, guest))
	agree(t, "exports", found(firstCell, section(doc, "## Exports")), append(found(`^//go:wasmexport (\w+)`, guest), "memory", "_initialize"))
	for _, word := range found(` (?:Group|Outcome|Retry|TLSUse|SettingType|Oddity|DefaultKind) = "(\w+)"`, source) {
		if !strings.Contains(doc, "`"+word+"`") {
			t.Errorf("the page lacks the word %s", word)
		}
	}
}

func TestPageHasEveryField(t *testing.T) {
	doc := page(t)
	var structs []string
	for name, typ := range messages() {
		var fields []string
		for name, f := range fieldsOf(typ) {
			fields = append(fields, name+" "+spell(f.Type))
		}
		agree(t, name, found(firstCell+` (\S+) \|`, section(doc, "### "+name)), fields)
		structs = append(structs, name)
	}
	_, described, _ := strings.Cut(doc, "\n## Messages\n")
	agree(t, "messages", found(`^### (\w+)$`, described), structs)
	for _, name := range found(`\b([A-Z]\w+)`, strings.Join(found(firstCell+`(.*)`, section(doc, "## Calls")), " ")) {
		if !slices.Contains(structs, name) {
			t.Errorf("a call takes %s, which is not described", name)
		}
	}
}

func TestPageExampleBytes(t *testing.T) {
	_, example, _ := strings.Cut(page(t), "```batch\n")
	example, _, _ = strings.Cut(example, "\n```")
	listing, shapeText, _ := strings.Cut(example, "\n{")
	documented, err := hex.DecodeString(regexp.MustCompile(`#.*|\s`).ReplaceAllString(listing, ""))
	if err != nil {
		t.Fatal(err)
	}
	documented = append(documented, "{"+shapeText...)

	shape := &sdk.Shape{Table: sdk.TableName{Schema: "s", Name: "t"}, Key: []int{0},
		Columns: []sdk.Column{{Name: "id", Type: sdk.TypeInt}, {Name: "v", Type: sdk.TypeText}}}
	var w sdk.BatchWriter
	w.Reset(0, 0)
	w.Add(&sdk.Row{Shape: shape, Op: sdk.Insert, After: []sdk.Cell{{Data: []byte("7")}, {Data: []byte("ab")}}})
	w.Add(&sdk.Row{Shape: shape, Op: sdk.Delete, Marks: sdk.LastInTransaction, Before: []sdk.Cell{{Data: []byte("8")}, {Kind: sdk.Null}}})
	if written, err := w.Finish(); err != nil || !bytes.Equal(written, documented) {
		t.Errorf("the page has\n% x\nthe code writes\n% x (%v)", documented, written, err)
	}
}
