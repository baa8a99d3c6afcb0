package postgres

import (
	"cmp"
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

func columnSQL(c sdk.Part) string {
	a := c.Attrs
	return quote(c.Name) + " " + a["type"] + clause(" COLLATE ", a["collation"], "") + clause(" DEFAULT ", a["default"], "") +
		clause(" GENERATED ALWAYS AS ", a["generated"], "") + clause(" ", identitySQL(a), "") + when(a["not null"] != "", " NOT NULL")
}

func identitySQL(a sdk.Attrs) string {
	return clause("GENERATED ", a["identity"], " AS IDENTITY") + clause(" (", strings.Join(sequenceOptions(a, "identity ", false), " "), ")")
}

// storageSQL is the end of CREATE TABLE and of CREATE MATERIALIZED VIEW.
func storageSQL(o *sdk.Object) string {
	a := o.Attrs
	return clause(" USING ", quoteIfAny(a["access method"]), "") + clause(" WITH (", o.Hints["options"], ")") + clause(" TABLESPACE ", quoteIfAny(a["tablespace"]), "")
}

// createTable makes a partition by itself and then attaches it, so that its columns can differ
// from the parent's in defaults and NOT NULL.
func createTable(p *plan, o *sdk.Object) {
	p.createDetached(o)
	p.attachNew(o)
}

func (p *plan) attachNew(o *sdk.Object) {
	if o.Attrs["partition of"] != "" && !p.showing {
		for _, check := range listHint(o, hintChecks, 1) {
			p.alterAll(o, "ADD "+check[0], "")
		}
	}
	p.attach(o)
}

func (p *plan) createDetached(o *sdk.Object) {
	a := o.Attrs
	var items []string
	for _, c := range o.Parts {
		if !onlyInherited(o, c.Name) {
			items = append(items, columnSQL(c))
		}
	}
	p.add(sdk.PhaseCreate, "CREATE "+when(a["unlogged"] != "", "UNLOGGED ")+"TABLE "+p.ifAbsent()+p.table(o)+" ("+strings.Join(items, ", ")+")"+
		clause(" INHERITS (", a["inherits"], ")")+clause(" PARTITION BY ", a["partition by"], "")+storageSQL(o))
	for _, c := range o.Parts {
		if a["inherits"] != "" && o.Hints[hintInherited+c.Name] != "" {
			p.settleInherited(o, c)
		}
		p.alterColumnStorage(o, c, nil)
	}
	p.alterFlags(o, nil)
}

func onlyInherited(o *sdk.Object, column string) bool {
	return o.Attrs["inherits"] != "" && o.Hints[hintInherited+column] != "" && o.Hints[hintLocal+column] == ""
}

func (p *plan) alterOnly(o *sdk.Object, action, hazard string) {
	p.risk(sdk.PhaseCreate, "ALTER TABLE ONLY "+p.table(o)+" "+action, hazard)
}

func (p *plan) alterAll(o *sdk.Object, action, hazard string) {
	p.risk(sdk.PhaseCreate, "ALTER TABLE "+p.table(o)+" "+action, hazard)
}

func setDefault(c sdk.Part) string {
	return "ALTER COLUMN " + quote(c.Name) + cmp.Or(clause(" SET DEFAULT ", c.Attrs["default"], ""), " DROP DEFAULT")
}

// settleInherited gives a column that came from a parent what the child has of its own.
func (p *plan) settleInherited(o *sdk.Object, c sdk.Part) {
	if c.Attrs["generated"] == "" && c.Attrs["identity"] == "" && (!p.showing || c.Attrs["default"] != "") {
		p.alterOnly(o, setDefault(c), "")
	}
	if c.Attrs["not null"] != "" && !p.showing {
		// Since 18, stating what the parent has already would make it the child's own too.
		p.add(sdk.PhaseCreate, "DO "+dollarQuote("BEGIN IF NOT (SELECT attnotnull FROM pg_catalog.pg_attribute WHERE attrelid = "+literal(nameOf(o))+
			"::regclass AND attname = "+literal(c.Name)+") THEN ALTER TABLE "+nameOf(o)+" ALTER COLUMN "+quote(c.Name)+" SET NOT NULL; END IF; END"))
	} else if c.Attrs["not null"] != "" {
		p.alterOnly(o, "ALTER COLUMN "+quote(c.Name)+" SET NOT NULL", "")
	}
}

func (p *plan) attach(o *sdk.Object) {
	if parent := o.Attrs["partition of"]; parent != "" {
		p.add(sdk.PhaseCreate, "ALTER TABLE "+parent+" ATTACH PARTITION "+p.table(o)+" "+o.Attrs["partition bound"])
	}
	if typ := o.Attrs["of type"]; typ != "" {
		p.alterAll(o, "OF "+typ, "")
	}
}

// alterColumnStorage sets what CREATE TABLE cannot say on every server.
func (p *plan) alterColumnStorage(o *sdk.Object, c sdk.Part, old sdk.Attrs) {
	a, column := c.Attrs, "ALTER COLUMN "+quote(c.Name)
	if a["storage"] != old["storage"] {
		p.alterOnly(o, column+" SET STORAGE "+cmp.Or(a["storage"], usualStorage(a["type"])), "")
	}
	if a["compression"] != old["compression"] {
		p.alterOnly(o, column+" SET COMPRESSION "+cmp.Or(a["compression"], "DEFAULT"), "")
	}
	if a["statistics"] != old["statistics"] {
		p.alterOnly(o, column+" SET STATISTICS "+cmp.Or(a["statistics"], "-1"), "")
	}
	for _, action := range optionChanges(a["options"], old["options"]) {
		p.alterOnly(o, column+" "+action, "")
	}
}

// usualStorage stands in for SET STORAGE DEFAULT, which came with 16.
func usualStorage(typ string) string {
	if name, _ := splitType(typ); name == "numeric" || name == "inet" || name == "cidr" {
		return "MAIN"
	}
	return "EXTENDED"
}

func optionsChange(want *sdk.Object, old sdk.Attrs) []string {
	if want.Attrs["options"] == old["options"] {
		return nil
	}
	return optionChanges(want.Hints["options"], old["options"])
}

// optionChanges turns one list of name='value' into another.
func optionChanges(want, have string) (actions []string) {
	if want == have {
		return nil
	}
	ts := tokenize(have)
	var names []string
	for from := 0; from < len(ts); from = ts.find(from, ",") + 1 {
		names = append(names, ts.text(from, ts.find(from, "=")))
	}
	if len(names) > 0 {
		actions = append(actions, "RESET ("+strings.Join(names, ", ")+")")
	}
	if want != "" {
		actions = append(actions, "SET ("+want+")")
	}
	return actions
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
		p.add(sdk.PhaseCreate, alter+"SET TABLESPACE "+quote(cmp.Or(a["tablespace"], "pg_default")))
	}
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

// detach, if it is for good, also drops what came from the parent, and would now stay as the table's own.
func detach(o *sdk.Object, forGood bool) string {
	sql, table := "ALTER TABLE "+o.Attrs["partition of"]+" DETACH PARTITION "+nameOf(o), literal(nameOf(o))+"::regclass"
	if !forGood {
		return sql
	}
	return "DO " + dollarQuote("DECLARE one text; drops text[] := ARRAY(SELECT format('ALTER TABLE %s DROP CONSTRAINT IF EXISTS %I', "+table+", conname) FROM pg_catalog.pg_constraint"+
		" WHERE conrelid = "+table+" AND contype <> 'n' AND (NOT conislocal OR conparentid <> 0)) || ARRAY(SELECT 'DROP INDEX IF EXISTS ' || indexrelid::regclass FROM pg_catalog.pg_index"+
		" JOIN pg_catalog.pg_inherits ON inhrelid = indexrelid WHERE indrelid = "+table+"); BEGIN "+sql+"; FOREACH one IN ARRAY drops LOOP EXECUTE one; END LOOP; END")
}

func splitList(list string) (items []string) {
	ts := tokenize(list)
	for from := 0; from < len(ts); from = ts.find(from, ",") + 1 {
		items = append(items, ts.text(from, ts.find(from, ",")))
	}
	return items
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
