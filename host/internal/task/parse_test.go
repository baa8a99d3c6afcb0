package task

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
)

const (
	password = "p@:/#;%x"
	// Each has nine lines, and ends in [filter].
	baseINI  = "[extractor]\nextract_type=snapshot\ndb_type=pg\nurl=postgres://u:" + password + "@h:5/d\n[sinker]\ndb_type=mysql\nurl=mysql://u@t\n[filter]\ndo_dbs=a\n"
	baseTOML = "[extractor]\nextract_type='snapshot'\nurl='postgres://u@h:5/d'\npassword='${PW}'\n[sinker]\nurl='mysql://u@t'\n\n[filter]\ndo_dbs=['a']\n"
)

func env(name string) (string, bool) { return password, name == "PW" }

func TestBothSyntaxesAsPeopleSaveThem(t *testing.T) {
	utf16 := "\xff\xfe" + strings.Join(strings.Split(baseINI, ""), "\x00") + "\x00"
	for name, text := range map[string]string{
		"a.ini": baseINI, "a.toml": baseTOML, "ini": baseINI, "toml": baseTOML, "b.INI": utf16,
		"b.toml": "\ufeff" + strings.ReplaceAll(baseTOML, "\n", "\r\n"),
		"c.ini":  baseINI + "; note\n[ Sinker ]\nreplace=false\n REPLACE : true \n[filter]\ndo_events=\n",
	} {
		got, err := Parse(name, []byte(text), env)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		s := got.Source
		if got.Job != RowCopy || s.Password.Reveal() != password || s.Display != "postgres://u@h:5/d" || got.Target.Plugin != "mysql" ||
			!got.Write.Replace || !got.Filter.Table("a", "t") || len(got.Warnings) > 0 || got.Limits.Row != 64<<20 {
			t.Errorf("%s: got %+v", name, got)
		}
		if strings.Contains(fmt.Sprintf("%v %+v %#v", got, got, got), password) {
			t.Errorf("%s: the password is printed", name)
		}
	}
}

func TestFaults(t *testing.T) {
	for _, c := range [][3]string{
		{"ini", "no separator", "f.ini:10: expected key=value"},
		{"ini", "[sinker]\nreplace=true # why", "f.ini:11: [sinker] replace: must be true or false; a comment"},
		{"ini", "[sinker]\nbatch_size=0", "f.ini:11: [sinker] batch_size: must be a whole number from 1"},
		{"ini", "[sinker]\nurl=mysql://u:" + password, "f.ini:11: [sinker] url:"},
		{"ini", "[sinker]\nurl=postgres://u:" + password + "@h", "f.ini:6: [sinker] db_type: is mysql"},
		{"ini", "[sinker]\nssl_mode=" + password, "f.ini:11: [sinker] ssl_mode: must be one of"},
		{"ini", "[checker]\nenable=true", "f.ini:11: [checker] enable: this legacy key"},
		{"ini", "[data_marker]\nmarker=a.b", "f.ini:10: [data_marker] topo_name: is missing"},
		{"ini", "[data_marker]\ntopo_name=t\nsrc_node=a\ndst_node=b\ndo_nodes=a,b\nmarker=m.m", "f.ini:14: [data_marker] do_nodes: has dst_node"},
		{"ini", "[metacenter]\ntype=dbengine", "f.ini:11: [metacenter] type: Caisson has no"},
		{"ini", "[sinker]\nreverse=True", "f.ini:11: [sinker] reverse: applies only"},
		{"ini", "[metrics]\nlabels=a b", "f.ini:11: [metrics] labels:"},
		{"ini", "do_events=update", "f.ini:10: [filter] do_events:"},
		{"ini", "do_dbs=", "f.ini:8: [filter]: selects nothing"},
		{"ini", "do_tbs=a", "f.ini:10: [filter] do_tbs:"},
		{"toml", "do_tb=['a.t']", "f.toml:10: [filter] do_tb: unknown key; did you mean do_tbs?"},
		{"toml", "[routr]", "f.toml:10: [routr]: unknown section; the nearest known one is [router]"},
		{"toml", "do_tbs =\u00a0['a.t']", "f.toml:10: [filter] do_tbs: not valid TOML: the line has a no-break"},
		{"toml", "[runtime]\nlog_dir=\".\\new\"", "f.toml:11: [runtime] log_dir: has a control character"},
		{"toml", "do_tbs=[1]", "f.toml:10: [filter] do_tbs: element 1"},
		{"toml", "do_events=['insrt']", "f.toml:10: [filter] do_events: unknown word"},
		{"toml", "do_tbs='${NOPE}'", "f.toml:10: [filter] do_tbs: the environment variable NOPE"},
		{"toml", "do_tbs=" + password, "f.toml:10: [filter] do_tbs: not valid TOML"},
		{"toml", "do_tbs=\"" + password + "\n", "f.toml:10: [filter] do_tbs: not valid TOML: the closing quote"},
		{"toml", "x=" + strings.Repeat("[", 100000), "f.toml:10: keys or values are nested"},
		{"toml", "[plugins.mask]\npath='m.wasm'\nsha256=''", "f.toml:12: [plugins.mask] sha256:"},
	} {
		text := map[string]string{"ini": baseINI, "toml": baseTOML}[c[0]] + c[1]
		if _, err := Parse("f."+c[0], []byte(text), env); err == nil || !strings.HasPrefix(err.Error(), c[2]) || strings.Contains(err.Error(), "%x") {
			t.Errorf("%.50s\n got %v\nwant %s", c[1], err, c[2])
		}
	}
}

func TestUnknownKeyWarnsInINI(t *testing.T) {
	got, err := Parse("f.ini", []byte(baseINI+"do_tb=a.t"), nil)
	if want := "[f.ini:10: [filter] do_tb: unknown key; did you mean do_tbs?]"; err != nil || fmt.Sprint(got.Warnings) != want {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestASlipInAGuardingKeyStopsINI(t *testing.T) {
	for slip, want := range map[string]string{
		"[sinker]\nrepalce=false":    "f.ini:11: [sinker] repalce: unknown key; did you mean replace?",
		"ignore_tb=a.t":              "did you mean ignore_tbs?",
		"[router]\nignore_tbs=a.t":   "it belongs under [filter]",
		"ignore_tb=a.t\nignore_tbs=": "",
	} {
		if _, err := Parse("f.ini", []byte(baseINI+slip), nil); (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v, want %q", slip, err, want)
		}
	}
}

func TestTOMLTables(t *testing.T) {
	got, err := Parse("f.toml", []byte(baseTOML+`where_conditions = [{db="a", tb="t", condition="s = '$${x}'"}]
[router]
tb_map = {"a.t" = "b.u"}`), env)
	if err != nil {
		t.Fatal(err)
	}
	if schema, table := got.Router.Table("a", "t"); schema != "b" || table != "u" || got.Filter.Where("a", "t") != "s = '${x}'" {
		t.Errorf("got %s.%s where %s", schema, table, got.Filter.Where("a", "t"))
	}
}

func TestManualListsEveryKeyWithItsDefault(t *testing.T) {
	type entry struct{ heading, def string }
	listed, row := map[string]entry{}, regexp.MustCompile("^\\| `(\\[\\w+\\] [\\w*]+)` \\| `?([^`|]*)`? ?\\|")
	for _, name := range []string{"task-file.md", "ape-dts.md"} {
		page, err := os.ReadFile("../../../docs/" + name)
		if err != nil {
			t.Fatal(err)
		}
		heading := name
		for line := range strings.Lines(string(page)) {
			if title, is := strings.CutPrefix(line, "## "); is && name == "ape-dts.md" {
				heading = strings.TrimSpace(title)
			} else if m := row.FindStringSubmatch(line); m != nil {
				if _, twice := listed[m[1]]; twice {
					t.Errorf("the manual lists %s twice", m[1])
				}
				listed[m[1]] = entry{heading, strings.TrimSpace(m[2])}
			}
		}
	}
	headings := map[status]string{
		used: "task-file.md", tuning: "task-file.md", ignored: "Keys with no effect", idle: "Keys with no effect",
		refused: "Refused keys", retired: "Legacy keys", removed: "Legacy keys",
	}
	for _, k := range keys {
		if listed[k.id()] != (entry{headings[k.status], k.def}) {
			t.Errorf("the manual needs %s under %q, with the default %q", k.id(), headings[k.status], k.def)
		}
		delete(listed, k.id())
	}
	if len(listed) > 0 {
		t.Errorf("the manual has unknown keys: %v", listed)
	}
}

func fuzzParse(f *testing.F, name, seed string) {
	f.Add(seed)
	f.Fuzz(func(t *testing.T, text string) {
		_, err := Parse(name, []byte(text), env)
		if _, ok := errors.AsType[*Error](err); err != nil && !ok {
			t.Fatal(err)
		}
	})
}

func FuzzINI(f *testing.F)  { fuzzParse(f, "f.ini", baseINI) }
func FuzzTOML(f *testing.F) { fuzzParse(f, "f.toml", baseTOML) }
