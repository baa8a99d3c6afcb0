package task

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// readINI follows ape-dts's rules, which no INI library has all of: no inline
// comments, quotes kept, no continuation lines, and the last duplicate wins.
func (d *document) readINI(source string) error {
	var (
		section string
		known   = true
		line    int
		last    = map[string]value{}
		slips   = map[string]*Error{}
	)
	for l := range strings.Lines(source) {
		line++
		l = strings.TrimSpace(l)
		if l == "" || l[0] == '#' || l[0] == ';' {
			continue
		}
		if l[0] == '[' {
			var err error
			if section, known, err = d.iniSection(l, line); err != nil {
				return err
			}
			continue
		}
		if !known {
			continue
		}
		split := strings.IndexAny(l, "=:")
		if split <= 0 {
			return d.errorf(line, "", "expected key=value, [section] or a # comment; a value cannot continue on the next line")
		}
		name, content := strings.ToLower(strings.TrimSpace(l[:split])), strings.TrimSpace(l[split+1:])
		if plugin, ok := strings.CutPrefix(section, "plugins."); ok {
			raw, _ := json.Marshal(content) // A string always encodes.
			if err := d.setPlugin(plugin, name, raw, func() int { return line }); err != nil {
				return err
			}
		} else if k, ok := findKey(section, name); ok {
			last[k.id()] = value{line, []string{content}}
		} else if len(d.warnings) <= maxWarnings {
			if id := meantGuard(section, name); id != "" {
				slips[id] = d.errorf(line, keyLabel(section, name), "%s", unknownKey(section, name))
			}
			d.warn(d.errorf(line, keyLabel(section, name), "%s", unknownKey(section, name)))
		}
	}
	for _, id := range guards {
		if _, set := last[id]; !set && slips[id] != nil {
			return slips[id]
		}
	}
	byLine := func(a, b string) int { return cmp.Compare(last[a].line, last[b].line) }
	for _, id := range slices.SortedFunc(maps.Keys(last), byLine) {
		if err := d.set(keysByID[id], last[id]); err != nil {
			return err
		}
	}
	return nil
}

// guards are the keys without which a task writes what, or where, it was told not to. A slip in
// the name of one is more than a warning.
var guards = []string{
	"[sinker] sink_type", "[sinker] replace", "[sinker] reverse", "[processor] lua_code_file", "[router] db_map", "[router] tb_map", "[router] col_map",
	"[filter] ignore_dbs", "[filter] ignore_tbs", "[filter] ignore_cols", "[filter] where_conditions",
}

// meantGuard returns the guard that an unknown key is a misspelling of, or is in the wrong section.
func meantGuard(section, name string) string {
	best, near := nearest(name, keysOf(section))
	for _, id := range guards {
		if k := keysByID[id]; k.name == name || near && k.section == section && k.name == best {
			return id
		}
	}
	return ""
}

func (d *document) iniSection(header string, line int) (name string, known bool, err error) {
	name, rest, closed := strings.Cut(header[1:], "]")
	if rest = strings.TrimSpace(rest); !closed || rest != "" && rest[0] != '#' && rest[0] != ';' {
		return "", false, d.errorf(line, "", "a section stands alone on its line, in brackets, as in [extractor]")
	}
	name = strings.ToLower(strings.TrimSpace(name))
	if plugin, ok := strings.CutPrefix(name, "plugins."); ok {
		return name, true, d.addPlugin(plugin, line)
	}
	if !knownSection(name) {
		if len(d.warnings) <= maxWarnings {
			d.warn(d.errorf(line, "["+shown(name)+"]", "%s", unknownSection(name)))
		}
		return name, false, nil
	}
	if d.sections[name] == 0 {
		d.sections[name] = line
	}
	return name, true, nil
}

func keyLabel(section, name string) string {
	if section == "" {
		return shown(name)
	}
	return "[" + section + "] " + shown(name)
}
