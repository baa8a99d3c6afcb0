package sqlite

import (
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

const (
	yes               = "yes"
	attrUnique        = "unique"
	attrGenerated     = "generated"
	attrAutoincrement = "autoincrement"
	attrRowID         = "rowid column"
	attrWithoutRowID  = "without rowid"

	// hintAdd, before a column's name, has its definition if ADD COLUMN accepts that.
	hintAdd = "add "
	// hintOwner, before an attribute of the table, has the column in whose definition it stands.
	hintOwner = "owner "
)

var constraintWords = []string{"constraint", "primary", "not", "null", "unique", "check", "default", "collate", "references", "as", "deferrable"}

// tableParser reads a CREATE TABLE, as no pragma tells checks, generating expressions or conflict
// clauses. A constraint becomes an attribute of the table, whether it stands by a column or alone.
type tableParser struct {
	o     *sdk.Object
	known names
	rest  tokens
	// column is nil within a table constraint.
	column  *sdk.Part
	addable bool
	// name is that of the coming constraint.
	name string
}

// describeTable sets the attributes and parts of o. It reports whether it understood every word.
func describeTable(o *sdk.Object, t *table, body tokens) bool {
	p := &tableParser{o: o, known: names{"rowid": true, "oid": true, "_rowid_": true}}
	for _, col := range t.columns {
		if p.known[fold(col.Name)] = true; col.isRowID {
			o.Attrs[attrRowID] = canonicalName(col.Name)
		}
	}
	list, options := body.group()
	for i, item := range list.split() {
		p.rest, p.column, p.addable, p.name = item, nil, true, ""
		if i < len(t.columns) {
			p.startColumn(t.columns[i])
		}
		for len(p.rest) > 0 {
			if !p.constraint() {
				return false
			}
		}
		if p.column == nil {
			continue
		}
		if attrs := p.column.Attrs; p.addable && (attrs["not null"] == "" || attrs["default"] != "") {
			o.Hints[hintAdd+p.column.Name] = item.String()
		}
		o.Parts = append(o.Parts, *p.column)
	}
	for _, option := range options.split() {
		if len(option) > 0 {
			o.Attrs[p.known.canonical(option)] = yes
		}
	}
	return len(o.Parts) == len(t.columns)
}

func (p *tableParser) next() token {
	t := p.rest.at(0)
	p.rest = p.rest.from(1)
	return t
}

// take passes over these words, if they come next.
func (p *tableParser) take(words ...string) bool {
	for i, word := range words {
		if !p.rest.at(i).is(word) {
			return false
		}
	}
	p.rest = p.rest[len(words):]
	return true
}

func (p *tableParser) group() (inside tokens) {
	inside, p.rest = p.rest.group()
	return inside
}

func (p *tableParser) startColumn(col *column) {
	p.column = &sdk.Part{Name: col.Name, Attrs: sdk.Attrs{}}
	for p.next(); len(p.rest) > 0 && !p.rest[0].is(constraintWords...) && (!p.rest[0].is("generated") || !p.rest.at(1).is("always")); {
		p.next()
	}
	if col.Native != "" {
		p.column.Attrs["type"] = names{}.canonical(tokenize(col.Native))
	}
}

func (p *tableParser) constraint() bool {
	switch {
	case p.take("constraint"):
		p.name = canonicalName(p.next().value)
		return true
	case p.take("primary", "key"):
		p.primaryKey()
	case p.take("unique"):
		p.addable = false
		p.add("unique "+p.known.canonicalKey(p.keyColumns())+p.onConflict(), yes)
	case p.take("check"):
		p.add("check ("+p.known.canonical(p.group())+")", yes)
		p.onConflict() // SQLite ignores it
	case p.take("foreign", "key"), p.rest[0].is("references"):
		p.foreignKey()
	case p.column == nil || !p.columnConstraint():
		return false
	}
	p.name = ""
	return true
}

func (p *tableParser) columnConstraint() bool {
	attrs := p.column.Attrs
	switch {
	case p.take("not", "null"):
		attrs["not null"] = yes + p.onConflict()
	case p.take("null"):
		p.onConflict()
	case p.take("collate"):
		if attrs["collation"] = canonicalName(p.next().value); attrs["collation"] == "binary" {
			delete(attrs, "collation")
		}
	case p.take("default"):
		if attrs["default"] = p.defaultValue(); attrs["default"] == "null" {
			delete(attrs, "default")
		}
	case p.take("generated", "always", "as"), p.take("as"):
		attrs[attrGenerated] = p.known.canonical(p.group())
		if p.take("stored") {
			attrs["stored"], p.addable = yes, false
		}
		p.take("virtual")
	default:
		return false
	}
	return true
}

func (p *tableParser) defaultValue() string {
	if p.rest.at(0).is("(") {
		p.addable = false
		return names{}.canonical(p.group())
	}
	switch t := p.next(); {
	case t.is("+", "-"):
		return names{}.canonical(tokens{t, p.next()})
	case t.is("current_date", "current_time", "current_timestamp"):
		p.addable = false
		return fold(t.text)
	case t.is("null", "true", "false"), t.kind == tokenNumber:
		return fold(t.text)
	default: // even a bare word is a string here
		return quoteText(t.value)
	}
}

// add sets an attribute of the table.
func (p *tableParser) add(attr, value string) {
	if p.name != "" {
		value += ", named " + p.name
	}
	if p.o.Attrs[attr] = value; p.column != nil {
		p.o.Hints[hintOwner+attr] = p.column.Name
	}
}

// keyColumns returns the list of a table constraint, or the column that is being defined.
func (p *tableParser) keyColumns() tokens {
	if p.column == nil {
		return p.group()
	}
	list := tokens{nameToken(p.column.Name)}
	if p.rest.at(0).is("asc", "desc") {
		list = append(list, p.next())
	}
	return list
}

func (p *tableParser) onConflict() string {
	if p.take("on", "conflict") {
		if action := p.next(); !action.is("abort") {
			return " on conflict " + fold(action.text)
		}
	}
	return ""
}

func (p *tableParser) primaryKey() {
	list := p.keyColumns()
	conflict := p.onConflict()
	if p.take("autoincrement") || list.has("autoincrement") {
		p.o.Attrs[attrAutoincrement] = yes
		list = slices.DeleteFunc(slices.Clone(list), func(t token) bool { return t.is("autoincrement") })
	}
	p.addable = false
	p.add("primary key", p.known.canonicalKey(list)+conflict)
}

func (p *tableParser) foreignKey() {
	text := "foreign key " + nameList(p.keyColumns())
	p.take("references")
	text += " references " + canonicalName(p.next().value)
	if columns := p.group(); len(columns) > 0 {
		text += " " + nameList(columns)
	}
	actions := map[string]string{}
	for p.rest.at(0).is("on", "match") {
		if p.next().is("match") { // SQLite ignores it
			p.next()
			continue
		}
		event := fold(p.next().text)
		if actions[event] = fold(p.next().text); actions[event] == "set" || actions[event] == "no" {
			actions[event] += " " + fold(p.next().text)
		}
	}
	for _, event := range []string{"delete", "update"} {
		if action := actions[event]; action != "" && action != "no action" {
			text += " on " + event + " " + action
		}
	}
	if p.take("deferrable", "initially", "deferred") {
		text += " deferred"
	} else if (p.take("deferrable") || p.take("not", "deferrable")) && p.take("initially") {
		p.next()
	}
	p.add(text, yes)
}

func nameList(list tokens) string {
	var items []string
	for _, item := range list.split() {
		items = append(items, canonicalName(item.at(0).value))
	}
	return "(" + strings.Join(items, ", ") + ")"
}
