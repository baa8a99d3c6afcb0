package rowcheck

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/host/internal/checklog"
	"github.com/caisson-dts/caisson/host/internal/folder"
	"github.com/caisson-dts/caisson/host/internal/logging"
	"github.com/caisson-dts/caisson/host/internal/session"
	"github.com/caisson-dts/caisson/sdk"
)

// logFolder holds the logs of an earlier check.
type logFolder string

// logFolders hold those of its shards.
type logFolders []logFolder

// openLogs returns the task's folder or, after a check in shards, the folder of each.
func openLogs(s *session.Session) (dirs logFolders, err error) {
	dir := s.Task.Check.InputDir
	whole, _ := checklog.ReadSummary(dir) // prepare reports that it is absent
	paths, other := whole.ShardFolders(dir)
	switch {
	case whole.FinishedShards == 0:
		paths = []string{dir}
	case whole.MissingShards != nil:
		return nil, sdk.Errorf(sdk.CodeData, "the check in %s lacks the shards %v; run those, or name the folder of one that has finished", dir, whole.MissingShards)
	case other != nil || len(paths) < whole.FinishedShards:
		return nil, sdk.Errorf(sdk.CodeData, "the check in %s had %d shards, and these folders are absent or of another run: %s; gather them all, or name the folder of one", dir, whole.FinishedShards, logging.Brief(other))
	}
	for _, path := range paths {
		dirs, err = append(dirs, logFolder(path)), cmp.Or(err, logFolder(path).prepare(s))
	}
	return dirs, err
}

func (dirs logFolders) lines(visit func(*record) error) error {
	for _, dir := range dirs {
		if err := dir.lines(visit); err != nil {
			return err
		}
	}
	return nil
}

// prepare makes the task take the tables that the logs name, and refuses logs that lack findings.
func (dir logFolder) prepare(s *session.Session) error {
	var count int64
	err := dir.lines(func(rec *record) error {
		count++
		s.Task.Filter.Also(rec.Schema, rec.Table)
		return nil
	})
	if err != nil {
		return err
	}
	s.Task.UnderWay = true // a table that has gone since is no fault of the file
	summary, err := checklog.ReadSummary(string(dir))
	switch found := summary.Findings() - cmp.Or(summary.Structures, new(checklog.Counts)).Findings(); {
	case err != nil && count == 0:
		return sdk.Errorf(sdk.CodeConfig, "%s: [extractor] check_log_dir: %s has no logs of a row check; name the folder that has miss.log and diff.log", s.Task.File, dir)
	case summary.Error != "":
		return sdk.Errorf(sdk.CodeData, "the check in %s did not finish (%s); run it again", dir, summary.Error)
	case found > count:
		return sdk.Errorf(sdk.CodeData, "%s has lines for %d rows, and its summary counts %d findings; run the row check again, or remove %s to take just these", dir, count, found, checklog.SummaryFile)
	}
	// Forgetting a mask would write the rows in the clear.
	for _, what := range summary.ShapedBy {
		if !slices.Contains(s.Task.Check.ShapedBy, what) {
			return sdk.Errorf(sdk.CodeConfig, "the check in %s was made with %s, and this run has none; give the same, or run the check again without", dir, what)
		}
	}
	return nil
}

// lines reads every file but the summary, the SQL and the report.
func (dir logFolder) lines(visit func(*record) error) error {
	entries, err := folder.ReadDir(string(dir))
	if err != nil {
		return sdk.Errorf(sdk.CodeConfig, "[extractor] check_log_dir: %v; name the folder that has miss.log and diff.log", err)
	}
	for _, entry := range entries {
		name := strings.ToLower(entry.Name())
		if entry.IsDir() || strings.HasPrefix(name, ".") || strings.HasPrefix(name, "summary") || strings.HasPrefix(name, "sql") || strings.HasSuffix(name, ".sql") || strings.HasSuffix(name, ".html") {
			continue
		}
		if err := readLog(filepath.Join(string(dir), entry.Name()), name, visit); err != nil {
			return err
		}
	}
	return nil
}

func readLog(path, name string, visit func(*record) error) error {
	number := 0
	for text, err := range folder.Lines(path) {
		if err != nil {
			return err
		}
		if number++; strings.TrimSpace(text) == "" {
			continue
		}
		var line struct {
			record
			Key string `json:"key"`
		}
		if json.Unmarshal([]byte(strings.TrimSpace(text)), &line) != nil || line.Key == "" && (line.ID == nil || line.Table == "") {
			return sdk.Errorf(sdk.CodeData, "%s:%d is not a line of a row check; correct it, or move the file out of the folder", path, number)
		}
		if line.Key != "" { // it is about a structure
			continue
		}
		// A diff with no columns is a deleted row that the target still has.
		line.gone = strings.HasPrefix(name, string(checklog.Extra)) || strings.HasPrefix(name, string(checklog.Diff)) && line.Diff == nil
		if err := visit(&line.record); err != nil {
			return err
		}
	}
	return nil
}
