package postgres

import (
	"fmt"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

// doubt is a kind of value whose fit only the server can judge: one for an array, an interval or
// another type that package fit does not know.
type doubt struct {
	to *column
	// converted is set for values of another type, which must print as they came.
	converted bool
}

type doubted struct {
	values  []string
	numbers []int
}

// doubt notes a value for verify, if the server could change it without an error.
func (l *layout) doubt(i int, cell sdk.Cell) {
	to, from := l.cells[i].to, l.shape.Columns[i]
	d := doubt{to: to, converted: cell.Kind == sdk.Value && from.Type == sdk.TypeOther && l.shape.Engine == engine && typeName(from.Native) != typeName(to.Native)}
	if to.Type != sdk.TypeOther || !d.converted && !to.modified {
		return
	}
	w := l.writer
	if w.doubts[d] == nil {
		w.doubts[d] = new(doubted)
	}
	w.doubts[d].values, w.doubts[d].numbers = append(w.doubts[d].values, string(cell.Data)), append(w.doubts[d].numbers, w.row)
}

// verify fails if a doubted value is not what the column now holds.
func (a *application) verify() error {
	for d, all := range a.doubts {
		meant := "v::" + d.to.base
		test := "(v::" + d.to.Native + ")::" + d.to.base + " IS DISTINCT FROM " + meant
		if d.converted {
			test = "v::" + d.to.Native + `::text COLLATE "C" <> v`
		}
		rows, err := a.query(fmt.Sprintf("SELECT n, left(v, 40), left(v::%s::text, 40) FROM unnest(%s) WITH ORDINALITY u(v, n) WHERE %s LIMIT 1", d.to.Native, textArray(all.values), test))
		if err != nil {
			return fmt.Errorf("verify column %q: %w", d.to.Name, err)
		}
		if r := rows.first(); r != nil {
			return a.blame(all.numbers[r.int(0)-1], sdk.Errorf(sdk.CodeData, "column %q: the value %s would become %s in %s", d.to.Name, r[1], r[2], d.to.Native))
		}
	}
	return nil
}

// rounds reports whether a type's modifier rounds or cuts values, rather than refusing them.
func rounds(base string, modifier int) bool {
	element := strings.TrimSuffix(base, "[]")
	return modifier >= 0 && (element == "numeric" || element == "interval" || element == "character varying" || strings.HasPrefix(element, "time"))
}
