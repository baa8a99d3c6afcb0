package postgres

import (
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

// inScope is a condition on the objects of a catalog: in a chosen schema, and the user's own.
func (k *catalogReader) inScope(catalog, oid string) string {
	return "n.oid IN " + k.schemaOIDs + " AND NOT EXISTS (SELECT FROM pg_depend e WHERE e.classid = '" + catalog +
		"'::regclass AND e.objid = " + oid + " AND e.deptype IN ('e', 'i'))"
}

func (k *catalogReader) schemaSections() []section {
	return []section{
		{`SELECT n.oid, n.nspname, nullif(d.description, 'standard public schema') FROM pg_namespace n` + comments("pg_namespace", "n.oid") + `
			WHERE n.oid IN ` + k.schemaOIDs, func(r record) {
			set(k.addToSchema(address{"pg_namespace", r[0]}, kindSchema, sdk.GroupDatabase, r[1], "").Attrs, "comment", r[2])
		}},
		{`SELECT e.oid, n.nspname, e.extname, n.oid IN ` + k.schemaOIDs + ` FROM pg_extension e JOIN pg_namespace n ON n.oid = e.extnamespace
			WHERE e.extname <> 'plpgsql'`, k.addExtension},
		{`SELECT c.oid, n.nspname, c.collname, c.collprovider, coalesce(j ->> 'colllocale', j ->> 'colliculocale', c.collcollate), c.collctype,
				c.collisdeterministic, j ->> 'collicurules', d.description
			FROM pg_collation c JOIN pg_namespace n ON n.oid = c.collnamespace` + comments("pg_collation", "c.oid") + `, to_jsonb(c) j
			WHERE ` + k.inScope("pg_collation", "c.oid"), k.addCollation},
		{`SELECT t.oid, n.nspname, t.typname, t.typtype, d.description,
				CASE WHEN t.typtype = 'd' THEN format_type(t.typbasetype, t.typtypmod) ELSE format_type(r.rngsubtype, NULL) END,
				CASE WHEN coalesce(r.rngcollation, t.typcollation) <> b.typcollation THEN ` + collationName("coalesce(r.rngcollation, t.typcollation)") + ` END,
				t.typnotnull, pg_get_expr(t.typdefaultbin, 0),
				(SELECT quote_ident(on_.nspname) || '.' || quote_ident(o.opcname) FROM pg_opclass o JOIN pg_namespace on_ ON on_.oid = o.opcnamespace
					WHERE o.oid = r.rngsubopc AND NOT o.opcdefault),
				nullif(r.rngsubdiff::oid, 0)::regproc, r.rngcanonical::oid <> 0, ` + k.since(14, "(SELECT typname FROM pg_type WHERE oid = r.rngmultitypid)", "NULL") + `
			FROM pg_type t JOIN pg_namespace n ON n.oid = t.typnamespace LEFT JOIN pg_range r ON r.rngtypid = t.oid
			LEFT JOIN pg_type b ON b.oid = coalesce(r.rngsubtype, t.typbasetype)` + comments("pg_type", "t.oid") + `
			WHERE ` + k.inScope("pg_type", "t.oid"), k.addType},
		{`SELECT enumtypid, enumlabel FROM pg_enum ORDER BY enumtypid, enumsortorder`, func(r record) {
			if o := k.addresses[address{"pg_type", r[0]}]; o != nil {
				o.Attrs["labels"] += when(o.Attrs["labels"] != "", ", ") + quoteText(r[1])
				appendHint(o, "labels", r[1])
			}
		}},
		{`SELECT c.reltype, a.attname, format_type(a.atttypid, a.atttypmod),
				CASE WHEN a.attcollation <> t.typcollation THEN ` + collationName("a.attcollation") + ` END, col_description(c.oid, a.attnum)
			FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid JOIN pg_type t ON t.oid = a.atttypid
			WHERE c.relkind = 'c' AND a.attnum > 0 AND NOT a.attisdropped ORDER BY c.oid, a.attnum`, func(r record) {
			if o := k.addresses[address{"pg_type", r[0]}]; o != nil {
				o.Parts = append(o.Parts, sdk.Part{Name: r[1], Attrs: sdk.Attrs{}})
				set(o.Parts[len(o.Parts)-1].Attrs, "type", k.definition(r[2]), "collation", k.definition(r[3]), "comment", r[4])
			}
		}},
		{`SELECT contypid, oid, conname, pg_get_constraintdef(oid) FROM pg_constraint WHERE contypid <> 0 AND contype = 'c'`, func(r record) {
			if o := k.addresses[address{"pg_type", r[0]}]; o != nil {
				o.Attrs[domainCheck+r[2]], k.partOf[address{"pg_constraint", r[1]}] = k.definition(r[3]), address{"pg_type", r[0]}
			}
		}},
		{`SELECT p.oid, n.nspname, p.proname, p.prokind, pg_get_function_identity_arguments(p.oid),
				CASE WHEN p.prokind <> 'a' THEN pg_get_function_arguments(p.oid) END, pg_get_function_result(p.oid), l.lanname, p.prosrc, p.probin,
				` + k.since(14, "pg_get_function_sqlbody(p.oid)", "NULL") + `, p.provolatile, p.proisstrict, p.prosecdef, p.proleakproof, p.proparallel,
				p.procost, p.prorows, nullif(p.prosupport::oid, 0)::regproc, d.description
			FROM pg_proc p JOIN pg_namespace n ON n.oid = p.pronamespace JOIN pg_language l ON l.oid = p.prolang` + comments("pg_proc", "p.oid") + `
			WHERE ` + k.inScope("pg_proc", "p.oid"), k.addRoutine},
		{`SELECT oid, option_name, option_value FROM pg_proc, pg_options_to_table(proconfig) WHERE proconfig IS NOT NULL`, func(r record) {
			if o := k.addresses[address{"pg_proc", r[0]}]; o != nil {
				o.Attrs[routineSetting+r[1]] = k.settingValue(r[1], r[2])
			}
		}},
		{`SELECT DISTINCT objoid FROM pg_seclabel WHERE classoid = 'pg_class'::regclass AND objoid IN ` + k.chosenOIDs, func(r record) {
			k.addUnread(sdk.GroupTable, "security_label", k.byOID[r[0]].from, "")
		}},
		k.unreadSection(sdk.GroupRoutine, "operator", "pg_operator", "opr"),
		k.unreadSection(sdk.GroupRoutine, "conversion", "pg_conversion", "con"),
		k.unreadSection(sdk.GroupType, "operator_class", "pg_opclass", "opc"),
		k.unreadSection(sdk.GroupType, "operator_family", "pg_opfamily", "opf"),
		k.unreadSection(sdk.GroupType, "text_search_configuration", "pg_ts_config", "cfg"),
		k.unreadSection(sdk.GroupType, "text_search_dictionary", "pg_ts_dict", "dict"),
		k.unreadSection(sdk.GroupType, "text_search_parser", "pg_ts_parser", "prs"),
		k.unreadSection(sdk.GroupType, "text_search_template", "pg_ts_template", "tmpl"),
		{`SELECT n.nspname, t.typname, format_type(c.castsource, NULL) || ' as ' || format_type(c.casttarget, NULL)
			FROM pg_cast c JOIN pg_type t ON t.oid = greatest(c.castsource, c.casttarget) JOIN pg_namespace n ON n.oid = t.typnamespace
			WHERE ` + k.inScope("pg_cast", "c.oid"), func(r record) {
			k.addUnread(sdk.GroupType, "cast", sdk.TableName{Schema: r[0], Name: r[1]}, canonical(tokenize(r[2])).String())
		}},
	}
}

// unreadSection names the objects of a catalog whose definitions are not read.
func (k *catalogReader) unreadSection(group sdk.Group, kind, catalog, prefix string) section {
	return section{
		"SELECT DISTINCT n.nspname, o." + prefix + "name FROM " + catalog + " o JOIN pg_namespace n ON n.oid = o." + prefix + "namespace WHERE " + k.inScope(catalog, "o.oid"),
		func(r record) { k.addUnread(group, kind, sdk.TableName{Schema: r[0], Name: r[1]}, "") },
	}
}

// addExtension does not route: a database has an extension once, and its objects keep their names.
// Its version is the server's business.
func (k *catalogReader) addExtension(r record) {
	name := sdk.TableName{Schema: r[1], Name: r[2]}
	o := k.add(address{"pg_extension", r[0]}, kindExtension, sdk.GroupType, name, name, "")
	o.Incidental, o.Claims = !r.bool(3) || k.scope.Routes.Schema(r[1]) != r[1], []string{"extension " + r[2]}
}

func (k *catalogReader) addCollation(r record) {
	o := k.addToSchema(address{"pg_collation", r[0]}, kindCollation, sdk.GroupType, r[1], r[2])
	set(o.Attrs, "provider", map[string]string{"c": "libc", "i": "icu", "b": "builtin"}[r[3]], "locale", r[4], "lc_ctype", when(r[3] == "c", r[5]),
		"nondeterministic", when(!r.bool(6), yes), "rules", r[7], "comment", r[8])
}

// The prefixes of attributes that come in any number.
const (
	domainCheck    = "constraint "
	routineSetting = "set "
)

var typeForms = map[string]string{"e": "enum", "c": "composite", "d": "domain", "r": "range"}

func (k *catalogReader) addType(r record) {
	form := typeForms[r[3]]
	if form == "" || r.bool(11) { // these need functions in C
		k.addUnread(sdk.GroupType, kindType, sdk.TableName{Schema: r[1], Name: r[2]}, "")
		return
	}
	o := k.addToSchema(address{"pg_type", r[0]}, kindType, sdk.GroupType, r[1], r[2])
	o.Claims = relationClaim(o.ID.Schema, r[2])
	set(o.Attrs, "form", form, "comment", r[4], "type", k.definition(r[5]), "collation", k.definition(r[6]), "not null", when(r.bool(7), yes),
		"default", k.definition(r[8]), "operator class", k.definition(r[9]), "difference", k.definition(r[10]))
	if usual := strings.Replace(r[2], "range", "multirange", 1); r[12] != r[2]+"_multirange" && r[12] != usual {
		set(o.Attrs, "multirange", r[12])
	}
}

// signature spells a routine's arguments. Since 14 those of a procedure say IN, which is the default.
func signature(ts tokens) string {
	for i := len(ts) - 2; i >= 0; i-- {
		if ts[i].text == "IN" && (i == 0 || ts[i-1].text == ",") {
			ts[i+1].lead = ts[i].lead
			ts = slices.Delete(ts, i, i+1)
		}
	}
	return ts.String()
}

func (k *catalogReader) addRoutine(r record) {
	from := sdk.TableName{Schema: r[1], Name: r[2] + "(" + signature(canonical(tokenize(r[4]))) + ")"}
	if r[3] == "a" {
		k.addUnread(sdk.GroupRoutine, "aggregate", from, "")
		return
	}
	kind, arguments := kindFunction, signature(k.tokens(r[4]))
	if r[3] == "p" {
		kind = kindProcedure
	}
	to := sdk.TableName{Schema: k.scope.Routes.Schema(r[1]), Name: r[2] + "(" + arguments + ")"}
	o := k.add(address{"pg_proc", r[0]}, kind, sdk.GroupRoutine, from, to, "")
	o.Hints["name"], o.Hints["signature"] = r[2], arguments
	o.Claims = []string{"routine " + quoteTable(sdk.TableName{Schema: to.Schema, Name: r[2]})}
	body, cost := r[8], "100"
	switch r[7] {
	case "sql", "plpgsql":
		body = k.body(body)
	case "c", "internal":
		cost = "1"
	}
	set(o.Attrs, "arguments", signature(k.tokens(r[5])), "returns", k.definition(r[6]), "language", r[7], "body", body, "library", r[9],
		"sql body", k.definition(r[10]), "window", when(r[3] == "w", "WINDOW"), "volatility", map[string]string{"i": "IMMUTABLE", "s": "STABLE"}[r[11]],
		"strict", when(r.bool(12), "STRICT"), "security", when(r.bool(13), "SECURITY DEFINER"), "leakproof", when(r.bool(14), "LEAKPROOF"),
		"parallel", map[string]string{"s": "PARALLEL SAFE", "r": "PARALLEL RESTRICTED"}[r[15]], "cost", when(r[16] != cost, r[16]),
		"rows", when(r[17] != "0" && r[17] != "1000", r[17]), "support", k.definition(r[18]), "comment", r[19])
}

// settingValue is a stored setting as SET takes it. Each item of a list is a value of its own.
func (k *catalogReader) settingValue(name, value string) string {
	if !slices.Contains([]string{"search_path", "temp_tablespaces", "session_preload_libraries", "local_preload_libraries"}, name) {
		return quoteText(value)
	}
	ts := tokenize(value)
	var items []string
	for from := 0; from < len(ts); {
		to := ts.find(from, ",")
		item := ts.text(from, to)
		if to == from+1 && item != "" && (item[0] == '"' || isWordStart(item[0])) {
			item = ts.name(from)
		}
		if name == "search_path" {
			item = k.scope.Routes.Schema(item)
		}
		items, from = append(items, quoteText(item)), to+1
	}
	if len(items) == 0 {
		return "''"
	}
	return strings.Join(items, ", ")
}
