package postgres

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

// renderer writes the SQL for one kind of object.
type renderer struct {
	// create adds the steps that make the object.
	create func(p *plan, o *sdk.Object)
	// alter adds the steps that mend it in place, if it can. Else it is dropped and made again.
	alter func(p *plan, want, have *sdk.Object) bool
	// drop returns the statement that removes it. If nil, that is DROP and its subject.
	drop func(o *sdk.Object) string
}

func rendererOf(kind string) (renderer, bool) {
	if strings.HasPrefix(kind, "rbac.") {
		return accessRenderer(kind)
	}
	r, ok := map[string]renderer{
		kindSchema:          {create: createSchema, alter: func(*plan, *sdk.Object, *sdk.Object) bool { return true }},
		kindExtension:       {create: createExtension},
		kindCollation:       {create: createCollation},
		kindTable:           {create: createTable, alter: alterTable},
		kindView:            {create: createView, alter: alterView},
		kindMaterialized:    {create: createView, alter: alterView},
		kindSequence:        {create: createSequence, alter: alterSequence},
		kindSequenceOwner:   {create: createOwnership, alter: again(createOwnership), drop: dropOwnership},
		kindTableComment:    {create: createComment, alter: again(createComment), drop: dropComment},
		kindColumnComment:   {create: createComment, alter: again(createComment), drop: dropComment},
		kindIdentityComment: {create: createComment, alter: again(createComment), drop: dropComment},
		kindConstraint:      {create: createConstraint, alter: alterConstraint, drop: dropConstraint},
		kindIndex:           {create: createIndex, alter: alterIndex, drop: dropIndex},
		kindTrigger:         {create: createTrigger, alter: alterFiring},
		kindRule:            {create: createRule, alter: alterFiring},
		kindPolicy:          {create: createPolicy},
		kindStatistics:      {create: createStatistics},
		kindType:            {create: createType, alter: alterType},
		kindFunction:        {create: createRoutine, alter: alterRoutine},
		kindProcedure:       {create: createRoutine, alter: alterRoutine},
	}[kind]
	return r, ok
}

// again alters by running the statement that creates.
func again(create func(*plan, *sdk.Object)) func(*plan, *sdk.Object, *sdk.Object) bool {
	return func(p *plan, want, _ *sdk.Object) bool {
		create(p, want)
		return true
	}
}

// plan collects the steps for one object.
type plan struct {
	sdk.Rendered
	// showing is set when the SQL is for src_sql or dst_sql, and will not be run.
	showing bool
}

func (p *plan) add(phase sdk.Phase, sql string) { p.risk(phase, sql, "") }

func (p *plan) risk(phase sdk.Phase, sql, hazard string) {
	p.Steps = append(p.Steps, sdk.Step{SQL: sql, Phase: phase, Hazard: hazard})
}

// byHand is for a difference that no statement can mend safely.
func (p *plan) byHand(o *sdk.Object, what string) {
	p.risk(sdk.PhaseCreate, "DO "+dollarQuote("BEGIN RAISE WARNING '%', "+quoteText(o.ID.Key()+" must be mended by hand: "+what)+"; END"), "must be mended by hand: "+what)
}

// table names the relation that an object is or belongs to.
func (p *plan) table(o *sdk.Object) string {
	if p.showing {
		return quoteName(o.ID.Table)
	}
	return nameOf(o)
}

func (p *plan) ifAbsent() string { return when(!p.showing, "IF NOT EXISTS ") }

func tableOf(o *sdk.Object) sdk.TableName {
	return sdk.TableName{Schema: o.ID.Schema, Name: o.ID.Table}
}

func nameOf(o *sdk.Object) string { return quoteTable(tableOf(o)) }

// remakable are the kinds that hold no data of their own, and so can make way for a repair.
var remakable = []string{
	kindView, kindMaterialized, kindSequenceOwner, kindTableComment, kindColumnComment, kindIdentityComment, kindConstraint, kindIndex,
	kindTrigger, kindPolicy, kindRule, kindStatistics, kindFunction, kindProcedure, "rbac",
}

func (c *connector) RenderDDL(_ context.Context, pairs []sdk.Pair) ([]sdk.Rendered, error) {
	out, renderers := make([]sdk.Rendered, len(pairs)), map[string]renderer{}
	if err := c.noteTarget(pairs); err != nil {
		return nil, err
	}
	for i, pair := range pairs {
		o := cmp.Or(pair.Want, pair.Have)
		if o == nil {
			return nil, sdk.Errorf(sdk.CodeInternal, "pair %d has no object", i+1)
		}
		if o.Attrs["unlogged"] == "" && c.version < 15_0000 {
			delete(o.Hints, hintUnlogged)
		}
		r, known := renderers[o.ID.Kind]
		if !known {
			if r, known = rendererOf(o.ID.Kind); !known {
				return nil, sdk.Errorf(sdk.CodeUnsupported, "PostgreSQL has nothing like %s", o.ID.Key())
			}
			renderers[o.ID.Kind] = r
		}
		restorePrinted(pair.Want, pair.Have)
		out[i] = r.render(pair.Want, pair.Have)
		resolveIdentity(o, out[i].Steps)
	}
	return out, nil
}

func (r renderer) render(want, have *sdk.Object) sdk.Rendered {
	p := &plan{Rendered: sdk.Rendered{WantSQL: r.show(want), HaveSQL: r.show(have)}}
	switch {
	case have == nil:
		r.make(p, want)
	case want == nil:
		r.remove(p, have, sdk.PhaseDrop, "drops what only the target has"+when(holdsData(have), ", and its data"))
	case sameBut(want, have, "comment") && !isComment(want), r.alter != nil && r.alter(p, want, have):
		p.comment(want, have.Attrs["comment"])
	default:
		r.remove(p, have, sdk.PhaseRemove, "drops it, to create it again as the source has it")
		r.make(p, want)
	}
	return p.Rendered
}

func (r renderer) make(p *plan, o *sdk.Object) {
	r.create(p, o)
	p.comment(o, "")
}

func (r renderer) remove(p *plan, o *sdk.Object, phase sdk.Phase, hazard string) {
	sql := "DROP " + subject(o)
	if r.drop != nil {
		sql = r.drop(o)
	}
	if p.Displaces = remakable; sql != "" {
		p.risk(phase, sql, hazard)
	}
}

func (r renderer) show(o *sdk.Object) string {
	if o == nil {
		return ""
	}
	p := &plan{showing: true}
	r.make(p, o)
	return joinSteps(p.Steps)
}

func joinSteps(steps []sdk.Step) string {
	sql := make([]string, len(steps))
	for i, step := range steps {
		sql[i] = step.SQL
	}
	return strings.Join(sql, "; ")
}

func holdsData(o *sdk.Object) bool {
	return slices.Contains([]string{kindTable, kindMaterialized, kindSequence, kindExtension}, o.ID.Kind)
}

func isComment(o *sdk.Object) bool {
	return strings.HasSuffix(o.ID.Kind, "_comment")
}

// sameBut reports whether two objects differ in nothing but the named attributes.
func sameBut(want, have *sdk.Object, names ...string) bool {
	a, b := maps.Clone(want.Attrs), maps.Clone(have.Attrs)
	for _, name := range names {
		delete(a, name)
		delete(b, name)
	}
	return maps.Equal(a, b) && slices.EqualFunc(want.Parts, have.Parts, func(x, y sdk.Part) bool { return x.Name == y.Name && maps.Equal(x.Attrs, y.Attrs) })
}

// subject names an object as COMMENT ON and DROP do.
func subject(o *sdk.Object) string {
	switch kind := o.ID.Kind; kind {
	case kindSchema:
		return "SCHEMA " + quoteName(o.ID.Schema)
	case kindExtension:
		return "EXTENSION " + quoteName(o.ID.Table)
	case kindRole:
		return "ROLE " + quoteName(o.ID.Name)
	case kindIndex:
		return "INDEX " + quoteTable(sdk.TableName{Schema: o.ID.Schema, Name: o.ID.Name})
	case kindStatistics:
		return "STATISTICS " + quoteTable(sdk.TableName{Schema: o.Attrs["schema"], Name: o.ID.Name})
	case kindConstraint, kindTrigger, kindPolicy, kindRule:
		return strings.ToUpper(kind) + " " + quoteName(o.ID.Name) + " ON " + nameOf(o)
	case kindType:
		if o.Attrs["form"] == "domain" {
			return "DOMAIN " + nameOf(o)
		}
		return "TYPE " + nameOf(o)
	case kindFunction, kindProcedure:
		return routineName(o) + "(" + o.Hints["signature"] + ")"
	default:
		return relationWord(kind) + " " + nameOf(o)
	}
}

func commentText(text string) string {
	if text == "" {
		return "NULL"
	}
	return quoteText(text)
}

// comment sets the comment that is an attribute of an object, in the phase that made the object.
func (p *plan) comment(o *sdk.Object, old string) {
	if text := o.Attrs["comment"]; text != old && !isComment(o) {
		phase := sdk.PhaseCreate
		for _, step := range p.Steps {
			if step.Phase != sdk.PhaseDrop {
				phase = max(phase, step.Phase)
			}
		}
		p.risk(phase, "COMMENT ON "+subject(o)+" IS "+commentText(text), when(text == "", "removes the comment"))
	}
}

// clause is a part of a statement that is there only if it has a value.
func clause(before, value, after string) string { return when(value != "", before+value+after) }

func quoteIfAny(name string) string { return when(name != "", quoteName(name)) }

// withPrefix lists in order the attributes whose names start with prefix, without it.
func withPrefix(attrs sdk.Attrs, prefix string) []string {
	var names []string
	for name := range attrs {
		if rest, ok := strings.CutPrefix(name, prefix); ok {
			names = append(names, rest)
		}
	}
	slices.Sort(names)
	return names
}

func (c *connector) ApplyDDL(_ context.Context, sql string) error {
	// The next statement may change any table.
	c.writer.forgetAll()
	_, err := c.run("SET LOCAL search_path = ''; " + sql)
	return err
}
