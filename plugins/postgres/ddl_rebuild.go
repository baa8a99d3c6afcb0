package postgres

import (
	"slices"

	"github.com/caisson-dts/caisson/sdk"
)

// rebuild makes the table again and moves its rows, in one transaction, for what ALTER cannot change.
func (p *plan) rebuild(want, have *sdk.Object, what string) {
	children, wanted := listHint(have, hintChildren, 3), listHint(want, hintChildren, 3)
	repartition := want.Attrs["partition by"] != have.Attrs["partition by"]
	if repartition && slices.ContainsFunc(wanted, func(w []string) bool {
		return w[2] != "" || slices.ContainsFunc(children, func(c []string) bool { return c[0] == w[0] })
	}) {
		p.byHand(want, "its rows must be moved among partitions that exist already, or that have partitions themselves")
		return
	}
	if want.Attrs["inherits"] != "" || len(children) > 0 && have.Attrs["partition by"] == "" {
		p.byHand(want, what+" cannot change in a table that inherits, or is inherited from")
		return
	}
	publications := listHint(have, hintPublished, 2)
	if slices.ContainsFunc(publications, func(entry []string) bool { return entry[1] != "" }) {
		p.byHand(want, what+" cannot change while a publication filters its rows or columns")
		return
	}
	const aside = "caisson_rebuild"
	name, old, block := nameOf(want), aside+"."+quoteName(want.ID.Table), &plan{}
	if parent := want.Attrs["partition of"]; parent != "" {
		block.add(0, "ALTER TABLE "+parent+" DETACH PARTITION "+name)
	}
	for _, step := range p.Steps {
		if step.Phase == sdk.PhaseDrop { // partitions must lose these columns before they come back
			block.add(0, step.SQL)
		}
	}
	each := func(children [][]string, when bool, sql func(child, bound string) string) {
		for _, child := range children {
			if when {
				block.add(0, sql(child[0], child[1]))
			}
		}
	}
	leave := func(parent string) func(child, _ string) string {
		return func(child, _ string) string { return "ALTER TABLE " + parent + " DETACH PARTITION " + child }
	}
	each(children, !repartition, leave(name))
	block.add(0, "CREATE SCHEMA "+aside)
	block.add(0, "ALTER TABLE "+name+" SET SCHEMA "+aside)
	block.createDetached(want)
	each(wanted, repartition, func(child, bound string) string {
		return "CREATE TABLE " + child + " PARTITION OF " + name + " " + bound
	})
	var columns []string
	for _, c := range want.Parts {
		if c.Attrs["generated"] == "" {
			columns = append(columns, c.Name)
		}
		if c.Attrs["identity"] != "" {
			sequence := func(table string) string {
				return "pg_catalog.pg_get_serial_sequence(" + quoteText(table) + ", " + quoteText(c.Name) + ")"
			}
			block.add(0, "PERFORM pg_catalog.setval("+sequence(name)+", pg_catalog.nextval("+sequence(old)+"), false)")
		}
	}
	block.add(0, "SET LOCAL row_security = off")
	block.add(0, "INSERT INTO "+name+clause(" (", quoteNames(columns), ")")+" OVERRIDING SYSTEM VALUE SELECT "+quoteNames(columns)+" FROM "+old)
	each(children, !repartition, func(child, bound string) string {
		return "ALTER TABLE " + name + " ATTACH PARTITION " + child + " " + bound
	})
	// The partitions' own repairs then attach the new ones, and drop the old.
	each(wanted, repartition, leave(name))
	each(children, repartition, leave(old))
	block.attachNew(want)
	block.add(0, "DROP TABLE "+old)
	for _, entry := range publications {
		block.add(0, "ALTER PUBLICATION "+quoteName(entry[0])+" ADD TABLE "+name)
	}
	block.add(0, "DROP SCHEMA "+aside)
	p.risk(sdk.PhaseCreate, "DO "+dollarQuote("BEGIN "+joinSteps(block.Steps)+"; END"),
		"copies the rows into a new table, to change "+what+"; grants, indexes and whatever else this check does not cover go with the old one")
	p.Displaces = remakable
}
