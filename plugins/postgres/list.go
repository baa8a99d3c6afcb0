package postgres

import (
	"context"

	"github.com/caisson-dts/caisson/sdk"
)

// userSchema is a condition on pg_namespace n.
const userSchema = `n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'`

// notOfExtension is a condition that leaves out what CREATE EXTENSION makes.
func notOfExtension(catalog, oid string) string {
	return "NOT EXISTS (SELECT FROM pg_depend e WHERE e.classid = '" + catalog + "'::regclass AND e.objid = " + oid + " AND e.deptype = 'e')"
}

func (c *connector) List(context.Context) (sdk.Listing, error) {
	results, err := c.queries(
		// A clone has the same system identifier and OIDs, but did not start in the same microsecond.
		`SELECT pg_postmaster_start_time() || ' ' || oid, split_part(current_setting('server_version'), ' ', 1), current_setting('is_superuser') = 'on'
		FROM pg_database WHERE datname = current_database()`,
		`SELECT nspname FROM pg_namespace n WHERE `+userSchema,
		`SELECT n.nspname, c.relname, c.relkind IN ('r', 'p'), pn.nspname, p.relname
		FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
		LEFT JOIN pg_inherits i ON i.inhrelid = c.oid AND c.relispartition
		LEFT JOIN pg_class p ON p.oid = i.inhparent LEFT JOIN pg_namespace pn ON pn.oid = p.relnamespace
		WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f', 'S') AND `+userSchema+`
		AND (`+notOfExtension("pg_class", "c.oid")+` OR c.oid IN (SELECT unnest(extconfig) FROM pg_extension))
		AND (c.relkind <> 'S' OR NOT EXISTS (
			SELECT FROM pg_depend d WHERE d.classid = 'pg_class'::regclass AND d.objid = c.oid AND d.deptype IN ('a', 'i')))`)
	if err != nil {
		return sdk.Listing{}, err
	}
	server := results[0].first()
	listing := sdk.Listing{Identity: server.text(0), Server: "PostgreSQL " + server.text(1), Superuser: server.bool(2)}
	for _, r := range results[1] {
		listing.Schemas = append(listing.Schemas, r[0])
	}
	for _, r := range results[2] {
		relation := sdk.Relation{Table: sdk.TableName{Schema: r[0], Name: r[1]}, HasRows: r.bool(2)}
		if r[4] != "" {
			relation.PartitionOf = &sdk.TableName{Schema: r[3], Name: r[4]}
		}
		listing.Relations = append(listing.Relations, relation)
	}
	return listing, nil
}
