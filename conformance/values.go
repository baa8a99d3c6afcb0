package conformance

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

// specimen is a column, and values for it.
type specimen struct {
	column sdk.Column
	// sure are values that every engine with such a column holds. The first is an ordinary one.
	sure []string
	// odd are those that some cannot hold, and beyond those that are too much for the column.
	odd, beyond []string
}

func everyByte() string {
	all := make([]byte, 256)
	for i := range all {
		all[i] = byte(i)
	}
	return string(all)
}

var stamps = []string{"2024-02-29 12:30:45", "1970-01-01 00:00:00", "1969-12-31 23:59:59.999999", "2038-01-19 03:14:08.000001", "2021-03-28 02:30:00.5", "1000-01-01 00:00:00", "9999-12-31 23:59:59.999999", "9999-12-31 23:59:59.999998"}

var specimens = []specimen{
	{column: sdk.Column{Name: "flag", Type: sdk.TypeBool}, sure: []string{"1", "0"}},
	{
		column: sdk.Column{Name: "int64", Type: sdk.TypeInt, Size: 64}, beyond: []string{"9223372036854775808"},
		sure: []string{"42", "0", "-1", "9007199254740993", "-9007199254740993", "9223372036854775807", "9223372036854775806", "-9223372036854775808"},
	},
	{column: sdk.Column{Name: "int32", Type: sdk.TypeInt, Size: 32}, sure: []string{"42", "2147483647", "-2147483648"}, beyond: []string{"2147483648"}},
	{column: sdk.Column{Name: "int16", Type: sdk.TypeInt, Size: 16}, sure: []string{"42", "32767", "-32768"}, beyond: []string{"-32769"}},
	{column: sdk.Column{Name: "uint64", Type: sdk.TypeInt, Size: 64, Unsigned: true}, sure: []string{"42", "0"}, odd: []string{"18446744073709551615"}, beyond: []string{"-1"}},
	{
		column: sdk.Column{Name: "float64", Type: sdk.TypeFloat, Size: 64}, odd: []string{"NaN", "Infinity", "-Infinity", "5e-324"},
		sure: []string{"1.5", "0", "0.1", "0.30000000000000004", "0.3", "1.7976931348623157e+308", "-2.2250738585072014e-308", "9007199254740992"},
	},
	{column: sdk.Column{Name: "float32", Type: sdk.TypeFloat, Size: 32}, sure: []string{"1.5", "0.1", "16777216", "1.0000001", "-3.4028233e+38", "1.1754944e-38"}},
	{
		column: sdk.Column{Name: "money", Type: sdk.TypeDecimal, Size: 10, Scale: 2}, odd: []string{"NaN"}, beyond: []string{"1.005", "100000000.00"},
		sure: []string{"12.25", "0.00", "12.50", "-0.01", "99999999.99"},
	},
	{
		column: sdk.Column{Name: "digits38", Type: sdk.TypeDecimal, Size: 38, Scale: 18},
		sure:   []string{"1.250000000000000001", "1.250000000000000002", "99999999999999999999.999999999999999999", "-0.000000000000000001"},
	},
	{
		column: text("words", 0), odd: []string{"a\x00b"},
		sure: []string{
			"plain", "Plain", "plain ", "", "  spaces  ", "tab\t line\n return\r", "two\r\nlines\r\n", `back\slash\`, `'); -- "q" ` + "`b` $1 ? %s", "é 漢字 😀 \u2028", "e\u0301", "\ufeffmark",
			"\x01\x1a\x7f", "NULL", `\N`, "\n\\.\n", "007", "1e3", `{"a": 1}`, strings.Repeat("long ", 14_000),
		},
	},
	{column: text("short", 5), sure: []string{"abc", "😀😀😀😀😀"}, beyond: []string{"abcdef", "abcde   "}},
	{
		column: sdk.Column{Name: "blob", Type: sdk.TypeBytes},
		sure:   []string{"bytes", "", "\x00", "\x00\x00", "a\x00", "\xff", "\xfe", `\x41`, "0x41", "\r\n", "\n\\.\n", everyByte(), strings.Repeat("\xff", 70_000)},
	},
	{
		column: sdk.Column{Name: "day", Type: sdk.TypeDate}, odd: []string{"0000-00-00", "0044-03-15 BC", "10000-01-01", "infinity"},
		sure: []string{"2024-02-29", "1970-01-01", "1969-12-31", "1582-10-10", "1000-01-01", "9999-12-31"},
	},
	{
		column: sdk.Column{Name: "clock", Type: sdk.TypeTime, Scale: 6}, odd: []string{"24:00:00", "838:59:59", "-00:00:00.5"},
		sure: []string{"12:30:45", "00:00:00", "00:00:00.000001", "01:02:03.4", "23:59:59.999999"},
	},
	{column: sdk.Column{Name: "stamp", Type: sdk.TypeTimestamp, Scale: 6}, sure: stamps, odd: []string{"0000-00-00 00:00:00", "-infinity"}},
	{column: sdk.Column{Name: "seconds", Type: sdk.TypeTimestamp}, sure: stamps[:2], beyond: []string{"2024-02-29 23:59:59.5"}},
	{column: sdk.Column{Name: "moment", Type: sdk.TypeInstant, Scale: 6}, sure: stamps, odd: []string{"infinity"}},
	{
		column: sdk.Column{Name: "document", Type: sdk.TypeJSON}, odd: []string{`"a\u0000b"`, `[123456789012345678901234567890]`},
		sure: []string{`{"a": 1}`, `null`, `""`, `[]`, `{}`, `true`, `9007199254740993`, `9007199254740992`, `{"é \"q\"": [1.5, null, "😀\\\n", {"": {}}]}`},
	},
	{
		column: sdk.Column{Name: "guid", Type: sdk.TypeUUID},
		sure:   []string{"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "00000000-0000-0000-0000-000000000000", "ffffffff-ffff-ffff-ffff-ffffffffffff"},
	},
}

// types are those that the kit can try. What an "other" holds, only its engine knows.
var types = []sdk.Type{
	sdk.TypeBool, sdk.TypeInt, sdk.TypeFloat, sdk.TypeDecimal, sdk.TypeText, sdk.TypeBytes,
	sdk.TypeDate, sdk.TypeTime, sdk.TypeTimestamp, sdk.TypeInstant, sdk.TypeJSON, sdk.TypeUUID,
}

func sure(s specimen) []string   { return s.sure }
func odd(s specimen) []string    { return s.odd }
func beyond(s specimen) []string { return s.beyond }

// spread returns a table with the specimens of some types, and for each value a row that has only it.
func spread(values func(specimen) []string, of ...sdk.Type) (d design, rows []cells) {
	chosen := slices.DeleteFunc(slices.Clone(specimens), func(s specimen) bool { return !slices.Contains(of, s.column.Type) || len(values(s)) == 0 })
	d = keyed()
	for i, s := range chosen {
		d.columns = append(d.columns, s.column)
		for _, value := range values(s) {
			row := slices.Repeat(cells{Null}, len(chosen)+1)
			row[0], row[i+1] = strconv.Itoa(len(rows)+1), value
			rows = append(rows, row)
		}
	}
	return d, rows
}

func (t *trial) declaredTypes() []sdk.Type {
	return slices.DeleteFunc(slices.Clone(types), func(typ sdk.Type) bool { return !t.declares(typ) })
}

func typeCases(group, claim string, run func(*trial, design, []cells)) (cases []testCase) {
	for _, typ := range types {
		cases = append(cases, testCase{group + "/type/" + string(typ), fmt.Sprintf("the type %s, at its extremes, %s", typ, claim), func(t *trial) {
			d, rows := spread(sure, typ)
			run(t, d, rows)
		}})
	}
	return cases
}

// withUpdates inserts rows, and then moves the values of each to the row before it.
func withUpdates(rows []cells) script {
	var updates []change
	for i, row := range rows {
		updates = append(updates, update(row, append(cells{row[0]}, rows[(i+1)%len(rows)][1:]...)))
	}
	return script{inserts(rows...), updates}
}

// noise returns text that does not compress, and is the same on every run.
func noise(size int) string {
	random, text := rand.New(rand.NewPCG(1, uint64(size))), make([]byte, size)
	for i := range text {
		text[i] = 'a' + byte(random.IntN(26))
	}
	return string(text)
}

var nullAndEmpty = []cells{{"1", Null, Null}, {"2", "", ""}, {"3", "NULL", "null"}, {"4", `\N`, Null}, {"5", Null, ""}}

func largeRows() []cells {
	return []cells{{"1", "small", "a"}, {"2", "large", noise(2 << 20)}, {"3", "small", "b"}}
}
