package sandbox

import (
	"io/fs"
	"path"
	"path/filepath"
	"slices"

	"github.com/tetratelabs/wazero"
	wasi "github.com/tetratelabs/wazero/experimental/sys"
	"github.com/tetratelabs/wazero/experimental/sysfs"
	"github.com/tetratelabs/wazero/sys"
)

const (
	guestDir = "/data"
	// maxOpenFiles keeps an instance from using up the descriptors of its task.
	maxOpenFiles = 64
)

// Files grants one file, and those beside it whose names add one of Suffixes.
type Files struct {
	Path     string
	Suffixes []string
	// Writable allows changes to the file itself. Those beside it are always writable, as
	// reading a database may take a journal.
	Writable bool
	// Denied is told each name that the guest was refused.
	Denied func(name string)
	// Waiting is called as the guest starts to wait for the disk, and done when that is over.
	Waiting func() (done func())
}

// GuestPath is where the guest finds the file.
func (f *Files) GuestPath() string { return path.Join(guestDir, filepath.Base(f.Path)) }

func (f *Files) config() wazero.FSConfig {
	view := &fileView{dir: sysfs.DirFS(filepath.Dir(f.Path)), main: filepath.Base(f.Path), writable: f.Writable, denied: f.Denied, waiting: f.Waiting}
	for _, suffix := range f.Suffixes {
		view.beside = append(view.beside, view.main+suffix)
	}
	cfg, _ := wazero.NewFSConfig().(sysfs.FSConfig)
	return cfg.WithSysFSMount(view, guestDir)
}

// fileView is a folder in which only the granted names exist, and which cannot be listed.
type fileView struct {
	wasi.UnimplementedFS
	dir      wasi.FS
	main     string
	beside   []string
	writable bool
	denied   func(name string)
	waiting  func() (done func())
	open     int
}

func (v *fileView) OpenFile(name string, flag wasi.Oflag, _ fs.FileMode) (wasi.File, wasi.Errno) {
	const changes = wasi.O_RDWR | wasi.O_WRONLY | wasi.O_CREAT | wasi.O_TRUNC | wasi.O_APPEND
	switch {
	case v.open >= maxOpenFiles:
		return nil, wasi.EAGAIN
	case name == ".":
		// A database opens its folder to sync it.
		dir, errno := v.dir.OpenFile(name, wasi.O_RDONLY|wasi.O_DIRECTORY, 0)
		if errno != 0 {
			return nil, errno
		}
		return unlisted{v.lend(dir)}, 0
	case !v.granted(name), name == v.main && !v.writable && flag&changes != 0:
		v.denied(name)
		return nil, wasi.EACCES
	}
	if info, errno := v.dir.Lstat(name); errno == 0 && !info.Mode.IsRegular() {
		v.denied(name)
		return nil, wasi.EACCES
	}
	file, errno := v.dir.OpenFile(name, flag|wasi.O_NOFOLLOW, 0o600)
	if errno != 0 {
		return nil, errno
	}
	return v.lend(file), 0
}

func (v *fileView) lend(file wasi.File) wasi.File {
	v.open++
	return &lent{File: file, view: v, waiting: v.waiting}
}

func (v *fileView) granted(name string) bool {
	return name == v.main || slices.Contains(v.beside, name)
}

func (v *fileView) Stat(name string) (sys.Stat_t, wasi.Errno) { return v.Lstat(name) }

func (v *fileView) Lstat(name string) (sys.Stat_t, wasi.Errno) {
	if name != "." && !v.granted(name) {
		return sys.Stat_t{}, wasi.ENOENT
	}
	return v.dir.Lstat(name)
}

// Unlink spares the main file: the host's lock would not pass to a new one.
func (v *fileView) Unlink(name string) wasi.Errno {
	if !slices.Contains(v.beside, name) {
		return wasi.EACCES
	}
	return v.dir.Unlink(name)
}

type unlisted struct{ wasi.File }

func (unlisted) Readdir(int) ([]wasi.Dirent, wasi.Errno) { return nil, wasi.EACCES }
func (unlisted) Utimens(_, _ int64) wasi.Errno           { return wasi.EACCES }
