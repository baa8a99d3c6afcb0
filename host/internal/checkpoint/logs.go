package checkpoint

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/caisson-dts/caisson/host/internal/folder"
	"github.com/caisson-dts/caisson/host/internal/logging"
	"github.com/caisson-dts/caisson/host/internal/session"
	"github.com/caisson-dts/caisson/host/internal/task"
	"github.com/caisson-dts/caisson/sdk"
)

const (
	positionLog = "position.log"
	finishedLog = "finished.log"
)

// logs are ape-dts's two files. What they have no form for, notes and removals, is written as a
// line of the type CaissonEntry, and only when the files are what a task resumes from. Tasks may
// share a folder, so each line names its own.
type logs struct{ dir, task string }

// ending closes the JSON of a task's lines.
func ending(task string) string {
	id, _ := json.Marshal(task) // a string always encodes
	return `,"caisson_task":` + logging.JSONLine(string(id)) + "}"
}

type ownLine struct {
	Type  string         `json:"type"`
	Entry sdk.StateEntry `json:"entry"`
}

const jsonOwn = "CaissonEntry"

func stamp() string { return time.Now().UTC().Format("2006-01-02 15:04:05.000000") }

// compareKeys puts a memo before its position, so that no position is logged without it.
func compareKeys(a, b entryKey) int {
	return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.key, b.key))
}

func (l logs) write(entries []sdk.StateEntry, resumable bool) error {
	lines := map[string]string{}
	for _, e := range entries {
		file, label := positionLog, " | checkpoint_position | "
		if e.Type == typeFinished {
			file, label = finishedLog, " | "
		}
		data := e.Data
		if data == "" || e.Type == typeNote {
			if !resumable {
				continue
			}
			text, err := json.Marshal(ownLine{jsonOwn, e})
			if err != nil {
				return err
			}
			data, label = string(text), " | "
		}
		lines[file] += stamp() + label + strings.TrimSuffix(strings.TrimSpace(logging.JSONLine(data)), "}") + ending(l.task) + "\n"
	}
	// A table is finished before it is no longer under way.
	return errors.Join(l.append(finishedLog, lines[finishedLog], resumable), l.append(positionLog, lines[positionLog], resumable))
}

func (l logs) append(name, lines string, durable bool) error {
	if lines == "" {
		return nil
	}
	err := folder.MkdirAll(l.dir)
	var file *folder.File
	if err == nil {
		file, err = folder.OpenFile(filepath.Join(l.dir, name), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o640)
	}
	if err == nil {
		last := []byte{'\n'}
		if info, statErr := file.Stat(); statErr == nil && info.Size() > 0 {
			_, _ = file.ReadAt(last, info.Size()-1)
		}
		if last[0] != '\n' { // a run was killed in the middle of a line
			lines = "\n" + lines
		}
		if _, err = io.WriteString(file, lines); err == nil && durable {
			err = file.Sync()
		}
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		return fmt.Errorf("write %s: %w; set [runtime] log_dir to a writable folder", name, err)
	}
	return nil
}

// readLogs returns entries in the order in which they apply. One with no data is a removal.
func readLogs(s *session.Session) ([]sdk.StateEntry, error) {
	t, stranger := s.Task, ""
	dirs := []string{cmp.Or(t.Resume.LogDir, t.Runtime.LogDir)}
	if filepath.Clean(dirs[0]) != filepath.Clean(t.Runtime.LogDir) {
		dirs = append(dirs, t.Runtime.LogDir) // an earlier run of ours went on from the first
	}
	paths := []string{t.Resume.ConfigFile}
	for _, dir := range dirs {
		paths = append(paths, filepath.Join(dir, positionLog), filepath.Join(dir, finishedLog))
	}
	latest, order := map[entryKey]string{}, []entryKey(nil)
	for _, path := range paths {
		for line, err := range folder.Lines(path) {
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return nil, fmt.Errorf("read the task's progress: %w", err)
			}
			if e, owner, ok := parseLine(line); ok && owner != "" && owner != t.ID && path != t.Resume.ConfigFile {
				stranger = owner
			} else if ok {
				key := entryKey{e.Type, e.Key}
				if _, seen := latest[key]; !seen {
					order = append(order, key)
				}
				latest[key] = e.Data
			}
		}
	}
	if stranger != "" && len(order) == 0 && t.Resume.Type == task.ResumeFromLog {
		s.Log.Warn(fmt.Sprintf("the logs in %s have only the progress of other tasks, so task %s starts anew; to go on from the last of them, set [global] task_id = %q", dirs[0], t.ID, stranger))
	}
	entries := make([]sdk.StateEntry, len(order))
	for i, key := range order {
		entries[i] = sdk.StateEntry{Type: key.kind, Key: key.key, Data: latest[key]}
	}
	return entries, nil
}

// parseLine passes over current positions, which may lie ahead of what the target holds. A line of
// ape-dts has no owner.
func parseLine(line string) (e sdk.StateEntry, owner string, ok bool) {
	at := strings.IndexByte(line, '{')
	if at < 0 || strings.Contains(line[:at], "current_position") {
		return e, "", false
	}
	var record struct {
		ownLine
		Schema string `json:"schema"`
		Table  string `json:"tb"`
		Task   string `json:"caisson_task"`
	}
	data := strings.TrimSpace(line[at:])
	if json.Unmarshal([]byte(data), &record) != nil {
		return e, "", false
	}
	if open, ours := strings.CutSuffix(data, ending(record.Task)); ours {
		data = open + "}"
	}
	switch key := tableKey(sdk.TableName{Schema: record.Schema, Name: record.Table}); record.Type {
	case jsonOwn:
		return record.Entry, record.Task, true
	case jsonDoing:
		return sdk.StateEntry{Type: typeDoing, Key: key, Data: data}, record.Task, true
	case jsonFinished:
		return sdk.StateEntry{Type: typeFinished, Key: key, Data: data}, record.Task, true
	}
	return sdk.StateEntry{Type: typePosition, Key: positionKey, Data: data}, record.Task, strings.HasSuffix(record.Type, "Cdc")
}
