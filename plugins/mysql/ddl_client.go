package mysql

import (
	"cmp"
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

// clientSettings make the mysql client read a statement as this connector's session does.
const clientSettings = "SET NAMES utf8mb4, character_set_results = NULL, time_zone = '+00:00', sql_mode = '" + strictMode + "'"

// hintDated marks what belongs to a table with dates. The default SQL mode refuses to alter one
// that has a zero date in a default or a row.
const hintDated = "dated"

func (t *table) dated() bool {
	return slices.ContainsFunc(t.columns, func(c *column) bool {
		return c.typ.base == "date" || c.typ.base == "datetime" || c.typ.base == "timestamp"
	})
}

// withSettings puts clientSettings before each step whose meaning depends on the session.
func (r renderer) withSettings(pair sdk.Pair, steps []sdk.Step) (out []sdk.Step) {
	o := cmp.Or(pair.Want, pair.Have)
	dated := o.Hints[hintDated] != "" || r.target.dated[r.foldTable(tableOf(o))]
	for _, step := range steps {
		needs := !isASCII([]byte(step.SQL)) || keywords[o.ID.Kind] == "" &&
			(dated || strings.Contains(step.SQL, `\`) || strings.Contains(step.SQL, " MODIFY COLUMN "))
		switch {
		case !needs:
		case step.Hazard != "" || step.Script != "":
			step.Script = clientSettings + ";\n" + cmp.Or(step.Script, step.SQL+";")
		case o.ID.Kind == kindView && len(out) > 0: // it has settings of its own
		default:
			out = append(out, sdk.Step{SQL: clientSettings, Phase: step.Phase})
		}
		out = append(out, step)
	}
	return out
}
