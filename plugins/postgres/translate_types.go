package postgres

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/caisson-dts/caisson/plugins/internal/render"
	"github.com/caisson-dts/caisson/sdk"
)

// typeOf spells a column's type as the catalog will. docs/engines.md has the map.
func (tr *translator) typeOf(t *sdk.TableDesign, from *sdk.ColumnDesign) (string, error) {
	c := from.Column
	if from.CaseBlind {
		tr.notes.Add("these texts ignore letter case in the source, and will not in the target", t, from)
	}
	switch {
	case from.As != "":
		return tr.resolve(t, from)
	case len(from.Labels) > 0 && !slices.ContainsFunc(from.Labels, func(label string) bool { return len(label) > maxName || strings.Contains(label, "\x00") }):
		return tr.addEnum(t, from), nil
	}
	precision := when(c.Scale < 6, fmt.Sprintf("(%d)", c.Scale))
	switch c.Type {
	case sdk.TypeInt:
		if c.Unsigned && c.Size == 64 && from.Counter {
			tr.notes.Add("these unsigned counters become bigint, which ends at 2^63-1", t, from)
			return "bigint", nil
		}
		return integerType(c), nil
	case sdk.TypeFloat:
		return map[bool]string{true: "real", false: "double precision"}[c.Size == 32], nil
	case sdk.TypeDecimal:
		return "numeric" + when(c.Size > 0, fmt.Sprintf("(%d,%d)", c.Size, c.Scale)), nil
	case sdk.TypeText:
		if c.Size == 0 {
			return "text", nil
		}
		return fmt.Sprintf("character%s(%d)", when(!c.Padded, " varying"), c.Size), nil
	case sdk.TypeTime, sdk.TypeTimestamp:
		return string(c.Type) + precision + " without time zone", nil
	case sdk.TypeInstant:
		return "timestamp" + precision + " with time zone", nil
	case sdk.TypeBool, sdk.TypeBytes, sdk.TypeDate, sdk.TypeJSON, sdk.TypeUUID:
		return map[sdk.Type]string{sdk.TypeBool: "boolean", sdk.TypeBytes: "bytea", sdk.TypeDate: "date", sdk.TypeJSON: "jsonb", sdk.TypeUUID: "uuid"}[c.Type], nil
	default:
		tr.notes.Add("these have types that PostgreSQL lacks, and become text", t, from)
		return "text", nil
	}
}

func integerType(c sdk.Column) string {
	bits := cmp.Or(c.Size, 64)
	if c.Unsigned {
		bits++
	}
	switch {
	case bits <= 16:
		return "smallint"
	case bits <= 32:
		return "integer"
	case bits <= 64:
		return "bigint"
	}
	return "numeric(20,0)"
}

func (tr *translator) addEnum(t *sdk.TableDesign, c *sdk.ColumnDesign) string {
	name := sdk.TableName{Schema: t.Table.Schema, Name: tr.names[t.Table.Schema].Take(t.Table.Name, t.Table.Name+"_"+c.Column.Name, maxName)}
	o := tr.add(kindType, sdk.GroupType, name, "", "form", "enum")
	for i, label := range c.Labels {
		o.Attrs["labels"] += when(i > 0, ", ") + quoteText(label)
		appendHint(o, "labels", label)
	}
	return spell(name.Schema) + "." + spell(name.Name)
}

// resolve has the server spell the type that the task asks for.
func (tr *translator) resolve(t *sdk.TableDesign, c *sdk.ColumnDesign) (string, error) {
	rows, err := tr.query("SELECT pg_catalog.to_regtype(" + quoteText(c.As) + ")::oid")
	oid := rows.first().int(0)
	if oid == 0 {
		return "", cmp.Or(lostOnly(err), sdk.Errorf(sdk.CodeConfig, "[convert] gives %s.%s the type %q, which the target does not have; correct it", t.Table, c.Column.Name, c.As))
	}
	// Only a plan shows the modifier before 17. The text is known by now to be just a type.
	if rows, err = tr.query("EXPLAIN (VERBOSE, COSTS OFF) SELECT CAST(NULL AS " + c.As + "\n)"); err != nil {
		return "", err
	}
	_, shown, _ := strings.Cut(rows[min(1, len(rows)-1)].text(0), "::")
	if oid >= 16384 { // the user's own, which the catalog qualifies
		found, err := tr.ask(fmt.Sprintf("SELECT format_type(%d, NULL)", oid))
		if err != nil {
			return "", err
		}
		name, array := strings.CutSuffix(found.first().text(0), "[]")
		_, modifier, _ := strings.Cut(strings.TrimSuffix(shown, "[]"), "(")
		shown = name + when(!strings.Contains(modifier, "::"), clause("(", modifier, "")) + when(array, "[]")
	}
	return canonical(tokenize(shown)).String(), nil
}

// defaultOf spells a default as the catalog will, or returns "" if the type cannot have it.
func (tr *translator) defaultOf(c *sdk.ColumnDesign, typ string) (string, error) {
	base, value := typeName(typ), c.Default.Value
	switch {
	case c.Default.Kind == sdk.DefaultNow:
		return when(strings.HasPrefix(base, "timestamp"), "CURRENT_TIMESTAMP"), nil
	case c.Default.Kind == sdk.DefaultUUID:
		return when(base == "uuid" || isText(base), "gen_random_uuid()"), nil
	case c.Default.Kind != sdk.DefaultValue:
		return "", nil
	case c.As == "" && tokenize(typ).isPair(0): // an enum that may not exist yet
		return when(slices.Contains(c.Labels, string(value)), quoteText(string(value))+"::"+typ), nil
	case base == "bytea":
		value = appendHex([]byte(`\x`), value)
	case isNumber(base):
		base = "numeric"
	case base == "character":
		base = "bpchar"
	case base == "bit":
		base = `"bit"`
	}
	if !utf8.Valid(value) {
		return "", nil
	}
	rows, err := tr.query("SELECT " + quoteText(string(value)) + "::" + base + ", " + quoteText(string(value)) + "::" + typ)
	if err != nil {
		return "", lostOnly(err)
	}
	printed := rows.first().text(0)
	switch whole, notWhole := strconv.ParseInt(printed, 10, 64); {
	case base == "boolean":
		return strconv.FormatBool(printed == "t"), nil
	case base != "numeric":
	case printed[0] != '-' && render.IsNumber([]byte(printed)) && (strings.Contains(printed, ".") || notWhole == nil && whole == int64(int32(whole))):
		return printed, nil
	case notWhole == nil:
		base = map[bool]string{true: "integer", false: "bigint"}[whole == int64(int32(whole))]
	}
	return quoteText(printed) + "::" + base, nil
}
