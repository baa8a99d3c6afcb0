package mysql

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/caisson-dts/caisson/plugins/internal/design"
	"github.com/caisson-dts/caisson/sdk"
)

// maxName is the most characters of a name.
const maxName = 64

// translator builds another engine's tables as objects of this one.
type translator struct {
	*session
	// collation tells every two texts apart, so that no keys are merged.
	collation string
	databases map[string]sdk.Attrs
	types     map[design.Place]string
	// constraints has, for each database, the names of its foreign keys.
	constraints map[string]design.Names
	objects     []sdk.Object
	left        design.Leftovers
	notes       design.Notes
}

func (c *connector) Translate(_ context.Context, d sdk.Design) (out sdk.Translation, err error) {
	tr := &translator{
		session: c.session, collation: c.exactCollation(),
		types: map[design.Place]string{}, constraints: map[string]design.Names{}, notes: design.Notes{},
	}
	if tr.databases, err = c.readDatabases(); err != nil {
		return out, err
	}
	for _, t := range d.Tables {
		if err := checkNames(&t); err != nil {
			return out, err
		}
		if err := tr.chooseTypes(&t); err != nil {
			return out, err
		}
		tr.addDatabase(t.Table.Schema)
	}
	design.MatchKeys(d.Tables, tr.types)
	for _, t := range d.Tables {
		tr.addForeignKeys(&t)
		tr.addTable(&t)
		tr.addIndexes(&t)
	}
	return sdk.Translation{Objects: tr.objects, Untranslated: tr.left, Notes: tr.notes.Lines()}, nil
}

// holdable reports whether a name or comment fits the server's own tables, which have only the basic plane.
func holdable(text string, most int) bool {
	return utf8.RuneCountInString(text) <= most && asPrinted(text) == text
}

func checkNames(t *sdk.TableDesign) error {
	valid := func(name string) bool { return holdable(name, maxName) && !strings.HasSuffix(name, " ") }
	if !valid(t.Table.Schema) || !valid(t.Table.Name) {
		return sdk.Errorf(sdk.CodeConfig, "MySQL cannot have the name %s; rename it with [router] db_map or tb_map", t.Table)
	}
	seen := map[string]bool{}
	for _, c := range t.Columns {
		name := c.Column.Name
		if !valid(name) || seen[strings.ToLower(name)] {
			return sdk.Errorf(sdk.CodeConfig, "MySQL cannot have the column %s of %s, whose name is not allowed or differs from another only in case; rename it with [router] col_map", name, t.Table)
		}
		seen[strings.ToLower(name)] = true
	}
	return nil
}

// addDatabase leaves one that exists as it is, since each table states its collation.
func (tr *translator) addDatabase(name string) {
	if tr.constraints[name] != nil {
		return
	}
	if tr.databases[tr.fold(name)] == nil {
		tr.databases[tr.fold(name)] = sdk.Attrs{"collation": tr.collation}
	}
	tr.constraints[name] = design.Names{}
	tr.objects = append(tr.objects, sdk.Object{ID: sdk.ObjectID{Kind: kindDatabase, Schema: name}, Group: sdk.GroupDatabase, Attrs: tr.databases[tr.fold(name)]})
}

func (tr *translator) typeAt(t *sdk.TableDesign, column string) columnType {
	return parseType(tr.types[design.Place{Table: t.Table, Column: column}])
}

func (tr *translator) addTable(t *sdk.TableDesign) {
	const mostTableComment, mostColumnComment = 2048, 1024
	o := sdk.Object{
		ID: design.ID(kindTable, t.Table, ""), Group: sdk.GroupTable, Attrs: sdk.Attrs{"engine": usualEngine, "collation": tr.collation},
		Hints: sdk.Attrs{hintDatabaseCollation: tr.databases[tr.fold(t.Table.Schema)]["collation"]}, Needs: []sdk.ObjectID{{Kind: kindDatabase, Schema: t.Table.Schema}},
	}
	comment := func(attrs sdk.Attrs, part, text string, most int) {
		if holdable(text, most) {
			setText(attrs, "comment", text)
		} else {
			tr.left.Attr("comment", o.ID, part, sdk.Attrs{"comment": text}, "comment")
		}
	}
	if comment(o.Attrs, "", t.Comment, mostTableComment); len(t.Primary) > 0 {
		o.Attrs["primary key"] = "(" + joinMap(t.Primary, quoteName) + ")"
	}
	for _, c := range t.Columns {
		name, typ := c.Column.Name, tr.typeAt(t, c.Column.Name)
		attrs := sdk.Attrs{"type": typ.String()}
		if typ.base == "json" && tr.mariaDB {
			attrs["type"], attrs["check"], attrs["collation"] = "longtext", jsonCheck(name), "utf8mb4_bin"
		} else if typ.logical().Type == sdk.TypeText {
			attrs["collation"] = tr.collation
		}
		setFlag(attrs, "not null", c.Column.NotNull || slices.Contains(t.Primary, name))
		comment(attrs, name, c.Comment, mostColumnComment)
		switch {
		case c.Counter && intBits[typ.base] > 0 && slices.Index(t.Primary, name) == 0:
			attrs["auto increment"] = yes
		case c.Counter:
			tr.left.Attr("counter", o.ID, name, sdk.Attrs{"auto increment": "it does not lead the primary key"}, "auto increment")
		case c.Default != nil:
			if setText(attrs, "default", tr.defaultOf(&c, &typ)); attrs["default"] == "" {
				tr.left.Default(t, &c)
			}
		}
		o.Parts = append(o.Parts, sdk.Part{Name: name, Attrs: attrs})
	}
	tr.objects = append(tr.objects, o)
}

// addForeignKeys also gives t the indexes that the server would make for them.
func (tr *translator) addForeignKeys(t *sdk.TableDesign) {
	for _, k := range t.ForeignKeys {
		name := tr.constraints[t.Table.Schema].Take(t.Table.Name, cmp.Or(asPrinted(k.Name), design.Qualify(t.Table.Name, "", k.Columns, "_fkey")), maxName)
		parent := quoteTable(k.Parent)
		if k.Parent.Schema == t.Table.Schema {
			parent = quoteName(k.Parent.Name)
		}
		o := sdk.Object{
			ID: design.ID(kindConstraint, t.Table, name), Group: sdk.GroupConstraint,
			Attrs: sdk.Attrs{"type": typeForeignKey, "columns": joinMap(k.Columns, quoteName), "references": parent + " (" + joinMap(k.ParentColumns, quoteName) + ")"},
			Needs: []sdk.ObjectID{design.ID(kindTable, t.Table, ""), design.ID(kindTable, k.Parent, "")},
		}
		setText(o.Attrs, "on delete", k.OnDelete)
		setText(o.Attrs, "on update", k.OnUpdate)
		if k.OnDelete == "SET DEFAULT" || k.OnUpdate == "SET DEFAULT" {
			tr.left.Object("special_constraint", o.ID, constraintClause(&o))
			continue
		}
		tr.objects = append(tr.objects, o)
		leads := func(columns []string) bool {
			return slices.Equal(columns[:min(len(columns), len(k.Columns))], k.Columns)
		}
		if !leads(t.Primary) && !slices.ContainsFunc(t.Indexes, func(ix sdk.IndexDesign) bool { return leads(ix.Columns) }) {
			t.Indexes = append(t.Indexes, sdk.IndexDesign{Name: name, Columns: k.Columns})
		}
	}
}

func (tr *translator) addIndexes(t *sdk.TableDesign) {
	names := design.Names{"primary": true}
	for _, ix := range t.Indexes {
		o := sdk.Object{
			ID: design.ID(kindIndex, t.Table, names.Take(t.Table.Name, cmp.Or(asPrinted(ix.Name), strings.Join(ix.Columns, "_")), maxName)), Group: sdk.GroupIndex,
			Attrs: sdk.Attrs{}, Needs: []sdk.ObjectID{design.ID(kindTable, t.Table, "")},
		}
		if ix.Unique {
			o.Group, o.Attrs["kind"] = sdk.GroupTable, "UNIQUE"
		}
		possible, room := true, keyRoom(len(ix.Columns))
		o.Attrs["columns"] = joinMap(ix.Columns, func(name string) string {
			typ, part := tr.typeAt(t, name), quoteName(name)
			c := typ.logical()
			long := (c.Type == sdk.TypeText || c.Type == sdk.TypeBytes) && !typ.hasLabels() && (c.Size == 0 || c.Size > room)
			if possible = possible && c.Type != sdk.TypeJSON && (!long || !ix.Unique); long {
				part += "(" + strconv.Itoa(min(room, usualKey)) + ")"
			}
			if slices.Contains(ix.Descending, name) {
				part += " DESC"
			}
			return part
		})
		if possible {
			tr.objects = append(tr.objects, o)
		} else {
			tr.left.Object("special_index", o.ID, indexClause(&o))
		}
	}
}
