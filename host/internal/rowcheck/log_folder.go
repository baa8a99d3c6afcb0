package rowcheck

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/caisson-dts/caisson/host/internal/checklog"
	"github.com/caisson-dts/caisson/host/internal/folder"
	"github.com/caisson-dts/caisson/host/internal/session"
	"github.com/caisson-dts/caisson/host/internal/shard"
	"github.com/caisson-dts/caisson/sdk"
)

// logFolder holds the logs of an earlier check.
type logFolder string

// logFolders hold those of its shards.
type logFolders []logFolder

// pastSummary is what matters of the folder's summary, whichever tool wrote it.
type pastSummary struct {
	checklog.Counts
	Structures checklog.Counts `json:"structures"`
	Start      string          `json:"start_time"`
	Error      string          `json:"error"`
	ShapedBy   []string        `json:"shaped_by"`
	Shard      string          `json:"shard"`
	Shards     int             `json:"finished_shards"`
	Missing    []int           `json:"missing_shards"`
}

func (s pastSummary) started() time.Time {
	at, _ := time.Parse(time.RFC3339, s.Start) // the zero time is earlier than any
	return at
}

// summary is empty if the file is not of our form.
func (dir logFolder) summary() (summary pastSummary, err error) {
	text, err := folder.ReadFile(filepath.Join(string(dir), checklog.SummaryFile))
	if json.Unmarshal(text, &summary) != nil {
		summary = pastSummary{}
	}
	return summary, err
}

// parts is the folder itself or, after a check in shards, the folder of each.
func (dir logFolder) parts() (parts logFolders, err error) {
	whole, _ := dir.summary() // prepare reports that it is absent
	switch {
	case whole.Shards == 0:
		return logFolders{dir}, nil
	case whole.Missing != nil:
		return nil, sdk.Errorf(sdk.CodeData, "the check in %s lacks the shards %v; run those, or name the folder of one that has finished", dir, whole.Missing)
	}
	for index := range whole.Shards {
		part := logFolder(shard.Folder(string(dir), index))
		if own, _ := part.summary(); own.Shard != fmt.Sprintf("%d/%d", index, whole.Shards) || own.started().Before(whole.started()) {
			return nil, sdk.Errorf(sdk.CodeData, "%s is absent, or is of an earlier check; gather the folders of all %d shards, or name the folder of one", part, whole.Shards)
		}
		parts = append(parts, part)
	}
	return parts, nil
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
	summary, err := dir.summary()
	switch found := summary.Findings() - summary.Structures.Findings(); {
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
	file, err := folder.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	in := bufio.NewReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
	for number := 1; ; number++ {
		text, err := in.ReadBytes('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if text = bytes.TrimSpace(text); len(text) > 0 {
			var line struct {
				record
				Key string `json:"key"`
			}
			if json.Unmarshal(text, &line) != nil || line.Key == "" && (line.ID == nil || line.Table == "") {
				return sdk.Errorf(sdk.CodeData, "%s:%d is not a line of a row check; correct it, or move the file out of the folder", path, number)
			}
			// A diff with no columns is a deleted row that the target still has.
			line.gone = strings.HasPrefix(name, string(checklog.Extra)) || strings.HasPrefix(name, string(checklog.Diff)) && line.Diff == nil
			if line.Key == "" { // else it is about a structure
				if err := visit(&line.record); err != nil {
					return err
				}
			}
		}
		if err != nil {
			return nil //nolint:nilerr // the end of the file
		}
	}
}
