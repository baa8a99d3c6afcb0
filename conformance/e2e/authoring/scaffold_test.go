package authoring_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// certified makes a plugin, takes it through its README, and leaves it ready for its task.
func certified(t *testing.T, kind string) project {
	t.Helper()
	name := "my-" + kind
	p := newProject(t, kind, name)
	p.goTool("mod", "tidy", "-diff")
	p.goTool("vet", "./...")
	// TestConformance builds the module and runs the kit on it, with no other argument.
	if output := p.goTool("test", "-v", "./..."); !strings.Contains(output, "--- PASS: TestConformance/") {
		t.Fatalf("the kit did not run:\n%s", output)
	}
	p.Run("plugin", "build").Want(0, "wrote "+name+".wasm")
	if workflow := p.Read(".github/workflows/test.yml"); !strings.Contains(workflow, "caisson plugin test "+name+".wasm") {
		t.Errorf("the workflow is\n%s", workflow)
	}
	p.Run("demo", "--in-process").Want(0)
	return p
}

func TestChecker(t *testing.T) {
	p := certified(t, "checker")
	p.task().Want(0, "3 checked")
	p.task("ignore_trailing_spaces = true", "").Want(3, "3 different")

	p.demoFile("copy.db").Exec("UPDATE products SET title = 'Cup' WHERE id = 2")
	p.task().Want(3, "1 different")
	if log := p.Log("diff.log"); !strings.Contains(log, "Cup") {
		t.Errorf("diff.log is %s", log)
	}
}

func TestSink(t *testing.T) {
	p := certified(t, "sink")
	p.demoFile("shop.db").Exec(`CREATE TABLE odd (id INTEGER PRIMARY KEY, "a""b" TEXT, c BLOB, d TEXT);
		INSERT INTO odd VALUES (9223372036854775807, '"\é' || char(10, 0), x'00ff', NULL)`)
	p.task("changes.jsonl", "caisson-demo/copy.db").Want(2, "does not end with a line of JSON")
	// A task that was killed within its first batch left these.
	p.Write("changes.jsonl", strings.Repeat(`{"schema":`, 1000)).Write("changes.jsonl-undo", "0")
	p.task().Want(0, "copied 12 rows")
	rows := map[string][]map[string]any{}
	for line := range strings.Lines(p.Read("changes.jsonl")) {
		var record struct {
			Table string
			After map[string]any
		}
		if err := json.Unmarshal([]byte(line), &record); err != nil {
			t.Fatalf("%q: %v", line, err)
		}
		rows[record.Table] = append(rows[record.Table], record.After)
	}
	want := []map[string]any{{"id": "9223372036854775807", `a"b`: "\"\\é\n\x00", "c": map[string]any{"kind": "value", "hex": "00ff"}, "d": nil}}
	if diff := cmp.Diff(want, rows["odd"]); diff != "" || len(rows["orders"]) != 5 || p.Has("changes.jsonl-undo") {
		t.Errorf("got %d orders, and\n%s", len(rows["orders"]), diff)
	}
}

func TestSource(t *testing.T) {
	p := certified(t, "source")
	target := p.demoFile("copy.db")
	p.task().Want(0, "copied 3 rows")
	target.Want("SELECT * FROM customers WHERE id = 5", `5 "Émile" "emile@example.org"`)

	target.Exec("CREATE TABLE notes (id INTEGER PRIMARY KEY, body TEXT, seal BLOB)")
	p.task("main.customers", "main.notes").Want(0)
	target.Want("SELECT * FROM notes", `1 "two\nlines" x'00ff'`+"\n2 NULL NULL")
}
