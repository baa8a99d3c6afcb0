package mysql

import (
	"cmp"
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

// targetFacts is what a repair must know of the target, beyond the objects that differ.
type targetFacts struct {
	dated map[sdk.TableName]bool
	// linked holds the columns at either end of a foreign key, in lower case.
	linked map[sdk.TableName][]string
}

func (s *session) readTargetFacts(pairs []sdk.Pair) (targetFacts, error) {
	facts := targetFacts{dated: map[sdk.TableName]bool{}, linked: map[sdk.TableName][]string{}}
	var schemas []string
	alters := false
	for _, pair := range pairs {
		if o := cmp.Or(pair.Want, pair.Have); o != nil && o.ID.Table != "" {
			schemas = append(schemas, o.ID.Schema)
			alters = alters || o.ID.Kind == kindTable && pair.Want != nil && pair.Have != nil
		}
	}
	if slices.Sort(schemas); len(schemas) == 0 {
		return facts, nil
	}
	in := " IN (" + joinMap(slices.Compact(schemas), quoteText) + ")"
	name := func(row record, at int) sdk.TableName {
		return s.foldTable(sdk.TableName{Schema: row.text(at), Name: row.text(at + 1)})
	}
	rows, err := s.query("SELECT TABLE_SCHEMA, TABLE_NAME FROM information_schema.COLUMNS " +
		"WHERE DATA_TYPE IN ('date', 'datetime', 'timestamp') AND TABLE_SCHEMA" + in)
	for _, row := range rows {
		facts.dated[name(row, 0)] = true
	}
	if err != nil || !alters {
		return facts, err
	}
	rows, err = s.query("SELECT TABLE_SCHEMA, TABLE_NAME, COLUMN_NAME, REFERENCED_TABLE_SCHEMA, REFERENCED_TABLE_NAME, REFERENCED_COLUMN_NAME " +
		"FROM information_schema.KEY_COLUMN_USAGE WHERE REFERENCED_TABLE_NAME IS NOT NULL AND TABLE_SCHEMA" + in)
	for _, row := range rows {
		for _, at := range []int{0, 3} {
			facts.linked[name(row, at)] = append(facts.linked[name(row, at)], strings.ToLower(row.text(at+2)))
		}
	}
	return facts, err
}

// displacedBy returns the kinds of object on which the server refuses to turn have into want.
func (r renderer) displacedBy(want, have *sdk.Object) []string {
	linked := r.target.linked[r.foldTable(tableOf(have))]
	keys := len(linked) > 0 && slices.ContainsFunc([]string{"primary key", "engine", "partitioning"}, func(name string) bool {
		return want.Attrs[name] != have.Attrs[name]
	})
	for _, c := range want.Parts {
		at := findPart(have.Parts, c.Name)
		if at < 0 {
			continue
		}
		old := have.Parts[at]
		if isVirtual(c) != isVirtual(old) || needsPrefix(c) != needsPrefix(old) {
			return []string{kindConstraint, kindIndex}
		}
		keys = keys || slices.Contains(linked, strings.ToLower(c.Name)) &&
			slices.ContainsFunc([]string{"type", "collation", "not null", "auto increment"}, func(name string) bool { return c.Attrs[name] != old.Attrs[name] })
	}
	if keys {
		return []string{kindConstraint}
	}
	return nil
}

// needsPrefix reports whether an index cannot hold the whole column.
func needsPrefix(c sdk.Part) bool {
	base := parseType(c.Attrs["type"]).base
	return strings.HasSuffix(base, "text") || strings.HasSuffix(base, "blob") || base == "json"
}
