package postgres

import (
	"cmp"
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

func createType(p *plan, o *sdk.Object) {
	a, name := o.Attrs, p.table(o)
	switch a["form"] {
	case "enum":
		p.add(sdk.PhaseCreate, "CREATE TYPE "+name+" AS ENUM ("+a["labels"]+")")
	case "range":
		multirange := when(a["multirange"] != "", quoteTable(sdk.TableName{Schema: o.ID.Schema, Name: a["multirange"]}))
		p.add(sdk.PhaseCreate, "CREATE TYPE "+name+" AS RANGE (subtype = "+a["type"]+clause(", subtype_opclass = ", a["operator class"], "")+
			clause(", collation = ", a["collation"], "")+clause(", subtype_diff = ", a["difference"], "")+clause(", multirange_type_name = ", multirange, "")+")")
	case "domain":
		p.add(sdk.PhaseCreate, "CREATE DOMAIN "+name+" AS "+a["type"]+clause(" COLLATE ", a["collation"], "")+clause(" DEFAULT ", a["default"], "")+
			when(a["not null"] != "", " NOT NULL"))
		p.alterDomainChecks(o, nil)
	default:
		fields := make([]string, len(o.Parts))
		for i, field := range o.Parts {
			fields[i] = columnSQL(field)
		}
		p.add(sdk.PhaseCreate, "CREATE TYPE "+name+" AS ("+strings.Join(fields, ", ")+")")
		p.commentFields(o, nil)
	}
}

func (p *plan) commentFields(o *sdk.Object, old []sdk.Part) {
	for i, field := range o.Parts {
		if text := field.Attrs["comment"]; i < len(old) && text != old[i].Attrs["comment"] || i >= len(old) && text != "" {
			p.add(sdk.PhaseCreate, "COMMENT ON COLUMN "+p.table(o)+"."+quoteName(field.Name)+" IS "+commentText(text))
		}
	}
}

func (p *plan) alterDomainChecks(o *sdk.Object, old sdk.Attrs) {
	alter := "ALTER DOMAIN " + p.table(o)
	for _, name := range withPrefix(old, domainCheck) {
		if old[domainCheck+name] != o.Attrs[domainCheck+name] {
			p.risk(sdk.PhaseCreate, alter+" DROP CONSTRAINT "+quoteName(name), "drops the domain's check")
		}
	}
	for _, name := range withPrefix(o.Attrs, domainCheck) {
		if check := o.Attrs[domainCheck+name]; check != old[domainCheck+name] {
			p.add(sdk.PhaseCreate, alter+" ADD CONSTRAINT "+quoteName(name)+" "+check)
		}
	}
}

func alterType(p *plan, want, have *sdk.Object) bool {
	a, old := want.Attrs, have.Attrs
	var mended bool
	switch {
	case a["form"] != old["form"]:
	case a["form"] == "enum":
		mended = p.addLabels(want, have)
	case a["form"] == "composite":
		mended = p.addFields(want, have)
	case a["form"] == "domain" && a["type"] == old["type"] && a["collation"] == old["collation"]:
		alter := "ALTER " + subject(want)
		if mended = true; a["default"] != old["default"] {
			p.add(sdk.PhaseCreate, alter+cmp.Or(clause(" SET DEFAULT ", a["default"], ""), " DROP DEFAULT"))
		}
		if a["not null"] != old["not null"] {
			p.risk(sdk.PhaseCreate, alter+cmp.Or(when(a["not null"] != "", " SET"), " DROP")+" NOT NULL", when(a["not null"] != "", "fails if a column of the domain has NULL"))
		}
		p.alterDomainChecks(want, old)
	}
	if !mended {
		p.swapType(want, have)
	}
	return true
}

// addLabels mends an enum that only lacks labels.
func (p *plan) addLabels(want, have *sdk.Object) bool {
	wanted, had := slices.Concat(listHint(want, "labels", 1)...), slices.Concat(listHint(have, "labels", 1)...)
	if !slices.Equal(had, slices.DeleteFunc(slices.Clone(wanted), func(label string) bool { return !slices.Contains(had, label) })) {
		return false
	}
	for _, label := range wanted {
		if len(had) > 0 && had[0] == label {
			had = had[1:]
			continue
		}
		place := ""
		if len(had) > 0 {
			place = " BEFORE " + quoteText(had[0])
		}
		p.add(sdk.PhaseCreate, "ALTER TYPE "+nameOf(want)+" ADD VALUE "+quoteText(label)+place)
	}
	return true
}

// addFields mends a composite type whose fields differ only at the end.
func (p *plan) addFields(want, have *sdk.Object) bool {
	shared := min(len(want.Parts), len(have.Parts))
	if !slices.EqualFunc(want.Parts[:shared], have.Parts[:shared], func(a, b sdk.Part) bool { return columnSQL(a) == columnSQL(b) }) {
		return false
	}
	for _, field := range want.Parts[shared:] {
		p.add(sdk.PhaseCreate, "ALTER TYPE "+nameOf(want)+" ADD ATTRIBUTE "+columnSQL(field)+" CASCADE")
	}
	p.commentFields(want, have.Parts)
	for _, field := range have.Parts[shared:] {
		p.risk(sdk.PhaseDrop, "ALTER TYPE "+nameOf(want)+" DROP ATTRIBUTE "+quoteName(field.Name)+" CASCADE", "drops the field and its data")
	}
	return true
}

// swapType makes the type anew, and takes its columns there through text, in one transaction.
func (p *plan) swapType(want, have *sdk.Object) {
	uses, block := listHint(have, hintUses, 4), &plan{}
	for _, use := range uses {
		column := " ALTER COLUMN " + quoteName(use[1])
		block.add(0, "ALTER TABLE "+use[0]+column+" DROP DEFAULT,"+column+" TYPE text")
	}
	block.add(0, "DROP "+subject(have))
	createType(block, want)
	block.comment(want, "")
	for _, use := range uses {
		column := " ALTER COLUMN " + quoteName(use[1])
		// A domain is reached by assignment, which refuses what a cast would cut.
		to := cmp.Or(when(want.Attrs["form"] == "domain" && !strings.HasSuffix(use[2], "[]"), typeName(want.Attrs["type"])), use[2])
		using := when(!isText(to), " USING "+quoteName(use[1])+"::"+to)
		block.add(0, "ALTER TABLE "+use[0]+column+" TYPE "+use[2]+using+clause(","+column+" SET DEFAULT ", use[3], ""))
	}
	p.risk(sdk.PhaseCreate, "DO "+dollarQuote("BEGIN "+joinSteps(block.Steps)+"; END"),
		"drops the type and creates it again, converting its columns; it fails, changing nothing, if a value does not fit")
	p.Displaces = remakable
}
