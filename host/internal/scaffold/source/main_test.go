package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/caisson-dts/caisson/sdk"
	"github.com/caisson-dts/caisson/sdk/sdktest"
)

func read(path string, what sdk.Selection) (string, error) {
	in, err := sdktest.Open(plugin, sdktest.Config{Endpoint: &sdk.Endpoint{Path: path}, MaxRowBytes: 100})
	if err != nil {
		return "", err
	}
	defer func() { _ = in.Close() }()
	rows, err := in.Read(what)
	return sdktest.Format(rows...), err
}

func TestTheSampleIsRead(t *testing.T) {
	for want, what := range map[string]sdk.Selection{
		`insert main.notes (id="1" body="two\nlines" seal="\x00\xff")
insert main.notes (id="2" body=NULL seal=NULL)`: {Table: sdk.TableName{Schema: "main", Name: "notes"}},

		`insert main.customers (name="Dana")
insert main.customers (name="Émile")
insert main.customers (name="Farid")`: {Table: sdk.TableName{Schema: "main", Name: "customers"}, SkipColumns: []string{"id", "email"}},
	} {
		if got, err := read("sample.tsv", what); err != nil || got != want {
			t.Errorf("got %v and\n%s\nwant\n%s", err, got, want)
		}
	}
}

func TestABadLineIsNamed(t *testing.T) {
	const header = `#table {"table":{"schema":"s","name":"t"},"columns":[{"name":"id","type":"int"},{"name":"v","type":"text"}]}` + "\n"
	for line, want := range map[string]string{
		"1":                              "line 2 must have the 2 fields",
		"01\ta":                          "line 2: id of s.t is not a valid int",
		"1\ta\\":                         "line 2: v of s.t is not a valid text",
		"#tabel":                         "line 2: want #table",
		"1\t" + strings.Repeat("a", 100): "line 2: a row of s.t is over 100 bytes",
	} {
		path := filepath.Join(t.TempDir(), "bad.tsv")
		if err := os.WriteFile(path, []byte(header+line), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := read(path, sdk.Selection{Table: sdk.TableName{Schema: "s", Name: "t"}}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", line, err, want)
		}
	}
}

func TestConformance(t *testing.T) { sdktest.Certify(t) }
