package mysql

import (
	"slices"

	"github.com/caisson-dts/caisson/sdk"
)

type foreignKey struct {
	name                   string
	columns, parentColumns []string
	parent                 sdk.TableName
	onDelete, onUpdate     string
}

type check struct {
	name, clause string
	enforced     bool
}

const (
	typeForeignKey = "FOREIGN KEY"
	typeCheck      = "CHECK"
)

func (t *tableReading) foreignKey(name string) *foreignKey {
	at := slices.IndexFunc(t.foreignKeys, func(key *foreignKey) bool { return key.name == name })
	if at < 0 {
		return nil
	}
	return t.foreignKeys[at]
}

// readConstraints reads MySQL's. The views are joined here, where that takes linear time.
func readConstraints(set *tableSet, readings map[*table]*tableReading) error {
	err := set.each("SELECT TABLE_NAME, CONSTRAINT_NAME, COLUMN_NAME, REFERENCED_TABLE_SCHEMA, REFERENCED_TABLE_NAME, "+
		"REFERENCED_COLUMN_NAME FROM information_schema.KEY_COLUMN_USAGE", "TABLE_SCHEMA",
		" AND REFERENCED_TABLE_NAME IS NOT NULL ORDER BY ORDINAL_POSITION", func(t *table, row record) {
			key := readings[t].foreignKey(row.text(1))
			if key == nil {
				key = &foreignKey{name: row.text(1), parent: sdk.TableName{Schema: row.text(3), Name: row.text(4)}}
				readings[t].foreignKeys = append(readings[t].foreignKeys, key)
			}
			key.columns, key.parentColumns = append(key.columns, row.text(2)), append(key.parentColumns, row.text(5))
		})
	if err != nil {
		return err
	}
	err = set.each("SELECT TABLE_NAME, CONSTRAINT_NAME, DELETE_RULE, UPDATE_RULE FROM information_schema.REFERENTIAL_CONSTRAINTS",
		"CONSTRAINT_SCHEMA", "", func(t *table, row record) {
			if key := readings[t].foreignKey(row.text(1)); key != nil {
				key.onDelete, key.onUpdate = row.text(2), row.text(3)
			}
		})
	if err != nil || !set.since(8, 0, 16) {
		return err
	}
	rows, err := set.query("SELECT CONSTRAINT_NAME, CHECK_CLAUSE FROM information_schema.CHECK_CONSTRAINTS " +
		"WHERE CONSTRAINT_SCHEMA = " + quoteText(set.schema))
	if err != nil || len(rows) == 0 {
		return err
	}
	clauses := map[string]string{}
	for _, row := range rows {
		clauses[row.text(0)] = row.text(1)
	}
	return set.each("SELECT TABLE_NAME, CONSTRAINT_NAME, ENFORCED FROM information_schema.TABLE_CONSTRAINTS",
		"TABLE_SCHEMA", " AND CONSTRAINT_TYPE = 'CHECK'", func(t *table, row record) {
			readings[t].checks = append(readings[t].checks, check{name: row.text(1), clause: clauses[row.text(1)], enforced: row.text(2) == "YES"})
		})
}

// parseConstraints takes MariaDB's from SHOW CREATE TABLE.
func (t *tableReading) parseConstraints() {
	for _, item := range t.shown.items {
		if !item.startsWith("CONSTRAINT") {
			continue
		}
		name := item.at(1).value()
		inside, rest := item.group()
		if item.from(2).startsWith(typeCheck) {
			t.checks = append(t.checks, check{name: name, clause: inside.String(), enforced: true})
			continue
		}
		parent := sdk.TableName{Schema: t.name.Schema, Name: rest.at(1).value()} // after REFERENCES
		if rest.at(2).text == "." {
			parent = sdk.TableName{Schema: parent.Name, Name: rest.at(3).value()}
		}
		parentColumns, actions := rest.group()
		t.foreignKeys = append(t.foreignKeys, &foreignKey{
			name: name, columns: inside.values(), parent: parent, parentColumns: parentColumns.values(),
			onDelete: action(actions, "DELETE"), onUpdate: action(actions, "UPDATE"),
		})
	}
}

func action(actions tokens, event string) string {
	at := actions.find("ON", event)
	if at < 0 {
		return ""
	}
	words := actions.from(at + 2)
	if next := words.find("ON"); next >= 0 {
		words = words[:next]
	}
	return words.String()
}

// serving returns the indexes that a foreign key on the columns may lean on.
func (t *table) serving(columns []string) (ids []sdk.ObjectID) {
	for _, ix := range t.indexes {
		leads := slices.EqualFunc(ix.parts[:min(len(columns), len(ix.parts))], columns, func(p indexPart, name string) bool {
			return p.column != nil && p.column == t.column(name)
		})
		if leads && ix.name != primaryName {
			ids = append(ids, t.id(kindIndex, ix.name))
		}
	}
	return ids
}

// keyClaims makes a target-only index of a foreign key go before its successor comes. If the
// server made it for the key, it would vanish by itself then, and a later drop would fail.
func (r *catalogReader) keyClaims(t *tableReading, ix *index) (claims []string) {
	for _, key := range t.foreignKeys {
		if slices.Contains(t.serving(key.columns), t.id(kindIndex, ix.name)) {
			claims = append(claims, "key index "+quoteTable(r.foldTable(r.scope.Routes.Table(t.name)))+joinMap(key.columns, quoteName))
		}
	}
	return claims
}

func (r *catalogReader) addConstraints(t *tableReading) {
	start := func(name, kind string) sdk.Object {
		return sdk.Object{
			ID: t.id(kindConstraint, name), Group: sdk.GroupConstraint,
			Attrs: sdk.Attrs{"type": kind}, Hints: sdk.Attrs{}, Needs: []sdk.ObjectID{t.id(kindTable, "")},
		}
	}
	for _, key := range t.foreignKeys {
		object := start(key.name, typeForeignKey)
		object.Needs = append(object.Needs, sdk.ObjectID{Kind: kindTable, Schema: key.parent.Schema, Table: key.parent.Name})
		object.Needs = append(object.Needs, t.serving(key.columns)...)
		if parent := r.tables.byName[r.fold(key.parent.Name)]; parent != nil && r.fold(key.parent.Schema) == r.fold(t.name.Schema) {
			object.Needs = append(object.Needs, parent.serving(key.parentColumns)...)
		}
		parent := r.scope.Routes.Table(key.parent)
		references := quoteTable(parent)
		if r.fold(parent.Schema) == r.fold(r.scope.Routes.Table(t.name).Schema) {
			references = quoteName(parent.Name)
		}
		object.Attrs["columns"] = joinMap(key.columns, quoteName)
		object.Attrs["references"] = references + " (" + joinMap(key.parentColumns, quoteName) + ")"
		for name, rule := range map[string]string{"on delete": key.onDelete, "on update": key.onUpdate} {
			switch rule {
			case "", r.dialect("NO ACTION", "RESTRICT"):
			case r.dialect("RESTRICT", "NO ACTION"): // the same thing in other words
				object.Hints[name] = rule
			default:
				object.Attrs[name] = rule
			}
		}
		r.add(object)
	}
	for _, c := range t.checks {
		if t.foreignKey(c.name) != nil { // MySQL allows it, and the two would have one key
			r.unread(sdk.GroupConstraint, t.id("check", c.name))
			continue
		}
		object := start(c.name, typeCheck)
		object.Attrs["condition"] = r.expression(c.clause, &object)
		setFlag(object.Attrs, "not enforced", !c.enforced)
		r.add(object)
	}
}
