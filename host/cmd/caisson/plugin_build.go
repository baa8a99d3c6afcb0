package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/caisson-dts/caisson/sdk"
)

const guestPackage = "github.com/caisson-dts/caisson/sdk/guest"

func (a *app) pluginBuildCommand() *cobra.Command {
	var output string
	command := &cobra.Command{
		Use:   "build [FOLDER]",
		Short: "Compile the Go plugin in a folder NAME to NAME.wasm there",
		Long: `Compile the Go plugin in FOLDER, by default the current one, to a .wasm file there that is named
after the folder. It runs "go build -buildmode=c-shared" for wasip1, which honours GOFLAGS.`,
		Example: "  caisson plugin build\n  caisson plugin build shout --output dist/shout.wasm",
		Args:    cobra.MaximumNArgs(1),
		RunE: a.runs(func(ctx context.Context, args []string) error {
			folder := "."
			if len(args) > 0 {
				folder = args[0]
			}
			module, err := buildPlugin(ctx, folder, output)
			if err == nil {
				_, err = fmt.Fprintln(a.host.Stdout, "wrote", module)
			}
			return err
		}),
	}
	command.Flags().StringVarP(&output, "output", "o", "", "write this `FILE` instead")
	return command
}

func buildPlugin(ctx context.Context, folder, output string) (module string, err error) {
	dir, err := filepath.Abs(folder)
	if err != nil {
		return "", err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return "", sdk.Errorf(sdk.CodeConfig, "%v; give the folder of a plugin", err)
	}
	if !slices.ContainsFunc(entries, func(e os.DirEntry) bool { return filepath.Ext(e.Name()) == ".go" }) {
		return "", notAPlugin(dir, "it has no Go files")
	}
	if _, err := exec.LookPath("go"); err != nil {
		return "", sdk.Errorf(sdk.CodeUnsupported, "building a plugin needs Go, which is not on the PATH; install it from https://go.dev/dl")
	}
	if err := checkPackage(ctx, dir); err != nil {
		return "", err
	}
	module = cmp.Or(output, filepath.Join(folder, filepath.Base(dir)+".wasm"))
	target, err := filepath.Abs(module)
	if err != nil {
		return "", err
	}
	if info, err := os.Stat(target); err == nil && info.IsDir() {
		return "", sdk.Errorf(sdk.CodeConfig, "%s is a folder; give --output the name of a file", module)
	}
	// Without its symbols a module is smaller, and a panic still has its stack.
	build := goForWASM(ctx, dir, "build", "-buildmode=c-shared", "-buildvcs=false", "-ldflags=-s", "-o", target, ".")
	build.Stdout, build.Stderr = os.Stderr, os.Stderr
	if err := build.Run(); err != nil {
		return "", cmp.Or(context.Cause(ctx), fmt.Errorf("go build failed in %s (%w); its messages are above", dir, err))
	}
	return module, nil
}

// checkPackage refuses what would compile and be no plugin. What Go cannot load is left to the
// compiler, which explains it best.
func checkPackage(ctx context.Context, dir string) error {
	var listed struct {
		Name string
		Deps []string
	}
	text, err := goForWASM(ctx, dir, "list", "-buildvcs=false", "-json=Name,Deps", ".").Output()
	switch {
	case err != nil || json.Unmarshal(text, &listed) != nil:
		return nil
	case listed.Name != "main":
		return notAPlugin(dir, "its package is "+listed.Name+", not main")
	case !slices.Contains(listed.Deps, guestPackage):
		return notAPlugin(dir, "it does not import "+guestPackage)
	}
	return nil
}

func notAPlugin(dir, why string) error {
	return sdk.Errorf(sdk.CodeConfig, "%s is not a plugin: %s; give the folder of one, or make one with caisson plugin new", dir, why)
}

func goForWASM(ctx context.Context, dir string, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, "go", args...)
	command.Dir = dir
	command.Env = append(command.Environ(), "GOOS=wasip1", "GOARCH=wasm", "CGO_ENABLED=0")
	return command
}
