package main

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/BurntSushi/toml"
	"github.com/spf13/cobra"

	"github.com/caisson-dts/caisson/conformance"
	"github.com/caisson-dts/caisson/host"
	"github.com/caisson-dts/caisson/host/internal/task"
)

const root = "../../.."

func eachPage(t *testing.T, test func(t *testing.T, path, text string)) {
	t.Helper()
	pages, _ := filepath.Glob(root + "/docs/*.md")
	for _, path := range append(pages, root+"/README.md") {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		t.Run(filepath.Base(path), func(t *testing.T) { test(t, path, string(text)) })
	}
}

var fenced = regexp.MustCompile("(?ms)^```(\\w+)\n(.*?)^```$")

// wantCommands holds each caisson command in a script to the flags and arguments that it takes.
func wantCommands(t *testing.T, script string) {
	t.Helper()
	for _, m := range regexp.MustCompile(`(?m)(?:^\s*|\./|\()caisson ([^#>|&)\n]*)`).FindAllStringSubmatch(script, -1) {
		command, args, err := new(app).rootCommand().Find(strings.Fields(m[1]))
		if err == nil {
			err = command.ParseFlags(args)
		}
		if err == nil {
			err = command.ValidateArgs(command.Flags().Args())
		}
		if err != nil || !command.HasParent() && command.Flags().NArg() > 0 && !strings.Contains(args[len(args)-1], ".") {
			t.Errorf("caisson %s: %v", m[1], err)
		}
	}
}

func TestEveryHelpHasExamples(t *testing.T) {
	for commands := []*cobra.Command{new(app).rootCommand()}; len(commands) > 0; commands = append(commands[1:], commands[0].Commands()...) {
		if c := commands[0]; !strings.Contains(c.Example, c.CommandPath()) {
			t.Errorf("%s --help has no example of itself", c.CommandPath())
		}
		wantCommands(t, commands[0].Example)
	}
}

func TestManualsExamplesLoad(t *testing.T) {
	eachPage(t, func(t *testing.T, path, text string) {
		for _, block := range fenced.FindAllStringSubmatch(text, -1) {
			var err error
			switch language, example := block[1], block[2]; {
			case language == "sh":
				wantCommands(t, example)
			case language == "ini":
				err = loadTask("example.ini", example)
			case language != "toml":
			case strings.HasSuffix(path, "security.md"):
				_, err = host.ParsePolicy("example.toml", []byte(regexp.MustCompile(`(?m)^folder = .*`).ReplaceAllString(example, "folder = '"+t.TempDir()+"'")))
			case strings.HasSuffix(path, "conformance.md"):
				file := filepath.Join(t.TempDir(), "kit.toml")
				t.Setenv("REDIS_PASSWORD", "secret")
				if err = os.WriteFile(file, []byte(example), 0o600); err == nil {
					err = readKitConfig(file, new(conformance.Subject))
				}
			default:
				err = loadFragment(example)
			}
			if err != nil {
				t.Errorf("%v, in\n%s", err, block[2])
			}
		}
	})
}

func loadTask(name, text string) error {
	loaded, err := task.Parse(name, []byte(text), func(string) (string, bool) { return "a secret of some length", true })
	if err == nil && len(loaded.Warnings) > 0 {
		return &task.Error{Message: loaded.Warnings[0]}
	}
	return err
}

// loadFragment completes an example with what it lacks of a copy from one engine to another.
func loadFragment(text string) error {
	var sections map[string]map[string]any // as TOML has them
	if _, err := toml.Decode(text, &sections); err != nil {
		return err
	}
	for name, keys := range map[string]map[string]any{
		"extractor": {"extract_type": "snapshot", "url": "mysql://old/shop"}, "sinker": {"url": "postgres://new/shop"}, "filter": {"do_dbs": "shop"},
	} {
		if name == "extractor" || sections[name] == nil {
			maps.Copy(keys, sections[name])
			sections[name] = keys
		}
	}
	whole, err := toml.Marshal(sections)
	if err != nil {
		return err
	}
	return loadTask("example.toml", string(whole))
}

func TestManualsLinksLead(t *testing.T) {
	eachPage(t, func(t *testing.T, path, text string) {
		for _, link := range regexp.MustCompile(`\]\(([^:)#]*)#?([^:)]*)\)`).FindAllStringSubmatch(fenced.ReplaceAllString(text, ""), -1) {
			target := path
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(path), link[1])
			}
			page, _ := os.ReadFile(target) // a folder has no headings
			anchors := []string{""}
			for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(strings.ToLower(string(page)), -1) {
				anchors = append(anchors, strings.ReplaceAll(regexp.MustCompile(`[^\w -]`).ReplaceAllString(heading[1], ""), " ", "-"))
			}
			if !exists(target) || !slices.Contains(anchors, link[2]) {
				t.Errorf("%s leads nowhere", link[0])
			}
		}
	})
}
