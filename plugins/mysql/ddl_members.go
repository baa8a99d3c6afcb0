package mysql

import (
	"cmp"
	"maps"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

func indexOptions(attrs sdk.Attrs) string {
	return when(attrs, "method", " USING "+attrs["method"]) +
		when(attrs, "key block size", " KEY_BLOCK_SIZE="+attrs["key block size"]) +
		when(attrs, "parser", " WITH PARSER "+quoteName(attrs["parser"])) +
		when(attrs, "comment", " COMMENT "+quoteText(attrs["comment"])) +
		when(attrs, "invisible", " INVISIBLE") + when(attrs, "ignored", " IGNORED") + optionsSQL(attrs)
}

// indexSQL returns "INDEX name", then on, then the rest.
func indexSQL(ix *sdk.Object, on string) string {
	parts := joinMap(tokenize(ix.Attrs["columns"]).split(), func(part tokens) string {
		if !part.startsWith("(") {
			return part.String()
		}
		inside, rest := part.group()
		return strings.TrimSpace("(" + written(ix, inside.String()) + ") " + rest.String())
	})
	return when(ix.Attrs, "kind", ix.Attrs["kind"]+" ") + "INDEX " + quoteName(ix.ID.Name) + on + " (" + parts + ")" + indexOptions(ix.Attrs)
}

func indexClause(ix *sdk.Object) string { return indexSQL(ix, "") }

func (r renderer) renderIndex(pair sdk.Pair) (sdk.Rendered, error) {
	out := show(pair, func(o *sdk.Object) string { return "CREATE " + indexSQL(o, " ON "+quoteName(o.ID.Table)) })
	want, have := pair.Want, pair.Have
	out.Displaces = []string{kindConstraint}
	switch {
	case have == nil:
		if want.Hints[hintCounterKey] != "" {
			// It comes with the table, if that is yet to be created or was just now.
			t, err := r.loadTable(tableOf(want))
			if errorCode(err) == sdk.CodeNotFound || err == nil && t.index(want.ID.Name) != nil {
				return out, nil
			}
			if err != nil {
				return out, err
			}
		}
		out.Steps = []sdk.Step{{SQL: "CREATE " + indexSQL(want, " ON "+quoteTable(tableOf(want))), Phase: sdk.PhaseIndex}}
	case want == nil:
		out.Steps = []sdk.Step{alter(have, sdk.PhaseDrop, "drops an index that only the target has", "DROP INDEX "+quoteName(have.ID.Name))}
	case !maps.Equal(want.Attrs, have.Attrs):
		drop, add := "DROP INDEX "+quoteName(have.ID.Name), "ADD "+indexClause(want)
		// In one statement, a foreign key never lacks its index. But the server takes a drop and
		// an add with the same parts for no change, whatever their options.
		if want.Attrs["columns"] == have.Attrs["columns"] && want.Attrs["kind"] == have.Attrs["kind"] {
			out.Steps = []sdk.Step{alter(have, sdk.PhaseIndex, "drops the index and builds it anew", drop, add, "ALGORITHM=COPY")}
		} else {
			out.Steps = []sdk.Step{alter(have, sdk.PhaseIndex, "drops the index and builds it anew", drop, add)}
		}
	}
	return out, nil
}

func constraintClause(o *sdk.Object) string {
	text := "ADD CONSTRAINT " + quoteName(o.ID.Name) + " " + o.Attrs["type"]
	if o.Attrs["type"] == typeCheck {
		return text + " (" + written(o, o.Attrs["condition"]) + ")" + when(o.Attrs, "not enforced", " NOT ENFORCED")
	}
	text += " (" + o.Attrs["columns"] + ") REFERENCES " + o.Attrs["references"]
	for _, event := range []string{"on delete", "on update"} {
		if rule := cmp.Or(o.Attrs[event], o.Hints[event]); rule != "" {
			text += " " + strings.ToUpper(event) + " " + rule
		}
	}
	return text
}

func (r renderer) renderConstraint(pair sdk.Pair) sdk.Rendered {
	out := show(pair, func(o *sdk.Object) string { return "ALTER TABLE " + quoteName(o.ID.Table) + " " + constraintClause(o) })
	want, have := pair.Want, pair.Have
	if want != nil && have != nil && maps.Equal(want.Attrs, have.Attrs) {
		return out
	}
	if have != nil {
		// It goes first, since it may hold on to a column, an index or its name.
		drop, hazard := "DROP "+typeForeignKey, "drops the constraint; it is created again below"
		if have.Attrs["type"] == typeCheck {
			drop = r.dialect("DROP CHECK", "DROP CONSTRAINT")
		}
		if want == nil {
			hazard = "drops a constraint that only the target has"
		}
		out.Steps = append(out.Steps, alter(have, sdk.PhaseRemove, hazard, drop+" "+quoteName(have.ID.Name)))
	}
	if want != nil {
		phase := sdk.PhaseLink
		if want.Attrs["type"] == typeCheck {
			phase = sdk.PhaseIndex
		}
		out.Steps = append(out.Steps, alter(want, phase, "", constraintClause(want)))
	}
	return out
}
