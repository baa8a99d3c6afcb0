package filter

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/caisson-dts/caisson/sdk"
)

func text(s string) Setting { return Setting{Key: "key", Line: 3, Values: []string{s}} }

func TestTables(t *testing.T) {
	// Names are "schema/table", separated by "|".
	for _, c := range []struct{ do, ignore, taken, left string }{
		{"", "", "", "a/t"},
		{" a . t , b.u,", "", "a/t|b/u", "a/u|A/t|a/tt"},
		{"a*.t?", "", "a/t|abc/t1|a/té", "ba/t|a/t12"},
		{"*.*", "a.t,b.*", "a/u", "a/t|b/u|mysql/user|pg_catalog/x"},
		{"`a.b`.\"*,:#;\"", "", "a.b/*,:#;", "a.b/t"},
		{`r#a|b#.r#t\d{1,2}#`, "", "a/t1|b/t12", "ab/t1|a/t123"},
		{"a+.t$*", "", "a+/t$1", "aa/t"},
	} {
		f, err := New(Config{DoTables: text(c.do), IgnoreTables: text(c.ignore)})
		if err != nil {
			t.Fatal(err)
		}
		for want, names := range map[bool]string{true: c.taken, false: c.left} {
			for name := range strings.SplitSeq(names, "|") {
				if schema, table, ok := strings.Cut(name, "/"); ok && f.Table(schema, table) != want {
					t.Errorf("do %q, ignore %q: %s should be %v", c.do, c.ignore, name, want)
				}
			}
		}
	}
}

func TestSchemasWordsAndEntries(t *testing.T) {
	f, err := New(Config{
		DoDBs: text("a*,sys"), DoTables: text("b.t"), IgnoreDBs: text("a1"), IgnoreTables: text("a2.*,a3.t"),
		DoEvents: text("Insert, *"), IgnoreCols: text(`json:[{"db":"b","tb":"t","ignore_cols":["c"]}]`),
		WhereConditions: text(`[{"db":"b","tb":"t","condition":"id > 9"}]`),
	})
	if err != nil {
		t.Fatal(err)
	}
	for schema, want := range map[string]bool{"a": true, "a1": false, "a2": false, "a3": true, "b": true, "c": false, "sys": false} {
		if f.Schema(schema) != want {
			t.Errorf("schema %s should be %v", schema, want)
		}
	}
	if !f.Event("insert") || f.Event("delete") || !f.Structure("index") || len(f.Ineffective()) != 2 ||
		f.Where("b", "t") != "id > 9" || !slices.Equal(f.IgnoredColumns("b", "t"), []string{"c"}) {
		t.Errorf("got %+v", f)
	}
}

func TestRouter(t *testing.T) {
	r, err := NewRouter(RouterConfig{DBMap: text("a:b"), TableMap: text("a.t:`c:d`.u"), ColMap: text(`[{"db":"a","tb":"t","col_map":{"x":"y"}}]`)})
	if err != nil {
		t.Fatal(err)
	}
	for from, want := range map[sdk.TableName]sdk.TableName{
		{Schema: "a", Name: "t"}: {Schema: "c:d", Name: "u"}, {Schema: "a", Name: "v"}: {Schema: "b", Name: "v"}, {Schema: "z", Name: "t"}: {Schema: "z", Name: "t"},
	} {
		if schema, table := r.Table(from.Schema, from.Name); (sdk.TableName{Schema: schema, Name: table}) != want || !slices.Contains(r.SourceTables(schema, table), from) {
			t.Errorf("%v goes to %s.%s, want %v and back", from, schema, table, want)
		}
	}
	if r.Column("a", "t", "x") != "y" || r.Column("a", "v", "x") != "x" {
		t.Error("col_map must apply to its table alone")
	}
}

func TestFaults(t *testing.T) {
	tables := func(s string) error { _, err := New(Config{DoTables: text(s)}); return err }
	columns := func(s string) error { _, err := New(Config{IgnoreCols: text(s)}); return err }
	routes := func(s string) error { _, err := NewRouter(RouterConfig{DBMap: text(s)}); return err }
	for want, err := range map[string]error{
		"form schema.table": tables("a"), "is missing": tables("a."), "closing `": tables("`a.t"), "closing #": tables("a.r#t"),
		"parsing regexp": tables("a.r#a)|(b#"), "stray quote": tables("'a'.t"), "its own line": tables("a.t # note"), "1 to 64": tables("``.t"),
		"unknown field": columns(`[{"db":"a","tb":"t","cols":[]}]`), "needs \"db\"": columns(`[{}]`), "text follows": columns(`[] x`),
		"is given twice": columns(`[{"db":"a","tb":"t","ignore_cols":["secret"],"ignore_cols":["c"]}]`),
		"is a pattern":   routes("a*:b"), "both b and c": routes("a:b,a:c"),
	} {
		if e, ok := errors.AsType[*Error](err); !ok || e.Line != 3 || !strings.Contains(e.Message, want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzGrammar(f *testing.F) {
	f.Add("a*.`t`,r#x#.\"u\"")
	f.Add("a.t:b.u")
	f.Add(`json:[{"db":"a","tb":"t","col_map":{"x":"y"}}]`)
	f.Fuzz(func(t *testing.T, s string) {
		_, a := New(Config{DoTables: text(s)})
		_, b := NewRouter(RouterConfig{TableMap: text(s)})
		_, c := NewRouter(RouterConfig{ColMap: text(s)})
		for _, err := range []error{a, b, c} {
			if _, ok := errors.AsType[*Error](err); err != nil && !ok {
				t.Fatal(err)
			}
		}
	})
}
