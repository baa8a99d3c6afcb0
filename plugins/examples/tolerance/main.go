// Command tolerance is a Caisson plugin: a row checker that excuses small differences between numbers.
package main

import (
	"context"
	"math/big"
	"slices"

	"github.com/caisson-dts/caisson/sdk"
	"github.com/caisson-dts/caisson/sdk/guest"
)

func init() {
	guest.Serve(sdk.Plugin{
		Info: sdk.Info{
			Name: "tolerance", Version: "1.0.0", Summary: "excuses small differences between numbers",
			Roles: []sdk.Role{sdk.RoleCheckRows},
			Settings: []sdk.Setting{{Name: "rules", Type: sdk.SettingJSON, Required: true,
				Summary: "entries with column, absolute or relative, and optionally db and tb"}},
			UnequalOnly: true,
		},
		Open: func(_ context.Context, cfg sdk.Config) (sdk.Instance, error) {
			rules, err := readRules(cfg)
			return checker{rules}, err
		},
	})
}

func main() {}

type checker struct{ rules []rule }

func (checker) Close() error { return nil }

// CheckRows only takes away from what the built-in checker found, so every other column stays strict.
func (c checker) CheckRows(_ context.Context, pairs *sdk.Batch, found []sdk.RowVerdict) ([]sdk.RowVerdict, error) {
	var left []sdk.RowVerdict
	for pair := 0; len(found) > 0 && pairs.Next(); pair++ {
		want := *pairs.Row()
		want.After = slices.Clone(want.After) // Next overwrites the cells
		if !pairs.Next() || found[0].Pair != pair {
			continue
		}
		verdict := found[0]
		found = found[1:]
		verdict.Mismatches = slices.DeleteFunc(verdict.Mismatches, func(m sdk.Mismatch) bool {
			return c.excuses(&want, pairs.Row(), m.Column)
		})
		if len(verdict.Mismatches) > 0 {
			left = append(left, verdict)
		}
	}
	return append(left, found...), pairs.Err()
}

func (c checker) excuses(want, have *sdk.Row, place int) bool {
	if place < 0 || place >= min(len(want.After), len(have.After)) {
		return false
	}
	first := slices.IndexFunc(c.rules, func(r rule) bool { return r.covers(want.Shape.Table, want.Shape.Columns[place].Name) })
	if first < 0 {
		return false
	}
	a, b := numberIn(want, place), numberIn(have, place)
	return a != nil && b != nil && c.rules[first].allows(a, b)
}

// numberIn returns nil for a cell that is no finite number.
func numberIn(row *sdk.Row, place int) *big.Rat {
	cell, typ := row.After[place], row.Shape.Columns[place].Type
	if cell.Kind == sdk.Text || cell.Kind == sdk.Value && (typ == sdk.TypeInt || typ == sdk.TypeDecimal || typ == sdk.TypeFloat) {
		return parseNumber(string(cell.Data))
	}
	return nil
}
