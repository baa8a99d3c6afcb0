package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/caisson-dts/caisson/sdk"
	"github.com/caisson-dts/caisson/sdk/sdktest"
)

var items = sdktest.Shape("shop.items", "id int key", "title text", "photo bytes")

// write opens the sink on a file, writes rows, and returns what the file then holds.
func write(t *testing.T, path string, rows ...sdk.Row) string {
	t.Helper()
	in, err := sdktest.Open(plugin, sdktest.Config{Endpoint: &sdk.Endpoint{Path: path, Writable: true}})
	if err != nil {
		t.Fatal(err)
	}
	if result, err := in.Write(sdk.WriteOptions{}, rows...); err != nil || result.Rows != len(rows) {
		t.Fatalf("got %+v and %v", result, err)
	}
	if err := in.Close(); err != nil {
		t.Fatal(err)
	}
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestEachKindOfCellIsKept(t *testing.T) {
	got := write(t, filepath.Join(t.TempDir(), "out.jsonl"),
		sdktest.Insert(items, 1, "a \"b\"\n", []byte{0, 255}),
		sdk.Row{
			Shape: items, Op: sdk.Update,
			Before: sdktest.Cells(1, nil, sdk.Cell{Kind: sdk.Absent}),
			After:  sdktest.Cells(sdk.Cell{Kind: sdk.Text, Data: []byte("2")}, sdk.Cell{Kind: sdk.Raw, Data: []byte{0x81}}, sdk.Cell{Kind: sdk.Unchanged}),
		},
	)
	const want = `{"schema":"shop","table":"items","op":"insert","after":{"id":"1","title":"a \"b\"\u000a","photo":{"kind":"value","hex":"00ff"}}}
{"schema":"shop","table":"items","op":"update","before":{"id":"1","title":null,"photo":{"kind":"absent"}},` +
		`"after":{"id":{"kind":"text","text":"2"},"title":{"kind":"raw","hex":"81","charset":""},"photo":{"kind":"unchanged"}}}
`
	if got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestHalfABatchIsUndone(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out.jsonl")
	for name, text := range map[string]string{path: "{}\n{}\n{\"sch", path + undoSuffix: "3"} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	const want = "{}\n" + `{"schema":"shop","table":"items","op":"insert","after":{"id":"1","title":null,"photo":null}}` + "\n"
	if got := write(t, path, sdktest.Insert(items, 1, nil, nil)); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestConformance(t *testing.T) { sdktest.Certify(t) }
