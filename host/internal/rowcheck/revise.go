package rowcheck

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/caisson-dts/caisson/host/internal/checklog"
	"github.com/caisson-dts/caisson/host/internal/folder"
	"github.com/caisson-dts/caisson/host/internal/logging"
	"github.com/caisson-dts/caisson/host/internal/session"
	"github.com/caisson-dts/caisson/host/internal/shard"
	"github.com/caisson-dts/caisson/sdk"
)

// Review compares anew the rows that the task's check_log_dir names.
func Review(ctx context.Context, s *session.Session) (*Result, error) {
	in := logFolder(s.Task.Check.InputDir)
	if err := in.prepare(s); err != nil {
		return nil, err
	}
	return compareUntilSame(ctx, s, in.lines, nil)
}

// Revise makes those rows in the target what they now are in the source. It returns how many changes it wrote.
func Revise(ctx context.Context, s *session.Session) (written int64, err error) {
	s.Task.Check.Rechecks = 0
	r, err := Review(ctx, s)
	if err != nil {
		return 0, err
	}
	defer r.Close()
	if s.Task.NoTarget {
		s.Log.Info("read and discarded " + logging.Count(r.findings.Len(), "row"))
		return 0, nil
	}
	if r.findings.Len() > 0 {
		written, err = r.write(ctx)
	}
	unsure, unsureErr := r.explainUnsure()
	if err = cmp.Or(err, unsureErr); err == nil && unsure != "" {
		err = sdk.Errorf(sdk.CodeData, "wrote %s, but %s", logging.Count(written, "change"), unsure)
	}
	if err == nil {
		s.Log.Info(fmt.Sprintf("revised %s; the others in %s need no change", logging.Count(r.findings.Len(), "row"), s.Task.Check.InputDir))
	}
	return written, err
}

func (r *Result) write(ctx context.Context) (written int64, err error) {
	to, throttle := r.ends.Target, session.NewThrottle(r.Task.Target)
	if err := to.Ready(ctx); err != nil {
		return 0, err
	}
	opts := sdk.WriteOptions{Replace: r.Task.Write.Replace, SkipForeignKeys: r.Task.Write.DisableForeignKeyChecks}
	mayUncheck := opts.SkipForeignKeys
	for _, u := range r.units {
		if u.differs {
			plan, err := to.PrepareWrite(ctx, sdk.PrepareRequest{Shape: sdk.Shape{Table: u.shape.Table}})
			if mayUncheck = mayUncheck && !plan.AlwaysChecks; err != nil {
				return 0, err
			}
		}
	}
	var out sdk.BatchWriter
	flush := func() error {
		batch, err := out.Finish()
		if err == nil {
			err = throttle.Wait(ctx, out.Len(), len(batch))
		}
		if err == nil {
			_, err = to.Write(ctx, batch, out.Len(), opts)
		}
		written += int64(out.Len())
		out.Reset(bounds.MaxRows, bounds.MaxBytes)
		return err
	}
	out.Reset(bounds.MaxRows, bounds.MaxBytes)
	err = planRepairs(r.codec, r.each, repairOptions{mayUncheck: mayUncheck}, func(change repair) error {
		if out.Add(&change.Row); out.Full() {
			return flush()
		}
		return nil
	})
	if err == nil && out.Len() > 0 {
		err = flush()
	}
	return written, err
}

// logFolder holds the logs of an earlier check.
type logFolder string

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
	var summary struct {
		checklog.Counts
		Structures checklog.Counts `json:"structures"`
		Error      string          `json:"error"`
		Shards     int             `json:"finished_shards"`
		ShapedBy   []string        `json:"shaped_by"`
	}
	text, err := folder.ReadFile(filepath.Join(string(dir), checklog.SummaryFile))
	switch found := func() int64 { return summary.Findings() - summary.Structures.Findings() }; {
	case err != nil && count == 0:
		return sdk.Errorf(sdk.CodeConfig, "%s: [extractor] check_log_dir: %s has no logs of a row check; name the folder that has miss.log and diff.log", s.Task.File, dir)
	case err != nil || json.Unmarshal(text, &summary) != nil:
	case summary.Error != "":
		return sdk.Errorf(sdk.CodeData, "the check in %s did not finish (%s); run it again", dir, summary.Error)
	case summary.Shards > 0:
		return sdk.Errorf(sdk.CodeConfig, "%s has only the summary of a check in shards; name the folder of one, such as %s", dir, shard.Folder(string(dir), 0))
	case found() > count:
		return sdk.Errorf(sdk.CodeData, "%s has lines for %d rows, and its summary counts %d findings; run the row check again, or remove %s to take just these", dir, count, found(), checklog.SummaryFile)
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
