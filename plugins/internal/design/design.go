// Package design has what every connector needs to describe its tables, or to build another engine's.
package design

import (
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

// Place names a column.
type Place struct {
	Table  sdk.TableName
	Column string
}

// Leftovers collects what is not translated.
type Leftovers []sdk.Untranslated

// Object adds a whole object.
func (l *Leftovers) Object(kind string, id sdk.ObjectID, text string) {
	*l = append(*l, sdk.Untranslated{Kind: kind, ID: id, Text: text})
}

// Attr adds an attribute, if the object or its part has it.
func (l *Leftovers) Attr(kind string, id sdk.ObjectID, part string, attrs sdk.Attrs, names ...string) {
	if text, ok := attrs[names[0]]; ok {
		*l = append(*l, sdk.Untranslated{Kind: kind, ID: id, Part: part, Attrs: names, Text: text})
	}
}

// Default adds a column's default, which the target cannot hold.
func (l *Leftovers) Default(t *sdk.TableDesign, c *sdk.ColumnDesign) {
	text := string(c.Default.Kind)
	if c.Default.Kind == sdk.DefaultValue {
		text = fmt.Sprintf("%.80q", c.Default.Value)
	}
	l.Attr("default", ID("table", t.Table, ""), c.Column.Name, sdk.Attrs{"default": text}, "default")
}

// ID names a table, or something that belongs to it.
func ID(kind string, table sdk.TableName, name string) sdk.ObjectID {
	return sdk.ObjectID{Kind: kind, Schema: table.Schema, Table: table.Name, Name: name}
}

// Names hands out names that are unique in one scope, whatever their letter case.
type Names map[string]bool

// Take returns name, or where that is taken or over most bytes, one that ends in a hash of owner and name.
func (n Names) Take(owner, name string, most int) string {
	for taken := name; ; owner += "'" {
		if len(taken) <= most && !n[strings.ToLower(taken)] {
			n[strings.ToLower(taken)] = true
			return taken
		}
		tail := fmt.Sprintf("_%08x", crc32.ChecksumIEEE([]byte(owner+"\x00"+name)))
		taken = strings.ToValidUTF8(name[:min(len(name), most-len(tail))], "") + tail
	}
}

// Qualify puts the table's name before that of one of its objects, unless it is in there. An
// object with no name gets its columns' and the suffix.
func Qualify(table, name string, columns []string, suffix string) string {
	if name == "" {
		name = strings.Join(columns, "_") + suffix
	} else if strings.Contains(name, table) {
		return name
	}
	return table + "_" + name
}

// MatchKeys gives each integer column of a foreign key the type of the one that it refers to, as
// engines refuse keys between some. Types that the task chose stay.
func MatchKeys(tables []sdk.TableDesign, types map[Place]string) {
	for changed, rounds := true, 0; changed && rounds <= len(tables); rounds++ {
		changed = false
		for _, t := range tables {
			for _, k := range t.ForeignKeys {
				for i, name := range k.Columns {
					c, child, wanted := Column(&t, name), Place{t.Table, name}, types[Place{k.Parent, k.ParentColumns[i]}]
					if c != nil && c.As == "" && c.Column.Type == sdk.TypeInt && wanted != "" && types[child] != wanted {
						types[child], changed = wanted, true
					}
				}
			}
		}
	}
}

// Column returns nil if the table has none of that name.
func Column(t *sdk.TableDesign, name string) *sdk.ColumnDesign {
	if at := slices.IndexFunc(t.Columns, func(c sdk.ColumnDesign) bool { return c.Column.Name == name }); at >= 0 {
		return &t.Columns[at]
	}
	return nil
}

// IsKey reports whether the columns, in any order, are a primary or unique key of the table.
func IsKey(t *sdk.TableDesign, columns []string) bool {
	same := func(key []string) bool {
		return slices.Equal(slices.Sorted(slices.Values(key)), slices.Sorted(slices.Values(columns)))
	}
	return same(t.Primary) || slices.ContainsFunc(t.Indexes, func(ix sdk.IndexDesign) bool { return ix.Unique && same(ix.Columns) })
}

// ByName indexes tables.
func ByName(tables []sdk.TableDesign) map[sdk.TableName]*sdk.TableDesign {
	byName := make(map[sdk.TableName]*sdk.TableDesign, len(tables))
	for i := range tables {
		byName[tables[i].Table] = &tables[i]
	}
	return byName
}

// Notes gathers the columns that one remark is about.
type Notes map[string][]string

// Add notes a remark on a column.
func (n Notes) Add(remark string, t *sdk.TableDesign, c *sdk.ColumnDesign) {
	n[remark] = append(n[remark], t.Table.Name+"."+c.Column.Name)
}

// Lines returns one line for each remark.
func (n Notes) Lines() (lines []string) {
	const most = 10
	for remark, columns := range n {
		if len(columns) > most {
			columns = append(columns[:most:most], fmt.Sprintf("and %d more", len(columns)-most))
		}
		lines = append(lines, remark+": "+strings.Join(columns, ", "))
	}
	slices.Sort(lines)
	return lines
}
