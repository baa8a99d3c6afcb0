package mysql

import (
	"cmp"
	"maps"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

// separator ends each of the two statements, USE and SET, that come before a stored program in
// its step. Their names and strings may hold anything, so [splitProgram] does not just look for it.
const separator = ";\n"

func programName(o *sdk.Object) string { return quoteName(cmp.Or(o.ID.Name, o.ID.Table)) }

// programSQL is what follows CREATE. in qualifies the name, and state is an event's.
func programSQL(o *sdk.Object, in, definer, state string) string {
	attrs, text := o.Attrs, written(o, o.Attrs[attrDefinition])
	if definer != "" {
		definer = "DEFINER=" + definer + " "
	}
	head := when(attrs, "aggregate", "AGGREGATE ") + keywords[o.ID.Kind] + " " + in + programName(o)
	switch o.ID.Kind {
	case kindView:
		return "ALGORITHM=" + attrs["algorithm"] + " " + definer + "SQL SECURITY " + attrs["security"] + " " + head + " " + text
	case kindTrigger:
		head += " " + attrs["fires"] + " ON " + in + quoteName(o.ID.Table) + " FOR EACH ROW "
	case kindEvent:
		comment := quoteText(attrs["comment"])
		if strings.Contains(attrs[attrMode], "NO_BACKSLASH_ESCAPES") {
			comment = "'" + strings.ReplaceAll(attrs["comment"], "'", "''") + "'"
		}
		head += " " + attrs["schedule"] + " " + cmp.Or(when(attrs, "disabled", "DISABLE"), state) + when(attrs, "comment", " COMMENT "+comment) + " DO "
	}
	return definer + head + text
}

func (r renderer) renderProgram(pair sdk.Pair) sdk.Rendered {
	out := show(pair, func(o *sdk.Object) string { return "CREATE " + programSQL(o, "", o.Attrs[attrDefiner], "ENABLE") })
	want, have := pair.Want, pair.Have
	if want != nil && have != nil && maps.Equal(want.Attrs, have.Attrs) {
		return out
	}
	id := cmp.Or(want, have).ID
	if id.Kind == kindTrigger {
		out.Displaces = []string{kindTrigger}
	}
	var old sdk.Attrs
	if have != nil {
		old = have.Hints
		drop := "DROP " + keywords[id.Kind] + " " + quoteName(id.Schema) + "." + programName(have)
		if want == nil {
			out.Steps = []sdk.Step{{SQL: drop, Phase: sdk.PhaseDrop, Hazard: "drops what only the target has"}}
			return out
		}
		if id.Kind != kindView {
			out.Steps = []sdk.Step{{SQL: drop, Phase: sdk.PhaseRemove, Hazard: "drops it, with any grants on it; it is created again below"}}
		}
	}
	// A repair changes neither whose rights a definition runs with, nor whether an event runs.
	state := "DISABLE ON SLAVE"
	if !r.mariaDB && r.since(8, 2) {
		state = "DISABLE ON REPLICA"
	}
	if state = cmp.Or(when(old, hintRunning, "ENABLE"), state); id.Kind == kindEvent && state != "ENABLE" && want.Attrs["disabled"] == "" {
		r.host.Log(sdk.LevelWarn, id.Key()+" will not run on the target until ALTER EVENT ... ENABLE; do that when you switch over")
	}
	sql := programSQL(want, quoteName(id.Schema)+".", cmp.Or(want.Attrs[attrDefiner], old[attrDefiner]), state)
	out.Steps = append(out.Steps, createProgram(want, sql, have != nil)...)
	return out
}

// createProgram runs a definition under the settings that it was made with.
func createProgram(o *sdk.Object, sql string, exists bool) []sdk.Step {
	charset, mode := o.Hints[attrCharset], o.Attrs[attrMode]
	if o.Attrs[attrCharset] == "" && !isASCII([]byte(sql)) && charset != "utf8mb3" {
		charset = "utf8mb4" // a route has brought a name that the first client could not spell
	}
	if o.ID.Kind == kindView {
		mode = strictMode
	}
	use := "USE " + quoteName(o.ID.Schema)
	set := "SET character_set_client = " + quoteText(charset) + ", collation_connection = " + quoteText(o.Hints[attrCollation]) +
		", sql_mode = " + quoteText(mode) + when(o.Attrs, attrZone, ", time_zone = "+quoteText(o.Attrs[attrZone]))
	if exists && o.ID.Kind == kindView {
		sql = "OR REPLACE " + sql
	}
	sql = "CREATE " + sql
	if o.ID.Kind == kindView && !strings.ContainsAny(sql, "\r\n") {
		var steps []sdk.Step
		for _, each := range []string{use, set, sql, clientSettings} {
			steps = append(steps, sdk.Step{SQL: each, Phase: sdk.PhaseLink})
		}
		return steps
	}
	delimiter := "$$"
	for strings.Contains(sql, delimiter) {
		delimiter += "$"
	}
	// Functions come early, for views.
	phase := sdk.PhaseLink
	if o.ID.Kind == kindFunction {
		phase = sdk.PhaseIndex
	}
	setup := use + separator + set + separator
	return []sdk.Step{{
		SQL: setup + sql, Phase: phase,
		Script: setup + "DELIMITER " + delimiter + "\n" + sql + "\n" + delimiter + "\nDELIMITER ;\n" + clientSettings + ";",
	}}
}

// splitProgram takes apart the step of a stored program. It returns nil for any other.
func splitProgram(sql string) []string {
	if !strings.HasPrefix(sql, "USE `") {
		return nil
	}
	end := len("USE ") + quotedLen(sql[len("USE "):])
	set, create, ok := strings.Cut(strings.TrimPrefix(sql[end:], separator), separator)
	if !ok {
		return nil
	}
	return []string{sql[:end], set, create}
}
