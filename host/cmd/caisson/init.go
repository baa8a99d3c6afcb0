package main

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"text/template"

	"github.com/BurntSushi/toml"
	"github.com/spf13/cobra"

	"github.com/caisson-dts/caisson/host/internal/task"
	"github.com/caisson-dts/caisson/sdk"
)

//go:embed init.toml.txt
var initTemplate string

// initJob is a job that init can write.
type initJob struct {
	Summary, Extract, Sink string
	Creates, Checks        bool
}

var initJobs = map[string]initJob{
	"migrate":   {"Creates the structures, copies the rows, and checks both.", "snapshot", "write", true, true},
	"follow":    {"Creates the structures, copies the rows, and follows changes until `caisson cutover`, which checks.", "snapshot_and_cdc", "write", true, true},
	"copy":      {"Copies the rows into tables that exist.", "snapshot", "write", false, false},
	"structure": {"Creates the structures that the target lacks.", "struct", "struct", false, false},
	"check":     {"Compares structures and rows, and exits 3 if they differ.", "snapshot", "check", false, true},
}

// plainName is a schema that can stand in the examples as it is.
var plainName = regexp.MustCompile(`^\w+$`)

// initEnd is an endpoint with no password in it.
type initEnd struct{ URL, Variable string }

func (a *app) initCommand() *cobra.Command {
	var t adhoc
	var job string
	jobs := slices.Sorted(maps.Keys(initJobs))
	command := &cobra.Command{
		Use:   "init [FILE]",
		Short: "Write a commented task file, task.toml by default",
		Long: `Write a commented task file, task.toml by default. It never overwrites one.

A password in a URL is not written: the file reads it from SOURCE_PASSWORD or TARGET_PASSWORD.`,
		Example: "  caisson init\n  caisson init check.toml --job check --from mysql://app@old/shop --to mysql://app@new/shop",
		Args:    cobra.MaximumNArgs(1),
		RunE: a.runs(func(_ context.Context, args []string) error {
			chosen, known := initJobs[strings.ToLower(job)]
			if !known {
				return sdk.Errorf(sdk.CodeConfig, "--job %.40s: use one of %s", job, strings.Join(jobs, ", "))
			}
			return a.writeTask(append(args, "task.toml")[0], chosen, &t)
		}),
	}
	flags := command.Flags()
	flags.StringVar(&job, "job", "migrate", "what the task does: "+strings.Join(jobs, ", "))
	flags.StringVar(&t.from, "from", "postgres://app@old.example/shop", "the source's `URL`")
	flags.StringVar(&t.to, "to", "postgres://app@new.example/shop", "the target's `URL`")
	_ = command.RegisterFlagCompletionFunc("job", cobra.FixedCompletions(jobs, cobra.ShellCompDirectiveNoFileComp))
	return command
}

func (a *app) writeTask(path string, job initJob, t *adhoc) error {
	if strings.EqualFold(filepath.Ext(path), ".ini") {
		return sdk.Errorf(sdk.CodeConfig, "init writes TOML; name the file %s.toml", strings.TrimSuffix(path, filepath.Ext(path)))
	}
	if err := t.chooseDefaults(); err != nil {
		return err
	}
	from, to := withoutPassword(t.from, "SOURCE_PASSWORD"), withoutPassword(t.to, "TARGET_PASSWORD")
	var text bytes.Buffer
	err := template.Must(template.New("").Funcs(template.FuncMap{"quote": quoteTOML}).Parse(initTemplate)).Execute(&text, struct {
		initJob
		From, To                initEnd
		Schema, Routes, Example string
	}{job, from, to, t.schemas[0], strings.Join(t.schemaMap, ","), cmp.Or(plainName.FindString(t.schemas[0]), "public")})
	if err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o640)
	if errors.Is(err, fs.ErrExist) {
		return sdk.Errorf(sdk.CodeConfig, "%s exists; name another file, or remove it", path)
	} else if err != nil {
		return err
	}
	if _, err = text.WriteTo(file); errors.Join(err, file.Close()) != nil {
		return cmp.Or(err, fmt.Errorf("%s could not be saved", path))
	}
	next := ""
	for _, variable := range slices.DeleteFunc([]string{from.Variable, to.Variable}, func(name string) bool { return name == "" }) {
		next += "  export " + variable + "=...\n"
	}
	_, err = fmt.Fprintf(a.host.Stdout, "Wrote %s. Read it, and then:\n%s  caisson plan %[1]s\n  caisson run %[1]s\n", path, next)
	return err
}

// withoutPassword takes a URL that is valid.
func withoutPassword(url, variable string) initEnd {
	e, _ := task.ParseURL(url)
	if e.Password.Reveal() == "" {
		return initEnd{URL: strings.TrimSpace(url)}
	}
	return initEnd{task.WithoutPassword(url), variable}
}

// quoteTOML keeps what the user typed from being read as a variable.
func quoteTOML(text string) (string, error) {
	line, err := toml.Marshal(map[string]string{"v": strings.ReplaceAll(text, "${", "$${")})
	return strings.TrimSpace(strings.TrimPrefix(string(line), "v = ")), err
}
