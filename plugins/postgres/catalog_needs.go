package postgres

import (
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

// Hints that are followed by a column's name, and say what stands in the way of altering it.
const (
	hintPinned       = "pinned "        // a view, trigger, policy or routine uses it
	hintInExpression = "in expression " // a check or an index computes with it
	hintKeyed        = "keyed "         // it is in the primary key
)

// readNeeds turns pg_depend into the objects' needs.
func (k *catalogReader) readNeeds() error {
	const firstUserOID = "16384"
	results, err := k.queries(`SELECT c.relname, d.objid, r.relname, d.refobjid, d.deptype, a.attname
		FROM pg_depend d JOIN pg_class c ON c.oid = d.classid JOIN pg_class r ON r.oid = d.refclassid
		LEFT JOIN pg_attribute a ON c.relname IN ('pg_rewrite', 'pg_trigger', 'pg_policy', 'pg_proc') AND r.relname = 'pg_class'
			AND a.attrelid = d.refobjid AND a.attnum = d.refobjsubid
		WHERE d.objid >= `+firstUserOID+` AND d.refobjid >= `+firstUserOID+` AND d.deptype IN ('n', 'a', 'i', 'e', 'P') AND r.relname <> 'pg_namespace'`,
		`SELECT a.attrelid, a.attname, u.hint FROM (
			SELECT conrelid, unnest(conkey), CASE contype WHEN 'p' THEN '`+hintKeyed+`' ELSE '`+hintInExpression+`' END FROM pg_constraint WHERE contype IN ('p', 'c')
			UNION ALL SELECT d.refobjid, d.refobjsubid, '`+hintInExpression+`' FROM pg_index i
				JOIN pg_depend d ON d.classid = 'pg_class'::regclass AND d.objid = i.indexrelid AND d.refclassid = d.classid
				WHERE i.indexprs IS NOT NULL OR i.indpred IS NOT NULL
		) u(rel, number, hint) JOIN pg_attribute a ON a.attrelid = u.rel AND a.attnum = u.number WHERE u.rel >= `+firstUserOID)
	if err != nil {
		return err
	}
	for _, r := range results[1] {
		if rel := k.taken(r[0]); rel != nil {
			rel.object.Hints[r[2]+r[1]] = yes
		}
	}
	for _, r := range results[0] {
		from, to := address{r[0], r[1]}, address{r[2], r[3]}
		if from != to && (r[4] == "i" || r[4] == "e" || r[4] == "a" && from.catalog == "pg_attrdef") {
			k.partOf[from] = to
		}
	}
	for _, r := range results[0] {
		from, to := k.holder(address{r[0], r[1]}), k.holder(address{r[2], r[3]})
		if to != nil && r[5] != "" {
			to.Hints[hintPinned+r[5]] = yes
		}
		// A table needs the sequence that it owns, not the other way round.
		if from != nil && to != nil && from != to && (from.ID.Kind != kindSequence || to.ID.Kind != kindTable) {
			from.Needs = append(from.Needs, to.ID)
			// The constraint makes its index, and so needs what the index does.
			if maker := k.holder(k.partOf[address{r[0], r[1]}]); from.Hints[hintConstraint] != "" && from.Hints[hintFromParent] == "" && maker != nil && maker != to {
				maker.Needs = append(maker.Needs, to.ID)
			}
		}
	}
	k.noteTypeUses()
	return nil
}

// holder returns the object that is, or holds, what is at an address. It is nil out of scope.
func (k *catalogReader) holder(at address) *sdk.Object {
	for range 8 { // as deep as the array of a row type of an extension's view, and no loop
		if o, ok := k.addresses[at]; ok {
			return o
		}
		next, ok := k.partOf[at]
		if !ok {
			break
		}
		at = next
	}
	return nil
}

// noteTypeUses tells each type the columns that have it, which a repair must convert.
func (k *catalogReader) noteTypeUses() {
	types := map[string]*sdk.Object{}
	for _, o := range k.objects {
		if o.ID.Kind == kindType {
			types[spell(o.ID.Schema)+"."+spell(o.ID.Table)] = o
		}
	}
	for _, o := range k.objects {
		for _, p := range o.Parts {
			if used := types[strings.TrimSuffix(p.Attrs["type"], "[]")]; used != nil && o.ID.Kind == kindTable && o.Hints[hintInherited+p.Name] == "" {
				appendHint(used, hintUses, nameOf(o), p.Name, p.Attrs["type"], p.Attrs["default"])
			}
		}
	}
}

// appendHint adds an entry to a list in a hint. NUL, which no name or SQL holds, parts the fields.
func appendHint(o *sdk.Object, name string, fields ...string) {
	o.Hints[name] += strings.Join(fields, "\x00") + "\x00"
}

func listHint(o *sdk.Object, name string, fields int) (entries [][]string) {
	for rest := strings.Split(o.Hints[name], "\x00"); len(rest) > fields; rest = rest[fields:] {
		entries = append(entries, rest[:fields])
	}
	return entries
}
