package task

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"
)

// engines maps each db_type and URL scheme of a built-in connector to its plugin.
var engines = map[string]string{
	"postgres": "postgres", "postgresql": "postgres", "pg": "postgres",
	"mysql": "mysql", "mariadb": "mysql", "tidb": "mysql",
	"sqlite": "sqlite", "sqlite3": "sqlite",
}

// PluginOf returns the plugin that a db_type names.
func PluginOf(dbType string) string { return cmp.Or(engines[dbType], dbType) }

var tlsModes = map[string]TLSMode{
	"disable": TLSDisable, "disabled": TLSDisable,
	"prefer": TLSPrefer, "preferred": TLSPrefer, "allow": TLSPrefer,
	"require": TLSRequire, "required": TLSRequire,
	"verify_ca":   TLSVerifyCA,
	"verify_full": TLSVerifyFull, "verify_identity": TLSVerifyFull,
}

const tlsModeWords = "disable, prefer, require, verify_ca, verify_full"

func tlsMode(word string) TLSMode {
	return tlsModes[strings.ReplaceAll(strings.ToLower(strings.TrimSpace(word)), "-", "_")]
}

func (d *document) endpoint(section string) (Endpoint, error) {
	in := "[" + section + "] "
	e := Endpoint{
		Params:         map[string]string{},
		ConnectTimeout: time.Duration(d.number(in+"connection_timeout_secs")) * time.Second,
		MaxConnections: d.number(in + "max_connections"),
		AppName:        d.text(in + "app_name"),
	}
	if section != "resumer" {
		e.MaxRowsPerSec, e.MaxMiBPerSec = d.number(in+"max_rps"), d.number(in+"max_mbps")
	}
	raw := strings.TrimSpace(d.text(in + "url"))
	scheme, rest := splitScheme(raw)
	e.Scheme = scheme
	var err error
	if e.Plugin, err = d.connector(in, scheme); err != nil {
		return Endpoint{}, err
	}
	if err := e.readURL(rest); err != nil {
		hint := ""
		if scheme == "" {
			hint = d.hint(raw[:min(2, len(raw))])
		}
		return Endpoint{}, d.errorAt(in+"url", "%v%s", err, hint)
	}
	e.User = cmp.Or(d.text(in+"username"), e.User)
	if d.has(in + "password") {
		e.Password = NewSecret(d.text(in + "password"))
	}
	if d.has(in + "ssl_mode") {
		if e.TLS = tlsMode(d.text(in + "ssl_mode")); e.TLS == "" {
			return Endpoint{}, d.errorAt(in+"ssl_mode", "must be one of %s%s", tlsModeWords, d.hint(d.text(in+"ssl_mode")))
		}
	}
	if scheme == "https" || scheme == "rediss" { // the scheme itself asks for TLS
		e.TLS = cmp.Or(e.TLS, TLSVerifyFull)
	}
	e.TLS = cmp.Or(e.TLS, TLSPrefer)
	e.CAPath = cmp.Or(d.text(in+"ssl_ca_path"), e.CAPath)
	if e.CAPath != "" && (e.TLS == TLSPrefer || e.TLS == TLSRequire) {
		d.warn(d.errorAt(in+"ssl_mode", "a CA is given, but %s does not verify the server; use verify_ca or verify_full", e.TLS))
	}
	e.Display = e.display()
	return e, nil
}

// connector names the plugin by db_type, or else by the URL's scheme.
func (d *document) connector(in, scheme string) (string, error) {
	id := in + "db_type"
	name := strings.ToLower(strings.TrimSpace(d.text(id)))
	if name == "" {
		switch _, declared := d.plugins[scheme]; {
		case d.ini:
			return "", d.errorAt(id, "is missing; set it to mysql, pg, sqlite or a plugin's name")
		case engines[scheme] != "":
			return engines[scheme], nil
		case declared:
			return scheme, nil
		case scheme == "file":
			return "sqlite", nil
		}
		return "", d.errorAt(in+"url", "must start with postgres://, mysql:// or sqlite:, unless db_type names a plugin")
	}
	if !pluginName.MatchString(name) {
		return "", d.errorAt(id, "must be mysql, pg, sqlite or a plugin's name%s", d.hint(name))
	}
	plugin := PluginOf(name)
	if _, declared := d.plugins[name]; declared && engines[name] == "" {
		return name, nil
	}
	if best, near := nearest(name, slices.Sorted(maps.Keys(engines))); near && best != name {
		return "", d.errorAt(id, "there is no [plugins.%s]; did you mean %s?", name, best)
	}
	if engines[scheme] != "" && engines[scheme] != plugin {
		return "", d.errorAt(id, "is %s, but the url is for %s; correct one of them", name, engines[scheme])
	}
	return plugin, nil
}

var credentialsInPath = regexp.MustCompile(`:.*@`)

// readURL reads what follows the scheme, in the form that the plugin takes.
func (e *Endpoint) readURL(rest string) error {
	var err error
	switch server := e.Plugin == "postgres" || e.Plugin == "mysql"; {
	case server && (engines[e.Scheme] != e.Plugin || !strings.HasPrefix(rest, "//")):
		return fmt.Errorf("must have the form %s://user:password@host:port/database", e.Plugin)
	case e.Plugin == "sqlite" && e.Scheme != "" && e.Scheme != "file" && engines[e.Scheme] == "":
		return errors.New("must have the form sqlite:path")
	case e.Scheme == "":
		e.Path = rest
	case server, e.Plugin != "sqlite" && e.Scheme != "file" && strings.HasPrefix(rest, "//") && !strings.HasPrefix(rest, "///"):
		err = e.readServerURL(rest[2:])
	default:
		err = e.readFileURL(rest)
	}
	switch {
	case err != nil:
		return err
	case e.Host == "" && credentialsInPath.MatchString(e.Path) || e.Scheme == "" && strings.Contains(e.Path, "://"):
		return errors.New("is neither a file's path nor a URL of the form scheme://user:password@host")
	case e.Plugin == "sqlite" && (e.Path == "" || e.Path == ":memory:"):
		return errors.New("must name a file, as in sqlite:shop.db")
	}
	return e.takeParams()
}

// takeParams moves credentials and TLS settings out of Params.
func (e *Endpoint) takeParams() error {
	for _, name := range slices.Sorted(maps.Keys(e.Params)) {
		content := e.Params[name]
		switch folded := strings.NewReplacer("-", "", "_", "").Replace(strings.ToLower(name)); {
		case folded == "user":
			e.User = content
		case folded == "password":
			e.Password = NewSecret(content)
		case folded == "sslmode":
			mode := tlsMode(content)
			if mode == "" || e.TLS != "" && e.TLS != mode {
				return errors.New("the TLS mode must be given once, as one of " + tlsModeWords)
			}
			e.TLS = mode
		case folded == "sslrootcert" && content == "system":
			// As in libpq: the system's authorities, and the host name is checked.
			e.TLS = cmp.Or(e.TLS, TLSVerifyFull)
		case folded == "sslrootcert", folded == "sslca":
			e.CAPath = content
		case engines[e.Plugin] != "" && tlsParam.MatchString(folded):
			// Passed on, it would leave the connection less protected than asked.
			return fmt.Errorf("the parameter %s is not supported; TLS is set by ssl_mode and ssl_ca_path", shown(name))
		default:
			continue
		}
		delete(e.Params, name)
	}
	return nil
}

var tlsParam = regexp.MustCompile(`^(?:use|require)?(?:ssl|tls)|^verifyservercertificate$`)
