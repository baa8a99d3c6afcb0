package postgres

import (
	"testing"

	"github.com/caisson-dts/caisson/sdk"
)

func TestCanonicalSpellings(t *testing.T) {
	for printed, want := range map[string]string{
		`((("v")::"text" = ANY ((ARRAY['a'::character varying, 'b,'::character varying])::"text"[])))`: `(((v)::text = ANY (ARRAY[('a'::character varying)::text, ('b,'::character varying)::text])))`,
		`((("a" >= 1) AND ("a" <= 2)) AND ("b" OR "c"))`:                                               `((a >= 1) AND (a <= 2) AND (b OR c))`,
		`(("a" AND "b") OR "c")`:                     `((a AND b) OR c)`,
		`(NOT ("a" AND "b"))`:                        `(NOT (a AND b))`,
		"CASE\n    WHEN \"order\" THEN 'x\ny'\nEND;": `CASE WHEN "order" THEN E'x\ny' END`,
		`"nextval"('"s"."A b"'::"regclass")`:         `nextval('s."A b"'::regclass)`,
		`'"s"  "t"'::"text"`:                         `'"s"  "t"'::text`,
	} {
		if got := canonical(tokenize(printed)).String(); got != want {
			t.Errorf("%s\n got %s\nwant %s", printed, got, want)
		}
	}
}

func TestSyntaxIsComparedAsCalls(t *testing.T) {
	seen := map[string]bool{}
	for _, spellings := range [][2]string{
		{`btrim((v)::text, 'x'::text)`, `TRIM(BOTH 'x'::text FROM v)`},
		{`btrim('x'::text, (v)::text)`, `TRIM(BOTH v FROM 'x'::text)`},
		{`ltrim((v)::text, 'x'::text)`, `TRIM(LEADING 'x'::text FROM v)`},
		{`lower(btrim(s))`, `lower(TRIM(BOTH FROM s))`},
		{`"position"(s, 'a'::text)`, `POSITION(('a'::text) IN (s))`},
		{`(timezone('UTC'::text, timezone(z, at)))::date`, `(((at AT TIME ZONE z) AT TIME ZONE 'UTC'::text))::date`},
	} {
		older, newer := asCalls(tokenize(spellings[0])).String(), asCalls(tokenize(spellings[1])).String()
		if older != newer || seen[older] {
			t.Errorf("%q give %s and %s", spellings, older, newer)
		}
		seen[older] = true
	}
}

func TestRoutingTellsTablesFromColumns(t *testing.T) {
	name := func(schema, table string) sdk.TableName { return sdk.TableName{Schema: schema, Name: table} }
	r := router{
		relations: map[sdk.TableName]sdk.TableName{name("s", "s"): name("d", "s"), name("s", "t"): name("d", "u")},
		others:    map[sdk.TableName]sdk.TableName{name("s", "t"): name("d", "t")},
	}
	for printed, want := range map[string]string{
		`SELECT s.t FROM s.s`:                          `SELECT s.t FROM d.s`,
		`SELECT t.id, 's.t' FROM s.t WHERE s.t(t.id)`:  `SELECT u.id, 's.t' FROM d.u WHERE d.t(u.id)`,
		`SELECT t.id FROM s.t, other.u`:                `SELECT t.id FROM d.u t, other.u`,
		`SELECT x.id FROM (s.t x JOIN s.s ON (s.t))`:   `SELECT x.id FROM (d.u x JOIN d.s ON (s.t))`,
		`SELECT (s.a IS DISTINCT FROM s.t) FROM s.s`:   `SELECT (s.a IS DISTINCT FROM s.t) FROM d.s`,
		`FOREIGN KEY (s) REFERENCES s.t(id)`:           `FOREIGN KEY (s) REFERENCES d.u(id)`,
		`nextval('s.t'::regclass) + length('s.t')`:     `nextval('d.u'::regclass) + length('s.t')`,
		`SELECT EXTRACT(year FROM s.t) AS y FROM s.s;`: `SELECT EXTRACT(year FROM s.t) AS y FROM d.s`,
	} {
		if got := r.definition(printed); got != want {
			t.Errorf("%s\n got %s\nwant %s", printed, got, want)
		}
	}
}

func FuzzSQLText(f *testing.F) {
	f.Add(`SELECT s.t, E'\'', $a$ $$ $a$, "x""y" /* a /* b */ */ FROM s.t -- end`)
	f.Add(`((a AND b) AND (ARRAY[1, 2])::text[])`)
	r := router{relations: map[sdk.TableName]sdk.TableName{{Schema: "s", Name: "t"}: {Schema: "d", Name: "u"}}}
	f.Fuzz(func(t *testing.T, sql string) {
		if got := tokenize(sql).String(); got != sql {
			t.Fatalf("the tokens of %q join to %q", sql, got)
		}
		withoutQualifiers(asCalls(r.tokens(sql)))
		if quoted := tokenize(dollarQuote(sql) + " " + quoteText(sql) + " " + quoteName(sql)); len(quoted) != 3 || quoted.name(2) != sql {
			t.Fatalf("%q breaks out of its quotes: %q", sql, quoted)
		}
	})
}
