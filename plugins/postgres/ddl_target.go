package postgres

import (
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

const (
	// These two are set when rendering, from what the target holds then.
	hintFilled       = "filled"        // a materialized view of that name has rows
	hintIdentityName = "identity name" // the OID of an identity's sequence of that name

	// hintIdentity names the column whose identity sequence an object is about. The server chooses
	// that sequence's name, so SQL has identitySequence in its place until it is resolved.
	hintIdentity     = "identity"
	identitySequence = "SEQUENCE /* of the identity */"
)

// noteTarget tells objects that are to be created what stands in their place.
func (c *connector) noteTarget(pairs []sdk.Pair) error {
	wanted := map[sdk.ObjectID]*sdk.Object{}
	for _, pair := range pairs {
		if o := pair.Want; o != nil && slices.Contains([]string{kindMaterialized, kindSequence}, o.ID.Kind) {
			wanted[o.ID] = o
		}
	}
	if len(wanted) == 0 {
		return nil
	}
	rows, err := c.ask(`SELECT c.relkind = 'm', n.nspname, c.relname, c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
		WHERE c.relkind = 'm' AND c.relispopulated
			OR c.relkind = 'S' AND EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'i')`)
	if err != nil {
		return err
	}
	for _, r := range rows {
		kind, hint := kindSequence, hintIdentityName
		if r.bool(0) {
			kind, hint = kindMaterialized, hintFilled
		}
		if o := wanted[sdk.ObjectID{Kind: kind, Schema: r[1], Table: r[2]}]; o != nil {
			if o.Hints == nil {
				o.Hints = sdk.Attrs{}
			}
			o.Hints[hint] = r[3]
		}
	}
	return nil
}

// resolveIdentity makes the steps look the sequence up as they run.
func resolveIdentity(o *sdk.Object, steps []sdk.Step) {
	for i, step := range steps {
		if before, after, ok := strings.Cut(step.SQL, identitySequence); ok && o.Hints[hintIdentity] != "" {
			sequence := "pg_catalog.pg_get_serial_sequence(" + quoteText(nameOf(o)) + ", " + quoteText(o.Hints[hintIdentity]) + ")"
			steps[i].SQL = "DO " + dollarQuote("BEGIN EXECUTE "+quoteText(before+"SEQUENCE ")+" || "+sequence+" || "+quoteText(after)+"; END")
		}
	}
}
