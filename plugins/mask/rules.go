package mask

import (
	"regexp"
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

type action uint8

// The later an action, the more it hides. Of two rules for one column the later action wins.
const (
	keep action = iota
	pseudonymize
	redact
	nullify
)

type rule struct {
	text                  string
	do                    action
	schema, table, column *regexp.Regexp
	// exact is set if it names one table and one column, which that table must then have.
	exact bool
	used  bool
}

var rulePart = regexp.MustCompile("^\\s*(?:\"([^\"]+)\"|`([^`]+)`|([^.\"`]*[^.\"`\\s]))\\s*(\\.|$)")

// parseRule ignores letter case: masking a column too many is the safer mistake.
func parseRule(text string, do action) (*rule, error) {
	anything := regexp.MustCompile("")
	parts, wild := []*regexp.Regexp{anything, anything}, []bool{true, true}
	for rest, more := text, true; more; {
		match := rulePart.FindStringSubmatch(rest)
		if match == nil || len(parts) == 5 || strings.Contains(match[3], ",") {
			return nil, sdk.Errorf(sdk.CodeConfig, `[plugins.mask] has the rule %q; write "column", "table.column" or "schema.table.column"`, text)
		}
		pattern := regexp.QuoteMeta(match[1]+match[2]) + strings.ReplaceAll(regexp.QuoteMeta(match[3]), `\*`, ".*")
		part, err := regexp.Compile("(?is)^" + pattern + "$")
		if err != nil {
			return nil, sdk.Errorf(sdk.CodeConfig, "[plugins.mask] has the rule %q, which is not text", text)
		}
		parts, wild = append(parts, part), append(wild, strings.Contains(match[3], "*"))
		rest, more = rest[len(match[0]):], match[4] != ""
	}
	parts, wild = parts[len(parts)-3:], wild[len(wild)-2:]
	return &rule{text: text, do: do, schema: parts[0], table: parts[1], column: parts[2], exact: !slices.Contains(wild, true)}, nil
}

func (r *rule) covers(t sdk.TableName) bool {
	return t.Name != "" && r.schema.MatchString(t.Schema) && r.table.MatchString(t.Name)
}

// refuseRename stops at a row that lost a masked column and gained one that is not, since a script
// may have moved the value there.
func refuseRename(row *sdk.Row, plan []action, dropped int) error {
	for i, c := range row.Shape.Columns {
		if c.Native == "" && plan[i] == keep && row.After[i].Kind != sdk.Absent && row.Shape.Engine != "" {
			return sdk.Errorf(sdk.CodeConfig, "an earlier transform dropped %s of %s, which is to be masked, and made %s, which is not; if that is a rename, add a rule for the new name, or else take the old one out of the rules",
				row.Shape.Columns[dropped].Name, row.Shape.Table, c.Name)
		}
	}
	return nil
}

func (m *masker) planFor(shape *sdk.Shape) ([]action, error) {
	const mostPlans = 4096
	if plan, ok := m.plans[shape]; ok {
		return plan, nil
	}
	var plan []action
	for _, r := range m.rules {
		if !r.covers(shape.Table) && !r.covers(shape.Origin) {
			continue
		}
		found := false
		for i, c := range shape.Columns {
			if r.column.MatchString(c.Name) || c.Origin != "" && r.column.MatchString(c.Origin) {
				if plan == nil {
					plan = make([]action, len(shape.Columns))
				}
				plan[i], r.used, found = max(plan[i], r.do), true, true
			}
		}
		if r.exact && !found && !r.used {
			return nil, sdk.Errorf(sdk.CodeConfig, "[plugins.mask] has the rule %q, but %s has no such column; correct it", r.text, shape.Table)
		}
	}
	if len(m.plans) >= mostPlans {
		clear(m.plans)
	}
	m.plans[shape] = plan
	return plan, nil
}
