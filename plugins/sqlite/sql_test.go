package sqlite

import (
	"testing"

	"github.com/caisson-dts/caisson/sdk"
)

func TestRoute(t *testing.T) {
	for sql, want := range map[string]string{
		"AS SELECT a, a.a FROM a JOIN (b, a) ORDER BY b, a":      `AS SELECT a, "z".a FROM "z" JOIN (b, "z") ORDER BY b, a`,
		"AS SELECT b IS DISTINCT FROM a, 1 AS a FROM b":          "AS SELECT b IS DISTINCT FROM a, 1 AS a FROM b",
		"AS SELECT main.a.x FROM main.a WHERE x IN a":            `AS SELECT main."z".x FROM main."z" WHERE x IN "z"`,
		"AS SELECT a.x FROM b a":                                 "AS SELECT a.x FROM b a",
		"AS WITH a (x) AS (SELECT 1) SELECT * FROM a":            "",
		"AS SELECT a.x FROM b AS a WHERE x IN (SELECT 1 FROM a)": "",
	} {
		ts := tokenize(sql)
		found := findMentions(kindView, ts)
		if got, _ := found.route(ts, map[string]string{"a": "z"}); got.String() != want {
			t.Errorf("%s became %s", sql, got)
		}
	}
}

func FuzzDefinition(f *testing.F) {
	f.Add("(a INT DEFAULT -1e+3 CHECK (a <> x'00') REFERENCES \"p\"\"\" ON DELETE SET NULL, /* c */ PRIMARY KEY ([a])) STRICT -- end")
	f.Add("ON t BEGIN UPDATE OR FAIL main.t SET a = 'it''s'; END")
	f.Fuzz(func(t *testing.T, sql string) {
		ts := tokenize(sql)
		if once, again := (names{}).canonical(ts), (names{}).canonical(tokenize(ts.String())); once != again {
			t.Errorf("on one line, %q reads as %q", once, again)
		}
		found := findMentions(kindTrigger, ts)
		found.route(ts, map[string]string{"t": "u"})
		describeTable(&sdk.Object{Attrs: sdk.Attrs{}, Hints: sdk.Attrs{}}, &table{columns: []*column{{}}}, ts)
	})
}
