package mysql

import (
	"cmp"
	"maps"

	"github.com/caisson-dts/caisson/sdk"
)

func renderDatabase(pair sdk.Pair) sdk.Rendered {
	options := func(attrs, old sdk.Attrs) string {
		text := " DEFAULT CHARACTER SET " + charsetOf(attrs["collation"]) + " COLLATE " + attrs["collation"]
		return text + cmp.Or(when(attrs, "encrypted", " ENCRYPTION 'Y'"), when(old, "encrypted", " ENCRYPTION 'N'")) +
			cmp.Or(when(attrs, "comment", " COMMENT "+quoteText(attrs["comment"])), when(old, "comment", " COMMENT ''"))
	}
	out := show(pair, func(o *sdk.Object) string { return "CREATE DATABASE " + quoteName(o.ID.Schema) + options(o.Attrs, nil) })
	want, have := pair.Want, pair.Have
	switch {
	case have == nil:
		out.Steps = []sdk.Step{{SQL: "CREATE DATABASE IF NOT EXISTS " + quoteName(want.ID.Schema) + options(want.Attrs, nil), Phase: sdk.PhaseCreate}}
	case want == nil:
		out.Steps = []sdk.Step{{SQL: "DROP DATABASE " + quoteName(have.ID.Schema), Phase: sdk.PhaseDrop, Hazard: "drops the database and all that is in it"}}
	case !maps.Equal(want.Attrs, have.Attrs):
		out.Steps = []sdk.Step{{SQL: "ALTER DATABASE " + quoteName(have.ID.Schema) + options(want.Attrs, have.Attrs), Phase: sdk.PhaseCreate}}
	}
	return out
}
