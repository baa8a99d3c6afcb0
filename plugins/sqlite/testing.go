package sqlite

import (
	"context"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

// storageClasses are the types whose values SQLite keeps as they are.
var storageClasses = map[sdk.Type]string{sdk.TypeInt: "INTEGER", sdk.TypeFloat: "REAL", sdk.TypeText: "TEXT", sdk.TypeBytes: "BLOB"}

func (c *connector) MakeTestTable(ctx context.Context, table sdk.TableDesign) error {
	var parts, key []string
	for _, column := range table.Columns {
		part := quoteName(column.Column.Name) + " " + storageClasses[column.Column.Type]
		if column.Counter {
			part, table.Primary = part+" PRIMARY KEY AUTOINCREMENT", nil
		}
		if column.Column.NotNull {
			part += " NOT NULL"
		}
		if column.Default != nil {
			part += " DEFAULT " + quoteText(string(column.Default.Value))
		}
		parts = append(parts, part)
	}
	for _, name := range table.Primary {
		key = append(key, quoteName(name))
	}
	if key != nil {
		parts = append(parts, "PRIMARY KEY ("+strings.Join(key, ", ")+")")
	}
	return c.ApplyDDL(ctx, "CREATE TABLE "+quoteTable(table.Table.Name)+" ("+strings.Join(parts, ", ")+")")
}

func (c *connector) DropTestTable(ctx context.Context, table sdk.TableName) error {
	return c.ApplyDDL(ctx, "DROP TABLE IF EXISTS "+quoteTable(table.Name))
}
