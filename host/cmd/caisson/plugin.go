package main

import (
	"context"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/caisson-dts/caisson/host"
	"github.com/caisson-dts/caisson/host/internal/scaffold"
	"github.com/caisson-dts/caisson/host/internal/task"
	"github.com/caisson-dts/caisson/lua"
	"github.com/caisson-dts/caisson/sdk"
)

func (a *app) pluginCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "plugin",
		Short: "Make, build, test and inspect plugins",
		Example: `  caisson plugin new transform shout
  caisson plugin build shout
  caisson plugin test shout/shout.wasm`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			var names []string
			for _, sub := range command.Commands() {
				names = append(names, sub.Name())
			}
			return fmt.Errorf("give one of the commands %s", strings.Join(names, ", "))
		},
	}
	command.AddCommand(a.pluginNewCommand(), a.pluginBuildCommand(), a.pluginTestCommand(), a.pluginInspectCommand(), a.pluginListCommand())
	return command
}

func (a *app) pluginNewCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "new KIND NAME",
		Short: "Make the folder NAME, with a small plugin that works",
		Long: `Make the folder NAME, with a small plugin that works, its tests, a task and a copy of the SDK.
It builds with plain Go, offline. KIND is one of:

  source     reads tables from a file
  sink       appends changes to a file of JSON lines
  transform  rewrites rows on their way
  checker    excuses some of the differences that a row check finds`,
		Example:   "  caisson plugin new transform shout\n  caisson plugin new sink audit-log",
		Args:      cobra.ExactArgs(2),
		ValidArgs: scaffold.Kinds,
		RunE: a.runs(func(_ context.Context, args []string) error {
			kind, name := args[0], args[1]
			if taken, ok := a.bundledPlugin(task.PluginOf(name)); ok {
				return sdk.Errorf(sdk.CodeConfig, "in a task, %s names the bundled plugin %s; choose another name", name, taken.Native.Info.Name)
			}
			if err := scaffold.Write(kind, name); err != nil {
				return err
			}
			_, err := fmt.Fprintf(a.host.Stdout, `Made the %s %s; its README.md has a task to try. Next:
  cd %[2]s
  caisson plugin build
  caisson plugin test %[2]s.wasm
`, kind, name)
			return err
		}),
	}
}

func (a *app) pluginListCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "list",
		Short: "List the bundled plugins, and how each runs",
		Long: `List the bundled plugins, and how each runs:

  wasm        in the sandbox
  built-in    as a part of caisson, in every build
  in-process  with no sandbox, because of --in-process or a build that has no WASM plugins`,
		Example: "  caisson plugin list",
		Args:    cobra.NoArgs,
		RunE: a.runs(func(context.Context, []string) error {
			var text strings.Builder
			for _, p := range a.host.Plugins {
				fmt.Fprintf(&text, "%s\t%s\t%s\t%s\n", p.Native.Info.Name, p.Native.Info.Version, a.mode(p), p.Native.Info.Summary)
			}
			return a.printColumns(text.String())
		}),
	}
}

const modeWASM = "wasm"

func (a *app) mode(p host.Plugin) string {
	switch {
	case p.Native.Info.Name == lua.Plugin().Info.Name:
		return "built-in"
	case p.WASM == nil || a.host.InProcess:
		return "in-process"
	}
	return modeWASM
}

func (a *app) bundledPlugin(name string) (host.Plugin, bool) {
	for _, p := range a.host.Plugins {
		if p.Native.Info.Name == name {
			return p, true
		}
	}
	return host.Plugin{}, false
}

// printColumns lines text up at its tabs.
func (a *app) printColumns(text string) error {
	out := tabwriter.NewWriter(a.host.Stdout, 0, 0, 2, ' ', 0)
	if _, err := out.Write([]byte(text)); err != nil {
		return err
	}
	return out.Flush()
}
