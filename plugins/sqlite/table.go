package sqlite

import (
	"slices"

	"github.com/caisson-dts/caisson/sdk"
)

type column struct {
	sdk.Column
	affinity affinity
	// isRowID is set for an INTEGER PRIMARY KEY, which turns NULL into a new number.
	isRowID bool
}

// key is a primary or unique key over whole columns and all rows.
type key struct {
	columns    []*column
	collations []string
}

// table is what reading and writing rows need to know.
type table struct {
	name    string
	columns []*column
	byName  map[string]*column
	// keys has the primary key first, then the shortest.
	keys       []key
	hasPrimary bool
	hasUnique  bool
	// rowID is a name of the rowid, or "" if there is none or columns hide it.
	rowID string
}

func (c *connector) table(name sdk.TableName) (*table, error) {
	if err := checkSchema(name.Schema); err != nil {
		return nil, err
	}
	if t := c.tables[fold(name.Name)]; t != nil {
		return t, nil
	}
	found, err := c.entries("type = 'table' AND name = ? COLLATE NOCASE", name.Name)
	switch {
	case err != nil:
		return nil, err
	case len(found) == 0:
		return nil, sdk.Errorf(sdk.CodeNotFound, "there is no table %s; copy the structure first, or check [router]", name)
	case found[0].virtual():
		return nil, sdk.Errorf(sdk.CodeUnsupported, "%s is a virtual table; leave it and the tables that store it out with [filter] ignore_tbs", name)
	}
	t, err := c.loadTable(found[0])
	if err == nil {
		c.tables[fold(name.Name)] = t
	}
	return t, err
}

// isNoTable tells a view, a virtual table or an absent one from a table that could not be read.
func isNoTable(err error) bool {
	return err != nil && (sdk.AsError(err).Code == sdk.CodeNotFound || sdk.AsError(err).Code == sdk.CodeUnsupported)
}

func (c *connector) loadTable(e entry) (*table, error) {
	rows, err := c.query(`SELECT name, type, "notnull", hidden, pk FROM pragma_table_xinfo(?) ORDER BY cid`, e.name)
	if err != nil {
		return nil, err
	}
	_, options := definitionOf(e).group()
	t := &table{name: e.name, byName: map[string]*column{}}
	var primary *column
	for _, row := range rows {
		affinity, usual := describeType(row[1], options.has("strict"))
		col := &column{affinity: affinity, Column: withType(sdk.Column{Name: row[0], Native: row[1], NotNull: row[2] == "1", Generated: row[3] != "0"}, usual)}
		t.columns, t.byName[fold(col.Name)] = append(t.columns, col), col
		if row[4] == "1" {
			primary = col
		}
	}
	if err := c.loadKeys(t); err != nil {
		return nil, err
	}
	if primary != nil && !t.hasPrimary { // only the rowid is a primary key with no index
		primary.isRowID, primary.NotNull, t.hasPrimary, t.hasUnique = true, true, true, true
		t.keys = slices.Insert(t.keys, 0, key{[]*column{primary}, []string{"BINARY"}})
	}
	for _, name := range []string{"oid", "_rowid_", "rowid"} {
		if t.byName[name] == nil && !options.has("without") {
			t.rowID = name
		}
	}
	return t, nil
}

func (c *connector) loadKeys(t *table) error {
	indexes, err := c.query(`SELECT l.name, origin, partial FROM pragma_index_list(?) l WHERE "unique"
		ORDER BY origin <> 'pk', (SELECT count(*) FROM pragma_index_info(l.name)), l.name`, t.name)
	if err != nil {
		return err
	}
	for _, index := range indexes {
		parts, err := c.query("SELECT cid < 0, name, coll FROM pragma_index_xinfo(?) WHERE key ORDER BY seqno", index[0])
		if err != nil {
			return err
		}
		t.hasUnique, t.hasPrimary = true, t.hasPrimary || index[1] == "pk"
		if index[2] == "1" || slices.ContainsFunc(parts, func(part []string) bool { return part[0] == "1" }) {
			continue
		}
		var k key
		for _, part := range parts {
			k.columns, k.collations = append(k.columns, t.byName[fold(part[1])]), append(k.collations, part[2])
		}
		t.keys = append(t.keys, k)
	}
	return nil
}

// identity returns the primary key, else the shortest unique key without NULLs, else nothing.
func (t *table) identity() key {
	for _, k := range t.keys {
		if t.hasPrimary || !slices.ContainsFunc(k.columns, func(c *column) bool { return !c.NotNull }) {
			return k
		}
	}
	return key{}
}
