// Package policy reads what an operator grants to a tenant. docs/security.md describes the file.
package policy

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/caisson-dts/caisson/host/internal/task"
)

// Policy is a valid policy. Its paths are absolute.
type Policy struct {
	File, Tenant     string
	Folder, UsageDir string
	// Plugins are digests in hex, and names of bundled plugins.
	Plugins   []string
	Endpoints []Endpoint
	Env       []string
	Ceilings  task.Ceilings
}

var (
	// Counted repeats take milliseconds to compile, which most runs need not pay.
	tenantForm   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\pL\pN_][\pL\pN_.@-]{0,63}$`) })
	digestForm   = regexp.MustCompile(`^[0-9a-f]{64}$`)
	variableForm = regexp.MustCompile(`^[A-Za-z_]\w*$`)
)

// Parse reads a policy. name is its file, from whose folder its paths start.
func Parse(name string, text []byte) (*Policy, error) {
	file, err := filepath.Abs(name)
	if err != nil {
		return nil, err
	}
	p := &Policy{File: file, Tenant: strings.TrimSuffix(filepath.Base(name), filepath.Ext(name)), Ceilings: task.DefaultCeilings()}
	if err := task.EachTOML(name, text, p.set); err != nil {
		return nil, err
	}
	if p.Folder == "" {
		return nil, fmt.Errorf(`%s: folder is missing; give the tenant one, as folder = "/srv/tenants/NAME"`, name)
	}
	if !tenantForm().MatchString(p.Tenant) {
		return nil, fmt.Errorf("%s: tenant must be up to 64 letters, digits and _.@-; set it", name)
	}
	p.Folder, p.UsageDir = p.path(p.Folder), p.path(cmp.Or(p.UsageDir, "usage"))
	if info, err := os.Stat(p.Folder); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("%s: folder: %s is not a folder; create it", name, p.Folder)
	}
	return p, cmp.Or(p.KeepOut("the policy", file), p.KeepOut("usage_dir", p.UsageDir))
}

func (p *Policy) path(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(filepath.Dir(p.File), path)
}

// KeepOut refuses something of the operator's that the tenant could write. It need not exist.
func (p *Policy) KeepOut(what, path string) error {
	folder, err := os.Stat(p.Folder)
	if err != nil {
		return err
	}
	path, _ = filepath.Abs(path)
	for at := path; ; at = filepath.Dir(at) {
		// Both where a link stands and where it leads count.
		resolved, err := filepath.EvalSymlinks(at)
		if info, _ := os.Stat(at); err == nil && (os.SameFile(info, folder) || resolved != at && p.KeepOut(what, resolved) != nil) {
			return fmt.Errorf("%s: %s, %s, lies in the tenant's folder, where the tenant could change it; move one of them", p.File, what, path)
		}
		if at == filepath.Dir(at) {
			return nil
		}
	}
}

func (p *Policy) set(key string, value json.RawMessage) (err error) {
	switch key {
	case "tenant":
		return decode(value, &p.Tenant, "a text")
	case "folder":
		return decode(value, &p.Folder, "a text")
	case "usage_dir":
		return decode(value, &p.UsageDir, "a text")
	case "plugins":
		p.Plugins, err = each(value, parsePlugin)
	case "endpoints":
		p.Endpoints, err = each(value, parseEndpoint)
	case "env":
		p.Env, err = each(value, func(name string) (string, error) {
			if name = strings.TrimSpace(name); !variableForm.MatchString(name) {
				return "", errors.New("must list names of variables, with no values or patterns")
			}
			return name, nil
		})
	case "limits":
		return p.setLimits(value)
	default:
		return errors.New("is not a key of a policy" + task.Suggest(key, []string{"tenant", "folder", "usage_dir", "plugins", "endpoints", "env", "limits"}))
	}
	return err
}

func decode[T any](value json.RawMessage, into *T, form string) error {
	if json.Unmarshal(value, into) != nil {
		return errors.New("must be " + form)
	}
	return nil
}

func each[T any](value json.RawMessage, parse func(string) (T, error)) (all []T, err error) {
	var texts []string
	err = decode(value, &texts, `an array of texts, as in ["a", "b"]`)
	for i := 0; err == nil && i < len(texts); i++ {
		var one T
		one, err = parse(texts[i])
		all = append(all, one)
	}
	return all, err
}

func parsePlugin(text string) (string, error) {
	return task.PluginOf(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(text)), "sha256:")), nil
}

// CheckPlugins refuses an entry that is neither a digest nor one of the bundled plugins' names.
func (p *Policy) CheckPlugins(bundled []string) error {
	for _, entry := range p.Plugins {
		if !digestForm.MatchString(entry) && !slices.Contains(bundled, entry) {
			return fmt.Errorf("%s: plugins: %.100q is neither a SHA-256, of 64 hex digits, nor a bundled plugin%s", p.File, entry, task.Suggest(entry, bundled))
		}
	}
	return nil
}

func (p *Policy) setLimits(value json.RawMessage) error {
	var given map[string]json.RawMessage
	if err := decode(value, &given, "a section, written [limits]"); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if err := p.Ceilings.Set(strings.ToLower(name), strings.Trim(string(given[name]), `"`)); err != nil {
			return &task.KeyError{Key: name, Err: err}
		}
	}
	return nil
}

// Allows reports whether a module is granted: by its digest, or if it is bundled also by its name.
func (p *Policy) Allows(digest, bundledName string) bool {
	return digest != "" && slices.Contains(p.Plugins, digest) || bundledName != "" && slices.Contains(p.Plugins, bundledName)
}
