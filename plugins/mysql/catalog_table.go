package mysql

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/caisson-dts/caisson/plugins/internal/render"
	"github.com/caisson-dts/caisson/sdk"
)

// The hints of tables and indexes.
const (
	hintDatabaseCollation = "database collation"
	hintNextID            = "next id"
	// hintCounterKey is the index that an auto-increment column needs from the start.
	hintCounterKey = "auto increment key"
	// optionPrefix starts the attribute for a table option such as ROW_FORMAT.
	optionPrefix = "option "
)

func (r *catalogReader) tableObject(t *tableReading, attrs sdk.Attrs) sdk.Object {
	object := sdk.Object{ID: t.id(kindTable, ""), Group: sdk.GroupTable, Attrs: attrs, Hints: sdk.Attrs{}}
	maps.Copy(attrs, t.attributes[attributeOwner{kind: kindTable}])
	attrs["engine"], attrs["collation"] = t.engine, t.collation
	setText(attrs, "comment", t.comment)
	setText(attrs, "partitioning", partitioning(t.shown.partitions))
	object.Hints[hintDatabaseCollation] = r.databases[r.fold(t.name.Schema)]["collation"]
	if t.nextID != "1" && render.IsNumber([]byte(t.nextID)) {
		object.Hints[hintNextID] = t.nextID
	}
	if t.index(primaryName) != nil {
		key := r.indexObject(t, t.index(primaryName))
		attrs["primary key"] = "(" + key.Attrs["columns"] + ")" + indexOptions(key.Attrs)
	}
	if ix := t.counterKey(); ix != nil {
		key := r.indexObject(t, ix)
		object.Hints[hintCounterKey] = indexClause(&key)
	}
	for _, c := range t.columns {
		object.Parts = append(object.Parts, sdk.Part{Name: c.Name, Attrs: r.columnAttrs(t, c, &object)})
	}
	return object
}

func (r *catalogReader) columnAttrs(t *tableReading, c *column, object *sdk.Object) sdk.Attrs {
	attrs := sdk.Attrs{"type": c.Native}
	setText(attrs, "collation", c.collation)
	maps.Copy(attrs, t.attributes[attributeOwner{kindColumn, c.Name}])
	setText(attrs, "srid", c.srid)
	setText(attrs, "comment", c.comment)
	setFlag(attrs, "not null", c.NotNull)
	setFlag(attrs, "auto increment", c.autoIncrement)
	setFlag(attrs, "invisible", strings.Contains(c.extra, "INVISIBLE"))
	if _, rest, ok := strings.Cut(c.extra, "on update "); ok {
		clock, _, _ := strings.Cut(strings.ReplaceAll(rest, ",", " "), " ")
		attrs["on update"] = currentTimestamp(clock)
	}
	if c.Generated {
		attrs["generated"] = r.expression(c.expression, object)
		setFlag(attrs, "stored", strings.Contains(c.extra, "STORED"))
	} else if c.hasDefault {
		attrs["default"] = r.columnDefault(t, c, object)
	}
	item := t.shown.column(c.Name)
	if at := item.find("CHECK", "("); at >= 0 { // MariaDB
		inside, _ := item[at:].group()
		attrs["check"] = inside.String()
	}
	return attrs
}

// counterKey returns the index that serves the auto-increment column, unless the primary key does.
func (t *table) counterKey() *index {
	serves := func(ix *index) bool {
		parts := ix.parts
		if t.engine == "InnoDB" {
			parts = parts[:min(1, len(parts))]
		}
		return slices.ContainsFunc(parts, func(p indexPart) bool { return p.column != nil && p.column.autoIncrement })
	}
	at := slices.IndexFunc(t.indexes, serves)
	if primary := t.index(primaryName); at < 0 || primary != nil && serves(primary) {
		return nil
	}
	return t.indexes[at]
}

func (r *catalogReader) indexObject(t *tableReading, ix *index) sdk.Object {
	attrs := sdk.Attrs{}
	object := sdk.Object{
		ID: t.id(kindIndex, ix.name), Group: sdk.GroupIndex, Attrs: attrs, Hints: sdk.Attrs{}, Needs: []sdk.ObjectID{t.id(kindTable, "")},
	}
	if ix == t.counterKey() {
		object.Hints[hintCounterKey] = yes
	}
	attrs["columns"] = joinMap(ix.parts, func(part indexPart) (text string) {
		if part.column != nil {
			text = quoteName(part.column.Name)
		} else {
			text = "(" + r.expression(part.expression, &object) + ")"
		}
		if part.prefix > 0 {
			text += "(" + strconv.FormatInt(part.prefix, 10) + ")"
		}
		if part.descending {
			text += " DESC"
		}
		return text
	})
	switch {
	case ix.unique:
		object.Group, attrs["kind"] = sdk.GroupTable, "UNIQUE"
	case ix.method != "BTREE" && ix.method != "HASH":
		attrs["kind"] = ix.method
	}
	if (ix.method == "HASH") != (t.engine == "MEMORY") { // not the engine's own
		attrs["method"] = ix.method
	}
	maps.Copy(attrs, t.attributes[attributeOwner{kindIndex, ix.name}])
	setText(attrs, "comment", ix.comment)
	setFlag(attrs, r.dialect("invisible", "ignored"), ix.invisible)
	item := t.shown.index(ix.name)
	if at := item.find("WITH", "PARSER"); at >= 0 {
		attrs["parser"] = item.at(at + 2).value()
	}
	if at := item.find("KEY_BLOCK_SIZE", "="); at >= 0 && t.engine != "InnoDB" { // InnoDB ignores it
		attrs["key block size"] = item.at(at + 2).text
	}
	return object
}

func (d definition) column(name string) tokens {
	for _, item := range d.items {
		if item.at(0).isName() && item.at(0).value() == name {
			return item
		}
	}
	return nil
}

func (d definition) index(name string) tokens {
	if at := d.indexAt(name); at >= 0 {
		return d.items[at]
	}
	return nil
}

func (d definition) indexAt(name string) int {
	return slices.IndexFunc(d.items, func(item tokens) bool {
		at := item.find("KEY")
		return (at == 0 || at == 1) && (item.at(at+1).value() == name || name == primaryName && item.startsWith(primaryName))
	})
}

// understood is false if the table has something that no attribute stands for, such as a period.
func (d definition) understood() bool {
	known := []string{"PRIMARY", "UNIQUE", "KEY", "FULLTEXT", "SPATIAL", "CONSTRAINT"}
	return !slices.ContainsFunc(d.items, func(item tokens) bool {
		return !item.at(0).isName() && !slices.Contains(known, item.at(0).text)
	})
}

// tableOptions returns the options of SHOW CREATE TABLE that information_schema has no column for.
// Where a server keeps its files is its own affair, and is left out.
func tableOptions(options tokens) (attrs sdk.Attrs, understood bool) {
	attrs = sdk.Attrs{}
	for len(options) > 0 {
		switch {
		case options.startsWith("DEFAULT"), options.startsWith("DATA"), options.startsWith("INDEX"):
			options = options[1:]
			continue
		case options.startsWith("TABLESPACE"), options.startsWith("STORAGE"):
			options = options.from(2)
			continue
		case options.at(1).text != "=", options.startsWith("UNION"), options.startsWith("CONNECTION"):
			return nil, false
		}
		name, value := strings.ToLower(options[0].value()), options.at(2).text
		switch name {
		case "engine", "auto_increment", "charset", "collate", "comment", "directory", "autoextend_size", "engine_attribute", "secondary_engine_attribute":
		default:
			if name != "encryption" || value != "'N'" {
				attrs[optionPrefix+name] = value
			}
		}
		options = options.from(3)
	}
	return attrs, true
}

// partitioning puts the clause on one line, less each partition's engine and place on disk.
func partitioning(clause tokens) string {
	var kept tokens
	for len(clause) > 0 {
		switch {
		case clause.startsWith("ENGINE", "="), clause.startsWith("TABLESPACE", "="):
			clause = clause.from(3)
		case clause.startsWith("DATA", "DIRECTORY", "="), clause.startsWith("INDEX", "DIRECTORY", "="):
			clause = clause.from(4)
		default:
			kept, clause = append(kept, clause[0]), clause[1:]
		}
	}
	return kept.String()
}
