package sandbox

import (
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// cacheEntries bounds the cache, as each build of a Go plugin compiles to tens of megabytes.
const cacheEntries = 32

// openCacheEntry returns the folder for a module's compiled code, or "" if there can be none.
// Its name only sorts modules apart: wazero finds code within it by the module's SHA-256, so a
// changed file never meets stale code.
func openCacheEntry(dir string, wasm []byte, interruptible bool) (entry string, warm bool) {
	if dir == "" {
		return "", false
	}
	root := filepath.Join(dir, "compiled")
	entry = filepath.Join(root, fmt.Sprintf("%d-%08x", len(wasm), crc32.ChecksumIEEE(wasm)))
	if interruptible {
		entry += "-interruptible"
	}
	if files, _ := filepath.Glob(filepath.Join(entry, "*", "*")); len(files) > 0 {
		_ = os.Chtimes(entry, time.Now(), time.Now()) // a read-only cache still serves
		return entry, true
	}
	if os.MkdirAll(entry, 0o700) != nil {
		return "", false
	}
	pruneCache(root)
	return entry, false
}

func dropCacheEntry(entry string) { _ = os.RemoveAll(entry) }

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
		dropCacheEntry(filepath.Join(root, info.Name()))
	}
}
