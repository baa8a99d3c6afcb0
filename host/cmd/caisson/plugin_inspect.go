package main

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/caisson-dts/caisson/host"
	"github.com/caisson-dts/caisson/host/internal/logging"
	"github.com/caisson-dts/caisson/host/internal/task"
	"github.com/caisson-dts/caisson/sdk"
	"github.com/caisson-dts/caisson/sdk/abi"
)

// inspection is what is known of a plugin before it is granted anything.
type inspection struct {
	sdk.Info
	ABI  string `json:"abi"`
	Runs string `json:"runs"`
	// Size and SHA256 are those of the module, if there is one.
	Size   int    `json:"size,omitempty"`
	SHA256 string `json:"sha256,omitempty"`
}

func (a *app) pluginInspectCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "inspect FILE",
		Short: "Show a plugin's roles and settings, and what it asks to be granted",
		Long: `Show a plugin's roles and settings, and what it asks to be granted. FILE is a .wasm file, or the
name of a bundled plugin. The file describes itself in the sandbox, and is granted nothing.`,
		Example: "  caisson plugin inspect shout.wasm\n  caisson plugin inspect postgres --json",
		Args:    cobra.ExactArgs(1),
		RunE: a.runs(func(ctx context.Context, args []string) error {
			found, err := a.inspect(ctx, args[0])
			switch {
			case err != nil:
				return err
			case asJSON:
				return a.printJSON(found)
			}
			return a.printColumns(found.String())
		}),
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return command
}

func (a *app) inspect(ctx context.Context, name string) (found inspection, err error) {
	var wasm []byte
	if p, ok := a.bundledPlugin(task.PluginOf(name)); ok {
		// Its module was built from this same source, and compiling that would take seconds.
		found = inspection{Info: p.Native.Info, Runs: a.mode(p)}
		if found.ABIMinor = abi.Minor; found.Runs == modeWASM {
			wasm, err = p.WASM()
		}
	} else if found, err = describeFile(ctx, name); err == nil {
		wasm, err = os.ReadFile(name)
	}
	if found.ABI = fmt.Sprintf("%d.%d", abi.Major, found.ABIMinor); wasm != nil {
		found.Size, found.SHA256 = len(wasm), fmt.Sprintf("%x", sha256.Sum256(wasm))
	}
	found.Settings = slices.Clone(found.Settings)
	for i, s := range found.Settings {
		if s.Secret && len(s.Default) > 0 {
			found.Settings[i].Default = json.RawMessage(`"***"`)
		}
	}
	return found, err
}

func describeFile(ctx context.Context, path string) (inspection, error) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return inspection{}, sdk.Errorf(sdk.CodeConfig, "%s is neither a file nor a bundled plugin; give a .wasm file, or a name from caisson plugin list", hideURLs(path, []string{path}))
	}
	probe, err := new(host.Host).Probe(ctx, path, false)
	if err != nil {
		return inspection{}, err
	}
	defer probe.Close()
	return inspection{Info: probe.Info, Runs: modeWASM}, nil
}

func (a *app) printJSON(found inspection) error {
	text, err := json.MarshalIndent(found, "", "  ")
	if err != nil {
		return err
	}
	lines := strings.Split(string(text), "\n")
	for i, line := range lines {
		lines[i] = logging.JSONLine(line)
	}
	_, err = fmt.Fprintln(a.host.Stdout, strings.Join(lines, "\n"))
	return err
}

// String has a tab after each heading.
func (in inspection) String() string {
	var text strings.Builder
	add := func(heading string, lines ...string) {
		for _, line := range lines {
			if line != "" {
				fmt.Fprintf(&text, "%s\t%s\n", heading, logging.OneLine(line))
				heading = ""
			}
		}
	}
	add("name", in.Name)
	add("version", in.Version)
	add("summary", in.Summary)
	add("ABI", in.ABI)
	add("runs", in.Runs)
	if in.SHA256 != "" {
		add("size", fmt.Sprintf("%d bytes", in.Size))
		add("SHA-256", in.SHA256)
	}
	add("roles", commas(in.Roles))
	add("settings", orElse(settingLines(in.Settings), "none")...)
	add("declares", declarations(in.Info)...)
	add("asks for", orElse(wishes(in.Wants), "nothing")...)
	return text.String()
}

func settingLines(settings []sdk.Setting) (lines []string) {
	for _, s := range settings {
		traits := []string{string(s.Type)}
		if s.Required {
			traits = append(traits, "required")
		}
		if s.Secret {
			traits = append(traits, "secret")
		}
		if len(s.Default) > 0 {
			traits = append(traits, "default "+string(s.Default))
		}
		lines = append(lines, strings.TrimSuffix(fmt.Sprintf("%s (%s): %s", s.Name, commas(traits), s.Summary), ": "))
	}
	return lines
}

func declarations(info sdk.Info) (lines []string) {
	for _, d := range []struct {
		made bool
		line string
	}{
		{info.Schemaless, "schemaless: it takes any table and column"},
		{info.Appends, "appends: it records changes, and applies none"},
		{info.UnequalOnly, "unequal_only: it finds nothing in two identical things"},
		{len(info.Types) > 0, "types: " + commas(info.Types)},
		{len(info.Lacks) > 0, "lacks: " + commas(info.Lacks)},
	} {
		if d.made {
			lines = append(lines, d.line)
		}
	}
	return lines
}

func wishes(wants sdk.Wants) (lines []string) {
	if wants.Network {
		line := "network: the host and port in its URL"
		if wants.DefaultPort != 0 {
			line += fmt.Sprintf(" (by default %d)", wants.DefaultPort)
		}
		lines = append(lines, line)
	}
	if wants.File {
		line := "file: the one in its URL"
		if len(wants.FileSuffixes) > 0 {
			line += ", and those beside it that add " + commas(wants.FileSuffixes)
		}
		lines = append(lines, line)
	}
	return lines
}

func commas[T ~string](items []T) string {
	words := make([]string, len(items))
	for i, item := range items {
		words[i] = string(item)
	}
	return strings.Join(words, ", ")
}

func orElse(lines []string, word string) []string {
	if len(lines) == 0 {
		return []string{word}
	}
	return lines
}
