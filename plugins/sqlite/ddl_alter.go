package sqlite

import (
	"maps"
	"slices"

	"github.com/caisson-dts/caisson/sdk"
)

func (r renderer) alterTable(want, have *sdk.Object) ([]sdk.Step, error) {
	if steps, ok := addColumns(want, have); ok {
		return steps, nil
	}
	t, err := r.table(sdk.TableName{Schema: have.ID.Schema, Name: have.ID.Table})
	if err != nil {
		return nil, err
	}
	return []sdk.Step{r.rebuild(want, have, t)}, nil
}

// addColumns is ok if appending columns is all that it takes.
func addColumns(want, have *sdk.Object) (steps []sdk.Step, ok bool) {
	n := len(have.Parts)
	if n > len(want.Parts) || !slices.EqualFunc(want.Parts[:n], have.Parts, func(a, b sdk.Part) bool { return a.Name == b.Name && maps.Equal(a.Attrs, b.Attrs) }) {
		return nil, false
	}
	attrs := maps.Clone(want.Attrs)
	for _, part := range want.Parts[n:] {
		definition := want.Hints[hintAdd+part.Name]
		if definition == "" {
			return nil, false
		}
		maps.DeleteFunc(attrs, func(attr, _ string) bool { return want.Hints[hintOwner+attr] == part.Name })
		steps = append(steps, sdk.Step{SQL: "ALTER TABLE " + quoteTable(want.ID.Table) + " ADD COLUMN " + definition, Phase: sdk.PhaseCreate})
	}
	return steps, maps.Equal(attrs, have.Attrs)
}
