package postgres

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

// memo is what is known, at a position, of each relation whose rows are followed, by OID.
type memo map[string]*known

type known struct {
	// Table is the followed table: the relation itself, or the root above this partition.
	Table sdk.TableName `json:"table"`
	// Name and Columns are as last seen. Columns is empty while a change to them is expected.
	Name    sdk.TableName `json:"name"`
	Columns string        `json:"columns,omitempty"`
	// Numbers tell a column from a later one of its name. Only the catalog has them.
	Numbers map[string]int `json:"numbers,omitempty"`
	// Rewrites counts updates and deletes so far, for a relation of which only inserts are published.
	Rewrites *int `json:"rewrites,omitempty"`
	// Owed has the keys of replayed rows that could not be put whole, and must be at their next change.
	Owed map[string]bool `json:"owed,omitempty"`
}

func decodeMemo(text string) (memo, error) {
	m := memo{}
	if text != "" {
		if err := json.Unmarshal([]byte(text), &m); err != nil {
			return nil, sdk.Errorf(sdk.CodeData, "the saved columns of the tables are not readable: %v; start again with --init", err)
		}
	}
	return m, nil
}

func (m memo) encode() string {
	text, _ := json.Marshal(m) // strings and numbers always encode
	return string(text)
}

// columnSignature lists the columns that are followed, in order.
func columnSignature(columns []string, skip []string) string {
	columns = slices.DeleteFunc(columns, func(c string) bool { return slices.Contains(skip, c[:strings.LastIndexByte(c, ' ')]) })
	return "(" + strings.Join(columns, ", ") + ")"
}

// adopt takes in a relation that is new to the memo, if it holds rows of a followed table.
func (f *follower) adopt(oid string, name sdk.TableName) error {
	rows, err := f.catalog.query(`SELECT n.nspname, c.relname FROM pg_catalog.pg_partition_ancestors(` + oid + `) WITH ORDINALITY a(relid, n)
		JOIN pg_catalog.pg_class c ON c.oid = a.relid JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace ORDER BY a.n`)
	var below []sdk.TableName
	for _, r := range append(records{{name.Schema, name.Name}}, rows...) {
		at := sdk.TableName{Schema: r[0], Name: r[1]}
		if t := f.tables[at]; t != nil {
			if !slices.ContainsFunc(below, func(n sdk.TableName) bool { return slices.Contains(t.SkipPartitions, n) }) {
				f.memo[oid], f.memoStale = &known{Table: at, Name: name}, true
			}
			break
		}
		below = append(below, at)
	}
	return err
}

// check raises an event if the relation is not as the memo has it. That waits for a transaction
// whose changes count, since the copy already has what came before.
func (f *follower) check(r *logged) {
	k := f.memo[strconv.Itoa(int(r.oid))]
	if r.checked = k == nil || !f.skipping && f.commit >= r.after; !r.checked || k == nil {
		return
	}
	if k.Columns != r.signature {
		f.audit.superseded[strconv.Itoa(int(r.oid))] = true
	}
	if k.Columns == "" {
		k.Name, k.Columns, f.memoStale = r.name, r.signature, true
	}
	f.compare(k, r.name, r.signature)
}

func (f *follower) compare(k *known, name sdk.TableName, columns string) {
	if k.Name == name && k.Columns == columns {
		return
	}
	e := sdk.Event{Kind: "alter_table", Table: k.Table, Text: describeChange(k.Columns, columns)}
	if k.Name != name {
		e = sdk.Event{Kind: "rename_table", Table: k.Name, Renamed: name, Text: "it is now called " + name.String()}
	}
	before := f.onEvents
	f.events, f.onEvents = append(f.events, e), func() {
		// Those that came, went or moved have been seen to, and the next audit numbers them anew.
		now, moved := columnTypes(columns), strings.HasSuffix(e.Text, reordered)
		maps.DeleteFunc(k.Numbers, func(column string, _ int) bool { return moved || now[column] == "" })
		if k.Name, k.Columns = name, columns; before != nil {
			before()
		}
	}
}

const reordered = "its columns have another order, as when one is dropped and added again, or two trade names"

func columnTypes(signature string) map[string]string {
	types := map[string]string{}
	for column := range strings.SplitSeq(strings.TrimSuffix(strings.TrimPrefix(signature, "("), ")"), ", ") {
		if at := strings.LastIndexByte(column, ' '); at >= 0 {
			types[column[:at]] = column[at:]
		}
	}
	return types
}

func describeChange(was, is string) string {
	old, now := columnTypes(was), columnTypes(is)
	var changes []string
	for name, typ := range now {
		if old[name] == "" {
			changes = append(changes, "the column "+name+" was added")
		} else if old[name] != typ {
			changes = append(changes, "the column "+name+" has another type")
		}
	}
	for name := range old {
		if now[name] == "" {
			changes = append(changes, "the column "+name+" was dropped or renamed")
		}
	}
	slices.Sort(changes)
	shared := func(signature string, other map[string]string) (names []string) {
		for column := range strings.SplitSeq(signature[min(1, len(signature)):], ", ") {
			if name := column[:max(strings.LastIndexByte(column, ' '), 0)]; other[name] != "" {
				names = append(names, name)
			}
		}
		return names
	}
	if !slices.Equal(shared(was, now), shared(is, old)) {
		changes = append(changes, reordered)
	}
	return strings.Join(changes, ", ")
}
