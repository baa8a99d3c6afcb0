package postgres

import (
	"cmp"
	"maps"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

func commentSubject(p *plan, o *sdk.Object) string {
	if o.ID.Kind == kindIdentityComment {
		return identitySequence
	}
	if o.ID.Kind == kindColumnComment {
		return "COLUMN " + p.table(o) + "." + quoteName(o.ID.Name)
	}
	return cmp.Or(o.Hints["on"], "TABLE") + " " + p.table(o)
}

func createComment(p *plan, o *sdk.Object) {
	p.add(sdk.PhaseCreate, "COMMENT ON "+commentSubject(p, o)+" IS "+commentText(o.Attrs["comment"]))
}

func dropComment(o *sdk.Object) string {
	return "COMMENT ON " + commentSubject(&plan{}, o) + " IS NULL"
}

func ownedSequence(o *sdk.Object) string {
	return "ALTER SEQUENCE " + quoteTable(sdk.TableName{Schema: o.ID.Schema, Name: o.ID.Name}) + " OWNED BY "
}

func createOwnership(p *plan, o *sdk.Object) {
	p.add(sdk.PhaseCreate, ownedSequence(o)+p.table(o)+"."+quoteName(o.Attrs["column"]))
}

func dropOwnership(o *sdk.Object) string { return ownedSequence(o) + "NONE" }

func constraintPhase(o *sdk.Object) sdk.Phase {
	if strings.HasPrefix(o.Attrs["definition"], "FOREIGN KEY") {
		return sdk.PhaseLink
	}
	return sdk.PhaseIndex
}

func createConstraint(p *plan, o *sdk.Object) {
	p.add(constraintPhase(o), "ALTER TABLE "+p.table(o)+" ADD CONSTRAINT "+quoteName(o.ID.Name)+" "+o.Attrs["definition"]+when(o.Attrs["not valid"] != "", " NOT VALID"))
	if o.Attrs["disabled"] != "" {
		p.switchForeignKey(o)
	}
}

// switchForeignKey turns on or off the triggers that enforce it, whose names the server chose.
func (p *plan) switchForeignKey(o *sdk.Object) {
	verb := cmp.Or(when(o.Attrs["disabled"] != "", "DISABLE"), "ENABLE")
	p.risk(sdk.PhaseLink, "DO "+dollarQuote("DECLARE t record; BEGIN FOR t IN SELECT tgrelid, tgname FROM pg_catalog.pg_trigger JOIN pg_catalog.pg_constraint c ON c.oid = tgconstraint"+
		" WHERE conrelid = "+quoteText(nameOf(o))+"::regclass AND conname = "+quoteText(o.ID.Name)+
		" LOOP EXECUTE format('ALTER TABLE %s "+verb+" TRIGGER %I', t.tgrelid::regclass, t.tgname); END LOOP; END"), when(verb == "DISABLE", "turns the foreign key off"))
}

func alterConstraint(p *plan, want, have *sdk.Object) bool {
	if sameBut(want, have, "comment", "disabled") {
		p.switchForeignKey(want)
		return true
	}
	if !sameBut(want, have, "comment", "not valid") || want.Attrs["not valid"] != "" {
		return false
	}
	p.add(constraintPhase(want), "ALTER TABLE "+nameOf(want)+" VALIDATE CONSTRAINT "+quoteName(want.ID.Name))
	return true
}

func dropConstraint(o *sdk.Object) string {
	return "ALTER TABLE " + nameOf(o) + " DROP CONSTRAINT " + quoteName(o.ID.Name)
}

// createIndex has no IF NOT EXISTS, which would pass over another table's index of that name.
func createIndex(p *plan, o *sdk.Object) {
	a, made := o.Attrs, sdk.Attrs(nil)
	if o.Hints[hintConstraint] == "" || p.showing {
		made = sdk.Attrs{"options": a["options"], "tablespace": a["tablespace"]}
		p.add(sdk.PhaseIndex, "CREATE "+when(a["unique"] != "", "UNIQUE ")+"INDEX "+quoteName(o.ID.Name)+" ON "+p.table(o)+" "+a["definition"]+
			clause(" WITH (", o.Hints["options"], ")")+clause(" TABLESPACE ", quoteIfAny(a["tablespace"]), "")+clause(" WHERE ", a["predicate"], "")+
			when(a["invalid"] != "", " /* invalid */"))
	}
	p.settleIndex(o, made)
}

func (p *plan) settleIndex(o *sdk.Object, old sdk.Attrs) {
	a, index, table := o.Attrs, "ALTER "+subject(o)+" ", "ALTER TABLE "+p.table(o)+" "
	for _, action := range optionsChange(o, old) {
		p.add(sdk.PhaseIndex, index+action)
	}
	if a["tablespace"] != old["tablespace"] {
		p.add(sdk.PhaseIndex, index+"SET TABLESPACE "+quoteName(cmp.Or(a["tablespace"], "pg_default")))
	}
	for _, target := range splitList(when(a["statistics"] != old["statistics"], a["statistics"])) {
		p.add(sdk.PhaseIndex, index+"ALTER COLUMN "+strings.Replace(target, " ", " SET STATISTICS ", 1))
	}
	// A table has one such index, so the old one is unset before another is set.
	for _, role := range [][3]string{{"clustered", "CLUSTER ON ", "SET WITHOUT CLUSTER"}, {"replica identity", "REPLICA IDENTITY USING INDEX ", "REPLICA IDENTITY DEFAULT"}} {
		if a[role[0]] != "" && old[role[0]] == "" {
			p.add(sdk.PhaseIndex, table+role[1]+quoteName(o.ID.Name))
		} else if a[role[0]] == "" && old[role[0]] != "" {
			p.add(sdk.PhaseRemove, table+role[2])
		}
	}
}

func alterIndex(p *plan, want, have *sdk.Object) bool {
	if !sameBut(want, have, "options", "tablespace", "clustered", "replica identity", "comment") {
		return false
	}
	p.settleIndex(want, have.Attrs)
	return true
}

func dropIndex(o *sdk.Object) string {
	if o.Hints[hintFromParent] != "" { // it stays, and loses what it has of its own
		p, plain := &plan{}, &sdk.Object{ID: o.ID}
		p.settleIndex(plain, o.Attrs)
		p.comment(plain, o.Attrs["comment"])
		return joinSteps(p.Steps)
	}
	return when(o.Hints[hintConstraint] == "", "DROP "+subject(o))
}

func createTrigger(p *plan, o *sdk.Object) {
	p.add(sdk.PhaseLink, "CREATE "+when(o.Attrs["constraint"] != "", "CONSTRAINT ")+"TRIGGER "+quoteName(o.ID.Name)+" "+o.Attrs["event"]+" ON "+p.table(o)+" "+o.Attrs["action"])
	p.setFiring(o, "")
}

func createRule(p *plan, o *sdk.Object) {
	p.add(sdk.PhaseLink, "CREATE RULE "+quoteName(o.ID.Name)+" AS ON "+o.Attrs["event"]+" TO "+p.table(o)+" "+o.Attrs["action"])
	p.setFiring(o, "")
}

func (p *plan) setFiring(o *sdk.Object, old string) {
	if state := o.Attrs["state"]; state != old {
		p.add(sdk.PhaseLink, "ALTER TABLE "+p.table(o)+" "+cmp.Or(state, "ENABLE")+" "+strings.ToUpper(o.ID.Kind)+" "+quoteName(o.ID.Name))
	}
}

func alterFiring(p *plan, want, have *sdk.Object) bool {
	if !sameBut(want, have, "state", "comment") {
		return false
	}
	p.setFiring(want, have.Attrs["state"])
	return true
}

func createPolicy(p *plan, o *sdk.Object) {
	a := o.Attrs
	p.add(sdk.PhaseLink, "CREATE POLICY "+quoteName(o.ID.Name)+" ON "+p.table(o)+when(a["restrictive"] != "", " AS RESTRICTIVE")+clause(" FOR ", a["command"], "")+
		clause(" TO ", a["roles"], "")+clause(" USING (", a["using"], ")")+clause(" WITH CHECK (", a["with check"], ")"))
}

func createStatistics(p *plan, o *sdk.Object) {
	p.add(sdk.PhaseIndex, "CREATE "+subject(o)+" "+o.Attrs["definition"]+" FROM "+p.table(o))
	if target := o.Attrs["target"]; target != "" {
		p.add(sdk.PhaseIndex, "ALTER "+subject(o)+" SET STATISTICS "+target)
	}
}

// createView leaves a materialized view unfilled, as its tables may still be empty, unless it
// takes the place of a filled one.
func createView(p *plan, o *sdk.Object) { p.defineView(o, "CREATE ") }

func (p *plan) defineView(o *sdk.Object, verb string) {
	names := make([]string, len(o.Parts))
	for i, c := range o.Parts {
		names[i] = c.Name
	}
	p.add(sdk.PhaseCreate, verb+relationWord(o.ID.Kind)+" "+p.table(o)+clause(" (", quoteNames(names), ")")+storageSQL(o)+
		" AS "+cmp.Or(o.Hints[hintQuery], o.Attrs["query"])+when(o.ID.Kind == kindMaterialized && (o.Hints[hintFilled] == "" || p.showing), " WITH NO DATA"))
	for _, c := range o.Parts {
		if c.Attrs["default"] != "" {
			p.alterOnly(o, setDefault(c), "")
		}
		p.alterColumnStorage(o, c, nil)
	}
}

func alterView(p *plan, want, have *sdk.Object) bool {
	if sameBut(want, have, "options", "tablespace") {
		p.alterStorage(want, have)
		return true
	}
	if want.ID.Kind == kindMaterialized || len(want.Parts) < len(have.Parts) {
		return false
	}
	for i, c := range have.Parts {
		if c.Name != want.Parts[i].Name || !maps.Equal(c.Attrs, want.Parts[i].Attrs) {
			return false
		}
	}
	p.defineView(want, "CREATE OR REPLACE ")
	return true
}
