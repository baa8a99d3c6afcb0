package checklog

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/caisson-dts/caisson/host/internal/folder"
	"github.com/caisson-dts/caisson/host/internal/report"
)

func (l *Logs) writeReport(s *Summary) error {
	page := report.New(s.headline(), s.Findings())
	page.Start, page.End, page.Skipped, page.Truncated = s.Start, s.End, s.Skipped, s.Truncated
	for _, t := range s.Tables {
		page.AddTable(report.Table{
			Schema: t.Schema, Name: t.Table, Target: t.target(), Checked: t.Checked, Missing: t.Miss, Different: t.Diff, Extra: t.Extra, Skipped: t.Skip,
		})
	}
	shards, _ := s.ShardFolders(l.cfg.Dir) // others ran on machines of their own
	for _, dir := range append(shards, l.cfg.Dir) {
		for _, kind := range kinds {
			for _, f := range []*file{l.findings[kind], l.overflow[kind]} {
				if err := show(filepath.Join(dir, f.name), func(line string) bool { return page.AddFinding(string(kind), line) }); err != nil {
					return err
				}
			}
		}
		if err := errors.Join(show(filepath.Join(dir, l.sql.name), page.SQL.Add), show(filepath.Join(dir, l.review.name), page.Review.Add)); err != nil {
			return err
		}
	}
	out, err := folder.OpenFile(filepath.Join(l.cfg.Dir, ReportFile), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o640)
	if err != nil {
		return err
	}
	return errors.Join(page.Write(out), out.Close())
}

func (at Location) target() string {
	if at.TargetTable == nil {
		return ""
	}
	return *at.TargetSchema + "." + *at.TargetTable
}

// headline is the verdict, which is "Consistent" only if the summary's is.
func (s *Summary) headline() report.Verdict {
	v := report.Verdict{Title: "Not fully compared", Tone: report.Unsure, Lines: s.Verdicts()}
	switch {
	case s.Error != "":
		v.Title, v.Lines = "The check did not finish", []string{s.Error}
	case s.Shard != "":
		v.Title, v.Lines = "Only the part of shard "+s.Shard, []string{s.Counts.String()}
	case s.MissingShards != nil:
		v.Title, v.Lines = "No verdict: shards are missing", []string{"so far: " + s.Counts.String()}
	case s.Differs():
		v.Title, v.Tone = "Not consistent", report.Bad
	case s.Consistent && (s.Sample > 0 || s.Reviewed != ""):
		v.Title, v.Tone = "Consistent in the rows that were compared", report.Good
	case s.Consistent:
		v.Title, v.Tone = "Consistent", report.Good
	}
	return v
}

// show hands a file to the report until take returns false. A file that is absent has no lines.
func show(path string, take func(line string) bool) error {
	for line, err := range folder.Lines(path) {
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if err != nil || !take(line) {
			break
		}
	}
	return nil
}
