package postgres

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/plugins/internal/design"
	"github.com/caisson-dts/caisson/sdk"
)

// translator builds another engine's tables as objects of this one.
type translator struct {
	*connector
	tables map[sdk.TableName]*sdk.TableDesign
	types  map[design.Place]string
	// names has, for each schema, those of its relations and types.
	names   map[string]design.Names
	objects []sdk.Object
	left    design.Leftovers
	notes   design.Notes
}

func (c *connector) Translate(_ context.Context, d sdk.Design) (out sdk.Translation, err error) {
	tr := &translator{connector: c, tables: design.ByName(d.Tables), types: map[design.Place]string{}, names: map[string]design.Names{}, notes: design.Notes{}}
	for _, t := range d.Tables {
		if err := checkNames(&t); err != nil {
			return out, err
		}
		if tr.names[t.Table.Schema] == nil {
			tr.names[t.Table.Schema] = design.Names{}
			tr.objects = append(tr.objects, sdk.Object{ID: sdk.ObjectID{Kind: kindSchema, Schema: t.Table.Schema}, Group: sdk.GroupDatabase})
		}
		tr.names[t.Table.Schema][strings.ToLower(t.Table.Name)] = true
	}
	for _, t := range d.Tables {
		for _, column := range t.Columns {
			if tr.types[design.Place{Table: t.Table, Column: column.Column.Name}], err = tr.typeOf(&t, &column); err != nil {
				return out, err
			}
		}
	}
	design.MatchKeys(d.Tables, tr.types)
	for _, t := range d.Tables {
		if err := tr.addTable(&t); err != nil {
			return out, err
		}
		tr.addKeys(&t)
	}
	return sdk.Translation{Objects: tr.objects, Untranslated: tr.left, Notes: tr.notes.Lines()}, nil
}

func checkNames(t *sdk.TableDesign) error {
	if len(t.Table.Schema) > maxName || len(t.Table.Name) > maxName {
		return sdk.Errorf(sdk.CodeConfig, "%s has a name of over %d bytes, which PostgreSQL would cut; rename it with [router] db_map or tb_map", t.Table, maxName)
	}
	for _, c := range t.Columns {
		if name := c.Column.Name; len(name) > maxName || slices.Contains([]string{"tableoid", "xmin", "xmax", "cmin", "cmax", "ctid"}, name) {
			return sdk.Errorf(sdk.CodeConfig, "PostgreSQL cannot have the column %s of %s, whose name is over %d bytes or is reserved; rename it with [router] col_map", name, t.Table, maxName)
		}
	}
	return nil
}

// add returns the new object, which is valid until the next.
func (tr *translator) add(kind string, group sdk.Group, table sdk.TableName, name string, attrs ...string) *sdk.Object {
	o := sdk.Object{ID: design.ID(kind, table, name), Group: group, Attrs: sdk.Attrs{}, Hints: sdk.Attrs{}, Needs: []sdk.ObjectID{design.ID(kindTable, table, "")}}
	if set(o.Attrs, attrs...); kind == kindTable || kind == kindType {
		o.Needs, o.Claims = []sdk.ObjectID{{Kind: kindSchema, Schema: table.Schema}}, relationClaim(table.Schema, table.Name)
	}
	tr.objects = append(tr.objects, o)
	return &tr.objects[len(tr.objects)-1]
}

func (tr *translator) addTable(t *sdk.TableDesign) error {
	var parts []sdk.Part
	var enums []sdk.ObjectID
	for _, c := range t.Columns {
		name := c.Column.Name
		attrs := sdk.Attrs{"type": tr.types[design.Place{Table: t.Table, Column: name}]}
		_, counts := integerBounds[attrs["type"]]
		set(attrs, "identity", when(c.Counter && counts, "BY DEFAULT"), "not null", when(c.Column.NotNull || c.Counter || slices.Contains(t.Primary, name), yes))
		if c.Counter && !counts {
			tr.left.Attr("counter", design.ID(kindTable, t.Table, ""), name, sdk.Attrs{"default": "a counter of the type " + attrs["type"]}, "default")
		}
		if c.Default != nil && !c.Counter {
			sql, err := tr.defaultOf(&c, attrs["type"])
			if set(attrs, "default", sql); err != nil {
				return err
			} else if sql == "" {
				tr.left.Default(t, &c)
			}
		}
		if ts := tokenize(attrs["type"]); ts.isPair(0) {
			enums = append(enums, sdk.ObjectID{Kind: kindType, Schema: ts.name(0), Table: ts.name(2)})
		}
		if parts = append(parts, sdk.Part{Name: name, Attrs: attrs}); c.Comment != "" {
			tr.add(kindColumnComment, sdk.GroupTable, t.Table, name, "comment", c.Comment)
		}
	}
	if t.Comment != "" {
		tr.add(kindTableComment, sdk.GroupTable, t.Table, "", "comment", t.Comment)
	}
	table := tr.add(kindTable, sdk.GroupTable, t.Table, "")
	table.Parts, table.Needs = parts, append(table.Needs, enums...)
	return nil
}

func spellAll(names, descending []string) string {
	spelled := make([]string, len(names))
	for i, name := range names {
		spelled[i] = spell(name) + when(slices.Contains(descending, name), " DESC")
	}
	return "(" + strings.Join(spelled, ", ") + ")"
}

func (tr *translator) addKeys(t *sdk.TableDesign) {
	name := func(own string, columns []string, suffix string) string {
		return tr.names[t.Table.Schema].Take(t.Table.Name, design.Qualify(t.Table.Name, own, columns, suffix), maxName)
	}
	if len(t.Primary) > 0 {
		key := name("", nil, "pkey")
		constraint := tr.add(kindConstraint, sdk.GroupTable, t.Table, key, "definition", "PRIMARY KEY "+spellAll(t.Primary, nil))
		constraint.Claims = append(relationClaim(t.Table.Schema, key), "primary key of "+quoteTable(t.Table))
		ix := tr.add(kindIndex, sdk.GroupTable, t.Table, key, "unique", yes, "definition", "USING btree "+spellAll(t.Primary, nil))
		ix.Hints[hintConstraint], ix.Needs = yes, append(ix.Needs, design.ID(kindConstraint, t.Table, key))
	}
	for _, ix := range t.Indexes {
		group, suffix := sdk.GroupIndex, "_idx"
		if ix.Unique {
			group, suffix = sdk.GroupTable, "_key"
		}
		o := tr.add(kindIndex, group, t.Table, name(ix.Name, ix.Columns, suffix), "unique", when(ix.Unique, yes), "definition", "USING btree "+spellAll(ix.Columns, ix.Descending))
		o.Claims = relationClaim(t.Table.Schema, o.ID.Name)
	}
	own := design.Names{strings.ToLower(t.Table.Name) + "_pkey": true}
	for _, k := range t.ForeignKeys {
		key := own.Take(t.Table.Name, cmp.Or(k.Name, design.Qualify(t.Table.Name, "", k.Columns, "_fkey")), maxName)
		definition := "FOREIGN KEY " + spellAll(k.Columns, nil) + " REFERENCES " + spell(k.Parent.Schema) + "." + spell(k.Parent.Name) + spellAll(k.ParentColumns, nil) +
			clause(" ON UPDATE ", k.OnUpdate, "") + clause(" ON DELETE ", k.OnDelete, "")
		if parent := tr.tables[k.Parent]; parent != nil && !design.IsKey(parent, k.ParentColumns) {
			tr.left.Object("special_constraint", design.ID(kindConstraint, t.Table, key), definition+", which is no unique key")
			continue
		}
		o := tr.add(kindConstraint, sdk.GroupConstraint, t.Table, key, "definition", definition)
		o.Needs = append(o.Needs, design.ID(kindTable, k.Parent, ""))
	}
}
