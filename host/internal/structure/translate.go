package structure

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/host/internal/selection"
	"github.com/caisson-dts/caisson/host/internal/task"
	"github.com/caisson-dts/caisson/sdk"
)

// translation is what a comparison between two engines has beside the source's catalog.
type translation struct {
	// left has what does not reach the target, under the target's names.
	left  []sdk.Untranslated
	notes []string
}

// designScope always takes tables, without which nothing else can be described.
func (c *comparer) designScope(scope sdk.Scope) sdk.Scope {
	scope.Groups, scope.Optional = append([]sdk.Group{sdk.GroupTable}, c.groups...), c.Task.Check.IgnoreKinds
	return scope
}

// translateSource has the target restate the source's tables in its own terms.
func (c *comparer) translateSource(ctx context.Context, counterparts selection.Counterparts) error {
	design, err := c.ends.Source.DescribeTables(ctx, c.designScope(sdk.Scope{Schemas: c.ends.Schemas, Tables: c.ends.Tables()}))
	if err != nil {
		return err
	}
	if err := c.chooseTypes(design.Tables); err != nil {
		return err
	}
	if err := c.routeDesign(&design); err != nil {
		return err
	}
	built, err := c.ends.Target.Translate(ctx, sdk.Design{Tables: design.Tables})
	if err != nil {
		return err
	}
	c.source, c.translation = &sdk.Catalog{}, &translation{left: append(design.Untranslated, built.Untranslated...), notes: built.Notes}
	c.vacated = map[string]bool{}
	for schema := range counterparts.Schemas {
		c.vacated[schema] = true
	}
	for _, o := range built.Objects {
		if delete(c.vacated, o.ID.Schema); slices.Contains(c.groups, o.Group) {
			o.Origin = new(unroute(o.ID, counterparts))
			c.source.Objects = append(c.source.Objects, o)
		}
	}
	for _, u := range c.translation.left {
		c.source.Unread = append(c.source.Unread, unroute(keyOf(u), counterparts))
	}
	return nil
}

// keyOf is how logs and ignore_kinds know something that is not translated.
func keyOf(u sdk.Untranslated) sdk.ObjectID {
	u.ID.Kind, u.ID.Name = u.Kind, cmp.Or(u.Part, u.ID.Name)
	return u.ID
}

// chooseTypes applies [convert] types. A rule for a column beats one for its type.
func (c *comparer) chooseTypes(tables []sdk.TableDesign) error {
	for _, forColumns := range []bool{false, true} {
		for _, rule := range c.Task.Convert.Types {
			if (rule.Column != "") != forColumns || applyRule(rule, tables) {
				continue
			}
			if forColumns && !c.Task.UnderWay {
				return sdk.Errorf(sdk.CodeConfig, "%s: [convert] types: the task takes no column %s.%s.%s from the source; correct or remove the entry", c.Task.File, rule.Schema, rule.Table, rule.Column)
			}
			c.Log.Warn("[convert] types: no column of the source is " + cmp.Or(rule.From, rule.Schema+"."+rule.Table+"."+rule.Column))
		}
	}
	return nil
}

func applyRule(rule task.TypeRule, tables []sdk.TableDesign) (matched bool) {
	squeeze := func(text string) string { return strings.ToLower(strings.ReplaceAll(text, " ", "")) }
	for _, t := range tables {
		for i := range t.Columns {
			c := &t.Columns[i]
			base, _, _ := strings.Cut(c.Column.Native, "(")
			if rule.From != "" && (squeeze(rule.From) == squeeze(c.Column.Native) || squeeze(rule.From) == squeeze(base)) ||
				t.Table == (sdk.TableName{Schema: rule.Schema, Name: rule.Table}) && c.Column.Name == rule.Column {
				c.As, c.Column.NotNull, matched = cmp.Or(rule.To, c.As), c.Column.NotNull && !rule.Nullable, true
			}
		}
	}
	return matched
}

// routeDesign renames columns too, as the target may not be able to have their names.
func (c *comparer) routeDesign(design *sdk.Design) error {
	rename := func(table sdk.TableName, lists ...[]string) {
		for _, names := range lists {
			for i, name := range names {
				names[i] = c.Task.Router.Column(table.Schema, table.Name, name)
			}
		}
	}
	from := map[sdk.TableName]sdk.TableName{}
	for i := range design.Tables {
		t := &design.Tables[i]
		for j := range t.Columns {
			t.Columns[j].Column.Name = c.Task.Router.Column(t.Table.Schema, t.Table.Name, t.Columns[j].Column.Name)
		}
		rename(t.Table, t.Primary)
		for _, ix := range t.Indexes {
			rename(t.Table, ix.Columns, ix.Descending)
		}
		for j := range t.ForeignKeys {
			k := &t.ForeignKeys[j]
			if len(k.Columns) != len(k.ParentColumns) {
				return sdk.Errorf(sdk.CodeData, "a foreign key of %s has other columns than it refers to in %s; mend it in the source", t.Table, k.Parent)
			}
			rename(t.Table, k.Columns)
			rename(k.Parent, k.ParentColumns)
			k.Parent = c.ends.Routes.Table(k.Parent)
		}
		to := c.ends.Routes.Table(t.Table)
		if other, taken := from[to]; taken {
			return sdk.Errorf(sdk.CodeConfig, "%s and %s would both be created as %s; rename one with [router] tb_map, or leave it out of the structure task", other, t.Table, to)
		}
		from[to], t.Table = t.Table, to
	}
	slices.SortFunc(design.Tables, func(a, b sdk.TableDesign) int { return selection.Compare(a.Table, b.Table) })
	for i := range design.Untranslated {
		u := &design.Untranslated[i]
		to := c.ends.Routes.Table(sdk.TableName{Schema: u.ID.Schema, Name: u.ID.Table})
		u.Part = c.Task.Router.Column(u.ID.Schema, u.ID.Table, u.Part)
		u.ID.Schema, u.ID.Table = to.Schema, to.Name
	}
	return nil
}

// setAside takes out of the comparison what was ported to the target by hand, since nothing can tell
// whether that is right. It returns the source's objects, made to agree with it.
func (c *comparer) setAside(ctx context.Context, target *sdk.Catalog, counterparts selection.Counterparts) (sdk.Catalog, error) {
	own, err := c.ends.Target.DescribeTables(ctx, c.designScope(c.targetScope(counterparts)))
	source := sdk.Catalog{Objects: slices.Clone(c.source.Objects), Unread: c.source.Unread}
	wanted, had := index(source.Objects), index(target.Objects)
	aside := map[sdk.ObjectID]bool{}
	for i, u := range append(own.Untranslated, c.translation.left...) {
		want, have, differed := wanted[u.ID], had[u.ID], false
		switch {
		case len(u.Attrs) == 0 && want == nil && have != nil:
			aside[u.ID], differed = true, true
		case want != nil && have != nil:
			differed = liken(want, have, u)
		}
		if differed && i < len(own.Untranslated) {
			target.Unread = append(target.Unread, keyOf(u))
		}
	}
	target.Objects = slices.DeleteFunc(target.Objects, func(o sdk.Object) bool { return aside[o.ID] })
	return source, err
}

func index(objects []sdk.Object) map[sdk.ObjectID]*sdk.Object {
	byID := make(map[sdk.ObjectID]*sdk.Object, len(objects))
	for i := range objects {
		byID[objects[i].ID] = &objects[i]
	}
	return byID
}

// liken gives want the attributes that have has of its own, and reports whether there were any.
// One that want has too is still compared.
func liken(want, have *sdk.Object, u sdk.Untranslated) (differed bool) {
	to, from := &want.Attrs, have.Attrs
	if u.Part != "" {
		named := func(p sdk.Part) bool { return p.Name == u.Part }
		i, j := slices.IndexFunc(want.Parts, named), slices.IndexFunc(have.Parts, named)
		if i < 0 || j < 0 {
			return false
		}
		want.Parts = slices.Clone(want.Parts)
		to, from = &want.Parts[i].Attrs, have.Parts[j].Attrs
	}
	attrs := sdk.Attrs{}
	maps.Copy(attrs, *to)
	for _, name := range u.Attrs {
		if text, has := from[name]; has && text != attrs[name] && strings.HasPrefix(text, attrs[name]) {
			attrs[name], differed = text, true
		}
	}
	*to = attrs
	return differed
}

// listLeft says what a copy leaves to people.
func (c *comparer) listLeft() {
	counterparts := c.ends.Counterparts(c.ends.Target.Listing)
	for _, u := range c.translation.left {
		if id := unroute(keyOf(u), counterparts); !isOneOf(id, c.Task.Check.IgnoreKinds) {
			c.Log.Warn(fmt.Sprintf("not translated, so port it by hand: %.300s", strings.TrimSuffix(id.Key()+": "+u.Text, ": ")))
		}
	}
}
