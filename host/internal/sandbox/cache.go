package sandbox

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"time"

	"github.com/gofrs/flock"
)

// cacheEntries bounds the cache, as each build of a Go plugin compiles to tens of megabytes.
const cacheEntries = 32

// cacheEntry is the folder for one module: its [outline], and in wazero's own cache the machine
// code of the whole, filed as that of the outline. The outline's name has the size of that file.
type cacheEntry struct {
	// dir is empty if there is no cache.
	dir  string
	opts Options
}

func newCacheEntry(digest string, opts Options) cacheEntry {
	if opts.Interruptible {
		digest += "-interruptible"
	}
	// Programs with different versions of wazero would replace each other's entry.
	if info, ok := debug.ReadBuildInfo(); ok {
		if at := slices.IndexFunc(info.Deps, func(m *debug.Module) bool { return m.Path == "github.com/tetratelabs/wazero" }); at >= 0 {
			digest += "-" + info.Deps[at].Version
		}
	}
	if opts.CacheDir == "" {
		return cacheEntry{}
	}
	return cacheEntry{filepath.Join(opts.CacheDir, "compiled", digest), opts}
}

// codeIn returns wazero's one file in its cache folder, and the path for the outline beside it.
func codeIn(dir string) (code, outline string, ok bool) {
	files, _ := fs.Glob(os.DirFS(dir), "*/*")
	if len(files) != 1 {
		return "", "", false
	}
	code = filepath.Join(dir, files[0])
	info, err := os.Stat(code)
	if err != nil {
		return "", "", false
	}
	return code, filepath.Join(dir, fmt.Sprintf("outline-%d.wasm", info.Size())), true
}

// load returns nil if the entry is absent or unfit.
func (e cacheEntry) load(ctx context.Context) *Module {
	_, path, ok := codeIn(e.dir)
	outlined, err := os.ReadFile(path)
	if e.dir == "" || !ok || err != nil {
		return nil
	}
	m, err := compile(ctx, outlined, e.opts, e.dir)
	if err != nil {
		return nil
	}
	// Another version of wazero, or another processor, has just compiled the empty bodies.
	if _, after, _ := codeIn(e.dir); after != path {
		m.Close()
		return nil
	}
	if !e.opts.ReadOnlyCache {
		_ = os.Chtimes(e.dir, time.Now(), time.Now()) // a cache that refuses still serves
	}
	return m
}

// store compiles the module into the entry, and loads it. It returns nil if either fails.
func (e cacheEntry) store(ctx context.Context, wasm []byte) *Module {
	root := filepath.Dir(e.dir)
	if e.dir == "" || e.opts.ReadOnlyCache || os.MkdirAll(root, 0o700) != nil {
		return nil
	}
	defer e.awaitTurn(ctx)()
	if m := e.load(ctx); m != nil {
		return m
	}
	work, err := os.MkdirTemp(root, "new-")
	if err != nil {
		return nil
	}
	defer func() { _ = os.RemoveAll(work) }()
	build := func(name string, wasm []byte) (code string) {
		if m, err := compile(ctx, wasm, e.opts, filepath.Join(work, name)); err == nil {
			m.Close()
			code, _, _ = codeIn(filepath.Join(work, name))
		}
		return code
	}
	whole := build("whole", wasm)
	outlined, err := outline(wasm)
	if whole == "" || err != nil || os.Rename(whole, build("entry", outlined)) != nil {
		return nil
	}
	entry := filepath.Join(work, "entry")
	if _, path, ok := codeIn(entry); !ok || os.WriteFile(path, outlined, 0o600) != nil {
		return nil
	}
	if m := e.load(ctx); m != nil { // another process was quicker
		return m
	}
	_ = os.RemoveAll(e.dir)
	_ = os.Rename(entry, e.dir) // load tells
	pruneCache(root)
	return e.load(ctx)
}

// awaitTurn lets one of the processes that start together, as shards do, compile for all. It only
// saves work, so it gives up rather than fail.
func (e cacheEntry) awaitTurn(ctx context.Context) (done func()) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	lock := flock.New(e.dir + ".lock")
	if locked, _ := lock.TryLockContext(ctx, 50*time.Millisecond); !locked {
		return func() {}
	}
	return func() {
		_ = os.Remove(lock.Path())
		_ = lock.Close()
	}
}

// pruneCache drops the entries that were used longest ago.
func pruneCache(root string) {
	entries, _ := os.ReadDir(root)
	var infos []os.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			infos = append(infos, info)
		}
	}
	slices.SortFunc(infos, func(a, b os.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, info := range infos[min(cacheEntries, len(infos)):] {
		_ = os.RemoveAll(filepath.Join(root, info.Name()))
	}
}
