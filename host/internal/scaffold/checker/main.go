// Command plugin-name is a Caisson row checker. If asked, it excuses texts that differ only in their
// trailing spaces.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"

	"github.com/caisson-dts/caisson/sdk"
	"github.com/caisson-dts/caisson/sdk/guest"
)

var plugin = sdk.Plugin{
	Info: sdk.Info{
		Name:    "plugin-name",
		Version: "0.1.0",
		Summary: "excuses trailing spaces",
		Roles:   []sdk.Role{sdk.RoleCheckRows},
		Settings: []sdk.Setting{{
			Name: "ignore_trailing_spaces", Type: sdk.SettingBool, Default: json.RawMessage("false"),
			Summary: "take texts that differ only in trailing spaces for equal",
		}},
		// Remove this if the checker can find fault with two identical rows.
		UnequalOnly: true,
	},
	Open: func(_ context.Context, cfg sdk.Config) (sdk.Instance, error) {
		c := new(checker)
		return c, cfg.DecodeSettings(c)
	},
}

// A WASM plugin never runs main.
func init() { guest.Serve(plugin) }
func main() {}

type checker struct {
	IgnoreTrailingSpaces bool `json:"ignore_trailing_spaces"`
}

var _ sdk.RowChecker = (*checker)(nil)

func (*checker) Close() error { return nil }

// CheckRows gets what the checkers before it found. What it leaves out of its result is excused.
func (c *checker) CheckRows(_ context.Context, pairs *sdk.Batch, found []sdk.RowVerdict) ([]sdk.RowVerdict, error) {
	var kept []sdk.RowVerdict
	var source []sdk.Cell
	for pair := 0; len(found) > 0 && pairs.Next(); pair++ {
		// The next row overwrites this one's slice of cells.
		source = append(source[:0], pairs.Row().After...)
		shape := pairs.Row().Shape
		if !pairs.Next() {
			break
		}
		if found[0].Pair != pair {
			continue
		}
		verdict, target := found[0], pairs.Row().After
		verdict.Mismatches = slices.DeleteFunc(verdict.Mismatches, func(m sdk.Mismatch) bool {
			return c.excuses(shape.Columns[m.Column], source[m.Column], target[m.Column])
		})
		if found = found[1:]; len(verdict.Mismatches) > 0 {
			kept = append(kept, verdict)
		}
	}
	return append(kept, found...), pairs.Err()
}

func (c *checker) excuses(column sdk.Column, source, target sdk.Cell) bool {
	return c.IgnoreTrailingSpaces && column.Type == sdk.TypeText && isString(source) && isString(target) &&
		!bytes.Equal(source.Data, target.Data) && // then another checker has a reason of its own
		bytes.Equal(bytes.TrimRight(source.Data, " "), bytes.TrimRight(target.Data, " "))
}

func isString(cell sdk.Cell) bool { return cell.Kind == sdk.Value || cell.Kind == sdk.Text }
