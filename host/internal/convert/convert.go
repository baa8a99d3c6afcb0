// Package convert readies one engine's values for another's columns. It knows them by their
// logical types only.
package convert

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/host/internal/plugin"
	"github.com/caisson-dts/caisson/host/internal/session"
	"github.com/caisson-dts/caisson/host/internal/task"
	"github.com/caisson-dts/caisson/sdk"
)

// Lookup returns the columns of a table of the target, or none if it is absent.
type Lookup func(context.Context, sdk.TableName) ([]sdk.Column, error)

// Through looks tables up on a connection.
func Through(target *plugin.Instance) Lookup {
	return func(ctx context.Context, name sdk.TableName) ([]sdk.Column, error) {
		if !target.Plugin.Has(sdk.RoleReadRows) {
			return nil, nil
		}
		plan, err := target.PlanRead(ctx, sdk.PlanRequest{Selection: sdk.Selection{Table: name}})
		if err != nil && sdk.AsError(err).Code == sdk.CodeNotFound {
			return nil, nil
		}
		return plan.Shape.Columns, err
	}
}

// Converter is not safe for concurrent use. A nil Converter changes nothing.
type Converter struct {
	fates   map[sdk.Oddity]string
	rules   []task.TypeRule
	lacks   []sdk.Oddity
	targets map[sdk.TableName][]sdk.Column
	plans   map[*sdk.Shape]*plan
	in      sdk.Batch
	out     sdk.BatchWriter
}

// plan has the columns of a shape that need a look.
type plan struct {
	shape *sdk.Shape
	steps []step
}

type step struct {
	at int
	// to is the target's type, and element that of an array that becomes JSON.
	to, element sdk.Type
	oddities    []sdk.Oddity
	// recasts is set if a number would become bytes, or bytes a text, and the task has not asked for it.
	recasts bool
}

// New returns nil between two ends of one engine.
func New(t *task.Task, ends *session.Ends) *Converter {
	if ends.Target == nil || !t.Foreign() {
		return nil
	}
	return &Converter{fates: t.Convert.Fates, rules: t.Convert.Types, lacks: ends.Target.Binding.Info.Lacks, targets: map[sdk.TableName][]sdk.Column{}, plans: map[*sdk.Shape]*plan{}}
}

func (c *Converter) plan(ctx context.Context, shape *sdk.Shape, lookup Lookup) (_ *plan, err error) {
	columns, known := c.targets[shape.Table]
	if !known {
		if columns, err = lookup(ctx, shape.Table); err != nil {
			return nil, err
		}
		c.targets[shape.Table] = columns
	}
	p := &plan{shape: shape}
	for i, from := range shape.Columns {
		s := step{at: i, to: from.Type}
		if at := Find(columns, from.Name); at >= 0 {
			s.to = columns[at].Type
		}
		if from.Element != "" && s.to == sdk.TypeJSON {
			if s.element = from.Element; p.shape == shape {
				p.shape = new(*shape)
				p.shape.Columns = slices.Clone(shape.Columns)
			}
			p.shape.Columns[i].Type, p.shape.Columns[i].Native, p.shape.Columns[i].Element = sdk.TypeJSON, "", ""
		}
		for _, oddity := range c.lacks {
			if slices.Contains(concerns[oddity], s.to) {
				s.oddities = append(s.oddities, oddity)
			}
		}
		number := from.Type == sdk.TypeInt || from.Type == sdk.TypeFloat
		s.recasts = (number && s.to == sdk.TypeBytes || from.Type == sdk.TypeBytes && s.to == sdk.TypeText) && !c.chosen(&from)
		if len(s.oddities) > 0 || s.element != "" || s.recasts {
			p.steps = append(p.steps, s)
		}
	}
	return p, nil
}

// chosen reports whether a rule gives the column its type.
func (c *Converter) chosen(column *sdk.Column) bool {
	return slices.ContainsFunc(c.rules, func(r task.TypeRule) bool {
		return r.Column == cmp.Or(column.Origin, column.Name) || r.From != "" && strings.HasPrefix(strings.ToLower(column.Native), strings.ToLower(r.From))
	})
}

// Find returns the place of a column, as it is spelled or else in any letter case, or -1.
func Find(columns []sdk.Column, name string) int {
	if at := slices.IndexFunc(columns, func(c sdk.Column) bool { return c.Name == name }); at >= 0 {
		return at
	}
	return slices.IndexFunc(columns, func(c sdk.Column) bool { return strings.EqualFold(c.Name, name) })
}

// Apply returns a batch that the target can hold, which is valid until the next call. Its rows have
// the target's names.
func (c *Converter) Apply(ctx context.Context, buf []byte, lookup Lookup) (_ []byte, err error) {
	if c == nil {
		return buf, nil
	}
	if err := c.in.Reset(buf); err != nil {
		return nil, err
	}
	if len(c.plans) > 4096 {
		clear(c.plans)
	}
	steps, rewrites := 0, false
	for _, shape := range c.in.Shapes() {
		if c.plans[shape] == nil {
			if c.plans[shape], err = c.plan(ctx, shape, lookup); err != nil {
				return nil, err
			}
		}
		steps, rewrites = steps+len(c.plans[shape].steps), rewrites || c.plans[shape].shape != shape
	}
	if format, _ := c.in.Opaque(); format != "" || steps == 0 || !rewrites && !c.hasOddity() {
		return buf, nil
	}
	c.out.Reset(0, 0)
	for c.in.Rewind(); c.in.Next(); {
		row := *c.in.Row()
		p := c.plans[row.Shape]
		for _, image := range [][]sdk.Cell{row.Before, row.After} {
			for _, s := range p.steps[:min(len(p.steps), len(image))] {
				if image[s.at], err = c.settle(&row, s, image[s.at]); err != nil {
					return nil, err
				}
			}
		}
		row.Shape = p.shape
		c.out.Add(&row)
	}
	return c.out.Finish()
}

func (c *Converter) hasOddity() bool {
	for c.in.Next() {
		row := c.in.Row()
		for _, s := range c.plans[row.Shape].steps {
			if s.recasts {
				return true
			}
			for _, oddity := range s.oddities {
				if len(row.Before) > 0 && has(oddity, s.to, row.Before[s.at].Data) || len(row.After) > 0 && has(oddity, s.to, row.After[s.at].Data) {
					return true
				}
			}
		}
	}
	return false
}

func (c *Converter) settle(row *sdk.Row, s step, cell sdk.Cell) (sdk.Cell, error) {
	if from := &row.Shape.Columns[s.at]; s.recasts && cell.Kind == sdk.Value {
		return cell, sdk.Errorf(sdk.CodeData, "row %s of %s: column %s has a value of the type %s, which the target would keep as %s; mend it in the source, or allow it by naming the column's type in [convert] types (--map-type)",
			row.KeyString(), row.Shape.Table, from.Name, from.Type, s.to)
	}
	for _, oddity := range s.oddities {
		if !has(oddity, s.to, cell.Data) || oddity == sdk.ArrayBounds && s.element == "" {
			continue
		}
		switch fate := c.fates[oddity]; {
		case fate == "":
			return cell, sdk.Errorf(sdk.CodeData, "row %s of %s: column %s has %.40q, which the target cannot hold; [convert] %s (--convert %[5]s=...) decides its fate: %s",
				row.KeyString(), row.Shape.Table, row.Shape.Columns[s.at].Name, cell.Data, oddity, task.FateChoices(oddity))
		case fate == task.FateNull:
			return sdk.Cell{Kind: sdk.Null}, nil
		case fate == task.FateRemove:
			cell.Data = remove(oddity, s.to, cell.Data)
		default:
			return sdk.Cell{Kind: sdk.Text, Data: []byte(fate)}, nil
		}
	}
	if s.element != "" && cell.Kind == sdk.Value {
		var ok bool
		if cell.Data, ok = arrayAsJSON(cell.Data, s.element); !ok {
			return cell, sdk.Errorf(sdk.CodeData, "row %s of %s: column %s has no array that JSON can hold; give it a text type in [convert] types", row.KeyString(), row.Shape.Table, row.Shape.Columns[s.at].Name)
		}
	}
	return cell, nil
}
