package mysql

import (
	"cmp"
	"context"
	"fmt"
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
	w.forgetAll()
	w.surveys = surveys{}
	if err := w.checkKeys(false); err != nil {
		return err
	}
	if statements := splitProgram(sql); statements != nil {
		err = c.keepingDatabase(func() error { return c.execProgram(statements) })
	} else {
		err = c.exec(sql)
	}
	// The server's message would quote the statement, password and all.
	if number := errorNumber(err); number == errSyntax && tokenize(sql).mentions("IDENTIFIED", "PASSWORD") {
		err = sdk.Errorf(sdk.CodeUnsupported, "the server does not understand this statement about an account (error %d)", number)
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
