package mysql

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/caisson-dts/caisson/plugins/internal/design"
	"github.com/caisson-dts/caisson/plugins/internal/fit"
	"github.com/caisson-dts/caisson/plugins/internal/render"
	"github.com/caisson-dts/caisson/sdk"
)

// usualKey is the length of a text in a key, where the source sets none.
const usualKey = 255

// keyRoom is the most characters of each of a key's columns: 3,072 bytes in all, at four a character.
func keyRoom(columns int) int { return (3072/columns - 4) / 4 }

// keyedColumns gives the most characters of each column that must be indexed whole.
func keyedColumns(t *sdk.TableDesign) map[string]int {
	keys, room := [][]string{t.Primary}, map[string]int{}
	for _, ix := range t.Indexes {
		if ix.Unique {
			keys = append(keys, ix.Columns)
		}
	}
	for _, k := range t.ForeignKeys {
		keys = append(keys, k.Columns)
	}
	for _, key := range keys {
		for _, name := range key {
			room[name] = min(keyRoom(len(key)), cmp.Or(room[name], keyRoom(1)))
		}
	}
	return room
}

// chooseTypes turns the longest varchars into texts until the row fits the server's 65,535 bytes.
func (tr *translator) chooseTypes(t *sdk.TableDesign) error {
	const rowChars = 15_000
	keyed, chars := keyedColumns(t), 0
	for _, c := range slices.SortedStableFunc(slices.Values(t.Columns), func(a, b sdk.ColumnDesign) int { return a.Column.Size - b.Column.Size }) {
		text := tr.typeOf(t, &c, keyed[c.Column.Name])
		typ, ok := normalType(text)
		if !ok {
			return sdk.Errorf(sdk.CodeConfig, "[convert] gives %s.%s the type %q, which the target does not have; correct it", t.Table, c.Column.Name, text)
		}
		if chars += typ.size(0); typ.base == "varchar" && chars > rowChars && c.As == "" && keyed[c.Column.Name] == 0 {
			typ = columnType{base: "longtext"}
		}
		tr.types[design.Place{Table: t.Table, Column: c.Column.Name}] = typ.String()
	}
	return nil
}

// normalType is not ok unless the text is a type and nothing more.
func normalType(text string) (columnType, bool) {
	words := tokenize(text)
	typ, _, rest := declaredType(words)
	return typ, typ.logical().Type != sdk.TypeOther && !words.startsWith("SERIAL") && len(rest.skip("unsigned").skip("zerofill")) == 0
}

// typeOf gives a column its type. room is zero unless it is in a key. docs/engines.md has the map.
func (tr *translator) typeOf(t *sdk.TableDesign, from *sdk.ColumnDesign, room int) string {
	const mostChar, mostDigits, mostScale = 255, 65, 30
	c := from.Column
	switch {
	case from.As != "":
		return from.As
	case len(from.Labels) > 0 && !slices.ContainsFunc(from.Labels, func(label string) bool { return !holdable(label, mostChar) || strings.HasSuffix(label, " ") }):
		return "enum(" + joinMap(from.Labels, quoteText) + ")"
	case c.Element != "" && !tr.mariaDB:
		tr.notes.Add("these arrays become JSON", t, from)
		return "json"
	}
	switch c.Type {
	case sdk.TypeInt:
		return integerType(c)
	case sdk.TypeFloat:
		return map[bool]string{true: "float", false: "double"}[c.Size == 32]
	case sdk.TypeDecimal:
		if digits := max(c.Size-c.Scale, 0) + max(c.Scale, 0); c.Size > 0 && digits <= mostDigits && c.Scale <= mostScale {
			return fmt.Sprintf("decimal(%d,%d)", digits, max(c.Scale, 0))
		}
		tr.notes.Add("these numbers become decimal(65,30)", t, from)
		return "decimal(65,30)"
	case sdk.TypeInstant:
		tr.notes.Add("these instants become datetime, in UTC, since timestamp ends in 2038", t, from)
		return fmt.Sprintf("datetime(%d)", c.Scale)
	case sdk.TypeTimestamp:
		return fmt.Sprintf("datetime(%d)", c.Scale)
	case sdk.TypeTime:
		return fmt.Sprintf("time(%d)", c.Scale)
	case sdk.TypeBool, sdk.TypeDate, sdk.TypeJSON, sdk.TypeUUID:
		return map[sdk.Type]string{sdk.TypeBool: "tinyint(1)", sdk.TypeDate: "date", sdk.TypeJSON: "json", sdk.TypeUUID: "char(36)"}[c.Type]
	case sdk.TypeText, sdk.TypeBytes:
	default:
		tr.notes.Add("these have types that MySQL lacks, and become text", t, from)
	}
	if room > 0 && (c.Size == 0 || c.Size > room) {
		c.Size = min(room, cmp.Or(c.Size, usualKey))
		tr.notes.Add(fmt.Sprintf("these are in keys, and so hold at most %d characters or bytes", c.Size), t, from)
	}
	switch {
	case c.Size == 0:
		return map[bool]string{true: "longblob", false: "longtext"}[c.Type == sdk.TypeBytes]
	case c.Type == sdk.TypeBytes:
		return fmt.Sprintf("varbinary(%d)", c.Size)
	case c.Padded && c.Size <= mostChar:
		return fmt.Sprintf("char(%d)", c.Size)
	}
	return fmt.Sprintf("varchar(%d)", c.Size)
}

func integerType(c sdk.Column) string {
	name := "bigint"
	for _, narrower := range []string{"int", "mediumint", "smallint", "tinyint"} {
		if c.Size > 0 && c.Size <= intBits[narrower] {
			name = narrower
		}
	}
	if c.Unsigned {
		return name + " unsigned"
	}
	return name
}

// defaultOf spells a default as the catalog will, or returns "" if the type cannot have it.
func (tr *translator) defaultOf(from *sdk.ColumnDesign, typ *columnType) string {
	c, value := typ.logical(), string(from.Default.Value)
	stamp := c.Type == sdk.TypeTimestamp || c.Type == sdk.TypeInstant
	digits := strings.TrimPrefix(strconv.Itoa(c.Scale), "0")
	switch kind := from.Default.Kind; {
	case kind == sdk.DefaultNow && c.Type == sdk.TypeTimestamp && from.Column.Type == sdk.TypeInstant:
		return "(utc_timestamp(" + digits + "))"
	case kind == sdk.DefaultNow && stamp:
		return strings.TrimSuffix("CURRENT_TIMESTAMP("+digits+")", "()")
	case kind == sdk.DefaultUUID && c.Type == sdk.TypeText:
		return "(uuid())"
	case kind != sdk.DefaultValue || !holdable(value, 1000) || c.Type == sdk.TypeBytes && value != "" || typ.base == "bit":
		return ""
	case from.Column.Element != "" && c.Type == sdk.TypeJSON:
		if value != "{}" {
			return ""
		}
		value = "[]"
	}
	switch c.Type {
	case sdk.TypeInt, sdk.TypeDecimal, sdk.TypeFloat:
		if !render.IsNumber([]byte(value)) || fit.Check(&c, []byte(value)) != nil || c.Type == sdk.TypeFloat && len(value) > 7 {
			return ""
		}
		if c.Type != sdk.TypeFloat {
			value = withScale(value, c.Scale)
		}
	case sdk.TypeDate, sdk.TypeTime, sdk.TypeTimestamp, sdk.TypeInstant:
		layout := cmp.Or(map[sdk.Type]string{sdk.TypeDate: time.DateOnly, sdk.TypeTime: time.TimeOnly}[c.Type], time.DateTime)
		if _, err := time.Parse(layout, value); err != nil {
			return ""
		}
		value = withScale(value, c.Scale)
	default:
		if c.Padded {
			value = strings.TrimRight(value, " ")
		}
		if c.Size == 0 && !typ.hasLabels() && !tr.mariaDB { // only an expression is allowed here
			return "(" + quoteText(value) + ")"
		}
	}
	return quoteText(value)
}

// withScale writes so many digits after the point.
func withScale(value string, scale int) string {
	whole, fraction, _ := strings.Cut(value, ".")
	return strings.TrimSuffix(whole+"."+(fraction + strings.Repeat("0", scale))[:scale], ".")
}
