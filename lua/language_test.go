package lua_test

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/caisson-dts/caisson/sdk"
)

var oneRow = insert(shapeOf("t", "id:int"), "7")

func printed(t *testing.T, script string) (string, error) {
	t.Helper()
	s := mustLoad(t, script)
	_, err := s.run(t.Context(), t, oneRow)
	var out strings.Builder
	for _, line := range s.log {
		_, text, _ := strings.Cut(line, ": ")
		out.WriteString(text + "\n")
	}
	return out.String(), err
}

// The witness is the reference interpreter, which wrote lua54.txt.
func TestAgreesWithLua54(t *testing.T) {
	script, err := os.ReadFile("testdata/lua54.lua")
	if err != nil {
		t.Fatal(err)
	}
	want, err := os.ReadFile("testdata/lua54.txt")
	if err != nil {
		t.Fatal(err)
	}
	got, err := printed(t, string(script))
	if diff := cmp.Diff(strings.Split(string(want), "\n"), strings.Split(got, "\n")); diff != "" || err != nil {
		t.Errorf("%v (-Lua 5.4 +ours)\n%s", err, diff)
	}
}

func TestExpressions(t *testing.T) {
	for _, c := range [][2]string{
		{`NULL == nil, nil == NULL, NULL ~= nil, NULL == false, not NULL, NULL or 1, NULL and 1, rawequal(NULL, nil)`, "true true false false true 1 NULL false"},
		{`NULL and 1 or 2, 1 and NULL, (NULL and 1) == nil, nil and 1, tonumber(NULL), type(NULL)`, "2 NULL true nil NULL userdata"},
		{`9223372036854775807 + 1, 18446744073709551615 - 18446744073709551614, 0xFFFFFFFFFFFFFFFF > -1`, "9223372036854775808 1 true"},
		{`("%d %x"):format(18446744073709551615, 18446744073709551615), tonumber("18446744073709551615") % 10`, "18446744073709551615 ffffffffffffffff 5"},
		{`1e15, 2^63, 1e21, 99999999999999.5`, "1000000000000000.0 9223372036854775808.0 1000000000000000000000.0 99999999999999.5"},
		{`math.idiv(7, 2), math.idiv(-7, 2), math.idiv(7.0, 2), math.idiv(9007199254740993, 1)`, "3 -4 3.0 9007199254740993"},
		{`bit.band(12, 10), bit.bor(1, 2, 4), bit.bxor(5, 1), bit.bnot(0), bit.lshift(1, 63), bit.rshift(-1, 60), bit.lshift(1, 64)`, "8 7 4 -1 -9223372036854775808 15 0"},
		{`bit.bor(0x8000000000000000, 1), bit.unsigned(-1), bit.signed(0xFFFFFFFFFFFFFFFF)`, "9223372036854775809 18446744073709551615 -1"},
		{`math.random(5, 5), math.random(9007199254740993, 9007199254740993), math.random() < 1`, "5 9007199254740993 true"},
		{`hex.encode("a\255"), hex.decode("00Ff"), #hex.decode("00ff"), bytes.from("a") == hex.decode("61"), bytes.text(hex.decode("61"))`, "61ff 0x00ff 2 true a"},
		{`hash.sha256("abc"), hash.sha256(NULL)`, "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad NULL"},
		{`hash.hmac_sha256("Jefe", "what do ya want for nothing?")`, "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843"},
		{`utf8.sub("häß€", 2, -2), utf8.upper("é"), utf8.lower("É")`, "äß É é"},
		{
			`json.encode(json.decode('{"z": [], "a": {}, "n": [null, 12.50, 1e400, -0, 18446744073709551616, 9007199254740993, 0.1, 2.0], "s": "<\\u00e9\\n"}'))`,
			`{"z":[],"a":{},"n":[null,12.50,1e400,-0,18446744073709551616,9007199254740993,0.1,2.0],"s":"<é\n"}`,
		},
		{`json.decode("12.50") * 2, json.decode("12.50") == 12.5, json.decode("9007199254740993") + 1, json.encode(after), json.encode(json.array())`, `25.0 true 9007199254740994 {"id":7} []`},
		{`io, require, dofile, load, loadstring, loadfile, setfenv, getfenv, debug, package, os.exit, os.getenv, os.execute, os.remove`, "nil" + strings.Repeat(" nil", 13)},

		{`18446744073709551615 + 1`, "error: is outside the integers"},
		{`math.mininteger - 1`, "error: is outside the integers"},
		{`-9223372036854775809`, "error: is outside the integers"},
		{`4294967296 * 4294967296`, "error: is outside the integers"},
		{`tonumber("18446744073709551616")`, "error: is outside the integers"},
		{`9007199254740993 / 1`, "error: a float cannot hold 9007199254740993"},
		{`9007199254740992 + 1.0`, "error: a float cannot hold"},
		{`1700000000000001 * 1e3`, "error: a float cannot hold"},
		{`math.sqrt(9007199254740993)`, "error: a float cannot hold"},
		{`("%.0f"):format(9007199254740993)`, "error: a float cannot hold"},
		{`"12345678901234567.89" + 0`, "error: more digits than a float holds"},
		{`NULL + 1`, "error: arithmetic on a value that is NULL"},
		{`"a" .. NULL`, "error: concatenate a value that is NULL"},
		{`NULL < 1`, "error: compare NULL with number"},
		{`NULL.x`, "error: index a value that is NULL"},
		{`assert(NULL)`, "error: assertion failed"},
		{`os.date("%Y", NULL)`, "error: got NULL"},
		{`tostring(bytes.from("a"))`, "error: cannot make a string of binary"},
		{`hex.decode("abc")`, "error: pairs of hex digits"},
		{`json.decode("{} x")`, "error: not valid JSON"},
		{`json.decode('"\\ud800"')`, "error: surrogate"},
		{`json.decode('{"a":1,"a":2}')`, "error: a key twice"},
		{`json.encode({1, a = 2})`, "error: only strings as keys"},
		{`json.encode({[2] = 1})`, "error: only strings as keys"},
		{`json.encode("\255")`, "error: not UTF-8"},
		{`json.encode(_G)`, "error: json.encode"},
		{`("x"):rep(math.maxinteger)`, "error: longer than the limit"},
		{`(function() local s = "x" while true do s = s .. s end end)()`, "error: longer than the limit"},
		{`(function() local function f() return 1 + f() end return f() end)()`, "error: stack overflow"},
		{`table.unpack({}, 1, 1e9)`, "error: too many results"},
	} {
		got, err := printed(t, "print("+c[0]+")")
		if part, ok := strings.CutPrefix(c[1], "error: "); ok {
			if err == nil || !strings.Contains(err.Error(), part) || !strings.HasPrefix(err.Error(), "s.lua:1:") {
				t.Errorf("%s: got %q, %v; want %s", c[0], got, err, c[1])
			}
		} else if got = strings.Join(strings.Fields(got), " "); err != nil || got != c[1] {
			t.Errorf("%s\n got %s, %v\nwant %s", c[0], got, err, c[1])
		}
	}
}

func TestRefusedAtLoad(t *testing.T) {
	for source, want := range map[string]string{
		`x = 7 // 2`:                             "math.idiv(a, b)",
		`x = 1 & 2`:                              "bit.band",
		`x = 1 | 2`:                              "bit.bor",
		`x = ~1`:                                 "bit.bnot",
		`x = 1 << 2`:                             "bit.lshift",
		`x = 1 >> 2`:                             "bit.rshift",
		`x = 1 != 2`:                             "~=",
		`local x <const> = 1`:                    "plain local",
		`_ENV = {}`:                              "_G",
		`x = "\d"`:                               "invalid escape",
		`x = "\256"`:                             "no byte",
		`x = "a`:                                 "unfinished string",
		`x = [[a`:                                "unfinished long string",
		`x = “a”`:                                "straight quotes",
		`x = 3x`:                                 "is not a number",
		`x = 18446744073709551616`:               "outside the integers",
		`x = = 1`:                                "syntax error near '='",
		`if x then`:                              "ends too soon",
		`break`:                                  "no loop to break",
		"x = 1" + strings.Repeat(" + 1", 100000): "nested more than",
	} {
		_, err := load("\ufeff#!/usr/bin/lua\r\n--[[ // \r\n]] y = '//' -- &\r\n" + source)
		if err == nil || sdk.AsError(err).Code != sdk.CodeConfig || !strings.HasPrefix(err.Error(), "s.lua:4: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v, want line 4 and %q", source, err, want)
		}
	}
}

func TestCancelEndsAnEndlessScript(t *testing.T) {
	for _, script := range []string{
		`while true do pcall(function() while true do end end) end`,
		`while true do xpcall(error, function() end) end`,
		`string.find(("a"):rep(5000), ".-.-.-.-.-b")`,
		`table.move({}, 1, 1e15, 2)`,
	} {
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Millisecond)
		_, err := mustLoad(t, script).run(ctx, t, oneRow)
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) || !strings.Contains(err.Error(), "s.lua") {
			t.Errorf("%s: got %v", script, err)
		}
	}
}
