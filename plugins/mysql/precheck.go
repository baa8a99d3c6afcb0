package mysql

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/plugins/internal/finding"
	"github.com/caisson-dts/caisson/sdk"
)

// prechecked is a table of a precheck.
type prechecked struct {
	name sdk.TableName
	// table is nil if it is absent, or hidden from the account.
	table  *table
	hidden bool
}

func (c *connector) Precheck(_ context.Context, req sdk.PrecheckRequest) ([]sdk.Finding, error) {
	var list finding.List
	c.checkVersion(list.Start(finding.Version))
	if req.Changes && !req.Target {
		if err := c.checkBinlog(list.Start(finding.Changes)); err != nil {
			return nil, err
		}
	}
	tables, err := c.findTables(req.Stream.Tables)
	if err != nil {
		return nil, err
	}
	if err := c.checkGrants(list.Start(finding.Permission), req, tables); err != nil {
		return nil, err
	}
	if err := c.checkStructures(list.Start(finding.Structure), tables); err != nil {
		return nil, err
	}
	return list.Findings(), nil
}

func (s *session) checkVersion(f *finding.Finding) {
	if s.mariaDB && !s.since(10, 11) || !s.mariaDB && (!s.since(8) || s.since(10)) {
		f.Fail("use MySQL 8.0 to 9.x, or MariaDB 10.11 or later", "the server's version, %s, is not supported", s.variables["version"])
	}
}

func (s *session) checkBinlog(f *finding.Finding) error {
	have, err := s.queryRow("SELECT @@GLOBAL.log_bin, @@GLOBAL.binlog_format, @@GLOBAL.binlog_row_image")
	if err != nil {
		return err
	}
	if have.number(0) != 1 {
		f.Fail("put log_bin in the [mysqld] section of the server's options, remove any skip-log-bin, and restart it", "log_bin is OFF")
	}
	for i, want := range [][2]string{{"binlog_format", "ROW"}, {"binlog_row_image", "FULL"}} {
		if value := have.text(i + 1); value != want[1] {
			f.Fail(fmt.Sprintf("SET %s %s = '%s';", s.dialect("PERSIST", "GLOBAL"), want[0], want[1]),
				"%s is %s, and must be %s; a change reaches only the sessions that start after it", want[0], value, want[1])
		}
	}
	return nil
}

func (s *session) findTables(selected []sdk.StreamTable) ([]prechecked, error) {
	names := make([]sdk.TableName, len(selected))
	for i, t := range selected {
		names[i] = t.Table
	}
	sets := map[string]*tableSet{}
	for schema, names := range bySchema(names) {
		var err error
		if sets[schema], err = s.loadTables(schema, names); err != nil {
			return nil, err
		}
	}
	var all []prechecked
	for _, name := range names {
		found := prechecked{name: name, table: sets[name.Schema].byName[s.fold(name.Name)]}
		if found.table == nil {
			err := s.confirmAbsent(name)
			if found.hidden = errorCode(err) == sdk.CodePermission; err != nil && !found.hidden {
				return nil, err
			}
		}
		if found.table == nil || found.table.kind == kindTable {
			all = append(all, found)
		}
	}
	return all, nil
}

func (s *session) checkGrants(f *finding.Finding, req sdk.PrecheckRequest, tables []prechecked) error {
	held, _, err := s.readGrants()
	if err != nil {
		return err
	}
	account := s.account()
	lacks := func(privileges, on string) {
		f.Fail(fmt.Sprintf("GRANT %s ON %s TO %s;", privileges, on, account), "the account lacks %s on %s", privileges, on)
	}
	need := func(t sdk.TableName, on string, privileges ...string) {
		t = s.foldTable(t)
		if privileges = slices.DeleteFunc(privileges, func(p string) bool { return held.allow(t.Schema, t.Name, p) }); len(privileges) > 0 {
			lacks(strings.Join(privileges, ", "), on)
		}
	}
	reads := func(group sdk.Group, kind string) bool {
		return req.Structures.Has(group) && !slices.Contains(req.Structures.Optional, kind)
	}
	follows := req.Changes && !req.Target
	if follows && !held.allow("", "", "REPLICATION SLAVE", "REPLICATION REPLICA") {
		lacks("REPLICATION SLAVE", "*.*")
	}
	if follows && !held.allow("", "", "REPLICATION CLIENT", "BINLOG MONITOR", s.dialect("SUPER", "BINLOG MONITOR")) {
		lacks("REPLICATION CLIENT", "*.*")
	}
	for _, t := range tables {
		database := quoteName(t.name.Schema) + ".*"
		switch {
		case req.Target && req.Creates && t.table == nil:
			need(t.name, database, "SELECT", "INSERT", "UPDATE", "DELETE", "CREATE", "ALTER", "INDEX", "REFERENCES")
		case t.table == nil && !t.hidden:
		case req.Target:
			need(t.name, quoteTable(t.name), "SELECT", "INSERT", "UPDATE", "DELETE")
		default:
			if need(t.name, quoteTable(t.name), "SELECT"); follows {
				need(sdk.TableName{Schema: t.name.Schema}, database, "LOCK TABLES")
			}
		}
		// Without these the server hides objects, so the structure copy refuses to read either side.
		if reads(sdk.GroupTable, kindTrigger) {
			need(t.name, database, "TRIGGER")
		}
		if reads(sdk.GroupRoutine, kindEvent) {
			need(sdk.TableName{Schema: t.name.Schema}, database, "EVENT")
		}
		if (reads(sdk.GroupRoutine, kindFunction) || reads(sdk.GroupRoutine, kindProcedure)) && !held.seesRoutines(s.fold(t.name.Schema), s.mariaDB) {
			lacks("EXECUTE", database)
		}
	}
	return nil
}

func (s *session) checkStructures(f *finding.Finding, tables []prechecked) error {
	selected := map[sdk.TableName]bool{}
	for _, t := range tables {
		if selected[s.foldTable(t.name)] = true; t.table != nil && len(t.table.uniqueKeys()) == 0 {
			f.Keyless(t.name)
		}
	}
	foreign, err := s.foreignColumns()
	for _, key := range foreign {
		if selected[key.child] && !selected[key.parent] {
			f.Dangling(key.child, key.parent)
		}
	}
	return err
}
