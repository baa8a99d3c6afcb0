package postgres

import (
	"cmp"
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

func accessRenderer(kind string) (renderer, bool) {
	// Grants come last, as some would take rights away from the account that makes the rest.
	statement := func(sql func(*sdk.Object) string) func(*plan, *sdk.Object) {
		return func(p *plan, o *sdk.Object) { p.add(sdk.PhaseLink, sql(o)) }
	}
	switch {
	case kind == kindRole:
		return renderer{create: createRole, alter: alterRole}, true
	case kind == kindRoleConfig:
		create := statement(func(o *sdk.Object) string { return roleSetting(o, "SET") + " TO " + o.Attrs["value"] })
		return renderer{create: create, alter: again(create), drop: func(o *sdk.Object) string { return roleSetting(o, "RESET") }}, true
	case kind == kindMember:
		return renderer{
			create: statement(func(o *sdk.Object) string {
				return "GRANT " + quoteName(o.Attrs["role"]) + " TO " + quoteName(o.Attrs["member"]) + when(o.Attrs["admin"] != "", " WITH ADMIN OPTION")
			}),
			drop: func(o *sdk.Object) string {
				return "REVOKE " + quoteName(o.Attrs["role"]) + " FROM " + quoteName(o.Attrs["member"])
			},
		}, true
	case strings.HasPrefix(kind, kindOwner):
		create := statement(func(o *sdk.Object) string {
			return "ALTER " + o.Hints["on"] + " OWNER TO " + quoteName(o.Attrs["owner"])
		})
		return renderer{create: create, alter: again(create), drop: func(o *sdk.Object) string { return "ALTER " + o.Hints["on"] + " OWNER TO CURRENT_USER" }}, true
	case strings.HasPrefix(kind, kindRevoke):
		return renderer{
			create: statement(func(o *sdk.Object) string { return "REVOKE ALL ON " + o.Hints["on"] + " FROM PUBLIC" }),
			drop:   func(o *sdk.Object) string { return "GRANT ALL ON " + o.Hints["on"] + " TO PUBLIC" },
		}, true
	case strings.HasPrefix(kind, kindGrant), kind == kindDefaultGrant:
		return renderer{create: statement(grantSQL), alter: alterGrant, drop: revokeSQL}, true
	}
	return renderer{}, false
}

// roleOptions spells those that are set or, for an ALTER, all of them. Passwords are never read.
func roleOptions(a sdk.Attrs, all bool) string {
	var sql string
	for _, flag := range []string{"login", "createdb", "createrole", "replication", "bypassrls"} {
		sql += when(all || a[flag] != "", " "+when(a[flag] == "", "NO")+strings.ToUpper(flag))
	}
	return sql + cmp.Or(when(a["noinherit"] != "", " NOINHERIT"), when(all, " INHERIT")) +
		clause(" CONNECTION LIMIT ", cmp.Or(a["connection limit"], when(all, "-1")), "") +
		clause(" VALID UNTIL '", cmp.Or(a["valid until"], when(all, "infinity")), "'")
}

func createRole(p *plan, o *sdk.Object) {
	p.add(sdk.PhaseCreate, "CREATE "+subject(o)+roleOptions(o.Attrs, false))
}

func alterRole(p *plan, want, _ *sdk.Object) bool {
	p.risk(sdk.PhaseCreate, "ALTER "+subject(want)+roleOptions(want.Attrs, true), "changes a role that every database of the server shares")
	return true
}

func roleSetting(o *sdk.Object, verb string) string {
	return "ALTER ROLE " + quoteName(o.Attrs["role"]) + " " + verb + " " + settingName(o.Attrs["setting"])
}

func grantParts(o *sdk.Object) (prefix, what, grantee string) {
	a := o.Attrs
	if o.ID.Kind == kindDefaultGrant {
		prefix = "ALTER DEFAULT PRIVILEGES" + clause(" FOR ROLE ", quoteIfAny(a["creator"]), "") + " IN SCHEMA " + quoteName(o.ID.Schema) + " "
	}
	if grantee = a["grantee"]; grantee != "PUBLIC" {
		grantee = quoteName(grantee)
	}
	return prefix, a["privileges"] + clause(" (", a["columns"], ")") + " ON " + o.Hints["on"], grantee
}

func grantSQL(o *sdk.Object) string {
	prefix, what, grantee := grantParts(o)
	return prefix + "GRANT " + what + " TO " + grantee + when(o.Attrs["grantable"] != "", " WITH GRANT OPTION")
}

func revokeSQL(o *sdk.Object) string {
	prefix, what, grantee := grantParts(o)
	return prefix + "REVOKE " + what + " FROM " + grantee
}

// alterGrant mends a grant that only lacks privileges or columns.
func alterGrant(p *plan, want, have *sdk.Object) bool {
	for _, list := range []string{"privileges", "columns"} {
		wanted := splitList(want.Attrs[list])
		if slices.ContainsFunc(splitList(have.Attrs[list]), func(item string) bool { return !slices.Contains(wanted, item) }) {
			return false
		}
	}
	p.add(sdk.PhaseLink, grantSQL(want))
	return true
}
