// Package scaffold makes the folder of a new plugin. Each kind's files are a package below this one,
// which is built, tested and linted like any other.
package scaffold

import (
	"bytes"
	"embed"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

//go:embed common */*.go */*.md */*.toml */*.lua */*.tsv
var templates embed.FS

// Kinds are the kinds of plugin that can be made.
var Kinds = []string{"source", "sink", "transform", "checker"}

const (
	// placeholder stands for the plugin's name in the templates.
	placeholder = "plugin-name"
	sdkDir      = "third_party/caisson"
)

// commonFiles says where the files that every kind has go. Under these names, some would act on this
// repository, or not be embedded.
var commonFiles = map[string]string{
	"README.md":    "README.md",
	"go.mod.txt":   "go.mod",
	"gitignore":    ".gitignore",
	"workflow.yml": ".github/workflows/test.yml",
	"sdk.mod.txt":  sdkDir + "/go.mod",
	"sdk.md":       sdkDir + "/README.md",
}

var validName = regexp.MustCompile(`^[a-z][a-z0-9_-]{0,63}$`)

// Write makes the plugin in the folder name, which is absent or empty.
func Write(kind, name string) error {
	if !slices.Contains(Kinds, kind) {
		return sdk.Errorf(sdk.CodeConfig, "%.80q is not a kind of plugin; use one of %s", kind, strings.Join(Kinds, ", "))
	}
	if !validName.MatchString(name) {
		return sdk.Errorf(sdk.CodeConfig, "%.80q cannot name a plugin; use up to 64 lower-case letters, digits, _ and -, starting with a letter", name)
	}
	switch held, err := os.ReadDir(name); {
	case len(held) > 0:
		return sdk.Errorf(sdk.CodeConfig, "the folder %s is not empty; choose another name, or move it away", name)
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return sdk.Errorf(sdk.CodeConfig, "cannot use %s as a folder: %v; choose another name, or move it away", name, err)
	}
	files, err := render(kind, name)
	if err != nil {
		return err
	}
	for file, text := range files {
		file = filepath.Join(name, filepath.FromSlash(file))
		if err := os.MkdirAll(filepath.Dir(file), 0o777); err != nil {
			return err
		}
		if err := os.WriteFile(file, text, 0o666); err != nil {
			return err
		}
	}
	return nil
}

// render returns the plugin's files by their paths.
func render(kind, name string) (map[string][]byte, error) {
	files := map[string][]byte{}
	// The common README goes on from the kind's own.
	add := func(file string, text []byte) {
		files[file] = append(files[file], bytes.ReplaceAll(text, []byte(placeholder), []byte(name))...)
	}
	return files, errors.Join(
		eachFile(templates, kind, func(file string, text []byte) { add(path.Base(file), text) }),
		eachFile(templates, "common", func(file string, text []byte) { add(commonFiles[path.Base(file)], text) }),
		eachFile(sdk.Source, ".", func(file string, text []byte) {
			if file != "source.go" && !strings.HasSuffix(file, "_test.go") {
				files[path.Join(sdkDir, "sdk", file)] = text
			}
		}),
	)
}

func eachFile(files fs.FS, root string, visit func(file string, text []byte)) error {
	return fs.WalkDir(files, root, func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := fs.ReadFile(files, file)
		visit(file, text)
		return err
	})
}
