package command_test

import (
	"encoding/binary"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
	"github.com/caisson-dts/caisson/conformance/internal/rig"
	"github.com/caisson-dts/caisson/conformance/internal/servers"
)

func TestPlanShowsRoutesAndWritesNothing(t *testing.T) {
	t.Parallel()
	p := rig.NewPGPair(t, "CREATE TABLE a (id int PRIMARY KEY, x int, secret int); CREATE TABLE b (n int); INSERT INTO a VALUES (1, 2, 3); ANALYZE a")
	p.To.Exec(t, "CREATE TABLE z (id int PRIMARY KEY, y int)")
	task := p.Task.With(`router.tb_map = "public.a:public.z"`, `router.col_map = [{db = "public", tb = "a", col_map = {x = "y"}}]`, `filter.ignore_cols = [{db = "public", tb = "a", ignore_cols = ["secret"]}]`)
	dir := harness.NewDir(t).Write("task.toml", task.Job("snapshot_and_cdc", "write"))
	r := dir.Run("plan", "task.toml").Want(1, "connections to "+p.To.Server.Address(), "the target has no table public.b")
	if !regexp.MustCompile(`public\.a +public\.z +\d+ +id +x becomes y; without secret`).MatchString(r.Stdout) || strings.Contains(r.Stdout, p.From.Server.Password) {
		t.Errorf("got %s", r)
	}
	const made = "SELECT (SELECT count(*) FROM pg_namespace WHERE nspname ~ '^ape') + (SELECT count(*) FROM pg_publication) + (SELECT count(*) FROM pg_replication_slots WHERE database = current_database())"
	rig.WantEqual(t, "what was made", "0 0 0 false", fmt.Sprint(p.From.Value(t, made)+" "+p.To.Value(t, made)+" "+p.To.Value(t, "SELECT count(*) FROM z")+" ", dir.Has("logs")))

	for _, extract := range []string{"struct", "snapshot"} {
		dir.Task(harness.Task{fmt.Sprintf("extractor.url = %q", p.From.URL()), `filter.do_dbs = "public"`}.Job(extract, "dummy")).Want(0, "discarded")
	}
}

func TestInitWritesFilesThatLoad(t *testing.T) {
	t.Parallel()
	dir := harness.NewDir(t)
	rig.SQLiteFile{T: t, Path: dir.Path + "/a.db"}.Exec("CREATE TABLE t (id INTEGER PRIMARY KEY); INSERT INTO t VALUES (1)")
	for _, job := range []string{"structure", "copy", "check"} {
		dir.Run("init", job+".toml", "--job", job, "--from", "sqlite:a.db", "--to", "sqlite:b.db").Want(0)
		dir.Run("run", "--in-process", job+".toml").Want(0)
	}
	rig.SQLiteFile{T: t, Path: dir.Path + "/b.db"}.Want("SELECT * FROM t", "1")
	dir.Write("task.toml", "mine").Run("init").Want(2, "task.toml exists")
	rig.WantEqual(t, "the file", "mine", dir.Read("task.toml"))
	dir.Run("__complete", "init", "--job", "").Want(0, "follow")
}

func fromWindows(text string) string {
	raw, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\ufeff"+strings.ReplaceAll(text, "\n", "\r\n"))))
	return string(raw)
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	const password = `p@:/#;%x é"'\ =${a}`
	p, user := rig.NewPGPair(t).Both(t, "CREATE TABLE t (id int PRIMARY KEY, s text)"), servers.UniqueName()
	p.From.Exec(t, "INSERT INTO t VALUES (1, 'a'); CREATE ROLE "+user+" SUPERUSER LOGIN PASSWORD $$"+password+"$$")
	t.Cleanup(func() { p.From.Exec(t, "DROP ROLE "+user) })
	dir := rig.QuickDir(t).Write("my script.lua", fromWindows("-- ü\nafter.s = after.s .. [[é\n]]\n"))
	dir.Env = []string{"PASSWORD=" + password}
	source := "postgres://" + p.From.Server.Address() + "/" + p.From.Name
	for name, text := range map[string]string{
		"a.INI": fromWindows(fmt.Sprintf("[ Extractor ] \nDB_Type = PG\nextract_type=Snapshot \n url = %s\nusername=%s\npassword = %s \n\n[SINKER]\ndb_type=pg\nurl=%s\nreplace=True\n[filter]\ndo_dbs= public ,\n[processor]\nlua_code_file=my script.lua",
			source, user, password, p.To.URL())),
		"b.toml": "\ufeff" + fmt.Sprintf("[Extractor]\r\nextract_type = 'SNAPSHOT'\r\nurl = ' %s '\r\nusername = %q\r\npassword = '${PASSWORD}'\r\n[sinker]\r\nurl = %q\r\nreplace = 'True'\r\n[filter]\r\ndo_dbs = 'public'\r\n[processor]\r\nlua_code_file = 'my script.lua'\r\n",
			source, user, p.To.URL()),
	} {
		p.To.Exec(t, "TRUNCATE t")
		if r := dir.Write(name, text).Run("run", name).Want(0); strings.Contains(r.Stdout, "WARN") {
			t.Errorf("%s: %s", name, r)
		}
		rig.WantEqual(t, name, "aé\n", p.To.Value(t, "SELECT s FROM t"))
	}
	dir.Write("c.toml", "[sinker]\nreplace = True\n").Run("run", "c.toml").Want(2, "c.toml:2", "true")
	dir.Write("d.ini", "[sinker]\npassword=caf\xe9\n").Run("run", "d.ini").Want(2, "line 2 is not UTF-8")
}
