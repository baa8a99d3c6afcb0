// Package render writes changes to rows as SQL. A connector supplies its dialect.
package render

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

// Dialect is how one engine spells the statements for one shape.
type Dialect struct {
	// Table is its name in SQL, and Only that which leaves out the tables that inherit from it.
	Table, Only string
	Quote       func(name string) string
	Literal     func(at int, cell sdk.Cell) (string, error)
	// Holds is the condition that a column has exactly the value, whatever its collation.
	Holds func(at int, cell sdk.Cell, literal string) string
	// One narrows a condition to one row.
	One func(condition string) string
	// Overriding stands before VALUES.
	Overriding string
	// EmptyLists is set where a row of defaults is "() VALUES()".
	EmptyLists bool
	// Amend, if set, has the last word on each statement.
	Amend func(statement string) string
	// Restated are the columns that an update would change unless it set them.
	Restated []int
	// Fixed names those that an update may not set, even to their own values.
	Fixed []string
}

// Rows renders a batch.
func Rows(rows *sdk.Batch, opts sdk.RenderOptions, dialectOf func(*sdk.Shape) (*Dialect, error)) (statements []string, err error) {
	dialects := map[*sdk.Shape]*Dialect{}
	for _, shape := range rows.Shapes() {
		if dialects[shape], err = dialectOf(shape); err != nil {
			return nil, err
		}
	}
	for rows.Next() {
		w := writing{Dialect: dialects[rows.Row().Shape], Row: rows.Row(), RenderOptions: opts}
		if statements = append(statements, w.statement()); w.err != nil {
			return nil, fmt.Errorf("row %s of %s: %w", w.KeyString(), w.Shape.Table, w.err)
		}
		if last := &statements[len(statements)-1]; w.Amend != nil {
			*last = w.Amend(*last)
		}
	}
	return statements, nil
}

type writing struct {
	*Dialect
	*sdk.Row
	sdk.RenderOptions
	err error
}

func (w *writing) name(at int) string { return w.Quote(w.Shape.Columns[at].Name) }

func (w *writing) literal(at int, cell sdk.Cell) string {
	if cell.Kind == sdk.Null {
		return "NULL"
	}
	text, err := w.Literal(at, cell)
	if err != nil {
		w.err = sdk.Errorf(sdk.CodeData, "column %s: the value %v", w.Shape.Columns[at].Name, err)
	}
	return text
}

func (w *writing) statement() string {
	if w.Op == sdk.Delete {
		return "DELETE FROM " + w.Only + " WHERE " + w.where()
	}
	var names, values, sets []string
	for i, cell := range w.After {
		if !cell.Kind.Given() || w.Shape.Columns[i].Generated {
			continue
		}
		if w.Op == sdk.Insert {
			names, values = append(names, w.name(i)), append(values, w.literal(i, cell))
		} else if w.SetAll && !slices.Contains(w.Fixed, w.Shape.Columns[i].Name) || cell.Kind != w.Before[i].Kind || !bytes.Equal(cell.Data, w.Before[i].Data) || slices.Contains(w.Restated, i) {
			sets = append(sets, w.name(i)+"="+w.literal(i, cell))
		}
	}
	switch {
	case w.Op == sdk.Insert && names == nil && !w.EmptyLists:
		return "INSERT INTO " + w.Table + " DEFAULT VALUES"
	case w.Op == sdk.Insert:
		return "INSERT INTO " + w.Table + "(" + strings.Join(names, ",") + ")" + w.Overriding + " VALUES(" + strings.Join(values, ",") + ")"
	case len(sets) == 0:
		return "SELECT 1 FROM " + w.Only + " WHERE " + w.where()
	}
	return "UPDATE " + w.Only + " SET " + strings.Join(sets, ",") + " WHERE " + w.where()
}

func (w *writing) where() string {
	keyed := len(w.Shape.Key) > 0 && !slices.ContainsFunc(w.Shape.Key, func(at int) bool { return w.Before[at].Kind == sdk.Null || !w.Before[at].Kind.Given() })
	var conditions []string
	for i, cell := range w.Before {
		switch {
		case !cell.Kind.Given() || keyed && !w.WholeRow && !slices.Contains(w.Shape.Key, i):
		case cell.Kind == sdk.Null:
			conditions = append(conditions, w.name(i)+" IS NULL")
		case keyed && slices.Contains(w.Shape.Key, i) && w.Shape.Columns[i].Type != sdk.TypeFloat:
			conditions = append(conditions, w.name(i)+" = "+w.literal(i, cell))
		default:
			conditions = append(conditions, w.Holds(i, cell, w.literal(i, cell)))
		}
	}
	if len(conditions) == 0 {
		conditions = []string{"true"}
	}
	if keyed {
		return strings.Join(conditions, " AND ")
	}
	return w.One(strings.Join(conditions, " AND "))
}

// IsNumber reports whether data can stand bare in SQL: digits, with at most a minus and a point.
func IsNumber(data []byte) bool {
	whole, fraction, _ := bytes.Cut(bytes.TrimPrefix(data, []byte("-")), []byte("."))
	return len(whole) > 0 && len(bytes.TrimLeft(whole, "0123456789"))+len(bytes.TrimLeft(fraction, "0123456789")) == 0
}
