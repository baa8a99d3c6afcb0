package mysql

import (
	"regexp"
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

// grant is a line of SHOW GRANTS, which includes those of active roles.
type grant struct {
	privileges []string
	revoked    bool
	// schema is nil for all databases, and table is empty for all tables.
	schema *regexp.Regexp
	table  string
}

type grants []grant

// readGrants also reports whether any is on columns, as information_schema may then hide others.
func (s *session) readGrants() (all grants, onColumns bool, err error) {
	rows, err := s.query("SHOW GRANTS")
	if errorCode(err) == sdk.CodePermission { // the server runs without grant tables
		return grants{{privileges: []string{"ALL PRIVILEGES"}}}, false, nil
	}
	for _, row := range rows {
		onColumns = onColumns || strings.Contains(row.text(0), " (")
		words := tokenize(row.text(0))
		on := words.find("ON")
		if on < 1 || words.at(on+2).text != "." { // a role, a proxy or a routine
			continue
		}
		g := grant{revoked: words.startsWith("REVOKE")}
		for _, privilege := range words[1:on].split() {
			g.privileges = append(g.privileges, privilege.String())
		}
		if table := words.at(on + 3); table.isName() {
			g.table = s.fold(table.value())
		}
		if schema := words.at(on + 1); schema.isName() {
			pattern := regexp.QuoteMeta(strings.ToValidUTF8(s.fold(schema.value()), "?"))
			if g.table == "" && !g.revoked && s.variables["partial_revokes"] != "ON" {
				pattern = wildcards.Replace(pattern)
			}
			g.schema = regexp.MustCompile("^" + pattern + "$")
		}
		all = append(all, g)
	}
	return all, onColumns, err
}

var wildcards = strings.NewReplacer(`\\_`, "_", `\\%`, "%", "_", ".", "%", ".*")

// allow reports whether the account has a privilege on a table, or on a database if table is
// empty, or on all databases if schema is too. The names are folded.
func (all grants) allow(schema, table string, anyOf ...string) bool {
	return slices.ContainsFunc(anyOf, func(privilege string) bool {
		var global, revoked bool
		for _, g := range all {
			switch {
			case !slices.Contains(g.privileges, privilege) && !slices.Contains(g.privileges, "ALL PRIVILEGES"):
			case g.schema == nil:
				global = true
			case schema == "" || !g.schema.MatchString(schema) || g.table != "" && g.table != table:
			case g.revoked:
				revoked = true
			default:
				return true
			}
		}
		return global && !revoked
	})
}

func (all grants) seesRoutines(schema string, mariaDB bool) bool {
	return all.allow(schema, "", "EXECUTE", "ALTER ROUTINE", "CREATE ROUTINE") ||
		all.allow("", "", "SELECT", "SHOW_ROUTINE") || mariaDB && all.allow("mysql", "proc", "SELECT")
}

// needsGrant adds the statement that cures a refusal.
func (s *session) needsGrant(err error, privilege string) error {
	if code := errorCode(err); code != sdk.CodePermission && code != sdk.CodeAuth {
		return err
	}
	return sdk.Errorf(sdk.CodePermission, "%v; run on the source: GRANT %s TO %s", err, privilege, s.account())
}

// account names the session's for a GRANT.
func (s *session) account() string {
	row, _ := s.queryRow("SELECT CURRENT_USER()") // failing that, the advice lacks only the name
	at := strings.LastIndexByte(row.text(0), '@')
	if at < 0 {
		return "the account"
	}
	return quoteName(row.text(0)[:at]) + "@" + quoteName(row.text(0)[at+1:])
}
