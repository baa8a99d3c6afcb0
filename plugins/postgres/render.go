package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/caisson-dts/caisson/plugins/internal/render"
	"github.com/caisson-dts/caisson/sdk"
)

func (c *connector) RenderRows(_ context.Context, rows *sdk.Batch, opts sdk.RenderOptions) (out sdk.Statements, err error) {
	out.Unchecked = "SET session_replication_role = replica"
	need := func(setting string) {
		if !slices.Contains(out.Settings, setting) {
			out.Settings = append(out.Settings, setting)
		}
	}
	out.SQL, err = render.Rows(rows, opts, func(shape *sdk.Shape) (*render.Dialect, error) {
		d, err := c.dialectOf(shape)
		d.Literal = func(at int, cell sdk.Cell) (string, error) {
			column := &shape.Columns[at]
			text := cellLiteral(column, cell)
			if strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
				need("SET client_encoding = 'UTF8'")
			}
			if column.Type == sdk.TypeOther && strings.Contains(column.Native, "interval") {
				need("SET intervalstyle = postgres")
			} else if column.Type == sdk.TypeOther && strings.HasPrefix(column.Native, "money") {
				need("SET lc_monetary = 'C'")
			}
			if strings.Contains(text, "\x00") {
				return "", errors.New("has a NUL byte, which PostgreSQL cannot hold")
			}
			return text, nil
		}
		return d, err
	})
	return out, err
}

func (c *connector) dialectOf(shape *sdk.Shape) (*render.Dialect, error) {
	name := quoteTable(shape.Table)
	d := &render.Dialect{Table: name, Only: name, Quote: quoteName}
	d.One = func(condition string) string {
		return "(tableoid, ctid) = (SELECT tableoid, ctid FROM " + d.Only + " WHERE " + condition + " LIMIT 1)"
	}
	d.Holds = func(at int, _ sdk.Cell, value string) string {
		switch column := shape.Columns[at]; column.Type {
		case sdk.TypeText, sdk.TypeJSON, sdk.TypeOther, sdk.TypeFloat, sdk.TypeDecimal:
			// Some types have no equality, and others one that is too kind.
			return quoteName(column.Name) + `::text COLLATE "C" = CAST(` + value + " AS " + cmp.Or(column.Native, "text") + ")::text"
		default:
			return quoteName(column.Name) + " = " + value
		}
	}
	rows, err := c.ask(`SELECT c.relkind = 'r' AND c.relhassubclass, a.attname
		FROM pg_class c LEFT JOIN pg_attribute a ON a.attrelid = c.oid AND a.attidentity = 'a' WHERE c.oid = to_regclass(` + quoteText(name) + `)`)
	for _, r := range rows {
		d.Only, d.Overriding, d.Fixed = when(r.bool(0), "ONLY ")+name, when(r[1] != "", " OVERRIDING SYSTEM VALUE"), append(d.Fixed, r[1])
	}
	return d, err
}

// cellLiteral is SQL for a cell that holds data. It means the same in every time zone.
func cellLiteral(c *sdk.Column, cell sdk.Cell) string {
	text := string(cell.Data)
	switch {
	case c.Type == sdk.TypeBytes:
		return `'\x` + string(appendHex(nil, cell.Data)) + "'"
	case !utf8.Valid(cell.Data):
		var escaped strings.Builder
		for _, b := range cell.Data {
			fmt.Fprintf(&escaped, `\x%02x`, b)
		}
		return "E'" + escaped.String() + "'"
	case c.Type == sdk.TypeBool && (text == "1" || text == "0"):
		return fmt.Sprint(text == "1")
	case (c.Type == sdk.TypeInt || c.Type == sdk.TypeDecimal || c.Type == sdk.TypeFloat) && render.IsNumber(cell.Data) && text != "-0":
		return text
	case c.Type == sdk.TypeInstant && !strings.HasSuffix(text, "infinity"):
		stamp, era := strings.CutSuffix(text, " BC")
		if !strings.ContainsAny(stamp[min(len(stamp), len("10000-01-01")):], "+-Z") {
			text = stamp + when(!strings.Contains(stamp, ":"), " 00:00") + "+00" + when(era, " BC")
		}
	}
	return quoteText(text)
}
