package task

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/caisson-dts/caisson/host/internal/textfile"
)

type tomlTable = map[string]toml.Primitive

type tomlReader struct {
	*document
	meta      toml.MetaData
	lookupEnv func(string) (string, bool)
}

func (d *document) decodeTOML(source string, lookupEnv func(string) (string, bool)) (r *tomlReader, root tomlTable, err error) {
	if line := tooDeep(source); line > 0 {
		return nil, nil, d.errorf(line, "", "keys or values are nested more than %d deep", maxDepth)
	}
	meta, err := toml.Decode(source, &root)
	if err != nil {
		return nil, nil, d.syntaxError(source, err)
	}
	return &tomlReader{d, meta, lookupEnv}, root, nil
}

// EachTOML reads a file that is not a task by a task's rules, with ${ENV}. It gives visit each
// top-level key in lower case, with its value as JSON, and adds the place to visit's error.
func EachTOML(path string, text []byte, visit func(key string, value json.RawMessage) error) error {
	if len(text) > MaxFileSize {
		return fmt.Errorf("%s: the file has over %d MiB", path, MaxFileSize>>20)
	}
	text, err := textfile.Decode(text)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	r, root, err := (&document{file: path}).decodeTOML(string(text), os.LookupEnv)
	if err != nil {
		return err
	}
	return r.each(root, func(name string, p toml.Primitive) error {
		value, err := r.json(p)
		if err == nil {
			err = visit(strings.ToLower(name), value)
		}
		if err != nil {
			return r.errorf(r.line(p), shown(name), "%v", err)
		}
		return nil
	})
}

func (r *tomlReader) json(p toml.Primitive) (json.RawMessage, error) {
	v, err := r.expand(r.decoded(p))
	if err != nil {
		return nil, err
	}
	raw, err := json.Marshal(v)
	if err != nil {
		return nil, errors.New("a setting cannot be inf or nan")
	}
	return raw, nil
}

func (d *document) readTOML(source string, lookupEnv func(string) (string, bool)) error {
	r, root, err := d.decodeTOML(source, lookupEnv)
	if err != nil {
		return err
	}
	return r.each(root, func(name string, p toml.Primitive) error {
		section := strings.ToLower(name)
		table, isTable := r.table(p)
		switch known := knownSection(section) || section == "plugins"; {
		case !isTable && known:
			return d.errorf(r.line(p), section, "must be a section, written [%s]", section)
		case !isTable:
			return d.errorf(r.line(p), shown(name), "%s", unknownKey("", section))
		case !known:
			return d.errorf(r.line(p), "["+shown(name)+"]", "%s", unknownSection(section))
		case section == "plugins":
			return r.each(table, r.readPlugin)
		}
		d.sections[section] = r.line(p)
		return r.each(table, func(name string, p toml.Primitive) error { return r.readKey(section, strings.ToLower(name), p) })
	})
}

// each visits a table in a fixed order, and refuses names that differ only in case.
func (r *tomlReader) each(table tomlTable, visit func(name string, p toml.Primitive) error) error {
	seen := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(table)) {
		if seen[strings.ToLower(name)] {
			return r.errorf(r.line(table[name]), shown(name), "is given twice, in different letter case; keep one")
		}
		seen[strings.ToLower(name)] = true
		if err := visit(name, table[name]); err != nil {
			return err
		}
	}
	return nil
}

// decoded returns one of the library's types: string, int64, float64, bool,
// time.Time, a slice or a map.
func (r *tomlReader) decoded(p toml.Primitive) any {
	var v any
	_ = r.meta.PrimitiveDecode(p, &v) // Everything decodes into any.
	return v
}

func (r *tomlReader) table(p toml.Primitive) (table tomlTable, ok bool) {
	if _, ok := r.decoded(p).(map[string]any); !ok {
		return nil, false
	}
	err := r.meta.PrimitiveDecode(p, &table)
	return table, err == nil
}

// lineProbe fails to decode: the library tells a key's line only in an error.
type lineProbe struct{}

func (*lineProbe) UnmarshalTOML(any) error { return errors.ErrUnsupported }

func (r *tomlReader) line(p toml.Primitive) int {
	if e, ok := errors.AsType[toml.ParseError](r.meta.PrimitiveDecode(p, &lineProbe{})); ok && e.Position.Line > 0 {
		return e.Position.Line
	}
	// A table that only dotted keys make has no line of its own.
	if table, _ := r.table(p); len(table) > 0 {
		return r.line(table[slices.Min(slices.Collect(maps.Keys(table)))])
	}
	return 1
}

func (r *tomlReader) readKey(section, name string, p toml.Primitive) error {
	line := r.line(p)
	k, ok := findKey(section, name)
	if !ok {
		return r.errorf(line, keyLabel(section, name), "%s", unknownKey(section, name))
	}
	v, err := r.expand(r.decoded(p))
	if err != nil {
		return r.errorf(line, k.id(), "%v", err)
	}
	texts, err := iniForm(k, v)
	if err != nil {
		return r.errorf(line, k.id(), "%v", err)
	}
	return r.set(k, value{line, texts})
}

func (r *tomlReader) readPlugin(name string, p toml.Primitive) error {
	name = strings.ToLower(name)
	table, ok := r.table(p)
	if !ok {
		return r.errorf(r.line(p), keyLabel("plugins", name), "each plugin has a section of its own, written [plugins.NAME]")
	}
	if err := r.addPlugin(name, r.line(p)); err != nil {
		return err
	}
	return r.each(table, func(setting string, p toml.Primitive) error {
		raw, err := r.json(p)
		if err != nil {
			return r.errorf(r.line(p), keyLabel("plugins."+name, setting), "%v", err)
		}
		return r.setPlugin(name, setting, raw, func() int { return r.line(p) })
	})
}

// iniForm spells a decoded TOML value as INI would.
func iniForm(k key, v any) ([]string, error) {
	switch v := v.(type) {
	case string:
		return []string{v}, nil
	case []any:
		if k.kind == entries {
			return jsonForm(v)
		}
		if k.kind == list || k.kind == routes {
			return stringsOf(v)
		}
	case map[string]any:
		if k.kind == routes {
			return routesOf("", v)
		}
	default:
		// Where text counts, 0x10 or 1_000 without quotes would arrive changed.
		if k.kind == number || k.kind == boolean || k.kind == size || k.status != used && k.status != tuning {
			if _, isFloat := v.(float64); isFloat && k.kind != text {
				return []string{fmt.Sprintf("%f", v)}, nil
			}
			return []string{fmt.Sprint(v)}, nil
		}
	}
	switch k.kind {
	case list:
		return nil, errors.New(`must be an array of strings, such as ["a", "b"]`)
	case routes:
		return nil, errors.New(`must be a table, such as { "old" = "new" }`)
	case entries:
		return nil, errors.New(`must be an array of tables, such as [{ db = "d", tb = "t", ... }]`)
	case text, secret:
		return nil, errors.New("must be text in quotes")
	default:
		_, want := k.normalize("")
		return nil, errors.New("must be " + want)
	}
}

func jsonForm(array []any) ([]string, error) {
	raw, err := json.Marshal(array)
	if err != nil {
		return nil, errors.New("cannot hold inf or nan")
	}
	return []string{string(raw)}, nil
}

func stringsOf(array []any) ([]string, error) {
	texts := make([]string, len(array))
	for i, element := range array {
		var ok bool
		if texts[i], ok = element.(string); !ok {
			return nil, fmt.Errorf("element %d must be text in quotes", i+1)
		}
	}
	return texts, nil
}

// routesOf also takes a.t = "b.u", which TOML reads as a table in a table.
func routesOf(prefix string, table map[string]any) ([]string, error) {
	var texts []string
	for _, from := range slices.Sorted(maps.Keys(table)) {
		switch to := table[from].(type) {
		case string:
			texts = append(texts, prefix+from+":"+to)
		case map[string]any:
			inner, err := routesOf(prefix+from+".", to)
			if err != nil {
				return nil, err
			}
			texts = append(texts, inner...)
		default:
			return nil, fmt.Errorf("the new name of %s must be text in quotes", shown(prefix+from))
		}
	}
	return texts, nil
}

var envReference = regexp.MustCompile(`\$\$\{|\$\{(?:[A-Za-z_]\w*\})?`)

// expand replaces ${NAME} in every string of v, and makes all arrays []any.
func (r *tomlReader) expand(v any) (any, error) {
	var err error
	switch v := v.(type) {
	case string:
		return r.expandString(v)
	case []map[string]any:
		array := make([]any, len(v))
		for i := range v {
			array[i] = v[i]
		}
		return r.expand(array)
	case []any:
		array := make([]any, len(v))
		for i := 0; i < len(v) && err == nil; i++ {
			array[i], err = r.expand(v[i])
		}
		return array, err
	case map[string]any:
		table := make(map[string]any, len(v))
		for _, name := range slices.Sorted(maps.Keys(v)) {
			if table[name], err = r.expand(v[name]); err != nil {
				return nil, err
			}
		}
		return table, nil
	}
	return v, nil
}

func (r *tomlReader) expandString(s string) (expanded string, err error) {
	expanded = envReference.ReplaceAllStringFunc(s, func(reference string) string {
		switch {
		case err != nil:
			return ""
		case reference == "$${":
			return "${"
		case reference == "${":
			err = errors.New("${ must begin a variable such as ${NAME}; write $${ for the characters themselves")
			return ""
		}
		name := reference[2 : len(reference)-1]
		content, ok := r.lookupEnv(name)
		if !ok {
			err = fmt.Errorf("the environment variable %s is not set; set it, or write $${ for the characters themselves", shown(name))
		}
		return content
	})
	return expanded, err
}
