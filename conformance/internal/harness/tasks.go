package harness

import (
	"encoding/json"
	"fmt"
	"strings"
)

// Task is a TOML task file, as settings of the form "section.key = value".
type Task []string

// Between starts a task between two URLs.
func Between(from, to string, settings ...string) Task {
	return Task{fmt.Sprintf("extractor.url = %q", from), fmt.Sprintf("sinker.url = %q", to)}.With(settings...)
}

// With returns the task with more settings.
func (t Task) With(settings ...string) Task { return append(t[:len(t):len(t)], settings...) }

// Job returns the text of the task for an extract_type and a sink_type.
func (t Task) Job(extract, sink string) string {
	// A machine that runs many servers can stall for longer than the default.
	for _, key := range []string{"extractor.connection_timeout_secs", "sinker.connection_timeout_secs"} {
		if !strings.Contains(strings.Join(t, "\n"), key) {
			t = t.With(key + " = 60")
		}
	}
	return strings.Join(t.With(fmt.Sprintf("extractor.extract_type = %q", extract), fmt.Sprintf("sinker.sink_type = %q", sink)), "\n") + "\n"
}

// CopyStructure returns the text of a structure copy.
func (t Task) CopyStructure() string { return t.Job("struct", "struct") }

// CopyRows returns the text of a snapshot.
func (t Task) CopyRows() string { return t.Job("snapshot", "write") }

// CheckStructure returns the text of a structure check that writes repair SQL.
func (t Task) CheckStructure() string {
	return t.With("checker_output.output_revise_sql = true").Job("struct", "check")
}

// Log returns a file of the default check_log_dir, or "" if there is none.
func (d *Dir) Log(name string) string {
	d.t.Helper()
	return d.Read("logs/check/" + name)
}

// Keys returns the key of each line of miss.log or diff.log.
func (d *Dir) Keys(name string) []string {
	d.t.Helper()
	var keys []string
	for line := range strings.Lines(d.Log(name)) {
		var record struct {
			Key string `json:"key"`
		}
		if err := json.Unmarshal([]byte(line), &record); err != nil {
			d.t.Fatalf("%s has the line %q: %v", name, line, err)
		}
		keys = append(keys, record.Key)
	}
	return keys
}
