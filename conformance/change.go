package conformance

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

// Cases spell a cell as its value, or as one of these. The last two are followed by the bytes.
const (
	absent    = "\x00absent"
	unchanged = "\x00unchanged"
	textCell  = "\x00text:"
	rawCell   = "\x00raw:"
)

var kindMarks = map[sdk.Kind]string{sdk.Null: Null, sdk.Absent: absent, sdk.Unchanged: unchanged, sdk.Text: textCell, sdk.Raw: rawCell}

// cells is one image of a row.
type cells = []string

// change is a row that is not yet tied to a table, so that a case can be tried again on a new one.
type change struct {
	op            sdk.Op
	before, after cells
	// columns names those of the cells, if they are not the table's own in their order.
	columns []string
	// second sends the row to a second table of the same design.
	second bool
}

// script is a list of batches, or of transactions.
type script [][]change

func insert(after ...string) change        { return change{op: sdk.Insert, after: after} }
func update(before, after cells) change    { return change{op: sdk.Update, before: before, after: after} }
func remove(before ...string) change       { return change{op: sdk.Delete, before: before} }
func (c change) of(names ...string) change { c.columns = names; return c }
func (c change) inSecond() change          { c.second = true; return c }

func inserts(rows ...cells) []change {
	changes := make([]change, len(rows))
	for i, row := range rows {
		changes[i] = insert(row...)
	}
	return changes
}

// apart makes each change a batch.
func apart(changes ...change) (s script) {
	for _, c := range changes {
		s = append(s, []change{c})
	}
	return s
}

func image(row cells) []sdk.Cell {
	out := make([]sdk.Cell, len(row))
	for i, text := range row {
		for kind, mark := range kindMarks {
			if rest, marked := strings.CutPrefix(text, mark); marked {
				out[i].Kind, text = kind, rest
				break
			}
		}
		out[i].Data = []byte(text)
	}
	return out
}

func spelled(image []sdk.Cell) (row cells) {
	for _, cell := range image {
		row = append(row, kindMarks[cell.Kind]+string(cell.Data))
	}
	return row
}

func changeOf(row *sdk.Row) change {
	return change{op: row.Op, before: spelled(row.Before), after: spelled(row.After), columns: columnNames(row.Shape.Columns)}
}

func columnNames(columns []sdk.Column) (names []string) {
	for _, column := range columns {
		names = append(names, column.Name)
	}
	return names
}

func (c change) String() string {
	text := c.op.String()
	if c.second {
		text += " in a second table"
	}
	switch c.op {
	case sdk.Insert:
		return text + " " + show(c.columns, c.after)
	case sdk.Delete:
		return text + " " + show(c.columns, c.before)
	}
	return text + " " + show(c.columns, c.before) + " to " + show(c.columns, c.after)
}

// show spells a row for people, with the names of its columns if there are any.
func show(names []string, row cells) string {
	const most = 48
	parts := make([]string, len(row))
	for i, cell := range image(row) {
		if i < len(names) {
			parts[i] = names[i] + "="
		}
		parts[i] += strings.TrimPrefix(kindMarks[cell.Kind], "\x00")
		switch {
		case len(cell.Data) > most:
			parts[i] += fmt.Sprintf("%q... [%d bytes, SHA-256 %.4x]", cell.Data[:most/2], len(cell.Data), sha256.Sum256(cell.Data))
		case cell.Kind != sdk.Null && cell.Kind.Given():
			parts[i] += fmt.Sprintf("%q", cell.Data)
		}
	}
	return "(" + strings.Join(parts, ", ") + ")"
}

// brief joins the first few lines.
func brief(lines []string) string {
	const most = 12
	if len(lines) > most {
		lines = append(lines[:most:most], fmt.Sprintf("and %d more", len(lines)-most))
	}
	return strings.Join(lines, "\n")
}
