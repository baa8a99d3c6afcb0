package mysql

import (
	"maps"
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

// alteration sorts the clauses that mend a table into one statement that loses nothing, and one
// that a person should look at first.
type alteration struct {
	safe, risky, hazards []string
}

func (a *alteration) add(hazard string, clauses ...string) {
	if hazard == "" {
		a.safe = append(a.safe, clauses...)
		return
	}
	a.risky, a.hazards = append(a.risky, clauses...), append(a.hazards, hazard)
}

func (r renderer) alterTable(want, have *sdk.Object) []sdk.Step {
	var a alteration
	alterOptions(&a, want, have)
	r.alterColumns(&a, want, have)
	if key := want.Attrs["primary key"]; key != have.Attrs["primary key"] {
		a.add("", when(have.Attrs, "primary key", "DROP PRIMARY KEY"), when(want.Attrs, "primary key", "ADD PRIMARY KEY "+key))
		a.safe = slices.DeleteFunc(a.safe, func(clause string) bool { return clause == "" })
		if have.Attrs["primary key"] != "" {
			a.hazards = append(a.hazards, "drops the primary key")
		}
		if len(a.hazards) > 0 { // a key and its columns may be valid only together
			a.safe, a.risky = nil, mergeClauses(a.safe, a.risky)
		}
	}
	var steps []sdk.Step
	partitions, repartition := want.Attrs["partitioning"], want.Attrs["partitioning"] != have.Attrs["partitioning"]
	if repartition && partitions == "" {
		steps = append(steps, alter(have, sdk.PhaseCreate, "", "REMOVE PARTITIONING"))
	}
	if len(a.safe) > 0 {
		steps = append(steps, alter(have, sdk.PhaseCreate, "", a.safe...))
	}
	if len(a.risky) > 0 {
		steps = append(steps, alter(have, sdk.PhaseCreate, strings.Join(a.hazards, "; "), a.risky...))
	}
	if repartition && partitions != "" {
		steps = append(steps, alter(have, sdk.PhaseCreate, "rewrites the table, and fails if a row would have no partition", partitions))
	}
	for _, c := range slices.Backward(have.Parts) {
		if findPart(want.Parts, c.Name) < 0 {
			steps = append(steps, alter(have, sdk.PhaseDrop, "drops the column "+c.Name+" and its data", "DROP COLUMN "+quoteName(c.Name)))
		}
	}
	return steps
}

// mergeClauses joins the two statements. A column can be modified only once in one, so a
// column that is both moved and changed gets its new definition at the move.
func mergeClauses(safe, risky []string) []string {
	merged := slices.Clone(safe)
	for _, clause := range risky {
		words := tokenize(clause)
		at := slices.IndexFunc(merged, func(other string) bool {
			return words.startsWith("MODIFY") && strings.HasPrefix(other, "MODIFY COLUMN "+words.at(2).text+" ")
		})
		if at < 0 {
			merged = append(merged, clause)
			continue
		}
		move := tokenize(merged[at])
		merged[at] = clause + " " + move.from(max(move.find("AFTER"), move.find("FIRST"))).String()
	}
	return merged
}

func alterOptions(a *alteration, want, have *sdk.Object) {
	differs := func(name string) bool { return want.Attrs[name] != have.Attrs[name] }
	if name := want.Attrs["engine"]; differs("engine") && name == usualEngine {
		a.add("", "ENGINE="+name)
	} else if differs("engine") {
		a.add("moves the rows to the engine "+name+", which may not keep them safe", "ENGINE="+name)
	}
	if differs("collation") {
		a.add("", collationOption(want))
	}
	if differs("comment") {
		a.add("", "COMMENT="+quoteText(want.Attrs["comment"]))
	}
	for _, name := range sortedOptions(want.Attrs, have.Attrs) {
		if differs(name) {
			a.add("", optionSQL(name, want.Attrs[name]))
		}
	}
}

func findPart(parts []sdk.Part, name string) int {
	return slices.IndexFunc(parts, func(p sdk.Part) bool { return strings.EqualFold(p.Name, name) })
}

func (r renderer) alterColumns(a *alteration, want, have *sdk.Object) {
	inherited := want.Attrs["collation"]
	// unplaced holds the target's columns that stay, in their order, less those already dealt with.
	unplaced := slices.DeleteFunc(slices.Clone(have.Parts), func(p sdk.Part) bool { return findPart(want.Parts, p.Name) < 0 })
	place := " FIRST"
	for _, c := range want.Parts {
		definition, here := r.columnSQL(want, c, inherited, true), place
		place = " AFTER " + quoteName(c.Name)
		at := findPart(unplaced, c.Name)
		if at < 0 {
			a.add("", "ADD COLUMN "+definition+here)
			continue
		}
		old, move := unplaced[at], ""
		if unplaced = slices.Delete(unplaced, at, at+1); at > 0 {
			move = here
		}
		hazard := columnHazard(c, old)
		if hazard != "" && move != "" {
			a.add("", "MODIFY COLUMN "+r.columnSQL(have, old, inherited, true)+move)
		}
		switch {
		case isVirtual(c) != isVirtual(old):
			a.add(hazard, "DROP COLUMN "+quoteName(old.Name), "ADD COLUMN "+definition+here)
		case hazard != "":
			a.add(hazard, "MODIFY COLUMN "+definition)
		case c.Name != old.Name:
			a.add("", "CHANGE COLUMN "+quoteName(old.Name)+" "+definition+move)
		case move != "" || !maps.Equal(c.Attrs, old.Attrs):
			a.add("", "MODIFY COLUMN "+definition+move)
		}
	}
}

func isVirtual(c sdk.Part) bool { return c.Attrs["generated"] != "" && c.Attrs["stored"] == "" }

// columnHazard says how changing old into c could lose data. A lax client would not even be told.
func columnHazard(c, old sdk.Part) string {
	gains := func(name string) bool { return c.Attrs[name] != "" && old.Attrs[name] == "" }
	charset, oldCharset := charsetOf(c.Attrs["collation"]), charsetOf(old.Attrs["collation"])
	// A TEXT is bounded in bytes, of which latin1 needs more in UTF-8.
	grows := oldCharset == "utf8mb3" || oldCharset == "ascii" || oldCharset == "latin1" && !strings.HasSuffix(c.Attrs["type"], "text")
	switch {
	case isVirtual(c) != isVirtual(old):
		return "drops the column " + c.Name + " and adds it again, without its data or its place in indexes"
	case gains("generated"):
		return "replaces the data of " + c.Name + " with computed values"
	case !widens(parseType(old.Attrs["type"]), parseType(c.Attrs["type"])):
		return "changes " + c.Name + " from " + old.Attrs["type"] + " to " + c.Attrs["type"] + ", which may not hold its values"
	case charset != oldCharset && (charset != "utf8mb4" || !grows):
		return "converts " + c.Name + " from " + oldCharset + " to " + charset + ", which may not hold its text"
	case gains("not null"):
		return "makes " + c.Name + " NOT NULL, which its NULLs would not survive"
	case gains("auto increment"):
		return "makes " + c.Name + " AUTO_INCREMENT, which renumbers a 0"
	}
	return ""
}

// widens reports whether every value of the one type is unchanged in the other.
func widens(from, to columnType) bool {
	for _, family := range [][]string{{"tinytext", "text", "mediumtext", "longtext"}, {"tinyblob", "blob", "mediumblob", "longblob"}} {
		if at := slices.Index(family, from.base); at >= 0 {
			return slices.Index(family, to.base) >= at
		}
	}
	if fromBits, toBits := intBits[from.base], intBits[to.base]; fromBits > 0 && toBits > 0 {
		return from.unsigned == to.unsigned && toBits >= fromBits || from.unsigned && toBits > fromBits
	}
	if from.base != to.base || to.unsigned && !from.unsigned {
		return false
	}
	switch from.base {
	case "varchar", "char", "varbinary", "bit", "time", "datetime", "timestamp":
		return to.size(0) >= from.size(0)
	case "decimal":
		return to.size(1) >= from.size(1) && to.size(0)-to.size(1) >= from.size(0)-from.size(1)
	case "enum", "set":
		// Only at the end, since another order changes the labels' numbers and how a set prints.
		return len(to.labels) >= len(from.labels) && slices.Equal(to.labels[:len(from.labels)], from.labels)
	}
	return slices.Equal(from.sizes, to.sizes)
}
