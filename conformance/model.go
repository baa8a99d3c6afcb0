package conformance

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

// model is what a table should hold. Its cells are canonical, and in the design's order.
type model struct {
	design
	// defaults is unset for a schemaless target.
	defaults bool
	rows     []cells
	// places has that of each row, by its key. It is made on first use.
	places map[string]int
}

// apply does as write.rows must, and counts as its result does. It reports a conflict, which ends
// the model's use.
func (m *model) apply(changes []change, replace bool) (result sdk.WriteResult, conflict bool) {
	for _, c := range changes {
		result.Rows++
		row := m.blank()
		if c.op != sdk.Insert {
			at := m.find(m.arrange(c.columns, c.before))
			if at < 0 {
				result.Unmatched++
				continue
			}
			row = slices.Clone(m.rows[at])
			if m.removeAt(at); c.op == sdk.Delete {
				continue
			}
		}
		for i, cell := range m.arrange(c.columns, c.after) {
			if cell != absent && cell != unchanged {
				row[i] = cell
			}
		}
		switch at := m.find(row); {
		case at < 0 || len(m.key) == 0:
			m.places[m.keyOf(row)], m.rows = len(m.rows), append(m.rows, row)
		case replace && c.op == sdk.Insert:
			m.rows[at] = row
			result.Replaced++
		default:
			return result, true
		}
	}
	return result, false
}

func (m *model) blank() cells {
	row := slices.Repeat(cells{Null}, len(m.columns))
	for i, column := range m.columns {
		if m.defaults && column.Name == m.defaulted {
			row[i] = defaultValue
		}
	}
	return row
}

// find returns the place of a row with the image's key, or with no key all its given cells; or -1.
func (m *model) find(image cells) int {
	if m.places == nil {
		m.places = map[string]int{}
		for at, row := range m.rows {
			m.places[m.keyOf(row)] = at
		}
	}
	if at, found := m.places[m.keyOf(image)]; m.key != nil && found {
		return at
	} else if m.key != nil {
		return -1
	}
	return slices.IndexFunc(m.rows, func(row cells) bool {
		return slices.EqualFunc(row, image, func(have, cell string) bool { return have == cell || cell == absent || cell == unchanged })
	})
}

func (m *model) keyOf(row cells) (key string) {
	for _, at := range m.key {
		key += strconv.Quote(row[at])
	}
	return key
}

func (m *model) removeAt(at int) {
	last, gone := len(m.rows)-1, m.keyOf(m.rows[at])
	m.places[m.keyOf(m.rows[last])], m.rows[at] = at, m.rows[last]
	m.rows = m.rows[:last]
	delete(m.places, gone)
}

// arrange puts cells with these names, or with none the design's, in the design's order.
func (d design) arrange(names []string, image cells) cells {
	row := slices.Repeat(cells{absent}, len(d.columns))
	for i, column := range d.columns {
		at := i
		if names != nil {
			at = slices.Index(names, column.Name)
		}
		if at >= 0 && at < len(image) {
			row[i] = canonical(column.Type, image[at])
		}
	}
	return row
}

// canonical picks one of the spellings that the ABI allows for a stored value.
func canonical(typ sdk.Type, cell string) string {
	cell = strings.TrimPrefix(strings.TrimPrefix(cell, textCell), rawCell)
	switch typ {
	case sdk.TypeFloat:
		if f, err := strconv.ParseFloat(cell, 64); err == nil && valueForms[typ].MatchString(cell) {
			return strconv.FormatFloat(f, 'g', -1, 64)
		}
	case sdk.TypeJSON:
		var document any // JSON has no narrower type
		decoder := json.NewDecoder(strings.NewReader(cell))
		if decoder.UseNumber(); json.Valid([]byte(cell)) && decoder.Decode(&document) == nil {
			var text bytes.Buffer
			_ = json.NewEncoder(&text).Encode(document) // what was decoded encodes
			return strings.TrimSpace(text.String())
		}
	}
	return cell
}

// sameRows compares rows in any order, and shows those that differ.
func (t *trial) sameRows(what string, names []string, got, want []cells) {
	lacking, surplus := without(want, got, names), without(got, want, names)
	if len(lacking)+len(surplus) == 0 {
		return
	}
	side := func(all []cells, only []string) string {
		switch {
		case len(only) == 0:
			return counted(len(all), "row")
		case len(only) == len(all):
			return brief(only)
		}
		return counted(len(all), "row") + ", among them\n" + brief(only)
	}
	t.fail(what+" has the wrong rows", side(want, lacking), side(got, surplus))
}

// without shows the rows that are left when each of others has taken away one that equals it.
func without(rows, others []cells, names []string) (left []string) {
	count := map[string]int{}
	for _, row := range others {
		count[fmt.Sprintf("%q", row)]++
	}
	for _, row := range rows {
		key := fmt.Sprintf("%q", row)
		if count[key]--; count[key] < 0 {
			left = append(left, show(names, row))
		}
	}
	return left
}
