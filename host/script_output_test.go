package host_test

import (
	"os"
	"strings"
	"testing"

	"github.com/caisson-dts/caisson/host"
	"github.com/caisson-dts/caisson/lua"
)

func TestAScriptCannotStartALine(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{
		"script.lua": `
			local text = "FORGED - \nFORGED\r\27[2J" .. string.rep("x", 2000000)
			print(text)
			after[text], tb = text, "t\nFORGED"`,
		"task.toml": `
			extractor = { extract_type = "snapshot", db_type = "fake", url = "fake://localhost/source" }
			sinker = { sink_type = "dummy" }
			filter = { do_dbs = "s" }
			processor = { lua_code_file = "script.lua" }`,
	} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	var out strings.Builder
	h := host.Host{Stdout: &out, Plugins: []host.Plugin{{Native: fakePlugin("fake", new(lie))}, {Native: lua.Plugin()}}}
	if err := h.TryFile(t.Context(), "task.toml", 1); err != nil {
		t.Fatal(err)
	}
	checkLines(t, "stdout", out.String())
	for _, want := range []string{`: FORGED - \nFORGED\r\x1b[2J`, `+ FORGED - \n`, `insert into s.t\nFORGED`} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("want %q in %.600q", want, &out)
		}
	}
}
