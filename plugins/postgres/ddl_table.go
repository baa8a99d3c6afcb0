package postgres

import (
	"cmp"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

func columnSQL(c sdk.Part) string {
	a := c.Attrs
	return quoteName(c.Name) + " " + a["type"] + clause(" COLLATE ", a["collation"], "") + clause(" DEFAULT ", a["default"], "") +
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
	return "ALTER COLUMN " + quoteName(c.Name) + cmp.Or(clause(" SET DEFAULT ", c.Attrs["default"], ""), " DROP DEFAULT")
}

// settleInherited gives a column that came from a parent what the child has of its own.
func (p *plan) settleInherited(o *sdk.Object, c sdk.Part) {
	if c.Attrs["generated"] == "" && c.Attrs["identity"] == "" && (!p.showing || c.Attrs["default"] != "") {
		p.alterOnly(o, setDefault(c), "")
	}
	if c.Attrs["not null"] != "" && !p.showing {
		// Since 18, stating what the parent has already would make it the child's own too.
		p.add(sdk.PhaseCreate, "DO "+dollarQuote("BEGIN IF NOT (SELECT attnotnull FROM pg_catalog.pg_attribute WHERE attrelid = "+quoteText(nameOf(o))+
			"::regclass AND attname = "+quoteText(c.Name)+") THEN ALTER TABLE "+nameOf(o)+" ALTER COLUMN "+quoteName(c.Name)+" SET NOT NULL; END IF; END"))
	} else if c.Attrs["not null"] != "" {
		p.alterOnly(o, "ALTER COLUMN "+quoteName(c.Name)+" SET NOT NULL", "")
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
	a, column := c.Attrs, "ALTER COLUMN "+quoteName(c.Name)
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

func splitList(list string) (items []string) {
	ts := tokenize(list)
	for from := 0; from < len(ts); from = ts.find(from, ",") + 1 {
		items = append(items, ts.text(from, ts.find(from, ",")))
	}
	return items
}
