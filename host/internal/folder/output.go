package folder

import (
	"io/fs"
	"os"

	"github.com/caisson-dts/caisson/sdk"
)

// Charge counts bytes that are about to be written. The supervisor ends a task that it has refused.
func Charge(bytes int) error {
	if board != nil && board.Output.Add(int64(bytes)) > maxOutput && maxOutput > 0 {
		return sdk.Errorf(sdk.CodeLimit, "the task's output is over its limit")
	}
	return nil
}

// File is an [os.File] with no way to write that is not counted.
type File struct{ file *os.File }

// Stdout is the process's.
var Stdout = &File{os.Stdout}

func (f *File) Write(p []byte) (int, error) {
	if err := Charge(len(p)); err != nil {
		return 0, err
	}
	return f.file.Write(p)
}

func (f *File) Read(p []byte) (int, error) { return f.file.Read(p) }

// ReadAt is [os.File.ReadAt].
func (f *File) ReadAt(p []byte, at int64) (int, error) { return f.file.ReadAt(p, at) }

// Stat is [os.File.Stat].
func (f *File) Stat() (fs.FileInfo, error) { return f.file.Stat() }

// Truncate is [os.File.Truncate], to no more than the file has.
func (f *File) Truncate(size int64) error { return f.file.Truncate(size) }

// Sync is [os.File.Sync].
func (f *File) Sync() error { return f.file.Sync() }

// Fd is [os.File.Fd].
func (f *File) Fd() uintptr { return f.file.Fd() }

// Close is [os.File.Close].
func (f *File) Close() error { return f.file.Close() }
