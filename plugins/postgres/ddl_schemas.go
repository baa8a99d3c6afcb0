package postgres

import (
	"cmp"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

func createSchema(p *plan, o *sdk.Object) {
	p.add(sdk.PhaseCreate, "CREATE SCHEMA "+p.ifAbsent()+quoteName(o.ID.Schema))
}

func createExtension(p *plan, o *sdk.Object) {
	if o.Incidental && o.ID.Schema != "public" && !strings.HasPrefix(o.ID.Schema, "pg_") && !p.showing {
		createSchema(p, o)
	}
	p.add(sdk.PhaseCreate, "CREATE "+subject(o)+" WITH SCHEMA "+quoteName(o.ID.Schema))
}

func createCollation(p *plan, o *sdk.Object) {
	a, locale := o.Attrs, "locale = "
	if a["lc_ctype"] != "" {
		locale = "lc_ctype = " + quoteText(a["lc_ctype"]) + ", lc_collate = "
	}
	p.add(sdk.PhaseCreate, "CREATE COLLATION "+p.table(o)+" (provider = "+a["provider"]+", "+locale+quoteText(a["locale"])+
		when(a["nondeterministic"] != "", ", deterministic = false")+when(a["rules"] != "", ", rules = "+quoteText(a["rules"]))+")")
}

// sequenceOptions lists those that are set or, for an ALTER, all of them.
func sequenceOptions(a sdk.Attrs, prefix string, all bool) (options []string) {
	for _, o := range [][3]string{
		{"start", "START WITH ", "START WITH 1"}, {"increment", "INCREMENT BY ", "INCREMENT BY 1"},
		{"minimum", "MINVALUE ", "NO MINVALUE"}, {"maximum", "MAXVALUE ", "NO MAXVALUE"}, {"cache", "CACHE ", "CACHE 1"}, {"cycle", "", "NO CYCLE"},
	} {
		switch value := a[prefix+o[0]]; {
		case value == yes:
			options = append(options, "CYCLE")
		case value != "":
			options = append(options, o[1]+value)
		case all:
			options = append(options, o[2])
		}
	}
	return options
}

func boundsHazard(want, have sdk.Attrs, prefix string) string {
	bounded := func(name string) bool { return want[prefix+name] != have[prefix+name] && want[prefix+name] != "" }
	return when(bounded("minimum") || bounded("maximum") || !widens(have["type"], want["type"]), "fails if the counter is outside the new bounds")
}

func createSequence(p *plan, o *sdk.Object) {
	if o.Hints[hintIdentityName] != "" && !p.showing {
		// An identity that is about to become a serial has the name, and the counter to carry on from.
		aside := "caisson_" + o.Hints[hintIdentityName]
		p.risk(sdk.PhaseCreate, "ALTER "+subject(o)+" RENAME TO "+aside, "renames the sequence of an identity column")
		defer p.add(sdk.PhaseCreate, "SELECT pg_catalog.setval("+quoteText(nameOf(o))+", last_value, is_called) FROM "+quoteName(o.ID.Schema)+"."+aside)
	}
	p.add(sdk.PhaseCreate, "CREATE "+when(o.Hints[hintUnlogged] != "", "UNLOGGED ")+"SEQUENCE "+p.ifAbsent()+p.table(o)+" AS "+o.Attrs["type"]+
		clause(" ", strings.Join(sequenceOptions(o.Attrs, "", false), " "), ""))
}

func alterSequence(p *plan, want, have *sdk.Object) bool {
	a, alter := want.Attrs, "ALTER "+subject(want)
	if !sameBut(want, have, "unlogged", "comment") {
		p.risk(sdk.PhaseCreate, alter+" AS "+a["type"]+" "+strings.Join(sequenceOptions(a, "", true), " "), boundsHazard(a, have.Attrs, ""))
	}
	if a["unlogged"] != have.Attrs["unlogged"] {
		p.risk(sdk.PhaseCreate, alter+" SET "+when(a["unlogged"] != "", "UN")+"LOGGED", when(a["unlogged"] != "", "a crash would then reset the counter"))
	}
	return true
}

func routineName(o *sdk.Object) string {
	word := "FUNCTION "
	if o.ID.Kind == kindProcedure {
		word = "PROCEDURE "
	}
	return word + quoteTable(sdk.TableName{Schema: o.ID.Schema, Name: o.Hints["name"]})
}

func createRoutine(p *plan, o *sdk.Object) { p.defineRoutine(o, "CREATE ") }

func (p *plan) defineRoutine(o *sdk.Object, verb string) {
	a := o.Attrs
	sql := verb + routineName(o) + "(" + a["arguments"] + ")" + clause(" RETURNS ", a["returns"], "") + " LANGUAGE " + spell(a["language"])
	for _, name := range []string{"window", "volatility", "strict", "security", "leakproof", "parallel"} {
		sql += clause(" ", a[name], "")
	}
	sql += clause(" COST ", a["cost"], "") + clause(" ROWS ", a["rows"], "") + clause(" SUPPORT ", a["support"], "")
	for _, name := range withPrefix(a, routineSetting) {
		sql += " SET " + settingName(name) + " TO " + a[routineSetting+name]
	}
	sql += cmp.Or(clause(" ", a["sql body"], ""), " AS "+when(a["library"] != "", quoteText(a["library"])+", ")+dollarQuote(a["body"]))
	// The server knows of no needs of a body, whose tables may be made later.
	const unchecked = "SET check_function_bodies = off"
	step := sdk.Step{SQL: sql, Phase: sdk.PhaseCreate}
	if strings.ContainsAny(sql, "\r\n") {
		step.Script = unchecked + ";\n" + sql + ";"
	} else if !p.showing && a["sql body"] == "" {
		p.add(sdk.PhaseCreate, unchecked)
	}
	p.Steps = append(p.Steps, step)
}

func settingName(name string) string {
	parts := strings.Split(name, ".")
	for i := range parts {
		parts[i] = spell(parts[i])
	}
	return strings.Join(parts, ".")
}

func alterRoutine(p *plan, want, have *sdk.Object) bool {
	a, old := want.Attrs, have.Attrs
	if a["returns"] != old["returns"] || a["window"] != old["window"] || a["arguments"] != old["arguments"] && strings.Contains(old["arguments"], " DEFAULT ") {
		return false
	}
	p.defineRoutine(want, "CREATE OR REPLACE ")
	return true
}
