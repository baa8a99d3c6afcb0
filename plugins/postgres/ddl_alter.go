package postgres

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

// alterColumns mends what ALTER can. It returns what is left for a rebuild, or "".
func (p *plan) alterColumns(want, have *sdk.Object) (rebuild string) {
	had := map[string]sdk.Attrs{}
	for _, c := range have.Parts {
		had[c.Name] = c.Attrs
	}
	wanted, added := map[string]bool{}, []string(nil)
	for _, c := range want.Parts {
		first := len(p.Steps)
		old, exists := had[c.Name]
		inherited := followsParent(want, have) && want.Hints[hintInherited+c.Name] != ""
		switch wanted[c.Name] = true; {
		case !exists && inherited:
			added = append(added, c.Name)
			p.settleInherited(want, c)
			p.alterColumnStorage(want, c, nil)
		case !exists:
			added = append(added, c.Name)
			p.addColumn(want, c)
		case !maps.Equal(c.Attrs, old):
			if !p.alterColumn(want, have, c, old, inherited) {
				rebuild = "how " + quoteName(c.Name) + " is generated"
			}
		}
		p.holdAfterRisk(first)
	}
	var order []string
	for _, c := range have.Parts {
		if wanted[c.Name] {
			order = append(order, c.Name)
		} else if !followsParent(want, have) || have.Hints[hintInherited+c.Name] == "" {
			p.risk(sdk.PhaseDrop, "ALTER TABLE "+nameOf(have)+" DROP COLUMN IF EXISTS "+quoteName(c.Name), "drops the column and its data")
		}
	}
	if !slices.EqualFunc(append(order, added...), want.Parts, func(name string, c sdk.Part) bool { return name == c.Name }) {
		rebuild = "the order of its columns"
	}
	return rebuild
}

// followsParent reports whether altering the parent alters this table too.
func followsParent(want, have *sdk.Object) bool {
	a, old := want.Attrs, have.Attrs
	return a["partition of"]+a["inherits"] != "" && a["partition of"] == old["partition of"] && a["inherits"] == old["inherits"]
}

// holdAfterRisk makes the steps from first on wait for any risky one among them.
func (p *plan) holdAfterRisk(first int) {
	for i := first + 1; i < len(p.Steps); i++ {
		if p.Steps[i].Hazard == "" && p.Steps[i-1].Hazard != "" {
			p.Steps[i].Hazard = "it must follow the statement before it"
		}
	}
}

func (p *plan) addColumn(o *sdk.Object, c sdk.Part) {
	a := c.Attrs
	if a["not null"] == "" || a["default"]+a["generated"]+a["identity"] != "" {
		p.alterAll(o, "ADD COLUMN "+columnSQL(c), "")
		p.alterColumnStorage(o, c, nil)
		return
	}
	p.alterAll(o, "ADD COLUMN "+strings.TrimSuffix(columnSQL(c), " NOT NULL"), "")
	p.alterColumnStorage(o, c, nil)
	if blank := blankValue(a["type"]); blank != "" {
		p.risk(sdk.PhaseCreate, "UPDATE "+nameOf(o)+" SET "+quoteName(c.Name)+" = "+blank+" WHERE "+quoteName(c.Name)+" IS NULL",
			"the column is NOT NULL with no default, so this makes up a value for the rows there are; copy the real ones instead")
	}
	p.alterAll(o, "ALTER COLUMN "+quoteName(c.Name)+" SET NOT NULL", "fails if a row has NULL in the column")
}

// blankValue is a value of the type, or "" if none is known.
func blankValue(typ string) string {
	switch name, _ := splitType(typ); {
	case strings.HasSuffix(typ, "[]"), name == "json", name == "jsonb":
		return "'{}'"
	case isNumber(name), name == "boolean", name == "interval", name == "money":
		return "'0'"
	case isText(name), name == "bytea":
		return "''"
	case name == "date", strings.HasPrefix(name, "timestamp"):
		return "'epoch'"
	case strings.HasPrefix(name, "time "):
		return "'00:00'"
	case name == "uuid":
		return "'" + strings.Repeat("0", 32) + "'"
	}
	return ""
}

// alterColumn reports whether it could mend everything.
func (p *plan) alterColumn(want, have *sdk.Object, c sdk.Part, old sdk.Attrs, inherited bool) bool {
	a, column := c.Attrs, "ALTER COLUMN "+quoteName(c.Name)
	if a["generated"] == "" && strings.HasSuffix(old["generated"], "STORED") && !inherited {
		p.alterAll(want, column+" DROP EXPRESSION", "")
	} else if a["generated"] != old["generated"] {
		return false
	}
	if a["identity"] == "" && old["identity"] != "" {
		p.alterAll(want, column+" DROP IDENTITY", "drops the column's counter")
	}
	retyped := a["type"] != old["type"] || a["collation"] != old["collation"]
	if retyped && !inherited {
		p.retype(want, have, c, old)
		old = maps.Clone(old)
		delete(old, "storage") // a change of type resets these
		delete(old, "compression")
	}
	if a["default"] != old["default"] || retyped && a["default"] != "" {
		p.alterOnly(want, setDefault(c), "")
		p.passRows(want, c)
	}
	if a["not null"] != "" && old["not null"] == "" {
		p.alterAll(want, column+" SET NOT NULL", "fails if a row has NULL in the column")
	} else if a["not null"] == "" && old["not null"] != "" {
		// A primary key that only the target has must go first, and a review drops it.
		p.alterAll(want, column+" DROP NOT NULL", when(have.Hints[hintKeyed+c.Name] != "", "the column must leave the primary key first"))
		if have.Hints[hintKeyed+c.Name] != "" {
			p.Displaces = append(p.Displaces, kindConstraint)
		}
	}
	p.alterIdentity(want, c, old)
	p.alterColumnStorage(want, c, old)
	return true
}

// passRows moves a sequence that has just become a column's default past the values there.
func (p *plan) passRows(o *sdk.Object, c sdk.Part) {
	ts := tokenize(c.Attrs["default"])
	if sequence, ok := ts.string(2); ok && ts.at(0) == "nextval" && len(ts) == 6 && widens(c.Attrs["type"], "bigint") {
		most := "max(" + quoteName(c.Name) + ")"
		p.add(sdk.PhaseCreate, "SELECT pg_catalog.setval("+ts.at(2)+", "+most+") FROM "+nameOf(o)+" HAVING "+most+" BETWEEN (SELECT last_value FROM "+sequence+
			") AND (SELECT seqmax FROM pg_catalog.pg_sequence WHERE seqincrement > 0 AND seqrelid = "+ts.at(2)+"::regclass)")
	}
}

func (p *plan) alterIdentity(o *sdk.Object, c sdk.Part, old sdk.Attrs) {
	a, column := c.Attrs, "ALTER COLUMN "+quoteName(c.Name)
	switch {
	case a["identity"] == "" || identitySQL(a) == identitySQL(old):
	case old["identity"] == "":
		// The column may still own the sequence of a serial, which the new one must carry on from.
		table, name := nameOf(o), quoteName(c.Name)
		p.add(sdk.PhaseCreate, "DO "+dollarQuote("DECLARE old regclass := pg_catalog.pg_get_serial_sequence("+quoteText(table)+", "+quoteText(c.Name)+"); BEGIN ALTER TABLE "+table+" "+column+" ADD "+identitySQL(a)+
			when(!strings.HasPrefix(a["identity increment"], "-"), "; PERFORM pg_catalog.setval(d.objid, v.at) FROM pg_catalog.pg_depend d JOIN pg_catalog.pg_attribute a ON (a.attrelid, a.attnum) = (d.refobjid, d.refobjsubid), "+
				"(SELECT greatest(max("+name+"), pg_catalog.pg_sequence_last_value(old)) FROM "+table+") v(at) WHERE d.deptype = 'i' AND d.objid <> a.attrelid AND a.attrelid = "+quoteText(table)+
				"::regclass AND a.attname = "+quoteText(c.Name)+" AND v.at >= "+cmp.Or(a["identity start"], "1"))+"; END"))
	default:
		p.alterAll(o, column+" SET GENERATED "+a["identity"]+" SET "+strings.Join(sequenceOptions(a, "identity ", true), " SET "), boundsHazard(a, old, "identity "))
	}
}

func (p *plan) retype(want, have *sdk.Object, c sdk.Part, old sdk.Attrs) {
	a, column := c.Attrs, "ALTER COLUMN "+quoteName(c.Name)
	action, hazard := column+" TYPE "+a["type"]+clause(" COLLATE ", a["collation"], ""), ""
	if !widens(old["type"], a["type"]) {
		hazard = "changes the type from " + old["type"] + ", which may round values or fail"
		action = when(old["default"] != "", column+" DROP DEFAULT, ") + action + when(a["generated"] == "", conversion(c.Name, old["type"], a["type"]))
	}
	if have.Hints[hintPinned+c.Name] != "" {
		hazard = cmp.Or(hazard, "what uses the column must be dropped and created again")
		p.Displaces = append(p.Displaces, kindView, kindMaterialized, kindTrigger, kindPolicy, kindRule)
	}
	// The server would keep these with casts in them, which then differ from the source's.
	if from, to := typeName(old["type"]), typeName(a["type"]); from != to && have.Hints[hintInExpression+c.Name] != "" {
		hazard = cmp.Or(hazard, "checks and indexes on the column must be dropped and created again")
		p.Displaces = append(p.Displaces, kindConstraint, kindIndex)
	}
	p.alterAll(want, action, hazard)
}

// conversion casts to the type with no modifier, as a cast to varchar(n) would cut values silently.
func conversion(column, from, to string) string {
	source, target := typeName(from), typeName(to)
	temporal := func(name string) bool { return name == "date" || strings.HasPrefix(name, "timestamp") }
	switch {
	case source == target, isNumber(source) && isNumber(target), temporal(source) && temporal(target), isText(target):
		return ""
	case target == "bit":
		target = "bit varying"
	}
	return " USING " + quoteName(column) + "::text::" + target
}

// splitType parts "numeric(10,2)" into its name and its numbers.
func splitType(typ string) (name string, numbers []int) {
	open, end := strings.IndexByte(typ, '('), strings.IndexByte(typ, ')')
	if open < 0 || end < open || strings.Contains(typ, `"`) {
		return typ, nil
	}
	for text := range strings.SplitSeq(typ[open+1:end], ",") {
		n, err := strconv.Atoi(text)
		if err != nil {
			return typ, nil
		}
		numbers = append(numbers, n)
	}
	return typ[:open] + typ[end+1:], numbers
}

func typeName(typ string) string {
	name, _ := splitType(typ)
	return name
}

func isText(name string) bool {
	return name == "text" || name == "character varying" || name == "character"
}

func isNumber(name string) bool {
	return slices.Contains([]string{"smallint", "integer", "bigint", "numeric", "real", "double precision"}, name)
}

// widens reports whether every value of one type is, unchanged, a value of the other.
func widens(from, to string) bool {
	fromName, fromSize := splitType(from)
	toName, toSize := splitType(to)
	digits := map[string]int{"smallint": 5, "integer": 10, "bigint": 19}
	switch {
	case from == to:
		return true
	case digits[fromName] > 0 && toName == "numeric":
		return toSize == nil || len(toSize) == 2 && toSize[1] >= 0 && toSize[0]-toSize[1] >= digits[fromName]
	case digits[fromName] > 0:
		return digits[toName] > digits[fromName]
	case fromName == "character varying" || fromName == "text":
		return toName == "text" || toName == "character varying" && (toSize == nil || fromSize != nil && toSize[0] >= fromSize[0])
	case fromName != toName || fromSize == nil:
		return false
	case fromName == "numeric":
		return toSize == nil || len(toSize) == 2 && len(fromSize) == 2 && toSize[1] >= fromSize[1] && toSize[0]-toSize[1] >= fromSize[0]-fromSize[1]
	}
	return (strings.HasPrefix(fromName, "time") || fromName == "bit varying") && (toSize == nil || toSize[0] >= fromSize[0])
}

func alterTable(p *plan, want, have *sdk.Object) bool {
	a, old := want.Attrs, have.Attrs
	moved := a["partition of"] != old["partition of"] || a["partition bound"] != old["partition bound"]
	if moved && old["partition of"] != "" {
		p.risk(sdk.PhaseRemove, detach(have, a["partition of"] == ""), "takes the partition's rows out of its parent")
	}
	if a["of type"] != old["of type"] && old["of type"] != "" {
		p.alterAll(want, "NOT OF", "")
	}
	rebuild := p.alterColumns(want, have)
	p.alterStorage(want, have)
	p.alterFlags(want, old)
	if a["unlogged"] != old["unlogged"] {
		p.alterAll(want, "SET "+when(a["unlogged"] != "", "UN")+"LOGGED", when(a["unlogged"] != "", "a crash would then empty the table"))
	}
	p.alterParents(want, have)
	if moved || a["of type"] != old["of type"] {
		again := *want
		again.Attrs = sdk.Attrs{"partition of": when(moved, a["partition of"]), "partition bound": a["partition bound"], "of type": a["of type"]}
		first := len(p.Steps)
		if a["partition of"] == "" || old["partition of"] != "" {
			p.attach(&again)
		} else {
			// The parent would take over the table's like indexes and checks, which then could not be dropped.
			p.attachNew(&again)
			p.Displaces = append(p.Displaces, kindIndex, kindConstraint, kindTrigger)
			for i := first; i < len(p.Steps); i++ {
				p.Steps[i].Hazard = "shows the table's rows in its parent, whose indexes and constraints replace its own"
			}
		}
	}
	switch {
	case a["partition by"] != old["partition by"]:
		p.rebuild(want, have, "its partitioning")
	case rebuild != "" || a["access method"] != old["access method"]:
		p.rebuild(want, have, cmp.Or(rebuild, "its access method"))
	}
	// What is safe comes first, so that it need not wait for a review. Steps on one column depend
	// on each other, and alterColumns has marked those.
	slices.SortStableFunc(p.Steps, func(x, y sdk.Step) int { return rank(x.Hazard == "") - rank(y.Hazard == "") })
	return true
}

func (p *plan) alterParents(want, have *sdk.Object) {
	if want.Attrs["inherits"] == have.Attrs["inherits"] {
		return
	}
	for _, parent := range splitList(have.Attrs["inherits"]) {
		p.alterAll(want, "NO INHERIT "+parent, "takes the table's rows out of its parent")
	}
	for _, parent := range splitList(want.Attrs["inherits"]) {
		p.alterAll(want, "INHERIT "+parent, "shows the table's rows in its parent")
	}
}

// detach, if it is for good, also drops what came from the parent, and would now stay as the table's own.
func detach(o *sdk.Object, forGood bool) string {
	sql, table := "ALTER TABLE "+o.Attrs["partition of"]+" DETACH PARTITION "+nameOf(o), quoteText(nameOf(o))+"::regclass"
	if !forGood {
		return sql
	}
	return "DO " + dollarQuote("DECLARE one text; drops text[] := ARRAY(SELECT format('ALTER TABLE %s DROP CONSTRAINT IF EXISTS %I', "+table+", conname) FROM pg_catalog.pg_constraint"+
		" WHERE conrelid = "+table+" AND contype <> 'n' AND (NOT conislocal OR conparentid <> 0)) || ARRAY(SELECT 'DROP INDEX IF EXISTS ' || indexrelid::regclass FROM pg_catalog.pg_index"+
		" JOIN pg_catalog.pg_inherits ON inhrelid = indexrelid WHERE indrelid = "+table+"); BEGIN "+sql+"; FOREACH one IN ARRAY drops LOOP EXECUTE one; END LOOP; END")
}

func (p *plan) alterFlags(o *sdk.Object, old sdk.Attrs) {
	a := o.Attrs
	if a["replica identity"] != old["replica identity"] {
		p.alterOnly(o, "REPLICA IDENTITY "+cmp.Or(a["replica identity"], "DEFAULT"), "")
	}
	for _, f := range [][3]string{{"row security", "ENABLE", "DISABLE"}, {"forced row security", "FORCE", "NO FORCE"}} {
		if a[f[0]] != "" && old[f[0]] == "" {
			p.alterAll(o, f[1]+" ROW LEVEL SECURITY", "")
		} else if a[f[0]] == "" && old[f[0]] != "" {
			p.alterAll(o, f[2]+" ROW LEVEL SECURITY", "shows rows that policies hide")
		}
	}
}

func (p *plan) alterStorage(want, have *sdk.Object) {
	a, old, alter := want.Attrs, have.Attrs, "ALTER "+subject(want)+" "
	for _, action := range optionsChange(want, old) {
		p.add(sdk.PhaseCreate, alter+action)
	}
	if a["tablespace"] != old["tablespace"] {
		p.add(sdk.PhaseCreate, alter+"SET TABLESPACE "+quoteName(cmp.Or(a["tablespace"], "pg_default")))
	}
}
