package sqlite

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/caisson-dts/caisson/plugins/internal/design"
	"github.com/caisson-dts/caisson/sdk"
)

func (c *connector) DescribeTables(ctx context.Context, scope sdk.Scope) (out sdk.Design, err error) {
	catalog, err := c.ReadCatalog(ctx, scope)
	if err != nil {
		return out, err
	}
	var left design.Leftovers
	for i := range catalog.Objects {
		switch o := &catalog.Objects[i]; o.ID.Kind {
		case kindTable:
			t, err := c.describeTable(o, &left)
			if err != nil {
				return out, err
			}
			out.Tables = append(out.Tables, t)
		case kindIndex: // it comes with its table
		default:
			left.Object(o.ID.Kind, o.ID, "")
		}
	}
	for _, id := range catalog.Unread {
		left.Object(id.Kind, id, "")
	}
	out.Untranslated = left
	return out, nil
}

func (c *connector) describeTable(o *sdk.Object, left *design.Leftovers) (out sdk.TableDesign, err error) {
	out.Table = sdk.TableName{Schema: o.ID.Schema, Name: o.ID.Table}
	t, err := c.table(out.Table)
	if err != nil {
		return out, err
	}
	for i, col := range t.columns {
		attrs := o.Parts[i].Attrs
		d := sdk.ColumnDesign{Column: declaredColumn(col), Counter: col.isRowID, CaseBlind: attrs["collation"] == "nocase"}
		left.Attr(attrGenerated, o.ID, col.Name, attrs, attrGenerated)
		if d.Default = describeDefault(attrs["default"]); d.Default == nil {
			left.Attr("default", o.ID, col.Name, attrs, "default")
		}
		out.Columns = append(out.Columns, d)
	}
	checks := 0
	for _, attr := range slices.Sorted(maps.Keys(o.Attrs)) {
		if strings.HasPrefix(attr, "check (") {
			checks++
			left.Object("check", design.ID("constraint", out.Table, strconv.Itoa(checks)), attr)
		} else if strings.HasPrefix(attr, "foreign key ") && strings.HasSuffix(attr, " deferred") || strings.Contains(attr, " on conflict ") {
			left.Attr("constraint_option", o.ID, "", sdk.Attrs{attr: attr}, attr)
		}
	}
	if t.hasPrimary {
		for _, col := range t.keys[0].columns {
			out.Primary = append(out.Primary, col.Name)
		}
	}
	if out.ForeignKeys, err = c.foreignKeys(t); err != nil {
		return out, err
	}
	return out, c.describeIndexes(&out, left)
}

// declaredColumn goes by what the declared type means to people. SQLite enforces no length.
func declaredColumn(col *column) sdk.Column {
	c, words := col.Column, tokenize(col.Native)
	sizes, _ := words[min(1, len(words)):].group()
	base := fold(words.at(0).text)
	named, known := map[string]sdk.Type{
		"bool": sdk.TypeBool, "boolean": sdk.TypeBool, "date": sdk.TypeDate, "time": sdk.TypeTime, "datetime": sdk.TypeTimestamp, "timestamp": sdk.TypeTimestamp,
		"decimal": sdk.TypeDecimal, "numeric": sdk.TypeDecimal, "json": sdk.TypeJSON, "uuid": sdk.TypeUUID,
	}[base]
	switch {
	case known && named == sdk.TypeDecimal:
		c.Type = named
		c.Size, _ = strconv.Atoi(sizes.at(0).text) // none is no limit
		c.Scale, _ = strconv.Atoi(sizes.at(2).text)
	case known:
		c.Type, c.Size, c.Scale = named, 0, 6
	case col.affinity == affinityNumeric && c.Type == sdk.TypeFloat: // a word of no known meaning
		c.Type, c.Size = sdk.TypeText, 0
	}
	return c
}

func describeDefault(sql string) *sdk.Default {
	words, value := tokenize(sql), strings.ReplaceAll(sql, " ", "")
	switch {
	case sql == "current_timestamp":
		return &sdk.Default{Kind: sdk.DefaultNow}
	case sql == "true" || sql == "false":
		value = map[string]string{"true": "1", "false": "0"}[sql]
	case len(words) == 1 && words[0].kind == tokenString:
		value = words[0].value
	case !plainNumeral.MatchString(value):
		return nil
	}
	return &sdk.Default{Kind: sdk.DefaultValue, Value: []byte(value)}
}

func (c *connector) describeIndexes(t *sdk.TableDesign, left *design.Leftovers) error {
	indexes, err := c.query(`SELECT name, "unique", origin, partial FROM pragma_index_list(?) WHERE origin <> 'pk' ORDER BY name`, t.Table.Name)
	if err != nil {
		return err
	}
	for _, index := range indexes {
		parts, err := c.query(`SELECT cid < 0, name, "desc", coll FROM pragma_index_xinfo(?) WHERE key ORDER BY seqno`, index[0])
		if err != nil {
			return err
		}
		ix, plain := sdk.IndexDesign{Unique: index[1] == "1"}, index[3] == "0"
		if index[2] == "c" {
			ix.Name = index[0]
		}
		for _, part := range parts {
			plain = plain && part[0] == "0" && (fold(part[3]) == "binary" || design.Column(t, part[1]).CaseBlind)
			if ix.Columns = append(ix.Columns, part[1]); part[2] == "1" {
				ix.Descending = append(ix.Descending, part[1])
			}
		}
		if plain {
			t.Indexes = append(t.Indexes, ix)
		} else {
			left.Object("special_index", design.ID(kindIndex, t.Table, index[0]), "")
		}
	}
	return nil
}

// foreignKeys spells names as their tables do. It leaves out a key whose parent is not there.
func (c *connector) foreignKeys(t *table) (keys []sdk.ForeignKey, err error) {
	rows, err := c.query(`SELECT seq, "table", "from", "to", on_delete, on_update FROM pragma_foreign_key_list(?) ORDER BY id DESC, seq`, t.name)
	action := func(text string) string {
		return map[string]string{"CASCADE": text, "SET NULL": text, "SET DEFAULT": text}[text]
	}
	for _, row := range rows {
		parent, err := c.table(sdk.TableName{Schema: mainSchema, Name: row[1]})
		if isNoTable(err) {
			continue
		} else if err != nil {
			return nil, err
		}
		if row[0] == "0" {
			keys = append(keys, sdk.ForeignKey{Parent: sdk.TableName{Schema: mainSchema, Name: parent.name}, OnDelete: action(row[4]), OnUpdate: action(row[5])})
		}
		key, name := &keys[len(keys)-1], row[3]
		if at := len(key.Columns); parent.byName[fold(name)] != nil {
			name = parent.byName[fold(name)].Name
		} else if name == "" && parent.hasPrimary && at < len(parent.keys[0].columns) {
			name = parent.keys[0].columns[at].Name
		}
		key.Columns, key.ParentColumns = append(key.Columns, t.byName[fold(row[2])].Name), append(key.ParentColumns, name)
	}
	return keys, err
}
