package sqlite

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/vfs"
)

// scratchSuffix names the file that large sorts spill to. A guest has no temporary folder.
const scratchSuffix = "-caisson"

// lockedFS gives SQLite a database that the host has locked. It takes no locks: a guest cannot,
// and natively they would clash with the host's. It offers no shared memory either.
type lockedFS struct {
	path     string
	writable bool
}

func (l lockedFS) FullPathname(name string) (string, error) { return name, nil }

func (l lockedFS) Open(name string, flags vfs.OpenFlag) (vfs.File, vfs.OpenFlag, error) {
	mode := os.O_RDONLY
	switch {
	case name == "":
		name, mode = l.path+scratchSuffix, os.O_RDWR|os.O_CREATE|os.O_EXCL
	case l.writable && flags&vfs.OPEN_CREATE != 0:
		mode = os.O_RDWR | os.O_CREATE
	case l.writable && flags&vfs.OPEN_READWRITE != 0:
		mode = os.O_RDWR
	}
	f, err := os.OpenFile(name, mode, 0o600)
	if errors.Is(err, fs.ErrNotExist) && !l.writable && flags&vfs.OPEN_WAL != 0 {
		return absentLog{}, flags, nil
	}
	if err != nil {
		return nil, flags, vfs.SystemError(err, sqlite3.CANTOPEN)
	}
	if mode&os.O_EXCL != 0 {
		// It lives on while it is open, and the name is free for the next one.
		if err := os.Remove(name); err != nil {
			return nil, flags, vfs.SystemError(errors.Join(err, f.Close()), sqlite3.CANTOPEN)
		}
	}
	return &file{File: f, fresh: mode&os.O_CREATE != 0}, flags, nil
}

func (l lockedFS) Delete(name string, syncDir bool) error {
	if !l.writable {
		return nil
	}
	if err := os.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if syncDir {
		return syncFolderOf(name)
	}
	return nil
}

func (lockedFS) Access(name string, _ vfs.AccessFlag) (bool, error) {
	_, err := os.Stat(name)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

func syncFolderOf(name string) error {
	dir, err := os.Open(filepath.Dir(name))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

type noLocks struct{}

func (noLocks) Lock(vfs.LockLevel) error   { return nil }
func (noLocks) Unlock(vfs.LockLevel) error { return nil }

// CheckReservedLock says that no one else is writing, so a journal that is found is a hot one.
func (noLocks) CheckReservedLock() (bool, error) { return false, nil }
func (noLocks) SectorSize() int                  { return 4096 }
func (noLocks) DeviceCharacteristics() vfs.DeviceCharacteristic {
	return vfs.IOCAP_POWERSAFE_OVERWRITE
}

type file struct {
	*os.File
	noLocks
	// fresh is set until the file's name is known to be durable.
	fresh bool
}

func (f *file) Size() (int64, error) { return f.Seek(0, io.SeekEnd) }

func (f *file) Sync(vfs.SyncFlag) error {
	if err := f.File.Sync(); err != nil || !f.fresh {
		return err
	}
	f.fresh = false
	return syncFolderOf(f.Name())
}

// absentLog stands for an empty write-ahead log, so that reading leaves no file behind.
type absentLog struct{ noLocks }

func (absentLog) Close() error                       { return nil }
func (absentLog) ReadAt([]byte, int64) (int, error)  { return 0, io.EOF }
func (absentLog) WriteAt([]byte, int64) (int, error) { return 0, sqlite3.READONLY }
func (absentLog) Truncate(int64) error               { return sqlite3.READONLY }
func (absentLog) Sync(vfs.SyncFlag) error            { return nil }
func (absentLog) Size() (int64, error)               { return 0, nil }
