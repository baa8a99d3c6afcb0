package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/plugins/internal/finding"
	"github.com/caisson-dts/caisson/sdk"
)

// precheck is one run of the checks.
type precheck struct {
	*connector
	sdk.PrecheckRequest
	list finding.List
	// account and database are quoted.
	account, database string
	// creates is set if the account may create schemas and publications.
	creates, replicates bool
	// selected is SQL for s: the request's tables, numbered from 0 by n, with the oids of those that exist.
	selected string
}

func (c *connector) Precheck(_ context.Context, req sdk.PrecheckRequest) ([]sdk.Finding, error) {
	p := precheck{connector: c, PrecheckRequest: req}
	var schemas, names []string
	for _, t := range req.Stream.Tables {
		schemas, names = append(schemas, t.Table.Schema), append(names, t.Table.Name)
	}
	p.selected = `WITH s AS (SELECT u.n - 1 AS n, ns.oid AS namespace, c.oid FROM unnest(` + textArray(schemas) + `, ` + textArray(names) + `) WITH ORDINALITY u(schema, name, n)
		LEFT JOIN pg_namespace ns ON ns.nspname = u.schema LEFT JOIN pg_class c ON c.relnamespace = ns.oid AND c.relname = u.name AND c.relkind IN ('r', 'p')) `
	p.list.Start(finding.Version) // an older server is refused at login
	checks := []func() error{p.readAccount, p.checkReading, p.checkStructures}
	if req.Target {
		checks = []func() error{p.readAccount, p.checkWriting, p.checkStructures}
	} else if req.Changes {
		checks = []func() error{p.readAccount, p.checkLog, p.checkReading, p.checkIdentities, p.checkStructures}
	}
	for _, check := range checks {
		if err := check(); err != nil {
			return nil, fmt.Errorf("precheck: %w", err)
		}
	}
	return p.list.Findings(), nil
}

// tableOf returns the table that a record's first value numbers.
func (p *precheck) tableOf(r record) *sdk.StreamTable { return &p.Stream.Tables[r.int(0)] }

func (p *precheck) readAccount() error {
	rows, err := p.ask(`SELECT current_user, current_database(), has_database_privilege(current_database(), 'CREATE'),
		rolsuper OR rolreplication OR EXISTS (SELECT FROM pg_roles WHERE rolname = 'rds_replication' AND pg_has_role(oid, 'USAGE'))
		FROM pg_roles WHERE rolname = current_user`)
	r := rows.first()
	p.account, p.database, p.creates, p.replicates = quoteName(r.text(0)), quoteName(r.text(1)), r.bool(2), r.bool(3)
	return err
}

func (p *precheck) checkLog() error {
	slot := quoteText(slotName(p.Stream))
	rows, err := p.ask(`SELECT current_setting('wal_level'), current_setting('max_wal_senders'), (SELECT count(*) FROM pg_stat_replication),
		current_setting('max_replication_slots'), count(*), bool_or(slot_name = ` + slot + `), bool_or(slot_name = ` + slot + ` AND active)
		FROM pg_replication_slots`)
	if err != nil {
		return err
	}
	const spare = 4
	f, r := p.list.Start(finding.Changes), rows.first()
	if r.text(0) != "logical" {
		f.Fail("ALTER SYSTEM SET wal_level = logical;", "wal_level is %s, and must be logical; a change takes a restart", r.text(0))
	}
	if r.int(2) >= r.int(1) && !r.bool(6) {
		f.Fail(fmt.Sprintf("ALTER SYSTEM SET max_wal_senders = %d;", r.int(1)+spare), "no WAL sender is free, of %d; a change takes a restart", r.int(1))
	}
	if r.int(4) >= r.int(3) && !r.bool(5) {
		f.Fail(fmt.Sprintf("ALTER SYSTEM SET max_replication_slots = %d;", r.int(3)+spare), "no replication slot is free, of %d; a change takes a restart", r.int(3))
	} else if free := r.int(3) - r.int(4); free == 0 || free == 1 && !r.bool(5) {
		f.Warn(fmt.Sprintf("ALTER SYSTEM SET max_replication_slots = %d;", r.int(3)+spare), "no replication slot is left for the temporary one that a copy's snapshot takes")
	}
	return nil
}

func (p *precheck) lacks(f *finding.Finding, privileges, on string) {
	f.Fail(fmt.Sprintf("GRANT %s ON %s TO %s;", privileges, on, p.account), "the account lacks %s on %s", privileges, on)
}

// checkAccess checks the privileges on the tables that exist.
func (p *precheck) checkAccess(f *finding.Finding, privileges string) error {
	rows, err := p.ask(p.selected + `SELECT n, has_schema_privilege(namespace, 'USAGE'), row_security_active(oid),
		(SELECT string_agg(p, ', ') FROM unnest('{` + privileges + `}'::text[]) p WHERE NOT has_table_privilege(oid, p)),
		(SELECT string_agg(attname, chr(1)) FROM pg_attribute WHERE attrelid = oid AND attnum > 0 AND NOT attisdropped AND NOT has_column_privilege(oid, attnum, 'SELECT'))
		FROM s WHERE oid IS NOT NULL ORDER BY n`)
	for _, r := range rows {
		t := p.tableOf(r)
		if !r.bool(1) {
			p.lacks(f, "USAGE", "SCHEMA "+quoteName(t.Table.Schema))
		}
		if r.bool(2) {
			f.Fail("ALTER ROLE "+p.account+" BYPASSRLS;", "row security on %s applies to the account", t.Table)
		}
		// Grants on columns will do for a reader, if they cover all that it reads.
		wanted := func(column string) bool { return column != "" && !slices.Contains(t.SkipColumns, column) }
		if r[3] != "" && (p.Target || slices.ContainsFunc(strings.Split(r[4], "\x01"), wanted)) {
			p.lacks(f, r[3], quoteTable(t.Table))
		}
	}
	return err
}

func (p *precheck) checkReading() error {
	f := p.list.Start(finding.Permission)
	if err := p.checkAccess(f, "SELECT"); err != nil || !p.Changes {
		return err
	}
	if !p.replicates {
		f.Fail("ALTER ROLE "+p.account+" REPLICATION;", "the account lacks REPLICATION")
	}
	// A publication that someone else has made spares the account both rights.
	both, err := p.publications(p.Stream)
	if err != nil {
		return err
	}
	publication := quoteText(both[0].name)
	rows, err := p.ask(p.selected + `SELECT n, pg_has_role(c.relowner, 'USAGE'), c.relowner::regrole, b.oid IS NOT NULL
		FROM s JOIN pg_class c USING (oid) LEFT JOIN pg_publication b ON b.pubname = ` + publication + `
		WHERE b.puballtables IS NOT TRUE AND NOT EXISTS (SELECT FROM pg_publication_rel WHERE prpubid = b.oid AND prrelid = c.oid)
			AND (c.relnamespace::regnamespace::text, c.relname) NOT IN (SELECT quote_ident(schemaname), tablename FROM pg_publication_tables WHERE pubname = ` + publication + `)
		ORDER BY n`)
	for _, r := range rows {
		if !r.bool(3) && !p.creates {
			p.lacks(f, "CREATE", "DATABASE "+p.database)
		}
		if !r.bool(1) {
			t := p.tableOf(r).Table
			f.Fail("ALTER TABLE "+quoteTable(t)+" OWNER TO "+p.account+";", "only the owner of %s can publish it, so the account must own it or be a member of %s", t, r[2])
		}
	}
	return err
}

func (p *precheck) checkWriting() error {
	f := p.list.Start(finding.Permission)
	if err := p.checkAccess(f, "SELECT,INSERT,UPDATE,DELETE"); err != nil {
		return err
	}
	if replica, err := p.writer.mayBeReplica(); err != nil {
		return err
	} else if !replica {
		f.Warn(p.since(15, "GRANT SET ON PARAMETER session_replication_role TO "+p.account+";", "ALTER ROLE "+p.account+" SUPERUSER;"),
			"the account may not set session_replication_role, so the target's triggers and foreign keys act on the rows written")
	}
	if !p.Creates {
		return nil
	}
	rows, err := p.ask(p.selected + `SELECT n, namespace IS NULL, has_schema_privilege(namespace, 'USAGE') AND has_schema_privilege(namespace, 'CREATE')
		FROM s WHERE oid IS NULL ORDER BY n`)
	for _, r := range rows {
		if r.bool(1) && !p.creates {
			p.lacks(f, "CREATE", "DATABASE "+p.database)
		} else if !r.bool(1) && !r.bool(2) {
			p.lacks(f, "USAGE, CREATE", "SCHEMA "+quoteName(p.tableOf(r).Table.Schema))
		}
	}
	return err
}

// checkIdentities looks at what holds rows: a table, or each partition of it that is selected.
func (p *precheck) checkIdentities() error {
	var skipped []string
	for _, t := range p.Stream.Tables {
		for _, partition := range t.SkipPartitions {
			skipped = append(skipped, quoteTable(partition))
		}
	}
	const quoted = `'"' || replace(an.nspname, '"', '""') || '"."' || replace(a.relname, '"', '""') || '"'`
	rows, err := p.ask(p.selected + `SELECT ns.nspname, c.relname, c.relpersistence = 'u', c.relreplident = 'f' OR EXISTS (SELECT FROM pg_index
			WHERE indrelid = c.oid AND indisvalid AND indimmediate AND (c.relreplident = 'd' AND indisprimary OR c.relreplident = 'i' AND indisreplident))
		FROM s, LATERAL (SELECT s.oid UNION SELECT relid FROM pg_partition_tree(s.oid)) member(oid)
		JOIN pg_class c ON c.oid = member.oid AND c.relkind = 'r' JOIN pg_namespace ns ON ns.oid = c.relnamespace
		WHERE NOT EXISTS (SELECT FROM pg_partition_ancestors(c.oid) up JOIN pg_class a ON a.oid = up.relid JOIN pg_namespace an ON an.oid = a.relnamespace
			WHERE ` + quoted + ` = ANY (` + textArray(skipped) + `))
		ORDER BY s.n, 1, 2`)
	f := p.list.Start(finding.Identity)
	for _, r := range rows {
		t := sdk.TableName{Schema: r[0], Name: r[1]}
		if r.bool(2) {
			f.Fail("ALTER TABLE "+quoteTable(t)+" SET LOGGED;", "%s is unlogged, so its changes cannot be followed", t)
		}
		if !r.bool(3) {
			f.Fail("ALTER TABLE "+quoteTable(t)+" REPLICA IDENTITY FULL;", "%s has no replica identity, so publishing it would make its updates and deletes fail", t)
		}
	}
	return err
}

func (p *precheck) checkStructures() error {
	results, err := p.queries(
		p.selected+`SELECT n FROM s WHERE oid IS NOT NULL AND NOT EXISTS (SELECT FROM pg_index
			WHERE indrelid = s.oid AND indisunique AND indisvalid AND indpred IS NULL AND indexprs IS NULL) ORDER BY n`,
		p.selected+`SELECT s.n, ns.nspname, c.relname FROM s JOIN pg_constraint k ON k.conrelid = s.oid
			JOIN pg_class c ON c.oid = k.confrelid JOIN pg_namespace ns ON ns.oid = c.relnamespace
			WHERE c.oid NOT IN (SELECT oid FROM s WHERE oid IS NOT NULL)
				AND NOT EXISTS (SELECT FROM pg_partition_ancestors(c.oid) WHERE relid::oid IN (SELECT oid FROM s)) ORDER BY 1, 2, 3`)
	if err != nil {
		return err
	}
	f := p.list.Start(finding.Structure)
	for _, r := range results[0] {
		f.Keyless(p.tableOf(r).Table)
	}
	for _, r := range results[1] {
		f.Dangling(p.tableOf(r).Table, sdk.TableName{Schema: r[1], Name: r[2]})
	}
	return nil
}
