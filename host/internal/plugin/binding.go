package plugin

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"github.com/caisson-dts/caisson/host/internal/folder"
	"github.com/caisson-dts/caisson/host/internal/network"
	"github.com/caisson-dts/caisson/host/internal/sandbox"
	"github.com/caisson-dts/caisson/host/internal/task"
	"github.com/caisson-dts/caisson/host/internal/watch"
	"github.com/caisson-dts/caisson/sdk"
	"github.com/caisson-dts/caisson/sdk/abi"
)

// Use is what a plugin is wanted for.
type Use struct {
	// Label starts every message about the plugin, such as "source postgres://app@db/shop".
	Label string
	// Endpoint is nil for a transform or a checker, which is then granted nothing.
	Endpoint *task.Endpoint
	Writable bool
	// Settings are added to those of the plugin's section.
	Settings map[string]json.RawMessage
	// Tap, if set, makes each connection that the plugin asks for, as a rule by calling dial.
	Tap Tap
	// Mark, if it has an Origin, starts every transaction that is written.
	Mark sdk.Mark
}

// Tap stands between a plugin and its connections.
type Tap func(dial func() (sdk.Conn, error)) (sdk.Conn, error)

// Binding is a plugin with its settings and grants. It opens any number of like instances.
type Binding struct {
	*Plugin
	label   string
	config  sdk.Config
	secrets []string
	connect network.Patience
	grant   *network.Grant
	files   *sandbox.Files
	lock    *folder.File
	tap     Tap
	mark    sdk.Mark
}

// Bind checks the plugin's settings, and grants what it wants of the endpoint.
func (p *Plugin) Bind(ctx context.Context, use Use) (*Binding, error) {
	b := &Binding{Plugin: p, label: use.Label, tap: use.Tap, mark: use.Mark, config: sdk.Config{MaxRowBytes: int(p.loader.Limits.Row)}}
	if p.digest != "" && use.Endpoint != nil && use.Label != "plugin "+p.Name { // a URL need not say which plugin reads it
		b.label = fmt.Sprintf("%.150s (plugin %s)", use.Label, p.Name)
	}
	var err error
	if b.config.Settings, b.secrets, err = p.settings(use.Settings); err != nil {
		return nil, err
	}
	if use.Endpoint != nil {
		if err := b.grantEndpoint(ctx, *use.Endpoint, use.Writable); err != nil {
			return nil, fmt.Errorf("%s: %w", b.label, err)
		}
	}
	b.secrets = spellings(b.secrets)
	return b, nil
}

// spellings adds the forms that secrets take when a plugin quotes them, or prints its configuration.
func spellings(secrets []string) []string {
	var all []string
	for _, secret := range secrets {
		if len(secret) >= minSecret {
			inJSON, _ := json.Marshal(secret) // a string always encodes
			quoted := strconv.Quote(secret)
			all = append(all, string(inJSON[1:len(inJSON)-1]), quoted[1:len(quoted)-1], secret)
		}
	}
	// The longest first, or masking one that is part of another would leave the rest of that.
	slices.SortStableFunc(all, func(a, b string) int { return len(b) - len(a) })
	return all
}

func (b *Binding) grantEndpoint(ctx context.Context, e task.Endpoint, writable bool) (err error) {
	to := &sdk.Endpoint{
		Writable: writable, Scheme: e.Scheme, Host: e.Host, Port: e.Port, User: e.User,
		Password: e.Password.Reveal(), Database: e.Database, Params: e.Params, AppName: e.AppName,
	}
	b.config.Endpoint, b.secrets = to, append(b.secrets, to.Password)
	b.connect = network.Patience{Time: e.ConnectTimeout, Setting: "connection_timeout_secs"}
	wants := b.Info.Wants
	switch {
	case wants.Network && e.Host != "":
		if to.Port == 0 {
			to.Port = wants.DefaultPort
		}
		if b.grant, err = network.NewGrant(b.loader.rules, e, to.Port); err != nil {
			return err
		}
		to.TLS = b.grant.Use()
	case wants.File && e.Path != "":
		if to.Path, b.lock, err = lockFile(ctx, e, wants.FileSuffixes, writable); err != nil {
			return err
		}
		if b.module != nil {
			b.files = &sandbox.Files{Path: to.Path, Suffixes: wants.FileSuffixes, Writable: writable}
			b.files.Denied = func(name string) { b.loader.Board.Note(watch.Denial, "file "+name+", beside "+e.Path) }
			to.Path = b.files.GuestPath()
		}
	case wants.Network:
		return sdk.Errorf(sdk.CodeConfig, "plugin %s needs a url with a host, such as %[1]s://user@host/database", b.Name)
	case wants.File:
		return sdk.Errorf(sdk.CodeConfig, "plugin %s needs a url with a file, such as %[1]s:shop.db", b.Name)
	}
	return nil
}

// Exclusive reports whether only one instance may be open at a time.
func (b *Binding) Exclusive() bool { return b.lock != nil }

// Open starts an instance. A connector connects.
func (b *Binding) Open(ctx context.Context) (*Instance, error) {
	in := b.takeSpare()
	if in == nil {
		var err error
		if in, err = b.start(ctx, b.files, b.label); err != nil {
			return nil, err
		}
	}
	err := in.assign(b.label, b.grant)
	if err == nil {
		in.secrets, in.connect, in.tap, in.mark = b.secrets, b.connect, b.tap, b.mark
		err = in.tell(ctx, abi.OpOpen, b.config)
	}
	if err != nil {
		in.Free()
		return nil, err
	}
	return in, nil
}

func (b *Binding) takeSpare() *Instance {
	b.mu.Lock()
	defer b.mu.Unlock()
	in := b.spare
	b.spare = nil
	if in != nil && b.files != nil { // files are mounted when an instance starts
		in.Free()
		return nil
	}
	return in
}

// Close gives up the file lock, if there is one. Every instance must have been closed.
func (b *Binding) Close() {
	if b.lock != nil {
		_ = b.lock.Close()
	}
}
