package authoring_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
)

func TestNewRefusesBadInput(t *testing.T) {
	p := newProject(t, "transform", "log")
	for _, c := range [][3]string{
		{"filter", "a", "use one of source, sink, transform, checker"},
		{"sink", "Big", "cannot name a plugin"},
		{"sink", "../up", "cannot name a plugin"},
		{"sink", "", "cannot name a plugin"},
		{"sink", "mask", "the bundled plugin mask"},
		{"sink", "pg", "the bundled plugin postgres"},
		{"sink", "third_party", "is not empty"},
		{"sink", "plain", "cannot use plain as a folder"},
	} {
		p.Write("plain", "").Run("plugin", "new", c[0], c[1]).Want(2, c[2])
	}
	p.Run("plugin").Want(2, "caisson plugin --help")
	p.mkdir("empty")
	p.Run("plugin", "new", "sink", "empty").Want(0)
}

func TestBuild(t *testing.T) {
	p := newProject(t, "transform", "log") // also the name of a standard package
	p.mkdir("dep")
	p.Write("dep/go.mod", "module example.org/dep\n").Write("dep/dep.go", "package dep\n").Write("use.go", "package main\n\nimport _ \"example.org/dep\"\n")
	p.goTool("mod", "edit", "-replace", "example.org/dep=./dep")
	p.goTool("mod", "tidy")
	if p.Run("plugin", "build", "../log").Want(0); !p.Has("log.wasm") {
		t.Error("there is no log.wasm")
	}

	p.mkdir("tool")
	p.Write("tool/main.go", "package main\n\nfunc main() {}\n")
	for folder, want := range map[string]string{
		"absent": "no such file", "third_party": "it has no Go files", "dep": "its package is dep", "tool": "it does not import",
	} {
		p.Run("plugin", "build", folder).Want(2, want)
	}

	r := p.Write("use.go", "package main\n\nvar _ = missing\n").Run("plugin", "build")
	if r.Code != 1 || !strings.Contains(r.Stderr, "\n./use.go:3:9: undefined: missing\ncaisson: go build failed") {
		t.Errorf("want the compiler's own words, got %s", r)
	}
	p.Env = append(p.Env, "PATH="+t.TempDir())
	p.Run("plugin", "build").Want(1, "needs Go, which is not on the PATH")
}

func TestListAndInspect(t *testing.T) {
	dir := harness.NewDir(t)
	for flag, mode := range map[string]string{"--in-process=false": "wasm", "--in-process": "in-process"} {
		r := dir.Run("plugin", "list", flag).Want(0)
		if !regexp.MustCompile(`(?ms)^lua +\S+ +built-in .*^postgres +\S+ +` + mode + ` `).MatchString(r.Stdout) {
			t.Errorf("with %s, got %s", flag, r)
		}
	}
	dir.Run("plugin", "inspect", "postgres").Want(0, "SHA-256", "read_changes", "network: the host and port in its URL (by default 5432)")
	dir.Run("plugin", "inspect", "mask").Want(0, "secret", "asks for  nothing")
	dir.Run("plugin", "inspect", "absent").Want(2, "neither a file nor a bundled plugin")
	dir.Write("text.wasm", "hello").Run("plugin", "inspect", "text.wasm").Want(1, "text.wasm", "not a WASM module")
}
