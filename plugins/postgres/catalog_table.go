package postgres

import (
	"cmp"
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

// The hints of relations and types.
const (
	hintQuery     = "query"      // a view's query, to be run
	hintInherited = "inherited " // with a column's name: a parent has it
	hintLocal     = "local "     // with a column's name: the table declares it too
	hintChecks    = "checks"     // what a partition must have before it is attached
	hintChildren  = "children"   // of each: name, bound, and whether it is more than a plain table
	hintUnlogged  = "unlogged"   // of a sequence, owned or not
	hintPublished = "published"  // of each publication: its name, and whether it filters
	hintUses      = "uses"       // table, column, type and default of each column of a type
)

var relationKinds = map[string]string{"r": kindTable, "p": kindTable, "v": kindView, "m": kindMaterialized}

func (k *catalogReader) relationSections() []section {
	return []section{
		{`SELECT c.oid, c.relpersistence = 'u', CASE WHEN c.relkind = 'p' THEN pg_get_partkeydef(c.oid) END,
				nullif(concat_ws(', ', ` + options("c.reloptions", "") + `, ` + options("t.reloptions", "toast.") + `), ''),
				nullif(m.amname, 'heap'), s.spcname, c.relreplident, c.relrowsecurity, c.relforcerowsecurity,
				CASE WHEN c.reloftype <> 0 THEN format_type(c.reloftype, NULL) END,
				CASE WHEN c.relkind IN ('v', 'm') THEN pg_get_viewdef(c.oid) END, d.description
			FROM pg_class c LEFT JOIN pg_class t ON t.oid = c.reltoastrelid LEFT JOIN pg_am m ON m.oid = c.relam
			LEFT JOIN pg_tablespace s ON s.oid = c.reltablespace` + comments("pg_class", "c.oid") + `
			WHERE c.relkind <> 'S' AND c.oid IN ` + k.chosenOIDs, k.addRelation},
		{`SELECT a.attrelid, a.attname, format_type(a.atttypid, a.atttypmod), a.attnotnull, pg_get_expr(f.adbin, f.adrelid), a.attgenerated, a.attidentity,
				CASE WHEN a.attcollation <> t.typcollation THEN ` + collationName("a.attcollation") + ` END,
				nullif(a.attstorage, t.typstorage), ` + k.since(14, "a.attcompression", "''") + `, nullif(a.attstattarget, -1), ` + options("a.attoptions", "") + `,
				a.attinhcount > 0, a.attislocal, d.description
			FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid LEFT JOIN pg_attrdef f ON f.adrelid = a.attrelid AND f.adnum = a.attnum
			LEFT JOIN pg_description d ON d.classoid = 'pg_class'::regclass AND d.objoid = a.attrelid AND d.objsubid = a.attnum
			WHERE a.attnum > 0 AND NOT a.attisdropped AND a.attrelid IN ` + k.chosenOIDs + ` ORDER BY a.attrelid, a.attnum`, k.addColumn},
		{`SELECT i.inhrelid, i.inhparent, pg_get_expr(c.relpartbound, c.oid) FROM pg_inherits i JOIN pg_class c ON c.oid = i.inhrelid
			WHERE c.relkind IN ('r', 'p', 'f') ORDER BY i.inhrelid, i.inhseqno`, k.addParent},
		{`SELECT r.prrelid, p.pubname, ` + k.since(15, "r.prqual IS NOT NULL OR r.prattrs IS NOT NULL", "false") + `
			FROM pg_publication_rel r JOIN pg_publication p ON p.oid = r.prpubid`, func(r record) {
			if rel := k.taken(r[0]); rel != nil {
				appendHint(rel.object, hintPublished, r[1], when(r.bool(2), yes))
			}
		}},
		{`SELECT s.seqrelid, format_type(s.seqtypid, NULL), s.seqstart, s.seqincrement, s.seqmin, s.seqmax, s.seqcache, s.seqcycle,
				c.relpersistence = 'u', d.description
			FROM pg_sequence s JOIN pg_class c ON c.oid = s.seqrelid` + comments("pg_class", "c.oid"), k.addSequence},
	}
}

func collationName(oid string) string {
	return `(SELECT CASE WHEN cn.nspname = 'pg_catalog' THEN '' ELSE quote_ident(cn.nspname) || '.' END || quote_ident(co.collname)
		FROM pg_collation co JOIN pg_namespace cn ON cn.oid = co.collnamespace WHERE co.oid = ` + oid + `)`
}

// taken returns the relation if it has been read as an object.
func (k *catalogReader) taken(oid string) *relation {
	if rel := k.byOID[oid]; rel != nil && rel.object != nil && rel.kind != "S" {
		return rel
	}
	return nil
}

func (k *catalogReader) addRelation(r record) {
	rel := k.byOID[r[0]]
	if rel.kind == "f" {
		k.addUnread(sdk.GroupTable, "foreign_table", rel.from, "")
		return
	}
	o := k.add(address{"pg_class", rel.oid}, relationKinds[rel.kind], sdk.GroupTable, rel.from, rel.to, "")
	rel.object, o.Claims = o, relationClaim(rel.to.Schema, rel.to.Name)
	set(o.Attrs, "unlogged", when(r.bool(1), yes), "partition by", k.definition(r[2]), "access method", r[4], "tablespace", r[5],
		"row security", when(r.bool(7), yes), "forced row security", when(r.bool(8), yes), "of type", k.definition(r[9]))
	if setOptions(o, r[3]); o.ID.Kind == kindTable {
		set(o.Attrs, "replica identity", map[string]string{"n": "NOTHING", "f": "FULL"}[r[6]])
	} else {
		query := k.tokens(r[10])
		o.Attrs["query"], o.Hints[hintQuery] = withoutQualifiers(query), query.String()
	}
	if r[11] != "" {
		k.addComment(kindTableComment, rel, "", r[11])
	}
}

func (k *catalogReader) addUnread(group sdk.Group, kind string, of sdk.TableName, name string) {
	if k.scope.Has(group) {
		k.unread = append(k.unread, sdk.ObjectID{Kind: kind, Schema: of.Schema, Table: of.Name, Name: name})
	}
}

func (k *catalogReader) addComment(kind string, rel *relation, column, text string) {
	o := k.addMember(address{}, kind, sdk.GroupTable, rel, column)
	o.Attrs["comment"], o.Hints["on"] = text, relationWord(rel.object.ID.Kind)
}

// relationWord is a kind of relation as SQL calls it.
func relationWord(kind string) string { return strings.ToUpper(strings.ReplaceAll(kind, "_", " ")) }

var storages = map[string]string{"p": "PLAIN", "e": "EXTERNAL", "m": "MAIN", "x": "EXTENDED"}

func (k *catalogReader) addColumn(r record) {
	rel := k.taken(r[0])
	if rel == nil {
		return
	}
	attrs := sdk.Attrs{"type": k.definition(r[2])}
	set(attrs, "not null", when(r.bool(3), yes), "identity", map[string]string{"a": "ALWAYS", "d": "BY DEFAULT"}[r[6]], "collation", k.definition(r[7]),
		"storage", storages[r[8]], "compression", map[string]string{"p": "pglz", "l": "lz4"}[r[9]], "statistics", r[10], "options", sortedList(r[11]))
	if r[5] == "" {
		set(attrs, "default", k.definition(r[4]))
	} else {
		attrs["generated"] = "(" + k.definition(r[4]) + ") " + map[string]string{"s": "STORED", "v": "VIRTUAL"}[r[5]]
	}
	o := rel.object
	o.Parts = append(o.Parts, sdk.Part{Name: r[1], Attrs: attrs})
	if r.bool(12) {
		set(o.Hints, hintInherited+r[1], yes, hintLocal+r[1], when(r.bool(13), yes))
	}
	if r[14] != "" {
		k.addComment(kindColumnComment, rel, r[1], r[14])
	}
}

func (k *catalogReader) addParent(r record) {
	child, parent, bound := k.byOID[r[0]], k.byOID[r[1]], k.definition(r[2])
	if child == nil || parent == nil || parent.object == nil {
		// Chosen without its parent, a child is taken as a table of its own.
		if child != nil && child.object != nil && child.object.Attrs["inherits"] == "" {
			for _, p := range child.object.Parts {
				delete(child.object.Hints, hintInherited+p.Name)
			}
		}
		return
	}
	appendHint(parent.object, hintChildren, quoteTable(child.to), bound, when(child.kind != "r", yes))
	o := child.object
	switch {
	case o == nil:
	case bound != "":
		o.Attrs["partition of"], o.Attrs["partition bound"] = quoteTable(parent.to), bound
		for _, p := range o.Parts {
			delete(p.Attrs, "identity") // only since 17 does a partition show its parent's
		}
	case o.Attrs["inherits"] == "":
		o.Attrs["inherits"] = quoteTable(parent.to)
	default:
		o.Attrs["inherits"] += ", " + quoteTable(parent.to)
	}
	if o != nil {
		child.parents = append(child.parents, parent)
	}
}

// orderInheritedColumns puts a child's columns in the order that creating it would give.
// Adding a column to the parent later leaves another, which no dump keeps.
func (k *catalogReader) orderInheritedColumns() {
	for _, rel := range k.all {
		if len(rel.parents) == 0 || rel.object.Attrs["inherits"] == "" {
			continue
		}
		places := map[string]int{}
		rel.rankColumns(places)
		slices.SortStableFunc(rel.object.Parts, func(a, b sdk.Part) int { return cmp.Compare(places[a.Name], places[b.Name]) })
	}
}

func (rel *relation) rankColumns(places map[string]int) {
	for _, parent := range rel.parents {
		parent.rankColumns(places)
	}
	for _, p := range rel.object.Parts {
		if _, ok := places[p.Name]; !ok {
			places[p.Name] = len(places)
		}
	}
}

var integerBounds = map[string][2]string{
	"smallint": {"-32768", "32767"}, "integer": {"-2147483648", "2147483647"}, "bigint": {"-9223372036854775808", "9223372036854775807"},
}

// setSequence stores the options that are not the default.
func setSequence(attrs sdk.Attrs, prefix string, r record) {
	low, high := "1", integerBounds[r[1]][1]
	if strings.HasPrefix(r[3], "-") {
		low, high = integerBounds[r[1]][0], "-1"
	}
	set(attrs, prefix+"start", when(r[2] != "1" || r[4] != "1" || strings.HasPrefix(r[3], "-"), r[2]), prefix+"increment", when(r[3] != "1", r[3]),
		prefix+"minimum", when(r[4] != low, r[4]), prefix+"maximum", when(r[5] != high, r[5]),
		prefix+"cache", when(r[6] != "1", r[6]), prefix+"cycle", when(r.bool(7), yes))
}

func (k *catalogReader) addSequence(r record) {
	rel := k.byOID[r[0]]
	switch {
	case rel == nil:
	case !rel.identity:
		o := k.add(address{"pg_class", rel.oid}, kindSequence, sdk.GroupTable, rel.from, rel.to, "")
		rel.object, o.Incidental, o.Claims = o, !rel.chosen, relationClaim(rel.to.Schema, rel.to.Name)
		setSequence(o.Attrs, "", r)
		// Since 15 an owned sequence is unlogged with its table.
		set(o.Attrs, "type", r[1], "unlogged", when(r.bool(8) && rel.owner == nil, yes), "comment", r[9])
		set(o.Hints, hintUnlogged, when(r.bool(8), yes))
		if rel.owner != nil && rel.owner.object != nil {
			owner := k.addMember(address{}, kindSequenceOwner, sdk.GroupTable, rel.owner, rel.to.Name)
			owner.Attrs["column"], owner.Needs = rel.ownerColumn, append(owner.Needs, o.ID)
			owner.Claims = []string{"owner of " + quoteTable(rel.to)}
		}
	case rel.owner.object != nil:
		for _, p := range rel.owner.object.Parts {
			if p.Name == rel.ownerColumn {
				setSequence(p.Attrs, "identity ", r)
			}
		}
		if r[9] != "" {
			o := k.addMember(address{}, kindIdentityComment, sdk.GroupTable, rel.owner, rel.ownerColumn)
			o.Attrs["comment"], o.Hints[hintIdentity] = r[9], rel.ownerColumn
		}
	}
}
