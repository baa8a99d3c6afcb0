// Package sandbox runs WASM plugins on wazero. Whatever comes out of a guest is untrusted.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"

	"github.com/caisson-dts/caisson/sdk/abi"
)

// Options say how modules are compiled and run.
type Options struct {
	// CacheDir keeps compiled code between runs. If it is empty or unusable, nothing is kept.
	CacheDir string
	// ReadOnlyCache leaves that folder as it is.
	ReadOnlyCache bool
	// Interruptible makes a call stop when its context is done, at several times the cost.
	// Without it, only killing the process stops a guest that never calls the host.
	Interruptible bool
	// MaxMemory bounds each instance, in bytes.
	MaxMemory int64
}

// Module is a compiled plugin.
type Module struct {
	runtime  wazero.Runtime
	cache    wazero.CompilationCache
	compiled wazero.CompiledModule
	opts     Options
}

// Compile checks and compiles a plugin, running none of its code. digest names it in the cache, so
// no other module may have the same. It calls onCold first if the cache does not have it.
func Compile(ctx context.Context, wasm []byte, digest string, opts Options, onCold func()) (*Module, error) {
	if !strings.HasPrefix(string(wasm[:min(4, len(wasm))]), "\x00asm") {
		return nil, errors.New("it is not a WASM module; build it with GOOS=wasip1 GOARCH=wasm go build -buildmode=c-shared")
	}
	entry := newCacheEntry(digest, opts)
	m := entry.load(ctx)
	if m == nil {
		onCold()
		m = entry.store(ctx, wasm)
	}
	if m == nil { // the cache may be unusable, which is not the plugin's fault
		var err error
		if m, err = compile(ctx, wasm, opts, ""); err != nil {
			return nil, fmt.Errorf("it is not a valid WASM module: %w", err)
		}
	}
	if err := m.check(); err != nil {
		m.Close()
		return nil, err
	}
	return m, nil
}

func compile(ctx context.Context, wasm []byte, opts Options, cacheDir string) (_ *Module, err error) {
	m := &Module{opts: opts}
	cfg := wazero.NewRuntimeConfig().WithCloseOnContextDone(opts.Interruptible).WithDebugInfoEnabled(false)
	if cacheDir != "" {
		if m.cache, err = wazero.NewCompilationCacheWithDir(cacheDir); err != nil {
			return nil, err
		}
		cfg = cfg.WithCompilationCache(m.cache)
	}
	m.runtime = wazero.NewRuntimeWithConfig(ctx, cfg)
	if _, err = wasi_snapshot_preview1.Instantiate(ctx, m.runtime); err == nil {
		err = instantiateImports(ctx, m.runtime)
	}
	if err == nil {
		m.compiled, err = m.runtime.CompileModule(experimental.WithCompilationWorkers(ctx, runtime.GOMAXPROCS(0)), wasm)
	}
	if err != nil {
		m.Close()
		return nil, err
	}
	return m, nil
}

func (m *Module) check() error {
	exports := m.compiled.ExportedFunctions()
	if exports[abi.MarkerPrefix+strconv.Itoa(abi.Major)] == nil {
		for _, name := range slices.Sorted(maps.Keys(exports)) {
			if version, ok := strings.CutPrefix(name, abi.MarkerPrefix); ok {
				return fmt.Errorf("it was built for ABI version %.20s, and this host has version %d; use a build of the plugin for version %[2]d", version, abi.Major)
			}
		}
		return fmt.Errorf("it is not a Caisson plugin: it does not export %s%d", abi.MarkerPrefix, abi.Major)
	}
	for name, params := range map[string]int{abi.ExportBuffer: 1, abi.ExportCall: 3} {
		f := exports[name]
		if f == nil || !slices.Equal(f.ParamTypes(), i32s(params)) || !slices.Equal(f.ResultTypes(), i32s(1)) {
			return fmt.Errorf("it must export the function %s, with %d i32 parameters and an i32 result", name, params)
		}
	}
	for _, f := range m.compiled.ImportedFunctions() {
		module, name, _ := f.Import()
		if offered := m.runtime.Module(module); offered == nil || offered.ExportedFunctionDefinitions()[name] == nil {
			return fmt.Errorf("it imports %.80q from %.80q, which a host of ABI %d.%d does not offer; use a newer Caisson, or a build of the plugin for this one", name, module, abi.Major, abi.Minor)
		}
	}
	if exports["_start"] != nil && exports["_initialize"] == nil {
		return errors.New("it is a WASI command, not a reactor; build a Go plugin with -buildmode=c-shared")
	}
	memory := m.compiled.ExportedMemories()["memory"]
	if memory == nil {
		return errors.New(`it does not export "memory"`)
	}
	if int64(memory.Min())*pageSize > m.opts.MaxMemory {
		return errMemory(m.opts.MaxMemory)
	}
	return nil
}

func i32s(n int) []api.ValueType { return slices.Repeat([]api.ValueType{api.ValueTypeI32}, n) }

// Close frees the compiled code. Every instance must have been closed.
func (m *Module) Close() {
	_ = m.runtime.Close(context.Background())
	if m.cache != nil {
		_ = m.cache.Close(context.Background())
	}
}
