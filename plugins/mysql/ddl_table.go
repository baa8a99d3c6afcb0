package mysql

import (
	"cmp"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

const usualEngine = "InnoDB"

func (r renderer) renderTable(pair sdk.Pair) sdk.Rendered {
	want, have := pair.Want, pair.Have
	differs := func(name string) bool { return want != nil && have != nil && want.Attrs[name] != have.Attrs[name] }
	out := show(pair, func(t *sdk.Object) string {
		return "CREATE TABLE " + quoteName(t.ID.Table) + " (" + strings.Join(r.tableItems(t, false), ", ") + ")" + tableTail(t,
			differs("engine") || t.Attrs["engine"] != usualEngine,
			differs("collation") || t.Attrs["collation"] != t.Hints[hintDatabaseCollation], "")
	})
	switch {
	case have == nil:
		out.Steps = []sdk.Step{{SQL: r.createTable(want), Phase: sdk.PhaseCreate}}
	case want == nil:
		out.Steps = []sdk.Step{{SQL: "DROP TABLE " + quoteTable(tableOf(have)), Phase: sdk.PhaseDrop, Hazard: "drops the table and its rows"}}
	default:
		out.Displaces = r.displacedBy(want, have)
		out.Steps = r.alterTable(want, have)
		for i := range out.Steps {
			if len(out.Displaces) > 0 {
				out.Steps[i].Hazard = cmp.Or(out.Steps[i].Hazard, "it must follow the drop of the keys that are in its way")
			}
		}
	}
	return out
}

func (r renderer) createTable(t *sdk.Object) string {
	items := r.tableItems(t, true)
	if key := t.Hints[hintCounterKey]; key != "" {
		items = append(items, key)
	}
	collation := t.Attrs["collation"]
	return "CREATE TABLE IF NOT EXISTS " + quoteTable(tableOf(t)) + " (" + strings.Join(items, ", ") + ")" + tableTail(t,
		t.Attrs["engine"] != usualEngine || r.variables["default_storage_engine"] != usualEngine,
		collation != t.Hints[hintDatabaseCollation] || collation != r.collations[r.fold(t.ID.Schema)], t.Hints[hintNextID])
}

func (r renderer) tableItems(t *sdk.Object, toRun bool) []string {
	items := make([]string, 0, len(t.Parts)+1)
	for _, c := range t.Parts {
		items = append(items, r.columnSQL(t, c, t.Attrs["collation"], toRun))
	}
	if key, ok := t.Attrs["primary key"]; ok {
		items = append(items, "PRIMARY KEY "+key)
	}
	return items
}

func tableTail(t *sdk.Object, withEngine, withCollation bool, nextID string) (text string) {
	if withEngine {
		text += " ENGINE=" + t.Attrs["engine"]
	}
	if nextID != "" {
		text += " AUTO_INCREMENT=" + nextID
	}
	if withCollation {
		text += " " + collationOption(t)
	}
	return text + optionsSQL(t.Attrs) + when(t.Attrs, "comment", " COMMENT="+quoteText(t.Attrs["comment"])) +
		when(t.Attrs, "partitioning", " "+t.Attrs["partitioning"])
}

func collationOption(t *sdk.Object) string {
	return "DEFAULT CHARSET=" + charsetOf(t.Attrs["collation"]) + " COLLATE=" + t.Attrs["collation"]
}

// optionSQL sets an option, or puts it back to its default if value is empty.
func optionSQL(attr, value string) string {
	name := strings.TrimPrefix(attr, optionPrefix)
	reset := "DEFAULT"
	switch name {
	case "min_rows", "max_rows", "avg_row_length", "checksum", "delay_key_write", "key_block_size":
		reset = "0"
	case "compression", "engine_attribute", "secondary_engine_attribute":
		reset = "''"
	case "encryption":
		reset = "'N'"
	case "secondary_engine":
		reset = "NULL"
	}
	return strings.ToUpper(name) + "=" + cmp.Or(value, reset)
}

// columnSQL defines a column of t for a table whose default collation is inherited.
func (r renderer) columnSQL(t *sdk.Object, c sdk.Part, inherited string, toRun bool) string {
	attrs := c.Attrs
	text := quoteName(c.Name) + " " + attrs["type"]
	if collation, ok := attrs["collation"]; ok && collation != inherited {
		text += " CHARACTER SET " + charsetOf(collation) + " COLLATE " + collation
	}
	instant := strings.HasPrefix(attrs["type"], "timestamp")
	if expression, ok := attrs["generated"]; ok {
		text += " GENERATED ALWAYS AS (" + written(t, expression) + ")" + cmp.Or(when(attrs, "stored", " STORED"), " VIRTUAL")
	} else if instant && attrs["not null"] == "" {
		text += " NULL" // a server may be set to make timestamps NOT NULL
	}
	text += when(attrs, "not null", " NOT NULL") + when(attrs, "srid", " SRID "+attrs["srid"])
	if value, ok := attrs["default"]; ok {
		exact, known := t.Hints[hintWritten+c.Name+" "+value]
		switch {
		case strings.HasPrefix(value, "("):
			value = "(" + written(t, value[1:len(value)-1]) + ")"
		case !toRun:
		case known:
			value = exact
		case instant && strings.HasPrefix(value, "'") && !strings.HasPrefix(value, "'0000") && !r.mariaDB && r.since(8, 0, 19):
			value = strings.TrimSuffix(value, "'") + "+00:00'" // whatever the client's time zone
		}
		text += " DEFAULT " + value
	}
	return text + when(attrs, "on update", " ON UPDATE "+attrs["on update"]) + when(attrs, "auto increment", " AUTO_INCREMENT") +
		when(attrs, "invisible", " INVISIBLE") + when(attrs, "comment", " COMMENT "+quoteText(attrs["comment"])) +
		when(attrs, "check", " CHECK ("+attrs["check"]+")") + optionsSQL(attrs)
}
