package mysql

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/caisson-dts/caisson/plugins/internal/render"
	"github.com/caisson-dts/caisson/sdk"
)

func (c *connector) RenderRows(_ context.Context, rows *sdk.Batch, opts sdk.RenderOptions) (out sdk.Statements, err error) {
	out.Unchecked = "SET foreign_key_checks = 0"
	out.SQL, err = render.Rows(rows, opts, func(shape *sdk.Shape) (*render.Dialect, error) {
		d, err := c.dialectOf(shape)
		needsLax := false
		d.Amend = func(statement string) string {
			if needsLax {
				statement, needsLax = c.withoutStrictMode(statement), false
			}
			return statement
		}
		d.Literal = func(at int, cell sdk.Cell) (string, error) {
			column := &shape.Columns[at]
			text := cellLiteral(column, cell)
			needsLax = needsLax || text == "0" && column.Type == sdk.TypeText
			if dependsOnSession(column, text, slices.Contains(shape.Key, at)) {
				out.Settings = []string{clientSettings}
			}
			if column.Type != sdk.TypeJSON {
				return text, nil
			}
			document, err := appendJSON(nil, cell.Data, cell.Kind == sdk.Value)
			return string(document), err
		}
		return d, err
	})
	return out, err
}

// withoutStrictMode lets one statement store an enum's error value, which no strict mode does.
func (c *connector) withoutStrictMode(statement string) string {
	const mode = "sql_mode='" + laxMode + "'"
	if c.mariaDB {
		return "SET STATEMENT " + mode + " FOR " + statement
	}
	return strings.Replace(statement, " ", " /*+ SET_VAR("+mode+") */ ", 1)
}

// dependsOnSession reports whether a charset, a time zone or an SQL mode could change a literal.
func dependsOnSession(c *sdk.Column, literal string, inKey bool) bool {
	dated := c.Type == sdk.TypeDate || c.Type == sdk.TypeTimestamp
	if dated {
		_, err := time.Parse(time.DateOnly, literal[1:min(len(literal), 11)])
		dated = err != nil || strings.HasPrefix(literal, "'0000")
	}
	return dated || c.Type == sdk.TypeInstant || inKey && literal == "0" || strings.Contains(literal, `\`) || !isASCII([]byte(literal))
}

func (c *connector) dialectOf(shape *sdk.Shape) (*render.Dialect, error) {
	name := quoteTable(shape.Table)
	d := &render.Dialect{Table: name, Only: name, EmptyLists: true, Quote: quoteName, One: func(condition string) string { return condition + " LIMIT 1" }}
	d.Holds = func(at int, cell sdk.Cell, value string) string {
		switch column := shape.Columns[at]; {
		case column.Type == sdk.TypeJSON:
			return "CAST(" + quoteName(column.Name) + " AS BINARY) = CAST(CAST(" + value + " AS JSON) AS BINARY)"
		case column.Type == sdk.TypeBytes || cell.Kind == sdk.Raw:
			return "CAST(" + quoteName(column.Name) + " AS BINARY) = " + value
		case column.Type == sdk.TypeText:
			return "CAST(CONVERT(" + quoteName(column.Name) + " USING utf8mb4) AS BINARY) = " + value
		case column.Type == sdk.TypeFloat && !c.mariaDB && (string(cell.Data) == "0" || string(cell.Data) == "-0"):
			return quoteName(column.Name) + " * 1e0 = 0 AND " + signedAs(column.Name, string(cell.Data))
		case column.Type == sdk.TypeFloat:
			return quoteName(column.Name) + " * 1e0 = " + widened(&column, cell.Data)
		default:
			return quoteName(column.Name) + " = " + value
		}
	}
	t, err := c.loadTable(shape.Table)
	if err != nil {
		if errorCode(err) == sdk.CodeNotFound {
			err = nil
		}
		return d, err
	}
	for i, from := range shape.Columns {
		if to := t.column(from.Name); to != nil && strings.Contains(to.extra, "on update ") {
			d.Restated = append(d.Restated, i)
		}
	}
	return d, nil
}

// widened spells a float as the double that the server reads and compares.
func widened(c *sdk.Column, data []byte) string {
	value, err := strconv.ParseFloat(string(data), cmp.Or(c.Size, 64))
	if err != nil || math.IsNaN(value) || math.IsInf(value, 0) {
		return quoteValue(string(data))
	}
	return strconv.FormatFloat(value, 'e', -1, 64)
}

// cellLiteral is SQL for a cell that holds data.
func cellLiteral(c *sdk.Column, cell sdk.Cell) string {
	text, number := string(cell.Data), render.IsNumber(cell.Data)
	switch {
	case c.Type == sdk.TypeBytes || cell.Kind == sdk.Raw || !utf8.Valid(cell.Data):
		return quoteBytes(text)
	// A long numeral would be read as a decimal, and rounded twice.
	case c.Type == sdk.TypeFloat && (!number || len(text) > 7 || text == "-0"):
		return widened(c, cell.Data)
	case number && (c.Type == sdk.TypeInt || c.Type == sdk.TypeDecimal || c.Type == sdk.TypeFloat || c.Type == sdk.TypeBool):
		return text
	case text == "" && strings.HasPrefix(c.Native, "enum(") && !strings.Contains(c.Native, "''"):
		return "0"
	}
	return quoteText(text)
}
