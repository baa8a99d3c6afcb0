package plugin

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"golang.org/x/time/rate"

	"github.com/caisson-dts/caisson/host/internal/logging"
	"github.com/caisson-dts/caisson/host/internal/network"
	"github.com/caisson-dts/caisson/host/internal/watch"
	"github.com/caisson-dts/caisson/sdk"
)

// A tenant's plugins may log a burst of lines, and then so many a second.
const logBurst, logRate = 1000, 100

// shared makes what all of a task's instances draw on.
func (l *Loader) shared() {
	l.rules = &network.Rules{Policy: l.Policy, Board: l.Board, Most: l.Limits.Connections}
	if l.Policy != nil {
		l.lines = rate.NewLimiter(logRate, logBurst)
	}
}

// permit refuses a plugin that the policy does not grant. wasm is nil for one that would run in-process.
func (p *Plugin) permit(wasm []byte) error {
	l, name := p.loader, ""
	if l.Policy == nil {
		return nil
	}
	digest := p.digest
	if digest == "" {
		if name = p.Name; wasm != nil {
			digest = fmt.Sprintf("%x", sha256.Sum256(wasm))
		}
	}
	// Only a transform can be built in, as Lua is.
	if roles := p.native.Info.Roles; wasm == nil && !slices.Equal(roles, []sdk.Role{sdk.RoleTransform}) {
		l.Board.Note(watch.Denial, "in-process plugin "+p.Name)
		return sdk.Errorf(sdk.CodePermission, "it would run in-process, which the policy refuses; use a build of caisson with its WASM plugins")
	}
	if !l.Policy.Allows(digest, name) {
		what := p.Name
		if digest != "" {
			what += ", whose SHA-256 is " + digest
		}
		l.Board.Note(watch.Denial, "plugin "+what)
		return sdk.Errorf(sdk.CodePermission, "the policy does not grant the plugin %s", what)
	}
	l.Board.Note(watch.Plugin, digest+" "+p.Name)
	return nil
}

// SealCache loads those of the named plugins that are bundled, and then writes the cache no more.
func (l *Loader) SealCache(ctx context.Context, names ...string) {
	names = slices.DeleteFunc(names, func(name string) bool {
		return l.Sections[name].Path != "" || !slices.ContainsFunc(l.Bundled, func(b Bundled) bool { return b.Native.Info.Name == name })
	})
	l.Preload(ctx, names...)
	for _, name := range names {
		_, _ = l.Load(ctx, name) // the job that needs it reports a failure
	}
	l.sealed = true
}

// enlist counts an instance, until it is freed.
func (in *Instance) enlist() error {
	l := in.loader
	if in.counted = true; l.instances.Add(1) > int64(l.Limits.Instances) && l.Limits.Instances > 0 {
		return sdk.Errorf(sdk.CodeLimit, "%s: the task would have over %d plugin instances; raise [limits] instances", in.label, l.Limits.Instances)
	}
	return nil
}

// mayLog counts the lines that may not be logged.
func (in *Instance) mayLog() bool {
	if lines := in.loader.lines; lines != nil && !lines.Allow() {
		in.dropped++
		return false
	}
	return true
}

func (in *Instance) discharge() {
	if in.dropped > 0 {
		in.loader.Log.Warn(fmt.Sprintf("dropped %s that %s logged too fast", logging.Count(in.dropped, "line"), in.label))
	}
	if in.counted {
		in.loader.instances.Add(-1)
	}
	in.counted, in.dropped = false, 0
}

// tallyRead counts a batch that a connector gave.
func (in *Instance) tallyRead(rows, bytes int) {
	in.loader.Board.RowsRead.Add(int64(rows))
	in.loader.Board.BytesRead.Add(int64(bytes))
}
