package checkpoint

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

// Table is how far the copy of one table has come. Its first fields are ape-dts's.
type Table struct {
	Type     string    `json:"type"`
	Engine   string    `json:"db_type"`
	Schema   string    `json:"schema"`
	Name     string    `json:"tb"`
	OrderKey *orderKey `json:"order_key,omitempty"`
	Progress `json:"caisson,omitzero"`
}

// Progress is what only Caisson records.
type Progress struct {
	// Chunks are those that are not yet wholly written.
	Chunks []string `json:"chunks,omitempty"`
	// First and Last order the earliest and the latest snapshot that rows were taken from.
	First string `json:"first,omitempty"`
	Last  string `json:"last,omitempty"`
	// Clearable is set if the target's table holds only what this copy wrote.
	Clearable bool `json:"clearable,omitempty"`
	// Whole is set if the copy cannot go on in the middle, as there is no key to replace by.
	Whole    bool `json:"whole,omitempty"`
	Cascades bool `json:"cascades,omitempty"`
	// HadRows is set if rows went to the table of its own routed name.
	HadRows bool `json:"had_rows,omitempty"`
}

type orderKey struct {
	Single    []string   `json:"single,omitempty"`
	Composite [][]string `json:"composite,omitempty"`
}

const (
	jsonDoing    = "RdbSnapshot"
	jsonFinished = "RdbSnapshotFinished"
)

// Finished reports whether every row has been written.
func (t *Table) Finished() bool { return t.Type == jsonFinished }

// AfterKey is where ape-dts had come to, as pairs of column and value.
func (t *Table) AfterKey() [][]string {
	switch {
	case t.OrderKey == nil:
		return nil
	case len(t.OrderKey.Single) > 0:
		return [][]string{t.OrderKey.Single}
	}
	return t.OrderKey.Composite
}

// tableKey is ape-dts's, unless that could be another table's too.
func tableKey(name sdk.TableName) string {
	key := name.Schema + "-" + name.Name
	if strings.Count(key, "-") > 1 {
		key += fmt.Sprintf("-%.4x", sha256.Sum256([]byte(name.Schema)))
	}
	return key
}

// Tables returns every table whose copy has begun.
func (s *Store) Tables() (map[sdk.TableName]*Table, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	tables := map[sdk.TableName]*Table{}
	for key, data := range s.entries {
		if key.kind != typeDoing && key.kind != typeFinished {
			continue
		}
		t := new(Table)
		if err := json.Unmarshal([]byte(data), t); err != nil {
			return nil, sdk.Errorf(sdk.CodeData, "the saved progress of %s is not readable: %v; run with --init to start again", key.key, err)
		}
		name := sdk.TableName{Schema: t.Schema, Name: t.Name}
		if old := tables[name]; old == nil || !old.Finished() && (t.Finished() || t.OrderKey == nil) {
			tables[name] = t
		}
	}
	return tables, nil
}

// SaveTable records a copy under way, or a finished one if no chunk is left.
func (s *Store) SaveTable(ctx context.Context, name sdk.TableName, p Progress) error {
	t := Table{Type: jsonDoing, Engine: strings.Replace(s.Task.Source.Plugin, "postgres", "pg", 1), Schema: name.Schema, Name: name.Name, Progress: p}
	kind, other := typeDoing, typeFinished
	if len(p.Chunks) == 0 {
		t.Type, kind, other = jsonFinished, typeFinished, typeDoing
	}
	data, err := json.Marshal(t)
	if err != nil {
		return err
	}
	entries := []sdk.StateEntry{{Type: kind, Key: tableKey(name), Data: string(data)}}
	if s.get(other, tableKey(name)) != "" {
		entries = append(entries, sdk.StateEntry{Type: other, Key: tableKey(name)})
	}
	return s.save(ctx, entries...)
}

// ForgetTable makes a table one that was never copied.
func (s *Store) ForgetTable(ctx context.Context, name sdk.TableName) error {
	var entries []sdk.StateEntry
	for _, kind := range []string{typeDoing, typeFinished} {
		if s.get(kind, tableKey(name)) != "" {
			entries = append(entries, sdk.StateEntry{Type: kind, Key: tableKey(name)})
		}
	}
	return s.save(ctx, entries...)
}
