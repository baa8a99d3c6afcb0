// Package plugin finds plugins, grants them what a task allows, and calls them. It hides whether
// one runs as WASM or in-process: both take the same bytes.
package plugin

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/minio/highwayhash"
	"golang.org/x/time/rate"

	"github.com/caisson-dts/caisson/host/internal/folder"
	"github.com/caisson-dts/caisson/host/internal/network"
	"github.com/caisson-dts/caisson/host/internal/policy"
	"github.com/caisson-dts/caisson/host/internal/sandbox"
	"github.com/caisson-dts/caisson/host/internal/task"
	"github.com/caisson-dts/caisson/host/internal/watch"
	"github.com/caisson-dts/caisson/sdk"
	"github.com/caisson-dts/caisson/sdk/abi"
)

// Bundled is a plugin that comes with the program.
type Bundled struct {
	// Native is the plugin's source, linked in. Its name is the plugin's.
	Native sdk.Plugin
	// WASM returns its built module. If it is nil, Native runs in-process, with no sandbox.
	WASM func() ([]byte, error)
}

// Loader loads the plugins of one task, each once.
type Loader struct {
	Bundled  []Bundled
	Sections map[string]task.Plugin
	// Lenient makes an unknown setting a warning, as it is in INI.
	Lenient       bool
	Limits        task.Limits
	CacheDir      string
	Interruptible bool
	Board         *watch.Board
	Log           *slog.Logger
	// OnSecret, if set, is called whenever a plugin's words hold a secret, which is then masked.
	OnSecret func()
	// Policy is nil for a task that is trusted.
	Policy *policy.Policy

	mu        sync.Mutex
	loaded    map[string]func() (*Plugin, error)
	rules     *network.Rules
	lines     *rate.Limiter
	instances atomic.Int64
	// sealed keeps the cache as it is.
	sealed bool
}

// Plugin is a loaded plugin.
type Plugin struct {
	// Name is the one that the task uses.
	Name   string
	Info   sdk.Info
	loader *Loader
	native sdk.Plugin
	module *sandbox.Module
	// digest is the SHA-256 of a module that the task names by its path.
	digest string

	mu sync.Mutex
	// spare is the instance that described the plugin, kept to save starting another.
	spare *Instance
}

// Load returns the plugin that the task calls name, and checks that it has the roles.
func (l *Loader) Load(ctx context.Context, name string, roles ...sdk.Role) (*Plugin, error) {
	p, err := l.loading(ctx, name)()
	if err != nil {
		return nil, err
	}
	for _, role := range roles {
		if !p.Has(role) {
			return nil, sdk.Errorf(sdk.CodeConfig, "plugin %s cannot do this job: it lacks the role %q (it has %q)", p.Name, role, p.Info.Roles)
		}
	}
	return p, nil
}

// Preload starts loading plugins side by side. Load then reports what went wrong.
func (l *Loader) Preload(ctx context.Context, names ...string) {
	for _, name := range names {
		load := l.loading(ctx, name)
		go func() { _, _ = load() }()
	}
}

func (l *Loader) loading(ctx context.Context, name string) func() (*Plugin, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if name = strings.ToLower(name); l.loaded == nil {
		l.loaded = map[string]func() (*Plugin, error){}
		l.shared()
	}
	if l.loaded[name] == nil {
		l.loaded[name] = sync.OnceValues(func() (*Plugin, error) {
			p := &Plugin{Name: name, loader: l}
			if err := p.load(ctx); err != nil {
				p.close()
				return nil, err
			}
			return p, nil
		})
	}
	return l.loaded[name]
}

// Close frees every plugin. Their instances must have been closed.
func (l *Loader) Close() {
	for _, load := range l.loaded {
		if p, err := load(); err == nil {
			p.close()
		}
	}
}

// Has reports whether the plugin declares a role.
func (p *Plugin) Has(role sdk.Role) bool { return slices.Contains(p.Info.Roles, role) }

func (p *Plugin) load(ctx context.Context) error {
	l, label := p.loader, "plugin "+p.Name
	wasm, err := p.find()
	if err == nil {
		err = p.permit(wasm)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", label, err)
	}
	if path := l.Sections[p.Name].Path; path != "" {
		label += " (" + path + ")"
	}
	if p.native.Open == nil {
		opts := sandbox.Options{CacheDir: l.CacheDir, ReadOnlyCache: l.sealed, Interruptible: l.Interruptible, MaxMemory: l.Limits.InstanceMemory}
		// The slot gives the supervisor a name for what the task is busy with.
		slot, _ := l.Board.Claim(label)
		p.module, err = sandbox.Compile(ctx, wasm, p.cacheName(wasm), opts, func() {
			if message := "compiling plugin " + p.Name; l.sealed {
				l.Log.Info(message)
			} else {
				l.Log.Info(message + "; later runs find it in the cache")
			}
		})
		slot.Release()
		if err != nil {
			return fmt.Errorf("%s: %w", label, err)
		}
	}
	if p.spare, err = p.start(ctx, nil, label); err != nil {
		return err
	}
	p.Info, err = call[sdk.Info](ctx, p.spare, abi.OpDescribe, nil)
	return err
}

// cacheName spares a bundled module SHA-256, which takes longer than loading it: nobody chooses its bytes.
func (p *Plugin) cacheName(wasm []byte) string {
	if p.digest != "" {
		return p.digest
	}
	return fmt.Sprintf("%s-%x", p.Name, highwayhash.Sum128(wasm, make([]byte, highwayhash.Size)))
}

// find returns the plugin's module, or else sets p.native.
func (p *Plugin) find() ([]byte, error) {
	l := p.loader
	if section := l.Sections[p.Name]; section.Path != "" {
		return p.readModule(section, l.Limits.PluginFile)
	}
	known := slices.Collect(maps.Keys(l.Sections))
	for _, b := range l.Bundled {
		switch {
		case b.Native.Info.Name != p.Name:
			known = append(known, b.Native.Info.Name)
		case b.WASM != nil:
			return b.WASM()
		default:
			p.native = b.Native
			return nil, nil
		}
	}
	slices.Sort(known)
	known = slices.DeleteFunc(slices.Compact(known), func(name string) bool { return name == p.Name })
	return nil, sdk.Errorf(sdk.CodeConfig, "there is no such plugin; use one of %s, or give its .wasm file as [plugins.%s] path", strings.Join(known, ", "), p.Name)
}

func (p *Plugin) readModule(section task.Plugin, limit int64) ([]byte, error) {
	file, err := folder.Open(section.Path)
	if err != nil {
		return nil, sdk.Errorf(sdk.CodeConfig, "%v; check its path", err)
	}
	defer file.Close()
	tooLarge := sdk.Errorf(sdk.CodeLimit, "%s is over %d MiB; raise [limits] plugin_file_mb", section.Path, limit>>20)
	if info, err := file.Stat(); err == nil && info.Size() > limit {
		return nil, tooLarge
	}
	wasm, err := io.ReadAll(io.LimitReader(file, limit+1))
	if err != nil {
		return nil, sdk.Errorf(sdk.CodeConfig, "%v; check its path", err)
	}
	if int64(len(wasm)) > limit {
		return nil, tooLarge
	}
	if p.digest = fmt.Sprintf("%x", sha256.Sum256(wasm)); section.SHA256 != "" && p.digest != section.SHA256 {
		return nil, sdk.Errorf(sdk.CodePermission, "%s has the SHA-256 %s, not the task's %s; get the right file, or update sha256", section.Path, p.digest, section.SHA256)
	}
	return wasm, nil
}

func (p *Plugin) close() {
	if p.spare != nil {
		p.spare.Free()
	}
	if p.module != nil {
		p.module.Close()
	}
}
