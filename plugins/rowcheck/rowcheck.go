// Package rowcheck is the row checker. It compares values by their logical types, and so serves
// every engine and every pair of them.
package rowcheck

import (
	"bytes"
	"context"
	"slices"

	"github.com/caisson-dts/caisson/sdk"
)

// Plugin returns the checker.
func Plugin() sdk.Plugin {
	return sdk.Plugin{
		Info: sdk.Info{
			Name: "rowcheck", Version: "1.0.0", Summary: "compares the values of rows",
			Roles: []sdk.Role{sdk.RoleCheckRows, sdk.RoleSpellRows}, UnequalOnly: true,
		},
		Open: func(context.Context, sdk.Config) (sdk.Instance, error) { return &checker{}, nil },
	}
}

type checker struct {
	cells         []sdk.Cell
	first, second []byte
}

var _ interface {
	sdk.RowChecker
	sdk.RowSpeller
} = (*checker)(nil)

func (*checker) Close() error { return nil }

func (c *checker) CheckRows(_ context.Context, pairs *sdk.Batch, _ []sdk.RowVerdict) (verdicts []sdk.RowVerdict, err error) {
	for pair := 0; pairs.Next(); pair++ {
		source := pairs.Row().Shape
		c.cells = append(c.cells[:0], pairs.Row().After...)
		if !pairs.Next() || len(pairs.Row().After) != len(c.cells) {
			return nil, sdk.Errorf(sdk.CodeInternal, "pair %d is not two rows with the same columns", pair+1)
		}
		target := pairs.Row()
		var found []sdk.Mismatch
		for i, want := range c.cells {
			if have := target.After[i]; !c.equal(source, target.Shape, i, want, have) {
				m := sdk.Mismatch{Column: i, WantType: typeName(source, i, want), HaveType: typeName(target.Shape, i, have)}
				if m.WantType == m.HaveType {
					m = sdk.Mismatch{Column: i}
				}
				found = append(found, m)
			}
		}
		if found != nil {
			verdicts = append(verdicts, sdk.RowVerdict{Pair: pair, Mismatches: found})
		}
	}
	return verdicts, nil
}

func (c *checker) equal(source, target *sdk.Shape, at int, want, have sdk.Cell) bool {
	switch {
	case !want.Kind.Given():
		return true
	case want.Kind == sdk.Raw || have.Kind == sdk.Raw:
		from, to := &source.Columns[at], &target.Columns[at]
		// A script's string is only bytes, and so is a binary column.
		return bytes.Equal(want.Data, have.Data) && len(want.Data) > 0 &&
			(want.Kind == have.Kind && from.Charset == to.Charset || want.Kind == sdk.Text || to.Type == sdk.TypeBytes)
	case want.Kind == sdk.Null || have.Kind != sdk.Value:
		return want.Kind == have.Kind
	case want.Kind == sdk.Value && source.Engine == "sqlite" && target.Engine == "sqlite" && storedApart(&source.Columns[at], &target.Columns[at]):
		return false
	}
	c.first = newRule(source, target, at, false).spell(c.first[:0], want)
	c.second = newRule(source, target, at, true).spell(c.second[:0], have)
	return bytes.Equal(c.first, c.second)
}

// storedApart reports that columns of one declared type hold values of different storage classes, as
// 'a' and x'61' are. A copy would have kept the class, unless it is a script's boolean.
func storedApart(from, to *sdk.Column) bool {
	return from.Native == to.Native && from.Type != to.Type && from.Type != sdk.TypeBool
}

func (c *checker) SpellRows(_ context.Context, in *sdk.Batch, req sdk.SpellRequest, out *sdk.BatchWriter) error {
	if !slices.EqualFunc(in.Shapes(), req.Against, func(own *sdk.Shape, other sdk.Shape) bool { return len(own.Columns) == len(other.Columns) }) {
		return sdk.Errorf(sdk.CodeInternal, "the shapes to spell against are not like the batch's")
	}
	rules := map[*sdk.Shape][]rule{}
	for n, own := range in.Shapes() {
		source, target := own, &req.Against[n]
		if req.Target {
			source, target = target, source
		}
		rules[own] = make([]rule, len(own.Columns))
		for i := range own.Columns {
			rules[own][i] = newRule(source, target, i, req.Target)
		}
	}
	var shape *sdk.Shape
	var current []rule
	for in.Next() {
		row := in.Row()
		if row.Shape != shape {
			shape, current = row.Shape, rules[row.Shape]
		}
		out.BeginInsert(shape)
		image := row.After
		if len(image) == 0 { // a transform made it a delete
			image = row.Before
		}
		for i := range image {
			if cell := &image[i]; cell.Kind == sdk.Text || cell.Kind == sdk.Value && current[i].respells {
				c.first = current[i].spell(c.first[:0], *cell)
				out.Cell(sdk.Value, c.first)
			} else {
				out.Cell(cell.Kind, cell.Data)
			}
		}
		out.EndRow()
	}
	return nil
}
