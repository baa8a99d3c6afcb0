package conformance_test

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/caisson-dts/caisson/conformance"
	"github.com/caisson-dts/caisson/conformance/internal/harness"
	"github.com/caisson-dts/caisson/conformance/internal/servers"
	"github.com/caisson-dts/caisson/lua"
)

func TestMain(m *testing.M) { os.Exit(servers.Main(m)) }

// certify wants every case to pass, but for those whose names end in one of the skips.
func certify(t *testing.T, plugin, config string, skips ...string) {
	t.Helper()
	for _, name := range harness.Certify(t, plugin, config) {
		if !slices.ContainsFunc(skips, func(end string) bool { return strings.HasSuffix(name, end) }) {
			t.Errorf("%s was skipped", name)
		}
	}
}

// passWhole wants every case to pass, through the kit's Go entry.
func passWhole(t *testing.T, s conformance.Subject) {
	t.Helper()
	if n := conformance.Test(t, s).Count(conformance.Skip); n > 0 {
		t.Errorf("%d cases were skipped", n)
	}
}

func setting(name, value string) map[string]json.RawMessage {
	return map[string]json.RawMessage{name: json.RawMessage(value)}
}

// typed is a column of the table of types: its SQL type, a literal, and the form that it must arrive in.
type typed struct{ native, literal, want string }

// sampled configures a table that plain SQL has filled, so that a connector's reader is not its
// own witness. Its writer is then judged by that reader.
func sampled(url, schema string, types []typed) string {
	var columns, literals, want []string
	for i, c := range types {
		columns, literals, want = append(columns, fmt.Sprintf("c%d %s", i, c.native)), append(literals, c.literal), append(want, c.want)
	}
	row, _ := json.Marshal(want) // which is TOML too
	return fmt.Sprintf("url = %q\nsetup = [%q, %q]\nsamples = [{schema = %q, table = 'kinds', rows = [%s, [%s]]}]", url,
		"CREATE TABLE "+schema+".kinds ("+strings.Join(columns, ", ")+")",
		"INSERT INTO "+schema+".kinds VALUES ("+strings.Join(literals, ", ")+"), (NULL"+strings.Repeat(", NULL", len(types)-1)+")",
		schema, row, strings.Repeat("false, ", len(types)))
}

func TestPostgres(t *testing.T) {
	t.Parallel()
	db := servers.Source(t, servers.Postgres).NewDatabase(t)
	config := sampled(db.URL(), "public", []typed{
		{"boolean", "true", "1"},
		{"bigint", "-9223372036854775808", "-9223372036854775808"},
		{"real", "0.1", "0.1"},
		{"float8", "'-Infinity'", "-Infinity"},
		{"numeric(30,4)", "12345678901234567890.5", "12345678901234567890.5000"},
		{"bytea", `'\x00c3a9'`, "\x00é"},
		{"date", "'0044-03-15 BC'", "0044-03-15 BC"},
		{"time", "'01:02:03.400'", "01:02:03.4"},
		{"timestamp", "'2024-02-29 23:59:59'", "2024-02-29 23:59:59"},
		{"timestamptz", "'2024-01-01 01:00:00.50+02'", "2023-12-31 23:00:00.5"},
		{"jsonb", `'{"a":1}'`, `{"a": 1}`},
		{"uuid", "'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11'", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"},
		{"int[]", "'{1,NULL}'", "{1,NULL}"},
	})
	certify(t, "postgres", config, "changes/key/none")
	left := "SELECT relname::text FROM pg_class WHERE relname LIKE 'caisson%' UNION SELECT pubname FROM pg_publication UNION SELECT slot_name FROM pg_replication_slots WHERE database = current_database()"
	if names := db.Column(t, left); len(names) > 0 {
		t.Errorf("the kit left %q behind", names)
	}
}

func TestMySQL(t *testing.T) {
	t.Parallel()
	db := servers.Source(t, servers.MySQL).NewDatabase(t, "CHARACTER SET utf8mb4")
	config := sampled(db.URL(), db.Name, []typed{
		{"bigint unsigned", "18446744073709551615", "18446744073709551615"},
		{"int(5) zerofill", "42", "42"},
		{"bit(10)", "b'1000000001'", "513"},
		{"year", "2024", "2024"},
		{"float", "16777216", "16777216"},
		{"double", "0.1", "0.1"},
		{"decimal(30,4)", "12345678901234567890.5", "12345678901234567890.5000"},
		{"varchar(5) CHARACTER SET latin1", "'é'", "é"},
		{"varbinary(5)", "x'00c3a9'", "\x00é"},
		{"set('a','b')", "'b,a'", "a,b"},
		{"date", "'2024-02-29'", "2024-02-29"},
		{"time(3)", "'-838:00:00.400'", "-838:00:00.4"},
		{"datetime(6)", "'2024-02-29 23:59:59'", "2024-02-29 23:59:59"},
		{"timestamp(2) NULL", "'2024-01-01 01:00:00.50+02:00'", "2023-12-31 23:00:00.5"},
		{"json", `'{"a":1}'`, `{"a": 1}`},
	})
	certify(t, "mysql", config)
	if names := db.Column(t, "SHOW TABLES"); len(names) != 1 {
		t.Errorf("the kit left %q behind", names)
	}
}

func TestSQLite(t *testing.T) {
	t.Parallel()
	config := sampled("", "main", []typed{
		{"integer", "-9223372036854775808", "-9223372036854775808"},
		{"real", "0.1", "0.1"},
		{"text", "'é'", "é"},
		{"blob", "x'00c3a9'", "\x00é"},
		{"integer", "'no number'", "no number"},
	})
	certify(t, "sqlite", config, "side-by-side", "by-key", "one-snapshot", "shared-ranges", "two-writers", "/bool", "/decimal", "/date", "/time", "/timestamp", "/instant", "/json", "/uuid")
}

func TestStructcheck(t *testing.T) {
	t.Parallel()
	certify(t, "structcheck", "")
}

func TestRowcheck(t *testing.T) {
	t.Parallel()
	certify(t, "rowcheck", "")
}

func TestLua(t *testing.T) {
	for _, script := range []string{"", `seen = (seen or 0) + 1; if row_type == "insert" then after.seen = seen; after.label = tb end`} {
		passWhole(t, conformance.Subject{Native: lua.Plugin(), Settings: setting("script", strconv.Quote(script))})
	}
}

func TestMask(t *testing.T) {
	t.Parallel()
	certify(t, "mask", `settings = {key = "a key of enough length", pseudonymize = ["words", "short", "int*", "uint64"], redact = ["label"]}`)
}
