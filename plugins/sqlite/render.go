package sqlite

import (
	"context"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/caisson-dts/caisson/plugins/internal/render"
	"github.com/caisson-dts/caisson/sdk"
)

func (c *connector) RenderRows(_ context.Context, rows *sdk.Batch, opts sdk.RenderOptions) (out sdk.Statements, err error) {
	out.Unchecked = "PRAGMA foreign_keys = OFF"
	out.SQL, err = render.Rows(rows, opts, func(shape *sdk.Shape) (*render.Dialect, error) {
		name, rowID := quoteTable(shape.Table.Name), "rowid"
		if t, err := c.table(shape.Table); err == nil {
			rowID = t.rowID
		}
		return &render.Dialect{
			Table: name, Only: name, Quote: quoteName,
			Literal: func(at int, cell sdk.Cell) (string, error) {
				return cellLiteral(shape.Columns[at].Type, cell.Data), nil
			},
			Holds: func(at int, _ sdk.Cell, value string) string {
				return fmt.Sprintf("%s = %s COLLATE BINARY AND typeof(%[1]s) = typeof(%[2]s)", quoteName(shape.Columns[at].Name), value)
			},
			One: func(condition string) string {
				if rowID == "" {
					return condition
				}
				return fmt.Sprintf("%[1]s = (SELECT %[1]s FROM %s WHERE %s LIMIT 1)", rowID, name, condition)
			},
		}, nil
	})
	return out, err
}

// cellLiteral is SQL for a value in the storage class of its type.
func cellLiteral(t sdk.Type, data []byte) string {
	text := string(data)
	switch number := numeral.Match(data) && !strings.Contains(text, "\x00"); {
	case t == sdk.TypeBytes:
		return fmt.Sprintf("x'%x'", data)
	case t == sdk.TypeFloat && strings.HasSuffix(text, "Infinity"):
		return strings.Replace(text, "Infinity", "9e999", 1)
	case t == sdk.TypeFloat && number && !strings.ContainsAny(text, ".eE"):
		return text + ".0"
	case number && (t == sdk.TypeInt || t == sdk.TypeFloat || t == sdk.TypeBool):
		return strings.TrimSpace(text)
	case !utf8.Valid(data) || strings.Contains(text, "\x00"):
		return fmt.Sprintf("CAST(x'%x' AS TEXT)", data)
	}
	return strings.NewReplacer("\n", "' || char(10) || '", "\r", "' || char(13) || '").Replace(quoteText(text))
}
