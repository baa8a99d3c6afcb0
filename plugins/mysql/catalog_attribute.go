package mysql

import "github.com/caisson-dts/caisson/sdk"

// engineAttributes are the names of the JSON texts that MySQL keeps for storage engines.
var engineAttributes = [...]string{"engine_attribute", "secondary_engine_attribute"}

// attributeOwner is a table (with no name), a column or an index.
type attributeOwner struct{ kind, name string }

const kindColumn = "column"

func readEngineAttributes(set *tableSet, readings map[*table]*tableReading) error {
	if set.mariaDB || !set.since(8, 0, 21) {
		return nil
	}
	for _, view := range []struct{ kind, name, from, schema string }{
		{kindTable, "''", "TABLES_EXTENSIONS", "TABLE_SCHEMA"},
		{kindColumn, "COLUMN_NAME", "COLUMNS_EXTENSIONS", "TABLE_SCHEMA"},
		{kindIndex, "CONSTRAINT_NAME", "TABLE_CONSTRAINTS_EXTENSIONS", "CONSTRAINT_SCHEMA"},
	} {
		err := set.each("SELECT TABLE_NAME, "+view.name+", ENGINE_ATTRIBUTE, SECONDARY_ENGINE_ATTRIBUTE FROM information_schema."+view.from,
			view.schema, " AND COALESCE(ENGINE_ATTRIBUTE, SECONDARY_ENGINE_ATTRIBUTE) IS NOT NULL", func(t *table, row record) {
				attrs := sdk.Attrs{}
				for i, name := range engineAttributes {
					if !row.null(2 + i) {
						attrs[optionPrefix+name] = quoteText(row.text(2 + i))
					}
				}
				if readings[t].attributes == nil {
					readings[t].attributes = map[attributeOwner]sdk.Attrs{}
				}
				readings[t].attributes[attributeOwner{view.kind, row.text(1)}] = attrs
			})
		if err != nil {
			return err
		}
	}
	return nil
}

// optionsSQL spells the options of a column or an index.
func optionsSQL(attrs sdk.Attrs) (text string) {
	for _, name := range sortedOptions(attrs) {
		text += " " + optionSQL(name, attrs[name])
	}
	return text
}
