package rows_test

import (
	"image/png"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
	"github.com/caisson-dts/caisson/conformance/internal/rig"
	"github.com/caisson-dts/caisson/conformance/internal/servers"
)

func TestReportInABrowser(t *testing.T) {
	t.Parallel()
	const markup = `</code></pre><script>document.title=1</script><img src=x onerror=alert(1)>`
	p := rig.NewPGPair(t).Both(t, `CREATE TABLE a_few (id int PRIMARY KEY, "<b>" text); CREATE TABLE "<i>many" (id int PRIMARY KEY, n int); CREATE TABLE same (id int)`)
	p.From.Exec(t, `INSERT INTO a_few VALUES (1, '`+markup+`'); INSERT INTO "<i>many" SELECT g, g FROM generate_series(1, 9996) g; ALTER TABLE a_few ALTER "<b>" SET DEFAULT '<u>'`,
		"INSERT INTO a_few VALUES (2, 'a\u200bb\u202e'); CREATE VIEW v AS SELECT 1 AS one")
	p.To.Exec(t, `INSERT INTO a_few VALUES (1, NULL), (2, 'ab'); CREATE VIEW v AS SELECT 2 AS one; INSERT INTO "<i>many" SELECT g, -g FROM generate_series(1, 5000) g`)
	dir := harness.NewDir(t)
	dir.Run("check", "--from", p.From.URL(), "--to", p.To.URL(), "--ignore-kind", "rbac").Want(3, "report.html")

	picture := filepath.Join(dir.Path, "page.png")
	dom := servers.Browse(t, filepath.Join(dir.Path, "logs/check/report.html"), "--dump-dom", "--screenshot="+picture, "--window-size=1200,900")
	if tag := regexp.MustCompile(`<(script|img|u|link|iframe)\b|<(b|i)>(many|</code>)`).FindString(dom); tag != "" {
		t.Errorf("data became the element %s", tag)
	}
	rig.WantEqual(t, "the findings on the page", 10000, strings.Count(dom, "<th rowspan"))
	rest := dom
	for _, next := range []string{
		"<h1>Not consistent", "public.&lt;i&gt;many</a>", "public.a_few</a>", "Tables with no finding: 1",
		"<mark>&lt;/code&gt;&lt;/pre&gt;&lt;script&gt;", "<i>NULL</i>", `a<mark>\u200bb\u202e</mark>`, "<b>public.v</b>", "view.public.v",
		"Repair SQL", "SET DEFAULT '&lt;u&gt;'", `<bdi data-escape="\u202e">`,
	} {
		var found bool
		if _, rest, found = strings.Cut(rest, next); !found {
			t.Fatalf("the page lacks %s, or has it too early", next)
		}
	}
	file, err := os.Open(picture)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	shot, err := png.Decode(file)
	if err != nil {
		t.Fatal(err)
	}
	if red, green, _, _ := shot.At(1000, 30).RGBA(); red < 3*green {
		t.Errorf("the page does not start with a red verdict, but with %v", shot.At(1000, 30))
	}
}
