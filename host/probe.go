package host

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"path/filepath"
	"strings"

	"github.com/caisson-dts/caisson/host/internal/logging"
	"github.com/caisson-dts/caisson/host/internal/plugin"
	"github.com/caisson-dts/caisson/host/internal/task"
	"github.com/caisson-dts/caisson/host/internal/watch"
	"github.com/caisson-dts/caisson/sdk"
	"github.com/caisson-dts/caisson/sdk/abi"
)

// Probe is one plugin, loaded outside any task, to be called in the ABI's own terms. It has the
// sandbox, grants and default limits of a task that is not supervised. Neither it nor its
// instances are safe for concurrent use.
type Probe struct {
	// Info is the plugin's description of itself.
	Info sdk.Info
	// Leaks counts the times that a secret was masked in the plugin's errors, log or output.
	Leaks int

	loader *plugin.Loader
	plugin *plugin.Plugin
}

// Probe loads the .wasm file at path. A path with no dot or slash is the name of one of h.Plugins,
// and an empty one stands for the first.
// Whatever the plugin logs, at any level, goes to h.Stdout.
//
// With fullSpeed it runs as in a supervised task, many times faster; but unless this process is itself
// supervised, a guest in an endless loop then freezes it.
func (h *Host) Probe(ctx context.Context, path string, fullSpeed bool) (*Probe, error) {
	p := &Probe{loader: &plugin.Loader{
		Bundled: h.bundled(h.InProcess), Limits: task.DefaultLimits(), Interruptible: !fullSpeed, Board: watch.Watched(ctx),
		CacheDir: cmp.Or(h.CacheDir, defaultCacheDir()), Log: logging.New(cmp.Or(h.Stdout, io.Discard), "debug"),
	}}
	p.loader.OnSecret = func() { p.Leaks++ }
	var name string
	switch {
	case path != "" && len(h.Plugins) > 0 && !strings.ContainsAny(path, "./"):
		name = task.PluginOf(path)
	case path != "":
		name = strings.ToLower(strings.TrimSuffix(filepath.Base(path), ".wasm"))
		p.loader.Sections = map[string]task.Plugin{name: {Path: path}}
	case len(h.Plugins) > 0:
		name = h.Plugins[0].Native.Info.Name
	default:
		return nil, sdk.Errorf(sdk.CodeConfig, "there is no plugin to load; give the path of a .wasm file")
	}
	ctx, stop := p.limit(ctx)
	defer stop()
	var err error
	if p.plugin, err = p.loader.Load(ctx, name); err != nil {
		return nil, classify(err)
	}
	p.Info = p.plugin.Info
	return p, nil
}

func (p *Probe) limit(ctx context.Context) (context.Context, func()) {
	return watch.Enforce(ctx, p.loader.Board, p.loader.Limits.CallTimeout)
}

// Close frees the plugin. Its instances must have been closed.
func (p *Probe) Close() { p.loader.Close() }

// ProbeConfig is what a task would say about a plugin.
type ProbeConfig struct {
	// URL is a connector's endpoint. Without one, nothing is granted.
	URL      string
	Writable bool
	// Password overrides that of the URL.
	Password string
	Settings map[string]json.RawMessage
	// Tap, if set, makes each connection that the plugin asks for, as a rule by calling dial.
	Tap func(dial func() (sdk.Conn, error)) (sdk.Conn, error)
}

// ProbeInstance is an open instance of a probed plugin.
type ProbeInstance struct {
	probe    *Probe
	binding  *plugin.Binding
	instance *plugin.Instance
}

// Open starts an instance and makes its open call. A plugin that wants a file can have only one
// instance open on it.
func (p *Probe) Open(ctx context.Context, cfg ProbeConfig) (*ProbeInstance, error) {
	use := plugin.Use{Label: "plugin " + p.Info.Name, Writable: cfg.Writable, Settings: cfg.Settings, Tap: cfg.Tap}
	if cfg.URL != "" {
		endpoint, err := task.ParseURL(cfg.URL)
		if err != nil {
			return nil, sdk.Errorf(sdk.CodeConfig, "%v", err)
		}
		if use.Endpoint = &endpoint; cfg.Password != "" {
			endpoint.Password = task.NewSecret(cfg.Password)
		}
	}
	ctx, stop := p.limit(ctx)
	defer stop()
	binding, err := p.plugin.Bind(ctx, use)
	if err != nil {
		return nil, classify(err)
	}
	instance, err := binding.Open(ctx)
	if err != nil {
		binding.Close()
		return nil, classify(err)
	}
	return &ProbeInstance{probe: p, binding: binding, instance: instance}, nil
}

// Call makes one call. The reply is unchecked, and valid until the next call or Close.
func (in *ProbeInstance) Call(ctx context.Context, op abi.Op, req abi.Message) (abi.Message, error) {
	ctx, stop := in.probe.limit(ctx)
	defer stop()
	reply, err := in.instance.Call(ctx, op, req)
	return reply, classify(err)
}

// Memory returns the size of the instance's memory, or for a native plugin of this process's live heap.
func (in *ProbeInstance) Memory() int64 { return in.instance.Memory() }

// Kill frees the instance and cuts its connections, as the end of its process would. Call it or
// Close, once.
func (in *ProbeInstance) Kill() {
	in.instance.Free()
	in.binding.Close()
}

// Close makes the close call and frees the instance.
func (in *ProbeInstance) Close() error {
	defer in.binding.Close()
	return in.instance.Close()
}
