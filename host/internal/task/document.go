package task

import (
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// maxWarnings keeps a file that is no task file from flooding the terminal.
const maxWarnings = 100

// value is what a file gives for a key. Both syntaxes come down to the INI
// forms: one text, or for a TOML array one text for each element.
type value struct {
	line  int
	texts []string
}

// document is a file's keys, each known and of the right type.
type document struct {
	file     string
	ini      bool
	sections map[string]int   // the line of each known section
	values   map[string]value // by key.id, without empty ones
	plugins  map[string]Plugin
	warnings []string
}

func (d *document) errorf(line int, key, format string, args ...any) *Error {
	return &Error{File: d.file, Line: line, Key: key, Message: fmt.Sprintf(format, args...)}
}

// errorAt blames a key's line, or its section's if the key is not set.
func (d *document) errorAt(id, format string, args ...any) *Error {
	line := d.values[id].line
	if line == 0 {
		line = d.sections[keysByID[id].section]
	}
	return d.errorf(line, id, format, args...)
}

func (d *document) warn(e *Error) {
	switch {
	case len(d.warnings) < maxWarnings:
		d.warnings = append(d.warnings, e.Error())
	case len(d.warnings) == maxWarnings:
		d.warnings = append(d.warnings, d.file+": further warnings are left out")
	}
}

// lenient makes a fault a warning in INI, where ape-dts ignores it.
func (d *document) lenient(e *Error) error {
	if !d.ini {
		return e
	}
	d.warn(e)
	return nil
}

var pathKey = regexp.MustCompile(`_(dir|file|path)$`)

// set checks a value and stores it in its plain spelling.
func (d *document) set(k key, v value) error {
	if strings.Join(v.texts, "") == "" {
		return nil
	}
	switch k.status {
	case removed:
		return d.errorf(v.line, k.id(), "this legacy key is no longer read; use %s", k.note)
	case retired:
		fix := "remove it"
		if k.note != "" {
			fix = "use " + k.note
		}
		d.warn(d.errorf(v.line, k.id(), "this legacy key has no effect; %s", fix))
		return nil
	default:
	}
	if k.id() == "[parallelizer] parallel_type" && strings.EqualFold(v.texts[0], "rdb_check") {
		return d.errorf(v.line, k.id(), "rdb_check is a legacy word; use rdb_merge")
	}
	if pathKey.MatchString(k.name) && strings.ContainsFunc(v.texts[0], unicode.IsControl) {
		return d.errorf(v.line, k.id(), `has a control character, as \n or \t in double quotes is; write a path with backslashes in single quotes`)
	}
	spelling, want := k.normalize(v.texts[0])
	if want != "" {
		e := d.errorf(v.line, k.id(), "must be %s%s", want, d.hint(v.texts[0]))
		if k.status == idle || k.status == ignored {
			return d.lenient(e)
		}
		return e
	}
	v.texts[0] = spelling
	d.values[k.id()] = v
	return nil
}

// hint names the habits from other formats that spoil an INI value.
func (d *document) hint(s string) string {
	switch {
	case !d.ini:
	case strings.HasPrefix(s, `"`), strings.HasPrefix(s, "'"):
		return "; INI values take no quotes"
	case strings.HasPrefix(s, "${"):
		return "; ${NAME} works only in TOML"
	case strings.ContainsAny(s, "#;"):
		return "; a comment needs a line of its own"
	}
	return ""
}

// normalize returns the plain spelling of s, or else what s should have been.
func (k key) normalize(s string) (spelling, want string) {
	folded := strings.ToLower(strings.TrimSpace(s))
	switch k.kind {
	case number:
		n, err := strconv.ParseUint(folded, 10, 64)
		if err != nil || n < k.min || n > k.max {
			return "", fmt.Sprintf("a whole number from %d to %d", k.min, k.max)
		}
		return strconv.FormatUint(n, 10), ""
	case boolean:
		if folded != "true" && folded != "false" {
			return "", "true or false"
		}
		return folded, ""
	case word:
		if slices.Contains(k.words, folded) {
			return folded, ""
		}
		want = "one of " + strings.Join(k.words, ", ")
		if best, near := nearest(folded, k.words); near {
			want += " (did you mean " + best + "?)"
		}
		return "", want
	case size:
		if _, ok := parseSize(folded); !ok {
			return "", "a size such as 4096, 512kb or 100mb"
		}
		return folded, ""
	default:
		return s, ""
	}
}

var sizeForm = regexp.MustCompile(`^(\d+) *(?:([kmgt])(?:i?b)?|b)?$`)

func parseSize(s string) (int64, bool) {
	m := sizeForm.FindStringSubmatch(s)
	if m == nil {
		return 0, false
	}
	shift := 0
	if m[2] != "" {
		shift = 10 * (1 + strings.Index("kmgt", m[2]))
	}
	n, err := strconv.ParseInt(m[1], 10, 64)
	return n << shift, err == nil && n <= math.MaxInt64>>shift
}

func (d *document) has(id string) bool { return d.values[id].texts != nil }

// text returns a key's value, or its default.
func (d *document) text(id string) string {
	k, ok := keysByID[id]
	if !ok {
		panic("task: no key " + id)
	}
	if d.has(id) {
		return strings.Join(d.values[id].texts, ",")
	}
	return k.def
}

// number returns 0 for an unset key without a default.
func (d *document) number(id string) int {
	n, _ := strconv.Atoi(d.text(id))
	return n
}

func (d *document) boolean(id string) bool { return d.text(id) == "true" }

var (
	pluginName = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,63}$`)
	sha256Form = regexp.MustCompile(`^[0-9a-f]{64}$`)
)

const (
	pluginNameRule = "a plugin's name is made of letters, digits, _ and -"
	maxPlugins     = 256
)

func (d *document) addPlugin(name string, line int) error {
	if !pluginName.MatchString(name) {
		return d.errorf(line, "[plugins."+shown(name)+"]", "%s, as in [plugins.mask]", pluginNameRule)
	}
	if _, ok := d.plugins[name]; ok {
		return nil
	}
	if len(d.plugins) == maxPlugins {
		return d.errorf(line, "", "a task has at most %d plugins", maxPlugins)
	}
	d.plugins[name] = Plugin{Line: line, Settings: map[string]json.RawMessage{}}
	return nil
}

// setPlugin stores one key of [plugins.NAME]; line is only called for a fault.
func (d *document) setPlugin(name, setting string, raw json.RawMessage, line func() int) error {
	p := d.plugins[name]
	id := "[plugins." + name + "] " + shown(setting)
	switch strings.ToLower(setting) {
	case "path":
		if json.Unmarshal(raw, &p.Path) != nil {
			return d.errorf(line(), id, "must be text in quotes")
		}
	case "sha256":
		err := json.Unmarshal(raw, &p.SHA256)
		// An empty pin is refused, as it would turn the check off unnoticed.
		if p.SHA256 = strings.ToLower(p.SHA256); err != nil || !sha256Form.MatchString(p.SHA256) {
			return d.errorf(line(), id, "must be 64 hex digits, as sha256sum prints them")
		}
	default:
		p.Settings[setting] = raw
	}
	d.plugins[name] = p
	return nil
}
