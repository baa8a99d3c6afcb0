// Package folder opens every file that a task names or writes. In a worker it counts what is
// written, and under a policy it keeps all of them inside one folder. Like the working directory,
// that holds for the whole process.
package folder

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/caisson-dts/caisson/host/internal/watch"
	"github.com/caisson-dts/caisson/sdk"
)

var (
	// jail is nil unless there is a policy.
	jail *Root
	// board is nil outside a worker.
	board     *watch.Board
	maxOutput int64
)

// Count adds what is written to the board's tally, and refuses what would pass limit, unless that is 0.
func Count(b *watch.Board, limit int64) { board, maxOutput = b, limit }

// Enter makes dir the working directory, and the only one.
func Enter(dir string) (err error) {
	if jail, err = OpenRoot(dir); err != nil {
		return err
	}
	return os.Chdir(dir)
}

// Root is a folder that no path can lead out of.
type Root struct {
	*os.Root
	// spellings are its path as given, and with links resolved.
	spellings [2]string
}

// OpenRoot takes an absolute path.
func OpenRoot(dir string) (*Root, error) {
	resolved, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	return &Root{root, [2]string{dir, resolved}}, err
}

// within returns an absolute path from the folder on, if that is how it starts.
func (r *Root) within(path string) (string, bool) {
	for _, dir := range r.spellings {
		if rest, ok := strings.CutPrefix(path+"/", strings.TrimSuffix(dir, "/")+"/"); ok {
			return "./" + strings.Trim(rest, "/"), true
		}
	}
	return path, false
}

// inside does work with a name from the root on. Leaving the root is a denial.
func inside[T any](r *Root, path string, work func(name string) (T, error)) (out T, err error) {
	name, _ := r.within(path)
	if path == "" {
		return out, &fs.PathError{Op: "open", Err: fs.ErrNotExist}
	}
	if filepath.IsLocal(name) {
		// Package os does not export this error.
		if out, err = work(name); err == nil || !strings.HasSuffix(err.Error(), "path escapes from parent") {
			return out, err
		}
	}
	return out, deny(path, "leads out of the folder that the policy grants, if only on its way")
}

func deny(path, why string) error {
	if board != nil {
		board.Note(watch.Denial, "file "+path)
	}
	return sdk.Errorf(sdk.CodePermission, "%.300s %s", path, why)
}

// OpenRegular opens nothing but a regular file: a pipe or a device could block, or reach outside.
func (r *Root) OpenRegular(path string, flag int, perm fs.FileMode) (*os.File, error) {
	return inside(r, path, func(name string) (*os.File, error) {
		file, err := r.OpenFile(name, flag|syscall.O_NONBLOCK|syscall.O_NOCTTY, perm)
		if err != nil {
			return nil, err
		}
		if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
			return nil, errors.Join(deny(path, "is not a regular file, and the policy grants no other"), file.Close())
		}
		return file, nil
	})
}

// Check refuses early a path that would be refused when it is used. It need not exist.
func Check(path string) error {
	if jail == nil || path == "" {
		return nil
	}
	_, err := inside(jail, path, jail.Stat)
	if denial, ok := errors.AsType[*sdk.Error](err); ok {
		return denial
	}
	return nil
}

// OpenFile is [os.OpenFile].
func OpenFile(path string, flag int, perm fs.FileMode) (*File, error) {
	open := os.OpenFile
	if jail != nil {
		open = jail.OpenRegular
	}
	file, err := open(path, flag, perm)
	if err != nil {
		return nil, err
	}
	if jail != nil {
		board.Note(watch.Grant, "file "+path)
	}
	return &File{file}, nil
}

// Open is [os.Open], for a file.
func Open(path string) (*File, error) { return OpenFile(path, os.O_RDONLY, 0) }

// ReadDir is [os.ReadDir].
func ReadDir(path string) ([]fs.DirEntry, error) {
	if jail == nil {
		return os.ReadDir(path)
	}
	return inside(jail, path, func(name string) ([]fs.DirEntry, error) {
		dir, err := jail.OpenFile(name, os.O_RDONLY|syscall.O_DIRECTORY, 0)
		if err != nil {
			return nil, err
		}
		defer dir.Close()
		entries, err := dir.ReadDir(-1)
		slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
		return entries, err
	})
}

// MkdirAll makes a folder for logs.
func MkdirAll(path string) error {
	const perm = 0o750
	if jail == nil {
		return os.MkdirAll(path, perm)
	}
	_, err := inside(jail, path, func(name string) (struct{}, error) { return struct{}{}, jail.MkdirAll(name, perm) })
	return err
}

// Remove is [os.Remove].
func Remove(path string) error {
	if jail == nil {
		return os.Remove(path)
	}
	_, err := inside(jail, path, func(name string) (struct{}, error) { return struct{}{}, jail.Remove(name) })
	return err
}

// Stat is [os.Stat].
func Stat(path string) (fs.FileInfo, error) {
	if jail == nil {
		return os.Stat(path)
	}
	return inside(jail, path, jail.Stat)
}

// Rename is [os.Rename], for two names in one folder.
func Rename(path, to string) error {
	if jail == nil {
		return os.Rename(path, to)
	}
	_, err := inside(jail, path, func(name string) (struct{}, error) {
		return struct{}{}, jail.Rename(name, filepath.Join(filepath.Dir(name), filepath.Base(to)))
	})
	return err
}

// Nameless returns a temporary file that goes when it is closed.
func Nameless() (*File, error) {
	name, open := "caisson-"+rand.Text(), os.OpenFile
	if jail != nil {
		open = jail.OpenRegular
	} else {
		name = filepath.Join(os.TempDir(), name)
	}
	file, err := open(name, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	if err := Remove(name); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &File{file}, nil
}

// Same reports whether two paths lead to one file or folder.
func Same(a, b string) bool {
	first, errA := Stat(a)
	second, errB := Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}
