package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

const (
	demoDir = "caisson-demo"
	// demoReadme also marks the folder as the demo's own.
	demoReadme = "README.txt"
	demoMark   = "Made by `caisson demo`."
)

const demoShop = `
CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT NOT NULL, email TEXT NOT NULL);
CREATE TABLE products (id INTEGER PRIMARY KEY, sku TEXT NOT NULL, title TEXT NOT NULL, cents INTEGER NOT NULL CHECK (cents > 0));
CREATE TABLE orders (
  id INTEGER PRIMARY KEY,
  customer_id INTEGER NOT NULL REFERENCES customers (id),
  product_id INTEGER NOT NULL REFERENCES products (id),
  status TEXT NOT NULL,
  currency TEXT NOT NULL DEFAULT 'EUR'
);
CREATE UNIQUE INDEX by_sku ON products (sku);
CREATE INDEX by_customer ON orders (customer_id);
INSERT INTO customers VALUES (1, 'Ada', 'ada@example.com'), (2, 'Björn', 'bjorn@example.org'), (3, 'Chidi', 'chidi@example.net');
INSERT INTO products VALUES (1, 'TEA-1', 'Green tea', 450), (2, 'MUG-1', 'Mug', 1200), (3, 'POT-1', 'Teapot', 3400);
INSERT INTO orders (id, customer_id, product_id, status) VALUES
  (1, 1, 1, 'paid'), (2, 1, 2, 'paid'), (3, 2, 3, 'test'), (4, 3, 1, 'shipped'), (5, 2, 2, 'paid');`

const demoDamage = `
DROP INDEX by_customer;
DROP INDEX by_sku;
CREATE INDEX by_sku ON products (sku);
ALTER TABLE orders DROP COLUMN currency;`

const demoScript = `-- Runs once for each row. "tb" is its table, and "after" holds its columns.
if tb == "customers" then
  after.email = after.email:gsub("^(.)[^@]*", "%1***")
end
if tb == "orders" and after.status == "test" then
  row_type = "" -- drops the row
end
`

const demoReadmeText = demoMark + ` Running it again replaces the files below, and no others.
Run the tasks from the folder above this one: caisson run caisson-demo/check.toml

shop.db, copy.db  the source and the target
structure.toml    creates the tables and indexes
rows.toml         copies the rows through mask.lua
check.toml        compares the structures, and writes to logs/check
logs/*.txt        what each task printed
logs/broken       what the check wrote while the target was broken
`

func demoTask(comment, extract, sink, more string) string {
	return fmt.Sprintf(`# %s Paths are relative to where caisson runs.

[extractor]
extract_type = %q
url = "sqlite:caisson-demo/shop.db"

[sinker]
sink_type = %q
url = "sqlite:caisson-demo/copy.db"

[filter]
do_dbs = "main"
%s`, comment, extract, sink, more)
}

// demoTexts are the files that the demo starts from, but for its README.
func demoTexts() map[string]string {
	return map[string]string{
		"mask.lua":       demoScript,
		"structure.toml": demoTask("Creates what the target lacks.", "struct", "struct", ""),
		"rows.toml": demoTask("Copies the rows through a script.", "snapshot", "write",
			"\n[processor]\nlua_code_file = \"caisson-demo/mask.lua\"\n"),
		"check.toml": demoTask("Compares the structures, and exits 3 if they differ.", "struct", "check",
			"\n[checker_output]\ncheck_log_dir = \"caisson-demo/logs/check\"\noutput_revise_sql = true\noutput_html = true\n"),
	}
}

// demoFindings are the files that the check of the broken target writes.
var demoFindings = []string{"miss.log", "diff.log", "sql.log", "review.sql", "summary.log"}

func demoPath(name string) string { return filepath.Join(demoDir, name) }

// prepareDemoDir writes the task files and removes the databases of an earlier run. It takes over
// no folder that has something in it and lacks the mark.
func prepareDemoDir() error {
	held, err := os.ReadDir(demoDir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if readme, _ := os.ReadFile(demoPath(demoReadme)); len(held) > 0 && !strings.HasPrefix(string(readme), demoMark) {
		return fmt.Errorf("the folder %s was not made by the demo; move it, or run the demo somewhere else", demoDir)
	}
	if err := os.MkdirAll(demoDir, 0o750); err != nil {
		return err
	}
	if err := os.WriteFile(demoPath(demoReadme), []byte(demoReadmeText), 0o600); err != nil {
		return err
	}
	for name, text := range demoTexts() {
		if err := os.WriteFile(demoPath(name), []byte(text), 0o600); err != nil {
			return err
		}
	}
	for _, name := range []string{"shop.db", "copy.db"} {
		for _, suffix := range []string{"", "-journal", "-wal", "-shm"} {
			if err := os.Remove(demoPath(name + suffix)); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	return os.MkdirAll(demoPath("logs/broken"), 0o750)
}
