package authoring_test

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
	"github.com/caisson-dts/caisson/conformance/internal/rig"
)

// One folder serves all, so that the module is the same each time, and is compiled once.
func TestManualsPlugin(t *testing.T) {
	dir := offline(t)
	dir.Shell(harness.Example(t, "README.md", "sh", 4)+"rm -r shout").Want(0, " passed")
	dir.Shell(harness.Example(t, "docs/plugins.md", "sh", 0)).Want(0, " passed", `-> "ADA"`)
	dir.Path = filepath.Join(dir.Path, "shout")
	p := project{dir, t}
	p.demoFile("copy.db").Want("SELECT * FROM customers WHERE id < 3", `1 "ADA" "ADA@EXAMPLE.COM"`+"\n"+`2 "BJÖRN" "BJORN@EXAMPLE.ORG"`)
	p.Run("plugin", "inspect", "shout.wasm", "--json").Want(0, `"name": "shout"`, fmt.Sprintf(`"sha256": "%x"`, sha256.Sum256([]byte(p.Read("shout.wasm")))))

	debugging := harness.Example(t, "docs/plugins.md", "go", 0)
	_, printed, _ := strings.Cut(debugging, "// ")
	p.Write("example_test.go", "package main\nimport (\"fmt\"; \"github.com/caisson-dts/caisson/sdk/sdktest\")\nfunc Example() {\n"+debugging+"_ = err\n\n// Output: "+printed+"}\n")
	if !p.Shell(harness.Example(t, "docs/plugins.md", "sh", 1)).Want(0).Has("conformance.xml") {
		t.Error("there is no JUnit report")
	}

	shop := rig.SQLiteFile{T: t, Path: filepath.Join(p.Path, "shop.db")}
	shop.Exec("CREATE TABLE users (id INTEGER PRIMARY KEY, name TEXT, email TEXT, note TEXT, phone TEXT); INSERT INTO users VALUES (1, 'Ada', 'a@example.org', 'n', '555')")
	p.Env = append(p.Env, "MASK_KEY=a key of enough length")
	try := func(sections string, shown ...string) {
		t.Helper()
		task := shop.To(rig.SQLiteFile{Path: "copy.db"}, `router.db_map = "main:shop"`).CopyRows()
		p.Write("try.toml", task+sections).Run("try", "--in-process", "try.toml").Want(0, shown...)
	}
	try(harness.Example(t, "docs/plugins.md", "toml", 0), `"Ada" -> "ADA"`)
	masking := harness.Example(t, "docs/transforms.md", "toml", 1)
	try(masking, "* id", "* email", "* note", `"555" -> NULL`)
	p.Write("clean.lua", `after.name = after.name .. "m"`).Write("mine.wasm", p.Read("shout.wasm"))
	try(harness.Example(t, "docs/transforms.md", "toml", 0)+harness.Edit(t, masking, "[processor]\nplugins = [\"mask\"]", ""), `"Ada" -> "ADAM"`, `"555" -> NULL`)
}
