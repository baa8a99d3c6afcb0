package conformance

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/host"
	"github.com/caisson-dts/caisson/sdk"
	"github.com/caisson-dts/caisson/sdk/abi"
)

// kit is one run of the cases.
type kit struct {
	*Subject
	subject, partner *party
	log              recentLog
	// file is the temporary one that stands in for a URL.
	file string
	// prefix starts the name of each table, so that runs can share a database.
	prefix string
	names  int
	made   []sdk.TableName
	stuck  int
}

// party is the subject or its partner.
type party struct {
	*host.Probe
	url      string
	settings map[string]json.RawMessage
}

func (p *party) has(roles ...sdk.Role) bool {
	return p != nil && !slices.ContainsFunc(roles, func(role sdk.Role) bool { return !slices.Contains(p.Info.Roles, role) })
}

func (p *party) connects() bool {
	helpers := []sdk.Role{sdk.RoleTransform, sdk.RoleCheckStructure, sdk.RoleCheckRows, sdk.RoleSpellRows}
	return slices.ContainsFunc(knownRoles, func(role sdk.Role) bool { return p.has(role) && !slices.Contains(helpers, role) })
}

func (k *kit) info() sdk.Info { return k.subject.Info }

func (k *kit) load(ctx context.Context) error {
	h := host.Host{Stdout: io.MultiWriter(&k.log, cmp.Or(k.Log, io.Discard)), CacheDir: k.CacheDir, Plugins: k.Bundled}
	if k.Native.Open != nil {
		h.Plugins = append([]host.Plugin{{Native: k.Native}}, k.Bundled...)
	} else if k.Path == "" {
		h.Plugins = nil
	}
	probe, err := h.Probe(ctx, k.Path, k.FullSpeed)
	if err != nil {
		return err
	}
	k.subject = &party{Probe: probe, url: k.URL, settings: k.Settings}
	if err := k.findEndpoint(); err != nil || k.Partner.Path == "" {
		return err
	}
	if probe, err = h.Probe(ctx, k.Partner.Path, k.FullSpeed); err != nil {
		return fmt.Errorf("the partner: %w", err)
	}
	k.partner = &party{Probe: probe, url: cmp.Or(k.Partner.URL, k.subject.url), settings: k.Partner.Settings}
	return nil
}

func (k *kit) findEndpoint() error {
	switch info := k.info(); {
	case k.URL != "" || !k.subject.connects():
		return nil
	case info.Wants.Network:
		return sdk.Errorf(sdk.CodeConfig, `plugin %s needs a server; give it one that you can spare, as url = "..." in a --config file`, info.Name)
	}
	dir, err := os.MkdirTemp("", "caisson-kit-")
	if err != nil {
		return err
	}
	k.file = filepath.Join(dir, "data")
	k.subject.url = "file:" + (&url.URL{Path: k.file}).EscapedPath()
	return k.emptyFile()
}

// emptyFile spares each case the data of those before it.
func (k *kit) emptyFile() error {
	dir := filepath.Dir(k.file)
	return cmp.Or(os.RemoveAll(dir), os.Mkdir(dir, 0o700), os.WriteFile(k.file, nil, 0o600))
}

// prepare tells a wrong URL or setting once, and not in every case.
func (k *kit) prepare(ctx context.Context) error {
	k.prefix = "caisson_kit_" + strings.ToLower(rand.Text()[:6])
	return k.chore(ctx, "start", func(t *trial) {
		if _, err := t.tryOpen(k.subject, t.config(k.subject), nil); err != nil {
			t.giveUp(err)
		}
		for _, statement := range k.Setup {
			t.shared(t.able("run its setup", "ddl", []sdk.Role{sdk.RoleDDL})).apply(statement)
		}
		k.Schema = t.chooseSchema()
		t.checkTablesAreSeen()
	})
}

func (t *trial) listing(p *party) sdk.Listing { return call[sdk.Listing](t.shared(p), abi.OpList, nil) }

func (t *trial) chooseSchema() string {
	for _, p := range []*party{t.subject, t.partner} {
		if !p.has(sdk.RoleList) {
			continue
		}
		schemas, database := t.listing(p).Schemas, ""
		if t.Schema != "" && len(schemas) > 0 && !slices.Contains(schemas, t.Schema) {
			t.giveUp(sdk.Errorf(sdk.CodeConfig, "there is no schema %q; create it, or set schema to one of %.200q", t.Schema, schemas))
		}
		if u, err := url.Parse(p.url); err == nil {
			database = strings.TrimPrefix(u.Path, "/")
		}
		for _, name := range []string{t.Schema, database, "public"} {
			if slices.Contains(schemas, name) {
				return name
			}
		}
	}
	return cmp.Or(t.Schema, "main")
}

// checkTablesAreSeen keeps a slip in the configuration from passing for the plugin's fault.
func (t *trial) checkTablesAreSeen() {
	if !t.subject.has(sdk.RoleList) {
		return
	}
	seen := func(name sdk.TableName) bool {
		return slices.ContainsFunc(t.listing(t.subject).Relations, func(r sdk.Relation) bool { return r.Table == name })
	}
	for _, s := range t.Samples {
		if !seen(s.Table) {
			t.giveUp(sdk.Errorf(sdk.CodeConfig, "the plugin does not list the sample %s; correct its name, or make it in setup", s.Table))
		}
	}
	if t.partner != nil && !t.info().Schemaless && !seen(t.create(items).name) {
		t.giveUp(sdk.Errorf(sdk.CodeConfig, "the plugin does not list a table that the partner made; give both the URL of one database"))
	}
}

// chore does work that is no case.
func (k *kit) chore(ctx context.Context, what string, work func(*trial)) error {
	end := k.attempt(ctx, work)
	if end.status == Pass || end.fatal != nil {
		return end.fatal
	}
	return fmt.Errorf("%s the kit: %s", what, end.reason)
}

func (k *kit) close(ctx context.Context) (err error) {
	if k.file != "" {
		err = os.RemoveAll(filepath.Dir(k.file))
	} else if len(k.made) > 0 {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), caseTime)
		defer cancel()
		err = k.chore(ctx, "drop the tables "+k.prefix+"_* of", func(t *trial) { t.drop(k.made...) })
	}
	for _, p := range []*party{k.subject, k.partner} {
		if p != nil {
			p.Close()
		}
	}
	return err
}
