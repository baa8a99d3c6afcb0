package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"

	"github.com/caisson-dts/caisson/sdk"
)

// undoSuffix names a file that exists during an append, and holds the size before it.
const undoSuffix = "-undo"

// logFile is a file to which an append is made whole or not at all, even if the task is killed.
// The host has locked it.
type logFile struct {
	file *os.File
	size int64
}

func openLogFile(path string) (*logFile, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o644)
	if err != nil {
		return nil, err
	}
	f := &logFile{file: file}
	if err = f.undo(); err == nil {
		err = f.checkEnd()
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// checkEnd keeps a slip in the task from damaging some other file.
func (f *logFile) checkEnd() error {
	if f.size == 0 {
		return nil
	}
	end := make([]byte, min(2, f.size))
	if _, err := f.file.ReadAt(end, f.size-int64(len(end))); err != nil {
		return err
	}
	if string(end) != "}\n" {
		return sdk.Errorf(sdk.CodeConfig, "the file does not end with a line of JSON; give another as [sinker] url")
	}
	return nil
}

func (f *logFile) Close() error { return f.file.Close() }

func (f *logFile) undoPath() string { return f.file.Name() + undoSuffix }

func (f *logFile) append(data []byte) error {
	err := os.WriteFile(f.undoPath(), strconv.AppendInt(nil, f.size, 10), 0o644)
	if err == nil {
		_, err = f.file.WriteAt(data, f.size)
	}
	if err == nil {
		err = f.file.Sync()
	}
	if err == nil {
		err = os.Remove(f.undoPath())
	}
	if err != nil {
		return errors.Join(fmt.Errorf("append a batch: %w", err), f.undo())
	}
	f.size += int64(len(data))
	return nil
}

// undo finds the file's end, after cutting off an append that did not finish.
func (f *logFile) undo() error {
	info, err := f.file.Stat()
	if err != nil {
		return err
	}
	f.size = info.Size()
	text, err := os.ReadFile(f.undoPath())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	// With no size in it, the append had not begun.
	if before, err := strconv.ParseInt(string(text), 10, 64); err == nil && before < f.size {
		if err := f.file.Truncate(before); err != nil {
			return err
		}
		f.size = before
	}
	return os.Remove(f.undoPath())
}
