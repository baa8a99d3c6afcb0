package plugin

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"golang.org/x/sys/unix"

	"github.com/caisson-dts/caisson/host/internal/folder"
	"github.com/caisson-dts/caisson/host/internal/task"
	"github.com/caisson-dts/caisson/sdk"
)

// lockWait is how long another process has to finish with the file.
const lockWait = 2 * time.Second

// fileSuffix keeps a plugin from naming an unrelated file, or one in another folder.
var fileSuffix = regexp.MustCompile(`^-[a-z0-9]{1,16}$`)

// lockFile locks every byte of the endpoint's file, as a guest cannot, and returns its real path.
//
// The lock is exclusive even for reading: a database in WAL mode is changed by processes that
// hold only a shared lock. It belongs to the open file, not to the process, so it survives the
// guest's closing of its own descriptors.
func lockFile(ctx context.Context, e task.Endpoint, suffixes []string, writable bool) (string, *folder.File, error) {
	for _, suffix := range suffixes {
		if !fileSuffix.MatchString(suffix) {
			return "", nil, sdk.Errorf(sdk.CodePermission, `the plugin asks for the file suffix %.40q; only "-" and lower-case letters or digits are granted`, suffix)
		}
	}
	flags, kind := os.O_RDWR, int16(unix.F_WRLCK)
	if writable {
		flags |= os.O_CREATE
	}
	file, err := folder.OpenFile(e.Path, flags, 0o644)
	if !writable && (errors.Is(err, fs.ErrPermission) || errors.Is(err, unix.EROFS)) {
		kind = unix.F_RDLCK
		file, err = folder.Open(e.Path)
	}
	if _, denied := errors.AsType[*sdk.Error](err); denied {
		return "", nil, err
	} else if err != nil {
		return "", nil, sdk.Errorf(sdk.CodeConnection, "%v; check the path in the url", err)
	}
	path, err := filepath.Abs(e.Path)
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	if err == nil {
		err = waitForLock(ctx, file, e.Path, kind, min(lockWait, e.ConnectTimeout))
	}
	for _, suffix := range suffixes {
		// A shared lock does not keep out those processes, but their files show that they are there.
		if _, absent := os.Lstat(path + suffix); err == nil && kind == unix.F_RDLCK && absent == nil {
			err = sdk.Errorf(sdk.CodeConflict, "%s shows that the file is in use, and a read-only file cannot be locked against that; close the other program, or allow writing", path+suffix)
		}
	}
	if err != nil {
		_ = file.Close()
		return "", nil, err
	}
	return path, file, nil
}

func waitForLock(ctx context.Context, file *folder.File, path string, kind int16, wait time.Duration) error {
	for deadline := time.Now().Add(wait); ; {
		err := unix.FcntlFlock(file.Fd(), setOpenFileLock, &unix.Flock_t{Type: kind})
		switch {
		case err == nil:
			return nil
		case !errors.Is(err, unix.EAGAIN) && !errors.Is(err, unix.EACCES):
			return sdk.Errorf(sdk.CodeUnsupported, "lock %s: %v; copy it to a local disk", path, err)
		case time.Now().After(deadline):
			return sdk.Errorf(sdk.CodeConflict, "another process is using %s; close it there and run again", path)
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(50 * time.Millisecond):
		}
	}
}
