package mysql

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

// renderer makes statements for one server.
type renderer struct {
	*session
	// collations holds the default that each database will have when its tables are created.
	collations map[string]string
	target     targetFacts
	host       sdk.Host
}

func (c *connector) RenderDDL(_ context.Context, pairs []sdk.Pair) ([]sdk.Rendered, error) {
	databases, err := c.readDatabases()
	if err != nil {
		return nil, fmt.Errorf("read databases: %w", err)
	}
	r := renderer{session: c.session, collations: map[string]string{}, host: c.cfg.Host}
	if r.target, err = c.readTargetFacts(pairs); err != nil {
		return nil, fmt.Errorf("read columns: %w", err)
	}
	for name, attrs := range databases {
		r.collations[name] = attrs["collation"]
	}
	for _, pair := range pairs {
		if want := pair.Want; want != nil && want.ID.Kind == kindDatabase {
			name, collation := c.fold(want.ID.Schema), want.Attrs["collation"]
			if now, exists := r.collations[name]; exists && now != collation {
				collation = "" // unknown: the step that alters it may not be run
			}
			r.collations[name] = collation
		}
	}
	out := make([]sdk.Rendered, len(pairs))
	for i, pair := range pairs {
		object := cmp.Or(pair.Want, pair.Have)
		if object == nil {
			continue
		}
		switch object.ID.Kind {
		case kindDatabase:
			out[i] = renderDatabase(pair)
		case kindTable:
			out[i] = r.renderTable(pair)
		case kindIndex:
			out[i], err = r.renderIndex(pair)
		case kindConstraint:
			out[i] = r.renderConstraint(pair)
		case kindView, kindTrigger, kindFunction, kindProcedure, kindEvent:
			out[i] = r.renderProgram(pair)
		default:
			err = sdk.Errorf(sdk.CodeUnsupported, "MySQL has no object of the kind %q", object.ID.Kind)
		}
		if err != nil {
			return nil, fmt.Errorf("render %s: %w", object.ID.Key(), err)
		}
		out[i].Steps = r.withSettings(pair, out[i].Steps)
	}
	return out, nil
}

// ApplyDDL turns foreign key checks off, as a dump does: the source's rows may not pass them
// either, and a parent table may be outside the task.
func (c *connector) ApplyDDL(_ context.Context, sql string) error {
	w, err := c.writing()
	if err != nil {
		return err
	}
	w.forget()
	w.surveys = surveys{}
	if err := w.checkKeys(false); err != nil {
		return err
	}
	if statements := splitProgram(sql); statements != nil {
		err = c.keepingDatabase(func() error { return c.execProgram(statements) })
	} else {
		err = c.exec(sql)
	}
	if err != nil {
		return inDoubt(err)
	}
	return nil
}

func (s *session) execProgram(statements []string) (err error) {
	for _, sql := range statements {
		if err = s.exec(sql); err != nil {
			break
		}
	}
	return cmp.Or(err, s.exec(clientSettings+", timestamp = DEFAULT"))
}

// show fills in the two definitions.
func show(pair sdk.Pair, definition func(*sdk.Object) string) (out sdk.Rendered) {
	if pair.Want != nil {
		out.WantSQL = definition(pair.Want)
	}
	if pair.Have != nil {
		out.HaveSQL = definition(pair.Have)
	}
	return out
}

func tableOf(object *sdk.Object) sdk.TableName {
	return sdk.TableName{Schema: object.ID.Schema, Name: object.ID.Table}
}

func alter(object *sdk.Object, phase sdk.Phase, hazard string, clauses ...string) sdk.Step {
	return sdk.Step{SQL: "ALTER TABLE " + quoteTable(tableOf(object)) + " " + strings.Join(clauses, ", "), Phase: phase, Hazard: hazard}
}

// when returns text if the attribute is there.
func when(attrs sdk.Attrs, name, text string) string {
	if _, ok := attrs[name]; ok {
		return text
	}
	return ""
}

func renderDatabase(pair sdk.Pair) sdk.Rendered {
	options := func(attrs, old sdk.Attrs) string {
		text := " DEFAULT CHARACTER SET " + charsetOf(attrs["collation"]) + " COLLATE " + attrs["collation"]
		return text + cmp.Or(when(attrs, "encrypted", " ENCRYPTION 'Y'"), when(old, "encrypted", " ENCRYPTION 'N'")) +
			cmp.Or(when(attrs, "comment", " COMMENT "+quoteText(attrs["comment"])), when(old, "comment", " COMMENT ''"))
	}
	out := show(pair, func(o *sdk.Object) string { return "CREATE DATABASE " + quoteName(o.ID.Schema) + options(o.Attrs, nil) })
	want, have := pair.Want, pair.Have
	switch {
	case have == nil:
		out.Steps = []sdk.Step{{SQL: "CREATE DATABASE IF NOT EXISTS " + quoteName(want.ID.Schema) + options(want.Attrs, nil), Phase: sdk.PhaseCreate}}
	case want == nil:
		out.Steps = []sdk.Step{{SQL: "DROP DATABASE " + quoteName(have.ID.Schema), Phase: sdk.PhaseDrop, Hazard: "drops the database and all that is in it"}}
	case !maps.Equal(want.Attrs, have.Attrs):
		out.Steps = []sdk.Step{{SQL: "ALTER DATABASE " + quoteName(have.ID.Schema) + options(want.Attrs, have.Attrs), Phase: sdk.PhaseCreate}}
	}
	return out
}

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

func sortedOptions(attrs ...sdk.Attrs) []string {
	var names []string
	for _, each := range attrs {
		for name := range each {
			if strings.HasPrefix(name, optionPrefix) {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
