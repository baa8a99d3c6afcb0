package mysql

import (
	"context"
	"encoding/hex"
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
		if o := &catalog.Objects[i]; o.ID.Kind == kindTable {
			out.Tables = append(out.Tables, describeTable(o, &left))
		}
	}
	tables := design.ByName(out.Tables)
	for i := range catalog.Objects {
		o := &catalog.Objects[i]
		switch t, kind := tables[tableOf(o)], o.ID.Kind; {
		case kind == kindDatabase || kind == kindTable:
		case t != nil && kind == kindIndex:
			if ix, plain := describeIndex(t, o); plain {
				t.Indexes = append(t.Indexes, ix)
			} else {
				left.Object("special_index", o.ID, indexClause(o))
			}
		case t != nil && kind == kindConstraint && o.Attrs["type"] == typeForeignKey:
			t.ForeignKeys = append(t.ForeignKeys, describeForeignKey(t, o))
		case kind == kindConstraint:
			left.Object("check", o.ID, o.Attrs["condition"])
		default:
			left.Object(kind, o.ID, "")
		}
	}
	for _, id := range catalog.Unread {
		left.Object(id.Kind, id, "")
	}
	out.Untranslated = left
	return out, nil
}

func describeTable(o *sdk.Object, left *design.Leftovers) sdk.TableDesign {
	t := sdk.TableDesign{Table: tableOf(o), Comment: o.Attrs["comment"]}
	left.Attr("partitioning", o.ID, "", o.Attrs, "partitioning")
	key, _ := tokenize(o.Attrs["primary key"]).group()
	for _, part := range key.split() {
		t.Primary = append(t.Primary, part.at(0).value())
	}
	for _, p := range o.Parts {
		typ := parseType(p.Attrs["type"])
		c := sdk.ColumnDesign{
			Column: typ.logical(), Comment: p.Attrs["comment"], Counter: p.Attrs["auto increment"] != "", CaseBlind: strings.HasSuffix(p.Attrs["collation"], "_ci"),
		}
		if c.Column.Name, c.Column.NotNull = p.Name, p.Attrs["not null"] != ""; typ.base == "enum" {
			c.Labels = typ.labels
		}
		if p.Attrs["check"] == jsonCheck(p.Name) {
			c.Column.Type = sdk.TypeJSON
		} else {
			left.Attr("check", o.ID, p.Name, p.Attrs, "check")
		}
		left.Attr("generated", o.ID, p.Name, p.Attrs, "generated", "stored")
		left.Attr("on_update", o.ID, p.Name, p.Attrs, "on update")
		if c.Default = describeDefault(p.Attrs["default"]); c.Default == nil && p.Attrs["default"] != "(NULL)" {
			left.Attr("default", o.ID, p.Name, p.Attrs, "default")
		}
		t.Columns = append(t.Columns, c)
	}
	return t
}

// jsonCheck is what makes a text column JSON in MariaDB.
func jsonCheck(column string) string { return "json_valid(" + quoteName(column) + ")" }

func describeDefault(sql string) *sdk.Default {
	words := tokenize(sql)
	if inside, rest := words.group(); words.startsWith("(") && len(rest) == 0 {
		words = inside
	}
	value := func(text string) *sdk.Default { return &sdk.Default{Kind: sdk.DefaultValue, Value: []byte(text)} }
	switch call := strings.ToLower(words.String()); {
	case len(words) == 1 && words[0].isString():
		return value(words[0].value())
	case clockCall.MatchString(call) || call == "now()":
		return &sdk.Default{Kind: sdk.DefaultNow}
	case call == "uuid()":
		return &sdk.Default{Kind: sdk.DefaultUUID}
	case call == "json_array()":
		return value("[]")
	case call == "json_object()":
		return value("{}")
	case len(words) == 2 && words.startsWith("b"):
		if n, err := strconv.ParseUint(words[1].value(), 2, 64); err == nil {
			return value(strconv.FormatUint(n, 10))
		}
	case len(words) == 2 && words.startsWith("x"):
		if data, err := hex.DecodeString(words[1].value()); err == nil {
			return value(string(data))
		}
	}
	return nil
}

// describeIndex takes a prefix of a short column for the whole of it, which finds the same rows.
func describeIndex(t *sdk.TableDesign, o *sdk.Object) (ix sdk.IndexDesign, plain bool) {
	const longestKey = 600
	ix = sdk.IndexDesign{Name: o.ID.Name, Unique: o.Attrs["kind"] == "UNIQUE"}
	for _, part := range tokenize(o.Attrs["columns"]).split() {
		c := design.Column(t, part.at(0).value())
		if c == nil || !part[0].isName() || part.at(1).text == "(" && (ix.Unique || c.Column.Size == 0 || c.Column.Size > longestKey) {
			return ix, false
		}
		if ix.Columns = append(ix.Columns, c.Column.Name); part.find("DESC") > 0 {
			ix.Descending = append(ix.Descending, c.Column.Name)
		}
	}
	return ix, ix.Unique || o.Attrs["kind"] == ""
}

func describeForeignKey(t *sdk.TableDesign, o *sdk.Object) sdk.ForeignKey {
	words := tokenize(o.Attrs["references"])
	key := sdk.ForeignKey{
		Name: o.ID.Name, Columns: tokenize(o.Attrs["columns"]).values(), Parent: sdk.TableName{Schema: t.Table.Schema, Name: words.at(0).value()},
		OnDelete: o.Attrs["on delete"], OnUpdate: o.Attrs["on update"],
	}
	if words.at(1).text == "." {
		key.Parent = sdk.TableName{Schema: key.Parent.Name, Name: words.at(2).value()}
	}
	columns, _ := words.group()
	key.ParentColumns = columns.values()
	return key
}
