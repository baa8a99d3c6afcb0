package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/caisson-dts/caisson/host"
)

// version is set by the build of a release.
var version = "0.1.0-dev"

func (a *app) rootCommand() *cobra.Command {
	var config string
	var showVersion, init bool
	root := &cobra.Command{
		Use:   "caisson [FILE]",
		Short: "Move and verify databases",
		Long: `Caisson moves and verifies MySQL, PostgreSQL and SQLite databases.

Exit codes: 0 done or consistent, 1 failed, 2 bad usage or task file, 3 differences found.
"caisson FILE" and "caisson -c FILE" run a task as ape-dts does: differences exit 0.`,
		Example:       "  caisson demo\n  caisson run task.toml",
		Args:          cobra.MaximumNArgs(1),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.RunE = func(command *cobra.Command, args []string) error {
		switch {
		case showVersion:
			return printVersion(command)
		case config != "" && len(args) > 0:
			return errors.New("give the task file once, as FILE or as --config")
		case config != "":
			args = []string{config}
		case len(args) == 0:
			return errors.New("give a command or a task file")
		case !exists(args[0]) && len(command.SuggestionsFor(args[0])) > 0:
			return fmt.Errorf("%q is neither a file nor a command (did you mean %s?)", args[0], command.SuggestionsFor(args[0])[0])
		}
		return a.runs(func(ctx context.Context, args []string) error {
			a.announceMode()
			_, err := a.host.RunFile(ctx, args[0], initAction(init))
			return err
		})(command, args)
	}
	root.SuggestionsMinimumDistance = 2
	flags := root.Flags()
	flags.StringVarP(&config, "config", "c", "", "the task `FILE`")
	flags.BoolVar(&init, "init", false, "forget the task's saved position first")
	flags.BoolVarP(&showVersion, "version", "v", false, "print the version")
	flags.BoolVar(&showVersion, "versions", false, "")
	flags.Lookup("versions").Hidden = true
	root.PersistentFlags().BoolVar(&a.host.InProcess, "in-process", false, "run the bundled plugins with no sandbox, to debug or measure")
	root.PersistentFlags().Var(logFormat{&a.host.JSONLog}, "log-format", "write the log as text, or as a JSON object on each line")
	_ = root.RegisterFlagCompletionFunc("log-format", cobra.FixedCompletions([]string{"text", "json"}, cobra.ShellCompDirectiveNoFileComp))
	root.AddCommand(a.initCommand(), a.planCommand(), a.statusCommand(), a.runCommand(), a.checkCommand(), a.reviseCommand(), a.tryCommand(), a.migrateCommand(), a.cutoverCommand(), a.triggerCommand(), a.demoCommand(), a.pluginCommand(), &cobra.Command{
		Use: "version", Short: "Print the version", Example: "  caisson version", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return printVersion(command) },
	})
	completeHelp(root)
	return root
}

// completeHelp gives cobra's own commands examples, and has the shell offer task files where one is taken.
func completeHelp(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, command := range root.Commands() {
		switch {
		case command.Name() == "help":
			command.Example = "  caisson help migrate"
		case command.Name() == "completion":
			command.Example = "  source <(caisson completion bash)"
			for _, shell := range command.Commands() {
				shell.Example = "  caisson completion " + shell.Name() + " > caisson." + shell.Name()
			}
		case strings.Contains(command.Use, "FILE"):
			command.ValidArgsFunction = cobra.FixedCompletions([]string{"toml", "ini"}, cobra.ShellCompDirectiveFilterFileExt)
		}
	}
}

func printVersion(command *cobra.Command) error {
	_, err := fmt.Fprintln(command.OutOrStdout(), "caisson", version)
	return err
}

func (a *app) runCommand() *cobra.Command {
	var init bool
	command := &cobra.Command{
		Use:     "run FILE",
		Short:   "Run a task file, .toml or .ini",
		Example: "  caisson run copy.toml\n  caisson run task_config.ini\n  caisson run --policy acme.toml /srv/tenants/acme/task.toml\n  caisson run --shard 0/4 check.toml",
		Args:    cobra.ExactArgs(1),
		RunE: a.runs(func(ctx context.Context, args []string) (err error) {
			a.announceMode()
			a.result, err = a.host.RunFile(ctx, args[0], initAction(init))
			return err
		}),
	}
	a.takePolicy(command)
	command.Flags().BoolVar(&init, "init", false, "forget the task's saved progress first")
	command.Flags().Var(shardFlag{&a.host.Shard}, "shard", "be one of N processes that share a row copy or a row check; I counts from 0")
	return command
}

func (a *app) planCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "plan FILE",
		Short: "Validate a task file, and show its plugins, grants, tables and routes",
		Long: `Validate a task file, and show its plugins, grants, tables and routes.

It connects to both databases and writes nothing. It exits 1 if the target lacks a table or a
column that the task needs.`,
		Example: "  caisson plan task.toml",
		Args:    cobra.ExactArgs(1),
		RunE: a.runs(func(ctx context.Context, args []string) error {
			a.announceMode()
			_, err := a.host.RunFile(ctx, args[0], host.ShowPlan)
			return err
		}),
	}
	a.takePolicy(command)
	return command
}

// takePolicy gives a command that runs a task the flag --policy.
func (a *app) takePolicy(command *cobra.Command) {
	path := command.Flags().String("policy", "", "grant the task only what the policy in `FILE` does")
	command.PreRunE = func(*cobra.Command, []string) (err error) {
		// An empty name, as from a variable that is not set, must not mean that all is granted.
		if command.Flags().Changed("policy") {
			a.host.Policy, err = host.ReadPolicy(*path)
		}
		return err
	}
}

func (a *app) tryCommand() *cobra.Command {
	var rows int
	command := &cobra.Command{
		Use:     "try FILE",
		Short:   "Show a few source rows before and after a task's transforms, writing nothing",
		Example: "  caisson try copy.toml\n  caisson try --rows 10 copy.toml",
		Args:    cobra.ExactArgs(1),
		RunE: a.runs(func(ctx context.Context, args []string) error {
			a.announceMode()
			return a.host.TryFile(ctx, args[0], rows)
		}),
	}
	a.takePolicy(command)
	command.Flags().IntVar(&rows, "rows", 3, "show `N` rows of each table")
	return command
}
