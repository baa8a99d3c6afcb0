package mysql

import (
	"context"
	"fmt"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

const userSchemas = " NOT IN ('information_schema', 'mysql', 'performance_schema', 'sys')"

// List is limited to what the account has some privilege on: the server shows it nothing else.
// It never reports a superuser: accounts are not copied, so definers count only if rbac is named.
func (c *connector) List(context.Context) (sdk.Listing, error) {
	version, _, _ := strings.Cut(c.variables["version"], "-")
	listing := sdk.Listing{Identity: c.identity(), Server: c.dialect("MySQL ", "MariaDB ") + version, FoldsCase: c.foldsCase()}
	schemas, err := c.query("SELECT SCHEMA_NAME FROM information_schema.SCHEMATA WHERE CAST(SCHEMA_NAME AS BINARY)" + userSchemas)
	if err != nil {
		return listing, fmt.Errorf("list databases: %w", err)
	}
	for _, row := range schemas {
		listing.Schemas = append(listing.Schemas, row.text(0))
	}
	tables, err := c.query("SELECT TABLE_SCHEMA, TABLE_NAME, TABLE_TYPE FROM information_schema.TABLES " +
		"WHERE TABLE_TYPE <> 'TEMPORARY' AND CAST(TABLE_SCHEMA AS BINARY)" + userSchemas)
	if err != nil {
		return listing, fmt.Errorf("list tables: %w", err)
	}
	for _, row := range tables {
		listing.Relations = append(listing.Relations, sdk.Relation{
			Table:   sdk.TableName{Schema: row.text(0), Name: row.text(1)},
			HasRows: kindOf(row.text(2)) == kindTable,
		})
	}
	return listing, nil
}

// kindOf turns a TABLE_TYPE into a kind of object.
func kindOf(tableType string) string {
	if tableType == "BASE TABLE" || tableType == "SYSTEM VERSIONED" {
		return kindTable
	}
	return strings.ToLower(tableType)
}
