package conformance_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/caisson-dts/caisson/conformance"
	"github.com/caisson-dts/caisson/conformance/internal/harness"
	"github.com/caisson-dts/caisson/conformance/internal/servers"
	"github.com/caisson-dts/caisson/lua"
	"github.com/caisson-dts/caisson/sdk"
)

func TestMain(m *testing.M) { os.Exit(servers.Main(m)) }

// certify wants every case to pass, but for exactly these skips.
func certify(t *testing.T, s conformance.Subject, skips ...string) {
	t.Helper()
	s.CacheDir = harness.CacheDir()
	report, err := conformance.Run(t.Context(), s)
	if err != nil {
		t.Fatal(err)
	}
	for _, r := range report.Results {
		want := conformance.Pass
		if slices.Contains(skips, r.Name) {
			want = conformance.Skip
		}
		if r.Status != want {
			t.Errorf("%s: %s, want %s: %s", r.Name, r.Status, want, r.Reason)
		}
	}
	t.Logf("%s: %d cases", report.Plugin.Name, len(report.Results))
}

// typed is a column of the table of types: its SQL type, a literal, and the form that it must arrive in.
type typed struct{ native, literal, want string }

// fixture has a keyed table, a keyless one with equal rows, an empty one and one of types.
func fixture(schema, labelAndData string, types []typed) conformance.Fixture {
	name := func(table string) sdk.TableName { return sdk.TableName{Schema: schema, Name: table} }
	var values, columns, literals, want, nulls []string
	var numbers [][]string
	for i := range 120 {
		id := strconv.Itoa(i*i*i - 1000)
		values, numbers = append(values, fmt.Sprintf("(%s, 'row %d')", id, i)), append(numbers, []string{id, fmt.Sprint("row ", i)})
	}
	for i, c := range types {
		columns, literals = append(columns, fmt.Sprintf("c%d %s", i, c.native)), append(literals, c.literal)
		want, nulls = append(want, c.want), append(nulls, conformance.Null)
	}
	return conformance.Fixture{
		Setup: []string{
			"CREATE TABLE " + schema + ".numbers (id bigint PRIMARY KEY, label text)",
			"INSERT INTO " + schema + ".numbers VALUES " + strings.Join(values, ", "),
			"CREATE TABLE " + schema + ".twins (a int, b text)",
			"INSERT INTO " + schema + ".twins VALUES (1, 'x'), (1, 'x'), (NULL, '')",
			"CREATE TABLE " + schema + ".hollow (id int PRIMARY KEY)",
			"CREATE TABLE " + schema + ".kinds (" + strings.Join(columns, ", ") + ")",
			"INSERT INTO " + schema + ".kinds VALUES (" + strings.Join(literals, ", ") + "), (NULL" + strings.Repeat(", NULL", len(types)-1) + ")",
			"CREATE TABLE " + schema + ".scratch (id bigint PRIMARY KEY, label " + labelAndData + ", amount decimal(10,2))",
		},
		Samples: []conformance.Sample{
			{Table: name("numbers"), Rows: numbers},
			{Table: name("twins"), Rows: [][]string{{"1", "x"}, {"1", "x"}, {conformance.Null, ""}}},
			{Table: name("hollow")},
			{Table: name("kinds"), Rows: [][]string{want, nulls}},
		},
		Scratch: name("scratch"), Clear: "DELETE FROM " + schema + ".scratch",
	}
}

func TestPostgres(t *testing.T) {
	t.Parallel()
	db := servers.Source(t, servers.Postgres).NewDatabase(t)
	f := fixture("public", "text DEFAULT 'unset', data bytea", []typed{
		{"boolean", "true", "1"},
		{"bigint", "-9223372036854775808", "-9223372036854775808"},
		{"real", "0.1", "0.1"},
		{"float8", "'-Infinity'", "-Infinity"},
		{"numeric(30,4)", "12345678901234567890.5", "12345678901234567890.5000"},
		{"bytea", `'\x00ff'`, "\x00\xff"},
		{"date", "'0044-03-15 BC'", "0044-03-15 BC"},
		{"time", "'01:02:03.400'", "01:02:03.4"},
		{"timestamp", "'2024-02-29 23:59:59'", "2024-02-29 23:59:59"},
		{"timestamptz", "'2024-01-01 01:00:00.50+02'", "2023-12-31 23:00:00.5"},
		{"jsonb", `'{"a":1}'`, `{"a": 1}`},
		{"uuid", "'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11'", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"},
		{"int[]", "'{1,NULL}'", "{1,NULL}"},
	})
	certify(t, conformance.Subject{Path: harness.Module(t, "postgres"), URL: db.URL(), Fixture: f})
}

func TestMySQL(t *testing.T) {
	t.Parallel()
	db := servers.Source(t, servers.MySQL).NewDatabase(t, "CHARACTER SET utf8mb4")
	f := fixture(db.Name, "mediumtext DEFAULT ('unset'), data mediumblob", []typed{
		{"bigint unsigned", "18446744073709551615", "18446744073709551615"},
		{"int(5) zerofill", "42", "42"},
		{"bit(10)", "b'1000000001'", "513"},
		{"year", "2024", "2024"},
		{"float", "16777216", "16777216"},
		{"double", "0.1", "0.1"},
		{"decimal(30,4)", "12345678901234567890.5", "12345678901234567890.5000"},
		{"varchar(5) CHARACTER SET latin1", "'é'", "é"},
		{"varbinary(5)", "x'00ff'", "\x00\xff"},
		{"set('a','b')", "'b,a'", "a,b"},
		{"date", "'2024-02-29'", "2024-02-29"},
		{"time(3)", "'-838:00:00.400'", "-838:00:00.4"},
		{"datetime(6)", "'2024-02-29 23:59:59'", "2024-02-29 23:59:59"},
		{"timestamp(2) NULL", "'2024-01-01 01:00:00.50+02:00'", "2023-12-31 23:00:00.5"},
		{"json", `'{"a":1}'`, `{"a": 1}`},
	})
	certify(t, conformance.Subject{Path: harness.Module(t, "mysql"), URL: db.URL(), Fixture: f})
}

func TestSQLite(t *testing.T) {
	t.Parallel()
	f := fixture("main", "text DEFAULT 'unset', data blob", []typed{
		{"integer", "-9223372036854775808", "-9223372036854775808"},
		{"real", "0.1", "0.1"},
		{"text", "'é'", "é"},
		{"blob", "x'00ff'", "\x00\xff"},
		{"integer", "'no number'", "no number"},
	})
	s := conformance.Subject{Path: harness.Module(t, "sqlite"), URL: "sqlite:" + filepath.Join(t.TempDir(), "kit.db"), Fixture: f}
	certify(t, s, "errors/wrong-password", "errors/no-secret", "read/one-snapshot")
}

func TestStructcheck(t *testing.T) {
	t.Parallel()
	certify(t, conformance.Subject{Path: harness.Module(t, "structcheck")}, "errors/wrong-password", "errors/no-secret")
}

func TestRowcheck(t *testing.T) {
	t.Parallel()
	certify(t, conformance.Subject{Path: harness.Module(t, "rowcheck")}, "errors/wrong-password", "errors/no-secret")
}

func TestLua(t *testing.T) {
	for _, script := range []string{"", `seen = (seen or 0) + 1; if row_type == "insert" then after.seen = seen; after.label = tb end`} {
		settings := map[string]json.RawMessage{"script": json.RawMessage(strconv.Quote(script))}
		certify(t, conformance.Subject{Native: lua.Plugin(), Settings: settings}, "errors/wrong-password", "errors/no-secret")
	}
}

func TestMask(t *testing.T) {
	t.Parallel()
	settings := map[string]json.RawMessage{"key": []byte(`"a key of enough length"`), "pseudonymize": []byte(`["*"]`)}
	certify(t, conformance.Subject{Path: harness.Module(t, "mask"), Settings: settings}, "errors/wrong-password")
}
