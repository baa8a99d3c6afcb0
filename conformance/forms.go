package conformance

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"unicode/utf8"

	"github.com/caisson-dts/caisson/sdk"
)

const (
	dateForm  = `\d{4,}-\d\d-\d\d`
	clockForm = `\d{2,}:\d\d:\d\d(\.\d*[1-9])?`
	stampForm = dateForm + ` ` + clockForm + `( BC)?|-?infinity`
)

var valueForms = map[sdk.Type]*regexp.Regexp{
	sdk.TypeBool:      form(`[01]`),
	sdk.TypeInt:       form(`0|-?[1-9]\d{0,19}`),
	sdk.TypeFloat:     form(`-?(0|[1-9]\d*)(\.\d*[1-9])?([eE][-+]?\d+)?|NaN|-?Infinity`),
	sdk.TypeDecimal:   form(`-?(0|[1-9]\d*)(\.\d+)?|NaN|-?Infinity`),
	sdk.TypeDate:      form(dateForm + `( BC)?|-?infinity`),
	sdk.TypeTime:      form(`-?` + clockForm),
	sdk.TypeTimestamp: form(stampForm),
	sdk.TypeInstant:   form(stampForm),
	sdk.TypeUUID:      form(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`),
}

func form(pattern string) *regexp.Regexp { return regexp.MustCompile(`^(?:` + pattern + `)$`) }

// checkForms fails the case if a value is not in the form of its type.
func (t *trial) checkForms(rows []sdk.Row) {
	for _, row := range rows {
		for i, cell := range slices.Concat(row.Before, row.After) {
			column := row.Shape.Columns[i%len(row.Shape.Columns)]
			if cell.Kind != sdk.Value || column.Type == sdk.TypeBytes {
				continue
			}
			if f := valueForms[column.Type]; !utf8.Valid(cell.Data) || f != nil && !f.Match(cell.Data) || column.Type == sdk.TypeJSON && !json.Valid(cell.Data) {
				t.fail("a value is not in the form of its type", fmt.Sprintf("the form of %s in docs/abi.md", column.Type), fmt.Sprintf("%s=%.80q", column.Name, cell.Data))
			}
		}
	}
}
