// Package filter holds the grammar of a task's [filter] and [router] sections:
// which schemas, tables and columns a task takes, and their names in the target.
// A Filter and a Router never change, and are safe for concurrent use.
package filter

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

// Setting is one key of a task file. The zero Setting is an unset key.
type Setting struct {
	Key  string // as messages name it, such as "[filter] do_tbs"
	Line int
	// Values has the key's text, or one text for each element of an array.
	Values []string
}

// Error is a fault in a Setting.
type Error struct {
	Key     string
	Line    int
	Message string
}

func (e *Error) Error() string { return e.Key + ": " + e.Message }

func (s Setting) errorf(format string, args ...any) *Error {
	return &Error{Key: s.Key, Line: s.Line, Message: fmt.Sprintf(format, args...)}
}

// Ref is a source object that an entry names exactly, not by a pattern. Table
// is empty for a schema, and Column is empty for a schema or a table.
type Ref struct {
	Key                   string
	Line                  int
	Schema, Table, Column string
	// Ignored is set for an entry of ignore_dbs or ignore_tbs, whose object is
	// by nature not among those taken.
	Ignored bool
}

func (s Setting) ref(schema, table, column string) Ref {
	return Ref{Key: s.Key, Line: s.Line, Schema: schema, Table: table, Column: column}
}

// tableEntry is what all JSON entries share.
type tableEntry struct {
	DB string `json:"db"`
	TB string `json:"tb"`
}

func (e tableEntry) table() sdk.TableName { return sdk.TableName{Schema: e.DB, Name: e.TB} }

// jsonEntries decodes `json:[{"db":..,"tb":..,...}]`. Unknown fields are
// refused: a misspelt one would leave a column or a row unfiltered.
func jsonEntries[E interface{ table() sdk.TableName }](s Setting, example string) ([]E, error) {
	var all []E
	for _, text := range s.Values {
		text = strings.TrimSpace(text)
		if len(text) >= 5 && strings.EqualFold(text[:5], "json:") {
			text = text[5:]
		}
		if text == "" {
			continue
		}
		var entries []E
		dec := json.NewDecoder(strings.NewReader(text))
		dec.DisallowUnknownFields()
		if err := dec.Decode(&entries); err != nil {
			cause := strings.TrimPrefix(err.Error(), "json: ")
			if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
				cause = "unexpected " + wrong.Value
			}
			return nil, s.errorf("%s; write a list such as %s", cause, example)
		}
		if _, err := dec.Token(); !errors.Is(err, io.EOF) {
			return nil, s.errorf("text follows the closing ]; write one list such as %s", example)
		}
		if name, found := repeatedField(json.NewDecoder(strings.NewReader(text)), 0); found {
			return nil, s.errorf("%q is given twice in one {...}; keep one", excerpt(name))
		}
		for _, e := range entries {
			if t := e.table(); t.Schema == "" || t.Name == "" {
				return nil, s.errorf(`every entry needs "db" and "tb", as in %s`, example)
			}
		}
		all = append(all, entries...)
	}
	return all, nil
}

// repeatedField reads one valid value. Decoding would keep only the last of two fields of one
// name. An entry's own fields, at depth 1, are matched in any letter case.
func repeatedField(dec *json.Decoder, depth int) (name string, found bool) {
	opening, _ := dec.Token()
	if _, ok := opening.(json.Delim); !ok {
		return "", false
	}
	seen := map[string]bool{}
	for dec.More() {
		if opening == json.Delim('{') {
			token, _ := dec.Token()
			if name, _ = token.(string); depth == 1 {
				name = strings.ToLower(name)
			}
			if seen[name] {
				return name, true
			}
			seen[name] = true
		}
		if name, found = repeatedField(dec, depth+1); found {
			return name, true
		}
	}
	_, _ = dec.Token() // The closing bracket.
	return "", false
}
