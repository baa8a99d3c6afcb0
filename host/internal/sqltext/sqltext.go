// Package sqltext writes changes to a file, as statements that do them again or undo them.
package sqltext

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/caisson-dts/caisson/host/internal/folder"
	"github.com/caisson-dts/caisson/host/internal/logging"
	"github.com/caisson-dts/caisson/host/internal/plugin"
	"github.com/caisson-dts/caisson/host/internal/session"
	"github.com/caisson-dts/caisson/host/internal/task"
	"github.com/caisson-dts/caisson/sdk"
)

// Path is where a task's statements go.
func Path(t *task.Task) string { return filepath.Join(t.Runtime.LogDir, "sql.log") }

// SetAside renames the file of an earlier run. The source may no longer have those changes.
func SetAside(s *session.Session) error {
	path := Path(s.Task)
	if info, err := folder.Stat(path); errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0 {
		return nil
	}
	for n := 1; ; n++ {
		aside := fmt.Sprint(path, ".", n)
		if _, err := folder.Stat(aside); err != nil {
			s.Log.Info("the statements of an earlier run are now in " + aside)
			return explain(folder.Rename(path, aside))
		}
	}
}

// Writer appends to the file. It takes batches as a target does, and so holds only whole transactions.
type Writer struct {
	*session.Session
	renderer *plugin.Instance
	file     *folder.File
	// size is the file's, and kept that at the end of its last whole transaction.
	size, kept int64
	settings   []string
	in         sdk.Batch
	undone     sdk.BatchWriter
}

// Open starts an instance of the source, whose dialect the statements have.
func Open(ctx context.Context, s *session.Session, source *session.End) (w *Writer, err error) {
	w = &Writer{Session: s}
	if err := folder.MkdirAll(s.Task.Runtime.LogDir); err != nil {
		return nil, explain(err)
	}
	if w.file, err = folder.OpenFile(Path(s.Task), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o640); err != nil {
		return nil, explain(err)
	}
	if err = explain(w.dropTornLine()); err == nil {
		w.renderer, err = source.Open(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, w.file.Close())
	}
	return w, nil
}

// dropTornLine removes what a killed run left of a statement, which could run as another.
func (w *Writer) dropTornLine() error {
	info, err := w.file.Stat()
	if err != nil {
		return err
	}
	block := make([]byte, 64<<10)
	for w.size = info.Size(); w.size > 0; {
		tail := block[:min(w.size, int64(len(block)))]
		if _, err := w.file.ReadAt(tail, w.size-int64(len(tail))); err != nil {
			return err
		}
		end := bytes.LastIndexByte(tail, '\n') + 1
		if w.size -= int64(len(tail) - end); end > 0 {
			break
		}
	}
	w.kept = w.size
	return w.file.Truncate(w.size)
}

func explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("write the changes as SQL: %w; set [runtime] log_dir to a writable folder with room", err)
}

// Close takes back a transaction that was not finished.
func (w *Writer) Close() error {
	_ = w.renderer.Close() // it only read
	return errors.Join(w.file.Truncate(w.kept), w.file.Close())
}

// Comment notes what is no change to rows. It is kept with the next write that is not held.
func (w *Writer) Comment(text string) error { return w.append("-- " + logging.OneLine(text) + "\n") }

func (w *Writer) append(text string) error {
	n, err := io.WriteString(w.file, text)
	w.size += int64(n)
	return explain(err)
}

// Write renders a batch of count rows. Unless it is held, the file is on disk when it returns.
func (w *Writer) Write(ctx context.Context, rows []byte, count int, opts sdk.WriteOptions) (result sdk.WriteResult, err error) {
	if count > 0 {
		err = w.render(ctx, rows, count)
	}
	if err == nil && !opts.Hold {
		if err = explain(w.file.Sync()); err == nil {
			w.kept = w.size
		}
	}
	return sdk.WriteResult{Rows: count}, err
}

func (w *Writer) render(ctx context.Context, rows []byte, count int) (err error) {
	reverse := w.Task.Changes.Reverse
	if reverse {
		if rows, err = w.undo(rows); err != nil {
			return err
		}
	}
	rendered, err := w.renderer.RenderRows(ctx, rows, count, sdk.RenderOptions{SetAll: true})
	if err != nil {
		return err
	}
	// Settings must be read before their statements, and an undo is read from its end.
	lines := slices.Concat(rendered.SQL, rendered.Settings)
	if !reverse {
		fresh := slices.DeleteFunc(rendered.Settings, func(setting string) bool { return slices.Contains(w.settings, setting) })
		w.settings, lines = append(w.settings, fresh...), slices.Concat(fresh, rendered.SQL)
	}
	var text bytes.Buffer
	for _, line := range lines {
		text.WriteString(line + ";\n")
	}
	return w.append(text.String())
}

// undo returns, for each row, the change that takes it back.
func (w *Writer) undo(rows []byte) ([]byte, error) {
	if err := w.in.Reset(rows); err != nil {
		return nil, err
	}
	w.undone.Reset(0, 0)
	for w.in.Next() {
		row := w.in.Row()
		back := sdk.Row{Shape: row.Shape, Op: sdk.Insert + sdk.Delete - row.Op, Before: row.After, After: row.Before}
		for at, old := range row.Before {
			changed := row.Op == sdk.Delete || row.After[at].Kind.Given()
			if changed && !old.Kind.Given() && row.Op != sdk.Insert && !row.Shape.Columns[at].Generated {
				return nil, sdk.Errorf(sdk.CodeData, "the %s of row %s of %s cannot be undone, as the source did not log the old value of %s; for later changes, give the table REPLICA IDENTITY FULL",
					row.Op, row.KeyString(), row.Shape.Table, row.Shape.Columns[at].Name)
			}
		}
		w.undone.Add(&back)
	}
	return w.undone.Finish()
}
