package postgres

import (
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

const (
	// hintConstraint marks an index that is made by a constraint, or by its parent's index.
	hintConstraint = "constraint"
	hintFromParent = "from parent"
)

func (k *catalogReader) memberSections() []section {
	return []section{
		{`SELECT c.conrelid, c.oid, c.conname, c.contype, pg_get_constraintdef(c.oid), c.convalidated, NOT c.conislocal OR c.conparentid <> 0,
				EXISTS (SELECT FROM pg_constraint p WHERE p.oid = c.conparentid AND p.conrelid = c.conrelid), d.description,
				c.contype = 'f' AND EXISTS (SELECT FROM pg_trigger WHERE tgconstraint = c.oid AND tgenabled IN ('D', 'R'))
			FROM pg_constraint c` + comments("pg_constraint", "c.oid") + `
			WHERE c.contype <> 't' AND (c.contype <> 'n' OR NOT c.convalidated) AND c.conrelid IN ` + k.chosenOIDs, k.addConstraint},
		{`SELECT i.indrelid, i.indexrelid, c.relname, i.indisunique, pg_get_indexdef(i.indexrelid), i.indisvalid, c.relispartition,
				k.contype, ` + options("c.reloptions", "") + `, s.spcname, i.indisclustered, i.indisreplident, d.description,
				CASE WHEN i.indexprs IS NOT NULL THEN (
					SELECT string_agg(attnum || ' ' || attstattarget, ',' ORDER BY attnum) FROM pg_attribute WHERE attrelid = c.oid AND attstattarget >= 0) END,
				CASE WHEN c.relispartition THEN (
					SELECT p.reloptions IS DISTINCT FROM c.reloptions FROM pg_inherits h JOIN pg_class p ON p.oid = h.inhparent WHERE h.inhrelid = c.oid) END
			FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid LEFT JOIN pg_tablespace s ON s.oid = c.reltablespace
			LEFT JOIN pg_constraint k ON k.conindid = c.oid AND k.conrelid = i.indrelid AND k.contype IN ('p', 'u', 'x')` + comments("pg_class", "c.oid") + `
			WHERE i.indrelid IN ` + k.chosenOIDs, k.addIndex},
		{`SELECT t.tgrelid, t.oid, t.tgname, pg_get_triggerdef(t.oid), t.tgenabled, t.tgparentid <> 0, d.description
			FROM pg_trigger t` + comments("pg_trigger", "t.oid") + `WHERE NOT t.tgisinternal AND t.tgrelid IN ` + k.chosenOIDs, k.addTrigger},
		{`SELECT p.polrelid, p.oid, p.polname, p.polcmd, p.polpermissive,
				(SELECT string_agg(quote_ident(rolname), ', ' ORDER BY rolname) FROM pg_roles WHERE oid = ANY (p.polroles)),
				pg_get_expr(p.polqual, p.polrelid), pg_get_expr(p.polwithcheck, p.polrelid), d.description
			FROM pg_policy p` + comments("pg_policy", "p.oid") + `WHERE p.polrelid IN ` + k.chosenOIDs, k.addPolicy},
		{`SELECT r.ev_class, r.oid, r.rulename, pg_get_ruledef(r.oid), r.ev_enabled, d.description
			FROM pg_rewrite r` + comments("pg_rewrite", "r.oid") + `WHERE r.rulename <> '_RETURN' AND r.ev_class IN ` + k.chosenOIDs, k.addRule},
		{`SELECT s.stxrelid, s.oid, s.stxname, pg_get_statisticsobjdef(s.oid), n.nspname, nullif(s.stxstattarget, -1), d.description
			FROM pg_statistic_ext s JOIN pg_namespace n ON n.oid = s.stxnamespace` + comments("pg_statistic_ext", "s.oid") + `
			WHERE s.stxrelid IN ` + k.chosenOIDs, k.addStatistics},
	}
}

func (k *catalogReader) addConstraint(r record) {
	rel, at := k.taken(r[0]), address{"pg_constraint", r[1]}
	if rel == nil || r.bool(7) { // a foreign key has a twin for each partition that it points to
		return
	}
	definition := strings.TrimSuffix(k.definition(r[4]), " NOT VALID")
	if r.bool(6) && len(rel.parents) > 0 {
		if r[3] == "c" && k.scope.Has(sdk.GroupConstraint) {
			k.partOf[at] = address{"pg_class", rel.oid}
			appendHint(rel.object, hintChecks, "CONSTRAINT "+quoteName(r[2])+" "+definition)
		}
		return
	}
	if r[3] == "n" {
		k.addUnread(sdk.GroupTable, "unvalidated_not_null", rel.from, r[2])
		return
	}
	o := k.addMember(at, kindConstraint, constraintGroup(r[3]), rel, r[2])
	set(o.Attrs, "definition", definition, "not valid", when(!r.bool(5), yes), "comment", r[8], "disabled", when(r.bool(9), yes))
	if r[3] == "p" || r[3] == "u" || r[3] == "x" {
		o.Claims = relationClaim(rel.to.Schema, r[2])
	}
	if r[3] == "p" {
		o.Claims = append(o.Claims, "primary key of "+quoteTable(rel.to))
	}
}

func constraintGroup(contype string) sdk.Group {
	if contype == "p" || contype == "u" {
		return sdk.GroupTable
	}
	return sdk.GroupConstraint
}

func (k *catalogReader) addIndex(r record) {
	rel := k.taken(r[0])
	if rel == nil {
		return
	}
	// A parent's index makes it, under a name of the server's choice. It counts only if it has more of its own.
	fromParent := r.bool(6) && len(rel.parents) > 0
	if fromParent && !r.bool(10) && !r.bool(11) && r[12] == "" && !r.bool(14) {
		return
	}
	group := sdk.GroupIndex
	if r[7] != "" {
		group = constraintGroup(r[7])
	} else if r.bool(3) {
		group = sdk.GroupTable
	}
	o := k.addMember(address{"pg_class", r[1]}, kindIndex, group, rel, r[2])
	ts := k.tokens(r[4])
	using := ts.find(0, "USING")
	with, where := ts.find(using, "WITH", "WHERE"), ts.find(using, "WHERE")
	set(o.Attrs, "unique", when(r.bool(3), yes), "definition", ts.text(using, with), "predicate", ts.text(min(where+1, len(ts)), len(ts)),
		"tablespace", r[9], "clustered", when(r.bool(10), yes), "replica identity", when(r.bool(11), yes),
		"comment", r[12], "statistics", r[13], "invalid", when(!r.bool(5), yes))
	setOptions(o, r[8])
	// What a failed CREATE INDEX CONCURRENTLY leaves is not wanted anywhere else.
	set(o.Hints, hintFromParent, when(fromParent, yes))
	if o.Incidental = !r.bool(5); r[7] != "" || fromParent {
		o.Hints[hintConstraint] = yes
	} else {
		o.Claims = relationClaim(rel.to.Schema, r[2])
	}
}

var firingStates = map[string]string{"D": "DISABLE", "R": "ENABLE REPLICA", "A": "ENABLE ALWAYS"}

func (k *catalogReader) addTrigger(r record) {
	rel := k.taken(r[0])
	if rel == nil || r.bool(5) && len(rel.parents) > 0 {
		return
	}
	o := k.addMember(address{"pg_trigger", r[1]}, kindTrigger, sdk.GroupTable, rel, r[2])
	// CREATE [CONSTRAINT] TRIGGER name event ON schema.table action
	ts := k.tokens(r[3])
	on := ts.find(0, "ON")
	set(o.Attrs, "constraint", when(ts.at(1) == "CONSTRAINT", yes), "event", ts.text(min(ts.find(0, "TRIGGER")+2, on), on),
		"action", ts.text(min(on+4, len(ts)), len(ts)), "state", firingStates[r[4]], "comment", r[6])
}

func (k *catalogReader) addPolicy(r record) {
	rel := k.taken(r[0])
	if rel == nil {
		return
	}
	o := k.addMember(address{"pg_policy", r[1]}, kindPolicy, sdk.GroupTable, rel, r[2])
	condition := func(sql string) string {
		ts := k.tokens(sql)
		if rel.to.Name != rel.from.Name {
			ts.renameQualifiers(map[string]string{rel.from.Name: rel.to.Name}, ts.relationPlaces())
		}
		return ts.String()
	}
	roles := canonical(tokenize(r[5]))
	set(o.Attrs, "command", map[string]string{"r": "SELECT", "a": "INSERT", "w": "UPDATE", "d": "DELETE"}[r[3]], "restrictive", when(!r.bool(4), yes),
		"roles", roles.String(), "using", condition(r[6]), "with check", condition(r[7]), "comment", r[8])
	for i := range roles {
		if name := roles.name(i); name != "" {
			o.Needs = append(o.Needs, roleID(name))
		}
	}
}

func (k *catalogReader) addRule(r record) {
	if rel := k.taken(r[0]); rel != nil {
		o := k.addMember(address{"pg_rewrite", r[1]}, kindRule, sdk.GroupTable, rel, r[2])
		// CREATE RULE name AS ON event TO schema.table action
		ts := k.tokens(r[3])
		to := ts.find(0, "TO")
		set(o.Attrs, "event", ts.at(to-1), "action", ts.text(min(to+4, len(ts)), len(ts)), "state", firingStates[r[4]], "comment", r[5])
	}
}

func (k *catalogReader) addStatistics(r record) {
	if rel := k.taken(r[0]); rel != nil {
		o := k.addMember(address{"pg_statistic_ext", r[1]}, kindStatistics, sdk.GroupIndex, rel, r[2])
		// CREATE STATISTICS schema.name definition FROM schema.table
		ts, schema := k.tokens(r[3]), k.scope.Routes.Schema(r[4])
		if r[4] == rel.from.Schema {
			schema = rel.to.Schema
		}
		from := ts.find(0, "FROM")
		set(o.Attrs, "schema", schema, "definition", ts.text(min(5, from), from), "target", r[5], "comment", r[6])
		o.Claims = []string{"statistics " + quoteTable(sdk.TableName{Schema: schema, Name: r[2]})}
	}
}
