package postgres

import (
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

// The kinds of roles and grants. The last three are followed by the kind of what they are on.
const (
	kindRole         = "rbac.role"
	kindRoleConfig   = "rbac.role_config"
	kindMember       = "rbac.member"
	kindDefaultGrant = "rbac.default_privilege"
	kindGrant        = "rbac.privilege."
	kindRevoke       = "rbac.revoked."
	kindOwner        = "rbac.owner."
)

// ordinary is a condition on pg_roles. Superusers and built-in roles belong to the server.
func ordinary(role string) string {
	return "NOT " + role + ".rolsuper AND " + role + ".rolname !~ '^pg_'"
}

func roleID(name string) sdk.ObjectID { return sdk.ObjectID{Kind: kindRole, Name: name} }

// owned is SQL for what has an owner and grants: catalog, OID, owner, ACL, and column.
func (k *catalogReader) owned() string {
	return `(SELECT 'pg_class', oid, relowner, relacl, NULL::name FROM pg_class WHERE oid IN ` + k.chosenOIDs + `
		UNION ALL SELECT 'pg_class', c.oid, c.relowner, a.attacl, a.attname FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid
			WHERE a.attacl IS NOT NULL AND NOT a.attisdropped AND c.oid IN ` + k.chosenOIDs + `
		UNION ALL SELECT 'pg_namespace', oid, nspowner, nspacl, NULL FROM pg_namespace WHERE oid IN ` + k.schemaOIDs + `
		UNION ALL SELECT 'pg_proc', oid, proowner, proacl, NULL FROM pg_proc WHERE pronamespace IN ` + k.schemaOIDs + `
		UNION ALL SELECT 'pg_type', oid, typowner, typacl, NULL FROM pg_type WHERE typnamespace IN ` + k.schemaOIDs + `
		) o(catalog, oid, owner, acl, col)`
}

func (k *catalogReader) accessSections() []section {
	// GRANT ALL includes MAINTAIN only since 17.
	const privileges = `string_agg(DISTINCT x.privilege_type, ', ' ORDER BY x.privilege_type) FILTER (WHERE x.privilege_type <> 'MAINTAIN')`
	return []section{
		{`SELECT r.rolname, r.rolcanlogin, r.rolinherit, r.rolcreatedb, r.rolcreaterole, r.rolreplication, r.rolbypassrls,
				nullif(r.rolconnlimit, -1), nullif(r.rolvaliduntil, 'infinity'), shobj_description(r.oid, 'pg_authid')
			FROM pg_roles r WHERE ` + ordinary("r"), func(r record) {
			set(k.addAccess(kindRole, r[0]).Attrs, "login", when(r.bool(1), yes), "noinherit", when(!r.bool(2), yes), "createdb", when(r.bool(3), yes),
				"createrole", when(r.bool(4), yes), "replication", when(r.bool(5), yes), "bypassrls", when(r.bool(6), yes),
				"connection limit", r[7], "valid until", r[8], "comment", r[9])
		}},
		{`SELECT r.rolname, option_name, option_value FROM pg_db_role_setting s JOIN pg_roles r ON r.oid = s.setrole, pg_options_to_table(s.setconfig)
			WHERE s.setdatabase = 0 AND ` + ordinary("r"), func(r record) {
			o := k.addAccess(kindRoleConfig, r[0]+"."+r[1], r[0])
			set(o.Attrs, "role", r[0], "setting", r[1], "value", k.settingValue(r[1], r[2]))
		}},
		{`SELECT g.rolname, m.rolname, bool_or(a.admin_option) FROM pg_auth_members a JOIN pg_roles g ON g.oid = a.roleid JOIN pg_roles m ON m.oid = a.member
			WHERE NOT g.rolsuper AND ` + ordinary("m") + ` GROUP BY 1, 2`, func(r record) {
			o := k.addAccess(kindMember, r[0]+"."+r[1]+"."+map[string]string{"t": "true", "f": "false"}[r[2]], r[0], r[1])
			set(o.Attrs, "role", r[0], "member", r[1], "admin", when(r.bool(2), yes))
			o.Claims = []string{"member " + quoteName(r[0]) + quoteName(r[1])}
		}},
		{`SELECT o.catalog, o.oid, r.rolname FROM ` + k.owned() + ` JOIN pg_roles r ON r.oid = o.owner WHERE o.col IS NULL AND ` + ordinary("r"), k.addOwner},
		// What PUBLIC may do in the schema "public" is the server's default, which changed in 15.
		{`SELECT o.catalog, o.oid, coalesce(r.rolname, 'PUBLIC'), x.is_grantable, ` + privileges + `,
				string_agg(quote_ident(o.col), ', ' ORDER BY o.col)
			FROM ` + k.owned() + `, aclexplode(o.acl) x LEFT JOIN pg_roles r ON r.oid = x.grantee
			WHERE x.grantee <> o.owner AND r.rolsuper IS NOT TRUE
				AND (x.grantee <> 0 OR o.catalog = 'pg_class' OR o.catalog = 'pg_namespace' AND o.oid IS DISTINCT FROM to_regnamespace('public'))
			GROUP BY 1, 2, 3, 4, CASE WHEN o.col IS NOT NULL THEN x.privilege_type END`, k.addGrant},
		{`SELECT o.catalog, o.oid FROM ` + k.owned() + `
			WHERE o.catalog IN ('pg_proc', 'pg_type') AND o.acl IS NOT NULL AND NOT EXISTS (SELECT FROM aclexplode(o.acl) x WHERE x.grantee = 0)`, func(r record) {
			k.addAccessOn(kindRevoke, r, "PUBLIC")
		}},
		{`SELECT n.nspname, w.rolname, w.rolsuper, a.defaclobjtype, coalesce(r.rolname, 'PUBLIC'), x.is_grantable, ` + privileges + `
			FROM pg_default_acl a JOIN pg_namespace n ON n.oid = a.defaclnamespace JOIN pg_roles w ON w.oid = a.defaclrole,
				aclexplode(a.defaclacl) x LEFT JOIN pg_roles r ON r.oid = x.grantee
			WHERE r.rolsuper IS NOT TRUE AND n.oid IN ` + k.schemaOIDs + ` GROUP BY 1, 2, 3, 4, 5, 6`, k.addDefaultGrant},
	}
}

func (k *catalogReader) addAccess(kind, name string, roles ...string) *sdk.Object {
	o := k.add(address{}, kind, sdk.GroupAccess, sdk.TableName{}, sdk.TableName{}, name)
	for _, role := range roles {
		o.Needs = append(o.Needs, roleID(role))
	}
	return o
}

// addAccessOn records something about the object at the address that r starts with, if that is in scope.
func (k *catalogReader) addAccessOn(prefix string, r record, name string) *sdk.Object {
	if rel := k.byOID[r[1]]; r[0] == "pg_class" && rel != nil && rel.identity && rel.owner.object != nil {
		o := k.addMember(address{}, prefix+"identity", sdk.GroupAccess, rel.owner, rel.ownerColumn+"."+name)
		o.Hints["on"], o.Hints[hintIdentity] = identitySequence, rel.ownerColumn
		return o
	}
	on := k.addresses[address{r[0], r[1]}]
	if on == nil {
		return nil
	}
	origin, word := on.ID, on.ID.Kind
	if on.Origin != nil {
		origin = *on.Origin
	}
	if word == kindView || word == kindMaterialized {
		word = kindTable
	}
	o := k.add(address{}, prefix+word, sdk.GroupAccess, sdk.TableName{Schema: origin.Schema, Name: origin.Table}, tableOf(on), name)
	o.Needs, o.Hints["on"] = []sdk.ObjectID{on.ID}, subject(on)
	if word == kindTable {
		o.Hints["on"] = "TABLE " + nameOf(on)
	} else if word == kindType {
		o.Hints["on"] = "TYPE " + nameOf(on)
	}
	return o
}

func (k *catalogReader) addOwner(r record) {
	if rel := k.byOID[r[1]]; r[0] == "pg_class" && rel != nil && rel.owner != nil {
		return // a sequence follows its table
	}
	if o := k.addAccessOn(kindOwner, r, ""); o != nil {
		o.Attrs["owner"], o.Needs = r[2], append(o.Needs, roleID(r[2]))
	}
}

func grantable(r record, i int) string {
	if r.bool(i) {
		return "YES"
	}
	return "NO"
}

func (k *catalogReader) addGrant(r record) {
	name := r[2] + "." + grantable(r, 3)
	switch {
	case r[4] == "":
		return
	case r[5] != "":
		name = r[4] + "." + name
	case r[0] == "pg_namespace" && !r.bool(3):
		name = r[2]
	}
	o := k.addAccessOn(kindGrant, r, name)
	if o == nil {
		return
	}
	if r[5] != "" {
		if o.ID.Kind = kindGrant + "column"; o.Origin != nil {
			o.Origin.Kind = o.ID.Kind
		}
	}
	set(o.Attrs, "grantee", r[2], "grantable", when(r.bool(3), yes), "privileges", r[4], "columns", canonical(tokenize(r[5])).String())
	o.Needs, o.Claims = append(o.Needs, roleID(r[2])), []string{"grant " + nameOf(o) + o.Hints["on"] + o.Hints[hintIdentity] + " " + r[2]}
}

func (k *catalogReader) addDefaultGrant(r record) {
	if r[6] == "" {
		return
	}
	on := map[string]string{"r": "TABLES", "S": "SEQUENCES", "f": "FUNCTIONS", "T": "TYPES"}[r[3]]
	from, to := sdk.TableName{Schema: r[0]}, sdk.TableName{Schema: k.scope.Routes.Schema(r[0])}
	// Servers call their superusers differently, so one stands for the account that runs the statement.
	creator := when(!r.bool(2), r[1])
	o := k.add(address{}, kindDefaultGrant, sdk.GroupAccess, from, to, when(creator != "", creator+".")+strings.ToLower(on)+"."+r[4]+"."+grantable(r, 5))
	set(o.Attrs, "creator", creator, "grantee", r[4], "grantable", when(r.bool(5), yes), "privileges", r[6])
	o.Hints["on"], o.Needs = on, []sdk.ObjectID{{Kind: kindSchema, Schema: to.Schema}, roleID(r[1]), roleID(r[4])}
	o.Claims = []string{"default grant " + quoteName(to.Schema) + quoteName(creator) + on + " " + r[4]}
}
