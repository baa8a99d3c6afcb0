package sandbox

import (
	"io"

	wasi "github.com/tetratelabs/wazero/experimental/sys"

	"github.com/caisson-dts/caisson/host/internal/folder"
)

// lent is a file whose writes count as the task's output.
type lent struct {
	wasi.File
	// view is nil once it is closed.
	view *fileView
	// paid is a size that the file has, or has been charged for.
	paid    int64
	waiting func() (done func())
}

func (f *lent) Write(p []byte) (int, wasi.Errno) {
	if at, _ := f.Seek(0, io.SeekCurrent); f.reach(at) != nil || folder.Charge(len(p)) != nil {
		return 0, wasi.EIO
	}
	return f.File.Write(p)
}

func (f *lent) Pwrite(p []byte, at int64) (int, wasi.Errno) {
	if f.reach(at) != nil || folder.Charge(len(p)) != nil {
		return 0, wasi.EIO
	}
	f.paid = max(f.paid, at+int64(len(p)))
	return f.File.Pwrite(p, at)
}

func (f *lent) Truncate(size int64) wasi.Errno {
	if f.reach(size) != nil {
		return wasi.EIO
	}
	return f.File.Truncate(size)
}

func (f *lent) Sync() wasi.Errno {
	defer f.waiting()()
	return f.File.Sync()
}

func (f *lent) Datasync() wasi.Errno {
	defer f.waiting()()
	return f.File.Datasync()
}

// reach charges the hole between the file's end and an offset: it takes no disk, until it is copied.
func (f *lent) reach(offset int64) error {
	if offset <= f.paid {
		return nil
	}
	info, _ := f.Stat()
	hole := offset - max(info.Size, f.paid)
	f.paid = max(offset, info.Size)
	return folder.Charge(int(min(max(hole, 0), 1<<50)))
}

func (f *lent) Close() wasi.Errno {
	if f.view != nil {
		f.view.open--
		f.view = nil
	}
	return f.File.Close()
}
