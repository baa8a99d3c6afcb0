// Package checklog writes the files of a check, and their lines on stdout when a task asks.
package checklog

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/caisson-dts/caisson/host/internal/folder"
	"github.com/caisson-dts/caisson/host/internal/logging"
	"github.com/caisson-dts/caisson/host/internal/task"
)

// Logs are the files of one check. A failure to write is kept for [Logs.Finish].
type Logs struct {
	cfg                  task.Check
	stdout               io.Writer
	sql, review, summary file
	// findings has a file for each kind, and overflow one for the rows past its caps.
	findings, overflow map[Kind]*file
	// settings counts those in sql.log, and in review.sql.
	settings map[bool]int
	err      error
}

// Kind is a kind of finding, and the stem of its file's name.
type Kind string

// The kinds.
const (
	Miss  Kind = "miss"
	Diff  Kind = "diff"
	Extra Kind = "extra"
)

var kinds = []Kind{Miss, Diff, Extra}

// SummaryFile is written after the other logs, and ReportFile from them all.
const (
	SummaryFile = "summary.log"
	ReportFile  = "report.html"
)

// maxShown bounds a finding or a statement on stdout.
const maxShown = 1_000_000

type file struct {
	name string
	// logger starts the file's lines on stdout. Without one they are not shown.
	logger          string
	maxRows         int
	maxBytes        int64
	out             *folder.File
	buffer          *bufio.Writer
	offered, stored int
	size            int64
}

// Open removes the logs of an earlier run, so that they cannot pass for this one's.
func Open(cfg task.Check, stdout io.Writer) (*Logs, error) {
	l := &Logs{cfg: cfg, stdout: stdout, settings: map[bool]int{}}
	l.findings, l.overflow = map[Kind]*file{}, map[Kind]*file{}
	for _, kind := range kinds {
		l.findings[kind] = &file{name: string(kind) + ".log", logger: string(kind) + "_logger", maxRows: cfg.MaxRows, maxBytes: cfg.FileSize}
		l.overflow[kind] = &file{name: string(kind) + ".overflow", maxRows: math.MaxInt, maxBytes: math.MaxInt64}
	}
	l.summary = file{name: SummaryFile, logger: "summary_logger", maxRows: 1, maxBytes: math.MaxInt64}
	l.sql = file{name: "sql.log", logger: "sql_logger", maxRows: math.MaxInt, maxBytes: math.MaxInt64}
	if cfg.MaxRowsSet {
		l.sql.maxRows = cfg.MaxRows
	}
	if cfg.FileSizeSet {
		l.sql.maxBytes = cfg.FileSize
	}
	l.review = file{name: "review.sql", maxRows: l.sql.maxRows, maxBytes: l.sql.maxBytes}
	if err := folder.MkdirAll(cfg.Dir); err != nil {
		return nil, l.explain(err)
	}
	for _, f := range append(l.files(), &file{name: ReportFile}) {
		if err := folder.Remove(filepath.Join(cfg.Dir, f.name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, l.explain(err)
		}
	}
	return l, nil
}

func (l *Logs) files() (all []*file) {
	for _, kind := range kinds {
		all = append(all, l.findings[kind], l.overflow[kind])
	}
	return append(all, &l.sql, &l.review, &l.summary)
}

func (l *Logs) explain(err error) error {
	return fmt.Errorf("write the check logs: %w; set [checker_output] check_log_dir to a writable folder", err)
}

// Object logs a record, which is anything that encodes as JSON.
func (l *Logs) Object(kind Kind, record any) { l.writeJSON(l.findings[kind], record) }

// Row also keeps a record that is past the caps, so that a revision or a review finds it.
func (l *Logs) Row(kind Kind, record any) {
	f := l.findings[kind]
	if l.writeJSON(f, record); f.offered > f.stored {
		l.writeJSON(l.overflow[kind], record)
	}
}

// Setting logs a statement that later ones in sql.log or review.sql need, and that is no repair.
func (l *Logs) Setting(review bool, statement string) {
	if l.settings[review]++; review {
		l.Review("the statements below need this, so stop if it fails", statement)
	} else {
		l.SQL(statement)
	}
}

// HasReview reports whether a repair waits for a review.
func (l *Logs) HasReview() bool { return l.review.offered > 0 }

// SQL logs a repair that destroys nothing and stands on one line.
func (l *Logs) SQL(statement string) {
	if l.cfg.ReviseSQL {
		l.write(&l.sql, []byte(statement))
	}
}

// Review logs a repair that a person should read first, and why.
func (l *Logs) Review(why, statement string) {
	if l.cfg.ReviseSQL {
		l.write(&l.review, []byte("-- "+logging.OneLine(why)+"\n"+statement))
	}
}

func (l *Logs) writeJSON(f *file, record any) {
	if f.offered > f.stored {
		f.offered++
		return
	}
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(record); err != nil {
		l.err = errors.Join(l.err, err)
		return
	}
	l.write(f, []byte(logging.JSONLine(strings.TrimSuffix(line.String(), "\n"))))
}

// write keeps the first lines: once one is over a cap, so are all that follow.
func (l *Logs) write(f *file, line []byte) {
	f.offered++
	if f.offered > f.stored+1 || f.stored >= f.maxRows || int64(len(line)) >= f.maxBytes-f.size || l.err != nil {
		return
	}
	if f.out == nil {
		if f.out, l.err = folder.OpenFile(filepath.Join(l.cfg.Dir, f.name), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o640); l.err != nil {
			return
		}
		f.buffer = bufio.NewWriter(f.out)
	}
	f.stored, f.size = f.stored+1, f.size+int64(len(line))+1
	_, _ = f.buffer.Write(line) // Flush reports the first error
	_ = f.buffer.WriteByte('\n')
	if l.cfg.StdoutOnly && f.logger != "" {
		_, l.err = fmt.Fprintf(l.stdout, "%s - %s\n", f.logger, l.shown(f, string(line)))
	}
}

// shown is a line as stdout may have it. Escaped or cut, a statement would do something else, so it
// becomes a comment.
func (l *Logs) shown(f *file, line string) string {
	switch long := len(line) > maxShown; {
	case f == &l.sql && (long || !logging.IsPlain(strings.ReplaceAll(line, "\t", " "))):
		return "-- only sql.log has this exactly: " + logging.OneLine(line)
	case f != &l.summary && long:
		return fmt.Sprintf(`{"too_long":%d,"see":%q}`, len(line), f.name)
	}
	return line
}

func (l *Logs) closeFiles() {
	for _, f := range l.files() {
		if f.out != nil {
			l.err, f.out = errors.Join(l.err, f.buffer.Flush(), f.out.Close()), nil
		}
	}
}

// Finish completes the summary, and writes it and the report. failure is why the check did not finish, if so.
func (l *Logs) Finish(s *Summary, failure error) error {
	l.closeFiles()
	logErr := l.err
	if logErr != nil {
		logErr, l.err = l.explain(logErr), nil
	}
	if failure == nil {
		failure = logErr
	}
	s.SQL, s.Review = s.SQL+l.sql.offered-l.settings[false], s.Review+l.review.offered-l.settings[true]
	for _, f := range l.files() {
		if f.offered > f.stored {
			s.Truncated = append(s.Truncated, f.name)
		}
	}
	s.finish(failure)
	l.writeJSON(&l.summary, s)
	if l.closeFiles(); l.cfg.Report && l.err == nil {
		l.err = l.writeReport(s)
	}
	if failure == nil && l.err != nil {
		return l.explain(l.err)
	}
	return failure
}
