package mysql

import (
	"testing"

	"github.com/caisson-dts/caisson/plugins/mysql/internal/binlog"
	"github.com/caisson-dts/caisson/sdk"
)

func TestOrderFollowsTheLog(t *testing.T) {
	var last string
	for _, at := range []binlog.Place{
		{File: "b.000009", Offset: 900}, {File: "b.999999", Offset: 1<<32 - 1}, {File: "b.999999", Offset: 1 << 32}, {File: "b.1000000", Offset: 4},
	} {
		order := orderOf(at, "one")
		if order <= last || pointOf(order, "one") != (logPoint{at.Number(), at.Offset}) || pointOf(order, "two") != (logPoint{}) {
			t.Errorf("%s has the order %s, after %s", at, order, last)
		}
		last = order
	}
}

func FuzzStatement(f *testing.F) {
	for _, sql := range []string{
		"CREATE TABLE t (a enum('x') PRIMARY KEY, b decimal(3) REFERENCES d.u (a)) CHARSET latin1", "DROP TABLE t, d.u", "RENAME TABLE t TO u",
		"ALTER TABLE t CHANGE a b int FIRST, ADD (c text), DROP PRIMARY KEY, RENAME TO d.u /*!1 , FORCE */", "DROP INDEX i ON t", "ALTER DATABASE CHARSET x",
	} {
		f.Add(sql)
	}
	f.Fuzz(func(t *testing.T, sql string) {
		c := &connector{session: &session{variables: map[string]string{}}}
		h, _ := c.newHistory(`{"tables":{"d":{"t":{"columns":[{"name":"a","type":"int"}],"key":["a"]}}},"charsets":{"d":"latin1"}}`, position{})
		st := &loggedStatement{session: c.session, schema: "d"}
		st.words = st.spell(sql)
		for _, change := range st.changes(h.knows) {
			if change.kind == ddlCreateDatabase { // it asks the server
				continue
			}
			if err := h.apply(st, change); err != nil {
				t.Fatal(err)
			}
			st.routeBody(change, sdk.Routes{})
		}
		for name, era := range h.tables {
			if shape := era.table(name).plan(nil).Shape; len(shape.Columns) != len(era.Columns) {
				t.Errorf("%s has the shape %v", name, shape)
			}
		}
	})
}
